"""Answers depend on time, and not on the frame rate or on empty frames at either end."""

import json
import signal
import subprocess

import numpy as np
import pytest
from conftest import BUILD, LABELS, report, run
from serving import Server, wait_until
from writers import encode_npz, format_table, save


@pytest.fixture(scope="module")
def sentence(signs, tmp_path_factory):
    """The longest of some stitched sentences, at 30 frames a second."""
    directory = tmp_path_factory.mktemp("stitched")
    run("stitch", signs, "--out", directory, "--sentences", 10)
    return max((np.load(path) for path in sorted(directory.glob("*.npy"))), key=len)


def sample_at(clip, times):
    positions = np.asarray(times) * 30
    before, weight = positions.astype(int), (positions % 1)[:, None, None]
    return clip[before] * (1 - weight) + clip[before + 1] * weight


def list_times(clip, fps):
    return np.arange(0, (len(clip) - 1.01) / 30, 1 / fps)


def run_stream(model, lines, *options):
    output = run("stream", model, "--json", *options, stdin="\n".join(map(json.dumps, lines))).stdout
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("fps", [10, 24, 60, 120])
def test_a_file_gives_the_same_glosses_at_any_rate(sentence_model, sentence, tmp_path, fps):
    expected = report("predict", sentence_model, save(tmp_path / "30.npy", sentence))
    clip = sample_at(sentence, list_times(sentence, fps))
    path = save(tmp_path / "a.npy", clip)
    prediction = report("predict", sentence_model, path, "--fps", fps)
    assert prediction["glosses"] == expected["glosses"] and len(expected["glosses"]) >= 4
    for span, expected_span in zip(prediction["spans"], expected["spans"], strict=True):
        assert span["end"] / fps == pytest.approx(expected_span["end"] / 30, abs=0.4)
    stated = report(
        "predict", sentence_model, save(tmp_path / "a.npz", encode_npz(clip=clip, fps=fps)), "--fps", 5
    )
    assert stated["top"] == prediction["top"]
    with Server(sentence_model) as server:
        assert server.post_clip(path.read_bytes(), f"?fps={fps}")[1]["top"] == prediction["top"]
    rows = [("a.npy", " ".join(expected["glosses"]), fps)]
    manifest = save(tmp_path / "m.tsv", format_table(["path", "glosses", "fps"], rows, "\t"))
    assert report("eval", sentence_model, manifest)["wer"] == 0


def test_the_server_limits_a_clip_by_its_duration(sentence_model, sentence):
    with Server(sentence_model, "--max-frames", len(sentence)) as server:
        body = json.dumps(sentence.tolist())
        assert server.post_clip(body, "?fps=30")[0] == 200
        assert "at the model's rate" in server.post_clip(body, "?fps=1")[1]["error"]


def test_uneven_timestamps_are_resampled(sentence_model, sentence, tmp_path):
    times = list_times(sentence, 120)
    times = times[(times < times[-1] / 3) | (np.arange(len(times)) % 10 == 0)]
    expected = report("predict", sentence_model, save(tmp_path / "30.npy", sentence))["glosses"]
    path = save(tmp_path / "a.npz", encode_npz(keypoints=sample_at(sentence, times), timestamps=times))
    assert report("predict", sentence_model, path)["glosses"] == expected


@pytest.mark.parametrize("fps", [10, 60, 120])
def test_a_stream_gives_the_same_glosses_at_any_rate(sentence_model, sentence, fps):
    expected, times = run_stream(sentence_model, sentence.tolist()), list_times(sentence, fps)
    frames = sample_at(sentence, times).tolist()
    by_rate = run_stream(sentence_model, frames, "--fps", fps)
    by_time = run_stream(
        sentence_model, [{"time": t, "keypoints": frame} for t, frame in zip(times, frames, strict=True)]
    )
    for signs in by_rate, by_time:
        assert [sign["label"] for sign in signs] == [sign["label"] for sign in expected]
        assert [sign["start_frame"] for sign in signs] == [round(sign["start"] * fps) for sign in signs]


