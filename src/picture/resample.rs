//! Scales a plane by the taps of two axes.

use std::ops::Range;

use super::{Plane, Rect};
use crate::maths::rows::weighted_sum;
use crate::maths::simd::*;

/// The filter weights along one axis. Each pixel of the frame is a weighted sum of the same number
/// of consecutive input pixels.
#[derive(Clone)]
pub struct Taps {
    /// The first pixel of the frame that has weights.
    start: usize,
    /// For each pixel, the first of the input's that it reads.
    firsts: Vec<u32>,
    /// For each tap, each pixel's weight.
    weights: Vec<Vec<f32>>,
}

/// A separable resampler for one `area` of the frame.
pub struct Resampler<'a> {
    pub across: &'a Taps,
    pub down: &'a Taps,
    pub area: Rect,
}

impl Taps {
    /// A triangular filter of this `radius`, for some `pixels` of the frame. `centre` gives the place
    /// of each among the input's `source_len` pixels. A radius of 1 is linear interpolation.
    pub fn triangle(
        pixels: Range<usize>,
        source_len: usize,
        radius: f64,
        centre: impl Fn(usize) -> f64,
    ) -> Self {
        let count = ((2.0 * radius).ceil() as usize).min(source_len);
        let mut taps = Self {
            start: pixels.start,
            firsts: Vec::with_capacity(pixels.len()),
            weights: (0..count).map(|_| Vec::with_capacity(pixels.len())).collect(),
        };
        for centre in pixels.map(|at| centre(at).clamp(0.0, (source_len - 1) as f64)) {
            let first = ((centre - radius + 1.0) as usize).min(source_len - count);
            let triangle =
                (first..first + count).map(|tap| (radius - (tap as f64 - centre).abs()).max(0.0));
            let total: f64 = triangle.clone().sum();
            taps.firsts.push(first as u32);
            for (tap, weight) in taps.weights.iter_mut().zip(triangle) {
                tap.push((weight / total) as f32);
            }
        }
        taps
    }

    fn indices(&self, pixels: Range<usize>) -> Range<usize> {
        pixels.start - self.start..pixels.end - self.start
    }

    fn source(&self, pixels: Range<usize>) -> Range<usize> {
        let firsts = &self.firsts[self.indices(pixels)];
        firsts[0] as usize..firsts[firsts.len() - 1] as usize + self.weights.len()
    }
}

impl Resampler<'_> {
    /// The part of the input that it reads.
    pub fn source(&self) -> Rect {
        Rect::spanning(self.across.source(self.area.columns()), self.down.source(self.area.rows()))
    }

    /// `source` must hold the part of the input that [`Self::source`] names.
    pub fn apply(&self, source: &Plane) -> Plane {
        // The horizontal pass is the slower one, so it runs on whichever plane has fewer rows.
        match source.height() < self.area.height {
            true => self.down_columns(&self.along_rows(source)),
            false => self.along_rows(&self.down_columns(source)),
        }
    }

    fn along_rows(&self, plane: &Plane) -> Plane {
        let pixels = self.across.indices(self.area.columns());
        Plane::from_rows(self.area.width, plane.height(), |y, out| {
            dispatch!(level(), simd => along_row(simd, self.across, pixels.clone(), plane.row(y), out));
        })
    }

    fn down_columns(&self, plane: &Plane) -> Plane {
        let (rows, top) = (self.down.indices(self.area.rows()), self.source().y);
        Plane::from_rows(plane.width(), self.area.height, |y, out| {
            let (index, taps) = (rows.start + y, self.down.weights.iter());
            let sources = (self.down.firsts[index] as usize - top..).map(|row| plane.row(row));
            let terms: Vec<_> =
                taps.zip(sources).map(|(weights, row)| (row, weights[index])).collect();
            weighted_sum(&terms, out);
        })
    }
}

