//! Reads and writes rectangles of a frame as R'G'B'.
//!
//! Shared chroma is repeated on reading and averaged on writing, and nothing is clipped between,
//! so a pixel that is written back unchanged keeps its bits.

use std::ops::Range;

use rayon::prelude::*;

use super::component::Component;
use super::format::{Format, Model};
use crate::maths::simd::vectorised;
use crate::picture::{Picture, Rect};

/// Pixels converted at a time, so that the steps between stay in the first-level cache.
const RUN: usize = 512;
/// Rows that one job covers. Even, since two rows may share chroma.
const BAND: usize = 16;

/// A frame, one of its fields, or a band of rows of either.
#[derive(Clone, Copy)]
pub struct View<'a, Bytes> {
    pub format: &'a Format,
    /// The rows at hand, in the coordinates of the whole frame or field.
    pub bounds: Rect,
    pub(super) planes: [Bytes; 4],
    pub(super) strides: [usize; 4],
}

pub type Frame<'a> = View<'a, &'a [u8]>;
pub type FrameMut<'a> = View<'a, &'a mut [u8]>;

impl<Bytes: AsRef<[u8]> + Sync> View<'_, Bytes> {
    /// Where a component's row lies in its plane. The last row of a field may lack chroma.
    fn span(&self, component: &Component, y: usize) -> Option<Range<usize>> {
        let start =
            ((y - self.bounds.y) >> component.subsampling[1]) * self.strides[component.plane];
        let end = start + component.row_bytes(self.bounds.width);
        (end <= self.planes[component.plane].as_ref().len()).then_some(start..end)
    }

    fn read_samples(&self, component: &Component, y: usize, first: usize, out: &mut [f32]) {
        let above = || self.span(component, y.saturating_sub(2).max(self.bounds.y));
        match self.span(component, y).or_else(above) {
            Some(span) => component.read(&self.planes[component.plane].as_ref()[span], first, out),
            None => out.fill(0.0),
        }
    }

    /// Fills three rows of one length with the pixels from column `x` on.
    pub fn read_row(&self, y: usize, x: usize, [r, g, b]: [&mut [f32]; 3]) {
        let colours = &self.format.colours;
        self.read_samples(&colours[0], y, x, r);
        if self.format.model == Model::Grey {
            g.copy_from_slice(r);
            return b.copy_from_slice(r);
        }
        for (component, out) in colours[1..].iter().zip([&mut *g, &mut *b]) {
            match component.subsampling[0] {
                0 => self.read_samples(component, y, x, out),
                _ => self.read_doubled(component, y, x, out),
            }
        }
        if self.format.model == Model::Yuv {
            let [kr, kg, kb] = self.format.luma;
            let (to_red, to_blue, to_green) =
                (2.0 * (1.0 - kr), 2.0 * (1.0 - kb), [-kr / kg, -kb / kg]);
            vectorised!({
                for ((r, g), b) in r.iter_mut().zip(g.iter_mut()).zip(b.iter_mut()) {
                    let (luma, blue, red) = (*r, *g * to_blue, *b * to_red);
                    [*r, *g, *b] =
                        [luma + red, luma + (to_green[0] * red + to_green[1] * blue), luma + blue];
                }
            });
        }
    }

    fn read_doubled(&self, component: &Component, y: usize, x: usize, out: &mut [f32]) {
        let (odd_start, out) = out.split_at_mut((x % 2).min(out.len()));
        self.read_samples(component, y, x / 2, odd_start);
        let mut samples = [0.0; RUN / 2];
        for (index, run) in out.chunks_mut(RUN).enumerate() {
            let samples = &mut samples[..run.len().div_ceil(2)];
            self.read_samples(component, y, (x + index * RUN).div_ceil(2), samples);
            let (pairs, odd_end) = run.as_chunks_mut::<2>();
            vectorised!(
                pairs.iter_mut().zip(&*samples).for_each(|(pair, &sample)| *pair = [sample; 2])
            );
            odd_end.fill(samples[samples.len() - 1]);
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
        let len = alpha.row_bytes(self.bounds.width);
        let (mut all, mut any) = (vec![0xff_u8; len], vec![0_u8; len]);
        for span in rows.filter_map(|y| self.span(alpha, y)) {
            let (row, all, any) =
                (&self.planes[alpha.plane].as_ref()[span], &mut all[..], &mut any[..]);
            vectorised!(
                all.iter_mut()
                    .zip(any)
                    .zip(row)
                    .for_each(|((all, any), byte)| (*all, *any) = (*all & byte, *any | byte))
            );
        }
        alpha.read(&all, 0, in_all);
        alpha.read(&any, 0, in_any);
    }

    pub fn read_luma_row(&self, y: usize, x: usize, out: &mut [f32]) {
        if self.format.model != Model::Rgb {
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
        Picture::from_rows(area.width, area.height, |y, rows| {
            self.read_row(area.y + y, area.x, rows)
        })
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
            for (out, plane) in outs.into_iter().zip(&line.planes) {
                for (mean, &start) in out.iter_mut().zip(&starts) {
                    *mean = plane[start..][..run].iter().sum::<f32>() / run as f32;
                }
            }
        }
        thumbnail
    }
}

