//! Shares a band of output rows between threads.

use std::cmp::Reverse;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::rows::BAND;

/// Enough rows to give every thread a dozen jobs, so that little time goes in waiting for the last.
pub fn band_rows(strips: usize) -> usize {
    BAND * (12 * rayon::current_num_threads()).div_ceil(strips)
}

/// A part of a band of output rows.
pub struct Block<'a> {
    /// Its first row within the band.
    pub row: usize,
    pub strip: usize,
    pub rows: Vec<&'a mut [f32]>,
}

/// Cuts `rows` into blocks of at most `height` rows and `len` floats, and has `work` fill them.
/// It is also shown the block that its thread will fill next, if that is known.
pub fn for_each(
    mut rows: Vec<&mut [f32]>,
    height: usize,
    len: usize,
    work: &(dyn Fn(Block, Option<&Block>) + Sync),
) {
    let mut blocks = Vec::new();
    for strip in 0..rows[0].len().div_ceil(len) {
        for (index, group) in rows.chunks_mut(height).enumerate() {
            let cut = group.iter_mut().filter_map(|row| row.split_off_mut(..len.min(row.len())));
            blocks.push(Block { row: index * height, strip, rows: cut.collect() });
        }
    }
    // Threads take the largest first, and so finish together.
    blocks.sort_by_key(|block| Reverse(block.rows.len() * block.rows[0].len()));
    let threads = rayon::current_num_threads().min(blocks.len());
    let queue = Mutex::new(blocks.into_iter());
    let take = |leaving: usize| Some(queue.lock()).filter(|queue| queue.len() > leaving)?.next();
    (0..threads).into_par_iter().with_max_len(1).for_each(|_| {
        let mut next = None;
        while let Some(block) = next.take().or_else(|| take(0)) {
            // The last few are not reserved, or one thread would wait while another had two to do.
            next = take(threads);
            work(block, next.as_ref());
        }
    });
}
