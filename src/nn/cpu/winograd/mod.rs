//! Convolution by Winograd's F(6x6, 3x3): 64 products for 36 outputs, where the plain way has 324.
//!
//! A tile's inputs and the kernel are evaluated as polynomials at 0, 1, -1, 2, -2, 1/2, -1/2 and
//! infinity, multiplied there, and interpolated. Upsampling multiplies the input by (1 + x), which
//! is zero at -1, so a layer that upsamples needs only 49 products.

mod tile;

use std::ops::Range;

use self::tile::{KERNEL, POINTS, Slots, TILE, TileOutput, Transformer, points};
use super::activation::Activation;
use super::blocks::{self, Block};
use super::matmul::{Epilogue, Lhs, Packed, QuantisedRows};
use super::prefetch::{Prefetchable, Upcoming};
use super::quantise::{self, Precision, Strides};
use super::rows::{BAND, LineBuffer, Rows};
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::reflect;
use crate::maths::simd::*;
use crate::nn::{Layer, Resample};

/// Tiles across one job, which is a band high. They share each pass over the weights.
const JOB_TILES: usize = 6;

pub struct Winograd {
    level: Level,
    /// An inputs x outputs matrix for each point in use.
    weights: Packed,
    activation: Activation,
    inputs: usize,
    resample: Resample,
}

/// The rows that a layer computes at a time, and those that it reads for them.
pub struct Band {
    pub output_rows: usize,
    pub input_rows: usize,
}

/// The tiles of one job: their corner, in convolved pixels, and their number along each side.
#[derive(Clone, Copy)]
struct TileGrid {
    x: usize,
    y: usize,
    across: usize,
    down: usize,
}

/// A job's tiles at each point. There is a slot for each point, and one more: the inputs start in
/// the second, and each point's products overwrite the slot before, which is still in the cache.
struct Workspace<'a> {
    slots: &'a mut [f32],
    slot_len: usize,
    /// In 16 bits, the quantisation steps: point x tile.
    steps: &'a mut [f32],
}

impl Winograd {
    pub fn new(level: Level, precision: Precision, layer: &Layer) -> Self {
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
            weights: weights.with_precision(precision),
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
        let rows = blocks::band_rows((input_width * up).div_ceil(TILE * JOB_TILES));
        Band { output_rows: rows / pool, input_rows: rows / up + 2 }
    }

    fn point_count(&self) -> usize {
        points(self.resample == Resample::UpsampleBefore).count().pow(2)
    }

    /// The inputs that `tiles` from `start` on read, along a side of `len` inputs.
    fn reach(&self, start: usize, tiles: usize, len: usize) -> Range<usize> {
        let (up, _) = self.factors();
        start.saturating_sub(1) / up..len.min((start + tiles * TILE) / up + 1)
    }

    /// Computes the output rows from `first` on into `out`.
    pub fn run(&self, input: &dyn Rows, first: usize, out: Vec<&mut [f32]>) {
        let ((up, pool), shape) = (self.factors(), input.shape());
        let size = [shape.width * up, shape.height * up];
        let job = |block: &Block| {
            let (x, y) = (block.strip * TILE * JOB_TILES, (first + block.row) * pool);
            let across = (size[0] - x).div_ceil(TILE).min(JOB_TILES);
            TileGrid { x, y, across, down: (block.rows.len() * pool).div_ceil(TILE) }
        };
        let most_tiles = BAND / TILE * JOB_TILES;
        let slot_len = most_tiles * self.weights.columns.max(shape.pitch()) + LINE;
        let strip_len = TILE * JOB_TILES / pool * self.weights.columns;
        blocks::for_each(out, BAND / pool, strip_len, &|mut block, next| {
            let (job, next, out) = (job(&block), next.map(job), &mut block.rows);
            let mut memory = Buffer::scratch((POINTS * POINTS + 1) * (slot_len + most_tiles));
            let (slots, steps) = memory.split_at_mut((POINTS * POINTS + 1) * slot_len);
            let work = &mut Workspace { slots, slot_len, steps };

            dispatch!(self.level, simd => match up {
                1 => self.transform_input::<_, false>(simd, input, job, work),
                _ => self.transform_input::<_, true>(simd, input, job, work),
            });
            match self.weights.precision() {
                Precision::Float => self.multiply(job, work),
                Precision::Int16 => {
                    self.multiply_quantised(job, work, &self.stored_input(input, next), out)
                }
            }
            dispatch!(self.level, simd => match up {
                1 => self.transform_output::<_, false>(simd, size, job, work, out),
                _ => self.transform_output::<_, true>(simd, size, job, work, out),
            });
        });
    }

