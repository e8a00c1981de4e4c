//! Memory that a matrix product fetches for the work that follows it.
//!
//! The product is bound by arithmetic, and the transforms around it by memory. Fetching their data
//! from its inner loop overlaps the two.

use crate::maths::simd::prefetch;

/// Something for the inner loop to do at each step.
pub trait Prefetch {
    fn step(&mut self);
}

impl Prefetch for () {
    #[inline(always)]
    fn step(&mut self) {}
}

/// A slice that is only ever prefetched, and so need not stay borrowed.
#[derive(Clone, Copy)]
pub struct Prefetchable {
    start: *const f32,
    len: usize,
}

impl Prefetchable {
    pub fn of(values: &[f32]) -> Self {
        Self { start: values.as_ptr(), len: values.len() }
    }

    /// Cuts `rows` into at most `count` spans, if there are no more rows than that.
    pub fn split(rows: &[impl AsRef<[f32]>], count: usize) -> impl Iterator<Item = Self> {
        let parts = (count / rows.len().max(1)).max(1);
        rows.iter().flat_map(move |row| {
            row.as_ref().chunks(row.as_ref().len().div_ceil(parts)).map(Self::of)
        })
    }
}

/// What the caller will read and write after a product.
#[derive(Clone, Copy, Default)]
pub struct Upcoming {
    pub input: Option<Prefetchable>,
    pub output: Option<Prefetchable>,
}

impl Upcoming {
    pub fn reading(input: Option<&[f32]>) -> Self {
        Self { input: input.map(Prefetchable::of), output: None }
    }
}

/// Walks through the upcoming input and output at an even pace. Each length is that of one step.
pub struct Prefetcher {
    input: Prefetchable,
    output: Prefetchable,
}

impl Prefetcher {
    /// For a product of `steps` steps that writes to `out`.
    #[inline(always)]
    pub fn new(upcoming: Upcoming, steps: usize, out: &[f32]) -> Self {
        // With nothing to fetch, it keeps asking for a line that the product needs anyway.
        let paced = |span: Option<Prefetchable>| {
            span.map_or(Prefetchable::of(&out[..0]), |span| Prefetchable {
                len: span.len.div_ceil(steps),
                ..span
            })
        };
        Self { input: paced(upcoming.input), output: paced(upcoming.output) }
    }
}

impl Prefetch for Prefetcher {
    #[inline(always)]
    fn step(&mut self) {
        prefetch(self.input.start);
        prefetch_to_write(self.output.start);
        for span in [&mut self.input, &mut self.output] {
            span.start = span.start.wrapping_add(span.len);
        }
    }
}

/// Also takes the line from the other cores' caches, which a store would have to wait for.
#[inline(always)]
fn prefetch_to_write(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and processors that lack this one take it for a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(address);
}
