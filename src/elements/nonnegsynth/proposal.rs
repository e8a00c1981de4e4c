//! The picture to aim for: from the pad, or made from the scene.

use std::path::Path;

use crate::additive::PictureReader;
use crate::elements::device::Device;
use crate::nn::EngineError;
use crate::picture::regions::disjoint;
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Plane, Rect};
use crate::video::{Coverage, Frame, FrameMut, PlacedFrame};

pub struct Proposal<'a> {
    origin: Origin<'a>,
    /// A box around each separate thing in it.
    pub parts: Vec<Rect>,
    /// The transfer function that decodes it.
    pub transfer: Transfer,
    is_opaque: bool,
}

enum Origin<'a> {
    Linked(Box<PlacedFrame<'a>>),
    #[cfg(feature = "torch")]
    Generated(crate::picture::Picture),
}

impl<'a> Proposal<'a> {
    pub fn linked((placed, transfer): (PlacedFrame<'a>, Transfer)) -> Self {
        let Coverage { parts, opaque } = placed.coverage();
        Self {
            origin: Origin::Linked(placed.into()),
            parts: disjoint(parts),
            transfer,
            is_opaque: opaque,
        }
    }

    /// Its frame, if that may hold light that no alpha covers.
    pub fn glowing(&self) -> Option<&PlacedFrame<'a>> {
        match &self.origin {
            Origin::Linked(placed) => {
                Some(&**placed).filter(|placed| placed.may_glow() && !self.is_opaque)
            }
            #[cfg(feature = "torch")]
            Origin::Generated(_) => None,
        }
    }

    /// Its own frame, if that is opaque and lies on `frame_bounds` pixel for pixel.
    pub fn as_frame(&self, frame_bounds: Rect) -> Option<&Frame<'a>> {
        match &self.origin {
            Origin::Linked(placed) => placed.as_frame(frame_bounds).filter(|_| self.is_opaque),
            #[cfg(feature = "torch")]
            Origin::Generated(_) => None,
        }
    }
}

impl PictureReader for Proposal<'_> {
    fn read(&self, area: Rect) -> Cutout {
        match &self.origin {
            Origin::Linked(placed) => placed.read(area),
            #[cfg(feature = "torch")]
            Origin::Generated(picture) => Cutout::opaque(picture.crop(area)),
        }
    }

    fn read_alpha(&self, area: Rect) -> Option<Plane> {
        match &self.origin {
            Origin::Linked(placed) => (!self.is_opaque).then(|| placed.read_alpha(area)),
            #[cfg(feature = "torch")]
            Origin::Generated(_) => None,
        }
    }
}

#[cfg(feature = "torch")]
pub struct Generator(crate::nn::torch::Generator);

#[cfg(feature = "torch")]
impl Generator {
    pub fn load(path: &Path, device: Device, threads: usize) -> Result<Self, EngineError> {
        crate::nn::torch::Generator::load(device.torch(threads)?, path).map(Self)
    }

    pub fn propose(
        &mut self,
        scene: &FrameMut,
        transfer: Transfer,
    ) -> Result<Proposal<'static>, EngineError> {
        let origin = Origin::Generated(self.0.propose(&scene.read(scene.bounds))?);
        Ok(Proposal { origin, parts: vec![scene.bounds], transfer, is_opaque: true })
    }
}

#[cfg(not(feature = "torch"))]
pub enum Generator {}

#[cfg(not(feature = "torch"))]
impl Generator {
    pub fn load(path: &Path, _: Device, _: usize) -> Result<Self, EngineError> {
        Err(crate::elements::device::needs_torch(&format!(
            "generator-location \"{}\"",
            path.display()
        )))
    }

    pub fn propose(&mut self, _: &FrameMut, _: Transfer) -> Result<Proposal<'static>, EngineError> {
        match *self {}
    }
}
