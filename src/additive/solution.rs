//! A gain and an offset for one item of a proposal.

use crate::maths::lerp;
use crate::maths::simd::vectorised;
use crate::picture::{Plane, Rect};

#[derive(Clone)]
pub struct Solution {
    pub gain: f32,
    /// A coarse grid, stretched over the item.
    pub offsets: Plane,
}

/// A solution in its place on a picture, ready to turn rows of the proposal into the target.
pub struct Aim {
    pub area: Rect,
    pub(super) gain: f32,
    /// The grid's rows, at the area's width.
    pub(super) offsets: Plane,
}

impl Default for Solution {
    fn default() -> Self {
        Self::uniform(1.0, 0.0)
    }
}

impl Solution {
    pub fn uniform(gain: f32, offset: f32) -> Self {
        Self { gain, offsets: Plane::filled(1, 1, offset) }
    }

    /// Moves a share `weight` of the way back to the solution of the frame before.
    pub fn smooth(&mut self, previous: &Self, weight: f32) {
        let previous_offsets =
            previous.offsets.stretched(self.offsets.width(), self.offsets.height());
        self.gain = lerp(self.gain, previous.gain, weight);
        self.offsets
            .combine([&previous_offsets], |offset, [previous]| lerp(offset, previous, weight));
    }

    pub fn over(&self, area: Rect) -> Aim {
        Aim {
            area,
            gain: (self.gain * Aim::GAIN_STEPS).round() / Aim::GAIN_STEPS,
            offsets: self.offsets.stretched(area.width, self.offsets.height()),
        }
    }
}

impl Aim {
    /// The gain is applied in steps of one over this, which 8-bit arithmetic can follow exactly.
    pub(super) const GAIN_STEPS: f32 = 256.0;

    pub fn is_identity(&self) -> bool {
        self.gain == 1.0 && self.offsets.range() == (0.0, 0.0)
    }

    /// Changes `proposal`, which is the one row `run`, where it lies `within` a part of the picture.
    pub fn apply(&self, within: Rect, run: Rect, proposal: [&mut [f32]; 3]) {
        let shared = self.area.intersection(within).intersection(run);
        if shared.is_empty() {
            return;
        }
        let (above, below, t) = self.offsets.rows_around(run.y - self.area.y, self.area.height);
        let [above, below] = [above, below].map(|row| &row[shared.within(self.area).columns()]);
        let [r, g, b] = proposal.map(|row| &mut row[shared.within(run).columns()]);
        let gain = self.gain;
        vectorised!({
            let (gain, t) = (gain, t);
            for (((r, g), b), (&above, &below)) in
                r.iter_mut().zip(g).zip(b).zip(above.iter().zip(below))
            {
                let offset = lerp(above, below, t);
                [*r, *g, *b] = [gain * *r + offset, gain * *g + offset, gain * *b + offset];
            }
        });
    }
}
