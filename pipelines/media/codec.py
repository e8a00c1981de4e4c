"""What each codec makes of a video."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from colour import SRGB_TO_LINEAR
from process import Failure

from video import Video


@dataclass(frozen=True)
class Encoding:
    title: str
    video: Video
    pixel_format: str
    options: list[str]
    # After the conversion to `pixel_format`.
    filters: list[str] = field(default_factory=list)


def _planar(video: Video) -> str:
    alpha, depth = "a" * video.alpha, f"{video.depth}le" * (video.depth > 8)
    return {"yuv": f"yuv{alpha}{video.chroma}p", "rgb": f"gbr{alpha}p", "gray": "gray"}[video.model] + depth


def _fields(video: Video, flags: str) -> list[str]:
    return ["-flags", flags] if video.is_interlaced else []


def h264(video: Video) -> Encoding:
    # 4:2:0 plays everywhere, but needs an even number of columns, and of rows in each field.
    fits = video.width % 2 == 0 and video.height % (4 if video.is_interlaced else 2) == 0
    video = replace(video.as_yuv(420 if fits else 444), depth=8 if video.depth == 8 else 10, alpha=False)
    # A low rate factor, or the codec would smooth the grain away.
    options = ["-c:v", "libx264", "-crf", "14", "-preset", "veryfast", *_fields(video, "+ildct+ilme")]
    return Encoding("H.264", video, _planar(video), options)


def prores(video: Video) -> Encoding:
    is_4444 = video.alpha or (video.chroma == 444 and video.model != "gray")
    video = replace(video.as_yuv(444 if is_4444 else 422), depth=10)
    # ProRes has no way to say that it is full range.
    video = replace(video, colour=replace(video.colour, range="tv"))
    options = ["-c:v", "prores_ks", "-profile:v", "4444" if is_4444 else "hq", *_fields(video, "+ildct")]
    return Encoding("ProRes", video, _planar(video), options)


def ffv1(video: Video) -> Encoding:
    video = replace(video, depth=video.pixel_format.depth, chroma=video.pixel_format.chroma)
    is_packed = video.model == "rgb" and video.depth == 8
    pixel_format = ("bgra" if video.alpha else "bgr0") if is_packed else _planar(video)
    return Encoding("FFV1", video, pixel_format, ["-c:v", "ffv1", "-g", "1"])


def rgb_images(video: Video) -> Encoding:
    formats = ("rgb24", "rgba") if video.depth == 8 else ("rgb48le", "rgba64le")
    return Encoding("images", video.as_rgb(), formats[video.alpha], [])


def exr_images(video: Video) -> Encoding:
    if video.colour.is_hdr:
        raise Failure("PQ and HLG cannot be written as OpenEXR; try .tif or .png")
    video = replace(video.as_rgb(), depth=16)
    filters = [SRGB_TO_LINEAR, *["premultiply=inplace=1"] * video.alpha]
    video = replace(video, colour=replace(video.colour, transfer="linear"))
    return Encoding("OpenEXR", video, _planar(video), ["-format", "half", "-compression", "zip16"], filters)


def jpeg_images(video: Video) -> Encoding:
    video = replace(video.as_yuv(444), depth=8, alpha=False)
    video = replace(video, colour=replace(video.colour, range="pc", matrix="bt470bg"))
    return Encoding("JPEG", video, "yuvj444p", ["-q:v", "2"])


Codec = Callable[[Video], Encoding]
MOVIES: dict[str, Codec] = {"h264": h264, "prores": prores, "ffv1": ffv1}
IMAGES: dict[str, Codec] = {
    **dict.fromkeys((".png", ".tif", ".tiff", ".dpx"), rgb_images),
    **dict.fromkeys((".jpg", ".jpeg"), jpeg_images),
    ".exr": exr_images,
}
