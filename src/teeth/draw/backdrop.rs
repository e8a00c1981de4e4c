//! What shows where an old tooth was and no new one is: the gum or the dark that lies nearest.

use glam::{Affine2, Vec3};

use super::light::Light;
use crate::face::Mouth;
use crate::maths::{lerp, smoothstep};
use crate::picture::{Picture, Plane, warp};
use crate::teeth::arch::ENAMEL;

/// In cells: how far colours are carried, and the blur that widens the old teeth by their glow.
const SPREAD: f32 = 1.6;
const GLOW: f32 = 1.0;
/// For where the picture has neither nearby, under a white light, and the weight that they have.
const GUM: Vec3 = Vec3::new(0.7, 0.43, 0.4);
const DARK: Vec3 = Vec3::new(0.24, 0.11, 0.09);
const GUESS: f32 = 0.04;

pub struct Backdrop {
    /// Sums of the colours nearby, as under a white light, and of their weights.
    sums: Picture,
    weights: Plane,
    /// From 0 to 1: what must be covered.
    pub old_teeth: Plane,
}

pub struct Warped([Plane; 4]);

impl Backdrop {
    pub fn measure(mouth: &Mouth, light: &Light) -> Self {
        let presence = &light.presence;
        let replaced = |x: usize, y: usize| {
            (0..2).map(|jaw| mouth.enamel[jaw].row(y)[x] * presence[jaw][x]).sum()
        };
        let mut old_teeth =
            Plane::from_fn(mouth.gum.width(), mouth.gum.height(), replaced).blurred(GLOW);
        let mut weights = mouth.cavity.clone();
        weights.combine([&mouth.gum, &old_teeth], |cavity, [gum, old]| {
            ((cavity + gum) * (1.0 - old)).powi(3)
        });
        old_teeth.combine([], |old, []| smoothstep(old, 0.1, 0.4));
        // The look puts the shot's light back, as it does on the teeth.
        let to_white = ENAMEL / light.enamel.max(Vec3::splat(0.03));
        let sums = Picture::from_planes(|channel| {
            let (mut sums, gain) = (weights.clone(), to_white[channel]);
            sums.combine([&mouth.colour.planes[channel]], |weight, [value]| {
                weight * (gain * value).min(1.0)
            });
            sums.blurred(SPREAD)
        });
        Self { sums, weights: weights.blurred(SPREAD), old_teeth }
    }

    pub fn warped(&self, to_cells: Affine2, size: (usize, usize)) -> Warped {
        let [red, green, blue] = &self.sums.planes;
        Warped(warp([red, green, blue, &self.weights], to_cells, size))
    }
}

impl Warped {
    /// `gum` is the share of each pixel that the new arches have gum in.
    pub fn with_gums(self, gum: &Plane) -> Picture {
        let [red, green, blue, weights] = self.0;
        let mut planes = [red, green, blue];
        for (channel, plane) in planes.iter_mut().enumerate() {
            let (dark, pink) = (DARK[channel], GUM[channel]);
            plane.combine([&weights, gum], |sum, [weight, gum]| {
                (sum + GUESS * lerp(dark, pink, (2.0 * gum).min(1.0))) / (weight + GUESS)
            });
        }
        Picture { planes }
    }
}
