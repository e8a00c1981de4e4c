//! Reads and writes rectangles of a frame as R'G'B'.
//!
//! Writing subsampled chroma is the exact inverse of reading it, wherever it is sited, and nothing
//! is clipped in between. So a pixel that is written back unchanged keeps its bits.

use std::ops::Range;

use super::component::Component;
use super::format::{ColourModel, Format};
use super::yuv::Sharing;
use super::{RUN, chroma, yuv};
use crate::maths::buffer::{Aligned, Buffer, LINE};
use crate::maths::simd::vectorised;
use crate::picture::{Picture, Plane, Rect};

/// Rows that one job covers. Even, since two rows may share chroma.
pub(super) const BAND: usize = 16;

/// The mapped bytes of a frame, of one of its fields, or of a band of rows of either.
#[derive(Clone, Copy)]
pub struct GenericFrame<'a, Bytes> {
    pub format: &'a Format,
    /// The rows at hand, in the coordinates of the whole frame or field.
    pub bounds: Rect,
    pub(super) planes: [Bytes; 4],
    pub(super) strides: [usize; 4],
}

pub type Frame<'a> = GenericFrame<'a, &'a [u8]>;
pub type FrameMut<'a> = GenericFrame<'a, &'a mut [u8]>;

impl<Bytes: AsRef<[u8]> + Sync> GenericFrame<'_, Bytes> {
    /// Where a component's row lies in its plane. The last row of a field may lack chroma.
    pub(super) fn span(&self, component: &Component, y: usize) -> Option<Range<usize>> {
        let start =
            ((y - self.bounds.y) >> component.subsampling[1]) * self.strides[component.plane];
        let end = start + component.row_bytes(self.bounds.width);
        (end <= self.planes[component.plane].as_ref().len()).then_some(start..end)
    }

    fn read_samples(&self, component: &Component, y: usize, first: usize, out: &mut [f32]) {
        let above = || self.span(component, y.saturating_sub(2).max(self.bounds.y));
        // After a part of a row, the part below it is read. The processor does not predict that, so
        // it is prefetched.
        let is_part = out.len() < component.samples(&self.bounds.columns()).end;
        let ahead = if is_part {
            self.strides[component.plane] * (2 >> component.subsampling[1])
        } else {
            0
        };
        match self.span(component, y).or_else(above) {
            Some(span) => {
                component.read(&self.planes[component.plane].as_ref()[span], first, ahead, out)
            }
            None => out.fill(0.0),
        }
    }

    /// The chroma of a row of pixels, which may lie between two rows of samples.
    fn read_chroma(&self, component: &Component, y: usize, first: usize, out: &mut [f32]) {
        self.read_samples(component, y, first, out);
        if self.format.cosited[1] && y % 2 == 1 && y + 1 < self.bounds.bottom() {
            let below = &mut Aligned([0.0; RUN]).0;
            for (index, out) in out.chunks_mut(RUN).enumerate() {
                self.read_samples(component, y + 1, first + index * RUN, &mut below[..out.len()]);
                vectorised!(out.iter_mut().zip(&*below).for_each(|(a, b)| *a = 0.5 * (*a + b)));
            }
        }
    }

    /// Fills three rows of one length with the pixels from column `x` on.
    pub fn read_row(&self, y: usize, x: usize, rows: [&mut [f32]; 3]) {
        self.read_rows(y, x..x + rows[0].len(), rows);
    }

    /// Fills three planes with these `columns` of the rows from `top` on.
    fn read_rows(&self, top: usize, columns: Range<usize>, planes: [&mut [f32]; 3]) {
        let (format, x, width) = (self.format, columns.start, columns.len().max(1));
        let [r, g, b] = planes.map(|plane| plane.chunks_mut(width));
        let rows = (top..).zip(r.zip(g).zip(b).map(|((r, g), b)| [r, g, b]));
        match format.model {
            ColourModel::Rgb => rows.for_each(|(y, row)| {
                let parts = format.colours.iter().zip(row);
                parts.for_each(|(component, out)| self.read_samples(component, y, x, out));
            }),
            ColourModel::Grey => rows.for_each(|(y, [r, g, b])| {
                self.read_samples(&format.colours[0], y, x, r);
                [g, b].into_iter().for_each(|out| out.copy_from_slice(r));
            }),
            // A first pixel that is the second of its pair is read with the first.
            ColourModel::Yuv if format.shares_chroma() && x % 2 == 1 => {
                rows.for_each(|(y, row)| {
                    let mut wider = Picture::scratch(width + 1, 1);
                    self.read_row(y, x - 1, wider.row_mut(0));
                    row.into_iter()
                        .zip(&wider.planes)
                        .for_each(|(out, all)| out.copy_from_slice(&all[1..]));
                })
            }
            ColourModel::Yuv => self.read_yuv(columns, rows),
        }
    }

    fn read_yuv<'b>(
        &self,
        columns: Range<usize>,
        rows: impl Iterator<Item = (usize, [&'b mut [f32]; 3])>,
    ) {
        let (format, chromas) = (self.format, &self.format.colours[1..]);
        let sharing = match (format.shares_chroma(), format.cosited[0]) {
            (false, _) => Sharing::None,
            (true, false) => Sharing::Centred,
            (true, true) => Sharing::Cosited,
        };
        // With the sample after them, which at the frame's edge is the last one again.
        let samples = chromas[0].samples(&columns);
        let end = chromas[0].samples(&self.bounds.columns()).end;
        let known = end.min(samples.end + usize::from(sharing == Sharing::Cosited)) - samples.start;
        let mut chroma = [(); 2].map(|()| Buffer::scratch(samples.len() + 1 + LINE));
        let in_pairs = chromas[0].subsampling[1] > 0 && !format.cosited[1];
        for (index, (y, [r, g, b])) in rows.enumerate() {
            if index == 0 || y % 2 == 0 || !in_pairs {
                for (component, out) in chromas.iter().zip(&mut chroma) {
                    self.read_chroma(component, y, samples.start, &mut out[..known]);
                    out[known] = out[known - 1];
                }
            }
            self.read_samples(&format.colours[0], y, columns.start, r);
            yuv::to_rgb(format.luma, sharing, [&chroma[0], &chroma[1]], [r, g, b]);
        }
    }

    pub fn has_alpha(&self) -> bool {
        self.format.alpha.is_some()
    }

    pub fn read_alpha_row(&self, y: usize, x: usize, out: &mut [f32]) {
        match &self.format.alpha {
            Some(alpha) => self.read_samples(alpha, y, x, out),
            None => out.fill(1.0),
        }
    }

    pub fn read_luma_row(&self, y: usize, x: usize, out: &mut [f32]) {
        if self.format.model != ColourModel::Rgb {
            return self.read_samples(&self.format.colours[0], y, x, out);
        }
        let ([kr, _, kb], mut others) = (self.format.luma, [[0.0; RUN]; 2]);
        for (index, green) in out.chunks_mut(RUN).enumerate() {
            let [red, blue] = others.each_mut().map(|row| &mut row[..green.len()]);
            self.read_row(y, x + index * RUN, [red, green, blue]);
            // In this form a grey's luma is exactly that grey.
            vectorised!(
                green
                    .iter_mut()
                    .zip(&*red)
                    .zip(&*blue)
                    .for_each(|((g, r), b)| *g += kr * (r - *g) + kb * (b - *g))
            );
        }
    }

    pub fn read(&self, area: Rect) -> Picture {
        let mut picture = Picture::scratch(area.width, area.height);
        picture.for_each_run(BAND * area.width.max(1), &|index, planes| {
            self.read_rows(area.y + index * BAND, area.columns(), planes);
        });
        picture
    }

    /// The bytes of a row, for a format that has a [`Format::packing`].
    pub fn packed_row(&self, y: usize) -> &[u8] {
        &self.planes[0].as_ref()[self.span(&self.format.colours[0], y).unwrap_or_default()]
    }
}

