"""Keypoint tables in text and Parquet, and manifests: see docs/tables.md."""

import unicodedata

import numpy as np
import pyarrow.parquet
import pytest
from conftest import BUILD, assert_rejected, report, run, write_json
from writers import COCO_17, Signer, format_table, format_wide_table, save

requires_parquet = pytest.mark.skipif(
    not (BUILD / "libkinegraph-parquet.so").exists(), reason="built without Apache Arrow"
)
POINTS = [
    (part, index)
    for part, count in (("pose", 33), ("left_hand", 21), ("right_hand", 21))
    for index in range(count)
]
WIDE_HEADER = [f"{part}_{index}_{axis}" for part, index in POINTS for axis in "xy"]
LONG_HEADER = ["type", "landmark_index", "x", "y"]


def get_points(signer):
    """Returns [frames, 75, 2]: MediaPipe's pose, left hand and right hand."""
    return np.concatenate(signer.holistic("pose left right", body_width=2, width=2), 1) * [640, 480] + 0.25


def get_expected_joints(signer):
    return signer.slr52() + 0.25


def make_wide_rows(signer, get_keys=lambda t: []):
    return [[*get_keys(t), *frame.ravel()] for t, frame in enumerate(get_points(signer))]


def make_long_rows(signer, get_keys=lambda t: [t]):
    return [
        [*get_keys(t), *name, *point]
        for t, frame in enumerate(get_points(signer))
        for name, point in zip(POINTS, frame, strict=True)
    ]


def format_rows(rows, separator=","):
    return format_table(rows[0], rows[1:], separator)


def save_table(path, header, rows, **options):
    if path.suffix != ".parquet":
        return save(path, format_table(header, rows))
    columns = [pyarrow.array(column, from_pandas=True) for column in zip(*rows, strict=True)]
    pyarrow.parquet.write_table(pyarrow.table(columns, names=list(map(str, header))), path, **options)
    return path


def convert(path, *options):
    output = path.with_name(f"{path.name}.npy")
    run("convert", path, output, *options)
    return np.load(output)


def assert_joints_equal(path, expected, *options):
    np.testing.assert_allclose(convert(path, *options)[..., :2], expected, atol=1e-3, err_msg=path.name)


def summarize(path, *options):
    """Returns a data set's number of clips, its counts of labels, and its least and most frames."""
    info = report("info", path, *options)
    return (
        info["clips"],
        info.get("labels", info.get("glosses")),
        info["frames"]["least"],
        info["frames"]["most"],
    )


@pytest.mark.parametrize("suffix", [".csv", pytest.param(".parquet", marks=requires_parquet)])
@pytest.mark.parametrize("seed", range(6))
def test_same_values_give_the_same_clip_in_every_arrangement(tmp_path, seed, suffix):
    random = np.random.default_rng(seed)
    signer = Signer(int(random.integers(4, 25)), random.uniform(250, 350, 2), random.uniform(0.7, 1.2))
    signer.left[1:][random.random(signer.frames - 1) < 0.3] = np.nan
    first_frame = int(random.integers(0, 1000))
    numbered_rows = make_wide_rows(signer, lambda t: [first_frame + t])
    long_rows = make_long_rows(signer, lambda t: [first_frame + t])
    column_order = random.permutation(151)
    shuffled_header, *shuffled_rows = (
        [row[i] for i in column_order] for row in [["frame", *WIDE_HEADER], *numbered_rows]
    )

    def shuffle(rows):
        return [rows[i] for i in random.permutation(len(rows))]

    tables = {
        "wide": (WIDE_HEADER, make_wide_rows(signer)),
        "shuffled": (shuffled_header, shuffle(shuffled_rows)),
        "long": (["frame", *LONG_HEADER], shuffle(long_rows)),
        "sparse": (["frame", *LONG_HEADER], [row for row in long_rows if not np.isnan(row[-1])]),
        "blocks": (["frame", *LONG_HEADER], make_long_rows(signer, lambda t: [0])),
        "timed": (["time", *LONG_HEADER], make_long_rows(signer, lambda t: [t / 30])),
        "pandas": (["", *range(150)], make_wide_rows(signer, lambda t: [t])),
        "r": ([f"V{i + 1}" for i in range(150)], make_wide_rows(signer)),
    }
    paths = [save_table(tmp_path / f"{name}{suffix}", *table) for name, table in tables.items()]
    if suffix == ".csv":
        paths += [
            save(tmp_path / "bare.csv", format_rows(make_wide_rows(signer))),
            save(tmp_path / "counted.tsv", format_rows(numbered_rows, "\t")),
            save(tmp_path / "savetxt.txt", format_rows(make_wide_rows(signer), "  ")),
            save(tmp_path / "commas.csv", format_rows(make_wide_rows(signer), ";").replace(".", ",")),
        ]
    reference = convert(save(tmp_path / "array.npy", get_points(signer).astype(np.float32)))
    np.testing.assert_allclose(reference[:, 31:, :2], get_expected_joints(signer)[:, 31:], atol=1e-3)
    for path in paths:
        np.testing.assert_array_equal(convert(path), reference, err_msg=path.name)


