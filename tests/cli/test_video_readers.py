"""The C++ reader and the examples' Python reader, against the ffmpeg command."""

import struct
import sys

import av
import numpy as np
import pytest
from conftest import ROOT, assert_rejected, report, run
from PIL import Image
from videos import (
    concatenate_files,
    drifting,
    ffmpeg,
    list_packet_offsets,
    pictures_of,
    set_display_matrix,
    write_video,
)

sys.path.append(str(ROOT / "examples"))
from video_reader import read_frames  # noqa: E402

AUDIO = ["-f", "lavfi", "-i", "sine=d=2"]
H264 = ["-c:v", "libx264", "-pix_fmt", "yuv420p"]
HEVC = ["-c:v", "libx265", "-pix_fmt", "yuv420p", "-x265-params", "log-level=none"]


def read_with_python(video):
    return np.array([rgb for _, rgb in read_frames(video)])


def assert_frame_count(video, expected):
    assert (report("info", video)["frames"], len(read_with_python(video))) == (expected, expected)


def assert_both_reject(video, message="truncated"):
    assert_rejected(["keyframes", video], video, message)
    with pytest.raises((ValueError, av.FFmpegError), match=f"{message}|Invalid data"):
        read_with_python(video)


def assert_frames_match(video, expected):
    """The contact sheet of a single frame shows the C++ reader's pixels, if its longer side is 200."""
    frames = read_with_python(video)
    assert frames.shape == expected.shape
    assert np.abs(frames - expected.astype(int)).mean() < 2  # PyAV has another version of libswscale
    height, width = expected.shape[1:3]
    assert report("info", video) == {"frames": len(expected), "frame_size": [width, height]}
    if len(expected) == 1:
        run("keyframes", video, "--sheet", sheet := video.with_suffix(".png"))
        assert np.array_equal(np.asarray(Image.open(sheet))[6:-10, 6:-6], expected[0])


def make_corner_frames(count, height, width):
    """No rotation or flip maps this image to itself."""
    frames = np.zeros((count, height, width, 3))
    frames[:, : height // 2, : width // 4] = 200, 200, 200
    return frames


@pytest.mark.parametrize("swap_axes", [False, True])
@pytest.mark.parametrize(("x_sign", "y_sign"), [(1, 1), (-1, 1), (1, -1), (-1, -1)])
def test_display_matrix_is_applied(tmp_path, swap_axes, x_sign, y_sign):
    video = write_video(tmp_path / "a.mp4", make_corner_frames(1, 100, 200))
    set_display_matrix(video, *((0, x_sign, y_sign, 0) if swap_axes else (x_sign, 0, 0, y_sign)))
    assert_frames_match(video, pictures_of(video, *((200, 100) if swap_axes else (100, 200))))


def test_orientation_in_the_bitstream_is_applied(tmp_path):
    stored = write_video(tmp_path / "stored.mp4", make_corner_frames(1, 100, 200))
    video = tmp_path / "a.mkv"
    ffmpeg("-i", stored, "-c", "copy", "-bsf:v", "h264_metadata=display_orientation=insert:rotate=90", video)
    assert_frames_match(video, pictures_of(video, 200, 100))


@pytest.mark.parametrize(("name", "stored_width"), [("a.mp4", 150), ("a.mkv", 240), ("a.ts", 100)])
def test_sample_aspect_ratio_is_applied(tmp_path, name, stored_width):
    frames = make_corner_frames(1, 100, stored_width)
    video = write_video(tmp_path / name, frames, *H264, "-vf", f"setsar=200/{stored_width}")
    assert_frames_match(video, pictures_of(video, 100, 200, "-vf", "scale=200:100"))


def test_container_aspect_ratio_is_applied_before_rotation(tmp_path):
    stored = write_video(tmp_path / "stored.mp4", make_corner_frames(1, 100, 150), *H264, "-vf", "setsar=1")
    ffmpeg("-i", stored, "-c", "copy", "-aspect", "2", video := tmp_path / "a.mp4")
    expected = np.rot90(pictures_of(stored, 100, 200, "-vf", "scale=200:100"), 1, (1, 2))
    assert_frames_match(set_display_matrix(video, 0, -1, 1, 0), expected)


@pytest.mark.parametrize("name", ["joined.ts", "joined.mkv"])
def test_frames_are_scaled_to_the_size_of_the_first(tmp_path, name):
    parts = [
        write_video(tmp_path / f"{size}.ts", make_corner_frames(10, 3 * size, 4 * size), *H264)
        for size in (16, 32, 8)
    ]
    video = concatenate_files(tmp_path / "joined.ts", *parts)
    if name != video.name:
        ffmpeg("-i", video, "-c", "copy", video := tmp_path / name)
    expected = pictures_of(video, 48, 64)
    assert len(expected) == 30
    assert_frames_match(video, expected)


def test_chapters_may_outlast_the_frames(tmp_path):
    chapters = tmp_path / "chapters.txt"
    chapters.write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=5\ntitle=one\n")
    assert_frame_count(write_video(tmp_path / "a.mp4", drifting(25), "-i", chapters, "-map_chapters", 1), 25)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv"])
def test_declared_duration_may_outlast_the_frames(tmp_path, name):
    """As where the last frame is held."""
    video = write_video(tmp_path / name, drifting(10))
    marker, offset, encoded_duration = {
        "a.mp4": (b"mvhd", 20, struct.pack(">I", 3000)),
        "a.mkv": (b"\x44\x89\x88", 3, struct.pack(">d", 3000)),
        "a.flv": (b"duration", 9, struct.pack(">d", 3)),
    }[name]
    content = bytearray(video.read_bytes())
    start = content.index(marker) + offset
    content[start : start + len(encoded_duration)] = encoded_duration
    video.write_bytes(content)
    assert_frame_count(video, 10)


def test_low_frame_rate_is_read(tmp_path):
    assert_frame_count(write_video(tmp_path / "a.flv", drifting(8), "-vf", "setpts=N/2/TB", "-r", 2), 8)


@pytest.mark.parametrize(("name", "expected"), [("cut.mp4", 40), ("cut.mkv", 45)])
def test_open_gop_cut_is_read(tmp_path, name, expected):
    options = ["-x264-params", "open-gop=1:keyint=15:scenecut=0:b-adapt=0"]
    source = write_video(tmp_path / "source.mp4", drifting(60), *H264, *options)
    ffmpeg("-ss", 0.8, "-i", source, "-c", "copy", video := tmp_path / name)
    assert_frame_count(video, expected)
    assert report("keyframes", video) == report("keyframes", write_lossless_copy(video))


def write_lossless_copy(video):
    ffmpeg("-i", video, "-fps_mode", "passthrough", "-c:v", "ffv1", copy := video.with_name("copy.mkv"))
    return copy


@pytest.mark.parametrize("codec", [H264, HEVC, ["-c:v", "mpeg2video"]], ids=lambda codec: codec[1])
def test_recording_may_start_between_keyframes(tmp_path, codec):
    video = write_video(tmp_path / "a.ts", drifting(45), *codec, "-g", 15, "-bf", 0, "-sc_threshold", 0)
    video.write_bytes(video.read_bytes()[list_packet_offsets(video, "v")[5] :])
    assert_frame_count(video, 30)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", ["-movflags", "faststart"]),
        ("fragments.mp4", ["-g", 10, "-movflags", "frag_keyframe+empty_moov"]),
        ("a.mov", []),
        ("a.mkv", []),
        ("a.avi", []),
        ("a.flv", []),
        ("a.wmv", []),
        ("mpeg1.mpg", AUDIO),
        ("video cd.mpg", [*AUDIO, "-f", "vcd"]),
        ("mpeg2.mpg", [*AUDIO, "-f", "vob"]),
        ("mpeg2.ts", AUDIO),
        ("h264.mts", [*AUDIO, *H264, "-mpegts_m2ts_mode", 1]),
        ("hevc.ts", HEVC),
    ],
)
def test_truncated_video_is_rejected(tmp_path, name, options):
    video = write_video(tmp_path / name, drifting(50), *options)
    assert_frame_count(video, 50)
    content = video.read_bytes()
    for fraction in 0.6, 0.85:
        video.write_bytes(content[: int(fraction * len(content)) | 1])  # odd, so not between MPEG packets
        assert_both_reject(video)