def test_times_in_milliseconds_are_refused(model, signs):
    lines = [
        json.dumps({"time": 33 * t, "keypoints": frame.tolist()})
        for t, frame in enumerate(np.load(signs / "up" / "0.npy"))
    ]
    assert "seconds" in run("stream", model, stdin="\n".join(lines), status=1).stderr


@pytest.mark.parametrize("empty", [0, np.nan, -1])
def test_empty_frames_at_either_end_change_no_answer(model, sentence_model, sentence, tmp_path, empty):
    padded = save(tmp_path / "b.npy", np.pad(sentence, ((70, 33), (0, 0), (0, 0)), constant_values=empty))
    for path in model, sentence_model:
        expected, actual = (
            report("predict", path, save(tmp_path / "a.npy", sentence)),
            report("predict", path, padded),
        )
        assert actual["top"] == expected["top"]
    assert [span["start"] - 70 for span in actual["spans"]] == [span["start"] for span in expected["spans"]]


def train_on_sentences(directory, clips_and_glosses, *options, status=0):
    rows = [
        (save(directory / f"{i}.npy", clip).name, glosses)
        for i, (clip, glosses) in enumerate(clips_and_glosses)
    ]
    manifest = save(directory / "m.csv", format_table(["path", "glosses"], rows))
    return run("train", manifest, "--out", directory / "m", "--epochs", 1, *options, status=status)


def test_a_model_records_its_frame_rate(sentence, tmp_path):
    for options, fps in ([], 30), (["--fps", 50], 50):
        train_on_sentences(tmp_path, [(sentence, "a b")], *options)
        assert report("info", tmp_path / "m")["preprocessing"]["fps"] == fps
    unstated = report("predict", tmp_path / "m", tmp_path / "0.npy")["top"]
    assert report("predict", tmp_path / "m", tmp_path / "0.npy", "--fps", 50)["top"] == unstated


def test_a_short_clip_is_slowed_down_or_refused(sentence, tmp_path):
    usual = [(sentence, "a b")] * 3
    assert (
        "line 5 (3.npy): slowed down"
        in train_on_sentences(tmp_path, [*usual, (sentence[:20], "a b c a b c")]).stderr
    )
    assert (
        "line 5 (3.npy): it has 4 frames"
        in train_on_sentences(tmp_path, [*usual, (sentence[:4], "a b c")], status=1).stderr
    )


def test_a_movement_longer_than_ten_seconds_is_marked_as_cut(model, signs):
    clip = np.load(signs / "up" / "0.npy")
    parts = run_stream(model, (clip[0] + np.arange(400)[:, None, None] * [9, 0]).tolist())
    assert len(parts) == 2 and all(part["cut"] and part["no_sign"] for part in parts)
    assert "cut" not in run_stream(model, clip.tolist())[0]


def format_frame_lines(path):
    return "".join(json.dumps(frame) + "\n" for frame in np.load(path).tolist())


def test_a_stopped_stream_writes_its_pending_sign(model, signs):
    command = [BUILD / "kinegraph", "stream", model]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True) as process:
        process.stdin.write(format_frame_lines(signs / "up" / "0.npy") + "invalid\n")
        process.stdin.flush()
        assert "line" in process.stderr.readline()  # so every frame has been read
        process.send_signal(signal.SIGTERM)
        assert process.stdout.read().split("\t")[2].strip() == LABELS[0]


@pytest.mark.parametrize(("method", "expected_status"), [("DELETE", 200), ("POST", 404)])
def test_a_timed_out_stream_returns_its_pending_sign_once(model, signs, method, expected_status):
    with Server(model, "--stream-timeout", 1) as server:
        route = "/v1/streams/" + server.send_request("POST", "/v1/streams")[1]["id"]
        assert (
            server.send_request("POST", route, format_frame_lines(signs / "up" / "0.npy"))[1]["signs"] == []
        )
        wait_until(lambda: server.get_metrics()["kinegraph_open_streams"] == 0)
        status, body = server.send_request(method, route)
        assert (status, [sign["label"] for sign in body["signs"]]) == (expected_status, LABELS[:1])
        assert server.send_request(method, route)[0] == 404
