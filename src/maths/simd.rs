//! Run-time choice of the instruction set, and vector helpers shared by the kernels.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

pub use fearless_simd::{Level, dispatch, prelude::*};
use once_cell::sync::Lazy;

/// Adding this to a float of magnitude under 2^22 leaves the nearest integer in its low bits.
pub const ROUNDER: f32 = (3 << 22) as f32;

/// The widest float vector of an instruction set.
pub type Floats<S> = <S as Simd>::f32s;

/// Every instruction set that this processor runs, by name, the best first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(|set| ("avx512", set.level())),
        best.as_avx2().map(|set| ("avx2", set.level())),
        Some(("baseline", Level::baseline())),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(("baseline", best))];
    levels.into_iter().flatten().collect()
}

/// The best instruction set, unless `ARSYNTH_SIMD` names a lesser one.
#[inline]
pub fn level() -> Level {
    static CHOSEN: Lazy<Level> = Lazy::new(|| {
        let wanted = std::env::var("ARSYNTH_SIMD").unwrap_or_default();
        let named = levels().into_iter().find(|(name, _)| *name == wanted);
        named.map_or_else(Level::new, |(_, level)| level)
    });
    *CHOSEN
}

/// Compiles plain loops once for each instruction set, and runs the best.
macro_rules! vectorised {
    ($body:expr) => {
        $crate::maths::simd::dispatch!($crate::maths::simd::level(), _ => $body)
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub fn lanes<S: Simd>() -> usize {
    Floats::<S>::LEN
}

/// Whether the set has 32 vector registers (AVX-512, NEON) and not 16.
#[inline(always)]
pub fn has_32_registers<S: Simd>() -> bool {
    lanes::<S>() == 16 || cfg!(target_arch = "aarch64")
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Floats<S> {
    Floats::<S>::splat(simd, value)
}

/// A clamp that takes NaN to `low`.
#[inline(always)]
pub fn clamped<S: Simd>(simd: S, values: Floats<S>, low: f32, high: f32) -> Floats<S> {
    values.simd_gt(low).select(values.min(high), splat(simd, low))
}

/// The whole vector that starts at `at`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Floats<S> {
    Floats::<S>::from_slice(simd, &values[at..at + lanes::<S>()])
}

#[inline(always)]
pub fn store<S: Simd>(vector: Floats<S>, values: &mut [f32], at: usize) {
    vector.store_slice(&mut values[at..at + lanes::<S>()]);
}

/// Like [`load`], with zeros for what lies past the end.
#[inline(always)]
pub fn load_some<S: Simd>(simd: S, values: &[f32], at: usize) -> Floats<S> {
    if at + lanes::<S>() <= values.len() {
        return load(simd, values, at);
    }
    let mut padded = [0.0; 16];
    padded[..values.len() - at].copy_from_slice(&values[at..]);
    load(simd, &padded, 0)
}

/// Like [`store`], leaving out what lies past the end.
#[inline(always)]
pub fn store_some<S: Simd>(vector: Floats<S>, values: &mut [f32], at: usize) {
    if at + lanes::<S>() <= values.len() {
        return store::<S>(vector, values, at);
    }
    let mut padded = [0.0; 16];
    store::<S>(vector, &mut padded, 0);
    let rest = &mut values[at..];
    rest.copy_from_slice(&padded[..rest.len()]);
}

/// Runs `$body` on ranges of exactly `$block` that cover `$len`, which is at least one of them.
/// The last overlaps the one before, so the work must bear repeating.
macro_rules! in_blocks {
    ($len:expr, $block:expr, |$range:ident| $body:block) => {
        let (last, mut start) = ($len - $block, 0);
        while start < last {
            let $range = start..start + $block;
            $body
            start += $block;
        }
        let $range = last..last + $block;
        $body
    };
}
pub(crate) use in_blocks;

/// Runs `$body` at every `$step` up to `$len`. The last, partial step has a copy of its own, so
/// that padding does not slow the loop.
macro_rules! in_steps {
    ($len:expr, $step:expr, |$at:ident, $load:ident, $store:ident| $body:block) => {
        let whole = $len - $len % $step;
        for $at in (0..whole).step_by($step) {
            let ($load, $store) = (load::<S>, store::<S>);
            $body
        }
        if whole < $len {
            let ($at, $load, $store) = (whole, load_some::<S>, store_some::<S>);
            $body
        }
    };
}
pub(crate) use in_steps;

/// Replaces each value by a function of it.
#[inline(always)]
pub fn map_all<S: Simd>(simd: S, values: &mut [f32], map: impl Fn(Floats<S>) -> Floats<S>) {
    let mut vectors = values.chunks_exact_mut(lanes::<S>());
    for vector in &mut vectors {
        store::<S>(map(load(simd, vector, 0)), vector, 0);
    }
    let rest = vectors.into_remainder();
    if !rest.is_empty() {
        store_some::<S>(map(load_some(simd, rest, 0)), rest, 0);
    }
}

/// Replaces each value by a function of it and of its fellow in `others`.
#[inline(always)]
pub fn zip_all<S: Simd>(
    simd: S,
    values: &mut [f32],
    others: &[f32],
    map: impl Fn(Floats<S>, Floats<S>) -> Floats<S>,
) {
    let mut others = others[..values.len()].chunks_exact(lanes::<S>());
    let mut vectors = values.chunks_exact_mut(lanes::<S>());
    for (vector, other) in (&mut vectors).zip(&mut others) {
        store::<S>(map(load(simd, vector, 0), load(simd, other, 0)), vector, 0);
    }
    let rest = vectors.into_remainder();
    if !rest.is_empty() {
        store_some::<S>(
            map(load_some(simd, rest, 0), load_some(simd, others.remainder(), 0)),
            rest,
            0,
        );
    }
}

/// To add to the index that values are read from, in a loop that writes some of them back unchanged.
/// The compiler would otherwise write only the rest, by masked stores, which AMD's AVX2 runs slowly.
#[inline(always)]
pub fn hidden_zero() -> usize {
    std::hint::black_box(0)
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Base-2 logarithm of positive values to float precision; zero gives -127.
#[inline(always)]
pub fn log2<S: Simd>(x: Floats<S>) -> Floats<S> {
    let bits: S::i32s = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: Floats<S> = (bits - (exponent << 23)).bitcast();
    // ln(m) = 2 atanh((m - 1) / (m + 1)), whose series is short for m near 1.
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let (square, unit) = (t * t, 2.0 * LOG2_E);
    let series =
        square.mul_add(unit / 7.0, unit / 5.0).mul_add(square, unit / 3.0).mul_add(square, unit);
    series.mul_add(t, exponent.to_float::<Floats<S>>())
}

/// Two to the power of values below 127, to float precision.
#[inline(always)]
pub fn exp2<S: Simd>(x: Floats<S>) -> Floats<S> {
    let x = x.max(-100.0);
    let rounded = x + ROUNDER;
    let t = (x - (rounded - ROUNDER)) * LN_2;
    // In pairs of terms, which need not wait for each other.
    let square = t * t;
    let high = square.mul_add(1.0 / 720.0, t.mul_add(1.0 / 120.0, 1.0 / 24.0));
    let series = high.mul_add(square, t.mul_add(1.0 / 6.0, 0.5)).mul_add(square, t + 1.0);
    (series.bitcast::<S::i32s>() + (rounded.bitcast::<S::i32s>() << 23)).bitcast()
}

/// `x` to a power, for `x` of 0 or more.
#[inline(always)]
pub fn pow<S: Simd>(x: Floats<S>, exponent: f32) -> Floats<S> {
    exp2::<S>(log2::<S>(x) * exponent)
}
