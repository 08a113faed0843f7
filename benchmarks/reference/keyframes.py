"""Keyframes as docs/video.md describes them, in NumPy or in OpenCV. usage: keyframes.py VIDEO, for OpenCV"""

import sys
from collections.abc import Iterable, Iterator

import numpy as np

LAPLACIAN = np.array([[1, 4, 1], [4, -20, 4], [1, 4, 1]], np.float32)
Measures = tuple[float, float, float]


def entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0].astype(float) / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


def measured_by_numpy(video: np.ndarray) -> Iterator[Measures]:
    """From grey frames, [frames, height, width]."""
    frames = video.astype(int)
    for before, frame in zip([frames[0], *frames], frames, strict=False):
        edges = np.einsum("yxij,ij", np.lib.stride_tricks.sliding_window_view(frame, (3, 3)), LAPLACIAN)
        yield abs(frame - before).sum(), abs(edges).sum() / 6, entropy(np.bincount(frame.ravel()))


def measured_by_opencv(path: str) -> Iterator[Measures]:
    import cv2

    video, before = cv2.VideoCapture(path), None
    while (read := video.read())[0]:
        frame = cv2.cvtColor(read[1], cv2.COLOR_BGR2GRAY)
        sharpness = cv2.norm(cv2.filter2D(frame, cv2.CV_16S, LAPLACIAN)[1:-1, 1:-1], cv2.NORM_L1) / 6
        difference = 0.0 if before is None else cv2.norm(frame, before, cv2.NORM_L1)
        yield difference, sharpness, entropy(cv2.calcHist([frame], [0], None, [256], [0, 256]))
        before = frame


def choose(measures: Iterable[Measures], most: int = 40, share: float = 0.7) -> list[int]:
    difference, sharpness, information = np.array(list(measures)).T
    inner = np.arange(2, len(difference) - 1)
    peaks = inner[(difference[inner] > difference[inner - 1]) & (difference[inner] >= difference[inner + 1])]
    cuts = np.sort(peaks[np.argsort(-difference[peaks], kind="stable")[: most - 1]])
    sharp = sharpness >= share * np.median(sharpness)
    segments = [frames[sharp[frames]] for frames in np.split(np.arange(len(sharp)), cuts)]
    return [int(frames[information[frames].argmax()]) for frames in segments if len(frames)]


if __name__ == "__main__":
    print(choose(measured_by_opencv(sys.argv[1])))
