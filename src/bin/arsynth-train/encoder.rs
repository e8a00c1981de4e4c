//! The pretrained VGG encoder, up to relu4_1.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gstarsynth::nn::Resample;
use gstarsynth::nn::model::Plan;
use gstarsynth::nn::torch::{TorchLayer, channels_last};
use tch::{Kind, Tensor};

/// What torchvision's networks subtract from RGB, and then divide it by.
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_SPREAD: [f32; 3] = [0.229, 0.224, 0.225];

/// Subtracted too. Near the mean, these networks hardly tell one flat grey from another, and no
/// decoder can bring back what they drop. Well below it, they follow brightness closely.
const DARKENING: f64 = 1.0;

/// Makes the channels that carry colour vary about as much as the others.
const COLOUR_GAIN: f64 = 12.0;

pub struct Encoder {
    /// Three in VGG16, four in VGG19.
    pub third_block: usize,
    /// They take RGB in 0..1.
    pub layers: Vec<TorchLayer>,
}

impl Encoder {
    /// Loads the weights, and scales each channel to a mean activation of 1 on `batch`.
    pub fn load(source: &str, batch: &Tensor) -> Result<Self> {
        let read = || Self::read(&locate(source)?, batch);
        let mut encoder =
            read().with_context(|| format!("cannot load the encoder \"{source}\""))?;
        encoder.normalise(batch)?;
        Ok(encoder)
    }

    fn read(path: &Path, batch: &Tensor) -> Result<Self> {
        let tensors: HashMap<_, _> = Tensor::read_safetensors(path)?.into_iter().collect();
        let third_block = if tensors.contains_key("features.16.weight") { 4 } else { 3 };
        let (mut layers, mut index, mut inputs) = (Vec::new(), 0, 3);
        for step in Plan::vgg(4, third_block).encoder {
            let tensor = |part: &str| {
                let name = format!("features.{index}.{part}");
                let found = tensors
                    .get(&name)
                    .with_context(|| format!("{name} is missing, so it is not VGG16 or VGG19"));
                found.map(|tensor| tensor.to_kind(Kind::Float).to_device(batch.device()))
            };
            let (weight, bias) = (tensor("weight")?, tensor("bias")?);
            let outputs = bias.numel() as i64;
            ensure!(
                weight.size() == [outputs, inputs, 3, 3],
                "features.{index}.weight is {:?}, expected [{outputs}, {inputs}, 3, 3]",
                weight.size()
            );
            layers.push(TorchLayer {
                weight: channels_last(&weight)?,
                bias,
                relu: step.relu,
                resample: step.resample,
            });
            // ReLUs and pools have numbers too.
            index += if step.resample == Resample::PoolAfter { 3 } else { 2 };
            inputs = outputs;
        }

        let [mean, spread] = [IMAGENET_MEAN, IMAGENET_SPREAD]
            .map(|rgb| Tensor::from_slice(&rgb).view([1, 3, 1, 1]).to_device(batch.device()));
        let first = &mut layers[0];
        first.weight /= spread;
        first.bias -= (&first.weight * (mean + DARKENING)).flatten(1, 3).sum_dim_intlist(
            1,
            false,
            Kind::Float,
        );
        Ok(Self { third_block, layers })
    }

    /// ReLU and pooling commute with a positive scale, so the next layer can undo it exactly.
    fn normalise(&mut self, batch: &Tensor) -> Result<()> {
        let mut batch = batch.shallow_clone();
        let mut means = Tensor::ones([3], (Kind::Float, batch.device()));
        for layer in &mut self.layers {
            layer.weight *= means.view([1, -1, 1, 1]);
            let unpooled = TorchLayer { resample: Resample::None, ..layer.clone() };
            means = unpooled.forward(&batch)?.mean_dim([0, 2, 3].as_slice(), false, Kind::Float);
            // A channel that these pictures hardly excite would be far too loud on others.
            means = means.maximum(&(means.mean(Kind::Float) * 0.05 + 1e-6));
            layer.weight /= means.view([-1, 1, 1, 1]);
            layer.bias /= &means;
            batch = layer.forward(&batch)?;
        }
        Ok(())
    }

    /// By the third block, these networks have all but forgotten the colour of large areas. So in
    /// each layer, the three channels that matter least carry red, green and blue instead.
    pub fn carry_colour(&mut self, batch: &Tensor) -> Result<()> {
        let (mut batch, mut carriers, mut gain) =
            (batch.shallow_clone(), vec![0, 1, 2], COLOUR_GAIN);
        for (index, layer) in self.layers.iter().enumerate() {
            let channels = layer.forward(&batch)?.transpose(0, 1).flatten(1, 3);
            let (spreads, means) = channels.std_mean_dim(1, false, false);
            let next = self.layers.get(index + 1);
            let influence = next.map(|next| next.weight.norm_scalaropt_dim(2, [0, 2, 3], false));
            let importance =
                influence.into_iter().fold(spreads, |spreads, influence| spreads * influence);
            let chosen = Vec::<i64>::try_from(importance.argsort(0, false).narrow(0, 0, 3))?;

            // Smoothed before a pool, so that the maximum is near the mean.
            let pooled = layer.resample == Resample::PoolAfter;
            let taps =
                Tensor::from_slice(if pooled { &[0.25_f32, 0.5, 0.25] } else { &[0.0, 1.0, 0.0] });
            for (&to, from) in chosen.iter().zip(carriers) {
                layer.weight.get(to).zero_().get(from).copy_(&(taps.outer(&taps) * gain));
                let _ = layer.bias.get(to).zero_();
                if let Some(next) = next {
                    let mut readers = next.weight.select(1, to);
                    let usual = readers.sum_dim_intlist([1, 2].as_slice(), false, Kind::Float)
                        * means.get(to);
                    let _ = (next.bias.shallow_clone().g_add_(&usual), readers.zero_());
                }
            }
            (batch, carriers, gain) = (layer.forward(&batch)?, chosen, 1.0);
        }
        Ok(())
    }
}

fn locate(source: &str) -> Result<PathBuf> {
    if Path::new(source).is_file() || source.ends_with(".safetensors") {
        return Ok(source.into());
    }
    let (owner, name) = hf_hub::split_id(source);
    let repository = hf_hub::HFClientSync::new()?.model(owner, name);
    Ok(repository.download_file().filename("model.safetensors").send()?)
}
