//! Mattes: finding one, and shaping one.

mod difference;
mod fill;

pub use self::difference::{Differences, Tolerance};
pub use self::fill::extend_colours;
use crate::maths::smoothstep;
use crate::picture::{Plane, Rect};

/// The weights of the pixels that a matte leaves to the camera.
pub fn outside(mut matte: Plane) -> Plane {
    matte.combine([], |alpha, []| (1.0 - 8.0 * alpha).max(0.0));
    matte
}

/// The weights over `area` of some boxes, each of which fades in from its edges.
/// An edge on the side of the `frame` does not fade.
pub fn feathered_boxes(boxes: &[Rect], area: Rect, frame: Rect) -> Plane {
    let mut weights = Plane::filled(area.width, area.height, 0.0);
    for &whole in boxes.iter().filter(|whole| whole.overlaps(area)) {
        let feather = (whole.width.min(whole.height) as f32 / 8.0).clamp(1.0, 32.0);
        let fade = |at: usize, range: std::ops::Range<usize>, len: usize| {
            let from_start = if range.start == 0 { len } else { at - range.start };
            let from_end = if range.end == len { len } else { range.end - 1 - at };
            smoothstep(from_start.min(from_end) as f32 + 0.5, 0.0, feather)
        };
        let shared = whole.intersection(area);
        let across: Vec<f32> =
            shared.columns().map(|x| fade(x, whole.columns(), frame.width)).collect();
        for y in shared.rows() {
            let down = fade(y, whole.rows(), frame.height);
            let row = &mut weights.row_mut(y - area.y)[shared.within(area).columns()];
            row.iter_mut()
                .zip(&across)
                .for_each(|(weight, across)| *weight = weight.max(across * down));
        }
    }
    weights
}
