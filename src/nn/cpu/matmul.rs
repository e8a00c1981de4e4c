//! The matrix product that nearly all of the engine's time goes into.

use super::arithmetic::{Arithmetic, Float, Int16};
use super::prefetch::{Prefetch, Prefetcher, Upcoming};
use super::quantise::{self, Precision};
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
pub struct Lhs<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub row_stride: usize,
    pub depth: usize,
    pub depth_stride: usize,
    /// The sum runs this many times over the depth, each one value further on: a convolution's taps.
    pub taps: usize,
}

impl<'a> Lhs<'a> {
    /// Rows that lie one after another, `row_stride` apart.
    pub fn pixels(values: &'a [f32], rows: usize, row_stride: usize, depth: usize) -> Self {
        Self { values, rows, row_stride, depth, depth_stride: 1, taps: 1 }
    }
}

/// A left factor in 16 bits, as [`quantise::rows`] leaves it.
#[derive(Clone, Copy)]
pub struct QuantisedRows<'a> {
    pub pairs: &'a [f32],
    pub stride: usize,
    /// One for each row.
    pub steps: &'a [f32],
}

/// Right factors of one shape, cut into panels and stored in the order that they are read.
pub struct Packed {
    level: Level,
    values: Buffer,
    /// Rows in memory. In 16 bits, each holds two.
    depth: usize,
    /// The quantisation step of each column of each matrix. Floats have none.
    steps: Buffer,
    /// A whole number of cache lines; the columns added for that are zero.
    pub columns: usize,
}

impl Packed {
    pub fn zeros(level: Level, count: usize, depth: usize, columns: usize) -> Self {
        let columns = columns.next_multiple_of(LINE);
        let values = Buffer::filled(count * depth * columns, 0.0);
        Self { level, values, depth, steps: Buffer::default(), columns }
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

    /// Call once all rows are set.
    pub fn with_precision(mut self, precision: Precision) -> Self {
        if precision == Precision::Float {
            return self;
        }
        let (depth, pairs, columns) = (self.depth, self.depth.div_ceil(2), self.columns);
        let count = self.values.len() / (depth * columns);
        let mut values = Buffer::scratch(count * pairs * columns);
        let mut steps = Buffer::scratch(count * columns);
        dispatch!(self.level, simd => {
            for matrix in 0..count {
                for first in (0..columns).step_by(panel_width(simd)) {
                    let (at, width) = (matrix * columns + first, panel_width(simd).min(columns - first));
                    let panel = &mut self.values[at * depth..][..width * depth];
                    let (out, steps) = (&mut values[at * pairs..], &mut steps[at..at + width]);
                    quantise::columns(simd, panel, width, quantise::WEIGHT_NORM, out, steps);
                }
            }
        });
        Self { values, depth: pairs, steps, ..self }
    }

    pub fn precision(&self) -> Precision {
        if self.steps.is_empty() { Precision::Float } else { Precision::Int16 }
    }

    /// Writes `lhs` times one of the matrices to `out`, in rows of `self.columns`.
    pub fn multiply(&self, matrix: usize, lhs: Lhs, epilogue: Epilogue, out: &mut [f32]) {
        assert!(lhs.depth * lhs.taps == self.depth && !matches!(epilogue, Epilogue::Add));
        assert!(self.precision() == Precision::Float);
        let columns = self.columns;
        dispatch!(self.level, simd => {
            for first in (0..columns).step_by(panel_width(simd)) {
                let rhs = self.panel(simd, matrix, first);
                let out = Product { values: out, stride: columns, epilogue };
                // A narrow panel needs more rows to keep the multipliers busy.
                match (rhs.width == vector_width(simd), lhs.row_stride, lhs.taps, lhs.rows) {
                    (true, 2, 6, 13..) => sliding_panel(simd, lhs, rhs, out),
                    (true, LINE, 1, 12..) => narrow_panel(simd, lhs, rhs, out),
                    _ => panel::<_, _, 6>(simd, Float, &mut (), lhs, rhs, out),
                }
            }
        });
    }

    /// The same for matrices in 16 bits.
    pub fn multiply_quantised(
        &self,
        matrix: usize,
        lhs: QuantisedRows,
        epilogue: Epilogue,
        out: &mut [f32],
        upcoming: Upcoming,
    ) {
        assert!(self.precision() == Precision::Int16 && !matches!(epilogue, Epilogue::Add));
        let columns = self.columns;
        let int16 = Int16 { row_steps: lhs.steps, column_steps: &self.steps[matrix * columns..] };
        let lhs = Lhs::pixels(lhs.pairs, lhs.steps.len(), lhs.stride, self.depth);
        dispatch!(self.level, simd => {
            let blocks = columns.div_ceil(panel_width(simd)) * lhs.rows.div_ceil(6);
            let mut prefetcher = Prefetcher::new(upcoming, blocks * lhs.depth, out);
            for first in (0..columns).step_by(panel_width(simd)) {
                let rhs = self.panel(simd, matrix, first);
                let out = Product { values: out, stride: columns, epilogue };
                panel::<_, _, 6>(simd, int16, &mut prefetcher, lhs, rhs, out);
            }
        });
    }

    /// The panel that starts at column `first`.
    #[inline(always)]
    fn panel<S: Simd>(&self, simd: S, matrix: usize, first: usize) -> Rhs<'_> {
        let width = panel_width(simd).min(self.columns - first);
        let values = &self.values[(matrix * self.columns + first) * self.depth..];
        Rhs { values, stride: width, width, first }
    }
}

