"""Times kinegraph and other engines, interleaved and with equal thread counts; prints a table and a chart."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from runs import download_pretrained_vit

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
CLASSES = {"slrnet": 500, "cslr": 1066}
FP32_PEERS = ["pytorch", "onnxruntime", "openvino"]
# ONNX Runtime has no such setting, so it is skipped when the other engines are limited to AVX2.
AVX2_ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass(frozen=True)
class Workload:
    model: str
    frames: int
    batch: int
    train: bool = False

    @staticmethod
    def parse(text: str) -> "Workload":
        model, frames, batch, *rest = text.split(":")
        if model not in [*CLASSES, "vit"] or rest not in ([], ["train"]):
            raise ValueError(text)
        return Workload(model, int(frames), int(batch), bool(rest))

    def __str__(self) -> str:
        return f"{self.model} {'training' if self.train else 'inference'}, {self.batch} x {self.frames}"


DEFAULT_WORKLOADS = [
    *(Workload("slrnet", frames, batch) for frames in (220, 40) for batch in (1, 16)),
    Workload("slrnet", 13, 1),
    Workload("slrnet", 97, 1),
    Workload("cslr", 220, 1),
    Workload("vit", 1, 1),
    Workload("slrnet", 40, 12, train=True),
    Workload("slrnet", 220, 12, train=True),
    Workload("cslr", 220, 32, train=True),
]


@dataclass
class Result:
    work: Workload
    ms: dict[str, float]
    mib: dict[str, float]

    def speed_up(self, engine: str) -> float:
        """Returns the fastest fp32 peer's time divided by the time of `engine`."""
        return min(self.ms[peer] for peer in FP32_PEERS if peer in self.ms) / self.ms[engine]


def select_engines(work: Workload, avx2: bool) -> list[str]:
    if work.train:
        return ["kinegraph", "pytorch"]
    if avx2:
        return ["kinegraph", "pytorch", "openvino"]
    return ["kinegraph", "kinegraph-int8", *FP32_PEERS, "onnxruntime-int8"]


def time_once(engine: str, work: Workload, models: Path, args: argparse.Namespace) -> dict[str, float]:
    model = models / work.model
    command: list[object]
    if engine.startswith("kinegraph"):
        command = [
            args.program,
            "bench",
            model,
            "--json",
            *(["--isa", "avx2"] if args.avx2 else []),
        ]
        command += ["--precision", "int8" if engine.endswith("int8") else "fp32"]
    else:
        command = [sys.executable, "-B", BENCHMARK_DIRECTORY / "reference" / "peers.py", engine]
        command += ["--model", work.model if work.model in CLASSES else model]
    command += ["--frames", work.frames, "--batch", work.batch, "--threads", args.threads]
    command += ["--seconds", args.seconds, *(["--train"] if work.train else [])]
    environment = os.environ | (AVX2_ENVIRONMENT if args.avx2 else {})
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if process.returncode != 0:
        sys.exit(f"{engine} failed on {work}:\n{process.stderr}")
    return json.loads(process.stdout.splitlines()[-1])


def measure_workload(work: Workload, models: Path, args: argparse.Namespace) -> Result:
    print(f"timing {work}", file=sys.stderr)
    engines = select_engines(work, args.avx2)
    rounds = [
        {engine: time_once(engine, work, models, args) for engine in engines} for _ in range(args.rounds)
    ]

    def compute_medians(key: str) -> dict[str, float]:
        return {engine: statistics.median(timings[engine][key] for timings in rounds) for engine in engines}

    return Result(work, compute_medians("median_ms"), compute_medians("peak_mib"))


def print_table(results: list[Result]) -> None:
    engines = list(results[0].ms)
    print("| work (batch x frames) |", " | ".join(engines), "|")
    print("|---" * (len(engines) + 1) + "|")
    for result in results:
        cells = []
        for engine in engines:
            ms = result.ms[engine]
            cell = f"{ms:.{2 if ms < 10 else 1 if ms < 100 else 0}f} ms"
            if engine.startswith("kinegraph"):
                cell += f" (**{result.speed_up(engine):.2f}x**)"
            cells.append(cell + (f", {result.mib[engine]:.0f} MiB" if result.work.train else ""))
        print(f"| {result.work} |", " | ".join(cells), "|")
    print()


def print_chart(results: list[Result]) -> None:
    print("The best fp32 peer's time over kinegraph's; | marks 1x")
    for result in results:
        for engine in (engine for engine in result.ms if engine.startswith("kinegraph")):
            bar = ("#" * round(8 * result.speed_up(engine))).ljust(8)
            name = f"{result.work}{', int8' if engine.endswith('int8') else ''}"
            print(f"{name:36} {bar[:8]}|{bar[8:]} {result.speed_up(engine):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "work", nargs="*", type=Workload.parse, help="MODEL:FRAMES:BATCH or MODEL:FRAMES:BATCH:train"
    )
    parser.add_argument("--program", type=Path, default=BENCHMARK_DIRECTORY.parent / "build" / "kinegraph")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="runs per engine; the median is reported")
    parser.add_argument("--seconds", type=float, default=1, help="measurement time per run")
    parser.add_argument("--avx2", action="store_true", help="limit every engine to AVX2")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for model, classes in CLASSES.items():
            command = ["init", "--model", model, "--classes", str(classes), "--out", f"{directory}/{model}"]
            subprocess.run([args.program, *command], check=True)
        workloads = args.work or DEFAULT_WORKLOADS
        if any(work.model == "vit" for work in workloads):
            (Path(directory) / "vit").symlink_to(download_pretrained_vit())
        results = [measure_workload(work, Path(directory), args) for work in workloads]
    for train in False, True:
        if group := [result for result in results if result.work.train == train]:
            print_table(group)
    print_chart(results)


if __name__ == "__main__":
    main()
