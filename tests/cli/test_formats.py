"""Keypoint file formats, including the failures most often reported for similar tools."""

import json
import resource
import struct
import subprocess
import zipfile

import numpy as np
import pytest
from conftest import BUILD, ROOT, assert_rejected, report, run, write_json
from writers import (
    HEIGHT,
    WIDTH,
    Signer,
    encode_npz,
    encode_pose_file,
    every_format,
    flatten_parts,
    format_table,
    format_wide_table,
    save,
)

SIGNER = Signer()
FILES = every_format(SIGNER)
FRAME_SIZE_OPTIONS = ["--frame-size", f"{WIDTH}x{HEIGHT}"]


def assert_clip_matches(actual, expected):
    assert actual.shape == (*expected.shape[:2], 3)
    np.testing.assert_allclose(actual[..., :2], expected, atol=1e-3)
    assert ((actual[..., 2] > 0) == ~np.isnan(expected[..., 0])).all()


def run_with_memory_limit(*arguments, mebibytes=600):
    def set_memory_limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)

    return subprocess.run(
        [BUILD / "kinegraph", *map(str, arguments)],
        capture_output=True,
        text=True,
        preexec_fn=set_memory_limit,
    )


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_clip(convert, name):
    assert_clip_matches(convert(name, FILES[name], *FRAME_SIZE_OPTIONS), SIGNER.slr52())


def test_empty_and_missing_frames_preserve_timing(convert):
    signer, kept = Signer(12), [0, 1, 4, 5, 9, 10, 11]
    expected = np.full((12, 52, 2), np.nan)
    expected[kept] = signer.slr52()[kept]
    files = every_format(signer)
    lines = files["numbered.csv"].splitlines()
    for name, content in {
        "json": {t: files["body25"][t] for t in kept} | {2: {"people": []}},
        "npy": {t: files["rows1662"][t] for t in kept} | {2: np.zeros(1662)},
        "a.json": [signer.alphapose()[t] for t in kept],
        "m.json": [
            frame if t in kept else frame | {"instances": []} for t, frame in enumerate(signer.mmpose())
        ],
        "plain.json": [frame if t in kept else None for t, frame in enumerate(signer.slr52().tolist())],
        "blank.csv": "\n".join([lines[0], *(lines[1 + t] if t in kept else "," * 149 for t in range(12))]),
        "counted.csv": "\n".join([f"Frame,{lines[0]}", *(f"{t + 7},{lines[1 + t]}" for t in kept)]),
    }.items():
        assert_clip_matches(convert(name, content, *FRAME_SIZE_OPTIONS), expected)


def test_signer_is_tracked_among_several_people(convert):
    signer, random = Signer(30), np.random.default_rng(0)
    background_person, static_person = Signer(30, (520, 150), 0.6), Signer(1, (110, 220), 1.1)
    frames = {}
    for t in range(30):
        people = [background_person.openpose(t), static_person.openpose(0)] + [signer.openpose(t)] * (
            t not in (0, 13, 14)
        )
        frames[t] = {"people": list(random.permutation(people))}
    expected = signer.slr52()
    expected[[0, 13, 14]] = np.nan
    assert_clip_matches(convert("crowd", frames), expected)


def test_duplicate_detections_merge_into_one_track(convert):
    signer, duplicate = Signer(20), Signer(20, (330, 200))
    frames = {
        t: {"people": [signer.openpose(t)] * (t <= 8) + [duplicate.openpose(t)] * (t >= 8)} for t in range(20)
    }
    assert not np.isnan(convert("twice", frames)).any()


@pytest.mark.parametrize("missing_point", [[0, 0, 0], [0, 0, 0.4], [np.nan] * 3, [None] * 3, [625, 625, 0]])
def test_undetected_hand_is_nan_except_for_the_wrist(convert, missing_point):
    frames = every_format(SIGNER)["body25"]
    frames[2]["people"][0]["hand_right_keypoints_2d"] = missing_point * 21
    expected = SIGNER.slr52()
    expected[2, 32:] = np.nan
    clip = convert("clip", frames)
    assert_clip_matches(clip, expected)
    assert clip[0, 0, 2] == pytest.approx(1.05)


