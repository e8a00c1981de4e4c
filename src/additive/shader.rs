//! Turns runs of the scene and the proposal into a view, once the items are solved.

use super::bytes::ByteDisplay;
use super::graphics::{self, GraphicsRow};
use super::reach_curves::ReachCurves;
use super::solution::TargetMap;
use super::{Display, Forecast, Layout, Lift, Solved, View};
use crate::maths::lerp;
use crate::picture::{Picture, Plane, Rect};

/// The most pixels that are shaded at a time. Shorter runs cost more to start than the cache saves.
pub const RUN: usize = 1920;
static ONES: [f32; RUN] = [1.0; RUN];
static ZEROS: [f32; RUN] = [0.0; RUN];

/// Two faster ways to the combined view of an opaque picture. The polynomials are twice as fast as
/// converting to light and back, and the byte tables are twice as fast again.
pub struct FastPaths {
    display: Display,
    step: f32,
    reach_curves: Option<ReachCurves>,
    bytes: Option<ByteDisplay>,
}

impl FastPaths {
    /// Keeps the paths that are accurate enough for code values `step` apart. `last` is reused if
    /// nothing has changed.
    pub fn new(display: Display, view: View, step: f32, last: Option<Self>) -> Option<Self> {
        let same = last.filter(|last| last.display == display && last.step == step);
        let fresh = || Self {
            display,
            step,
            reach_curves: ReachCurves::new(&display, step / 4.0),
            bytes: ByteDisplay::new(&display),
        };
        (view == View::Combined && display.is_a_clamp()).then(|| same.unwrap_or_else(fresh))
    }
}

pub struct Shader<'a> {
    pub display: &'a Display,
    pub fast_paths: Option<&'a FastPaths>,
    pub view: View,
    /// The scene, unless it is the frame itself.
    pub forecast: Option<&'a Forecast>,
    pub layout: &'a Layout,
    pub lift: Lift,
    /// Columns to the left of this are merely clipped, for comparison.
    pub first_solved: usize,
    /// From [`Self::targets`].
    pub targets: Vec<(TargetMap, f32)>,
}

/// Rows for one thread to work in.
pub struct Scratch {
    target: Picture,
    drive: Picture,
    expected: Picture,
    /// The rows of a [`GraphicsRow`].
    graphics_row: Picture,
    known: Plane,
}

impl Default for Scratch {
    fn default() -> Self {
        let [target, drive, expected, graphics_row] = [(); 4].map(|()| Picture::scratch(RUN, 1));
        Self { target, drive, expected, graphics_row, known: Plane::scratch(RUN, 1) }
    }
}

type RgbRows<'a> = [&'a mut [f32]; 3];

/// A run of the proposal.
pub struct ProposalRun<'a> {
    pub run: Rect,
    /// Shading overwrites these.
    pub colours: RgbRows<'a>,
    /// `None` means opaque.
    pub alpha: Option<&'a [f32]>,
    /// Code values that are added as they are.
    pub glow: Option<[&'a [f32]; 3]>,
}

fn first(rows: &mut Picture, len: usize) -> RgbRows<'_> {
    rows.row_mut(0).map(|row| &mut row[..len])
}

/// The `part` of rows that lie at `whole`.
fn part<'a>(rows: &'a mut RgbRows, whole: Rect, part: Rect) -> RgbRows<'a> {
    rows.each_mut().map(|row| &mut row[part.within(whole).columns()])
}

