"""What a stream of frames is, whichever program holds it."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Self

from colour import MATRICES, Colour
from layout import FORMATS, Chroma, Model, PixelFormat, Plane

SECOND = 10**9
CHROMA_SITES = {"left": "mpeg2", "center": "jpeg", "topleft": "cosited"}


@dataclass(frozen=True)
class Frame:
    """Times are in nanoseconds from the first frame of the file. A still has no duration."""

    time: int
    duration: int | None
    pixels: bytes


@dataclass(frozen=True)
class Video:
    width: int
    height: int
    aspect: Fraction
    rate: Fraction
    model: Model
    depth: int
    chroma: Chroma
    alpha: bool
    colour: Colour
    chroma_location: str = "unspecified"
    # FFmpeg's: "progressive", or two letters, of which the first is the field that comes first.
    field_order: str = "progressive"
    # The mastering display and the light levels, by ffprobe's names.
    hdr: dict[str, Fraction] = field(default_factory=dict)

    @property
    def pixel_format(self) -> PixelFormat:
        return next(
            shared
            for shared in FORMATS
            if shared.model == self.model
            and shared.depth >= self.depth
            and shared.chroma >= self.chroma
            and shared.alpha >= self.alpha
        )

    @property
    def is_interlaced(self) -> bool:
        return self.field_order != "progressive"

    @property
    def planes(self) -> list[Plane]:
        return self.pixel_format.planes(self.width, self.height, self.is_interlaced)

    @property
    def assumed_colour(self) -> Colour:
        """With the usual range and matrix where the file names none, as GStreamer has them."""
        colour = self.colour
        if self.model == "rgb":
            return colour.as_rgb()
        if colour.range == "unknown":
            colour = replace(colour, range="pc" if self.model == "gray" else "tv")
        if colour.matrix == "gbr" or colour.matrix not in MATRICES:
            colour = replace(colour, matrix="bt709" if self.height > 576 else "smpte170m")
        return colour

    def as_rgb(self) -> Self:
        return replace(self, model="rgb", chroma=444, colour=self.colour.as_rgb())

    def as_yuv(self, chroma: Chroma) -> Self:
        colour = self.colour
        if self.model != "yuv":
            matrix = "bt2020nc" if colour.primaries == "bt2020" else "bt709"
            colour = replace(colour, range="tv", matrix=matrix)
        return replace(self, model="yuv", chroma=chroma, colour=colour)

    def with_alpha(self) -> Self:
        return replace(self.as_rgb() if self.model == "gray" else self, chroma=444, alpha=True)

    def conversion(self, target: "Video", pixel_format: str) -> str:
        """An FFmpeg filter. Left to itself, FFmpeg would take limited range and BT.601."""
        options = [f"scale={target.width}:{target.height}:flags=bicubic+accurate_rnd+full_chroma_int"]
        options.append(f"interl={int(self.is_interlaced)}")
        for end, video in (("in", self), ("out", target)):
            colour = video.assumed_colour
            options.append(f"{end}_range={colour.range}")
            if video.model == "yuv":
                matrix = {"bt470bg": "bt601", "bt2020nc": "bt2020"}.get(colour.matrix, colour.matrix)
                options.append(f"{end}_color_matrix={matrix}")
        return f"{':'.join(options)},format={pixel_format}"

    def caps(self) -> str:
        fields = {
            "format": self.pixel_format.gstreamer,
            "width": self.width,
            "height": self.height,
            "framerate": f"(fraction){self.rate}",
            "pixel-aspect-ratio": f"(fraction){self.aspect}",
            "colorimetry": f"(string){self.assumed_colour.colorimetry()}",
            "interlace-mode": "interleaved" if self.is_interlaced else "progressive",
        }
        if self.is_interlaced:
            fields["field-order"] = "top-field-first" if self.field_order[0] == "t" else "bottom-field-first"
        if self.chroma != 444 and self.chroma_location in CHROMA_SITES:
            fields["chroma-site"] = CHROMA_SITES[self.chroma_location]
        return ",".join(["video/x-raw", *(f"{name}={value}" for name, value in fields.items())])
