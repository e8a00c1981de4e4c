//! MediaPipe's short-range face detector (BlazeFace; Bazarevsky et al. 2019).

use glam::Vec2;

use super::camera::{Camera, Square};
use crate::nn::mobile::{Chain, Graph, Tensor};

const SIDE: usize = 128;
/// An anchor's numbers: the offset and size of a box, and then six points, the eyes first.
const NUMBERS: usize = 16;
/// The landmark network wants this much more than the face's own box.
pub const MARGIN: f32 = 1.5;

pub struct Detector {
    /// For smaller faces, and then for larger ones.
    stages: [Stage; 2],
}

struct Stage {
    trunk: Chain,
    logits: Chain,
    boxes: Chain,
    /// At each pixel of the trunk's output.
    anchors: usize,
}

impl Detector {
    /// From face_detection_short_range.tflite, whose tensors these are.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let graph = Graph::parse(bytes)?;
        let stage = |input, features, logits, boxes, anchors| {
            let [logits, boxes] = [logits, boxes].map(|output| graph.chain(features, output));
            Some(Stage {
                trunk: graph.chain(input, features)?,
                logits: logits?,
                boxes: boxes?,
                anchors,
            })
        };
        Some(Self { stages: [stage(0, 114, 160, 166, 2)?, stage(114, 157, 163, 169, 6)?] })
    }

    /// The faces in an upright `window` that are from about a sixth of its side up.
    pub fn detect(&self, camera: &Camera, window: Square) -> Vec<Square> {
        let placement = window.placement(SIDE);
        let crop = camera.crop(placement, (SIDE, SIDE));
        let mut features =
            Tensor::of_planes(crop.planes.each_ref(), |value| 2.0 * value.clamp(0.0, 1.0) - 1.0);
        let mut found = Vec::new();
        for stage in &self.stages {
            features = stage.trunk.run(&features);
            let (logits, boxes) = (stage.logits.run(&features), stage.boxes.run(&features));
            for index in 0..logits.width * logits.height * stage.anchors {
                let (pixel, anchor) = (index / stage.anchors, index % stage.anchors);
                let (x, y) = (pixel % logits.width, pixel / logits.width);
                let logit = logits.pixel(x, y)[anchor];
                if logit > 0.0 {
                    let numbers = &boxes.pixel(x, y)[NUMBERS * anchor..];
                    let pair = |index: usize| Vec2::from_slice(&numbers[2 * index..]);
                    let middle =
                        (Vec2::new(x as f32, y as f32) + 0.5) * (SIDE / logits.width) as f32;
                    let square = Square {
                        centre: placement.transform_point2(middle + pair(0)),
                        side: MARGIN * pair(1).max_element() * window.side / SIDE as f32,
                        angle: (pair(3) - pair(2)).to_angle(),
                    };
                    found.push((logit, square));
                }
            }
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        distinct(found.into_iter().map(|(_, square)| square))
    }
}

/// The first square around each face.
pub fn distinct(squares: impl IntoIterator<Item = Square>) -> Vec<Square> {
    let mut kept: Vec<Square> = Vec::new();
    for square in squares {
        if !kept.iter().any(|other| other.coincides(square)) {
            kept.push(square);
        }
    }
    kept
}
