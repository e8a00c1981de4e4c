//! Luo et al. 2021, "Stay Positive": what a display that only adds light should show.
//!
//! The target is `gain * proposal + offset`, and the eye sees it clamped to what the display can
//! reach over the scene. The methods differ in how they choose the gain and the offset.

mod affine;
mod bounds;
mod bytes;
mod display;
mod perceptual;
mod samples;
mod solution;

pub use self::bounds::Bounds;
pub use self::bytes::ByteDisplay;
pub use self::display::{Display, View};
pub use self::samples::{Fit, Samples};
pub use self::solution::{Aim, Solution};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// The proposal as it is: the paper's heuristic baseline.
    Clip,
    /// The paper's equation 8.
    Affine { constraint_weight: f32 },
    /// Ghosting, lost contrast and a raised black level, weighed together.
    Perceptual,
}

impl Objective {
    pub fn solve(self, samples: &Samples) -> Solution {
        match self {
            _ if samples.is_empty() => Solution::default(),
            Self::Clip => Solution::default(),
            Self::Affine { constraint_weight } => affine::solve(samples, constraint_weight),
            Self::Perceptual => perceptual::solve(samples),
        }
    }
}
