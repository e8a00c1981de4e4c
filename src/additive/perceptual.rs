//! Chooses a gain and an offset that vary smoothly, by how the result will look.
//!
//! Each cell of a coarse grid is scored at every pair of a few gains and offsets. The scores are
//! blurred over the grid, and each cell takes the pair that suits its neighbourhood. A score is
//! bounded, so a lamp or a hot pixel has no more say than its area.

use fearless_simd::f32x16;
use rayon::prelude::*;

use super::Display;
use super::samples::Samples;
use super::solution::Solution;
use crate::maths::rows::weighted_sum;
use crate::maths::simd::*;
use crate::maths::{quantile, smoothstep};
use crate::picture::filter::gaussian;
use crate::picture::{Picture, Plane, Rect};

const GAINS: [f32; 8] = [1.1, 1.0, 0.86, 0.72, 0.58, 0.44, 0.3, 0.15];
const LEVELS: usize = 16;
/// Levels of offset below zero, for a display too dim for the proposal.
const NEGATIVE_LEVELS: usize = 2;
/// The gain and the level that leave the proposal as it is.
const UNCHANGED: (usize, usize) = (1, NEGATIVE_LEVELS);
/// Cells along the frame's diagonal.
const CELLS: f32 = 14.0;
/// Standard deviations in cells: of the blur of the scores, and of the blur of the choices.
const SPREAD: f32 = 1.3;
const SMOOTHING: f32 = 1.15;
/// The cost of wrong brightness relative to wrong structure: for SSIM's luminance term, and for the
/// squared difference.
const BRIGHTNESS_COST: [f32; 2] = [0.14, 0.05];
/// The weight of the whole item's mean score in each cell's choice.
const GLOBAL_WEIGHT: f32 = 0.2;
/// The soft minimum still gives weight to choices that cost this share more than the best, so that
/// the solution does not jump between them.
const TEMPERATURE: f32 = 0.02;
/// Variance below this does not count as detail, as in SSIM.
const MIN_VARIANCE: f32 = 9e-4;
/// The weight of the coarsest scale, as in MS-SSIM.
const COARSEST_WEIGHT: f32 = 0.13;
/// Mean scores at which the error is still invisible, and at which it is clearly visible.
const VISIBLE: [f32; 2] = [2e-4, 2e-3];

/// For each gain and each level of offset.
type Scores = [[f32; LEVELS]; GAINS.len()];

/// The cells over some samples.
#[derive(Clone, Copy)]
struct ScoreGrid {
    width: usize,
    height: usize,
    samples: Rect,
}

/// The scene's detail that is not cancelled. It shows less on a brighter picture.
#[derive(Clone, Copy)]
struct Leak {
    /// The variance of its light in each channel. It is taken over the whole item, because a local
    /// one would put a halo around a lone edge.
    variance: [f32; 3],
    /// The light in a step of code value, at a quarter of white and at three quarters.
    slopes: [f32; 2],
}

impl Leak {
    fn of(display: &Display, samples: &Samples, total: f32) -> Self {
        // Under a projector the leak grows with the picture's light, so no offset can mask it.
        let leak = samples.leak.as_ref().filter(|_| display.adds());
        let variance = |plane| {
            Plane::sum_of([plane, &samples.weights], |[leak, weight]| leak * leak * weight) as f32
                / total
        };
        let mut light = [0.0, 0.5, 1.0];
        display.transfers.proposal.decode_all(&mut light);
        Self {
            variance: leak.map_or([0.0; 3], |leak| leak.planes.each_ref().map(variance)),
            slopes: [2.0 * (light[1] - light[0]), 2.0 * (light[2] - light[1])],
        }
    }

    /// The leak's variance in code values, where the picture's code values are `seen`.
    #[inline(always)]
    fn on<S: Simd>(self, channel: usize, seen: f32x16<S>) -> f32x16<S> {
        let [low, high] = self.slopes;
        let slope = (seen - 0.25).mul_add(2.0 * (high - low), low).max(0.5 * low);
        (slope * slope).recip() * self.variance[channel]
    }
}

