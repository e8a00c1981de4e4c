"""Raw frames as a Matroska stream, which carries each one's time through a pipe to FFmpeg."""

import struct
from collections.abc import Iterable
from typing import BinaryIO

from video import SECOND, Frame, Video

TICK = 1000
# Element ids, as RFC 9559 names them.
EBML, DOC_TYPE, SEGMENT, INFO, TIMESTAMP_SCALE = 0x1A45DFA3, 0x4282, 0x18538067, 0x1549A966, 0x2AD7B1
TRACKS, TRACK_ENTRY, TRACK_NUMBER, TRACK_TYPE, CODEC_ID = 0x1654AE6B, 0xAE, 0xD7, 0x83, 0x86
DEFAULT_DURATION, VIDEO, PIXEL_WIDTH, PIXEL_HEIGHT, FOURCC = 0x23E383, 0xE0, 0xB0, 0xBA, 0x2EB524
CLUSTER, TIMESTAMP, BLOCK_GROUP, BLOCK, BLOCK_DURATION = 0x1F43B675, 0xE7, 0xA0, 0xA1, 0x9B
COLOUR, MASTERING_METADATA = 0x55B0, 0x55D0
LIGHT_LEVELS = {"max_content": 0x55BC, "max_average": 0x55BD}
MASTERING_DISPLAY = {
    "red_x": 0x55D1, "red_y": 0x55D2, "green_x": 0x55D3, "green_y": 0x55D4, "blue_x": 0x55D5, "blue_y": 0x55D6,
    "white_point_x": 0x55D7, "white_point_y": 0x55D8, "max_luminance": 0x55D9, "min_luminance": 0x55DA,
}  # fmt: skip
UNKNOWN_SIZE = 2**56 - 1


def _head(element: int, size: int) -> bytes:
    return element.to_bytes(4).lstrip(b"\0") + (1 << 56 | size).to_bytes(8)


def _element(element: int, *children: bytes) -> bytes:
    return _head(element, sum(map(len, children))) + b"".join(children)


def _number(element: int, value: int) -> bytes:
    return _element(element, value.to_bytes(8))


def _colour(video: Video) -> bytes:
    hdr = video.hdr.items()
    levels = [_number(LIGHT_LEVELS[key], int(value)) for key, value in hdr if key in LIGHT_LEVELS]
    display = [
        _element(MASTERING_DISPLAY[key], struct.pack(">d", value))
        for key, value in hdr
        if key in MASTERING_DISPLAY
    ]
    return _element(COLOUR, *levels, _element(MASTERING_METADATA, *display)) if hdr else b""


def write(pipe: BinaryIO, video: Video, frames: Iterable[Frame]) -> None:
    period = round(SECOND / video.rate)
    size = _number(PIXEL_WIDTH, video.width) + _number(PIXEL_HEIGHT, video.height)
    track = [
        _number(TRACK_NUMBER, 1),
        _number(TRACK_TYPE, 1),
        _element(CODEC_ID, b"V_UNCOMPRESSED"),
        _number(DEFAULT_DURATION, period),
        _element(VIDEO, size, _element(FOURCC, video.pixel_format.fourcc), _colour(video)),
    ]
    pipe.write(_element(EBML, _element(DOC_TYPE, b"matroska")) + _head(SEGMENT, UNKNOWN_SIZE))
    pipe.write(
        _element(INFO, _number(TIMESTAMP_SCALE, TICK)) + _element(TRACKS, _element(TRACK_ENTRY, *track))
    )
    for frame in frames:
        # Each head counts the pixels, which are written last so that they are not copied.
        count = len(frame.pixels)
        block = _head(BLOCK, 4 + count) + b"\x81\0\0\0"
        group = _number(BLOCK_DURATION, round((frame.duration or period) / TICK)) + block
        cluster = (
            _number(TIMESTAMP, round(frame.time / TICK)) + _head(BLOCK_GROUP, len(group) + count) + group
        )
        pipe.write(_head(CLUSTER, len(cluster) + count) + cluster)
        pipe.write(frame.pixels)
