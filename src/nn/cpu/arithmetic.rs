//! The two kinds of number that the matrix product works on.

use crate::maths::simd::*;

/// Factors and sums take up 32 bits each, so both kinds travel in vectors of floats.
pub trait Arithmetic: Copy {
    fn multiply_add<S: Simd>(simd: S, a: Floats<S>, b: Floats<S>, sum: Floats<S>) -> Floats<S>;

    /// Converts the finished sums of the block whose corner is at `row` and `column`.
    fn to_floats<S: Simd, const VECTORS: usize>(
        self,
        simd: S,
        sums: &mut [[Floats<S>; VECTORS]],
        row: usize,
        column: usize,
    );
}

#[derive(Clone, Copy)]
pub struct Float;

/// A factor is a pair of 16-bit integers, and a sum is a 32-bit one.
#[derive(Clone, Copy)]
pub struct Int16<'a> {
    /// The quantisation step of each row of the left factor.
    pub row_steps: &'a [f32],
    /// That of each column of the right factor.
    pub column_steps: &'a [f32],
}

impl Arithmetic for Float {
    #[inline(always)]
    fn multiply_add<S: Simd>(_: S, a: Floats<S>, b: Floats<S>, sum: Floats<S>) -> Floats<S> {
        a.mul_add(b, sum)
    }

    #[inline(always)]
    fn to_floats<S: Simd, const VECTORS: usize>(
        self,
        _: S,
        _: &mut [[Floats<S>; VECTORS]],
        _: usize,
        _: usize,
    ) {
    }
}

impl Arithmetic for Int16<'_> {
    #[inline(always)]
    fn multiply_add<S: Simd>(simd: S, a: Floats<S>, b: Floats<S>, sum: Floats<S>) -> Floats<S> {
        #[cfg(target_arch = "x86_64")]
        if let Level::Avx512(avx512) = simd.level() {
            return vnni::multiply_add::<S>(simd, avx512, [a, b, sum]);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = simd;
        let products = a.bitcast::<S::i16s>().pairwise_dot_product(b.bitcast::<S::i16s>());
        (sum.bitcast::<S::i32s>() + products).bitcast()
    }

    #[inline(always)]
    fn to_floats<S: Simd, const VECTORS: usize>(
        self,
        simd: S,
        sums: &mut [[Floats<S>; VECTORS]],
        row: usize,
        column: usize,
    ) {
        let row_steps = &self.row_steps[row..][..sums.len()];
        let column_steps = &self.column_steps[column..][..VECTORS * lanes::<S>()];
        for (sums, &row_step) in sums.iter_mut().zip(row_steps) {
            for (index, sum) in sums.iter_mut().enumerate() {
                let whole: Floats<S> = sum.bitcast::<S::i32s>().to_float();
                *sum = whole * row_step * load(simd, column_steps, index * lanes::<S>());
            }
        }
    }
}

/// The compiler splits this instruction into two, even when it is given the intrinsic.
#[cfg(target_arch = "x86_64")]
mod vnni {
    use std::arch::asm;
    use std::arch::x86_64::__m512;

    use fearless_simd::{Avx512, f32x16};

    use crate::maths::simd::*;

    #[inline(always)]
    pub fn multiply_add<S: Simd>(
        simd: S,
        avx512: Avx512,
        [a, b, sum]: [Floats<S>; 3],
    ) -> Floats<S> {
        let a = f32x16::from_slice(avx512, a.as_slice()).into();
        let b = f32x16::from_slice(avx512, b.as_slice()).into();
        let sum = f32x16::from_slice(avx512, sum.as_slice()).into();
        let sum: f32x16<_> = vpdpwssd(avx512, a, b, sum).simd_into(avx512);
        load(simd, sum.as_slice(), 0)
    }

    fearless_simd::kernel!(
        #[inline(always)]
        fn vpdpwssd(_avx512: Avx512, a: __m512, b: __m512, sum: __m512) -> __m512 {
            let mut sum = sum;
            // It is not marked pure, or the compiler would move loads past it and run out of registers.
            // SAFETY: it touches only these registers, and the token proves that AVX-512 VNNI is there.
            unsafe {
                asm!(
                    "vpdpwssd {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b,
                    options(readonly, nostack, preserves_flags),
                );
            }
            sum
        }
    );
}