# The label, id and frame count of three clips.
CLIPS = [("up", "a", 5), ("up", "b", 8), ("down", "c", 6)]
DATASET_KEYS = {
    "id and frame": (["label", "video_id", "frame"], lambda label, name, t: [label, name, t]),
    "id": (["Sign", "File Name"], lambda label, name, t: [label, f"{name}.mp4"]),
    "restarting frame": (["class", "frame"], lambda label, name, t: [label, t + 1]),
    "restarting time": (["label", "timestamp"], lambda label, name, t: [label, t * 40]),
    "id within label": (["action", "sequence", "frame"], lambda label, name, t: [label, int(name == "b"), t]),
    "image and frame": (["label", "image", "frame"], lambda label, name, t: [label, f"{name}{t}.png", t]),
    "constant frame": (["label", "sequence_id", "frame"], lambda label, name, t: [label, name, 0]),
}


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("keys", DATASET_KEYS)
def test_table_of_several_clips_is_a_data_set(tmp_path, keys, is_long):
    header, get_keys = DATASET_KEYS[keys]
    make_rows = make_long_rows if is_long else make_wide_rows
    rows = []
    for label, name, frame_count in CLIPS:
        rows += make_rows(Signer(frame_count), lambda t, label=label, name=name: get_keys(label, name, t))
    path = save_table(tmp_path / "all.csv", header + (LONG_HEADER if is_long else WIDE_HEADER), rows)
    assert summarize(path) == (3, {"down": 1, "up": 2}, 5, 8)
    assert_rejected(["convert", path, tmp_path / "out.npy"], "3 clips")


def test_table_trains_like_the_same_clips_in_files(tmp_path):
    rows, entries = [], []
    for index in range(8):
        signer, label = Signer(6 + 9 * (index % 2), (300 + index, 200)), ["short", "long"][index % 2]
        rows += make_wide_rows(signer, lambda t, keys=(label, index): [*keys, t])
        entries.append([save(tmp_path / f"{index}.npy", get_points(signer)).name, label])
    table = save_table(tmp_path / "table.csv", ["label", "clip", "frame", *WIDE_HEADER], rows)
    files = save_table(tmp_path / "files.csv", ["path", "label"], entries)
    predictions = []
    for data in table, files:
        run("train", data, "--out", tmp_path / data.stem, "--epochs", 2, "--threads", 1)
        predictions.append(report("predict", tmp_path / data.stem, tmp_path / "0.npy")["top"])
    assert predictions[0] == predictions[1]
    assert (
        report("eval", tmp_path / "files", table)["top1"] == report("eval", tmp_path / "files", files)["top1"]
    )


def test_unlabelled_table_has_clips_but_does_not_train(tmp_path):
    rows = make_wide_rows(Signer(5), lambda t: [t]) + make_wide_rows(Signer(7), lambda t: [t])
    for name in "frame", "":  # the second is pandas' index after a concat
        path = save_table(tmp_path / "all.csv", [name, *WIDE_HEADER], rows)
        assert report("info", path)["clips"] == 2
        assert_rejected(["train", path, "--out", tmp_path / "m"], "2 clips", "no label")


