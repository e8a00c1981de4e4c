"""Runs a job in gst-launch-1.0, with a pipe from each source's decoder."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, dropwhile, takewhile
from typing import BinaryIO

import gdp
from decode import decode
from job import Job
from process import Failure, Process, pipe
from properties import quoted

from video import Frame, Video

FOREVER = 2**63


class Pipeline(Process):
    """The job from `start` to `end` on the clip's timeline, in nanoseconds. `sink` takes what it gives."""

    def __init__(self, job: Job, start: int = 0, end: int = FOREVER, sink: BinaryIO | None = None) -> None:
        self.job, self.start, self.end = job, start, end
        self.feed_failure: Exception | None = None
        self.clip_frames_fed, self.is_clip_fed = 0, False
        pipes = {name: pipe() for name in job.sources}
        ends = {f"@{name}": reader for name, (reader, _) in pipes.items()}
        # Without --no-fault, a crash waits for a debugger.
        command = ["gst-launch-1.0", "--no-fault", "--no-position", "--quiet"]
        for word in job.words:
            if word in ends:
                command += ["fdsrc", f"fd={ends[word].fileno()}", "blocksize=1048576", "!", "gdpdepay"]
            else:
                command.append(quoted(word))
        inherited = list(ends.values())
        if sink:
            command += ["!", f"video/x-raw,format={job.result.pixel_format.gstreamer}"]
            command += ["!", "gdppay", "crc-header=false", "!", "fdsink", f"fd={sink.fileno()}", "sync=false"]
            inherited.append(sink)
        # Standard error is kept for the message, so GST_DEBUG's lines reach the user by standard output.
        environment = {"GST_DEBUG_FILE": "-"} | os.environ
        super().__init__(
            "the pipeline failed", command, stdout=sys.stderr, inherited=inherited, environment=environment
        )
        for file in inherited:
            file.close()
        for name, (_, writer) in pipes.items():
            is_clip = sink is not None and job.sources[name] is job.clip
            threading.Thread(target=self._feed, args=(name, is_clip, writer), daemon=True).start()

    def _feed(self, name: str, is_clip: bool, writer: BinaryIO) -> None:
        source = self.job.sources[name]
        video = self.job.fed(source)
        decoded = decode(source, video, self.start, self.job.is_premultiplied and not is_clip)
        frames: Iterator[Frame] = decoded
        if is_clip:
            frames = dropwhile(lambda frame: frame.time < self.start, frames)
            frames = takewhile(lambda frame: frame.time < self.end, frames)
            frames = self._counted(frames)
        # A pipe breaks when the pipeline has had enough, or has failed and will say why.
        with contextlib.suppress(BrokenPipeError), writer, contextlib.closing(decoded):
            try:
                gdp.write(writer, name, video, frames)
            except BrokenPipeError:
                raise
            except Exception as failure:  # noqa: BLE001 (the main thread raises it)
                # Before the pipe closes, which would look like the end of the file.
                self.feed_failure = failure
                self.stop()

    def _counted(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self.clip_frames_fed += 1
            yield frame
        self.is_clip_fed = True

    def complaints(self) -> str:
        errors = re.findall(r"(?:ERROR: from element \S+|erroneous pipeline:) (.*)", self.log())
        return errors[0] if errors else super().complaints()

    def finish(self) -> None:
        self.child.wait()
        if self.feed_failure:
            raise self.feed_failure
        super().finish()


@contextlib.contextmanager
def rendering(job: Job, start: int = 0, end: int = FOREVER) -> Iterator[tuple[Video, Iterator[Frame]]]:
    """The frames end in a `Failure` unless they are all there."""
    reader, writer = pipe()
    with reader, Pipeline(job, start, end, writer) as pipeline:
        video = job.result
        stream = gdp.read(reader, video)
        first = next(stream, None)
        # An element may give its output another transfer function, as for a residual.
        if first and (stated := re.search(r'colorimetry=\(string\)"?([\w:-]+)', first[0])):
            video = replace(video, colour=replace(video.colour, **video.assumed_colour.changes(stated[1])))

        def frames() -> Iterator[Frame]:
            count = 0
            for _, frame in chain([first], stream) if first else ():
                count += 1
                yield frame
            pipeline.finish()
            # gst-launch reports success when it is interrupted.
            if not pipeline.is_clip_fed or count != pipeline.clip_frames_fed:
                raise Failure(f"the pipeline stopped early, after {count} frames")

        yield video, frames()
