//! Hands the frame and the proposal to the shader, a row at a time.

use super::proposal::Proposal;
use crate::additive::{Room, Shader, Source};
use crate::picture::{Picture, Plane, Rect};
use crate::video::{Frame, FrameMut, RUN};

pub fn show(frame: &mut FrameMut, proposal: Option<&Proposal>, shader: &Shader) {
    let rows = frame.bounds.rows();
    let unscaled = proposal.and_then(|proposal| proposal.as_frame(frame.bounds));
    if let Some(wanted) = unscaled
        && let Some(colours) =
            frame.format.packing().filter(|ours| Some(*ours) == wanted.format.packing())
        && let Some(shade) = shader.on_bytes(colours)
    {
        return frame.for_each_band(rows, |band| {
            band.bounds.rows().for_each(|y| shade(y, band.packed_row_mut(y), wanted.packed_row(y)));
        });
    }

    frame.for_each_band(rows, |band| {
        let (mut room, area) = (Room::default(), shader.layout.covered(band.bounds));
        let mut wanted = proposal.zip(area).map(|(proposal, area)| match unscaled {
            Some(frame) => Wanted::Unscaled(frame, Picture::scratch(RUN, 1)),
            None => Wanted::Placed(area, proposal.read(area)),
        });
        band.map_runs(shader.reads_the_frame(), |run, pixels| {
            let lit = wanted.as_mut().zip(shader.layout.covered(run));
            shader.shade(run, pixels, lit.map(|(wanted, lit)| (lit, wanted.row(lit))), &mut room);
        });
    });
}

/// The proposal over one band of the frame.
enum Wanted<'a> {
    /// Read as it is needed, into room for one row.
    Unscaled(&'a Frame<'a>, Picture),
    /// Read at once, since rows that are scaled share their sources.
    Placed(Rect, (Picture, Option<Plane>)),
}

impl Wanted<'_> {
    /// The colours and the alpha of `run`, which is one row within the area.
    fn row(&mut self, run: Rect) -> ([&mut [f32]; 3], Option<&[f32]>) {
        match self {
            Self::Unscaled(frame, room) => {
                frame.read_row(run.y, run.x, part(room, run.within(run)));
                (part(room, run.within(run)), None)
            }
            Self::Placed(area, (colour, alpha)) => {
                let run = run.within(*area);
                (part(colour, run), alpha.as_ref().map(|alpha| &alpha.row(run.y)[run.columns()]))
            }
        }
    }
}

fn part(picture: &mut Picture, run: Rect) -> [&mut [f32]; 3] {
    picture.row_mut(run.y).map(|row| &mut row[run.columns()])
}
