"""Deterministic inputs for the files in tests/released, and the recorder of their expected results.

To record a release, run `KINEGRAPH_BUILD=ITS_BUILD python tests/cli/released.py tests/released/VERSION`.
"""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from conftest import BUILD, report, run, write_json
from PIL import Image
from safetensors import safe_open

SKELETON = {"joints": 3, "bones": [[0, 1], [1, 2]]}
BACKBONE = {"joint_width": 2, "width": 4, "strides": [2]}
MULTIVIEW = {
    "model": {"joint_width": 2, "width": 4, "scales": 1, "heads": 1, "layers": 1, "expansion": 1}
    | {"vit": {"patch": 2, "width": 6, "heads": 1, "layers": 1, "epsilon": 1e-5}},
    # Adam would amplify the rounding noise in gradients that are zero, such as a bias's before a batch norm.
    "training": {"optimiser": "sgd", "learning_rate": 0.01},
    "preprocessing": {"rgb": {"image": 4}},
}
# Training runs with a recorded checkpoint: the config file and the options of each.
RUNS = {
    "isolated": ({"model": BACKBONE, "skeleton": SKELETON}, []),
    "continuous": ({"model": BACKBONE | {"layers": 1}, "skeleton": SKELETON}, ["--model", "continuous"]),
    "both-views": (MULTIVIEW | {"skeleton": SKELETON}, ["--views", "both"]),
    "rgb-sentences": (MULTIVIEW, ["--views", "rgb", "--model", "multiview"]),
}
EPOCHS = 12


def write_sample(directory, index):
    """Writes a clip and its video. The values are integers and GIF is lossless, so they are portable."""
    frame_count, slope = 14 + 3 * index, 1 + index % 2
    frame, joint, axis = np.ogrid[:frame_count, :3, :2]
    arc = np.minimum(frame, frame_count - 1 - frame)
    points = 200 + 40 * joint + 9 * arc * joint * (axis + slope - 2) + (frame * 7 + joint + index) % 5
    np.save(directory / f"{index}.npy", points.astype(np.float32))
    y, x = np.ogrid[:8, :8]
    levels = [(20 * x + 11 * y + 17 * slope * arc[t] + t) % 256 for t in range(frame_count)]
    images = [Image.fromarray(level.astype(np.uint8)) for level in levels]
    images[0].save(directory / f"{index}.gif", save_all=True, append_images=images[1:], duration=40)


def get_prediction(model, directory):
    """Returns the result of `predict --json` on a clip that is not in the training data."""
    write_sample(directory, 9)
    info = report("info", model)
    inputs = [directory / "9.npy"]
    if info["preprocessing"]["rgb"]["image"] > 0:
        video = directory / "9.gif"
        inputs = [video] if info["skeleton"] == "none" else [*inputs, "--video", video]
    return report("predict", model, *inputs) | {"path": ""}


def prepare_training(name, directory):
    """Writes the data of a run in RUNS, and returns the arguments that train it into `directory`/model."""
    config, options = RUNS[name]
    for index in range(6):
        write_sample(directory, index)
    rows = [f"{index}.npy\t{index}.gif\t{'ab'[index % 2]}" for index in range(6)]
    (directory / "all.tsv").write_text("\n".join(["path\tvideo\tlabel", *rows]))
    config_path = write_json(directory / "config.json", config)
    common = ["--config", config_path, "--epochs", EPOCHS, "--threads", 1, "--out", directory / "model"]
    return ["train", directory / "all.tsv", *common, *options]


def get_completed_epochs(path):
    with safe_open(path, "numpy") as file:
        return len(json.loads(file.metadata()["history"])["loss"])


def record_checkpoint(arguments, checkpoint):
    """Kills the run after an early epoch. A kill that comes too late is repeated."""
    while True:
        with subprocess.Popen([BUILD / "kinegraph", *map(str, arguments)], stderr=subprocess.PIPE) as process:
            next(line for line in process.stderr if line.startswith(b"epoch 2/"))
            process.kill()
        if process.returncode == -signal.SIGKILL and checkpoint.exists():
            if get_completed_epochs(checkpoint) < EPOCHS // 2:
                return
            checkpoint.unlink()


def record_release(output_directory, directory):
    predictions = {
        file.stem: get_prediction(file, directory) for file in sorted(output_directory.glob("*.bin"))
    }
    write_json(output_directory / "predictions.json", predictions)
    (output_directory / "resume").mkdir(exist_ok=True)
    for name in RUNS:
        arguments, checkpoint = prepare_training(name, directory), directory / "model.checkpoint"
        record_checkpoint(arguments, checkpoint)
        shutil.copy(checkpoint, output_directory / "resume" / f"{name}.bin")
        run(*arguments, "--resume")
        write_json(
            output_directory / "resume" / f"{name}.json", get_prediction(directory / "model", directory)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        record_release(Path(sys.argv[1]), Path(temporary))
