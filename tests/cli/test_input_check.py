"""A clip that is unlike the training clips gets no confident label."""

import json

import numpy as np
import pytest
from conftest import assert_rejected, report, run
from serving import Server
from writers import Signer, format_table, save


def make_clip(label, random):
    clip = Signer(20, random.uniform(250, 400, 2), random.uniform(0.8, 1.3)).slr52()
    clip[:, 31:] += np.linspace(0, 1, 20)[:, None, None] * ((0, -40) if label == "up" else (-30, 0))
    return clip + random.normal(0, 0.5, clip.shape)


def save_dataset(directory, transform=lambda clip: clip, seed=0):
    random, labels = np.random.default_rng(seed), ["up", "out"] * 8
    rows = [
        (save(directory / f"{i}.npy", transform(make_clip(label, random))).name, label)
        for i, label in enumerate(labels)
    ]
    return save(directory / "all.csv", format_table(["path", "label"], rows))


def train_model(directory, *options, transform=lambda clip: clip, **preprocessing):
    config = {"model": {"width": 16}, "training": {"calibrate": False}, "preprocessing": preprocessing}
    run("train", save_dataset(directory, transform), "--out", directory / "model", "--epochs", 20,
        "--config", save(directory / "config.json", config), *options)  # fmt: skip
    return directory / "model"


@pytest.fixture(scope="module")
def body_model(tmp_path_factory):
    return train_model(tmp_path_factory.mktemp("body"))


HAND_ORDER = np.random.default_rng(0).permutation(20)
CHANGES = {
    "wider": lambda clip: clip * [16 / 9, 1],
    "narrower": lambda clip: clip * [9 / 16, 1],
    "exchanged": lambda clip: clip[:, [*range(10), *range(31, 52), *range(10, 31)]],
    "hands' proportions": lambda clip: clip[:, [*range(11), *(HAND_ORDER + 11), 31, *(HAND_ORDER + 32)]],
    "--layout": lambda clip: np.roll(clip, 1, 1),
}


@pytest.mark.parametrize("reason", CHANGES)
def test_a_misread_clip_is_flagged_and_its_data_set_refused(body_model, tmp_path, reason):
    manifest = save_dataset(tmp_path, CHANGES[reason], seed=1)
    result = run("predict", body_model, tmp_path / "0.npy", "--json")
    prediction = json.loads(result.stdout)
    assert prediction["no_sign"] and reason in prediction["mismatch"] and reason in result.stderr
    assert_rejected(["eval", body_model, manifest], manifest, reason)
    assert report("eval", body_model, manifest, "--layout", "slr52")["mismatched"] == 16


@pytest.mark.parametrize("scale", [(1, 1), (-1, 1), (3, 3), (1, -1)])
def test_new_clips_match_whatever_their_size_and_side(body_model, tmp_path, scale):
    score = report("eval", body_model, save_dataset(tmp_path, lambda clip: clip * scale + 2000, seed=1))
    assert (score["mismatched"], score["flagged"]) == (0, 0)


def test_the_server_and_streams_flag_it_too(body_model, tmp_path):
    clip = CHANGES["wider"](make_clip("up", np.random.default_rng(1)))
    lines = "\n".join(json.dumps(frame.tolist()) for frame in clip)
    sign = json.loads(run("stream", body_model, "--json", stdin=lines).stdout)
    assert sign["no_sign"] and "wider" in sign["mismatch"]
    with Server(body_model) as server:
        assert "wider" in server.post_clip(json.dumps(clip.tolist()))[1]["mismatch"]


@pytest.mark.parametrize(
    ("axes", "reason", "transform"),
    [
        ("right,up", "upside down", lambda clip: clip * [1, -1] + 900),
        ("down,right", "swapped", lambda clip: clip[..., ::-1]),
    ],
)
def test_the_axes_of_hands_are_checked_against_the_model(tmp_path, axes, reason, transform):
    model = train_model(tmp_path, transform=lambda clip: clip[:, 10:])
    path = save(tmp_path / "a.npy", transform(make_clip("up", np.random.default_rng(1))[:, 10:]))
    assert reason in report("predict", model, path)["mismatch"]
    assert not report("predict", model, path, "--axes", axes)["no_sign"]


def test_other_units_matter_only_without_normalisation(tmp_path):
    model = train_model(tmp_path, normalise=False)
    clip = make_clip("up", np.random.default_rng(1))
    assert "mismatch" not in report("predict", model, save(tmp_path / "a.npy", clip))
    assert "units" in report("predict", model, save(tmp_path / "b.npy", clip * 10))["mismatch"]
