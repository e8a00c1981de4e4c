//! The classical colour transfers of the paper's figure 6.

use super::lab;
use crate::maths::interpolate;
use crate::maths::moments::{Affine, Moments};
use crate::picture::{Picture, QUANTISATION_VARIANCE};
use crate::restyle::Sample;
use crate::restyle::histogram::Histogram;

const MAX_PIXELS: usize = 1 << 16;
/// Keeps noise that is fainter than rounding from being amplified.
const RIDGE: f64 = QUANTISATION_VARIANCE as f64;
/// Points on a histogram's matching curve.
const CURVE_POINTS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColourMethod {
    HistogramRgb,
    HistogramLab,
    LinearPca,
    LinearMongeKantorovich,
}

#[derive(Clone)]
pub enum ColourMap {
    Linear([[f32; 4]; 3]),
    /// One for each channel, over 0..1.
    Curves {
        curves: [Vec<f32>; 3],
        in_lab: bool,
    },
}

impl ColourMethod {
    pub(super) fn fit(self, content: Sample, style: Sample) -> ColourMap {
        let linear = |transfer: fn(&Moments, &Moments, f64) -> Affine| {
            let measure =
                |sample: Sample| Moments::of_colours(sample.colours(MAX_PIXELS)).with_ridge(RIDGE);
            let (from, to) = rayon::join(|| measure(content), || measure(style));
            ColourMap::Linear(transfer(&from, &to, 0.0).colour_rows())
        };
        let curves = |in_lab: bool| {
            let measure = |sample: Sample| {
                let (colours, weights): (Vec<_>, Vec<_>) = sample.colours(MAX_PIXELS).unzip();
                let mut strip = Picture::from_fn(colours.len(), 1, |x, _| colours[x]);
                if in_lab {
                    strip.in_runs(&lab::from_rgb);
                }
                strip.planes.map(|plane| {
                    Histogram::<CURVE_POINTS>::of(
                        plane.iter().copied().zip(weights.iter().copied()),
                    )
                })
            };
            let (from, to) = rayon::join(|| measure(content), || measure(style));
            let curves = [0, 1, 2].map(|channel| {
                let point = |index| {
                    to[channel]
                        .quantile(from[channel].rank(index as f32 / (CURVE_POINTS - 1) as f32))
                };
                (0..CURVE_POINTS).map(point).collect()
            });
            ColourMap::Curves { curves, in_lab }
        };
        match self {
            Self::HistogramRgb => curves(false),
            Self::HistogramLab => curves(true),
            Self::LinearPca => linear(Affine::whiten_and_colour),
            Self::LinearMongeKantorovich => linear(Affine::monge_kantorovich),
        }
    }
}

impl ColourMap {
    pub fn apply(&self, picture: &Picture) -> Picture {
        let mut picture = picture.clone();
        picture.in_runs(&|run| match self {
            Self::Linear(rows) => run.transform(rows),
            Self::Curves { curves, in_lab } => {
                if *in_lab {
                    lab::from_rgb(run);
                }
                for (values, curve) in run.0.iter_mut().zip(curves) {
                    values.iter_mut().for_each(|value| *value = interpolate(curve, *value));
                }
                if *in_lab {
                    lab::to_rgb(run);
                }
            }
        });
        picture
    }
}
