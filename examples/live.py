"""Live sign recognition: pipes MediaPipe keypoints from a webcam or a video to `kinegraph stream`."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import av
import numpy as np
from tracking import Tracker
from video_reader import read_frame_rate, read_frames

TimedFrames = Iterator[tuple[float, np.ndarray]]


def open_camera(number: int) -> tuple[float, TimedFrames]:
    """Returns the camera's nominal frame rate, and its frames with their capture times."""
    import cv2  # MediaPipe depends on it; only cameras use it

    capture = cv2.VideoCapture(number)
    if not capture.isOpened():
        raise ValueError("the camera cannot be opened")

    def capture_frames() -> TimedFrames:
        start = time.monotonic()
        while (result := capture.read())[0]:
            yield time.monotonic() - start, cv2.cvtColor(result[1], cv2.COLOR_BGR2RGB)

    return capture.get(cv2.CAP_PROP_FPS) or 30, capture_frames()


def stream_keypoints(program: Path, model: Path, fps: float, frames: TimedFrames) -> int:
    """Returns the exit status of `kinegraph stream`."""
    if (first_frame := next(frames, None)) is None:
        raise ValueError("no frames")
    height, width = first_frame[1].shape[:2]
    options = ["--fps", str(min(max(fps, 1), 240)), "--frame-size", f"{width}x{height}", "--threads", "1"]
    command = [str(program), "stream", str(model), *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1) as stream:
        assert stream.stdin
        with suppress(KeyboardInterrupt, BrokenPipeError), closing(Tracker()) as tracker, stream.stdin:
            for seconds, rgb in chain([first_frame], frames):
                frame = {"time": seconds, "keypoints": tracker.keypoints(rgb).tolist()}
                print(json.dumps(frame), file=stream.stdin)
    return stream.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "source", nargs="?", default="0", help="a video file, or a camera's number (default 0)"
    )
    parser.add_argument("--program", default=Path(__file__).resolve().parents[1] / "build" / "kinegraph")
    args = parser.parse_args()
    source = Path(args.source)
    try:
        if args.source.isdigit() and not source.is_file():
            fps, frames = open_camera(int(args.source))
        else:
            fps, frames = read_frame_rate(source), read_frames(source)
        return stream_keypoints(args.program, args.model, fps, frames)
    except (OSError, ValueError, av.FFmpegError) as error:
        sys.exit(f"{source}: {error}")


if __name__ == "__main__":
    sys.exit(main())
