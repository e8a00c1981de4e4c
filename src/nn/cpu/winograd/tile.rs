//! Winograd's transforms of one tile, a vector of channels at a time.

use crate::maths::buffer::LINE;
use crate::maths::simd::*;
use crate::nn::cpu::activation::Activation;

/// Outputs along a tile's side.
pub const TILE: usize = 6;
/// Inputs, and points of evaluation, along a tile's side.
pub const POINTS: usize = 8;
const MINUS_ONE: usize = 2;

/// The kernel's transform: each point's powers, over the product of its distances to the other points.
pub const KERNEL: [[f32; 3]; POINTS] = [
    [1.0, 0.0, 0.0],
    [-2.0 / 9.0, -2.0 / 9.0, -2.0 / 9.0],
    [-2.0 / 9.0, 2.0 / 9.0, -2.0 / 9.0],
    [1.0 / 90.0, 2.0 / 90.0, 4.0 / 90.0],
    [1.0 / 90.0, -2.0 / 90.0, 4.0 / 90.0],
    [32.0 / 45.0, 16.0 / 45.0, 8.0 / 45.0],
    [32.0 / 45.0, -16.0 / 45.0, 8.0 / 45.0],
    [0.0, 0.0, 1.0],
];

/// Where a tile's values lie: `pitch` channels at the start of each point's slot.
#[derive(Clone, Copy)]
pub struct Slots {
    pub len: usize,
    pub pitch: usize,
}

/// Where a tile's pixels go.
pub struct TileOutput<'a, 'b> {
    pub rows: &'a mut [&'b mut [f32]],
    /// The column to start at.
    pub first: usize,
    /// The tile's columns and rows that lie within the map, before pooling.
    pub valid: [usize; 2],
    pub is_pooled: bool,
}

/// The points in use along a side.
#[inline(always)]
pub fn points(upsampled: bool) -> impl Iterator<Item = usize> + Clone {
    (0..POINTS).filter(move |&point| !(upsampled && point == MINUS_ONE))
}

pub struct Transformer<S: Simd, const UPSAMPLED: bool> {
    simd: S,
    /// A tile that has been transformed down its columns, but not yet along its rows.
    half: [[Floats<S>; POINTS]; POINTS],
}

