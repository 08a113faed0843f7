"""Trains slrnet in PyTorch, on a GPU if there is one, and imports it into kinegraph.

usage: PYTHONPATH=benchmarks/reference python examples/train_in_pytorch.py TRAIN.tsv MODEL [EPOCHS]

kinegraph preprocesses the input of both implementations, so it is identical. Requires torch, safetensors,
and the kinegraph executable on the PATH.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from models import SlrNet
from safetensors.numpy import save_file
from torch.nn import functional as F

WIDTHS, BATCH = (48, 96, 192), 16
# The settings of the PyTorch model that its tensor shapes do not determine.
MODEL_SETTINGS = {"scales": 12, "window_scales": 6, "window": 5}


def kinegraph(*arguments: object) -> bytes:
    return subprocess.check_output(["kinegraph", *map(str, arguments)])


def train(x: torch.Tensor, y: torch.Tensor, classes: int, epochs: int) -> SlrNet:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    net = SlrNet(classes, WIDTHS).float().to(device)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    batch_count = -(-len(x) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=epochs * batch_count)
    for epoch in range(epochs):
        for batch in torch.randperm(len(x)).tensor_split(batch_count):
            loss = F.cross_entropy(net(x[batch].to(device)), y[batch].to(device), label_smoothing=0.1)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        print(f"epoch {epoch + 1}: loss {loss.item():.3f}", file=sys.stderr)
    return net.cpu().eval()


def main(manifest: Path, model: Path, epochs: int, work_directory: Path) -> None:
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        labels = [row["label"] for row in csv.DictReader(file, delimiter="\t")]
    vocabulary = sorted(set(labels))

    # An untrained model stores the preprocessing settings, which produce the network input for every clip.
    kinegraph(
        "init", "--model", "slrnet", "--classes", len(vocabulary), "--out", work_directory / "untrained"
    )
    kinegraph("preprocess", work_directory / "untrained", manifest, work_directory / "x.npy")
    x = torch.from_numpy(np.load(work_directory / "x.npy"))
    net = train(x, torch.tensor([vocabulary.index(label) for label in labels]), len(vocabulary), epochs)

    save_file(
        {name: tensor.numpy() for name, tensor in net.state_dict().items()}, str(work_directory / "weights")
    )
    (work_directory / "labels").write_text("\n".join(vocabulary), encoding="utf-8")
    preprocessing = json.loads(kinegraph("info", work_directory / "untrained", "--json"))["preprocessing"]
    (work_directory / "config").write_text(
        json.dumps({"model": MODEL_SETTINGS, "preprocessing": preprocessing})
    )
    files = ["--labels", work_directory / "labels", "--config", work_directory / "config", "--out", model]
    kinegraph("import", "--model", "slrnet", work_directory / "weights", *files)

    kinegraph("forward", model, work_directory / "x.npy", work_directory / "y.npy")
    with torch.no_grad():
        expected = torch.cat([net(batch) for batch in x.split(BATCH)]).numpy()
    difference = np.abs(np.load(work_directory / "y.npy") - expected).max() / np.abs(expected).max()
    print(f"saved {model}; its logits differ from PyTorch's by {difference:.1e}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 30, Path(directory))
