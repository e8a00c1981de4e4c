//! MediaPipe's face mesh, with the attention that refines the lips (Grishchenko et al. 2020).
//! The same file refines the eyes, which is left out.

use glam::{Affine2, Vec2, Vec3};

use super::camera::{Camera, Square, extremes};
use super::detector::MARGIN;
use crate::nn::mobile::{Chain, Graph, Tensor};
use crate::picture::Picture;

const SIDE: usize = 192;
const COUNT: usize = 468;

/// The landmarks of the lips in the order that they are refined: four rings, each of them along
/// the lower lip from corner to corner and then along the upper one. The second is the innermost.
const LIP_RINGS: [[usize; RING]; 4] = [
    [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 185, 40, 39, 37, 0, 267, 269, 270, 409],
    [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 191, 80, 81, 82, 13, 312, 311, 310, 415],
    [76, 77, 90, 180, 85, 16, 315, 404, 320, 307, 306, 184, 74, 73, 72, 11, 302, 303, 304, 408],
    [62, 96, 89, 179, 86, 15, 316, 403, 319, 325, 292, 183, 42, 41, 38, 12, 268, 271, 272, 407],
];
const RING: usize = 20;
pub const OUTER_LIPS: [usize; RING] = LIP_RINGS[0];
pub const INNER_LIPS: [usize; RING] = LIP_RINGS[1];
pub const EYE_CORNERS: [usize; 2] = [33, 263];

/// The lips' crop: its side, its size over theirs, and the pixels of the face in one of its source.
const LIPS_SIDE: usize = 16;
const LIPS_MARGIN: f32 = 1.5;
const FEATURE_STRIDE: f32 = 4.0;

pub struct LandmarkNetwork {
    stem: Chain,
    trunk: Chain,
    mesh: Chain,
    presence: Chain,
    lips: Chain,
}

/// A face in one frame, as the network has it.
pub struct Landmarks {
    pub points: Vec<Vec3>,
    /// What the network was shown, and where that lies.
    pub crop: Picture,
    pub placement: Affine2,
}

impl LandmarkNetwork {
    /// From face_landmark_with_attention.tflite, whose tensors these are.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let graph = Graph::parse(bytes)?;
        Some(Self {
            stem: graph.chain(0, 35)?,
            trunk: graph.chain(35, 183)?,
            mesh: graph.chain(183, 186)?,
            presence: graph.chain(183, 710)?,
            lips: graph.chain(199, 684)?,
        })
    }

    /// Returns `None` if there is no face in the `square`.
    pub fn locate(&self, camera: &Camera, square: Square) -> Option<Landmarks> {
        let placement = square.placement(SIDE);
        let crop = camera.crop(placement, (SIDE, SIDE));
        let place = |point: Vec3| {
            placement.transform_point2(point.truncate()).extend(point.z * square.side / SIDE as f32)
        };
        Some(Landmarks {
            points: self.run(&crop)?.into_iter().map(place).collect(),
            crop,
            placement,
        })
    }

    /// In the crop's own pixels.
    fn run(&self, crop: &Picture) -> Option<Vec<Vec3>> {
        let fine = self
            .stem
            .run(&Tensor::of_planes(crop.planes.each_ref(), |value| value.clamp(0.0, 1.0)));
        let coarse = self.trunk.run(&fine);
        if self.presence.run(&coarse).values[0] < 0.0 {
            return None;
        }
        let mesh = self.mesh.run(&coarse);
        let mut points: Vec<_> = mesh.values.chunks(3).take(COUNT).map(Vec3::from_slice).collect();

        let to_face = lips_placement(&points);
        let to_features = Affine2::from_scale(Vec2::splat(FEATURE_STRIDE.recip())) * to_face;
        let lips = self.lips.run(&crop_features(&fine, to_features));
        for (&index, refined) in LIP_RINGS.as_flattened().iter().zip(lips.values.chunks(2)) {
            // They are counted in the face's pixels, as if the crop were that fine.
            let place = to_face.transform_point2(Vec2::from_slice(refined) / FEATURE_STRIDE);
            points[index] = place.extend(points[index].z);
        }
        points.iter().all(|point| point.is_finite()).then_some(points)
    }
}

/// The square in which to look for the same face again.
pub fn square_around(points: &[Vec3]) -> Square {
    let (low, high) = extremes(points.iter().map(|point| point.truncate()));
    let eyes = points[EYE_CORNERS[1]] - points[EYE_CORNERS[0]];
    Square {
        centre: low.midpoint(high),
        side: MARGIN * (high - low).max_element(),
        angle: eyes.truncate().to_angle(),
    }
}

/// From the lips' crop to the face's.
fn lips_placement(points: &[Vec3]) -> Affine2 {
    let [left, right] = [0, RING / 2].map(|corner| points[OUTER_LIPS[corner]]);
    let turn = Affine2::from_angle((right - left).truncate().to_angle());
    let level = |&index: &usize| turn.inverse().transform_point2(points[index].truncate());
    let (low, high) = extremes(LIP_RINGS.as_flattened().iter().map(level));
    let size = LIPS_MARGIN * (high - low);
    turn * Affine2::from_scale_angle_translation(
        size / LIPS_SIDE as f32,
        0.0,
        low.midpoint(high) - size / 2.0,
    )
}

/// Bilinear, with zeros outside.
fn crop_features(features: &Tensor, placement: Affine2) -> Tensor {
    let mut crop = Tensor::scratch(LIPS_SIDE, LIPS_SIDE, features.channels);
    let last = Vec2::new(features.width as f32, features.height as f32) - 1.0;
    for (index, pixel) in crop.values.chunks_mut(features.channels).enumerate() {
        let middle = Vec2::new((index % LIPS_SIDE) as f32, (index / LIPS_SIDE) as f32) + 0.5;
        let place = placement.transform_point2(middle) - 0.5;
        pixel.fill(0.0);
        if place.cmpge(Vec2::ZERO).all() && place.cmplt(last).all() {
            for corner in [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE].map(|step| place.floor() + step)
            {
                let share = (1.0 - (place - corner).abs()).element_product();
                let source = features.pixel(corner.x as usize, corner.y as usize);
                pixel.iter_mut().zip(source).for_each(|(sum, value)| *sum += share * value);
            }
        }
    }
    crop
}
