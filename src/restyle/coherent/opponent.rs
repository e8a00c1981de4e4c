//! The logarithm of colour, as a level and two opponent channels. A light is an offset there.

use std::f32::consts::LN_2;

use crate::maths::simd::*;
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
    let mut logs = picture.clone();
    logs.in_runs(&|run| {
        for values in &mut run.0 {
            dispatch!(level(), simd => logarithms(simd, values, floor));
        }
        run.map_colours(from_logs);
    });
    logs
}

#[inline(always)]
fn logarithms<S: Simd>(simd: S, values: &mut [f32], floor: f32) {
    map_all(
        simd,
        values,
        #[inline(always)]
        move |value| log2::<S>(value.max(0.0) + floor) * LN_2,
    );
}
