//! A network's first convolution, whose few inputs would not repay Winograd's transforms.

use std::ops::Range;

use super::activation::Activation;
use super::matmul::{Lhs, Packed};
use crate::maths::reflect;
use crate::maths::simd::Level;
use crate::nn::{Layer, Resample};
use crate::picture::Picture;

/// A layer that starts with a pixel unshuffle is run as a 6x6 convolution with a stride of two.
pub struct Direct {
    weights: Packed,
    activation: Activation,
    /// Picture pixels to one output pixel, along each side.
    pub step: usize,
}

impl Direct {
    pub fn new(level: Level, layer: &Layer) -> Self {
        let step = if layer.resample == Resample::UnshuffleBefore { 2 } else { 1 };
        let side = 3 * step;
        let weights = Packed::from_fn(level, 3 * side * side, layer.outputs, |row, output| {
            let (x, channel, y) = (row / (3 * side), row / side % 3, row % side);
            let input = (channel * step + y % step) * step + x % step;
            layer.kernel(output, input)[y / step * 3 + x / step]
        });
        Self { weights, activation: Activation::of(layer), step }
    }

    pub fn scratch_len(&self, pixels: usize) -> usize {
        9 * self.step * self.step * (pixels + 2)
    }

    pub fn run(
        &self,
        picture: &Picture,
        y: usize,
        columns: Range<usize>,
        out: &mut [f32],
        scratch: &mut [f32],
    ) {
        let (step, side) = (self.step, 3 * self.step);
        // From a padded coordinate to the picture's. Whole 2x2 blocks are mirrored, and an odd last
        // row or column is repeated to fill its blocks.
        let halvings = step / 2;
        let place = |at: usize, len: usize| {
            let block = reflect((at >> halvings) as isize - 1, (len + halvings) >> halvings);
            (step * block + (at & halvings)).min(len - 1)
        };
        let (width, padded) = (picture.width(), step * columns.start..step * (columns.end + 2));
        let inside = padded.start.max(step)..padded.end.min(width + step);

        let lines = &mut scratch[..self.scratch_len(columns.len())];
        let rows = picture.planes.iter().flat_map(|plane| {
            (0..side).map(move |row| plane.row(place(step * y + row, plane.height())))
        });
        for (line, row) in lines.chunks_mut(padded.len()).zip(rows) {
            line[inside.start - padded.start..][..inside.len()]
                .copy_from_slice(&row[inside.start - step..inside.end - step]);
            for at in (padded.start..inside.start).chain(inside.end..padded.end) {
                line[at - padded.start] = row[place(at, width)];
            }
        }
        let lhs = Lhs {
            values: lines,
            rows: columns.len(),
            row_stride: step,
            depth: 3 * side,
            depth_stride: padded.len(),
            taps: side,
        };
        self.weights.multiply(0, lhs, self.activation.epilogue(), out);
    }
}
