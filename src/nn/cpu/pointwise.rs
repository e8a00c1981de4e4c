//! Operations on each pixel of a feature map alone.

use super::activation::Activation;
use super::matmul::{Left, Packed};
use crate::maths::lerp;
use crate::maths::moments::Affine;
use crate::maths::simd::{Level, vectorised};

/// An affine map of the channels: a 1x1 convolution.
pub struct Pointwise {
    pub affine: Affine,
    weights: Packed,
    activation: Activation,
}

impl Pointwise {
    pub fn new(level: Level, affine: Affine) -> Self {
        let size = affine.offset.nrows();
        Self {
            weights: Packed::from_fn(level, size, size, |input, output| {
                affine.matrix[(output, input)] as f32
            }),
            activation: Activation::new(
                affine.offset.iter().map(|&value| value as f32).collect(),
                false,
            ),
            affine,
        }
    }

    pub fn run(&self, pixels: &[f32], out: &mut [f32]) {
        let pitch = self.weights.columns;
        let left = Left::pixels(pixels, pixels.len() / pitch, pitch, self.affine.offset.nrows());
        self.weights.multiply(0, left, self.activation.finish(), out);
    }
}

pub fn mix(from: &[f32], to: &[f32], t: f32, out: &mut [f32]) {
    vectorised!({
        for ((out, &from), &to) in out.iter_mut().zip(from).zip(to) {
            *out = lerp(from, to, t);
        }
    });
}