def test_mirrored_option_flips_the_clip(convert):
    clip = convert("a.pose", FILES["v2.pose"], "--mirrored")
    np.testing.assert_allclose(clip[:, 10:31, :2], [WIDTH, 0] + SIGNER.right * [-1, 1], atol=1e-3)
    np.testing.assert_allclose(clip[0, 6, :2], [WIDTH - 270, 200])


def test_pose_frame_count_overflow_and_fractional_fps(tmp_path):
    points = np.arange(1, 1 + 70_000 * 4).reshape(-1, 2, 2) % 7 + [[300, 200], [200, 200]]
    content = encode_pose_file([("POSE", ["LEFT_SHOULDER", "RIGHT_SHOULDER"], points)], 0.1)
    assert report("convert", save(tmp_path / "a.pose", content), tmp_path / "a.npy")["frames"] == 70_000
    assert (np.load(tmp_path / "a.npy")[:, 6:8, :2] == points).all()
    assert_rejected(["info", save(tmp_path / "cut.pose", content[:-24])], "cut.pose", "truncated")
    assert report("info", save(tmp_path / "b.pose", FILES["v2.pose"]))["fps"] == 29.97


def test_face_points_are_not_detected_as_body_points(convert):
    pose, face, left, right = SIGNER.holistic(body_width=4)
    face[..., 2] = np.random.default_rng(0).normal(0, 0.02, face.shape[:2])
    assert_clip_matches(
        convert("a.npy", flatten_parts([pose, face, left + 0.01, right]), *FRAME_SIZE_OPTIONS)[:, :10],
        SIGNER.slr52()[:, :10],
    )


@pytest.mark.parametrize("shape", [(20, 543, 3), (20, 1662), (1, 258), (20, 133, 2)])
def test_implausible_inferred_layout_is_rejected(tmp_path, shape):
    path = save(tmp_path / "noise.npy", np.random.default_rng(0).uniform(0, 1, shape))
    layout = {133: "wholebody133", 258: "mediapipe75"}.get(shape[1], "pose-face-left-right")
    assert_rejected(["convert", path, tmp_path / "out.npy"], path, "--layout", layout)
    run("convert", path, tmp_path / "out.npy", "--layout", layout)


@pytest.fixture(scope="module")
def units_directory(tmp_path_factory):
    """Clips of two labels in pixel and in normalised coordinates, and a model trained on each."""
    directory = tmp_path_factory.mktemp("units")
    for label, frames in ("short", 6), ("long", 30):
        for units, name in ("pixels", "body25"), ("fractions", "rows1662"):
            (directory / units / label).mkdir(parents=True)
            save(directory / units / label / "take", every_format(Signer(frames))[name])
    for units in "pixels", "fractions":
        run("train", directory / units, "--out", directory / f"{units}.model", "--epochs", 3)
    return directory


def test_model_stores_its_coordinate_units(units_directory, tmp_path):
    def predict_probability(model, clip, *options):
        return pytest.approx(
            report("predict", units_directory / f"{model}.model", clip, *options)["probability"], abs=1e-4
        )

    clips = {units: units_directory / units / "short" / "take" for units in ("pixels", "fractions")}
    for units, other in ("pixels", "fractions"), ("fractions", "pixels"):
        assert report("info", units_directory / f"{units}.model")["units"] == units
        assert_rejected(
            ["predict", units_directory / f"{units}.model", clips[other]], clips[other], "--frame-size"
        )
        assert (
            predict_probability(units, clips[other], *FRAME_SIZE_OPTIONS)
            == predict_probability(units, clips[units]).expected
        )
    assert (
        predict_probability("fractions", save(tmp_path / "a.pose", FILES["v2.pose"]))
        == predict_probability("fractions", clips["fractions"]).expected
    )
    mixed = save(tmp_path / "m.csv", format_table(["path", "label"], zip(clips.values(), "ab", strict=True)))
    assert_rejected(["train", mixed, "--out", tmp_path / "m"], "line 3", "--frame-size")
    run("train", mixed, "--out", tmp_path / "m", "--epochs", 1, *FRAME_SIZE_OPTIONS)


