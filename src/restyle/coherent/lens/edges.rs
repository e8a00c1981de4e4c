//! How soft a picture is, from its own edges.
//!
//! Through a lens of variance v and a further blur s, a step has a gradient in proportion to
//! 1 / sqrt(v + s²). So the ratio of the gradients under two blurs gives v, whatever the contrast.
//! Both blurs are wide enough to see past noise and compression.

use std::f32::consts::PI;

use glam::{Mat3, Vec3};
use rayon::prelude::*;

use crate::maths::smoothstep;
use crate::picture::temporal::Mix;
use crate::restyle::coherent::source::{Source, Window};
use crate::restyle::histogram::Histogram;

/// The windows of 64x64 in which a shot's edges are sought.
pub const SHOT_WINDOWS: usize = 20;
/// The two blurs, as standard deviations in pixels.
const FINE: f32 = 0.8;
const COARSE: f32 = 2.0;
/// The variance that a central difference adds, in square pixels.
const DIFFERENCE_VARIANCE: f32 = 1.0 / 3.0;
/// The ratios of the softest edge that can be told from shading, and of the sharpest that is likely.
const RATIOS: (f32, f32) = (1.0, 3.0);
/// The largest variance that is reported, in square pixels.
const SOFTEST: f32 = 16.0;
/// Gradients under the coarse blur, in code values a pixel: the most that noise makes, and the
/// least of an edge that is plain to see.
const NOISE: f32 = 0.003;
const FAINT: f32 = 0.008;
/// Pixels at the side of a window that the blurs cannot be trusted in.
const MARGIN: usize = 5;
const DIRECTIONS: usize = 6;
/// Things differ in softness by direction too, so the lens is presumed round with this weight.
const ROUNDNESS: f32 = 0.05;
/// The share of the edges that are softer than the sharpest ones.
const SHARPEST: f32 = 0.85;
/// The variances, in square pixels, of a render's own anti-aliasing, and of any picture in focus.
const ANTI_ALIASING: f32 = 0.27;
const IN_FOCUS: f32 = 0.5;
/// Two measurements of one lens differ by up to this factor, and the root of their gap is large.
const TOLERANCE: f32 = 1.15;

/// The covariance of a Gaussian point-spread function, in square pixels. Along an angle a, its
/// variance is `mean + skew[0] * cos 2a + skew[1] * sin 2a`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Softness {
    pub mean: f32,
    pub skew: [f32; 2],
}

impl Mix for Softness {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self { mean: self.mean.mix(&other.mean, t), skew: self.skew.mix(&other.skew, t) }
    }
}

struct Edge {
    ratio: f32,
    weight: f32,
    /// The cosine and sine of twice the gradient's angle.
    direction: [f32; 2],
}

/// What the edges of a picture say.
#[derive(Clone, Copy, Debug, Default)]
pub struct EdgeProfile {
    pub median: Softness,
    /// The variance of the sharpest edges. A render has soft shading, and yet is in focus.
    sharpest: f32,
}

impl Mix for EdgeProfile {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self {
            median: self.median.mix(&other.median, t),
            sharpest: self.sharpest.mix(&other.sharpest, t),
        }
    }
}

impl EdgeProfile {
    /// Reads at most `count` windows of 64x64. `nearness` weighs each place in the frame.
    /// The outline of the source's alpha counts as an edge whose contrast is `outline`.
    /// A picture with no edges counts as sharp: a clear sky is not out of focus.
    pub fn measure(
        source: &Source,
        count: usize,
        outline: f32,
        nearness: impl Fn([f32; 2]) -> f32 + Sync,
    ) -> Self {
        let windows = source.windows((64, 64), count);
        let edges: Vec<_> =
            windows.par_iter().flat_map_iter(|one| edges(one, outline, &nearness)).collect();

        // A ridge regression of each direction's median on 1, cos 2a and sin 2a.
        let (mut normal, mut sums) = ([[0.0; 3]; 3], [0.0; 3]);
        for index in 0..DIRECTIONS {
            let (sin, cos) = (2.0 * PI * index as f32 / DIRECTIONS as f32).sin_cos();
            let weighted = edges.iter().map(|edge| {
                let alignment = (1.0 + cos * edge.direction[0] + sin * edge.direction[1]) / 2.0;
                (edge.ratio, edge.weight * alignment.powi(6))
            });
            let weight = weighted.clone().map(|(_, weight)| weight).sum::<f32>().sqrt();
            let variance = variance_at(0.5, weighted);
            let terms = [1.0, cos, sin];
            for i in 0..3 {
                sums[i] += weight * terms[i] * variance;
                (0..3).for_each(|j| normal[i][j] += weight * terms[i] * terms[j]);
            }
        }
        let ridge = ROUNDNESS * normal[0][0];
        (0..3).for_each(|i| normal[i][i] += 1e-9 + if i > 0 { ridge } else { 0.0 });
        let [mean, a, b] = (Mat3::from_cols_array_2d(&normal).inverse() * Vec3::from(sums)).into();

        let sharpest = variance_at(SHARPEST, edges.iter().map(|edge| (edge.ratio, edge.weight)));
        let measured =
            Self { median: Softness { mean, skew: [a, b] }, sharpest: sharpest.max(0.0) };
        let pixels = edges.iter().map(|edge| edge.weight).sum::<f32>() / FAINT.powi(3);
        Self::default().mix(&measured, smoothstep(pixels, 5.0, 40.0))
    }

