//! The latest rows of a feature map.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::BAND;
use crate::maths::buffer::{Buffer, LINE};

#[derive(Clone, Default)]
pub struct Ring {
    values: Buffer,
    row_len: usize,
    stride: usize,
    capacity: usize,
    len: usize,
}

impl Ring {
    pub fn new(row_len: usize, capacity: usize) -> Self {
        // An odd number of lines puts neighbouring rows in different sets of the cache.
        let stride = row_len.next_multiple_of(8 * LINE) + 5 * LINE;
        let values = Buffer::scratch(stride * capacity);
        Self { values, row_len, stride, capacity, len: 0 }
    }

    /// How many rows have been pushed.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn row(&self, y: usize) -> &[f32] {
        assert!(y < self.len && self.len - y <= self.capacity);
        &self.values[y % self.capacity * self.stride..][..self.row_len]
    }

    /// Hands out the next `count` rows, in place of the oldest.
    pub fn push(&mut self, count: usize) -> Vec<&mut [f32]> {
        let (wrapped, next) = self.values.split_at_mut(self.len % self.capacity * self.stride);
        self.len += count;
        let rows = next.chunks_mut(self.stride).chain(wrapped.chunks_mut(self.stride));
        rows.take(count).map(|row| &mut row[..self.row_len]).collect()
    }
}

/// Enough rows to give every thread a dozen jobs, so that little time goes in waiting for the last.
pub fn band_rows(strips: usize) -> usize {
    BAND * (12 * rayon::current_num_threads()).div_ceil(strips)
}

/// Cuts rows into blocks of at most `height` rows and `len` floats: (first row, strip, block).
/// Threads take them largest first, and so finish together.
pub fn blocks(
    mut rows: Vec<&mut [f32]>,
    height: usize,
    len: usize,
) -> impl ParallelIterator<Item = (usize, usize, Vec<&mut [f32]>)> {
    let strips = rows[0].len().div_ceil(len);
    let mut blocks: Vec<(_, _, Vec<_>)> = Vec::new();
    for strip in 0..strips {
        for (index, group) in rows.chunks_mut(height).enumerate() {
            let cut = group.iter_mut().filter_map(|row| row.split_off_mut(..len.min(row.len())));
            blocks.push((index * height, strip, cut.collect()));
        }
    }
    blocks.sort_by_key(|(.., block)| Reverse(block.len() * block[0].len()));
    blocks.into_iter().par_bridge()
}