def test_low_confidence_hand_is_treated_as_missing(units_directory, tmp_path):
    predictions = []
    for name, hand in ("faint", [1, 2, 0.02] * 21), ("none", []):
        frames = every_format(SIGNER)["body25"]
        frames[2]["people"][0]["hand_right_keypoints_2d"] = hand
        predictions.append(
            report("predict", units_directory / "pixels.model", save(tmp_path / name, frames))["top"]
        )
    assert predictions[0] == predictions[1]


def test_custom_3d_skeleton(tmp_path):
    skeleton, random = ROOT / "examples" / "arms.json", np.random.default_rng(0)
    names = json.loads(skeleton.read_text())["joints"]
    pose = np.array([[0, 0, 0], [3, 2, 0], [-3, 2, 0], [2, 0, 0], [-2, 0, 0]])
    for label, depth in ("push", -4), ("pull", 4):  # the labels differ only in z
        (tmp_path / "data" / label).mkdir(parents=True)
        for repetition in range(6):
            clip = pose + random.normal(0, 0.05, (15, 5, 3)) + 10
            clip[:, 3:, 2] += np.linspace(0, depth, 15)[:, None]
            columns = {
                f"{name}_{axis}": clip[:, j, k]
                for j, name in enumerate(names)
                for k, axis in enumerate("xyz")
            }
            name, content = (
                (f"{repetition}.npy", clip)
                if repetition % 2
                else (f"{repetition}.csv", format_wide_table(dict(sorted(columns.items()))))
            )
            save(tmp_path / "data" / label / name, content)
    run("train", tmp_path / "data", "--skeleton", skeleton, "--out", tmp_path / "m", "--epochs", 40)
    assert report("eval", tmp_path / "m", tmp_path / "data")["top1"] == 1
    invalid_skeleton = write_json(tmp_path / "s.json", {"joints": ["a", "b"], "bones": [["a", "c"]]})
    assert_rejected(
        ["train", tmp_path / "data", "--skeleton", invalid_skeleton, "--out", tmp_path / "n"],
        invalid_skeleton,
        '"c"',
    )


def test_info_lists_every_invalid_file(tmp_path):
    one_handed = SIGNER.slr52()
    one_handed[:, 10:31] = np.nan
    files = {
        "a.npy": one_handed, "b.json": SIGNER.mmpose(), "cut.pose": FILES["v1.pose"][:-9],
        "hand.npy": SIGNER.left, "small.npy": FILES["holistic.npy"],
    }  # fmt: skip
    entries = [(save(tmp_path / name, content).name, "x") for name, content in files.items()] + [
        ("gone.npy", "y")
    ]
    summary = json.loads(
        run(
            "info", save(tmp_path / "m.csv", format_table(["path", "label"], entries)), "--json", status=1
        ).stdout
    )
    assert (summary["labels"], summary["frames"]["most"]) == ({"x": 2}, 6)
    assert summary["missing_hands"] == {"left": 0.5, "right": 0}
    for bad, reason in zip(summary["bad"], ["truncated", "hand21", "fractions", "No such file"], strict=True):
        assert reason in bad["reason"]


