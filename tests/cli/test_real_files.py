"""Real pose estimator files, skipped if absent. Expected values were read with Python parsers."""

import numpy as np
import pytest
from conftest import assert_rejected, real_data, report, run

MISSING = (np.nan, np.nan)
# File name, frame count, a frame index, and the nose and right index fingertip in that frame.
SAMPLES = [
    ("openpose/body25_hands_multi", 90, 41, (370.844, 112.157), (368.747, 287.23)),
    ("openpose/body25_hands_v12", 60, 10, (423.702, 131.74), (378.943, 418.204)),
    ("openpose/body25_face_hands", 9, 4, (633.285, 243.514), (532.004, 400.727)),
    ("openpose/body25_no_hands", 30, 10, (664.625, 239.493), MISSING),
    ("mediapipe/rows1662_hello", 30, 10, (0.8444915, 0.5949643), (0.4578429, 0.3396315)),
    ("mediapipe/rows2172_hello", 30, 24, (0.5470530, 0.3485802), (0.2966934, 0.3705302)),
    ("mediapipe/wide_pose25.csv", 80, 10, (0.445767, 0.366668), MISSING),
    ("wholebody/SOUP.json", 41, 10, (160.7915, 60.9695), (146.4049, 147.9149)),
    ("wholebody/SOUP.pose", 41, 10, (160.7915, 60.9695), (146.4049, 147.9149)),
    ("wholebody/alphapose_halpe26.json", 809, 10, (175.1344, 92.4428), MISSING),
    ("pose/openpose_v00.pose", 93, 10, (158.951, 70.0042), (130.587, 239.889)),
    ("pose/openpose_v00_9frames.pose", 9, 4, (633.285, 243.514), (532.004, 400.727)),
    ("pose/openpose_v01.pose", 93, 10, (423.4672, 79.3790), (294.7391, 850.3900)),
    ("pose/holistic_v01_reduced.pose", 170, 10, MISSING, (586.3583, 806.2176)),
    ("pose/holistic_v02.pose", 97, 17, (163.3326, 65.5078), (131.8154, 110.6852)),
    ("pose/holistic_v02_face478.pose", 18, 10, (249.7905, 117.0344), (276.0335, 244.6032)),
]


def get_sample_path(name):
    directory, file = name.split("/")
    return real_data(directory, "formats") / file


def convert_sample(name, directory):
    run("convert", get_sample_path(name), directory / "out.npy")
    return np.load(directory / "out.npy")[..., :2]


@pytest.mark.parametrize(("name", "frames", "frame", "nose", "tip"), SAMPLES)
def test_real_files(tmp_path, name, frames, frame, nose, tip):
    clip = convert_sample(name, tmp_path)
    assert len(clip) == frames
    np.testing.assert_allclose(clip[frame, [0, 39]], [nose, tip], atol=1e-6 if "mediapipe" in name else 1e-3)


def test_track_never_switches_to_another_person(tmp_path):
    neck = convert_sample("openpose/body25_hands_multi", tmp_path)[:, 5]
    assert np.abs(np.diff(neck, axis=0)).max() < 30


def test_single_image_and_hands_without_handedness(tmp_path):
    assert convert_sample("openpose/coco18_v10", tmp_path)[0, 5].round().tolist() in ([448, 205], [622, 474])
    hands = convert_sample("mediapipe/wide_hands.csv", tmp_path)
    np.testing.assert_allclose(hands[2, 18], [0.449582, 0.569213], atol=1e-6)
    assert np.flatnonzero(~np.isnan(hands[:, 31, 0])).tolist() == [2, 3, 4, 9, 11]


def test_same_clip_in_two_formats_gives_the_same_prediction(tmp_path):
    run("init", "--model", "isolated", "--classes", 9, "--out", tmp_path / "m")
    for pair in (
        ("wholebody/SOUP.json", "wholebody/SOUP.pose"),
        ("openpose/body25_face_hands", "pose/openpose_v00_9frames.pose"),
    ):
        first, second = (report("predict", tmp_path / "m", get_sample_path(name))["top"] for name in pair)
        assert first == second


def test_non_clip_arrays_are_rejected():
    for path in real_data("npy", "formats").glob("*.np[yz]"):
        assert_rejected(["info", path], path)
