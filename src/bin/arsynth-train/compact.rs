//! The compact network, trained with the whitening-colouring transform in the loop.

use anyhow::Result;
use gstarsynth::nn::model::{Plan, Step};
use gstarsynth::nn::torch::{TorchLayer, channels_last};
use gstarsynth::picture::Picture;
use gstarsynth::restyle::coherent::RIDGE;
use indicatif::ProgressBar;
use rand::prelude::*;
use rayon::prelude::*;
use tch::{Kind, Tensor};

use crate::Options;
use crate::optimiser::NamedTensors;
use crate::pictures::{Pictures, stack};
use crate::shots::{SIDE, SimulatedShot, shoot};
use crate::training::{Task, forward, named, psnr, trainable};

/// One cache line of the plugin's engine.
const CHANNELS: i64 = 16;
const BATCH: usize = 8;
const HELD_BACK: usize = 96;
const RETAKES: usize = 3;
/// What it costs to make a shot worse, beyond the loss itself.
const HARM: f64 = 4.0;

/// Shots as batches, in half precision.
struct ShotBatches {
    /// Matched, filmed, camera and ideal.
    pictures: [Tensor; 4],
    confidence: Tensor,
}

pub struct CompactTask {
    plan: Plan,
    encoder: Vec<TorchLayer>,
    decoder: Vec<TorchLayer>,
    training: ShotBatches,
    held_back: ShotBatches,
}

impl ShotBatches {
    fn of(
        worlds: impl Iterator<Item = Vec<Picture>>,
        seed: u64,
        options: &Options,
    ) -> Result<Self> {
        let (mut parts, mut confidence) = ([(); 4].map(|()| Vec::new()), Vec::new());
        for worlds in worlds {
            let rng = |index: usize| {
                StdRng::seed_from_u64(seed.rotate_left(24) ^ (confidence.len() + index) as u64)
            };
            let shots = worlds.par_iter().enumerate().map(|(index, world)| {
                let (other, mut rng) = (&worlds[(index + 1) % worlds.len()], rng(index));
                // The plugin does not run the network on a shot that it has no confidence in.
                let mut shot = shoot(world, other, &mut rng)?;
                for _ in 0..RETAKES {
                    if shot.confidence < 0.1 {
                        shot = shoot(world, other, &mut rng)?;
                    }
                }
                Ok(shot)
            });
            let shots = shots.collect::<Result<Vec<_>>>()?;
            let pictures = |shot: &'_ SimulatedShot| {
                [&shot.matched, &shot.filmed, &shot.camera, &shot.ideal].map(Picture::clone)
            };
            let pictures: Vec<_> = shots.iter().map(pictures).collect();
            for (index, part) in parts.iter_mut().enumerate() {
                part.push(
                    stack(pictures.iter().map(|four| &four[index]), options.device())?
                        .to_kind(Kind::Half),
                );
            }
            confidence.extend(shots.iter().map(|shot| shot.confidence));
        }
        Ok(Self {
            pictures: parts.map(|part| Tensor::cat(&part, 0)),
            confidence: Tensor::from_slice(&confidence)
                .view([-1, 1, 1, 1])
                .to_device(options.device()),
        })
    }

    fn some(&self, rng: &mut StdRng) -> Self {
        let chosen: Vec<_> =
            (0..BATCH).map(|_| rng.random_range(0..self.confidence.size()[0])).collect();
        let chosen = Tensor::from_slice(&chosen).to_device(self.confidence.device());
        Self {
            pictures: self.pictures.each_ref().map(|all| all.index_select(0, &chosen)),
            confidence: self.confidence.index_select(0, &chosen),
        }
    }
}

impl CompactTask {
    pub fn new(pictures: &Pictures, options: &Options) -> Result<Self> {
        let plan = Plan::compact();
        let layers = |steps: &[Step], widths: [i64; 3]| {
            let layer =
                |(index, step)| trainable(step, widths[index], widths[index + 1], options.device());
            steps.iter().enumerate().map(layer).collect::<Result<Vec<_>>>()
        };
        let mut rng = StdRng::seed_from_u64(options.seed);
        let bar = ProgressBar::new(options.shots);
        let counts = (0..options.shots).step_by(100).map(|done| (options.shots - done).min(100));
        let worlds = counts
            .inspect(|&count| bar.inc(count))
            .map(|count| pictures.crops(&mut rng, SIDE, count as usize));
        let training = ShotBatches::of(worlds, options.seed, options)?;
        bar.finish_and_clear();
        Ok(Self {
            encoder: layers(&plan.encoder, [12, CHANNELS, CHANNELS])?,
            decoder: layers(&plan.decoder, [CHANNELS, CHANNELS, 12])?,
            held_back: ShotBatches::of(
                [pictures.held_back(SIDE, HELD_BACK)].into_iter(),
                !options.seed,
                options,
            )?,
            plan,
            training,
        })
    }

