//! The one kind of layer that every network here is made of.

use faer::{Mat, MatRef};

use crate::maths::moments::Affine;

/// A change of resolution by two that goes with a convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resample {
    None,
    /// The maximum of each 2x2 block of the output, a partial block included.
    PoolAfter,
    /// Each input pixel is repeated over a 2x2 block.
    UpsampleBefore,
    /// Each 2x2 block of a picture becomes one pixel of 12 channels (pixel unshuffle).
    FoldBefore,
    /// Each output pixel's 12 channels become a 2x2 block of a picture (pixel shuffle).
    UnfoldAfter,
}

/// A 3x3 convolution with reflection padding.
#[derive(Clone)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Output x input x row x column.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    pub relu: bool,
    pub resample: Resample,
}

impl Layer {
    /// The nine weights from one input to one output.
    pub fn kernel(&self, output: usize, input: usize) -> &[f32] {
        &self.weights[(output * self.inputs + input) * 9..][..9]
    }

    /// One layer that does `affine` to each pixel and then this layer.
    /// Reflection padding makes it exact at the borders too.
    pub fn preceded_by(&self, affine: &Affine) -> Self {
        let taps = Mat::from_fn(self.outputs * 9, self.inputs, |row, input| {
            f64::from(self.kernel(row / 9, input)[row % 9])
        });
        let (mixed, shift) = (&taps * &affine.matrix, &taps * &affine.offset);
        let bias = (self.bias.iter().enumerate())
            .map(|(output, bias)| bias + shift.subrows(output * 9, 9).sum() as f32)
            .collect();
        let weights = Self::weights_from_taps(mixed.as_ref());
        Self { weights, bias, ..*self }
    }

    fn weights_from_taps(taps: MatRef<f64>) -> Vec<f32> {
        let mut weights = Vec::with_capacity(taps.nrows() * taps.ncols());
        for first in (0..taps.nrows()).step_by(9) {
            for kernel in taps.subrows(first, 9).col_iter() {
                weights.extend(kernel.iter().map(|&weight| weight as f32));
            }
        }
        weights
    }
}
