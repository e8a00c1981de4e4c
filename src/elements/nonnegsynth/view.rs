//! Writes the chosen view of the solved proposal over the whole frame.

use super::proposal::Proposal;
use super::settings::{Output, Settings};
use crate::additive::{Aim, Bounds, ByteDisplay, Display, View};
use crate::picture::{Picture, Rect};
use crate::video::{Cutout, Frame, FrameMut, RUN};

/// The size of the pieces that a frame is worked on in, which stay in the first-level cache.
const TILE: (usize, usize) = (RUN, 2);

/// A display, with the quicker ways to its combined view that are exact enough for a format.
pub struct Optics {
    display: Display,
    step: f32,
    bounds: Option<Bounds>,
    bytes: Option<ByteDisplay>,
}

impl Optics {
    /// `step` is that between two code values. `last` serves again if nothing has changed.
    pub fn new(display: Display, step: f32, last: Option<Self>) -> Self {
        let same = last.filter(|last| last.display == display && last.step == step);
        same.unwrap_or_else(|| Self {
            display,
            step,
            bounds: Bounds::new(&display, step / 4.0),
            bytes: ByteDisplay::new(&display),
        })
    }

    fn show_nothing(&self, view: View, scene: [&mut [f32]; 3]) {
        match (&self.bounds, view) {
            (Some(bounds), View::Combined) => bounds.show_nothing(scene),
            _ => self.display.show_nothing(view, scene),
        }
    }

    fn show(
        &self,
        view: View,
        scene: [&mut [f32]; 3],
        target: [&mut [f32]; 3],
        alpha: Option<&[f32]>,
    ) {
        match (&self.bounds, view, alpha) {
            (Some(bounds), View::Combined, None) => bounds.show(scene, target),
            _ => self.display.show(view, scene, target, alpha.unwrap_or(&[1.0; TILE.0])),
        }
    }
}

pub fn show(
    frame: &mut FrameMut,
    proposal: Option<&Proposal>,
    aims: &[Aim],
    optics: &Optics,
    settings: &Settings,
) {
    let bounds = frame.bounds;
    let unscaled = proposal.and_then(|proposal| proposal.as_frame(bounds));
    if let (Some(wanted), [aim], Output::Combined) = (unscaled, aims, settings.output)
        && let Some(colours) =
            frame.format.packing().filter(|ours| Some(*ours) == wanted.format.packing())
        && let Some(display) = &optics.bytes
    {
        let spare = !(colours[0] | colours[1] | colours[2]);
        return frame.for_each_band(bounds.rows(), |band| {
            for y in band.bounds.rows() {
                display.show(aim, y, spare, band.packed_row_mut(y), wanted.packed_row(y));
            }
        });
    }

    let first_solved = if settings.output == Output::Compare { bounds.width / 2 } else { 0 };
    let solved = Rect::spanning(first_solved..bounds.width, bounds.rows());
    let view = settings.view();
    let changes: Vec<_> = aims.iter().filter(|aim| !aim.is_identity()).collect();
    frame.for_each_band(bounds.rows(), |band| {
        let mut scene = Picture::scratch(TILE.0, TILE.1);
        let mut wanted =
            proposal.and_then(|proposal| Wanted::in_band(proposal, unscaled, aims, band.bounds));
        for tile in band.bounds.tiles(TILE.0, TILE.1) {
            for run in tile.tiles(tile.width, 1) {
                band.read_row(run.y, run.x, part(&mut scene, run.within(tile)));
                let lit = wanted
                    .as_ref()
                    .map_or_else(Rect::default, |wanted| wanted.area().intersection(run));
                let Some(wanted) = wanted.as_mut().filter(|_| !lit.is_empty()) else {
                    optics.show_nothing(view, part(&mut scene, run.within(tile)));
                    continue;
                };
                for dark in [run.x..lit.x, lit.right()..run.right()]
                    .into_iter()
                    .filter(|dark| !dark.is_empty())
                {
                    optics.show_nothing(
                        view,
                        part(&mut scene, Rect::spanning(dark, run.rows()).within(tile)),
                    );
                }
                let (mut target, alpha) = wanted.row(lit);
                for aim in &changes {
                    aim.apply(solved, lit, target.each_mut().map(|row| &mut **row));
                }
                optics.show(view, part(&mut scene, lit.within(tile)), target, alpha);
            }
            band.write(tile, &scene);
        }
    });
}

/// The proposal over one band of the frame.
enum Wanted<'a> {
    /// Read as it is needed, into room for one row.
    Unscaled(&'a Frame<'a>, Picture),
    /// Read at once, since rows that are scaled share their sources.
    Placed(Rect, Cutout),
}

impl<'a> Wanted<'a> {
    fn in_band(
        proposal: &Proposal,
        unscaled: Option<&'a Frame>,
        aims: &[Aim],
        band: Rect,
    ) -> Option<Self> {
        if let Some(frame) = unscaled {
            return Some(Self::Unscaled(frame, Picture::scratch(TILE.0, 1)));
        }
        let parts = aims.iter().map(|aim| aim.area.intersection(band));
        let area = parts.filter(|part| !part.is_empty()).reduce(Rect::union)?;
        Some(Self::Placed(area, proposal.read(area)))
    }

    fn area(&self) -> Rect {
        match self {
            Self::Unscaled(frame, _) => frame.bounds,
            Self::Placed(area, _) => *area,
        }
    }

    /// The colours and the alpha of `run`, which is one row within the area.
    fn row(&mut self, run: Rect) -> ([&mut [f32]; 3], Option<&[f32]>) {
        match self {
            Self::Unscaled(frame, room) => {
                frame.read_row(run.y, run.x, part(room, run.within(run)));
                (part(room, run.within(run)), None)
            }
            Self::Placed(area, Cutout { colour, alpha }) => {
                let run = run.within(*area);
                (part(colour, run), alpha.as_ref().map(|alpha| &alpha.row(run.y)[run.columns()]))
            }
        }
    }
}

fn part(picture: &mut Picture, run: Rect) -> [&mut [f32]; 3] {
    picture.row_mut(run.y).map(|row| &mut row[run.columns()])
}
