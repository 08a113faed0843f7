import socket

import numpy as np
import pytest
from conftest import assert_rejected, real_data, report, run
from keyframes import choose, measured_by_numpy
from PIL import Image
from videos import drifting, ffmpeg, read_luma_frames, write_rotated_video, write_video


def assert_keyframes_match_numpy(video, height, width):
    luma_frames = read_luma_frames(video, height, width)
    assert report("keyframes", video) == {
        "frames": len(luma_frames),
        "keyframes": choose(measured_by_numpy(luma_frames)),
    }


def test_keyframes_of_real_video_match_numpy():
    assert_keyframes_match_numpy(real_data("video") / "colours" / "00.mp4", 480, 640)
    assert_keyframes_match_numpy(real_data("video") / "slovo-sample.mp4", 480, 270)


@pytest.mark.parametrize(
    ("name", "frames", "height", "width", "options"),
    [
        ("long.mp4", 300, 48, 64, ["-pix_fmt", "yuv420p"]),
        ("odd.mkv", 30, 37, 53, ["-c:v", "ffv1", "-pix_fmt", "yuv420p"]),
        ("one.mp4", 1, 48, 64, []),
        ("ten-bits.MOV", 30, 48, 64, ["-pix_fmt", "yuv444p10le"]),
        ("uneven.mp4", 40, 48, 64, ["-vf", "setpts=N*N/100/TB+N/25/TB", "-fps_mode", "vfr"]),
        ("uneven.mkv", 40, 48, 64, ["-vf", "setpts=N*N/100/TB+N/25/TB", "-fps_mode", "vfr"]),
        ("longer sound.mkv", 20, 48, 64, ["-f", "lavfi", "-i", "sine=d=3"]),
        ("old.avi", 30, 48, 64, []),
    ],
)
def test_keyframes_match_numpy(tmp_path, name, frames, height, width, options):
    video = write_video(tmp_path / name, drifting(frames, height, width), *options)
    assert report("info", video) == {"frames": frames, "frame_size": [width, height]}
    if "ten-bits" not in name:  # the two may dither differently
        assert_keyframes_match_numpy(video, height, width)


def test_blurred_frame_is_not_selected(tmp_path):
    frames = drifting(40) // 128 * 128
    sharp = report("keyframes", write_video(tmp_path / "sharp.mkv", frames, "-c:v", "ffv1"))["keyframes"]
    selected = sharp[3]  # blurring adds grey levels, so entropy alone would select it again
    frames[selected] = sum(np.roll(frames[selected], (y, x), (0, 1)) for y in range(3) for x in range(3)) // 9
    video = write_video(tmp_path / "blurred.mkv", frames, "-c:v", "ffv1")
    assert selected not in report("keyframes", video)["keyframes"]
    assert selected in report("keyframes", video, "--sharpness", 0)["keyframes"]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_display_rotation_is_applied(tmp_path, degrees):
    frame = np.zeros((1, 100, 200, 3))
    frame[0, :50, :50] = 255, 0, 0
    ffmpeg("-i", write_rotated_video(tmp_path, frame, degrees), tmp_path / "expected.png")
    run("keyframes", tmp_path / "phone.mp4", "--sheet", tmp_path / "sheet.png")
    expected = np.asarray(Image.open(tmp_path / "expected.png"))
    assert expected.shape[0] == (200 if degrees % 180 else 100)
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    assert np.array_equal(sheet[6:-10, 6:-6], expected)


def test_only_local_files_are_opened(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp4"
        write_video(tmp_path / "other.mp4", drifting(3))
        (tmp_path / "list.mp4").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        (tmp_path / "joined.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
        for name in address, f"concat:{tmp_path}/other.mp4", tmp_path / "list.mp4", tmp_path / "joined.mp4":
            assert_rejected(["keyframes", name], name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_keyframes_of_a_skeleton_are_stored_in_the_model(signs, tmp_path):
    clip, model = signs / "up" / "0.npy", tmp_path / "model"
    selected = report("keyframes", clip)["keyframes"]
    assert 1 < len(selected) < len(np.load(clip)) / 2
    run(
        "train",
        signs,
        "--out",
        model,
        "--keyframes",
        "skeleton",
        "--epochs",
        10,
        "--config",
        signs / "small.json",
    )
    assert report("info", model)["preprocessing"]["keyframes"] == "skeleton"
    assert report("predict", model, clip)["label"] == "up"
    assert_rejected(
        ["train", signs, "--out", model, "--keyframes", "skeleton", "--model", "cslr"], "single signs"
    )
    assert_rejected(["keyframes", clip, "--sheet", tmp_path / "a.png"], "needs a video")
    assert_rejected(
        ["predict", model, write_video(tmp_path / "a.mp4", drifting(3))], "a.mp4", "video_to_clips.py"
    )
