//! Bleaching, after the teeth have been given the person's own shade in the shot's light.
//! It changes what they reflect, which is a gain under any light.

use glam::Vec3;

use crate::maths::{at_least, at_most, lerp};
use crate::picture::{Picture, Plane};

/// What full bleaching does to code values: about shade A2 to BL1. Both are logarithms.
const LIGHTENING: f32 = 0.17;
const MOST_YELLOW: f32 = 0.2;
/// The share of their yellow that teeth lose. Grey ones do not turn blue.
const YELLOW_SHARE: f32 = 0.6;
/// How each channel takes part in that. Stains absorb blue most, and red hardly at all.
const STAIN: Vec3 = Vec3::new(-0.22, 0.05, 0.78);

#[derive(Clone, Copy)]
pub struct Whitening {
    gains: Vec3,
}

impl Whitening {
    /// `amount` is from 0 to 1, and `shade` is the colour of the person's own teeth.
    pub fn new(amount: f32, shade: Vec3) -> Self {
        let yellow =
            (YELLOW_SHARE * (shade.x.max(0.01) / shade.z.max(0.01)).ln()).clamp(0.0, MOST_YELLOW);
        Self { gains: (amount * (LIGHTENING + yellow * STAIN)).exp() }
    }

    /// On SDR code values, as far as each pixel is `enamel`.
    pub fn apply(self, picture: &mut Picture, enamel: &Plane) {
        for (plane, gain) in picture.planes.iter_mut().zip(self.gains.to_array()) {
            plane.combine([enamel], |value, [enamel]| {
                // It levels off towards white, as a camera does, so bright teeth keep their shape.
                let room = 1.0 - at_most(at_least(value, 0.0), 1.0).powi(5);
                value * lerp(1.0, gain, enamel * room)
            });
        }
    }
}
