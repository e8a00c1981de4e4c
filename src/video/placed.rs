//! A side input as it lies on the main frame: placed, scaled and in the frame's colour space.

use std::ops::Range;

use rayon::prelude::*;

use super::colour::{ColourSpace, Conversion};
use super::geometry::{Geometry, SourceRegion};
use super::{Field, Format, Frame, Placement, Readable};
use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most};
use crate::picture::regions::{CELL, connected};
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};

/// Alpha or glow below this counts as none, because encoders leave one 8-bit step where there was
/// zero. It is a power of two, so the bitwise OR of several samples can be tested against it.
pub const ALPHA_FLOOR: f32 = 1.0 / 128.0;

#[derive(Clone)]
pub struct PlacedFrame<'a> {
    source: Frame<'a>,
    /// A mask with the same size and place, applied before any scaling.
    key: Option<Frame<'a>>,
    /// Whether the source is itself a mask, whose luma is its alpha.
    is_mask: bool,
    premultiplied: bool,
    opacity: f32,
    geometry: Geometry,
    conversion: Option<Conversion>,
}

/// Where on the frame a placed input shows.
pub struct Coverage {
    /// Boxes around the separate parts that show or glow.
    pub parts: Vec<Rect>,
    /// Whether alpha is full over all of its bounds.
    pub opaque: bool,
}

/// The glow in a premultiplied value: the light beyond what a surface with this `alpha` could
/// reflect. At an alpha of 0 that is all of it. At 1 it is none, since an opaque value may be
/// brighter than white.
#[inline(always)]
fn glow(value: f32, alpha: f32) -> f32 {
    at_least(value - alpha, 0.0) * (1.0 - alpha)
}

impl<'a> PlacedFrame<'a> {
    /// `source` where `placement` puts it, in the colour space of `frame_format`.
    pub fn placed(
        source: &'a Readable,
        placement: Placement,
        frame_format: &Format,
        field: Field,
        premultiplied: bool,
    ) -> Self {
        let source_field = if source.interlaced { field } else { Field::Whole };
        let destination = placement.destination(source.format, frame_format);
        Self {
            source: source.field(source_field),
            key: None,
            is_mask: false,
            premultiplied,
            opacity: placement.alpha as f32,
            geometry: Geometry::new(
                destination,
                (source.format, source_field),
                (frame_format, field),
            ),
            conversion: source.format.space.conversion_to(frame_format.space),
        }
    }

    /// `source` at its own size, in the colour space of `frame_format`.
    pub fn unplaced(
        source: &'a Readable,
        frame_format: &Format,
        field: Field,
        premultiplied: bool,
    ) -> Self {
        let field = if source.interlaced { field } else { Field::Whole };
        let conversion = source.format.space.conversion_to(frame_format.space);
        Self {
            conversion,
            ..Self::placed(source, Placement::default(), source.format, field, premultiplied)
        }
    }

    /// `source` laid pixel for pixel on a frame of its own format.
    pub fn in_place(source: Frame<'a>, field: Field, premultiplied: bool) -> Self {
        let (format, destination) =
            (source.format, Placement::default().destination(source.format, source.format));
        let geometry = Geometry::new(destination, (format, field), (format, field));
        Self {
            source,
            key: None,
            is_mask: false,
            premultiplied,
            opacity: 1.0,
            geometry,
            conversion: None,
        }
    }

    /// Converts only the primaries to those of `frame_format`. The code values keep the source's
    /// transfer function, which is returned too.
    pub fn with_own_transfer(self, frame_format: &Format) -> (Self, Transfer) {
        let own = self.source.format.space;
        let conversion =
            own.conversion_to(ColourSpace { primaries: frame_format.space.primaries, ..own });
        (Self { conversion, ..self }, own.transfer)
    }

    pub fn into_mask(self) -> Self {
        Self { is_mask: true, ..self }
    }

    /// Takes `mask` as its key if their pixels line up, and otherwise gives it back.
    pub fn take_as_key(&mut self, mask: Self) -> Option<Self> {
        if !self.geometry.is_same_as(&mask.geometry) {
            return Some(mask);
        }
        self.key = Some(mask.source);
        self.opacity *= mask.opacity;
        None
    }

    /// The part of the frame that it is placed on.
    pub fn bounds(&self) -> Rect {
        self.geometry.bounds()
    }

