//! What shows where an old tooth was and no new one is: the gum or the dark that lies nearest.

use glam::{Affine2, Vec3};

use crate::face::Mouth;
use crate::maths::{at_most, lerp, smoothstep};
use crate::picture::{Picture, Plane, warp};

/// In cells: how far colours are carried, and the blur that widens the old teeth by their glow.
const SPREAD: f32 = 1.6;
const GLOW: f32 = 1.0;
/// For a picture that shows neither, under a white light.
const GUM: Vec3 = Vec3::new(0.72, 0.44, 0.38);
const DARK: Vec3 = Vec3::new(0.24, 0.11, 0.09);
/// The weight of such a guess against the colours nearby, and in cells against all of the gum.
const GUESS: (f32, f32) = (0.04, 8.0);

pub struct Backdrop {
    /// Sums of the colours nearby, and of their weights, at each pixel.
    sums: Picture,
    weights: Plane,
    /// The sum of the gum's colours, and of their weights.
    gum: (Vec3, f32),
    /// From 0 to 1: what must be covered.
    pub old_teeth: Plane,
}

impl Backdrop {
    /// `presence` says where each arch is replaced. The result has this `size`, in pixels.
    pub fn measure(
        mouth: &Mouth,
        presence: &[Plane; 2],
        to_cells: Affine2,
        size: (usize, usize),
    ) -> Self {
        let mut old_teeth = mouth.enamel[0].clone();
        old_teeth
            .combine([&presence[0], &mouth.enamel[1], &presence[1]], |upper, [a, lower, b]| {
                upper * a + lower * b
            });
        let mut old_teeth = old_teeth.blurred(GLOW);
        let mut weights = mouth.cavity.clone();
        weights.combine([&mouth.gum, &old_teeth], |cavity, [gum, old]| {
            ((cavity + gum) * (1.0 - old)).powi(3)
        });
        old_teeth.combine([], |old, []| smoothstep(old, 0.1, 0.4));
        let [red, green, blue] = mouth.colour.planes.clone().map(|mut sums| {
            sums.combine([&weights], |value, [weight]| weight * value);
            sums.blurred(SPREAD)
        });
        let of_gum = |plane| {
            Plane::sum_of([plane, &mouth.gum], |[value, gum]| value * gum * gum * gum) as f32
        };
        let gum = (
            Vec3::from(mouth.colour.planes.each_ref().map(of_gum)),
            Plane::sum_of([&mouth.gum], |[gum]| gum * gum * gum) as f32,
        );
        let [red, green, blue, weights, old_teeth] =
            warp([&red, &green, &blue, &weights.blurred(SPREAD), &old_teeth], to_cells, size);
        Self { sums: Picture { planes: [red, green, blue] }, weights, gum, old_teeth }
    }

    /// With the `light` taken out, since the look puts it back. `gum` is the share of each pixel
    /// in which the new arches have gum.
    pub fn colour(&self, gum: &Plane, light: Vec3) -> Picture {
        let usual_gum = (self.gum.0 / light + GUESS.1 * GUM) / (self.gum.1 + GUESS.1);
        Picture::from_planes(|channel| {
            let (mut plane, dark, pink, gain) = (
                self.sums.planes[channel].clone(),
                DARK[channel],
                usual_gum[channel],
                light[channel].recip(),
            );
            plane.combine([&self.weights, gum], |sum, [weight, gum]| {
                at_most(
                    (gain * sum + GUESS.0 * lerp(dark, pink, at_most(2.0 * gum, 1.0)))
                        / (weight + GUESS.0),
                    1.0,
                )
            });
            plane
        })
    }
}
