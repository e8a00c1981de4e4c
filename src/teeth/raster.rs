//! Draws triangles into planes, with a depth test.

use glam::Vec2;

use crate::maths::buffer::LINE;
use crate::maths::simd::*;
use crate::picture::{Plane, Rect};

/// The depth of a sample that nothing covers.
pub const FAR: f32 = 1e6;

/// A place among the samples, and the values that are interpolated. The first is the depth.
pub type Corner<const N: usize> = (Vec2, [f32; N]);

pub struct Triangle<'a, const N: usize> {
    corners: [&'a Corner<N>; 3],
    /// The samples that it may cover.
    bounds: Rect,
}

impl<'a, const N: usize> Triangle<'a, N> {
    /// Returns `None` unless the corners run anticlockwise, as they are seen with y down.
    #[inline(always)]
    pub fn new(corners @ [(a, _), (b, _), (c, _)]: [&'a Corner<N>; 3]) -> Option<Self> {
        let [low, high] = [a.min(*b).min(*c), a.max(*b).max(*c)]
            .map(|end| (end + 0.5).to_array().map(|at| at as u32 as usize));
        let bounds = Rect::spanning(low[0]..high[0], low[1]..high[1]);
        ((c - a).perp_dot(b - a) > 1e-6 && !bounds.is_empty()).then_some(Self { corners, bounds })
    }
}

/// A plane for each value over `area`, whose width is whole cache lines. Where nothing is drawn,
/// they are zero.
pub fn rasterise<const N: usize>(area: Rect, triangles: &[Triangle<N>]) -> [Plane; N] {
    let mut planes = std::array::from_fn(|index| {
        Plane::filled(area.width, area.height, if index == 0 { FAR } else { 0.0 })
    });
    let mut values = planes.each_mut().map(|plane| &mut plane[..]);
    dispatch!(level(), simd => for triangle in triangles {
        if triangle.bounds.y < area.bottom() && triangle.bounds.bottom() > area.y {
            draw(simd, triangle, area, &mut values);
        }
    });
    planes
}

#[inline(always)]
fn draw<S: Simd, const N: usize>(
    simd: S,
    triangle: &Triangle<N>,
    area: Rect,
    planes: &mut [&mut [f32]; N],
) {
    // Rounding must not open a crack between two triangles.
    const SLACK: f32 = -1e-4;
    let ([&(a, at_a), &(b, at_b), &(c, at_c)], part) =
        (triangle.corners, triangle.bounds.intersection(area).within(area));
    // The shares of `b` and `c` in a sample, as slopes from `a`.
    let scale = (c - a).perp_dot(b - a).recip();
    let [of_b, of_c] = [(c - a).perp() * scale, (a - b).perp() * scale];
    let lane_offsets = load(simd, &std::array::from_fn::<_, LINE, _>(|lane| lane as f32 + 0.5), 0);
    let (mut x, zero) = (part.x / lanes::<S>() * lanes::<S>(), hidden_zero());
    while x < part.right() && part.width > 0 {
        let across = lane_offsets + ((area.x + x) as f32 - a.x);
        for y in part.rows() {
            let (down, at) = ((area.y + y) as f32 + 0.5 - a.y, y * area.width + x);
            let (share_b, share_c) =
                (across.mul_add(of_b.x, down * of_b.y), across.mul_add(of_c.x, down * of_c.y));
            let least = share_b.min(share_c).min(splat(simd, 1.0) - share_b - share_c);
            let depth =
                share_b.mul_add(at_b[0] - at_a[0], share_c.mul_add(at_c[0] - at_a[0], at_a[0]));
            let shows = least.simd_ge(SLACK) & depth.simd_lt(load(simd, planes[0], at));
            for (n, plane) in planes.iter_mut().enumerate() {
                let value =
                    share_b.mul_add(at_b[n] - at_a[n], share_c.mul_add(at_c[n] - at_a[n], at_a[n]));
                store::<S>(shows.select(value, load(simd, plane, at + zero)), plane, at);
            }
        }
        x += lanes::<S>();
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_fan_has_no_cracks_and_hides_what_is_behind_it() {
        let mut rng = StdRng::seed_from_u64(4);
        for _ in 0..50 {
            let hub = Vec2::new(rng.random_range(0.0..48.0), rng.random_range(0.0..21.0));
            let corner =
                |place: Vec2, depth: f32| (place, [depth, place.x + 2.0 * place.y + depth]);
            let fan = |depth: f32| {
                let rim = move |n: usize| {
                    corner(hub + 90.0 * Vec2::from_angle(-0.7 * (n % 9) as f32), depth)
                };
                (0..9).map(move |n| [corner(hub, depth), rim(n), rim(n + 1)])
            };
            let triangles: Vec<_> = fan(3.0).chain(fan(1.0)).chain(fan(2.0)).collect();
            let triangles = Vec::from_iter(
                triangles.iter().filter_map(|corners| Triangle::new(corners.each_ref())),
            );
            let [_, values] = rasterise(Rect::spanning(3..51, 2..23), &triangles);
            let wanted = Plane::from_fn(48, 21, |x, y| x as f32 + 2.0 * y as f32 + 9.5);
            assert!(values.iter().zip(wanted.iter()).all(|(a, b)| (a - b).abs() < 0.01));
        }
    }
}
