"""The vision transformer against the transformers library, and the multi-view models against PyTorch."""

import json
import os
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import assert_rejected, real_data, report, run, write_json
from huggingface_hub import snapshot_download
from models import WindowGcn, normalise_input, sinusoids
from safetensors.torch import load_file
from transformers import ViTConfig, ViTImageProcessor, ViTModel
from videos import drifting, pictures_of, write_video

TINY = {
    "model": {"width": 16, "joint_width": 12, "heads": 2, "layers": 1, "vit": {"width": 12, "patch": 8}},
    "training": {"calibrate": False, "learning_rate": 0.003},
}


def make_tiny_vit(directory, seed):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 24, "num_attention_heads": 2, "intermediate_size": 48, "num_hidden_layers": 2}
    model = ViTModel(ViTConfig(**sizes, image_size=32, patch_size=8))
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(directory, safe_serialization=True)
    ViTImageProcessor(size=32, image_mean=[0.4, 0.5, 0.6], image_std=[0.2, 0.3, 0.4]).save_pretrained(
        directory
    )
    return directory


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return make_tiny_vit(tmp_path_factory.mktemp("vit"), 0)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Four signs. The keypoints distinguish up from down, and the video red from blue."""
    directory, random = tmp_path_factory.mktemp("pairs"), np.random.default_rng(0)
    rows = ["path\tvideo\tlabel"]
    for i in range(12):
        clip = random.uniform(200, 260, (21, 2)) + np.arange(20)[:, None, None] * [0, 8 if i % 2 else -8]
        np.save(directory / f"{i}.npy", clip)
        write_video(
            directory / f"{i}.mp4", drifting(20, seed=i) * ([1, 0.3, 0.1] if i // 2 % 2 else [0.1, 0.3, 1])
        )
        rows.append(f"{i}.npy\t{i}.mp4\t{'down' if i % 2 else 'up'}-{'red' if i // 2 % 2 else 'blue'}")
    (directory / "all.tsv").write_text("\n".join(rows))
    write_json(directory / "tiny.json", TINY)
    return directory


def train_model(pairs, model, *options, data="all.tsv", epochs=60):
    run("train", pairs / data, "--out", model, "--config", pairs / "tiny.json", "--epochs", epochs, *options)
    return model


@torch.no_grad()
def compute_reference_embeddings(directory, windows):
    """A window's embedding is that of the mean of its preprocessed pictures."""
    processor = ViTImageProcessor.from_pretrained(directory)
    pixels = torch.stack(
        [processor(list(window), return_tensors="pt").pixel_values.mean(0) for window in windows]
    )
    return (
        ViTModel.from_pretrained(directory, add_pooling_layer=False)(pixels).last_hidden_state[:, 0].numpy()
    )


def run_embed(directory, video, tmp_path, *options):
    run("embed", directory, video, tmp_path / "out.npy", *options)
    return np.load(tmp_path / "out.npy")


def test_the_published_vit_matches_transformers_on_real_frames(tmp_path):
    video = real_data("video") / "colours" / "00.mp4"
    directory = snapshot_download("google/vit-base-patch16-224", allow_patterns=["*.json", "*.safetensors"])
    expected = compute_reference_embeddings(directory, pictures_of(video, 480, 640)[:1, None])
    assert abs(run_embed(directory, video, tmp_path, "--stride", 64) - expected).max() < 1e-3


@pytest.mark.parametrize(
    ("frames", "window", "stride"), [(1, 1, 1), (11, 1, 1), (35, 8, 4), (3, 8, 4), (31, 2, 5)]
)
def test_windows_match_transformers(vit, tmp_path, frames, window, stride):
    video = write_video(
        tmp_path / "a.mp4", drifting(frames, 22, 70), "-pix_fmt", "yuv420p", "-colorspace", "bt709"
    )
    pictures = pictures_of(video, 22, 70)
    starts = range(0, max(frames - window, 0) + 1, stride)
    expected = compute_reference_embeddings(
        vit, [pictures[np.minimum(np.arange(window) + t, frames - 1)] for t in starts]
    )
    np.testing.assert_allclose(
        run_embed(vit, video, tmp_path, "--window", window, "--stride", stride), expected, atol=2e-5
    )


def copy_vit(vit, directory, **preprocessing):
    path = shutil.copytree(vit, directory) / "preprocessor_config.json"
    write_json(path, json.loads(path.read_text()) | preprocessing)
    return directory


