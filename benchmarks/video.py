"""Compares views and keyframe modes on clips with videos, and times `keyframes` against OpenCV."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from runs import (
    ExperimentRunner,
    download_pretrained_vit,
    format_mean_and_range,
    get_primary_metric,
    make_argument_parser,
    print_table,
    read_training_seconds,
)

# A smaller encoder than the paper's, which suits 63 videos.
SENTENCE_CONFIG = {"model": {"layers": 1, "expansion": 1}}


def measure_median_seconds(*command: object) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare_views(runner: ExperimentRunner, train: Path, test: Path, seeds: range) -> None:
    rows, vit = [], ["--vit", download_pretrained_vit()]
    for views, options in ("skeleton", []), ("rgb", vit), ("both", vit), ("rgb", []):
        name = views + ("" if views == "skeleton" else ", frozen ViT-Base" if options else ", small ViT")
        options = [*options, "--views", views]
        signs = [runner.train(f"video {name}", train, seed, *options) for seed in seeds]
        sentences = [
            runner.train(
                f"video sentences {name}",
                train,
                seed,
                *options,
                "--model",
                "multiview",
                config=SENTENCE_CONFIG,
            )
            for seed in seeds
        ]
        rows.append(
            [
                name,
                format_mean_and_range([get_primary_metric(runner.score(model, test)) for model in signs]),
                format_mean_and_range(
                    [get_primary_metric(runner.score(model, test, "--stitch", 200)) for model in sentences]
                ),
            ]
        )
    print_table(["views", "top-1, %", "stitched WER, %"], rows)


def compare_keyframes(runner: ExperimentRunner, train: Path, test: Path, seeds: range) -> None:
    """Clips are not resampled to a fixed length, so fewer frames mean less computation."""
    rows = []
    config = {"preprocessing": {"frames": 0, "trim": False}, "training": {"calibrate": False}}
    for name, epochs in ("isolated", 100), ("slrnet", 25):
        for keyframes in "none", "skeleton", "video":
            options = ["--model", name, "--keyframes", keyframes, "--epochs", epochs]
            models = [
                runner.train(f"keyframes {name} {keyframes}", train, seed, *options, config=config)
                for seed in seeds
            ]
            rows.append(
                [
                    name,
                    keyframes,
                    format_mean_and_range(
                        [get_primary_metric(runner.score(model, test)) for model in models]
                    ),
                    f"{statistics.mean(map(read_training_seconds, models)):.1f}",
                    f"{measure_median_seconds(runner.program, 'eval', models[0], test):.2f}",
                ]
            )
    print_table(["model", "keyframes", "top-1, %", "training, s", "eval, s"], rows)


def time_keyframes_command(runner: ExperimentRunner, videos: list[Path]) -> None:
    rows, peer = [], Path(__file__).parent / "reference" / "keyframes.py"
    for video in videos:
        kinegraph_seconds, peer_seconds = (
            measure_median_seconds(runner.program, "keyframes", video),
            measure_median_seconds(sys.executable, peer, video),
        )
        frames = json.loads(runner.call("keyframes", video, "--json"))["frames"]
        rows.append(
            [
                video.name,
                frames,
                f"{kinegraph_seconds:.3f}",
                f"{peer_seconds:.3f}",
                f"{peer_seconds / kinegraph_seconds:.1f}x",
            ]
        )
    print_table(["video", "frames", "kinegraph, s", "OpenCV, s", "ratio"], rows)


def main() -> None:
    parser = make_argument_parser(
        __doc__, "the output directory of examples/video_to_clips.py, with train.tsv and test.tsv"
    )
    parser.add_argument("--time", nargs="+", type=Path, help="only time the command, on these videos")
    args = parser.parse_args()
    runner, train, test = ExperimentRunner(args), args.data / "train.tsv", args.data / f"{args.split}.tsv"
    if args.time:
        return time_keyframes_command(runner, args.time)
    compare_keyframes(runner, train, test, range(args.seeds))
    compare_views(runner, train, test, range(args.seeds))


if __name__ == "__main__":
    main()
