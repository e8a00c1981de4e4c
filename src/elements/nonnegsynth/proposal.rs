//! The picture to aim for: from the pad, or made from the scene.

use std::path::Path;

use crate::elements::device::Device;
use crate::nn::EngineError;
use crate::picture::Rect;
use crate::picture::regions::disjoint;
use crate::video::{Coverage, Cutout, Frame, FrameMut, Layer};

pub struct Proposal<'a> {
    source: Source<'a>,
    /// A box around each separate thing in it.
    pub items: Vec<Rect>,
    is_opaque: bool,
}

enum Source<'a> {
    Linked(Box<Layer<'a>>),
    #[cfg(feature = "torch")]
    Generated(crate::picture::Picture),
}

impl<'a> Proposal<'a> {
    pub fn linked(layer: Layer<'a>) -> Self {
        let Coverage { parts, opaque } = layer.coverage();
        Self { source: Source::Linked(layer.into()), items: disjoint(parts), is_opaque: opaque }
    }

    pub fn read(&self, area: Rect) -> Cutout {
        match &self.source {
            Source::Linked(layer) => layer.read(area),
            #[cfg(feature = "torch")]
            Source::Generated(picture) => Cutout { colour: picture.crop(area), alpha: None },
        }
    }

    /// Its own frame, if that is opaque and lies on `frame` pixel for pixel.
    pub fn as_frame(&self, frame: Rect) -> Option<&Frame<'a>> {
        match &self.source {
            Source::Linked(layer) => layer.as_frame(frame).filter(|_| self.is_opaque),
            #[cfg(feature = "torch")]
            Source::Generated(_) => None,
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
        let source = Source::Generated(self.0.propose(&scene.read(scene.bounds))?);
        Ok(Proposal { source, items: vec![scene.bounds], is_opaque: true })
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
