"""nonnegsynth's methods as alpha rises, beside a plain display: the figure 8 of Luo et al."""

import numpy as np
from launch import options, play, read_pairs, to_bytes
from PIL import Image

from additive import score, to_code, to_light

METHODS = ("plain", "clip", "affine", "perceptual")
ALPHAS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def seen(pair: tuple[np.ndarray, np.ndarray], method: str, alpha: float) -> np.ndarray:
    if method == "plain":
        return to_code(alpha * to_light(pair[0]) + (1 - alpha) * to_light(pair[1]))
    element = f"nonnegsynth method={method} alpha={alpha}"
    return play(element, pair[0][None], proposal=pair[1][None])[0]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--sheet", help="write a picture of the last pair: a row for each method")
    args = parser.parse_args()
    pairs = read_pairs(args.pictures)
    means = np.array(
        [[np.mean([score(seen(p, m, a), p[1]) for p in pairs], 0) for a in ALPHAS] for m in METHODS]
    )
    for column, (title, digits) in enumerate([("N-PSNR", 1), ("Contrast", 2), ("Structure error", 3)]):
        print(f"\n| {title} at alpha", *ALPHAS, sep=" | ", end=" |\n")
        print("|---" + "|--:" * len(ALPHAS) + "|")
        for method, row in zip(METHODS, means[..., column], strict=True):
            name = "Plain" if method == "plain" else f"`{method}`"
            print(f"| {name}", *(f"{value:.{digits}f}" for value in row), sep=" | ", end=" |\n")
    if args.sheet:
        rows = [np.hstack([seen(pairs[-1], method, alpha) for alpha in ALPHAS[1::2]]) for method in METHODS]
        Image.fromarray(to_bytes(np.vstack(rows))).save(args.sheet, quality=88)


if __name__ == "__main__":
    main()
