"""How the format of a source is inferred, stated and refused."""

import json

import numpy as np
import pytest
from conftest import assert_rejected, report, run
from test_formats import assert_clip_matches
from writers import (
    COCO_17,
    COCO_18,
    HEIGHT,
    MEDIAPIPE,
    WIDTH,
    Signer,
    append_channels,
    encode_npz,
    encode_pose_file,
    flatten_parts,
    format_table,
    format_wide_table,
    save,
)

SIGNER = Signer(24)
POSE = SIGNER.body(MEDIAPIPE)
HOLISTIC = np.concatenate([POSE, SIGNER.left, SIGNER.right], 1)
TIP_FIRST = [4 * finger + 4 - k for finger in range(5) for k in range(4)]


def get_format(path, *options):
    return {field: entry["value"] for field, entry in report("info", path, *options)["format"].items()}


def save_dataset(directory, clips):
    rows = [(save(directory / f"{i}.npy", clip).name, "ab"[i % 2]) for i, clip in enumerate(clips)]
    return save(directory / "all.csv", format_table(["path", "label"], rows))


def list_containers(points):
    """The same [frames, 75, channels] values in each container and array shape."""
    frames, _, channels = points.shape
    names = [
        f"{part}_{i}"
        for part, size in (("pose", 33), ("left_hand", 21), ("right_hand", 21))
        for i in range(size)
    ]
    axes = ["x", "y", "score"][:channels]
    containers = {
        "points.npy": points,
        "rows.npy": points.reshape(frames, -1),
        "person-first.npy": points[None],
        "person-second.npy": points[:, None],
        "channels-second.npy": points.transpose(0, 2, 1),
        "st-gcn.npy": points.transpose(2, 0, 1)[..., None],
        "one.npz": encode_npz(clip=points, face=np.zeros((frames, 0, 3))),
        "lists.json": points.tolist(),
        "named.csv": format_wide_table(
            {f"{name}_{axis}": points[:, j, k] for j, name in enumerate(names) for k, axis in enumerate(axes)}
        ),
    }
    if channels == 3:
        containers["scores.npz"] = encode_npz(keypoints=points[..., :2], scores=points[..., 2])
        containers["scores.json"] = {"keypoints": points[..., :2].tolist(), "scores": points[..., 2].tolist()}
    return containers


@pytest.mark.parametrize("seed", range(8))
def test_the_same_values_give_the_same_clip_in_every_container(convert, seed):
    random = np.random.default_rng(seed)
    signer = Signer(int(random.integers(6, 40)), random.uniform(250, 400, 2), random.uniform(0.7, 1.5))
    points = np.concatenate([signer.body(MEDIAPIPE), signer.left, signer.right], 1)
    is_lost = random.random(signer.frames) < 0.3
    is_lost[0] = False
    points[is_lost, 54:] = [np.nan, 0, -1, -999][seed % 4]
    expected = signer.slr52()
    expected[is_lost, 32:] = np.nan
    if seed >= 4:
        points = np.concatenate([points, random.uniform(0.5, 1, (signer.frames, 75, 1))], -1)
    clips = [convert(name, content) for name, content in list_containers(points).items()]
    assert_clip_matches(clips[0], expected)
    for clip in clips[1:]:
        np.testing.assert_array_equal(clip, clips[0])


@pytest.mark.parametrize("marker", [(-1, -1), (-2, -2), (9999, 9999), (-WIDTH, -HEIGHT)])
def test_a_marker_of_lost_points_is_found(convert, marker):
    points, expected = HOLISTIC.copy(), SIGNER.slr52()
    points[3:9, 33:54] = marker
    expected[3:9, 11:31] = np.nan
    assert_clip_matches(convert("a.npy", points), expected)