impl Plane {
    /// An `area` of the plane, enlarged by linear interpolation. `centre` takes an axis and a pixel
    /// along it, and gives that pixel's place among the plane's.
    pub fn interpolated(&self, area: Rect, centre: impl Fn(usize, usize) -> f64) -> Self {
        if area.is_empty() {
            return Self::scratch(area.width, area.height);
        }
        let across = &Taps::triangle(area.columns(), self.width(), 1.0, |x| centre(0, x));
        let down = &Taps::triangle(area.rows(), self.height(), 1.0, |y| centre(1, y));
        let resampler = Resampler { across, down, area };
        match resampler.source() {
            source if source == self.bounds() => resampler.apply(self),
            source => resampler.apply(&self.crop(source)),
        }
    }

    /// Enlarged by linear interpolation.
    pub fn resized(&self, width: usize, height: usize) -> Self {
        let steps = [self.width() as f64 / width as f64, self.height() as f64 / height as f64];
        self.interpolated(Rect::sized(width, height), |axis, at| {
            (at as f64 + 0.5) * steps[axis] - 0.5
        })
    }

    /// Undoes `downsampled(2)` of a plane of this size, by linear interpolation.
    pub fn doubled(&self, width: usize, height: usize) -> Self {
        self.interpolated(Rect::sized(width, height), |_, at| at as f64 / 2.0 - 0.25)
    }
}

#[inline(always)]
fn along_row<S: Simd>(simd: S, taps: &Taps, pixels: Range<usize>, row: &[f32], out: &mut [f32]) {
    let (lanes, firsts) = (lanes::<S>(), &taps.firsts[pixels.clone()]);
    for (index, (out, starts)) in out.chunks_mut(lanes).zip(firsts.chunks(lanes)).enumerate() {
        let (at, window) = (pixels.start + index * lanes, &row[(starts[0] - firsts[0]) as usize..]);
        // Where all that a vector of pixels reads lies within two vectors, a shuffle fetches it.
        let is_near =
            starts.len() == lanes && ((starts[lanes - 1] - starts[0]) as usize) < 2 * lanes;
        if is_near && window.len() >= taps.weights.len() + 2 * lanes {
            let places = S::u32s::from_slice(simd, starts) - starts[0];
            let bytes: S::u8s = (places * 0x0404_0404 + 0x0302_0100).bitcast();
            let mut sum = splat(simd, 0.0);
            for (tap, weights) in taps.weights.iter().enumerate() {
                let (low, high): (S::u8s, S::u8s) =
                    (load(simd, window, tap).bitcast(), load(simd, window, tap + lanes).bitcast());
                let values: Floats<S> = low.concat_swizzle_dyn(high, bytes).bitcast();
                sum = values.mul_add(load(simd, weights, at), sum);
            }
            store::<S>(sum, out, 0);
            continue;
        }
        for (lane, (out, start)) in out.iter_mut().zip(starts).enumerate() {
            let values = &window[(start - starts[0]) as usize..];
            *out = taps
                .weights
                .iter()
                .zip(values)
                .map(|(weights, value)| weights[at + lane] * value)
                .sum();
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_ramp_stays_a_ramp_at_any_scale_and_in_any_part() {
        let mut rng = StdRng::seed_from_u64(2);
        for _ in 0..60 {
            let (from, to) = (rng.random_range(60..400), rng.random_range(100..300));
            let step = from as f64 / to as f64;
            let taps =
                Taps::triangle(0..to, from, step.max(1.0), |at| (at as f64 + 0.5) * step - 0.5);
            let area = Rect::spanning(rng.random_range(6..30)..to - 6, 40..43);
            let resampler = Resampler { across: &taps, down: &taps, area };
            let ramps = Plane::from_fn(from, from, |x, y| (x + 2 * y) as f32);
            let out = resampler.apply(&ramps.crop(resampler.source()));
            let place = |at: usize| (at as f32 + 0.5) * from as f32 / to as f32 - 0.5;
            let wanted =
                Plane::from_fn(area.width, 3, |x, y| place(area.x + x) + 2.0 * place(area.y + y));
            assert!(
                out.iter().zip(wanted.iter()).all(|(a, b)| (a - b).abs() < 0.3),
                "{from} to {to}"
            );
        }
    }
}
