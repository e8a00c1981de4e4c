//! Where the skull and the jaw are, from the landmarks that expressions move least.

use glam::{Affine2, Affine3A, Mat3, Vec2, Vec3};

use super::landmarks::EYE_CORNERS;

/// Landmarks that mirror each other: the eyes' corners, the temples and the cheekbones.
const PAIRS: [[usize; 2]; 7] =
    [EYE_CORNERS, [133, 362], [21, 251], [162, 389], [127, 356], [234, 454], [116, 345]];
/// The sum of the distances within those pairs on an average adult, in millimetres.
const PAIRS_APART: f32 = 826.0;
const FOREHEAD: [usize; 3] = [10, 151, 9];
/// Its bridge, its base and the wings on each side.
const NOSE: [usize; 6] = [6, 195, 2, 94, 98, 327];
/// Its middle, from the outer edge to the inner.
const UPPER_LIP: [usize; 4] = [0, 11, 12, 13];
const CHIN: [usize; 4] = [200, 199, 175, 152];
/// From the middle of the nose's landmarks to the usual middle of the upper biting edge.
const NOSE_TO_INCISORS: Vec3 = Vec3::new(0.0, 41.0, 5.0);

#[derive(Clone, Copy)]
pub struct Pose {
    /// From millimetres in the skull, with the origin at the usual middle of the upper biting edge.
    pub skull: Affine3A,
    /// Pixels in a millimetre.
    pub scale: f32,
    /// In the skull's millimetres.
    pub chin: Vec3,
    pub upper_lip: Vec3,
}

/// The landmarks that a pose depends on.
pub fn bony_landmarks() -> impl Iterator<Item = usize> {
    PAIRS.into_iter().flatten().chain(FOREHEAD).chain(NOSE)
}

impl Pose {
    pub fn of(points: &[Vec3]) -> Self {
        let mean = |indices: &[usize]| {
            indices.iter().map(|&index| points[index]).sum::<Vec3>() / indices.len() as f32
        };
        let across: Vec3 = PAIRS.iter().map(|&[left, right]| points[right] - points[left]).sum();
        let (nose, right) = (mean(&NOSE), across.normalize_or(Vec3::X));
        let down =
            (points[2] - mean(&FOREHEAD)).reject_from_normalized(right).normalize_or(Vec3::Y);
        let scale = (across.length() / PAIRS_APART).max(1e-3);
        let axes = Mat3::from_cols(right, down, right.cross(down)) * scale;
        let skull = Affine3A::from_mat3_translation(axes, nose + axes * NOSE_TO_INCISORS);
        let [chin, upper_lip] =
            [mean(&CHIN), mean(&UPPER_LIP)].map(|point| skull.inverse().transform_point3(point));
        Self { skull, scale, chin, upper_lip }
    }

    /// From millimetres in the picture, turned with the head, with the origin at `centre`.
    pub fn upright_at(&self, centre: Vec2) -> Affine2 {
        let angle = self.skull.matrix3.x_axis.truncate().to_angle();
        Affine2::from_scale_angle_translation(Vec2::splat(self.scale), angle, centre)
    }

    pub fn incisors(&self) -> Vec2 {
        self.skull.translation.truncate()
    }
}
