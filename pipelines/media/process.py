"""Other programs, and their failures."""

import contextlib
import fcntl
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO, Any, BinaryIO, ClassVar, Self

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


class Interruption:
    """A signal stops every program, so the job unwinds as it does after any other failure."""

    number: int | None = None

    @classmethod
    def watch(cls) -> None:
        # A Python handler would wait for the main thread, which may be blocked on a pipe.
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda number, _: setattr(cls, "number", number))

        def wait() -> None:
            cls.number = os.read(reader, 1)[0]
            Process.stop_all()

        threading.Thread(target=wait, daemon=True).start()

    @classmethod
    def check(cls) -> None:
        if cls.number:
            raise Failure("interrupted")


class Process:
    """A program that does not outlive its `with` block. `purpose` opens the message if it fails."""

    _started: ClassVar[list["Process"]] = []

    def __init__(
        self,
        purpose: str,
        command: Sequence[str],
        *,
        stdin: BinaryIO | int = subprocess.DEVNULL,
        stdout: IO[Any] | None = None,
        inherited: Sequence[BinaryIO] = (),
        environment: dict[str, str] | None = None,
        stop_signal: int = signal.SIGKILL,
    ) -> None:
        self.purpose, self.program, self.stop_signal = purpose, command[0], stop_signal
        self.child = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            pass_fds=[file.fileno() for file in inherited],
            env=environment,
        )
        # In memory, so that it can tell of a full disk.
        self._log: list[bytes] = []
        self._logger = threading.Thread(target=self._log.extend, args=[self.child.stderr], daemon=True)
        self._logger.start()
        self._started.append(self)
        if Interruption.number:
            self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.child.wait()

    def stop(self) -> None:
        self.child.send_signal(self.stop_signal)

    @classmethod
    def stop_all(cls) -> None:
        for process in cls._started:
            process.stop()

    def log(self) -> str:
        """Once the program has ended. One that it started, such as ssh, may hold the pipe for longer."""
        self._logger.join(timeout=10)
        return b"".join(self._log).decode(errors="replace")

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
        Interruption.check()
        if status < 0:
            raise Failure(f"{self.purpose}: {self.program} was stopped: {signal.strsignal(-status)}")
        if status:
            raise Failure(f"{self.purpose}: {self.complaints() or f'{self.program} failed'}")


def run(purpose: str, command: Sequence[str], environment: dict[str, str] | None = None) -> tuple[str, str]:
    """Returns the program's output and its log."""
    reader, writer = pipe()
    with writer:
        process = Process(purpose, command, stdout=writer, environment=environment)
    with reader, process:
        output = reader.read()
        process.finish()
        return output.decode(errors="replace"), process.log()
