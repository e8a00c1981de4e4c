//! Vasiliu and Sörös 2019: makes a rendered overlay look as if the camera had filmed it.

pub mod coherent;
mod histogram;
pub mod matte;
pub mod paper;
mod patch;

pub use self::patch::{Feedback, Patch, Reference, Sample, Scope, Style};
