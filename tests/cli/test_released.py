"""What a release has saved must open in every later one. Add to tests/released; never change it."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT, run
from released import EPOCHS, get_completed_epochs, get_prediction, prepare_training

RELEASED = ROOT / "tests" / "released"


def parametrize_files(pattern):
    files = sorted(RELEASED.glob(pattern))
    assert files
    return pytest.mark.parametrize("file", files, ids=lambda path: str(path.relative_to(RELEASED)))


def assert_same_prediction(actual, expected):
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        if key == "top":
            for candidates in zip(actual[key], value, strict=True):
                assert_same_prediction(*candidates)
        else:
            assert actual[key] == (pytest.approx(value, abs=1e-4) if key == "probability" else value)


@parametrize_files("*/*.bin")
def test_forward_gives_the_released_logits(file, tmp_path):
    shape, logits = json.loads((file.parent / "logits.json").read_text())[file.stem]
    np.save(tmp_path / "x.npy", np.sin(np.arange(np.prod(shape))).reshape(shape))
    run("forward", file, tmp_path / "x.npy", tmp_path / "y.npy")
    np.testing.assert_allclose(np.load(tmp_path / "y.npy").ravel(), logits, atol=1e-4)


@parametrize_files("*/*.bin")
def test_predict_gives_the_released_prediction(file, tmp_path):
    expected = json.loads((file.parent / "predictions.json").read_text())[file.stem]
    assert_same_prediction(get_prediction(file, tmp_path), expected)


@parametrize_files("*/resume/*.bin")
def test_resume_ends_with_the_released_result(file, tmp_path):
    shutil.copy(file, tmp_path / "model.checkpoint")
    log = run(*prepare_training(file.stem, tmp_path), "--resume").stderr.splitlines()
    epochs = [line.split()[1] for line in log if line.startswith("epoch ")]
    assert epochs == [f"{epoch + 1}/{EPOCHS}" for epoch in range(get_completed_epochs(file), EPOCHS)]
    expected = json.loads(file.with_suffix(".json").read_text())
    assert_same_prediction(get_prediction(tmp_path / "model", tmp_path), expected)


def test_a_resumed_run_can_be_killed_and_resumed_again(tmp_path):
    file, checkpoint = RELEASED / "1" / "resume" / "continuous.bin", tmp_path / "model.checkpoint"
    arguments = [*prepare_training(file.stem, tmp_path), "--resume"]
    while not checkpoint.exists():  # a kill that comes too late is repeated
        shutil.copy(file, checkpoint)
        with subprocess.Popen([BUILD / "kinegraph", *map(str, arguments)], stderr=subprocess.PIPE) as process:
            next(line for line in process.stderr if line.startswith(b"epoch 3/"))
            process.kill()
    assert get_completed_epochs(checkpoint) > get_completed_epochs(file)
    run(*arguments)
    expected = json.loads(file.with_suffix(".json").read_text())
    assert_same_prediction(get_prediction(tmp_path / "model", tmp_path), expected)
