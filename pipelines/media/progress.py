"""The share of a job that is done, and the time left."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Self

from video import Frame


class Progress:
    """One line that is rewritten on a terminal, and a line for each step in a log."""

    def __init__(self, frames: int) -> None:
        self.frames, self.percent = frames, -1
        self.began = self.shown_at = time.monotonic()
        self.is_terminal = sys.stderr.isatty()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:
            self._show(100, 0)
        if self.is_terminal and self.percent >= 0:
            print(file=sys.stderr)

    def update(self, done: int) -> None:
        now, percent = time.monotonic(), min(100 * done // self.frames, 99)
        if done and now - self.shown_at >= 1 and (self.is_terminal or percent != self.percent):
            self.shown_at = now
            self._show(percent, (now - self.began) * max(self.frames - done, 0) / done)

    def _show(self, percent: int, seconds: float) -> None:
        self.percent = percent
        line = f"{percent:3}% done, {timedelta(seconds=round(seconds))} left"
        print(f"\r{line}\x1b[K" if self.is_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)


def counted(frames: Iterable[Frame], report: Callable[[int], object]) -> Iterator[Frame]:
    for done, frame in enumerate(frames, 1):
        yield frame
        report(done)
