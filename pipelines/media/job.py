"""A pipeline's text, and the sources that it names."""

import os
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Self

from probe import probe
from process import Failure
from properties import PROPERTY, check
from source import Source

from video import Video


@dataclass(frozen=True)
class Job:
    # For gst-launch-1.0, with @NAME in place of each source.
    words: list[str]
    # The first is the clip, which gives a file its frames, its times, its tags and its sound.
    sources: dict[str, Source]
    # The clip is taken to 10-bit 4:2:2 before the pipeline.
    ten_bit_422: bool

    @classmethod
    def open(cls, words: list[str], files: dict[str, str], work: Path, ten_bit_422: bool) -> Self:
        check(words)
        return cls(
            words,
            _time_sequences({name: probe(file, work / name) for name, file in files.items()}),
            ten_bit_422,
        )

    @property
    def clip(self) -> Source:
        return next(iter(self.sources.values()))

    @property
    def properties(self) -> dict[str, str]:
        return {match[1]: match[2] for match in map(PROPERTY.fullmatch, self.words) if match}

    @property
    def is_foreground(self) -> bool:
        return self.properties.get("output") == "foreground"

    @property
    def is_premultiplied(self) -> bool:
        return self.properties.get("premultiplied", "").lower() in ("true", "yes", "t", "1")

    def fed(self, source: Source) -> Video:
        """What the pipeline gets of a source."""
        if self.ten_bit_422 and source is self.clip:
            return replace(source.video.as_yuv(422), depth=10, alpha=False)
        return replace(source.video, rate=Fraction(0)) if source.is_still else source.video

    @property
    def result(self) -> Video:
        """What it gives."""
        video = replace(self.fed(self.clip), rate=self.clip.video.rate)
        return video.with_alpha() if self.is_foreground else video

    def files_read(self) -> list[Path]:
        named = [path for key, path in self.properties.items() if re.fullmatch(r"(?!lut).*-location", key)]
        return [*map(Path, named), *(file for source in self.sources.values() for file in source.files)]

    def with_lut(self, path: Path) -> Self:
        """Any `lut-location` goes there instead."""
        words = [f"lut-location={path}" if word.startswith("lut-location=") else word for word in self.words]
        return replace(self, words=words)


def _time_sequences(sources: dict[str, Source]) -> dict[str, Source]:
    """Images have no times, so a sequence has one for each frame of the first movie."""
    movie = next((source for source in sources.values() if source.is_movie), None)
    rate, times = Fraction(25), [0]
    if stated := os.environ.get("FRAMERATE"):
        if not re.fullmatch(r"[1-9]\d*(\.\d+|/[1-9]\d*)?", stated):
            raise Failure(
                f'FRAMERATE is a number of frames a second, such as 24 or 30000/1001, not "{stated}"'
            )
        rate = Fraction(stated)
    elif movie:
        rate = movie.video.rate
        # The packets of interlaced video may be fields.
        if movie is next(iter(sources.values())) and not movie.video.is_interlaced:
            times = movie.timeline.times
    return {
        name: source if source.first_number is None else source.at_rate(rate, times)
        for name, source in sources.items()
    }
