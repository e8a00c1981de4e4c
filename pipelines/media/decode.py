"""The one way in: FFmpeg decodes a source to raw frames, each with its time."""

import re
from bisect import bisect_right
from collections.abc import Generator

import alpha
from colour import LINEAR_TO_SRGB
from layout import packed_size
from process import FFMPEG, Failure, Process, pipe, warn
from source import Source

from video import SECOND, Frame, Video


def decode(source: Source, video: Video, start: int, premultiplied: bool) -> Generator[Frame, None, None]:
    """Frames as `video` describes them, from `start` or somewhat earlier. Each lasts until the next."""
    previous = None
    for time, pixels in _timed_pixels(source, video, start, premultiplied):
        if not previous and time > start > 0:
            raise Failure(f'cannot read "{source.name}": FFmpeg cannot seek to {start // SECOND} seconds')
        if previous:
            # Some cameras repeat a timestamp, and no container takes that.
            time = max(time, previous[0] + 1_000_000)
            yield Frame(previous[0], time - previous[0], previous[1])
        previous = time, pixels
    if not previous:
        raise Failure(f'cannot read "{source.name}": it has no frames')
    yield Frame(previous[0], None if source.is_still else source.timeline.last_duration, previous[1])


def _timed_pixels(
    source: Source, video: Video, start: int, premultiplied: bool
) -> Generator[tuple[int, bytes], None, None]:
    timeline = source.timeline
    command = [*FFMPEG, "-copyts", *source.decoder, *([] if source.is_transport else ["-xerror"])]
    skipped = max(bisect_right(timeline.times, start) - 2, 0)
    if source.first_number is not None:
        command += ["-framerate", "1", "-start_number", str(skipped)]
    elif (seek_point := timeline.seek_point(start)) is not None:
        command += ["-noaccurate_seek", "-seek_timestamp", "1", "-ss", f"{float(seek_point):.6f}"]

    # Raw video has no timestamps, so a filter prints each frame's just before the frame leaves.
    (frames, frames_end), (stamps, stamps_end) = pipe(), pipe()
    filters = [
        f"metadata=delete,metadata=add:key=k:value=v,metadata=print:direct=1:file='pipe\\:{stamps_end.fileno()}'",
        *_code_values(source, premultiplied),
        source.video.conversion(video, video.pixel_format.ffmpeg),
    ]
    command += ["-i", source.link, "-filter_complex", source.stream + ",".join(filters)]
    command += ["-an", "-fps_mode", "passthrough", "-bsf:v", "setts=ts=N", "-f", "rawvideo", "-"]
    purpose, size = f'cannot read "{source.name}"', packed_size(video.planes)
    with frames_end, stamps_end:
        decoder = Process(purpose, command, stdout=frames_end, inherited=[stamps_end])
    with decoder, frames, stamps:
        timestamps = (int(match[1]) for line in stamps if (match := re.search(rb" pts:(-?\d+)", line)))
        while len(pixels := frames.read(size)) == size:
            if (timestamp := next(timestamps, None)) is None:
                raise Failure(f"{purpose}: a frame has no time")
            if source.first_number is None:
                yield max(timeline.time(timestamp * timeline.time_base), 0), pixels
            else:
                yield timeline.times[skipped + timestamp], pixels
        decoder.finish()
        if not start and decoder.complaints():
            warn(f'"{source.name}" may be damaged: {decoder.complaints()}')


def _code_values(source: Source, premultiplied: bool) -> list[str]:
    """Filters that give sRGB from linear light, with straight alpha unless the elements expect otherwise."""
    curve = [LINEAR_TO_SRGB] * source.is_linear
    if source.is_premultiplied:
        return [alpha.unpremultiply(), *curve, *[alpha.PREMULTIPLY] * premultiplied]
    return ["format=gbrp16le", *curve] if curve else []
