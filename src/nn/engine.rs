//! What a network needs from the hardware that runs it.

use super::layer::Layer;
use crate::maths::moments::{Affine, Moments};
use crate::picture::{Picture, Plane};

/// A failure of the device, such as a GPU without enough memory.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EngineError(pub String);

pub type Result<T> = std::result::Result<T, EngineError>;

/// Operations on feature maps, which stay on the engine's device between calls.
pub trait Engine: Send + Sync + 'static {
    /// A [`Layer`] in the form that the engine runs.
    type Layer: Send + Sync;
    /// Cheap to clone. An engine may put off computing it until its values are asked for.
    type Map<'a>: Clone + Send;

    fn prepare(&self, layer: &Layer) -> Result<Self::Layer>;

    fn upload<'a>(&self, picture: &'a Picture) -> Result<Self::Map<'a>>;

    fn convolve<'a>(&self, map: Self::Map<'a>, layer: &Self::Layer) -> Result<Self::Map<'a>>;

    /// Applies `affine` to every pixel.
    fn transform<'a>(&self, map: Self::Map<'a>, affine: Affine) -> Result<Self::Map<'a>>;

    /// A share `t` of the way from `from` to `to`, which have one size.
    fn mix<'a>(&self, from: Self::Map<'a>, to: Self::Map<'a>, t: f32) -> Result<Self::Map<'a>>;

    /// Says that the map will be used more than once.
    fn keep<'a>(&self, map: Self::Map<'a>) -> Self::Map<'a>;

    /// `weights` has the map's size; without it all pixels count alike.
    fn moments(&self, map: Self::Map<'_>, weights: Option<&Plane>) -> Result<Moments>;

    /// The top left corner of a decoder's output.
    fn download(&self, map: Self::Map<'_>, width: usize, height: usize) -> Result<Picture>;
}
