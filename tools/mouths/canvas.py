"""The grid that made-up mouths are painted on. Lengths are in millimetres, and y points down."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float32]
Rng = np.random.Generator

# The network's cells, as in src/face/parser.rs. Painting is twice as fine.
CELL, COLUMNS, ROWS = 0.75, 112, 48
STEP = CELL / 2
X: Array = ((np.arange(2 * COLUMNS) + 0.5 - COLUMNS) * STEP).astype(np.float32)


class Part(IntEnum):
    OUTSIDE = 0
    CAVITY = 1
    GUM = 2
    UPPER = 3
    LOWER = 4


def floats(values: npt.ArrayLike) -> Array:
    return np.asarray(values, np.float32)


def inside(distance: npt.ArrayLike, softness: float = STEP) -> Array:
    """The coverage of a shape, from the distance into it."""
    return floats(np.clip(floats(distance) / softness + 0.5, 0, 1))


def bell(distance: npt.ArrayLike, width: float) -> Array:
    return floats(np.exp(-np.minimum(np.square(floats(distance) / width), 30)))


def wiggle(rng: Rng, knots: int) -> Array:
    """A smooth random curve across the grid, of unit size."""
    return floats(
        cv2.resize(floats(rng.normal(size=(1, knots))), (len(X), 1), interpolation=cv2.INTER_CUBIC)[0]
    )


def noise(rng: Rng, across: float, down: float) -> Array:
    """A smooth random field of unit size, with features this far apart."""
    shape = (int(ROWS * CELL / down) + 2, int(COLUMNS * CELL / across) + 2)
    field = rng.standard_normal(shape, np.float32)
    return floats(cv2.resize(field, (2 * COLUMNS, 2 * ROWS), interpolation=cv2.INTER_CUBIC))


@dataclass
class Canvas:
    """Planes of red, green and blue code values, and of each part's share of each pixel."""

    y: Array
    colour: Array
    parts: Array

    @classmethod
    def around(cls, middle: float) -> "Canvas":
        y = floats(middle + (np.arange(2 * ROWS)[:, None] + 0.5 - ROWS) * STEP)
        parts = np.zeros((len(Part), len(y), len(X)), np.float32)
        parts[Part.CAVITY] = 1
        return cls(y, np.zeros((3, len(y), len(X)), np.float32), parts)

    def paint(self, alpha: Array, colour: Array, part: Part | None = None) -> None:
        self.colour += (colour - self.colour) * alpha
        if part is not None:
            self.parts *= 1 - alpha
            self.parts[part] += alpha


def rgb(*channels: float) -> Array:
    return floats(channels)[:, None, None]


def shaded(colour: Array, light: npt.ArrayLike, redness: float) -> Array:
    """Light that has bounced about in flesh is red, so shadows lose their green and blue first."""
    level = np.log(np.maximum(floats(light), 0.01))
    return floats(colour * np.exp(level * rgb(1, 1 + redness, 1 + 1.1 * redness)))
