//! How the middle of a face moved between two frames, by Lucas and Kanade's method. That is many
//! times more exact than landmarks are, but it drifts.

use glam::{Affine2, Mat2, Mat4, Vec2, Vec4};

use super::landmarks::Landmarks;
use super::pose::Pose;
use crate::maths::outer;
use crate::picture::{Plane, bilinear};

/// The template lies over the nose and the cheeks. Its middle and its step are in millimetres.
const MIDDLE: Vec2 = Vec2::new(0.0, -45.0);
const STEP: f32 = 1.7;
const REACH: (i32, i32) = (17, 11);
const ROUNDS: usize = 4;
/// The difference, as a share of the mean luma, at which a sample counts for half.
const OUTLIER: f32 = 0.03;
/// Holds the motion to that of the landmarks where the template has no detail.
const DAMPING: f32 = 1e-3;

/// A face's luma, smoothed for its gradients.
pub struct Luma {
    plane: Plane,
    from_camera: Affine2,
}

/// What the next frame is compared with.
pub struct Template {
    /// From the template's millimetres.
    placement: Affine2,
    values: Vec<f32>,
    /// How each value changes with a shift across and down, a growth and a turn.
    jacobians: Vec<Vec4>,
}

fn places() -> impl Iterator<Item = Vec2> {
    (-REACH.1..=REACH.1)
        .flat_map(|y| (-REACH.0..=REACH.0).map(move |x| STEP * Vec2::new(x as f32, y as f32)))
}

impl Luma {
    pub fn of(landmarks: &Landmarks) -> Self {
        Self {
            plane: landmarks.crop.luma().blurred(0.9),
            from_camera: landmarks.placement.inverse(),
        }
    }

    /// Over their mean, so that exposure has no say.
    fn samples(&self, placement: Affine2) -> Vec<f32> {
        let to_plane = self.from_camera * placement;
        let mut values: Vec<_> = places()
            .map(|place| bilinear([&self.plane], to_plane.transform_point2(place))[0])
            .collect();
        let mean = values.iter().sum::<f32>().max(0.0) / values.len() as f32 + 1e-3;
        values.iter_mut().for_each(|value| *value /= mean);
        values
    }
}

impl Template {
    pub fn new(luma: &Luma, pose: &Pose) -> Self {
        let placement = pose.upright_at(pose.incisors()) * Affine2::from_translation(MIDDLE);
        let values = luma.samples(placement);
        let width = 2 * REACH.0 as usize + 1;
        let [across, down] =
            Plane::from_fn(width, values.len() / width, |x, y| values[y * width + x]).gradients();
        let jacobian = |(index, place): (usize, Vec2)| {
            let slope = Vec2::new(across[index], down[index]) / STEP;
            Vec4::new(slope.x, slope.y, slope.dot(place), slope.dot(place.perp()))
        };
        Self { placement, jacobians: places().enumerate().map(jacobian).collect(), values }
    }

    /// Refines a `guess` of the motion from the template's frame to that of `luma`.
    pub fn motion(&self, luma: &Luma, guess: Affine2) -> Affine2 {
        let mut placement = guess * self.placement;
        for _ in 0..ROUNDS {
            let lever = (STEP * REACH.0 as f32).powi(2);
            let (mut normal, mut sum) =
                (Mat4::from_diagonal(DAMPING * Vec4::new(1.0, 1.0, lever, lever)), Vec4::ZERO);
            for ((now, before), &jacobian) in
                luma.samples(placement).iter().zip(&self.values).zip(&self.jacobians)
            {
                let weighted = jacobian / (1.0 + ((now - before) / OUTLIER).powi(2));
                normal += outer(weighted, jacobian);
                sum += weighted * (now - before);
            }
            let [x, y, growth, turn] = (normal.inverse() * sum).to_array();
            let axis = Vec2::new(1.0 + growth, turn);
            placement *=
                Affine2::from_mat2_translation(Mat2::from_cols(axis, axis.perp()), Vec2::new(x, y))
                    .inverse();
        }
        Some(placement * self.placement.inverse()).filter(Affine2::is_finite).unwrap_or(guess)
    }
}
