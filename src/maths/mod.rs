//! Numerical groundwork that every other module may use.

pub mod buffer;
mod eigen;
pub mod moments;
pub mod rows;
pub mod simd;

/// The value a share `t` of the way from `from` to `to`.
#[inline(always)]
pub fn lerp(from: f32, to: f32, t: f32) -> f32 {
    from + (to - from) * t
}

/// `f32::max` without its care for NaN, so that it is one instruction.
#[inline(always)]
pub fn at_least(value: f32, floor: f32) -> f32 {
    if value > floor { value } else { floor }
}

#[inline(always)]
pub fn at_most(value: f32, ceiling: f32) -> f32 {
    if value < ceiling { value } else { ceiling }
}

/// Rises smoothly from 0 at `low` to 1 at `high`.
#[inline(always)]
pub fn smoothstep(value: f32, low: f32, high: f32) -> f32 {
    let t = ((value - low) / (high - low)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Reads a curve whose points are spread evenly over 0..1. It is level beyond them.
#[inline(always)]
pub fn interpolate(points: &[f32], at: f32) -> f32 {
    let place = at.clamp(0.0, 1.0) * (points.len() - 1) as f32;
    let first = (place as u32 as usize).min(points.len() - 2);
    lerp(points[first], points[first + 1], place - first as f32)
}

/// The value that a share `q` of `values` lies below, or 0 if there are none. Reorders them.
pub fn quantile(values: &mut [f32], q: f32) -> f32 {
    let Some(last) = values.len().checked_sub(1) else {
        return 0.0;
    };
    let rank = (last as f32 * q).round() as usize;
    *values.select_nth_unstable_by(rank.min(last), f32::total_cmp).1
}

/// Mirrors an index about the first and last of `len` samples, as reflection padding does.
#[inline(always)]
pub fn reflect(index: isize, len: usize) -> usize {
    let last = len as isize - 1;
    (last - (last - index.abs()).abs()).max(0) as usize
}

/// The matrix of every product of one of `a` and one of `b`.
#[inline(always)]
pub fn outer(a: glam::Vec4, b: glam::Vec4) -> glam::Mat4 {
    glam::Mat4::from_cols(a * b.x, a * b.y, a * b.z, a * b.w)
}
