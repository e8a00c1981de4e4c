//! Tone: all that is done to the overlay's colours, as one smooth map.

mod cube;
mod curves;
mod highlights;
mod mismatch;
mod samples;

pub use self::curves::Curves;
pub use self::highlights::HighlightLimit;
pub use self::mismatch::{CurveFit, closeness};
pub use self::samples::{ColourSamples, Quantiles};
use super::opponent;
use super::shot::Light;
use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most, lerp};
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
}

impl Default for Tone {
    fn default() -> Self {
        Self {
            lighting: Light::default().into(),
            curves: Curves::default(),
            closeness: 0.0,
            amount: 0.0,
            trim: Trim::default(),
        }
    }
}

impl Tone {
    #[inline(always)]
    fn map_shaded(&self, colour: [f32; 3], shading: [f32; 3]) -> [f32; 3] {
        let (lit, curved) = (self.lighting.map(colour, shading), self.curves.map(colour));
        let channel = |c: usize| {
            let matched = lerp(colour[c], lerp(lit[c], curved[c], self.closeness), self.amount);
            self.trim.gain[c] * matched + self.trim.lift[c]
        };
        [channel(0), channel(1), channel(2)]
    }

    pub fn map(&self, colour: [f32; 3]) -> [f32; 3] {
        self.map_shaded(colour, [1.0; 3])
    }

    /// `shading` has a gain for each sample of the picture.
    pub(super) fn apply(&self, picture: &mut Picture, shading: Option<&Picture>) {
        const RUN: usize = 1024;
        if self.amount == 0.0 && self.trim == Trim::default() {
            return;
        }
        picture.for_each_run(RUN, &|index, [r, g, b]| {
            let (len, tone) = (r.len(), *self);
            let (g, b) = (&mut g[..len], &mut b[..len]);
            let gains = [0, 1, 2].map(|c| {
                shading.map_or(&[1.0; RUN][..], |shading| &shading.planes[c][index * RUN..])
            });
            vectorised!({
                // A copy of its own, which no store can change.
                let (own, x, y, z) = (tone, &gains[0][..len], &gains[1][..len], &gains[2][..len]);
                for at in 0..len {
                    [r[at], g[at], b[at]] =
                        own.map_shaded([r[at], g[at], b[at]], [x[at], y[at], z[at]]);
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
