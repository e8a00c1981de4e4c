"""Paints a random mouth. It varies more than real ones do, so that real ones fall within it."""

from dataclasses import dataclass

import numpy as np
from canvas import Array, Canvas, Part, Rng, X, bell, floats, inside, noise, rgb, shaded, wiggle

# From the midline to the second molar.
WIDTHS = {Part.UPPER: (8.6, 6.6, 7.6, 7, 6.8, 10, 9.5), Part.LOWER: (5.3, 5.8, 6.8, 7, 7.1, 11, 10.5)}
HEIGHTS = {Part.UPPER: (10, 8.6, 9.8, 8, 7, 6, 5.5), Part.LOWER: (8.5, 8.8, 10, 8.2, 7.5, 7, 6.5)}
POINTEDNESS = (0.0, 0.15, 1.0, 0.9, 0.7, 0.4, 0.4)


@dataclass
class Lips:
    """The inner edges at each column, and how near that is to the middle: 0 at the corners."""

    top: Array
    bottom: Array
    middle: Array
    half_width: float

    @classmethod
    def random(cls, rng: Rng) -> "Lips":
        gap = rng.choice(
            [0, rng.uniform(1, 6), rng.uniform(6, 18), rng.uniform(14, 42)], p=[0.03, 0.14, 0.61, 0.22]
        )
        is_smile = rng.random() < (0.7 if 5 < gap < 20 else 0.25)
        half_width = rng.uniform(25, 37) if is_smile else rng.uniform(max(15, 0.55 * gap), 30)
        rise = rng.uniform(-0.4 * gap, 6 - 0.2 * gap) if is_smile else rng.uniform(-0.7, -0.25) * gap
        across = (X - rng.normal(0, 1)) / half_width
        across = across + rng.normal(0, 0.15) * np.clip(1 - across**2, 0, 1)
        middle = np.clip(1 - across**2, 0, 1)
        # Near the corners the lips may still be together.
        parted = np.clip(
            1 - (across / (1 - rng.uniform(0, 0.12 if is_smile or gap > 15 else 0.5))) ** 2, 0, 1
        )
        top = rise * middle ** rng.uniform(0.5, 1.2) + rng.normal(0, 0.5) * np.sqrt(middle) * wiggle(rng, 8)
        top += rng.uniform(0, 1.3) * bell(across, 0.22)
        opening = gap * parted ** rng.uniform(0.45, 1) * (1 + 0.05 * wiggle(rng, 9))
        top += rng.uniform(0.2, 0.5) * (gap * middle - opening).clip(0)
        top += rng.normal(0, 0.03 if rng.random() < 0.8 else 0.16) * X.clip(-half_width, half_width)
        return cls(floats(top), floats(top + opening), floats(middle), half_width)

    @property
    def gap(self) -> float:
        return float((self.bottom - self.top).max())


@dataclass
class Palette:
    skin: Array
    lip: Array
    gum: Array
    enamel: Array
    redness: float

    @classmethod
    def random(cls, rng: Rng) -> "Palette":
        tone = rng.uniform(0.6, 0.95) if rng.random() < 0.7 else rng.uniform(0.25, 0.6)
        green = rng.uniform(0.66, 0.86)
        skin = tone * rgb(1, green, green * rng.uniform(0.68, 1))
        red = rng.uniform(0.72, 1)
        lip = skin * rng.uniform(0.75, 1.08) * rgb(1, red, red * rng.uniform(0.95, 1.25))
        if rng.random() < 0.15:
            lip = rng.uniform(0.4, 0.9) * rgb(1, rng.uniform(0.15, 0.5), rng.uniform(0.2, 0.6))
        pink = rng.uniform(0.52, 0.82)
        gum = rng.uniform(0.6, 1) * max(tone, 0.65) * rgb(1, pink, pink * rng.uniform(0.85, 1.08))
        yellow = rng.uniform(0, 1)
        enamel = rng.uniform(0.8, 1.25) * max(tone, 0.72) * rgb(1, 0.98 - 0.1 * yellow, 1 - 0.35 * yellow)
        # In a soft picture, small teeth take on the colour of the lips.
        enamel += rng.uniform(0, 0.8) ** 4 * (gum / gum[0] * enamel[0] - enamel) * 1.5
        return cls(floats(skin), floats(lip), floats(gum), floats(enamel), rng.uniform(0, 0.6))


