//! Whether a counterpart is close: the same thing as the overlay, but for geometry and the camera.
//! Matching all of the statistics is then precise. Otherwise it would turn a red logo on grass green.

use super::samples::{GREY, Quantiles, mean, spread};
use super::{ColourSamples, Curves};
use crate::maths::moments::matrix_power;
use crate::maths::smoothstep;
use crate::picture::temporal::Mix;

/// Directions spread over a sphere.
#[rustfmt::skip]
const SLICES: [[f64; 3]; 6] = [
    [0.851, 0.526, 0.0], [0.851, -0.526, 0.0], [0.0, 0.851, 0.526],
    [0.0, 0.851, -0.526], [0.526, 0.0, 0.851], [-0.526, 0.0, 0.851],
];
/// What different things leave unmatched, at the least: in the shape of the cloud of colours and
/// in texture, both as shares of their spread, and as the logarithm of the change in contrast.
const COLOUR_SCALE: f32 = 0.21;
const TEXTURE_SCALE: f32 = 0.39;
const CONTRAST_SCALE: f32 = 1.05;
/// The spread of brightness below which a picture is flat. A flat graphic is as like one flat wall
/// as another, and must not vanish into it.
const FLAT: f32 = 0.008;
/// The mismatch up to which a counterpart is close, and from which it is not.
const CLOSE: (f32, f32) = (0.75, 1.0);
/// Content alone moves a fit by about this many times the squared distance that it leaves.
const CONTENT_NOISE: f32 = 4.0;

pub struct CurveFit {
    pub curves: Curves,
    /// What the curves leave unexplained. It is 0 for the same picture, and over 1 for other things.
    pub mismatch: f32,
    /// From 0 to 1: the share of the fit that is more than the difference in content would give.
    pub significance: f32,
}

/// From 0, for an overlay that is unlike the real thing, to 1.
pub fn closeness(mismatch: f32) -> f32 {
    1.0 - smoothstep(mismatch, CLOSE.0, CLOSE.1)
}

/// The squared Wasserstein distance.
fn distance(a: Quantiles, b: Quantiles) -> f32 {
    mean(&std::array::from_fn::<_, 32, _>(|i| (a[i] - b[i]).powi(2)))
}

impl CurveFit {
    pub fn between(overlay: &ColourSamples, camera: &ColourSamples) -> Self {
        let curves = Curves::fit(overlay, camera);
        let fitted = curves.map_samples(overlay);

        let whiten = matrix_power(&camera.moments().with_ridge(3e-4).covariance, -0.5, 0.0);
        let slices = SLICES.map(|slice| {
            let direction =
                [0, 1, 2].map(|i| (0..3).map(|j| whiten[(i, j)] * slice[j]).sum::<f64>() as f32);
            (direction, camera.quantiles(direction))
        });
        let [before, after] = [overlay, &fitted].map(|samples| {
            mean(&slices.map(|(direction, camera)| distance(samples.quantiles(direction), camera)))
        });
        let wanted = camera.texture();
        let texture = distance(fitted.texture(), wanted) / (spread(&wanted) + 0.003).powi(2);
        let [overlay_greys, camera_greys] =
            [overlay, camera].map(|samples| samples.quantiles(GREY));
        let contrast = |grey: &Quantiles| (spread(grey) + 0.015) / (mean(grey).max(0.0) + 0.03);
        let flatness =
            (FLAT / spread(&overlay_greys).min(spread(&camera_greys)).max(1e-6)).powi(2).min(2.0);
        let terms = [
            after / COLOUR_SCALE.powi(2),
            texture / TEXTURE_SCALE.powi(2),
            ((contrast(&camera_greys) / contrast(&overlay_greys)).ln() / CONTRAST_SCALE).powi(2),
            flatness,
        ];
        Self {
            curves,
            mismatch: terms.iter().sum::<f32>().sqrt(),
            significance: (1.0 - CONTENT_NOISE * after / before.max(1e-9)).max(0.0),
        }
    }

    /// The curves, shrunk towards no change as a Wiener filter would. So an overlay that is right
    /// already, such as a lip-synced mouth in another pose, is left as it is.
    pub fn regularised(&self) -> Curves {
        Curves::default().mix(&self.curves, self.significance)
    }
}
