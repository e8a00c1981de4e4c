//! Motion compensation: the frame before is lined up with this one, so that what differs is grain.

use crate::maths::simd::vectorised;
use crate::picture::{Picture, Rect};

/// Pixels that the picture may move in one frame.
const SEARCH: isize = 8;

#[derive(Clone, Copy)]
pub struct PreviousFrame<'a> {
    pub(super) picture: &'a Picture,
    /// From a pixel of this frame to the same one in `picture`.
    shift: [isize; 2],
}

impl<'a> PreviousFrame<'a> {
    /// For a picture that lay at `then` in the frame, where the present one lies at `now`.
    pub fn between(picture: &'a Picture, then: Rect, now: Rect) -> Self {
        Self {
            picture,
            shift: [now.x as isize - then.x as isize, now.y as isize - then.y as isize],
        }
    }

    /// Where a box of the present picture was, if all of it was in the previous one.
    pub(super) fn find(&self, place: Rect) -> Option<Rect> {
        let (x, y) = (
            place.x.checked_add_signed(self.shift[0])?,
            place.y.checked_add_signed(self.shift[1])?,
        );
        Some(Rect { x, y, ..place }).filter(|was| was.intersection(self.picture.bounds()) == *was)
    }

    /// Moved by the whole pixels that fit `now` best.
    pub(super) fn compensated(self, now: &Picture) -> Self {
        let bounds = now.bounds();
        let inner = |len: usize| len.saturating_sub(192) / 2..len - len.saturating_sub(192) / 2;
        let middle = Rect::spanning(inner(bounds.width), bounds.rows());
        let moved = |from: Self, [x, y]: [isize; 2]| Self {
            shift: [from.shift[0] + x, from.shift[1] + y],
            ..from
        };
        let best = |from: Self, reach: isize, step: usize| {
            let steps = || (-reach..=reach).step_by(step);
            let tried = steps().flat_map(|y| steps().map(move |x| moved(from, [x, y])));
            let scored = tried.map(|next| (next, next.mismatch(now, middle)));
            // A move must earn its place, or the grain itself would choose it.
            let start = (from, 0.97 * from.mismatch(now, middle));
            scored.fold(start, |best, next| if next.1 < best.1 { next } else { best }).0
        };
        best(best(self, SEARCH, 2), 1, 1)
    }

    /// The mean absolute difference in green, over a few rows of `part`.
    fn mismatch(&self, now: &Picture, part: Rect) -> f32 {
        let back = |axis: usize, len: usize| {
            (-self.shift[axis]).max(0) as usize..(len as isize - self.shift[axis]).max(0) as usize
        };
        let shared = Rect::spanning(back(0, self.picture.width()), back(1, self.picture.height()))
            .intersection(part);
        let Some(was) = self.find(shared).filter(|was| 2 * was.area() > part.area()) else {
            return f32::MAX;
        };
        // Always the same rows, so that all shifts are judged alike.
        let rows =
            part.rows().step_by(part.height.div_ceil(14)).filter(|y| shared.rows().contains(y));
        let (sums, count) = vectorised!({
            let (mut sums, mut count) = ([0.0_f32; 16], 0);
            for y in rows {
                let a = now.planes[1].row(y)[shared.columns()].as_chunks::<16>().0;
                let b = self.picture.planes[1].row(was.y + y - shared.y)[was.columns()]
                    .as_chunks::<16>()
                    .0;
                for (a, b) in a.iter().zip(b) {
                    (0..16).for_each(|lane| sums[lane] += (a[lane] - b[lane]).abs());
                }
                count += 16 * a.len();
            }
            (sums, count)
        });
        if count == 0 { f32::MAX } else { sums.iter().sum::<f32>() / count as f32 }
    }
}
