//! The mean and covariance of a feature map.

use faer::Col;
use rayon::prelude::*;

use super::matmul;
use super::prefetch::Upcoming;
use super::quantise::{self, Precision};
use super::rows::{BAND, LineBuffer, Rows, Shape};
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::moments::Moments;
use crate::maths::simd::*;
use crate::picture::Plane;

/// Pixels multiplied at a time, from the first-level cache.
const BATCH: usize = 64;
/// Single precision serves for sums of this many pixels.
const PIXELS_PER_FLUSH: usize = 2048;

pub fn measure(
    level: Level,
    precision: Precision,
    map: &mut dyn Rows,
    weights: Option<&Plane>,
) -> Moments {
    let (Shape { width, height, channels }, pitch) = (map.shape(), map.shape().pitch());
    // A band must hold enough work to be worth sharing between threads.
    let band = BAND * (1_usize << 19).div_ceil(BAND * width * pitch);
    map.open(band);
    map.advance(1);
    // Sums are taken about one of the samples, so that a flat picture has no variance at all.
    let origin = LineBuffer::<1>::new(map, 1).rows([0], 0..1)[0].to_vec();

    // Rows are assigned to accumulators by the map's size alone, so threads cannot change the result.
    let count = if width * height < 64 * pitch { 4 } else { 12 };
    let mut accumulators: Vec<_> =
        (0..count).into_par_iter().map(|_| Accumulator::new(level, precision, pitch)).collect();
    for top in (0..height).step_by(band) {
        let end = height.min(top + band);
        map.advance(end);
        accumulators.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, accumulator)| {
            let mut lines = LineBuffer::<1>::new(map, BATCH);
            // The samples, their 16-bit pairs, and a row of steps.
            let mut scratch = Buffer::scratch((BATCH + BATCH / 2 + 1) * (pitch + LINE));
            for y in (top + index..end).step_by(count) {
                for x in (0..width).step_by(BATCH) {
                    let columns = x..width.min(x + BATCH);
                    let weights =
                        weights.map_or(&[1.0; BATCH][..], |plane| &plane.row(y)[columns.clone()]);
                    if weights.iter().any(|&weight| weight > 0.0) {
                        let (y_next, x_next) =
                            if columns.end < width { (y, columns.end) } else { (y + count, 0) };
                        let upcoming = Upcoming::reading(
                            map.stored(y_next, x_next..width.min(x_next + BATCH)),
                        );
                        let [pixels] = lines.rows([y], columns);
                        accumulator.add(pixels, weights, &origin, &mut scratch, upcoming);
                    }
                }
            }
        });
    }

    let mut memory = Buffer::filled(2 * pitch * (pitch + 1), 0.0);
    let totals: &mut [f64] = bytemuck::cast_slice_mut(&mut memory);
    accumulators.iter().for_each(|accumulator| accumulator.add_to(totals));
    let weight = accumulators.iter().map(|accumulator| accumulator.weight).sum();
    let sum = Col::from_fn(channels, |i| totals[pitch * pitch + i]);
    let mut moments = Moments::from_sums(weight, sum, |i, j| totals[i.min(j) * pitch + i.max(j)]);
    moments.mean += Col::from_fn(channels, |i| f64::from(origin[i]));
    moments
}

/// Sums of products, as a square matrix, followed by a row of plain sums.
struct Accumulator {
    level: Level,
    precision: Precision,
    /// Since the last flush, in single precision.
    recent: Buffer,
    recent_pixels: usize,
    /// Before it, in double precision. Empty until then.
    totals: Buffer,
    weight: f64,
}

impl Accumulator {
    fn new(level: Level, precision: Precision, pitch: usize) -> Self {
        Self {
            level,
            precision,
            recent: Buffer::filled(pitch * (pitch + 1), 0.0),
            recent_pixels: 0,
            totals: Buffer::default(),
            weight: 0.0,
        }
    }

