//! Which pixels of a proposal belong together.
//!
//! A shape is a set of covered pixels that touch, so nothing that merely comes near it can change
//! how it is shown. An item is what is solved and measured as one.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::classify::Thickness;
use super::reader::PictureReader;
use super::spans::{BAND, Blob, RunLengths};
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Plane, Rect};

#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub item: usize,
    /// How much its dark ink may be brightened, from 0 to 1.
    pub lift: f32,
    /// The light of its strongest channel. It is measured only if `lift` is above 0.
    pub peak: f32,
}

pub(super) struct Item {
    pub area: Rect,
    pub thickness: Thickness,
}

pub struct Layout {
    pub frame_bounds: Rect,
    rows: RunLengths,
    pub(super) shapes: Vec<Shape>,
    /// The largest first.
    pub(super) items: Vec<Item>,
}

/// One item of a proposal, with the rest hidden.
pub(super) struct Isolated<'a> {
    pub layout: &'a Layout,
    pub item: usize,
    pub proposal: &'a dyn PictureReader,
}

impl Layout {
    /// Each of `parts`, which do not overlap, as one picture.
    pub fn of_boxes(frame_bounds: Rect, parts: &[Rect]) -> Self {
        let rows = RunLengths::scan(frame_bounds, parts, &|_| None);
        let shapes = (0..parts.len()).map(|item| Shape { item, ..Shape::default() }).collect();
        let items = parts.iter().map(|&area| Item { area, thickness: Thickness::FRAME }).collect();
        Self { frame_bounds, rows, shapes, items }.sorted()
    }

    /// Each shape that is thick enough to be a picture becomes an item. The thin shapes in each of
    /// `parts` become one item together.
    pub fn of_shapes(
        frame_bounds: Rect,
        parts: &[Rect],
        proposal: &dyn PictureReader,
        transfer: Transfer,
    ) -> Self {
        let mut rows = RunLengths::scan(frame_bounds, parts, &|area| proposal.read_alpha(area));
        let (mut items, mut rests) = (Vec::<Item>::new(), vec![None; parts.len()]);
        let shape = |Blob { area, pixels, part }| {
            let thickness = Thickness::of(area, pixels, frame_bounds);
            let mut add = || {
                items.push(Item { area, thickness });
                items.len() - 1
            };
            let item =
                if thickness.is_thin() { *rests[part].get_or_insert_with(add) } else { add() };
            items[item].area = items[item].area.union(area);
            Shape { item, lift: thickness.lift(), peak: 0.0 }
        };
        let shapes = rows.connect().into_iter().map(shape).collect();
        let mut layout = Self { frame_bounds, rows, shapes, items };
        layout.measure_peaks(parts, proposal, transfer);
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
        let row = self.rows.row(run.y);
        row[row.partition_point(|span| span.columns.end <= run.x)..]
            .iter()
            .take_while(move |span| span.columns.start < run.right())
            .map(move |span| {
                (Rect::spanning(span.columns.clone(), run.rows()).intersection(run), span.shape)
            })
    }

    /// From the first covered pixel of `run`, which is one row, to the last.
    pub fn covered(&self, run: Rect) -> Option<Rect> {
        self.spans(run).map(|(span, _)| span).reduce(Rect::union)
    }

    /// Finds each shape's brightest colour. Pixels are weighted by alpha, because the colour of a
    /// nearly transparent edge is unreliable.
    fn measure_peaks(&mut self, parts: &[Rect], proposal: &dyn PictureReader, transfer: Transfer) {
        let in_band = |band: Rect| {
            let rows = band.tiles(band.width, 1).flat_map(|row| self.spans(row));
            let runs: Vec<_> = rows.filter(|(_, shape)| self.shapes[*shape].lift > 0.0).collect();
            let Some(area) = runs.iter().map(|(run, _)| *run).reduce(Rect::union) else {
                return Vec::new();
            };
            let cutout = proposal.read(area);
            let (mut shown, alpha) =
                (cutout.colour.reduced(|[r, g, b]| r.max(g).max(b)), cutout.matte());
            shown.combine([&alpha], |strongest, [alpha]| strongest * alpha);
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
        transfer.decode_all(&mut peaks);
        self.shapes.iter_mut().zip(peaks).for_each(|(shape, peak)| shape.peak = peak);
    }
}

impl PictureReader for Isolated<'_> {
    fn read(&self, area: Rect) -> Cutout {
        let Cutout { colour, mut alpha } = self.proposal.read(area);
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
        Cutout { colour, alpha }
    }
}
