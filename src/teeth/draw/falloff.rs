//! How the light falls off along each arch, as the old teeth show it.

use glam::Vec3;

use super::presence::without_dips;
use crate::face::Mouth;
use crate::maths::{at_least, smoothstep};
use crate::picture::{Picture, Plane};
use crate::teeth::arch::ENAMEL;

/// In cells. It is about half a tooth, so the old grooves and stains leave no trace.
const BLUR: f32 = 4.0;
/// The weight that a column has with no teeth in it.
const NONE: f32 = 0.002;

/// What a channel that the camera clipped is taken to have been, over white.
const CLIPPED: f32 = 0.15;

pub struct Falloff {
    /// For each jaw, a gain for each column of cells. They bring the new teeth to the old ones'
    /// colour, over `overall`.
    pub gains: [Picture; 2],
    /// What the shot's light and the person's own shade do to the teeth in front.
    pub overall: Vec3,
    /// The colour of the old teeth where they are brightest.
    pub shade: Vec3,
}

impl Falloff {
    /// `drawn` has the colours of each new arch, times the share of a cell that it covers, and
    /// then that share.
    pub fn measure(mouth: &Mouth, drawn: &[[Plane; 4]; 2]) -> Self {
        let luma = mouth.colour.luma();
        let along = |plane: &Plane| plane.column_sums().blurred(BLUR);
        let mut shade = Vec3::ZERO;
        let mut gains = [0, 1].map(|jaw| {
            let weights = core_weights(&mouth.enamel[jaw], &luma);
            let weighted = |plane: &Plane| {
                let mut products = plane.clone();
                products.combine([&weights], |value, [weight]| at_least(value, 0.0) * weight);
                along(&products)
            };
            let (total, covered) = (along(&weights), weighted(&drawn[jaw][3]));
            Picture::from_planes(|channel| {
                let mut old = weighted(&unclipped(&mouth.colour.planes[channel]));
                old.combine([&total], |sum, [total]| sum / (total + NONE));
                shade[channel] = shade[channel].max(old.range().1);
                let mut gains = without_dips(&old);
                let body = ENAMEL[channel];
                gains
                    .combine([&weighted(&drawn[jaw][channel]), &covered], |old, [new, covered]| {
                        old * (covered + NONE) / (new + NONE * body)
                    });
                gains
            })
        });
        let overall = Vec3::from([0, 1, 2].map(|channel| {
            let highest =
                gains.iter().map(|gains| gains.planes[channel].range().1).fold(0.03, f32::max);
            gains
                .iter_mut()
                .for_each(|gains| gains.planes[channel].combine([], |gain, []| gain / highest));
            highest
        }));
        Self { gains, overall, shade }
    }
}

/// Otherwise the shadows of overexposed teeth would lack that channel. HDR goes past white unclipped.
fn unclipped(plane: &Plane) -> Plane {
    let mut plane = plane.clone();
    plane.combine([], |value, []| {
        value + CLIPPED * smoothstep(value, 0.95, 1.0) * smoothstep(value, 1.2, 1.05)
    });
    plane
}

/// The rim of a tooth is mixed with the dark around it, so in each column the brightest enamel
/// counts most. All columns with teeth in them count about alike.
fn core_weights(enamel: &Plane, luma: &Plane) -> Plane {
    let mut certain = enamel.clone();
    certain.combine([], |probability, []| probability.powi(4));
    let mut weights = certain.clone();
    weights.combine([luma], |certain, [luma]| certain * (at_least(luma, 0.0) + 0.02).powi(4));
    let mut scales = certain.column_sums();
    scales.combine([&weights.column_sums()], |height, [sum]| {
        height / ((1.0 + height) * (sum + 1e-12))
    });
    for row in weights.chunks_mut(enamel.width()) {
        row.iter_mut().zip(scales.iter()).for_each(|(weight, scale)| *weight *= scale);
    }
    weights
}