def paint_mouth(rng: Rng) -> tuple[Canvas, Lips]:
    lips, palette = Lips.random(rng), Palette.random(rng)
    top, bottom = float(lips.top[len(X) // 2]), float(lips.bottom[len(X) // 2])
    middle = (min(top, 0) + max(bottom, 0)) / 2
    canvas = Canvas.around(middle + rng.uniform(-1, 1) * max(3, lips.gap / 2 - 8))
    y = canvas.y

    canvas.colour += shaded(
        palette.gum, rng.uniform(0.2, 0.72) ** 2 * np.exp(0.3 * noise(rng, 12, 9)), 0.4 * rng.random()
    )
    upper_edge = top + (rng.uniform(3, 13) if rng.random() < 0.7 else rng.uniform(-4, 4))
    # In most smiles the upper teeth reach the lower lip, and follow its curve.
    is_full = lips.half_width > 26 and 7 < lips.gap < 16 and rng.random() < 0.55
    upper_edge = bottom + rng.normal(-0.5, 1.1) if is_full else min(upper_edge, bottom + 2.5)
    lower_edge = max(upper_edge - rng.uniform(0, 3), bottom - rng.uniform(-4, 11))
    if rng.random() < 0.25 and bottom - upper_edge < 12:
        lower_edge = upper_edge + rng.uniform(-3, 1.5)
    if rng.random() < 0.8:
        paint_tongue(rng, canvas, palette, (lower_edge + rng.uniform(-7, 10), 0.2), Part.CAVITY)

    # The less the lips are parted, the less light gets in.
    reach = 1 - rng.uniform(0, 0.8) * np.exp(-lips.gap / 5)
    yaw, midline = rng.normal(0, 0.2), rng.normal(0, 1.2)
    pitch = rng.normal(-0.05 - 0.018 * max(upper_edge, -3), 0.09)
    lower_pitch = pitch - (lower_edge - upper_edge) * rng.uniform(0.006, 0.016) + rng.normal(0, 0.04)
    pose = (yaw, midline + 14 * yaw, float(lips.top[-1] - lips.top[0]) / 130 + rng.normal(0, 0.025))
    paint_arch(
        rng, canvas, palette, Part.LOWER, (lower_edge, lower_pitch, *pose), reach * rng.uniform(0.55, 1.05)
    )
    paint_arch(rng, canvas, palette, Part.UPPER, (upper_edge, pitch, *pose), reach)

    light = 1 - rng.uniform(0, 0.6) * np.exp(-(y - lips.top).clip(0) / rng.uniform(0.4, 2.5))
    light *= 1 - rng.uniform(0, 0.9) ** 2 * np.exp(-(lips.bottom - y).clip(0) / rng.uniform(0.3, 1.2))
    light *= 1 - rng.uniform(0.2, 0.9) * bell(lips.middle, rng.uniform(0.1, 0.5))
    canvas.colour = shaded(canvas.colour, light, palette.redness)
    paint_face(rng, canvas, lips, palette)
    if rng.random() < 0.06 and lips.gap > 6:
        paint_tongue(rng, canvas, palette, (bottom + rng.uniform(-2, 6), 0.8), Part.OUTSIDE, upper_edge)
    return canvas, lips


def paint_tongue(
    rng: Rng, canvas: Canvas, palette: Palette, look: tuple[float, float], part: Part, ceiling: float = -99
) -> None:
    """`look` is the height of its middle, and the least light that falls on it."""
    (middle, dimmest), radii = look, (rng.uniform(12, 24), rng.uniform(7, 18))
    radius = np.hypot((X - rng.normal(0, 3)) / radii[0], (canvas.y - middle) / radii[1]) + 0.04 * noise(
        rng, 9, 9
    )
    light = rng.uniform(dimmest, 1.15) * (1 - rng.uniform(0.1, 0.6) * radius.clip(0, 1) ** 3)
    light = light * np.exp(rng.uniform(0, 0.04) * (canvas.y - middle).clip(-20, 3) + 0.06 * noise(rng, 3, 3))
    coated = palette.gum + rng.uniform(0, 0.45) * (palette.gum[0] - palette.gum) * bell(radius, 0.7)
    colour = shaded(floats(coated), light, rng.uniform(0, 0.4)) + rng.uniform(0, 0.25) * inside(
        noise(rng, 3, 2) - 2, 1
    )
    softness = rng.uniform(0.4, 6) if part == Part.CAVITY else 0.5
    canvas.paint(inside((1 - radius) * radii[1], softness) * inside(canvas.y - ceiling), floats(colour), part)


def paint_arch(
    rng: Rng, canvas: Canvas, palette: Palette, part: Part, pose: tuple[float, ...], light: float
) -> None:
    """`pose` is the height of the biting edge, the pitch, the yaw, the midline and the roll."""
    (edge, pitch, yaw, midline, roll), down = pose, 1 if part == Part.UPPER else -1
    crooked, size = rng.uniform(0, 1) ** 3, rng.uniform(0.85, 1.2)

    def mirrored(half: tuple[float, ...], spread: float) -> Array:
        return floats(np.array([*half[::-1], *half]) + rng.normal(0, spread, 2 * len(half)))

    widths = size * mirrored(WIDTHS[part], 0.2 + 0.5 * crooked)
    ends = floats(np.concatenate([[0], np.cumsum(widths)]) - widths[:7].sum())
    along = np.linspace(ends[0], ends[-1], 400)
    heading = rng.uniform(1.25, 1.5) * np.tanh(along / rng.uniform(17, 28))
    side, depth = (np.cumsum(f(heading)) * (along[1] - along[0]) for f in (np.cos, np.sin))
    side, depth = side - np.interp(0, along, side), depth - depth.min()
    columns = np.maximum.accumulate(midline + side * np.cos(yaw) - depth * np.sin(yaw))
    place, depth = (floats(np.interp(X, columns, values)) for values in (along, depth))
    tooth = (np.searchsorted(ends, place) - 1).clip(0, 13)
    across = np.abs(2 * (place - ends[tooth]) / widths[tooth] - 1)

    rounding = rng.uniform(0.3, 1.8) * across ** rng.uniform(3, 8)
    rounding += rng.uniform(0.3, 2.2) * mirrored(POINTEDNESS, 0.1)[tooth] * across**1.5
    plane = edge + pitch * depth + roll * X
    biting = plane - down * (rounding + mirrored((0, 0.6, 0, 0, 0, 0, 0), 0.15 + crooked)[tooth])
    crown = rng.uniform(0.8, 1.3) * mirrored(HEIGHTS[part], 0.4)[tooth] - rng.uniform(2, 4.5) * across**2.5
    # Seen from above, the back teeth also show their chewing surfaces.
    biting += down * max(0, down * pitch - 0.2) * depth.clip(0, 20) * 0.5
    margin = plane - down * crown
    spaces = rng.uniform(0, 0.25, 14) * (rng.random(14) < 0.5 * crooked) + (rng.random(14) < 0.012)
    on_arch = inside(np.minimum(X - columns[0], columns[-1] - X))
    present = on_arch * inside(1.1 - across - 2 * spaces[tooth], 0.1)

    lit = light * (1 - rng.uniform(0.15, 0.85) * (1 - np.exp(-((depth / rng.uniform(12, 34)) ** 1.5))))
    above = down * (canvas.y - margin)
    gum = shaded(palette.gum, lit * np.exp(0.07 * noise(rng, 4, 4)), palette.redness)
    canvas.paint(on_arch * inside(-above), gum, Part.GUM)

    if part == Part.UPPER:
        shadow = rng.uniform(0.2, 0.85) * np.exp(-(canvas.y - biting).clip(0) / rng.uniform(0.4, 2.2))
        canvas.colour = shaded(canvas.colour, 1 - shadow * on_arch * inside(above), palette.redness)
    lit = (
        lit
        * floats(np.exp(rng.normal(0, 0.03 + 0.1 * crooked, 14)))[tooth]
        * (1 - rng.uniform(0, 0.25) * across**2)
    )
    lit = lit * (1 - rng.uniform(0, 0.6) * across ** rng.uniform(6, 20))
    lit = lit * (1 - rng.uniform(0, 0.25) * bell(above, 2.5)) * np.exp(0.03 * noise(rng, 2, 4))
    stain = np.exp(rng.normal(0, 0.04, 14)[tooth] * rgb(0, 0.3, 1))
    enamel = shaded(floats(palette.enamel * stain), lit, palette.redness * rng.uniform(0.3, 1))
    enamel *= 1 - rng.uniform(-0.05, 0.25) * bell(canvas.y - biting, rng.uniform(1, 4))
    enamel += rng.uniform(0, 0.3) * light * inside(noise(rng, 2, 4) - 1.6, 1)
    if rng.random() < 0.03:
        wire = np.abs(canvas.y - plane + 4.5 * down)
        enamel *= 1 - 0.5 * np.maximum(inside(0.3 - wire), inside(1.5 - wire) * inside(0.45 - across, 0.1))
    canvas.paint(present * inside(above) * inside(down * (biting - canvas.y)), enamel, part)


def paint_face(rng: Rng, canvas: Canvas, lips: Lips, palette: Palette) -> None:
    above, below = lips.top - canvas.y, canvas.y - lips.bottom
    beyond = np.maximum(above, below)
    face = Canvas(canvas.y, np.zeros_like(canvas.colour), canvas.parts)
    fold = (
        np.abs(X)
        - lips.half_width
        - rng.uniform(1, 8)
        + rng.uniform(0, 0.03) * (canvas.y - rng.normal(0, 6)) ** 2
    )
    light = np.exp(0.06 * noise(rng, 14, 12)) * (
        1 - rng.uniform(0, 0.6) ** 2 * bell(fold, rng.uniform(0.7, 4))
    )
    fullness = rng.uniform(0.4, 1.3) * lips.middle ** rng.uniform(0.4, 0.9)
    upper, lower = rng.uniform(3, 9) * fullness + 0.05, rng.uniform(7, 12) * fullness + 0.05
    light *= 1 - rng.uniform(0, 0.45) * lips.middle * bell(below - lower - 2, 3)
    face.colour += shaded(palette.skin, light, 0.5 * palette.redness)

    depth = np.where(above > below, above / upper, below / lower)
    light = floats(np.where(above > below, rng.uniform(0.6, 1.02), rng.uniform(0.85, 1.15)))
    light = light * (1 - rng.uniform(0, 0.3) * (2 * depth.clip(0, 1) - 1) ** 2)
    light *= np.exp(rng.uniform(0, 0.07) * noise(rng, 1, 5) + 0.05 * noise(rng, 7, 4))
    lining = rng.uniform(0, 0.8) * bell(depth, 0.4)
    lip = shaded(floats(palette.lip + lining * (palette.gum - palette.lip)), light, palette.redness)
    gloss = bell(below / lower - rng.uniform(0.15, 0.65), rng.uniform(0.08, 0.25)) * bell(
        X - rng.normal(0, 6), 11
    )
    gloss = gloss + 0.4 * rng.random() * bell(above / upper - 0.7, 0.25) * bell(X, 12)
    lip += rng.uniform(0, 0.9) ** 2 * (gloss * (0.8 + 0.4 * noise(rng, 1.2, 2))).clip(0, 1) * (1 - lip)
    face.paint(inside((1 - depth) * upper, rng.uniform(0.4, 3)) * inside(lips.middle - 0.01, 0.02), lip)

    contact = floats(np.where(above > below, rng.uniform(0, 0.55), rng.uniform(0, 0.45)))
    contact = contact + rng.uniform(0.1, 0.45) * bell(lips.bottom - lips.top, 2)
    contact *= np.exp(-beyond.clip(0) / rng.uniform(0.3, 1.8)) * inside(lips.half_width + 1 - np.abs(X), 4)
    face.colour = shaded(face.colour, 1 - contact.clip(0, 0.9), palette.redness)
    cover = np.maximum(inside(beyond), inside(0.2 - (lips.bottom - lips.top), 0.4))
    if rng.random() < 0.25:
        strands = noise(rng, 0.6, rng.uniform(0.6, 3))
        moustache = inside(above - upper * rng.uniform(-0.1, 1.2) + 0.6 * strands, 1.5)
        hair = np.maximum(
            moustache * inside(lips.half_width + 4 - np.abs(X), 5), inside(below - lower - 3, 4)
        )
        shade = (
            rng.uniform(0.25, 0.95) ** 2
            * rgb(1, *np.sort(rng.uniform(0.65, 1, 2))[::-1])
            * np.exp(0.25 * strands)
        )
        face.paint(floats(rng.uniform(0.3, 1) * hair), floats(shade))
    canvas.paint(floats(cover), face.colour, Part.OUTSIDE)
