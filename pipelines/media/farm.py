"""A job in ranges, which GNU parallel renders."""

import os
import pickle
import re
import shutil
import signal
from bisect import bisect_left
from dataclasses import replace
from itertools import chain, dropwhile, pairwise
from pathlib import Path

from codec import ffv1
from deliver import Delivery
from encode import ENCODER, PIPED_FRAMES, encode, unpacking, variable_rate, video_options
from job import Job
from pipeline import FOREVER, rendering
from process import Failure, Process
from progress import Progress, counted

from video import SECOND


def _seconds(variable: str, default: int, least: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not re.fullmatch("[0-9]+", text) or int(text) < least:
        raise Failure(f'{variable} is a whole number of seconds, from {least} up, not "{text}"')
    return int(text)


def render(job: Job, delivery: Delivery, work: Path) -> None:
    length, preroll = _seconds("RANGE", 60, least=1), _seconds("PREROLL", 8, least=0)
    times = job.clip.timeline.times
    starts = sorted({time // SECOND // length * length for time in times})
    ranges = [
        (start, min(start, preroll), end - start) for start, end in pairwise([*starts, FOREVER // SECOND])
    ]
    (work / "job").write_bytes(pickle.dumps(job))
    (work / "ranges").write_text("".join(f"{start} {early} {count}\n" for start, early, count in ranges))

    worker = os.environ.get("RENDER_RANGE") or str(Path(__file__).parents[1] / "render-range")
    command = [
        "parallel",
        "--will-cite",
        "--ungroup",
        "--retries",
        "3",
        "--halt",
        "now,fail=1",
        "--colsep",
        " ",
    ]
    command += ["--env", "GST_PLUGIN_PATH", "--quote", worker, str(work), "{1}", "{2}", "{3}"]
    command += [f"{work}/range-{{1}}", "::::", str(work / "ranges")]
    prerolls = (
        bisect_left(times, start * SECOND) - bisect_left(times, (start - early) * SECOND)
        for start, early, _ in ranges
    )
    with Progress(len(times) + sum(prerolls)) as progress:
        # Unlike SIGKILL, this takes its jobs with it.
        with Process("a range failed three times", command, stop_signal=signal.SIGTERM) as parallel:
            while parallel.is_running(seconds=0.5):
                progress.update(sum(file.stat().st_size for file in work.glob("*.progress")))
            parallel.finish()
        _join(job, delivery, work, [start for start in starts if (work / f"range-{start}").exists()])


def _join(job: Job, delivery: Delivery, work: Path, starts: list[int]) -> None:
    entries = [f"file range-{start}\ninpoint 0\nduration {end - start}\n" for start, end in pairwise(starts)]
    (work / "list").write_text("".join([*entries, f"file range-{starts[-1]}\ninpoint 0\n"]))
    delivery.join(pickle.loads((work / "range-0.video").read_bytes()), work / "list")
    if "lut-location" in job.properties:
        shutil.copyfile(work / f"range-{starts[-1]}.cube", delivery.lut)


def render_range(work: Path, start: int, preroll: int, length: int, output: Path) -> None:
    """Writes lossless frames, timed from `start`. They are rendered at their times in the whole clip."""
    job: Job = pickle.loads((work / "job").read_bytes())
    origin = start * SECOND
    window = origin - preroll * SECOND, origin + length * SECOND
    with (
        # One byte for each frame, so that the coordinator needs only its size.
        open(f"{output}.progress", "wb", buffering=0) as progress,
        rendering(job.with_lut(Path(f"{output}.cube")), *window) as (video, frames),
    ):
        kept = dropwhile(lambda frame: frame.time < origin, counted(frames, lambda _: progress.write(b".")))
        if not (first := next(kept, None)):
            return
        encoding = ffv1(video)
        Path(f"{output}.video").write_bytes(pickle.dumps(encoding.video))
        command = [*ENCODER, *PIPED_FRAMES, *video_options(video, encoding, unpacking(video))]
        command += [*variable_rate(1000), "-f", "matroska", f"file:{output}"]
        timed = (replace(frame, time=frame.time - origin) for frame in chain([first], kept))
        encode(f'cannot write "{output}"', command, video, timed)