ONE_CLIP_KEYS = {
    "constant label": (["label"], lambda t: ["up"]),
    "label per frame": (["frame", "label"], lambda t: [t, "up" if t < 3 else "rest"]),
    "label per time": (["time", "label"], lambda t: [t / 30, "up" if t < 3 else "rest"]),
    "constant id": (["video", "label"], lambda t: ["a.mp4", "up"]),
    "image per frame": (["filename", "label"], lambda t: [f"frame_{t + 8}.jpg", "up"]),
    "id per frame": (["sample"], lambda t: [t]),
    "clock time": (["timestamp"], lambda t: [f"2024-01-31 23:59:59.{t}"]),
    "text as time": (["time"], lambda t: ["morning"]),
    "constant frame": (["frame"], lambda t: [0]),
    "constant index": ([""], lambda t: [0]),
    "bounding box": (["x", "y", "w", "h"], lambda t: [1, 2, 3, 4]),
}


@pytest.mark.parametrize("keys", ONE_CLIP_KEYS)
def test_other_columns_leave_one_clip(tmp_path, keys):
    header, get_keys = ONE_CLIP_KEYS[keys]
    path = save_table(tmp_path / "a.csv", header + WIDE_HEADER, make_wide_rows(Signer(), get_keys))
    assert_joints_equal(path, get_expected_joints(Signer()))
    assert report("info", path)["frames"] == 6


def test_time_and_fps_columns_state_the_frame_rate(tmp_path):
    for name, get_keys in [
        ("fps", lambda t: [12.5]),
        ("time", lambda t: [t * 0.08]),
        ("timestamp", lambda t: [f"00:0{(59.8 + t * 0.08) // 60:.0f}:{(59.8 + t * 0.08) % 60:.2f}"]),
    ]:
        path = save_table(tmp_path / "a.csv", [name, *WIDE_HEADER], make_wide_rows(Signer(), get_keys))
        assert report("info", path)["fps"] == pytest.approx(12.5)


def test_labelled_stills_are_a_data_set(tmp_path):
    signer, labels = Signer(12), "aaaaabbbbbbb"
    hands = [list(hand.ravel() + 0.5) for hand in signer.right]
    bodies = [list(body.ravel()) for body in np.concatenate(signer.holistic("pose"), 1)]
    tables = {
        "label": format_table(["class", *WIDE_HEADER], make_wide_rows(signer, lambda t: [labels[t]])),
        "images": format_table(
            ["image_name", "label", *WIDE_HEADER],
            make_wide_rows(signer, lambda t: [f"{t % 5}.jpg", labels[t]]),
        ),
        "first": format_rows([[label, *hand] for label, hand in zip(labels, hands, strict=True)]),
        "last": format_rows([[*hand, label] for label, hand in zip(labels, hands, strict=True)]),
        "pandas": format_table(["", *range(42), "label"], [[t, *hands[t], labels[t]] for t in range(12)]),
    }
    for name, table in tables.items():
        assert summarize(save(tmp_path / f"{name}.csv", table)) == (12, {"a": 5, "b": 7}, 1, 1), name
    # A label and 33 x 3 values are as many columns as 25 x 4 values.
    for values in hands, bodies:
        for rows in [[7, *row] for row in values], [[*row, 7.0] for row in values]:
            assert summarize(save(tmp_path / "a.csv", format_rows(rows))) == (12, {"7": 12}, 1, 1)
    assert_rejected(["convert", tmp_path / "label.csv", tmp_path / "a.npy"], "12 stills", "frame column")


@pytest.mark.parametrize("sort_by_person", [False, True])
def test_one_person_is_read_throughout(tmp_path, sort_by_person):
    signer = Signer(8)
    rows = [
        [t, name, joint, *point]
        for t in range(8)
        for name, person in [("Ann", signer), ("Bob", Signer(8, (90, 120), 0.5))][:: 1 if t % 2 else -1]
        for joint, point in enumerate(person.wholebody()[t])
    ]
    rows.sort(key=lambda row: row[1] if sort_by_person else 0)
    path = save_table(tmp_path / "two.csv", ["frame", "person", "keypoint", "x", "y"], rows)
    assert_joints_equal(path, signer.slr52())


