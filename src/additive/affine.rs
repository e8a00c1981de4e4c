//! The paper's objective (eq. 8), optimised as in its authors' demo: both terms are mean absolute
//! values, and the result is where 1,000 steps of Adam end.
//!
//! The objective ignores contrast, and a flat grey often minimises it, so its minimum would not do.

use super::histogram::{JointHistogram, Points};
use super::samples::Normalisation;
use super::solution::Solution;
use crate::maths::lerp;
use crate::maths::simd::*;

const STEPS: i32 = 1000;
const LEARNING_RATE: f32 = 1e-3;
/// PyTorch's defaults.
const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// A smaller difference is rounding, which Adam would follow at full speed.
const FLOAT_ERROR: f32 = 1e-5;

pub fn solve(channels: &[JointHistogram; 3], constraint_weight: f32) -> Solution {
    let wanted = channels.each_ref().map(|channel| {
        let values = channel.extremes.proposal.iter().copied();
        Normalisation::between(
            values.clone().fold(f32::MAX, f32::min),
            values.fold(f32::MIN, f32::max),
        )
    });
    let (mut theta, mut mean, mut square) = ([1.0, 0.0], [0.0; 2], [0.0; 2]);
    for step in 1..=STEPS {
        let gradients = [0, 1, 2].map(|c| {
            dispatch!(level(), simd => gradient(simd, &channels[c], wanted[c], theta, constraint_weight))
        });
        let unbiased = BETAS.map(|beta| (1.0 - beta.powi(step)).recip());
        for n in 0..2 {
            let slope: f32 = gradients.iter().map(|gradient| gradient[n]).sum();
            mean[n] = lerp(slope, mean[n], BETAS[0]);
            square[n] = lerp(slope * slope, square[n], BETAS[1]);
            theta[n] -= LEARNING_RATE * mean[n] * unbiased[0]
                / ((square[n] * unbiased[1]).sqrt() + EPSILON);
        }
    }
    Solution::uniform(theta[0], theta[1])
}

/// A vector of points: the proposal, the target, what is seen, and the weight.
#[inline(always)]
fn points_at<S: Simd>(simd: S, points: &Points, at: usize, theta: [f32; 2]) -> [Floats<S>; 4] {
    let proposal = load_some(simd, &points.proposal, at);
    let target = proposal.mul_add(theta[0], theta[1]);
    let seen =
        target.max(load_some(simd, &points.floor, at)).min(load_some(simd, &points.ceiling, at));
    [proposal, target, seen, load_some(simd, &points.weights, at)]
}

/// The lowest value that is seen, or with a `sign` of -1 the highest, and its gradient.
#[inline(always)]
fn extreme<S: Simd>(simd: S, points: &Points, theta: [f32; 2], sign: f32) -> (f32, [f32; 2]) {
    let none = splat(simd, f32::MAX);
    let (mut of_all, mut of_reached) = (none, none);
    for at in (0..points.weights.len()).step_by(lanes::<S>()) {
        let [_, target, seen, weight] = points_at(simd, points, at, theta);
        let value = weight.simd_gt(0.0).select(seen * sign, none);
        of_all = of_all.min(value);
        of_reached = of_reached.min(seen.simd_eq(target).select(value, none));
    }
    let (least, seen) = (of_all.reduce_min(), sign * of_all.reduce_min());
    // One that is clamped does not move with the target.
    match of_reached.reduce_min() == least && theta[0].abs() > FLOAT_ERROR {
        true => (seen, [(seen - theta[1]) / theta[0], 1.0]),
        false => (seen, [0.0; 2]),
    }
}

/// The weight, with the sign of `difference`.
#[inline(always)]
fn signed<S: Simd>(simd: S, weight: Floats<S>, difference: Floats<S>) -> Floats<S> {
    difference.abs().simd_gt(FLOAT_ERROR).select(weight.copysign(difference), splat(simd, 0.0))
}

/// The gradient of one channel's share of the loss, with respect to the gain and the offset.
#[inline(always)]
fn gradient<S: Simd>(
    simd: S,
    JointHistogram { bins, extremes }: &JointHistogram,
    wanted: Normalisation,
    theta: [f32; 2],
    constraint_weight: f32,
) -> [f32; 2] {
    let (low, of_low) = extreme(simd, extremes, theta, 1.0);
    let (high, of_high) = extreme(simd, extremes, theta, -1.0);
    let normalisation = Normalisation::between(low, high);
    let zero = splat(simd, 0.0);
    let [mut by_gain, mut by_offset, mut errors, mut normalised_errors] = [zero; 4];
    for at in (0..bins.weights.len()).step_by(lanes::<S>()) {
        let [proposal, target, seen, weight] = points_at(simd, bins, at, theta);
        let normalised = (seen - normalisation.low) * normalisation.scale;
        let error = signed(simd, weight, normalised - (proposal - wanted.low) * wanted.scale);
        let constraint = signed(simd, weight, target - seen) * constraint_weight;
        let by_target = seen.simd_eq(target).select(error * normalisation.scale, constraint);
        by_gain = by_target.mul_add(proposal, by_gain);
        by_offset += by_target;
        errors += error;
        normalised_errors = error.mul_add(normalised, normalised_errors);
    }
    let by_high = -normalisation.scale * normalised_errors.reduce_sum();
    let by_low = -normalisation.scale * errors.reduce_sum() - by_high;
    let direct = [by_gain.reduce_sum(), by_offset.reduce_sum()];
    [0, 1].map(|n| direct[n] + by_low * of_low[n] + by_high * of_high[n])
}
