//! Solves each item of a frame, and smooths the solutions over time.

use std::mem::{Discriminant, discriminant};

use rayon::prelude::*;

use super::content::picture_share;
use super::histogram::Histogram;
use super::layout::{Isolated, Item, Layout};
use super::samples::{Fit, Samples};
use super::solution::Solution;
use super::source::Source;
use super::{Display, affine, perceptual};
use crate::maths::lerp;
use crate::picture::Rect;
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::regions::Tracks;
use crate::picture::transfer::Transfer;

/// A share that has come this near to its goal has arrived, so that the quick paths serve again.
const SETTLED: f32 = 2e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// The proposal as it is: the paper's heuristic baseline.
    Clip,
    /// The paper's equation 8.
    Affine { constraint_weight: f32 },
    /// Ghosting, lost contrast and a raised black level, weighed together.
    Perceptual,
}

#[derive(Default)]
pub struct Solver {
    items: Tracks<Memory>,
    /// The kind of objective and the code values that the memories are for.
    last: Option<(Discriminant<Objective>, Transfer)>,
}

#[derive(Default)]
struct Memory {
    proposal: CutDetector,
    /// The last solution, its picture share, and the white that it was for.
    last: Option<(Solution, f32, f32)>,
}

pub struct Solved {
    pub solution: Solution,
    /// The share of its drive that is a picture's. The rest is a graphic's.
    pub picture: f32,
    samples: Samples,
}

impl Solved {
    pub fn fit(&self) -> Fit {
        self.samples.fit(&self.solution)
    }
}

impl Solver {
    /// One for each item of `layout`. `smoothing` is the weight of the frame before.
    pub fn solve(
        &mut self,
        display: &Display,
        [scene, proposal]: [&dyn Source; 2],
        layout: &Layout,
        objective: Objective,
        smoothing: f32,
    ) -> Vec<Solved> {
        if self.last.replace((discriminant(&objective), display.curves.proposal)) != self.last {
            self.items = Tracks::default();
        }
        let solve = |(item, (_, memory)): (usize, &mut (Rect, Memory))| {
            let sources: [&dyn Source; 2] = [scene, &Isolated { layout, item, proposal }];
            let item = &layout.items[item];
            let samples = Samples::gather(display, sources, item.area, layout.frame);
            let ((mut solution, mut picture), change) = rayon::join(
                || objective.solve(display, sources, item, &samples),
                || memory.proposal.observe(&samples.thumbnail(THUMBNAIL.0, THUMBNAIL.1)),
            );
            let last = memory.last.take().filter(|_| change == Change::None);
            if let Some((mut before, share, white)) = last {
                if white != display.white {
                    before.adapt(white, display);
                }
                // A graphic's solution is none, so it is no guide.
                match (share > 0.0, picture > 0.0) {
                    (true, true) => solution.fade_to(&before, smoothing),
                    (true, false) => solution = before,
                    (false, _) => {}
                }
                if (share - picture).abs() > SETTLED {
                    picture = lerp(picture, share, smoothing);
                }
            }
            if picture == 0.0 {
                solution = Solution::default();
            }
            memory.last = Some((solution.clone(), picture, display.white));
            Solved { solution, picture, samples }
        };
        let areas: Vec<_> = layout.items.iter().map(|item| item.area).collect();
        self.items.follow(&areas, |_| false).par_iter_mut().enumerate().map(solve).collect()
    }
}

impl Objective {
    /// With the item's picture share.
    fn solve(
        self,
        display: &Display,
        [scene, proposal]: [&dyn Source; 2],
        item: &Item,
        samples: &Samples,
    ) -> (Solution, f32) {
        let picture = match self {
            Self::Perceptual => picture_share(proposal, item.area, item.size),
            _ => 1.0,
        };
        match self {
            _ if picture == 0.0 || samples.is_empty() => (Solution::default(), picture),
            Self::Clip => (Solution::default(), picture),
            Self::Affine { constraint_weight } => {
                let histograms = Histogram::of(display, scene, proposal, item.area);
                (affine::solve(&histograms, constraint_weight), picture)
            }
            Self::Perceptual => {
                let solution = perceptual::solve(display, samples);
                let advantage = perceptual::advantage(display, samples, &solution);
                (solution, picture * advantage)
            }
        }
    }
}
