//! A side input as it lies on the main frame: placed, scaled and in the frame's colour space.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::axis::Axis;
use super::colour::Conversion;
use super::resample::{Resampler, Taps};
use super::{Field, Format, Frame, Readable};
use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most};
use crate::picture::regions::{CELL, connected};
use crate::picture::{Picture, Plane, Rect};

/// As on compositor. A width or height of 0 is the frame's.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Placement {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

#[derive(Clone)]
pub struct Layer<'a> {
    source: Frame<'a>,
    /// A mask with the same size and place, applied before any scaling.
    key: Option<Frame<'a>>,
    /// Whether the source is itself a mask, whose luma is its alpha.
    is_mask: bool,
    premultiplied: bool,
    axes: [Axis; 2],
    taps: OnceLock<[Taps; 2]>,
    conversion: Option<Conversion>,
}

/// Colour that is not multiplied by its alpha, and is zero where that is.
pub struct Cutout {
    pub colour: Picture,
    /// `None` is 1 everywhere.
    pub alpha: Option<Plane>,
}

pub struct Coverage {
    /// Boxes around the separate parts that show.
    pub parts: Vec<Rect>,
    /// Whether alpha is full over all of the input.
    pub opaque: bool,
}

impl<'a> Layer<'a> {
    pub fn placed(
        source: &'a Readable,
        placement: Placement,
        frame: &Format,
        field: Field,
        premultiplied: bool,
    ) -> Self {
        let axis = |source_len, position: i32, len: i32, frame_len| {
            Axis::new(
                source_len,
                position.into(),
                if len > 0 { len as usize } else { frame_len },
                frame_len,
            )
        };
        let across = axis(source.format.width(), placement.x, placement.width, frame.width());
        let down = axis(source.format.height(), placement.y, placement.height, frame.height());
        let source_field = if source.interlaced { field } else { Field::Whole };
        Self {
            source: source.view(source_field),
            key: None,
            is_mask: false,
            premultiplied,
            axes: [across, down.between_fields(source_field, field)],
            taps: OnceLock::new(),
            conversion: source.format.space.conversion_to(frame.space),
        }
    }

    /// At its own size, in the colour space of `frame`.
    pub fn unplaced(
        source: &'a Readable,
        frame: &Format,
        field: Field,
        premultiplied: bool,
    ) -> Self {
        let field = if source.interlaced { field } else { Field::Whole };
        let conversion = source.format.space.conversion_to(frame.space);
        Self {
            conversion,
            ..Self::placed(source, Placement::default(), source.format, field, premultiplied)
        }
    }

    pub fn into_mask(self) -> Self {
        Self { is_mask: true, ..self }
    }

    /// Takes `mask` as its key if their pixels line up, and otherwise gives it back.
    pub fn absorb(&mut self, mask: Self) -> Option<Self> {
        if self.axes != mask.axes {
            return Some(mask);
        }
        self.key = Some(mask.source);
        None
    }

    /// The part of the frame that it is placed on.
    pub fn bounds(&self) -> Rect {
        Rect::spanning(self.axes[0].visible.clone(), self.axes[1].visible.clone())
    }

    fn has_alpha(&self) -> bool {
        self.source.has_alpha() || self.key.is_some() || self.is_mask
    }

