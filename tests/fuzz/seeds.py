"""Writes a seed corpus of small valid files for each fuzz target. usage: seeds.py PROGRAM DIRECTORY"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from table_seeds import make_parquet_seeds, make_text_seeds
from writers import Signer, encode_npz, every_format, format_table, save

CONTAINER_MAGICS = [b"\x1aE\xdf\xa3", b"RIFF", b"0&\xb2u", b"\0\0\1\xba", b"G@", b"GIF89a", b"OggS"]
TINY_MODEL_CONFIGS = {
    "isolated": {"width": 2, "joint_width": 2, "strides": [2]},
    "continuous": {"width": 4, "joint_width": 2, "strides": [], "layers": 1},
    "cslr": {"width": 2, "joint_width": 2, "scales": 1, "heads": 1, "layers": 0},
    "slrnet": {"widths": [2], "scales": 1, "window_scales": 1},
    "stgcn": {"widths": [2]},
}


def main(program, output_directory):
    def write_seed(parser_name, name, content):
        (output_directory / parser_name).mkdir(parents=True, exist_ok=True)
        return save(output_directory / parser_name / name, content)

    signer = Signer(2)
    files = every_format(signer) | {
        "frame.json": {"people": [signer.openpose(0), Signer(1, (99, 99)).openpose(0)]}
    }
    files["long.csv"] = format_table(
        ["frame", "type", "landmark_index", "x", "y", "z"], signer.long_rows()[930:]
    )
    for name, content in files.items():
        if parser_name := Path(name).suffix[1:].lower().replace("tsv", "csv"):
            write_seed(parser_name, name, content)
    write_seed(
        "frame", "line", json.dumps({"time": 1, "keypoints": [[300 + j, 200 - j, 1] for j in range(52)]})
    )
    for name, text in make_text_seeds().items():
        write_seed("csv", name, text)
        write_seed("manifest", name, text)
    for name, content in make_parquet_seeds().items():
        write_seed("parquet", name, content)
    body = "72057594037931101 0 1 1 1 1 0 0.1 0.2 2\n25\n" + "".join(
        f"0.{j} 0.{25 - j} 3.5 0\n" for j in range(25)
    )
    write_seed("npy", "people.npy", np.stack([signer.slr52(), Signer(2, (99, 99)).slr52()]))
    write_seed("npz", "timed.npz", encode_npz(keypoints=Signer(4).left, timestamps=[0, 33, 66, 200], fps=30))
    hands = [{"keypoints": hand[0].tolist()} for hand in (signer.left, signer.right)]
    write_seed("json", "hands.json", [{"frame_id": 3, "instances": hands}])
    for index, magic in enumerate(CONTAINER_MAGICS):
        write_seed("container", str(index), magic + bytes(400))
    write_seed("skeleton", "bodies", f"3\n1\n{body}0\n2\n{body}1{body[9:]}")
    write_seed("manifest", "aliases", "Word,FilePath,fps,sequence_id\nne\u0301,a.csv,29.97,1\n")
    write_seed("manifest", "labels", 'Signs\r\n\r\npath;Label;signer\r\na.npy;"say ""hi""";1\r\n')
    write_seed("manifest", "glosses", "path\tglosses\na.npy\tgr\u00fcn b\n".encode("utf-16"))
    (output_directory / "model").mkdir(exist_ok=True)
    for name, sizes in TINY_MODEL_CONFIGS.items():
        skeleton = {"joints": ["a", "b"], "bones": [["a", "b"]]}
        config = save(output_directory / "config.json", json.dumps({"model": sizes, "skeleton": skeleton}))
        options = ["--classes", "2", "--config", config, "--out", output_directory / "model" / name]
        subprocess.run([program, "init", "--model", name, *options], check=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
