//! The logarithm of colour, as a level and two opponent channels. A light is an offset there.

use crate::maths::at_least;
use crate::picture::Picture;

/// Level, warmth (red against blue) and tint (green against both).
pub type Opponent = [f32; 3];

#[inline(always)]
pub fn from_logs([r, g, b]: [f32; 3]) -> Opponent {
    [(r + g + b) / 3.0, (r - b) / 2.0, (2.0 * g - r - b) / 4.0]
}

#[inline(always)]
pub fn to_logs([level, warmth, tint]: Opponent) -> [f32; 3] {
    let magenta = level - tint * (2.0 / 3.0);
    [magenta + warmth, level + tint * (4.0 / 3.0), magenta - warmth]
}

/// `floor` is added to each channel, so that noise in the shadows is not taken for colour.
pub fn of_picture(picture: &Picture, floor: f32) -> Picture {
    let planes = picture.planes.clone().map(|mut plane| {
        plane.combine([], |value, []| at_least(value, 0.0) + floor);
        plane.logarithms()
    });
    let mut logs = Picture { planes };
    logs.in_runs(&|run| run.map_colours(from_logs));
    logs
}
