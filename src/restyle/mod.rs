//! Vasiliu and Sörös 2019: makes a rendered overlay look as if the camera had filmed it.

pub mod coherent;
mod histogram;
pub mod matte;
pub mod paper;
mod patch;
mod style;

pub use self::patch::{Feedback, Patch, Reference, Sample, Scope};
pub use self::style::Style;
