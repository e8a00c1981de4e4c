//! Where a new tooth may show: near the old ones, and in the gaps between them. So none is drawn
//! in a dark corner, or on the tongue.

use crate::face::{CELL, extremes};
use crate::maths::{at_least, at_most, smoothstep};
use crate::picture::Plane;
use crate::teeth::arch::Arch;
use crate::teeth::fit::Projection;

/// The probabilities at which a cell begins to count as an old tooth, and does so in full.
const CERTAINTY: (f32, f32) = (0.42, 0.88);
/// The heights of old enamel in a column, in cells, at which an arch begins to show, and does.
const SHOWING: (f32, f32) = (0.2, 0.9);
/// A new tooth shows as far from the old ones as a blur of this many millimetres keeps these shares.
const NEAR: f32 = 1.2;
const NEAR_SHARES: (f32, f32) = (0.02, 0.12);
/// Cells from the last point on an arch's biting edge to its end.
const OVERHANG: f32 = 3.0;

/// From 0 to 1 in each cell. The new teeth are `longer` than the old `enamel` by some millimetres.
pub fn presence(enamel: &Plane, (arch, projection): (&Arch, Projection), longer: f32) -> Plane {
    let mut certain = enamel.clone();
    certain.combine([], |probability, []| smoothstep(probability, CERTAINTY.0, CERTAINTY.1));
    let mut showing = certain.column_sums().blurred(1.0);
    showing.combine([], |height, []| smoothstep(height, SHOWING.0, SHOWING.1));
    let spanned = without_dips(&showing);
    showing.combine([&spanned], |showing, [spanned]| spanned - showing);
    let gaps = showing.blurred(2.0);

    // A lab's design may be of the front teeth alone. The others then stay as they are.
    let (first, last) = extremes(arch.edges.iter().map(|point| projection.cell(*point)));
    let limits = Plane::from_fn(enamel.width(), 1, |x, _| {
        let beyond = (first.x - x as f32).max(x as f32 + 1.0 - last.x);
        spanned[x] * smoothstep(beyond, OVERHANG + 1.0, OVERHANG - 1.0)
    });
    let mut presence = certain.blurred((NEAR + 0.5 * longer.max(0.0)) / CELL);
    for row in presence.chunks_mut(enamel.width()) {
        for ((value, gap), limit) in row.iter_mut().zip(gaps.iter()).zip(limits.iter()) {
            *value = limit * smoothstep(*value + 0.3 * gap, NEAR_SHARES.0, NEAR_SHARES.1);
        }
    }
    presence
}

/// Fills each dip in a row of cells that is at most two teeth wide (a morphological closing).
/// So a missing tooth or a dark one gets a new one, and a tongue between two teeth does not.
pub fn without_dips(row: &Plane) -> Plane {
    const RADIUS: usize = (9.0 / CELL) as usize;
    let spread = |row: &Plane, pick: fn(f32, f32) -> f32| {
        let around = |x: usize| &row[x.saturating_sub(RADIUS)..row.len().min(x + RADIUS + 1)];
        Plane::from_fn(row.len(), 1, |x, _| around(x).iter().copied().fold(row[x], pick))
    };
    spread(&spread(row, at_least), at_most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_of_two_teeth_is_filled_and_one_as_wide_as_a_tongue_is_not() {
        for (millimetres, is_filled) in [(8.5, true), (17.0, true), (25.0, false)] {
            let from_middle = |x: usize| (x as f32 - 55.5).abs() * CELL;
            let teeth = |gap: f32| {
                Plane::from_fn(112, 1, |x, _| {
                    f32::from((gap / 2.0..25.0).contains(&from_middle(x)))
                })
            };
            assert!(
                without_dips(&teeth(millimetres))
                    == teeth(if is_filled { 0.0 } else { millimetres })
            );
        }
    }
}
