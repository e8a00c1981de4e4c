//! A model, ready to run on one engine.

use super::engine::{Engine, EngineError, Result};
use super::layer::Layer;
use super::model::Model;
use crate::maths::moments::Moments;
use crate::picture::{Picture, Plane};

pub struct Autoencoder<E: Engine> {
    pub engine: E,
    encoder: Vec<E::Layer>,
    decoder: Vec<E::Layer>,
    /// Picture pixels to one feature pixel, along each side.
    reduction: usize,
}

impl<E: Engine> Autoencoder<E> {
    pub fn new(engine: E, model: &Model) -> Result<Self> {
        let prepare = |layers: &[Layer]| {
            let mut layers = layers.to_vec();
            for index in 1..layers.len() {
                let (before, after) = layers.split_at_mut(index);
                before[index - 1].equalise(&mut after[0]);
            }
            layers.iter().map(|layer| engine.prepare(layer)).collect::<Result<_>>()
        };
        Ok(Self {
            encoder: prepare(&model.encoder)?,
            decoder: prepare(&model.decoder)?,
            reduction: model.reduction(),
            engine,
        })
    }

    pub fn encode<'a>(&self, picture: &'a Picture) -> Result<E::Map<'a>> {
        self.run(&self.encoder, self.engine.upload(picture)?)
    }

    pub fn decode(&self, features: E::Map<'_>, width: usize, height: usize) -> Result<Picture> {
        let picture = self.engine.download(self.run(&self.decoder, features)?, width, height)?;
        finite(picture.planes.iter().all(|plane| plane.sum().is_finite()), picture)
    }

    /// The moments of the features that lie under `matte`, which has the picture's size.
    pub fn moments(&self, features: E::Map<'_>, matte: Option<&Plane>) -> Result<Moments> {
        let weights = matte.map(|matte| matte.downsampled(self.reduction));
        let moments = self.engine.moments(features, weights.as_ref())?;
        finite(moments.covariance.is_all_finite(), moments)
    }

    fn run<'a>(&self, layers: &[E::Layer], input: E::Map<'a>) -> Result<E::Map<'a>> {
        layers.iter().try_fold(input, |map, layer| self.engine.convolve(map, layer))
    }
}

fn finite<T>(is_finite: bool, value: T) -> Result<T> {
    let overflow = || EngineError("the model overflows: its weights are too large".into());
    is_finite.then_some(value).ok_or_else(overflow)
}
