//! Makes grain. Each pixel's is decided by the seed and by its place in the frame.
//!
//! One long line of noise is made for each frame, and filtered along its length. Each row of the
//! frame reads it from a random place, and neighbouring rows are then filtered together. So the
//! grain costs a few loads a pixel, and has no blocks whose seams or repeats could show.

use std::f64::consts::FRAC_1_SQRT_2;

use faer::Mat;

use super::{Grain, KNOTS};
use crate::maths::buffer::Buffer;
use crate::maths::moments::matrix_power;
use crate::maths::rows::weighted_sum;
use crate::maths::simd::*;
use crate::picture::{Picture, Rect};

/// The samples after which a line of noise repeats. No frame is wider.
const PERIOD: usize = 8192;
/// The most pixels that are made at a time.
const RUN: usize = 1024;
/// Neighbouring rows start in different sections of the line, so that none reads another's noise.
const SECTIONS: usize = 8;
/// A weight under this holds less than a thousandth of the variance.
const FAINT_WEIGHT: f32 = 0.02;
/// Grain that is fainter than this all over would not survive in 12 bits.
const FAINTEST: f32 = 1e-4;
/// Brightness and two directions of colour, as columns.
const AXES: [[f64; 3]; 3] = [
    [0.577_35, FRAC_1_SQRT_2, 0.408_25],
    [0.577_35, 0.0, -0.816_5],
    [0.577_35, -FRAC_1_SQRT_2, 0.408_25],
];

/// Every bit of the result depends on every bit of `value`.
#[inline(always)]
fn hash(mut value: u32) -> u32 {
    value = (value ^ value >> 16).wrapping_mul(0x85eb_ca6b);
    value = (value ^ value >> 13).wrapping_mul(0xc2b2_ae35);
    value ^ value >> 16
}

/// Noise of unit variance and of one size.
struct NoiseLine {
    /// A period, and a run more.
    samples: Buffer,
    weights: Vec<f32>,
}

impl NoiseLine {
    fn new(key: u32, mut weights: Vec<f32>) -> Self {
        weights.retain(|&weight| weight > FAINT_WEIGHT);
        let mut white = Buffer::scratch(PERIOD + RUN + weights.len());
        vectorised!({
            for (at, out) in white.iter_mut().enumerate() {
                // Four bytes sum to nearly a Gaussian.
                let bits = hash((at as u32 % PERIOD as u32).wrapping_mul(0x9e37_79b1) ^ key);
                let pairs = (bits & 0x00ff_00ff) + (bits >> 8 & 0x00ff_00ff);
                *out = (((pairs & 0xffff) + (pairs >> 16)) as i32 - 510) as f32 * (1.0 / 147.8);
            }
        });
        let terms: Vec<_> =
            weights.iter().enumerate().map(|(tap, &weight)| (&white[tap..], weight)).collect();
        let mut samples = Buffer::scratch(PERIOD + RUN);
        weighted_sum(&terms, &mut samples);
        Self { samples, weights }
    }
}

/// One frame's grain.
pub struct Pattern {
    key: u32,
    /// For brightness, and for both directions of colour.
    lines: [NoiseLine; 2],
    mixing: [[f32; 3]; 3],
    spreads: [[f32; KNOTS]; 3],
}

impl Grain {
    /// From independent noises along the axes to channels of unit variance.
    fn mixing(&self) -> [[f32; 3]; 3] {
        let spread = |c: usize| f64::from(self.covariance[c][c]).max(1e-20).sqrt();
        let correlation =
            Mat::from_fn(3, 3, |i, j| f64::from(self.covariance[i][j]) / (spread(i) * spread(j)));
        let mixing = matrix_power(&correlation, 0.5, 1e-5) * Mat::from_fn(3, 3, |i, j| AXES[i][j]);
        [0, 1, 2].map(|i| [0, 1, 2].map(|j| mixing[(i, j)] as f32))
    }

