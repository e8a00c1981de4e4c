//! Solves each item of a frame, and smooths the solutions over time.

use std::mem::{Discriminant, discriminant};

use rayon::prelude::*;

use super::classify::picture_share;
use super::histogram::JointHistogram;
use super::layout::{Isolated, Item, Layout};
use super::reader::PictureReader;
use super::samples::{Quality, Samples};
use super::solution::Solution;
use super::{Display, affine, perceptual};
use crate::maths::lerp;
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::regions::Tracks;
use crate::picture::transfer::Transfer;

/// A smoothed picture share snaps to its goal when it is this near, so that the fast paths apply
/// again.
const SETTLED: f32 = 2e-3;
/// Seconds for which the default method's optimum is used again. Smoothing spreads a change over
/// longer than this, so above 40 frames a second not every frame needs its own.
const OPTIMUM_LIFE: f64 = 0.024;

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
    items: Tracks<ItemHistory>,
    /// The kind of objective and the transfer function that the histories were made under.
    last: Option<(Discriminant<Objective>, Transfer)>,
}

#[derive(Clone, Default)]
struct ItemHistory {
    proposal: CutDetector,
    optimum: Option<Optimum>,
    last: Option<Previous>,
}

/// What [`Objective::solve`] gave before any smoothing, and for which display and time.
#[derive(Clone)]
struct Optimum {
    found: (Solution, f32),
    display: Display,
    time: f64,
}

/// What was [`Solved`] in the frame before, and the white that it was for.
#[derive(Clone)]
struct Previous {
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
    pub fn quality(&self) -> Quality {
        self.samples.quality(&self.solution)
    }

    fn smooth(&mut self, mut last: Previous, display: &Display, weight: f32) {
        if last.white != display.white {
            last.solution.adapt(last.white, display);
        }
        // A graphic has no solution, so there is nothing to blend if either frame was one.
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
    /// Solves each item of `layout`. `smoothing` is the weight of the frame before, and `time` is
    /// in seconds.
    pub fn solve(
        &mut self,
        display: &Display,
        [scene, proposal]: [&dyn PictureReader; 2],
        layout: &Layout,
        objective: Objective,
        (smoothing, time): (f32, f64),
    ) -> Vec<Solved> {
        if self.last.replace((discriminant(&objective), display.transfers.proposal)) != self.last {
            self.items = Tracks::default();
        }
        // Thin items need no history, and their box could take over that of a picture inside it.
        let thick = layout.items.iter().filter(|item| !item.thickness.is_thin());
        let areas: Vec<_> = thick.map(|item| item.area).collect();
        let mut histories =
            self.items.follow(&areas, |_| false).iter_mut().map(|(_, history)| history);
        let histories: Vec<_> = layout
            .items
            .iter()
            .map(|item| (!item.thickness.is_thin()).then(|| histories.next())?)
            .collect();

        let solve = |(item, history): (usize, Option<&mut ItemHistory>)| {
            let readers: [&dyn PictureReader; 2] = [scene, &Isolated { layout, item, proposal }];
            let item = &layout.items[item];
            let samples = Samples::gather(display, readers, item.area, layout.frame_bounds);
            let Some(history) = history else {
                return Solved { solution: Solution::default(), picture: 0.0, samples };
            };
            let change = history.proposal.observe(&samples.thumbnail(THUMBNAIL.0, THUMBNAIL.1));
            let may_reuse =
                objective == Objective::Perceptual && smoothing > 0.0 && change == Change::None;
            let is_fresh = |old: &Optimum| {
                may_reuse
                    && old.display == *display
                    && old.time < time
                    && time < old.time + OPTIMUM_LIFE
            };
            history.optimum.take_if(|old| !is_fresh(old));
            let optimum = history.optimum.get_or_insert_with(|| Optimum {
                found: objective.solve(display, readers, item, &samples),
                display: *display,
                time,
            });
            let (solution, picture) = optimum.found.clone();
            let mut solved = Solved { solution, picture, samples };
            if let Some(last) = history.last.take().filter(|_| change == Change::None) {
                solved.smooth(last, display, smoothing);
            }
            if solved.picture == 0.0 {
                solved.solution = Solution::default();
            }
            let Solved { solution, picture, .. } = &solved;
            history.last = Some(Previous {
                solution: solution.clone(),
                picture: *picture,
                white: display.white,
            });
            solved
        };
        histories.into_par_iter().enumerate().map(solve).collect()
    }
}

impl Objective {
    /// Returns the solution, and the share of the item that is driven as a picture.
    fn solve(
        self,
        display: &Display,
        readers @ [_, proposal]: [&dyn PictureReader; 2],
        item: &Item,
        samples: &Samples,
    ) -> (Solution, f32) {
        let picture = match self {
            Self::Perceptual => picture_share(proposal, item.area, item.thickness),
            _ => 1.0,
        };
        match self {
            _ if picture == 0.0 || samples.is_empty() => (Solution::default(), picture),
            Self::Clip => (Solution::default(), picture),
            Self::Affine { constraint_weight } => {
                let histograms = JointHistogram::of(display, readers, item.area);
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
