"""Other programs, and their failures."""

import atexit
import contextlib
import fcntl
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any, BinaryIO, Self

FFMPEG = ["ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-v", "error"]
SCRIPT = os.environ.get("ARSYNTH_SCRIPT", "media")


class Failure(Exception):
    """Ends the job, with a message for the user."""


def warn(message: str) -> None:
    print(f"{SCRIPT}: {message}", file=sys.stderr)


def pipe() -> tuple[BinaryIO, BinaryIO]:
    """The reading end and the writing end of a pipe for frames."""
    reader, writer = os.pipe()
    # The usual 64 KB takes fifty task switches for each HD frame. A user's quota may forbid more.
    with contextlib.suppress(PermissionError):
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
    return open(reader, "rb"), open(writer, "wb")


class Process:
    """A program that does not outlive its `with` block. `purpose` opens the message if it fails."""

    def __init__(self, purpose: str, command: Sequence[str], **options: Any) -> None:
        self.purpose, self.program = purpose, command[0]
        self._log = tempfile.TemporaryFile()
        self.child = subprocess.Popen(command, **{"stdin": subprocess.DEVNULL, "stderr": self._log} | options)
        # Other threads do not unwind when the main one is interrupted.
        atexit.register(self.child.kill)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.wait()

    def log(self) -> str:
        file = self._log.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def complaints(self) -> str:
        """The first few lines of the log, without FFmpeg's addresses."""
        lines = (re.sub(r"\[[^]]* @ 0x\w+\] ", "", line).strip() for line in self.log().splitlines())
        return "\n  ".join(list(dict.fromkeys(filter(None, lines)))[:6])

    def is_running(self, seconds: float) -> bool:
        """After waiting up to that long for its end."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(seconds)
        return self.child.returncode is None

    def finish(self) -> None:
        status = self.child.wait()
        if status < 0:
            raise Failure(f"{self.purpose}: {self.program} was stopped: {signal.strsignal(-status)}")
        if status:
            raise Failure(f"{self.purpose}: {self.complaints() or f'{self.program} failed'}")


def run(purpose: str, command: Sequence[str]) -> tuple[str, str]:
    """Returns the program's output and its log."""
    with Process(purpose, command, stdout=subprocess.PIPE) as process:
        output = process.child.communicate()[0]
        process.finish()
        return output.decode(errors="replace"), process.log()
