//! Measures grain in small blocks: in the difference between two frames, or in one frame alone.
//!
//! Second differences take out shading. Those over two pixels give the strength, and those over
//! one, beside them, the size. Blocks where the picture itself shows through are left out.

use fearless_simd::f32x8;
use rayon::prelude::*;

use super::motion::PreviousFrame;
use super::{Grain, KNOTS, weights};
use crate::maths::simd::*;
use crate::maths::{interpolate, quantile, smoothstep};
use crate::picture::{Cutout, Picture, Plane, QUANTISATION_VARIANCE, Rect};
use crate::restyle::coherent::Window;

/// The pixels measured in a block, and those read for them.
const INNER: (usize, usize) = (8, 8);
const OUTER: (usize, usize) = (INNER.0 + 4, INNER.1 + 4);
const MAX_BLOCKS: f32 = 220.0;
const MIN_BLOCKS: usize = 3;
/// The energy that rounding to 8 bits gives a block: a second difference has six times its
/// variance, in each of three channels.
const QUANTISATION_ENERGY: f32 = 18.0 * QUANTISATION_VARIANCE;
const PAIRS: [(usize, usize); 6] = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)];

struct GrainBlock {
    levels: [f32; 3],
    /// Mean products of the channels' differences over two pixels.
    wide: [[f32; 3]; 3],
    /// Mean squares of the differences over one pixel: in the channels' mean, and in the rest.
    narrow: [f32; 2],
    /// How much the picture itself varies.
    activity: f32,
}

impl Grain {
    /// Grain is a floor that the flattest blocks agree on. A busy picture has few of them.
    pub(super) fn in_one_frame(windows: &[Window]) -> Option<Self> {
        let blocks = blocks(windows.iter().map(|window| (window, None)).collect())?;
        let mut activities: Vec<f32> = blocks.iter().map(|block| block.activity).collect();
        let flat = quantile(&mut activities, 0.25).min(2.0 * quantile(&mut activities, 0.02));
        Some(fit_flat(&blocks, flat))
    }

    /// Also returns the share of the flat blocks that were skipped: carried over unchanged.
    pub(super) fn between_frames(before: &[Window], now: &[Window]) -> Option<(Self, f32)> {
        let pairs = before.par_iter().zip(now).map(|(before, now)| {
            let previous = PreviousFrame::between(&before.cutout.colour, before.area, now.area);
            (now, Some(previous.compensated(&now.cutout.colour)))
        });
        let blocks = blocks(pairs.collect())?;

        // The flattest third gives a first idea. Then all that agree with it join in, which in a
        // single frame would let texture in too.
        let mut activities: Vec<f32> = blocks.iter().map(|block| block.activity).collect();
        let flat = quantile(&mut activities, 0.35);
        let first = fit_flat(&blocks, flat);
        let gain = response(first.sizes[0], 2);
        let grain = fit(&blocks, |block| {
            let expected: f32 =
                (0..3).map(|c| interpolate(&first.variances[c], block.levels[c])).sum();
            1.0 - smoothstep(block.energy() / (gain * expected + QUANTISATION_ENERGY), 1.8, 3.0)
        });
        let flat = blocks.iter().filter(|block| block.activity <= flat);
        let skipped = flat
            .clone()
            .map(|block| 1.0 - smoothstep(block.energy() / QUANTISATION_ENERGY, 0.0, 1.0));
        Some((grain, skipped.sum::<f32>() / flat.count() as f32))
    }
}

