"""After `import` of PyTorch weights, `forward` must reproduce PyTorch's logits."""

import numpy as np
import pytest
import torch
from baselines import Baseline
from conftest import assert_rejected, real_data, report, run, write_json
from defaults import Continuous, Isolated, TwoStream, perturb_weights
from models import HAND, Cslr, SlrNet
from safetensors.numpy import load_file, save_file


def save_state_dict(net, path):
    save_file({name: tensor.numpy() for name, tensor in net.state_dict().items()}, str(path))
    return path


def make_config_option(directory, **model_settings):
    return "--config", write_json(directory / "c.json", {"model": model_settings})


def check_logits(directory, name, net, shapes, *options):
    net = perturb_weights(net).eval()
    run(
        "import",
        "--model",
        name,
        save_state_dict(net, directory / "weights"),
        "--out",
        directory / "model",
        *options,
    )
    for shape in shapes:
        x = torch.randn(shape)
        np.save(directory / "x.npy", x.numpy())
        run("forward", directory / "model", directory / "x.npy", directory / "y.npy")
        with torch.no_grad():
            expected = net(x).numpy()
        actual = np.load(directory / "y.npy")
        assert actual.shape == expected.shape
        assert np.abs(actual - expected).max() < 2e-4 * np.abs(expected).max(), shape


@pytest.fixture(autouse=True)
def set_seed():
    torch.manual_seed(1)


def test_slrnet_at_any_length(tmp_path):
    # The literal window graph pads its input, so it also accepts clips shorter than a window.
    shapes = [(1, frames, 52, 2) for frames in (1, 2, 3, 4, 5, 9, 21, 41)] + [(3, 14, 52, 2)]
    check_logits(tmp_path, "slrnet", SlrNet(60, literal=True), shapes)
    check_logits(tmp_path, "slrnet", SlrNet(500), [(2, 220, 52, 2)])


def test_cslr(tmp_path):
    shapes = [(1, 8, 52, 2), (3, 43, 52, 2), (1, 300, 52, 2)]
    check_logits(tmp_path, "cslr", Cslr(100), shapes)
    check_logits(
        tmp_path,
        "cslr",
        Cslr(7, width=64, layers=3, literal=True),
        shapes[:2],
        *make_config_option(tmp_path, heads=8),
    )


def test_baseline_models(tmp_path):
    shapes, widths = [(2, 17, 52, 2), (1, 1, 52, 2)], [16, 16, 20]
    for name in "stgcn", "stgcn++":
        check_logits(tmp_path, name, Baseline(name, 4, widths), shapes)
    agcn = TwoStream("agcn", 4, widths, stream=Baseline)
    for name, parameter in agcn.named_parameters():
        if "theta" in name or "phi" in name:
            parameter.data *= 5  # otherwise the data-dependent adjacency is nearly uniform
    check_logits(tmp_path, "2s-agcn", agcn, shapes)


def test_a_pyskl_checkpoint_gives_pyskls_logits(tmp_path):
    data = real_data("stgcnpp-hagrid")
    run("import", "--model", "stgcn++", data / "weights.safetensors", "--out", tmp_path / "m")
    run("forward", tmp_path / "m", data / "input.npy", tmp_path / "y.npy")
    expected = np.load(data / "logits.npy")
    assert np.abs(np.load(tmp_path / "y.npy") - expected).max() < 2e-4 * np.abs(expected).max()


def test_sizes_are_inferred_from_tensor_shapes(tmp_path):
    scales = make_config_option(tmp_path, scales=12)
    check_logits(tmp_path, "slrnet", SlrNet(4, (24, 36), channels=3, bones=HAND), [(2, 17, 21, 3)], *scales)
    check_logits(tmp_path, "slrnet-2s", TwoStream(4, (12, 24, 48)), [(2, 17, 52, 2)], *scales)
    strides = make_config_option(tmp_path, strides=[2, 1])
    check_logits(tmp_path, "isolated", Isolated(4, 6, 20, [2, 1]), [(2, 17, 52, 2)], *strides)
    check_logits(tmp_path, "continuous", Continuous(4, 6, 20, [2, 1]), [(2, 217, 52, 2)], *strides)


@pytest.mark.parametrize(("name", "net"), [("slrnet", SlrNet), ("cslr", Cslr)])
def test_a_model_file_has_pytorchs_names_and_shapes(tmp_path, name, net):
    run("init", "--model", name, "--classes", 11, "--out", tmp_path / "m")
    expected = {
        key: tuple(value.shape) for key, value in net(11).state_dict().items() if value.is_floating_point()
    }
    assert {key: value.shape for key, value in load_file(str(tmp_path / "m")).items()} == expected
    assert report("info", tmp_path / "m")["parameters"] == sum(p.numel() for p in net(11).parameters())


def test_import_accepts_labels_and_rejects_mismatched_shapes(tmp_path):
    net, labels = SlrNet(2, (12, 24, 36)), tmp_path / "labels.txt"
    command = [
        "import",
        "--model",
        "slrnet",
        save_state_dict(net.half(), tmp_path / "w"),
        *make_config_option(tmp_path, scales=12),
        "--out",
        tmp_path / "m",
    ]
    labels.write_text("yes\r\nthank you\r\n")
    run(*command, "--labels", labels)
    assert report("info", tmp_path / "m")["vocabulary"] == ["yes", "thank you"]
    labels.write_text("yes\n")
    assert_rejected([*command, "--labels", labels], "for 2 labels")
    net.stages[1].msa.excite = torch.nn.Linear(5, 24)
    save_state_dict(net, tmp_path / "w")
    assert_rejected(command, tmp_path / "w", "stages.1.msa.excite.weight", "[24, 5]", "[24, 12]")
    assert_rejected([*command[:-1], tmp_path / "w"], "also an input")


def test_import_states_or_refuses_what_the_weights_do_not_determine(tmp_path):
    command = ["import", "--model", "slrnet", tmp_path / "w", "--out", tmp_path / "m"]
    save_state_dict(SlrNet(2, (12, 24)), tmp_path / "w")
    assert_rejected(command, "widths is [12,24]", "--config", '"scales":12', '"window":5')
    assert not (tmp_path / "m").exists()
    notice = run(*command, *make_config_option(tmp_path, scales=4)).stderr
    assert '"window_scales":6' in notice and '"normalise":true' in notice and '"scales"' not in notice
    info = report("info", tmp_path / "m")
    complete = {
        "model": {"scales": 4, "window_scales": 6, "window": 5},
        "preprocessing": info["preprocessing"],
    }
    assert run(*command, "--config", write_json(tmp_path / "c.json", complete)).stderr == ""
    save_state_dict(SlrNet(2), tmp_path / "w")
    assert '"scales":12' in run(*command).stderr


def test_import_of_a_model_file_keeps_its_settings(signs, model, tmp_path):
    assert run("import", "--model", "isolated", model, "--out", tmp_path / "m").stderr == ""
    imported, original = report("info", tmp_path / "m"), report("info", model)
    for key in "preprocessing", "vocabulary", "units":
        assert imported[key] == original[key]
    assert imported["preprocessing"]["trim"]