    /// Returns the pictures without the network, with it, and as they should be.
    fn run(&self, shots: &ShotBatches) -> Result<[Tensor; 3]> {
        let [matched, filmed, camera, ideal] =
            shots.pictures.each_ref().map(|batch| batch.to_kind(Kind::Float));
        let both = forward(&self.encoder, &channels_last(&Tensor::cat(&[filmed, camera], 0))?)?;
        let (count, channels, height, width) = both.size4()?;
        let pixels = both.permute([0, 2, 3, 1]).flatten(1, 2);
        let means = pixels.mean_dim(1, true, Kind::Float);
        let centred = &pixels - &means;
        let covariances = centred.transpose(1, 2).bmm(&centred) / (height * width - 1) as f64;

        let content = |batch: &Tensor| batch.narrow(0, 0, count / 2);
        let real = |batch: &Tensor| batch.narrow(0, count / 2, count / 2);
        let variances = covariances.diagonal(0, 1, 2).mean_dim(1, false, Kind::Float);
        let ridges = (content(&variances) + real(&variances)) * (RIDGE / 2.0) + 1e-8;
        let identity = Tensor::eye(channels, (Kind::Float, both.device()));
        let (roots, inverse_roots) = square_roots(
            &(covariances + &identity * ridges.repeat([2]).view([-1, 1, 1])),
            &identity,
        );
        let transformed =
            content(&centred).bmm(&content(&inverse_roots).bmm(&real(&roots))) + real(&means);
        let change = (transformed - content(&pixels))
            .view([-1, height, width, channels])
            .permute([0, 3, 1, 2]);
        let output = &matched + forward(&self.decoder, &change)? * &shots.confidence;
        // The camera's lens reached past the edges of the crop, and the plugin's could not.
        let inner =
            |batch: Tensor| batch.narrow(2, 4, SIDE as i64 - 8).narrow(3, 4, SIDE as i64 - 8);
        Ok([matched, output, ideal].map(inner))
    }
}

/// Of positive matrices, and their inverses, by Newton and Schulz's iteration. Unlike an
/// eigendecomposition, it has a finite gradient where eigenvalues meet.
fn square_roots(matrices: &Tensor, identity: &Tensor) -> (Tensor, Tensor) {
    let scales = matrices.square().sum_dim_intlist([1, 2].as_slice(), true, Kind::Float).sqrt();
    let (mut root, mut inverse) = (matrices / &scales, identity.expand_as(matrices));
    for _ in 0..13 {
        let step = identity.baddbmm(&inverse, &root, 1.5, -0.5);
        (root, inverse) = (root.bmm(&step), step.bmm(&inverse));
    }
    (root * scales.sqrt(), inverse / scales.sqrt())
}

impl Task for CompactTask {
    fn schedule(&self) -> (u64, f64) {
        (16_000, 2e-3)
    }

    fn tensors(&self) -> NamedTensors {
        let mut tensors = named(&self.plan.encoder, &self.encoder);
        tensors.extend(named(&self.plan.decoder, &self.decoder));
        tensors
    }

    fn credit(&self) -> String {
        "arsynth-train, from no other weights.".into()
    }

    fn initialise(&self, _: &mut StdRng) -> Result<()> {
        // The last layer stays zero, so that training starts from no change at all.
        for layer in self.encoder.iter().chain(&self.decoder[..1]) {
            let spread = (2.0 / (9 * layer.weight.size()[1]) as f64).sqrt();
            layer.weight.shallow_clone().copy_(&(layer.weight.randn_like() * spread));
        }
        // Centred on mid grey, so that no channel starts dead.
        let first = &self.encoder[0];
        first.bias.shallow_clone().copy_(
            &(first.weight.flatten(1, 3).sum_dim_intlist(1, false, Kind::Float) * -0.45 + 0.1),
        );
        Ok(())
    }

    /// Each shot's error counts in decibels, so that the easy ones are not spoilt for the hard.
    /// Harm counts for more than gain, so that the network does nothing when in doubt.
    fn loss(&self, rng: &mut StdRng, _: f64) -> Result<Tensor> {
        let [matched, output, ideal] = self.run(&self.training.some(rng))?;
        let [before, after] = [matched, output].map(|batch| {
            ((batch - &ideal).square().flatten(1, 3).mean_dim(1, false, Kind::Float) + 1e-5).log()
        });
        let change = after - before;
        Ok((change.relu() * HARM + &change).mean(Kind::Float))
    }

    /// The score is what the network adds.
    fn evaluate(&self) -> Result<(f64, Vec<Tensor>)> {
        let [matched, output, ideal] = self.run(&self.held_back)?;
        let gain = psnr(&output, &ideal) - psnr(&matched, &ideal);
        Ok((gain, [matched, output, ideal].map(|batch| batch.narrow(0, 0, 16)).into()))
    }
}
