"""FFmpeg's command for a video, and its feeding."""

import contextlib
from collections.abc import Iterable
from fractions import Fraction

import matroska
from codec import Encoding
from process import FFMPEG, Process, pipe

from video import Frame, Video

# Without -xerror, FFmpeg reports success on a full disk.
ENCODER = [*FFMPEG, "-xerror", "-y", "-copyts"]
PIPED_FRAMES = ["-f", "matroska", "-i", "pipe:0"]
# AYUV64 has no FourCC, so it arrives as RGBA64.
UNPACK_AYUV = "format=gbrap16le,mergeplanes=format=yuva444p16le:map0p=0:map1p=1:map2p=3:map3p=2"


def unpacking(video: Video) -> list[str]:
    """Filters for frames that come through the pipe."""
    return [UNPACK_AYUV] if video.pixel_format.gstreamer == "AYUV64" else []


def video_options(video: Video, encoding: Encoding, first_filters: list[str]) -> list[str]:
    target = encoding.video
    fields = {"p": "prog", "t": "tff", "b": "bff"}[target.field_order[0]]
    filters = [
        *first_filters,
        video.conversion(target, encoding.pixel_format),
        *encoding.filters,
        f"{target.colour.setparams()}:field_mode={fields}",
        f"setsar={target.aspect}:max=65535",
    ]
    options = ["-map", "0:v", "-vf", ",".join(filters), *encoding.options, "-field_order", target.field_order]
    options += ["-color_range", target.colour.range]
    return options + ["-chroma_sample_location", target.chroma_location] * (target.chroma != 444)


def constant_rate(rate: Fraction) -> list[str]:
    return ["-fps_mode", "cfr", "-r", str(rate)]


def variable_rate(timescale: int) -> list[str]:
    # With B-frames, FFmpeg 5 can end an MP4's edit list before its last frames.
    return ["-fps_mode", "passthrough", "-enc_time_base:v", f"1/{timescale}", "-bf", "0"]


def encode(purpose: str, command: list[str], video: Video, frames: Iterable[Frame]) -> None:
    """Runs a command whose first input is `PIPED_FRAMES`."""
    reader, writer = pipe()
    with reader:
        encoder = Process(purpose, command, stdin=reader)
    with encoder:
        # The pipe breaks when the encoder has failed, and it will say why.
        with contextlib.suppress(BrokenPipeError), writer:
            matroska.write(writer, video, frames)
        encoder.finish()
