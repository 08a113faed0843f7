"""Times keypoint reading against Python parsers, which only parse. Requires NumPy and pose-format."""

import argparse
import json
import statistics
import subprocess
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pose_format import Pose
from runs import ROOT, print_table


def select_peer_reader(path: Path) -> tuple[str, Callable[[], object]]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    extension = files[0].suffix
    if extension == ".json":
        return "json.loads", lambda: [json.loads(file.read_bytes()) for file in files]
    if extension == ".pose":
        return "Pose.read", lambda: Pose.read(path.read_bytes())
    if extension == ".npz":
        return "numpy.load", lambda: dict(np.load(path))
    if extension == ".npy":
        return "numpy.load", lambda: [np.load(file) for file in files]
    header = path.read_text().partition("\n")[0]
    separator = max(",;\t", key=header.count)
    numeric_columns = [i for i, name in enumerate(header.split(separator)) if name not in ("type", "row_id")]
    return "numpy.loadtxt", lambda: np.loadtxt(path, delimiter=separator, skiprows=1, usecols=numeric_columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "kinegraph")
    args = parser.parse_args()
    rows = []
    for path in args.clips:
        name, read = select_peer_reader(path)
        peer_ms = 1000 * statistics.median(timeit.repeat(read, number=1, repeat=21))
        command = [args.program, "bench", path, "--read", "--seconds", "0.3", "--json"]
        kinegraph_ms = json.loads(subprocess.check_output(command))["median_ms"]
        rows.append(
            [
                path.name,
                f"{kinegraph_ms:.2f} ms",
                f"{peer_ms:.2f} ms, `{name}`",
                f"{peer_ms / kinegraph_ms:.1f}x",
            ]
        )
    print_table(["file", "kinegraph", "peer", "ratio"], rows)


if __name__ == "__main__":
    main()
