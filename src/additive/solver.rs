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

#[derive(Clone, Default)]
struct Memory {
    proposal: CutDetector,
    last: Option<Last>,
}

/// What was [`Solved`] in the frame before, and the white that it was for.
#[derive(Clone)]
struct Last {
    solution: Solution,
    picture: f32,
    white: f32,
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

    fn smooth(&mut self, mut last: Last, display: &Display, weight: f32) {
        if last.white != display.white {
            last.solution.adapt(last.white, display);
        }
        // A graphic has no solution to take a share of.
        match (last.picture > 0.0, self.picture > 0.0) {
            (true, true) => self.solution.fade_to(&last.solution, weight),
            (true, false) => self.solution = last.solution,
            (false, _) => {}
        }
        if (last.picture - self.picture).abs() > SETTLED {
            self.picture = lerp(self.picture, last.picture, weight);
        }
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
        // Thin things need no memory, and a box around them may hold a picture that does.
        let thick = layout.items.iter().filter(|item| !item.size.is_thin());
        let areas: Vec<_> = thick.map(|item| item.area).collect();
        let mut memories =
            self.items.follow(&areas, |_| false).iter_mut().map(|(_, memory)| memory);
        let memories: Vec<_> = layout
            .items
            .iter()
            .map(|item| (!item.size.is_thin()).then(|| memories.next())?)
            .collect();

        let solve = |(item, memory): (usize, Option<&mut Memory>)| {
            let sources: [&dyn Source; 2] = [scene, &Isolated { layout, item, proposal }];
            let item = &layout.items[item];
            let samples = Samples::gather(display, sources, item.area, layout.frame);
            let Some(memory) = memory else {
                return Solved { solution: Solution::default(), picture: 0.0, samples };
            };
            let ((solution, picture), change) = rayon::join(
                || objective.solve(display, sources, item, &samples),
                || memory.proposal.observe(&samples.thumbnail(THUMBNAIL.0, THUMBNAIL.1)),
            );
            let mut solved = Solved { solution, picture, samples };
            if let Some(last) = memory.last.take().filter(|_| change == Change::None) {
                solved.smooth(last, display, smoothing);
            }
            if solved.picture == 0.0 {
                solved.solution = Solution::default();
            }
            let Solved { solution, picture, .. } = &solved;
            memory.last =
                Some(Last { solution: solution.clone(), picture: *picture, white: display.white });
            solved
        };
        memories.into_par_iter().enumerate().map(solve).collect()
    }
}

impl Objective {
    /// With the item's picture share.
    fn solve(
        self,
        display: &Display,
        sources @ [_, proposal]: [&dyn Source; 2],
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
                let histograms = Histogram::of(display, sources, item.area);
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
