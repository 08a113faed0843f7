"""Times compiling and linking examples/predict.cpp, header-only and against the compiled library.

usage: python benchmarks/compile_time.py [BUILD_DIRECTORY], after a build of kinegraph::compiled in it.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FLAGS = ["-std=c++23", "-O2", "-fopenmp", f"-I{ROOT / 'include'}", "-I/usr/include/eigen3"]


def measure_seconds(compiler: str, arguments: list[str], run_count: int) -> float:
    """Returns the median wall time."""
    times = []
    with tempfile.TemporaryDirectory() as directory:
        for _ in range(run_count):
            start = time.perf_counter()
            command = [compiler, *FLAGS, str(ROOT / "examples" / "predict.cpp"), *arguments]
            subprocess.run([*command, "-o", f"{directory}/predict"], check=True)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    build = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "build"
    compiled = ["-DKINEGRAPH_COMPILED", str(build / "src" / "libkinegraph.a"), "-lsimdjson", "-lzip", "-lcsv"]
    for name, compiler, arguments, run_count in [
        ("compiled, GCC", "g++", compiled, 5),
        ("header-only, GCC", "g++", [], 1),
        ("header-only, GCC, without AVX-512", "g++", ["-DKINEGRAPH_NO_AVX512"], 1),
        ("header-only, Clang", "clang++-22", [], 1),
    ]:
        print(f"{name}: {measure_seconds(compiler, arguments, run_count):.1f} s", flush=True)


if __name__ == "__main__":
    main()
