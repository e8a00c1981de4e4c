//! A ring buffer that holds the latest rows of a feature map.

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

    /// `None` if the row has not been pushed yet, or has been overwritten.
    pub fn row(&self, y: usize) -> Option<&[f32]> {
        let is_held = y < self.len && self.len - y <= self.capacity;
        is_held.then(|| &self.values[y % self.capacity * self.stride..][..self.row_len])
    }

    /// Hands out the next `count` rows, in place of the oldest.
    pub fn push(&mut self, count: usize) -> Vec<&mut [f32]> {
        let (wrapped, next) = self.values.split_at_mut(self.len % self.capacity * self.stride);
        self.len += count;
        let rows = next.chunks_mut(self.stride).chain(wrapped.chunks_mut(self.stride));
        rows.take(count).map(|row| &mut row[..self.row_len]).collect()
    }
}
