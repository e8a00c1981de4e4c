//! Gives an overlay colours beyond its matte, so that filters see no false edge there.

use rayon::prelude::*;

use crate::maths::{at_least, at_most, lerp};
use crate::picture::{MIN_RELIABLE_ALPHA, Picture, Plane};

/// Pixels that the matte leaves out take the mean of the nearest that it covers.
pub fn extend_colours(mut colour: Picture, matte: &Plane) -> Picture {
    if !matte.has_any_below(MIN_RELIABLE_ALPHA) {
        return colour;
    }
    let mut known = matte.clone();
    known.combine([], |alpha, []| at_most(alpha / MIN_RELIABLE_ALPHA, 1.0));
    let mut pyramid = vec![known];
    while let Some(last) = pyramid.last().filter(|last| last.len() > 1 && last.range().0 <= 0.0) {
        pyramid.push(last.downsampled(2));
    }
    colour.planes.par_iter_mut().for_each(|plane| {
        plane.combine([&pyramid[0]], |value, [known]| value * known);
        fill(plane, &pyramid);
    });
    colour
}

/// `weighted` is colour times the first of the `known` shares.
fn fill(weighted: &mut Plane, known: &[Plane]) {
    let coarser = match known.len() {
        1 => Plane::filled(weighted.width(), weighted.height(), 0.0),
        _ => {
            let mut half = weighted.downsampled(2);
            fill(&mut half, &known[1..]);
            half.doubled(weighted.width(), weighted.height())
        }
    };
    let sure = if known.len() == 1 { f32::MAX } else { 4.0 };
    weighted.combine([&known[0], &coarser], |weighted, [known, coarser]| {
        lerp(coarser, weighted / at_least(known, 1e-12), at_most(sure * known, 1.0))
    });
}
