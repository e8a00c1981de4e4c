//! Fits the arches to a person's own teeth, and keeps them on the skull and the jaw.
//!
//! The face's pose carries an arch from frame to frame. What is fitted is its place in the bone,
//! which hardly changes, so it can be filtered heavily and still not lag.

mod bite;
mod midline;

use glam::{Affine3A, Mat3, Vec2, Vec3};

use self::bite::Bite;
use self::midline::Midline;
use super::anatomy::Jaw;
use super::arch::Arch;
use crate::face::{Face, Mouth};
use crate::picture::Plane;
use crate::picture::temporal::Average;

/// From the chin to the usual middle of the lower biting edge, in millimetres.
const CHIN_TO_INCISORS: f32 = -38.0;
/// The biting plane rises towards the back.
const BITING_SLOPE: f32 = 0.2;
/// Landmarks are placed as if by a distant camera. A real one is near, and the teeth are nearest.
const NEARNESS: f32 = 1.08;
/// New teeth stand outside the old ones, as veneers do, so each arch is wider by this share.
const FULLNESS: [f32; 2] = [0.11, 0.05];
/// How far the lower incisors stand behind the upper ones.
const OVERJET: f32 = 2.5;
/// From the incisors back to the jaw's hinge.
const JAW_LENGTH: f32 = 90.0;
/// The chin also moves with the lips, so only this share of its way to the side counts.
const CHIN_SWAY: f32 = 0.6;
/// Seconds over which the colour of the person's own teeth is averaged.
const SHADE_TIME: f32 = 1.0;
/// Those over which the upper lip's place is, and the millimetres from there back to the teeth.
const LIP_TIME: f32 = 4.0;
const LIP_THICKNESS: f32 = 6.0;

/// One person's fit.
#[derive(Clone, Default)]
pub struct Fit {
    jaws: [(Midline, Bite); 2],
    shade: Average<[f32; 3]>,
    upper_lip: Average<[f32; 3]>,
}

/// An arch in front of the camera.
#[derive(Clone, Copy)]
pub struct Projection {
    /// From the arch's millimetres to those of the skull.
    pub in_skull: Affine3A,
    skull_to_cells: Affine3A,
}

impl Projection {
    /// Where a point of the arch lies among the mouth's cells.
    pub fn cell(&self, point: Vec3) -> Vec2 {
        self.skull_to_cells.transform_point3(self.in_skull.transform_point3(point)).truncate()
    }

    /// With `change` made to the arch first.
    pub fn after(self, change: Affine3A) -> Self {
        Self { in_skull: self.in_skull * change, ..self }
    }
}

/// A map of the picture, which leaves the depth as it is.
pub fn in_space(map: glam::Affine2) -> Affine3A {
    let axes =
        Mat3::from_cols(map.matrix2.x_axis.extend(0.0), map.matrix2.y_axis.extend(0.0), Vec3::Z);
    Affine3A::from_mat3_translation(axes, map.translation.extend(0.0))
}

impl Fit {
    /// The colour of the person's own teeth.
    pub fn shade(&self) -> Vec3 {
        self.shade.get().into()
    }

    /// Takes in a frame that comes `elapsed` seconds after the last, and places the arches in it.
    pub fn update(
        &mut self,
        arches: [&Arch; 2],
        face: &Face,
        mouth: &Mouth,
        elapsed: f32,
    ) -> [Projection; 2] {
        let skull_to_cells = in_space(mouth.placement.inverse()) * face.pose.skull;
        let luma = mouth.colour.luma();
        let [upper, lower] = &mouth.enamel;
        let sum = |plane| {
            Plane::sum_of([plane, upper, lower], |[value, upper, lower]| value * (upper + lower))
                as f32
        };
        let area = upper.sum() + lower.sum() + 1e-3;
        self.shade.update(
            mouth.colour.planes.each_ref().map(|plane| sum(plane) / area),
            area,
            elapsed,
            SHADE_TIME,
        );
        self.upper_lip.update(face.pose.upper_lip.into(), 1.0, elapsed, LIP_TIME);
        let mut in_bone = upper_jaw(self.upper_lip.get().into());
        Jaw::BOTH.map(|jaw| {
            let ((midline, bite), arch) = (&mut self.jaws[jaw as usize], arches[jaw as usize]);
            if jaw == Jaw::Lower {
                in_bone *= lower_jaw(face.pose.chin - in_bone.translation.x * Vec3::X);
            }
            let bone = Projection {
                in_skull: in_bone * Affine3A::from_scale(Vec3::splat(NEARNESS)),
                skull_to_cells,
            };
            midline.update(
                arch,
                bone.after(bite.placement()),
                (&luma, &mouth.enamel[jaw as usize]),
                elapsed,
            );

            let fuller = Vec3::splat(1.0 + FULLNESS[jaw as usize]).with_y(1.0);
            let centred = bone.after(midline.placement() * Affine3A::from_scale(fuller));
            bite.update(arch, centred, mouth, (elapsed, face.change));
            // The lower arch starts from the midline of the upper.
            in_bone *= midline.placement();
            centred.after(bite.placement())
        })
    }
}

/// A lip moves about, but on average it lies in front of the incisors.
fn upper_jaw(lip: Vec3) -> Affine3A {
    let sloped = Mat3::from_cols(Vec3::X, Vec3::Y, Vec3::Z - BITING_SLOPE * Vec3::Y);
    Affine3A::from_mat3_translation(sloped, Vec3::new(lip.x, 0.0, lip.z + LIP_THICKNESS))
}

/// Turns an arch over, and swings it down with the chin.
fn lower_jaw(chin: Vec3) -> Affine3A {
    let drop = chin.y + CHIN_TO_INCISORS;
    let turned = Mat3::from_rotation_x(drop.max(0.0) / JAW_LENGTH)
        * Mat3::from_diagonal(Vec3::new(-1.0, -1.0, 1.0));
    Affine3A::from_mat3_translation(turned, Vec3::new(CHIN_SWAY * chin.x, drop, OVERJET))
}
