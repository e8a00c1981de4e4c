//! An arch's height, tilt and crown length: an iterated Kalman filter on the outline of the
//! person's own teeth. An edge that a lip hides is known only to lie behind it.

use glam::{Affine3A, Mat3, Mat4, Vec2, Vec3, Vec4};

use super::Projection;
use crate::face::{CELL, Mouth};
use crate::maths::outer;
use crate::picture::{Plane, bilinear};
use crate::teeth::anatomy::Jaw;
use crate::teeth::arch::Arch;

/// The state is the biting plane's height in millimetres, its slopes to the side and to the back,
/// and the share by which the crowns are longer. People differ by these, in each jaw.
const DEVIATIONS: [Vec4; 2] =
    [Vec4::new(3.0, 0.025, 0.1, 0.035), Vec4::new(5.0, 0.035, 0.14, 0.03)];
/// The share of that variance which comes back in a second, and with a square millimetre of
/// change in the face, since landmarks are not quite fixed to the bone.
const DRIFT: f32 = 0.006;
const UPSET: f32 = 0.04;
/// How far each part of the state takes part in that. Crowns do not grow.
const MOBILITY: Vec4 = Vec4::new(1.0, 0.7, 0.7, 0.1);
/// Millimetres by which an old edge differs from a new one that fits.
const CROOKEDNESS: f32 = 0.8;
/// The residual that counts for half, in each round. It starts wide, to find an edge that moved.
const OUTLIERS: [f32; 5] = [8.0, 4.0, 2.0, 1.2, 1.2];
/// An old tooth that sticks out counts this many times more than a new one that does.
const COVERING: f32 = 2.5;
/// The depth in the mouth, in millimetres, at which an edge counts for half, since it is dark.
const DIM: f32 = 14.0;

#[derive(Clone, Default)]
pub struct Bite {
    state: Vec4,
    /// `None` before the first frame.
    covariance: Option<Mat4>,
}

/// What the picture says about one point of the arch.
struct Probe {
    /// How its height in the picture changes with the state.
    jacobian: Vec4,
    /// Its height at a state of zero, the least that covers the old tooth, and the most that
    /// stays off what is beyond it. They are millimetres away from the tooth's middle.
    height: f32,
    bounds: [f32; 2],
    weight: f32,
}

impl Bite {
    pub fn placement(&self) -> Affine3A {
        let [height, sideways, backwards, longer] = self.state.to_array();
        let axes = Mat3::from_cols(
            Vec3::X + sideways * Vec3::Y,
            (1.0 + longer) * Vec3::Y,
            Vec3::Z + backwards * Vec3::Y,
        );
        Affine3A::from_mat3_translation(axes, height * Vec3::Y)
    }

    pub fn update(
        &mut self,
        arch: &Arch,
        projection: Projection,
        mouth: &Mouth,
        (elapsed, change): (f32, f32),
    ) {
        let deviations = DEVIATIONS[arch.jaw as usize];
        let forgotten = MOBILITY * (1.0 - (-DRIFT * elapsed - UPSET * change * change).exp());
        let covariance =
            self.covariance.map_or(Mat4::from_diagonal(deviations * deviations), |covariance| {
                let kept = Mat4::from_diagonal((1.0 - forgotten).powf(0.5));
                kept * covariance * kept + Mat4::from_diagonal(forgotten * deviations * deviations)
            });
        let (prior, precision, probes) =
            (self.state, covariance.inverse(), probes(arch, projection, mouth));
        for outlier in OUTLIERS {
            let (mut normal, mut sum) = (precision, precision * (prior - self.state));
            for probe in &probes {
                let height = probe.height + probe.jacobian.dot(self.state);
                let residual = height.min(probe.bounds[1]).max(probe.bounds[0]) - height;
                // Well within its bounds, a point is free.
                let slack = (height - probe.bounds[0]).min(probe.bounds[1] - height).max(0.0);
                let weight = probe.weight * if residual > 0.0 { COVERING } else { 1.0 }
                    / (CROOKEDNESS.powi(2)
                        * (1.0 + (residual / outlier).powi(2))
                        * (1.0 + (4.0 * slack).powi(4)));
                normal += outer(weight * probe.jacobian, probe.jacobian);
                sum += weight * residual * probe.jacobian;
            }
            self.state =
                (self.state + normal.inverse() * sum).clamp(-3.5 * deviations, 3.5 * deviations);
            self.covariance = Some(normal.inverse());
        }
    }
}

fn probes(arch: &Arch, projection: Projection, mouth: &Mouth) -> Vec<Probe> {
    let (own, mut past_edge) = (&mouth.enamel[arch.jaw as usize], mouth.cavity.clone());
    // Lower teeth may go on behind the upper ones, but not the other way round.
    if arch.jaw == Jaw::Upper {
        past_edge.combine([&mouth.enamel[1]], |cavity, [lower]| cavity + lower);
    }
    let biting = if arch.jaw == Jaw::Upper { 1.0 } else { -1.0 };
    let edges = arch.edges.iter().map(|point| (*point, &past_edge, biting));
    let zeniths = arch.zeniths.iter().map(|point| (*point, &mouth.gum, -biting));
    let probe = |(point, beyond, direction): (Vec3, &Plane, f32)| {
        let cell = projection.cell(point);
        let (bounds, confidence) = bounds([own, beyond], cell.x, direction);
        let slope = direction * CELL * (projection.cell(point + Vec3::Y).y - cell.y);
        Probe {
            jacobian: slope * Vec4::new(1.0, point.x, point.z, point.y),
            height: direction * CELL * cell.y,
            bounds,
            weight: confidence / (1.0 + (point.z / DIM).powi(4)),
        }
    };
    edges.chain(zeniths).map(probe).collect()
}

/// Going down a column, or up it for a `direction` of -1: where the old tooth ends, where what is
/// beyond it begins, and how sure that is.
fn bounds(planes: [&Plane; 2], column: f32, direction: f32) -> ([f32; 2], f32) {
    const LEVEL: f32 = 0.45;
    let rows = planes[0].height();
    let first = if direction > 0.0 { 0.5 } else { 0.5 - rows as f32 };
    let values: Vec<_> = (0..rows)
        .map(|step| bilinear(planes, Vec2::new(column, direction * (first + step as f32))))
        .collect();
    let crossing = |step: usize, part: usize| {
        let (before, after) = (values[step][part], values[step + 1][part]);
        CELL * (first + step as f32 + (LEVEL - before) / (after - before))
    };
    let peak = |part: usize| values.iter().map(|pair| pair[part]).fold(0.0, f32::max);
    let middle = values.iter().position(|pair| pair[0] == peak(0) && pair[0] > LEVEL);
    let end =
        middle.and_then(|middle| (middle..rows - 1).find(|&step| values[step + 1][0] <= LEVEL));
    let start = (middle.unwrap_or(0)..rows - 1)
        .find(|&step| values[step][1] <= LEVEL && values[step + 1][1] > LEVEL);
    let low = end.map_or(f32::MIN, |step| crossing(step, 0));
    let high = start.map_or(f32::MAX, |step| crossing(step, 1)).max(low);
    // A dark column may still have a tooth in it, so it counts for little.
    ([low, high], if middle.is_some() { 2.0 * (peak(0) - LEVEL) } else { 0.1 * peak(1) })
}
