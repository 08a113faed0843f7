"""Small tables of each arrangement in docs/tables.md."""

import io

import pyarrow.parquet
from writers import format_table

NAMED_POINTS = ["nose_x", "nose_y", "LShoulder_x", "LShoulder_y"]
HAND_VALUES = [j / 64 for j in range(42)]
TABLES: dict[str, tuple[list[str], list[list[object]]]] = {
    "clips": (
        ["label", "sequence_id", "frame", "time", "fps", *NAMED_POINTS],
        [["ab"[i // 3], i // 3, i % 3, i / 4, 25, 1.5, 2.5, i, None] for i in range(6)],
    ),
    "restarts": (["", "glosses", *NAMED_POINTS], [[i % 3, "a b", 1, 2, 3, i] for i in range(6)]),
    "stills": (["image", "class", *NAMED_POINTS], [[f"{9 - i}.jpg", i, 1, 2, 3, 4] for i in range(3)]),
    "blocks": (
        ["frame", "person", "type", "landmark_index", "x", "y", "score"],
        [[0, i // 2 % 2, "pose", 11 * (i % 2), i, 2.5, 1] for i in range(8)],
    ),
    "pandas": (["", *map(str, range(42))], [[i, *HAND_VALUES] for i in range(3)]),
}


def make_text_seeds() -> dict[str, str]:
    return {name: format_table(*table) for name, table in TABLES.items()} | {
        "headerless": "".join(f"{i} a {' '.join(map(str, HAND_VALUES))}\n" for i in range(3)),
        "deeplabcut": "individuals,a,a,b,b\nbodyparts,nose,,nose,\ncoords,x,y,x,y\n0,1,2,3,4\n1,1,2,,\n",
        "commas": "time;nose_x;nose_y\n00:01,5;1,234;1.234,5\n",
    }


def make_parquet_seeds() -> dict[str, bytes]:
    seeds = {}
    for name, (header, rows) in TABLES.items():
        buffer = io.BytesIO()
        table = pyarrow.table([pyarrow.array(column) for column in zip(*rows, strict=True)], names=header)
        pyarrow.parquet.write_table(table, buffer, compression="none", row_group_size=4, store_schema=False)
        seeds[name] = buffer.getvalue()
    return seeds