def test_a_negative_point_of_centred_data_is_no_marker_unless_stated(convert):
    points = SIGNER.slr52() - (319, 199)
    points[:, 5] = -1
    assert_clip_matches(convert("a.npy", points), points)
    assert np.isfinite(convert("b.npy", points, "--missing", -1)[:, 5, 0]).all()  # from the shoulders
    assert (convert("c.npy", points, "--missing", -1)[:, 5, :2] == 1).all()


@pytest.mark.parametrize(
    "order", ["left right pose", "pose right left", "right pose left", "right left face pose"]
)
def test_the_order_of_parts_is_found_in_both_shapes(convert, order):
    parts = [part[..., :2] * [WIDTH, HEIGHT] for part in SIGNER.holistic(order)]
    assert_clip_matches(convert("points.npy", np.concatenate(parts, 1)), SIGNER.slr52())
    assert_clip_matches(convert("rows.npy", flatten_parts(parts)), SIGNER.slr52())


def test_a_few_badly_tracked_frames_do_not_change_the_order(tmp_path):
    points = HOLISTIC.repeat(4, 0)
    points[:, 33:54] = np.nan
    points[::8, 33:] = np.concatenate([SIGNER.right, SIGNER.left], 1)[::2]  # the only frames with two hands
    assert get_format(save(tmp_path / "a.npy", points))["layout"] == "mediapipe75"


def test_an_unknown_order_of_75_points_is_refused(tmp_path):
    path = save(tmp_path / "a.npy", HOLISTIC[:, np.random.default_rng(0).permutation(75)])
    assert_rejected(["info", path], path, "--layout", "mediapipe75")
    assert get_format(path, "--layout", "mediapipe75")["layout"] == "mediapipe75"


def test_hands_whose_visibility_is_always_zero_are_kept(convert):
    points = np.concatenate([append_channels(POSE, 0.9), append_channels(HOLISTIC[:, 33:], 0)], 1)
    for name, content in list_containers(points).items():
        assert_clip_matches(convert(name, content), SIGNER.slr52())


def test_one_negative_score_does_not_make_a_depth(convert):
    points = append_channels(SIGNER.slr52(), 0.9)
    points[6, 40, 2], points[2, 20, 2] = 0.01, -0.02
    clip = convert("a.npy", points)
    assert clip[6, 40, 2] == pytest.approx(0.01) and np.isnan(clip[2, 20, 0])


def test_a_jittering_score_is_a_confidence_in_a_clip_of_any_length(convert):
    scores = np.random.default_rng(0).uniform(0, 1, (24, 52, 1)) ** 2
    for frames in 1, 24:
        clip = convert(f"{frames}.npy", np.concatenate([SIGNER.slr52(), scores], -1)[:frames])
        np.testing.assert_allclose(clip[..., 2:], scores[:frames], rtol=1e-6)


def make_wave(low, high):
    phase = np.arange(24)[:, None] / 20 + np.arange(52) / 8
    return (low + (high - low) * (1 + np.sin(phase)) / 2)[..., None]


@pytest.mark.parametrize("depth_range", [(0, 0.1), (0, 4), (800, 3000), (-0.3, 0.1)])
def test_a_depth_discards_no_point(convert, depth_range):
    clip = convert("a.npy", np.concatenate([SIGNER.slr52(), make_wave(*depth_range)], -1))
    assert (clip[..., 2] == 1).all()


def test_an_ambiguous_channel_is_refused_unless_the_data_set_settles_it(tmp_path):
    ambiguous, depth = (np.concatenate([SIGNER.slr52(), make_wave(low, 0.7)], -1) for low in (0, -0.5))
    path = save(tmp_path / "a.npy", ambiguous)
    assert_rejected(["info", path], path, "--channels")
    assert report("info", path, "--channels", "xyz")["missing"] == 0
    assert report("info", path, "--channels", "xyc")["missing"] > 0.05
    summary = report("info", save_dataset(tmp_path, [ambiguous, ambiguous, depth]))
    assert (summary["clips"], summary["missing"], summary["format"]["channels"]["value"]) == (3, 0, "xyz")


