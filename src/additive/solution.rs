//! A gain and an offset for one item of a proposal.

use super::Display;
use crate::maths::lerp;
use crate::maths::simd::vectorised;
use crate::picture::{Plane, Rect};

/// The gains and the offsets, as two coarse grids of one size that span the item.
#[derive(Clone)]
pub struct Solution {
    pub gains: Plane,
    pub offsets: Plane,
}

/// A solution in its place on a picture, ready to turn rows of the proposal into the target.
pub struct TargetMap {
    area: Rect,
    /// The grids' rows, at the area's width.
    grids: [Plane; 2],
}

/// One row of a [`TargetMap`]: the grids' rows above and below it, and its position between them.
#[derive(Clone, Copy)]
pub(super) struct TargetRow<'a> {
    pub gains: [&'a [f32]; 2],
    pub offsets: [&'a [f32]; 2],
    pub t: f32,
}

impl Default for Solution {
    fn default() -> Self {
        Self::uniform(1.0, 0.0)
    }
}

impl Solution {
    pub(super) fn uniform(gain: f32, offset: f32) -> Self {
        Self { gains: Plane::filled(1, 1, gain), offsets: Plane::filled(1, 1, offset) }
    }

    /// Moves a share `weight` of the way to `other`.
    pub(super) fn fade_to(&mut self, other: &Self, weight: f32) {
        let len = |side: fn(&Plane) -> usize| side(&self.gains).max(side(&other.gains));
        let (width, height) = match self.gains.len() {
            1 => (len(Plane::width), len(Plane::height)),
            _ => (self.gains.width(), self.gains.height()),
        };
        for (own, other) in [(&mut self.gains, &other.gains), (&mut self.offsets, &other.offsets)] {
            *own = own.resized(width, height);
            own.combine([&other.resized(width, height)], |own, [other]| lerp(own, other, weight));
        }
    }

    /// Keeps the target's light as it was when white was `before`. Scaling light is nearly affine
    /// in code values.
    pub(super) fn adapt(&mut self, before: f32, display: &Display) {
        let (from, transfer) = ([0.25, 0.75], display.transfers.proposal);
        let mut to = from;
        transfer.decode_all(&mut to);
        to = to.map(|light| light * before / display.white);
        transfer.encode_all(&mut to);
        let slope = (to[1] - to[0]) / (from[1] - from[0]);
        self.gains.combine([], |gain, []| gain * slope);
        self.offsets.combine([], |offset, []| (offset - from[0]) * slope + to[0]);
    }

    pub(super) fn over(&self, area: Rect) -> TargetMap {
        let widened = |grid: &Plane| grid.resized(area.width, grid.height());
        TargetMap { area, grids: [&self.gains, &self.offsets].map(widened) }
    }
}

impl TargetMap {
    /// `run` is one row within the area.
    pub(super) fn row(&self, run: Rect) -> TargetRow<'_> {
        let run = run.within(self.area);
        let [(gains, t), (offsets, _)] = self.grids.each_ref().map(|grid| {
            let (above, below, t) = grid.rows_around(run.y, self.area.height);
            ([above, below].map(|row| &row[run.columns()]), t)
        });
        TargetRow { gains, offsets, t }
    }
}

impl TargetRow<'_> {
    pub fn apply(self, [r, g, b]: [&mut [f32]; 3]) {
        let Self { gains, offsets, t } = self;
        let (gains, offsets) = (gains[0].iter().zip(gains[1]), offsets[0].iter().zip(offsets[1]));
        let pixels = r.iter_mut().zip(g).zip(b).zip(gains.zip(offsets));
        vectorised!(pixels.for_each(move |(((r, g), b), (gains, offsets))| {
            let (gain, offset) = (lerp(*gains.0, *gains.1, t), lerp(*offsets.0, *offsets.1, t));
            [*r, *g, *b] = [gain * *r + offset, gain * *g + offset, gain * *b + offset];
        }));
    }
}
