//! One face from frame to frame: steady, and without lag.
//!
//! Optical flow carries the last landmarks on to the new frame, and the network's are mixed in.
//! So only the network's noise is smoothed, and not the head's motion.

use glam::{Affine2, Vec2, Vec3};

use super::camera::{Camera, Square};
use super::flow::{Luma, Template};
use super::landmarks::{INNER_LIPS, LandmarkNetwork, Landmarks, OUTER_LIPS, square_around};
use super::pose::{Pose, bony_landmarks};
use crate::maths::{lerp, smoothstep};

/// Seconds in which the network's landmarks take over while they agree with the flow.
const SKULL_TIME: f32 = 0.4;
const LIPS_TIME: f32 = 0.1;
/// Millimetres between the two that are surely noise, and that are surely a real change.
const SKULL_CHANGE: (f32, f32) = (0.7, 3.5);
const LIPS_CHANGE: (f32, f32) = (0.3, 1.0);
/// The network looks again if the face was this share of its square from where it was expected.
const OFF_CENTRE: f32 = 0.06;
const MAX_LOOKS: usize = 3;

/// Millimetres between the lips at which a mouth is surely shut, and surely open.
const PARTING: (f32, f32) = (0.9, 1.8);

#[derive(Clone)]
pub struct Face {
    /// Stays the same for as long as the face is followed.
    pub id: u64,
    pub pose: Pose,
    /// The inner edges of the upper and the lower lip, each from corner to corner.
    pub lips: [[Vec2; 11]; 2],
    /// The outer edge of the lips.
    pub outline: [Vec2; 20],
    /// Millimetres by which the face has changed since the last frame, other than by gliding.
    pub change: f32,
}

impl Face {
    /// From 0 for a shut mouth to 1.
    pub fn parting(&self) -> f32 {
        let ([upper, lower], down) =
            (self.lips, self.pose.upright_at(Vec2::ZERO).matrix2.y_axis.normalize());
        let gap = (3..8).map(|at| (lower[at] - upper[at]).dot(down)).fold(0.0, f32::max);
        smoothstep(gap / self.pose.scale, PARTING.0, PARTING.1)
    }
}

pub struct FaceTrack {
    pub face: Face,
    points: Vec<Vec3>,
    template: Template,
    /// The last step, in pixels.
    velocity: Vec2,
}

/// The network is most exact on a face in the middle of its square.
fn centred(network: &LandmarkNetwork, camera: &Camera, mut square: Square) -> Option<Landmarks> {
    let mut found = None;
    for _ in 0..MAX_LOOKS {
        let next = square_around(&found.insert(network.locate(camera, square)?).points);
        let error = next.centre.distance(square.centre) + 0.5 * (next.side - square.side).abs();
        if error < OFF_CENTRE * next.side {
            break;
        }
        square = next;
    }
    found
}

impl FaceTrack {
    pub fn start(
        id: u64,
        network: &LandmarkNetwork,
        camera: &Camera,
        detected: Square,
    ) -> Option<Self> {
        let found =
            centred(network, camera, square_around(&network.locate(camera, detected)?.points))?;
        Some(Self::of(id, &Luma::of(&found), found.points, Vec2::ZERO, 0.0))
    }

    fn of(id: u64, luma: &Luma, points: Vec<Vec3>, velocity: Vec2, change: f32) -> Self {
        let (pose, inner) = (Pose::of(&points), INNER_LIPS.map(|index| points[index].truncate()));
        let upper = std::array::from_fn(|at| inner[if at % 10 == 0 { at } else { 10 + at }]);
        let outline = OUTER_LIPS.map(|index| points[index].truncate());
        let face =
            Face { id, pose, outline, lips: [upper, std::array::from_fn(|at| inner[at])], change };
        Self { face, points, template: Template::new(luma, &pose), velocity }
    }

    pub fn square(&self) -> Square {
        square_around(&self.points)
    }

    /// The same face `elapsed` seconds later, unless it has gone.
    pub fn follow(&self, network: &LandmarkNetwork, camera: &Camera, elapsed: f32) -> Option<Self> {
        let square = self.square();
        let found =
            centred(network, camera, Square { centre: square.centre + self.velocity, ..square })?;
        let (luma, pose, before) = (Luma::of(&found), Pose::of(&found.points), &self.face.pose);
        let guess =
            pose.upright_at(pose.incisors()) * before.upright_at(before.incisors()).inverse();
        let motion = self.template.motion(&luma, guess);
        let expected = carried(&self.points, motion);

        let distance = |indices: &[usize]| {
            let squares = indices
                .iter()
                .map(|&index| (expected[index] - found.points[index]).truncate().length_squared());
            (squares.sum::<f32>() / indices.len() as f32).sqrt() / pose.scale
        };
        let gain = |distance: f32, time: f32, (noise, change): (f32, f32)| {
            lerp(1.0 - (-elapsed / time).exp(), 1.0, smoothstep(distance, noise, change))
        };
        let [of_skull, of_lips] =
            [distance(&Vec::from_iter(bony_landmarks())), distance(&INNER_LIPS)];
        let (skull_gain, lips_gain) =
            (gain(of_skull, SKULL_TIME, SKULL_CHANGE), gain(of_lips, LIPS_TIME, LIPS_CHANGE));
        let mixed = |index: usize, gain: f32| expected[index].lerp(found.points[index], gain);
        let mut points: Vec<_> = (0..expected.len()).map(|index| mixed(index, lips_gain)).collect();
        bony_landmarks().for_each(|index| points[index] = mixed(index, skull_gain));

        let velocity = motion.transform_point2(square.centre) - square.centre;
        let change = skull_gain * of_skull + lips_gain * of_lips;
        Some(Self::of(
            self.face.id,
            &luma,
            points,
            velocity.clamp_length_max(0.1 * square.side),
            change,
        ))
    }
}

fn carried(points: &[Vec3], motion: Affine2) -> Vec<Vec3> {
    let growth = motion.matrix2.x_axis.length();
    points
        .iter()
        .map(|point| motion.transform_point2(point.truncate()).extend(growth * point.z))
        .collect()
}
