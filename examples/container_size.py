"""The size in bytes that a video container's headers declare, as in kinegraph's io/container_size.hpp."""

import re
from mmap import ACCESS_READ, mmap
from pathlib import Path


def read_matroska_size(data: mmap) -> int:
    end = 0
    for element_id in b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67":  # the EBML header, then the segment
        width = 9 - int.from_bytes(data[end + 4 : end + 5], "big").bit_length()
        mask = (1 << 7 * width) - 1
        length = int.from_bytes(data[end + 4 : end + 4 + width], "big") & mask
        if data[end : end + 4] != element_id or length == mask:  # "unknown", as in a live recording
            return 0
        end += 4 + width + length
    return end


def read_avi_size(data: mmap) -> int:
    end = 0
    while data[(offset := end + end % 2) : offset + 4] == b"RIFF":
        length = int.from_bytes(data[offset + 4 : offset + 8], "little")
        if length in (0, 0xFFFFFFFF):  # the muxer could not seek
            return 0
        end = offset + 8 + length
    return end


def read_asf_size(data: mmap) -> int:
    header_size = int.from_bytes(data[16:23], "little")
    data_size = int.from_bytes(data[header_size + 16 : header_size + 23], "little")
    return header_size + data_size if data_size > 50 else 0  # a live recording declares no packets


def read_program_stream_size(data: mmap) -> int:
    start_code, end = re.compile(b"\0\0\1[\xb9-\xff]"), max(len(data) - 256 * 1024, 0)
    while match := start_code.search(data, end):
        header = data[match.start() : match.start() + 14].ljust(14, b"\0")
        if header[3] == 0xB9:  # the end code
            length = 4
        elif header[3] == 0xBA:  # a pack header, of MPEG-2 or MPEG-1
            length = 14 + (header[13] & 7) if header[4] >> 6 == 1 else 12
        else:
            length = 6 + int.from_bytes(header[4:6], "big")
        end = match.start() + length
    return end


def read_transport_stream_size(data: mmap) -> int:
    # A payload can imitate sync bytes, so the alignment of a complete file is tried first.
    for end in range(len(data), len(data) + 204):
        for packet_size, prefix_size in (188, 0), (192, 4), (204, 0):
            offsets = (end - count * packet_size + prefix_size for count in range(1, 9))
            if all(data[offset] == 0x47 for offset in offsets if 0 <= offset < len(data)):
                return end
    return 0


SIZE_READERS = {
    "matroska,webm": read_matroska_size,
    "avi": read_avi_size,
    "asf": read_asf_size,
    "mpeg": read_program_stream_size,
    "mpegts": read_transport_stream_size,
}


def read_container_size(path: Path, demuxer: str) -> int:
    """Returns the size that the file must have at least, or 0 if it declares none."""
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        return SIZE_READERS[demuxer](data) if demuxer in SIZE_READERS else 0
