"""The pixel formats that FFmpeg and the elements share, and how each of the two lays them out."""

from dataclasses import dataclass
from typing import Literal

Model = Literal["yuv", "rgb", "gray"]
Chroma = Literal[420, 422, 444]


@dataclass(frozen=True)
class Plane:
    row: int
    rows: int
    stride: int
    padded_rows: int


@dataclass(frozen=True)
class PixelFormat:
    ffmpeg: str
    gstreamer: str
    fourcc: bytes
    model: Model
    depth: int
    chroma: Chroma = 444
    alpha: bool = False
    packed: bool = False
    # GStreamer gives some formats' planes an even number of rows.
    even_rows: bool = False

    def planes(self, width: int, height: int, interlaced: bool) -> list[Plane]:
        def plane(samples: int, rows: int, even: bool) -> Plane:
            row = samples * (1 if self.depth == 8 else 2)
            return Plane(row, rows, row + -row % 4, rows + rows % 2 * even)

        full = plane(width * (4 if self.packed else 1), height, self.even_rows)
        if self.packed or self.model == "gray":
            return [full]
        chroma = {
            420: plane((width + 1) // 2, (height + 1) // 2, interlaced),
            422: plane((width + 1) // 2, height, self.even_rows),
            444: full,
        }[self.chroma]
        return [full, chroma, chroma] + [full] * self.alpha


# A picture travels in the first of these that loses nothing.
FORMATS = [
    PixelFormat("yuv420p", "I420", b"I420", "yuv", 8, 420, even_rows=True),
    PixelFormat("yuv422p", "Y42B", b"Y42B", "yuv", 8, 422),
    PixelFormat("yuv444p", "Y444", b"444P", "yuv", 8),
    PixelFormat("yuv420p10le", "I420_10LE", b"Y3\x0b\x0a", "yuv", 10, 420, even_rows=True),
    PixelFormat("yuv422p10le", "I422_10LE", b"Y3\x0a\x0a", "yuv", 10, 422, even_rows=True),
    PixelFormat("yuv444p10le", "Y444_10LE", b"Y3\x00\x0a", "yuv", 10),
    PixelFormat("yuv420p12le", "I420_12LE", b"Y3\x0b\x0c", "yuv", 12, 420, even_rows=True),
    PixelFormat("yuv422p12le", "I422_12LE", b"Y3\x0a\x0c", "yuv", 12, 422, even_rows=True),
    PixelFormat("yuv444p12le", "Y444_12LE", b"Y3\x00\x0c", "yuv", 12),
    PixelFormat("yuva420p", "A420", b"Y4\x0b\x08", "yuv", 8, 420, alpha=True, even_rows=True),
    PixelFormat("yuva444p10le", "A444_10LE", b"Y4\x00\x0a", "yuv", 10, alpha=True, even_rows=True),
    PixelFormat("ayuv64le", "AYUV64", b"RBA\x40", "yuv", 16, alpha=True, packed=True),
    PixelFormat("rgba", "RGBA", b"RGBA", "rgb", 8, alpha=True, packed=True),
    PixelFormat("gbrp10le", "GBR_10LE", b"G3\x00\x0a", "rgb", 10),
    PixelFormat("gbrp12le", "GBR_12LE", b"G3\x00\x0c", "rgb", 12),
    PixelFormat("rgba64le", "RGBA64_LE", b"RBA\x40", "rgb", 16, alpha=True, packed=True),
    PixelFormat("gray", "GRAY8", b"Y800", "gray", 8),
    PixelFormat("gray16le", "GRAY16_LE", b"Y1\x00\x10", "gray", 16),
]


def packed_size(planes: list[Plane]) -> int:
    return sum(plane.row * plane.rows for plane in planes)


def padded_size(planes: list[Plane]) -> int:
    return sum(plane.stride * plane.padded_rows for plane in planes)


def pad(frame: bytes, planes: list[Plane]) -> bytes:
    """From FFmpeg's layout to GStreamer's."""
    if len(frame) == padded_size(planes):
        return frame
    parts, start = [], 0
    for plane in planes:
        gap, end = bytes(plane.stride - plane.row), start + plane.row * plane.rows
        parts += [frame[row : row + plane.row] + gap for row in range(start, end, plane.row)]
        parts.append(bytes(plane.stride * (plane.padded_rows - plane.rows)))
        start = end
    return b"".join(parts)


def unpad(frame: bytes, planes: list[Plane]) -> bytes:
    """From GStreamer's layout to FFmpeg's."""
    if len(frame) == packed_size(planes):
        return frame
    parts, start = [], 0
    for plane in planes:
        end = start + plane.stride * plane.rows
        parts += [frame[row : row + plane.row] for row in range(start, end, plane.stride)]
        start += plane.stride * plane.padded_rows
    return b"".join(parts)
