//! The paper's objective (eq. 8), with both terms as mean absolute values, as in its authors' demo.

use super::samples::Stretch;
use super::{Samples, Solution};
use crate::maths::{at_least, at_most};
use crate::picture::Plane;

/// The objective ignores contrast, and a flat grey often minimises it. The authors escape by
/// stopping early from a gain of 1; here a lower gain must earn this much for each unit given up.
const PRICE_OF_GAIN: f32 = 0.12;
/// Of equal fits, the offset nearest zero.
const PRICE_OF_OFFSET: f32 = 1e-3;
const LOWEST_GAIN: f32 = 0.02;

pub fn solve(samples: &Samples, constraint_weight: f32) -> Solution {
    let Samples { reach, proposal, weights, .. } = samples;
    let wanted =
        proposal.planes.each_ref().map(|plane| Stretch::of([plane], weights, |[value]| value));
    let count = 3.0 * weights.sum();

    let loss = |gain: f32, offset: f32| {
        let channel_loss = |channel: usize| {
            let [y, floor, ceiling] =
                [proposal, &reach.floor, &reach.ceiling].map(|picture| &picture.planes[channel]);
            let clamp =
                |target: f32, floor: f32, ceiling: f32| at_most(at_least(target, floor), ceiling);
            let stretch = Stretch::of([y, floor, ceiling], weights, |[y, floor, ceiling]| {
                clamp(gain * y + offset, floor, ceiling)
            });
            let wanted = wanted[channel];
            Plane::sum_of([y, floor, ceiling, weights], |[y, floor, ceiling, weight]| {
                let target = gain * y + offset;
                let seen = clamp(target, floor, ceiling);
                weight
                    * ((stretch.apply(seen) - wanted.apply(y)).abs()
                        + constraint_weight * (seen - target).abs())
            }) as f32
        };
        (0..3).map(channel_loss).sum::<f32>() / count
            + PRICE_OF_GAIN * (1.0 - gain)
            + PRICE_OF_OFFSET * offset.abs()
    };

    let best_offset = |gain: f32| minimise(-gain, 1.0, |offset| loss(gain, offset));
    let (gain, _) = minimise(LOWEST_GAIN, 1.0, |gain| best_offset(gain).1);
    let (offset, least) = best_offset(gain);
    // The search never lands exactly on the proposal as it is.
    if loss(1.0, 0.0) <= least { Solution::default() } else { Solution::uniform(gain, offset) }
}

/// Golden-section search. Returns the place and the value of the minimum.
fn minimise(mut low: f32, mut high: f32, f: impl Fn(f32) -> f32) -> (f32, f32) {
    const SHORTER: f32 = 0.381_966;
    let first = low + SHORTER * (high - low);
    let mut best = (first, f(first));
    while high - low > 0.004 {
        let at = low + high - best.0;
        let tried = (at, f(at));
        let (better, worse) = if tried.1 < best.1 { (tried, best) } else { (best, tried) };
        *(if worse.0 < better.0 { &mut low } else { &mut high }) = worse.0;
        best = better;
    }
    best
}
