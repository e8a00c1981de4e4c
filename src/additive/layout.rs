//! Which pixels of a proposal belong together.
//!
//! A shape is a set of covered pixels that touch, so nothing that merely comes near it can change
//! how it is shown. An item is what is solved and measured as one.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::content::Size;
use super::source::Source;
use crate::picture::transfer::Transfer;
use crate::picture::{Picture, Plane, Rect};

/// Rows that are read at a time.
const BAND: usize = 16;

/// Covered pixels in one row.
pub(super) struct Span {
    pub columns: Range<usize>,
    pub shape: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub item: usize,
    /// How much it may be lifted, from 0 to 1, and for one that may, its strongest channel's light.
    pub lift: f32,
    pub peak: f32,
}

pub(super) struct Item {
    pub area: Rect,
    pub size: Size,
}

pub struct Layout {
    pub(super) frame: Rect,
    /// For each row of the frame, from left to right.
    rows: Vec<Vec<Span>>,
    pub(super) shapes: Vec<Shape>,
    /// The largest first.
    pub(super) items: Vec<Item>,
}

/// One item of a proposal, with the rest hidden.
pub(super) struct Isolated<'a> {
    pub layout: &'a Layout,
    pub item: usize,
    pub proposal: &'a dyn Source,
}

impl Layout {
    /// Each of `parts`, which do not overlap, as one picture.
    pub fn of_boxes(frame: Rect, parts: &[Rect]) -> Self {
        let rows = spans(frame, parts, &|_| None);
        let shapes = (0..parts.len()).map(|item| Shape { item, ..Shape::default() }).collect();
        let items = parts.iter().map(|&area| Item { area, size: Size::FRAME }).collect();
        Self { frame, rows, shapes, items }.sorted()
    }

    /// Each shape that could be a picture is an item, and so is all else in each of `parts`.
    pub fn of_shapes(frame: Rect, parts: &[Rect], proposal: &dyn Source, curve: Transfer) -> Self {
        let mut rows = spans(frame, parts, &|area| proposal.read_alpha(area));
        let (mut items, mut rests) = (Vec::<Item>::new(), vec![None; parts.len()]);
        let shape = |Blob { area, pixels, part }| {
            let size = Size::of(area, pixels, frame);
            let mut add = || {
                items.push(Item { area, size });
                items.len() - 1
            };
            let item = if size.is_thin() { *rests[part].get_or_insert_with(add) } else { add() };
            items[item].area = items[item].area.union(area);
            Shape { item, lift: size.lift(), peak: 0.0 }
        };
        let shapes = connect(&mut rows).into_iter().map(shape).collect();
        let mut layout = Self { frame, rows, shapes, items };
        layout.measure_peaks(parts, proposal, curve);
        layout.sorted()
    }

    fn sorted(mut self) -> Self {
        let mut items: Vec<_> = self.items.into_iter().enumerate().collect();
        items.sort_by_key(|(_, item)| Reverse(item.area.area()));
        let mut places = vec![0; items.len()];
        items.iter().enumerate().for_each(|(place, (index, _))| places[*index] = place);
        self.shapes.iter_mut().for_each(|shape| shape.item = places[shape.item]);
        self.items = items.into_iter().map(|(_, item)| item).collect();
        self
    }

    /// The spans in `run`, which is one row, cut to it.
    pub(super) fn spans(&self, run: Rect) -> impl Iterator<Item = (Rect, usize)> {
        let row = &self.rows[run.y];
        row[row.partition_point(|span| span.columns.end <= run.x)..]
            .iter()
            .take_while(move |span| span.columns.start < run.right())
            .map(move |span| {
                (Rect::spanning(span.columns.clone(), run.rows()).intersection(run), span.shape)
            })
    }

    /// A box around the covered pixels in `area`, if there are any.
    pub fn covered(&self, area: Rect) -> Option<Rect> {
        let rows = area.tiles(area.width.max(1), 1);
        rows.flat_map(|row| self.spans(row)).map(|(run, _)| run).reduce(Rect::union)
    }

    /// Edges count by their alpha, since a colour that hardly shows is hardly known.
    fn measure_peaks(&mut self, parts: &[Rect], proposal: &dyn Source, curve: Transfer) {
        let in_band = |band: Rect| {
            let rows = band.tiles(band.width, 1).flat_map(|row| self.spans(row));
            let runs: Vec<_> = rows.filter(|(_, shape)| self.shapes[*shape].lift > 0.0).collect();
            let Some(area) = runs.iter().map(|(run, _)| *run).reduce(Rect::union) else {
                return Vec::new();
            };
            let (Picture { planes: [mut shown, g, b] }, alpha) = proposal.read(area);
            let alpha = alpha.unwrap_or_else(|| Plane::filled(area.width, area.height, 1.0));
            shown.combine([&g, &b, &alpha], |r, [g, b, alpha]| r.max(g).max(b) * alpha);
            let highest = |plane: &Plane, run: Rect| {
                plane.row(run.y)[run.columns()].iter().copied().fold(0.0, f32::max)
            };
            let peaks = |run: Rect| [&shown, &alpha].map(|plane| highest(plane, run.within(area)));
            runs.into_iter().map(|(run, shape)| (shape, peaks(run))).collect()
        };
        if self.shapes.iter().all(|shape| shape.lift == 0.0) {
            return;
        }
        let bands: Vec<_> = parts.iter().flat_map(|part| part.tiles(part.width, BAND)).collect();
        let found: Vec<_> = bands.into_par_iter().map(in_band).collect();
        let mut highest = vec![[0.0, f32::MIN_POSITIVE]; self.shapes.len()];
        for (shape, peaks) in found.into_iter().flatten() {
            highest[shape] = [0, 1].map(|n| highest[shape][n].max(peaks[n]));
        }
        let mut peaks: Vec<_> = highest.into_iter().map(|[shown, alpha]| shown / alpha).collect();
        curve.decode_all(&mut peaks);
        self.shapes.iter_mut().zip(peaks).for_each(|(shape, peak)| shape.peak = peak);
    }
}