@pytest.mark.parametrize(
    "preprocessing",
    [
        {"rescale_factor": 1 / 127.5},
        {"do_rescale": False, "image_mean": [120, 110, 100], "image_std": 60},
        {"do_rescale": None, "rescale_factor": None, "image_mean": 128, "image_std": 64},
        {"do_normalize": False},
        {"do_center_crop": None, "crop_size": None, "image_mean": 0.3, "image_std": 0.2, "size": 32},
        {"image_mean": None, "image_std": None, "resample": None, "size": [32, 32]},
        {"resample": 3},
    ],
    ids=str,
)
def test_preprocessing_matches_transformers(vit, tmp_path, preprocessing):
    directory = copy_vit(vit, tmp_path / "vit", **preprocessing)
    video = write_video(tmp_path / "a.mp4", drifting(2, 22, 70) // 128 * 255, "-pix_fmt", "yuv420p")
    expected = compute_reference_embeddings(directory, pictures_of(video, 22, 70)[:, None])
    np.testing.assert_allclose(run_embed(directory, video, tmp_path), expected, atol=2e-5)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("do_center_crop", True),
        ("resample", 0),
        ("size", 64),
        ("size", {"shortest_edge": 32}),
        ("rescale_factor", None),
        ("image_mean", [0.5, 0.5]),
        ("image_std", 0),
    ],
)
def test_unsupported_preprocessing_is_rejected(pairs, vit, tmp_path, key, value):
    directory = copy_vit(vit, tmp_path / "vit", **{key: value})
    assert_rejected(["embed", directory, pairs / "0.mp4", tmp_path / "out.npy"], f"config.json: {key}")


def test_null_safetensors_metadata_is_read(pairs, vit, tmp_path):
    path = copy_vit(vit, tmp_path / "vit") / "model.safetensors"
    content = path.read_bytes()
    header_end = 8 + struct.unpack_from("<Q", content)[0]
    header = json.dumps(json.loads(content[8:header_end]) | {"__metadata__": None}).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + content[header_end:])
    expected = run_embed(vit, pairs / "0.mp4", tmp_path)
    assert np.array_equal(run_embed(path.parent, pairs / "0.mp4", tmp_path), expected)


def test_model_keeps_the_rescale_factor_of_its_training(pairs, vit, tmp_path):
    rescaled = copy_vit(vit, tmp_path / "vit", rescale_factor=0.02)
    model = train_model(pairs, tmp_path / "default", "--views", "rgb", "--vit", vit, epochs=2)
    predict = ["predict", model, pairs / "0.mp4"]
    assert report(*predict, "--vit", rescaled) == report(*predict)
    model = train_model(pairs, tmp_path / "rescaled", "--views", "rgb", "--vit", rescaled, epochs=2)
    assert_rejected(["predict", model, pairs / "0.mp4", "--vit", vit], "not the vision")


@pytest.mark.parametrize(
    ("views", "frozen", "top1"), [("both", True, 1), ("both", False, 1), ("rgb", True, 0.5)]
)
def test_each_view_contributes_to_accuracy(pairs, vit, tmp_path, views, frozen, top1):
    model = train_model(pairs, tmp_path / "model", "--views", views, *(["--vit", vit] if frozen else []))
    assert report("eval", model, pairs / "all.tsv")["top1"] >= top1
    inputs = [pairs / "3.npy", "--video", pairs / "3.mp4"] if views == "both" else [pairs / "3.mp4"]
    assert report("predict", model, *inputs)["label"].endswith("down-red" if views == "both" else "red")


