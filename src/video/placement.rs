//! Where a side input's picture goes on the frame.

use super::warp::Warp;
use super::{Field, Format, Quad, Readable};

/// A box and an opacity, as on compositor's pads. A width or height of 0 or less is the frame's.
#[derive(Clone, Copy, PartialEq)]
pub struct Placement {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
    pub alpha: f64,
    pub keeps_aspect_ratio: bool,
    /// These override the box.
    pub corners: Option<Quad>,
}

impl Default for Placement {
    fn default() -> Self {
        Self {
            x: 0,
            y: 0,
            width: 0,
            height: 0,
            alpha: 1.0,
            keeps_aspect_ratio: false,
            corners: None,
        }
    }
}

pub(super) enum Destination {
    /// The position and the length along x, and then along y.
    Box([(i64, usize); 2]),
    Quad(Quad),
}

impl Placement {
    /// The homography from the pixels of a field of `frame_format` to those of `source` that lie there.
    /// Both have their edges at whole numbers, and depth is positive on this side of the horizon.
    pub fn to_source(
        self,
        source: &Readable,
        frame_format: &Format,
        field: Field,
    ) -> [[f32; 3]; 3] {
        let quad = match self.destination(source.format, frame_format) {
            Destination::Box(spans) => Quad::of_box(spans),
            Destination::Quad(quad) => quad,
        };
        let source_field = if source.interlaced { field } else { Field::Whole };
        let [from, to] =
            [source.format, frame_format].map(|format| [format.width(), format.height()]);
        Warp::new(quad, (from, source_field), (to, field)).between_edges()
    }

    pub(super) fn destination(&self, source: &Format, frame_format: &Format) -> Destination {
        if let Some(quad) = self.corners {
            return quad.as_box().map_or(Destination::Quad(quad), Destination::Box);
        }
        let side = |len: i32, whole| if len > 0 { len as usize } else { whole };
        let box_size =
            [side(self.width, frame_format.width()), side(self.height, frame_format.height())];
        let mut size = box_size;
        if self.keeps_aspect_ratio {
            let pixel = |format: &Format| {
                f64::from(format.info.par().numer().max(1))
                    / f64::from(format.info.par().denom().max(1))
            };
            let ratio = source.width() as f64 / source.height() as f64 * pixel(source)
                / pixel(frame_format);
            let fitted = [box_size[1] as f64 * ratio, box_size[0] as f64 / ratio];
            size = [0, 1].map(|axis| (fitted[axis].round() as usize).clamp(1, box_size[axis]));
        }
        let corner = [self.x, self.y].map(i64::from);
        Destination::Box(
            [0, 1]
                .map(|axis| (corner[axis] + (box_size[axis] - size[axis]) as i64 / 2, size[axis])),
        )
    }
}