impl FrameMut<'_> {
    fn write_samples(&mut self, component: &Component, y: usize, first: usize, values: &[f32]) {
        if let Some(span) = self.span(component, y) {
            component.write(&mut self.planes[component.plane][span], first, values);
        }
    }

    /// The same rows, to read.
    pub fn as_frame(&self) -> Frame<'_> {
        let planes = self.planes.each_ref().map(|plane| &**plane);
        GenericFrame { format: self.format, bounds: self.bounds, planes, strides: self.strides }
    }

    /// Copies a frame of the same format, whatever its layout.
    pub fn copy_from(&mut self, source: &Frame) {
        for component in self.format.components() {
            for y in
                (0..self.bounds.height.next_multiple_of(4)).step_by(1 << component.subsampling[1])
            {
                if let Some((to, from)) = self.span(component, y).zip(source.span(component, y)) {
                    self.planes[component.plane][to]
                        .copy_from_slice(&source.planes[component.plane][from]);
                }
            }
        }
    }

    /// Makes every pixel transparent black.
    pub fn clear(&mut self) {
        let (format, zeros) = (self.format, vec![0.0; self.bounds.width]);
        self.for_each_band(self.bounds.rows(), |band| {
            let (top, columns) = (band.bounds.y, band.bounds.columns());
            for component in format.components() {
                band.span(component, top)
                    .inspect(|row| band.planes[component.plane][row.clone()].fill(0));
            }
            for component in format.components() {
                band.write_samples(component, top, 0, &zeros[component.samples(&columns)]);
            }
            for component in format.components() {
                for y in band.bounds.rows().step_by(1 << component.subsampling[1]).skip(1) {
                    if let Some(row) = band.span(component, y) {
                        band.planes[component.plane].copy_within(0..row.len(), row.start);
                    }
                }
            }
        });
    }

    /// Writes the part of `alpha`, which lies at `area`, that these rows hold.
    pub fn write_alpha(&mut self, area: Rect, alpha: &Plane) {
        let (format, part) = (self.format, area.intersection(self.bounds));
        let Some(component) = format.alpha.as_ref().filter(|_| !part.is_empty()) else { return };
        for y in part.rows() {
            self.write_samples(
                component,
                y,
                part.x,
                &alpha.row(y - area.y)[part.within(area).columns()],
            );
        }
    }

    pub fn packed_row_mut(&mut self, y: usize) -> &mut [u8] {
        let span = self.span(&self.format.colours[0], y).unwrap_or_default();
        &mut self.planes[0][span]
    }

    /// Writes the part of `picture`, which lies at `area`, that these rows hold.
    /// The area's corner must be even, and so must its far sides unless they are the frame's.
    pub fn write(&mut self, area: Rect, picture: &Picture) {
        let format = self.format;
        let rows_sharing = 1 << format.colours.last().map_or(0, |chroma| chroma.subsampling[1]);
        let mut runs = [Aligned([0.0; RUN]); 3];
        for run in area.intersection(self.bounds).tiles(RUN, rows_sharing) {
            let columns = run.within(area).columns();
            for y in run.rows() {
                let rgb = [0, 1, 2].map(|c| &picture.planes[c].row(y - area.y)[columns.clone()]);
                if format.model == ColourModel::Rgb {
                    format
                        .colours
                        .iter()
                        .zip(rgb)
                        .for_each(|(component, row)| self.write_samples(component, y, run.x, row));
                } else {
                    let share = match format.cosited[1] {
                        true => f32::from(y == run.y),
                        false => 1.0 / run.height as f32,
                    };
                    let averages_pairs = format.shares_chroma() && !format.cosited[0];
                    let out = runs.each_mut().map(|run| &mut run.0[..]);
                    yuv::from_rgb(format.luma, averages_pairs, rgb, (share, y == run.y), out);
                    self.write_samples(&format.colours[0], y, run.x, &runs[0].0[..run.width]);
                }
            }
            let [Aligned(scratch), chromas @ ..] = &mut runs;
            for (component, Aligned(values)) in format
                .colours
                .iter()
                .skip(1)
                .zip(chromas)
                .filter(|_| format.model == ColourModel::Yuv)
            {
                let samples = component.samples(&run.columns());
                if format.cosited[0] {
                    let count = component.samples(&(run.x..self.bounds.width)).len();
                    let old = &mut scratch[1..=count.min(samples.len() + 1)];
                    self.read_samples(component, run.y, samples.start, old);
                    let known = old.len();
                    chroma::downsample_cosited(values, run.width, scratch, known);
                }
                self.write_samples(component, run.y, samples.start, &values[..samples.len()]);
            }
        }
    }

    /// Calls `change` on every run of at most `len` pixels, and writes the run back. `len` must be
    /// even. If `reads` is false, the runs are not read first, and hold arbitrary values.
    pub fn map_runs(
        &mut self,
        len: usize,
        reads: bool,
        mut change: impl FnMut(Rect, [&mut [f32]; 3]),
    ) {
        let mut pixels = Picture::scratch(len, 2);
        for tile in self.bounds.tiles(len, 2) {
            for run in tile.tiles(tile.width, 1) {
                let mut rows = pixels.row_mut(run.y - tile.y).map(|row| &mut row[..run.width]);
                if reads {
                    self.read_row(run.y, run.x, rows.each_mut().map(|row| &mut **row));
                }
                change(run, rows);
            }
            self.write(tile, &pixels);
        }
    }

    /// Like [`Self::write`], on all threads.
    pub fn write_all(&mut self, area: Rect, picture: &Picture) {
        self.for_each_band(area.rows(), |band| band.write(area, picture));
    }
}
