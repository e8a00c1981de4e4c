//! The element's networks: from `model-location` or built in, on the chosen device.

use std::path::{Path, PathBuf};

use super::settings::BuiltIn;
use crate::elements::device::Device;
use crate::elements::installed::find_installed;
use crate::elements::paired::EffectError;
use crate::nn::cpu::Cpu;
use crate::nn::model::{Family, Fault, Model, ModelError};
use crate::nn::{Autoencoder, EngineError};
use crate::restyle::coherent::CompactNetwork;
use crate::restyle::paper::Network;

const COMPACT: &[u8] = include_bytes!("../../../models/compact.safetensors");
const VGG_1: &[u8] = include_bytes!("../../../models/vgg-1.safetensors");
const VGG_2: &[u8] = include_bytes!("../../../models/vgg-2.safetensors");
/// Too large for the library, so it is installed beside it.
const VGG_4: &str = "vgg-4.safetensors";

/// Each is made ready when first needed.
pub struct Networks {
    device: Device,
    #[cfg_attr(not(feature = "torch"), allow(dead_code))]
    threads: usize,
    from_file: Option<(PathBuf, Model)>,
    vgg: Option<(BuiltIn, Box<dyn Network>)>,
    compact: Option<Box<dyn CompactNetwork>>,
}

/// An [`Autoencoder`] for a model on the device, as the trait object that is wanted.
macro_rules! on_device {
    ($networks:expr, $model:expr) => {
        match $networks.device {
            #[cfg(feature = "torch")]
            Device::TorchCpu | Device::Cuda => {
                Box::new(Autoencoder::new($networks.device.torch($networks.threads)?, $model)?) as _
            }
            _ => Box::new(Autoencoder::new(Cpu::default(), $model)?) as _,
        }
    };
}

impl Networks {
    pub fn new(
        location: Option<&Path>,
        device: Device,
        threads: usize,
    ) -> Result<Self, EffectError> {
        let from_file =
            location.map(|path| Model::load(path).map(|model| (path.into(), model))).transpose()?;
        Ok(Self { device, threads, from_file, vgg: None, compact: None })
    }

    pub fn compact(&mut self) -> Result<&dyn CompactNetwork, EffectError> {
        let network: Box<dyn CompactNetwork> = match (self.compact.take(), &self.from_file) {
            (Some(network), _) => network,
            (None, Some((_, model))) if model.family == Family::Compact => on_device!(self, model),
            (None, Some((path, _))) => {
                Err(ModelError { path: path.clone(), fault: Fault::NotCompact })?
            }
            (None, None) => on_device!(self, &parse(COMPACT)?),
        };
        Ok(&**self.compact.insert(network))
    }

    pub fn vgg(&mut self, built_in: BuiltIn) -> Result<&dyn Network, EffectError> {
        let ready =
            self.vgg.take().filter(|(loaded, _)| *loaded == built_in || self.from_file.is_some());
        let network: Box<dyn Network> = match (ready, &self.from_file) {
            (Some((_, network)), _) => network,
            (None, Some((_, model))) if model.family == Family::Vgg => on_device!(self, model),
            (None, Some((path, _))) => {
                Err(ModelError { path: path.clone(), fault: Fault::NotVgg })?
            }
            (None, None) => on_device!(self, &load(built_in)?),
        };
        Ok(&*self.vgg.insert((built_in, network)).1)
    }
}

fn load(built_in: BuiltIn) -> Result<Model, EffectError> {
    match built_in {
        BuiltIn::Vgg1 => parse(VGG_1),
        BuiltIn::Vgg2 => parse(VGG_2),
        BuiltIn::Vgg4 => {
            let missing = || {
                EffectError::Settings(format!(
                    "cannot find {VGG_4} in share/{}; run `make install`, or give its path as model-location",
                    env!("CARGO_PKG_NAME")
                ))
            };
            Ok(Model::load(&find_installed(VGG_4).ok_or_else(missing)?)?)
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Model, EffectError> {
    Ok(Model::parse(bytes)
        .map_err(|fault| EngineError(format!("a built-in model is damaged: {fault}")))?)
}
