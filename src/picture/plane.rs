//! One channel of a picture.

use std::ops::{Deref, DerefMut};

use rayon::prelude::*;

use super::Rect;
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::rows::weighted_sum;
use crate::maths::simd::{hidden_zero, prefetch, vectorised};

/// Samples that are worth handing to another thread.
pub(super) const JOB: usize = 1 << 15;

/// Samples that a loop asks for before it needs them.
const AHEAD: usize = 512;

/// Rows of floats with no padding between them.
pub struct Plane {
    width: usize,
    height: usize,
    samples: Buffer,
}

impl Plane {
    /// A plane holding leftovers, for a caller that writes every sample.
    pub fn scratch(width: usize, height: usize) -> Self {
        let samples = Buffer::scratch(width * height);
        Self { width, height, samples }
    }

    pub fn filled(width: usize, height: usize, value: f32) -> Self {
        let samples = Buffer::filled(width * height, value);
        Self { width, height, samples }
    }

    pub fn from_fn(
        width: usize,
        height: usize,
        mut value: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        let mut plane = Self::scratch(width, height);
        for y in 0..height {
            for (x, sample) in plane.row_mut(y).iter_mut().enumerate() {
                *sample = value(x, y);
            }
        }
        plane
    }

    /// Has `fill` write each row, on as many threads as the size deserves.
    pub fn from_rows(width: usize, height: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let mut plane = Self::scratch(width, height);
        for_each_run(&mut plane, width.max(1), &fill);
        plane
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn height(&self) -> usize {
        self.height
    }

    pub fn bounds(&self) -> Rect {
        Rect::sized(self.width, self.height)
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        &self.samples[y * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.samples[y * self.width..][..self.width]
    }

    pub fn crop(&self, area: Rect) -> Self {
        let mut part = Self::scratch(area.width, area.height);
        part.paste(area, self, self.bounds());
        part
    }

    /// Copies in what `source`, lying at `from`, shares with this plane, lying at `here`.
    pub fn paste(&mut self, here: Rect, source: &Self, from: Rect) {
        let shared = here.intersection(from);
        if shared.is_empty() {
            return;
        }
        let (to, from) = (shared.within(here), shared.within(from));
        for (y, source_y) in to.rows().zip(from.rows()) {
            self.row_mut(y)[to.columns()].copy_from_slice(&source.row(source_y)[from.columns()]);
        }
    }

    /// Replaces each sample by a function of itself and of the same sample in `others`.
    pub fn combine<const N: usize>(
        &mut self,
        others: [&Self; N],
        f: impl Fn(f32, [f32; N]) -> f32 + Copy + Sync,
    ) {
        for_each_run(self, JOB, &|job, samples| {
            let others =
                others.map(|other| other[job * JOB..][..samples.len()].as_chunks::<LINE>());
            let (lines, rest) = samples.as_chunks_mut::<LINE>();
            vectorised!({
                // With `f`'s values at hand, a choice between them needs no branch.
                let own = f;
                let zero = hidden_zero();
                for index in 0..lines.len() {
                    let line = &lines[index + zero];
                    // This also keeps the compiler from vectorising across lines, with gathers.
                    prefetch(line.as_ptr().wrapping_add(AHEAD));
                    let others: [&[f32; LINE]; N] = std::array::from_fn(|n| &others[n].0[index]);
                    // Through a copy, or each store might change what `f` has borrowed.
                    let mut copy = *line;
                    for (at, sample) in copy.iter_mut().enumerate() {
                        *sample = own(*sample, std::array::from_fn(|n| others[n][at]));
                    }
                    lines[index] = copy;
                }
            });
            for (at, sample) in rest.iter_mut().enumerate() {
                *sample = f(*sample, others.map(|(_, rest)| rest[at]));
            }
        });
    }

    /// Undoes a multiplication by `alpha`. Where that is zero, so is the result.
    pub fn divide_by(&mut self, alpha: &Self) {
        self.combine([alpha], |value, [alpha]| if alpha > 0.0 { value / alpha } else { 0.0 });
    }

    /// The sum over all samples of a function of that sample in each of `planes`.
    pub fn sum_of<const N: usize>(planes: [&Self; N], f: impl Fn([f32; N]) -> f32 + Sync) -> f64 {
        const LANES: usize = 32;
        let len = planes[0].len();
        let block_sum = |start: usize| {
            let block = planes.map(|plane| &plane[start..len.min(start + 256 * LANES)]);
            let whole = block.map(|samples| samples.as_chunks::<LANES>().0);
            let rest = block.map(|samples| samples.as_chunks::<LANES>().1);
            let sums = vectorised!({
                let mut sums = [0.0; LANES];
                for (i, _) in whole[0].iter().enumerate() {
                    let chunks: [&[f32; LANES]; N] = std::array::from_fn(|n| &whole[n][i]);
                    for (lane, sum) in sums.iter_mut().enumerate() {
                        *sum += f(std::array::from_fn(|n| chunks[n][lane]));
                    }
                }
                sums
            });
            let rest = (0..rest[0].len()).map(|i| f(rest.map(|samples| samples[i])));
            sums.into_iter().chain(rest).map(f64::from).sum::<f64>()
        };
        let run_sum = |run: usize| {
            (run * JOB..len.min((run + 1) * JOB)).step_by(256 * LANES).map(block_sum).sum::<f64>()
        };
        sum_of_runs(len.div_ceil(JOB), &run_sum)
    }

    pub fn sum(&self) -> f32 {
        Self::sum_of([self], |[value]| value) as f32
    }

    pub fn mean(&self) -> f32 {
        self.sum() / self.len() as f32
    }

    /// One row.
    pub fn column_sums(&self) -> Self {
        let mut sums = Self::filled(self.width, 1, 0.0);
        vectorised!(for row in self.chunks(self.width) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        });
        sums
    }

    /// The box around the samples that are not zero.
    pub fn support(&self) -> Rect {
        let spans = self.chunks(self.width).enumerate().filter_map(|(y, row)| {
            let first = row.iter().position(|&value| value != 0.0)?;
            let last = row.iter().rposition(|&value| value != 0.0)?;
            Some(Rect::spanning(first..last + 1, y..y + 1))
        });
        spans.reduce(Rect::union).unwrap_or_default()
    }

    /// Whether any sample is under `limit`. It stops soon after the first.
    pub fn has_any_below(&self, limit: f32) -> bool {
        vectorised!({
            let mut found = false;
            for run in self.chunks(64 * LINE) {
                found = run.iter().fold(false, |any, &value| any | (value < limit));
                if found {
                    break;
                }
            }
            found
        })
    }

    /// The lowest and the highest sample.
    pub fn range(&self) -> (f32, f32) {
        // As integers in the same order, which vectorise where floats would not.
        let ordered = |bits: i32| bits ^ (bits >> 31 & i32::MAX);
        let (low, high) = vectorised!({
            let (mut low, mut high) = (i32::MAX, i32::MIN);
            for value in self.iter().map(|value| ordered(value.to_bits() as i32)) {
                (low, high) = (low.min(value), high.max(value));
            }
            (low, high)
        });
        [low, high].map(|value| f32::from_bits(ordered(value) as u32)).into()
    }

    /// The two rows that row `y` of `height` falls between, and how far it is from the first.
    pub fn rows_around(&self, y: usize, height: usize) -> (&[f32], &[f32], f32) {
        let place = ((y as f32 + 0.5) * self.height as f32 / height as f32 - 0.5).max(0.0);
        let above = (place as usize).min(self.height - 1);
        (self.row(above), self.row((above + 1).min(self.height - 1)), place - above as f32)
    }

    /// The mean of each `factor` by `factor` block, partial ones at the edges included.
    pub fn downsampled(&self, factor: usize) -> Self {
        let (width, height) = (self.width.div_ceil(factor), self.height.div_ceil(factor));
        Self::from_rows(width, height, |y, out| {
            let rows = y * factor..self.height.min((y + 1) * factor);
            let terms: Vec<_> = rows.clone().map(|row| (self.row(row), 1.0)).collect();
            let mut sums = Buffer::scratch(self.width);
            weighted_sum(&terms, &mut sums);
            // Whole blocks of the usual sizes get loops of their own, which vectorise.
            let done = match factor {
                2 => block_means::<2>(&sums, rows.len(), out),
                4 => block_means::<4>(&sums, rows.len(), out),
                _ => 0,
            };
            for (mean, block) in out.iter_mut().zip(sums.chunks(factor)).skip(done) {
                *mean = block.iter().sum::<f32>() / (block.len() * rows.len()) as f32;
            }
        })
    }
}

/// Not generic, so that rayon's machinery is compiled once and not for each caller.
pub(super) fn for_each_run(
    samples: &mut [f32],
    len: usize,
    work: &(dyn Fn(usize, &mut [f32]) + Sync),
) {
    let work = |(index, run)| work(index, run);
    match samples.len() {
        ..=JOB => samples.chunks_mut(len).enumerate().for_each(work),
        _ => in_jobs(samples.par_chunks_mut(len), len).enumerate().for_each(work),
    }
}

/// Runs of `len` samples, shared out in jobs so even that no thread waits long for the last.
pub(super) fn in_jobs<I: IndexedParallelIterator>(
    runs: I,
    len: usize,
) -> impl IndexedParallelIterator<Item = I::Item> {
    runs.with_min_len(JOB.div_ceil(len)).with_max_len(JOB.div_ceil(len))
}

/// The runs are added in order, so that threads cannot change the result.
fn sum_of_runs(count: usize, run_sum: &(dyn Fn(usize) -> f64 + Sync)) -> f64 {
    match count {
        ..=8 => (0..count).map(run_sum).sum(),
        _ => (0..count).into_par_iter().map(run_sum).collect::<Vec<_>>().iter().sum(),
    }
}

fn block_means<const N: usize>(sums: &[f32], rows: usize, out: &mut [f32]) -> usize {
    let (blocks, scale) = (sums.as_chunks::<N>().0, ((N * rows) as f32).recip());
    vectorised!(
        out.iter_mut()
            .zip(blocks)
            .for_each(|(mean, block)| *mean = block.iter().sum::<f32>() * scale)
    );
    blocks.len()
}

impl Clone for Plane {
    fn clone(&self) -> Self {
        let mut copy = Self::scratch(self.width, self.height);
        // Only a large copy repays the threads.
        for_each_run(&mut copy, 8 * JOB, &|job, run| {
            run.copy_from_slice(&self[job * 8 * JOB..][..run.len()])
        });
        copy
    }
}

impl PartialEq for Plane {
    fn eq(&self, other: &Self) -> bool {
        self.width == other.width && **self == **other
    }
}

impl Deref for Plane {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.samples
    }
}

impl DerefMut for Plane {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.samples
    }
}
