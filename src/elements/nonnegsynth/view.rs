//! Hands the frame and the proposal to the shader, a row at a time.

use super::proposal::Proposal;
use crate::additive::{RUN, Room, Shader, Source, Strip};
use crate::picture::{Cutout, Picture, Plane, Rect};
use crate::video::{Frame, FrameMut};

/// With `opaque`, any alpha of the frame is made full.
pub fn show(frame: &mut FrameMut, proposal: Option<&Proposal>, shader: &Shader, opaque: bool) {
    let rows = frame.bounds.rows();
    if let Some(wanted) = proposal.and_then(|proposal| proposal.as_frame(frame.bounds))
        && let Some(colours) =
            frame.format.packing().filter(|ours| Some(*ours) == wanted.format.packing())
        && let Some(shade) = shader.on_bytes(colours)
    {
        return frame.for_each_band(rows, |band| {
            band.bounds.rows().for_each(|y| shade(y, band.packed_row_mut(y), wanted.packed_row(y)));
        });
    }

    frame.for_each_band(rows, |band| {
        let mut wanted = proposal.and_then(|proposal| Wanted::new(proposal, shader, band.bounds));
        let mut room = Room::default();
        band.map_runs(RUN, shader.reads_the_frame(), |run, pixels| {
            let proposal = wanted.as_mut().and_then(|wanted| wanted.strip(shader, run));
            shader.shade(run, pixels, proposal, &mut room);
        });
        if opaque && band.has_alpha() {
            let full = Plane::filled(band.bounds.width, 1, 1.0);
            band.bounds.tiles(band.bounds.width, 1).for_each(|row| band.write_alpha(row, &full));
        }
    });
}

/// The proposal over one band of the frame.
struct Wanted<'a> {
    /// If it has one, its rows are read as they are needed, and `cutout` is room for one. Otherwise
    /// they are read at once, since rows that are scaled share their sources.
    unscaled: Option<&'a Frame<'a>>,
    area: Rect,
    cutout: Cutout,
    glow: Option<Picture>,
}

impl<'a> Wanted<'a> {
    fn new(proposal: &'a Proposal, shader: &Shader, band: Rect) -> Option<Self> {
        let parts = proposal.parts.iter().map(|part| part.intersection(band));
        let area = parts.filter(|part| !part.is_empty()).reduce(Rect::union)?;
        let unscaled = proposal.as_frame(shader.layout.frame);
        let cutout = match unscaled {
            Some(_) => Cutout::opaque(Picture::scratch(RUN, 1)),
            None => proposal.read(area),
        };
        let glow = proposal.glowing().and_then(|placed| placed.read_glow(area));
        Some(Self { unscaled, area, cutout, glow })
    }

    /// The part of `run`, which is one row, that is lit.
    fn strip(&mut self, shader: &Shader, run: Rect) -> Option<Strip<'_>> {
        let run = match self.glow {
            Some(_) => Some(run.intersection(self.area)).filter(|run| !run.is_empty())?,
            None => shader.layout.covered(run)?,
        };
        let own = run.within(if self.unscaled.is_some() { run } else { self.area });
        let Cutout { colour, alpha } = &mut self.cutout;
        if let Some(frame) = self.unscaled {
            frame.read_row(run.y, run.x, part(colour, own));
        }
        let row = |plane| &Plane::row(plane, own.y)[own.columns()];
        let glow = self.glow.as_ref().map(|glow| glow.planes.each_ref().map(row));
        Some(Strip { run, colours: part(colour, own), alpha: alpha.as_ref().map(row), glow })
    }
}

fn part(picture: &mut Picture, run: Rect) -> [&mut [f32]; 3] {
    picture.row_mut(run.y).map(|row| &mut row[run.columns()])
}