pub fn solve(display: &Display, samples: &Samples) -> Solution {
    let floors =
        samples.reach.floor.planes.iter().flat_map(|plane| plane.iter().zip(&*samples.weights));
    let floors = floors.step_by(5).filter(|(_, weight)| **weight > 0.0).map(|(floor, _)| *floor);
    let step = quantile(&mut floors.collect::<Vec<_>>(), 0.98).max(0.1)
        / (LEVELS - 1 - NEGATIVE_LEVELS) as f32;
    let offsets = std::array::from_fn(|level| (level as f32 - NEGATIVE_LEVELS as f32) * step);

    let (grid, total) = (ScoreGrid::over(samples), samples.weights.sum());
    let leak = Leak::of(display, samples, total);
    let score = |index: usize| {
        let cell = grid.cell(index % grid.width, index / grid.width);
        dispatch!(level(), simd => score_cell(simd, samples, cell, offsets, leak, total))
    };
    let scores: Vec<_> =
        (0..grid.width * grid.height).into_par_iter().with_min_len(4).map(score).collect();
    let mut overall = Scores::default();
    scores.iter().for_each(|scores| add_scaled(&mut overall, scores, 1.0));

    let choose = |mut nearby: Scores| {
        add_scaled(&mut nearby, &overall, GLOBAL_WEIGHT / scores.len() as f32);
        dispatch!(level(), simd => soft_minimum(simd, &nearby, offsets))
    };
    let choices: Vec<_> = grid.blur(&scores).into_iter().map(choose).collect();
    let [gains, offsets] = [0, 1].map(|n| {
        Plane::from_fn(grid.width, grid.height, |x, y| choices[y * grid.width + x][n])
            .blurred(SMOOTHING)
    });

    // A proposal that is within reach is shown as it is.
    let need = smoothstep(overall[UNCHANGED.0][UNCHANGED.1], VISIBLE[0], VISIBLE[1]);
    let mut solution = Solution::default();
    solution.fade_to(&Solution { gains, offsets }, need);
    solution
}

/// 1 if the solution looks better than a plain display, and 0 if it looks worse, as it can when
/// there is next to no scene to hide, or next to no light to hide it with.
pub fn advantage(display: &Display, samples: &Samples, solution: &Solution) -> f32 {
    let grid = ScoreGrid::over(samples);
    let (solved, plain) = rayon::join(
        || {
            let [_, mut seen] = samples.shown(solution);
            for (seen, leak) in
                seen.planes.iter_mut().zip(samples.leak.iter().flat_map(|leak| &leak.planes))
            {
                display.transfers.proposal.decode_all(seen);
                seen.combine([leak], |light, [leak]| (light + leak).max(0.0));
                display.transfers.proposal.encode_all(seen);
            }
            grid.structure_error(samples, &seen)
        },
        || grid.structure_error(samples, &display.plain(&samples.scene, &samples.proposal)),
    );
    1.0 - smoothstep(solved / (plain + VISIBLE[0]), 0.9, 1.0)
}

impl ScoreGrid {
    fn over(samples: &Samples) -> Self {
        let (bounds, side) = (samples.weights.bounds(), (samples.frame_size / CELLS).max(3.0));
        let [width, height] =
            [bounds.width, bounds.height].map(|len| ((len as f32 / side).round() as usize).max(1));
        Self { width, height, samples: bounds }
    }

    fn cell(self, x: usize, y: usize) -> Rect {
        let Rect { width, height, .. } = self.samples;
        Rect::spanning(
            x * width / self.width..(x + 1) * width / self.width,
            y * height / self.height..(y + 1) * height / self.height,
        )
    }

    /// A Gaussian blur over the cells. It is not normalised at the edges, because only the position
    /// of a cell's minimum matters, and not its value.
    fn blur(self, scores: &[Scores]) -> Vec<Scores> {
        let weights = gaussian(SPREAD);
        let radius = weights.len() / 2;
        let pass = |scores: &[Scores], len: usize, stride: usize| {
            let mut blurred = vec![Scores::default(); scores.len()];
            let mut terms = Vec::with_capacity(weights.len());
            for (index, sum) in blurred.iter_mut().enumerate() {
                let at = index / stride % len;
                terms.clear();
                terms.extend((at.saturating_sub(radius)..len.min(at + radius + 1)).map(|other| {
                    let scores = &scores[index - at * stride + other * stride];
                    (scores.as_flattened(), weights[radius + other - at])
                }));
                weighted_sum(&terms, sum.as_flattened_mut());
            }
            blurred
        };
        pass(&pass(scores, self.width, 1), self.height, self.width)
    }

