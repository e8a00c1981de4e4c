//! The lens: defocus, motion blur and the camera's sharpening, as one small kernel.

mod edges;
mod fourier;
mod posterior;
mod shape;
mod spectrum;

pub use self::edges::{EdgeProfile, SHOT_WINDOWS, Softness};
pub use self::posterior::Posterior;
pub use self::shape::PsfShape;
pub use self::spectrum::Spectrum;
use crate::picture::filter::Kernel;
use crate::picture::temporal::Mix;
use crate::picture::{Plane, Rect};

/// Weights under these shares of the sum or of the peak would cost time and change nothing.
const FAINT: (f32, f32) = (4e-4, 4e-3);

#[derive(Clone)]
pub struct Lens {
    /// Square, with an odd side. It sums to 1.
    kernel: Plane,
}

/// A lens in a few figures.
#[derive(Clone, Copy)]
pub struct Spread {
    /// Standard deviations along and across the direction of most blur, in pixels.
    pub along: f32,
    pub across: f32,
    /// Of that direction, in degrees clockwise from level.
    pub angle: f32,
    /// The sum of the negative weights.
    pub sharpening: f32,
}

impl Mix for Lens {
    fn mix(&self, other: &Self, t: f32) -> Self {
        let radius = self.radius().max(other.radius());
        Self::new(self.with_radius(radius).mix(&other.with_radius(radius), t))
    }
}

impl Lens {
    /// From a square of odd side, in any scale.
    fn new(mut kernel: Plane) -> Self {
        let faint = (FAINT.0 * kernel.sum()).max(FAINT.1 * kernel.range().1);
        kernel.combine([], |weight, []| if weight.abs() < faint { 0.0 } else { weight });
        let total = kernel.sum();
        kernel.combine([], |weight, []| weight / total);
        let full = Self { kernel };
        let radius = full.taps().map(|(x, y, _)| x.abs().max(y.abs()) as usize).max().unwrap_or(0);
        Self { kernel: full.with_radius(radius) }
    }

    /// A Gaussian, at a share `amount` of its size.
    pub fn gaussian(Softness { mean, skew }: Softness, amount: f32) -> Self {
        // A streak needs some width, or it would fall between the pixels.
        let floor = (0.1 * skew[0].hypot(skew[1])).clamp(1e-3, 0.15);
        let [xx, yy, xy] = [mean + skew[0] + floor, mean - skew[0] + floor, skew[1]];
        let determinant = (xx * yy - xy * xy) * (amount * amount).max(1e-6);
        let radius = (3.0 * amount * xx.max(yy).sqrt()).ceil() as usize;
        Self::new(Plane::from_fn(2 * radius + 1, 2 * radius + 1, |x, y| {
            let [x, y] = [x, y].map(|at| at as f32 - radius as f32);
            (-0.5 * (yy * x * x - 2.0 * xy * x * y + xx * y * y) / determinant).max(-60.0).exp()
        }))
    }

    pub fn radius(&self) -> usize {
        self.kernel.width() / 2
    }

    /// The kernel, cut or padded.
    fn with_radius(&self, radius: usize) -> Plane {
        let square = |inner: usize| {
            let span = radius.max(self.radius()) - inner..radius.max(self.radius()) + inner + 1;
            Rect::spanning(span.clone(), span)
        };
        let mut kernel = Plane::filled(2 * radius + 1, 2 * radius + 1, 0.0);
        kernel.paste(square(radius), &self.kernel, square(self.radius()));
        kernel
    }

    /// The same blur, for a picture that is smaller by this `factor`.
    pub fn downsampled(&self, factor: usize) -> Self {
        let radius = self.radius() / factor + 2;
        let mut kernel = Plane::filled(2 * radius + 1, 2 * radius + 1, 0.0);
        // Each weight is shared between three places by a parabola, which keeps the variance.
        let shares = |at: f32| {
            let (nearest, at) = ((at / factor as f32).round(), at / factor as f32);
            let (first, t) = ((radius as f32 + nearest) as usize - 1, at - nearest);
            (first..).zip([t * (t - 1.0) / 2.0, 1.0 - t * t, t * (t + 1.0) / 2.0])
        };
        for (x, y, weight) in self.taps() {
            for (row, down) in shares(y) {
                shares(x).for_each(|(column, across)| {
                    kernel.row_mut(row)[column] += weight * down * across
                });
            }
        }
        Self::new(kernel)
    }

    /// Each weight that is not zero, after its place.
    fn taps(&self) -> impl Iterator<Item = (f32, f32, f32)> {
        let side = self.kernel.width();
        let place = move |at: usize| at as f32 - (side / 2) as f32;
        let taps = self.kernel.iter().enumerate().filter(|(_, weight)| **weight != 0.0);
        taps.map(move |(index, &weight)| (place(index % side), place(index / side), weight))
    }

    /// Followed by the addition of the picture's Laplacians over 1 and 2 pixels, with these `weights`.
    pub fn with_laplacians(&self, [near, far]: [f32; 2]) -> Self {
        // With room to spare, so that the mirrored edges are zeros.
        let mut kernel = self.with_radius(self.radius() + 3);
        let laplacians = [1, 2].map(|lag| kernel.laplacian(lag));
        kernel.combine(laplacians.each_ref(), |weight, [a, b]| weight + near * a + far * b);
        Self::new(kernel)
    }

    pub fn kernel(&self) -> Kernel {
        Kernel::low_rank(&self.kernel)
    }

    /// The share of its variance that noise keeps, if it was made with these weights of unit energy.
    pub fn gain_on(&self, weights: &[f32]) -> f32 {
        let padded = self.with_radius(self.radius() + weights.len());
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
