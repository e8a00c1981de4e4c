//! A 3x3 convolution of each channel by itself.

use super::convolution::{Window, in_whole_lines};
use super::tensor::Tensor;
use crate::maths::buffer::Buffer;
use crate::maths::simd::*;

pub struct Depthwise {
    pub(super) window: Window,
    /// A weight for each channel at each of the nine places, row by row.
    taps: [Buffer; 9],
    bias: Buffer,
}

impl Depthwise {
    pub const SIDE: usize = 3;

    /// `weight` is given a place, counted along the rows, and a channel.
    pub fn new(weight: impl Fn(usize, usize) -> f32, bias: &[f32], window: Window) -> Self {
        let tap = |place| {
            in_whole_lines(&Vec::from_iter((0..bias.len()).map(|channel| weight(place, channel))))
        };
        Self { window, taps: std::array::from_fn(tap), bias: in_whole_lines(bias) }
    }

    #[inline(always)]
    pub(super) fn row<S: Simd>(&self, simd: S, input: &Tensor, y: usize, out: &mut [f32]) {
        let (Window { stride, padding: [before, _] }, zero) = (self.window, splat(simd, 0.0));
        for channel in (0..input.channels).step_by(lanes::<S>()) {
            // A row that lies outside is replaced by any other, with no weight.
            let (mut rows, mut taps) = ([input.row(0); 3], [[zero; 3]; 3]);
            for down in 0..3 {
                let y = (y * stride + down).wrapping_sub(before);
                if y < input.height {
                    rows[down] = input.row(y);
                    for across in 0..3 {
                        taps[across][down] = load(simd, &self.taps[3 * down + across], channel);
                    }
                }
            }
            let bias = load(simd, &self.bias, channel);
            for (x, out) in out.chunks_exact_mut(input.channels).enumerate() {
                let mut sum = bias;
                for (across, taps) in taps.iter().enumerate() {
                    let x = (x * stride + across).wrapping_sub(before);
                    if x < input.width {
                        let at = x * input.channels + channel;
                        let part = load(simd, rows[0], at) * taps[0];
                        sum += load(simd, rows[2], at)
                            .mul_add(taps[2], load(simd, rows[1], at).mul_add(taps[1], part));
                    }
                }
                store::<S>(sum, out, channel);
            }
        }
    }
}
