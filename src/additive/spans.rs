//! The covered pixels of a frame in run-length form, and which of them touch.

use std::ops::Range;

use rayon::prelude::*;

use crate::picture::{ALPHA_FLOOR, Plane, Rect};

/// Rows that are read at a time.
pub const BAND: usize = 16;

/// Covered pixels in one row.
pub struct PixelSpan {
    pub columns: Range<usize>,
    pub shape: usize,
}

/// The spans of a frame, row by row and from left to right.
pub struct RunLengths {
    spans: Vec<PixelSpan>,
    /// Where each row's begin, and where the last one's end.
    starts: Vec<usize>,
}

/// A connected component, and the index of the part that it lies in.
pub struct Blob {
    pub area: Rect,
    pub pixels: usize,
    pub part: usize,
}

impl RunLengths {
    /// Finds the spans in each of `parts`. Until [`Self::connect`], a span's `shape` is the index
    /// of its part.
    pub fn scan(
        frame_bounds: Rect,
        parts: &[Rect],
        read_alpha: &(dyn Fn(Rect) -> Option<Plane> + Sync),
    ) -> Self {
        let mut order: Vec<_> = parts.iter().enumerate().collect();
        order.sort_by_key(|(_, part)| part.x);
        let in_band = |band: Rect| {
            let areas = order.iter().map(|&(index, part)| (index, part.intersection(band)));
            let areas = areas.filter(|(_, area)| !area.is_empty());
            let areas: Vec<_> =
                areas.map(|(index, area)| (index, area, read_alpha(area))).collect();
            let mut found = Vec::with_capacity(BAND);
            for y in band.rows() {
                for (shape, area, alpha) in
                    areas.iter().filter(|(_, area, _)| area.rows().contains(&y))
                {
                    let mut add = |columns| found.push((y, PixelSpan { columns, shape: *shape }));
                    let Some(alpha) = alpha.as_ref().map(|alpha| alpha.row(y - area.y)) else {
                        add(area.columns());
                        continue;
                    };
                    let mut start = run_length(alpha, false);
                    while start < alpha.len() {
                        let end = start + run_length(&alpha[start..], true);
                        add(area.x + start..area.x + end);
                        start = end + run_length(&alpha[end..], false);
                    }
                }
            }
            found
        };
        let bands: Vec<_> = frame_bounds.tiles(frame_bounds.width, BAND).collect();
        let bands: Vec<_> = bands.into_par_iter().with_min_len(8).map(in_band).collect();
        let mut rows = Self { spans: Vec::new(), starts: Vec::new() };
        for (y, span) in bands.into_iter().flatten() {
            rows.starts.resize(y + 1, rows.spans.len());
            rows.spans.push(span);
        }
        rows.starts.resize(frame_bounds.height + 1, rows.spans.len());
        rows
    }

    pub fn row(&self, y: usize) -> &[PixelSpan] {
        &self.spans[self.of(y)]
    }

    fn of(&self, y: usize) -> Range<usize> {
        self.starts[y]..self.starts[y + 1]
    }

    /// Connected-component labelling by union-find. Each span gets its shape in place of its part.
    pub fn connect(&mut self) -> Vec<Blob> {
        let mut parents: Vec<usize> = (0..self.spans.len()).collect();
        for y in 1..self.starts.len() - 1 {
            let (mut above, mut below) = (self.of(y - 1), self.of(y));
            while !above.is_empty() && !below.is_empty() {
                let pair = [above.start, below.start];
                let [upper, lower] = pair.map(|span| &self.spans[span].columns);
                if upper.start <= lower.end && lower.start <= upper.end {
                    let [a, b] = pair.map(|span| root(&mut parents, span));
                    parents[a.max(b)] = a.min(b);
                }
                if upper.end < lower.end {
                    above.next()
                } else {
                    below.next()
                };
            }
        }

        let mut blobs = Vec::<Blob>::new();
        for y in 0..self.starts.len() - 1 {
            for span in self.of(y) {
                let area = Rect::spanning(self.spans[span].columns.clone(), y..y + 1);
                // A root is the first span of its shape.
                let first = root(&mut parents, span);
                if first == span {
                    let part = std::mem::replace(&mut self.spans[span].shape, blobs.len());
                    blobs.push(Blob { area, pixels: 0, part });
                }
                self.spans[span].shape = self.spans[first].shape;
                let blob = &mut blobs[self.spans[span].shape];
                (blob.area, blob.pixels) = (blob.area.union(area), blob.pixels + area.width);
            }
        }
        blobs
    }
}

fn root(parents: &mut [usize], mut at: usize) -> usize {
    while parents[at] != at {
        parents[at] = parents[parents[at]];
        at = parents[at];
    }
    at
}

/// How many pixels at the start of a row are `covered`, or are not.
fn run_length(alpha: &[f32], covered: bool) -> usize {
    let is_alike = |alpha: &f32| (*alpha >= ALPHA_FLOOR) == covered;
    // Whole blocks first, with no early exit, which vectorises.
    let blocks = alpha.as_chunks::<16>().0.iter();
    let whole =
        16 * blocks.take_while(|block| block.iter().fold(true, |all, a| all & is_alike(a))).count();
    whole + alpha[whole..].iter().take_while(|alpha| is_alike(alpha)).count()
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn shapes_are_those_that_a_flood_fill_finds() {
        let (mut rng, frame_bounds) = (StdRng::seed_from_u64(4), Rect::sized(53, 37));
        for density in [0.1, 0.3, 0.42, 0.97] {
            let mut alpha = Plane::from_fn(53, 37, |_, _| f32::from(rng.random_bool(density)));
            let mut rows =
                RunLengths::scan(frame_bounds, &[frame_bounds], &|area| Some(alpha.crop(area)));
            let found: Vec<_> = rows.connect().iter().map(|b| (b.area, b.pixels)).collect();

            let mut wanted = Vec::new();
            let mut take = |at: &Rect| std::mem::take(&mut alpha.row_mut(at.y)[at.x]) > 0.0;
            for seed in frame_bounds.tiles(1, 1) {
                let mut pending = Vec::from_iter(Some(seed).filter(&mut take));
                let mut blob = (seed, 0);
                while let Some(at) = pending.pop() {
                    blob = (blob.0.union(at), blob.1 + 1);
                    pending.extend(at.grown(1, 1, frame_bounds).tiles(1, 1).filter(&mut take));
                }
                wanted.extend(Some(blob).filter(|blob| blob.1 > 0));
            }
            assert_eq!(found, wanted);
        }
    }
}
