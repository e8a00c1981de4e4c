//! The lens: defocus, motion blur and the camera's sharpening, as one small kernel.

mod belief;
mod fourier;
mod shape;
mod spectrum;

pub use self::belief::Belief;
pub use self::shape::Shape;
pub use self::spectrum::Spectrum;
use crate::picture::{Picture, Plane, Rect};

/// Weights fainter than this would cost time and change nothing.
const FAINT: f32 = 4e-4;

pub struct Lens {
    /// Square, with an odd side. It sums to 1.
    kernel: Plane,
}

/// A lens in a few figures.
pub struct Spread {
    /// Standard deviations along and across the direction of most blur, in pixels.
    pub along: f32,
    pub across: f32,
    /// Of that direction, in degrees clockwise from level.
    pub angle: f32,
    /// The sum of the negative weights.
    pub sharpening: f32,
}

impl Lens {
    fn new(mut kernel: Plane) -> Self {
        kernel.combine([], |weight, []| if weight.abs() < FAINT { 0.0 } else { weight });
        let total = kernel.sum();
        kernel.combine([], |weight, []| weight / total);
        let (full, middle) = (Self { kernel }, shape::RADIUS);
        let radius = full.taps().map(|(x, y, _)| x.abs().max(y.abs()) as usize).max().unwrap_or(0);
        let span = middle - radius..middle + radius + 1;
        Self { kernel: full.kernel.crop(Rect::spanning(span.clone(), span)) }
    }

    /// Each weight that is not zero, after its place.
    fn taps(&self) -> impl Iterator<Item = (f32, f32, f32)> {
        let side = self.kernel.width();
        let place = move |at: usize| at as f32 - (side / 2) as f32;
        let taps = self.kernel.iter().enumerate().filter(|(_, weight)| **weight != 0.0);
        taps.map(move |(index, &weight)| (place(index % side), place(index / side), weight))
    }

    pub fn apply(&self, picture: &Picture) -> Picture {
        match self.kernel.len() {
            1 => picture.clone(),
            _ => Picture::from_planes_in_parallel(|c| picture.planes[c].convolved(&self.kernel)),
        }
    }

    /// Blurs a matte's edge inwards only, so that the background keeps its bits.
    pub fn soften(&self, mut matte: Plane) -> Plane {
        if self.kernel.len() > 1 {
            // Steeper than the blur, to start nearer zero, but never so that a thin line is lost.
            matte.combine([&matte.convolved(&self.kernel)], |alpha, [blurred]| {
                (alpha - 1.5 * (alpha - blurred)).max(0.7 * blurred).min(alpha).max(0.0)
            });
        }
        matte
    }

    /// The share of its variance that noise keeps, if it was made with these weights of unit energy.
    pub fn gain_on(&self, weights: &[f32]) -> f32 {
        let side = self.kernel.width() + 2 * weights.len();
        let mut padded = Plane::filled(side, side, 0.0);
        let place = Rect { x: weights.len(), y: weights.len(), ..self.kernel.bounds() };
        padded.paste(padded.bounds(), &self.kernel, place);
        Plane::sum_of([&padded.filtered(weights)], |[weight]| weight * weight) as f32
    }

    pub fn spread(&self) -> Spread {
        let positive = || self.taps().filter(|(.., weight)| *weight > 0.0);
        let total: f32 = positive().map(|(.., weight)| weight).sum();
        let moment = |f: fn(f32, f32) -> f32| {
            positive().map(|(x, y, weight)| f(x, y) * weight / total).sum::<f32>()
        };
        let (mean, split) =
            (moment(|x, y| x * x + y * y) / 2.0, moment(|x, y| x * x - y * y) / 2.0);
        let skew = moment(|x, y| x * y);
        Spread {
            along: (mean + split.hypot(skew)).sqrt(),
            across: (mean - split.hypot(skew)).max(0.0).sqrt(),
            angle: (skew.atan2(split) / 2.0).to_degrees().rem_euclid(180.0),
            sharpening: (total - 1.0).max(0.0),
        }
    }
}
