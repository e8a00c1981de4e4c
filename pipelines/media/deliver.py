"""The one way out: a job's frames, with the clip's times, tags and sound."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from codec import IMAGES, MOVIES, Codec, ffv1, prores
from destination import Destination
from encode import ENCODER, PIPED_FRAMES, constant_rate, encode, unpacking, variable_rate, video_options
from job import Job
from layout import packed_size
from process import Failure, run
from source import Source

from video import Frame, Video


@dataclass(frozen=True)
class Delivery:
    clip: Source
    destination: Destination
    codec: Codec
    # Where the pipeline should write any `lut-location`.
    lut: Path
    copies_sound: bool = True

    @property
    def _purpose(self) -> str:
        return f'cannot write "{self.destination.name}"'

    def write(self, video: Video, frames: Iterable[Frame]) -> None:
        options = video_options(video, self.codec(video), unpacking(video))
        encode(self._purpose, self._command(PIPED_FRAMES, options + self._timing()), video, frames)

    def join(self, video: Video, ranges: Path) -> None:
        """From a list of FFV1 files in Matroska, for FFmpeg's concat demuxer."""
        if self.codec is ffv1 and self.destination.suffix == ".mkv":
            options = ["-map", "0:v", "-c:v", "copy"]
        else:
            options = video_options(video, self.codec(video), []) + self._timing()
        run(self._purpose, self._command(["-f", "concat", "-i", str(ranges)], options))

    def rehearse(self, video: Video, folder: Path) -> None:
        """Writes one frame with its sound there."""
        encoding = self.codec(video)
        options = [*video_options(video, encoding, unpacking(video)), *self._timing(), "-frames", "1"]
        command = [
            *self._command(PIPED_FRAMES, options)[:-1],
            str(folder / f"trial{self.destination.suffix}"),
        ]
        purpose = f'"{self.destination.name}" cannot hold {encoding.title} (try .mkv or .mov)'
        encode(purpose, command, video, [Frame(0, None, bytes(packed_size(video.planes)))])

    def _timing(self) -> list[str]:
        timeline = self.clip.timeline
        if timeline.constant_rate:
            return constant_rate(timeline.constant_rate)
        return variable_rate(timeline.time_base.denominator)

    def _sound(self) -> list[str]:
        options = [word for index in self.clip.sound for word in ("-map", f"1:{index}")]
        if self.destination.suffix == ".mkv":
            # Matroska has no edit list, and FFmpeg 5 would delay the picture by the priming samples.
            codec = "copy" if self.copies_sound and not self.clip.is_sound_trimmed else "flac"
            return [*options, "-c:a", codec, "-avoid_negative_ts", "disabled"]
        return options + ["-c:a", "copy"] * self.copies_sound

    def _command(self, video_input: list[str], options: list[str]) -> list[str]:
        clip, destination, command = self.clip, self.destination, [*ENCODER, *video_input]
        if destination.sequence:
            first_number = 1 if clip.first_number is None else clip.first_number
            return [*command, *options, "-start_number", str(first_number), destination.draft_pattern]
        if destination.suffix in IMAGES:
            return [*command, *options, "-update", "1", str(destination.draft)]
        if clip.first_number is None:
            # The frames count from zero. The sound is moved to match, and then both are moved back.
            command += ["-itsoffset", _seconds(-clip.timeline.first), "-fflags", "+discardcorrupt"]
            command += [
                "-i",
                clip.link,
                "-map_metadata",
                "1",
                "-output_ts_offset",
                _seconds(clip.timeline.start),
            ]
        command += [*options, *self._sound()]
        command += ["-timecode", clip.timecode] if clip.timecode else []
        return [*command, str(destination.draft)]


def _seconds(time: Fraction) -> str:
    return f"{float(time):.6f}"


def _codec(job: Job, destination: Destination, default: str) -> Codec:
    if destination.suffix in IMAGES:
        if not destination.sequence and not job.clip.is_still:
            raise Failure(
                f'"{destination.name}" is one image; name a sequence, as in out.%04d{destination.suffix}'
            )
        codec = IMAGES[destination.suffix]
    elif stated := os.environ.get("CODEC"):
        if stated not in MOVIES:
            raise Failure(f'CODEC is one of {", ".join(MOVIES)}, not "{stated}"')
        codec = MOVIES[stated]
    elif job.is_foreground:
        codec = {".mov": prores, ".mkv": ffv1}.get(destination.suffix, MOVIES[default])
    else:
        codec = MOVIES[default]
    if job.is_foreground and not (encoding := codec(job.result)).video.alpha:
        raise Failure(f"{encoding.title} has no alpha for output=foreground; try .mov, .mkv or .%04d.png")
    return codec


def _rehearsed(delivery: Delivery, video: Video, work: Path) -> Delivery:
    """Sound is encoded again only if the container cannot hold it as it is."""
    try:
        delivery.rehearse(video, work)
    except Failure:
        delivery = replace(delivery, copies_sound=False)
        delivery.rehearse(video, work)
    return delivery


@contextlib.contextmanager
def delivering(job: Job, name: str, default_codec: str, work: Path) -> Iterator[Delivery]:
    """Fails before the work if it can. Nothing is replaced unless the block succeeds."""
    with contextlib.ExitStack() as stack:
        output = Destination(name, may_be_sequence=Path(name).suffix.lower() in IMAGES)
        destinations = [output]
        if lut := job.properties.get("lut-location"):
            destinations.append(table := Destination(lut))
            if table.path == output.path:
                raise Failure(f'lut-location "{lut}" is also the output')
        for destination in destinations:
            destination.spare(job.files_read())
            stack.enter_context(destination)
        delivery = Delivery(job.clip, output, _codec(job, output, default_codec), destinations[-1].draft)
        yield delivery if output.suffix in IMAGES else _rehearsed(delivery, job.result, work)
        for destination in destinations:
            destination.publish()
    print(f"Wrote {name}")
