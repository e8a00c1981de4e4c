//! Convolution by Winograd's F(6x6, 3x3): 64 products for 36 outputs, where the plain way has 324.
//!
//! A tile's inputs and the kernel are evaluated as polynomials at 0, 1, -1, 2, -2, 1/2, -1/2 and
//! infinity, multiplied there, and interpolated. Upsampling multiplies the input by (1 + x), which
//! is zero at -1, so a layer that upsamples needs only 49 products.

use rayon::prelude::*;

use super::activation::Activation;
use super::map::{Map, Window};
use super::matmul::{Finish, Left, Packed};
use super::{BAND, ring};
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::reflect;
use crate::maths::simd::*;
use crate::nn::{Layer, Resample};

/// Outputs along a tile's side.
const TILE: usize = 6;
/// Inputs, and points of evaluation, along a tile's side.
const POINTS: usize = 8;
const MINUS_ONE: usize = 2;
/// Tiles across one job, which is a band high. They share each pass over the weights.
const JOB_TILES: usize = 6;

pub struct Winograd {
    level: Level,
    /// An inputs x outputs matrix for each point in use.
    weights: Packed,
    activation: Activation,
    inputs: usize,
    pub resample: Resample,
}

/// The rows that a layer computes at a time, and those that it reads for them.
pub struct Band {
    pub output_rows: usize,
    pub input_rows: usize,
}

/// Where a job keeps its tiles' values: a slot for each point, and one to spare.
#[derive(Clone, Copy)]
struct Slots {
    len: usize,
    /// Floats from one tile's values to the next.
    pitch: usize,
}

/// Room for a tile that has been transformed down its columns, but not yet along its rows.
struct Half<S: Simd> {
    simd: S,
    values: [[Floats<S>; POINTS]; POINTS],
}

/// The points in use along a side.
#[inline(always)]
fn points(upsampled: bool) -> impl Iterator<Item = usize> + Clone {
    (0..POINTS).filter(move |&point| !(upsampled && point == MINUS_ONE))
}

#[inline(always)]
fn slot<const UPSAMPLED: bool>(row: usize, column: usize) -> usize {
    let index = |point: usize| point - usize::from(UPSAMPLED && point > MINUS_ONE);
    index(row) * (POINTS - usize::from(UPSAMPLED)) + index(column)
}

impl Winograd {
    pub fn new(level: Level, layer: &Layer) -> Self {
        // Each point's powers, over the product of its distances to the other points.
        const KERNEL: [[f32; 3]; POINTS] = [
            [1.0, 0.0, 0.0],
            [-2.0 / 9.0, -2.0 / 9.0, -2.0 / 9.0],
            [-2.0 / 9.0, 2.0 / 9.0, -2.0 / 9.0],
            [1.0 / 90.0, 2.0 / 90.0, 4.0 / 90.0],
            [1.0 / 90.0, -2.0 / 90.0, 4.0 / 90.0],
            [32.0 / 45.0, 16.0 / 45.0, 8.0 / 45.0],
            [32.0 / 45.0, -16.0 / 45.0, 8.0 / 45.0],
            [0.0, 0.0, 1.0],
        ];
        let used = points(layer.resample == Resample::UpsampleBefore);
        let mut weights =
            Packed::zeros(level, used.clone().count().pow(2), layer.inputs, layer.outputs);
        let evaluate = |point: usize, [a, b, c]: [&[f32]; 3], out: &mut [f32]| {
            let [p, q, r] = KERNEL[point];
            for (((out, a), b), c) in out.iter_mut().zip(a).zip(b).zip(c) {
                *out = p * a + q * b + r * c;
            }
        };
        let n = layer.outputs;
        let (mut taps, mut half, mut whole) = (vec![0.0; 9 * n], vec![0.0; 3 * n], vec![0.0; n]);
        for input in 0..layer.inputs {
            for (output, tap) in (0..n).flat_map(|output| (0..9).map(move |tap| (output, tap))) {
                taps[tap * n + output] = layer.kernel(output, input)[tap];
            }
            let mut matrix = 0;
            for row in used.clone() {
                evaluate(row, [0, 1, 2].map(|y| &taps[3 * y * n..]), &mut half);
                for column in used.clone() {
                    evaluate(column, [0, 1, 2].map(|x| &half[x * n..]), &mut whole);
                    weights.set_row(matrix, input, &whole);
                    matrix += 1;
                }
            }
        }
        Self {
            level,
            weights,
            activation: Activation::of(layer),
            inputs: layer.inputs,
            resample: layer.resample,
        }
    }

