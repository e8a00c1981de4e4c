//! The matrix product that nearly all of the engine's time goes into.

use crate::maths::buffer::{Buffer, LINE};
use crate::maths::simd::*;

#[inline(always)]
fn vector_width<S: Simd>(_: S) -> usize {
    lanes::<S>()
}

/// Columns that one pass keeps in registers.
#[inline(always)]
fn panel_width<S: Simd>(_: S) -> usize {
    lanes::<S>() * if has_32_registers::<S>() { 4 } else { 2 }
}

/// The left factor, whose values are broadcast one at a time, so that any layout serves.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub row_stride: usize,
    pub depth: usize,
    pub depth_stride: usize,
    /// The sum runs this many times over the depth, each one value further on: a convolution's taps.
    pub taps: usize,
}

impl<'a> Left<'a> {
    /// Rows that lie one after another, `row_stride` apart.
    pub fn pixels(values: &'a [f32], rows: usize, row_stride: usize, depth: usize) -> Self {
        Self { values, rows, row_stride, depth, depth_stride: 1, taps: 1 }
    }
}

/// Matrices of one shape, to be right factors: cut into panels, in the order that they are read.
pub struct Packed {
    level: Level,
    values: Buffer,
    depth: usize,
    /// A whole number of cache lines; the columns added for that are zero.
    pub columns: usize,
}

impl Packed {
    pub fn zeros(level: Level, count: usize, depth: usize, columns: usize) -> Self {
        let columns = columns.next_multiple_of(LINE);
        let values = Buffer::filled(count * depth * columns, 0.0);
        Self { level, values, depth, columns }
    }

    pub fn from_fn(
        level: Level,
        depth: usize,
        columns: usize,
        value: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let mut packed = Self::zeros(level, 1, depth, columns);
        for row in 0..depth {
            packed.set_row(
                0,
                row,
                &(0..columns).map(|column| value(row, column)).collect::<Vec<_>>(),
            );
        }
        packed
    }

    pub fn set_row(&mut self, matrix: usize, row: usize, values: &[f32]) {
        let panel = dispatch!(self.level, simd => panel_width(simd));
        for (index, part) in values.chunks(panel).enumerate() {
            let width = panel.min(self.columns - index * panel);
            let start = (matrix * self.columns + index * panel) * self.depth + row * width;
            self.values[start..][..part.len()].copy_from_slice(part);
        }
    }

    /// Writes `left` times one of the matrices to `out`, in rows of `self.columns`.
    pub fn multiply(&self, matrix: usize, left: Left, finish: Finish, out: &mut [f32]) {
        assert!(left.depth * left.taps == self.depth && !matches!(finish, Finish::Add));
        dispatch!(self.level, simd => {
            for first in (0..self.columns).step_by(panel_width(simd)) {
                let width = panel_width(simd).min(self.columns - first);
                let values = &self.values[(matrix * self.columns + first) * self.depth..];
                let right = Right { values, stride: width, width, first };
                let columns = self.columns;
                // A narrow panel needs more rows to keep the multipliers busy.
                match (width == vector_width(simd), left.row_stride, left.taps, left.rows) {
                    (true, 2, 6, 13..) => sliding_panel(simd, left, right, finish, out, columns),
                    (true, LINE, 1, 12..) => narrow_panel(simd, left, right, finish, out, columns),
                    _ => panel::<_, 6>(simd, left, right, finish, out, columns),
                }
            }
        });
    }
}

/// Adds the upper triangle of `samples`' transpose times itself to the square matrix `sums`.
/// Parts of the lower triangle change too. A sample is `size` floats, `stride` from the next.
pub fn add_products(level: Level, samples: &[f32], size: usize, stride: usize, sums: &mut [f32]) {
    let depth = samples.len() / stride;
    dispatch!(level, simd => {
        for row in (0..size).step_by(LINE) {
            let values = &samples[row..];
            let left = Left { values, rows: LINE, row_stride: 1, depth, depth_stride: stride, taps: 1 };
            for first in (row..size).step_by(panel_width(simd)) {
                let width = panel_width(simd).min(size - first);
                let right = Right { values: &samples[first..], stride, width, first };
                let out = &mut sums[row * size..];
                // A narrow panel needs more rows to keep the multipliers busy.
                if 2 * width <= panel_width(simd) {
                    panel::<_, 8>(simd, left, right, Finish::Add, out, size);
                } else {
                    panel::<_, 4>(simd, left, right, Finish::Add, out, size);
                }
            }
        }
    });
}

/// What becomes of each product.
#[derive(Clone, Copy)]
pub enum Finish<'a> {
    Store,
    Add,
    /// Adds a value for each column, then raises the result to `floor`.
    Bias {
        bias: &'a [f32],
        floor: f32,
    },
}

#[derive(Clone, Copy)]
struct Right<'a> {
    values: &'a [f32],
    stride: usize,
    width: usize,
    /// The output column of its first.
    first: usize,
}

#[inline(always)]
fn panel<S: Simd, const ROWS: usize>(
    simd: S,
    left: Left,
    right: Right,
    finish: Finish,
    out: &mut [f32],
    out_stride: usize,
) {
    let mut row = 0;
    macro_rules! blocks {
        ($rows:expr) => {
            while left.rows - row >= $rows {
                let out = &mut out[row * out_stride + right.first..];
                match right.width / lanes::<S>() {
                    1 => block::<S, { $rows }, 1>(simd, left, row, right, finish, out, out_stride),
                    2 => block::<S, { $rows }, 2>(simd, left, row, right, finish, out, out_stride),
                    3 if $rows <= 6 && has_32_registers::<S>() => {
                        block::<S, { $rows }, 3>(simd, left, row, right, finish, out, out_stride)
                    }
                    4 if $rows <= 6 && has_32_registers::<S>() => {
                        block::<S, { $rows }, 4>(simd, left, row, right, finish, out, out_stride)
                    }
                    _ => unreachable!("a panel is one to four vectors wide"),
                }
                row += $rows;
            }
        };
    }
    blocks!(ROWS);
    if !LINE.is_multiple_of(ROWS) {
        blocks!(2);
        blocks!(1);
    }
}

