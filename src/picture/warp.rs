//! Reads planes between their samples. A sample's middle is at its index plus a half.

use glam::{Affine2, Vec2, Vec4};

use super::Plane;
use crate::maths::buffer::Buffer;
use crate::maths::simd::{ROUNDER, vectorised};
use crate::maths::{at_least, at_most, lerp};

/// The value of each plane at `place`. They have one size, and their edges go on for ever.
#[inline(always)]
pub fn bilinear<const N: usize>(planes: [&Plane; N], place: Vec2) -> [f32; N] {
    let (width, height) = (planes[0].width(), planes[0].height());
    let around = |at: f32, len: usize| {
        let at = (at - 0.5).max(0.0).min((len - 1) as f32);
        let first = at as u32 as usize;
        (first, (first + 1).min(len - 1), at - first as f32)
    };
    let ((left, right, across), (top, bottom, down)) =
        (around(place.x, width), around(place.y, height));
    let mut values = [0.0; N];
    for (value, plane) in values.iter_mut().zip(planes) {
        let row = |y: usize| lerp(plane[y * width + left], plane[y * width + right], across);
        *value = lerp(row(top), row(bottom), down);
    }
    values
}

/// New planes, each of whose samples is read from where `to_source` takes it.
pub fn warp<const N: usize>(
    planes: [&Plane; N],
    to_source: Affine2,
    (width, height): (usize, usize),
) -> [Plane; N] {
    let mut warped = [(); N].map(|()| Plane::scratch(width, height));
    for (sources, results) in planes.chunks(4).zip(warped.chunks_mut(4)) {
        warp_four(sources, to_source, results);
    }
    warped
}

/// The samples of up to four planes are laid side by side, so that one vector holds a pixel.
fn warp_four(sources: &[&Plane], to_source: Affine2, results: &mut [Plane]) {
    let (stride, last) = (
        sources[0].width(),
        Vec2::new(sources[0].width() as f32, sources[0].height() as f32) - 1.0,
    );
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| &sources[index.min(sources.len() - 1)][..]);
    // A sample on the last row or column has neighbours of no weight, which must still be there.
    let mut packed = Buffer::scratch(4 * (a.len() + stride + 1));
    let pixels = packed.as_chunks_mut::<4>().0;
    pixels[a.len()..].fill([0.0; 4]);
    vectorised!(for (pixel, (((a, b), c), d)) in
        pixels.iter_mut().zip(a.iter().zip(b).zip(c).zip(d))
    {
        *pixel = [*a, *b, *c, *d];
    });

    let (width, step) = (results[0].width(), to_source.matrix2.x_axis);
    let (mut firsts, mut shares, mut line) =
        (vec![0; width], vec![[0.0; 2]; width], vec![[0.0; 4]; width]);
    vectorised!(for y in 0..results[0].height() {
        let start = to_source.transform_point2(Vec2::new(0.5, y as f32 + 0.5)) - 0.5;
        for (x, (first, shares)) in (0_i32..).zip(firsts.iter_mut().zip(&mut shares)) {
            let split = |axis: usize| {
                let at = at_most(at_least(start[axis] + step[axis] * x as f32, 0.0), last[axis]);
                let whole = at_least(at - 0.5, 0.0) + ROUNDER;
                (whole.to_bits().wrapping_sub(ROUNDER.to_bits()), at - (whole - ROUNDER))
            };
            let ((left, across), (top, down)) = (split(0), split(1));
            (*first, *shares) =
                (top.wrapping_mul(stride as u32).wrapping_add(left), [across, down]);
        }
        for ((out, &first), &[across, down]) in line.iter_mut().zip(&firsts).zip(&shares) {
            let around = &pixels[first as usize..][..stride + 2];
            let row = |at: usize| Vec4::from(around[at]).lerp(around[at + 1].into(), across);
            *out = row(0).lerp(row(stride), down).into();
        }
        for (channel, result) in results.iter_mut().enumerate() {
            result
                .row_mut(y)
                .iter_mut()
                .zip(&line)
                .for_each(|(out, pixel)| *out = pixel[channel % 4]);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slope_stays_a_slope_under_any_warp_and_is_level_beyond_the_edges() {
        let slope = |place: Vec2| {
            let place = place.clamp(Vec2::splat(0.5), Vec2::new(19.5, 10.5));
            2.0 * place.x - 3.0 * place.y
        };
        let middle = |x: usize, y: usize| Vec2::new(x as f32, y as f32) + 0.5;
        let plane = Plane::from_fn(20, 11, |x, y| slope(middle(x, y)));
        for turn in 0..12 {
            let angle = turn as f32 * 0.6;
            let to_source =
                Affine2::from_scale_angle_translation(Vec2::new(0.7, 1.3), angle, Vec2::splat(6.0));
            let [warped] = warp([&plane], to_source, (37, 9));
            let wanted =
                Plane::from_fn(37, 9, |x, y| slope(to_source.transform_point2(middle(x, y))));
            assert!(warped.iter().zip(wanted.iter()).all(|(a, b)| (a - b).abs() < 1e-3));
        }
    }
}
