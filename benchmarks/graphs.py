"""Times the two-layer GCN against PyTorch Geometric, on Cora and on a synthetic million-edge graph."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from runs import ROOT, print_table
from torch.nn import functional as F

sys.path.append(str(ROOT / "benchmarks" / "reference"))
# PyTorch Geometric calls torch.jit.script on import, for layers unused here, and PyTorch has removed it.
vars(torch.jit).setdefault("script", lambda function: function)
from peers import median_ms  # noqa: E402
from torch_geometric.nn import GCNConv  # noqa: E402
from torch_geometric.utils import to_torch_csr_tensor, to_undirected  # noqa: E402

Arrays = dict[str, np.ndarray]


def load_cora(directory: Path) -> Arrays:
    rows = np.flatnonzero(np.load(directory / "split.npy") == 1)
    return {
        "features": np.load(directory / "features.npy").astype(np.float32),
        "edges": np.load(directory / "edges.npy"),
        "rows": rows,
        "labels": np.load(directory / "labels.npy")[rows],
        "sizes": np.array([16, 7]),
    }


def make_million_edge_graph() -> Arrays:
    """Returns a graph of 100,000 vertices with a skewed degree distribution."""
    random, vertices = np.random.default_rng(0), 100_000
    edges = (vertices * random.random((1_000_000, 2)) ** [1, 3]).astype(np.int64)
    return {
        "features": random.standard_normal((vertices, 128), np.float32),
        "edges": random.permutation(vertices)[edges],
        "rows": np.arange(0, vertices, 10),
        "labels": random.integers(0, 40, vertices // 10),
        "sizes": np.array([128, 40]),
    }


def time_kinegraph(graph: Arrays) -> list[float]:
    with tempfile.TemporaryDirectory() as directory:
        for name, array in graph.items():
            np.save(Path(directory) / name, array)
        command = [
            str(ROOT / "build/benchmarks/kinegraph_benchmarks"),
            "--benchmark_filter=^gcn",
            "--benchmark_format=json",
            "--benchmark_min_time=2",
        ]
        output = subprocess.check_output(command, env=os.environ | {"KINEGRAPH_GRAPH": directory})
    return [run["real_time"] / 1000 for run in json.loads(output)["benchmarks"]]


def time_pytorch_geometric(graph: Arrays, as_matrix: bool) -> list[float]:
    """Returns the milliseconds for inference and a training step, with the normalised graph cached."""
    x, (hidden, classes) = torch.from_numpy(graph["features"]), graph["sizes"].tolist()
    rows, labels, edges = (torch.from_numpy(graph[name]).long() for name in ("rows", "labels", "edges"))
    edges = to_undirected(edges.T)
    adjacency = to_torch_csr_tensor(edges, size=len(x)) if as_matrix else edges
    first, second = GCNConv(x.shape[1], hidden, cached=True), GCNConv(hidden, classes, cached=True)
    optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.01)

    def compute_logits(training: bool) -> torch.Tensor:
        return second(
            F.dropout(first(F.dropout(x, 0.5, training), adjacency).relu(), 0.5, training), adjacency
        )

    def step() -> None:
        optimiser.zero_grad()
        F.cross_entropy(compute_logits(True)[rows], labels).backward()
        optimiser.step()

    return [median_ms(torch.no_grad()(lambda: compute_logits(False)), 2), median_ms(step, 2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cora", type=Path, help="the directory that examples/cora.cpp reads")
    warnings.simplefilter("ignore")
    rows = []
    for name, graph in (
        ("Cora", load_cora(parser.parse_args().cora)),
        ("a million edges", make_million_edge_graph()),
    ):
        times = zip(
            time_kinegraph(graph),
            map(min, time_pytorch_geometric(graph, False), time_pytorch_geometric(graph, True)),
            strict=True,
        )
        for workload, (kinegraph_ms, peer_ms) in zip(("inference", "training step"), times, strict=True):
            rows.append(
                [
                    f"{name}, {workload}",
                    f"{kinegraph_ms:.2f}",
                    f"{peer_ms:.2f}",
                    f"{peer_ms / kinegraph_ms:.1f}x",
                ]
            )
    print_table(["work", "kinegraph, ms", "PyTorch Geometric, ms", "ratio"], rows)


if __name__ == "__main__":
    main()
