"""Runs a job in gst-launch-1.0, with a pipe from each source's decoder."""

import contextlib
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import BinaryIO

import gdp
from decode import decode
from job import PROPERTY, Job
from process import Failure, Process, pipe
from source import Source
from video import Frame, Video

FOREVER = 2**63


class Pipeline(Process):
    """The job from `start` to `end` on the clip's timeline, in nanoseconds. `sink` takes what it gives."""

    def __init__(self, job: Job, start: int = 0, end: int = FOREVER, sink: BinaryIO | None = None) -> None:
        self.job, self.start, self.end = job, start, end
        self.feed_failure: Exception | None = None
        pipes = {name: pipe() for name in job.sources}
        ends = {f"@{name}": reader for name, (reader, _) in pipes.items()}
        # Without --no-fault, a crash waits for a debugger.
        command = ["gst-launch-1.0", "--no-fault", "--quiet"]
        for word in job.words:
            if word in ends:
                command += ["fdsrc", f"fd={ends[word].fileno()}", "blocksize=1048576", "!", "gdpdepay"]
            else:
                command.append(_quoted(word))
        inherited = list(ends.values())
        if sink:
            command += ["!", f"video/x-raw,format={job.result.pixel_format.gstreamer}"]
            command += ["!", "gdppay", "crc-header=false", "!", "fdsink", f"fd={sink.fileno()}", "sync=false"]
            inherited.append(sink)
        super().__init__("the pipeline failed", command, pass_fds=[end.fileno() for end in inherited])
        for file in inherited:
            file.close()
        for name, (_, writer) in pipes.items():
            threading.Thread(target=self._feed, args=(name, job.sources[name], writer), daemon=True).start()

    def _feed(self, name: str, source: Source, writer: BinaryIO) -> None:
        video, is_clip = self.job.fed(source), source is self.job.clip
        decoded = decode(source, video, self.start, self.job.is_premultiplied and not is_clip)
        frames: Iterator[Frame] = decoded
        if is_clip:
            frames = dropwhile(lambda frame: frame.time < self.start, frames)
            frames = takewhile(lambda frame: frame.time < self.end, frames)
        # A pipe breaks when the pipeline has had enough, or has failed and will say why.
        with contextlib.suppress(BrokenPipeError), writer, contextlib.closing(decoded):
            try:
                gdp.write(writer, name, video, frames)
            except BrokenPipeError:
                raise
            except Exception as failure:
                # Before the pipe closes, which would look like the end of the file.
                self.feed_failure = failure
                self.child.kill()

    def check_properties(self) -> None:
        """GLib only logs a value that is out of range, and goes on with the default."""
        refusal = re.search(r"value \"(.*)\" of type .* out of range for property '(.*?)'", self.log())
        if refusal:
            value = self.job.properties.get(refusal[2], refusal[1])
            raise Failure(f'{value} is out of range for the property "{refusal[2]}"')

    def complaints(self) -> str:
        errors = re.findall(r"(?:ERROR: from element \S+|erroneous pipeline:) (.*)", self.log())
        return errors[0] if errors else super().complaints()

    def finish(self) -> None:
        self.child.wait()
        if self.feed_failure:
            raise self.feed_failure
        self.check_properties()
        super().finish()


def _quoted(word: str) -> str:
    """gst-launch would read a property's value as pipeline syntax."""
    match = PROPERTY.fullmatch(word)
    if not match or match[2].startswith(('"', "<")):
        return word
    return match[1] + '="' + re.sub(r'(["\\])', r"\\\1", match[2]) + '"'


@contextlib.contextmanager
def rendering(job: Job, start: int = 0, end: int = FOREVER) -> Iterator[tuple[Video, Iterator[Frame]]]:
    """The frames end in a `Failure` unless they are all there."""
    reader, writer = pipe()
    with reader, Pipeline(job, start, end, writer) as pipeline:
        video = job.result
        stream = gdp.read(reader, video)
        first = next(stream, None)
        pipeline.check_properties()
        # An element may give its output another transfer function, as for a residual.
        if first and (stated := re.search(r'colorimetry=\(string\)"?([\w:-]+)', first[0])):
            video = replace(video, colour=replace(video.colour, **video.assumed_colour.changes(stated[1])))

        def frames() -> Iterator[Frame]:
            if first:
                yield first[1]
            yield from (frame for _, frame in stream)
            pipeline.finish()

        yield video, frames()


def show(job: Job) -> None:
    """Plays a pipeline that has its own sinks."""
    with Pipeline(job) as pipeline:
        while pipeline.is_running(seconds=0.5):
            pipeline.check_properties()
        pipeline.finish()
