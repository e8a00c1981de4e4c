"""What comes between a mouth and the network: things in the way, a camera, and a face tracker."""

import cv2
import numpy as np
from anatomy import Lips, Palette, paint_mouth
from canvas import (
    COLUMNS,
    ROWS,
    STEP,
    Array,
    Canvas,
    Part,
    Rng,
    X,
    bell,
    floats,
    inside,
    noise,
    rgb,
    shaded,
    wiggle,
)

# The distance from a tracked lip, in millimetres, at which the network's hint levels off.
HINT_REACH = 8


def example(rng: Rng) -> tuple[Array, Array, Array]:
    """Planes of colour, of the distances inside the two tracked lips, and of the true parts."""
    canvas, lips = paint_mouth(rng)
    if rng.random() < 0.2:
        paint_obstacle(rng, canvas)
    top, bottom = tracked(rng, lips)
    hints = floats(np.clip(np.array([canvas.y - top, bottom - canvas.y]) / HINT_REACH, -1, 1))
    colour, hints, parts = (
        floats([cv2.resize(plane, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA) for plane in planes])
        for planes in (filmed(rng, canvas.colour), hints, canvas.parts)
    )
    return colour, hints, parts


def paint_obstacle(rng: Rng, canvas: Canvas) -> None:
    """Fingers, a cup, a microphone, a straw or a mask."""
    is_hand = rng.random() < 0.5
    colour = Palette.random(rng).skin
    if is_hand and rng.random() < 0.6:
        colour = floats(np.median(canvas.colour[:, ::9, :9], (1, 2), keepdims=True) * rng.uniform(0.85, 1.25))
    if not is_hand:
        colour = floats(rng.uniform(0.6, 1) * rgb(1, *rng.uniform(0.85, 1.02, 2)))
        colour = colour if rng.random() < 0.55 else rgb(*rng.uniform(0.03, 1) * rng.uniform(0.1, 1, 3))
    radius = (
        rng.uniform(6, 10)
        if is_hand
        else rng.choice([rng.uniform(2, 5), rng.uniform(12, 45)], p=[0.25, 0.75])
    )
    angle, tip = rng.uniform(0, 2 * np.pi), (rng.normal(0, 14), float(canvas.y.mean()) + rng.normal(0, 7))
    along = (X - tip[0]) * np.cos(angle) + (canvas.y - tip[1]) * np.sin(angle) + rng.uniform(-0.5, 2) * radius
    across = (canvas.y - tip[1]) * np.cos(angle) - (X - tip[0]) * np.sin(angle)
    count, blunt = rng.integers(1, 6) if is_hand else 1, 1 if is_hand else rng.uniform(0.1, 1)
    for n in range(count):
        aside = np.abs(across + (n - (count - 1) / 2) * rng.uniform(1.85, 2.2) * radius)
        ahead = (blunt * radius - along - rng.normal(0, 5)).clip(0)
        depth = floats(blunt * radius - np.hypot((aside - (1 - blunt) * radius).clip(0), ahead))
        canvas.colour *= 1 - rng.uniform(0, 0.5) * bell(depth, rng.uniform(1, 6))
        light = (1 - rng.uniform(0, 0.55) * bell(depth, rng.uniform(1, 6))) * np.exp(
            0.05 * noise(rng, 12, 12)
        )
        pattern = rng.uniform(0, 0.8) ** 3 * np.tanh(3 * noise(rng, *rng.uniform(1, 12, 2)))
        surface = shaded(colour, light * np.exp(pattern * (0.3 if is_hand else 1)), 0.4 * is_hand)
        canvas.paint(inside(depth), surface, Part.OUTSIDE)


def tracked(rng: Rng, lips: Lips) -> tuple[Array, Array]:
    """The lips as landmarks have them: near, but smooth, and at times too far apart."""
    error = rng.choice([0.45, 0.9, 1.8], p=[0.55, 0.33, 0.12])
    across = (X - rng.normal(0, 1.2)) / (lips.half_width + rng.normal(0, 1.5))
    middle = np.sqrt(np.clip(1 - across**2, 0, 1))
    top, bottom = (
        cv2.blur(edge[None], (15, 1))[0] + error * ((outward + rng.normal()) * middle + 0.6 * wiggle(rng, 7))
        for edge, outward in ((lips.top, -0.3), (lips.bottom, 0.5))
    )
    if lips.gap < 8 and rng.random() < 0.25:
        top, bottom = top - rng.uniform(0, 3) * middle, bottom + rng.uniform(0, 4) * middle
    line, half = (top + bottom) / 2, (bottom - top).clip(0) / 2 * inside(middle - 0.2, 0.4)
    return floats(line - half), floats(line + half)


def filmed(rng: Rng, planes: Array) -> Array:
    """Through uneven light, a lens, a sensor of any resolution, a sharpener and a codec."""
    lamps = rng.uniform(0, 0.2) * noise(rng, 60, 40) * rgb(*rng.normal(1, 0.35, 3))
    planes = planes * np.exp(lamps + rng.uniform(0, 0.025) * noise(rng, 0.8, 0.8)).astype(np.float32)
    warmth = rng.normal(0.02, 0.11)
    planes = planes * np.exp(rgb(warmth, rng.normal(0, 0.03), -1.6 * warmth) + 0.05 - 1.1 * rng.random() ** 2)
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.6, 1.3)
    planes = planes + (saturation - 1) * (planes - planes.mean(0))
    picture = np.hypot(planes.clip(0, 1) ** rng.uniform(0.8, 1.35), rng.uniform(0, 0.35) ** 2).transpose(
        1, 2, 0
    )

    picture = cv2.GaussianBlur(floats(picture), (0, 0), (0.1 + 1.2 * rng.random() ** 3) / STEP)
    if rng.random() < 0.15:
        picture = cv2.blur(picture, rng.permutation([1, 2 * int(rng.integers(1, 6)) + 1]).tolist())
    pixel = np.exp(rng.uniform(np.log(STEP), np.log(1.6)))
    size = [int(2 * cells * STEP / pixel) for cells in (COLUMNS, ROWS)]
    picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    picture += rng.uniform(0, 0.17) ** 2 * rng.standard_normal(picture.shape, np.float32)
    picture += rng.choice([0, 0, 0.5, 1.2]) * (picture - cv2.GaussianBlur(picture, (0, 0), 1.2))
    codes = np.rint(picture.clip(0, 1) * 255).astype(np.uint8)[..., ::-1]
    coded = cv2.imencode(".jpg", codes, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(45, 100))])[1]
    decoded = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR_RGB), np.float32) / 255
    return floats(cv2.resize(decoded, (2 * COLUMNS, 2 * ROWS))).transpose(2, 0, 1)
