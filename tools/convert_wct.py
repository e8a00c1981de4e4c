"""Turns a WCT encoder and decoder (.pth state dicts) into a file for model-location."""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file

VGG19 = ["1_1", "1_2", "2_1", "2_2", "3_1", "3_2", "3_3", "3_4", "4_1"]


def convolutions(path: Path) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Weights and biases in the order that they run: ports differ only in their names."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        names = [name.removesuffix("weight") for name in state if name.endswith("weight")]
        return [(state[f"{name}weight"], state[f"{name}bias"]) for name in names]
    except Exception as error:  # torch.load has no error type of its own.
        raise SystemExit(f'cannot read "{path}" as a state dict: {error}') from error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", type=Path, help="normalised VGG19, at least as deep as the decoder")
    parser.add_argument("decoder", type=Path, help="from relu1_1, relu2_1, relu3_1 or relu4_1")
    parser.add_argument("output", type=Path, help="the .safetensors file to write")
    args = parser.parse_args()

    encoder, decoder = convolutions(args.encoder), convolutions(args.decoder)
    if len(decoder) not in (1, 3, 5, 9):
        parser.error(f"the decoder has {len(decoder)} convolutions, expected 1, 3, 5 or 9")
    if len(encoder) <= len(decoder) or encoder[0][0].shape != (3, 3, 1, 1):
        parser.error("the encoder must start with a 1x1 convolution and be as deep as the decoder")

    layers = VGG19[: len(decoder)]
    names = [f"encoder.conv{layer}" for layer in ["0", *layers]]
    names += [f"decoder.conv{layer}" for layer in reversed(layers)]
    tensors = {}
    for name, (weight, bias) in zip(names, encoder[: len(decoder) + 1] + decoder, strict=True):
        tensors[f"{name}.weight"] = weight.float().contiguous()
        tensors[f"{name}.bias"] = bias.float().contiguous()
    save_file(tensors, args.output)


if __name__ == "__main__":
    main()
