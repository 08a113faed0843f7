"""Prints the tables of docs/accuracy.md on frame rates and on misread clips. It needs NumPy."""

import csv
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from runs import ExperimentRunner, get_primary_metric, make_argument_parser, print_table

Transform = Callable[[np.ndarray], np.ndarray]

FRAME_RATES = [10, 15, 24, 30, 50, 60, 120]
DATA_SETS = ["include50", "isl30", "nwucla", "jhmdb1", "copycat", "wlasl"]


def scale_axes(clip: np.ndarray, x_factor: float, y_factor: float) -> np.ndarray:
    return clip * [x_factor, y_factor, 1][: clip.shape[2]]


CHANGES: dict[str, Transform] = {
    "unchanged": lambda clip: clip,
    "upside down": lambda clip: scale_axes(clip, 1, -1),
    "x and y swapped": lambda clip: clip[..., [1, 0, 2][: clip.shape[2]]],
    "16:9 wider": lambda clip: scale_axes(clip, 16 / 9, 1),
    "16:9 narrower": lambda clip: scale_axes(clip, 9 / 16, 1),
    "points shuffled": lambda clip: clip[:, np.random.default_rng(0).permutation(clip.shape[1])],
}


def change_frame_rate(clip: np.ndarray, fps: int) -> np.ndarray:
    """Interpolates a clip at 30 frames a second. Beside a lost point, it takes the nearer frame."""
    times = np.arange(0, len(clip) - 1, 30 / fps)
    before, weight = times.astype(int), (times % 1)[:, None, None]
    between = clip[before] * (1 - weight) + clip[before + 1] * weight
    return np.where(np.isnan(between), clip[np.rint(times).astype(int)], between)


def read_clips(manifest: Path) -> Iterator[tuple[np.ndarray, str]]:
    for path, words, *_ in list(csv.reader(manifest.read_text().splitlines(), delimiter="\t"))[1:]:
        content = np.load(manifest.parent / path)
        yield (content[content.files[0]] if path.endswith(".npz") else content).astype(np.float32), words


def write_variant(manifest: Path, transform: Transform, directory: Path) -> Path:
    directory.mkdir(exist_ok=True)
    lines = ["\t".join(manifest.read_text().splitlines()[0].split("\t")[:2])]
    for index, (clip, words) in enumerate(read_clips(manifest)):
        np.save(directory / f"{index}.npy", transform(clip).astype(np.float32))
        lines.append(f"{index}.npy\t{words}")
    (directory / "clips.tsv").write_text("\n".join(lines))
    return directory / "clips.tsv"


def print_frame_rates(runner: ExperimentRunner, data: Path, split: str) -> None:
    model = runner.train("copycat", data / "copycat" / "train.tsv", 0)
    rows: dict[str, list[str]] = {"files": [], "streams": []}
    for fps in FRAME_RATES:
        manifest = write_variant(
            data / "copycat" / f"{split}.tsv", partial(change_frame_rate, fps=fps), runner.work / "variant"
        )
        for name, options in ("files", []), ("streams", ["--stream", "apart"]):
            rows[name].append(
                f"{get_primary_metric(runner.score(model, manifest, '--fps', fps, *options)):.1f}"
            )
    print_table(["frames a second", *map(str, FRAME_RATES)], ([name, *cells] for name, cells in rows.items()))


def measure_detection(runner: ExperimentRunner, model: Path, manifest: Path) -> str:
    """The percentage of clips that are a mismatch, and whether `eval` refuses the data set."""
    # Stated axes and layouts are not corrected, so this measures the check alone.
    layout = json.loads(runner.call("info", model, "--json"))["source"]["layout"]
    score = runner.score(model, manifest, "--axes", "right,down", "--layout", layout)
    clip_count = len(manifest.read_text().splitlines()) - 1
    is_refused = "for many of its clips" in runner.last_notices
    return f"{100 * score['mismatched'] / clip_count:.0f}{'*' if is_refused else ''}"


def print_detection_rates(runner: ExperimentRunner, data: Path, split: str) -> None:
    rows = []
    for name in DATA_SETS:
        skeleton = data / name / "skeleton.json"
        options = ["--skeleton", skeleton] if skeleton.exists() else []
        # The check does not depend on the weights.
        model = runner.train(f"{name}-statistics", data / name / "train.tsv", 0, "--epochs", 1, *options)
        manifests = (
            write_variant(data / name / f"{split}.tsv", change, runner.work / "variant")
            for change in CHANGES.values()
        )
        rows.append([name, *(measure_detection(runner, model, manifest) for manifest in manifests)])
    print_table(["data set", *CHANGES], rows)


def main() -> None:
    args = make_argument_parser(__doc__, f"a directory that contains {', '.join(DATA_SETS)}").parse_args()
    runner = ExperimentRunner(args)
    print_detection_rates(runner, args.data, args.split)
    print_frame_rates(runner, args.data, args.split)


if __name__ == "__main__":
    main()