def test_a_data_set_overrules_the_channel_of_one_clip(tmp_path):
    looks_like_confidence = append_channels(SIGNER.slr52(), 0.9)
    looks_like_confidence[:, 10:31, 2] = 0.01
    depth = np.concatenate([SIGNER.slr52(), make_wave(-0.5, 0.7)], -1)
    assert report("info", save(tmp_path / "a.npy", looks_like_confidence))["missing"] > 0
    assert report("info", save_dataset(tmp_path, [looks_like_confidence, depth, depth]))["missing"] == 0


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.float16])
def test_scores_of_any_type_mask_points(convert, dtype):
    mask, expected = np.ones((24, 52), dtype), SIGNER.slr52()
    mask[4, 20] = 0
    expected[4, 20] = np.nan
    assert_clip_matches(convert("a.npz", encode_npz(keypoints=SIGNER.slr52(), scores=mask)), expected)


AXES = {
    "right,up": lambda points: points * [1, -1] + [0, HEIGHT],
    "left,up": lambda points: [WIDTH, HEIGHT] - points,
    "down,right": lambda points: points[..., ::-1],
    "up,right": lambda points: (points * [1, -1] + [0, HEIGHT])[..., ::-1],
}


@pytest.mark.parametrize("axes", AXES)
def test_axes_are_inferred_from_a_body_and_stated_for_hands(convert, tmp_path, axes):
    size = ["--frame-size", f"{WIDTH}x{HEIGHT}"]
    assert_clip_matches(convert("body.npy", AXES[axes](HOLISTIC), *size), SIGNER.slr52())
    assert get_format(tmp_path / "body.npy")["axes"] == axes
    hands = convert("hands.npy", AXES[axes](HOLISTIC[:, 33:]), "--axes", axes, *size)
    assert_clip_matches(hands[:, 10:], HOLISTIC[:, 33:])


def test_training_clips_with_different_axes_are_refused(tmp_path):
    manifest = save_dataset(tmp_path, [HOLISTIC, HOLISTIC, AXES["right,up"](HOLISTIC)])
    assert_rejected(["train", manifest, "--out", tmp_path / "m"], "2.npy", "--axes")
    assert report("info", manifest, "--axes", "right,down")["clips"] == 3


def test_info_gives_a_reason_for_each_field(tmp_path):
    path = save(tmp_path / "a.npy", HOLISTIC)
    fields = report("info", path, "--fps", 25, "--units", "other")["format"]
    assert set(fields) == {"layout", "channels", "units", "axes", "missing", "fps"}
    assert (
        fields["fps"] == {"value": 25, "reason": "stated by an option"}
        and fields["units"]["value"] == "other"
    )
    assert all(
        entry["reason"] in run("info", path, "--fps", 25, "--units", "other").stdout
        for entry in fields.values()
    )


def format_instances(frames, **members):
    instances = [
        {"frame_id": t, "instances": [{"keypoints": p.tolist()} for p in people]}
        for t, people in enumerate(frames)
    ]
    return {"instance_info": instances, **members}


def test_two_hand_instances_are_one_signer(convert):
    frames = [[SIGNER.left[t], SIGNER.right[t]][:: 1 if t % 3 else -1] for t in range(24)]
    frames[5], expected = [SIGNER.left[5]], HOLISTIC[:, 33:].copy()
    expected[5, 21:] = np.nan
    assert_clip_matches(convert("a.json", format_instances(frames))[:, 10:], expected)
    assert_clip_matches(convert("a.npy", np.stack([SIGNER.left, SIGNER.right], 1))[:, 10:], HOLISTIC[:, 33:])


def test_interhand_order_is_recognised(convert):
    points = np.concatenate([hand[:, [*TIP_FIRST, 0]] for hand in (SIGNER.right, SIGNER.left)], 1)
    for name, content in ("a.json", format_instances(points[:, None])), ("a.npy", points):
        assert_clip_matches(convert(name, content)[:, 10:], HOLISTIC[:, 33:])


