//! A decoder's last convolution. Three outputs cannot fill a vector, so it is vectorised over the
//! input channels.

use super::activation::Activation;
use super::blocks;
use super::rows::{BAND, LineBuffer, Rows};
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::reflect;
use crate::maths::simd::*;
use crate::nn::Layer;
use crate::picture::Picture;

/// Three rows of a strip this wide stay in the first-level cache.
const STRIP: usize = 40;

pub struct Narrow {
    level: Level,
    /// Row x line of inputs x column x output x input.
    weights: Buffer,
    activation: Activation,
    pitch: usize,
}

impl Narrow {
    pub fn new(level: Level, layer: &Layer) -> Self {
        let pitch = layer.inputs.next_multiple_of(LINE);
        let mut weights = Buffer::filled(27 * pitch, 0.0);
        for (output, input) in
            (0..3).flat_map(|output| (0..layer.inputs).map(move |input| (output, input)))
        {
            for (tap, &weight) in layer.kernel(output, input).iter().enumerate() {
                let group = tap / 3 * (pitch / LINE) + input / LINE;
                weights[(group * 9 + tap % 3 * 3 + output) * LINE + input % LINE] = weight;
            }
        }
        Self { level, weights, activation: Activation::of(layer), pitch }
    }

    pub fn run(&self, input: &mut dyn Rows, out: &mut Picture) {
        let height = out.height();
        let rows_at_once = blocks::band_rows(input.shape().width.div_ceil(STRIP));
        input.open(rows_at_once + 2);
        let mut rows = out.rows_mut().flatten();
        // The first band is a row short, so that each needs just one more of the input's bands.
        let mut band = 0..rows_at_once - 1;
        while band.start < height {
            input.advance(band.end + 1);
            let rows = rows.by_ref().take(3 * band.len()).collect();
            blocks::for_each(rows, 3 * BAND, STRIP, &|block, _| {
                let (x, y) = (block.strip * STRIP, band.start + block.row / 3);
                dispatch!(self.level, simd => self.strip(simd, input, x, y, block.rows));
            });
            band = band.end..band.end + rows_at_once;
        }
    }

    #[inline(always)]
    fn strip<S: Simd>(
        &self,
        simd: S,
        input: &dyn Rows,
        x: usize,
        y: usize,
        mut block: Vec<&mut [f32]>,
    ) {
        let shape = input.shape();
        let (count, last) = (block[0].len(), y + block.len() / 3);
        let mut lines = LineBuffer::<4>::new(input, STRIP + 2);
        let columns = x.saturating_sub(1)..shape.width.min(x + count + 1);
        let place =
            |at: usize| reflect((x + at.min(count + 1)) as isize - 1, shape.width) - columns.start;
        let offsets: [usize; STRIP + 2] = std::array::from_fn(|at| place(at) * self.pitch);
        for (row, out) in block.chunks_mut(3).enumerate() {
            let rows = [-1, 0, 1, 2]
                .map(|step| reflect(((y + row) as isize + step).min(last as isize), shape.height));
            let rows = lines.rows(rows, columns.clone());
            if has_32_registers::<S>() {
                self.row::<S, 8>(simd, rows, &offsets, out);
            } else {
                self.row::<S, 4>(simd, rows, &offsets, out);
            }
        }
    }

    #[inline(always)]
    fn row<S: Simd, const PIXELS: usize>(
        &self,
        simd: S,
        [rows @ .., next]: [&[f32]; 4],
        offsets: &[usize],
        out: &mut [&mut [f32]],
    ) {
        let furthest = offsets.iter().max().map_or(0, |offset| offset + self.pitch);
        assert!(rows.iter().all(|row| furthest <= row.len()));
        for first in (0..out[0].len()).step_by(PIXELS) {
            let offsets = &offsets[first..first + PIXELS + 2];
            let mut sums = [[splat(simd, 0.0); 3]; PIXELS];
            let mut ahead = next.as_ptr().wrapping_add(first * self.pitch);
            for (row, weights) in rows.into_iter().zip(self.weights.chunks_exact(9 * self.pitch)) {
                for channel in (0..self.pitch).step_by(lanes::<S>()) {
                    let weights = &weights[channel / LINE * 9 * LINE + channel % LINE..]
                        [..8 * LINE + lanes::<S>()];
                    for tap in 0..3 {
                        // One line at each step is enough to prefetch these pixels of the next row.
                        prefetch(ahead);
                        ahead = ahead.wrapping_add(LINE);
                        let at = 3 * tap * LINE;
                        let kernel = [
                            load(simd, weights, at),
                            load(simd, weights, at + LINE),
                            load(simd, weights, at + 2 * LINE),
                        ];
                        for (pixel, sums) in sums.iter_mut().enumerate() {
                            let start = offsets[pixel + tap] + channel;
                            // SAFETY: the assertion above covers every channel at every offset.
                            let values = load(
                                simd,
                                unsafe { row.get_unchecked(start..start + lanes::<S>()) },
                                0,
                            );
                            for (sum, weight) in sums.iter_mut().zip(&kernel) {
                                *sum = values.mul_add(*weight, *sum);
                            }
                        }
                    }
                }
            }
            let mut totals = [[0.0; PIXELS]; 3];
            for (pixel, sums) in sums.iter().enumerate() {
                for (totals, sum) in totals.iter_mut().zip(sums) {
                    totals[pixel] = sum.reduce_sum();
                }
            }
            for ((out, totals), bias) in out.iter_mut().zip(&totals).zip(&self.activation.bias) {
                for (out, total) in out[first..].iter_mut().zip(totals) {
                    *out = (total + bias).max(self.activation.floor);
                }
            }
        }
    }
}
