//! Generated pictures by the "dead leaves" model: shapes of every size fall on top of each other,
//! which gives the edges and the spectrum of photographs.

use std::f32::consts::TAU;

use gstarsynth::maths::lerp;
use gstarsynth::picture::{Picture, Plane};
use rand::prelude::*;

const SIDE: usize = 192;

pub fn paint(rng: &mut StdRng) -> Picture {
    let saturation = rng.random_range(0.1..1.1);
    let palette: Vec<_> = (0..rng.random_range(2..8)).map(|_| colour(rng, saturation)).collect();
    let warp = rng.random_range(0.0..3.0);
    let painting = Painting {
        warp: [(); 2].map(|()| clouds(rng, 1.3, warp)),
        textures: [0.1, 0.5, 1.0].map(|smoothness| clouds(rng, smoothness, 1.0)),
    };

    let mut picture = Picture::from_fn(SIDE, SIDE, |_, _| palette[0]);
    let smallest = rng.random_range(0.3_f32..3.2).exp();
    // At 2, every octave of size covers the same area.
    let falloff = rng.random_range(1.2..2.2);
    let (boldness, variety) = (rng.random_range(0.3..1.6), rng.random_range(0.05..0.5));
    let mut covered = 0.0;
    while covered < 5.0 * (SIDE * SIDE) as f32 {
        let radius = smallest * rng.random_range(1e-6_f32..1.0).powf(-1.0 / falloff);
        if radius > SIDE as f32 {
            continue;
        }
        let base = palette[rng.random_range(0..palette.len())];
        let (stray, light) = (colour(rng, saturation), rng.random_range(-0.7_f32..0.35).exp());
        let colour = std::array::from_fn(|c| lerp(base[c] * light, stray[c], variety));
        let opacity = (boldness * rng.random_range(0.3..1.5) * (radius / 6.0).powf(0.3)).min(1.0);
        covered += painting.drop_leaf(&mut picture, radius, colour, opacity, rng);
    }

    let (softness, noise) =
        (rng.random_range(0.0_f32..1.0).powi(3), rng.random_range(0.0_f32..1.0).powi(3) * 0.02);
    let (lighting, specks) = (clouds(rng, 1.5, 0.15), clouds(rng, -0.5, noise));
    let mut picture =
        Picture::from_planes(|channel| picture.planes[channel].blurred(0.25 + softness));
    for plane in &mut picture.planes {
        plane.combine([&lighting, &specks], |value, [light, speck]| value * (1.0 + light) + speck);
    }
    picture.clamp();
    picture
}

/// Most colours in nature lie between orange and blue, and a few are vivid in any hue.
fn colour(rng: &mut StdRng, saturation: f32) -> [f32; 3] {
    if rng.random_bool(0.25 * f64::from(saturation)) {
        return [(); 3].map(|()| rng.random_range(-0.15_f32..1.1).clamp(0.0, 1.0));
    }
    let grey = rng.random_range(0.03..0.95);
    let (warmth, green) =
        (saturation * rng.random_range(-0.45..0.7), saturation * rng.random_range(-0.15..0.25));
    [warmth - green, green, -1.2 * warmth - green].map(|tint: f32| grey * (1.0 + tint).max(0.0))
}

/// Noise of standard deviation `spread`, whose strength goes as its scale to the `smoothness`.
pub fn clouds(rng: &mut StdRng, smoothness: f32, spread: f32) -> Plane {
    let mut sum = Plane::filled(1, 1, 0.0);
    for octave in (0..6).rev() {
        let (side, strength) = (SIDE >> octave, (smoothness * octave as f32).exp2());
        let place = |at: usize| at * sum.width() / side;
        let mut finer = Plane::from_fn(side, side, |x, y| sum.row(place(y))[place(x)]).blurred(0.9);
        finer.iter_mut().for_each(|value| *value += strength * rng.random_range(-1.0..1.0));
        sum = finer;
    }
    let gain =
        spread / (Plane::sum_of([&sum], |[value]| value * value) as f32 / sum.len() as f32).sqrt();
    sum.combine([], |value, []| value * gain);
    sum
}

/// What the leaves of one picture share.
struct Painting {
    /// Displacements across and down, which roughen the outlines.
    warp: [Plane; 2],
    textures: [Plane; 3],
}

impl Painting {
    /// Returns about the area that the leaf covers.
    fn drop_leaf(
        &self,
        picture: &mut Picture,
        radius: f32,
        colour: [f32; 3],
        opacity: f32,
        rng: &mut StdRng,
    ) -> f32 {
        let centre = [(); 2].map(|()| rng.random_range(-0.05..1.05) * SIDE as f32);
        // Scenes have more level and upright edges than chance would give.
        let angle =
            if rng.random_bool(0.3) { rng.random_range(0..4) as f32 / 4.0 } else { rng.random() };
        let (sin, cos) = (angle * TAU).sin_cos();
        let stretch = 1.0 + 4.0 * rng.random::<f32>().powi(4);
        let (long, short) = (radius * stretch, radius / stretch);
        let (boxy, roughness) = (rng.random_bool(0.35), rng.random_range(-0.5_f32..1.0).max(0.0));
        let feather = 1.0 + 0.5 * short * rng.random::<f32>().powi(6);
        let (shading, bulge) = (rng.random_range(0.0..0.3), rng.random_range(-0.1..0.4));
        let (texture, depth) =
            (&self.textures[rng.random_range(0..3)], 0.2 * rng.random::<f32>().powi(4));
        let stripes = if rng.random_bool(0.1) { rng.random_range(0.0..0.4) } else { 0.0 };
        let pitch = rng.random_range(0.2..2.2);

        let reach = long + short + feather + 4.0;
        let span = |centre: f32| (centre - reach) as usize..((centre + reach) as usize).min(SIDE);
        for y in span(centre[1]) {
            for x in span(centre[0]) {
                let index = y * SIDE + x;
                let dx = x as f32 - centre[0] + roughness * self.warp[0][index];
                let dy = y as f32 - centre[1] + roughness * self.warp[1][index];
                let (u, v) = ((dx * cos + dy * sin) / long, (dy * cos - dx * sin) / short);
                let square = u * u + v * v;
                let inside = match boxy {
                    true => ((1.0 - u.abs()) * long).min((1.0 - v.abs()) * short),
                    false => (1.0 - square.sqrt()) * short,
                };
                let alpha = opacity * (0.5 + inside / feather).min(1.0);
                if alpha > 0.0 {
                    let pattern = depth * texture[index] + stripes * (u * long * pitch).sin();
                    let light = 1.0 + shading * v - bulge * square.min(1.0) + pattern;
                    let under = picture.at(index);
                    picture.set(
                        index,
                        std::array::from_fn(|c| lerp(under[c], colour[c] * light, alpha)),
                    );
                }
            }
        }
        (3.0 * radius * radius).min((SIDE * SIDE) as f32 / 2.0)
    }
}