    fn is_exact(&self) -> bool {
        self.axes.iter().all(Axis::is_exact)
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

    /// For each column, something at most and something at least the alpha of all these rows.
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

    pub fn coverage(&self) -> Coverage {
        if !self.has_alpha() || self.bounds().is_empty() {
            return Coverage {
                parts: Vec::from_iter(Some(self.bounds()).filter(|part| !part.is_empty())),
                opaque: true,
            };
        }
        let Rect { width, height, .. } = self.source.bounds;
        let scan = |top: usize| {
            let (lowest, highest) = self.alpha_range(top..height.min(top + CELL), width);
            let any = |cell: &[f32]| cell.iter().fold(false, |any, &alpha| any | (alpha > 0.0));
            (highest.chunks(CELL).map(any).collect::<Vec<_>>(), lowest.range().0 > 0.999)
        };
        let (cells, opaque): (Vec<_>, Vec<_>) =
            (0..height).into_par_iter().step_by(CELL).map(scan).unzip();
        let on_frame = |part: Rect| {
            Rect::spanning(self.axes[0].reach(part.columns()), self.axes[1].reach(part.rows()))
        };
        let parts = connected(cells).into_iter().map(on_frame).filter(|part| !part.is_empty());
        Coverage { parts: parts.collect(), opaque: opaque.into_iter().all(|opaque| opaque) }
    }

    /// Its alpha over any part of the frame.
    pub fn read_alpha(&self, area: Rect) -> Plane {
        let shown = area.intersection(self.bounds());
        if shown.is_empty() {
            return Plane::filled(area.width, area.height, 0.0);
        }
        let alpha = if self.is_exact() {
            let x = self.axes[0].nearest(shown.x);
            Plane::from_rows(shown.width, shown.height, |y, row| {
                self.source_alpha_row(self.axes[1].nearest(shown.y + y), x, row)
            })
        } else if self.has_alpha() {
            let resampler = self.resampler(shown);
            resampler.apply(&self.source_alpha(resampler.source()))
        } else {
            Plane::filled(shown.width, shown.height, 1.0)
        };
        surrounded(alpha, shown, area)
    }

    /// Its own frame, if that covers `frame` pixel for pixel in the same colours.
    pub fn as_frame(&self, frame: Rect) -> Option<&Frame<'a>> {
        let same = self.bounds() == frame && self.source.bounds == frame && self.is_exact();
        let unmoved = self.axes.iter().all(|axis| axis.nearest(0) == 0 && axis.nearest(1) <= 1);
        (same && unmoved && self.conversion.is_none()).then_some(&self.source)
    }

    /// Any part of the frame, as this layer covers it.
    pub fn read(&self, area: Rect) -> Cutout {
        let shown = area.intersection(self.bounds());
        let alpha = (self.has_alpha() || shown != area).then(|| self.read_alpha(area));
        if shown.is_empty() {
            return Cutout { colour: Picture::filled(area.width, area.height, 0.0), alpha };
        }
        let colour = if self.is_exact() {
            let x = self.axes[0].nearest(shown.x);
            Picture::from_rows(shown.width, shown.height, |y, rows| {
                self.source.read_row(self.axes[1].nearest(shown.y + y), x, rows)
            })
        } else {
            self.scaled_colour(shown)
        };
        let mut colour =
            Picture { planes: colour.planes.map(|plane| surrounded(plane, shown, area)) };
        if let Some(alpha) = &alpha {
            let multiplied = self.premultiplied || !self.is_exact();
            for plane in &mut colour.planes {
                match multiplied {
                    true => plane.divide_by(alpha),
                    false => plane
                        .combine([alpha], |value, [alpha]| if alpha > 0.0 { value } else { 0.0 }),
                }
            }
        }
        if let Some(conversion) = &self.conversion {
            conversion.apply(&mut colour);
        }
        Cutout { colour, alpha }
    }

    fn resampler(&self, area: Rect) -> Resampler<'_> {
        let [across, down] = self.taps.get_or_init(|| self.axes.each_ref().map(Axis::taps));
        Resampler { across, down, area }
    }

    fn source_alpha(&self, area: Rect) -> Plane {
        Plane::from_rows(area.width, area.height, |y, row| {
            self.source_alpha_row(area.y + y, area.x, row)
        })
    }

    /// Multiplied by alpha, so that hidden colours do not bleed.
    fn scaled_colour(&self, shown: Rect) -> Picture {
        let resampler = self.resampler(shown);
        let mut source = self.source.read(resampler.source());
        if self.has_alpha() {
            let alpha = self.source_alpha(resampler.source());
            let factor = |alpha: f32| if self.premultiplied && alpha > 0.0 { 1.0 } else { alpha };
            source
                .planes
                .iter_mut()
                .for_each(|plane| plane.combine([&alpha], |value, [alpha]| value * factor(alpha)));
        }
        Picture::from_planes(|channel| resampler.apply(&source.planes[channel]))
    }
}

/// `plane`, which lies at `inner`, with zeros around it out to `outer`.
fn surrounded(plane: Plane, inner: Rect, outer: Rect) -> Plane {
    if inner == outer {
        return plane;
    }
    let mut whole = Plane::filled(outer.width, outer.height, 0.0);
    whole.paste(outer, &plane, inner);
    whole
}
