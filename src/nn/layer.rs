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
    /// Pixel unshuffle: each 2x2 block of a picture becomes one pixel of 12 channels.
    UnshuffleBefore,
    /// Pixel shuffle: each output pixel's 12 channels become a 2x2 block of a picture.
    ShuffleAfter,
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

    /// Cross-layer equalisation (Nagel et al. 2019): rescales each channel between this layer and
    /// the `next`, so that the weights into it and out of it are of like size. A channel with large
    /// values and small weights would otherwise set the quantisation step for all the others.
    /// The scales are powers of two and pass through ReLU and pooling, so floats change by no bit.
    pub fn equalise(&mut self, next: &mut Self) {
        let squares =
            |weights: &[f32]| weights.iter().map(|&weight| f64::from(weight).powi(2)).sum::<f64>();
        let channels = self.weights.chunks_mut(9 * self.inputs).zip(&mut self.bias);
        for (channel, (into, bias)) in channels.enumerate() {
            let out_of: f64 =
                (0..next.outputs).map(|output| squares(next.kernel(output, channel))).sum();
            let ratio = (out_of + f64::MIN_POSITIVE)
                / (squares(into) + squares(&[*bias]) + f64::MIN_POSITIVE);
            let scale = (ratio.log2() / 4.0).round().clamp(-16.0, 16.0).exp2() as f32;
            into.iter_mut().chain([bias]).for_each(|weight| *weight *= scale);
            for kernel in next.weights.chunks_mut(9).skip(channel).step_by(self.outputs) {
                kernel.iter_mut().for_each(|weight| *weight /= scale);
            }
        }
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
