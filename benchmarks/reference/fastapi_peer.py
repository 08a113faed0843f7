"""SLR-Net on ONNX Runtime behind FastAPI, with less preprocessing than kinegraph does. serve.py starts it."""

import io
import os

import numpy as np
import onnxruntime
from fastapi import FastAPI, Request

FRAMES = int(os.environ["PEER_FRAMES"])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # there is a worker for each core
session = onnxruntime.InferenceSession(os.environ["PEER_MODEL"], options)
app = FastAPI()


@app.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/v1/predict")
async def predict(request: Request) -> dict[str, list[int] | list[float]]:
    clip = np.nan_to_num(np.load(io.BytesIO(await request.body()))[..., :2])
    clip = clip[np.linspace(0, len(clip) - 1, FRAMES).round().astype(int)]
    clip = (clip - clip[:, 5].mean(0)) / np.linalg.norm(clip[:, 6] - clip[:, 7], axis=1).mean()
    logits = session.run(None, {"x": clip[None]})[0][0]
    shares, top = np.exp(logits - logits.max()), np.argsort(-logits)[:5]
    return {"labels": top.tolist(), "probabilities": (shares[top] / shares.sum()).tolist()}
