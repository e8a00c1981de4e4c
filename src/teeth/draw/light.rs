//! How far into the mouth the light reaches, as the old teeth show. Where none of them can be seen,
//! in a dark corner or behind the tongue, no new one is drawn either.

use glam::Vec3;

use crate::face::{Mouth, extremes};
use crate::maths::smoothstep;
use crate::picture::{LUMA, Plane};
use crate::teeth::arch::Arch;
use crate::teeth::fit::View;

/// Cells. The blur of the light is wider than a groove, so the old grooves leave no trace.
const LIGHT_BLUR: f32 = 3.0;
const PRESENCE_BLUR: f32 = 1.0;
/// The heights of old enamel in a column, in cells, at which an arch begins to show, and does.
const SHOWING: (f32, f32) = (0.35, 1.1);
/// Cells from the last point on an arch's biting edge to its end.
const OVERHANG: f32 = 3.0;

/// The planes are one row of cells, for each jaw.
pub struct Light {
    /// From 0 to 1 on the brightest teeth.
    pub level: [Plane; 2],
    pub presence: [Plane; 2],
    /// The colour of the old teeth at a level of 1.
    pub enamel: Vec3,
}

impl Light {
    /// Returns `None` if no old teeth show.
    pub fn measure(mouth: &Mouth, arches: [(&Arch, View); 2]) -> Option<Self> {
        let presence = [0, 1].map(|jaw| {
            // A lab's design may be of the front teeth alone. The others then stay as they are.
            let (arch, view) = arches[jaw];
            let (first, last) = extremes(arch.edges.iter().map(|point| view.cell(*point)));
            let heights = without_dips(mouth.enamel[jaw].column_sums().blurred(PRESENCE_BLUR));
            Plane::from_fn(heights.width(), 1, |x, _| {
                let beyond = (first.x - x as f32).max(x as f32 + 1.0 - last.x);
                smoothstep(heights[x], SHOWING.0, SHOWING.1)
                    * smoothstep(beyond, OVERHANG + 1.0, OVERHANG - 1.0)
            })
        });
        if presence.iter().all(|presence| presence.sum() == 0.0) {
            return None;
        }

        let (luma, mut colour) = (mouth.colour.luma(), Vec3::ZERO);
        let mut level = mouth.enamel.clone().map(|mut weights| {
            // The rim of a tooth is mixed with what is around it.
            weights.combine([], |weight, []| weight.powi(4));
            let sum = |plane| {
                Plane::sum_of([plane, &weights], |[value, weight]| value.max(0.0) * weight) as f32
            };
            colour += Vec3::from(mouth.colour.planes.each_ref().map(sum));
            let mut lit = luma.clone();
            lit.combine([&weights], |luma, [weight]| luma.max(0.0) * weight);
            let mut level = lit.column_sums().blurred(LIGHT_BLUR);
            level.combine([&weights.column_sums().blurred(LIGHT_BLUR)], |sum, [weight]| {
                sum / (weight + 0.01)
            });
            without_dips(level)
        });
        let brightest = level.iter().map(|level| level.range().1).fold(1e-3, f32::max);
        level.iter_mut().for_each(|level| level.combine([], |level, []| level / brightest));
        let colour = colour + 1e-6;
        Some(Self { level, presence, enamel: colour * brightest / colour.dot(LUMA.into()) })
    }
}

/// A row that only rises to its peak and then falls. So a gap or a dark tooth gets a new one.
fn without_dips(mut row: Plane) -> Plane {
    let (mut from_left, mut peak) = (row.clone(), 0.0_f32);
    for value in from_left.iter_mut() {
        peak = peak.max(*value);
        *value = peak;
    }
    peak = 0.0;
    for (value, from_left) in row.iter_mut().zip(from_left.iter()).rev() {
        peak = peak.max(*value);
        *value = peak.min(*from_left);
    }
    row
}
