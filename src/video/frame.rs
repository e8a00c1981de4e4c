//! Reads and writes rectangles of a frame as R'G'B'.
//!
//! Writing subsampled chroma is the exact inverse of reading it, wherever it is sited, and nothing
//! is clipped in between. So a pixel that is written back unchanged keeps its bits.

use std::ops::Range;

use rayon::prelude::*;

use super::component::Component;
use super::format::{ColourModel, Format};
use super::yuv::Sharing;
use super::{RUN, chroma, yuv};
use crate::maths::buffer::{Aligned, Buffer, LINE};
use crate::maths::rows::weighted_sum;
use crate::maths::simd::*;
use crate::picture::{Picture, Plane, Rect};

/// Rows that one job covers. Even, since two rows may share chroma.
const BAND: usize = 16;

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
    fn span(&self, component: &Component, y: usize) -> Option<Range<usize>> {
        let start =
            ((y - self.bounds.y) >> component.subsampling[1]) * self.strides[component.plane];
        let end = start + component.row_bytes(self.bounds.width);
        (end <= self.planes[component.plane].as_ref().len()).then_some(start..end)
    }

    /// The bytes that two rows of pixels take in each plane.
    fn pair_bytes(&self) -> [usize; 4] {
        let mut lens = [0; 4];
        for component in self.format.components() {
            lens[component.plane] = self.strides[component.plane] * (2 >> component.subsampling[1]);
        }
        lens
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

    /// The alpha bits that all of `rows` have in each column, and those that any of them has.
    pub fn read_alpha_bits(&self, rows: Range<usize>, in_all: &mut [f32], in_any: &mut [f32]) {
        let Some(alpha) = &self.format.alpha else { return };
        let rows: Vec<_> = rows
            .filter_map(|y| Some(&self.planes[alpha.plane].as_ref()[self.span(alpha, y)?]))
            .collect();
        let [mut all, mut any] = [(); 2].map(|()| vec![0; alpha.row_bytes(self.bounds.width)]);
        dispatch!(level(), simd => merge_bits(simd, &rows, &mut all, &mut any));
        alpha.read(&all, 0, 0, in_all);
        alpha.read(&any, 0, 0, in_any);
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

    /// One pixel for each square of side `factor` in `area`. Of a square over two pixels high,
    /// only the middle row is read, so the cost falls with the factor.
    pub fn decimated(&self, area: Rect, factor: usize) -> Picture {
        if factor <= 2 {
            let whole = self.read(area);
            return match factor {
                2 => Picture::from_planes(|channel| whole.planes[channel].downsampled(2)),
                _ => whole,
            };
        }
        let (width, height) = (area.width.div_ceil(factor), area.height.div_ceil(factor));
        let (mut small, mut line) =
            (Picture::scratch(width, height), Picture::scratch(width * factor, 1));
        let mut means = Buffer::scratch((width - 1) * factor + 1);
        for (index, outs) in small.rows_mut().enumerate() {
            let y = (area.y + index * factor + (factor - 1) / 2).min(area.bottom() - 1);
            self.read_row(y, area.x, line.row_mut(0).map(|row| &mut row[..area.width]));
            for (out, row) in outs.into_iter().zip(line.row_mut(0)) {
                let last = row[area.width - 1];
                row[area.width..].fill(last);
                let shifts = (0..factor).map(|shift| (&row[shift..], 1.0 / factor as f32));
                weighted_sum(&Vec::from_iter(shifts), &mut means);
                out.iter_mut().zip(means.chunks(factor)).for_each(|(out, block)| *out = block[0]);
            }
        }
        small
    }

    /// The bytes of a row, for a format that has a [`Format::packing`].
    pub fn packed_row(&self, y: usize) -> &[u8] {
        &self.planes[0].as_ref()[self.span(&self.format.colours[0], y).unwrap_or_default()]
    }

    /// A small picture of the whole. It is made from a few rows, so it costs little.
    pub fn thumbnail(&self, width: usize, height: usize) -> Picture {
        let (mut thumbnail, mut line) =
            (Picture::scratch(width, height), Picture::scratch(self.bounds.width, 1));
        let run = (self.bounds.width / width).clamp(1, 16);
        let starts: Vec<_> = (0..width).map(|x| x * self.bounds.width / width).collect();
        for (y, outs) in thumbnail.rows_mut().enumerate() {
            self.read_row((2 * y + 1) * self.bounds.height / (2 * height), 0, line.row_mut(0));
            line.run_means(&starts, run, outs);
        }
        thumbnail
    }
}

impl Frame<'_> {
    /// Those of `rows` that it has. They must start at an even one, or at its end.
    fn band(self, rows: Range<usize>) -> Self {
        let bounds = Rect::spanning(self.bounds.columns(), rows).intersection(self.bounds);
        let lens = self.pair_bytes();
        let planes = std::array::from_fn(|index| {
            let plane = self.planes[index];
            let start = |y: usize| plane.len().min((y - self.bounds.y).div_ceil(2) * lens[index]);
            &plane[start(bounds.y)..start(bounds.bottom())]
        });
        Self { bounds, planes, ..self }
    }
}

