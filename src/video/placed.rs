//! A side input as it lies on the main frame: placed, scaled and in the frame's colour space.

use super::colour::{ColourSpace, Conversion};
use super::coverage::{Coverage, CoverageCache};
use super::geometry::{Geometry, SourceRegion};
use super::keyed::KeyedFrame;
use super::{Field, Format, Frame, Placement, Readable};
use crate::maths::at_least;
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};

#[derive(Clone)]
pub struct PlacedFrame<'a> {
    source: KeyedFrame<'a>,
    cache: Option<&'a CoverageCache>,
    opacity: f32,
    geometry: Geometry,
    conversion: Option<Conversion>,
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
            source: KeyedFrame::new(source.field(source_field), source_field, premultiplied),
            cache: None,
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
            source: KeyedFrame::new(source, field, premultiplied),
            cache: None,
            opacity: 1.0,
            geometry,
            conversion: None,
        }
    }

    /// Converts only the primaries to those of `frame_format`. The code values keep the source's
    /// transfer function, which is returned too.
    pub fn with_own_transfer(self, frame_format: &Format) -> (Self, Transfer) {
        let own = self.source.frame.format.space;
        let conversion =
            own.conversion_to(ColourSpace { primaries: frame_format.space.primaries, ..own });
        (Self { conversion, ..self }, own.transfer)
    }

    pub fn into_mask(self) -> Self {
        Self { source: KeyedFrame { is_mask: true, ..self.source }, ..self }
    }

    /// Takes `mask` as its key if their pixels line up, and otherwise gives it back.
    pub fn take_as_key(&mut self, mask: Self) -> Option<Self> {
        if !self.geometry.is_same_as(&mask.geometry) {
            return Some(mask);
        }
        // The coverage now depends on two frames, so it is not kept with either.
        (self.source.key, self.cache) = (Some(mask.source.frame), None);
        self.opacity *= mask.opacity;
        None
    }

    /// The part of the frame that it is placed on.
    pub fn bounds(&self) -> Rect {
        self.geometry.bounds()
    }

    /// Keeps what [`Self::coverage`] finds of the source, for as long as that frame shows.
    pub fn with_cache(self, cache: &'a CoverageCache) -> Self {
        Self { cache: Some(cache), ..self }
    }

    pub fn may_glow(&self) -> bool {
        self.source.may_glow()
    }

    /// Where on the frame it shows.
    pub fn coverage(&self) -> Coverage {
        let is_solid = self.geometry.is_box() && self.opacity == 1.0;
        let bounds = Some(self.bounds()).filter(|bounds| !bounds.is_empty() && self.opacity > 0.0);
        if !self.source.has_alpha() || bounds.is_none() {
            return Coverage { parts: Vec::from_iter(bounds), opaque: is_solid };
        }
        let Coverage { parts, opaque } = match self.cache {
            Some(cache) => cache.get(&self.source),
            None => Coverage::scan(&self.source),
        };
        let parts = parts.into_iter().map(|part| self.geometry.reach(part));
        Coverage {
            parts: parts.filter(|part| !part.is_empty()).collect(),
            opaque: is_solid && opaque,
        }
    }

    /// Its alpha over any part of the frame.
    pub fn read_alpha(&self, area: Rect) -> Plane {
        if !self.source.has_alpha() && self.geometry.is_box() {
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
            && self.source.frame.bounds == frame_bounds
            && self.geometry.is_identity();
        (fits && self.opacity == 1.0 && self.conversion.is_none()).then_some(&self.source.frame)
    }

    /// Its colour and alpha over any part of the frame, without its glow.
    pub fn read(&self, area: Rect) -> Cutout {
        if !self.source.has_alpha() && self.geometry.is_box() {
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
        Plane::from_rows(width, height, |y, row| self.source.read_alpha_row(region.row(y), x, row))
    }

    fn source_colour(&self, region: SourceRegion) -> Picture {
        let Rect { x, width, height, .. } = region.area;
        // Rows that are read together share the work on their chroma.
        if region.row(height - 1) == region.row(0) + height - 1 {
            return self.source.frame.read(Rect { y: region.row(0), ..region.area });
        }
        Picture::from_rows(width, height, |y, rows| {
            self.source.frame.read_row(region.row(y), x, rows)
        })
    }
}
