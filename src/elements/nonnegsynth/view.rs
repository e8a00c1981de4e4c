//! Writes the chosen view of the solved proposal over the whole frame.

use super::proposal::Proposal;
use super::settings::{Output, Settings};
use crate::additive::{Bounds, ByteDisplay, Display, Samples, Solution, View};
use crate::picture::{Picture, Rect};
use crate::video::{Cutout, FrameMut, RUN};

/// The size of the pieces that a frame is worked on in, which stay in the first-level cache.
const TILE: (usize, usize) = (RUN, 2);

pub struct Solved {
    pub area: Rect,
    pub solution: Solution,
    pub samples: Samples,
}

/// A display, with the quicker ways to its combined view that are exact enough for a format.
pub struct Optics {
    pub display: Display,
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
}

pub fn show(
    frame: &mut FrameMut,
    proposal: Option<&Proposal>,
    items: &[Solved],
    optics: &Optics,
    settings: &Settings,
) {
    let (bounds, view, display) = (frame.bounds, settings.view(), &optics.display);
    let quick = optics.bounds.as_ref().filter(|_| view == View::Combined);
    let unscaled = proposal.and_then(|proposal| proposal.as_frame(bounds));
    if let (Some(wanted), [item], Output::Combined) = (unscaled, items, settings.output)
        && let Some(colours) =
            frame.format.packing().filter(|ours| Some(*ours) == wanted.format.packing())
        && let Some(display) = &optics.bytes
    {
        let spare = !(colours[0] | colours[1] | colours[2]);
        return frame.for_each_band(bounds.rows(), |band| {
            for y in band.bounds.rows() {
                display.show(
                    &item.solution,
                    bounds,
                    y,
                    spare,
                    band.packed_row_mut(y),
                    wanted.packed_row(y),
                );
            }
        });
    }

    let first_solved = if settings.output == Output::Compare { bounds.width / 2 } else { 0 };
    let solved = Rect::spanning(first_solved..bounds.width, bounds.rows());
    frame.for_each_band(bounds.rows(), |band| {
        let [mut scene, mut wanted] = [(); 2].map(|()| Picture::scratch(TILE.0, TILE.1));
        let shown = proposal.filter(|_| items.iter().any(|item| item.area.overlaps(band.bounds)));
        // Scaling is done for the whole band at once, since its rows share their sources.
        let mut cutout =
            shown.filter(|_| unscaled.is_none()).map(|proposal| proposal.read(band.bounds));
        for tile in band.bounds.tiles(TILE.0, TILE.1) {
            for run in tile.tiles(tile.width, 1) {
                let (y, local) = (run.y - tile.y, run.within(band.bounds));
                band.read_row(run.y, run.x, part(&mut scene, y, 0..run.width));
                let scene = part(&mut scene, y, 0..run.width);
                let (mut target, alpha) = match (unscaled, &mut cutout) {
                    (Some(source), _) => {
                        source.read_row(run.y, run.x, part(&mut wanted, 0, 0..run.width));
                        (part(&mut wanted, 0, 0..run.width), None)
                    }
                    (_, Some(Cutout { colour, alpha }))
                        if items.iter().any(|item| item.area.overlaps(run)) =>
                    {
                        let alpha =
                            alpha.as_ref().map(|alpha| &alpha.row(local.y)[local.columns()]);
                        (part(colour, local.y, local.columns()), alpha)
                    }
                    _ => {
                        match quick {
                            Some(bounds) => bounds.show_nothing(scene),
                            None => display.show_nothing(view, scene),
                        }
                        continue;
                    }
                };
                for item in items {
                    let target = target.each_mut().map(|row| &mut **row);
                    item.solution.apply(item.area, item.area.intersection(solved), run, target);
                }
                match (quick, alpha) {
                    (Some(bounds), None) => bounds.show(scene, target),
                    _ => display.show(view, scene, target, alpha.unwrap_or(&[1.0; TILE.0])),
                }
            }
            band.write(tile, &scene);
        }
    });
}

fn part(picture: &mut Picture, y: usize, columns: std::ops::Range<usize>) -> [&mut [f32]; 3] {
    picture.row_mut(y).map(|row| &mut row[columns.clone()])
}