impl Source for Isolated<'_> {
    fn read(&self, area: Rect) -> (Picture, Option<Plane>) {
        let (colour, mut alpha) = self.proposal.read(area);
        for row in area.tiles(area.width, 1) {
            for (run, shape) in self.layout.spans(row) {
                if self.layout.shapes[shape].item != self.item {
                    let run = run.within(area);
                    alpha
                        .get_or_insert_with(|| Plane::filled(area.width, area.height, 1.0))
                        .row_mut(run.y)[run.columns()]
                    .fill(0.0);
                }
            }
        }
        (colour, alpha)
    }
}

/// The covered spans in each row of `frame`. Each has the index of its part for a shape.
fn spans(
    frame: Rect,
    parts: &[Rect],
    read_alpha: &(dyn Fn(Rect) -> Option<Plane> + Sync),
) -> Vec<Vec<Span>> {
    let mut order: Vec<_> = parts.iter().enumerate().collect();
    order.sort_by_key(|(_, part)| part.x);
    let mut rows: Vec<Vec<Span>> = frame.rows().map(|_| Vec::new()).collect();
    rows.par_chunks_mut(BAND).enumerate().with_min_len(4).for_each(|(band, rows)| {
        let band = Rect { y: band * BAND, height: rows.len(), ..frame };
        for &(shape, part) in order.iter().filter(|(_, part)| part.overlaps(band)) {
            let area = part.intersection(band);
            let alpha = read_alpha(area);
            for (y, row) in rows[area.within(band).rows()].iter_mut().enumerate() {
                let Some(alpha) = alpha.as_ref().map(|alpha| alpha.row(y)) else {
                    row.push(Span { columns: area.columns(), shape });
                    continue;
                };
                let mut start = run_length(alpha, false);
                while start < alpha.len() {
                    let end = start + run_length(&alpha[start..], true);
                    row.push(Span { columns: area.x + start..area.x + end, shape });
                    start = end + run_length(&alpha[end..], false);
                }
            }
        }
    });
    rows
}

/// How many pixels at the start of a row are `covered`, or are not.
fn run_length(alpha: &[f32], covered: bool) -> usize {
    let is_alike = |alpha: &f32| (*alpha > 0.0) == covered;
    // Whole blocks first, with no early exit, which vectorises.
    let blocks = alpha.as_chunks::<16>().0.iter();
    let whole =
        16 * blocks.take_while(|block| block.iter().fold(true, |all, a| all & is_alike(a))).count();
    whole + alpha[whole..].iter().take_while(|alpha| is_alike(alpha)).count()
}

struct Blob {
    area: Rect,
    pixels: usize,
    part: usize,
}

/// Connected-component labelling by union-find. It gives each span its shape in place of its part.
fn connect(rows: &mut [Vec<Span>]) -> Vec<Blob> {
    fn root(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let mut parents: Vec<usize> = (0..rows.iter().map(Vec::len).sum()).collect();
    let mut first = 0;
    for pair in rows.windows(2) {
        let (above, below, mut a, mut b) = (&pair[0], &pair[1], 0, 0);
        while let (Some(upper), Some(lower)) = (above.get(a), below.get(b)) {
            let (upper, lower) = (&upper.columns, &lower.columns);
            if upper.start <= lower.end && lower.start <= upper.end {
                let [p, q] = [a, above.len() + b].map(|span| root(&mut parents, first + span));
                parents[p.max(q)] = p.min(q);
            }
            *(if upper.end < lower.end { &mut a } else { &mut b }) += 1;
        }
        first += above.len();
    }

    let (mut blobs, mut labels) = (Vec::<Blob>::new(), Vec::with_capacity(parents.len()));
    for (y, row) in rows.iter_mut().enumerate() {
        for span in row {
            let area = Rect::spanning(span.columns.clone(), y..y + 1);
            // A root is the first span of its shape, so it has no label yet.
            let label =
                labels.get(root(&mut parents, labels.len())).copied().unwrap_or_else(|| {
                    blobs.push(Blob { area, pixels: 0, part: span.shape });
                    blobs.len() - 1
                });
            blobs[label].area = blobs[label].area.union(area);
            blobs[label].pixels += area.width;
            labels.push(label);
            span.shape = label;
        }
    }
    blobs
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn shapes_are_those_that_a_flood_fill_finds() {
        let (mut rng, frame) = (StdRng::seed_from_u64(4), Rect::sized(53, 37));
        for density in [0.1, 0.3, 0.42, 0.97] {
            let mut alpha = Plane::from_fn(53, 37, |_, _| f32::from(rng.random_bool(density)));
            let mut rows = spans(frame, &[frame], &|area| Some(alpha.crop(area)));
            let found: Vec<_> = connect(&mut rows).iter().map(|b| (b.area, b.pixels)).collect();

            let mut wanted = Vec::new();
            let mut take = |at: &Rect| std::mem::take(&mut alpha.row_mut(at.y)[at.x]) > 0.0;
            for seed in frame.tiles(1, 1) {
                let mut pending = Vec::from_iter(Some(seed).filter(&mut take));
                let mut blob = (seed, 0);
                while let Some(at) = pending.pop() {
                    blob = (blob.0.union(at), blob.1 + 1);
                    pending.extend(at.grown(1, 1, frame).tiles(1, 1).filter(&mut take));
                }
                wanted.extend(Some(blob).filter(|blob| blob.1 > 0));
            }
            assert_eq!(found, wanted);
        }
    }
}
