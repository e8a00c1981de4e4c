"""Where an output goes. It is written in a hidden folder beside its place, and moved there once whole."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from process import Failure
from sequence import Sequence


class Destination:
    def __init__(self, name: str, may_be_sequence: bool = False) -> None:
        self.name, self.path = name, Path(os.path.realpath(name))
        self.sequence = Sequence.named(self.path) if may_be_sequence else None
        suffix = Path(name).suffix.lower()
        self.suffix = suffix if suffix[1:].isalnum() else ""
        self.earlier = [self.path] if self.path.exists() else []
        if self.sequence:
            self.earlier = list(map(self.sequence.file, self.sequence.numbers()))

    def __enter__(self) -> Self:
        if not all(file.is_file() and os.access(file, os.W_OK) for file in self.earlier):
            raise Failure(f'cannot write "{self.name}": it is read-only, or not a plain file')
        try:
            self.folder = Path(tempfile.mkdtemp(prefix=".arsynth-", dir=self.path.parent))
        except OSError as error:
            raise Failure(f'cannot write "{self.name}": {error.strerror}') from None
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder)

    @property
    def draft(self) -> Path:
        return self.folder / f"draft{self.suffix}"

    @property
    def draft_pattern(self) -> str:
        """For FFmpeg's image muxer."""
        return f"{str(self.folder).replace('%', '%%')}/%d{self.suffix}"

    def spare(self, inputs: Iterable[Path]) -> None:
        """Fails if this would replace one of them, under any of its names."""
        replaced = {_identity(file) for file in self.earlier}
        if any(_identity(file) in replaced for file in inputs if file.exists()):
            raise Failure(f'"{self.name}" is also an input')

    def publish(self) -> None:
        drafts = list(self.folder.iterdir())
        places = [self.sequence.file(int(draft.stem)) if self.sequence else self.path for draft in drafts]
        for draft, place in zip(drafts, places, strict=True):
            if place.exists():
                shutil.copymode(place, draft)
            draft.replace(place)
        # What is left of a longer sequence would be read as part of this one.
        for stale in set(self.earlier) - set(places):
            stale.unlink()


def _identity(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino
