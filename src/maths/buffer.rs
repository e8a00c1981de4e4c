//! Cache-aligned floats that are recycled, so that a steady stream asks the system for no memory.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Floats in one cache line.
pub const LINE: usize = 16;
/// Buffers of up to this many lines are small. Each thread keeps some of each size for itself.
const LARGEST_SMALL: usize = 256;
const SMALL_SIZES: usize = LARGEST_SMALL.ilog2() as usize + 1;
const MAX_SMALL_SPARES: usize = 64;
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

struct Spare {
    lines: Vec<Line>,
    since: Instant,
    /// The thread that had it last, in whose cache it may still be.
    thread: ThreadId,
}

static SPARES: Mutex<Vec<Spare>> = Mutex::new(Vec::new());

thread_local! {
    /// By the logarithm of their size, which is a power of two.
    static SMALL_SPARES: RefCell<[Vec<Vec<Line>>; SMALL_SIZES]> = RefCell::default();
    static THREAD: ThreadId = std::thread::current().id();
}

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
        let wanted = len.div_ceil(LINE);
        let (count, recycled) = if wanted <= LARGEST_SMALL {
            let count = wanted.next_power_of_two();
            (count, with_small_spares(count, Vec::pop).flatten())
        } else {
            // Sixteen sizes to the octave, so that a matte that breathes still finds a spare.
            let count = wanted.next_multiple_of(wanted.next_power_of_two() / 32);
            (count, take_spare(count))
        };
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

/// Returns `None` on a thread that is ending.
fn with_small_spares<T>(count: usize, work: impl FnOnce(&mut Vec<Vec<Line>>) -> T) -> Option<T> {
    SMALL_SPARES.try_with(|spares| work(&mut spares.borrow_mut()[count.ilog2() as usize])).ok()
}

fn take_spare(count: usize) -> Option<Vec<Line>> {
    let (thread, mut spares) = (THREAD.with(|id| *id), SPARES.lock());
    let fits = |spare: &Spare| spare.lines.len() == count;
    let own = spares.iter().rposition(|spare| fits(spare) && spare.thread == thread);
    let index = own.or_else(|| spares.iter().rposition(fits));
    if index.is_none() {
        spares.retain(|spare| spare.since.elapsed() < PATIENCE);
    }
    Some(spares.remove(index?).lines)
}

fn allocate(count: usize) -> Option<Vec<Line>> {
    let (mut lines, mut headroom) = (Vec::new(), Vec::<u8>::new());
    lines.try_reserve_exact(count).ok()?;
    if count > LARGEST_SMALL {
        // It is never touched, so it costs no pages.
        headroom.try_reserve_exact(HEADROOM).ok()?;
        std::hint::black_box(&mut headroom);
    }
    lines.resize(count, Line([0.0; LINE]));
    Some(lines)
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        match lines.len() {
            0 => {}
            count @ ..=LARGEST_SMALL => {
                with_small_spares(count, |spares| {
                    spares.truncate(MAX_SMALL_SPARES - 1);
                    spares.push(lines);
                });
            }
            _ => {
                let spare = Spare { lines, since: Instant::now(), thread: THREAD.with(|id| *id) };
                SPARES.lock().push(spare);
            }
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
