"""Converts videos to keypoint clips with MediaPipe, and prints the output paths.

A video yields a clip. A manifest, or a directory of label/video, yields clips and a manifest that also lists
each source video and its frame rate. Videos that are already converted are skipped, so rerun the script to
resume.
"""

import argparse
import csv
import hashlib
import io
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from tqdm import tqdm
from tracking import Tracker
from video_reader import read_frame_rate, read_frames

VIDEOS = {
    ".mp4",
    ".mov",
    ".m4v",
    ".mkv",
    ".webm",
    ".avi",
    ".mpg",
    ".mpeg",
    ".ts",
    ".mts",
    ".wmv",
    ".flv",
    ".3gp",
}
Row = dict[str, str]
READER_VERSION = 2  # increment it when the same video yields other frames, to invalidate cached clips


class ConvertedVideo(NamedTuple):
    clip: Path
    fps: str


def clip_for(video: Path, output_directory: Path) -> Path:
    """Returns a path that hashes the video's path, size and mtime, so other videos never hit the cache."""
    cache_key = f"{video.resolve()!r} {video.stat().st_size} {video.stat().st_mtime_ns} {READER_VERSION}"
    return output_directory / f"{video.stem}-{hashlib.sha256(cache_key.encode()).hexdigest()[:12]}.npy"


def write_whole(path: Path, data: bytes) -> None:
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.part")
    temporary_path.write_bytes(data)
    temporary_path.replace(path)


def convert(video: Path, output_directory: Path) -> ConvertedVideo | str:
    """Returns the clip's path and frame rate, or an error message."""
    try:
        clip, fps = clip_for(video, output_directory), read_frame_rate(video)
        if not clip.exists():
            with closing(Tracker()) as tracker:
                points = np.array([tracker.keypoints(frame) for _, frame in read_frames(video)])
            if np.isnan(points).all():
                raise ValueError("no person detected")
            np.save(data := io.BytesIO(), points)
            write_whole(clip, data.getvalue())
        return ConvertedVideo(clip, f"{fps:g}")
    except (OSError, ValueError, av.FFmpegError) as error:
        return f"{video}: {error}"


def convert_single_video(video: Path, output_directory: Path) -> Path | str:
    result = convert(video, output_directory)
    if isinstance(result, str):
        return result
    print(f"{video}: use its clip with --fps {result.fps}", file=sys.stderr)  # .npy stores no frame rate
    return result.clip


def rows_of_table(table: Path) -> list[Row]:
    data = table.read_bytes()
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    for separator in "\t,;":
        lines = [
            [cell.strip() for cell in line] for line in csv.reader(io.StringIO(text, ""), delimiter=separator)
        ]
        for line_index, header in enumerate([cell.lower() for cell in line] for line in lines):
            if {"path", "video"} & set(header) and {"label", "glosses"} & set(header):
                rows = [
                    dict(zip(header, line + [""] * len(header), strict=False))
                    for line in lines[line_index + 1 :]
                ]
                return [row for row in rows if any(row.values())]
    raise ValueError("no header row with the columns path, and label or glosses")


def rows_of(source: Path) -> list[Row]:
    """Returns the rows of a manifest or directory, each with a `video` path."""
    if source.is_dir():
        videos = [video for video in sorted(source.glob("[!.]*/[!.]*")) if video.suffix.lower() in VIDEOS]
        return [{"label": video.parent.name, "video": str(video)} for video in videos]
    return [
        row | {"video": str(source.parent / (row.get("video") or row.get("path", "")).replace("\\", "/"))}
        for row in rows_of_table(source)
    ]


def convert_all(source: Path, output_directory: Path, jobs: int) -> Iterator[Path | str]:
    rows, converted_rows = rows_of(source), []
    manifest = output_directory / f"{source.resolve().stem}.tsv"
    if not rows:
        raise ValueError("no videos listed")
    if manifest.resolve() == source.resolve():
        raise ValueError("the source manifest would be overwritten; choose another --out")
    with ProcessPoolExecutor(jobs) as pool:
        results = pool.map(convert, [Path(row["video"]) for row in rows], [output_directory] * len(rows))
        for row, result in zip(rows, tqdm(results, source.name, len(rows), unit="video"), strict=True):
            if isinstance(result, str):
                yield result
            else:
                video = os.path.relpath(Path(row["video"]).resolve(), output_directory.resolve())
                columns = {"path": result.clip.name, "video": video, "fps": row.get("fps") or result.fps}
                converted_rows.append({"path": ""} | row | columns)
    if converted_rows:
        table = csv.DictWriter(
            text := io.StringIO(), list(converted_rows[0]), delimiter="\t", lineterminator="\n"
        )
        table.writeheader()
        table.writerows(converted_rows)
        write_whole(manifest, text.getvalue().encode())
        yield manifest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sources", nargs="+", type=Path, help="videos, manifests, or directories of label/video"
    )
    parser.add_argument(
        "--out", type=Path, required=True, help="the output directory for clips and manifests"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="number of parallel jobs")
    args = parser.parse_args()
    manifest_names = [source.resolve().stem for source in args.sources if source.suffix.lower() not in VIDEOS]
    if len(set(manifest_names)) < len(manifest_names):
        parser.error("two sources would give manifests of the same name; give each its own --out")
    args.out.mkdir(parents=True, exist_ok=True)
    status = 0
    for source in args.sources:
        try:
            is_video = source.suffix.lower() in VIDEOS
            results = (
                [convert_single_video(source, args.out)]
                if is_video
                else list(convert_all(source, args.out, args.jobs))
            )
        except (OSError, ValueError, csv.Error) as error:
            results = [f"{source}: {error}"]
        for result in results:
            print(result, file=sys.stderr if isinstance(result, str) else sys.stdout)
            status |= isinstance(result, str)
    return status


if __name__ == "__main__":
    sys.exit(main())
