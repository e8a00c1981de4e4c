//! Bleaching, after the teeth have been given the person's own shade in the shot's light.
//! It changes what they reflect, which is a gain under any light.

use glam::Vec3;

use crate::maths::{at_least, at_most, lerp};
use crate::picture::{Picture, Plane};

/// What full bleaching does to the logarithm of every code value: about shade A2 to BL1.
const LIGHTENING: f32 = 0.17;
/// Stains take more green than red, and more blue than green. Teeth lose this share of each
/// difference, up to these logarithms, so grey ones do not turn blue nor pink ones violet.
const STAIN_SHARE: f32 = 0.5;
const MAX_STAIN: [f32; 2] = [0.06, 0.13];

#[derive(Clone, Copy)]
pub struct Whitening {
    gains: Vec3,
}

impl Whitening {
    /// `amount` is from 0 to 1, and `shade` is the colour of the person's own teeth.
    pub fn new(amount: f32, shade: Vec3) -> Self {
        let logs = shade.max(Vec3::splat(0.01)).ln();
        let [red, yellow] =
            [0, 1].map(|c| (STAIN_SHARE * (logs[c] - logs[c + 1])).clamp(0.0, MAX_STAIN[c]));
        Self {
            gains: (amount * (LIGHTENING + Vec3::new(-red / 2.0, red / 2.0, red / 2.0 + yellow)))
                .exp(),
        }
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
