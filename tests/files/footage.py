"""A small clip and overlay, whose every frame differs, as raw pixels."""

import math
import struct
from collections.abc import Callable, Sequence

WIDTH, HEIGHT, FRAMES, RATE = 64, 48, 13, 5

Pixel = Sequence[float]


def _draw(pixel: Callable[[int, int], Pixel]) -> list[Pixel]:
    return [pixel(x, y) for y in range(HEIGHT) for x in range(WIDTH)]


def _scene(index: int) -> list[Pixel]:
    return _draw(lambda x, y: (20 + 3.3 * x, 30 + 4 * y, 20 + 17 * index, 255))


def _disc(index: int) -> list[Pixel]:
    def alpha(x: int, y: int) -> float:
        return 255 * min(max((17 - math.hypot(x - 18 - 2 * index, y - 22)) / 9, 0), 1)

    return _draw(lambda x, y: (230 - 15 * index, 40, 200, alpha(x, y)))


CLIP, OVERLAY = [_scene(index) for index in range(FRAMES)], [_disc(index) for index in range(FRAMES)]


def hard_edged(frames: list[list[Pixel]]) -> list[list[Pixel]]:
    return [[(*pixel[:3], 255) if pixel[3] >= 128 else (0, 0, 0, 0) for pixel in frame] for frame in frames]


def greyed(frames: list[list[Pixel]]) -> list[list[Pixel]]:
    return [[(red, red, red, alpha) for red, _, _, alpha in frame] for frame in frames]


def over(top: list[Pixel], bottom: list[Pixel]) -> list[Pixel]:
    return [
        [b[c] + (t[c] - b[c]) * t[3] / 255 for c in range(3)] + [255]
        for t, b in zip(top, bottom, strict=True)
    ]


def rgba(frames: list[list[Pixel]]) -> bytes:
    return bytes(round(value) for frame in frames for pixel in frame for value in pixel)


def linear_planes(frames: list[list[Pixel]]) -> bytes:
    """As gbrapf32le, in linear light."""

    def light(code: float) -> float:
        return code / 12.92 if code <= 0.04045 else ((code + 0.055) / 1.055) ** 2.4

    values = [
        light(pixel[c] / 255) if c < 3 else pixel[c] / 255
        for frame in frames
        for c in (1, 2, 0, 3)
        for pixel in frame
    ]
    return struct.pack(f"<{len(values)}f", *values)


def error(got: bytes, wanted: bytes) -> float:
    """The root-mean-square difference."""
    return math.dist(got, wanted) / math.sqrt(len(got))
