//! A gain and an offset for one item of a proposal.

use crate::maths::lerp;
use crate::maths::simd::vectorised;
use crate::picture::{Plane, Rect};

#[derive(Clone)]
pub struct Solution {
    pub gain: f32,
    /// A coarse grid, stretched over the item.
    pub offsets: Plane,
    /// Known only once it is widened.
    is_identity: bool,
}

impl Default for Solution {
    fn default() -> Self {
        Self::uniform(1.0, 0.0)
    }
}

impl Solution {
    /// The gain is applied in steps of one over this, which 8-bit arithmetic can follow exactly.
    pub(super) const GAIN_STEPS: f32 = 256.0;

    pub fn new(gain: f32, offsets: Plane) -> Self {
        Self { gain, offsets, is_identity: false }
    }

    pub fn uniform(gain: f32, offset: f32) -> Self {
        Self::new(gain, Plane::filled(1, 1, offset))
    }

    pub fn mean_offset(&self) -> f32 {
        self.offsets.sum() / self.offsets.len() as f32
    }

    /// Moves a share `weight` of the way back to the solution of the frame before.
    pub fn smooth(&mut self, previous: &Self, weight: f32) {
        let previous_offsets =
            previous.offsets.stretched(self.offsets.width(), self.offsets.height());
        self.gain = lerp(self.gain, previous.gain, weight);
        self.offsets
            .combine([&previous_offsets], |offset, [previous]| lerp(offset, previous, weight));
    }

    /// The same, ready to be applied to an item of this width.
    pub fn widened(&self, width: usize) -> Self {
        Self {
            gain: (self.gain * Self::GAIN_STEPS).round() / Self::GAIN_STEPS,
            offsets: self.offsets.stretched(width, self.offsets.height()),
            is_identity: self.gain == 1.0 && self.offsets.range() == (0.0, 0.0),
        }
    }

    /// Turns the proposal into the target where `run`, which is one row, meets `part` of `item`.
    /// It must have been widened to the item.
    pub fn apply(&self, item: Rect, part: Rect, run: Rect, proposal: [&mut [f32]; 3]) {
        let shared = part.intersection(run);
        if shared.is_empty() || self.is_identity {
            return;
        }
        let (above, below, t) = self.offsets.rows_around(run.y - item.y, item.height);
        let [above, below] = [above, below].map(|row| &row[shared.within(item).columns()]);
        let gain = self.gain;
        vectorised!({
            for row in proposal {
                let row = &mut row[shared.within(run).columns()];
                for ((value, &above), &below) in row.iter_mut().zip(above).zip(below) {
                    *value = gain * *value + lerp(above, below, t);
                }
            }
        });
    }
}
