//! Vasiliu and Sörös 2019: makes a rendered overlay look as if the camera had filmed it.

pub mod coherent;
mod histogram;
pub mod matte;
pub mod paper;
mod patch;
mod sample;
mod style;

pub use self::patch::{Feedback, Patch, Reference, Scope};
pub use self::sample::Sample;
pub use self::style::Style;