INVALID_FILES = {
    "deep.json": ("[" * 100_000, "JSON"),
    "deeper.json": ("[" * 100 + "1" + "]" * 100, "nested"),
    "late.json": ([SIGNER.alphapose()[0], SIGNER.alphapose()[0] | {"image_id": "4000000000.jpg"}], "frames"),
    "throng.json": ({"people": [SIGNER.openpose(0)] * 101}, "people"),
    "other.json": ({"colour": "red"}, "OpenPose"),
    "ragged.json": ([[[1, 2]] * 21, [[1, 2]] * 20], "differ in length"),
    "huge.npy": (
        b"\x93NUMPY\x01\x00\x50\x00"
        + b"{'descr': '<f4', 'fortran_order': False, 'shape': (999999999, 52, 2)}".ljust(80),
        "truncated",
    ),
    "many.pose": (FILES["v2.pose"][:10] + struct.pack("<H", 65535) + FILES["v2.pose"][12:], ""),
    "future.pose": (struct.pack("<f", 0.3) + FILES["v2.pose"][4:], "version"),
    "two.npz": (encode_npz(a=SIGNER.left, b=SIGNER.right), "keypoints"),
    "cut.npz": (FILES["one.npz"][:-30], "truncated"),
    "marks.csv": ("nose_x;nose_y\n0.5;0.5\n1,234;0.5\n", "line 3"),
    "words.csv": ("nose_x,nose_y\n5,five\n", "five"),
    "lonely.csv": ("nose_x,nose_y,neck_x\n5,5,5\n", "neck_x"),
    "depth.csv": ("a_x,a_y,b_z\n1,2,3\n", "no joints"),
    "units.csv": ("nose_x,nose_y\n-,-\n5,5\n", "line 2"),
    "part.csv": ("frame,type,landmark_index,x,y\n0,pose,0,1,1\n0,mano,0,1,1\n", "mano"),
    "stray.csv": (FILES["numbered.csv"].replace("left_hand", "mano"), "mano"),
    "text.json": ([[["1", "2"]] * 21], "expected a number"),
    "twice.csv": (
        format_table(["frame", "type", "landmark_index", "x", "y"], [[0, "pose", 0, 1, 1]] * 2),
        "line 3",
    ),
    "gap": ({0: flatten_parts(SIGNER.holistic())[0], 10**9: flatten_parts(SIGNER.holistic())[0]}, "frames"),
    "clips": ({0: SIGNER.slr52(), 1: SIGNER.slr52()}, "one frame"),
    "video.avi": (b"RIFF", "is a video"),
    "sound.wav": (b"RIFF", ".pose"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_files_are_rejected_under_a_memory_limit(tmp_path, name):
    content, reason = INVALID_FILES[name]
    result = run_with_memory_limit("convert", save(tmp_path / name, content), tmp_path / "out.npy")
    assert result.returncode == 1 and not (tmp_path / "out.npy").exists()
    assert name in result.stderr and reason in result.stderr and "out of memory" not in result.stderr


def test_oversized_files_are_rejected_before_reading(tmp_path):
    with open(tmp_path / "big.json", "wb") as file:
        file.truncate(3 << 30)
    assert "expected at most" in run_with_memory_limit("info", tmp_path / "big.json").stderr
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("a.npy", b"x")
        archive.infolist()[0].file_size = 3 << 30
    assert "decompresses to more" in run_with_memory_limit("info", tmp_path / "bomb.npz").stderr


def test_a_data_set_larger_than_memory_trains(tmp_path):
    for label, frames in ("a", 6000), ("b", 5000):
        save(tmp_path / f"{label}.npy", Signer(frames).slr52().astype(np.float32))
    data = save(
        tmp_path / "m.csv", format_table(["path", "label"], [("a.npy", "a"), ("b.npy", "b")] * 150)
    )  # 690 MB
    config = write_json(
        tmp_path / "c.json",
        {"preprocessing": {"trim": False}, "training": {"calibrate": False, "non_signs": 0}},
    )
    result = run_with_memory_limit(
        "train", data, "--out", tmp_path / "m", "--epochs", 1, "--threads", 2, "--config", config
    )
    assert result.returncode == 0, result.stderr
