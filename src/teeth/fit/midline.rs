//! An arch's midline and width: those at which its contacts fall on the grooves between the
//! person's own teeth. Where the picture is too soft to show any, they stay those of the face.

use glam::{Affine3A, Vec2, Vec3};

use super::Projection;
use crate::face::CELL;
use crate::picture::temporal::Average;
use crate::picture::{Plane, bilinear};
use crate::teeth::arch::Arch;

/// How far people differ: in the midline, in millimetres, and in the width, as a share.
const DEVIATIONS: Vec2 = Vec2::new(1.3, 0.045);
/// The points of each that are tried. They reach three deviations to either side.
const POINTS: (usize, usize) = (33, 13);
/// Contacts deeper in the mouth than this many millimetres are too foreshortened to count.
const DEEPEST: f32 = 11.0;
/// A groove this much darker than its teeth, in logarithms, counts for half of the clearest.
const FAINT: f32 = 0.03;
/// The log likelihood of the clearest groove on a contact.
const SUPPORT: f32 = 2.5;
/// Time constants, in seconds. The midline also takes up the errors of the head's pose.
const MIDLINE_TIME: f32 = 0.5;
const WIDTH_TIME: f32 = 4.0;

#[derive(Clone, Default)]
pub struct Midline {
    log_likelihood: Average<Plane>,
    offset: f32,
    widening: Average<f32>,
}

/// The offset and the widening at a point of the grid, in deviations.
fn candidate(x: usize, y: usize) -> Vec2 {
    6.0 * Vec2::new(x as f32 / (POINTS.0 - 1) as f32, y as f32 / (POINTS.1 - 1) as f32) - 3.0
}

impl Midline {
    pub fn placement(&self) -> Affine3A {
        let width = 1.0 + self.widening.get();
        Affine3A::from_translation(self.offset * Vec3::X)
            * Affine3A::from_scale(Vec3::new(width, 1.0, width))
    }

    pub fn update(
        &mut self,
        arch: &Arch,
        projection: Projection,
        (luma, enamel): (&Plane, &Plane),
        elapsed: f32,
    ) {
        let grooves = grooves(luma, enamel);
        let front = arch.contacts.iter().filter(|contact| contact.z < DEEPEST);
        // A contact's column, and how that moves with the offset and the widening.
        let moves: Vec<_> = front
            .map(|&contact| {
                let column = projection.cell(contact).x;
                (
                    column,
                    DEVIATIONS
                        * (Vec2::new(
                            projection.cell(contact + Vec3::X).x,
                            projection.cell(contact + contact.with_y(0.0)).x,
                        ) - column),
                )
            })
            .collect();
        let measured = Plane::from_fn(POINTS.0, POINTS.1, |x, y| {
            let depth = |(column, slopes): &(f32, Vec2)| {
                bilinear([&grooves], Vec2::new(column + slopes.dot(candidate(x, y)), 0.0))[0]
            };
            SUPPORT * moves.iter().map(depth).sum::<f32>()
        });
        // A sliver of teeth counts for far less than a full view.
        let weight = (enamel.sum() * CELL * CELL / 300.0).min(1.0).powi(2) + 1e-6;
        self.log_likelihood.update(measured, weight, elapsed, MIDLINE_TIME);

        let (mut sum, mut total) = (Vec2::ZERO, 0.0);
        for (index, log_likelihood) in
            self.log_likelihood.value.iter().flat_map(|plane| plane.iter().enumerate())
        {
            let candidate = candidate(index % POINTS.0, index / POINTS.0);
            let posterior = (log_likelihood - 0.5 * candidate.length_squared()).exp();
            (sum, total) = (sum + posterior * candidate, total + posterior);
        }
        let mean = DEVIATIONS * sum / total;
        self.offset = mean.x;
        self.widening.update(mean.y, weight, elapsed, WIDTH_TIME);
    }
}

/// For each column, from -1 to 1: how much darker the teeth are there than on either side.
fn grooves(luma: &Plane, enamel: &Plane) -> Plane {
    // The blur carries the weight across the grooves, which may not be enamel themselves.
    let weights = enamel.blurred(1.2);
    let mut lit = luma.clone();
    lit.combine([&weights], |luma, [weight]| luma.max(0.0) * weight);
    let (mut level, height) = (lit.column_sums(), weights.column_sums());
    level.combine([&height], |sum, [height]| sum / (height + 1e-3) + 0.02);
    let mut grooves = level.logarithms();
    grooves.combine([&grooves.blurred(2.0), &height], |level, [around, height]| {
        (around - level) / ((around - level).abs() + FAINT) * height / (height + 3.0)
    });
    grooves
}
