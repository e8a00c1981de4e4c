//! Chooses a gain, and an offset that varies smoothly, by how the result will look.
//!
//! Each cell of a coarse grid is scored at every pair of a few gains and offsets. The scores are
//! blurred over the grid, and each cell takes the offset that suits its neighbourhood. A score is
//! bounded, so a lamp or a hot pixel has no more say than its area.

use fearless_simd::f32x16;
use rayon::prelude::*;

use super::{Samples, Solution};
use crate::maths::simd::*;
use crate::maths::{lerp, quantile, ramp};
use crate::picture::{Plane, Rect};

const GAINS: [f32; 8] = [1.0, 0.9, 0.8, 0.69, 0.57, 0.44, 0.3, 0.15];
const LEVELS: usize = 16;
/// Levels of offset below zero, for a display too dim for the proposal.
const NEGATIVE_LEVELS: usize = 2;
/// Cells along the frame's diagonal.
const CELLS: f32 = 14.0;
/// In cells: how far a score is felt, and how much the chosen offsets are then blurred.
const SPREAD: f32 = 2.0;
const SMOOTHING: f32 = 1.8;
/// What a wrong brightness, and a slope in the offset, cost beside wrong structure.
const PRICE_OF_LIFT: f32 = 0.17;
const PRICE_OF_SLOPE: f32 = 0.2;
/// The say that the whole item has in each cell's offset.
const PULL: f32 = 0.1;
/// Choices that cost this share more than the best still count, so that nothing jumps.
const GAIN_SOFTNESS: f32 = 0.03;
const OFFSET_SOFTNESS: f32 = 0.05;
/// Variance below this does not count as detail, as in SSIM.
const FAINT: f32 = 9e-4;
/// How much brighter than the bare scene an item must be to be read.
const LEGIBLE: f32 = 0.25;

/// A score for each level of offset.
type Scores = [f32; LEVELS];

pub fn solve(samples: &Samples) -> Solution {
    let margin = if samples.is_cut_out { margin_for_legibility(samples) } else { 0.0 };
    let highest = samples.reach.floor.planes.iter().flat_map(|plane| plane.iter().step_by(5));
    let step = (quantile(&mut highest.copied().collect::<Vec<_>>(), 0.98) + margin).max(0.1)
        / (LEVELS - 1 - NEGATIVE_LEVELS) as f32;
    let levels: Scores =
        std::array::from_fn(|level| (level as f32 - NEGATIVE_LEVELS as f32) * step);

    let grid = Grid::score(samples, levels, margin);
    let candidates: Vec<_> =
        (0..GAINS.len()).into_par_iter().map(|gain| grid.best_offsets(gain)).collect();

    // A soft choice among the gains, so that the result moves smoothly with the picture.
    let least = candidates.iter().map(|(_, cost)| *cost).fold(f32::MAX, f32::min);
    let shares: Vec<f32> = candidates
        .iter()
        .map(|(_, cost)| ((least - cost) / (GAIN_SOFTNESS * least + 1e-4)).exp())
        .collect();
    let total: f32 = shares.iter().sum();
    let mut solution = Solution { gain: 0.0, offsets: Plane::filled(grid.width, grid.height, 0.0) };
    for (((offsets, _), gain), share) in candidates.iter().zip(GAINS).zip(shares) {
        solution.gain += gain * share / total;
        solution.offsets.combine([offsets], |sum, [level]| {
            sum + (level - NEGATIVE_LEVELS as f32) * step * share / total
        });
    }

    // A proposal that is within reach is shown as it is.
    let need = ramp(grid.cost(0, |_| NEGATIVE_LEVELS as f32), 2e-4, 2e-3);
    solution.gain = lerp(1.0, solution.gain, need);
    solution.offsets.combine([], |offset, []| offset * need);
    solution
}

/// Dark text adds no light, and so would not be seen at all. An item that is darker than the scene
/// and has no bright part is turned into light on dark.
fn margin_for_legibility(samples: &Samples) -> f32 {
    let covered = (0..samples.weights.len()).filter(|&index| samples.weights[index] > 0.0);
    let above_floor = |index| {
        let (wanted, floor) = (samples.proposal.at(index), samples.reach.floor.at(index));
        (0..3).map(|channel| wanted[channel] - floor[channel]).fold(f32::MIN, f32::max)
    };
    let mut heights: Vec<f32> = covered.map(above_floor).collect();
    let (darkest, brightest) = (quantile(&mut heights, 0.1), quantile(&mut heights, 0.98));
    LEGIBLE * ramp(-darkest, -0.03, 0.0) * (1.0 - ramp(brightest, 0.5 * LEGIBLE, 1.2 * LEGIBLE))
}

