//! Operations on each pixel of a feature map alone.

use super::activation::Activation;
use super::matmul::{Lhs, Packed, QuantisedRows};
use super::prefetch::Upcoming;
use super::quantise::{self, Precision, Strides};
use crate::maths::lerp;
use crate::maths::moments::Affine;
use crate::maths::simd::{Level, vectorised};

/// An affine map of the channels: a 1x1 convolution.
pub struct Pointwise {
    pub affine: Affine,
    level: Level,
    weights: Packed,
    activation: Activation,
}

impl Pointwise {
    pub fn new(level: Level, precision: Precision, affine: Affine) -> Self {
        let size = affine.offset.nrows();
        Self {
            weights: Packed::from_fn(level, size, size, |input, output| {
                affine.matrix[(output, input)] as f32
            })
            .with_precision(precision),
            activation: Activation::new(
                affine.offset.iter().map(|&value| value as f32).collect(),
                false,
            ),
            affine,
            level,
        }
    }

    /// Over more pixels than this, it is quicker to fold it into a next layer with these `outputs`.
    pub fn pixels_to_fold(&self, outputs: usize) -> usize {
        outputs * if self.weights.precision() == Precision::Int16 { 500 } else { 200 }
    }

    pub fn scratch_len(&self, pixels: usize) -> usize {
        match self.weights.precision() {
            Precision::Float => 0,
            Precision::Int16 => pixels * (quantise::row_len(self.weights.columns) + 1),
        }
    }

    pub fn run(&self, pixels: &[f32], out: &mut [f32], scratch: &mut [f32], upcoming: Upcoming) {
        let (pitch, epilogue) = (self.weights.columns, self.activation.epilogue());
        let count = pixels.len() / pitch;
        if self.weights.precision() == Precision::Float {
            let lhs = Lhs::pixels(pixels, count, pitch, self.affine.offset.nrows());
            return self.weights.multiply(0, lhs, epilogue, out);
        }
        let stride = quantise::row_len(pitch);
        let (pairs, steps) = scratch[..self.scratch_len(count)].split_at_mut(count * stride);
        let layout = Strides { len: pitch, stride: pitch, out_stride: stride };
        quantise::rows(self.level, pixels, layout, pairs, steps);
        let lhs = QuantisedRows { pairs, stride, steps };
        self.weights.multiply_quantised(0, lhs, epilogue, out, upcoming);
    }
}

pub fn mix(from: &[f32], to: &[f32], t: f32, out: &mut [f32]) {
    vectorised!({
        for ((out, &from), &to) in out.iter_mut().zip(from).zip(to) {
            *out = lerp(from, to, t);
        }
    });
}