    /// One minus SSIM's contrast and structure terms: mostly in blocks of two by two cells, which
    /// overlap so that no edge hides between them, and a little over the whole.
    fn structure_error(self, samples: &Samples, seen: &Picture) -> f32 {
        let error_of = |[weight, moments @ ..]: [f32; 5]| {
            let [a, aa, b, bb] = moments.map(|sum| sum / weight.max(f32::MIN_POSITIVE));
            let (of_error, of_sum) = ((aa - a * a).max(0.0), (bb - b * b).max(0.0));
            weight * of_error / (0.5 * (of_error + of_sum) + MIN_VARIANCE)
        };
        let mut error = 0.0;
        // For each column in a row of cells: the weight, and two moments each of the error and of
        // the sum. Columns are summed first, because a cell's rows are too short to vectorise.
        let mut sums = [(); 5].map(|()| vec![0.0; self.samples.width]);
        for (seen, wanted) in seen.planes.iter().zip(&samples.proposal.planes) {
            let mut cells = Vec::with_capacity(self.width * self.height);
            for y in 0..self.height {
                sums.iter_mut().for_each(|sums| sums.fill(0.0));
                for row in self.cell(0, y).rows() {
                    let rows = [seen, wanted, &samples.weights].map(|plane| plane.row(row));
                    dispatch!(level(), simd => add_moments(simd, rows, &mut sums));
                }
                cells.extend((0..self.width).map(|x| {
                    sums.each_ref().map(|sums| sums[self.cell(x, y).columns()].iter().sum::<f32>())
                }));
            }
            let error_in = |block: Rect| {
                let cells = block.tiles(1, 1).map(|at| cells[at.y * self.width + at.x]);
                error_of(
                    cells.fold([0.0; 5], |sum, cell| std::array::from_fn(|n| sum[n] + cell[n])),
                )
            };
            let around = |corner: usize, len: usize| corner.saturating_sub(1)..len.min(corner + 1);
            let corners = Rect::sized(self.width + 1, self.height + 1).tiles(1, 1);
            let blocks = corners
                .map(|at| Rect::spanning(around(at.x, self.width), around(at.y, self.height)));
            error += (1.0 - COARSEST_WEIGHT) * 0.25 * blocks.map(error_in).sum::<f32>()
                + COARSEST_WEIGHT * error_in(Rect::sized(self.width, self.height));
        }
        error / (3.0 * samples.weights.sum())
    }
}

#[inline(always)]
fn add_moments<S: Simd>(simd: S, [seen, wanted, weights]: [&[f32]; 3], sums: &mut [Vec<f32>; 5]) {
    for at in (0..weights.len()).step_by(lanes::<S>()) {
        let (seen, wanted) = (load_some(simd, seen, at), load_some(simd, wanted, at));
        let (weight, error, sum) = (load_some(simd, weights, at), seen - wanted, seen + wanted);
        let terms = [splat(simd, 1.0), error, error * error, sum, sum * sum];
        for (sums, term) in sums.iter_mut().zip(terms) {
            store_some::<S>(term.mul_add(weight, load_some(simd, sums, at)), sums, at);
        }
    }
}

#[inline(always)]
fn add_scaled(sum: &mut Scores, scores: &Scores, weight: f32) {
    let terms = sum.as_flattened_mut().iter_mut().zip(scores.as_flattened());
    terms.for_each(|(sum, score)| *sum += weight * score);
}

