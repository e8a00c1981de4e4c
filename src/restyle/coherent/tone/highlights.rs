//! Highlight rejection. Lamps and glints that are far brighter than all that the overlay could
//! become come and go, and would sway every comparison with it if they counted.

use super::ColourSamples;
use crate::maths::smoothstep;
use crate::picture::Cutout;

/// In code values: the room above the overlay's brightest colour, and the fade beyond that.
const HEADROOM: f32 = 0.15;

/// The level in each channel from which a real colour begins to be rejected.
#[derive(Clone, Copy)]
pub struct HighlightLimit([f32; 3]);

impl HighlightLimit {
    pub fn between(overlay: &ColourSamples, camera: &ColourSamples) -> Self {
        // The quantiles at about a tenth and nine tenths give the camera's contrast.
        let (from, to) = (overlay.channels(), camera.channels());
        Self([0, 1, 2].map(|c| {
            let slope = (to[c][28] - to[c][3] + 0.01) / (from[c][28] - from[c][3] + 0.01);
            to[c][28] + slope * (overlay.brightest(c) - from[c][28]) + HEADROOM
        }))
    }

    /// Takes the alpha from each highlight, and from the pixels within `reach` that it glows on.
    /// Returns `None` if there are no highlights.
    pub fn reject(self, cutout: &Cutout, reach: usize) -> Option<Cutout> {
        let planes = cutout.colour.planes.each_ref();
        if (0..3).all(|c| planes[c].range().1 <= self.0[c]) {
            return None;
        }
        let rejected = cutout.colour.reduced(|[r, g, b]| {
            smoothstep((r - self.0[0]).max(g - self.0[1]).max(b - self.0[2]), 0.0, HEADROOM)
        });
        let mut kept = rejected.box_blurred(reach);
        kept.combine([], |share, []| 1.0 - (share * (4 * reach + 1) as f32).min(1.0));
        Some(cutout.clone().masked(kept))
    }
}