impl FrameMut<'_> {
    fn write_samples(&mut self, component: &Component, y: usize, first: usize, values: &[f32]) {
        if let Some(span) = self.span(component, y) {
            component.write(&mut self.planes[component.plane][span], first, values);
        }
    }

    pub fn packed_row_mut(&mut self, y: usize) -> &mut [u8] {
        let span = self.span(&self.format.colours[0], y).unwrap_or_default();
        &mut self.planes[0][span]
    }

    /// Runs `work` in parallel on bands of `rows`, each with its own part of the frame.
    /// The rows must start at an even one.
    pub fn for_each_band(&mut self, rows: Range<usize>, work: impl Fn(&mut FrameMut) + Sync) {
        let mut lens = [0; 4];
        for component in self.format.components() {
            lens[component.plane] = self.strides[component.plane] * (2 >> component.subsampling[1]);
        }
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
        let bands = Rect::spanning(self.bounds.columns(), rows).tiles(self.bounds.width, BAND);
        let bands: Vec<_> = bands
            .map(|bounds| View {
                format: self.format,
                bounds,
                planes: take(bounds.height),
                strides: self.strides,
            })
            .collect();
        bands.into_par_iter().for_each(|mut band| work(&mut band));
    }

    /// Writes the part of `picture`, which lies at `area`, that these rows hold.
    /// The area's corner must be even, and so must its far sides unless they are the frame's.
    pub fn write(&mut self, area: Rect, picture: &Picture) {
        let format = self.format;
        let rows_sharing = 1 << format.colours.last().map_or(0, |chroma| chroma.subsampling[1]);
        let (mut luma, mut chroma) = ([0.0; RUN], [[0.0; RUN]; 2]);
        for run in area.intersection(self.bounds).tiles(RUN, rows_sharing) {
            let (luma, [blue, red]) =
                (&mut luma[..run.width], chroma.each_mut().map(|row| &mut row[..run.width]));
            for y in run.rows() {
                let rgb = picture
                    .planes
                    .each_ref()
                    .map(|plane| &plane.row(y - area.y)[run.within(area).columns()]);
                if format.model == Model::Rgb {
                    format
                        .colours
                        .iter()
                        .zip(rgb)
                        .for_each(|(component, row)| self.write_samples(component, y, run.x, row));
                } else {
                    separate(
                        format.luma,
                        rgb,
                        1.0 / run.height as f32,
                        y == run.y,
                        [luma, blue, red],
                    );
                    self.write_samples(&format.colours[0], y, run.x, luma);
                }
            }
            for (component, row) in
                format.colours[1..].iter().zip([blue, red]).filter(|_| format.model == Model::Yuv)
            {
                let samples = component.samples(&run.columns());
                let values = if component.subsampling[0] == 0 { row } else { halve(row, luma) };
                self.write_samples(component, run.y, samples.start, values);
            }
        }
    }

    /// Like [`Self::write`], on all threads.
    pub fn write_all(&mut self, area: Rect, picture: &Picture) {
        self.for_each_band(area.rows(), |band| band.write(area, picture));
    }
}

/// Writes luma, and adds a `share` of each colour difference to what is there, unless `first`.
fn separate(
    [kr, _, kb]: [f32; 3],
    [r, g, b]: [&[f32]; 3],
    share: f32,
    first: bool,
    [luma, blue, red]: [&mut [f32]; 3],
) {
    let (from_blue, from_red) = (share * 0.5 / (1.0 - kb), share * 0.5 / (1.0 - kr));
    let len = luma.len();
    let (r, g, b, blue, red) = (&r[..len], &g[..len], &b[..len], &mut blue[..len], &mut red[..len]);
    if first {
        blue.fill(0.0);
        red.fill(0.0);
    }
    vectorised!({
        for i in 0..len {
            luma[i] = g[i] + kr * (r[i] - g[i]) + kb * (b[i] - g[i]);
            blue[i] += (b[i] - luma[i]) * from_blue;
            red[i] += (r[i] - luma[i]) * from_red;
        }
    });
}

/// The mean of each pair, in the start of `out`.
fn halve<'a>(row: &[f32], out: &'a mut [f32]) -> &'a mut [f32] {
    let (pairs, odd_end) = row.as_chunks::<2>();
    vectorised!(out.iter_mut().zip(pairs).for_each(|(out, [a, b])| *out = 0.5 * (a + b)));
    out[pairs.len()..][..odd_end.len()].copy_from_slice(odd_end);
    &mut out[..row.len().div_ceil(2)]
}
