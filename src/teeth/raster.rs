//! Draws triangles into planes, with a depth test.

use glam::Vec2;

use crate::maths::buffer::LINE;
use crate::maths::simd::*;
use crate::picture::Plane;

/// The depth of a sample that nothing covers.
pub const FAR: f32 = 1e6;

/// A place among the samples, and the values that are interpolated. The first is the depth.
pub type Corner<const N: usize> = (Vec2, [f32; N]);

/// A plane for each value, which is zero where nothing is drawn. `width` is whole cache lines.
/// A triangle is drawn only if its corners run anticlockwise, as they are seen with y down.
pub fn rasterise<'a, const N: usize>(
    (width, height): (usize, usize),
    triangles: impl Iterator<Item = [&'a Corner<N>; 3]>,
) -> [Plane; N] {
    assert!(width % LINE == 0);
    let mut planes = std::array::from_fn(|index| {
        Plane::filled(width, height, if index == 0 { FAR } else { 0.0 })
    });
    dispatch!(level(), simd => for corners in triangles {
        draw(simd, corners, &mut planes);
    });
    planes
}

#[inline(always)]
fn draw<S: Simd, const N: usize>(
    simd: S,
    [(a, at_a), (b, at_b), (c, at_c)]: [&Corner<N>; 3],
    planes: &mut [Plane; N],
) {
    // Rounding must not open a crack between two triangles.
    const SLACK: f32 = -1e-4;
    let (width, height) = (planes[0].width(), planes[0].height());
    let (low, high) = (a.min(*b).min(*c) + 0.5, a.max(*b).max(*c) + 0.5);
    let (columns, rows) =
        (low.x as usize..width.min(high.x as usize), low.y as usize..height.min(high.y as usize));
    let area = (c - a).perp_dot(b - a);
    if area < 1e-6 || columns.is_empty() || rows.is_empty() {
        return;
    }
    // The shares of `b` and `c` in a sample, as planes over its offset from `a`.
    let [of_b, of_c] = [(c - a).perp() / area, (a - b).perp() / area];
    let lane_offsets = load(simd, &std::array::from_fn::<_, LINE, _>(|lane| lane as f32 + 0.5), 0);
    for x in (columns.start / lanes::<S>() * lanes::<S>()..columns.end).step_by(lanes::<S>()) {
        let across = lane_offsets + (x as f32 - a.x);
        for y in rows.clone() {
            let (down, at) = (y as f32 + 0.5 - a.y, y * width + x);
            let (share_b, share_c) =
                (across.mul_add(of_b.x, down * of_b.y), across.mul_add(of_c.x, down * of_c.y));
            let least = share_b.min(share_c).min(splat(simd, 1.0) - share_b - share_c);
            let depth =
                share_b.mul_add(at_b[0] - at_a[0], share_c.mul_add(at_c[0] - at_a[0], at_a[0]));
            let shows = least.simd_ge(SLACK) & depth.simd_lt(load(simd, &planes[0], at));
            for (n, plane) in planes.iter_mut().enumerate() {
                let value =
                    share_b.mul_add(at_b[n] - at_a[n], share_c.mul_add(at_c[n] - at_a[n], at_a[n]));
                store::<S>(shows.select(value, load(simd, plane, at)), plane, at);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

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
            let [_, values] =
                rasterise((48, 21), triangles.iter().map(|corners| corners.each_ref()));
            let wanted = Plane::from_fn(48, 21, |x, y| x as f32 + 2.0 * y as f32 + 2.5);
            assert!(values.iter().zip(wanted.iter()).all(|(a, b)| (a - b).abs() < 0.01));
        }
    }
}
