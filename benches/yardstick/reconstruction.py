"""PSNR of each built-in autoencoder, with the same picture on both pads."""

import numpy as np
from launch import options, play, psnr, read_all


def main() -> None:
    photos = read_all(options(__doc__).parse_args().pictures, (768, 512))
    for model in ("vgg-1", "vgg-2", "vgg-4"):
        element = f"smilestyle method=wct region=frame model={model}"
        scores = [psnr(play(element, photo[None], render=photo[None])[0], photo) for photo in photos]
        print(f"{model}: {np.mean(scores):.1f} dB")


if __name__ == "__main__":
    main()
