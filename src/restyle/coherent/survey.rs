//! What is measured of one picture, be it the overlay or the real thing.

use super::grain::{Earlier, Grain};
use super::lens::Spectrum;
use crate::restyle::Sample;

/// A part is `None` when its stage is off.
pub struct Survey {
    pub spectrum: Option<Spectrum>,
    /// Also `None` for a picture with no room to measure it in.
    pub grain: Option<Grain>,
    pub sufficiency: f32,
}

pub struct Request<'a> {
    pub sample: Sample<'a>,
    /// Grain is the same all over a camera's picture, so it may be measured more widely.
    pub grain: Option<(Sample<'a>, Option<Earlier<'a>>)>,
    pub spectrum: bool,
}

impl Survey {
    pub fn of(Request { sample, grain, spectrum }: Request) -> Self {
        Self {
            spectrum: spectrum.then(|| Spectrum::of(sample)),
            grain: grain.and_then(|(sample, earlier)| Grain::measure(sample, earlier)),
            sufficiency: sample.sufficiency(),
        }
    }
}
