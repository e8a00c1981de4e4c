//! Tells pictures from graphics, by degrees, and from the proposal alone.

use super::source::{Source, spread_rows};
use crate::maths::smoothstep;
use crate::picture::{Cutout, Rect};

/// Samples across an item, and down it.
const GRID: (usize, usize) = (48, 16);
/// Second differences in code values. Fills and gradients stay under the first, the edges of drawn
/// things exceed the second, and most of a photograph lies between.
const TEXTURE: [f32; 2] = [1.5 / 255.0, 40.0 / 255.0];
/// An even fill under this code value is an interface's way of being transparent.
const BACKDROP: f32 = 0.15;

/// A shape's thickness: the shorter side, for a rectangle.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pixels: f32,
    /// Over that of the frame.
    relative: f32,
}

impl Size {
    pub const FRAME: Self = Self { pixels: f32::MAX, relative: 1.0 };

    pub fn of(area: Rect, covered: usize, frame: Rect) -> Self {
        let pixels = covered as f32 / area.width.max(area.height) as f32;
        Self { pixels, relative: pixels / frame.width.min(frame.height) as f32 }
    }

    /// Whether it has room for a picture, which a letter has not.
    fn is_thick(self) -> f32 {
        smoothstep(self.relative, 0.04, 0.08) * smoothstep(self.pixels, 8.0, 16.0)
    }

    /// Whether it is there to replace the scene, whatever it shows.
    fn fills_the_view(self) -> f32 {
        smoothstep(self.relative, 0.6, 0.9)
    }

    pub fn is_thin(self) -> bool {
        self.is_thick() + self.fills_the_view() == 0.0
    }

    /// A dark letter or icon is meant to be seen. A dark panel is meant to be dark.
    pub fn lift(self) -> f32 {
        1.0 - smoothstep(self.relative, 0.25, 0.5)
    }
}

/// 1 for a photograph or a video, and 0 for text, icons and panels.
pub(super) fn picture_share(item: &dyn Source, area: Rect, size: Size) -> f32 {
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
    let photograph = size.is_thick() * smoothstep(share(textured, textured + smooth), 0.25, 0.5);
    photograph.max(size.fills_the_view() * (1.0 - smoothstep(share(backdrop, all), 0.55, 0.75)))
}
