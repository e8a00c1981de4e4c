//! The joint histogram of a proposal and its scene, which is all that the paper's objective sees.

use rayon::prelude::*;

use super::Display;
use super::display::Reach;
use super::reader::PictureReader;
use super::samples::read_both;
use crate::picture::transfer::Transfer;
use crate::picture::{Picture, Rect};

/// The number of bins along the proposal's axis, and along the scene's.
const BINS: usize = 64;
/// Values of the proposal for which the darkest and the brightest scene are kept.
const LEVELS: usize = 256;
/// Pixels in each share of the work. It is fixed, so that threads cannot change the sums.
const JOB: usize = 1 << 19;

/// One channel of some pixels.
pub(super) struct Points {
    pub proposal: Vec<f32>,
    pub floor: Vec<f32>,
    pub ceiling: Vec<f32>,
    pub weights: Vec<f32>,
}

pub(super) struct JointHistogram {
    /// The centroid of each bin. The weights of all three channels sum to 1.
    pub bins: Points,
    /// The pixels among which the darkest and the brightest are found, whatever the target. A
    /// single pixel can move the paper's normalisation, so samples would not do.
    pub extremes: Points,
}

struct BinSums {
    /// For each bin, the sums of the weight, of the weighted proposal and of the weighted scene.
    bins: Vec<[f64; 3]>,
    /// The proposal and the scene at the darkest scene, and at the brightest.
    extremes: Vec<[[f32; 2]; 2]>,
}

const NO_EXTREMES: [[f32; 2]; 2] = [[0.0, f32::MAX], [0.0, f32::MIN]];

impl BinSums {
    fn new() -> Self {
        Self { bins: vec![[0.0; 3]; BINS * BINS], extremes: vec![NO_EXTREMES; LEVELS] }
    }

    #[inline(always)]
    fn add_extreme(&mut self, level: usize, pixel: [f32; 2]) {
        let [darkest, brightest] = &mut self.extremes[level];
        if pixel[1] < darkest[1] {
            *darkest = pixel;
        }
        if pixel[1] > brightest[1] {
            *brightest = pixel;
        }
    }

    /// A scene in linear light is binned by its square root, or all its shadows would share one
    /// bin.
    fn add(&mut self, [proposal, scene, weights]: [&[f32]; 3], is_light: bool) {
        let level_of = |code: f32| usize::from((code * 255.0 + 0.5) as u8);
        for ((&proposal, &scene), &weight) in proposal.iter().zip(scene).zip(weights) {
            if weight > 0.0 {
                let (level, across) =
                    (level_of(proposal), level_of(if is_light { scene.sqrt() } else { scene }));
                self.add_extreme(level, [proposal, scene]);
                let sums = &mut self.bins[level * BINS / LEVELS * BINS + across * BINS / LEVELS];
                let terms = [weight, weight * proposal, weight * scene];
                (0..3).for_each(|n| sums[n] += f64::from(terms[n]));
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        let terms = other.bins.as_flattened();
        self.bins.as_flattened_mut().iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        for (level, pixels) in other.extremes.iter().enumerate() {
            let found = pixels.iter().filter(|_| *pixels != NO_EXTREMES);
            found.for_each(|&pixel| self.add_extreme(level, pixel));
        }
    }
}

impl Points {
    /// Each of `points` is a proposal's value, a scene's value and a weight.
    fn new(display: &Display, channel: usize, points: &[[f32; 3]]) -> Self {
        let scene = Picture::from_fn(points.len(), 1, |index, _| [points[index][1]; 3]);
        let Reach { floor, ceiling } = display.reach(&scene);
        Self {
            proposal: points.iter().map(|point| point[0]).collect(),
            floor: floor.planes[channel].to_vec(),
            ceiling: ceiling.planes[channel].to_vec(),
            weights: points.iter().map(|point| point[2]).collect(),
        }
    }
}

impl JointHistogram {
    /// One histogram for each channel, over the covered pixels of `area`. At least one must be
    /// covered.
    pub fn of(display: &Display, readers: [&dyn PictureReader; 2], area: Rect) -> [Self; 3] {
        let transfers = display.transfers;
        let is_light =
            transfers.scene == Transfer::Linear && transfers.proposal != Transfer::Linear;
        let sums_of = |job: Rect| {
            let mut sums = [(); 3].map(|()| BinSums::new());
            for band in job.tiles(job.width, 4) {
                let (scene, proposal) = read_both(readers, band);
                let (weights, proposal) = (proposal.matte(), proposal.colour);
                for (channel, sums) in sums.iter_mut().enumerate() {
                    sums.add(
                        [&proposal.planes[channel], &scene.planes[channel], &weights],
                        is_light,
                    );
                }
            }
            sums
        };
        let jobs: Vec<_> = area.tiles(area.width, JOB.div_ceil(area.width)).collect();
        let jobs: Vec<_> = jobs.into_par_iter().map(sums_of).collect();
        [0, 1, 2].map(|channel| {
            let mut sums = BinSums::new();
            jobs.iter().for_each(|job| sums.merge(&job[channel]));
            let total = 3.0 * sums.bins.iter().map(|bin| bin[0]).sum::<f64>();
            let centroid = |&[weight, proposal, scene]: &[f64; 3]| {
                [proposal / weight, scene / weight, weight / total].map(|value| value as f32)
            };
            let bins: Vec<_> = sums.bins.iter().filter(|bin| bin[0] > 0.0).map(centroid).collect();
            let extremes = sums.extremes.iter().filter(|pixels| **pixels != NO_EXTREMES).flatten();
            let extremes: Vec<_> =
                extremes.map(|&[proposal, scene]| [proposal, scene, 1.0]).collect();
            Self {
                bins: Points::new(display, channel, &bins),
                extremes: Points::new(display, channel, &extremes),
            }
        })
    }
}
