//! Measures grain in small blocks: in the difference between two frames, or in one frame alone.
//!
//! Second differences take out shading. Those over two pixels give the strength, and those over
//! one, beside them, the size. Blocks where the picture itself shows through are left out.

use fearless_simd::f32x8;
use rayon::prelude::*;

use super::{Earlier, Grain, KNOTS, weights};
use crate::maths::simd::*;
use crate::maths::{interpolate, quantile, ramp};
use crate::picture::{Picture, Plane, Rect};
use crate::restyle::Sample;

/// The pixels measured in a block, and those read for them.
const INNER: (usize, usize) = (8, 8);
const OUTER: (usize, usize) = (INNER.0 + 4, INNER.1 + 4);
const MOST_BLOCKS: f32 = 220.0;
const FEWEST_BLOCKS: usize = 3;
const PAIRS: [(usize, usize); 6] = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)];

struct Block {
    levels: [f32; 3],
    /// Mean products of the channels' differences over two pixels.
    wide: [[f32; 3]; 3],
    /// Mean squares of the differences over one pixel: in the channels' mean, and in the rest.
    narrow: [f32; 2],
    /// How much the picture itself varies.
    activity: f32,
}

impl Grain {
    pub fn measure(sample: Sample, earlier: Option<Earlier>) -> Option<Self> {
        let earlier = earlier.map(|earlier| earlier.followed(sample.picture));
        let step = (sample.pixels / MOST_BLOCKS).sqrt().max(INNER.0 as f32);
        let block = |(x, y): (usize, usize)| {
            let place = Rect { x, y, width: OUTER.0, height: OUTER.1 };
            let corners = [
                (x, y),
                (place.right() - 1, y),
                (x, place.bottom() - 1),
                (place.right() - 1, place.bottom() - 1),
            ];
            if sample
                .weights
                .is_some_and(|weights| corners.iter().any(|&(x, y)| weights.row(y)[x] < 0.1))
            {
                return None;
            }
            let before = match earlier {
                Some(earlier) => Some((earlier.picture, earlier.find(place)?)),
                None => None,
            };
            Some(dispatch!(level(), simd => Block::measure(simd, sample.picture, place, before)))
        };
        let places: Vec<_> = sample.picture.bounds().lattice(OUTER, step).collect();
        let blocks: Vec<_> = places.into_par_iter().with_min_len(48).filter_map(block).collect();
        if blocks.len() < FEWEST_BLOCKS {
            return None;
        }

        // The flattest third gives a first idea. Then all that agree with it join in, which in a
        // single frame would let texture in too.
        let mut activities: Vec<f32> = blocks.iter().map(|block| block.activity).collect();
        let flat = match earlier {
            Some(_) => quantile(&mut activities, 0.35),
            // Grain is a floor that flat blocks agree on. A busy picture has few of them.
            None => quantile(&mut activities, 0.25).min(2.0 * quantile(&mut activities, 0.02)),
        };
        let mut quiet: Vec<f32> =
            blocks.iter().filter(|block| block.activity <= flat).map(Block::energy).collect();
        let usual = quantile(&mut quiet, 0.6) + 1e-12;
        let mut grain = fit(&blocks, |block| {
            f32::from(block.activity <= flat) * (1.0 - ramp(block.energy() / usual, 2.5, 4.0))
        });
        if earlier.is_some() {
            let gain = response(grain.sizes[0], 2);
            grain = fit(&blocks, |block| {
                let expected: f32 =
                    (0..3).map(|c| interpolate(&grain.variances[c], block.levels[c])).sum();
                1.0 - ramp(block.energy() / (gain * expected + 1e-12), 1.8, 3.0)
            });
        }
        Some(grain)
    }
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

fn fit(blocks: &[Block], weight: impl Fn(&Block) -> f32) -> Grain {
    let weighted: Vec<_> = blocks
        .iter()
        .map(|block| (block, weight(block)))
        .filter(|(_, weight)| *weight > 0.0)
        .collect();
    let total = weighted.iter().map(|(_, weight)| weight).sum::<f32>() + 1e-6;
    let mean = |value: &dyn Fn(&Block) -> f32| {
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

impl Block {
    #[inline(always)]
    fn measure<S: Simd>(
        simd: S,
        now: &Picture,
        place: Rect,
        before: Option<(&Picture, Rect)>,
    ) -> Self {
        // All at once, or each row would wait for memory in its turn.
        for (picture, place) in before.into_iter().chain([(now, place)]) {
            for (plane, y) in
                picture.planes.iter().flat_map(|plane| place.rows().map(move |y| (plane, y)))
            {
                prefetch(&plane.row(y)[place.right() - 1]);
            }
        }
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
