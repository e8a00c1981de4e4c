//! Where the detector looks. It misses a face that is small in its window, so a large frame is
//! searched in windows of several sizes, which take turns.

use glam::Vec2;

use super::camera::Square;

/// The side of a window that finds a face with a mouth 35 pixels wide.
const SMALLEST: f32 = 512.0;
/// From one size of window to the next.
const LARGEST_RATIO: f32 = 2.2;
/// The share of a window that its neighbour covers. A face too small for the next size fits in it.
const OVERLAP: f32 = 0.3;

/// Windows that cover a frame of this size, the largest first.
pub fn windows(size: Vec2) -> Vec<Square> {
    let range = (size.max_element() / SMALLEST).max(1.0);
    let levels = (range.log(LARGEST_RATIO) - 0.2).ceil().max(0.0) as usize;
    let level = |level: usize| {
        let side = size.max_element() / range.powf(level as f32 / levels.max(1) as f32);
        let middles = move |len: f32| {
            let room = (len - side).max(0.0);
            let gaps = (room / ((1.0 - OVERLAP) * side) - 0.01).ceil().max(0.0) as usize;
            (0..=gaps).map(move |index| {
                len / 2.0 + room * (index as f32 - gaps as f32 / 2.0) / gaps.max(1) as f32
            })
        };
        middles(size.y).flat_map(move |y| {
            middles(size.x).map(move |x| Square { centre: Vec2::new(x, y), side, angle: 0.0 })
        })
    };
    (0..=levels).flat_map(level).collect()
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn any_face_fits_in_a_window_in_which_it_is_not_too_small() {
        let mut rng = StdRng::seed_from_u64(2);
        for _ in 0..500 {
            let size = Vec2::new(rng.random_range(100.0..4000.0), rng.random_range(100.0..4000.0));
            let side = 85.0 * (size.min_element() / 85.0).powf(rng.random());
            let centre = side / 2.0 + (size - side) * Vec2::new(rng.random(), rng.random());
            let suits = |window: &Square| {
                (centre - window.centre).abs().max_element() + side / 2.0
                    <= window.side / 2.0 + 0.01 * window.side
                    && side > 0.12 * window.side
            };
            assert!(windows(size).iter().any(suits), "{side} at {centre} in {size}");
        }
    }
}