@pytest.mark.parametrize("individuals", [[], ["small", "large"]])
def test_deeplabcut(tmp_path, individuals):
    joints = ["tail", "nose", "centre"]
    skeleton = write_json(tmp_path / "s.json", {"joints": sorted(joints), "bones": [[0, 1], [0, 2]]})
    large = np.array([[[300 + t, 110, 0.9], [100 + t, 120, 0.8], [200, 160 + t, 0.7]] for t in range(4)])
    values = np.concatenate([large * [0.1, 0.1, 1], large, large[:, :1]], 1) if individuals else large
    names = joints * 2 + ["feeder"] if individuals else joints
    header = [
        ["scorer", *["net"] * 3 * len(names)],
        *([["individuals", *np.repeat([*individuals, "single"], [9, 9, 3])]] if individuals else []),
        ["bodyparts", *np.repeat(names, 3)],
        ["coords", *["x", "y", "likelihood"] * len(names)],
    ]
    rows = [[number, *frame.ravel()] for number, frame in zip([0, 1, 2, 4], values, strict=True)]
    clip = convert(save(tmp_path / "a.csv", format_rows(header + rows)), "--skeleton", skeleton)
    np.testing.assert_allclose(clip[[0, 1, 2, 4]], large[:, ::-1], atol=1e-3)
    assert np.isnan(clip[3, :, 0]).all()


def test_joint_names_match_in_any_spelling(tmp_path):
    names = ["nose", "left_shoulder", "right_shoulder", "left_hip"]
    skeleton = write_json(tmp_path / "s.json", {"joints": names, "bones": [[0, 1], [0, 2], [1, 3]]})
    points = get_points(Signer())
    expected = points[:, [0, 11, 12, 23]]
    paths = [save_table(tmp_path / "numbered.csv", WIDE_HEADER, make_wide_rows(Signer()))]
    for spellings in (
        ["Nose", "LShoulder", "RShoulder", "LHip"],
        ["Nose", "ShoulderLeft", "ShoulderRight", "HipLeft"],
        ["pose.nose", "shoulder_l", "SHOULDERRIGHT", "lefthip"],
    ):
        columns = {
            f"{spellings[j]}_{axis}": expected[:, j, k] for j in (3, 1, 2, 0) for k, axis in enumerate("xy")
        }
        paths.append(save(tmp_path / f"{spellings[1]}.csv", format_wide_table(columns)))
    for path in paths:
        assert_joints_equal(path, expected, "--skeleton", skeleton)
    incomplete = save(tmp_path / "a.csv", paths[1].read_text().replace("LHip", "LKnee"))
    assert_rejected(["convert", incomplete, tmp_path / "a.npy", "--skeleton", skeleton], "left_hip")


def test_kinect_names_match_the_built_in_skeleton(tmp_path):
    limbs = [
        f"{joint}{side}"
        for joints in (["Shoulder", "Elbow", "Wrist", "Hand"], ["Hip", "Knee", "Ankle", "Foot"])
        for side in ("Left", "Right")
        for joint in joints
    ]
    names = ["SpineBase", "SpineMid", "Neck", "Head", *limbs, "SpineShoulder"]
    names += ["HandTipLeft", "ThumbLeft", "HandTipRight", "ThumbRight"]
    points = np.random.default_rng(0).uniform(1, 2, (4, 25, 3))
    columns = {
        f"{name}{axis}": points[:, j, k] for j, name in enumerate(names) for k, axis in enumerate("XYZ")
    }
    path = save(tmp_path / "a.csv", format_wide_table(dict(sorted(columns.items()))))
    clip = convert(path, "--skeleton", "kinect25", "--axes", "right,down")
    np.testing.assert_allclose(clip[..., :3], points, atol=1e-6)


