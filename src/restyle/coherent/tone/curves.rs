//! The map of colours that gives one set the statistics of another: exposure, white balance,
//! contrast and saturation.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

use super::samples::{self, ColourSamples};
use crate::maths::at_least;
use crate::maths::moments::Affine;
use crate::picture::temporal::Mix;

/// No channel's contrast is stretched or squeezed by more than this.
const STEEPEST: f32 = 4.0;
/// Variance that is too faint to take a colour's direction from.
const FAINT: f64 = 6e-5;

/// For each output: weights on red, green and blue, on the bow of each, and a constant.
/// A mix of two sets of curves is the mix of their results.
#[derive(Clone, Copy, PartialEq)]
pub struct Curves(pub [[f32; 7]; 3]);

/// Zero at black and white and beyond, so that a curve goes on straight outside them.
#[inline(always)]
pub fn bow(value: f32) -> f32 {
    at_least(value * (1.0 - value), 0.0)
}

impl Default for Curves {
    fn default() -> Self {
        Self::of_curves([[1.0, 0.0, 0.0]; 3])
    }
}

impl Mix for Curves {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self(self.0.mix(&other.0, t))
    }
}

impl Curves {
    pub const ZERO: Self = Self([[0.0; 7]; 3]);

    /// From a slope, a bow and an offset for each channel.
    fn of_curves(curves: [[f32; 3]; 3]) -> Self {
        Self([0, 1, 2].map(|channel| {
            let mut row = [0.0; 7];
            [row[channel], row[3 + channel], row[6]] = curves[channel];
            row
        }))
    }

    /// A curve for each channel, through the two sets' matching quantiles.
    fn fit_curves(from: &ColourSamples, to: &ColourSamples) -> Self {
        Self::of_curves([0, 1, 2].map(|channel| {
            let [x, y] = [from, to].map(|set| set.channels()[channel]);
            let [x_mean, y_mean] = [&x, &y].map(|values| samples::mean(values));
            let bow_mean = samples::mean(&x.map(bow));
            let terms = Mat::from_fn(x.len(), 2, |i, j| {
                f64::from([x[i] - x_mean, bow(x[i]) - bow_mean][j])
            });
            let wanted = Col::from_fn(x.len(), |i| f64::from((y[i] - y_mean) - (x[i] - x_mean)));
            // Where the quantiles are too close to tell, the curve keeps to a slope of 1.
            let ridge = Mat::from_fn(2, 2, |i, j| if i == j { [2e-4, 6e-4][i] } else { 0.0 });
            let normal = terms.transpose() * &terms + ridge;
            let change = normal.partial_piv_lu().solve(terms.transpose() * wanted);
            let slope = (1.0 + change[0] as f32).clamp(STEEPEST.recip(), STEEPEST);
            // A deeper bow would turn the curve back on itself.
            let depth = (change[1] as f32).clamp(-0.9 * slope, 0.9 * slope);
            [slope, depth, y_mean - slope * x_mean - depth * bow_mean]
        }))
    }

    pub(super) fn fit(from: &ColourSamples, to: &ColourSamples) -> Self {
        Self::fit_curves(from, to).then_covariance(from, to)
    }

    /// These curves, and then the least change that gives `from` the covariance of `to`.
    fn then_covariance(&self, from: &ColourSamples, to: &ColourSamples) -> Self {
        let [curved, to] = [&self.map_samples(from), to].map(|set| set.moments().with_ridge(FAINT));
        Self(Affine::monge_kantorovich(&curved, &to, 0.0).colour_rows().map(|row| {
            let mut mixed: [f32; 7] =
                std::array::from_fn(|j| (0..3).map(|i| row[i] * self.0[i][j]).sum());
            mixed[6] += row[3];
            mixed
        }))
    }

    pub(super) fn map_samples(self, samples: &ColourSamples) -> ColourSamples {
        samples.mapped(move |colour| self.map(colour))
    }

    #[inline(always)]
    pub fn map(&self, [r, g, b]: [f32; 3]) -> [f32; 3] {
        let (r2, g2, b2) = (bow(r), bow(g), bow(b));
        let dot = |w: &[f32; 7]| {
            (w[0] * r + w[1] * g + w[2] * b) + (w[3] * r2 + w[4] * g2 + w[5] * b2) + w[6]
        };
        [dot(&self.0[0]), dot(&self.0[1]), dot(&self.0[2])]
    }
}
