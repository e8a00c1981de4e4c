//! Tone: all that is done to the overlay's colours, as one smooth map.

mod cube;
mod curves;
mod highlights;
mod mismatch;
mod samples;

pub use self::curves::{Curves, bow};
pub use self::highlights::HighlightLimit;
pub use self::mismatch::{CurveFit, closeness};
pub use self::samples::{ColourSamples, Quantiles};
use super::opponent;
use super::shot::Light;
use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most, lerp};
use crate::picture::temporal::Mix;
use crate::picture::{LUMA, Picture};

/// What a light does to a colour that was made under a white one.
#[derive(Clone, Copy, PartialEq)]
pub struct Lighting {
    pub saturation: f32,
    pub gains: [f32; 3],
    /// The code value that black becomes.
    pub black: f32,
}

impl From<Light> for Lighting {
    fn from(light: Light) -> Self {
        Self {
            saturation: light.saturation,
            gains: opponent::to_logs(light.white).map(f32::exp),
            black: light.flare * light.white[0].exp(),
        }
    }
}

impl Lighting {
    /// With the gains that take the colour `from` to the colour `to`.
    pub fn taking(self, from: [f32; 3], to: [f32; 3]) -> Self {
        let unlit = Self { gains: [1.0; 3], black: 0.0, ..self }.map(from, [1.0; 3]);
        // The flare cannot be most of what was seen.
        let black = to.iter().fold(self.black, |black, value| black.min(0.3 * value.max(0.0)));
        let gain = |c: usize| (to[c] * to[c] - black * black).max(0.0).sqrt() / unlit[c].max(1e-3);
        Self { gains: [0, 1, 2].map(gain), black, ..self }
    }

    /// `shading` is a further gain for each channel.
    #[inline(always)]
    pub fn map(&self, colour: [f32; 3], shading: [f32; 3]) -> [f32; 3] {
        let grey = LUMA[0] * colour[0] + LUMA[1] * colour[1] + LUMA[2] * colour[2];
        let channel = |c: usize| {
            let lit = lerp(grey, colour[c], self.saturation) * self.gains[c] * shading[c];
            // Flare adds as light, which is about the square of a code value.
            (at_least(lit, 0.0).powi(2) + self.black * self.black).sqrt() + at_most(lit, 0.0)
        };
        [channel(0), channel(1), channel(2)]
    }
}

/// The user's own correction, after the match.
#[derive(Clone, Copy, PartialEq)]
pub struct Trim {
    pub gain: [f32; 3],
    pub lift: [f32; 3],
}

impl Default for Trim {
    fn default() -> Self {
        Self { gain: [1.0; 3], lift: [0.0; 3] }
    }
}

#[derive(Clone, Copy)]
pub struct Tone {
    pub(super) lighting: Lighting,
    pub(super) curves: Curves,
    /// The share of the match that comes from the curves, and not from the lighting.
    pub(super) closeness: f32,
    pub(super) amount: f32,
    pub(super) trim: Trim,
    /// Added last: the network's change of colours, where it is applied through its surrogate.
    pub(super) residual: Curves,
}

impl Default for Tone {
    fn default() -> Self {
        Self {
            lighting: Light::default().into(),
            curves: Curves::default(),
            closeness: 0.0,
            amount: 0.0,
            trim: Trim::default(),
            residual: Curves::ZERO,
        }
    }
}

impl Tone {
    /// The map as one set of curves, and the weight of the lighting in each channel.
    fn flattened(&self) -> (Curves, [f32; 3]) {
        let curved = Curves::ZERO.mix(&self.curves, self.closeness);
        let Curves(mut rows) = Curves::default().mix(&curved, self.amount);
        for (c, row) in rows.iter_mut().enumerate() {
            *row = std::array::from_fn(|at| self.trim.gain[c] * row[at] + self.residual.0[c][at]);
            row[6] += self.trim.lift[c];
        }
        (Curves(rows), self.trim.gain.map(|gain| gain * self.amount * (1.0 - self.closeness)))
    }

    pub fn map(&self, colour: [f32; 3]) -> [f32; 3] {
        let (curves, weights) = self.flattened();
        map_shaded((&curves, &self.lighting, weights), colour, [1.0; 3])
    }

    /// `shading` has a gain for each sample of the picture.
    pub(super) fn apply(&self, picture: &mut Picture, shading: Option<&Picture>) {
        const RUN: usize = 1024;
        let ((curves, weights), lighting) = (self.flattened(), self.lighting);
        if weights == [0.0; 3] {
            if curves != Curves::default() {
                picture.in_runs(&|run| run.map_colours(move |colour| curves.map(colour)));
            }
            return;
        }
        picture.for_each_run(RUN, &|index, [r, g, b]| {
            let len = r.len();
            let (g, b) = (&mut g[..len], &mut b[..len]);
            let gains = [0, 1, 2].map(|c| {
                shading.map_or(&[1.0; RUN][..], |shading| &shading.planes[c][index * RUN..])
            });
            vectorised!({
                // Copies of its own, which no store can change.
                let copies = (curves, lighting, weights);
                let (x, y, z) = (&gains[0][..len], &gains[1][..len], &gains[2][..len]);
                for at in 0..len {
                    let (colour, shading) = ([r[at], g[at], b[at]], [x[at], y[at], z[at]]);
                    [r[at], g[at], b[at]] =
                        map_shaded((&copies.0, &copies.1, copies.2), colour, shading);
                }
            });
        });
    }

    /// How much each channel rises with grey, in the middle.
    pub(super) fn slopes(&self) -> [f32; 3] {
        let [low, high] = [0.45, 0.55].map(|grey| self.map([grey; 3]));
        [0, 1, 2].map(|c| (high[c] - low[c]) / 0.1)
    }
}

#[inline(always)]
fn map_shaded(
    (curves, lighting, weights): (&Curves, &Lighting, [f32; 3]),
    colour: [f32; 3],
    shading: [f32; 3],
) -> [f32; 3] {
    let (curved, lit) = (curves.map(colour), lighting.map(colour, shading));
    let channel = |c: usize| curved[c] + weights[c] * lit[c];
    [channel(0), channel(1), channel(2)]
}
