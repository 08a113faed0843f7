"""Load-tests `kinegraph serve` on loopback with wrk: a comparison with the library and FastAPI, or a soak."""

import argparse
import contextlib
import json
import os
import random
import re
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from runs import ROOT, print_table

PROGRAM, CORE_COUNT = ROOT / "build" / "kinegraph", len(os.sched_getaffinity(0))
REFERENCE_DIRECTORY = ROOT / "benchmarks" / "reference"
WRK_SCRIPT = """wrk.method, wrk.body = "POST", io.open(os.getenv("CLIP"), "rb"):read("*a")
function done(s, latency)
  print(s.requests, s.errors.status, s.duration, latency:percentile(50), latency:percentile(99))
end"""


def run_kinegraph(*arguments: object) -> None:
    subprocess.run([PROGRAM, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def get_status(port: int, path: str, body: bytes | None = None) -> int:
    """Returns the HTTP status, or 0 if there was no response."""
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", body, timeout=10).status
    except urllib.error.HTTPError as error:
        return error.code
    except OSError:
        return 0


@contextlib.contextmanager
def start_server(*command: object, environment: dict[str, str] | None = None) -> Iterator[tuple[int, int]]:
    """Yields the port and the process ID."""
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    arguments = [*map(str, command), "--port", str(port)]
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, env=os.environ | (environment or {})
    ) as server:
        try:
            while get_status(port, "/healthz") != 200:
                assert server.poll() is None, "the server did not start"
                time.sleep(0.2)
            time.sleep(2)  # lets all worker processes start
            yield port, server.pid
        finally:
            server.terminate()


def run_wrk(port: int, clip: Path, connections: int, seconds: int) -> tuple[float, float, float, int]:
    """Returns clips per second, p50 and p99 latency in milliseconds, and the number of error responses."""
    (script := clip.with_suffix(".lua")).write_text(WRK_SCRIPT)
    command = f"wrk -t1 -c{connections} -d{seconds}s --timeout 30s -s".split() + [
        str(script),
        f"http://127.0.0.1:{port}/v1/predict",
    ]
    lines = subprocess.check_output(command, env=os.environ | {"CLIP": str(clip)}, text=True).splitlines()
    request_count, error_count, microseconds, p50, p99 = map(float, lines[-1].split())
    return 1e6 * (request_count - error_count) / microseconds, p50 / 1000, p99 / 1000, int(error_count)


def measure_library_throughput(model: Path, clip: Path) -> float:
    """Returns clips per second with one process per core, at the faster of two batch sizes."""
    rates = []
    for batch in 1, 16:
        command = [str(PROGRAM), "bench", str(model), "--clip", str(clip)]
        command += ["--batch", str(batch), "--threads", "1", "--json"]
        processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(CORE_COUNT)]
        rates.append(
            sum(1000 * batch / json.loads(process.communicate()[0])["median_ms"] for process in processes)
        )
    return max(rates)


def create_untrained_model(name: str, frames: int, work_directory: Path) -> Path:
    (work_directory / "config.json").write_text(json.dumps({"preprocessing": {"frames": frames}}))
    run_kinegraph(
        "init",
        "--model",
        name,
        "--classes",
        500,
        "--config",
        work_directory / "config.json",
        "--out",
        work_directory / name,
    )
    return work_directory / name


