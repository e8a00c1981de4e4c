//! Tells pictures from graphics. The answer is a share from 0 to 1, and depends only on the
//! proposal.

use super::reader::{PictureReader, spread_rows};
use crate::maths::smoothstep;
use crate::picture::{Cutout, Rect};

/// Samples across an item, and down it.
const GRID: (usize, usize) = (48, 16);
/// Second differences in code values. Fills and gradients stay under the first, the edges of drawn
/// things exceed the second, and most of a photograph lies between.
const TEXTURE: [f32; 2] = [1.5 / 255.0, 40.0 / 255.0];
/// A flat fill below this code value is taken as an interface's transparent backdrop.
const BACKDROP: f32 = 0.15;

/// A shape's thickness: the shorter side, for a rectangle.
#[derive(Clone, Copy)]
pub(super) struct Thickness {
    pixels: f32,
    /// As a share of the frame's shorter side.
    relative: f32,
}

impl Thickness {
    pub const FRAME: Self = Self { pixels: f32::MAX, relative: 1.0 };

    pub fn of(area: Rect, covered: usize, frame_bounds: Rect) -> Self {
        let pixels = covered as f32 / area.width.max(area.height) as f32;
        Self { pixels, relative: pixels / frame_bounds.width.min(frame_bounds.height) as f32 }
    }

    /// From 0 to 1: whether it is thick enough to hold a picture, which a letter is not.
    fn is_thick(self) -> f32 {
        smoothstep(self.relative, 0.04, 0.08) * smoothstep(self.pixels, 8.0, 16.0)
    }

    /// From 0 to 1: whether it is so large that it must be meant to replace the scene.
    fn fills_the_view(self) -> f32 {
        smoothstep(self.relative, 0.6, 0.9)
    }

    pub fn is_thin(self) -> bool {
        self.is_thick() + self.fills_the_view() == 0.0
    }

    /// How much dark ink may be brightened, from 0 to 1. A dark letter or icon is meant to be seen,
    /// while a large dark panel is meant to be dark.
    pub fn lift(self) -> f32 {
        1.0 - smoothstep(self.relative, 0.25, 0.5)
    }
}

/// 1 for a photograph or a video, and 0 for text, icons and panels.
pub(super) fn picture_share(item: &dyn PictureReader, area: Rect, thickness: Thickness) -> f32 {
    let step = (area.width / GRID.0).max(1);
    let [mut all, mut smooth, mut textured, mut backdrop] = [0.0_f32; 4];
    for row in spread_rows(area, GRID.1) {
        let Cutout { colour, alpha } = item.read(row);
        for x in (step..row.width.saturating_sub(step)).step_by(step) {
            let places = [x - step, x, x + step];
            let weight =
                alpha.as_ref().map_or(1.0, |alpha| places.map(|x| alpha[x]).into_iter().product());
            let [left, here, right] = places.map(|x| colour.at(x));
            let bend =
                (0..3).map(|c| (left[c] - 2.0 * here[c] + right[c]).abs()).fold(0.0, f32::max);
            let is_backdrop = left == here && here.iter().all(|&code| code < BACKDROP);
            all += weight;
            smooth += weight * f32::from(bend < TEXTURE[0]);
            textured += weight * f32::from((TEXTURE[0]..TEXTURE[1]).contains(&bend));
            backdrop += weight * f32::from(is_backdrop);
        }
    }
    let share = |part: f32, whole: f32| part / whole.max(f32::MIN_POSITIVE);
    let photograph =
        thickness.is_thick() * smoothstep(share(textured, textured + smooth), 0.25, 0.5);
    photograph
        .max(thickness.fills_the_view() * (1.0 - smoothstep(share(backdrop, all), 0.55, 0.75)))
}