    /// The blur that an overlay with these edges lacks.
    pub fn lacking_in(self, overlay: Self) -> Softness {
        let present = TOLERANCE * overlay.sharpest / self.sharpest.max(IN_FOCUS);
        let Softness { mean, skew } = self.median;
        let mean = mean - ANTI_ALIASING;
        // No direction's variance can be negative.
        let length = skew[0].hypot(skew[1]).max(1e-9);
        let [along, across] = [mean + length, mean - length].map(|variance| variance.max(0.0));
        let skew = skew.map(|part| part / length * (along - across) / 2.0);
        Softness { mean: (along + across) / 2.0, skew }.mix(&Softness::default(), present.min(1.0))
    }
}

impl Softness {
    pub fn round(sigma: f32) -> Self {
        Self { mean: sigma * sigma, skew: [0.0; 2] }
    }
}

/// That of the edge that a share `rank` of the weight is softer than, from ratios and weights.
fn variance_at(rank: f32, edges: impl Iterator<Item = (f32, f32)>) -> f32 {
    let span = RATIOS.1 - RATIOS.0;
    let histogram =
        Histogram::<128>::of(edges.map(|(ratio, weight)| ((ratio - RATIOS.0) / span, weight)));
    let ratio = RATIOS.0 + span * histogram.quantile(rank);
    let square = (ratio * ratio).max(1.01);
    ((COARSE * COARSE - square * FINE * FINE) / (square - 1.0) - DIFFERENCE_VARIANCE).min(SOFTEST)
}

/// The crests of the coarse gradient. Strong ones count far more, since faint ones are often shading.
fn edges(window: &Window, outline: f32, nearness: &impl Fn([f32; 2]) -> f32) -> Vec<Edge> {
    let (width, height) = (window.area.width, window.area.height);
    if width.min(height) <= 2 * MARGIN {
        return Vec::new();
    }
    let mut luma = window.cutout.colour.luma();
    let known = window.cutout.alpha.clone().filter(|alpha| alpha.has_any_below(1.0));
    known.iter().for_each(|known| luma.combine([known], |luma, [alpha]| luma * alpha));
    let [(fine, _), (coarse, coverage)] = [FINE, COARSE].map(|sigma| {
        let (mut blurred, coverage) =
            (luma.blurred(sigma), known.as_ref().map(|known| known.blurred(sigma)));
        if let Some(coverage) = &coverage {
            blurred.combine([coverage], |sum, [alpha]| sum / (alpha + 1e-6) + outline * alpha);
        }
        (blurred, coverage)
    });
    let [mut strength, down] = coarse.gradients();
    strength.combine([&down], |across, [down]| (across * across + down * down).sqrt());

    let mut edges = Vec::new();
    for y in MARGIN..height - MARGIN {
        for x in MARGIN..width - MARGIN {
            let at = y * width + x;
            let here = strength[at];
            if here <= NOISE {
                continue;
            }
            let [dx, dy] = [1, width].map(|step| (coarse[at + step] - coarse[at - step]) / 2.0);
            let step = if dx.abs() > dy.abs() { 1 } else { width };
            if here < strength[at - step] || here <= strength[at + step] {
                continue;
            }
            let [fx, fy] = [1, width].map(|step| (fine[at + step] - fine[at - step]) / 2.0);
            let ratio = (fx * dx + fy * dy) / (here * here);
            let covered =
                coverage.as_ref().map_or(1.0, |coverage| smoothstep(coverage[at], 0.35, 0.5));
            let place = [window.area.x + x, window.area.y + y].map(|at| at as f32);
            edges.push(Edge {
                ratio,
                weight: (here - NOISE).powi(3)
                    * smoothstep(ratio, 1.0, 1.06)
                    * covered
                    * nearness(place),
                direction: [dx * dx - dy * dy, 2.0 * dx * dy].map(|part| part / (here * here)),
            });
        }
    }
    edges
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::picture::{Cutout, Picture, Plane};

    #[test]
    fn a_known_blur_is_read_from_discs_at_any_contrast_and_through_noise() {
        let mut rng = StdRng::seed_from_u64(2);
        let discs = Plane::from_fn(192, 128, |x, y| {
            (21.0 - ((x % 64) as f32 - 31.3).hypot((y % 64) as f32 - 31.6)).clamp(0.0, 1.0)
        });
        for _ in 0..12 {
            let (sigma, contrast) = (rng.random_range(0.8..3.0), rng.random_range(0.3..0.8));
            let (mut plane, noise) = (discs.blurred(sigma), rng.random_range(0.0..0.05));
            plane
                .iter_mut()
                .for_each(|v| *v = 0.1 + contrast * *v + noise * (rng.random::<f32>() - 0.5));
            let cutout = Cutout::opaque(Picture::from_planes(|_| plane.clone()));
            let found = EdgeProfile::measure(&Source::of(&cutout), 16, 0.0, |_| 1.0).median;
            assert!((found.mean.sqrt() / sigma - 1.0).abs() < 0.15, "{found:?} for {sigma}");
        }
    }
}