    fn has_alpha(&self) -> bool {
        self.source.has_alpha() || self.key.is_some() || self.is_mask
    }

    pub fn may_glow(&self) -> bool {
        self.premultiplied && self.has_alpha() && !self.is_mask
    }

    fn source_alpha_row(&self, y: usize, x: usize, out: &mut [f32]) {
        match if self.is_mask { Some(&self.source) } else { self.key.as_ref() } {
            None => self.source.read_alpha_row(y, x, out),
            Some(key) => {
                key.read_luma_row(y, x, out);
                vectorised!(out.iter_mut().for_each(|luma| *luma = luma.clamp(0.0, 1.0)));
                for frame in [Some(&self.source), self.key.as_ref()]
                    .into_iter()
                    .flatten()
                    .filter(|frame| frame.has_alpha())
                {
                    let mut alpha = Plane::scratch(out.len(), 1);
                    frame.read_alpha_row(y, x, &mut alpha);
                    vectorised!(
                        out.iter_mut().zip(alpha.iter()).for_each(|(out, alpha)| *out *= alpha)
                    );
                }
            }
        }
    }

    /// A lower and an upper bound on the alpha in each column of these rows.
    fn alpha_range(&self, rows: Range<usize>, width: usize) -> (Plane, Plane) {
        let [mut lowest, mut highest] = [1.0, 0.0].map(|value| Plane::filled(width, 1, value));
        if self.key.is_none() && !self.is_mask {
            self.source.read_alpha_bits(rows, &mut lowest, &mut highest);
            return (lowest, highest);
        }
        let mut row = Plane::scratch(width, 1);
        for y in rows {
            self.source_alpha_row(y, 0, &mut row);
            lowest.combine([&row], |lowest, [alpha]| at_most(lowest, alpha));
            highest.combine([&row], |highest, [alpha]| at_least(highest, alpha));
        }
        (lowest, highest)
    }

    /// Raises `highest` to the largest code value of each column of these rows.
    fn raise_to_colours(&self, rows: Range<usize>, highest: &mut Plane) {
        let mut row = Picture::scratch(highest.width(), 1);
        for y in rows {
            self.source.read_row(y, 0, row.row_mut(0));
            highest.combine(row.planes.each_ref(), |highest, [r, g, b]| {
                at_least(at_least(highest, r), at_least(g, b))
            });
        }
    }

    pub fn coverage(&self) -> Coverage {
        let is_solid = self.geometry.is_box() && self.opacity == 1.0;
        let bounds = Some(self.bounds()).filter(|bounds| !bounds.is_empty() && self.opacity > 0.0);
        if !self.has_alpha() || bounds.is_none() {
            return Coverage { parts: Vec::from_iter(bounds), opaque: is_solid };
        }
        let Rect { width, height, .. } = self.source.bounds;
        let scan = |top: usize| {
            let rows = top..height.min(top + CELL);
            let (lowest, mut highest) = self.alpha_range(rows.clone(), width);
            if self.may_glow() {
                self.raise_to_colours(rows, &mut highest);
            }
            let any =
                |cell: &[f32]| cell.iter().fold(false, |any, &alpha| any | (alpha >= ALPHA_FLOOR));
            let (whole, rest) = highest.as_chunks::<CELL>();
            let mut cells = vec![any(rest); width.div_ceil(CELL)];
            vectorised!(cells.iter_mut().zip(whole).for_each(|(cell, alphas)| *cell = any(alphas)));
            (cells, !lowest.has_any_below(0.999))
        };
        let (cells, opaque): (Vec<_>, Vec<_>) =
            (0..height).into_par_iter().step_by(CELL).map(scan).unzip();
        let parts = connected(cells).into_iter().map(|part| self.geometry.reach(part));
        Coverage {
            parts: parts.filter(|part| !part.is_empty()).collect(),
            opaque: is_solid && opaque.into_iter().all(|opaque| opaque),
        }
    }

