//! Reads planes between their samples. A sample's middle is at its index plus a half.

use glam::{Affine2, Vec2};

use super::{Plane, Sampler};
use crate::maths::lerp;
use crate::maths::simd::vectorised;

/// The value of each plane at one `place`; [`Sampler`] reads many at once. The planes have one size,
/// and their edges go on for ever.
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
    let (sampler, mut places) = (Sampler::new(planes), Plane::scratch(width, 2));
    for y in 0..height {
        let start = to_source.transform_point2(Vec2::new(0.5, y as f32 + 0.5)) - 0.5;
        vectorised!(for axis in 0..2 {
            let (start, step) = (start[axis], to_source.matrix2.x_axis[axis]);
            for (place, x) in places.row_mut(axis).iter_mut().zip(0..i32::MAX) {
                *place = start + step * x as f32;
            }
        });
        let rows = warped.each_mut().map(|plane| plane.row_mut(y));
        sampler.interpolate([places.row(0), places.row(1)], rows);
    }
    warped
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