    /// Convolved pixels to each input pixel and to each output pixel, along a side.
    fn factors(&self) -> (usize, usize) {
        match self.resample {
            Resample::UpsampleBefore => (2, 1),
            Resample::PoolAfter => (1, 2),
            _ => (1, 1),
        }
    }

    pub fn output_len(&self, input_len: usize) -> usize {
        let (up, pool) = self.factors();
        (input_len * up).div_ceil(pool)
    }

    /// The end of the input rows that the output rows before `end` depend on.
    pub fn input_end(&self, end: usize) -> usize {
        let (up, pool) = self.factors();
        (end * pool).next_multiple_of(TILE) / up + 1
    }

    pub fn band(&self, input_width: usize) -> Band {
        let (up, pool) = self.factors();
        let rows = ring::band_rows((input_width * up).div_ceil(TILE * JOB_TILES));
        Band { output_rows: rows / pool, input_rows: rows / up + 2 }
    }

    /// Computes the output rows from `first` on into `out`.
    pub fn run(&self, input: &Map, first: usize, out: Vec<&mut [f32]>) {
        let (up, pool) = self.factors();
        let pitch = self.weights.columns.max(input.pitch());
        let slots = Slots { len: BAND / TILE * JOB_TILES * pitch + LINE, pitch: input.pitch() };
        let jobs = ring::blocks(out, BAND / pool, TILE * JOB_TILES / pool * self.weights.columns);
        jobs.for_each(|(row, strip, block)| {
            let (x, y) = (strip * TILE * JOB_TILES, (first + row) * pool);
            dispatch!(self.level, simd => match up {
                1 => self.job::<_, false>(simd, input, x, y, slots, block),
                _ => self.job::<_, true>(simd, input, x, y, slots, block),
            });
        });
    }

    #[inline(always)]
    fn job<S: Simd, const UPSAMPLED: bool>(
        &self,
        simd: S,
        input: &Map,
        x: usize,
        y: usize,
        slots: Slots,
        mut out: Vec<&mut [f32]>,
    ) {
        let (up, pool) = self.factors();
        let (width, height) = (input.width * up, input.height * up);
        let across = (width - x).div_ceil(TILE).min(JOB_TILES);
        let down = (out.len() * pool).div_ceil(TILE);
        let used = points(UPSAMPLED).count().pow(2);
        let mut values = Buffer::scratch((POINTS * POINTS + 1) * slots.len);

        let mut half = Half { simd, values: [[splat(simd, 0.0); POINTS]; POINTS] };

        // Past the padding any pixel will do, so long as upsampled ones stay in pairs.
        let place = |at: usize, len: usize| match UPSAMPLED {
            true => (at.saturating_sub(1) / 2).min(len - 1),
            false => reflect(at.min(len + 1) as isize - 1, len),
        };
        let columns = x.saturating_sub(1) / up..input.width.min((x + across * TILE) / up + 1);
        let mut window = Window::<POINTS>::new(input, TILE * JOB_TILES + 2);
        for row in 0..down {
            let rows = std::array::from_fn(|i| place(y + row * TILE + i, input.height));
            let rows = window.rows(rows, columns.clone());
            for column in 0..across {
                let offsets = std::array::from_fn(|i| {
                    (place(x + column * TILE + i, input.width) - columns.start) * slots.pitch
                });
                let tile = &mut values[slots.len + (row * across + column) * slots.pitch..];
                evaluate_tile::<S, UPSAMPLED>(&mut half, rows, offsets, slots, tile);
            }
        }

        // Each point's products take the slot that the point before has just left.
        for point in 0..used {
            let (products, factors) = values[point * slots.len..].split_at_mut(slots.len);
            let left = Left::pixels(factors, down * across, slots.pitch, self.inputs);
            self.weights.multiply(point, left, Finish::Store, products);
        }

        let slots = Slots { pitch: self.weights.columns, ..slots };
        for (row, out) in out.chunks_mut(TILE / pool).enumerate() {
            for column in 0..across {
                let tile = &values[(row * across + column) * slots.pitch..];
                let valid =
                    [width - x - column * TILE, height - y - row * TILE].map(|len| len.min(TILE));
                self.interpolate_tile::<S, UPSAMPLED>(
                    &mut half,
                    tile,
                    slots,
                    valid,
                    out,
                    column * TILE / pool,
                );
            }
        }
    }

