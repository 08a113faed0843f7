"""Writes and reads videos with the ffmpeg executable, independently of kinegraph's code."""

import struct
import subprocess

import numpy as np


def ffmpeg(*arguments, stdin=b""):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def write_video(path, frames, *options):
    height, width = frames.shape[1:3]
    ffmpeg(
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        f"{width}x{height}",
        "-i",
        "-",
        *options,
        path,
        stdin=frames.astype(np.uint8).tobytes(),
    )
    return path


def pictures_of(path, height, width, *options):
    raw = ffmpeg("-i", path, *options, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, height, width, 3)


def read_luma_frames(path, height, width):
    raw = ffmpeg("-i", path, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "yuv420p", "-")
    size = height * width + 2 * -(-height // 2) * -(-width // 2)
    return np.frombuffer(raw, np.uint8).reshape(-1, size)[:, : height * width].reshape(-1, height, width)


def drifting(frames, height=48, width=64, seed=0):
    """Returns frames of a random texture that scrolls at a varying speed."""
    random = np.random.default_rng(seed)
    texture = random.integers(0, 256, (height, 4 * width, 3)).cumsum(1) // 9 % 256
    return np.array(
        [np.roll(texture, shift, 1)[:, :width] for shift in random.integers(0, 5, frames).cumsum()]
    )


def write_rotated_video(directory, frames, degrees):
    """Stores `frames` unrotated, with metadata that rotates them by `degrees` for display."""
    unrotated = write_video(directory / "flat.mp4", frames)
    ffmpeg("-i", unrotated, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", directory / "phone.mp4")
    return directory / "phone.mp4"


def set_display_matrix(video, a, b, c, d):
    """Patches an MP4 file's track header to map (x, y) to (a x + c y, b x + d y)."""
    content = bytearray(video.read_bytes())
    matrix = [value << 16 for value in (a, b, 0, c, d, 0, 0, 0, 1 << 14)]
    struct.pack_into(">9i", content, content.rindex(b"tkhd") + 44, *matrix)
    video.write_bytes(content)
    return video


def concatenate_files(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def list_packet_offsets(video, stream):
    entries = ["-select_streams", stream, "-show_entries", "packet=pos", "-of", "default=nw=1:nk=1"]
    output = subprocess.check_output(["ffprobe", "-v", "error", *entries, video], text=True)
    return [int(offset) for offset in output.split() if offset.isdigit()]
