"""Skipped where the data sets are absent. Models are scored on validation splits only."""

from conftest import real_data, report


def test_wer_agrees_with_sclite():
    data = real_data("wer")
    result = report("wer", data / "reference.tsv", data / "hypothesis.tsv")
    assert [result[key] for key in ("substitutions", "deletions", "insertions", "words")] == [
        458,
        242,
        127,
        4264,
    ]


def test_the_defaults_learn_real_signs(tmp_path):
    data = real_data("include50")
    result = report(
        "train", data / "train.tsv", "--val", data / "val.tsv", "--out", tmp_path / "m", "--epochs", 20
    )
    assert result["validation"]["top1"] > 0.945


def test_a_short_run_learns_real_sentences_of_an_unseen_signer(tmp_path):
    data = real_data("copycat")
    result = report(
        "train", data / "train.tsv", "--val", data / "val.tsv", "--out", tmp_path / "m", "--epochs", 12
    )
    assert result["validation"]["wer"] < 0.3
