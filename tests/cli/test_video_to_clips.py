"""Tests video_to_clips.py and live.py. A MediaPipe stub puts every point at the brightest pixel."""

import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, report
from videos import drifting, ffmpeg, write_rotated_video, write_video

TRACKER = """
import numpy as np
class Tracker:
    def close(self): pass
    def keypoints(self, rgb):
        y, x = np.unravel_index(rgb.sum(2).argmax(), rgb.shape[:2])
        return np.tile(np.float32([x + 30, y + 30, 1]), (75, 1))
"""


@pytest.fixture
def examples(tmp_path):
    directory = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (directory / "tracking.py").write_text(TRACKER)
    return directory


@pytest.fixture
def convert(examples, tmp_path):
    script = examples / "video_to_clips.py"
    return lambda *sources: subprocess.run(
        [sys.executable, "-B", script, *sources, "--out", tmp_path / "clips"], capture_output=True, text=True
    )


def test_directory_and_manifest_share_cached_clips(convert, tmp_path):
    for seed, label in enumerate(['say "hi"', "žuta"]):
        (tmp_path / "set" / label).mkdir(parents=True)
        write_video(tmp_path / "set" / label / "take.MP4", drifting(5 + seed, seed=seed))
    truncated = write_video(tmp_path / "set" / "žuta" / "cut.mkv", drifting(100))
    truncated.write_bytes(truncated.read_bytes()[: truncated.stat().st_size // 2])
    result = convert(tmp_path / "set")
    assert result.returncode == 1 and "cut.mkv: truncated video" in result.stderr
    summary = report("info", result.stdout.strip())
    assert summary["labels"] == {'say "hi"': 1, "žuta": 1} and (
        summary["frames"]["least"],
        summary["frames"]["most"],
    ) == (5, 6)

    modification_times = {clip: clip.stat().st_mtime_ns for clip in (tmp_path / "clips").glob("*.npy")}
    rows = 'Signs\r\n\r\nLabel;Path\r\n"say ""hi""";"set\\say ""hi""\\take.MP4"\r\n;\r\n'
    rows += "žuta;set/žuta/take.MP4\r\n"
    (tmp_path / "list.csv").write_bytes(rows.encode("utf-16"))
    assert report("info", convert(tmp_path / "list.csv").stdout.strip()) == summary
    assert modification_times == {
        clip: clip.stat().st_mtime_ns for clip in (tmp_path / "clips").glob("*.npy")
    }


def test_display_rotation_is_applied_before_tracking(convert, tmp_path):
    frame = np.zeros((1, 48, 64, 3))
    frame[0, 10, 5] = 255
    ffmpeg("-i", write_rotated_video(tmp_path, frame, 90), "-c:v", "ffv1", tmp_path / "upright.mkv")
    rotated, expected = map(np.load, convert(tmp_path / "phone.mp4", tmp_path / "upright.mkv").stdout.split())
    assert rotated[0, 0].tolist() == expected[0, 0].tolist() != [35, 40, 1]


def test_manifest_lists_frame_rates(convert, tmp_path):
    videos = {  # name: the stated rate, ffmpeg's options, the expected rate
        "ntsc.mkv": ("", ["-r", "30000/1001", "-fps_mode", "cfr"], 30000 / 1001),
        "fast.mp4": ("", ["-r", 120], 120),
        "sparse timestamps.mpg": ("", ["-c:v", "libx264", "-crf", 40, "-r", 50], 50),
        "dropped frames.mkv": (
            "",
            ["-vf", r"select=lt(mod(n\,4)\,2)", "-fps_mode", "vfr", "-bf", 0],
            25 * 21 / 41,
        ),
        "stated.mp4": ("12", [], 12),
    }
    for name, (_, options, _) in videos.items():
        write_video(tmp_path / name, drifting(44), *options)
    rows = [f"{name},a,{fps}" for name, (fps, _, _) in videos.items()]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,fps", *rows]))
    for _ in "converted", "cached":
        with open(convert(tmp_path / "list.csv").stdout.strip()) as manifest:
            rates = [float(row["fps"]) for row in csv.DictReader(manifest, delimiter="\t")]
        assert rates == pytest.approx([expected for _, _, expected in videos.values()], rel=1e-5)
    assert "--fps 120" in convert(tmp_path / "fast.mp4").stderr


def test_live_sends_upright_frames_with_timestamps(examples, tmp_path):
    frames = np.zeros((3, 48, 64, 3))
    frames[:, 10, 5] = 255
    program = tmp_path / "echo_program"
    program.write_text('#!/bin/sh\necho "$@"\ncat\n')
    program.chmod(0o755)
    command = [examples / "live.py", "model", write_rotated_video(tmp_path, frames, 90), "--program", program]
    arguments, *lines = subprocess.check_output([sys.executable, "-B", *command], text=True).splitlines()
    assert "--fps 25.0 --frame-size 48x64" in arguments
    assert [json.loads(line)["time"] for line in lines] == pytest.approx([0, 0.04, 0.08])
    assert json.loads(lines[0])["keypoints"][0] == [30 + 10, 30 + 63 - 5, 1]