    /// Its alpha over any part of the frame.
    pub fn read_alpha(&self, area: Rect) -> Plane {
        if !self.has_alpha() && self.geometry.is_box() {
            let (mut alpha, shown) =
                (Plane::filled(area.width, area.height, 0.0), area.intersection(self.bounds()));
            for y in shown.rows().filter(|_| !shown.is_empty()) {
                alpha.row_mut(y - area.y)[shown.within(area).columns()].fill(self.opacity);
            }
            return alpha;
        }
        let [alpha] = self.geometry.sample(area, &|region| [self.source_alpha(region)]);
        self.faded(alpha)
    }

    /// The source frame itself, if it covers `frame_bounds` pixel for pixel with no conversion.
    pub fn as_frame(&self, frame_bounds: Rect) -> Option<&Frame<'a>> {
        let fits = self.bounds() == frame_bounds
            && self.source.bounds == frame_bounds
            && self.geometry.is_identity();
        (fits && self.opacity == 1.0 && self.conversion.is_none()).then_some(&self.source)
    }

    /// Its colour and alpha over any part of the frame, without its glow.
    pub fn read(&self, area: Rect) -> Cutout {
        if !self.has_alpha() && self.geometry.is_box() {
            let planes = self.geometry.sample(area, &|region| self.source_colour(region).planes);
            let is_solid = area.intersection(self.bounds()) == area && self.opacity == 1.0;
            return Cutout {
                colour: self.converted(planes),
                alpha: (!is_solid).then(|| self.read_alpha(area)),
            };
        }
        // Colour is resampled times its alpha, so that hidden colours do not bleed.
        let (may_glow, is_exact) = (self.may_glow(), self.geometry.is_exact());
        let [r, g, b, alpha] = self.geometry.sample(area, &|region| {
            let (Picture { mut planes }, alpha) =
                (self.source_colour(region), self.source_alpha(region));
            let is_opaque = !alpha.has_any_below(1.0);
            for plane in planes.iter_mut().filter(|_| !is_opaque) {
                let shown = |value, alpha: f32| if alpha > 0.0 { value } else { 0.0 };
                match (may_glow, is_exact) {
                    (true, _) => plane.combine([&alpha], |value, [alpha]| {
                        shown(value - glow(value, alpha), alpha)
                    }),
                    (false, true) => plane.combine([&alpha], |value, [alpha]| shown(value, alpha)),
                    (false, false) => plane.combine([&alpha], |value, [alpha]| value * alpha),
                }
            }
            let [r, g, b] = planes;
            [r, g, b, alpha]
        });
        let mut planes = [r, g, b];
        if may_glow || !is_exact {
            planes.iter_mut().for_each(|plane| plane.divide_by(&alpha));
        }
        Cutout { colour: self.converted(planes), alpha: Some(self.faded(alpha)) }
    }

    /// The code values to add to any part of the frame, once the rest has been laid over it.
    /// Only a premultiplied input with alpha or a key has them.
    pub fn read_glow(&self, area: Rect) -> Option<Picture> {
        let read = |region: SourceRegion| {
            let (Picture { mut planes }, alpha) =
                (self.source_colour(region), self.source_alpha(region));
            planes
                .iter_mut()
                .for_each(|plane| plane.combine([&alpha], |value, [alpha]| glow(value, alpha)));
            planes
        };
        let glow = self.may_glow().then(|| self.converted(self.geometry.sample(area, &read)))?;
        Some(Picture { planes: glow.planes.map(|plane| self.faded(plane)) })
    }

    fn faded(&self, mut plane: Plane) -> Plane {
        let opacity = self.opacity;
        if opacity < 1.0 {
            plane.combine([], |value, []| value * opacity);
        }
        plane
    }

    fn converted(&self, planes: [Plane; 3]) -> Picture {
        let mut picture = Picture { planes };
        self.conversion.iter().for_each(|conversion| conversion.apply(&mut picture));
        picture
    }

    fn source_alpha(&self, region: SourceRegion) -> Plane {
        let Rect { x, width, height, .. } = region.area;
        Plane::from_rows(width, height, |y, row| self.source_alpha_row(region.row(y), x, row))
    }

    fn source_colour(&self, region: SourceRegion) -> Picture {
        let Rect { x, width, height, .. } = region.area;
        // Rows that are read together share the work on their chroma.
        if region.row(height - 1) == region.row(0) + height - 1 {
            return self.source.read(Rect { y: region.row(0), ..region.area });
        }
        Picture::from_rows(width, height, |y, rows| self.source.read_row(region.row(y), x, rows))
    }
}
