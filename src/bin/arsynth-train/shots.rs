//! Training examples for the compact network: a rendered insert, taken through the real tone, lens
//! and grain stages, beside what the camera would have made of it.

use anyhow::Result;
use gstarsynth::maths::{lerp, reflect, smoothstep};
use gstarsynth::picture::transfer::Transfer;
use gstarsynth::picture::{Cutout, Picture};
use gstarsynth::restyle::Feedback;
use gstarsynth::restyle::coherent::{
    Amounts, Inputs, LightWrap, Matcher, Options, Outline, Reference, ShotFilter, Source, Trim,
};
use image::codecs::jpeg::JpegEncoder;
use rand::prelude::*;

use crate::camera::{SimulatedCamera, sometimes};
use crate::leaves::clouds;
use crate::pictures::{from_image, to_image};

pub const SIDE: usize = 80;

pub struct SimulatedShot {
    /// The insert after tone and lens, and the same with grain.
    pub matched: Picture,
    pub filmed: Picture,
    pub camera: Picture,
    /// The insert as the camera would have seen it, without noise.
    pub ideal: Picture,
    /// The amount that the plugin would apply the network at.
    pub confidence: f32,
}

/// `other` lends the parts in which some inserts differ from the world.
pub fn shoot(world: &Picture, other: &Picture, rng: &mut StdRng) -> Result<SimulatedShot> {
    let camera = SimulatedCamera::random(rng);
    let jpeg_quality = rng.random_bool(0.2).then(|| rng.random_range(50..95));
    let mut insert = rearranged(world, rng);
    if rng.random_bool(0.4) {
        insert = in_another_pose(insert, other, rng);
    }
    let render = if rng.random_bool(0.6) { rendered(&insert, rng) } else { insert.clone() };
    let (exposed, render) = (camera.expose(world), Cutout::opaque(render));
    let (mut shot, mut matcher) = (ShotFilter::default(), Matcher::default());
    let mut restyle = |time: f64, camera: &Picture, grain: f32, grain_seed: u64| {
        let camera = Cutout::opaque(camera.clone());
        let (camera, overlay, hold) = (&Source::of(&camera), &Source::of(&render), grain > 0.0);
        let options = Options {
            amounts: Amounts { grain, ..Amounts::FULL },
            trim: Trim::default(),
            blur_size: None,
            light_wrap: LightWrap::default(),
            network: None,
            feedback: Feedback { alpha_f: 0.0, alpha_s: 0.0 },
            transfer: Transfer::SRGB,
            hold,
            time,
            grain_seed,
        };
        let (frame, outline) = (world.bounds(), Outline::Keyed);
        let shot = shot.update(camera, time, if hold { 0.0 } else { 1.0 });
        let inputs =
            Inputs { frame, camera, shot, overlay, outline, reference: Reference::Beneath };
        let look = matcher.look(&inputs, &options)?;
        anyhow::Ok(look.apply([overlay, camera], outline, frame, None)?.colour)
    };
    let mut record = || stored(&camera.record(&exposed, rng), jpeg_quality);
    let frames = [record()?, record()?];
    restyle(0.0, &frames[0], 0.0, 0)?;
    let matched = restyle(0.1, &frames[1], 0.0, 0)?;
    let filmed = restyle(0.1, &frames[1], 1.0, rng.random())?;
    let [_, last] = frames;
    Ok(SimulatedShot {
        matched,
        filmed,
        camera: last,
        ideal: camera.expose(&insert),
        confidence: matcher.detail_confidence(),
    })
}

/// In 8 bits, and through JPEG if a quality is given.
fn stored(frame: &Picture, jpeg_quality: Option<u8>) -> Result<Picture> {
    let mut image = to_image(frame);
    if let Some(quality) = jpeg_quality {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, quality).encode_image(&image)?;
        image = image::load_from_memory(&jpeg)?.into_rgb8();
    }
    Ok(from_image(&image))
}

/// With something in it that the world lacks, as an open mouth has teeth and a closed one has not.
/// The network must leave that alone.
fn in_another_pose(mut insert: Picture, other: &Picture, rng: &mut StdRng) -> Picture {
    let [x, y] = [(); 2].map(|()| rng.random_range(0.25..0.75) * SIDE as f32);
    let [width, height] = [0.1..0.4, 0.05..0.2].map(|share| rng.random_range(share) * SIDE as f32);
    let opacity = rng.random_range(0.3..1.0);
    for index in 0..SIDE * SIDE {
        let radius =
            (((index % SIDE) as f32 - x) / width).hypot(((index / SIDE) as f32 - y) / height);
        let (share, under) = (opacity * (1.0 - smoothstep(radius, 0.9, 1.0)), insert.at(index));
        insert.set(index, [0, 1, 2].map(|c| lerp(under[c], other.at(index)[c], share)));
    }
    insert
}

/// The same things with other geometry.
fn rearranged(world: &Picture, rng: &mut StdRng) -> Picture {
    let spread = rng.random_range(0.5..3.0);
    let warp = [(); 2].map(|()| clouds(rng, 2.0, spread));
    let turned: [bool; 2] = rng.random();
    Picture::from_fn(SIDE, SIDE, |x, y| {
        let [x, y] = [(0, x), (1, y)].map(|(axis, at)| {
            let at = if turned[axis] { SIDE - 1 - at } else { at };
            reflect(at as isize + warp[axis].row(y)[x].round() as isize, SIDE)
        });
        world.at(y * SIDE + x)
    })
}

/// As a renderer would draw it: faint texture is lost, and saturation strays with brightness.
fn rendered(insert: &Picture, rng: &mut StdRng) -> Picture {
    let (sigma, faint) = (rng.random_range(1.0..3.0), rng.random_range(0.01_f32..0.12).powi(2));
    let mut picture = insert.clone();
    for _ in 0..rng.random_range(1..3) {
        let mut detail = picture.luma();
        detail.combine([&detail.blurred(sigma)], |luma, [mean]| (luma - mean).powi(2));
        let variance = detail.blurred(sigma / 2.0);
        for plane in &mut picture.planes {
            plane.combine([&plane.blurred(sigma), &variance], |value, [mean, variance]| {
                lerp(mean, value, variance / (variance + faint / 4.0))
            });
        }
    }
    let (dark, bright) =
        (1.0 + sometimes(rng, 0.7, -0.25..0.45), 1.0 + sometimes(rng, 0.7, -0.6..0.25));
    let (middle, width) = (rng.random_range(0.3..0.75), rng.random_range(0.1..0.4));
    let saturate = move |colour: [f32; 3]| {
        let grey = colour.iter().sum::<f32>() / 3.0;
        colour.map(|value| {
            lerp(grey, value, lerp(dark, bright, smoothstep(grey, middle - width, middle + width)))
        })
    };
    picture.in_runs(&|run| run.map_colours(saturate));
    picture.clamp();
    picture
}
