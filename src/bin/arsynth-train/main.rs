//! Trains the models of smilestyle.

mod camera;
mod compact;
mod decoder;
mod encoder;
mod files;
mod least_squares;
mod leaves;
mod optimiser;
mod pictures;
mod shots;
mod training;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use tch::{Device, Kind};

use self::compact::CompactTask;
use self::decoder::DecoderTask;
use self::pictures::Pictures;

/// Trains a model file for smilestyle's model-location.
///
/// Progress is saved to OUTPUT.checkpoint: run the same command again to resume. OUTPUT.png shows
/// the result on pictures that were held back from training.
#[derive(Debug, Parser)]
#[command(name = "arsynth-train", version)]
struct Options {
    /// What to train.
    model: Architecture,
    /// The model file to write (safetensors).
    #[arg(short, long)]
    output: PathBuf,
    /// A folder of PNG, JPEG, WebP, TIFF or BMP pictures [default: generated pictures].
    #[arg(long, value_name = "FOLDER")]
    pictures: Option<PathBuf>,
    /// VGG16 or VGG19 with torchvision's weights: a Hugging Face name or a .safetensors file.
    #[arg(long, value_name = "NAME|FILE", default_value = "timm/vgg16.tv_in1k")]
    encoder: String,
    /// Steps of gradient descent [default: as for the built-in model].
    #[arg(long)]
    steps: Option<u64>,
    /// Simulated shots to train the compact network on. Each takes 0.3 MB.
    #[arg(long, value_name = "COUNT", default_value_t = 4000, value_parser = clap::value_parser!(u64).range(8..=100_000))]
    shots: u64,
    /// The peak learning rate [default: as for the built-in model].
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// Weight of the perceptual loss against the pixel loss [default: as for the built-in model].
    #[arg(long, value_name = "BETA")]
    perceptual_weight: Option<f64>,
    /// Decides the generated pictures, the crops and the first weights.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where to compute.
    #[arg(long, default_value = "cpu")]
    device: Hardware,
    /// Convolve in bfloat16: faster on hardware that has it, and much slower elsewhere.
    #[arg(long)]
    bfloat16: bool,
    /// Seconds between checkpoints.
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0)]
    checkpoint_every: f64,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Architecture {
    /// The small network of method=coherent
    Compact,
    /// The decoder from relu1_1, for method=wct and adain
    #[value(name = "vgg-1")]
    Vgg1,
    /// The decoder from relu2_1
    #[value(name = "vgg-2")]
    Vgg2,
    /// The decoder from relu3_1
    #[value(name = "vgg-3")]
    Vgg3,
    /// The decoder from relu4_1
    #[value(name = "vgg-4")]
    Vgg4,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Hardware {
    Cpu,
    Cuda,
}

impl Options {
    fn precision(&self) -> Kind {
        if self.bfloat16 { Kind::BFloat16 } else { Kind::Float }
    }

    fn device(&self) -> Device {
        match self.device {
            Hardware::Cpu => Device::Cpu,
            Hardware::Cuda => Device::Cuda(0),
        }
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(
        options.device == Hardware::Cpu || tch::Cuda::is_available(),
        "libtorch finds no CUDA device on this machine"
    );
    files::check_writable(&options.output)?;
    tch::manual_seed(options.seed as i64);

    let pictures = match &options.pictures {
        Some(folder) => Pictures::from_folder(folder, options.seed)?,
        None => Pictures::generated(options.seed),
    };
    let vgg = |depth| training::run(&DecoderTask::new(depth, &pictures, &options)?, &options);
    match options.model {
        Architecture::Compact => training::run(&CompactTask::new(&pictures, &options)?, &options),
        Architecture::Vgg1 => vgg(1),
        Architecture::Vgg2 => vgg(2),
        Architecture::Vgg3 => vgg(3),
        Architecture::Vgg4 => vgg(4),
    }
}
