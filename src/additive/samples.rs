//! A grid of pixels that stands for an item, so that solving costs the same at any frame size.

use rayon::prelude::*;

use super::display::Reach;
use super::{Display, Solution};
use crate::picture::{Picture, Plane, Rect};

/// Pixels sampled from all the items of a frame together.
const BUDGET: usize = 128 * 72;
/// An error of less than half an 8-bit step is not out of reach.
const NOTICEABLE: f32 = 0.5 / 255.0;

pub struct Samples {
    pub(super) reach: Reach,
    pub(super) proposal: Picture,
    /// The proposal's alpha.
    pub(super) weights: Plane,
    /// Whether the item has an outline, along which it meets the bare scene.
    pub(super) is_cut_out: bool,
    /// The frame's diagonal, in samples.
    pub(super) frame_size: f32,
    spacing: usize,
}

/// How well a solution does.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    /// The covered pixels that it was measured on.
    pub pixels: f32,
    /// The paper's PSNR, after stretching each channel to 0..1.
    pub n_psnr: f32,
    /// The share of covered pixels where the target cannot be shown.
    pub out_of_reach: f32,
}

impl Samples {
    /// The distance between samples for a frame with these items.
    pub fn spacing(items: &[Rect]) -> usize {
        let area: usize = items.iter().map(|item| item.area()).sum();
        ((area as f32 / BUDGET as f32).sqrt().round() as usize).max(1)
    }

    /// `read` gives the scene, the proposal and its alpha on one row of the item.
    pub fn gather(
        display: &Display,
        frame: Rect,
        item: Rect,
        spacing: usize,
        read: impl Fn(Rect) -> (Picture, Picture, Option<Plane>) + Sync,
    ) -> Self {
        let (width, height) = (item.width.div_ceil(spacing), item.height.div_ceil(spacing));
        let columns: Vec<_> = (0..=width).map(|x| x * item.width / width).collect();
        let (mut scene, mut proposal) =
            (Picture::scratch(width, height), Picture::scratch(width, height));
        let mut weights = Plane::filled(width, height, 1.0);
        let rows: Vec<_> =
            scene.rows_mut().zip(proposal.rows_mut()).zip(weights.chunks_mut(width)).collect();
        rows.into_par_iter().enumerate().with_min_len(8).for_each(
            |(y, ((scene, proposal), weights))| {
                let row = Rect {
                    y: item.y + (2 * y + 1) * item.height / (2 * height),
                    height: 1,
                    ..item
                };
                let (scene_row, proposal_row, alpha) = read(row);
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
            },
        );
        Self {
            reach: display.reach(&scene),
            proposal,
            spacing,
            is_cut_out: item != frame || weights.iter().any(|&alpha| alpha < 0.5),
            weights,
            frame_size: (frame.width as f32).hypot(frame.height as f32) / spacing as f32,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.weights.iter().all(|&weight| weight <= 0.0)
    }

    /// The covered part of the proposal, small, for finding cuts in it.
    pub fn thumbnail(&self, width: usize, height: usize) -> Picture {
        let factor = (self.proposal.width() / width).clamp(1, 2);
        Picture::from_planes(|channel| {
            self.proposal.planes[channel].shrunk(factor).stretched(width, height)
        })
    }

    pub fn fit(&self, solution: &Solution) -> Fit {
        let bounds = self.proposal.bounds();
        let mut seen = self.proposal.clone();
        let aim = solution.over(bounds);
        for row in bounds.tiles(bounds.width, 1) {
            aim.apply(bounds, row, seen.row_mut(row.y));
        }
        let mut missed = Plane::filled(bounds.width, bounds.height, 0.0);
        let mut error = 0.0;
        for (channel, seen) in seen.planes.iter_mut().enumerate() {
            let (floor, ceiling) =
                (&self.reach.floor.planes[channel], &self.reach.ceiling.planes[channel]);
            missed.combine([seen, floor, ceiling], |missed, [target, floor, ceiling]| {
                missed.max(floor - target).max(target - ceiling)
            });
            seen.combine([floor, ceiling], |target, [floor, ceiling]| {
                target.max(floor).min(ceiling)
            });
            let wanted = &self.proposal.planes[channel];
            let [a, b] =
                [&*seen, wanted].map(|plane| Stretch::of([plane], &self.weights, |[value]| value));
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
        Fit {
            pixels: total * (self.spacing * self.spacing) as f32,
            n_psnr: -10.0 * (error as f32 / (3.0 * total)).max(1e-10).log10(),
            out_of_reach: missed as f32 / total,
        }
    }
}

/// The paper's normalisation (eq. 5): a channel's darkest value goes to 0, its brightest to 1.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    low: f32,
    scale: f32,
}

impl Stretch {
    /// Of a function of some planes, over the covered samples. A flat channel goes to 0.
    pub fn of<const N: usize>(
        planes: [&Plane; N],
        weights: &Plane,
        value: impl Fn([f32; N]) -> f32 + Sync,
    ) -> Self {
        let mut values = Plane::scratch(weights.width(), weights.height());
        values.combine(planes, |_, samples| value(samples));
        let covered = values[weights.iter().position(|&weight| weight > 0.0).unwrap_or(0)];
        values
            .combine([weights], move |value, [weight]| if weight > 0.0 { value } else { covered });
        let (low, high) = values.range();
        match high - low > 1e-4 {
            true => Self { low, scale: (high - low).recip() },
            false => Self { low: 0.0, scale: 0.0 },
        }
    }

    #[inline(always)]
    pub fn apply(self, value: f32) -> f32 {
        (value - self.low) * self.scale
    }
}
