//! Model files: safetensors, with the layout in docs/models.md.

mod plan;
mod tensors;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use faer::{Col, Mat};

pub use self::plan::{Family, Plan, Step};
pub use self::tensors::Tensors;
use super::{Layer, Resample};
use crate::maths::moments::Affine;

/// Twice a depth-4 VGG19 in single precision.
const MAX_BYTES: u64 = 64 << 20;
const MAX_CHANNELS: usize = 512;

#[derive(Clone)]
pub struct Model {
    pub family: Family,
    pub encoder: Vec<Layer>,
    pub decoder: Vec<Layer>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot load model \"{path}\": {fault}")]
pub struct ModelError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("the file is empty")]
    Empty,
    #[error("it has {0} bytes, over the limit of {limit} MiB", limit = MAX_BYTES >> 20)]
    TooLarge(u64),
    #[error("it is truncated or not a safetensors file ({0})")]
    Format(#[from] safetensors::SafeTensorError),
    #[error("{0} is missing")]
    Missing(String),
    #[error("{0} does not belong in this model")]
    Unexpected(String),
    #[error("{name} is {found}, expected F32 or F16")]
    Type { name: String, found: safetensors::Dtype },
    #[error("{name} is {found}, expected {expected}")]
    Shape { name: String, found: String, expected: String },
    #[error("{name} has {found} outputs, expected 4 to {MAX_CHANNELS}")]
    Channels { name: String, found: usize },
    #[error("{0} holds a value that is not finite")]
    NotFinite(String),
    #[error("it is a compact model, which only method=coherent can use")]
    NotVgg,
    #[error("it is a VGG model; set method=wct or method=adain to use it")]
    NotCompact,
}

impl Model {
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let read = || match std::fs::metadata(path)? {
            file if !file.is_file() => Err(Fault::NotAFile),
            file if file.len() == 0 => Err(Fault::Empty),
            file if file.len() > MAX_BYTES => Err(Fault::TooLarge(file.len())),
            _ => Self::parse(&std::fs::read(path)?),
        };
        read().map_err(|fault| ModelError { path: path.into(), fault })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let mut tensors = Tensors::parse(bytes)?;
        let plan = Plan::of_file(|layer| tensors.has_layer(layer));

        let mut encoder: Vec<Layer> = Vec::new();
        for step in &plan.encoder {
            let first = if step.resample == Resample::FoldBefore { 12 } else { 3 };
            let inputs = encoder.last().map_or(first, |layer| layer.outputs);
            let name = format!("{}.weight", step.name);
            let outputs = tensors.outputs(&name)?;
            if !(4..=MAX_CHANNELS).contains(&outputs) {
                return Err(Fault::Channels { name, found: outputs });
            }
            encoder.push(read_layer(&mut tensors, step, inputs, outputs)?);
        }
        let decoder = (plan.decoder.iter().zip(encoder.iter().rev()))
            .map(|(step, mirror)| read_layer(&mut tensors, step, mirror.outputs, mirror.inputs))
            .collect::<Result<_, _>>()?;

        if plan.family == Family::Vgg {
            let weight = tensors.take("encoder.conv0.weight", &[3, 3, 1, 1])?;
            let bias = tensors.take("encoder.conv0.bias", &[3])?;
            encoder[0] = encoder[0].preceded_by(&Affine {
                matrix: Mat::from_fn(3, 3, |output, input| weight[3 * output + input].into()),
                offset: Col::from_fn(3, |output| bias[output].into()),
            });
        }
        tensors.finish()?;
        Ok(Self { family: plan.family, encoder, decoder })
    }

    /// Picture pixels to one feature pixel, along each side.
    pub fn reduction(&self) -> usize {
        1 << self.encoder.iter().filter(|layer| layer.resample != Resample::None).count()
    }
}

fn read_layer(
    tensors: &mut Tensors,
    step: &Step,
    inputs: usize,
    outputs: usize,
) -> Result<Layer, Fault> {
    let weights = tensors.take(&format!("{}.weight", step.name), &[outputs, inputs, 3, 3])?;
    let bias = match step.bias {
        true => tensors.take(&format!("{}.bias", step.name), &[outputs])?,
        false => vec![0.0; outputs],
    };
    Ok(Layer { inputs, outputs, weights, bias, relu: step.relu, resample: step.resample })
}
