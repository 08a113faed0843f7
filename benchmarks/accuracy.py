"""Trains with the default settings, and prints the tables of docs/accuracy.md. It needs NumPy."""

import csv
import json
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
from runs import (
    ROOT,
    ExperimentRunner,
    format_mean_and_range,
    get_primary_metric,
    make_argument_parser,
    print_table,
    read_training_seconds,
)

Transform = Callable[[np.ndarray, np.random.Generator], np.ndarray]

# INCLUDE-50's clips are MediaPipe's 33 pose points, the left hand and the right, in pixels.
LEFT, RIGHT = np.arange(33, 54), np.arange(54, 75)
MIRROR_INDICES = [
    0,
    4,
    5,
    6,
    1,
    2,
    3,
    8,
    7,
    *(j + 1 if j % 2 else j - 1 for j in range(9, 33)),
    *RIGHT,
    *LEFT,
]


def flip_horizontally(clip: np.ndarray, _: object) -> np.ndarray:
    return clip * [-1, 1] + [1920, 0]


def make_idle_frames(frame: np.ndarray, frames: int, random: np.random.Generator) -> np.ndarray:
    """Repeats `frame` with tracking jitter and a slow random drift."""
    drift = random.normal(0, 0.5, (frames, 1, 2)).cumsum(0)
    return frame + drift + random.normal(0, 1.5, (frames, *frame.shape))


def pad_with_idle_frames(clip: np.ndarray, random: np.random.Generator) -> np.ndarray:
    before, after = random.integers(15, 90, 2)
    return np.concatenate(
        [make_idle_frames(clip[0], before, random), clip, make_idle_frames(clip[-1], after, random)]
    )


def drop_right_hand(clip: np.ndarray, frames: np.ndarray) -> np.ndarray:
    clip[frames[:, None], RIGHT] = np.nan
    return clip


