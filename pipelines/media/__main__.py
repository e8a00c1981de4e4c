"""Moves the scripts' files into and out of a pipeline. common.sh is its only caller."""

import argparse
import sys
import tempfile
from pathlib import Path

import farm
from deliver import delivering
from job import Job
from pipeline import Pipeline, rendering
from process import Failure, Interruption, Process, warn
from progress import Progress, counted


def _run_range(folder: str, start: str, preroll: str, length: str, output: str) -> None:
    farm.render_range(Path(folder), int(start), int(preroll), int(length), Path(output))


def _run(arguments: argparse.Namespace, work: Path) -> None:
    files = dict(source.split("=", 1) for source in arguments.source)
    job = Job.open(arguments.words, files, work, arguments.ten_bit_422)
    if arguments.action == "show":
        with Pipeline(job) as pipeline:
            return pipeline.finish()
    with delivering(job, arguments.output, arguments.codec, work) as delivery:
        if arguments.action == "farm":
            return farm.render(job, delivery, work)
        with (
            Progress(len(job.clip.timeline.times)) as progress,
            rendering(job.with_lut(delivery.lut)) as (video, frames),
        ):
            delivery.write(video, counted(frames, progress.update))


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--source", action="append", default=[], metavar="NAME=FILE")
    parser.add_argument("--output")
    parser.add_argument("--codec")
    parser.add_argument("--ten-bit-422", action="store_true")
    parser.add_argument("action", choices=["show", "render", "farm", "range"])
    parser.add_argument("words", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    Interruption.watch()
    try:
        if arguments.action == "range":
            _run_range(*arguments.words)
        else:
            with tempfile.TemporaryDirectory() as work:
                _run(arguments, Path(work))
    except (Failure, OSError) as failure:
        warn("interrupted" if Interruption.number else str(failure))
        return 128 + Interruption.number if Interruption.number else 1
    finally:
        # A side input's decoder may still be at work.
        Process.stop_all()
    return 0


sys.exit(main())
