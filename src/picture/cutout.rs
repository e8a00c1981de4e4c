//! A picture with an alpha.

use super::filter::Kernel;
use super::{Picture, Plane, Rect};
use crate::maths::{at_least, at_most};

/// Alpha or glow below this counts as none, because encoders leave one 8-bit step where there was
/// zero. It is a power of two, so the bitwise OR of several samples can be tested against it.
pub const ALPHA_FLOOR: f32 = 1.0 / 128.0;
/// Below this alpha, a colour that was stored premultiplied has lost too many bits to count.
pub const MIN_RELIABLE_ALPHA: f32 = 1.0 / 16.0;

/// Colour that is not multiplied by its alpha.
#[derive(Clone, PartialEq)]
pub struct Cutout {
    pub colour: Picture,
    /// `None` is 1 everywhere.
    pub alpha: Option<Plane>,
}

impl Cutout {
    pub fn opaque(colour: Picture) -> Self {
        Self { colour, alpha: None }
    }

    pub fn crop(&self, area: Rect) -> Self {
        Self {
            colour: self.colour.crop(area),
            alpha: self.alpha.as_ref().map(|alpha| alpha.crop(area)),
        }
    }

    /// Like [`Self::crop`], with no copy if `area` is all of it.
    pub fn into_crop(self, area: Rect) -> Self {
        if area == self.colour.bounds() { self } else { self.crop(area) }
    }

    /// The alpha as a plane, even if it is 1 everywhere.
    pub fn matte(&self) -> Plane {
        let everything = || Plane::filled(self.colour.width(), self.colour.height(), 1.0);
        self.alpha.clone().unwrap_or_else(everything)
    }

    /// Multiplies the alpha by `factor`.
    pub fn masked(self, mut factor: Plane) -> Self {
        if let Some(alpha) = &self.alpha {
            factor.combine([alpha], |factor, [alpha]| factor * alpha);
        }
        Self { alpha: Some(factor), ..self }
    }

    /// The cutout, which lies at `inner`, with transparency around it out to `outer`.
    pub fn padded(self, inner: Rect, outer: Rect) -> Self {
        if inner == outer {
            return self;
        }
        let pad = |plane: &Plane| {
            let mut whole = Plane::filled(outer.width, outer.height, 0.0);
            whole.paste(outer, plane, inner);
            whole
        };
        Self {
            colour: Picture::from_planes(|channel| pad(&self.colour.planes[channel])),
            alpha: Some(pad(&self.matte())),
        }
    }

    /// A `part` of the colour, through a `kernel` that sees only what the alpha covers, so that the
    /// edge takes nothing from beyond it (normalised convolution).
    pub fn filtered(&self, kernel: &Kernel, part: Rect) -> Picture {
        let Some(alpha) =
            self.alpha.as_ref().filter(|alpha| alpha.has_any_below(MIN_RELIABLE_ALPHA))
        else {
            return Picture::from_planes(|channel| {
                kernel.apply(&self.colour.planes[channel], part)
            });
        };
        let [mut known, mut weighted] =
            [(); 2].map(|()| Plane::scratch(alpha.width(), alpha.height()));
        known.combine([alpha], |_, [alpha]| at_most(alpha / MIN_RELIABLE_ALPHA, 1.0));
        let coverage = kernel.apply(&known, part);
        Picture::from_planes(|channel| {
            let colour = &self.colour.planes[channel];
            weighted.combine([&known, colour], |_, [known, value]| known * value);
            let mut result = kernel.apply(&weighted, part);
            // A filter with negative weights can cover next to nothing at the edge.
            result.combine([&colour.crop(part), &coverage], |sum, [value, coverage]| {
                value + (sum - value * coverage) / at_least(coverage, 0.2)
            });
            result
        })
    }

    /// Laid over `background`.
    pub fn over(mut self, background: &Picture) -> Picture {
        if let Some(alpha) = &self.alpha {
            self.colour.composite_over(background, alpha);
        }
        self.colour
    }
}
