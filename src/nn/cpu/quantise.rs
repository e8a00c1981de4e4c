//! Rounds the factors of a matrix product to 16-bit integers, which x86 multiplies twice as fast.
//!
//! Each row of the left factor and each column of the right one has its own quantisation step,
//! chosen from its Euclidean norm. A dot product is at most the product of the two norms
//! (Cauchy-Schwarz), so no input can overflow the 32-bit sums.

use crate::maths::buffer::LINE;
use crate::maths::simd::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Float,
    Int16,
}

// Norms in steps. Rounding 512 values adds up to 12 to each, and their products must stay below 2^31.
/// Of a row. It also keeps each value within 16 bits.
const ROW_NORM: f32 = 32_740.0;
/// Of a column that is multiplied by such rows.
pub const WEIGHT_NORM: f32 = 65_500.0;
/// Of a column that is multiplied by other columns.
pub const SAMPLE_NORM: f32 = 46_300.0;
/// Added to each sum of squares, so that zeros have a step too.
const TINY: f32 = 1e-30;

/// Floats that a quantised row of `len` values takes up.
pub fn row_len(len: usize) -> usize {
    len.div_ceil(2).next_multiple_of(LINE)
}

/// Where [`rows`] reads and writes, in floats.
#[derive(Clone, Copy)]
pub struct Strides {
    /// Values in a row: a whole number of cache lines.
    pub len: usize,
    /// From one row of the input to the next.
    pub stride: usize,
    /// From one row of the output to the next.
    pub out_stride: usize,
}

/// Quantises a row of `values` for each of `steps`.
pub fn rows(level: Level, values: &[f32], layout: Strides, out: &mut [f32], steps: &mut [f32]) {
    // The loops over a row are short, so the usual lengths are constants that let them unroll.
    dispatch!(level, simd => match layout.len {
        64 => rows_in_groups(simd, values, Strides { len: 64, ..layout }, out, steps),
        128 => rows_in_groups(simd, values, Strides { len: 128, ..layout }, out, steps),
        _ => rows_in_groups(simd, values, layout, out, steps),
    });
}

/// A group has as many rows as a vector has lanes, so that its steps are found together.
#[inline(always)]
fn rows_in_groups<S: Simd>(
    simd: S,
    values: &[f32],
    layout: Strides,
    out: &mut [f32],
    steps: &mut [f32],
) {
    let (zero, rounder, lanes) = (splat(simd, 0.0), splat(simd, ROUNDER), lanes::<S>());
    let (len, mut squares) = (layout.len, [zero; LINE]);
    for (first, steps) in (0..).step_by(lanes).zip(steps.chunks_mut(lanes)) {
        let row = |index: usize| &values[(first + index) * layout.stride..][..len];
        for (index, squares) in squares[..steps.len()].iter_mut().enumerate() {
            let mut sum = zero;
            for vector in row(index).chunks_exact(lanes) {
                let vector = load(simd, vector, 0);
                sum = vector.mul_add(vector, sum);
            }
            *squares = sum;
        }
        let step = (horizontal_sums::<S>(&squares) + TINY).sqrt() * ROW_NORM.recip();
        store_some::<S>(step, steps, 0);
        let scales = splat(simd, 1.0) / step;
        for (index, &scale) in scales.as_slice()[..steps.len()].iter().enumerate() {
            let (row, out) =
                (row(index), &mut out[(first + index) * layout.out_stride..][..row_len(len)]);
            for vector in 0..row_len(len) / lanes {
                let (at, mut rounded) = (vector * lanes, [rounder; 2]);
                for (rounded, from) in rounded.iter_mut().zip([2 * at, 2 * at + lanes]) {
                    if from < len {
                        *rounded = load(simd, row, from).mul_add(scale, rounder);
                    }
                }
                store::<S>(low_halves::<S>(rounded[0], rounded[1]), out, at);
            }
        }
    }
}

/// Quantises as many columns of `values` as there are `steps`, and rounds `values` to match.
/// Each two rows are interleaved into one of `out`. Rows are `stride` apart in both.
#[inline(always)]
pub fn columns<S: Simd>(
    simd: S,
    values: &mut [f32],
    stride: usize,
    norm: f32,
    out: &mut [f32],
    steps: &mut [f32],
) {
    let (zero, rounder) = (splat(simd, 0.0), splat(simd, ROUNDER));
    for at in (0..steps.len()).step_by(lanes::<S>()) {
        let (mut squares, mut largest) = ([zero; 2], zero);
        for row in values.chunks_exact(stride) {
            let value = load(simd, row, at);
            // Two sums in turn, so that neither waits for the other.
            squares = [squares[1], value.mul_add(value, squares[0])];
            largest = largest.max(value.abs());
        }
        let by_norm = (squares[0] + squares[1] + TINY).sqrt() * norm.recip();
        let step = (largest * ROW_NORM.recip()).max(by_norm);
        store::<S>(step, steps, at);
        let scale = splat(simd, 1.0) / step;
        for (rows, out) in values.chunks_mut(2 * stride).zip(out.chunks_mut(stride)) {
            let mut pair = [rounder; 2];
            for (rounded, at) in pair.iter_mut().zip([at, at + stride]) {
                if at < rows.len() {
                    *rounded = load(simd, rows, at).mul_add(scale, rounder);
                    store::<S>((*rounded - rounder) * step, rows, at);
                }
            }
            let pair =
                (pair[0].bitcast::<S::u32s>() & 0xffff) | (pair[1].bitcast::<S::u32s>() << 16);
            store::<S>(pair.bitcast(), out, at);
        }
    }
}

/// The low 16 bits of each lane of `first`, then of `second`.
#[inline(always)]
fn low_halves<S: Simd>(first: Floats<S>, second: Floats<S>) -> Floats<S> {
    first.bitcast::<S::i16s>().unzip_low(second.bitcast::<S::i16s>()).bitcast()
}

/// Lane `i` of the result is the sum of the lanes of vector `i`.
#[inline(always)]
fn horizontal_sums<S: Simd>(vectors: &[Floats<S>; LINE]) -> Floats<S> {
    let mut sums = *vectors;
    for count in [8, 4, 2, 1] {
        for index in 0..if count < lanes::<S>() { count } else { 0 } {
            let (even, odd) = sums[2 * index].deinterleave(sums[2 * index + 1]);
            sums[index] = even + odd;
        }
    }
    sums[0]
}
