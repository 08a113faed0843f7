"""Saves PyTorch's double-precision results for oracle_test.cpp. usage: record.py DIRECTORY"""

import json
import sys
from pathlib import Path
from unittest import mock

import torch
from defaults import Continuous, Isolated, TwoStream, perturb_weights
from models import Cslr, SlrNet
from safetensors.numpy import save_file
from torch.nn import functional as F

LABELS = [3, 0, 1]
SENTENCES = [[1, 2, 2], [4], [3, 1]]


def compute_loss(logits):
    if logits.dim() == 2:
        return F.cross_entropy(logits, torch.tensor(LABELS), label_smoothing=0.1)
    lengths = [len(sentence) for sentence in SENTENCES]
    log_p = logits.log_softmax(-1).transpose(0, 1)
    return F.ctc_loss(log_p, torch.tensor(sum(SENTENCES, [])), [len(log_p)] * 3, lengths)


def make_optimiser(net, recipe):
    groups = [
        {"params": [p for p in net.parameters() if p.dim() > 1], "weight_decay": recipe["weight_decay"]},
        {"params": [p for p in net.parameters() if p.dim() == 1], "weight_decay": 0},
    ]
    if recipe["optimiser"] == "sgd":
        return torch.optim.SGD(groups, recipe["learning_rate"], momentum=0.9)
    return {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[recipe["optimiser"]](
        groups, recipe["learning_rate"]
    )


def record_model(path, net, config, optimiser="sgd", clip_norm=0):
    recipe = {"optimiser": optimiser, "learning_rate": 0.002, "weight_decay": 0.05, "clip_norm": clip_norm}
    net = perturb_weights(net).double()
    x = torch.randn(3, 27, 52, 2).double()
    tensors = {"x": x}

    def store_tensors(prefix, named_tensors):
        tensors.update({prefix + name: tensor.detach().clone() for name, tensor in named_tensors})

    store_tensors("start.", net.state_dict().items())
    tensors["logits"] = net.eval()(x).detach()
    torch_optimiser, losses = make_optimiser(net.train(), recipe), []
    for step in range(10):
        torch_optimiser.zero_grad()
        loss = compute_loss(net(x))
        loss.backward()
        if step == 0:
            store_tensors("gradient.", ((name, p.grad) for name, p in net.named_parameters()))
        if clip_norm:
            torch.nn.utils.clip_grad_norm_(net.parameters(), clip_norm)
        torch_optimiser.step()
        losses.append(loss.item())
    store_tensors("end.", net.state_dict().items())
    tensors["losses"] = torch.tensor(losses)
    arrays = {name: tensor.contiguous().numpy() for name, tensor in tensors.items()}
    save_file(arrays, str(path), {"config": json.dumps(config), "recipe": json.dumps(recipe)})


def main(output_directory):
    output_directory.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    widths = [12, 24, 36]
    record_model(output_directory / "slrnet", SlrNet(5, widths), {"widths": widths})
    record_model(output_directory / "slrnet-2s", TwoStream(5, widths), {"widths": widths}, clip_norm=0.5)
    small = {"joint_width": 4, "width": 16, "strides": [2, 1], "dropout": 0}
    record_model(output_directory / "isolated-adamw", Isolated(5, 4, 16, [2, 1]), small, "adamw")
    record_model(output_directory / "isolated-adam", Isolated(5, 4, 16, [2, 1]), small, "adam")
    record_model(output_directory / "continuous", Continuous(4, 4, 16, [2, 1], reach=3), small | {"reach": 3})
    cslr = Cslr(4, width=32)
    for layer in cslr.encoder.layers:
        layer.self_attn.dropout = 0.0
    with mock.patch.object(F, "dropout", lambda x, *_: x):
        record_model(output_directory / "cslr", cslr, {"width": 32, "dropout": 0})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
