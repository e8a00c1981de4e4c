//! Lamps and glints: real colours far brighter than all that the overlay could become. They come
//! and go, and would sway every measurement if they counted.

use super::Swatches;
use super::swatches::SIDE;
use crate::picture::Picture;
use crate::restyle::matte::extend_colours;

/// A greater share of the picture than this is a change of light.
const LARGEST: f32 = 0.05;

/// The level in each channel above which a swatch is a lamp.
#[derive(Clone, Copy)]
pub struct Lamps(pub [f32; 3]);

impl Lamps {
    pub fn between(overlay: &Swatches, real: &Swatches) -> Self {
        let (own, real) = (overlay.channels(), real.channels());
        Self([0, 1, 2].map(|c| {
            let slope = (real[c][28] - real[c][3] + 0.01) / (own[c][28] - own[c][3] + 0.01);
            real[c][28] + slope * (overlay.brightest(c) - own[c][28]) + 0.15
        }))
    }

    /// The picture with each lamp painted over in the colours around it, if it has any.
    pub fn put_out(self, picture: &Picture) -> Option<Picture> {
        let Self(limits) = self;
        if (0..3).all(|c| picture.planes[c].range().1 <= limits[c]) {
            return None;
        }
        let [mut lit, green, blue] = picture.planes.each_ref().map(|plane| plane.shrunk(SIDE));
        lit.combine([&green, &blue], |r, [g, b]| {
            f32::from(r > limits[0] || g > limits[1] || b > limits[2])
        });
        if lit.sum() == 0.0 || lit.sum() > LARGEST * lit.len() as f32 {
            return None;
        }
        let mut kept = lit.box_blurred(1).stretched(picture.width(), picture.height());
        kept.combine([], |share, []| f32::from(share < 0.04));
        Some(extend_colours(picture.clone(), &kept))
    }
}
