//! How the pixels of a placed and scaled input fall on the frame, along one direction.

use std::ops::Range;

use super::Field;
use crate::picture::resample::Taps;

#[derive(Clone, PartialEq)]
pub(super) struct Axis {
    /// The frame's pixels that the input covers.
    pub visible: Range<usize>,
    /// Where the middle of the frame's first pixel falls, in the input's pixels.
    origin: f64,
    step: f64,
    /// The radius of the triangular filter. It widens when downscaling, so that nothing aliases.
    radius: f64,
    source_len: usize,
}

impl Axis {
    /// `source_len` pixels, stretched over `len` from `position` on, in a frame of `frame_len`.
    pub fn new(source_len: usize, position: i64, len: usize, frame_len: usize) -> Self {
        let step = source_len as f64 / len as f64;
        let [start, end] =
            [position, position + len as i64].map(|at| at.clamp(0, frame_len as i64) as usize);
        Self {
            visible: start..end,
            origin: (0.5 - position as f64) * step - 0.5,
            step,
            radius: step.max(1.0),
            source_len,
        }
    }

    /// The same axis for one field of the frame, which reads one field of the input.
    pub fn between_fields(self, source: Field, frame: Field) -> Self {
        let ((source_first, source_step), (first, step)) = (source.rows(), frame.rows());
        let in_field = |row: usize| row.saturating_sub(first).div_ceil(step);
        let new_step = self.step * step as f64 / source_step as f64;
        Self {
            visible: in_field(self.visible.start)..in_field(self.visible.end),
            origin: (self.origin + self.step * first as f64 - source_first as f64)
                / source_step as f64,
            step: new_step,
            radius: self.radius,
            source_len: (self.source_len - source_first).div_ceil(source_step),
        }
    }

    fn centre(&self, at: usize) -> f64 {
        (self.origin + self.step * at as f64).clamp(0.0, (self.source_len - 1) as f64)
    }

    /// Whether each pixel of the frame is exactly one of the input's.
    pub fn is_exact(&self) -> bool {
        self.radius == 1.0 && self.origin.fract() == 0.0 && self.step.fract() == 0.0
    }

    pub fn nearest(&self, at: usize) -> usize {
        self.centre(at).round() as usize
    }

    /// The filter weights of all the visible pixels.
    pub fn taps(&self) -> Taps {
        Taps::triangle(self.visible.clone(), self.source_len, self.radius, |at| self.centre(at))
    }

    /// The frame's pixels that depend on the `source` pixels of the input.
    pub fn reach(&self, source: Range<usize>) -> Range<usize> {
        let spread = if self.is_exact() { 0.5 } else { self.radius };
        let place = |at: f64| {
            (((at - self.origin) / self.step).ceil() as usize)
                .clamp(self.visible.start, self.visible.end)
        };
        place(source.start as f64 - spread)..place(source.end as f64 - 1.0 + spread)
    }
}
