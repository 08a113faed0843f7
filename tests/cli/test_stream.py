import json
import subprocess

import numpy as np
from conftest import BUILD, LABELS, report, run


def make_frame_lines(signs, labels, pause=10):
    frames = [
        frame for label in labels for frame in [*np.load(signs / label / "0.npy").tolist(), *[None] * pause]
    ]
    return [json.dumps(frame) + "\n" for frame in frames]


def parse_signs(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_sign_is_written_before_the_input_ends(model, signs):
    with subprocess.Popen(
        [BUILD / "kinegraph", "stream", model], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for label in LABELS:
            process.stdin.writelines(make_frame_lines(signs, [label]))
            process.stdin.flush()
            assert process.stdout.readline().split("\t")[2].strip() == label
    assert process.returncode == 0


def test_times_come_from_the_frames_or_from_their_rate(model, signs):
    lines = make_frame_lines(signs, LABELS[:2])
    untimed = parse_signs(run("stream", model, "--json", "--fps", 25, stdin="".join(lines)))
    assert [round(sign["start"] * 25) for sign in untimed] == [sign["start_frame"] for sign in untimed]
    timed = "\ufeff" + "".join(
        f'{{"time": {100 + i / 25}, "keypoints": {line.strip()}}}\r\n\n' for i, line in enumerate(lines)
    )
    shifted = parse_signs(run("stream", model, "--json", "--fps", 25, stdin=timed))
    assert [round(b["end"] - a["end"], 6) for a, b in zip(untimed, shifted, strict=True)] == [100, 100]


def test_invalid_line_is_reported_and_skipped(model, signs):
    lines = make_frame_lines(signs, LABELS, pause=10)[:-10]
    lines[3:3] = ["[[1, 2], [3\n", '{"points": []}\n']
    result = run("stream", model, "--json", stdin="".join(lines).strip(), status=1)
    assert "line 4" in result.stderr and "line 5" in result.stderr
    assert [sign["label"] for sign in parse_signs(result)] == LABELS
    result = run("stream", model, "--json", stdin=" " * 2_000_000 + "\n" + "".join(lines), status=1)
    assert "line 1: " in result.stderr and str(2**20) in result.stderr
    assert [sign["label"] for sign in parse_signs(result)] == LABELS


def test_a_long_stream_of_glosses_equals_the_sentence(sentence_model, signs, tmp_path):
    run("stitch", signs, "--out", tmp_path, "--sentences", 20)
    offline = report("eval", sentence_model, tmp_path / "sentences.tsv")
    streamed = report("eval", sentence_model, tmp_path / "sentences.tsv", "--stream", "apart")
    assert offline["wer"] < 0.2 and streamed["wer"] <= offline["wer"] + 0.05
    assert streamed["words"] == offline["words"] and 0 < streamed["delay"]["p95"] < 100
