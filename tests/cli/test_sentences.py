import csv

import numpy as np
import pytest
from conftest import assert_rejected, report, run


def write_table(path, *rows):
    path.write_text("\n".join(["id\tglosses", *rows]))
    return path


def test_wer_pairs_by_id_and_lists_the_alignment(tmp_path):
    reference = write_table(tmp_path / "ref.tsv", "1\tgrün b c", "2\t", "3\tx")
    hypothesis = write_table(tmp_path / "hyp.tsv", "3\tx", "2\textra", "1\tblau b")
    expected = {"wer": 0.75, "substitutions": 1, "deletions": 1, "insertions": 1, "words": 4}
    assert report("wer", reference, hypothesis) == expected
    assert (
        "1\nREF: grün b c\nHYP: blau b ***\n     S      D\n"
        in run("wer", reference, hypothesis, "--align").stdout
    )


def test_ids_that_do_not_match_are_an_error(tmp_path):
    one, two = (
        write_table(tmp_path / "one.tsv", "a\tx"),
        write_table(tmp_path / "two.tsv", "a\tx", "unmatched\ty"),
    )
    assert_rejected(["wer", one, two], "unmatched", two)
    assert_rejected(["wer", two, one], "unmatched", one)
    assert_rejected(["wer", one, write_table(tmp_path / "twice.tsv", "a\tx", "a\ty")], "twice.tsv", "line 3")


@pytest.fixture(scope="module")
def sentences(signs, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sentences")
    run("stitch", signs, "--out", directory, "--sentences", 60)
    run("train", directory / "sentences.tsv", "--out", directory / "m", "--epochs", 30, "--ngram", 2)
    return directory


def test_glosses_choose_the_continuous_model(sentences):
    info = report("info", sentences / "m")
    assert (info["architecture"], info["gloss_model"]) == ("continuous", {"order": 2})
    assert 'say_"hi"' in info["vocabulary"]
    for decoding in [], ["--beam", 1, "--gloss-weight", 0]:
        assert report("eval", sentences / "m", sentences / "sentences.tsv", *decoding)["wer"] < 0.1


def test_predict_returns_gloss_spans_and_top_k(sentences):
    result = report("predict", sentences / "m", sentences / "2.npy", "--top", 3)
    assert (
        [span["gloss"] for span in result["spans"]] == result["glosses"] == result["top"][0]["glosses"] != []
    )
    assert len(result["top"]) == 3
    boundaries = [boundary for span in result["spans"] for boundary in (span["start"], span["end"])]
    assert (
        boundaries == sorted(boundaries) and boundaries[-1] <= report("info", sentences / "2.npy")["frames"]
    )
    aligned = report("predict", sentences / "m", sentences / "2.npy", "--align", " ".join(result["glosses"]))
    assert aligned["spans"] == result["spans"]
    assert_rejected(["predict", sentences / "m", sentences / "2.npy", "--align", "up down"], "down")


def test_a_long_recording_is_transcribed_like_its_parts(sentences, tmp_path):
    clips = [np.load(sentences / f"{number}.npy") for number in range(1, 61)]
    np.save(tmp_path / "long.npy", np.concatenate(clips * 3))
    with open(sentences / "sentences.tsv", newline="") as file:
        reference = " ".join(row["glosses"] for row in csv.DictReader(file, delimiter="\t"))
    result = report("predict", sentences / "m", tmp_path / "long.npy", "--gloss-weight", 0)
    hypothesis = write_table(tmp_path / "hypothesis.tsv", "1\t" + " ".join(result["glosses"]))
    assert (
        report("wer", write_table(tmp_path / "reference.tsv", "1\t" + " ".join([reference] * 3)), hypothesis)[
            "wer"
        ]
        < 0.25
    )
    assert result["spans"][-1]["end"] > 0.99 * 3 * sum(map(len, clips))


def test_mismatched_data_type_is_rejected(signs, model, sentences):
    assert_rejected(["eval", model, sentences / "sentences.tsv"], "sentences.tsv", "glosses")
    assert_rejected(
        ["train", sentences / "sentences.tsv", "--model", "slrnet", "--out", sentences / "x"], "glosses"
    )
