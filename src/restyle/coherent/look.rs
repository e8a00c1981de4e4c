//! All that is done to one overlay in one frame, applied a tile at a time.

use super::Source;
use super::counterpart::Shading;
use super::grain::Pattern;
use super::network::{CompactNetwork, Detail};
use super::source::{from_working_values, to_working_values};
use super::tone::Tone;
use super::wrap::LightWrap;
use crate::maths::at_most;
use crate::maths::buffer::LINE;
use crate::nn::EngineError;
use crate::picture::filter::Kernel;
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};

pub struct Look {
    /// The part of the frame that it applies to.
    pub area: Rect,
    pub(super) transfer: Transfer,
    /// The blur that the overlay's colours lack, and the blur of its outline.
    pub(super) lens: Kernel,
    pub(super) edge: Kernel,
    pub tone: Tone,
    pub(super) shading: Option<Shading>,
    pub(super) detail: Option<Detail>,
    /// The grain that the overlay lacks.
    pub(super) grain: Vec<Pattern>,
    pub(super) grain_amount: f32,
    pub(super) light_wrap: LightWrap,
}

/// How an overlay meets the camera's picture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outline {
    /// It is laid over it, and has no colour beyond its matte.
    Keyed,
    /// It is a part of it already.
    Composited,
}

impl Look {
    /// How far from a pixel the stages after the lens read.
    fn reach(&self) -> usize {
        self.light_wrap.reach().max(self.detail.as_ref().map_or(0, |_| Detail::REACH))
    }

    /// How far from a pixel anything is read that counts towards it.
    pub fn margin(&self) -> usize {
        (self.lens.radius() + self.reach()).max(self.edge.radius())
    }

    /// The part of the frame that is read to make `tile`. It is wider by whole cache lines.
    fn support(&self, tile: Rect) -> Rect {
        let (margin, area) = (self.margin(), self.area);
        let wide = tile.grown(margin.next_multiple_of(LINE), 2, area);
        Rect::spanning(wide.columns(), tile.grown(margin, 2, area).rows())
    }

    /// The restyled overlay over `tile`. The sources have the frame's own code
    /// values, and so has the result.
    pub fn apply(
        &self,
        [overlay, camera]: [&Source; 2],
        outline: Outline,
        tile: Rect,
        network: Option<&dyn CompactNetwork>,
    ) -> Result<Cutout, EngineError> {
        let (whole, tile) = (tile, tile.intersection(self.area));
        if tile.is_empty() {
            return Ok(overlay.read(whole));
        }
        let support = self.support(tile);
        let mut input = overlay.read(support);
        // An area has a margin around the matte, in which there is nothing to restyle.
        let covered = input.alpha.as_ref().map_or(input.colour.bounds(), Plane::support);
        if !tile.within(support).overlaps(covered) {
            return Ok(overlay.read(whole).masked(Plane::filled(whole.width, whole.height, 0.0)));
        }
        to_working_values(&mut input.colour, self.transfer);
        let softened = (input.alpha.as_ref().filter(|_| outline == Outline::Keyed))
            .map(|matte| self.softened(matte, tile.within(support)));

        let part = tile.grown(self.reach(), 2, self.area);
        let mut result = self.focused(input, part.within(support), outline);
        self.light(&mut result.colour, part);
        if let Some((detail, network)) = self.detail.as_ref().zip(network) {
            detail.add(network, &mut result, |picture| self.add_grain(picture, part, 1.0))?;
        }
        if outline == Outline::Keyed {
            self.light_wrap.add(&mut result, &camera.in_working_values(self.transfer), part);
        }
        let Cutout { mut colour, alpha } = result.into_crop(tile.within(part));
        self.add_grain(&mut colour, tile, self.grain_amount);
        from_working_values(&mut colour, self.transfer);
        Ok(Cutout { colour, alpha: softened.or(alpha) }.padded(tile, whole))
    }

    /// A `part` of `overlay`, through the lens.
    pub(super) fn focused(&self, mut overlay: Cutout, part: Rect, outline: Outline) -> Cutout {
        if self.lens.radius() == 0 {
            return overlay.into_crop(part);
        }
        let alpha = overlay.alpha.as_ref().map(|alpha| alpha.crop(part));
        // What is in the camera's picture already has colours beyond its matte.
        overlay.alpha.take_if(|_| outline == Outline::Composited);
        Cutout { colour: overlay.filtered(&self.lens, part), alpha }
    }

    /// Puts `picture`, which lies at `area` and has working values, in the light.
    pub(super) fn light(&self, picture: &mut Picture, area: Rect) {
        self.tone.apply(picture, self.shading.as_ref().map(|shading| shading.over(area)).as_ref());
    }

    /// A `part` of the matte, with its edge blurred inwards only, so the background keeps its bits.
    fn softened(&self, matte: &Plane, part: Rect) -> Plane {
        let mut softened = matte.crop(part);
        if self.edge.radius() > 0 {
            let blurred = self.edge.apply(matte, part);
            softened.combine([&blurred], |alpha, [blurred]| at_most(blurred, alpha));
        }
        softened
    }

    pub(super) fn add_grain(&self, picture: &mut Picture, area: Rect, amount: f32) {
        for pattern in self.grain.iter().filter(|_| amount > 0.0) {
            pattern.add(picture, area, amount);
        }
    }
}
