"""No command loses a file, and each one can be rerun after a success, a failure or a kill."""

import fcntl
import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from conftest import BUILD, assert_rejected, report, run, write_json
from PIL import Image
from test_rgb import TINY, make_tiny_vit
from videos import drifting, write_video

WRITERS = ["convert", "preprocess", "forward", "embed", "keyframes", "draw", "train", "init", "import"]


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def make_command(*arguments):
    return [BUILD / "kinegraph", *map(str, arguments)]


def make_train_arguments(signs, output, *options, epochs=2):
    return [
        "train",
        signs / "all.tsv",
        "--config",
        signs / "small.json",
        "--epochs",
        epochs,
        *options,
        "--out",
        output,
    ]


def kill_training(arguments):
    with subprocess.Popen(make_command(*arguments), stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("epoch 3/"))
        process.kill()
    assert process.returncode < 0


@pytest.fixture(scope="module")
def commands(signs, model, tmp_path_factory):
    """Each writing command's arguments, which the output's path completes."""
    directory = tmp_path_factory.mktemp("inputs")
    video = write_video(directory / "a.mp4", drifting(6))
    run("preprocess", model, signs / "all.tsv", directory / "x.npy")
    return {
        "convert": ["convert", signs / "up" / "0.npy"],
        "preprocess": ["preprocess", model, signs / "all.tsv"],
        "forward": ["forward", model, directory / "x.npy"],
        "embed": ["embed", make_tiny_vit(directory / "vit", 0), video],
        "keyframes": ["keyframes", video, "--sheet"],
        "draw": ["draw", "skeleton", "--out"],
        "train": make_train_arguments(signs, "")[:-1],
        "init": ["init", "--model", "isolated", "--classes", 3, "--out"],
        "import": ["import", "--model", "isolated", model, "--out"],
    }


@pytest.fixture(scope="module")
def contents(commands, tmp_path_factory):
    """The bytes of each command's output, and of files that a user may have."""
    directory = tmp_path_factory.mktemp("contents")
    result = {"text": b"notes", "svg": b'<svg xmlns="http://www.w3.org/2000/svg"/>'}
    for name, arguments in commands.items():
        run(*arguments, directory / f"{name}.png")
        result[name] = (directory / f"{name}.png").read_bytes()
    np.save(directory / "clip.npy", np.load(directory / "convert.png") + 1)
    Image.new("RGB", (8, 8)).save(directory / "photo.png")
    return result | {name: (directory / name).read_bytes() for name in ("clip.npy", "photo.png")}


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_replaces_only_its_own_kind_without_force(commands, contents, tmp_path, name):
    output = tmp_path / "out.png"
    same_kind = {"train", "init", "import"} if name in ("train", "init", "import") else {name}
    for kind in contents.keys() - same_kind:
        output.write_bytes(contents[kind])
        assert_rejected([*commands[name], output], output, "--force")
        assert read_files(tmp_path) == {output.name: contents[kind]}
    run(*commands[name], output, "--force")
    run(*commands[name], output)
    assert output.read_bytes() == contents[name]
    output.write_bytes(b"")
    run(*commands[name], output)


@pytest.mark.parametrize("name", WRITERS[:4])
def test_an_unmarked_copy_of_the_output_is_replaced(commands, tmp_path, name):
    run(*commands[name], tmp_path / "out.npy")
    marked = (tmp_path / "out.npy").read_bytes()
    np.save(tmp_path / "out.npy", np.load(tmp_path / "out.npy"))
    assert (tmp_path / "out.npy").read_bytes() != marked
    run(*commands[name], tmp_path / "out.npy")
    assert (tmp_path / "out.npy").read_bytes() == marked


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_replaced_through_a_link(signs, model, tmp_path, link):
    clip, alias = tmp_path / "clip.npy", tmp_path / "alias.npy"
    run("convert", signs / "up" / "0.npy", clip)
    run("convert", signs / "up" / "1.npy", clip)
    link(clip, alias)
    assert_rejected(["convert", clip, alias], "also an input")
    (tmp_path / "all.tsv").write_text("path\tlabel\nclip.npy\tup\n")
    assert_rejected(["preprocess", model, tmp_path / "all.tsv", alias], "also an input")
    assert_rejected(["train", signs, "--val", tmp_path / "all.tsv", "--out", alias], "also an input")


def test_a_replaced_trained_model_is_kept(signs, model, commands, tmp_path):
    output, backup = tmp_path / "m", tmp_path / "m.previous"
    shutil.copy(model, output)
    assert str(backup) in run(*commands["init"], output).stderr
    run(*commands["init"], output, "--seed", 1)
    for _ in range(2):
        run(*commands["train"], output)
    assert list_names(tmp_path) == ["m", "m.previous"] and backup.read_bytes() == model.read_bytes()

    trained = output.read_bytes()
    run(*make_train_arguments(signs, output, "--from", backup))
    assert backup.read_bytes() == model.read_bytes() and (tmp_path / "m.previous2").read_bytes() == trained

    run(*commands["import"], output)
    imported = output.read_bytes()
    run(*commands["init"], output, "--force")
    assert backup.read_bytes() == imported


