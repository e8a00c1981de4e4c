//! Turns runs of the scene and the proposal into a view, once the items are solved.

use super::bounds::Bounds;
use super::bytes::ByteDisplay;
use super::graphics::{self, Inks};
use super::solution::Aim;
use super::{Display, Forecast, Layout, Lift, Solved, View};
use crate::maths::buffer::Aligned;
use crate::maths::lerp;
use crate::picture::Rect;

/// The most pixels that are shaded at a time. Shorter runs cost more to start than the cache saves.
pub const RUN: usize = 1920;
static ONES: [f32; RUN] = [1.0; RUN];
static ZEROS: [f32; RUN] = [0.0; RUN];

/// Two quicker ways to the combined view of an opaque picture. The first is twice as fast as going
/// through light, and the second twice as fast again.
pub struct Shortcuts {
    display: Display,
    step: f32,
    bounds: Option<Bounds>,
    bytes: Option<ByteDisplay>,
}

impl Shortcuts {
    /// Those that are exact enough where code values are `step` apart. `last` serves again if
    /// nothing has changed.
    pub fn new(display: Display, view: View, step: f32, last: Option<Self>) -> Option<Self> {
        let same = last.filter(|last| last.display == display && last.step == step);
        let fresh = || Self {
            display,
            step,
            bounds: Bounds::new(&display, step / 4.0),
            bytes: ByteDisplay::new(&display),
        };
        (view == View::Combined && display.is_a_clamp()).then(|| same.unwrap_or_else(fresh))
    }
}

pub struct Shader<'a> {
    pub display: &'a Display,
    pub shortcuts: Option<&'a Shortcuts>,
    pub view: View,
    /// The scene, unless it is the frame itself.
    pub forecast: Option<&'a Forecast>,
    pub layout: &'a Layout,
    pub lift: Lift,
    /// Columns to the left of this are merely clipped, for comparison.
    pub first_solved: usize,
    /// From [`Self::aims`].
    pub aims: Vec<(Aim, f32)>,
}

/// Rows for one thread to work in.
pub struct Room {
    target: [Aligned<RUN>; 3],
    drive: [Aligned<RUN>; 3],
    expected: [Aligned<RUN>; 3],
    /// The rows of an [`Inks`].
    inks: [Aligned<RUN>; 3],
    known: Aligned<RUN>,
}

impl Default for Room {
    fn default() -> Self {
        let rows = [Aligned([0.0; RUN]); 3];
        Self { target: rows, drive: rows, expected: rows, inks: rows, known: rows[0] }
    }
}

type Rows<'a> = [&'a mut [f32]; 3];

/// A run of the proposal.
pub struct Strip<'a> {
    pub run: Rect,
    /// Shading leaves them spoilt.
    pub colours: Rows<'a>,
    /// `None` is 1.
    pub alpha: Option<&'a [f32]>,
    /// Code values that are added as they are.
    pub glow: Option<[&'a [f32]; 3]>,
}

fn first(rows: &mut [Aligned<RUN>; 3], len: usize) -> Rows<'_> {
    rows.each_mut().map(|row| &mut row.0[..len])
}

/// The `part` of rows that lie at `whole`.
fn part<'a>(rows: &'a mut Rows, whole: Rect, part: Rect) -> Rows<'a> {
    rows.each_mut().map(|row| &mut row[part.within(whole).columns()])
}