@pytest.mark.parametrize("name", ["a.mkv", "a.flv", "a.avi"])
def test_partial_download_is_rejected(tmp_path, name):
    """It has the declared size, but ends in zeros."""
    video = write_video(tmp_path / name, drifting(100), "-g", 1, "-q:v", 2)
    content = video.read_bytes()
    video.write_bytes(content[: list_packet_offsets(video, "v")[50] - 3].ljust(len(content), b"\0"))
    assert_both_reject(video)


@pytest.mark.parametrize("name", ["a.ogv", "a.gif", "a.y4m"])
def test_truncated_video_is_rejected_by_the_program(tmp_path, name):
    video = write_video(tmp_path / name, drifting(50), "-pix_fmt", "yuv420p")
    run("info", video)
    video.write_bytes(video.read_bytes()[:-100])
    assert_rejected(["info", video], video, "truncated")


@pytest.mark.parametrize("name", ["a.mpg", "a.ts"])
def test_mpeg_stream_may_have_trailing_zeros(tmp_path, name):
    video = write_video(tmp_path / name, drifting(20), *AUDIO)
    video.write_bytes(video.read_bytes() + bytes(1001))
    assert_frame_count(video, 20)


@pytest.mark.parametrize("stream", ["v", "a"])
def test_transport_stream_cut_between_packets_is_rejected(tmp_path, stream):
    video = write_video(tmp_path / "a.ts", drifting(50, 96, 128), *AUDIO, "-q:v", 2)
    offsets = list_packet_offsets(video, stream)
    video.write_bytes(video.read_bytes()[: offsets[len(offsets) // 2] + 188])
    assert_both_reject(video)


def test_transport_stream_with_lost_packets_is_rejected(tmp_path):
    """The HEVC decoder itself does not report a missing frame."""
    video = write_video(tmp_path / "a.ts", drifting(30), *HEVC)
    content, offsets = video.read_bytes(), list_packet_offsets(video, "v")
    video.write_bytes(content[: offsets[10]] + content[offsets[11] :])
    assert_both_reject(video, "corrupt")


@pytest.mark.parametrize(
    "codec", [H264, ["-c:v", "mpeg4"], ["-c:v", "mpeg4", "-bf", 2]], ids=["h264", "mpeg4", "mpeg4 B-frames"]
)
def test_corrupt_frame_is_rejected(tmp_path, codec):
    video = write_video(tmp_path / "a.mp4", drifting(20, 96, 128), *codec, "-g", 10, "-q:v", 2)
    content, offsets = bytearray(video.read_bytes()), list_packet_offsets(video, "v")
    start, end = max(zip(offsets[1:], offsets[2:], strict=False), key=lambda span: span[1] - span[0])
    content[start + 30 : end] = bytes(end - start - 30)
    video.write_bytes(content)
    assert_both_reject(video, "corrupt")
