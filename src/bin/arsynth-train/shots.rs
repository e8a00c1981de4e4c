//! Training examples for the compact network: a rendered insert, taken through the real tone, lens
//! and grain stages, beside what the camera would have made of it.

use anyhow::Result;
use gstarsynth::maths::{lerp, ramp, reflect};
use gstarsynth::picture::Picture;
use gstarsynth::restyle::coherent::{self, Amounts, Options, Tracker};
use gstarsynth::restyle::{Feedback, Patch, Reference, Scope};
use rand::prelude::*;

use crate::camera::{Camera, sometimes};
use crate::leaves::clouds;

pub const SIDE: usize = 80;

pub struct Shot {
    /// The insert after tone and lens, and the same with grain.
    pub matched: Picture,
    pub filmed: Picture,
    pub camera: Picture,
    /// The insert as the camera would have seen it, without noise.
    pub ideal: Picture,
    /// The amount that the plugin would apply the network at.
    pub trust: f32,
}

pub fn shoot(world: &Picture, rng: &mut StdRng) -> Result<Shot> {
    let camera = Camera::random(rng);
    let insert = rearranged(world, rng);
    let render = if rng.random_bool(0.6) { rendered(&insert, rng) } else { insert.clone() };
    let (exposed, mut tracker) = (camera.expose(world), Tracker::default());
    let mut restyle = |frame: u64, camera: &Picture, grain: f32, hold: bool| {
        let patch = Patch {
            area: world.bounds(),
            camera: camera.clone(),
            render: Some(render.clone()),
            matte: None,
            scope: Scope::Matte,
        };
        let options = Options {
            amounts: Amounts { strength: 1.0, tone: 1.0, blur: 1.0, detail: 0.0, grain },
            network: None,
            feedback: Feedback { alpha_f: 0.0, alpha_s: 0.0 },
            hold,
            time: frame as f64 / 30.0,
            is_odd_frame: false,
            grain_seed: frame,
        };
        coherent::restyle(patch, Reference::Beneath, options, &mut tracker)
    };
    let frames = [camera.record(&exposed, rng)?, camera.record(&exposed, rng)?];
    restyle(0, &frames[0], 0.0, false)?;
    let matched = restyle(1, &frames[1], 0.0, false)?;
    let filmed = restyle(rng.random(), &frames[1], 1.0, true)?;
    let [_, last] = frames;
    Ok(Shot {
        matched,
        filmed,
        camera: last,
        ideal: camera.expose(&insert),
        trust: tracker.report().trust,
    })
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
            lerp(grey, value, lerp(dark, bright, ramp(grey, middle - width, middle + width)))
        })
    };
    picture.in_runs(&|run| run.map_colours(saturate));
    picture.clamp();
    picture
}