/// The first row of each block. The last overlaps the one before, so products cannot be added.
#[inline(always)]
fn overlapping(rows: usize, block: usize) -> impl Iterator<Item = usize> {
    (0..rows).step_by(block).map(move |row| row.min(rows - block))
}

/// One vector wide, with a constant stride, or the addresses would hold it up.
#[inline(always)]
fn narrow_panel<S: Simd>(
    simd: S,
    left: Left,
    right: Right,
    finish: Finish,
    out: &mut [f32],
    out_stride: usize,
) {
    const ROWS: usize = 12;
    let left = Left { row_stride: LINE, ..left };
    for row in overlapping(left.rows, ROWS) {
        block::<S, ROWS, 1>(
            simd,
            left,
            row,
            right,
            finish,
            &mut out[row * out_stride + right.first..],
            out_stride,
        );
    }
}

/// One vector wide, for six taps in steps of two. Each value that is broadcast serves three rows.
#[inline(always)]
fn sliding_panel<S: Simd>(
    simd: S,
    left: Left,
    right: Right,
    finish: Finish,
    out: &mut [f32],
    out_stride: usize,
) {
    const ROWS: usize = 13;
    for row in overlapping(left.rows, ROWS) {
        let mut sums = [[splat(simd, 0.0)]; ROWS];
        for step in 0..2 * left.depth {
            let (depth, parity) = (step / 2, step % 2);
            let values =
                &left.values[depth * left.depth_stride + 2 * row + parity..][..2 * ROWS + 3];
            let at = |tap: usize| ((2 * tap + parity) * left.depth + depth) * right.stride;
            let weights = [
                load(simd, right.values, at(0)),
                load(simd, right.values, at(1)),
                load(simd, right.values, at(2)),
            ];
            // Written out, since the compiler would keep so long a loop, and the sums in memory.
            macro_rules! rows {
                ($($index:literal)*) => {$(
                    for (tap, weights) in weights.iter().enumerate() {
                        sums[$index][0] = weights.mul_add(values[2 * ($index + tap)], sums[$index][0]);
                    }
                )*};
            }
            rows!(0 1 2 3 4 5 6 7 8 9 10 11 12);
        }
        write_block(
            simd,
            &sums,
            finish,
            right.first,
            &mut out[row * out_stride + right.first..],
            out_stride,
        );
    }
}

/// `ROWS` by `VECTORS` products, summed in registers.
#[inline(always)]
fn block<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    left: Left,
    row: usize,
    right: Right,
    finish: Finish,
    out: &mut [f32],
    out_stride: usize,
) {
    let steps = left.depth * left.taps;
    let last_left =
        (row + ROWS - 1) * left.row_stride + left.taps - 1 + (left.depth - 1) * left.depth_stride;
    assert!(
        last_left < left.values.len()
            && (steps - 1) * right.stride + VECTORS * lanes::<S>() <= right.values.len()
    );

    let mut sums = [[splat(simd, 0.0); VECTORS]; ROWS];
    // Each block fetches its share of the next panel, which is too big to stay in a near cache.
    let mut ahead = right.values.as_ptr().wrapping_add(steps * (right.stride + row / ROWS * LINE));
    let mut right_at = 0;
    for tap in 0..left.taps {
        let mut left_at = row * left.row_stride + tap;
        for _ in 0..left.depth {
            prefetch(ahead);
            ahead = ahead.wrapping_add(LINE);
            // SAFETY: the assertion above covers the last step.
            let values =
                unsafe { right.values.get_unchecked(right_at..right_at + VECTORS * lanes::<S>()) };
            let mut vectors = [splat(simd, 0.0); VECTORS];
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = load(simd, values, index * lanes::<S>());
            }
            for (index, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the assertion above covers the last row, tap and step.
                let factor = splat(simd, unsafe {
                    *left.values.get_unchecked(left_at + index * left.row_stride)
                });
                for (sum, vector) in sums.iter_mut().zip(&vectors) {
                    *sum = vector.mul_add(factor, *sum);
                }
            }
            left_at += left.depth_stride;
            right_at += right.stride;
        }
    }

    write_block(simd, &sums, finish, right.first, out, out_stride);
}

/// `first` is the output column that `out` starts at.
#[inline(always)]
fn write_block<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &[[Floats<S>; VECTORS]; ROWS],
    finish: Finish,
    first: usize,
    out: &mut [f32],
    out_stride: usize,
) {
    macro_rules! write {
        (|$sum:ident, $out:ident, $at:ident| $value:expr) => {
            // By reference: an array iterated by value is copied askew on the stack, which stalls.
            for (index, sums) in sums.iter().enumerate() {
                let $out = &mut out[index * out_stride..][..VECTORS * lanes::<S>()];
                for (vector, &$sum) in sums.iter().enumerate() {
                    let $at = vector * lanes::<S>();
                    store::<S>($value, $out, $at);
                }
            }
        };
    }
    match finish {
        Finish::Store => write!(|sum, out, at| sum),
        Finish::Add => write!(|sum, out, at| sum + load(simd, out, at)),
        Finish::Bias { bias, floor } => {
            let (bias, floor) = (&bias[first..][..VECTORS * lanes::<S>()], splat(simd, floor));
            write!(|sum, out, at| (sum + load(simd, bias, at)).max(floor));
        }
    }
}
