//! How a kernel reads its input: row by row, without knowing how the rows are computed.

use std::ops::Range;

use crate::maths::buffer::{Buffer, LINE};

/// Rows that one job covers.
pub const BAND: usize = 24;

#[derive(Clone, Copy)]
pub struct Shape {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
}

impl Shape {
    /// Floats from one pixel to the next. A pixel's channels are padded to whole cache lines.
    pub fn pitch(self) -> usize {
        self.channels.next_multiple_of(LINE)
    }
}

/// A feature map that is read from top to bottom.
pub trait Rows: Sync {
    fn shape(&self) -> Shape;

    /// Makes room for a reader that needs `span` rows at a time.
    fn open(&mut self, span: usize);

    /// Makes the rows before `end` readable, as far back as the span that it was opened for.
    fn advance(&mut self, end: usize);

    /// Whether the readable rows are in memory, so that reading needs no buffers.
    fn is_stored(&self) -> bool;

    /// Part of a row, if it is in memory now.
    fn stored(&self, y: usize, columns: Range<usize>) -> Option<&[f32]>;

    /// Part of a row: where it is stored, or else computed into `out` with the help of `scratch`.
    fn read<'s>(
        &'s self,
        y: usize,
        columns: Range<usize>,
        out: &'s mut [f32],
        scratch: &mut [f32],
    ) -> &'s [f32];

    /// The size of `scratch` that reading `pixels` at once takes.
    fn scratch_len(&self, pixels: usize) -> usize;
}

/// `N` neighbouring rows of a strip of a map. Moving down the strip computes each row once.
pub struct LineBuffer<'m, const N: usize> {
    map: &'m dyn Rows,
    /// The first column and the row in each slot.
    held: [Option<(usize, usize)>; N],
    slot_len: usize,
    memory: Buffer,
}

impl<'m, const N: usize> LineBuffer<'m, N> {
    pub fn new(map: &'m dyn Rows, widest: usize) -> Self {
        // The extra line keeps the rows in different sets of the cache.
        let slot_len = if map.is_stored() { 0 } else { widest * map.shape().pitch() + LINE };
        let memory = Buffer::scratch(N * slot_len + map.scratch_len(widest));
        Self { map, held: [None; N], slot_len, memory }
    }

    /// `rows` may repeat, but must lie within `N` of each other.
    pub fn rows(&mut self, rows: [usize; N], columns: Range<usize>) -> [&[f32]; N] {
        if self.map.is_stored() {
            return rows.map(|y| self.map.read(y, columns.clone(), &mut [], &mut []));
        }
        let (slots, scratch) = self.memory.split_at_mut(N * self.slot_len);
        for y in rows {
            if self.held[y % N].replace((columns.start, y)) != Some((columns.start, y)) {
                let slot = &mut slots[y % N * self.slot_len..][..self.slot_len];
                self.map.read(y, columns.clone(), slot, scratch);
            }
        }
        let len = columns.len() * self.map.shape().pitch();
        rows.map(|y| &slots[y % N * self.slot_len..][..len])
    }
}
