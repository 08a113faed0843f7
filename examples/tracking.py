"""Wraps MediaPipe Holistic to produce kinegraph's layout. Used by video_to_clips.py and live.py."""

import numpy as np
from mediapipe.python.solutions.holistic import Holistic

BODY, HAND = 33, 21
POINTS = BODY + 2 * HAND


class Tracker:
    """Tracks one signer through the frames of one video."""

    def __init__(self) -> None:
        self.holistic = Holistic()

    def close(self) -> None:
        self.holistic.close()

    def keypoints(self, rgb: np.ndarray) -> np.ndarray:
        """[75, 3]: the body, the left hand and the right hand; x and y in pixels, and a confidence."""
        results, (height, width) = self.holistic.process(np.ascontiguousarray(rgb)), rgb.shape[:2]
        points = np.full((POINTS, 3), np.nan, np.float32)
        parts = results.pose_landmarks, results.left_hand_landmarks, results.right_hand_landmarks
        for offset, part in zip((0, BODY, BODY + HAND), parts, strict=True):
            # Normalised coordinates would distort the aspect ratio. Estimates for joints outside the image
            # still indicate a lowered arm, so every point gets confidence 1.
            for i, point in enumerate(part.landmark if part else ()):
                points[offset + i] = point.x * width, point.y * height, 1
        return points