def test_mmpose_data_set_name_gives_the_layout(convert, tmp_path):
    arms = [f"{side}_{joint}" for side in ("left", "right") for joint in ("shoulder", "elbow", "wrist")]
    frames = SIGNER.body([None] * 8 + ["neck", "nose", None, *arms])[:, None]
    clip = convert("a.json", format_instances(frames, meta_info={"dataset_name": "h36m"}))
    assert_clip_matches(clip[:, [0, 5, 6, 9]], SIGNER.slr52()[:, [0, 5, 6, 9]])
    path = save(tmp_path / "b.json", format_instances(frames, meta_info={"dataset_name": "ap10k"}))
    assert_rejected(["info", path], "ap10k", "--layout")


def test_openpose_body_135_keeps_its_fingers(convert):
    fingers = [
        f"{side}{finger}{k}"
        for side in "LR"
        for finger in ("Thumb", "Index", "Middle", "Ring", "Pinky")
        for k in "1234"
    ]
    names = [name or "other" for name in COCO_17] + ["other"] * 8 + fingers + ["FaceContour"] * 70
    parts = [SIGNER.body(COCO_17 + [None] * 8), SIGNER.left[:, 1:], SIGNER.right[:, 1:], SIGNER.face(70)]
    content = encode_pose_file([("BODY_135", names, np.concatenate(parts, 1))], 0.2)
    assert_clip_matches(convert("a.pose", content), SIGNER.slr52())


def test_rtmlib_134_points(convert):
    points = np.concatenate(
        [SIGNER.body(COCO_18 + [None] * 6), SIGNER.face(68), SIGNER.left, SIGNER.right], 1
    )
    assert_clip_matches(convert("a.npy", points), SIGNER.slr52())


def test_pose_frame_count_of_zero(tmp_path):
    points = np.tile([[300, 200], [200, 200]], (65_535, 1, 1))
    content = encode_pose_file([("POSE", ["LEFT_SHOULDER", "RIGHT_SHOULDER"], points)], 0.1)
    content = content.replace(b"\xff\xff\x01\x00", b"\x00\x00\x01\x00", 1)
    assert report("info", save(tmp_path / "a.pose", content))["frames"] == 65_535


def test_the_signer_is_chosen_on_an_axis_of_people(convert, tmp_path):
    people = np.stack([Signer(1, (520, 150), 0.6).wholebody().repeat(24, 0), SIGNER.wholebody()])
    assert_clip_matches(convert("pyskl.npy", people), SIGNER.slr52())
    assert_clip_matches(convert("rtmlib.npy", people.swapaxes(0, 1)), SIGNER.slr52())
    path = save(tmp_path / "clips.npy", np.stack([SIGNER.wholebody(), SIGNER.wholebody() + 2]))
    assert_rejected(["info", path], "several clips")


KINECT_ARM = [(0.18, 0.5, 0), (0.22, 0.22, 0), (0.24, 0, -0.1), (0.24, -0.07, -0.12)]
KINECT_LEG = [(0.08, -0.03, 0), (0.1, -0.45, 0), (0.1, -0.85, 0), (0.1, -0.9, -0.1)]
KINECT_20 = np.array(
    [(0, 0, 0), (0, 0.25, 0), (0, 0.52, 0), (0, 0.7, 0)]
    + [(side * x, y, z) for limb in (KINECT_ARM, KINECT_LEG) for side in (-1, 1) for x, y, z in limb]
) + (0.3, 0.11, 3)


def test_kinect_arrays_need_no_skeleton_file(tmp_path):
    clip = np.tile(KINECT_20, (10, 1, 1))
    assert report("info", save(tmp_path / "a.npy", clip))["skeleton"] == "kinect20"
    shuffled = save(tmp_path / "b.npy", clip[:, np.random.default_rng(0).permutation(20)])
    assert_rejected(["info", shuffled], "--skeleton")
    assert report("info", shuffled, "--skeleton", "kinect20")["skeleton"] == "kinect20"


