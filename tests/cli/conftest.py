import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from writers import save

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KINEGRAPH_BUILD", ROOT / "build"))
SHARED = Path(os.environ.get("KINEGRAPH_SHARED", ROOT.parent / "shared"))
LABELS = ["up", 'say "hi"', "नमस्ते"]


def run(*arguments, status=0, stdin=""):
    command = [BUILD / "kinegraph", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def report(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def assert_rejected(arguments, *phrases):
    result = run(*arguments, status=1)
    assert result.stdout == ""
    for phrase in phrases:
        assert str(phrase) in result.stderr


def real_data(name, directory="data"):
    if not (SHARED / directory / name).is_dir():
        pytest.skip(f"the {name} data is not in {SHARED / directory}")
    return SHARED / directory / name


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


@pytest.fixture(scope="session", autouse=True)
def isolate_cache(tmp_path_factory):
    """Redirects the program's cache to a temporary directory."""
    import huggingface_hub.constants  # noqa: F401 (it reads the variable now, and so keeps the user's own)

    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def signs(tmp_path_factory):
    """A directory of label/clip.npy and a manifest of it: one hand that moves in one of three directions."""
    directory, random = tmp_path_factory.mktemp("signs"), np.random.default_rng(0)
    hand, rows = random.uniform(200, 260, (21, 2)), ["path\tlabel"]
    for label, direction in zip(LABELS, [(0, -1), (0, 1), (1, 0)], strict=True):
        (directory / label).mkdir()
        for index in range(8):
            time = np.linspace(0, 150, random.integers(20, 40))[:, None, None]
            clip = hand + time * direction + random.normal(0, 1, (len(time), 21, 2))
            np.save(directory / label / f"{index}.npy", clip.astype(np.float32))
            rows.append(f"{label}/{index}.npy\t{label}")
    (directory / "all.tsv").write_text("\n".join(rows))
    write_json(directory / "small.json", {"model": {"width": 32}})
    return directory


@pytest.fixture(scope="session")
def model(signs):
    path = signs / "model.safetensors"
    run("train", signs / "all.tsv", "--out", path, "--epochs", 30, "--config", signs / "small.json")
    return path


@pytest.fixture(scope="session")
def sentence_model(signs):
    path = signs / "sentences.safetensors"
    run(
        "train",
        signs / "all.tsv",
        "--out",
        path,
        "--model",
        "continuous",
        "--epochs",
        100,
        "--config",
        signs / "small.json",
    )
    return path


@pytest.fixture
def convert(tmp_path):
    def convert_content(name, content, *options):
        run("convert", save(tmp_path / name, content), tmp_path / "out.npy", *options)
        return np.load(tmp_path / "out.npy")

    return convert_content
