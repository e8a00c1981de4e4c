//! Where a new tooth may show: near the old ones, and in the gaps between them. So none is drawn
//! in a dark corner, or on the tongue.

use crate::face::{CELL, extremes};
use crate::maths::smoothstep;
use crate::picture::Plane;
use crate::teeth::arch::Arch;
use crate::teeth::fit::View;

/// The probabilities at which a cell begins to count as an old tooth, and does so in full.
const CERTAINTY: (f32, f32) = (0.3, 0.8);
/// The heights of old enamel in a column, in cells, at which an arch begins to show, and does.
const SHOWING: (f32, f32) = (0.2, 0.9);
/// A new tooth shows as far from the old ones as a blur of this many millimetres keeps these shares.
const NEAR: f32 = 1.2;
const NEAR_SHARES: (f32, f32) = (0.02, 0.12);
/// Cells from the last point on an arch's biting edge to its end.
const OVERHANG: f32 = 3.0;

/// From 0 to 1 in each cell. The new teeth are `longer` than the old `enamel` by some millimetres.
pub fn presence(enamel: &Plane, (arch, view): (&Arch, View), longer: f32) -> Plane {
    let mut certain = enamel.clone();
    certain.combine([], |probability, []| smoothstep(probability, CERTAINTY.0, CERTAINTY.1));
    let mut showing = certain.column_sums().blurred(1.0);
    showing.combine([], |height, []| smoothstep(height, SHOWING.0, SHOWING.1));
    let spanned = without_dips(showing.clone());
    showing.combine([&spanned], |showing, [spanned]| spanned - showing);
    let gaps = showing.blurred(2.0);

    // A lab's design may be of the front teeth alone. The others then stay as they are.
    let (first, last) = extremes(arch.edges.iter().map(|point| view.cell(*point)));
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

/// A row that only rises to its peak and then falls. So a gap or a dark tooth gets a new one.
pub fn without_dips(mut row: Plane) -> Plane {
    let (mut from_left, mut peak) = (row.clone(), 0.0_f32);
    for value in from_left.iter_mut() {
        peak = peak.max(*value);
        *value = peak;
    }
    peak = 0.0;
    for (value, from_left) in row.iter_mut().zip(from_left.iter()).rev() {
        peak = peak.max(*value);
        *value = peak.min(*from_left);
    }
    row
}
