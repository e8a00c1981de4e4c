//! A side input's frame with whatever gives it its alpha.

use super::{Field, Frame};
use crate::maths::simd::vectorised;
use crate::picture::Plane;

#[derive(Clone, Copy)]
pub(super) struct KeyedFrame<'a> {
    pub frame: Frame<'a>,
    pub field: Field,
    /// A mask with the same size and place, applied before any scaling.
    pub key: Option<Frame<'a>>,
    /// Whether the frame is itself a mask, whose luma is its alpha.
    pub is_mask: bool,
    pub premultiplied: bool,
}

impl<'a> KeyedFrame<'a> {
    pub fn new(frame: Frame<'a>, field: Field, premultiplied: bool) -> Self {
        Self { frame, field, key: None, is_mask: false, premultiplied }
    }

    /// The frame whose luma is its alpha.
    pub fn mask(&self) -> Option<&Frame<'a>> {
        if self.is_mask { Some(&self.frame) } else { self.key.as_ref() }
    }

    pub fn has_alpha(&self) -> bool {
        self.frame.has_alpha() || self.mask().is_some()
    }

    pub fn may_glow(&self) -> bool {
        self.premultiplied && self.has_alpha() && !self.is_mask
    }

    pub fn read_alpha_row(&self, y: usize, x: usize, out: &mut [f32]) {
        let Some(mask) = self.mask() else { return self.frame.read_alpha_row(y, x, out) };
        mask.read_luma_row(y, x, out);
        vectorised!(out.iter_mut().for_each(|luma| *luma = luma.clamp(0.0, 1.0)));
        for frame in [&self.frame].into_iter().chain(&self.key).filter(|frame| frame.has_alpha()) {
            let mut alpha = Plane::scratch(out.len(), 1);
            frame.read_alpha_row(y, x, &mut alpha);
            vectorised!(out.iter_mut().zip(alpha.iter()).for_each(|(out, alpha)| *out *= alpha));
        }
    }
}