    #[inline(always)]
    fn transform_input<S: Simd, const UPSAMPLED: bool>(
        &self,
        simd: S,
        input: &dyn Rows,
        job: TileGrid,
        work: &mut Workspace,
    ) {
        let (shape, pitch) = (input.shape(), input.shape().pitch());
        let (out, count) = (&mut work.slots[work.slot_len..], self.point_count());
        let mut transformer = Transformer::<S, UPSAMPLED>::new(simd);
        // In 16 bits, each tile is quantised while its floats are in the first-level cache.
        let layout = Strides { len: pitch, stride: pitch + LINE, out_stride: work.slot_len };
        let mut floats = (self.weights.precision() == Precision::Int16)
            .then(|| Buffer::scratch(count * layout.stride));

        // Past the padding any pixel will do, so long as upsampled ones stay in pairs.
        let place = |at: usize, len: usize| match UPSAMPLED {
            true => (at.saturating_sub(1) / 2).min(len - 1),
            false => reflect(at.min(len + 1) as isize - 1, len),
        };
        let columns = self.reach(job.x, job.across, shape.width);
        let mut lines = LineBuffer::<POINTS>::new(input, TILE * JOB_TILES + 2);
        for row in 0..job.down {
            let rows = std::array::from_fn(|i| place(job.y + row * TILE + i, shape.height));
            let rows = lines.rows(rows, columns.clone());
            for column in 0..job.across {
                let offsets = std::array::from_fn(|i| {
                    (place(job.x + column * TILE + i, shape.width) - columns.start) * pitch
                });
                let tile = row * job.across + column;
                let (target, len) = match &mut floats {
                    Some(floats) => (&mut floats[..], layout.stride),
                    None => (&mut out[tile * pitch..], work.slot_len),
                };
                transformer.evaluate(rows, offsets, Slots { len, pitch }, target);
                if let Some(floats) = &floats {
                    let (out, steps) = (
                        &mut out[tile * quantise::row_len(pitch)..],
                        &mut [0.0; POINTS * POINTS][..count],
                    );
                    quantise::rows(self.level, floats, layout, out, steps);
                    for (tiles, step) in
                        work.steps.chunks_exact_mut(job.across * job.down).zip(steps)
                    {
                        tiles[tile] = *step;
                    }
                }
            }
        }
    }

    fn multiply(&self, job: TileGrid, work: &mut Workspace) {
        let (tiles, pitch) = (job.across * job.down, self.inputs.next_multiple_of(LINE));
        for point in 0..self.point_count() {
            let (products, factors) =
                work.slots[point * work.slot_len..].split_at_mut(work.slot_len);
            let lhs = Lhs::pixels(factors, tiles, pitch, self.inputs);
            self.weights.multiply(point, lhs, Epilogue::Store, products);
        }
    }

    /// Also prefetches the next job's `input` and this one's `output`.
    fn multiply_quantised(
        &self,
        job: TileGrid,
        work: &mut Workspace,
        input: &[&[f32]],
        output: &[&mut [f32]],
    ) {
        let (count, stride) = (self.point_count(), quantise::row_len(self.inputs));
        let (mut input, mut output) =
            (Prefetchable::split(input, count), Prefetchable::split(output, count));
        for (point, steps) in work.steps.chunks_exact(job.across * job.down).take(count).enumerate()
        {
            let (products, pairs) = work.slots[point * work.slot_len..].split_at_mut(work.slot_len);
            let (lhs, upcoming) = (
                QuantisedRows { pairs, stride, steps },
                Upcoming { input: input.next(), output: output.next() },
            );
            self.weights.multiply_quantised(point, lhs, Epilogue::Store, products, upcoming);
        }
    }

    /// What `job` will read, if that is in memory.
    fn stored_input<'a>(&self, input: &'a dyn Rows, job: Option<TileGrid>) -> Vec<&'a [f32]> {
        let Some(job) = job else {
            return Vec::new();
        };
        let columns = self.reach(job.x, job.across, input.shape().width);
        let rows = self.reach(job.y, job.down, input.shape().height);
        rows.map_while(|y| input.stored(y, columns.clone())).collect()
    }

    /// `width` and `height` are those of the whole map before pooling.
    #[inline(always)]
    fn transform_output<S: Simd, const UPSAMPLED: bool>(
        &self,
        simd: S,
        [width, height]: [usize; 2],
        job: TileGrid,
        work: &Workspace,
        out: &mut [&mut [f32]],
    ) {
        let (side, slots) =
            (TILE / self.factors().1, Slots { len: work.slot_len, pitch: self.weights.columns });
        let mut transformer = Transformer::<S, UPSAMPLED>::new(simd);
        for (row, rows) in out.chunks_mut(side).enumerate() {
            for column in 0..job.across {
                let tile = &work.slots[(row * job.across + column) * slots.pitch..];
                let valid = [width - job.x - column * TILE, height - job.y - row * TILE]
                    .map(|len| len.min(TILE));
                let output =
                    TileOutput { rows, first: column * side, valid, is_pooled: side < TILE };
                transformer.interpolate(tile, slots, &self.activation, output);
            }
        }
    }
}
