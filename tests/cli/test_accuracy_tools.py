"""Evaluation and tuning features: no_sign, per-class reports, cross-validation, fine-tuning."""

import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, LABELS, ROOT, assert_rejected, report, run


def write_manifest(path, header, rows):
    path.write_text("\n".join("\t".join(map(str, row)) for row in [header, *rows]))
    return path


def test_idle_and_random_clips_are_no_sign(signs, model, tmp_path):
    clip, random = np.load(signs / "up" / "0.npy"), np.random.default_rng(0)
    assert report("predict", model, signs / "up" / "0.npy")["no_sign"] is False
    for non_sign_clip in clip[0] + random.normal(0, 1, clip.shape), random.uniform(100, 400, clip.shape):
        np.save(tmp_path / "x.npy", non_sign_clip)
        prediction = report("predict", model, tmp_path / "x.npy")
        assert prediction["no_sign"] is True and prediction["label"] in LABELS
        assert run("predict", model, tmp_path / "x.npy").stdout.endswith("\tno_sign\n")


def test_no_mirror_distinguishes_left_from_right(signs, tmp_path):
    for label, flip in ("right", 1), ("left", -1):
        (tmp_path / label).mkdir()
        for clip in (signs / LABELS[2]).iterdir():
            np.save(tmp_path / label / clip.name, np.load(clip) * [flip, 1] + 1000)
    command = [
        "train",
        tmp_path,
        "--out",
        tmp_path / "m",
        "--val",
        tmp_path,
        "--config",
        signs / "small.json",
    ]
    assert report(*command, "--epochs", 40, "--no-mirror")["validation"]["top1"] == 1
    assert report(*command, "--epochs", 5)["validation"]["top1"] == 0.5


def test_classes_and_confusions_are_listed(signs, model, tmp_path):
    rows = [
        (signs / "up" / f"{repetition}.npy", "up" if repetition < 3 else LABELS[2]) for repetition in range(5)
    ]
    data = write_manifest(
        tmp_path / "m.tsv", ["path", "label"], [*rows, (signs / LABELS[2] / "0.npy", LABELS[2])]
    )
    score = report("eval", model, data, "--per-class", "--confusions")
    assert score["classes"]["up"] == {"accuracy": 1, "right": 3, "count": 3}
    assert score["classes"][LABELS[2]]["accuracy"] == pytest.approx(1 / 3)
    assert score["confusions"] == [{"label": LABELS[2], "predicted": "up", "count": 2}]
    assert f"2\t{LABELS[2]} -> up" in run("eval", model, data, "--confusions", 1).stdout


def test_cross_validation_excludes_held_out_clips_from_training(signs, model, tmp_path):
    # Only signer c has the third label, so the fold that holds out c cannot learn it.
    rows = [
        (signs / label / f"{repetition}.npy", label, "ab"[repetition % 2])
        for label in LABELS[:2]
        for repetition in range(8)
    ]
    rows += [(signs / LABELS[2] / f"{repetition}.npy", LABELS[2], "c") for repetition in range(4)]
    data = write_manifest(tmp_path / "m.tsv", ["path", "label", "Signer"], rows)
    score = report("eval", model, data, "--cross-validate", "signer")
    assert [(fold["held_out"], fold["top1"]) for fold in score["folds"]] == [("a", 1), ("b", 1), ("c", 0)]
    assert (score["clips"], score["top1"]) == (20, 0.8)
    merged = report("eval", model, data, "--cross-validate", "signer", "--folds", 2, "--epochs", 1)
    assert [fold["held_out"] for fold in merged["folds"]] == ["a, c", "b"]
    assert_rejected(["eval", model, data, "--cross-validate", "camera"], data, "camera", "signer")


def test_fine_tuning_learns_a_new_vocabulary(signs, model, tmp_path):
    names = {"up": "up", LABELS[1]: "new"}
    rows = [
        (signs / label / f"{repetition}.npy", name)
        for label, name in names.items()
        for repetition in range(8)
    ]
    data = write_manifest(tmp_path / "m.tsv", ["path", "label"], rows)
    result = report("train", data, "--from", model, "--out", tmp_path / "m", "--epochs", 6, "--val", data)
    assert result["validation"]["top1"] == 1
    summary = report("info", tmp_path / "m")
    assert (summary["vocabulary"], summary["config"]["width"]) == (["new", "up"], 32)
    assert_rejected(["train", data, "--from", model, "--out", model], "also an input")
    assert_rejected(["train", data, "--from", model, "--model", "slrnet", "--out", tmp_path / "n"], model)


def test_model_trained_in_pytorch_gives_the_same_logits(tmp_path):
    random = np.random.default_rng(0)
    poses = {label: random.uniform(100, 400, (52, 2)) for label in ("a", "b")}
    rows = [(f"{label}{repetition}.npy", label) for label in poses for repetition in range(4)]
    for name, label in rows:
        np.save(tmp_path / name, poses[label] + random.normal(0, 2, (20, 52, 2)))
    data = write_manifest(tmp_path / "m.tsv", ["path", "label"], rows)
    paths = {"PATH": f"{BUILD}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT / "benchmarks" / "reference")}
    command = [sys.executable, "-B", ROOT / "examples" / "train_in_pytorch.py", data, tmp_path / "m", "3"]
    assert float(subprocess.check_output(command, env=os.environ | paths).split()[-1]) < 2e-4
    run("init", "--model", "slrnet", "--classes", 2, "--out", tmp_path / "untrained")
    assert (
        report("info", tmp_path / "m")["preprocessing"]
        == report("info", tmp_path / "untrained")["preprocessing"]
    )
