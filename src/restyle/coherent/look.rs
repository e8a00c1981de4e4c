//! All that is done to one overlay in one frame, applied a tile at a time.

use super::Source;
use super::counterpart::Shading;
use super::grain::Noise;
use super::lens::Lens;
use super::network::{CompactNetwork, Detail};
use super::source::{from_working_values, to_working_values};
use super::tone::Tone;
use super::wrap::LightWrap;
use crate::nn::EngineError;
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};

pub struct Look {
    /// The part of the frame that it applies to.
    pub area: Rect,
    pub(super) transfer: Transfer,
    /// The blur that the overlay's colours lack, and the blur of its outline.
    pub(super) lens: Lens,
    pub(super) edge: Lens,
    pub tone: Tone,
    pub(super) shading: Option<Shading>,
    pub(super) detail: Option<Detail>,
    /// The grain that the overlay lacks.
    pub(super) noise: Noise,
    pub(super) grain_amount: f32,
    pub(super) grain_seed: u64,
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
    /// The part of the frame that must be read to make `tile`.
    fn support(&self, tile: Rect) -> Rect {
        let filters = self.lens.radius() + self.detail.as_ref().map_or(0, |_| Detail::REACH);
        tile.grown(filters.max(self.edge.radius()).max(self.light_wrap.reach()), 2, self.area)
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
        let read = self.support(tile);
        let input = overlay.read(read);
        // An area has a margin around the matte, in which there is nothing to restyle.
        let covered = input.alpha.as_ref().map_or(input.colour.bounds(), Plane::support);
        let tile =
            tile.intersection(Rect { x: read.x + covered.x, y: read.y + covered.y, ..covered });
        if tile.is_empty() {
            return Ok(overlay.read(whole).masked(Plane::filled(whole.width, whole.height, 0.0)));
        }
        let support = self.support(tile);
        let mut input = if support == read { input } else { input.crop(support.within(read)) };
        to_working_values(&mut input.colour, self.transfer);
        let mut result = self.lit(input, support, outline);
        if let Some((detail, network)) = self.detail.as_ref().zip(network) {
            detail.add(network, &mut result, |picture| self.add_grain(picture, support, 1.0))?;
        }
        if outline == Outline::Keyed {
            self.light_wrap.add(&mut result, &camera.in_working_values(self.transfer), support);
            result.alpha = result.alpha.map(|matte| self.edge.soften(matte));
        }
        let mut result = if support == tile { result } else { result.crop(tile.within(support)) };
        self.add_grain(&mut result.colour, tile, self.grain_amount);
        from_working_values(&mut result.colour, self.transfer);
        Ok(result.padded(tile, whole))
    }

    /// `overlay`, which lies at `area` and has working values, through the lens and in the light.
    pub(super) fn lit(&self, mut overlay: Cutout, area: Rect, outline: Outline) -> Cutout {
        if self.lens.radius() > 0 {
            let unkeyed = overlay.alpha.take_if(|_| outline == Outline::Composited);
            overlay =
                Cutout { colour: self.lens.apply(&overlay), alpha: overlay.alpha.or(unkeyed) };
        }
        let shading = self.shading.as_ref().map(|shading| shading.over(area));
        self.tone.apply(&mut overlay.colour, shading.as_ref());
        overlay
    }

    pub(super) fn add_grain(&self, picture: &mut Picture, area: Rect, amount: f32) {
        self.noise.add(picture, area, self.grain_seed, amount);
    }
}