struct Grid {
    width: usize,
    height: usize,
    /// For each cell and gain, times the cell's share of the covered samples.
    scores: Vec<[Scores; GAINS.len()]>,
    /// How much a slope in the offset would show in each cell.
    flatness: Plane,
    step: f32,
}

impl Grid {
    fn score(samples: &Samples, levels: Scores, margin: f32) -> Self {
        let bounds = samples.weights.bounds();
        let side = (samples.frame_size / CELLS).max(3.0);
        let [width, height] =
            [bounds.width, bounds.height].map(|len| ((len as f32 / side).round() as usize).max(1));
        let total = samples.weights.sum();

        let score = |index: usize| {
            let (x, y) = (index % width, index / width);
            let cell = Rect::spanning(
                x * bounds.width / width..(x + 1) * bounds.width / width,
                y * bounds.height / height..(y + 1) * bounds.height / height,
            );
            dispatch!(level(), simd => score_cell(simd, samples, cell, levels, margin, total))
        };
        let (scores, flatness): (Vec<_>, Vec<f32>) =
            (0..width * height).into_par_iter().with_min_len(4).map(score).unzip();
        let flatness = Plane::from_fn(width, height, |x, y| flatness[y * width + x]);
        Self { width, height, scores, flatness, step: levels[1] - levels[0] }
    }

    /// The total score at a gain, with each cell at its own fractional level.
    fn cost(&self, gain: usize, level: impl Fn(usize) -> f32) -> f32 {
        let score = |(index, scores): (usize, &[Scores; GAINS.len()])| {
            let level = level(index);
            let below = (level as usize).min(LEVELS - 2);
            lerp(scores[gain][below], scores[gain][below + 1], level - below as f32)
        };
        self.scores.iter().enumerate().map(score).sum()
    }

    /// The level for each cell at one gain, and what that costs in all.
    fn best_offsets(&self, gain: usize) -> (Plane, f32) {
        let own: Vec<Scores> = self.scores.iter().map(|scores| scores[gain]).collect();
        let nearby = self.blur(&own, SPREAD);
        let mut overall = [0.0; LEVELS];
        own.iter().for_each(|scores| (0..LEVELS).for_each(|level| overall[level] += scores[level]));
        let pull = PULL / own.len() as f32;
        let choose = |x: usize, y: usize| {
            let scores = nearby[y * self.width + x];
            dispatch!(level(), simd => soft_minimum(simd, scores, overall, pull))
        };
        let levels = Plane::from_fn(self.width, self.height, choose).blurred(SMOOTHING);

        let slope = |cell: Rect| {
            let at = |x: usize, y: usize| levels.row(y.min(self.height - 1))[x.min(self.width - 1)];
            let (here, flatness) = (at(cell.x, cell.y), self.flatness.row(cell.y)[cell.x]);
            flatness
                * ((at(cell.x + 1, cell.y) - here).powi(2)
                    + (at(cell.x, cell.y + 1) - here).powi(2))
        };
        let slopes = levels.bounds().tiles(1, 1).map(slope).sum::<f32>() * self.step * self.step;
        let cost = self.cost(gain, |index| levels[index]) + PRICE_OF_SLOPE * slopes;
        (levels, cost)
    }

    /// Nothing lies beyond the edges: only where a cell's minimum is matters, not its size.
    fn blur(&self, scores: &[Scores], sigma: f32) -> Vec<Scores> {
        let weights = crate::picture::filter::gaussian(sigma);
        let radius = weights.len() / 2;
        let pass = |scores: &[Scores], len: usize, stride: usize| {
            let mut blurred = vec![[0.0; LEVELS]; scores.len()];
            dispatch!(level(), simd => {
                for (index, blurred) in blurred.iter_mut().enumerate() {
                    let at = index / stride % len;
                    let mut sum = f32x16::splat(simd, 0.0);
                    for other in at.saturating_sub(radius)..len.min(at + radius + 1) {
                        let scores = f32x16::load_array_ref(simd, &scores[index - at * stride + other * stride]);
                        sum = scores.mul_add(weights[radius + other - at], sum);
                    }
                    *blurred = sum.to_array();
                }
            });
            blurred
        };
        pass(&pass(scores, self.width, 1), self.height, self.width)
    }
}

