"""Reads a video as a player displays it, with the same frames as kinegraph's `VideoFile`."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from container_size import read_container_size


@contextmanager
def open_container(path: Path, **options: str) -> Iterator[InputContainer]:
    """Opens a local file. It may reference no other, as a playlist would."""
    options |= {"protocol_whitelist": "none", "flv_full_metadata": "1"}
    with path.open("rb") as file, av.open(file, "r", options=options, metadata_errors="replace") as container:
        if not container.streams.video:
            raise ValueError("no video stream")
        yield container


def check_file_size(path: Path, container: InputContainer) -> bool:
    """Raises ValueError if the headers or the index exceed the file. Returns whether it declares a size."""
    demuxer, file_size = container.format.name, path.stat().st_size
    size = read_container_size(path, demuxer)
    if demuxer == "flv":
        size = int(container.metadata.get("filesize", 0))
    index_ends = [entry.pos + entry.size for stream in container.streams for entry in stream.index_entries]
    if file_size < (expected_size := max([size, *index_ends])):
        raise ValueError(f"truncated video: {file_size} bytes, expected at least {expected_size}")
    return size > 0


def check_transport_stream(path: Path) -> None:
    """FFmpeg flags a payload that is shorter than it declares, but its parsers drop the flag."""
    with open_container(path, fflags="+noparse+nofillin") as container:
        is_corrupt = {packet.stream.index: packet.is_corrupt for packet in container.demux() if packet.size}
    if any(is_corrupt.values()):
        raise ValueError("truncated video: the last packet of a stream is incomplete")


def read_packets(path: Path) -> Iterator[av.Packet]:
    """Yields the video stream's packets. Raises ValueError for a truncated file."""
    with open_container(path) as container:
        is_size_declared = check_file_size(path, container)
        if container.format.name == "mpegts":
            check_transport_stream(path)
        stream = container.streams.best("video")
        assert isinstance(stream, av.VideoStream)
        stream.thread_count = 1  # with slice threads, the H.264 decoder does not flag corrupt frames
        end_time, max_time_step, end_offset, max_index_size = 0.0, 0.0, 0, 4096
        for packet in container.demux():
            end_offset = max(end_offset, (packet.pos or 0) + packet.size)
            max_index_size += 32
            if packet.pts is not None:
                time = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                max_time_step = max(max_time_step, time - end_time if end_time else 0)
                end_time = max(end_time, time)
            if packet.stream is stream:
                yield packet
        if container.format.name.startswith("mov"):
            has_all_frames = stream.frames > 0  # indexed, unless fragmented
        else:  # a demuxer also stops at corrupt data, such as the zeros of a partial download
            has_all_frames = is_size_declared and path.stat().st_size - end_offset <= max_index_size
        # The duration is weaker evidence, because it also covers chapters and held frames.
        duration = (container.duration or 0) / av.time_base
        if not has_all_frames and end_time and end_time + max_time_step + 0.05 < duration:
            raise ValueError(f"truncated video: ends at {end_time:g} of {duration:g} seconds")


def get_nominal_rate(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or 30)


def read_frame_rate(path: Path) -> float:
    """Returns the nominal frame rate, or the mean rate where timestamps contradict it. Decodes nothing."""
    nominal_rate, times = 0.0, []
    for packet in read_packets(path):
        nominal_rate = nominal_rate or get_nominal_rate(packet.stream)
        times.append(np.nan if packet.dts is None else float(packet.dts * packet.time_base))
    if not nominal_rate:
        raise ValueError("the video has no frames")
    steps = np.diff(times)
    steps = steps[steps > 0]
    if not steps.size:
        return nominal_rate
    mean_rate = 1 / float(steps[steps < 10 * np.median(steps)].mean())  # without held frames and gaps
    return nominal_rate if abs(mean_rate / nominal_rate - 1) < 0.02 else mean_rate


def apply_display_matrix(rgb: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Phones store frames in sensor orientation. The matrix maps (x, y) to (m0 x + m3 y, m1 x + m4 y)."""
    swap_axes = abs(matrix[1]) > abs(matrix[0])
    x_scale, y_scale = matrix[[1, 3] if swap_axes else [0, 4]]
    rgb = rgb[:: -1 if y_scale < 0 else 1, :: -1 if x_scale < 0 else 1]
    return rgb.swapaxes(0, 1) if swap_axes else rgb


def decode_frames(path: Path) -> Iterator[tuple[av.VideoStream, av.VideoFrame]]:
    """Starts at the first keyframe: a recording may start anywhere in a broadcast."""
    packets_since_corruption = 0
    for packet in dropwhile(lambda packet: not packet.is_keyframe, read_packets(path)):
        # The end of each part of a concatenated transport stream is flagged too, but a keyframe follows it.
        if packet.is_keyframe:
            packets_since_corruption = 0
        packets_since_corruption += packet.is_corrupt or packets_since_corruption > 0
        for frame in packet.decode():
            if frame.is_corrupt or packets_since_corruption > 2:
                raise ValueError("corrupt or truncated video")
            yield packet.stream, frame


def read_frames(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Yields each stored frame once: the seconds since the first frame, and RGB as [height, width, 3]."""
    seconds, previous_time = 0.0, None
    for index, (stream, frame) in enumerate(decode_frames(path)):
        if index == 0:  # the first frame determines the size and orientation of all frames
            width, height = int(frame.width * (stream.sample_aspect_ratio or 1) + 0.5), frame.height
            side_data = frame.side_data.get("DISPLAYMATRIX")
            matrix = np.frombuffer(bytes(side_data), np.int32) if side_data else np.eye(3).ravel()
        else:  # timestamps may be missing, or restart in a concatenated file
            step = 0 if frame.time is None or previous_time is None else frame.time - previous_time
            seconds += step if step > 0 else 1 / get_nominal_rate(stream)
        previous_time = frame.time
        rgb = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="BICUBIC")
        yield seconds, apply_display_matrix(rgb, matrix)