impl<S: Simd, const UPSAMPLED: bool> Transformer<S, UPSAMPLED> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { simd, half: [[splat(simd, 0.0); POINTS]; POINTS] }
    }

    #[inline(always)]
    fn slot(row: usize, column: usize) -> usize {
        let index = |point: usize| point - usize::from(UPSAMPLED && point > MINUS_ONE);
        index(row) * (POINTS - usize::from(UPSAMPLED)) + index(column)
    }

    /// Evaluates the tile at `offsets` in `rows` at every point.
    #[inline(always)]
    pub fn evaluate(
        &mut self,
        rows: [&[f32]; POINTS],
        offsets: [usize; POINTS],
        slots: Slots,
        out: &mut [f32],
    ) {
        let Self { simd, ref mut half } = *self;
        let furthest = offsets.into_iter().max().unwrap_or(0) + slots.pitch;
        assert!(rows.iter().all(|row| furthest <= row.len()));
        assert!(Self::slot(POINTS - 1, POINTS - 1) * slots.len + slots.pitch <= out.len());
        // After upsampling, inputs 2, 4 and 6 repeat the one before.
        let repeats = |index: usize| UPSAMPLED && matches!(index, 2 | 4 | 6);
        let zero = splat(simd, 0.0);

        for channel in (0..slots.pitch).step_by(lanes::<S>()) {
            for column in (0..POINTS).filter(|&column| !repeats(column)) {
                let at = offsets[column] + channel;
                let mut values = [zero; POINTS];
                for (row, value) in values.iter_mut().enumerate() {
                    let row = rows[row - usize::from(repeats(row))];
                    // SAFETY: the first assertion covers every channel at every offset.
                    *value = load(simd, unsafe { row.get_unchecked(at..at + lanes::<S>()) }, 0);
                }
                for (half, &value) in half.iter_mut().zip(&evaluate::<S>(values)) {
                    half[column] = value;
                }
            }
            for row in points(UPSAMPLED) {
                let mut values = [zero; POINTS];
                for (column, value) in values.iter_mut().enumerate() {
                    *value = half[row][column - usize::from(repeats(column))];
                }
                for (column, &value) in evaluate::<S>(values).iter().enumerate() {
                    if !(UPSAMPLED && column == MINUS_ONE) {
                        let at = Self::slot(row, column) * slots.len + channel;
                        // SAFETY: the second assertion covers the last slot's last channel.
                        store::<S>(
                            value,
                            unsafe { out.get_unchecked_mut(at..at + lanes::<S>()) },
                            0,
                        );
                    }
                }
            }
        }
    }

    /// Interpolates the tile's pixels from its `products`.
    #[inline(always)]
    pub fn interpolate(
        &mut self,
        products: &[f32],
        slots: Slots,
        activation: &Activation,
        output: TileOutput,
    ) {
        let (Self { simd, half }, TileOutput { rows: out, first, valid, is_pooled }) =
            (self, output);
        let (simd, zero) = (*simd, splat(*simd, 0.0));
        assert!(Self::slot(POINTS - 1, POINTS - 1) * slots.len + slots.pitch <= products.len());

        for channel in (0..slots.pitch).step_by(lanes::<S>()) {
            for column in points(UPSAMPLED) {
                let mut values = [zero; POINTS];
                for (row, value) in values.iter_mut().enumerate() {
                    if !(UPSAMPLED && row == MINUS_ONE) {
                        let at = Self::slot(row, column) * slots.len + channel;
                        // The processor cannot follow so many slots at once by itself.
                        prefetch(products.as_ptr().wrapping_add(at + 2 * LINE));
                        // SAFETY: the assertion above covers the last slot's last channel.
                        *value =
                            load(simd, unsafe { products.get_unchecked(at..at + lanes::<S>()) }, 0);
                    }
                }
                for (half, &value) in half.iter_mut().zip(&interpolate::<S>(values)) {
                    half[column] = value;
                }
            }
            let (bias, floor) = (load(simd, &activation.bias, channel), activation.floor);
            let at = |column: usize| (first + column) * slots.pitch + channel;
            if !is_pooled {
                for (out, &half) in out.iter_mut().zip(&*half) {
                    for (column, &value) in interpolate::<S>(half).iter().enumerate() {
                        if column < valid[0] {
                            store::<S>((value + bias).max(floor), out, at(column));
                        }
                    }
                }
                continue;
            }
            for (row, out) in out.iter_mut().enumerate() {
                let upper = interpolate::<S>(half[2 * row]);
                let lower = interpolate::<S>(half[(2 * row + 1).min(valid[1] - 1)]);
                for column in (0..TILE / 2).filter(|column| 2 * column < valid[0]) {
                    let (left, right) = (2 * column, 2 * column + 1);
                    let mut highest = upper[left].max(lower[left]);
                    if right < valid[0] {
                        highest = highest.max(upper[right].max(lower[right]));
                    }
                    store::<S>((highest + bias).max(floor), out, at(column));
                }
            }
        }
    }
}

/// Opposite points share the sums of the even and of the odd inputs.
#[inline(always)]
fn evaluate<S: Simd>(d: [Floats<S>; POINTS]) -> [Floats<S>; POINTS] {
    let even1 = d[4].mul_add(-4.25, d[2] + d[6]);
    let odd1 = d[3].mul_add(-4.25, d[1] + d[5]);
    let even2 = d[2].mul_add(0.25, d[4].mul_add(-1.25, d[6]));
    let odd2 = d[1].mul_add(0.25, d[3].mul_add(-1.25, d[5]));
    let even3 = d[2].mul_add(4.0, d[4].mul_add(-5.0, d[6]));
    let odd3 = d[1].mul_add(4.0, d[3].mul_add(-5.0, d[5]));
    [
        (d[4] - d[2]).mul_add(5.25, d[0] - d[6]),
        even1 + odd1,
        even1 - odd1,
        odd2.mul_add(2.0, even2),
        odd2.mul_add(-2.0, even2),
        odd3.mul_add(0.5, even3),
        odd3.mul_add(-0.5, even3),
        (d[3] - d[5]).mul_add(5.25, d[7] - d[1]),
    ]
}

/// Output `n` is the sum over the points of each product times the point to the power `n`.
#[inline(always)]
fn interpolate<S: Simd>(m: [Floats<S>; POINTS]) -> [Floats<S>; TILE] {
    let (even1, even2, even3) = (m[1] + m[2], m[3] + m[4], m[5] + m[6]);
    let (odd1, odd2, odd3) = (m[1] - m[2], m[3] - m[4], m[5] - m[6]);
    [
        (m[0] + even1) + (even2 + even3),
        odd3.mul_add(0.5, odd2.mul_add(2.0, odd1)),
        even3.mul_add(0.25, even2.mul_add(4.0, even1)),
        odd3.mul_add(0.125, odd2.mul_add(8.0, odd1)),
        even3.mul_add(0.0625, even2.mul_add(16.0, even1)),
        odd3.mul_add(0.03125, odd2.mul_add(32.0, odd1 + m[7])),
    ]
}
