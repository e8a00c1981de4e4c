//! Downsamples chroma whose samples lie on the even pixels.
//!
//! The filter for such chroma is [1 2 1] / 4. On its own it would blur samples that were only read
//! and written back. So its blur of the old samples is undone, to the extent that the pixels have
//! not changed.

use super::RUN;
use crate::maths::buffer::Aligned;
use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most};

/// Replaces the chroma of the first `len` pixels of `row` by their samples. `old` holds `known`
/// samples from index 1 on: those in the frame, and the one after them if there is one.
pub fn downsample_cosited(row: &mut [f32; RUN], len: usize, old: &mut [f32; RUN], known: usize) {
    let (count, pairs) = (len.div_ceil(2), len / 2);
    if len == 1 {
        return;
    }
    // Beyond the ends of the row, pixels and samples are mirrored.
    if known == count {
        old[count + 1] = old[if pairs == count { count } else { count - 1 }];
    }
    old[0] = old[2];
    let [Aligned(evens), Aligned(odds)] = &mut [Aligned([0.0; RUN / 2 + 1]); 2];
    vectorised!({
        let pixels = row[..len].as_chunks::<2>().0;
        for ((even, odd), pair) in evens.iter_mut().zip(&mut odds[1..]).zip(pixels) {
            [*even, *odd] = *pair;
        }
    });
    if pairs < count {
        (evens[pairs], odds[count]) = (row[len - 1], odds[pairs]);
    }
    odds[0] = odds[1];
    vectorised!({
        let (out, evens) = (&mut row[..count], &evens[..count]);
        let (lefts, rights) = (&odds[..count], &odds[1..=count]);
        let (before, here, after) = (&old[..count], &old[1..=count], &old[2..count + 2]);
        for at in 0..count {
            let left = lefts[at] - 0.5 * (before[at] + here[at]);
            let right = rights[at] - 0.5 * (here[at] + after[at]);
            let middle = evens[at] - here[at];
            let blur = 0.25 * here[at] - 0.125 * (before[at] + after[at]);
            // Where the pixels were replaced by smooth ones, the change is at least as large as the
            // blur, so none of the old samples shows through.
            let change = 0.5 * middle.abs() + 0.25 * (left.abs() + right.abs());
            let lost = at_most(at_least(blur, -change), change);
            out[at] = here[at] + 0.5 * middle + 0.25 * (left + right) - lost;
        }
    });
}
