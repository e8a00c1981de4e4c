//! The paper's decoders, trained to undo a frozen encoder (Vasiliu and Sörös, equation 1).

use anyhow::Result;
use gstarsynth::nn::model::Plan;
use gstarsynth::nn::torch::TorchLayer;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tch::{Device, Kind, Reduction, Tensor};

use crate::encoder::Encoder;
use crate::optimiser::NamedTensors;
use crate::pictures::{Pictures, stack};
use crate::training::{Task, forward, named, psnr, trainable};
use crate::{Options, least_squares};

struct Hyperparameters {
    steps: u64,
    rate: f64,
    /// Side and number of the crops in a batch.
    crops: (usize, usize),
    /// Of the closed-form fit that training starts from.
    ridge: f64,
    perceptual_weight: f64,
    /// The perceptual loss costs several times the rest, so it joins this far through the run.
    perceptual_from: f64,
}

#[rustfmt::skip]
const HYPERPARAMETERS: [Hyperparameters; 4] = [
    Hyperparameters { steps: 300, rate: 3e-5, crops: (64, 4), ridge: 3e-3, perceptual_weight: 2e-4, perceptual_from: 0.0 },
    Hyperparameters { steps: 8000, rate: 6e-4, crops: (48, 8), ridge: 1e-2, perceptual_weight: 2e-4, perceptual_from: 0.85 },
    Hyperparameters { steps: 8000, rate: 5e-4, crops: (64, 6), ridge: 1e-2, perceptual_weight: 5e-4, perceptual_from: 0.8 },
    Hyperparameters { steps: 5000, rate: 3e-4, crops: (96, 3), ridge: 1e-2, perceptual_weight: 1e-3, perceptual_from: 0.7 },
];

pub struct DecoderTask<'a> {
    pictures: &'a Pictures,
    options: &'a Options,
    hyperparameters: &'static Hyperparameters,
    plan: Plan,
    /// Up to relu4_1, for the perceptual loss.
    loss_network: Vec<TorchLayer>,
    encoder: Vec<TorchLayer>,
    decoder: Vec<TorchLayer>,
}

impl<'a> DecoderTask<'a> {
    pub fn new(depth: usize, pictures: &'a Pictures, options: &'a Options) -> Result<Self> {
        let sample = stack(
            &pictures.crops(&mut StdRng::seed_from_u64(options.seed), 96, 96),
            options.device(),
        )?;
        let mut pretrained = Encoder::load(&options.encoder, &sample)?;
        if depth >= 3 {
            pretrained.carry_colour(&sample)?;
        }
        let Encoder { third_block, mut layers } = pretrained;
        // A filter's answer to flat colour is a small sum of large weights, which rounding moves.
        // So the file gets the very weights that the decoder was trained against.
        for tensor in layers.iter_mut().flat_map(|layer| [&mut layer.weight, &mut layer.bias]) {
            *tensor = tensor.to_kind(options.precision()).to_kind(Kind::Half).to_kind(Kind::Float);
        }
        let plan = Plan::vgg(depth, third_block);
        let encoder = layers[..plan.encoder.len()].to_vec();
        let decoder = (plan.decoder.iter().zip(encoder.iter().rev()))
            .map(|(step, mirror)| {
                trainable(step, mirror.weight.size()[0], mirror.weight.size()[1], options.device())
            })
            .collect::<Result<_>>()?;
        Ok(Self {
            pictures,
            options,
            hyperparameters: &HYPERPARAMETERS[depth - 1],
            plan,
            loss_network: layers,
            encoder,
            decoder,
        })
    }

    fn batch(&self, rng: &mut StdRng, (side, count): (usize, usize)) -> Result<Tensor> {
        stack(&self.pictures.crops(rng, side, count), self.options.device())
    }
}

impl Task for DecoderTask<'_> {
    fn schedule(&self) -> (u64, f64) {
        (self.hyperparameters.steps, self.hyperparameters.rate)
    }

    fn tensors(&self) -> NamedTensors {
        // The scaling of RGB is already part of conv1_1.
        let mut tensors = vec![
            (
                "encoder.conv0.weight".into(),
                Tensor::eye(3, (Kind::Float, Device::Cpu)).view([3, 3, 1, 1]),
            ),
            ("encoder.conv0.bias".into(), Tensor::zeros([3], (Kind::Float, Device::Cpu))),
        ];
        tensors.extend(named(&self.plan.encoder, &self.encoder));
        tensors.extend(named(&self.plan.decoder, &self.decoder));
        tensors
    }

    fn credit(&self) -> String {
        let source = std::path::Path::new(&self.options.encoder);
        let name = source.file_name().filter(|_| source.is_file()).unwrap_or(source.as_os_str());
        format!(
            "Encoder: {}, rescaled, under its own licence. Decoder: arsynth-train.",
            name.display()
        )
    }

    /// From the deepest layer out, each is fitted to give back what its mirror image was given.
    fn initialise(&self, rng: &mut StdRng) -> Result<()> {
        let count = if self.encoder.len() > 5 { 100 } else { 64 };
        let pictures = self.batch(rng, (self.hyperparameters.crops.0, count))?;
        let mut features = forward(&self.encoder, &pictures)?;
        for (layer, depth) in self.decoder.iter().zip((0..self.encoder.len()).rev()) {
            least_squares::fit(
                layer,
                &features,
                &forward(&self.encoder[..depth], &pictures)?,
                self.hyperparameters.ridge,
            )?;
            features = layer.forward(&features)?;
        }
        Ok(())
    }

    fn loss(&self, rng: &mut StdRng, progress: f64) -> Result<Tensor> {
        let error = |got: &Tensor, wanted: &Tensor| {
            got.to_kind(Kind::Float).mse_loss(&wanted.to_kind(Kind::Float), Reduction::Mean)
        };

        let pictures = self.batch(rng, self.hyperparameters.crops)?;
        let features = forward(&self.encoder, &pictures.to_kind(self.options.precision()))?;
        let output = forward(&self.decoder, &features)?;
        let mut loss = error(&output, &pictures);
        if progress >= self.hyperparameters.perceptual_from {
            let wanted = forward(&self.loss_network[self.encoder.len()..], &features)?;
            let weight =
                self.options.perceptual_weight.unwrap_or(self.hyperparameters.perceptual_weight);
            loss += error(&forward(&self.loss_network, &output)?, &wanted) * weight;
        }
        Ok(loss)
    }

    fn evaluate(&self) -> Result<(f64, Vec<Tensor>)> {
        let pictures = stack(&self.pictures.held_back(128, 12), self.options.device())?;
        let output = forward(&self.decoder, &forward(&self.encoder, &pictures)?)?;
        Ok((psnr(&output, &pictures), vec![pictures, output]))
    }
}