def test_ntu_skeleton_file(convert, tmp_path):
    still = KINECT_20[[*range(20), 2, 7, 7, 11, 11]]
    moving = np.tile(still + (1, 0, 0), (8, 1, 1))
    moving[:, 6, 1] += np.arange(8) / 10

    def format_body(body_id, joints):
        return [f"{body_id} 0 1 1 1 1 0 0.02 0.05 2", "25"] + [
            f"{x} {y} {z} 1 2 3 4 0 0 0 0 2" for x, y, z in joints
        ]

    lines = ["9", "0"]
    for joints in moving:
        lines += ["2", *format_body(72057594037931101, still), *format_body(72057594037931102, joints)]
    clip = convert("a.skeleton", "\r\n".join(lines))
    assert clip.shape == (9, 25, 4) and np.isnan(clip[0, :, 0]).all()
    np.testing.assert_allclose(clip[1:, :, :3], moving, atol=1e-6)
    assert_rejected(
        ["info", save(tmp_path / "cut.skeleton", "\n".join(lines[:-3]))], "cut.skeleton", "truncated"
    )


def test_clips_with_moving_legs_and_no_fingers_train_on_the_whole_body(tmp_path):
    random, clips = np.random.default_rng(0), []
    for i in range(12):
        clip = SIGNER.body(COCO_17)
        clip[:, 11:] = [(350, 350), (290, 350), (350, 450), (290, 450), (350, 550), (290, 550)]
        clip[:, 13:, 1] -= (i % 2) * np.linspace(0, 90, 24)[:, None]  # the labels differ only in the legs
        clips.append(clip + random.normal(0, 1, clip.shape))
    manifest = save_dataset(tmp_path, clips)
    config = save(tmp_path / "c.json", {"model": {"width": 16}, "training": {"calibrate": False}})
    run("train", manifest, "--out", tmp_path / "m", "--epochs", 60, "--config", config)
    assert report("info", tmp_path / "m")["skeleton"] == "coco17"
    assert report("eval", tmp_path / "m", manifest)["top1"] == 1
    instances = save(tmp_path / "a.json", format_instances(clips[1][:, None]))
    assert (
        report("predict", tmp_path / "m", instances)["top"]
        == report("predict", tmp_path / "m", tmp_path / "1.npy")["top"]
    )
    standing = [np.concatenate([clip[:, :11], clips[0][:, 11:]], 1) for clip in clips]
    assert report("info", save_dataset(tmp_path, standing))["skeleton"] == "slr52"


@pytest.mark.parametrize("scale", [1, 1e3, 1e6])
def test_timestamps_give_the_frame_rate(tmp_path, scale):
    columns = {"timestamp": (100 + np.arange(24) / 50) * scale} | SIGNER.columns(
        lambda part, i, _, axis: f"{part}_{i}_{axis}"
    )
    assert report("info", save(tmp_path / "a.csv", format_wide_table(columns)), "--fps", 10)["fps"] == 50
    content = encode_npz(keypoints=HOLISTIC, timestamps=np.arange(24) / 50 * scale)
    assert report("info", save(tmp_path / "a.npz", content))["fps"] == 50


def test_a_stream_resolves_its_format_from_later_frames_too(model, signs):
    frames = [*np.load(signs / "up" / "0.npy"), *np.load(signs / "up" / "1.npy")]

    def run_stream(lost_frame):
        lines = [
            json.dumps(frame.tolist() if t not in (25, 26) else lost_frame(frame))
            for t, frame in enumerate(frames)
        ]
        return run("stream", model, "--json", stdin="\n".join(lines)).stdout

    expected = run_stream(lambda frame: frame[:9].tolist() + [None] * 12)
    assert expected and run_stream(lambda frame: frame[:9].tolist() + [[-1, -1]] * 12) == expected
