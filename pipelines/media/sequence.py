"""Numbered image sequences, named as in can.%04d.png."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Sequence:
    folder: Path
    prefix: str
    digits: int
    suffix: str

    @classmethod
    def named(cls, path: Path) -> Self | None:
        match = re.fullmatch(r"(.*)%(\d*)d(.*)", path.name, re.DOTALL)
        return cls(path.parent, match[1], int(match[2] or 0), match[3]) if match else None

    def file(self, number: int) -> Path:
        return self.folder / f"{self.prefix}{number:0{self.digits}}{self.suffix}"

    def number(self, name: str) -> int | None:
        match = re.fullmatch(f"{re.escape(self.prefix)}([0-9]+){re.escape(self.suffix)}", name)
        return int(match[1]) if match and self.file(int(match[1])).name == name else None

    def numbers(self) -> list[int]:
        """Those of the files that exist, in order."""
        found = (self.number(file.name) for file in self.folder.glob("*"))
        return sorted(number for number in found if number is not None)
