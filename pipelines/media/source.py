"""An input file, as probing finds it."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Self

from video import SECOND, Video


@dataclass(frozen=True)
class Timeline:
    """When a stream's frames show."""

    # The first frame's timestamp in the file, and where that lies in an output, in seconds.
    first: Fraction
    start: Fraction
    time_base: Fraction
    # The frame rate, if it is constant.
    constant_rate: Fraction | None
    # Each frame's time, in nanoseconds from the first. For a movie these come from the packets,
    # which are not always frames, so the decoder has the last word.
    times: list[int]
    last_duration: int
    # Each key frame's time, and a timestamp at or before it to seek to.
    key_frames: list[tuple[int, Fraction]] = field(default_factory=list)

    def time(self, timestamp: Fraction) -> int:
        """Undoes a container's rounding of a constant rate."""
        seconds, rate = timestamp - self.first, self.constant_rate
        return round((round(seconds * rate) / rate if rate else seconds) * SECOND)

    def seek_point(self, time: int) -> Fraction | None:
        """One key frame early, for open GOPs, and so that a last frame never arrives alone as a still."""
        index = bisect_right(self.key_frames, time, key=lambda key_frame: key_frame[0]) - 2
        return self.key_frames[index][1] if index > 0 else None


@dataclass(frozen=True)
class Source:
    # As the user wrote it, and the files that it stands for.
    name: str
    files: list[Path]
    # FFmpeg would read a pattern or a protocol into the user's name, so it gets a link with a plain one.
    link: str
    video: Video
    timeline: Timeline
    # Of an image sequence.
    first_number: int | None
    decoder: list[str]
    # The filter graph's first steps, which lead to one stream with any alpha in it.
    stream: str
    # As the file has them. `video` describes the frames after decoding to straight sRGB.
    is_linear: bool
    is_premultiplied: bool
    # A transport stream may be cut anywhere, so broken frames at its ends are no fault.
    is_transport: bool
    sound: list[int]
    # An edit list hides more of the sound than primes its decoder.
    is_sound_trimmed: bool
    timecode: str | None

    @property
    def is_still(self) -> bool:
        return len(self.timeline.times) == 1

    @property
    def is_movie(self) -> bool:
        return self.first_number is None and not self.is_still

    def at_rate(self, rate: Fraction, times: list[int]) -> Self:
        """An image sequence, whose frames take these times for as long as they last."""
        count, period = len(self.timeline.times), SECOND / rate
        more = [times[-1] + round(period * index) for index in range(1, count - len(times) + 1)]
        timeline = replace(
            self.timeline, constant_rate=rate, times=times[:count] + more, last_duration=round(period)
        )
        if count < len(times):
            timeline = replace(timeline, last_duration=times[count] - times[count - 1])
        return replace(self, video=replace(self.video, rate=rate), timeline=timeline)
