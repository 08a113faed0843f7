"""A synthetic signer, and writers for each pose estimator's file format. They follow the formats'
specifications, independently of kinegraph's layout tables."""

import io
import json
import struct

import numpy as np

WIDTH, HEIGHT = 640, 480
BODY = {
    "nose": (0, -55), "left_eye": (9, -66), "right_eye": (-9, -66),
    "left_ear": (20, -60), "right_ear": (-20, -60),
    "neck": (0, 0), "left_shoulder": (50, 0), "right_shoulder": (-50, 0), "left_elbow": (65, 75),
    "right_elbow": (-65, 75), "left_wrist": (40, 50), "right_wrist": (-30, 10),
}  # fmt: skip


def pair_sides(*names, first="left"):
    order = ["left", "right"] if first == "left" else ["right", "left"]
    return [f"{side}_{name}" for name in names for side in order]


ARMS = ["right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist"]
BODY_25 = ["nose", "neck", *ARMS, *[None] * 7, *pair_sides("eye", "ear", first="right"), *[None] * 6]
COCO_18 = ["nose", "neck", *ARMS, *[None] * 6, *pair_sides("eye", "ear", first="right")]
COCO_17 = ["nose", *pair_sides("eye", "ear", "shoulder", "elbow", "wrist"), *[None] * 6]
MEDIAPIPE = ["nose", None, "left_eye", None, None, "right_eye", None, *pair_sides("ear"), None, None]
MEDIAPIPE += [*pair_sides("shoulder", "elbow", "wrist"), *[None] * 16]
FINGERS = ["wrist", "thumb_cmc", "thumb_mcp", "thumb_ip", "thumb_tip"] + [
    f"{finger}_{joint}"
    for finger in ("index_finger", "middle_finger", "ring_finger", "pinky")
    for joint in ("mcp", "pip", "dip", "tip")
]


class Signer:
    """Parts are [frames, points, 2], in pixels."""

    def __init__(self, frames=6, centre=(320, 200), scale=1.0):
        self.frames, self.centre = frames, np.array(centre)
        wrist_motion = np.sin(np.arange(frames) / 2)[:, None] * [12, 20]
        self.joints = {
            name: self.centre + scale * (np.tile(point, (frames, 1)) + wrist_motion * (name == "right_wrist"))
            for name, point in BODY.items()
        }
        fingers = [((f - 2) * (3 + k), -(12 + 6 * k)) for f in range(5) for k in range(1, 5)]
        hand = scale * np.array([(0, 0), *fingers])
        self.left, self.right = (self.joints[f"{side}_wrist"][:, None] + hand for side in ("left", "right"))

    def body(self, names):
        placeholder = np.tile(self.centre + [3, 150], (self.frames, 1))
        return np.stack([self.joints.get(name, placeholder) for name in names], 1)

    def face(self, points):
        return self.joints["nose"][:, None] + np.random.default_rng(0).uniform(-15, 15, (points, 2))

    def slr52(self):
        return np.concatenate([self.body(list(BODY)[:10]), self.left, self.right], 1)

    def holistic(self, order="pose face left right", face=468, body_width=3, width=3):
        """Normalised coordinates, a signed depth, and a visibility that is 0 except for the body."""
        parts = {
            "pose": self.body(MEDIAPIPE),
            "face": self.face(face),
            "left": self.left,
            "right": self.right,
        }
        return [
            append_channels(parts[name] / [WIDTH, HEIGHT], -0.1, 0.9 * (name == "pose"))[
                ..., : body_width if name == "pose" else width
            ]
            for name in order.split()
        ]

    def openpose(self, t, names=BODY_25, suffix="_2d"):
        parts = {
            "pose": self.body(names),
            "face": self.face(70),
            "hand_left": self.left,
            "hand_right": self.right,
        }
        return {
            f"{name}_keypoints{suffix}": append_channels(part[t], 1.05).ravel().tolist()
            for name, part in parts.items()
        }

    def wholebody(self):
        return np.concatenate([self.body(COCO_17 + [None] * 6), self.face(68), self.left, self.right], 1)

    def mmpose(self):
        return [
            {"frame_id": t, "instances": [{"keypoints": frame.tolist(), "keypoint_scores": [0.8] * 133}]}
            for t, frame in enumerate(self.wholebody())
        ]

    def alphapose(self):
        body = self.body(COCO_17 + [None, "neck"] + [None] * 7)
        points = append_channels(np.concatenate([body, self.face(68), self.left, self.right], 1), 0.7)
        return [
            {"image_id": f"{t}.jpg", "keypoints": frame.ravel().tolist()} for t, frame in enumerate(points)
        ]

    def pose_components(self):
        names = [(name or "other").upper() for name in MEDIAPIPE]
        return [
            ("POSE_LANDMARKS", names, self.body(MEDIAPIPE)),
            ("FACE_LANDMARKS", list(map(str, range(5))), self.face(5)),
            ("LEFT_HAND_LANDMARKS", FINGERS, self.left),
            ("RIGHT_HAND_LANDMARKS", FINGERS, self.right),
            ("POSE_WORLD_LANDMARKS", names, self.body(MEDIAPIPE) / 500),
        ]

    def columns(self, name):
        """Returns a wide table's columns, named by `name(part, index, joint_name, axis)`."""
        parts = {
            "pose": (self.body(MEDIAPIPE), MEDIAPIPE),
            "left_hand": (self.left, FINGERS),
            "right_hand": (self.right, FINGERS),
        }
        return {
            name(part, i, joint or f"foot{i}", axis): points[:, i, k]
            for part, (points, joints) in parts.items()
            for i, joint in enumerate(joints)
            for k, axis in enumerate("xy")
        }

    def long_rows(self):
        parts = zip(
            ["face", "left_hand", "pose", "right_hand"], self.holistic("face left pose right"), strict=True
        )
        return [
            [t + 83, part, i, *points[t, i]]
            for part, points in parts
            for t in range(self.frames)
            for i in range(points.shape[1])
        ]


