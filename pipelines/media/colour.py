"""Colour tags, by FFmpeg's names, and their counterparts in GStreamer's caps."""

from dataclasses import dataclass, replace
from typing import Self

# The numbers of GstVideoColorRange, GstVideoColorMatrix and so on. Zero is unknown.
RANGES = {"pc": 1, "tv": 2}
MATRICES = {"gbr": 1, "fcc": 2, "bt709": 3, "smpte170m": 4, "bt470bg": 4, "smpte240m": 5, "bt2020nc": 6}
TRANSFERS = {
    "linear": 1, "bt470m": 4, "bt709": 5, "smpte240m": 6, "iec61966-2-1": 7, "bt470bg": 8, "log100": 9,
    "log316": 10, "bt2020-12": 11, "bt2020-10": 13, "smpte2084": 14, "arib-std-b67": 15, "smpte170m": 16,
}  # fmt: skip
PRIMARIES = {
    "bt709": 1, "bt470m": 2, "bt470bg": 3, "smpte170m": 4, "smpte240m": 5, "film": 6, "bt2020": 7,
    "smpte428": 9, "smpte431": 10, "smpte432": 11, "ebu3213": 12,
}  # fmt: skip
TAGS = {"range": RANGES, "matrix": MATRICES, "transfer": TRANSFERS, "primaries": PRIMARIES}
NAMED_COLORIMETRY = {
    "bt601": "2:4:16:4", "bt709": "2:3:5:1", "smpte240m": "2:5:6:5", "sRGB": "1:1:7:1", "bt2020": "2:6:11:7",
    "bt2020-10": "2:6:13:7", "bt2100-pq": "2:6:14:7", "bt2100-hlg": "2:6:15:7",
}  # fmt: skip


@dataclass(frozen=True)
class Colour:
    range: str
    matrix: str
    transfer: str
    primaries: str

    @property
    def is_hdr(self) -> bool:
        return self.transfer in ("smpte2084", "arib-std-b67")

    def colorimetry(self) -> str:
        return ":".join(str(numbers.get(getattr(self, tag), 0)) for tag, numbers in TAGS.items())

    def changes(self, colorimetry: str) -> dict[str, str]:
        """The tags in which a colorimetry from GStreamer differs."""
        stated = map(int, NAMED_COLORIMETRY.get(colorimetry, colorimetry).split(":"))
        return {
            tag: next((name for name in numbers if numbers[name] == number), "unknown")
            for (tag, numbers), number in zip(TAGS.items(), stated, strict=True)
            if number != numbers.get(getattr(self, tag), 0)
        }

    def as_rgb(self) -> Self:
        return replace(self, range="pc", matrix="gbr")

    def setparams(self) -> str:
        return (
            f"setparams=range={self.range}:colorspace={self.matrix}"
            f":color_trc={self.transfer}:color_primaries={self.primaries}"
        )


def _curve(expression: str) -> str:
    entry = f"'round(maxval*({expression.replace('X', '(val/maxval)')}))'"
    return f"lutrgb=r={entry}:g={entry}:b={entry}"


LINEAR_TO_SRGB = _curve("if(lte(X,0.0031308),12.92*X,1.055*pow(X,1/2.4)-0.055)")
SRGB_TO_LINEAR = _curve("if(lte(X,0.04045),X/12.92,pow((X+0.055)/1.055,2.4))")