/// Adds the upper triangle of `samples`' transpose times itself to the square matrix `sums`.
/// Parts of the lower triangle change too. A sample is `size` floats, `stride` from the next.
pub fn add_products(level: Level, samples: &[f32], size: usize, stride: usize, sums: &mut [f32]) {
    dispatch!(level, simd => {
        for (row, out) in (0..size).step_by(LINE).zip(sums.chunks_exact_mut(LINE * size)) {
            add_rows(simd, Float, &mut (), samples, stride, row, out);
        }
    });
}

/// The same for the `pairs` and `steps` that [`quantise::columns`] makes.
pub fn add_quantised_products(
    level: Level,
    pairs: &[f32],
    steps: &[f32],
    stride: usize,
    sums: &mut [f32],
    upcoming: Upcoming,
) {
    let size = steps.len();
    dispatch!(level, simd => {
        // About half of the square, in blocks of four rows by one panel.
        let blocks = size * size / (2 * 4 * panel_width(simd));
        let mut prefetcher = Prefetcher::new(upcoming, (blocks * pairs.len() / stride).max(1), sums);
        for (row, out) in (0..size).step_by(LINE).zip(sums.chunks_exact_mut(LINE * size)) {
            let int16 = Int16 { row_steps: &steps[row..], column_steps: steps };
            add_rows(simd, int16, &mut prefetcher, pairs, stride, row, out);
        }
    });
}

/// The `LINE` rows of [`add_products`] that start at `row`.
#[inline(always)]
fn add_rows<S: Simd, A: Arithmetic>(
    simd: S,
    arithmetic: A,
    upcoming: &mut impl Prefetch,
    samples: &[f32],
    stride: usize,
    row: usize,
    out: &mut [f32],
) {
    let (values, depth, size) = (&samples[row..], samples.len() / stride, out.len() / LINE);
    let lhs = Lhs { depth_stride: stride, ..Lhs::pixels(values, LINE, 1, depth) };
    for first in (row..size).step_by(panel_width(simd)) {
        let width = panel_width(simd).min(size - first);
        let rhs = Rhs { values: &samples[first..], stride, width, first };
        let output = Product { values: out, stride: size, epilogue: Epilogue::Add };
        // A narrow panel needs more rows to keep the multipliers busy.
        if 2 * width <= panel_width(simd) {
            panel::<_, _, 8>(simd, arithmetic, upcoming, lhs, rhs, output);
        } else {
            panel::<_, _, 4>(simd, arithmetic, upcoming, lhs, rhs, output);
        }
    }
}

