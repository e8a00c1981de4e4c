//! The camera's picture, read in turned and scaled crops.

use glam::{Affine2, Vec2};

use crate::picture::{Picture, Rect, warp};

pub struct Camera<'a> {
    pub bounds: Rect,
    /// The height of a pixel over its width. A field's pixels are twice as high.
    pub aspect: f32,
    /// Gives SDR code values: one pixel for each square of the given side in an area.
    pub decimated: &'a (dyn Fn(Rect, usize) -> Picture + Sync),
}

/// A square around a face, turned to stand upright with it.
#[derive(Clone, Copy)]
pub struct Square {
    pub centre: Vec2,
    pub side: f32,
    pub angle: f32,
}

impl Square {
    /// From the pixels of a crop that has this many on each side.
    pub fn placement(self, pixels: usize) -> Affine2 {
        let scale = Vec2::splat(self.side / pixels as f32);
        Affine2::from_scale_angle_translation(scale, self.angle, self.centre)
            * Affine2::from_translation(Vec2::splat(-0.5 * pixels as f32))
    }

    /// Whether both are around the same face.
    pub fn coincides(self, other: Self) -> bool {
        self.centre.distance(other.centre) < 0.25 * self.side.max(other.side)
    }
}

impl Camera<'_> {
    /// In square pixels.
    pub fn size(&self) -> Vec2 {
        Vec2::new(self.bounds.width as f32, self.bounds.height as f32 * self.aspect)
    }

    /// From square pixels to the frame's own.
    pub fn to_frame(&self) -> Affine2 {
        Affine2::from_scale(Vec2::new(1.0, self.aspect.recip()))
    }

    /// The frame's pixels around some `points` of it. There is always one.
    pub fn around(&self, points: impl IntoIterator<Item = Vec2>) -> Rect {
        let (low, high) = extremes(points);
        let span = |low: f32, high: f32, len: usize| {
            let first = (low as usize).min(len - 1);
            first..(high.ceil() as usize).clamp(first + 1, len)
        };
        Rect::spanning(
            span(low.x, high.x, self.bounds.width),
            span(low.y, high.y, self.bounds.height),
        )
    }

    /// A picture of this size, whose pixels lie where `placement` takes them.
    pub fn crop(&self, placement: Affine2, (width, height): (usize, usize)) -> Picture {
        let to_frame = self.to_frame() * placement;
        let corners = [(0, 0), (width, 0), (0, height), (width, height)];
        let area = self
            .around(corners.map(|(x, y)| to_frame.transform_point2(Vec2::new(x as f32, y as f32))));
        let factor = (to_frame.matrix2.determinant().abs().sqrt() + 0.3).max(1.0) as usize;
        let area = area.grown(factor, 2 * factor, self.bounds);
        let to_small = Affine2::from_scale(Vec2::splat(1.0 / factor as f32))
            * Affine2::from_translation(-Vec2::new(area.x as f32, area.y as f32));
        let small = (self.decimated)(area, factor);
        Picture { planes: warp(small.planes.each_ref(), to_small * to_frame, (width, height)) }
    }
}

/// The corners of the upright box around some points.
pub fn extremes(points: impl IntoIterator<Item = Vec2>) -> (Vec2, Vec2) {
    points
        .into_iter()
        .fold((Vec2::MAX, Vec2::MIN), |(low, high), point| (low.min(point), high.max(point)))
}
