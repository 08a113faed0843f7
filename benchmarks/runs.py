"""Trains and evaluates models through the command line, for the benchmark scripts."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Json = dict[str, Any]


def make_argument_parser(
    description: str | None, data_help: str = "a directory that contains include50/ and copycat/"
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=data_help)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "kinegraph")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", default="test", help="use val to choose settings")
    parser.add_argument(
        "--work",
        type=Path,
        default=ROOT / "build" / "runs",
        help="model cache; a rerun trains only missing models",
    )
    return parser


class ExperimentRunner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.program, self.work = args.program, args.work
        self.last_notices = ""
        self.work.mkdir(parents=True, exist_ok=True)

    def call(self, *arguments: object) -> str:
        process = subprocess.run([self.program, *map(str, arguments)], capture_output=True, text=True)
        if process.returncode != 0:
            sys.exit(process.stderr)
        self.last_notices = process.stderr
        return process.stdout

    def train(
        self, name: str, manifest: Path, seed: int, *options: object, config: Json | None = None
    ) -> Path:
        model = self.work / f"{name}-{seed}.safetensors"
        if model.with_suffix(".seconds").exists():
            return model
        print(f"training {model.stem}", file=sys.stderr)
        if config:
            model.with_suffix(".json").write_text(json.dumps(config))
            options += ("--config", model.with_suffix(".json"))
        Path(f"{model}.checkpoint").unlink(missing_ok=True)
        start = time.perf_counter()
        self.call("train", manifest, "--out", model, "--seed", seed, *options)
        model.with_suffix(".seconds").write_text(str(time.perf_counter() - start))
        return model

    def score(self, model: Path, manifest: Path, *options: object) -> Json:
        return json.loads(self.call("eval", model, manifest, "--json", *options))


def download_pretrained_vit() -> str:
    from huggingface_hub import snapshot_download

    return snapshot_download("google/vit-base-patch16-224", allow_patterns=["*.json", "*.safetensors"])


def read_training_seconds(model: Path) -> float:
    return float(model.with_suffix(".seconds").read_text())


def get_primary_metric(score: Json) -> float:
    """Returns top-1 accuracy or WER, in percent."""
    return 100 * score["top1" if "top1" in score else "wer"]


def format_mean_and_range(values: Sequence[float]) -> str:
    mean = f"{statistics.mean(values):.1f}"
    return mean if len(values) == 1 else f"{mean} ({min(values):.1f} to {max(values):.1f})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