    /// Returns `None` if it would be too faint to show, even at this `amount`.
    pub fn pattern(&self, seed: u64, amount: f32) -> Option<Pattern> {
        let spreads = self.variances.map(|curve| curve.map(f32::sqrt));
        let key = hash(hash(seed as u32) ^ (seed >> 32) as u32);
        spreads.as_flattened().iter().any(|spread| amount * spread >= FAINTEST).then(|| Pattern {
            key,
            lines: [0, 1].map(|part| NoiseLine::new(hash(key ^ part as u32), self.weights(part))),
            mixing: self.mixing(),
            spreads,
        })
    }
}

impl Pattern {
    /// `picture` lies at `area` in the frame. `amount` multiplies the standard deviation.
    pub fn add(&self, picture: &mut Picture, area: Rect, amount: f32) {
        let curves = self.spreads.map(|spreads| hinges(spreads.map(|spread| amount * spread)));
        let rows = (4 * RUN / area.width).max(1);
        picture.for_each_run(rows * area.width, &|index, planes| {
            let mut noises = [(); 3].map(|()| Buffer::scratch(planes[0].len()));
            for (axis, noise) in noises.iter_mut().enumerate() {
                self.fill(axis, Rect { y: area.y + index * rows, ..area }, noise);
            }
            for ((values, mix), curve) in planes.into_iter().zip(self.mixing).zip(curves) {
                dispatch!(level(), simd => add_to_channel(simd, values, &noises, mix, curve));
            }
        });
    }

    /// Writes the noise along one axis, for as many rows of `area` as fill `out`.
    fn fill(&self, axis: usize, area: Rect, out: &mut [f32]) {
        const SECTION: usize = PERIOD / SECTIONS;
        let NoiseLine { samples, weights } = &self.lines[axis.min(1)];
        let start = |y: usize| {
            // Short of the section's end, so that two starts are never within a grain of each other.
            let within = hash(self.key ^ hash((3 * y + axis) as u32)) as usize % (SECTION - 8);
            (2 * y + axis) % SECTIONS * SECTION + within
        };
        let rows = out.len() / area.width + weights.len() - 1;
        let starts: Vec<_> = (area.y..area.y + rows).map(start).collect();
        let mut terms = Vec::with_capacity(weights.len());
        for (starts, row) in starts.windows(weights.len()).zip(out.chunks_mut(area.width)) {
            for (x, run) in area.columns().step_by(RUN).zip(row.chunks_mut(RUN)) {
                let lines = starts.iter().map(|start| &samples[(start + x) % PERIOD..]);
                terms.clear();
                terms.extend(lines.zip(weights.iter().copied()));
                weighted_sum(&terms, run);
            }
        }
    }
}

/// A curve through `points`, as a weight on `max(level, knot)` for each knot but the last, and then
/// a constant. That vectorises where a table would not.
fn hinges(points: [f32; KNOTS]) -> [f32; KNOTS] {
    let slope = |knot: usize| (points[knot + 1] - points[knot]) * (KNOTS - 1) as f32;
    std::array::from_fn(|knot| match knot {
        0 => slope(0),
        _ if knot < KNOTS - 1 => slope(knot) - slope(knot - 1),
        _ => points[knot] - slope(knot - 1),
    })
}

#[inline(always)]
fn add_to_channel<S: Simd>(
    simd: S,
    values: &mut [f32],
    noises: &[Buffer; 3],
    mix: [f32; 3],
    hinges: [f32; KNOTS],
) {
    let (len, [a, b, c]) = (values.len(), noises);
    let (a, b, c) = (&a[..len], &b[..len], &c[..len]);
    in_steps!(len, lanes::<S>(), |at, load, store| {
        let value = load(simd, values, at);
        let (level, mut spread) = (value.min(1.0), splat(simd, hinges[KNOTS - 1]));
        for (knot, &weight) in hinges[..KNOTS - 1].iter().enumerate() {
            spread = level.max(knot as f32 / (KNOTS - 1) as f32).mul_add(weight, spread);
        }
        let noise = load(simd, b, at).mul_add(mix[1], load(simd, a, at) * mix[0]);
        store(load(simd, c, at).mul_add(mix[2], noise).mul_add(spread, value), values, at);
    });
}
