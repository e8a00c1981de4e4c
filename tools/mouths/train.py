"""Trains the mouth parser on made-up mouths, and writes it as models/mouth.safetensors is."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from canvas import COLUMNS, ROWS, Part
from filming import example
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

BATCH = 32
HELD_BACK = 512
# Channels at full size, and at a half, a quarter and an eighth of it.
WIDTHS = (16, 32, 32, 48)


class Layer(nn.Sequential):
    """A convolution with a batch norm, which is folded into it for export."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1, groups: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups), nn.BatchNorm2d(outputs)
        )


class Parser(nn.Module):
    """A U-Net. src/face/parser.rs wires the same layers."""

    def __init__(self) -> None:
        super().__init__()
        a, b, c, d = WIDTHS
        self.down = nn.ModuleList([Layer(5, a), Layer(a, b, 3, 2), Layer(b, c, 3, 2), Layer(c, d, 3, 2)])
        self.across = nn.ModuleList([Layer(c, c), Layer(d, d), Layer(d, d)])
        self.up = nn.ModuleList([Layer(d, c, 1), Layer(c, b), Layer(b, a)])
        self.smooth, self.mix, self.head = Layer(a, a, groups=a), Layer(a, a, 1), Layer(a, len(Part), 1)

    def forward(self, inputs: Tensor) -> Tensor:
        full = self.down[0](inputs).relu()
        half = self.down[1](full).relu()
        quarter = self.down[2](half).relu()
        quarter = (self.across[0](quarter) + quarter).relu()
        features = self.down[3](quarter).relu()
        for layer in self.across[1:]:
            features = (layer(features) + features).relu()
        for layer, skip in zip(self.up, (quarter, half, full), strict=True):
            features = functional.interpolate(layer(features).relu(), scale_factor=2) + skip
        return self.head(self.mix(self.smooth(features)).relu())


def features(colour: Tensor, hints: Tensor) -> Tensor:
    """Logarithms of colour over its mean, so that exposure and white balance have no say."""
    red, green, blue = (colour / (colour.mean((2, 3), keepdim=True) + 0.01) + 0.15).log().unbind(1)
    return torch.cat([torch.stack([2 * green, 6 * (red - green), 6 * (green - blue)], 1), hints], 1)


def examples(count: int, seed: int, cache: Path) -> Tensor:
    """Colour, hints and parts as bytes."""
    if not cache.exists():
        rng = np.random.default_rng(seed)
        planes = np.empty((count, 5 + len(Part), ROWS, COLUMNS), np.uint8)
        for stack in planes:
            colour, hints, parts = example(rng)
            stack[:] = np.rint(255 * np.concatenate([colour, hints / 2 + 0.5, parts]).clip(0, 1))
        np.save(cache, planes)
    return torch.from_numpy(np.load(cache))


def loss_of(parser: Parser, batch: Tensor) -> Tensor:
    colour, hints, parts = (batch / 255).split([3, 2, len(Part)], 1)
    if parser.training:
        # Each example comes many times, so it must not look the same twice.
        colour = (
            colour
            ** (0.15 * torch.randn(len(batch), 1, 1, 1) + 0.04 * torch.randn(len(batch), 3, 1, 1)).exp()
        )
        grey = colour.mean(1, keepdim=True)
        colour = grey.lerp(colour, 0.7 + 0.6 * torch.rand(len(batch), 1, 1, 1)).clamp(0)
    inputs = features(colour, 2 * hints - 1).contiguous(memory_format=torch.channels_last)
    with torch.autocast("cpu"):
        logits = parser(inputs)
    return -(parts * logits.float().contiguous().log_softmax(1)).sum(1).mean()


def export(parser: Parser, path: Path) -> None:
    tensors = {}
    for name, layer in parser.named_modules():
        if isinstance(layer, Layer):
            fused = nn.utils.fuse_conv_bn_eval(*layer).state_dict()
            # Outputs, rows, columns and inputs, as TensorFlow Lite has them.
            tensors[f"{name}.weight"] = fused["weight"].permute(0, 2, 3, 1).contiguous().half()
            tensors[f"{name}.bias"] = fused["bias"].half()
    save_file(tensors, path)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("output", type=Path, help="the .safetensors file to write")
    options.add_argument(
        "--work", type=Path, default=Path("target/mouths"), help="for examples and checkpoints"
    )
    options.add_argument("--examples", type=int, default=32_000)
    options.add_argument("--steps", type=int, default=11_000)
    options.add_argument("--seed", type=int, default=0)
    args = options.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(args.seed)
    args.work.mkdir(parents=True, exist_ok=True)
    held_back, taught = examples(
        args.examples, args.seed, args.work / f"examples-{args.seed}.npy"
    ).tensor_split([HELD_BACK])

    parser, checkpoint = Parser(), args.work / "checkpoint.pt"
    if checkpoint.exists():
        parser.load_state_dict(torch.load(checkpoint))
    optimiser = torch.optim.AdamW(parser.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, args.steps, pct_start=0.05)
    for step in range(1, args.steps + 1):
        batch = taught[torch.randint(len(taught), (BATCH,))]
        optimiser.zero_grad()
        loss_of(parser.train(), batch.flip(3) if step % 2 else batch).backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0 or step == args.steps:
            with torch.no_grad():
                loss = torch.stack([loss_of(parser.eval(), part) for part in held_back.split(BATCH)]).mean()
            print(f"step {step}: cross-entropy {loss:.4f} on held-back examples", flush=True)
            torch.save(parser.state_dict(), checkpoint)
            export(parser, args.output)


if __name__ == "__main__":
    main()