PERTURBATIONS: dict[str, Transform] = {
    "as recorded": lambda clip, _: clip,
    "left-handed signer: x flipped, sides swapped": lambda clip, _: flip_horizontally(clip, _)[
        :, MIRROR_INDICES
    ],
    "mirrored camera: x flipped, sides as they were": flip_horizontally,
    "half the frame rate": lambda clip, _: clip[::2],
    "double the frame rate": lambda clip, _: (clip.repeat(2, 0)[1:] + clip.repeat(2, 0)[:-1]) / 2,
    "15 to 90 idle frames before and after": pad_with_idle_frames,
    "right hand lost in a third of the frames, at random": lambda clip, random: drop_right_hand(
        clip, random.permutation(len(clip))[: len(clip) // 3]
    ),
    "right hand lost in a third of the frames, in one run": lambda clip, random: drop_right_hand(
        clip, np.arange(len(clip) // 3) + random.integers(len(clip) * 2 // 3)
    ),
}
NO_SIGNS: dict[str, Transform] = {
    "idle: the first frame, held": lambda clip, random: make_idle_frames(clip[0], len(clip), random),
    "random points": lambda clip, random: random.uniform(1, 1080, clip.shape),
}


def read_manifest(manifest: Path) -> list[dict[str, str]]:
    with manifest.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [row | {"path": str((manifest.parent / row["path"]).resolve())} for row in rows]


def write_manifest(path: Path, rows: list[dict[str, str]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_transformed_clips(manifest: Path, transform: Transform, output_directory: Path) -> Path:
    output_directory.mkdir(exist_ok=True)
    rows, random = read_manifest(manifest), np.random.default_rng(0)
    for index, row in enumerate(rows):
        np.save(output_directory / f"{index}.npy", transform(np.load(row["path"]), random))
        row["path"] = f"{index}.npy"
    return write_manifest(output_directory / "clips.tsv", rows)


def main() -> None:
    args = make_argument_parser(__doc__).parse_args()
    runner, seeds = ExperimentRunner(args), range(args.seeds)
    signs, sentences = args.data / "include50", args.data / "copycat"
    test = signs / f"{args.split}.tsv"
    stitched = args.work / f"stitched-{args.split}" / "sentences.tsv"
    if not stitched.exists():
        runner.call("stitch", test, "--out", stitched.parent, "--sentences", 500)

    full = [runner.train("include50", signs / "train.tsv", seed) for seed in seeds]
    few_shot = [runner.train("3shot", signs / "train-3shot.tsv", seed) for seed in seeds]
    copycat = [runner.train("copycat", sentences / "train.tsv", seed, "--ngram", 3) for seed in seeds]
    half_width = ["--model", "slrnet", "--config", ROOT / "examples" / "half-width.json"]
    slr_net = [runner.train("slrnet", signs / "train.tsv", 0, *half_width)]
    from_signs = [runner.train("stitched", signs / "train.tsv", 0, "--model", "continuous")]

    def make_result_row(name: str, models: list[Path], data: Path, *options: object) -> list[object]:
        fp32, int8 = (
            [
                get_primary_metric(runner.score(model, data, *options, "--precision", precision))
                for model in models
            ]
            for precision in ("fp32", "int8")
        )
        time = f"{statistics.median(map(read_training_seconds, models)):.0f} s"
        return [name, f"{fp32[0]:.1f}", format_mean_and_range(fp32), f"{statistics.mean(int8):.1f}", time]

    sentence_test = sentences / f"{args.split}.tsv"
    results = [
        make_result_row("INCLUDE-50, top-1", full, test),
        make_result_row("INCLUDE-50, three takes, top-1", few_shot, test),
        make_result_row("INCLUDE-50, half-width `slrnet`, top-1", slr_net, test),
        make_result_row("CopyCat, WER", copycat, sentence_test, "--gloss-weight", 0),
        make_result_row("CopyCat with a 3-gram gloss model, WER", copycat, sentence_test),
        make_result_row("stitched INCLUDE-50 (synthetic), WER", from_signs, stitched),
    ]
    print_table(["in %", "seed 0", "mean (range)", "mean with int8", "training"], results)

    def evaluate_top1(transform: Transform) -> str:
        data = write_transformed_clips(test, transform, args.work / "changed")
        return format_mean_and_range([get_primary_metric(runner.score(model, data)) for model in full])

    print_table(
        ["INCLUDE-50 clips", "top-1, %"],
        [(name, evaluate_top1(transform)) for name, transform in PERTURBATIONS.items()],
    )

    errors = [
        format_mean_and_range([100 * runner.score(model, test)["calibration_error"] for model in group])
        for group in (full, few_shot)
    ]
    print_table(
        ["trained on", "calibration error, points"], zip(["all takes", "three takes"], errors, strict=True)
    )

    def measure_no_sign_rate(models: list[Path], rows: list[dict[str, str]]) -> str:
        paths = [row["path"] for row in rows]
        predictions = [runner.call("predict", model, *paths, "--json").splitlines() for model in models]
        return format_mean_and_range(
            [100 * statistics.mean(json.loads(line)["no_sign"] for line in lines) for lines in predictions]
        )

    training, testing = read_manifest(signs / "train.tsv"), read_manifest(test)
    held_out_labels = sorted({row["label"] for row in training})[::5]
    reduced_manifest = write_manifest(
        args.work / "forty.tsv", [row for row in training if row["label"] not in held_out_labels]
    )
    no_sign_rates = [("signs of the vocabulary", measure_no_sign_rate(full, testing))]
    for name, transform in NO_SIGNS.items():
        no_sign_rates.append(
            (
                name,
                measure_no_sign_rate(
                    full, read_manifest(write_transformed_clips(test, transform, args.work / "changed"))
                ),
            )
        )
    out_of_vocabulary_rows = [row for row in testing if row["label"] in held_out_labels]
    no_sign_rates.append(
        (
            "ten words that were left out of training",
            measure_no_sign_rate([runner.train("forty", reduced_manifest, 0)], out_of_vocabulary_rows),
        )
    )
    print_table(["input", "flagged as `no_sign`, %"], no_sign_rates)


if __name__ == "__main__":
    main()
