"""A job that cannot finish says why, and leaves every file as it was."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from footage import CLIP, rgba
from support import PATIENCE, FileTest


class Failures(FileTest):
    def setUp(self) -> None:
        super().setUp()
        self.clip, self.overlay = self.clean_pair()
        (self.folder / "out.mkv").write_text("an earlier output")

    def contents(self) -> dict[Path, bytes | None]:
        return {path: path.read_bytes() if path.is_file() else None for path in self.folder.rglob("*")}

    def assert_ends(
        self, process: subprocess.Popen[str], cause: str, before: dict[Path, bytes | None]
    ) -> None:
        text = process.communicate(timeout=PATIENCE)[0]
        self.assertNotEqual(process.returncode, 0, text)
        self.assertIn(cause, text)
        self.assertNotIn("Wrote", text)
        self.assertNotIn("Traceback", text)
        self.assertEqual(self.contents(), before)

    def assert_fails(self, cause: str, script: str, *arguments: str, **variables: str) -> None:
        with self.subTest(cause, script=script):
            before = self.contents()
            self.assert_ends(self.start(script, *arguments, **variables), cause, before)

    def wrap(self, program: str, first: str) -> str:
        """A PATH on which the program runs these shell commands first."""
        wrapper = self.folder / "bin" / program
        wrapper.parent.mkdir(exist_ok=True)
        wrapper.write_text(f'#!/usr/bin/env bash\n{first}\nexec {shutil.which(program)} "$@"\n')
        wrapper.chmod(0o755)
        return f"{wrapper.parent}:{os.environ['PATH']}"

    def test_bad_arguments_are_named(self) -> None:
        clip, overlay = self.clip, self.overlay
        os.link(self.folder / clip, self.folder / "alias")
        os.mkfifo(self.folder / "pipe.mkv")
        for cause, *arguments in (
            ("Usage: composite", clip),
            ('cannot read "none.png"', clip, "none.png", "out.mkv"),
            ("is also an input", clip, overlay, clip),
            ('"alias" is also an input', clip, overlay, "out.mkv", "lut-location=alias"),
            ("is also the output", clip, overlay, "out.mkv", "lut-location=./out.mkv"),
            ("not a plain file", clip, overlay, "pipe.mkv"),
            ("No such file or directory", clip, overlay, "none/out.mkv"),
            ("cannot hold H.264", clip, overlay, "out.webm"),
            ("H.264 has no alpha", clip, overlay, "out.mp4", "output=foreground"),
            ("name a sequence", clip, overlay, "out.png"),
            ('no property "tones"', clip, overlay, "out.mkv", "tones=1"),
            ('tone must be a number in the range from 0 to 1, not "5"', clip, overlay, "out.mkv", "tone=5"),
            ("render::width must be a whole number", clip, overlay, "out.mkv", "render::width=1.5"),
            ('no property "render::x"', clip, overlay, "out.mkv", "render::x=1"),
            ("output must be one of combined", clip, overlay, "out.mkv", "output=all"),
            ("none ! .safetensors", clip, overlay, "out.mkv", "model-location=none ! .safetensors"),
        ):
            self.assert_fails(cause, "composite", *arguments)
        self.assert_fails("tone must be", "render-farm", clip, overlay, "out.mkv", "tone=5")
        for script, variable in (
            ("composite", "CODEC"),
            ("composite", "FRAMERATE"),
            ("render-farm", "RANGE"),
        ):
            self.assert_fails(f"{variable} is", script, clip, overlay, "out.mkv", **{variable: "0"})

    def test_an_input_that_lacks_frames_is_refused(self) -> None:
        self.ffmpeg("-f lavfi -i sine=d=0.1 sound.mp4")
        self.ffmpeg("-f lavfi -i color -f lavfi -i sine=d=0.1 -vf trim=end_frame=0 -t 0.1 hollow.mkv")
        (self.folder / "empty.png").touch()
        whole = (self.folder / self.write("cut.mov", rgba(CLIP), "-c:v png -movflags faststart")).read_bytes()
        (self.folder / "cut.mov").write_bytes(whole[: len(whole) * 3 // 4])
        for name in ("holed.%d.png", "broken.%d.png"):
            self.write(name, rgba(CLIP), "")
        (self.folder / "holed.5.png").unlink()
        (self.folder / "broken.5.png").write_text("not a picture")
        for name, cause in (
            ("sound.mp4", "it has no frames"),
            ("hollow.mkv", "it has no frames"),
            ("empty.png", ""),
            ("cut.mov", ""),
            ("holed.%d.png", "holed.5.png is missing"),
            ("broken.%d.png", ""),
        ):
            self.assert_fails(f'cannot read "{name}": {cause}', "composite", name, self.overlay, "out.mkv")
            self.assert_fails(f'cannot read "{name}": {cause}', "composite", self.clip, name, "out.mkv")

    def test_a_write_that_fails_is_no_success(self) -> None:
        # With the signal ignored, a limit on the size of files fails a write as a full disk does.
        path = self.wrap("ffmpeg", "[[ $* != *draft* ]] || { trap '' XFSZ; ulimit -f 1; }")
        for script in ("composite", "render-farm"):
            cause = 'cannot write "out.mkv"'
            self.assert_fails(cause, script, self.clip, self.overlay, "out.mkv", PATH=path)

    def test_a_crash_of_any_program_ends_the_job(self) -> None:
        crash = "{ ulimit -c 0; kill -SEGV $$; }"
        for program, first, scripts in (
            ("ffmpeg", f"[[ $* != *overlay*rawvideo* ]] || {crash}", ["composite"]),
            ("ffmpeg", f"[[ $* != *draft* ]] || {crash}", ["composite"]),
            ("gst-launch-1.0", crash, ["composite", "render-farm"]),
        ):
            path = self.wrap(program, first)
            for script in scripts:
                self.assert_fails(
                    f"{program} was stopped", script, self.clip, self.overlay, "out.mkv", PATH=path
                )
            (self.folder / "bin" / program).unlink()

    def test_a_pipeline_that_stops_early_is_no_success(self) -> None:
        path = self.wrap("gst-launch-1.0", "exit")
        self.assert_fails("stopped early", "composite", self.clip, self.overlay, "out.mkv", PATH=path)

    def test_an_interruption_is_no_success(self) -> None:
        # It stays at work until it is stopped, and says when it has begun.
        os.mkfifo(begun := self.folder / "begun")
        path = self.wrap("gst-launch-1.0", f"echo >{begun}; exec sleep {2 * PATIENCE}")
        for script in ("composite", "render-farm"):
            for send, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)):
                with self.subTest(script, signal=number):
                    before = self.contents()
                    process = self.start(script, self.clip, self.overlay, "out.mkv", PATH=path)
                    self.run_program("cat", "begun")
                    send(process.pid, number)
                    self.assert_ends(process, "interrupted", before)
