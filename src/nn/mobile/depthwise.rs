//! A 3x3 convolution of each channel by itself.

use super::convolution::{Striding, in_whole_lines};
use super::tensor::Tensor;
use crate::maths::buffer::Buffer;
use crate::maths::simd::*;

pub struct Depthwise {
    pub(super) striding: Striding,
    /// A weight for each channel at each of the nine places, row by row.
    taps: [Buffer; 9],
    bias: Buffer,
}

impl Depthwise {
    pub const SIDE: usize = 3;

    /// `weight` is given a place, counted along the rows, and a channel.
    pub fn new(weight: impl Fn(usize, usize) -> f32, bias: &[f32], striding: Striding) -> Self {
        let tap = |place| {
            in_whole_lines(&Vec::from_iter((0..bias.len()).map(|channel| weight(place, channel))))
        };
        Self { striding, taps: std::array::from_fn(tap), bias: in_whole_lines(bias) }
    }

    /// The stride is 1 or 2, and the kernel does not start more than one pixel before the row.
    #[inline(always)]
    pub(super) fn row<S: Simd>(&self, simd: S, input: &Tensor, y: usize, out: &mut [f32]) {
        let (Striding { stride, padding: [before, _] }, zero) = (self.striding, splat(simd, 0.0));
        let channels = input.channels;
        for channel in (0..channels).step_by(lanes::<S>()) {
            // A row that lies outside is replaced by any other, with no weight.
            let (mut rows, mut taps) = ([input.row(0); 3], [[zero; 3]; 3]);
            for (down, row) in rows.iter_mut().enumerate() {
                let y = (y * stride + down).wrapping_sub(before);
                if y < input.height {
                    *row = input.row(y);
                    for (across, taps) in taps.iter_mut().enumerate() {
                        taps[down] = load(simd, &self.taps[3 * down + across], channel);
                    }
                }
            }
            // Each column is read once, and adds to the three windows that it lies in.
            let bias = load(simd, &self.bias, channel);
            let (mut begun, mut nearly_done) = (bias, bias);
            let mut outs = out.chunks_exact_mut(channels);
            let [above, level, below] = rows.map(|row| row.chunks_exact(channels));
            for (x, ((above, level), below)) in (before..).zip(above.zip(level).zip(below)) {
                let column = [
                    load(simd, above, channel),
                    load(simd, level, channel),
                    load(simd, below, channel),
                ];
                let mut sums = [bias, begun, nearly_done];
                for (sum, taps) in sums.iter_mut().zip(&taps) {
                    *sum +=
                        column[2].mul_add(taps[2], column[1].mul_add(taps[1], column[0] * taps[0]));
                }
                [begun, nearly_done] = [sums[0], sums[1]];
                if x >= 2
                    && x & (stride - 1) == 0
                    && let Some(out) = outs.next()
                {
                    store::<S>(sums[2], out, channel);
                }
            }
            if let Some(out) = outs.next() {
                store::<S>(nearly_done, out, channel);
            }
        }
    }
}
