//! Where the restyled overlays go: onto the camera's frame, or into a transparent one.

use rayon::prelude::*;

use crate::elements::paired::EffectError;
use crate::maths::at_least;
use crate::picture::{Cutout, Picture, Rect};
use crate::video::{Frame, FrameMut};

/// The largest tile, whose planes stay in the second-level cache.
const TILE: (usize, usize) = (320, 160);
/// Pixels that are restyled before any are written. It bounds the memory at any frame size.
const STRIP: usize = 1 << 19;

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

    /// Paints `area`, whose corner is even, with what `piece` makes of each tile.
    /// `piece` may read the camera up to a tile's height beyond its own.
    pub fn paint_in_tiles(
        &mut self,
        area: Rect,
        piece: impl Fn(&Frame, Rect) -> Result<Piece, EffectError> + Sync,
    ) -> Result<(), EffectError> {
        let even = |len: usize, most: usize| len.div_ceil(len.div_ceil(most)).next_multiple_of(8);
        let (width, height) = (even(area.width, TILE.0), even(area.height, TILE.1));
        // A strip is written only once the next has read its edge.
        let mut waiting = Vec::new();
        for strip in
            area.tiles(area.width, (STRIP / area.width).next_multiple_of(height).max(height))
        {
            let (camera, tiles) = (self.camera(), Vec::from_iter(strip.tiles(width, height)));
            let finish = |tile| Ok((tile, self.finished(tile, piece(&camera, tile)?)));
            let done: Result<_, EffectError> =
                tiles.into_par_iter().with_max_len(1).map(finish).collect();
            self.write(&std::mem::replace(&mut waiting, done?));
        }
        self.write(&waiting);
        Ok(())
    }

    pub fn paint(&mut self, area: Rect, piece: Piece) {
        self.write(&[(area, self.finished(area, piece))]);
    }

    fn finished(&self, area: Rect, Piece { overlay, glow }: Piece) -> Cutout {
        if let Self::Foreground { .. } = self {
            return glow.iter().fold(overlay, with_glow_in_alpha);
        }
        let mut picture = match overlay.alpha.as_ref().is_some_and(|alpha| alpha.range().0 < 1.0) {
            true => overlay.over(&self.camera().read(area)),
            false => overlay.colour,
        };
        for (plane, glow) in
            picture.planes.iter_mut().zip(glow.iter().flat_map(|glow| &glow.planes))
        {
            plane.combine([glow], |value, [glow]| value + glow);
        }
        Cutout::opaque(picture)
    }

    fn write(&mut self, pieces: &[(Rect, Cutout)]) {
        let Some(all) = pieces.iter().map(|(area, _)| *area).reduce(Rect::union) else { return };
        let (frame, has_alpha) = match self {
            Self::InPlace(frame) => (frame, false),
            Self::Foreground { out, .. } => (out, true),
        };
        let mattes: Vec<_> =
            pieces.iter().map(|(_, piece)| has_alpha.then(|| piece.matte())).collect();
        frame.for_each_band(all.rows(), |band| {
            let rows = band.bounds;
            for ((area, piece), matte) in
                pieces.iter().zip(&mattes).filter(|((area, _), _)| area.overlaps(rows))
            {
                band.write(*area, &piece.colour);
                matte.iter().for_each(|matte| band.write_alpha(*area, matte));
            }
        });
    }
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
