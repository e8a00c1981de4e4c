//! Weighted sums of rows: the inner loop of every filter and resampler.

use super::simd::*;

/// Writes the weighted sum of some rows, each at least as long as `out`.
pub fn weighted_sum(terms: &[(&[f32], f32)], out: &mut [f32]) {
    weighted_sums(terms, 0, out, out.len().max(1));
}

/// The same for each row of `out`, which has this `width`. The terms move on by `stride` a row.
pub fn weighted_sums(terms: &[(&[f32], f32)], stride: usize, out: &mut [f32], width: usize) {
    dispatch!(level(), simd => for (y, out) in out.chunks_mut(width).enumerate() {
        sum_row(simd, terms, y * stride, out);
    });
}

#[inline(always)]
fn sum_row<S: Simd>(simd: S, terms: &[(&[f32], f32)], start: usize, out: &mut [f32]) {
    match out.len() / lanes::<S>() {
        // Eight sums keep two multipliers busy. With wider vectors, so long a block wastes too much.
        8.. if lanes::<S>() <= 8 => sum_blocks::<S, 8>(simd, terms, start, out),
        4.. => sum_blocks::<S, 4>(simd, terms, start, out),
        2.. => sum_blocks::<S, 2>(simd, terms, start, out),
        _ => {
            for at in (0..out.len()).step_by(lanes::<S>()) {
                let mut sum = splat(simd, 0.0);
                for &(row, weight) in terms {
                    sum = load_some(simd, row, start + at).mul_add(weight, sum);
                }
                store_some::<S>(sum, out, at);
            }
        }
    }
}

#[inline(always)]
fn sum_blocks<S: Simd, const VECTORS: usize>(
    simd: S,
    terms: &[(&[f32], f32)],
    start: usize,
    out: &mut [f32],
) {
    in_blocks!(out.len(), VECTORS * lanes::<S>(), |block| {
        let mut sums = [splat(simd, 0.0); VECTORS];
        for &(row, weight) in terms {
            let row = &row[start + block.start..][..VECTORS * lanes::<S>()];
            for (index, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, row, index * lanes::<S>()).mul_add(weight, *sum);
            }
        }
        for (index, &sum) in sums.iter().enumerate() {
            store::<S>(sum, out, block.start + index * lanes::<S>());
        }
    });
}
