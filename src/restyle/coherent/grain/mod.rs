//! Grain: noise with a strength, a colour and a size.

mod filter;
mod measure;
mod motion;
mod synthesis;

pub use self::filter::GrainFilter;
pub use self::synthesis::Pattern;
use crate::maths::smoothstep;
use crate::picture::LUMA;
use crate::picture::filter::gaussian;
use crate::picture::temporal::Mix;

/// Points on the curve of strength against brightness, from black to white.
const KNOTS: usize = 5;

#[derive(Clone, Default)]
pub struct Grain {
    /// For each channel, by that channel's own level.
    variances: [[f32; KNOTS]; 3],
    /// Of the channels, over all levels.
    covariance: [[f32; 3]; 3],
    /// Standard deviations of the Gaussians that give brightness and colour their size, in pixels.
    sizes: [f32; 2],
}

impl Mix for Grain {
    fn mix(&self, other: &Self, t: f32) -> Self {
        // Grain that is hardly there has no say in the size.
        let (here, there) = ((1.0 - t) * self.luma_variance(), t * other.luma_variance());
        Self {
            variances: self.variances.mix(&other.variances, t),
            covariance: self.covariance.mix(&other.covariance, t),
            sizes: self.sizes.mix(&other.sizes, there / (here + there).max(1e-20)),
        }
    }
}

/// Weights that give white noise a size and leave its variance alone.
fn weights(size: f32) -> Vec<f32> {
    let weights = gaussian(size);
    let energy = weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
    weights.into_iter().map(|weight| weight / energy).collect()
}

impl Grain {
    pub fn luma_variance(&self) -> f32 {
        let terms = (0..9).map(|at| LUMA[at / 3] * LUMA[at % 3] * self.covariance[at / 3][at % 3]);
        terms.sum::<f32>().max(0.0)
    }

    pub fn size(&self) -> f32 {
        self.sizes[0]
    }

    /// Those that shape brightness (0) or colour (1).
    pub fn weights(&self, part: usize) -> Vec<f32> {
        weights(self.sizes[part])
    }

    /// What must be added to `overlay`, whose variance has been multiplied by `gains`, to reach this.
    pub fn less(&self, overlay: &Self, gains: [f32; 3]) -> Self {
        // Two measurements of the same grain never quite agree, and the root of their gap is large.
        let lacking = 1.0
            - smoothstep(
                overlay.luma_variance() * gains[1] / self.luma_variance().max(1e-20),
                0.7,
                0.9,
            );
        let variances = [0, 1, 2].map(|c| {
            std::array::from_fn(|knot| {
                lacking * (self.variances[c][knot] - gains[c] * overlay.variances[c][knot]).max(0.0)
            })
        });
        let total = |variances: &[[f32; KNOTS]; 3]| variances.as_flattened().iter().sum::<f32>();
        Self { variances, ..self.scaled(total(&variances) / total(&self.variances).max(1e-20)) }
    }

    /// With its variance multiplied by `factor`.
    fn scaled(&self, factor: f32) -> Self {
        Self {
            variances: self.variances.map(|curve| curve.map(|variance| factor * variance)),
            covariance: self.covariance.map(|row| row.map(|product| factor * product)),
            sizes: self.sizes,
        }
    }
}

/// A camera's grain is fresh on each frame. An encoder or a denoiser that carries parts of the
/// picture over from the frame before freezes their grain with them.
#[derive(Clone, Default)]
pub struct Noise {
    pub fresh: Grain,
    pub frozen: Grain,
}

impl Mix for Noise {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self { fresh: self.fresh.mix(&other.fresh, t), frozen: self.frozen.mix(&other.frozen, t) }
    }
}

impl Noise {
    /// What one frame shows.
    pub fn total(&self) -> Grain {
        self.fresh.mix(&self.frozen, 0.5).scaled(2.0)
    }

    /// See [`Grain::less`].
    pub fn less(&self, overlay: &Self, gains: [f32; 3]) -> Self {
        Self {
            fresh: self.fresh.less(&overlay.fresh, gains),
            frozen: self.frozen.less(&overlay.frozen, gains),
        }
    }

    /// The high half of `seed` is the user's, and the low half changes with each frame.
    pub fn patterns(&self, seed: u64, amount: f32) -> Vec<Pattern> {
        let parts = [(&self.fresh, seed), (&self.frozen, seed | u64::from(u32::MAX))];
        parts.into_iter().filter_map(|(grain, seed)| grain.pattern(seed, amount)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::{Cutout, Picture};
    use crate::restyle::coherent::Window;

    #[test]
    fn grain_that_is_made_is_measured_again_while_the_picture_moves() {
        for (variance, size) in [(4e-5, 0.3), (2e-4, 0.6), (6e-4, 0.9)] {
            let covariance =
                [0, 1, 2].map(|i| [0, 1, 2].map(|j| variance * if i == j { 1.0 } else { 0.7 }));
            let made = Grain { variances: [[variance; KNOTS]; 3], covariance, sizes: [size; 2] };
            let [before, now] = [0, 1].map(|frame| {
                let stripes = |x: usize, y: usize| {
                    [0.5 + 0.2 * ((x + 3 * frame) as f32 * 0.7).sin() * (y as f32 * 0.9).sin(); 3]
                };
                let mut picture = Picture::from_fn(160, 120, stripes);
                let area = picture.bounds();
                made.pattern(frame as u64, 1.0).unwrap().add(&mut picture, area, 1.0);
                [Window { area, cutout: Cutout::opaque(picture) }]
            });
            let (found, _) = Grain::between_frames(&before, &now).unwrap();
            let ratio = found.luma_variance() / made.luma_variance();
            assert!((0.8..1.2).contains(&ratio), "{ratio} at size {size}");
            assert!((found.size() - size).abs() < 0.12, "{} for {size}", found.size());
            assert!((found.covariance[0][1] / found.covariance[0][0] - 0.7).abs() < 0.08);
        }
    }
}
