//! Lamps and glints: real colours far brighter than all that the overlay could become. They come
//! and go, and would sway every measurement if they counted.

use super::Swatches;
use super::swatches::SIDE;
use crate::maths::ramp;
use crate::picture::Picture;
use crate::restyle::matte::extend_colours;

/// A greater share of the picture than this is a change of light.
const LARGEST: f32 = 0.05;

/// The level in each channel from which a swatch begins to be a lamp.
#[derive(Clone, Copy)]
pub struct Lamps([f32; 3]);

impl Lamps {
    pub fn between(overlay: &Swatches, real: &Swatches) -> Self {
        let (own, real) = (overlay.channels(), real.channels());
        Self([0, 1, 2].map(|c| {
            let slope = (real[c][28] - real[c][3] + 0.01) / (own[c][28] - own[c][3] + 0.01);
            real[c][28] + slope * (overlay.brightest(c) - own[c][28]) + 0.15
        }))
    }

    /// Whether any of these colours is at all a lamp.
    pub fn are_in(self, colours: &Picture) -> bool {
        (0..3).any(|c| colours.planes[c].range().1 > self.0[c])
    }

    /// From 0 to 1, gradually, so that noise cannot switch a lamp on and off.
    #[inline(always)]
    pub fn share(self, [r, g, b]: [f32; 3]) -> f32 {
        ramp((r - self.0[0]).max(g - self.0[1]).max(b - self.0[2]), 0.0, 0.15)
    }

    /// The picture with each lamp painted over in the colours around it, if it has any.
    pub fn put_out(self, picture: &Picture) -> Option<Picture> {
        let shrunk = || Picture::from_planes(|channel| picture.planes[channel].shrunk(SIDE));
        let [mut lit, green, blue] = self.are_in(picture).then(shrunk)?.planes;
        lit.combine([&green, &blue], |r, [g, b]| self.share([r, g, b]));
        if lit.sum() == 0.0 || lit.sum() > LARGEST * lit.len() as f32 {
            return None;
        }
        let mut near = lit.box_blurred(1).stretched(picture.width(), picture.height());
        near.combine([], |mean, []| (9.0 * mean).min(1.0));
        let mut far = near.clone();
        far.combine([], |near, []| f32::from(near == 0.0));
        let mut painted = extend_colours(picture.clone(), &far);
        painted.composite_over(picture, &near);
        Some(painted)
    }
}
