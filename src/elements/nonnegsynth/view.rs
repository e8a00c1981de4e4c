//! Hands the frame and the proposal to the shader, a row at a time.

use super::proposal::Proposal;
use crate::additive::{PictureReader, ProposalRun, RUN, Scratch, Shader};
use crate::picture::{Cutout, Picture, Plane, Rect};
use crate::video::{Frame, FrameMut};

/// With `opaque`, any alpha of the frame is made full.
pub fn show(frame: &mut FrameMut, proposal: Option<&Proposal>, shader: &Shader, opaque: bool) {
    let rows = frame.bounds.rows();
    if let Some(proposed) = proposal.and_then(|proposal| proposal.as_frame(frame.bounds))
        && let Some(colours) =
            frame.format.packing().filter(|ours| Some(*ours) == proposed.format.packing())
        && let Some(shade) = shader.on_bytes(colours)
    {
        return frame.for_each_band(rows, |band| {
            band.bounds
                .rows()
                .for_each(|y| shade(y, band.packed_row_mut(y), proposed.packed_row(y)));
        });
    }

    frame.for_each_band(rows, |band| {
        let mut proposed =
            proposal.and_then(|proposal| ProposalBand::new(proposal, shader, band.bounds));
        let mut scratch = Scratch::default();
        band.map_runs(RUN, shader.reads_the_frame(), |run, pixels| {
            let proposal = proposed.as_mut().and_then(|proposed| proposed.run(shader, run));
            shader.shade(run, pixels, proposal, &mut scratch);
        });
        if opaque && band.has_alpha() {
            let full = Plane::filled(band.bounds.width, 1, 1.0);
            band.bounds.tiles(band.bounds.width, 1).for_each(|row| band.write_alpha(row, &full));
        }
    });
}

/// The proposal over one band of the frame.
struct ProposalBand<'a> {
    /// The proposal's own frame, if it needs no scaling. Its rows are then read one at a time into
    /// `cutout`. Otherwise `cutout` holds the whole band, because scaled rows share their source
    /// rows.
    unscaled: Option<&'a Frame<'a>>,
    area: Rect,
    cutout: Cutout,
    glow: Option<Picture>,
}

impl<'a> ProposalBand<'a> {
    fn new(proposal: &'a Proposal, shader: &Shader, band: Rect) -> Option<Self> {
        let parts = proposal.parts.iter().map(|part| part.intersection(band));
        let area = parts.filter(|part| !part.is_empty()).reduce(Rect::union)?;
        let unscaled = proposal.as_frame(shader.layout.frame_bounds);
        let cutout = match unscaled {
            Some(_) => Cutout::opaque(Picture::scratch(RUN, 1)),
            None => proposal.read(area),
        };
        let glow = proposal.glowing().and_then(|placed| placed.read_glow(area));
        Some(Self { unscaled, area, cutout, glow })
    }

    /// The part of `run`, which is one row, that is lit.
    fn run(&mut self, shader: &Shader, run: Rect) -> Option<ProposalRun<'_>> {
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
        Some(ProposalRun { run, colours: part(colour, own), alpha: alpha.as_ref().map(row), glow })
    }
}

fn part(picture: &mut Picture, run: Rect) -> [&mut [f32]; 3] {
    picture.row_mut(run.y).map(|row| &mut row[run.columns()])
}
