import json
from xml.etree import ElementTree

import numpy as np
from conftest import LABELS, ROOT, assert_rejected, report, run, write_json
from models import BONES
from safetensors import safe_open


def draw_svg(*arguments):
    return ElementTree.fromstring(run("draw", *arguments).stdout)


def find_elements(svg, tag):
    return svg.findall(".//{*}" + tag)


def get_text_labels(svg):
    return [text.text for text in find_elements(svg, "text")]


def test_hop_labels_and_adjacency_match_the_bones():
    adjacency = np.eye(52)
    for a, b in BONES:
        adjacency[a, b] = adjacency[b, a] = 1
    reachable_counts = [(np.linalg.matrix_power(adjacency, k)[10] > 0).sum() for k in range(4)]
    svg = draw_svg("skeleton", "--joint", 10, "--hops", 3)
    assert len(find_elements(svg, "circle")) == 52
    assert [get_text_labels(svg).count(str(k)) for k in (1, 2, 3)] == list(np.diff(reachable_counts))
    for window in 1, 3:  # two matrices, their borders and the background
        assert (
            len(find_elements(draw_svg("adjacency", "--window", window), "rect"))
            == 2 * window**2 * adjacency.sum() + 3
        )
    assert_rejected(["draw", "skeleton", "--joint", 52], "0 to 51")


def test_clip_animation_includes_every_frame(signs):
    (animation,) = find_elements(draw_svg("clip", signs / "up" / "0.npy"), "animate")
    assert len(set(animation.get("values").split(";"))) == len(np.load(signs / "up" / "0.npy"))
    assert run("draw", "clip").stdout == (ROOT / "docs" / "signer.svg").read_text()


def test_attention_shows_each_stage(signs, model, tmp_path):
    config = write_json(
        tmp_path / "small.json", {"model": {"widths": [12, 12]}, "training": {"calibrate": False}}
    )
    run("train", signs, "--model", "slrnet-2s", "--out", tmp_path / "m", "--epochs", 1, "--config", config)
    labels = " ".join(
        filter(None, get_text_labels(draw_svg("attention", tmp_path / "m", signs / "up" / "0.npy")))
    )
    assert all(part in labels for part in ("ST-ATT", "MS-ATT 2", "T-ATT 2"))
    assert get_text_labels(draw_svg("attention", model, signs / "up" / "0.npy"))[0].endswith("depends on: up")


def test_alignment_and_confusion_plots_are_labelled(signs, model, sentence_model):
    clip = signs / LABELS[1] / "0.npy"
    assert {"(blank)", *report("predict", sentence_model, clip)["glosses"]} < set(
        get_text_labels(draw_svg("alignment", sentence_model, clip))
    )
    assert_rejected(["draw", "alignment", model, clip], "for sentences")
    labels = get_text_labels(draw_svg("confusion", model, signs))
    assert all(labels.count(label) == 2 for label in LABELS) and labels.count("8") == 3


def test_training_curves_have_a_point_for_each_epoch(signs, tmp_path):
    run(
        "train",
        signs,
        "--out",
        tmp_path / "m",
        "--epochs",
        7,
        "--val",
        signs,
        "--config",
        signs / "small.json",
    )
    with safe_open(tmp_path / "m", "numpy") as file:
        assert (
            json.loads(file.metadata()["history"])["validation"][-1]
            == 1 - report("eval", tmp_path / "m", signs)["top1"]
        )
    assert [
        path.get("d").count("L") for path in find_elements(draw_svg("training", tmp_path / "m"), "path")
    ].count(6) == 2
    assert_rejected(["draw", "training", tmp_path / "m", "--out", tmp_path / "m"], "also an input")