/// Returns `None` if too few fit in what counts of the windows.
fn blocks(windows: Vec<(&Window, Option<PreviousFrame>)>) -> Option<Vec<GrainBlock>> {
    let pixels: f32 = windows.iter().map(|(window, _)| window.sample().pixels).sum();
    let step = (pixels / MAX_BLOCKS).sqrt().max(INNER.0 as f32);
    let block = |(cutout, previous, (x, y)): (&Cutout, Option<PreviousFrame>, (usize, usize))| {
        let place = Rect { x, y, width: OUTER.0, height: OUTER.1 };
        let corners = [x, place.right() - 1].map(|x| [y, place.bottom() - 1].map(|y| (x, y)));
        let is_outside =
            |alpha: &Plane| corners.as_flattened().iter().any(|&(x, y)| alpha.row(y)[x] < 0.1);
        if cutout.alpha.as_ref().is_some_and(is_outside) {
            return None;
        }
        let before = match previous {
            Some(previous) => Some((previous.picture, previous.find(place)?)),
            None => None,
        };
        Some(dispatch!(level(), simd => GrainBlock::measure(simd, &cutout.colour, place, before)))
    };
    let places = windows.into_iter().flat_map(|(Window { cutout, .. }, previous)| {
        cutout.colour.bounds().lattice(OUTER, step).map(move |corner| (cutout, previous, corner))
    });
    let blocks: Vec<_> = places.filter_map(block).collect();
    (blocks.len() >= MIN_BLOCKS).then_some(blocks)
}

/// From the blocks whose activity is at most `flat`, less any that stand out from them.
fn fit_flat(blocks: &[GrainBlock], flat: f32) -> Grain {
    let mut quiet: Vec<f32> =
        blocks.iter().filter(|block| block.activity <= flat).map(GrainBlock::energy).collect();
    let usual = quantile(&mut quiet, 0.6) + QUANTISATION_ENERGY;
    fit(blocks, |block| {
        f32::from(block.activity <= flat) * (1.0 - smoothstep(block.energy() / usual, 2.5, 4.0))
    })
}

/// The variance of a second difference over `lag` pixels, for unit grain of this size.
fn response(size: f32, lag: usize) -> f32 {
    let weights = weights(size);
    let correlation =
        |lag: usize| weights.iter().zip(weights.iter().skip(lag)).map(|(a, b)| a * b).sum::<f32>();
    6.0 - 8.0 * correlation(lag) + 2.0 * correlation(2 * lag)
}

/// The size that gives this ratio of the narrow differences' energy to the wide ones'.
fn size_for(ratio: f32) -> f32 {
    let (mut low, mut high) = (0.25, 1.0);
    for _ in 0..8 {
        let size = f32::midpoint(low, high);
        *(if response(size, 1) / response(size, 2) > ratio { &mut low } else { &mut high }) = size;
    }
    low
}

/// A matrix's energy in the channels' mean, and in the rest.
fn parts(products: &[[f32; 3]; 3]) -> [f32; 2] {
    let shared = products.as_flattened().iter().sum::<f32>() / 3.0;
    [shared, (0..3).map(|c| products[c][c]).sum::<f32>() - shared]
}

fn fit(blocks: &[GrainBlock], weight: impl Fn(&GrainBlock) -> f32) -> Grain {
    let weighted: Vec<_> = blocks
        .iter()
        .map(|block| (block, weight(block)))
        .filter(|(_, weight)| *weight > 0.0)
        .collect();
    let total = weighted.iter().map(|(_, weight)| weight).sum::<f32>() + 1e-6;
    let mean = |value: &dyn Fn(&GrainBlock) -> f32| {
        weighted.iter().map(|(block, weight)| weight * value(block)).sum::<f32>() / total
    };
    let wide = [0, 1, 2].map(|i| [0, 1, 2].map(|j| mean(&|block| block.wide[i][j])));
    let sizes = [0, 1]
        .map(|part| size_for(mean(&|block| block.narrow[part]) / (parts(&wide)[part] + 1e-14)));
    let covariance = wide.map({
        let gain = response(sizes[0], 2);
        move |row| row.map(|product| product / gain)
    });

    // One curve of strength against level serves all channels, each with a factor of its own.
    let (mut sums, mut expected) = ([0.0; KNOTS], [0.0; KNOTS]);
    let overall = (0..3).map(|c| wide[c][c]).sum::<f32>() / 3.0 + 1e-14;
    for (block, weight) in &weighted {
        for (c, knot) in (0..3).flat_map(|c| (0..KNOTS).map(move |knot| (c, knot))) {
            let distance = block.levels[c].clamp(0.0, 1.0) * (KNOTS - 1) as f32 - knot as f32;
            // The long tail gives a level that no block has the strength of the nearest that do.
            let nearness = weight / (1.0 + 3.0 * distance * distance).powi(3);
            sums[knot] += nearness * block.wide[c][c] / overall;
            expected[knot] += nearness;
        }
    }
    let curve: [f32; KNOTS] =
        std::array::from_fn(|knot| (sums[knot] + 1e-3) / (expected[knot] + 1e-3));
    let variances = [0, 1, 2].map(|c| {
        let factor =
            covariance[c][c] / (mean(&|block| interpolate(&curve, block.levels[c])) + 1e-6);
        curve.map(|point| point * factor)
    });
    Grain { variances, covariance, sizes }
}

