//! Cache-aligned floats that are recycled, so that a steady stream asks the system for no memory.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Floats in one cache line.
pub const LINE: usize = 16;
/// Smaller buffers than this many lines are left to the allocator.
const SMALLEST_KEPT: usize = 256;
/// A spare that has waited this long belongs to a size that the stream has left behind.
const PATIENCE: Duration = Duration::from_secs(1);
/// Bytes that a large buffer must leave free. Small allocations abort the process when they fail.
const HEADROOM: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
#[error("out of memory while asking for {} MB; use smaller frames, or allow the process more", .0.div_ceil(1 << 20))]
pub struct OutOfMemory(usize);

impl OutOfMemory {
    /// Runs `work`, and stops it if a [`Buffer`] cannot be had on any of its threads.
    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast() {
            Ok(error) => {
                Buffer::release_spares();
                *error
            }
            Err(panic) => resume_unwind(panic),
        })
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

/// Floats on the stack, placed so that no vector of them straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned<const N: usize>(pub [f32; N]);

static SPARES: Mutex<Vec<(Instant, Vec<Line>)>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Buffer {
    lines: Vec<Line>,
    len: usize,
}

impl Buffer {
    /// A buffer holding leftovers, for a caller that writes before it reads.
    /// With no memory for it, this unwinds to [`OutOfMemory::catch`].
    pub fn scratch(len: usize) -> Self {
        Self::try_scratch(len).unwrap_or_else(|error| resume_unwind(Box::new(error)))
    }

    pub fn try_scratch(len: usize) -> Result<Self, OutOfMemory> {
        let mut count = len.div_ceil(LINE);
        let mut recycled = None;
        if count >= SMALLEST_KEPT {
            // Sixteen sizes to the octave, so that a matte that breathes still finds a spare.
            count = count.next_multiple_of(count.next_power_of_two() / 32);
            let mut spares = SPARES.lock();
            match spares.iter().rposition(|(_, lines)| lines.len() == count) {
                Some(index) => recycled = Some(spares.remove(index).1),
                None => spares.retain(|(since, _)| since.elapsed() < PATIENCE),
            }
        }
        let lines = recycled.or_else(|| allocate(count)).or_else(|| {
            Self::release_spares();
            allocate(count)
        });
        let lines = lines.ok_or(OutOfMemory(count.saturating_mul(size_of::<Line>())))?;
        let mut buffer = Self { lines, len };
        if cfg!(debug_assertions) {
            buffer.fill(f32::NAN);
        }
        Ok(buffer)
    }

    pub fn filled(len: usize, value: f32) -> Self {
        let mut buffer = Self::scratch(len);
        buffer.fill(value);
        buffer
    }

    /// Returns every spare to the system.
    pub fn release_spares() {
        SPARES.lock().clear();
    }

    /// Returns it to the system, and not to the spares.
    pub fn release(mut self) {
        self.lines = Vec::new();
    }
}

fn allocate(count: usize) -> Option<Vec<Line>> {
    let (mut lines, mut headroom) = (Vec::new(), Vec::<u8>::new());
    lines.try_reserve_exact(count).ok()?;
    if count >= SMALLEST_KEPT {
        // It is never touched, so it costs no pages.
        headroom.try_reserve_exact(HEADROOM).ok()?;
        std::hint::black_box(&mut headroom);
    }
    lines.resize(count, Line([0.0; LINE]));
    Some(lines)
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.lines.len() >= SMALLEST_KEPT {
            let spare = (Instant::now(), std::mem::take(&mut self.lines));
            SPARES.lock().push(spare);
        }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        let mut copy = Self::scratch(self.len);
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}