def append_channels(points, *values):
    return np.concatenate([points, np.broadcast_to(values, (*points.shape[:-1], len(values)))], -1)


def format_table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


def format_wide_table(columns, separator=","):
    return format_table(columns, zip(*columns.values(), strict=True), separator)


def encode_pose_file(components, version, fps=25):
    def encode_string(text):
        return struct.pack("<H", len(text)) + text.encode()

    out = struct.pack("<f4H", version, WIDTH, HEIGHT, 0, len(components))
    for name, names, _ in components:
        out += (
            encode_string(name)
            + encode_string("XYC")
            + struct.pack("<3H", len(names), 1, 1)
            + b"".join(map(encode_string, names))
            + bytes(10)
        )
    points = np.concatenate([part for *_, part in components], 1).astype("<f4")
    if version == 0:
        frames = (
            struct.pack("<Hh", 1, -1) + append_channels(frame, 1).astype("<f4").tobytes() for frame in points
        )
        return out + struct.pack("<2H", fps, len(points)) + b"".join(frames)
    out += (
        struct.pack("<3H", fps, len(points) % 65536, 1)
        if version == 0.1
        else struct.pack("<fIH", fps, len(points), 1)
    )
    return out + points.tobytes() + np.ones(points.shape[:2], "<f4").tobytes()


def encode_npz(**arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def flatten_parts(parts):
    return np.concatenate([part.reshape(len(part), -1) for part in parts], 1)


def save(path, content):
    """Writes `content` according to its type. A dict with int keys becomes a directory of frame files."""
    if isinstance(content, dict) and all(isinstance(key, int) for key in content):
        path.mkdir()
        for number, frame in content.items():
            save(
                path
                / (
                    f"{number}.npy" if isinstance(frame, np.ndarray) else f"take2_{number:012}_keypoints.json"
                ),
                frame,
            )
    elif isinstance(content, np.ndarray):
        np.save(path, content)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def every_format(signer):
    frames = range(signer.frames)
    numbered = signer.columns(lambda part, i, _, axis: f"{part}_{i}_{axis}")
    named = signer.columns(
        lambda part, _, joint, axis: f"{'' if part == 'pose' else part + '.'}{joint}.{axis}".upper()
    )
    pose, left, right = signer.holistic("pose left right", body_width=4)
    unnamed_values = flatten_parts(signer.holistic("pose left right", body_width=4, width=4))
    return {
        "body25": {t: {"version": 1.3, "people": [signer.openpose(t)]} for t in frames},
        "coco18": {t: {"version": 1.0, "people": [signer.openpose(t, COCO_18, "")]} for t in frames},
        "rows1662": dict(enumerate(flatten_parts(signer.holistic(body_width=4)))),
        "rows2172.npy": flatten_parts(signer.holistic(body_width=4, width=4)),
        "rows258.npy": flatten_parts([pose, left, right]),
        "holistic.npy": np.concatenate(signer.holistic(), 1),
        "kaggle.npy": np.concatenate(signer.holistic("face left pose right"), 1).astype(">f4"),
        "irises.npy": np.asfortranarray(np.concatenate(signer.holistic("face pose left right", 478), 1)),
        "right-first.npy": np.concatenate(signer.holistic("pose face right left"), 1),
        "long.npy": signer.slr52().astype(np.longdouble),
        "mmpose.json": signer.mmpose(),
        "wrapped.JSON": {"meta_info": {}, "instance_info": signer.mmpose()},
        "alphapose.json": signer.alphapose()[::-1],
        "plain.json": {"keypoints": signer.slr52().tolist()},
        "v0.pose": encode_pose_file(signer.pose_components(), 0),
        "v1.pose": encode_pose_file(signer.pose_components(), 0.1),
        "v2.pose": encode_pose_file(signer.pose_components(), 0.2, 29.97),
        "one.npz": encode_npz(clip=signer.slr52(), label="hello", fps=30),
        "scores.npz": encode_npz(
            keypoints=signer.wholebody(),
            scores=np.ones((signer.frames, 133)),
            boxes=np.ones((signer.frames, 4)),
        ),
        "parts.npz": encode_npz(pose=pose, left_hand=left, right_hand=right),
        "numbered.csv": format_wide_table(numbered),
        "shuffled.tsv": format_wide_table(dict(sorted(numbered.items(), reverse=True)), "\t"),
        "axis-first.csv": format_wide_table(signer.columns(lambda part, i, _, axis: f"{axis}_{part}_{i}")),
        "from-one.csv": format_wide_table(
            signer.columns(lambda part, i, _, axis: f"{part.title().replace('_', '')}{i + 1}{axis.upper()}")
        ),
        "short.csv": format_wide_table(
            signer.columns(lambda part, i, _, axis: f"{part[0] + 'h' if '_' in part else part}_{axis}{i}")
        ),
        "named.csv": format_wide_table(named),
        "excel.csv": "\ufeffMy clip\r\n\r\n"
        + format_wide_table(numbered, ";").replace(".", ",").replace("\n", "\r\n")
        + ";;;\r\n",
        "bare.csv": format_table([f"{axis}{i}" for i in range(1, 76) for axis in "xyzv"], unnamed_values),
        "long.csv": format_table(["frame", "type", "landmark_index", "x", "y", "z"], signer.long_rows()),
    }