impl Shader<'_> {
    /// Each item's solution in its place, and its picture share.
    pub fn targets(layout: &Layout, solved: &[Solved]) -> Vec<(TargetMap, f32)> {
        let items = layout.items.iter().zip(solved);
        items.map(|(item, solved)| (solved.solution.over(item.area), solved.picture)).collect()
    }

    /// The byte path, if it applies: a function that shades a whole row, given its number, the
    /// scene and the proposal. The proposal must be opaque and in the scene's format, whose pixels
    /// are four bytes with each colour's bits in `colours`.
    pub fn on_bytes(&self, colours: [u32; 3]) -> Option<impl Fn(usize, &mut [u8], &[u8]) + Sync> {
        let (display, frame_bounds) = (self.fast_paths?.bytes.as_ref()?, self.layout.frame_bounds);
        let [(target, 1.0)] = &self.targets[..] else { return None };
        (self.forecast.is_none() && self.first_solved == 0).then_some(
            move |y, scene: &mut [u8], proposal: &[u8]| {
                display.show(
                    target.row(Rect { y, height: 1, ..frame_bounds }),
                    colours,
                    scene,
                    proposal,
                )
            },
        )
    }

    /// Whether the view depends on what the frame holds.
    pub fn reads_the_frame(&self) -> bool {
        self.forecast.is_none()
    }

    /// Replaces `pixels`, which lie at `run`, by the view. Outside `proposal` the display is dark.
    pub fn shade(
        &self,
        run: Rect,
        mut pixels: RgbRows,
        proposal: Option<ProposalRun>,
        scratch: &mut Scratch,
    ) {
        let pieces = |columns| Rect::spanning(columns, run.rows()).tiles(RUN, 1);
        let lit = proposal.as_ref().map_or(run.x..run.x, |proposal| proposal.run.columns());
        for piece in pieces(run.x..lit.start).chain(pieces(lit.end..run.right())) {
            self.shade_dark(piece, part(&mut pixels, run, piece), scratch);
        }
        let Some(ProposalRun { run: lit, mut colours, alpha, glow }) = proposal else { return };
        let middle = self.first_solved.clamp(lit.x, lit.right());
        for piece in pieces(lit.x..middle).chain(pieces(middle..lit.right())) {
            let columns = || piece.within(lit).columns();
            let proposal = ProposalRun {
                run: piece,
                colours: part(&mut colours, lit, piece),
                alpha: alpha.map(|alpha| &alpha[columns()]),
                glow: glow.map(|rows| rows.map(|row| &row[columns()])),
            };
            self.shade_lit(part(&mut pixels, run, piece), proposal, scratch);
        }
    }

    fn shade_dark(&self, run: Rect, mut pixels: RgbRows, scratch: &mut Scratch) {
        if self.view != View::Combined {
            return pixels.into_iter().for_each(|row| row.fill(0.0));
        }
        if let Some(reach_curves) = self.reach_curves() {
            return reach_curves.show_nothing(pixels);
        }
        self.read_scene(run, &mut pixels, &mut scratch.known[..run.width]);
        for (channel, scene) in pixels.into_iter().enumerate() {
            self.display.show(self.view, channel, scene, [&ZEROS; 3]);
        }
    }

    fn reach_curves(&self) -> Option<&ReachCurves> {
        self.fast_paths?.reach_curves.as_ref().filter(|_| self.forecast.is_none())
    }

    /// Makes `pixels` the light of the real scene, as far as it is known.
    fn read_scene(&self, run: Rect, pixels: &mut RgbRows, known: &mut [f32]) {
        let Some(forecast) = self.forecast else {
            return pixels.iter_mut().for_each(|row| self.display.transfers.scene.decode_all(row));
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

    fn shade_lit(&self, mut pixels: RgbRows, proposal: ProposalRun, scratch: &mut Scratch) {
        let ProposalRun { run, colours: mut proposal, mut alpha, glow } = proposal;
        let (display, len) = (self.display, run.width);
        let spans =
            || self.layout.spans(run).map(|(span, shape)| (span, self.layout.shapes[shape]));
        let is_solved = run.x >= self.first_solved;
        let has_holes = self.forecast.is_some_and(Forecast::has_holes);
        let is_mixed =
            has_holes || is_solved && spans().any(|(_, shape)| self.targets[shape.item].1 < 1.0);
        let apply_targets = |target: &mut RgbRows| {
            for (span, shape) in
                spans().filter(|(_, shape)| is_solved && self.targets[shape.item].1 > 0.0)
            {
                self.targets[shape.item].0.row(span).apply(part(target, run, span));
            }
        };
        if let (Some(reach_curves), None, None, false) =
            (self.reach_curves(), alpha, glow, is_mixed)
        {
            apply_targets(&mut proposal);
            return reach_curves.show(pixels, proposal);
        }

        let (mut target, mut drive) =
            (first(&mut scratch.target, len), first(&mut scratch.drive, len));
        target.iter_mut().zip(&proposal).for_each(|(target, own)| target.copy_from_slice(own));
        apply_targets(&mut target);

        let (mut expected, known) = (first(&mut scratch.expected, len), &mut scratch.known[..len]);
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
            display.transfers.proposal.decode_all(drive);
            display.drive(channel, scene[channel], drive);
        }
        if is_mixed {
            let mut graphics_row = first(&mut scratch.graphics_row, len);
            graphics_row.iter_mut().for_each(|row| row.fill(1.0));
            for (span, shape) in spans().filter(|_| is_solved) {
                let [gain, pedestal] = self.lift.of(shape.peak, shape.lift);
                let values = [gain, pedestal, self.targets[shape.item].1];
                part(&mut graphics_row, run, span)
                    .into_iter()
                    .zip(values)
                    .for_each(|(row, value)| row.fill(value));
            }
            let [gains, pedestals, pictures] = graphics_row.map(|row| &*row);
            let graphics_row = GraphicsRow {
                gains,
                pedestals,
                pictures,
                known: if has_holes { known } else { &ONES },
            };
            proposal.iter_mut().for_each(|row| display.transfers.proposal.decode_all(row));
            graphics::blend(
                display,
                scene,
                proposal.map(|row| &*row),
                &graphics_row,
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