/// Second differences on one inner row of a block: across and down over two pixels, then over one.
#[inline(always)]
fn differences<S: Simd>(simd: S, plane: &Plane, place: Rect, row: usize) -> [f32x8<S>; 4] {
    let width = plane.width();
    let samples = &plane[(place.y + row) * width + place.x..][..4 * width + OUTER.0];
    macro_rules! at {
        ($x:expr, $y:expr) => {
            f32x8::from_slice(simd, &samples[$y * width + $x..][..INNER.0])
        };
    }
    let middle = at!(2, 2) * 2.0;
    [
        at!(0, 2) + at!(4, 2) - middle,
        at!(2, 0) + at!(2, 4) - middle,
        at!(1, 2) + at!(3, 2) - middle,
        at!(2, 1) + at!(2, 3) - middle,
    ]
}

impl GrainBlock {
    #[inline(always)]
    fn measure<S: Simd>(
        simd: S,
        now: &Picture,
        place: Rect,
        before: Option<(&Picture, Rect)>,
    ) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        // For each lag, the upper triangle of the channels' products.
        let (mut sums, mut detail) = ([[[zero; 3]; 3]; 2], zero);
        for row in 0..INNER.1 {
            let mut noise = [[zero; 4]; 3];
            for (c, noise) in noise.iter_mut().enumerate() {
                let present = differences(simd, &now.planes[c], place, row);
                let past = match before {
                    Some((picture, was)) => differences(simd, &picture.planes[c], was, row),
                    None => [zero; 4],
                };
                for (kind, noise) in noise.iter_mut().enumerate() {
                    *noise = present[kind] - past[kind];
                    if c == 1 && kind < 2 {
                        // Two frames' sum has grain that owes nothing to that in their difference,
                        // so choosing blocks by it does not favour those that happen to be quiet.
                        let both = present[kind] + past[kind];
                        detail = both.mul_add(both, detail);
                    }
                }
            }
            for kind in 0..4 {
                for (i, j) in PAIRS {
                    sums[kind / 2][i][j] =
                        noise[i][kind].mul_add(noise[j][kind], sums[kind / 2][i][j]);
                }
            }
        }
        let count = (2 * INNER.0 * INNER.1) as f32;
        let (mut products, frames) = ([[[0.0; 3]; 3]; 2], if before.is_some() { 2.0 } else { 1.0 });
        for (products, sums) in products.iter_mut().zip(&sums) {
            for (i, j) in PAIRS {
                products[i][j] = sums[i][j].reduce_sum() / (frames * count);
                products[j][i] = products[i][j];
            }
        }
        let levels = now.planes.each_ref().map(|plane| {
            let at = |(x, y): (usize, usize)| plane.row(place.y + y)[place.x + x];
            [(3, 3), (8, 4), (4, 7), (7, 8)].map(at).iter().sum::<f32>() / 4.0
        });
        // Where a channel is clipped, it shows no grain, however flat it is.
        let clipped = levels[1] < 0.004 || levels[1] > 0.996;
        let activity = if clipped { 1.0 } else { detail.reduce_sum() / count };
        Self { levels, wide: products[0], narrow: parts(&products[1]), activity }
    }

    fn energy(&self) -> f32 {
        (0..3).map(|c| self.wide[c][c]).sum()
    }
}