def run_comparison(clip: Path, work_directory: Path, seconds: int) -> None:
    sys.path.append(str(REFERENCE_DIRECTORY))
    import peers

    rows = []
    for name, frames, max_connections in ("isolated", 24, 64), ("slrnet", 24, 32), ("slrnet", 220, 8):
        model = create_untrained_model(name, frames, work_directory)
        rows.append(
            [
                f"{name}, {frames} frames",
                "the library",
                "",
                f"{measure_library_throughput(model, clip):.1f}",
                "",
                "",
            ]
        )
        servers = {"kinegraph serve": start_server(PROGRAM, "serve", model)}
        if name == "slrnet":
            graph = peers.export(
                peers.SlrNet(500).float().eval(), peers.torch.randn(1, frames, 52, 2), work_directory
            )
            uvicorn = [
                sys.executable,
                "-B",
                "-m",
                "uvicorn",
                "fastapi_peer:app",
                "--app-dir",
                REFERENCE_DIRECTORY,
                "--workers",
                CORE_COUNT,
                "--log-level",
                "error",
            ]
            servers["FastAPI"] = start_server(
                *uvicorn, environment={"PEER_MODEL": str(graph), "PEER_FRAMES": str(frames)}
            )
        for title, server in servers.items():
            with server as (port, _):
                for connections in max_connections, 1:
                    rate, p50, p99, error_count = run_wrk(port, clip, connections, seconds)
                    assert error_count == 0
                    rows.append(["", title, str(connections), f"{rate:.1f}", f"{p50:.1f}", f"{p99:.1f}"])
    print_table(["model", "", "connections", "clips per second", "p50, ms", "p99, ms"], rows)


def run_faulty_client(port: int, body: bytes, deadline: float, seed: int) -> None:
    """Depending on `seed`, sends one byte per second, resets the connection, or sends a corrupted body."""
    generator = random.Random(seed)
    while time.time() < deadline:
        corrupted = bytearray(body[: generator.choice([len(body), generator.randrange(1, len(body))])])
        corrupted[generator.randrange(min(len(corrupted), 128))] = generator.randrange(256)
        request = (
            f"POST /v1/predict HTTP/1.1\r\nContent-Length: {len(corrupted)}\r\n\r\n".encode() + corrupted
        )
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 10) as client:
            if seed % 4 > 1:
                for byte in request[: int(deadline - time.time())]:
                    client.sendall(bytes([byte]))
                    time.sleep(1)
            elif seed % 4 == 1:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                client.sendall(request[: generator.choice([len(request), generator.randrange(len(request))])])
            else:
                client.sendall(request)
                client.recv(4096)
        time.sleep(0.2)


def run_soak(clip: Path, work_directory: Path, seconds: int) -> None:
    model, body = create_untrained_model("slrnet", 24, work_directory), clip.read_bytes()
    capacity = measure_library_throughput(model, clip)
    with start_server(PROGRAM, "serve", model) as (port, process_id):
        deadline, results = time.time() + seconds, []
        threads = [
            threading.Thread(target=run_faulty_client, args=(port, body, deadline, seed))
            for seed in range(120)
        ]
        threads.append(threading.Thread(target=lambda: results.append(run_wrk(port, clip, 200, seconds))))
        for thread in threads:
            thread.start()
        rss_mib, health_statuses = [], Counter[int]()
        while time.time() < deadline - 1:
            time.sleep(1)
            rss_mib.append(
                int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())[0]) // 1024
            )
            health_statuses[get_status(port, "/healthz")] += 1
        for thread in threads:
            thread.join()
        rate, _, _, error_count = results[0]
        offered_rate = rate + error_count / seconds
        print(f"clips per second: capacity {capacity:.0f}, offered {offered_rate:.0f}, served {rate:.0f}")
        print(
            "peak RSS in MiB, per fifth of the run:",
            [max(rss_mib[i * len(rss_mib) // 5 : (i + 1) * len(rss_mib) // 5]) for i in range(5)],
        )
        print(f"/healthz statuses: {dict(health_statuses)}")
        print(f"final /v1/predict status: {get_status(port, '/v1/predict', body)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="a keypoint file with a body")
    parser.add_argument(
        "--soak", action="store_true", help="overload the server, with slow and faulty clients"
    )
    parser.add_argument("--seconds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work_directory = Path(name)
        run_kinegraph("convert", args.clip, work_directory / "clip.npy")
        (run_soak if args.soak else run_comparison)(work_directory / "clip.npy", work_directory, args.seconds)


if __name__ == "__main__":
    main()