impl Shader<'_> {
    /// Each item's solution in its place, and its picture share.
    pub fn aims(layout: &Layout, solved: &[Solved]) -> Vec<(Aim, f32)> {
        let items = layout.items.iter().zip(solved);
        items.map(|(item, solved)| (solved.solution.over(item.area), solved.picture)).collect()
    }

    /// For an opaque proposal in the scene's own format, where `colours` has the bits of each in a
    /// pixel of four bytes: what shades a whole row, given its number, the scene and the proposal.
    pub fn on_bytes(&self, colours: [u32; 3]) -> Option<impl Fn(usize, &mut [u8], &[u8]) + Sync> {
        let (display, frame) = (self.shortcuts?.bytes.as_ref()?, self.layout.frame);
        let [(aim, 1.0)] = &self.aims[..] else { return None };
        (self.forecast.is_none() && self.first_solved == 0).then_some(
            move |y, scene: &mut [u8], proposal: &[u8]| {
                display.show(aim.row(Rect { y, height: 1, ..frame }), colours, scene, proposal)
            },
        )
    }

    /// Whether the view depends on what the frame holds.
    pub fn reads_the_frame(&self) -> bool {
        self.forecast.is_none()
    }

    /// Replaces `pixels`, which lie at `run`, by the view. Outside `proposal` the display is dark.
    pub fn shade(&self, run: Rect, mut pixels: Rows, proposal: Option<Strip>, room: &mut Room) {
        let pieces = |columns| Rect::spanning(columns, run.rows()).tiles(RUN, 1);
        let lit = proposal.as_ref().map_or(run.x..run.x, |proposal| proposal.run.columns());
        for piece in pieces(run.x..lit.start).chain(pieces(lit.end..run.right())) {
            self.shade_dark(piece, part(&mut pixels, run, piece), room);
        }
        let Some(Strip { run: lit, mut colours, alpha, glow }) = proposal else { return };
        let middle = self.first_solved.clamp(lit.x, lit.right());
        for piece in pieces(lit.x..middle).chain(pieces(middle..lit.right())) {
            let columns = || piece.within(lit).columns();
            let proposal = Strip {
                run: piece,
                colours: part(&mut colours, lit, piece),
                alpha: alpha.map(|alpha| &alpha[columns()]),
                glow: glow.map(|rows| rows.map(|row| &row[columns()])),
            };
            self.shade_lit(part(&mut pixels, run, piece), proposal, room);
        }
    }

    fn shade_dark(&self, run: Rect, mut pixels: Rows, room: &mut Room) {
        if self.view != View::Combined {
            return pixels.into_iter().for_each(|row| row.fill(0.0));
        }
        if let Some(bounds) = self.bounds() {
            return bounds.show_nothing(pixels);
        }
        self.read_scene(run, &mut pixels, &mut room.known.0[..run.width]);
        for (channel, scene) in pixels.into_iter().enumerate() {
            self.display.show(self.view, channel, scene, [&ZEROS; 3]);
        }
    }

    fn bounds(&self) -> Option<&Bounds> {
        self.shortcuts?.bounds.as_ref().filter(|_| self.forecast.is_none())
    }

    /// Makes `pixels` the light of the real scene, as far as it is known.
    fn read_scene(&self, run: Rect, pixels: &mut Rows, known: &mut [f32]) {
        let Some(forecast) = self.forecast else {
            return pixels.iter_mut().for_each(|row| self.display.curves.scene.decode_all(row));
        };
        forecast.read_sharp(run, part(pixels, run, run), known);
        if forecast.has_holes() {
            for (row, unseen) in pixels.iter_mut().zip(self.display.unseen) {
                row.iter_mut()
                    .zip(&*known)
                    .for_each(|(light, &known)| *light = lerp(unseen, *light, known));
            }
        }
    }

    fn shade_lit(&self, mut pixels: Rows, proposal: Strip, room: &mut Room) {
        let Strip { run, colours: mut proposal, mut alpha, glow } = proposal;
        let (display, len) = (self.display, run.width);
        let spans =
            || self.layout.spans(run).map(|(span, shape)| (span, self.layout.shapes[shape]));
        let is_solved = run.x >= self.first_solved;
        let has_holes = self.forecast.is_some_and(Forecast::has_holes);
        let is_mixed =
            has_holes || is_solved && spans().any(|(_, shape)| self.aims[shape.item].1 < 1.0);
        let aim = |target: &mut Rows| {
            for (span, shape) in
                spans().filter(|(_, shape)| is_solved && self.aims[shape.item].1 > 0.0)
            {
                self.aims[shape.item].0.row(span).apply(part(target, run, span));
            }
        };
        if let (Some(bounds), None, None, false) = (self.bounds(), alpha, glow, is_mixed) {
            aim(&mut proposal);
            return bounds.show(pixels, proposal);
        }

        let (mut target, mut drive) = (first(&mut room.target, len), first(&mut room.drive, len));
        target.iter_mut().zip(&proposal).for_each(|(target, own)| target.copy_from_slice(own));
        aim(&mut target);

        let (mut expected, known) = (first(&mut room.expected, len), &mut room.known.0[..len]);
        if self.forecast.is_none() || self.view != View::Residual {
            self.read_scene(run, &mut pixels, known);
        }
        if let Some(forecast) = self.forecast {
            forecast.read_expected(run, part(&mut expected, run, run), known);
        }
        let scene = if self.forecast.is_some() { &expected } else { &pixels };
        let scene = scene.each_ref().map(|row| &**row);

        for (channel, drive) in drive.iter_mut().enumerate() {
            drive.copy_from_slice(target[channel]);
            display.curves.proposal.decode_all(drive);
            display.drive(channel, scene[channel], drive);
        }
        if is_mixed {
            let mut inks = first(&mut room.inks, len);
            inks.iter_mut().for_each(|row| row.fill(1.0));
            for (span, shape) in spans().filter(|_| is_solved) {
                let [gain, pedestal] = self.lift.of(shape.peak, shape.lift);
                let values = [gain, pedestal, self.aims[shape.item].1];
                part(&mut inks, run, span)
                    .into_iter()
                    .zip(values)
                    .for_each(|(row, value)| row.fill(value));
            }
            let [gains, pedestals, pictures] = inks.map(|row| &*row);
            let inks =
                Inks { gains, pedestals, pictures, known: if has_holes { known } else { &ONES } };
            proposal.iter_mut().for_each(|row| display.curves.proposal.decode_all(row));
            graphics::blend(
                display,
                scene,
                proposal.map(|row| &*row),
                &inks,
                part(&mut drive, run, run),
            );
        }
        if let Some(glow) = glow.filter(|_| self.view != View::Error) {
            let alpha = alpha.take().unwrap_or(&ONES);
            drive
                .iter_mut()
                .zip(glow)
                .for_each(|(drive, glow)| display.add_glow(drive, alpha, glow));
        }
        for (channel, scene) in pixels.into_iter().enumerate() {
            let rows = [&*drive[channel], &*target[channel], alpha.unwrap_or(&ONES)];
            display.show(self.view, channel, scene, rows);
        }
    }
}
