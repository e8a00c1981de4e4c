//! Checked access to the tensors of a file.

use std::collections::BTreeMap;

use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::error::Fault;

/// The tensors that have not been taken yet.
pub struct Tensors<'a>(BTreeMap<String, TensorView<'a>>);

impl<'a> Tensors<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Fault> {
        Ok(Self(SafeTensors::deserialize(bytes)?.tensors().into_iter().collect()))
    }

    /// Whether either half has a layer of this name.
    pub fn has_layer(&self, layer: &str) -> bool {
        self.0.keys().any(|name| name.split('.').nth(1) == Some(layer))
    }

    pub fn outputs(&self, name: &str) -> Result<usize, Fault> {
        let tensor = self.0.get(name).ok_or_else(|| Fault::Missing(name.into()))?;
        Ok(tensor.shape().first().copied().unwrap_or(0))
    }

    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Fault> {
        let tensor = self.0.remove(name).ok_or_else(|| Fault::Missing(name.into()))?;
        let name = name.to_owned();
        if tensor.shape() != shape {
            let [found, expected] = [tensor.shape(), shape]
                .map(|sides| sides.iter().map(usize::to_string).collect::<Vec<_>>().join("x"));
            return Err(Fault::Shape { name, found, expected });
        }
        let bytes = tensor.data();
        let values: Vec<f32> = match tensor.dtype() {
            Dtype::F32 => bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect(),
            Dtype::F16 => {
                bytes.as_chunks().0.iter().map(|&b| f16::from_le_bytes(b).into()).collect()
            }
            found => return Err(Fault::Type { name, found }),
        };
        match values.iter().all(|value| value.is_finite()) {
            true => Ok(values),
            false => Err(Fault::NotFinite(name)),
        }
    }

    /// Refuses a file with unused layers: running it without them would give the wrong picture.
    pub fn finish(self) -> Result<(), Fault> {
        let mut layers = self
            .0
            .into_keys()
            .filter(|name| name.starts_with("encoder.") || name.starts_with("decoder."));
        layers.next().map_or(Ok(()), |name| Err(Fault::Unexpected(name)))
    }
}
