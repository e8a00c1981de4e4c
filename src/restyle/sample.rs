//! The pixels that statistics are taken from.

use crate::maths::smoothstep;
use crate::picture::{Picture, Plane};

/// A picture, and how much each of its pixels counts.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub picture: &'a Picture,
    pub weights: Option<&'a Plane>,
    /// The sum of the weights.
    pub pixels: f32,
}

impl<'a> Sample<'a> {
    pub fn new(picture: &'a Picture, weights: Option<&'a Plane>) -> Self {
        Self {
            picture,
            weights,
            pixels: weights.map_or(picture.bounds().area() as f32, Plane::sum),
        }
    }

    /// From 0, for too few pixels to take statistics from, to 1.
    pub fn sufficiency(&self) -> f32 {
        smoothstep(self.pixels, 24.0, 256.0)
    }

    /// Colours and weights of at most about `most` of the pixels that count, spread evenly.
    pub fn colours(&self, most: usize) -> impl Iterator<Item = ([f32; 3], f32)> + Clone {
        let (width, height) = (self.picture.width(), self.picture.height());
        let step = (self.pixels / most as f32).sqrt().ceil().max(1.0) as usize;
        let rows =
            (step / 2..height.max(step / 2 + 1)).step_by(step).map(move |y| y.min(height - 1));
        // Each row starts elsewhere, so that upright stripes cannot hide.
        let indices = rows.flat_map(move |y| {
            (y * width + y / step % step.min(width)..(y + 1) * width).step_by(step)
        });
        let weighted =
            indices.map(|index| (index, self.weights.map_or(1.0, |weights| weights[index])));
        weighted
            .filter(|(_, weight)| *weight > 0.0)
            .map(|(index, weight)| (self.picture.at(index), weight))
    }
}