@torch.no_grad()
def test_fusion_matches_pytorch(pairs, vit, tmp_path):
    model = train_model(
        pairs, tmp_path / "model", "--model", "cslr", "--views", "both", "--vit", vit, epochs=3
    )
    net, nn = torch.nn.Module(), torch.nn
    fingers = [(0 if j % 4 == 1 else j - 1, j) for j in range(1, 21)]
    net.input_norm, net.am3d = nn.BatchNorm1d(210), WindowGcn(10, 12, 12, 8, 4, 0, False, fingers)
    net.rgb = nn.ModuleDict({"norm": nn.BatchNorm1d(24), "project": nn.Linear(24, 16)})
    net.skeleton, net.fuse, net.head = nn.Linear(21 * 12, 16), nn.Linear(32, 32), nn.Linear(32, 5)
    layer = nn.TransformerEncoderLayer(32, 2, 128, batch_first=True, norm_first=True)
    net.encoder = nn.TransformerEncoder(layer, 1, nn.LayerNorm(32), enable_nested_tensor=False)
    net.eval().load_state_dict(load_file(model))

    x = torch.randn(2, 19, 210 + 24)
    joints = net.am3d(normalise_input(net.input_norm, x[..., :210].unflatten(2, (21, 10))))
    rgb = net.rgb.norm(nn.functional.avg_pool1d(x[..., 210:].transpose(1, 2), 8, 4)).transpose(1, 2)
    fused = net.fuse(
        torch.cat([net.skeleton(joints.permute(0, 2, 3, 1).flatten(2)), net.rgb.project(rgb)], 2)
    ).relu()
    expected = net.head(net.encoder(fused + sinusoids(*fused.shape[1:]).float()))
    np.save(tmp_path / "x.npy", x[:, :, None].numpy())
    run("forward", model, tmp_path / "x.npy", tmp_path / "y.npy")
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, atol=1e-4)
    assert report("eval", model, pairs / "all.tsv", "--stitch", 5)["words"] >= 5


def test_features_are_cached_by_content_and_tied_to_their_transformer(pairs, vit, tmp_path):
    shutil.copytree(vit, tmp_path / "old" / "vit")
    cache = ["--cache", tmp_path / "cache"]
    train_model(pairs, tmp_path / "old" / "model", "--vit", tmp_path / "old" / "vit", *cache, epochs=2)
    model = (tmp_path / "old").rename(tmp_path / "moved") / "model"
    files = sorted((tmp_path / "cache").iterdir())
    times = [os.stat(file).st_mtime_ns for file in files]
    expected = report("eval", model, pairs / "all.tsv", "--cache", "")
    files[0].write_bytes(b"damaged")
    assert report("eval", model, pairs / "all.tsv", *cache) == expected
    assert len(files) == 12 and [os.stat(file).st_mtime_ns for file in files[1:]] == times[1:]
    assert_rejected(
        ["eval", model, pairs / "all.tsv", "--vit", make_tiny_vit(tmp_path / "other", 1)],
        "other",
        "not the vision",
    )
    shutil.rmtree(tmp_path / "moved" / "vit")
    assert_rejected(["eval", model, pairs / "all.tsv"], "--vit")


def test_cache_size_is_limited_under_concurrent_use(pairs, vit, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    model = train_model(pairs, tmp_path / "model", "--vit", vit, "--cache", cache, epochs=2)
    evaluate = ["eval", model, pairs / "all.tsv", "--cache", cache, "--threads", 1]
    expected = report(*evaluate)
    monkeypatch.setenv("KINEGRAPH_CACHE_BYTES", str(3 * next(cache.iterdir()).stat().st_size))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: report(*evaluate), range(4))) == [expected] * 4
    assert 1 <= len(list(cache.iterdir())) <= 3
    monkeypatch.setenv("KINEGRAPH_CACHE_BYTES", "4 GB")
    assert_rejected(evaluate, "KINEGRAPH_CACHE_BYTES")


def test_video_is_required_and_must_match_clip_length(pairs, signs, tmp_path):
    model = train_model(
        pairs,
        tmp_path / "model",
        "--model",
        "multiview-signs",
        "--views",
        "skeleton",
        "--keyframes",
        "video",
        epochs=1,
    )
    run("predict", model, pairs / "0.npy", "--video", pairs / "0.mp4")
    assert_rejected(["predict", model, pairs / "0.npy"], model, "--video")
    assert_rejected(["stream", model], model, "video")
    for frames in 19, 21:
        video = write_video(tmp_path / "other.mp4", drifting(frames))
        assert_rejected(
            ["predict", model, pairs / "0.npy", "--video", video], video, f"{frames} frames", "has 20"
        )
    assert_rejected(
        ["train", signs / "all.tsv", "--out", tmp_path / "m", "--views", "both"], "line 2", "video column"
    )


def test_video_directory_trains_rgb_model(pairs, tmp_path):
    for i in range(8):
        (directory := tmp_path / "videos" / ("red" if i // 2 % 2 else "blue")).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(pairs / f"{i}.mp4", directory)
    assert report("info", tmp_path / "videos")["labels"] == {"blue": 4, "red": 4}
    model = train_model(pairs, tmp_path / "model", data=tmp_path / "videos")
    assert [report("predict", model, pairs / f"{i}.mp4")["label"] for i in (9, 10)] == ["blue", "red"]
