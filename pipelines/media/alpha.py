"""The ways of carrying alpha that FFmpeg leaves to its caller."""

import struct
from pathlib import Path

from process import FFMPEG, run

EXTRA_SAMPLES, ASSOCIATED_ALPHA = 338, 1
# Colour under zero alpha is a glow, and stays.
PREMULTIPLY = (
    "split[colour][alpha];[colour]lutrgb=a='if(val,val,maxval)',premultiply=inplace=1[product];"
    "[product][alpha]mergeplanes=format=gbrap16le:map1p=1:map2p=2:map3s=1:map3p=3"
)


def unpremultiply() -> str:
    """FFmpeg 8 and later premultiply a frame first, unless it is marked as premultiplied."""
    has_mark = "alpha_mode" in run("cannot run FFmpeg", [*FFMPEG, "-h", "filter=setparams"])[0]
    return "format=gbrap16le," + "setparams=alpha_mode=premultiplied," * has_mark + "unpremultiply=inplace=1"


def is_premultiplied(codec: str, file: Path) -> bool:
    return codec in ("exr", "svg") or codec == "tiff" and _tiff_tag(file, EXTRA_SAMPLES) == ASSOCIATED_ALPHA


def _tiff_tag(file: Path, wanted: int) -> int | None:
    """The value of a tag that holds one 16-bit number."""
    with file.open("rb") as tiff:
        order = "<" if tiff.read(4).startswith(b"II") else ">"
        tiff.seek(*struct.unpack(f"{order}I", tiff.read(4)))
        (count,) = struct.unpack(f"{order}H", tiff.read(2))
        entries = struct.iter_unpack(f"{order}H6xH2x", tiff.read(12 * count))
        return next((value for tag, value in entries if tag == wanted), None)


def has_auxiliary_alpha(file: Path) -> bool:
    """AVIF keeps alpha as a second image, which older FFmpeg passes over in silence."""
    with file.open("rb") as image:
        head = image.read(1 << 16)
    return head[4:11] == b"ftypavi" and b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha" in head