/// The mean gain and offset, weighted towards those that score least.
#[inline(always)]
fn soft_minimum<S: Simd>(simd: S, scores: &Scores, offsets: [f32; LEVELS]) -> [f32; 2] {
    let mut least = f32x16::splat(simd, f32::MAX);
    for scores in scores {
        least = least.min(f32x16::load_array_ref(simd, scores));
    }
    let least = least.reduce_min();
    let [mut total, mut gains] = [f32x16::splat(simd, 0.0); 2];
    for (scores, gain) in scores.iter().zip(GAINS) {
        let excess =
            (f32x16::load_array_ref(simd, scores) - least) * (TEMPERATURE * least + 1e-9).recip();
        let falloff = excess.mul_add(0.25, 1.0).recip();
        let shares = falloff * falloff * falloff * falloff;
        (total, gains) = (total + shares, shares.mul_add(gain, gains));
    }
    let offsets = total * f32x16::load_array(simd, offsets);
    [gains.reduce_sum(), offsets.reduce_sum()].map(|sum| sum / total.reduce_sum())
}

/// A cell's scores, times its share of the `total` weight.
#[inline(always)]
fn score_cell<S: Simd>(
    simd: S,
    samples: &Samples,
    cell: Rect,
    offsets: [f32; LEVELS],
    leak: Leak,
    total: f32,
) -> Scores {
    let (zero, offsets) = (f32x16::splat(simd, 0.0), f32x16::load_array(simd, offsets));
    let (mut scores, mut count) = ([zero; GAINS.len()], 0.0);
    let mut pixels = Vec::with_capacity(cell.area());
    for channel in 0..3 {
        let [mut wanted_sum, mut wanted_squares] = [0.0; 2];
        count = 0.0;
        pixels.clear();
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
                if weight > 0.0 {
                    count += weight;
                    wanted_sum += weight * wanted;
                    wanted_squares += weight * wanted * wanted;
                    pixels.push([floor - wanted, ceiling - wanted, wanted, weight]);
                }
            }
        }
        // As many gains at a time as have registers for their sums.
        let sums = match lanes::<S>() {
            LEVELS => error_sums::<S, { GAINS.len() }>(simd, &pixels, offsets),
            _ => error_sums::<S, 1>(simd, &pixels, offsets),
        };
        if count <= 0.0 {
            return Scores::default();
        }
        let (share, mean) = (count.recip(), wanted_sum / count);
        let variance = (wanted_squares * share - mean * mean).max(0.0);
        for (score, sums) in scores.iter_mut().zip(&sums) {
            let shift = sums[0] * share;
            let seen = shift + mean;
            let ghost = (sums[1] * share - shift * shift).max(0.0) + leak.on(channel, seen);
            let covariance = sums[2] * share - shift * mean;
            // One minus SSIM's contrast and structure terms: ghosting and lost contrast alike.
            let structure =
                ghost / ((ghost + covariance * 2.0 + 2.0 * variance).max(0.0) + MIN_VARIANCE);
            let brightness = shift * shift / seen.mul_add(seen, mean * mean + 0.01);
            *score +=
                structure + brightness * BRIGHTNESS_COST[0] + shift * shift * BRIGHTNESS_COST[1];
        }
    }
    let mut out = Scores::default();
    for (out, &score) in out.iter_mut().zip(&scores) {
        *out = (score * (count / (3.0 * total))).to_array();
    }
    out
}

/// For each gain, the sums of the error, of its square, and of its product with the proposal. Each
/// of `pixels` has its lowest and its highest error, the proposal, and its weight.
#[inline(always)]
fn error_sums<S: Simd, const AT_ONCE: usize>(
    simd: S,
    pixels: &[[f32; 4]],
    offsets: f32x16<S>,
) -> [[f32x16<S>; 3]; GAINS.len()] {
    let zeros = [f32x16::splat(simd, 0.0); 3];
    let mut all = [zeros; GAINS.len()];
    for (out, gains) in
        all.as_chunks_mut::<AT_ONCE>().0.iter_mut().zip(GAINS.as_chunks::<AT_ONCE>().0)
    {
        let mut sums = [zeros; AT_ONCE];
        for &[lowest, highest, wanted, weight] in pixels {
            let base = f32x16::splat(simd, wanted);
            for (sums, gain) in sums.iter_mut().zip(gains) {
                let error = base.mul_add(gain - 1.0, offsets).max(lowest).min(highest);
                let weighted = error * weight;
                *sums = [
                    sums[0] + weighted,
                    weighted.mul_add(error, sums[1]),
                    weighted.mul_add(base, sums[2]),
                ];
            }
        }
        *out = sums;
    }
    all
}
