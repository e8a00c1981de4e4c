"""Does a render that owes nothing to the footage take its light and its lens, through H.264?

teeth  drawn teeth on a real smile: CIE76 distance from the real teeth's colour at the same place
can    a drawn can with no counterpart: CIE76 distance from the same can, filmed in the same shot
edges  the can's fine detail over that of the filmed can (1 is right)
"""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from camera import LENSES, Rng, blur, point_spread
from coherence import monge_kantorovich
from launch import CHECKOUT, options, play, read, read_all, to_bytes
from PIL import Image

FRAMES = 8
SAMPLES = CHECKOUT / "samples"
Method = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass
class Room:
    """A light from tungsten to shade, up to two stops down, and a camera that records H.264."""

    gains: np.ndarray
    kernel: np.ndarray
    noise: float
    quality: int

    @classmethod
    def random(cls, lens: str, rng: Rng) -> "Room":
        warmth = rng.uniform(-0.2, 0.3)
        gains = rng.uniform(0.5, 1) * np.exp([warmth - abs(warmth), -abs(warmth), -warmth - abs(warmth)])
        return cls(gains, point_spread(lens, rng), rng.uniform(1, 5) / 255, int(rng.integers(14, 26)))

    def film(self, world: np.ndarray) -> np.ndarray:
        exposed = 0.02 + cv2.filter2D(world, -1, self.kernel) * self.gains
        noise = np.random.default_rng(0).normal(0, self.noise, (FRAMES, *world.shape[:2], 1))
        raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
        encode = [*raw, "-s", f"{world.shape[1]}x{world.shape[0]}", "-i", "-"]
        encode += ["-pix_fmt", "yuv420p", "-crf", str(self.quality), "-f", "h264"]
        stream = ffmpeg(encode, to_bytes(exposed + noise).tobytes())
        frames = np.frombuffer(ffmpeg(["-i", "-", *raw], stream), np.uint8)
        return frames.reshape(FRAMES, *world.shape).astype(np.float32) / 255


def ffmpeg(arguments: list[str], data: bytes) -> bytes:
    command = ["ffmpeg", "-v", "error", *arguments, "-"]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def drawing(name: str) -> np.ndarray:
    return np.asarray(Image.open(SAMPLES / name), np.float32) / 255


def over(render: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return picture + (render[..., :3].clip(0, 1) - picture) * render[..., 3:]


def colour_transfer(filmed: np.ndarray, render: np.ndarray) -> np.ndarray:
    covered, recoloured = render[..., 3] > 0, render.copy()
    recoloured[covered, :3] = monge_kantorovich(render[covered, :3], filmed[-1][covered])
    return over(recoloured, filmed[-1])


def distance(a: np.ndarray, b: np.ndarray, where: np.ndarray) -> float:
    """With the fine detail left out."""
    gap = cv2.cvtColor(a, cv2.COLOR_RGB2Lab) - cv2.cvtColor(b, cv2.COLOR_RGB2Lab)
    broad = blur(gap * where[..., None], 4)[where] / blur(where, 4)[where][:, None]
    return float(np.linalg.norm(broad, axis=1).mean())


def detail(picture: np.ndarray, where: np.ndarray) -> float:
    grey = picture.mean(2)
    return float((blur(grey, 0.7) - blur(grey, 2))[where].std() / grey[where].mean())


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--element", default="smilestyle", help="with any properties to try")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    methods: dict[str, Method] = {
        "plain overlay": lambda filmed, render: over(render, filmed[-1]),
        "monge-kantorovich": colour_transfer,
        "element": lambda filmed, render: play(args.element, filmed, render=np.array([render] * FRAMES))[-1],
    }
    scores: dict[str, tuple[list[float], ...]] = {name: ([], [], []) for name in methods}

    face = np.s_[40:424, 200:712]
    smile, teeth = read(SAMPLES / "astronaut.jpg", (1024, 1024))[face], drawing("teeth.png")[face]
    enamel = (teeth.min(2) > 0.8) & (smile.min(2) > 0.78 * smile.max(2)) & (smile.min(2) > 0.55)
    for lens in LENSES * 4:
        filmed = Room.random(lens, rng).film(smile)
        for name, method in methods.items():
            scores[name][0].append(distance(method(filmed, teeth), filmed[-1], enamel))

    can = drawing("can.png")
    for scene in read_all(args.pictures, (480, 320)):
        for lens in LENSES:
            room, render = Room.random(lens, rng), np.zeros((320, 480, 4), np.float32)
            top, left = rng.integers(0, [320 - can.shape[0], 480 - can.shape[1]])
            render[top : top + can.shape[0], left : left + can.shape[1]] = can
            inside = blur(render[..., 3], 3) > 0.99
            filmed, ideal = room.film(scene), room.film(over(render, scene))[-1]
            for name, method in methods.items():
                out = method(filmed, render)
                scores[name][1].append(distance(out, ideal, inside))
                scores[name][2].append(detail(out, inside) / detail(ideal, inside))

    print(f"{'':18}   teeth     can   edges")
    for name, columns in scores.items():
        print(f"{name:18}", *(f"{np.mean(column):7.2f}" for column in columns))


if __name__ == "__main__":
    main()
