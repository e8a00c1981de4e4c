//! A grid of pixels that stands for an item, so that solving costs the same at any frame size.

use rayon::prelude::*;

use super::Display;
use super::display::Reach;
use super::reader::{PictureReader, spread_rows};
use super::solution::Solution;
use crate::maths::{at_least, at_most};
use crate::picture::{Cutout, HALF_STEP, Picture, Plane, Rect};

/// Pixels sampled from an item that fills the frame.
const BUDGET: f32 = 128.0 * 72.0;
/// An error of less than half an 8-bit step is not out of reach.
const NOTICEABLE: f32 = HALF_STEP;

pub struct Samples {
    /// The sharp scene, before any blur for misalignment.
    pub(super) scene: Picture,
    /// The light at the eye of the detail that is not cancelled, if there is any.
    pub(super) leak: Option<Picture>,
    pub(super) reach: Reach,
    pub(super) proposal: Picture,
    /// The proposal's alpha, where the scene is known.
    pub(super) weights: Plane,
    /// The frame's diagonal, in samples.
    pub(super) frame_size: f32,
    spacing: usize,
}

/// How well a solution does.
#[derive(Clone, Copy, Default)]
pub struct Quality {
    /// The covered pixels that it was measured on.
    pub pixels: f32,
    /// The paper's PSNR, after stretching each channel to 0..1.
    pub n_psnr: f32,
    /// The share of covered pixels where the target cannot be shown.
    pub out_of_reach: f32,
}

/// The scene's colours in `area`, and the proposal where the scene is known.
pub(super) fn read_both(
    [scene, proposal]: [&dyn PictureReader; 2],
    area: Rect,
) -> (Picture, Cutout) {
    let (scene, proposal) = (scene.read(area), proposal.read(area));
    (scene.colour, scene.alpha.into_iter().fold(proposal, Cutout::masked))
}