/// What becomes of each product.
#[derive(Clone, Copy)]
pub enum Epilogue<'a> {
    Store,
    Add,
    /// Adds a value for each column, then raises the result to `floor`.
    Bias {
        bias: &'a [f32],
        floor: f32,
    },
}

struct Product<'a> {
    values: &'a mut [f32],
    stride: usize,
    epilogue: Epilogue<'a>,
}

#[derive(Clone, Copy)]
struct Rhs<'a> {
    values: &'a [f32],
    stride: usize,
    width: usize,
    /// The output column that it starts at.
    first: usize,
}

#[inline(always)]
fn panel<S: Simd, A: Arithmetic, const ROWS: usize>(
    simd: S,
    arithmetic: A,
    upcoming: &mut impl Prefetch,
    lhs: Lhs,
    rhs: Rhs,
    mut out: Product,
) {
    let mut row = 0;
    macro_rules! one_block {
        ($rows:expr, $vectors:expr) => {{
            let sums =
                block::<S, A, { $rows }, $vectors>(simd, arithmetic, upcoming, lhs, row, rhs);
            write_block(simd, &sums, row, rhs.first, &mut out)
        }};
    }
    macro_rules! blocks {
        ($rows:expr) => {
            // Eight rows go faster as two fours than as six and two.
            while lhs.rows - row >= $rows && ($rows, lhs.rows - row) != (6, 8) {
                match rhs.width / lanes::<S>() {
                    1 => one_block!($rows, 1),
                    2 => one_block!($rows, 2),
                    3 if $rows <= 6 && has_32_registers::<S>() => one_block!($rows, 3),
                    4 if $rows <= 6 && has_32_registers::<S>() => one_block!($rows, 4),
                    _ => unreachable!("a panel is one to four vectors wide"),
                }
                row += $rows;
            }
        };
    }
    blocks!(ROWS);
    if !LINE.is_multiple_of(ROWS) {
        blocks!(4);
        blocks!(2);
        blocks!(1);
    }
}

/// The first row of each block. The last overlaps the one before, which rules out [`Epilogue::Add`].
#[inline(always)]
fn overlapping(rows: usize, block: usize) -> impl Iterator<Item = usize> {
    (0..rows).step_by(block).map(move |row| row.min(rows - block))
}

/// One vector wide. The stride is a constant, or computing addresses would be the bottleneck.
#[inline(always)]
fn narrow_panel<S: Simd>(simd: S, lhs: Lhs, rhs: Rhs, mut out: Product) {
    const ROWS: usize = 12;
    let lhs = Lhs { row_stride: LINE, ..lhs };
    for row in overlapping(lhs.rows, ROWS) {
        let sums = block::<S, _, ROWS, 1>(simd, Float, &mut (), lhs, row, rhs);
        write_block(simd, &sums, row, rhs.first, &mut out);
    }
}

/// One vector wide, for six taps in steps of two. Each value that is broadcast serves three rows.
#[inline(always)]
fn sliding_panel<S: Simd>(simd: S, lhs: Lhs, rhs: Rhs, mut out: Product) {
    const ROWS: usize = 13;
    for row in overlapping(lhs.rows, ROWS) {
        let mut sums = [[splat(simd, 0.0)]; ROWS];
        for step in 0..2 * lhs.depth {
            let (depth, parity) = (step / 2, step % 2);
            let values = &lhs.values[depth * lhs.depth_stride + 2 * row + parity..][..2 * ROWS + 3];
            let at = |tap: usize| ((2 * tap + parity) * lhs.depth + depth) * rhs.stride;
            let weights = [
                load(simd, rhs.values, at(0)),
                load(simd, rhs.values, at(1)),
                load(simd, rhs.values, at(2)),
            ];
            // Unrolled by hand: the compiler would not unroll it, and would keep the sums in memory.
            macro_rules! rows {
                ($($index:literal)*) => {$(
                    for (tap, weights) in weights.iter().enumerate() {
                        sums[$index][0] = weights.mul_add(values[2 * ($index + tap)], sums[$index][0]);
                    }
                )*};
            }
            rows!(0 1 2 3 4 5 6 7 8 9 10 11 12);
        }
        write_block(simd, &sums, row, rhs.first, &mut out);
    }
}