/// The mean of the levels, weighted towards those that score least.
#[inline(always)]
fn soft_minimum<S: Simd>(simd: S, nearby: Scores, overall: Scores, pull: f32) -> f32 {
    let scores = f32x16::load_array(simd, overall).mul_add(pull, f32x16::load_array(simd, nearby));
    let least = scores.reduce_min();
    let excess = (scores - least) * (OFFSET_SOFTNESS * least + 1e-9).recip();
    let falloff = excess.mul_add(0.25, 1.0).recip();
    let shares = falloff * falloff * falloff * falloff;
    (shares * f32x16::from_fn(simd, |level| level as f32)).reduce_sum() / shares.reduce_sum()
}

/// A cell's scores, and its flatness. Both are times its share of the `total` weight.
#[inline(always)]
fn score_cell<S: Simd>(
    simd: S,
    samples: &Samples,
    cell: Rect,
    levels: Scores,
    margin: f32,
    total: f32,
) -> ([Scores; GAINS.len()], f32) {
    let (zero, offsets) = (f32x16::splat(simd, 0.0), f32x16::load_array(simd, levels));
    let (mut scores, mut flatness) = ([zero; GAINS.len()], 0.0);
    let mut added = [zero; GAINS.len()];
    let mut count = 0.0;
    for channel in 0..3 {
        // Of the error, its square, and its product with the proposal.
        let mut sums = [[zero; 3]; GAINS.len()];
        let [mut wanted_sum, mut wanted_squares, mut floor_sum] = [0.0; 3];
        count = 0.0;
        for y in cell.rows() {
            let row = |plane| &Plane::row(plane, y)[cell.columns()];
            let (floors, ceilings) = (
                row(&samples.reach.floor.planes[channel]),
                row(&samples.reach.ceiling.planes[channel]),
            );
            let (proposal, weights) =
                (row(&samples.proposal.planes[channel]), row(&samples.weights));
            for (((&wanted, &floor), &ceiling), &weight) in
                proposal.iter().zip(floors).zip(ceilings).zip(weights)
            {
                if weight <= 0.0 {
                    continue;
                }
                count += weight;
                wanted_sum += weight * wanted;
                wanted_squares += weight * wanted * wanted;
                floor_sum += weight * floor;
                let (lowest, highest, base) = (
                    f32x16::splat(simd, floor - wanted),
                    f32x16::splat(simd, ceiling - wanted),
                    f32x16::splat(simd, wanted),
                );
                for (sums, gain) in sums.iter_mut().zip(&GAINS) {
                    let error = base.mul_add(gain - 1.0, offsets).max(lowest).min(highest);
                    let weighted = error * weight;
                    *sums = [
                        sums[0] + weighted,
                        weighted.mul_add(error, sums[1]),
                        weighted.mul_add(base, sums[2]),
                    ];
                }
            }
        }
        if count <= 0.0 {
            return ([[0.0; LEVELS]; GAINS.len()], 0.0);
        }
        let (share, mean) = (count.recip(), wanted_sum / count);
        let variance = (wanted_squares * share - mean * mean).max(0.0);
        flatness += (2.0 * variance + FAINT).recip();
        for ((score, added), sums) in scores.iter_mut().zip(&mut added).zip(&sums) {
            let shift = sums[0] * share;
            let ghost = (sums[1] * share - shift * shift).max(0.0);
            let covariance = sums[2] * share - shift * mean;
            // One minus SSIM's contrast and structure terms: ghosting and lost contrast alike.
            let structure = ghost / ((ghost + covariance * 2.0 + 2.0 * variance).max(0.0) + FAINT);
            let seen = shift + mean;
            let brightness = shift * shift / seen.mul_add(seen, mean * mean + 0.01);
            *score = *score + structure + brightness * PRICE_OF_LIFT + shift * shift * 0.05;
            *added += (seen - floor_sum * share) * (1.0 / 3.0);
        }
    }
    let weight = count / (3.0 * total);
    let mut out = [[0.0; LEVELS]; GAINS.len()];
    for ((out, &score), &added) in out.iter_mut().zip(&scores).zip(&added) {
        let unseen = (-added + margin).max(0.0) * LEGIBLE.recip();
        *out = (unseen.mul_add(unseen * 6.0, score) * weight).to_array();
    }
    (out, flatness * weight)
}
