//! The pictures to train on, and random crops of them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use gstarsynth::maths::reflect;
use gstarsynth::nn::torch::{channels_last, to_tensor};
use gstarsynth::picture::Picture;
use image::{Rgb, RgbImage, imageops};
use indicatif::ProgressBar;
use rand::prelude::*;
use rayon::prelude::*;
use tch::{Device, Tensor};

use crate::leaves;

const GENERATED: usize = 1200;
/// Of a larger folder, this many are taken at random.
const MAX_FILES: usize = 5000;
/// Only a part this large of each file is kept, which bounds the memory at 4 GB.
const KEPT_SIDE: u32 = 512;

pub struct Pictures {
    training: Vec<RgbImage>,
    held_back: Vec<RgbImage>,
}

impl Pictures {
    pub fn generated(seed: u64) -> Self {
        let rng = |index: usize| StdRng::seed_from_u64(!seed.rotate_left(32) ^ index as u64);
        let paint = |index| to_image(&leaves::paint(&mut rng(index)));
        Self::split((0..GENERATED).into_par_iter().map(paint).collect())
    }

    pub fn from_folder(folder: &Path, seed: u64) -> Result<Self> {
        let mut paths = Vec::new();
        for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() => paths.push(entry.into_path()),
                Ok(_) => {}
                Err(error) if error.depth() > 0 => eprintln!("Skipping: {error}"),
                Err(error) => {
                    Err(error).with_context(|| format!("cannot read \"{}\"", folder.display()))?
                }
            }
        }
        paths.shuffle(&mut StdRng::seed_from_u64(seed));
        if paths.len() > MAX_FILES {
            eprintln!("Using {MAX_FILES} of the {} files", paths.len());
            paths.truncate(MAX_FILES);
        }

        let bar = ProgressBar::new(paths.len() as u64);
        let read = |(index, path): (usize, &std::path::PathBuf)| {
            bar.inc(1);
            let skip = |error: &anyhow::Error| {
                bar.suspend(|| eprintln!("Skipping \"{}\": {error}", path.display()))
            };
            read_part(path, &mut StdRng::seed_from_u64(seed ^ index as u64)).inspect_err(skip).ok()
        };
        let pictures: Vec<_> = paths.par_iter().enumerate().filter_map(read).collect();
        bar.finish_and_clear();
        ensure!(
            pictures.len() >= 2,
            "\"{}\" has {} readable pictures; it takes one to train on and one to hold back",
            folder.display(),
            pictures.len()
        );
        Ok(Self::split(pictures))
    }

    fn split(mut training: Vec<RgbImage>) -> Self {
        let held_back = training.split_off(training.len() - training.len().div_ceil(20));
        Self { training, held_back }
    }

    /// Squares to train on.
    pub fn crops(&self, rng: &mut StdRng, side: usize, count: usize) -> Vec<Picture> {
        (0..count)
            .map(|_| crop(&self.training[rng.random_range(0..self.training.len())], side, rng))
            .collect()
    }

    /// Squares that are never trained on, and always the same.
    pub fn held_back(&self, side: usize, count: usize) -> Vec<Picture> {
        let mut rng = StdRng::seed_from_u64(0);
        self.held_back
            .iter()
            .cycle()
            .take(count)
            .map(|picture| crop(picture, side, &mut rng))
            .collect()
    }
}

fn read_part(path: &Path, rng: &mut StdRng) -> Result<RgbImage> {
    let picture = image::ImageReader::open(path)?.with_guessed_format()?.decode()?.into_rgb8();
    let [x, y] = [picture.width(), picture.height()]
        .map(|len| rng.random_range(0..=len.saturating_sub(KEPT_SIDE)));
    Ok(imageops::crop_imm(&picture, x, y, KEPT_SIDE, KEPT_SIDE).to_image())
}

/// At a random place, and mirrored half of the time.
fn crop(picture: &RgbImage, side: usize, rng: &mut StdRng) -> Picture {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let [left, top] = [width, height].map(|len| rng.random_range(0..=len.saturating_sub(side)));
    let mirrored = rng.random();
    Picture::from_fn(side, side, |x, y| {
        let x = if mirrored { side - 1 - x } else { x };
        let [x, y] = [(left + x, width), (top + y, height)]
            .map(|(at, len)| reflect(at as isize, len) as u32);
        picture.get_pixel(x, y).0.map(|value| f32::from(value) / 255.0)
    })
}

pub fn to_image(picture: &Picture) -> RgbImage {
    let width = picture.width() as u32;
    RgbImage::from_fn(width, picture.height() as u32, |x, y| {
        Rgb(picture.at((y * width + x) as usize).map(|value| (value * 255.0).round() as u8))
    })
}

pub fn from_image(image: &RgbImage) -> Picture {
    let colour = |x: usize, y: usize| {
        image.get_pixel(x as u32, y as u32).0.map(|value| f32::from(value) / 255.0)
    };
    Picture::from_fn(image.width() as usize, image.height() as usize, colour)
}

pub fn stack<'a>(
    pictures: impl IntoIterator<Item = &'a Picture>,
    device: Device,
) -> Result<Tensor> {
    let tensors = pictures.into_iter().map(to_tensor).collect::<Result<Vec<_>, _>>()?;
    Ok(channels_last(&Tensor::stack(&tensors, 0).to_device(device))?)
}
