import json
import re
import signal
import subprocess

import numpy as np
import pytest
from conftest import BUILD, LABELS, assert_rejected, report, run, write_json


def test_demo_learns_and_reports_synthetic_data():
    result = report("demo")
    assert result["synthetic"] is True
    assert result["isolated"]["top1"] > 0.9
    assert result["continuous"]["wer"] < 0.15


def test_eval_and_predict(signs, model):
    score = report("eval", model, signs / "all.tsv")
    assert score == report("eval", model, signs)
    assert (score["top1"], score["top5"], score["clips"]) == (1, 1, 24)
    clips = [signs / label / "0.npy" for label in LABELS]
    lines = [json.loads(line) for line in run("predict", model, *clips, "--json").stdout.splitlines()]
    assert [(line["path"], line["label"]) for line in lines] == list(
        zip(map(str, clips), LABELS, strict=True)
    )
    assert sum(candidate["probability"] for candidate in lines[0]["top"]) == pytest.approx(1)
    assert lines[0]["top"][0] == {"label": "up", "probability": lines[0]["probability"]}


def test_example_program_predicts_label(signs, model):
    assert subprocess.check_output([BUILD / "examples" / "predict", model, signs / "up" / "3.npy"]) == b"up\n"


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", ">f8", "<i2", "<i4", "<i8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_prediction_is_independent_of_dtype_and_order(signs, model, tmp_path, dtype, order):
    clip = np.load(signs / "up" / "0.npy").round()
    np.save(tmp_path / "plain.npy", clip)
    with open(tmp_path / "other.npy", "wb") as file:
        np.lib.format.write_array(file, clip.astype(dtype, order=order), version=(2, 0))
    assert (
        report("predict", model, tmp_path / "other.npy")["top"]
        == report("predict", model, tmp_path / "plain.npy")["top"]
    )


def test_bad_input_names_the_file_and_what_was_expected(signs, model, tmp_path):
    good, bad = signs / "up" / "0.npy", tmp_path / "bad.npy"
    assert_rejected(["predict", model, bad], bad, "No such file")
    for array, phrase in [
        (np.ones((5, 52, 2)), "expected 21"),
        (np.ones((0, 21, 2)), "empty"),
        (np.array([{}]), "unsupported .npy dtype"),
    ]:
        np.save(bad, array)
        assert_rejected(["predict", model, bad], bad, phrase)
    bad.write_bytes(good.read_bytes()[:-5])
    assert_rejected(["predict", model, bad], bad, "truncated")
    assert run("predict", model, bad, good, status=1).stdout.split("\t")[1] == "up"
    assert_rejected(["forward", model, good, tmp_path / "y.npy"], good, "[batch, frames, 21, 10]")

    truncated = tmp_path / "cut.safetensors"
    truncated.write_bytes(model.read_bytes()[:-100])
    assert_rejected(["predict", truncated, good], truncated, "truncated")
    (tmp_path / "m.csv").write_text(f"path,label\n{good},sideways\n")
    assert_rejected(["eval", model, tmp_path / "m.csv"], "m.csv line 2", "sideways", "up")
    config = write_json(tmp_path / "c.json", {"model": {"widht": 3}})
    assert_rejected(["train", signs, "--out", tmp_path / "m", "--config", config], config, "widht", "width")
    assert_rejected(["train", signs, "--out", tmp_path / "absent" / "m"], "absent")


@pytest.mark.parametrize("arguments", [[], ["dance"], ["eval", "m"], ["predict", "m", "c", "--threads", "0"]])
def test_bad_usage_exits_with_2(arguments):
    assert run(*arguments, status=2).stderr


def test_resume_after_a_kill(signs, tmp_path):
    def make_arguments(out):
        return ["train", signs, "--out", tmp_path / out, "--epochs", "40", "--seed", "7"]

    with subprocess.Popen(
        [BUILD / "kinegraph", *make_arguments("killed")], stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if line.startswith("epoch 3/"))
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "\nepoch 2/" not in run(*make_arguments("killed"), "--resume").stderr
    assert "left" in run(*make_arguments("whole")).stderr
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("name", ["slrnet", "slrnet-2s", "cslr", "stgcn", "2s-agcn", "stgcn++"])
def test_the_papers_models_train_with_their_presets(signs, tmp_path, name):
    small = {"width": 32} if name == "cslr" else {"widths": [12, 24]}
    config = write_json(tmp_path / "c.json", {"model": small})
    options = ["--model", name, "--preset", "paper", "--epochs", 12, "--config", config, "--val", signs]
    log = run("train", signs, "--out", tmp_path / "m", *options).stderr.splitlines()
    losses = [float(line.split("loss ")[1].split(",")[0]) for line in log if line.startswith("epoch")]
    assert losses[-1] < losses[0] / 2
    assert report("info", tmp_path / "m")["preprocessing"]["features"] == "xy"
    for extra in [], ["--train"]:
        assert (
            min(
                report("bench", tmp_path / "m", "--frames", 30, "--batch", 2, "--seconds", 0, *extra).values()
            )
            > 0
        )


def test_custom_skeleton_trains(signs, tmp_path):
    for label in LABELS:
        (tmp_path / label).mkdir()
        for clip in (signs / label).iterdir():
            np.save(tmp_path / label / clip.name, np.load(clip)[:, :3])
    config = write_json(
        tmp_path / "c.json", {"skeleton": {"name": "tripod", "joints": 3, "bones": [[0, 1], [0, 2]]}}
    )
    result = report(
        "train", tmp_path, "--out", tmp_path / "m", "--config", config, "--epochs", 30, "--val", tmp_path
    )
    assert result["validation"]["top1"] == 1


def test_info(signs, model):
    assert report("info", signs / "all.tsv")["labels"] == dict.fromkeys(LABELS, 8)
    assert report("info", signs / "up" / "0.npy")["skeleton"] == "hand21"
    assert "architecture: isolated" in run("info", model).stdout
    assert "cslr" in report("info")["models"]


def test_no_binary_loads_libraries_from_the_current_directory():
    for binary in [BUILD / "kinegraph", *BUILD.glob("libkinegraph-*.so")]:
        dynamic_section = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
        assert "(NEEDED)" in dynamic_section
        for run_path in re.findall(r"\((?:RPATH|RUNPATH)\).*\[(.*)\]", dynamic_section):
            assert all(entry.startswith("/") for entry in run_path.split(":")), f"{binary}: {run_path}"


def test_info_and_train_reject_the_same_clip_for_its_units(signs, tmp_path):
    np.save(tmp_path / "fractions.npy", np.load(signs / "up" / "0.npy") / 1000)
    rows = [f"{clip}\t{clip.parent.name}" for clip in sorted(signs.glob("up/*.npy"))]
    (tmp_path / "all.tsv").write_text("\n".join(["path\tlabel", "fractions.npy\tdown", *rows]))
    info = json.loads(run("info", tmp_path / "all.tsv", "--json", status=1).stdout)
    assert (info["units"], [bad["path"] for bad in info["bad"]]) == (
        "pixels",
        [str(tmp_path / "fractions.npy")],
    )
    train = ["train", tmp_path / "all.tsv", "--out", tmp_path / "model", "--epochs", 1]
    assert_rejected(train, "line 2", "fractions.npy", "expected pixels")
    run(*train, "--frame-size", "1000x1000")
    assert report("info", tmp_path / "model")["units"] == "pixels"
    assert report("info", tmp_path / "all.tsv", "--frame-size", "1000x1000")["bad"] == []