/// `ROWS` by `VECTORS` products, summed in registers.
#[inline(always)]
fn block<S: Simd, A: Arithmetic, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    arithmetic: A,
    upcoming: &mut impl Prefetch,
    lhs: Lhs,
    row: usize,
    rhs: Rhs,
) -> [[Floats<S>; VECTORS]; ROWS] {
    let steps = lhs.depth * lhs.taps;
    let last_lhs =
        (row + ROWS - 1) * lhs.row_stride + lhs.taps - 1 + (lhs.depth - 1) * lhs.depth_stride;
    assert!(
        last_lhs < lhs.values.len()
            && (steps - 1) * rhs.stride + VECTORS * lanes::<S>() <= rhs.values.len()
    );

    let mut sums = [[splat(simd, 0.0); VECTORS]; ROWS];
    // Each block fetches its share of the next panel, which is too big to stay in a near cache.
    let mut ahead = rhs.values.as_ptr().wrapping_add(steps * (rhs.stride + row.div_ceil(6) * LINE));
    let mut rhs_at = 0;
    for tap in 0..lhs.taps {
        let mut lhs_at = row * lhs.row_stride + tap;
        for _ in 0..lhs.depth {
            upcoming.step();
            prefetch(ahead);
            ahead = ahead.wrapping_add(LINE);
            // SAFETY: the assertion above covers the last step.
            let values =
                unsafe { rhs.values.get_unchecked(rhs_at..rhs_at + VECTORS * lanes::<S>()) };
            let mut vectors = [splat(simd, 0.0); VECTORS];
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = load(simd, values, index * lanes::<S>());
            }
            for (index, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the assertion above covers the last row, tap and step.
                let factor = splat(simd, unsafe {
                    *lhs.values.get_unchecked(lhs_at + index * lhs.row_stride)
                });
                for (sum, vector) in sums.iter_mut().zip(&vectors) {
                    *sum = A::multiply_add(simd, *vector, factor, *sum);
                }
            }
            lhs_at += lhs.depth_stride;
            rhs_at += rhs.stride;
        }
    }

    arithmetic.to_floats(simd, &mut sums, row, rhs.first);
    sums
}

/// Writes the block whose corner is at `row` and column `first`.
#[inline(always)]
fn write_block<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &[[Floats<S>; VECTORS]; ROWS],
    row: usize,
    first: usize,
    out: &mut Product,
) {
    let (out_stride, epilogue) = (out.stride, out.epilogue);
    let out = &mut out.values[row * out_stride + first..];
    macro_rules! write {
        (|$sum:ident, $out:ident, $at:ident| $value:expr) => {
            // By reference: an array iterated by value is copied unaligned on the stack, which is slow.
            for (index, sums) in sums.iter().enumerate() {
                let $out = &mut out[index * out_stride..][..VECTORS * lanes::<S>()];
                for (vector, &$sum) in sums.iter().enumerate() {
                    let $at = vector * lanes::<S>();
                    store::<S>($value, $out, $at);
                }
            }
        };
    }
    match epilogue {
        Epilogue::Store => write!(|sum, out, at| sum),
        Epilogue::Add => write!(|sum, out, at| sum + load(simd, out, at)),
        Epilogue::Bias { bias, floor } => {
            let (bias, floor) = (&bias[first..][..VECTORS * lanes::<S>()], splat(simd, floor));
            write!(|sum, out, at| (sum + load(simd, bias, at)).max(floor));
        }
    }
}
