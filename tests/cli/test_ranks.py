"""Training under mpirun, with two ranks on this machine."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, run, write_json
from safetensors import safe_open
from safetensors.numpy import load_file

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]


def start_two_ranks(*arguments):
    command = [
        *MPIRUN,
        "-n",
        "2",
        BUILD / "kinegraph",
        "train",
        *map(str, arguments),
        "--threads",
        "1",
        "--json",
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def write_config(directory, batch):
    # Adam would amplify the rounding noise in a zero gradient to a full step.
    training = {"batch": batch, "optimiser": "sgd", "learning_rate": 0.01, "calibrate": False}
    return write_json(directory / f"{batch}.json", {"model": {"width": 16}, "training": training})


@pytest.mark.parametrize("name", ["isolated", "continuous"])
def test_two_ranks_equal_one_process_with_twice_the_batch(signs, tmp_path, name):
    """Three steps, since rounding errors grow. models_test.cpp goes further, in double."""
    common = [signs / "all.tsv", "--model", name, "--epochs", 1]
    run("train", *common, "--out", tmp_path / "one", "--config", write_config(tmp_path, 8))
    job = start_two_ranks(*common, "--out", tmp_path / "two", "--config", write_config(tmp_path, 4))
    assert json.loads(job.communicate()[0])["traffic"]["ranks"] == 2
    one, two = load_file(tmp_path / "one"), load_file(tmp_path / "two")
    assert any("running_var" in key for key in one)
    for key in one:
        np.testing.assert_allclose(two[key], one[key], rtol=1e-4, atol=1e-5, err_msg=key)


def test_a_killed_rank_loses_at_most_an_epoch(signs, tmp_path):
    arguments = [signs / "all.tsv", "--epochs", 100, "--config", write_config(tmp_path, 5)]
    job = start_two_ranks(*arguments, "--out", tmp_path / "killed")
    next(line for line in job.stderr if line.startswith("epoch 3/"))
    ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    logged_epochs = 3 + job.stderr.read().count("epoch ")
    assert job.wait() != 0 and not (tmp_path / "killed").exists()
    with safe_open(tmp_path / "killed.checkpoint", "numpy") as checkpoint:
        assert len(json.loads(checkpoint.metadata()["history"])["loss"]) >= logged_epochs

    for name, options in ("killed", ["--resume"]), ("whole", []):
        job = start_two_ranks(*arguments, "--out", tmp_path / name, *options)
        assert ("epoch 1/" in job.communicate()[1]) == (name == "whole") and job.returncode == 0
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "whole").read_bytes()


def test_ranks_with_different_settings_fail(signs, tmp_path):
    one = ["-n", "1", BUILD / "kinegraph", "train", signs, "--out", tmp_path / "model", "--seed"]
    job = subprocess.run([*MPIRUN, *one, "1", ":", *one, "2"], capture_output=True, text=True, timeout=120)
    assert job.returncode != 0 and "other data or settings" in job.stderr
