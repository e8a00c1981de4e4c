//! A simulated camera: lens, uneven light, colour cross-talk, a Bayer sensor, a tone curve and noise.
//! The tests and the benchmark film with it too.

use std::f32::consts::PI;

use gstarsynth::maths::lerp;
use gstarsynth::picture::{Picture, Plane};
use gstarsynth::restyle::coherent::PsfShape;
use rand::prelude::*;

pub struct SimulatedCamera {
    lens: Plane,
    /// The change in light from the middle to the right edge, and to the bottom.
    shading: [f32; 2],
    matrix: [[f32; 4]; 3],
    bayer: bool,
    gamma: f32,
    /// How much of an S the tone curve is.
    contrast: f32,
    noise: SensorNoise,
}

struct SensorNoise {
    /// Standard deviations at black and at white.
    strength: (f32, f32),
    /// The share of it that each channel has to itself.
    colour: f32,
    size: f32,
}

impl SimulatedCamera {
    /// With even light, a straight tone curve, and white noise of one colour and of this deviation.
    #[allow(dead_code, reason = "only the tests and the benchmark use it")]
    pub fn simple(lens: PsfShape, matrix: [[f32; 4]; 3], noise: f32) -> Self {
        Self {
            lens: lens.kernel(1.0),
            shading: [0.0; 2],
            matrix,
            bayer: false,
            gamma: 1.0,
            contrast: 0.0,
            noise: SensorNoise { strength: (noise, noise), colour: 0.0, size: 0.0 },
        }
    }

    pub fn random(rng: &mut StdRng) -> Self {
        let shape = match rng.random_range(0..6) {
            0 => PsfShape::SHARP,
            1 | 2 => PsfShape::Soft { sigma: rng.random_range(0.4..2.4), sharpening: 0.0 },
            3 => PsfShape::Defocus { radius: rng.random_range(1.2..4.5) },
            4 => PsfShape::Motion {
                reach: rng.random_range(1.0..6.0),
                angle: rng.random_range(0.0..PI),
            },
            _ => PsfShape::Soft {
                sigma: rng.random_range(0.3..1.2),
                sharpening: rng.random_range(0.3..1.5),
            },
        };
        let (exposure, flare) = (rng.random_range(0.55..1.15), rng.random_range(0.0..0.05));
        let cross_talk = sometimes(rng, 0.4, -0.08..0.12);
        let matrix = [0, 1, 2].map(|output| {
            let gain = exposure * rng.random_range(0.86..1.14);
            let mut row = [
                cross_talk * gain * rng.random::<f32>(),
                cross_talk * gain * rng.random::<f32>(),
                cross_talk * gain * rng.random::<f32>(),
                flare,
            ];
            row[output] += gain - (row[0] + row[1] + row[2]);
            row
        });
        let strength = rng.random_range(-6.5_f32..-3.5).exp();
        Self {
            lens: shape.kernel(1.0),
            shading: [(); 2].map(|()| sometimes(rng, 0.2, -0.08..0.08)),
            matrix,
            bayer: rng.random_bool(0.15),
            gamma: rng.random_range(0.75..1.35),
            contrast: sometimes(rng, 0.4, -0.2..0.5),
            noise: SensorNoise {
                strength: (
                    strength * rng.random_range(0.3..1.0),
                    strength * rng.random_range(0.7..1.5),
                ),
                colour: rng.random_range(0.1..0.7),
                size: rng.random_range(0.2..0.9),
            },
        }
    }

    /// What it records of `world`, before noise.
    pub fn expose(&self, world: &Picture) -> Picture {
        let side = world.width() as f32;
        let place = |at: usize| 2.0 * at as f32 / side - 1.0;
        let light = Plane::from_fn(world.width(), world.height(), |x, y| {
            1.0 + self.shading[0] * place(x) + self.shading[1] * place(y)
        });
        let mut picture = Picture::from_planes(|channel| {
            let mut plane = world.planes[channel].convolved(&self.lens);
            plane.combine([&light], |value, [light]| {
                let value = (value * light).clamp(0.0, 1.0).powf(self.gamma);
                lerp(value, value * value * (3.0 - 2.0 * value), self.contrast)
            });
            plane
        });
        picture.in_runs(&|run| run.transform(&self.matrix));
        if self.bayer {
            picture = demosaiced(&picture);
        }
        picture.clamp();
        picture
    }

    /// One frame of an exposed picture.
    pub fn record(&self, exposed: &Picture, rng: &mut StdRng) -> Picture {
        let SensorNoise { strength, colour, size } = self.noise;
        let mut grain = || {
            let grain = Plane::from_fn(exposed.width(), exposed.height(), |_, _| {
                rng.random::<f32>() - rng.random::<f32>()
            })
            .blurred(size);
            let spread = (Plane::sum_of([&grain], |[value]| value * value) as f32
                / grain.len() as f32)
                .sqrt();
            (grain, spread)
        };
        let (shared, spread) = grain();
        let mut frame = exposed.clone();
        for plane in &mut frame.planes {
            plane.combine([&shared, &grain().0], |value, [shared, own]| {
                value + lerp(strength.0, strength.1, value) * lerp(shared, own, colour) / spread
            });
        }
        frame
    }
}

pub fn sometimes(rng: &mut StdRng, chance: f64, range: std::ops::Range<f32>) -> f32 {
    if rng.random_bool(chance) { rng.random_range(range) } else { 0.0 }
}

/// Green is sampled at half of the pixels; red and blue are rebuilt from their difference to it.
fn demosaiced(picture: &Picture) -> Picture {
    let rebuilt = |plane: &Plane, is_sampled: fn(usize, usize) -> bool, weights: [f32; 3]| {
        let sampled = Plane::from_fn(plane.width(), plane.height(), |x, y| {
            if is_sampled(x % 2, y % 2) { plane.row(y)[x] } else { 0.0 }
        });
        sampled.convolved(&Plane::from_fn(3, 3, |x, y| weights[x.abs_diff(1) + y.abs_diff(1)]))
    };
    let green = rebuilt(&picture.planes[1], |x, y| x != y, [1.0, 0.25, 0.0]);
    let other = |channel: usize, is_sampled| {
        let mut difference = picture.planes[channel].clone();
        difference.combine([&green], |value, [green]| value - green);
        let mut plane = rebuilt(&difference, is_sampled, [1.0, 0.5, 0.25]);
        plane.combine([&green], |difference, [green]| difference + green);
        plane
    };
    let (red, blue) = (other(0, |x, y| x + y == 0), other(2, |x, y| x + y == 2));
    Picture { planes: [red, green, blue] }
}
