//! The picture to aim for: from the pad, or made from the scene.

use std::path::Path;

use crate::elements::device::Device;
use crate::nn::EngineError;
use crate::picture::regions::disjoint;
use crate::picture::{Picture, Rect};
use crate::video::{Cutout, FrameMut, Layer};

pub enum Proposal<'a> {
    Linked(Box<Layer<'a>>),
    #[cfg_attr(not(feature = "torch"), allow(dead_code))]
    Generated(Picture),
}

impl Proposal<'_> {
    /// A box around each separate thing in it.
    pub fn items(&self) -> Vec<Rect> {
        match self {
            Self::Linked(layer) => disjoint(layer.coverage().parts),
            Self::Generated(picture) => vec![picture.bounds()],
        }
    }

    pub fn read(&self, area: Rect) -> Cutout {
        match self {
            Self::Linked(layer) => layer.read(area),
            Self::Generated(picture) => Cutout { colour: picture.crop(area), alpha: None },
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

    pub fn propose(&mut self, scene: &FrameMut) -> Result<Proposal<'static>, EngineError> {
        self.0.propose(&scene.read(scene.bounds)).map(Proposal::Generated)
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

    pub fn propose(&mut self, _: &FrameMut) -> Result<Proposal<'static>, EngineError> {
        match *self {}
    }
}
