//! Where the restyled overlays go: onto the camera's frame, or into a transparent one.

use crate::elements::paired::EffectError;
use crate::maths::at_least;
use crate::maths::buffer::LINE;
use crate::picture::{Cutout, Picture, Rect};
use crate::video::{Frame, FrameMut};

/// The widest tile, and the pixels in one. Its planes stay in the second-level cache.
const TILE_WIDTH: usize = 480;
const TILE_PIXELS: usize = 20_000;
/// Wide enough for an area's margin, for the cell that its matte begins in, and for a filter's reach.
const SIDE_WIDTH: usize = 48;

pub enum Canvas<'a, 'b> {
    InPlace(&'a mut FrameMut<'b>),
    Foreground { camera: &'a Frame<'a>, out: &'a mut FrameMut<'b> },
}

/// A part of an overlay as it should show, and the light that it adds besides.
pub struct Piece {
    pub overlay: Cutout,
    pub glow: Option<Picture>,
}

impl Canvas<'_, '_> {
    pub fn camera(&self) -> Frame<'_> {
        match self {
            Self::InPlace(frame) => frame.as_frame(),
            Self::Foreground { camera, .. } => **camera,
        }
    }

    /// Paints `area`, whose corner is even, with what `piece` makes of each tile. `piece` reads
    /// `margin` pixels around its tile, and may read the camera out to `reach` of them.
    pub fn paint_in_tiles(
        &mut self,
        area: Rect,
        [margin, reach]: [usize; 2],
        piece: impl Fn(&Frame, Rect) -> Result<Piece, EffectError> + Sync,
    ) -> Result<(), EffectError> {
        let columns = tile_columns(area);
        let width = columns.iter().map(|column| column.width).max().unwrap_or(1);
        // A margin is read once for each of two tiles, so it must be a small share of them.
        let height = even_share(area.height, (TILE_PIXELS / width).max(6 * margin), 2);
        let tiles = |band: &FrameMut| {
            let rows = band.bounds;
            columns.iter().map(move |column| column.intersection(rows))
        };
        match self {
            Self::InPlace(frame) => {
                frame.rewrite_bands(area.rows(), [height, reach], |band, copy| {
                    tiles(band).try_for_each(|tile| {
                        let camera = copy.copied().unwrap_or(band.as_frame());
                        let picture = piece(&camera, tile)?.over(&camera, tile);
                        band.write(tile, &picture);
                        Ok(())
                    })
                })
            }
            Self::Foreground { camera, out } => {
                out.rewrite_bands(area.rows(), [height, 0], |band, _| {
                    tiles(band).try_for_each(|tile| {
                        write_foreground(band, tile, &piece(camera, tile)?.alone());
                        Ok(())
                    })
                })
            }
        }
    }

    pub fn paint(&mut self, area: Rect, piece: Piece) {
        match self {
            Self::InPlace(frame) => {
                let picture = piece.over(&frame.as_frame(), area);
                frame.write_all(area, &picture);
            }
            Self::Foreground { out, .. } => {
                let overlay = piece.alone();
                out.for_each_band(area.rows(), |band| write_foreground(band, area, &overlay));
            }
        }
    }
}

/// The length, a multiple of `grid`, that cuts `len` into the fewest parts of about `most` at most.
fn even_share(len: usize, most: usize, grid: usize) -> usize {
    len.div_ceil(len.div_ceil(most)).next_multiple_of(grid)
}

/// From left to right. An opaque tile is half the work, and the sides of an area are seldom opaque,
/// so in a wide one they are narrow tiles of their own.
fn tile_columns(area: Rect) -> Vec<Rect> {
    let side = if area.width > 2 * TILE_WIDTH { SIDE_WIDTH } else { 0 };
    let (start, end) = (area.x + side, area.right() - side);
    let end = if side > 0 { end - (end - start) % LINE } else { end };
    let [left, middle, right] = [area.x..start, start..end, end..area.right()]
        .map(|columns| Rect::spanning(columns, area.rows()));
    let middle = middle.tiles(even_share(middle.width, TILE_WIDTH, LINE), area.height);
    [left].into_iter().chain(middle).chain([right]).filter(|column| !column.is_empty()).collect()
}

impl Piece {
    /// Laid over the camera's picture at `area`.
    fn over(self, camera: &Frame, area: Rect) -> Picture {
        let Self { overlay, glow } = self;
        let mut picture = match overlay.alpha.as_ref().is_some_and(|alpha| alpha.has_any_below(1.0))
        {
            true => overlay.over(&camera.read(area)),
            false => overlay.colour,
        };
        for (plane, glow) in
            picture.planes.iter_mut().zip(glow.iter().flat_map(|glow| &glow.planes))
        {
            plane.combine([glow], |value, [glow]| value + glow);
        }
        picture
    }

    /// With straight alpha, which it always has.
    fn alone(self) -> Cutout {
        let overlay = self.glow.iter().fold(self.overlay, with_glow_in_alpha);
        Cutout { alpha: Some(overlay.matte()), ..overlay }
    }
}

fn write_foreground(band: &mut FrameMut, area: Rect, overlay: &Cutout) {
    band.write(area, &overlay.colour);
    overlay.alpha.iter().for_each(|alpha| band.write_alpha(area, alpha));
}

/// Straight alpha cannot add light, so a glow covers the background as much as it is bright.
fn with_glow_in_alpha(mut overlay: Cutout, glow: &Picture) -> Cutout {
    let matte = overlay.matte();
    let mut alpha = glow.reduced(|[r, g, b]| at_least(r.max(g).max(b), 0.0));
    alpha.combine([&matte], |glow, [alpha]| (alpha + glow).min(1.0));
    for (plane, glow) in overlay.colour.planes.iter_mut().zip(&glow.planes) {
        plane.combine([&matte, glow], |value, [alpha, glow]| value * alpha + glow);
        plane.divide_by(&alpha);
    }
    Cutout { alpha: Some(alpha), ..overlay }
}
