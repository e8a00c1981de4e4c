"""nonnegsynth beside a plain display, which shows the proposal as it is, on simulated rigs.

Light is added to the residual as real optics would add it, and the eye has adapted to the brightest
that there can be. Errors are 1 - MS-SSIM without its luminance term.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from launch import options, play, read_all, to_bytes
from PIL import Image

from additive import score, to_code, to_light

SIZE = (480, 320)
GLASSES = "alpha=0.3 beta=0.7"
INKS = {"White": (1, 1, 1), "Grey": (0.6, 0.6, 0.6), "Red": (0.89, 0, 0.17), "Navy": (0.05, 0.1, 0.35)}
SCENE_GAINS = (1, 3, 10, 30)
# A rig's name, and what is seen with a plain display and with the element.
Views = tuple[str, np.ndarray, np.ndarray]


def residual(properties: str, camera: list[np.ndarray], proposal: np.ndarray) -> np.ndarray:
    proposals = np.array([proposal] * len(camera))
    return play(f"nonnegsynth output=residual {properties}", np.array(camera), proposal=proposals)[-1]


def eye(scene: np.ndarray, drive: np.ndarray, gain: float = 1) -> np.ndarray:
    share = 0.3 * gain / (0.3 * gain + 0.7)
    return to_code(share * to_light(scene) + (1 - share) * to_light(drive))


def panned(scene: np.ndarray, pixels: float) -> np.ndarray:
    shift = np.array([[1, 0, 0.8 * pixels], [0, 1, 0.6 * pixels]])
    return cv2.warpAffine(scene, shift, SIZE, borderMode=cv2.BORDER_REFLECT)


def rigs(scene: np.ndarray, picture: np.ndarray) -> Iterator[Views]:
    for gain in SCENE_GAINS:
        ours = residual(f"{GLASSES} scene-gain={gain}", [scene], picture)
        yield f"Glasses at `scene-gain={gain}`", eye(scene, picture, gain), eye(scene, ours, gain)

    turn = [panned(scene, frame * (5 + frame / 2)) for frame in (*range(8), 8.5)]
    for name, properties, camera, real in [
        ("2 pixels off", "misalignment=2", [scene], panned(scene, 2)),
        ("6 pixels off", "misalignment=6", [scene], panned(scene, 6)),
        ("A head turn, 50 ms late", "misalignment=1 delay=50000000", turn[:-1], turn[-1]),
    ]:
        for label, given in [("with no setting", ""), (f"with `{properties}`", properties)]:
            ours = residual(f"{GLASSES} {given}", camera, picture)
            yield f"{name}, {label}", eye(real, picture), eye(real, ours)

    wall = 0.2 + 0.7 * to_light(scene)
    for room in (0.02, 0.25):
        ours = residual(f"display=projector alpha={room} beta=1", [to_code(wall)], picture)
        lit = [wall / wall.mean() * (room + to_light(drive)) / (room + 1) for drive in (picture, ours)]
        yield f"A projector on a mural, at `alpha={room}`", to_code(lit[0]), to_code(lit[1])


def legibility(scene: np.ndarray, ink: tuple[float, ...], gain: float) -> list[float]:
    """How far the faintest tenth of some text stands out, in CIE76: plain, and with the element."""
    cover = np.zeros(SIZE[::-1], np.uint8)
    for y in range(50, SIZE[1], 60):
        cv2.putText(cover, "Platform 9, then left", (30, y), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255,), 3)
    is_ink = cover > 127
    text = np.dstack([np.full((*is_ink.shape, 3), ink), is_ink]).astype(np.float32)
    drives = [0 * scene, text[..., :3], residual(f"{GLASSES} scene-gain={gain}", [scene], text)]
    bare, *lit = (cv2.cvtColor(eye(scene, drive, gain), cv2.COLOR_RGB2Lab)[is_ink] for drive in drives)
    return [float(np.quantile(np.linalg.norm(seen - bare, axis=1), 0.1)) for seen in lit]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--sheet", help="write a picture of the last pair: plain, then the element")
    args = parser.parse_args()
    scenes = read_all(args.pictures, SIZE)

    errors: dict[str, list] = {}
    for scene, picture in zip(scenes, scenes[1:] + scenes[:1], strict=True):
        views = list(rigs(scene, picture))
        for name, *seen in views:
            errors.setdefault(name, []).append([score(view, picture)[2] for view in seen])
    print("| Rig | Plain | nonnegsynth | Times less | In the worst pair |\n|---|--:|--:|--:|--:|")
    for name, table in errors.items():
        plain, ours = np.transpose(table)
        ratios = f"{plain.mean() / ours.mean():.1f} | {(plain / ours).min():.1f}"
        print(f"| {name} | {plain.mean():.3f} | {ours.mean():.3f} | {ratios} |")

    print("\n| Text at `scene-gain`", *SCENE_GAINS, sep=" | ", end=" |\n")
    print("|---" + "|--:" * len(SCENE_GAINS) + "|")
    for name, ink in INKS.items():
        means = [np.mean([legibility(scene, ink, gain) for scene in scenes], 0) for gain in SCENE_GAINS]
        print(f"| {name}", *(f"{plain:.1f} to {ours:.1f}" for plain, ours in means), sep=" | ", end=" |\n")

    if args.sheet:
        Image.fromarray(to_bytes(np.vstack([np.hstack(seen) for _, *seen in views]))).save(args.sheet)


if __name__ == "__main__":
    main()
