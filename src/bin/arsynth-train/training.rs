//! The loop that every model is trained by, with its checkpoints.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use gstarsynth::nn::model::Step;
use gstarsynth::nn::torch::{TorchLayer, channels_last};
use indicatif::{ProgressBar, ProgressStyle};
use rand::SeedableRng;
use rand::rngs::StdRng;
use tch::{Device, Kind, Tensor};

use crate::optimiser::{NamedTensors, Optimiser};
use crate::{Options, files};

pub trait Task {
    /// The number of steps and the peak learning rate of the built-in model.
    fn schedule(&self) -> (u64, f64);
    /// Everything that goes in the model file. Those that require gradients are trained.
    fn tensors(&self) -> NamedTensors;
    /// Where the weights came from, for the file's metadata.
    fn credit(&self) -> String;
    /// Sets the weights of a run that does not resume.
    fn initialise(&self, rng: &mut StdRng) -> Result<()>;
    /// The loss on a fresh batch, a share `progress` of the way through.
    fn loss(&self, rng: &mut StdRng, progress: f64) -> Result<Tensor>;
    /// On held-back pictures: the score in dB, and batches to look at.
    fn evaluate(&self) -> Result<(f64, Vec<Tensor>)>;
}

/// A layer of zeros that is to be trained.
pub fn trainable(step: &Step, inputs: i64, outputs: i64, device: Device) -> Result<TorchLayer> {
    Ok(TorchLayer {
        weight: channels_last(&Tensor::zeros([outputs, inputs, 3, 3], (Kind::Float, device)))?
            .set_requires_grad(true),
        bias: Tensor::zeros([outputs], (Kind::Float, device)).set_requires_grad(step.bias),
        relu: step.relu,
        resample: step.resample,
    })
}

pub fn forward(layers: &[TorchLayer], batch: &Tensor) -> Result<Tensor> {
    Ok(layers.iter().try_fold(batch.shallow_clone(), |batch, layer| layer.forward(&batch))?)
}

pub fn named(steps: &[Step], layers: &[TorchLayer]) -> NamedTensors {
    let tensors = steps.iter().zip(layers).flat_map(|(step, layer)| {
        let bias = step.bias.then(|| (format!("{}.bias", step.name), layer.bias.shallow_clone()));
        bias.into_iter().chain([(format!("{}.weight", step.name), layer.weight.shallow_clone())])
    });
    tensors.collect()
}

pub fn run(task: &impl Task, options: &Options) -> Result<()> {
    let (steps, rate) = task.schedule();
    let (steps, rate) = (options.steps.unwrap_or(steps), options.learning_rate.unwrap_or(rate));
    // Each step has its own stream of numbers, so that a resumed run ends as an unbroken one does.
    let rng = |step: u64| StdRng::seed_from_u64(options.seed.rotate_left(32) ^ step);

    let mut optimiser = Optimiser::new(task.tensors());
    let checkpoint = files::beside(&options.output, "checkpoint");
    let settings =
        format!("{:?}", (options.model, &options.pictures, &options.encoder, options.seed));
    if checkpoint.exists() {
        resume(&checkpoint, &settings, optimiser.state()).with_context(|| {
            format!("cannot resume from \"{}\"; delete it to start afresh", checkpoint.display())
        })?;
        eprintln!("Resuming at step {} of {steps}", optimiser.steps_done());
    } else {
        tch::no_grad(|| task.initialise(&mut rng(u64::MAX)))?;
    }

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} steps, {eta} left {msg}")?;
    let bar = ProgressBar::new(steps).with_style(style).with_position(optimiser.steps_done());
    let mut saved = Instant::now();
    for step in optimiser.steps_done()..steps {
        let progress = step as f64 / steps as f64;
        task.loss(&mut rng(step), progress)?.backward();
        // A short rise, a level stretch in which `--steps` can still be changed, and a fall to zero.
        optimiser.step(rate * ((step + 1) as f64 / 30.0).min(2.0 * (1.0 - progress)).min(1.0));
        bar.inc(1);
        if saved.elapsed().as_secs_f64() >= options.checkpoint_every {
            files::write_tensors(
                &checkpoint,
                &optimiser.state(),
                Kind::Float,
                ("settings", &settings),
            )?;
            let score = tch::no_grad(|| task.evaluate())?.0;
            bar.set_message(format!("{score:.2} dB"));
            if bar.is_hidden() {
                eprintln!("Step {} of {steps}: {score:.2} dB", step + 1);
            }
            saved = Instant::now();
        }
    }
    bar.finish_and_clear();

    let (score, sheet) = tch::no_grad(|| task.evaluate())?;
    files::write_tensors(&options.output, &task.tensors(), Kind::Half, ("credit", &task.credit()))?;
    files::write_sheet(&files::beside(&options.output, "png"), &sheet)?;
    if checkpoint.exists() {
        std::fs::remove_file(checkpoint)?;
    }
    println!("Wrote {}: {score:.2} dB on held-back pictures", options.output.display());
    Ok(())
}

fn resume(checkpoint: &Path, settings: &str, state: NamedTensors) -> Result<()> {
    let saved = files::read_note(checkpoint, "settings")?;
    ensure!(saved.as_deref() == Some(settings), "it is of another model, seed, encoder or folder");
    let saved: HashMap<_, _> = Tensor::read_safetensors(checkpoint)?.into_iter().collect();
    for (name, mut tensor) in state {
        let value = saved.get(&name).with_context(|| format!("{name} is missing"))?;
        tch::no_grad(|| tensor.f_copy_(value))?;
    }
    Ok(())
}

/// Mean over a batch of each picture's peak signal-to-noise ratio.
pub fn psnr(got: &Tensor, wanted: &Tensor) -> f64 {
    let errors =
        (got.clamp(0.0, 1.0) - wanted).square().flatten(1, 3).mean_dim(1, false, Kind::Float);
    -10.0 * (errors + 1e-7).log10().mean(Kind::Float).double_value(&[])
}
