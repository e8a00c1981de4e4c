//! Networks: their files, their layers, and the engines that run them.

mod autoencoder;
pub mod cpu;
mod engine;
mod layer;
pub mod mobile;
pub mod model;
#[cfg(feature = "torch")]
pub mod torch;

pub use self::autoencoder::Autoencoder;
pub use self::engine::{Engine, EngineError};
pub use self::layer::{Layer, Resample};