def test_the_longest_name_works_and_a_longer_one_fails_early(signs, model, tmp_path):
    name = "é" * (os.pathconf(tmp_path, "PC_NAME_MAX") // 2)
    shutil.copy(model, tmp_path / name)
    run(*make_train_arguments(signs, tmp_path / name))
    assert len(list_names(tmp_path)) == 2 and model.read_bytes() in read_files(tmp_path).values()
    assert all(entry.isprintable() for entry in list_names(tmp_path))
    (tmp_path / "m.checkpoint").mkdir()
    for output in name + "ab", "m":
        assert "Training" not in run(*make_train_arguments(signs, tmp_path / output), status=1).stderr


def test_a_dangling_link_is_followed(commands, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "first").symlink_to("second")
    (tmp_path / "second").symlink_to("store/m")
    run(*commands["train"], tmp_path / "first")
    assert (tmp_path / "first").is_symlink() and list_names(tmp_path / "store") == ["m"]
    (tmp_path / "loop").symlink_to("loop")
    assert_rejected([*commands["train"], tmp_path / "loop"], "symbolic links")


def test_only_unlocked_temporary_files_are_deleted(commands, tmp_path):
    for index in range(3):
        (tmp_path / f".kinegraph-{index}.part").write_text("partial")
    with open(tmp_path / ".kinegraph-0.part") as active:
        fcntl.flock(active, fcntl.LOCK_EX)
        run(*commands["draw"], tmp_path / "a.svg")
    assert list_names(tmp_path) == [".kinegraph-0.part", "a.svg"]
    assert (tmp_path / ".kinegraph-0.part").read_text() == "partial"


def test_concurrent_writers_do_not_mix_their_files(commands, contents, tmp_path):
    jobs = [
        (name, subprocess.Popen(make_command(*commands[name], tmp_path / name)))
        for name in ["init", "draw"] * 6
    ]
    assert [job.wait() for _, job in jobs] == [0] * len(jobs)
    assert read_files(tmp_path) == {name: contents[name] for name, _ in jobs}


def test_stitch_is_rerun_after_a_failed_write_and_a_success(signs, tmp_path):
    def make_arguments(name, count):
        return ["stitch", signs / "all.tsv", "--out", tmp_path / name, "--sentences", count]

    run(*make_arguments("expected", 8))
    expected = read_files(tmp_path / "expected")
    limit = max(map(len, expected.values())) - 1
    failed = subprocess.run(
        make_command(*make_arguments("out", 8)),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert failed.returncode == 1 and b"cannot be written" in failed.stderr
    assert all(name.endswith(".npy") for name in list_names(tmp_path / "out"))
    (tmp_path / "out" / "notes.txt").write_text("notes")
    for count in 12, 8:
        run(*make_arguments("out", count))
    assert read_files(tmp_path / "out") == expected | {"notes.txt": b"notes"}


def test_stitch_replaces_no_recording(signs, tmp_path):
    data = shutil.copytree(signs, tmp_path / "data")
    assert_rejected(["stitch", data, "--out", data / "up"], "also an input")
    assert_rejected(["stitch", signs, "--out", data / "up"], "not a clip that stitch wrote")
    assert read_files(data / "up") == read_files(signs / "up")
    run("stitch", data, "--out", data / "sentences")
    expected = read_files(data / "sentences")
    run("stitch", data, "--out", data / "sentences")
    assert read_files(data / "sentences") == expected


def test_a_killed_run_blocks_no_rerun(signs, tmp_path):
    arguments = make_train_arguments(signs, tmp_path / "m", epochs=100)
    kill_training(arguments)
    checkpoint = (tmp_path / "m.checkpoint").read_bytes()
    assert "\nepoch 2/" not in run(*arguments).stderr
    assert list_names(tmp_path) == ["m"]

    (tmp_path / "m.checkpoint").write_bytes(checkpoint)
    assert_rejected([*arguments, "--resume", "--seed", 1], "another run", "seed")
    shutil.move(tmp_path / "m", tmp_path / "base")
    assert "\nepoch 1/" in run(*arguments, "--from", tmp_path / "base").stderr
    assert (tmp_path / "m.checkpoint.previous").read_bytes() == checkpoint


def test_closed_streams_do_not_affect_training(commands, contents, tmp_path):
    closed = make_command(*commands["train"], tmp_path / "closed")
    subprocess.run(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *closed], check=True)
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        subprocess.run(
            make_command(*commands["train"], tmp_path / "piped"), stdout=pipe, stderr=pipe, check=True
        )
    assert read_files(tmp_path) == {"closed": contents["train"], "piped": contents["train"]}


def test_a_model_finds_its_vit_without_storing_a_path(tmp_path):
    rows = ["path\tlabel"]
    for index in range(4):
        write_video(tmp_path / f"{index}.mp4", drifting(10, seed=index))
        rows.append(f"{index}.mp4\t{index % 2}")
    (tmp_path / "all.tsv").write_text("\n".join(rows))
    vit, output = make_tiny_vit(tmp_path / "private-name", 0), tmp_path / "models" / "m"
    make_tiny_vit(tmp_path / "models" / "other", 1)
    config = write_json(tmp_path / "c.json", TINY)
    arguments = [
        "train",
        tmp_path / "all.tsv",
        "--vit",
        vit,
        "--config",
        config,
        "--epochs",
        200,
        "--out",
        output,
    ]
    kill_training(arguments)
    assert b"private-name" not in output.with_suffix(".checkpoint").read_bytes()
    run(*arguments)
    assert b"private-name" not in output.read_bytes()
    assert report("predict", output, tmp_path / "0.mp4") == report(
        "predict", output, tmp_path / "0.mp4", "--vit", vit
    )
