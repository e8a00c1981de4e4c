//! A gain and an offset for one item of a proposal.

use crate::maths::lerp;
use crate::maths::simd::vectorised;
use crate::picture::{Picture, Plane, Rect};

#[derive(Clone)]
pub struct Solution {
    pub gain: f32,
    /// A coarse grid, stretched over the item.
    pub offsets: Plane,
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
        Self { gain: self.gain, offsets: self.offsets.stretched(width, self.offsets.height()) }
    }

    /// Turns the proposal into the target where `tile` meets `part` of `item`.
    /// It must have been widened to the item.
    pub fn apply(&self, item: Rect, part: Rect, tile: Rect, proposal: &mut Picture) {
        let shared = part.intersection(tile);
        for y in shared.rows().filter(|_| !shared.is_empty()) {
            let (above, below, t) = self.offsets.rows_around(y - item.y, item.height);
            let [above, below] = [above, below].map(|row| &row[shared.within(item).columns()]);
            for plane in &mut proposal.planes {
                let row = &mut plane.row_mut(y - tile.y)[shared.within(tile).columns()];
                let gain = self.gain;
                vectorised!({
                    for ((value, &above), &below) in row.iter_mut().zip(above).zip(below) {
                        *value = gain * *value + lerp(above, below, t);
                    }
                });
            }
        }
    }
}
