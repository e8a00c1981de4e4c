//! The mean and covariance of a feature map.

use faer::Col;
use rayon::prelude::*;

use super::map::{Map, Window};
use super::{BAND, matmul};
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::moments::Moments;
use crate::maths::simd::*;
use crate::picture::Plane;

/// Pixels multiplied at a time, from the first-level cache.
const BATCH: usize = 60;
/// Single precision serves for sums of this many pixels.
const PIXELS_PER_CARRY: usize = 2048;

pub fn measure(level: Level, mut map: Map, weights: Option<&Plane>) -> Moments {
    let pitch = map.pitch();
    // High enough to be worth sharing out.
    let band = BAND * (1_usize << 19).div_ceil(BAND * map.width * pitch);
    map.open(band);
    map.advance(1);
    // Sums are taken about one of the samples, so that a flat picture has no variance at all.
    let origin = Window::<1>::new(&map, 1).rows([0], 0..1)[0].to_vec();

    // Rows are dealt to the tallies by the map's size alone, so threads cannot change the result.
    let count = if map.width * map.height < 64 * pitch { 4 } else { 12 };
    let mut tallies: Vec<_> = (0..count).into_par_iter().map(|_| Tally::new(pitch)).collect();
    for top in (0..map.height).step_by(band) {
        let end = map.height.min(top + band);
        map.advance(end);
        tallies.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, tally)| {
            let mut window = Window::<1>::new(&map, BATCH);
            let mut batch = Buffer::scratch(BATCH * (pitch + LINE));
            for y in (top + index..end).step_by(count) {
                for x in (0..map.width).step_by(BATCH) {
                    let columns = x..map.width.min(x + BATCH);
                    let weights =
                        weights.map_or(&[1.0; BATCH][..], |plane| &plane.row(y)[columns.clone()]);
                    if weights.iter().any(|&weight| weight > 0.0) {
                        tally.add(
                            level,
                            window.rows([y], columns)[0],
                            weights,
                            &origin,
                            &mut batch,
                        );
                    }
                }
            }
        });
    }

    tallies.par_iter_mut().for_each(Tally::carry);
    let mut totals = vec![0.0; pitch * (pitch + 1)];
    for tally in &tallies {
        totals.iter_mut().zip(tally.totals()).for_each(|(total, part)| *total += part);
    }
    let weight = tallies.iter().map(|tally| tally.weight).sum();
    let sum = Col::from_fn(map.channels, |i| totals[pitch * pitch + i]);
    let mut moments = Moments::from_sums(weight, sum, |i, j| totals[i.min(j) * pitch + i.max(j)]);
    moments.mean += Col::from_fn(map.channels, |i| f64::from(origin[i]));
    moments
}

/// Sums of products, as a square matrix, followed by a row of plain sums.
struct Tally {
    recent: Buffer,
    recent_pixels: usize,
    /// Doubles.
    totals: Buffer,
    weight: f64,
}

impl Tally {
    fn new(pitch: usize) -> Self {
        let len = pitch * (pitch + 1);
        Self {
            recent: Buffer::filled(len, 0.0),
            recent_pixels: 0,
            totals: Buffer::filled(2 * len, 0.0),
            weight: 0.0,
        }
    }

    fn totals(&self) -> &[f64] {
        bytemuck::cast_slice(&self.totals)
    }

    fn add(
        &mut self,
        level: Level,
        pixels: &[f32],
        weights: &[f32],
        origin: &[f32],
        batch: &mut [f32],
    ) {
        let (pitch, stride) = (origin.len(), origin.len() + LINE);
        let (products, sums) = self.recent.split_at_mut(pitch * pitch);
        let mut count = 0;
        dispatch!(level, simd => {
            for (pixel, &weight) in pixels.chunks_exact(pitch).zip(weights).filter(|(_, weight)| **weight > 0.0) {
                centre(simd, pixel, origin, weight, &mut batch[count * stride..][..pitch], sums);
                self.weight += f64::from(weight);
                count += 1;
            }
        });
        matmul::add_products(level, &batch[..count * stride], pitch, stride, products);
        self.recent_pixels += count;
        if self.recent_pixels >= PIXELS_PER_CARRY {
            self.carry();
        }
    }

    fn carry(&mut self) {
        let totals: &mut [f64] = bytemuck::cast_slice_mut(&mut self.totals);
        for (total, recent) in totals.iter_mut().zip(self.recent.iter_mut()) {
            *total += f64::from(std::mem::take(recent));
        }
        self.recent_pixels = 0;
    }
}

/// Writes the pixel as a factor of a weighted product, and adds it to `sums`.
#[inline(always)]
fn centre<S: Simd>(
    simd: S,
    pixel: &[f32],
    origin: &[f32],
    weight: f32,
    out: &mut [f32],
    sums: &mut [f32],
) {
    let root = weight.sqrt();
    for at in (0..pixel.len()).step_by(lanes::<S>()) {
        let centred = load(simd, pixel, at) - load(simd, origin, at);
        store::<S>(centred * root, out, at);
        store::<S>(centred.mul_add(weight, load(simd, sums, at)), sums, at);
    }
}
