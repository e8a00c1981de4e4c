//! Takes planes from a side input's pixels to the frame's: as they are, scaled or warped.

use std::sync::OnceLock;

use super::axis::Axis;
use super::placement::Destination;
use super::warp::Warp;
use super::{Field, Format};
use crate::picture::resample::{Resampler, Taps};
use crate::picture::{Plane, Rect};

#[derive(Clone)]
pub(super) enum Geometry {
    Box { axes: [Axis; 2], taps: OnceLock<[Taps; 2]> },
    Warp(Warp),
}

/// A part of the source to read. For a field of the frame, that may be every other row.
#[derive(Clone, Copy)]
pub(super) struct SourceRegion<'a> {
    pub area: Rect,
    /// If this is set, `area` counts the frame's rows, and the axis maps them to the source's.
    down: Option<&'a Axis>,
}

impl SourceRegion<'_> {
    /// The source's row for row `y` of the region.
    pub fn row(self, y: usize) -> usize {
        self.down.map_or(self.area.y + y, |down| down.nearest(self.area.y + y))
    }
}

impl Geometry {
    /// Each of `source` and `frame` comes with the field of it to work on.
    pub fn new(
        destination: Destination,
        source: (&Format, Field),
        frame: (&Format, Field),
    ) -> Self {
        let [from, to] = [source, frame].map(|(format, _)| [format.width(), format.height()]);
        match destination {
            Destination::Quad(quad) => Self::Warp(Warp::new(quad, (from, source.1), (to, frame.1))),
            Destination::Box(spans) => {
                let [across, down] = [0, 1]
                    .map(|axis| Axis::new(from[axis], spans[axis].0, spans[axis].1, to[axis]));
                Self::Box {
                    axes: [across, down.between_fields(source.1, frame.1)],
                    taps: OnceLock::new(),
                }
            }
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Box { axes, .. }, Self::Box { axes: others, .. }) => axes == others,
            (Self::Warp(warp), Self::Warp(other)) => warp == other,
            _ => false,
        }
    }

    pub fn bounds(&self) -> Rect {
        match self {
            Self::Box { axes: [across, down], .. } => {
                Rect::spanning(across.visible.clone(), down.visible.clone())
            }
            Self::Warp(warp) => warp.bounds,
        }
    }

    /// Whether the picture fills its bounds.
    pub fn is_box(&self) -> bool {
        matches!(self, Self::Box { .. })
    }

    /// Whether each pixel of the frame is exactly one of the source's.
    pub fn is_exact(&self) -> bool {
        matches!(self, Self::Box { axes, .. } if axes.iter().all(Axis::is_exact))
    }

    /// Whether each pixel of the frame is the source's pixel at the same position.
    pub fn is_identity(&self) -> bool {
        let is_unmoved =
            |axis: &Axis| axis.is_exact() && axis.nearest(0) == 0 && axis.nearest(1) <= 1;
        matches!(self, Self::Box { axes, .. } if axes.iter().all(is_unmoved))
    }

    /// The frame's pixels that depend on `part` of the source.
    pub fn reach(&self, part: Rect) -> Rect {
        match self {
            Self::Box { axes: [across, down], .. } => {
                Rect::spanning(across.reach(part.columns()), down.reach(part.rows()))
            }
            Self::Warp(warp) => warp.reach(part),
        }
    }

    /// Any `area` of the frame, with zeros around the picture. `read` gives parts of the source.
    pub fn sample<const N: usize>(
        &self,
        area: Rect,
        read: &(dyn Fn(SourceRegion) -> [Plane; N] + Sync),
    ) -> [Plane; N] {
        let shown = area.intersection(self.bounds());
        let zeros = || Plane::filled(area.width, area.height, 0.0);
        let read_area = |area| read(SourceRegion { area, down: None });
        let planes = match self {
            _ if shown.is_empty() => return std::array::from_fn(|_| zeros()),
            Self::Box { axes: [across, down], .. } if self.is_exact() => read(SourceRegion {
                area: Rect { x: across.nearest(shown.x), ..shown },
                down: Some(down),
            }),
            Self::Box { axes, taps } => {
                let [across, down] = taps.get_or_init(|| axes.each_ref().map(Axis::taps));
                let resampler = Resampler { across, down, area: shown };
                read_area(resampler.source()).map(|plane| resampler.apply(&plane))
            }
            Self::Warp(warp) => warp.apply(shown, &read_area),
        };
        if shown == area {
            return planes;
        }
        planes.map(|plane| {
            let mut whole = zeros();
            whole.paste(area, &plane, shown);
            whole
        })
    }
}