/// A copy in `scratch` of some `bands` of a frame, each of which lies right below the one before.
fn stacked<'a>(bands: &[Frame], format: &'a Format, scratch: &'a mut [Buffer; 4]) -> Frame<'a> {
    let mut planes: [&[u8]; 4] = Default::default();
    for (index, (copy, scratch)) in planes.iter_mut().zip(scratch).enumerate() {
        let len: usize = bands.iter().map(|band| band.planes[index].len()).sum();
        *scratch = Buffer::scratch(len.div_ceil(size_of::<f32>()));
        let bytes = &mut bytemuck::cast_slice_mut(scratch)[..len];
        bands.iter().map(|band| band.planes[index]).fold(0, |start, plane| {
            bytes[start..][..plane.len()].copy_from_slice(plane);
            start + plane.len()
        });
        *copy = bytes;
    }
    let bounds = bands[0].bounds.union(bands[bands.len() - 1].bounds);
    GenericFrame { format, bounds, planes, strides: bands[0].strides }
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

    /// Copies the rows into `scratch`, so that they can be read while the originals are changed.
    pub fn snapshot<'b>(&self, format: &'b Format, scratch: &'b mut [Buffer; 4]) -> Frame<'b> {
        stacked(&[self.as_frame()], format, scratch)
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

    /// Runs `work` in parallel on bands of `rows`, each with its own part of the frame.
    /// The rows must start at an even one.
    pub fn for_each_band(&mut self, rows: Range<usize>, work: impl Fn(&mut FrameMut) + Sync) {
        // One at a time, since a few of them may hold all the work.
        self.bands(rows, BAND).into_par_iter().with_max_len(1).for_each(|mut band| work(&mut band));
    }

    /// Like [`Self::for_each_band`], for bands of an even `height` and for `work` that reads up to
    /// `reach` pixels from those that it writes. It is given a copy of what it may read, as that was
    /// before any band changed, or `None` if its own band will do.
    pub fn rewrite_bands<E: Send>(
        &mut self,
        rows: Range<usize>,
        [height, reach]: [usize; 2],
        work: impl Fn(&mut FrameMut, Option<&Frame>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let (format, whole) = (self.format, self.as_frame());
        // Chroma that is sited on the even rows is read from the row below too.
        let reach = (reach + usize::from(format.cosited[1])).next_multiple_of(2);
        let count = if reach > 0 { rows.len().div_ceil(height) } else { 0 };
        let mut scratch: Vec<[[Buffer; 4]; 2]> = (0..count).map(|_| Default::default()).collect();
        let halos: Vec<_> = (scratch.iter_mut().zip(rows.clone().step_by(height)))
            .map(|([above, below], top)| {
                let bottom = rows.end.min(top + height);
                [(top.saturating_sub(reach)..top, above), (bottom..bottom + reach, below)]
                    .map(|(rows, scratch)| stacked(&[whole.band(rows)], format, scratch))
            })
            .collect();
        let bands = self.bands(rows, height).into_par_iter().with_max_len(1).enumerate();
        bands.try_for_each(|(index, mut band)| {
            let mut scratch = Default::default();
            let copy = (halos.get(index)).map(|&[above, below]| {
                stacked(&[above, band.as_frame(), below], format, &mut scratch)
            });
            work(&mut band, copy.as_ref())
        })
    }

    fn bands(&mut self, rows: Range<usize>, height: usize) -> Vec<FrameMut<'_>> {
        let lens = self.pair_bytes();
        let mut planes = self.planes.each_mut().map(|plane| &mut **plane);
        let mut take = |rows: usize| {
            std::array::from_fn(|index| {
                let plane: &mut &mut [u8] = &mut planes[index];
                plane
                    .split_off_mut(..plane.len().min(rows.div_ceil(2) * lens[index]))
                    .unwrap_or_default()
            })
        };
        take(rows.start - self.bounds.y);
        let bands = Rect::spanning(self.bounds.columns(), rows).tiles(self.bounds.width, height);
        bands
            .map(|bounds| GenericFrame {
                format: self.format,
                bounds,
                planes: take(bounds.height),
                strides: self.strides,
            })
            .collect()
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

/// The bits that all of `rows` have in each byte, and those that any has.
#[inline(always)]
fn merge_bits<S: Simd>(simd: S, rows: &[&[u8]], all: &mut [u8], any: &mut [u8]) {
    let len = S::u8s::LEN;
    for (index, (all, any)) in all.chunks_exact_mut(len).zip(any.chunks_exact_mut(len)).enumerate()
    {
        let (mut in_all, mut in_any) = (S::u8s::splat(simd, 0xff), S::u8s::splat(simd, 0));
        for row in rows {
            prefetch(row.as_ptr().wrapping_add(index * len + 512).cast());
            let bytes = S::u8s::from_slice(simd, &row[index * len..][..len]);
            (in_all, in_any) = (in_all & bytes, in_any | bytes);
        }
        in_all.store_slice(all);
        in_any.store_slice(any);
    }
    for at in all.len() / len * len..all.len() {
        (all[at], any[at]) =
            rows.iter().fold((0xff, 0), |(all, any), row| (all & row[at], any | row[at]));
    }
}
