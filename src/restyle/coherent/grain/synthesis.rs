//! Makes grain. Each pixel's comes from a hash of the seed and its place in the frame.

use std::f64::consts::FRAC_1_SQRT_2;

use faer::Mat;

use super::{Grain, KNOTS};
use crate::maths::buffer::Buffer;
use crate::maths::moments::matrix_power;
use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most};
use crate::picture::filter::weighted_sum;
use crate::picture::{Picture, Rect};

/// Rows that one job covers.
const BAND: usize = 32;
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

/// White noise of unit variance, from pixel `x` of a row on. Four bytes sum to nearly a Gaussian.
fn white_row(row_key: u32, x: u32, out: &mut [f32]) {
    vectorised!({
        for (at, out) in out.iter_mut().enumerate() {
            let bits = hash(x.wrapping_add(at as u32).wrapping_mul(0x9e37_79b1) ^ row_key);
            let pairs = (bits & 0x00ff_00ff) + (bits >> 8 & 0x00ff_00ff);
            *out = (((pairs & 0xffff) + (pairs >> 16)) as i32 - 510) as f32 * (1.0 / 147.8);
        }
    });
}

/// Noise of one size over a band of the frame, row after row.
fn noise(key: u32, band: Rect, weights: &[f32]) -> Buffer {
    let (radius, width) = (weights.len() / 2, band.width);
    let mut white = Buffer::scratch(width + 2 * radius);
    let mut across = Buffer::scratch(width * (band.height + 2 * radius));
    for (row, out) in across.chunks_mut(width).enumerate() {
        let [x, y] = [band.x, band.y + row].map(|at| (at as u32).wrapping_sub(radius as u32));
        white_row(hash(key ^ hash(y)), x, &mut white);
        let terms: Vec<_> =
            weights.iter().enumerate().map(|(tap, &weight)| (&white[tap..], weight)).collect();
        weighted_sum(&terms, out);
    }
    let terms: Vec<_> =
        weights.iter().enumerate().map(|(tap, &weight)| (&across[tap * width..], weight)).collect();
    let mut out = Buffer::scratch(band.area());
    weighted_sum(&terms, &mut out);
    out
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

    /// `picture` lies at `area` in the frame. `amount` multiplies the standard deviation.
    pub fn add(&self, picture: &mut Picture, area: Rect, seed: u64, amount: f32) {
        let spreads = self.variances.map(|curve| curve.map(|variance| amount * variance.sqrt()));
        if spreads.as_flattened().iter().all(|&spread| spread < FAINTEST) {
            return;
        }
        let (mixing, weights) = (self.mixing(), [self.weights(0), self.weights(1)]);
        let key = hash(hash(seed as u32) ^ (seed >> 32) as u32);
        picture.for_each_run(BAND * area.width, &|index, [r, g, b]| {
            let band = Rect { y: area.y + index * BAND, height: r.len() / area.width, ..area };
            let noises =
                [0, 1, 2].map(|axis| noise(hash(key ^ axis as u32), band, &weights[axis.min(1)]));
            for ((values, mix), spreads) in [r, g, b].into_iter().zip(mixing).zip(spreads) {
                let [a, b, c] = noises.each_ref().map(|noise| &noise[..values.len()]);
                vectorised!({
                    for (at, value) in values.iter_mut().enumerate() {
                        *value += spread_at(spreads, *value)
                            * (mix[0] * a[at] + mix[1] * b[at] + mix[2] * c[at]);
                    }
                });
            }
        });
    }
}

/// Reads the curve as a sum of ramps, which vectorises where a table would not.
#[inline(always)]
fn spread_at(spreads: [f32; KNOTS], level: f32) -> f32 {
    let mut spread = spreads[0];
    for knot in 1..KNOTS {
        let along = level * (KNOTS - 1) as f32 - (knot - 1) as f32;

        spread += (spreads[knot] - spreads[knot - 1]) * at_most(at_least(along, 0.0), 1.0);
    }
    spread
}
