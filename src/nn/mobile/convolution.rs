//! A convolution of any size and stride, with the sum and the activation that follow it.

use super::tensor::whole_lines;
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::simd::*;

/// As TensorFlow Lite stores them: by output, row, column and input.
pub struct Weights {
    pub shape: [usize; 4],
    pub values: Vec<f32>,
    pub bias: Vec<f32>,
}

/// How a kernel moves over its input.
#[derive(Clone, Copy)]
pub struct Striding {
    pub stride: usize,
    /// The zeros before the first pixel, and after the last.
    pub padding: [usize; 2],
}

impl Striding {
    pub(super) fn output_len(self, input_len: usize, side: usize) -> usize {
        (input_len + self.padding[0] + self.padding[1] - side) / self.stride + 1
    }
}

pub struct Convolution {
    pub(super) side: usize,
    pub(super) striding: Striding,
    pub(super) outputs: usize,
    /// The values in one row of the kernel, and the outputs that are stored side by side.
    run: usize,
    panel: usize,
    /// By panel, row of the kernel, value in that row, and output.
    weights: Buffer,
    bias: Buffer,
    /// Of each output below zero: 1 for no activation, 0 for a ReLU, or those of a PReLU.
    slopes: Buffer,
}

/// One row of a convolution's inputs, each with the number of channels in its pixels.
pub(super) struct InputRow<'a> {
    pub under_kernel: (&'a [&'a [f32]], usize),
    /// Is added before the activation. It may have fewer channels than the output.
    pub shortcut: (&'a [f32], usize),
}

pub(super) fn in_whole_lines(values: &[f32]) -> Buffer {
    let mut padded = Buffer::filled(whole_lines(values.len()), 0.0);
    padded[..values.len()].copy_from_slice(values);
    padded
}

impl Convolution {
    /// For an input whose pixels have `channels`, of which the last may be only padding.
    pub fn new(weights: &Weights, striding: Striding, channels: usize, slopes: &[f32]) -> Self {
        let [count, side, _, inputs] = weights.shape;
        let (outputs, run) = (whole_lines(count), (side - 1) * channels + inputs);
        let panel = if outputs % (2 * LINE) == 0 { 2 * LINE } else { LINE };
        let mut packed = Buffer::filled(outputs * side * run, 0.0);
        for (index, pixel) in weights.values.chunks(inputs).enumerate() {
            let (output, row, column) = (index / (side * side), index / side % side, index % side);
            let first = (output / panel * side + row) * run + column * channels;
            for (input, &weight) in pixel.iter().enumerate() {
                packed[(first + input) * panel + output % panel] = weight;
            }
        }
        let (bias, slopes) = (in_whole_lines(&weights.bias), in_whole_lines(slopes));
        Self { side, striding, outputs, run, panel, weights: packed, bias, slopes }
    }

    #[inline(always)]
    pub(super) fn row<S: Simd>(&self, simd: S, rows: &InputRow, out: &mut [f32]) {
        // Eight sums or more keep both multipliers busy.
        match 2 * lanes::<S>() <= self.panel {
            true => self.tiles::<S, 6, 2>(simd, rows, out),
            false => self.tiles::<S, 8, 1>(simd, rows, out),
        }
    }

    #[inline(always)]
    fn tiles<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        rows: &InputRow,
        out: &mut [f32],
    ) {
        let InputRow { under_kernel: (inputs, channels), shortcut: (shortcut, added) } = *rows;
        let (width, len) = (out.len() / self.outputs, self.run * self.panel);
        for first in (0..self.outputs).step_by(VECTORS * lanes::<S>()) {
            let weights = &self.weights[first / self.panel * self.side * len..][..self.side * len];
            let within = first % self.panel;
            for left in (0..width).step_by(PIXELS) {
                let mut sums = [[splat(simd, 0.0); VECTORS]; PIXELS];
                for (input, weights) in inputs.iter().zip(weights.chunks_exact(len)) {
                    let mut runs = [&input[..0]; PIXELS];
                    for (pixel, run) in runs.iter_mut().enumerate() {
                        // Past the end of the row, the last pixel is done again.
                        let x = (left + pixel).min(width - 1);
                        *run = &input[x * self.striding.stride * channels..][..self.run];
                    }
                    for (at, weights) in (0..self.run).zip(weights.chunks_exact(self.panel)) {
                        let weights = &weights[within..within + VECTORS * lanes::<S>()];
                        for (sums, run) in sums.iter_mut().zip(runs) {
                            for (vector, sum) in sums.iter_mut().enumerate() {
                                *sum = load(simd, weights, vector * lanes::<S>())
                                    .mul_add(run[at], *sum);
                            }
                        }
                    }
                }
                for vector in 0..VECTORS {
                    let channel = first + vector * lanes::<S>();
                    let (bias, slope) =
                        (load(simd, &self.bias, channel), load(simd, &self.slopes, channel));
                    for (pixel, sums) in sums.iter().enumerate() {
                        let (x, mut sum) = ((left + pixel).min(width - 1), sums[vector] + bias);
                        if channel < added {
                            sum += load(simd, shortcut, x * added + channel);
                        }
                        store::<S>(
                            sum.min(0.0).mul_add(slope, sum.max(0.0)),
                            out,
                            x * self.outputs + channel,
                        );
                    }
                }
            }
        }
    }
}
