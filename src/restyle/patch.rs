//! What the paper's methods are given: a part of the frame, with an overlay in it.

use super::matte::{extend_colours, outside};
use super::{Sample, Style};
use crate::picture::{Picture, Plane, Rect};

pub struct Patch {
    /// Where it lies in the frame.
    pub area: Rect,
    pub camera: Picture,
    /// Not multiplied by the matte. `None` if the overlay is already in the camera's picture.
    pub overlay: Option<Picture>,
    /// `None` covers everything.
    pub matte: Option<Plane>,
    pub scope: Scope,
}

/// Which pixels are measured, and which are changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Matte,
    /// The paper's option i.
    Frame,
    /// The paper's option ii.
    FrameFromMatte,
}

/// The weights of the previous output's features.
#[derive(Clone, Copy)]
pub struct Feedback {
    pub alpha_f: f32,
    pub alpha_s: f32,
}

impl Feedback {
    pub fn is_on(self) -> bool {
        self.alpha_f > 0.0 || self.alpha_s > 0.0
    }
}

/// Where the look comes from.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// The real pixels that the overlay replaces.
    Beneath,
    /// The real pixels around an overlay that is already composited.
    Surroundings,
    Style(&'a Style),
}

impl Patch {
    pub fn overlay(&self) -> &Picture {
        self.overlay.as_ref().unwrap_or(&self.camera)
    }

    /// Makes the overlay into the content to restyle. For a whole frame that is the composite, as in
    /// the paper. An overlay alone goes on beyond its matte, so that it has no hard edge.
    pub(super) fn prepare(&mut self) {
        self.overlay = self.overlay.take().map(|overlay| match (self.scope, &self.matte) {
            (Scope::Matte, Some(matte)) => extend_colours(overlay, matte),
            _ => self.composite(overlay),
        });
    }

    /// The content, and what it should look like.
    pub(super) fn samples<'a>(
        &'a self,
        reference: Reference<'a>,
        surroundings: Option<&'a Plane>,
    ) -> (Sample<'a>, Sample<'a>) {
        let weights = self.matte.as_ref().filter(|_| self.scope != Scope::Frame);
        let content = Sample::new(self.overlay(), weights);
        let look = match (reference, surroundings) {
            (Reference::Style(style), _) => style.sample(),
            (_, Some(_)) => Sample::new(&self.camera, surroundings),
            (_, None) => Sample { picture: &self.camera, ..content },
        };
        (content, look)
    }

    /// Restyled content, as it should go out.
    pub(super) fn place(&self, content: Picture) -> Picture {
        if self.scope == Scope::Matte { self.composite(content) } else { content }
    }

    /// The weights of the pixels that are not overlay.
    pub(super) fn surroundings(&self) -> Plane {
        let everything = || Plane::filled(self.area.width, self.area.height, 1.0);
        outside(self.matte.clone().unwrap_or_else(everything))
    }

    /// The camera's picture with `colour` in the overlay's place.
    fn composite(&self, mut colour: Picture) -> Picture {
        if let Some(matte) = &self.matte {
            colour.composite_over(&self.camera, matte);
        }
        colour
    }
}
