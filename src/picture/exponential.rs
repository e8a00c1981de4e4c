//! Logarithms and exponentials of whole planes, which plain loops would not vectorise.

use std::f32::consts::{LN_2, LOG2_E};

use super::Plane;
use crate::maths::simd::*;

impl Plane {
    /// The natural logarithm of each sample, none of which is negative.
    pub fn logarithms(mut self) -> Self {
        dispatch!(level(), simd => logarithms(simd, &mut self));
        self
    }

    /// e to the power of each sample. It levels off at 1e30.
    pub fn exponentials(mut self) -> Self {
        dispatch!(level(), simd => exponentials(simd, &mut self));
        self
    }
}

#[inline(always)]
fn logarithms<S: Simd>(simd: S, values: &mut [f32]) {
    map_all(
        simd,
        values,
        #[inline(always)]
        |value| log2::<S>(value) * LN_2,
    );
}

#[inline(always)]
fn exponentials<S: Simd>(simd: S, values: &mut [f32]) {
    map_all(
        simd,
        values,
        #[inline(always)]
        |value| exp2::<S>((value * LOG2_E).min(100.0)),
    );
}
