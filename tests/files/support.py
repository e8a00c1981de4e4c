"""A folder to work in, the scripts, and FFmpeg's view of a file."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from footage import CLIP, HEIGHT, OVERLAY, RATE, WIDTH, Pixel, error, rgba

PIPELINES = Path(__file__).resolve().parents[2] / "pipelines"
# Only so that a hang fails.
PATIENCE = 120


@dataclass
class Probed:
    video: dict[str, Any]
    sound: list[dict[str, Any]]
    times: list[float]
    timecode: str | None
    container: str
    first_field: str
    side_data: dict[str, Any]


class FileTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "tmp").mkdir()

    def run_program(self, *command: str, stdin: bytes = b"") -> bytes:
        done = subprocess.run(
            command, check=False, cwd=self.folder, input=stdin, capture_output=True, timeout=PATIENCE
        )
        self.assertEqual(done.returncode, 0, (command, done.stderr.decode()))
        return done.stdout

    def ffmpeg(self, arguments: str, stdin: bytes = b"") -> bytes:
        return self.run_program("ffmpeg", "-v", "error", "-y", *shlex.split(arguments), stdin=stdin)

    def write(self, name: str, pixels: bytes, options: str, pixel_format: str = "rgba") -> str:
        raw = f"-f rawvideo -pix_fmt {pixel_format} -s {WIDTH}x{HEIGHT} -framerate {RATE} -i -"
        self.ffmpeg(f"{raw} {options} {name}", pixels)
        return name

    def clean_pair(self) -> tuple[str, str]:
        clip = self.write("clean.mp4", rgba(CLIP), "-pix_fmt yuv420p -crf 4")
        return clip, self.write("clean.mov", rgba(OVERLAY), "-c:v png")

    def start(self, script: str, *arguments: str, **variables: str) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [PIPELINES / script, *arguments],
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.folder / "tmp")} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(process.kill)
        return process

    def script(self, script: str, *arguments: str, **variables: str) -> str:
        process = self.start(script, *arguments, **variables)
        text = process.communicate(timeout=PATIENCE)[0]
        self.assertEqual(process.returncode, 0, text)
        return text

    def probe(self, name: str) -> Probed:
        report = json.loads(
            self.run_program(
                *["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", "-show_frames"],
                name,
            )
        )
        streams = report["streams"]
        video = next(stream for stream in streams if stream["codec_type"] == "video")
        frames = [frame for frame in report["frames"] if frame["media_type"] == "video"]
        tags = {
            k.lower(): v for holder in [*streams, report["format"]] for k, v in holder.get("tags", {}).items()
        }
        side_data = [*video.get("side_data_list", []), *frames[0].get("side_data_list", [])]
        return Probed(
            video,
            [stream for stream in streams if stream["codec_type"] == "audio"],
            [float(frame["best_effort_timestamp_time"]) for frame in frames],
            tags.get("timecode"),
            report["format"]["format_name"],
            "bt"[frames[0]["top_field_first"]] if frames[0]["interlaced_frame"] else "p",
            {key: value for entry in side_data for key, value in entry.items()},
        )

    def pixels(self, name: str, pixel_format: str = "rgba") -> bytes:
        convert = f"-sws_flags bicubic+accurate_rnd+full_chroma_int -pix_fmt {pixel_format}"
        return self.ffmpeg(f"-i {name} -an -fps_mode passthrough {convert} -f rawvideo -")

    def assert_shows(self, name: str, frames: list[list[Pixel]] | bytes, tolerance: float = 3) -> None:
        got, wanted = self.pixels(name), frames if isinstance(frames, bytes) else rgba(frames)
        size = 4 * WIDTH * HEIGHT
        self.assertEqual(len(got) / size, len(wanted) / size, "frames")
        errors = [error(got[at : at + size], wanted[at : at + size]) for at in range(0, len(got), size)]
        self.assertLess(max(errors), tolerance, [round(value, 1) for value in errors])
