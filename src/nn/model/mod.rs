//! Model files: safetensors, with the layout in docs/models.md.

mod error;
mod plan;
mod tensors;
#[cfg(test)]
mod tests;

use std::path::Path;

use faer::{Col, Mat};

pub use self::error::{Fault, ModelError};
use self::error::{MAX_BYTES, MAX_CHANNELS};
pub use self::plan::{Family, Plan, Step};
pub use self::tensors::Tensors;
use super::{Layer, Resample};
use crate::maths::moments::Affine;

#[derive(Clone)]
pub struct Model {
    pub family: Family,
    pub encoder: Vec<Layer>,
    pub decoder: Vec<Layer>,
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
            let first = if step.resample == Resample::UnshuffleBefore { 12 } else { 3 };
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