impl Samples {
    /// How densely `item` is sampled depends on no other item.
    pub(super) fn gather(
        display: &Display,
        sources @ [scene_source, _]: [&dyn PictureReader; 2],
        item: Rect,
        frame_bounds: Rect,
    ) -> Self {
        let budget = BUDGET * (item.area() as f32 / frame_bounds.area() as f32).sqrt();
        let spacing = ((item.area() as f32 / budget).sqrt().round() as usize).max(1);
        let (width, height) = (item.width.div_ceil(spacing), item.height.div_ceil(spacing));
        let columns: Vec<_> = (0..=width).map(|x| x * item.width / width).collect();
        let (mut scene, mut proposal) =
            (Picture::scratch(width, height), Picture::scratch(width, height));
        let mut weights = Plane::filled(width, height, 1.0);
        let outs = scene.rows_mut().zip(proposal.rows_mut()).zip(weights.chunks_mut(width));
        let rows: Vec<_> = spread_rows(item, height).zip(outs).collect();
        let places: Vec<_> = rows
            .into_par_iter()
            .enumerate()
            .with_min_len(8)
            .map(|(y, (row, ((scene, proposal), weights)))| {
                let (scene_row, Cutout { colour: proposal_row, alpha }) = read_both(sources, row);
                let place = |(x, run): (usize, &[usize])| {
                    // Staggered, so that stripes cannot hide between samples.
                    let at = run[0] + (3 * x + 5 * y) % 16 * (run[1] - run[0]) / 16;
                    // Thin strokes must not be missed either.
                    let best = |alpha: &Plane| {
                        (run[0]..run[1])
                            .fold(at, |best, at| if alpha[at] > alpha[best] { at } else { best })
                    };
                    alpha.as_ref().map_or(at, best)
                };
                let places: Vec<_> = columns.windows(2).enumerate().map(place).collect();
                let sources = scene_row.planes.iter().chain(&proposal_row.planes).chain(&alpha);
                for (out, source) in scene.into_iter().chain(proposal).chain([weights]).zip(sources)
                {
                    out.iter_mut().zip(&places).for_each(|(out, &at)| *out = source[at]);
                }
                places
            })
            .collect();
        let reach = display.reach(&scene);
        let leak = scene_source.with_detail(item.x, item.y).map(|_| {
            let rows: Vec<_> = spread_rows(item, height).collect();
            let detailed = Picture::from_fn(width, height, |x, y| {
                let place = scene_source.with_detail(item.x + places[y][x], rows[y].y);
                place.unwrap_or_default()
            });
            display.leak(&std::mem::replace(&mut scene, detailed), &scene, &proposal)
        });
        Self {
            reach,
            leak,
            scene,
            proposal,
            spacing,
            weights,
            frame_size: (frame_bounds.width as f32).hypot(frame_bounds.height as f32)
                / spacing as f32,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.weights.iter().all(|&weight| weight <= 0.0)
    }

    /// The covered part of the proposal, small, for finding cuts in it.
    pub(super) fn thumbnail(&self, width: usize, height: usize) -> Picture {
        let factor = (self.proposal.width() / width).clamp(1, 2);
        Picture::from_planes(|channel| {
            self.proposal.planes[channel].downsampled(factor).resized(width, height)
        })
    }

    /// The target, and what is seen of it.
    pub(super) fn shown(&self, solution: &Solution) -> [Picture; 2] {
        let (bounds, mut target) = (self.proposal.bounds(), self.proposal.clone());
        let target_map = solution.over(bounds);
        bounds
            .tiles(bounds.width, 1)
            .for_each(|row| target_map.row(row).apply(target.row_mut(row.y)));
        let mut seen = target.clone();
        for (channel, seen) in seen.planes.iter_mut().enumerate() {
            let reach =
                [&self.reach.floor, &self.reach.ceiling].map(|bound| &bound.planes[channel]);
            seen.combine(reach, |target, [floor, ceiling]| {
                at_most(at_least(target, floor), ceiling)
            });
        }
        [target, seen]
    }

    pub(super) fn quality(&self, solution: &Solution) -> Quality {
        let (bounds, [target, seen]) = (self.proposal.bounds(), self.shown(solution));
        let mut missed = Plane::filled(bounds.width, bounds.height, 0.0);
        let mut error = 0.0;
        for (channel, seen) in seen.planes.iter().enumerate() {
            missed.combine([seen, &target.planes[channel]], |missed, [seen, target]| {
                missed.max((seen - target).abs())
            });
            let wanted = &self.proposal.planes[channel];
            let [a, b] = [seen, wanted].map(|plane| Normalisation::of(plane, &self.weights));
            error += Plane::sum_of([seen, wanted, &self.weights], |[seen, wanted, weight]| {
                weight * (a.apply(seen) - b.apply(wanted)).powi(2)
            });
        }
        let total = self.weights.sum().max(1e-9);
        let missed =
            Plane::sum_of(
                [&missed, &self.weights],
                |[missed, weight]| if missed > NOTICEABLE { weight } else { 0.0 },
            );
        Quality {
            pixels: total * (self.spacing * self.spacing) as f32,
            n_psnr: -10.0 * (error as f32 / (3.0 * total)).max(1e-10).log10(),
            out_of_reach: missed as f32 / total,
        }
    }
}

/// The paper's normalisation (eq. 5): a channel's darkest value goes to 0, its brightest to 1.
#[derive(Clone, Copy)]
pub(super) struct Normalisation {
    pub low: f32,
    pub scale: f32,
}

impl Normalisation {
    /// A flat channel goes to 0.
    pub fn between(low: f32, high: f32) -> Self {
        match high - low > 1e-4 {
            true => Self { low, scale: (high - low).recip() },
            false => Self { low: 0.0, scale: 0.0 },
        }
    }

    /// From the darkest and the brightest of the covered samples.
    fn of(plane: &Plane, weights: &Plane) -> Self {
        let covered = || plane.iter().zip(weights.iter()).filter(|(_, weight)| **weight > 0.0);
        let values = || covered().map(|(value, _)| *value);
        Self::between(values().fold(f32::MAX, f32::min), values().fold(f32::MIN, f32::max))
    }

    #[inline(always)]
    fn apply(self, value: f32) -> f32 {
        (value - self.low) * self.scale
    }
}
