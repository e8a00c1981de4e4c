//! What follows every convolution.

use super::matmul::Epilogue;
use crate::maths::buffer::LINE;
use crate::nn::Layer;

pub struct Activation {
    /// Padded with zeros to whole cache lines.
    pub bias: Vec<f32>,
    /// Zero for a ReLU.
    pub floor: f32,
}

impl Activation {
    pub fn new(mut bias: Vec<f32>, relu: bool) -> Self {
        bias.resize(bias.len().next_multiple_of(LINE), 0.0);
        Self { bias, floor: if relu { 0.0 } else { f32::MIN } }
    }

    pub fn of(layer: &Layer) -> Self {
        Self::new(layer.bias.clone(), layer.relu)
    }

    pub fn epilogue(&self) -> Epilogue<'_> {
        Epilogue::Bias { bias: &self.bias, floor: self.floor }
    }
}
