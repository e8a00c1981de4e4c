"""Draws samples/teeth.png and samples/can.png: flat studio renders that owe nothing to any photograph."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
SUPERSAMPLING = 4
# The inner edge of the lips in astronaut.jpg, model-labelled: x, then y above and below.
LIPS = [
    (204.0, 140.0, 140.2),
    (207.0, 140.6, 143.8),
    (211.0, 141.4, 146.6),
    (216.0, 142.4, 149.0),
    (223.0, 143.0, 149.8),
    (231.0, 142.8, 149.2),
    (236.0, 142.2, 146.6),
    (240.0, 141.4, 144.0),
    (243.0, 141.0, 141.6),
]
MIDLINE = 223.0
# From the midline to the far side of each tooth, in the photograph's pixels.
TEETH = [0.0, 5.4, 9.6, 13.0, 15.6, 17.6]


def save(name: str, colour: np.ndarray, alpha: np.ndarray) -> None:
    planes = [
        Image.fromarray(np.uint8(np.clip(plane, 0, 1) * 255 + 0.5))
        for plane in (*np.moveaxis(colour, 2, 0), alpha)
    ]
    Image.merge("RGBA", [plane.reduce(SUPERSAMPLING) for plane in planes]).save(SAMPLES / name, optimize=True)


def teeth() -> None:
    """At twice the photograph's size."""
    scale = 2 * SUPERSAMPLING
    y, x = (np.mgrid[136 * scale : 154 * scale, 200 * scale : 248 * scale] + 0.5) / scale
    across, top, bottom = np.array(LIPS).T
    opening = (y > np.interp(x, across, top, 999, 999)) & (y < np.interp(x, across, bottom))
    tooth = np.interp(abs(x - MIDLINE), TEETH, range(len(TEETH)))
    side = 2 * (tooth % 1) - 1
    depth = y + 0.016 * (x - MIDLINE) ** 2
    is_gum = depth < 143.3 + 1.8 * side**4
    is_enamel = (depth < 150.6 - 1.4 * side**6) & (abs(x - MIDLINE) < TEETH[-1])
    enamel = (0.97 - 0.36 * side**10 - 0.06 * side**2)[..., None] * np.array([0.98, 0.99, 1.0])
    mouth = np.where(is_enamel[..., None], enamel, (0.2, 0.06, 0.07))
    mouth = np.where((is_gum & is_enamel)[..., None], (0.86, 0.5, 0.53), mouth)
    margins = [(136 * scale, (512 - 154) * scale), (200 * scale, (512 - 248) * scale)]
    save("teeth.png", np.pad(mouth, [*margins, (0, 0)]), np.pad(opening, margins).astype(float))


def can() -> None:
    width, height = 96 * SUPERSAMPLING, 160 * SUPERSAMPLING
    label = Image.new("RGB", (width, height), (205, 30, 40))
    draw = ImageDraw.Draw(label)
    draw.rectangle((0, 0.3 * height, width, 0.7 * height), (245, 245, 245))
    draw.text((width / 2, height / 2), "POP", (20, 45, 130), ImageFont.load_default(0.4 * width), "mm")
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]  # type: ignore[misc]
    facing = np.sqrt(np.clip(1 - (x / 0.94) ** 2, 0, 1))
    colour = np.where(abs(y - 0.05 * facing)[..., None] > 0.82, 0.8, np.asarray(label) / 255)
    outline = (abs(x) < 0.94) & (abs(y) < 0.9 + 0.06 * facing)
    save("can.png", colour * (0.55 + 0.45 * facing)[..., None], outline.astype(float))


if __name__ == "__main__":
    teeth()
    can()