def test_repeated_column_is_an_error_only_if_it_is_used(tmp_path):
    signer = Signer()
    header = [f"{axis}_{name or 'LEFT_HEEL'}".upper() for name in COCO_17 for axis in "xy"]
    rows = signer.body(COCO_17).reshape(6, -1)
    np.testing.assert_allclose(
        convert(save_table(tmp_path / "a.csv", header, rows))[:, :10, :2], signer.slr52()[:, :10]
    )
    path = save_table(tmp_path / "b.csv", [name.replace("LEFT_HEEL", "NOSE") for name in header], rows)
    assert_rejected(["convert", path, tmp_path / "b.npy"], "X_NOSE", "duplicates")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,234;567", None),
        ("1,234;12,500", None),
        ("1.234;567", None),
        ("1,234;56,7", 1.234),
        ("1,234;0,567", 1.234),
        ("1.234;5.678", 1.234),
        ("1.234,5;567", 1234.5),
        ("1,234.5;567", 1234.5),
    ],
)
def test_thousands_separator_is_not_a_decimal_mark(tmp_path, cells, expected):
    path = save(tmp_path / "a.csv", f"nose_x;nose_y\n{cells}\n")
    if expected is None:
        assert_rejected(["convert", path, tmp_path / "a.npy"], "line 2", cells[:5], "thousands separator")
    else:
        assert convert(path)[0, 0, 0] == pytest.approx(expected)