    fn add_to(&self, totals: &mut [f64]) {
        let earlier: &[f64] = bytemuck::cast_slice(&self.totals);
        vectorised!({
            totals.iter_mut().zip(earlier).for_each(|(total, part)| *total += part);
            totals
                .iter_mut()
                .zip(&*self.recent)
                .for_each(|(total, &part)| *total += f64::from(part));
        });
    }

    fn add(
        &mut self,
        pixels: &[f32],
        weights: &[f32],
        origin: &[f32],
        scratch: &mut [f32],
        upcoming: Upcoming,
    ) {
        let (pitch, stride) = (origin.len(), origin.len() + LINE);
        let (products, sums) = self.recent.split_at_mut(pitch * pitch);
        let (samples, scratch) = scratch.split_at_mut(BATCH * stride);
        let (pairs, steps) = scratch.split_at_mut(BATCH / 2 * stride);
        // Both factors of a product carry the square root of its weight.
        let (mut roots, mut count) = ([0.0; BATCH], 0);
        dispatch!(self.level, simd => {
            let mut total = 0.0;
            for (pixel, &weight) in pixels.chunks_exact(pitch).zip(weights).filter(|(_, weight)| **weight > 0.0) {
                roots[count] = weight.sqrt();
                centre(simd, pixel, origin, roots[count], &mut samples[count * stride..]);
                total += f64::from(weight);
                count += 1;
            }
            self.weight += total;
            let samples = &mut samples[..count * stride];
            if self.precision == Precision::Int16 {
                quantise::columns(simd, samples, stride, quantise::SAMPLE_NORM, pairs, &mut steps[..pitch]);
            }
            // The mean must be of the rounded samples too, or a flat area would show a variance.
            add_samples(simd, samples, stride, &roots, sums);
        });
        match self.precision {
            Precision::Float => matmul::add_products(
                self.level,
                &samples[..count * stride],
                pitch,
                stride,
                products,
            ),
            Precision::Int16 => {
                let (pairs, steps) = (&pairs[..count.div_ceil(2) * stride], &steps[..pitch]);
                matmul::add_quantised_products(
                    self.level, pairs, steps, stride, products, upcoming,
                );
            }
        }
        self.recent_pixels += count;
        if self.recent_pixels >= PIXELS_PER_FLUSH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.totals.is_empty() {
            self.totals = Buffer::filled(2 * self.recent.len(), 0.0);
        }
        let totals: &mut [f64] = bytemuck::cast_slice_mut(&mut self.totals);
        for (total, recent) in totals.iter_mut().zip(self.recent.iter_mut()) {
            *total += f64::from(std::mem::take(recent));
        }
        self.recent_pixels = 0;
    }
}

/// Writes `(pixel - origin) * gain` to `out`.
#[inline(always)]
fn centre<S: Simd>(simd: S, pixel: &[f32], origin: &[f32], gain: f32, out: &mut [f32]) {
    let vectors = pixel.chunks_exact(lanes::<S>()).zip(origin.chunks_exact(lanes::<S>()));
    for ((pixel, origin), out) in vectors.zip(out.chunks_exact_mut(lanes::<S>())) {
        store::<S>((load(simd, pixel, 0) - load(simd, origin, 0)) * gain, out, 0);
    }
}

/// Adds each of `samples`, times its gain, to `sums`.
#[inline(always)]
fn add_samples<S: Simd>(simd: S, samples: &[f32], stride: usize, gains: &[f32], sums: &mut [f32]) {
    for at in (0..sums.len()).step_by(lanes::<S>()) {
        // Two sums in turn, so that neither waits for the other.
        let mut partial = [splat(simd, 0.0); 2];
        for (sample, &gain) in samples.chunks_exact(stride).zip(gains) {
            partial = [partial[1], load(simd, sample, at).mul_add(gain, partial[0])];
        }
        store::<S>(partial[0] + partial[1] + load(simd, sums, at), sums, at);
    }
}