    /// Writes the `valid` columns and rows of one tile to `out`, from column `first` on.
    #[inline(always)]
    fn interpolate_tile<S: Simd, const UPSAMPLED: bool>(
        &self,
        half: &mut Half<S>,
        tile: &[f32],
        slots: Slots,
        valid: [usize; 2],
        out: &mut [&mut [f32]],
        first: usize,
    ) {
        let (simd, half) = (half.simd, &mut half.values);
        let zero = splat(simd, 0.0);
        assert!(slot::<UPSAMPLED>(POINTS - 1, POINTS - 1) * slots.len + slots.pitch <= tile.len());

        let across = TILE / self.factors().1;
        for channel in (0..slots.pitch).step_by(lanes::<S>()) {
            out.iter().for_each(|row| {
                prefetch_share(row, (first + across) * slots.pitch, across, channel)
            });
            for column in points(UPSAMPLED) {
                let mut values = [zero; POINTS];
                for (row, value) in values.iter_mut().enumerate() {
                    if !(UPSAMPLED && row == MINUS_ONE) {
                        let at = slot::<UPSAMPLED>(row, column) * slots.len + channel;
                        // SAFETY: the assertion above covers the last slot's last channel.
                        *value =
                            load(simd, unsafe { tile.get_unchecked(at..at + lanes::<S>()) }, 0);
                    }
                }
                for (half, &value) in half.iter_mut().zip(&interpolate::<S>(values)) {
                    half[column] = value;
                }
            }
            let (bias, floor) = (load(simd, &self.activation.bias, channel), self.activation.floor);
            let at = |column: usize| (first + column) * slots.pitch + channel;
            if self.resample != Resample::PoolAfter {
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

/// Evaluates the tile at `offsets` in `rows` at every point, into the start of each slot of `out`.
#[inline(always)]
fn evaluate_tile<S: Simd, const UPSAMPLED: bool>(
    half: &mut Half<S>,
    rows: [&[f32]; POINTS],
    offsets: [usize; POINTS],
    slots: Slots,
    out: &mut [f32],
) {
    let (simd, half) = (half.simd, &mut half.values);
    let furthest = offsets.into_iter().max().unwrap_or(0) + slots.pitch;
    assert!(rows.iter().all(|row| furthest <= row.len()));
    assert!(slot::<UPSAMPLED>(POINTS - 1, POINTS - 1) * slots.len + slots.pitch <= out.len());
    // After upsampling, inputs 2, 4 and 6 repeat the one before.
    let repeats = |index: usize| UPSAMPLED && matches!(index, 2 | 4 | 6);
    let zero = splat(simd, 0.0);

    for channel in (0..slots.pitch).step_by(lanes::<S>()) {
        for row in (0..POINTS).filter(|&row| !repeats(row)) {
            prefetch_share(rows[row], furthest, if UPSAMPLED { TILE / 2 } else { TILE }, channel);
        }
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
                    let at = slot::<UPSAMPLED>(row, column) * slots.len + channel;
                    // SAFETY: the second assertion covers the last slot's last channel.
                    store::<S>(value, unsafe { out.get_unchecked_mut(at..at + lanes::<S>()) }, 0);
                }
            }
        }
    }
}

/// Over a tile's channels, asks for the next tile's `pixels` of a row, which begin at `start`.
/// The processor cannot foresee them, since a tile is walked channel by channel.
#[inline(always)]
fn prefetch_share(row: &[f32], start: usize, pixels: usize, channel: usize) {
    if channel.is_multiple_of(LINE) {
        let share = row.as_ptr().wrapping_add(start + channel * pixels);
        (0..pixels).for_each(|line| prefetch(share.wrapping_add(line * LINE)));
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