def test_ambiguous_tables_are_rejected(tmp_path):
    long_rows, wide_rows = make_long_rows(Signer()), make_wide_rows(Signer(), lambda t: [t])
    hands = [[t // 2, *Signer().right[t].ravel()] for t in range(6)]
    for header, rows, phrases in [
        (["frame", *LONG_HEADER], long_rows[:90] + long_rows[89:], ["line 92", "repeats a point"]),
        (["frame", *LONG_HEADER], sorted(long_rows, key=lambda row: row[1]) * 2, ["line 452", "video_id"]),
        (["frame", *WIDE_HEADER], [wide_rows[t] for t in (3, 1, 5, 2, 3, 0, 5, 4)], ["line 3", "sort"]),
        (["frame", *range(42)], hands, ["line 3", "repeats frame 0"]),
        (["p1_nose_x", "p1_nose_y", "p2_nose_x", "p2_nose_y"], [[1, 2, 3, 4]], ["same joint"]),
        (["a", "b", *hands[0][1:]], [["a", "b", *row[1:]] for row in hands], ["columns 1 and 2", "header"]),
        (["time", "nose_x", "nose_y"], [[0, 1, 2], ["Total", 1, 2]], ["line 3", "time column"]),
        (["nose_x", "nose_y", "label"], [[1, 2, '"a'], [1, 2, "b"]], ["line 2", "quote"]),
        ([3] * 43, [[3] * 43], ["column 1 or column 43", "header"]),
    ]:
        assert_rejected(
            ["convert", save_table(tmp_path / "a.csv", header, rows), tmp_path / "a.npy"], *phrases
        )


@requires_parquet
def test_kaggle_isolated_signs(tmp_path):
    signer = Signer()
    signer.left[2] = np.nan
    clip = save_table(
        tmp_path / "1.parquet", ["frame", *LONG_HEADER, "z"], signer.long_rows(), row_group_size=700
    )
    expected = signer.slr52()
    expected[2, 10] = signer.joints["left_wrist"][2]
    assert_joints_equal(clip, expected, "--frame-size", "640x480")
    manifest = save(tmp_path / "train.csv", "path,participant_id,sequence_id,sign\n1.parquet,7,1,hello\n")
    assert summarize(manifest) == (1, {"hello": 1}, 6, 6)
    assert_rejected(
        ["info", save(tmp_path / "cut.parquet", clip.read_bytes()[:-20])], "cut.parquet", "Parquet"
    )


@requires_parquet
def test_kaggle_fingerspelling(tmp_path):
    header = [
        "frame",
        *(f"{axis}_{part}_{index}" for part, index in POINTS for axis in "xy"),
        "x_face_0",
        "y_face_0",
    ]
    first_id = 2**53  # consecutive ids from here are equal as doubles
    rows = [
        [*row, [1.0], None, first_id + index]  # unused columns may have any type
        for index, frame_count in enumerate([5, 1100, 9])
        for row in make_wide_rows(Signer(frame_count), lambda t: [t])
    ]
    path = save_table(tmp_path / "1.parquet", [*header, "sequence_id"], rows)
    assert report("info", path)["clips"] == 3
    entries = [["1.parquet", 1, first_id + 2, "3 creek"], ["1.parquet", 1, first_id + 1, "creek"]]
    manifest_header = ["path", "file_id", "sequence_id", "phrase"]
    for name in "train.csv", "train.parquet":
        assert summarize(save_table(tmp_path / name, manifest_header, entries)) == (
            2,
            {"3": 1, "creek": 2},
            9,
            1100,
        )
    absent = save_table(tmp_path / "absent.csv", manifest_header, [["1.parquet", 1, 4, "a"]])
    assert "0 clips with the sequence_id 4" in run("info", absent, "--json", status=1).stdout


@pytest.fixture
def clip_directory(tmp_path):
    save(tmp_path / "a.npy", Signer().slr52())
    return tmp_path


def test_manifest_columns_are_found_by_alias_or_by_name(clip_directory):
    def save_manifest(text):
        return save(clip_directory / "m.csv", text)

    for text in (
        "Category,Word,Video,FilePath\nAnimals,4. Bird,a.MOV,a.npy\n",
        "File,2024\nParticipant ID,File name,Gloss\n1,a.npy,4. Bird\n",
        "path,label,word,x1,y1,x2,y2\na.npy,4. Bird,other,1,2,3,4\n",
    ):
        assert report("info", save_manifest(text))["labels"] == {"4. Bird": 1}
    manifest = save_manifest("Datei,Word,Sign\na.npy,x y,z\n")
    assert_rejected(["info", manifest], "--path-column")
    assert_rejected(["info", manifest, "--path-column", "datei"], "Word", "Sign", "--label-column")
    assert report("info", manifest, "--path-column", "datei", "--label-column", "Sign")["labels"] == {"z": 1}
    assert report("info", manifest, "--path-column", "Datei", "--glosses-column", "word")["glosses"] == {
        "x": 1,
        "y": 1,
    }


@pytest.mark.parametrize("fps", ["fast", "-30", "inf"])
def test_invalid_fps_in_a_manifest_is_rejected(clip_directory, fps):
    manifest = save(clip_directory / "m.csv", f"path,label,fps\na.npy,a,\na.npy,a,29.97\na.npy,a,{fps}\n")
    assert_rejected(["info", manifest], "line 4", fps)


def test_labels_are_normalised_to_nfc(clip_directory):
    composed = "ma\u00f1ana \ud55c"
    forms = [composed, unicodedata.normalize("NFD", composed) + "\u3000"]
    manifest = save_table(clip_directory / "m.csv", ["path", "label"], [["a.npy", form] for form in forms])
    rows = make_wide_rows(Signer(), lambda t: [forms[t % 2], t]) * 2
    table = save_table(clip_directory / "t.csv", ["label", "frame", *WIDE_HEADER], rows)
    for form in forms:
        (clip_directory / "data" / form).mkdir(parents=True)
        save(clip_directory / "data" / form / "a.npy", Signer().slr52())
    for data in manifest, table, clip_directory / "data":
        assert report("info", data)["labels"] == {composed: 2}


def test_glosses_are_split_at_unicode_white_space(clip_directory):
    words = ["M\u00dcDE", "SCH\u00d6N", "\u624b\u8a71", "A\u200dB"]
    sentence = unicodedata.normalize(
        "NFD", "\u3000".join(words[:2]) + "\u2009\u0085" + "\u202f".join(words[2:])
    )
    manifest = save_table(clip_directory / "m.csv", ["path", "glosses"], [["a.npy", sentence]])
    assert report("info", manifest)["glosses"] == dict.fromkeys(words, 1)
    reference = save_table(clip_directory / "reference.csv", ["id", "glosses"], [[1, " ".join(words)]])
    hypothesis = save_table(clip_directory / "hypothesis.csv", ["id", "glosses"], [[1, sentence]])
    assert report("wer", reference, hypothesis)["wer"] == 0
