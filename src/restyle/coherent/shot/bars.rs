//! Black bars, which are no part of the picture.

use std::ops::Range;

use crate::picture::{Plane, Rect};
use crate::restyle::coherent::Source;

/// The brightest luma in a bar, with room for noise and compression.
const BLACK: f32 = 0.04;
/// A bar ends at a straight edge, where a night sky fades. This much of the line a few pixels
/// further in must be clearly brighter than black.
const LIT_SHARE: f32 = 0.35;
const INSET: usize = 2;

/// The part of `source` between its bars. They are first sought in some `rows`, which are spread
/// evenly. Bars that were there `before` stay for as long as they are black.
pub fn active_area(source: &Source, rows: &[usize], before: Option<Rect>) -> Rect {
    let bounds = source.bounds;
    let row = |y: usize| source.read(Rect { y, height: 1, ..bounds }).colour.luma();
    let lines =
        Plane::from_rows(bounds.width, rows.len(), |at, out| out.copy_from_slice(&row(rows[at])));
    let lit = |line: &usize| lines.row(*line).iter().any(|&luma| luma > BLACK);
    let (Some(first), Some(last)) = ((0..rows.len()).find(lit), (0..rows.len()).rfind(lit)) else {
        return before.unwrap_or(bounds);
    };
    let column = |x: usize| (first..=last).map(|line| lines.row(line)[x - bounds.x]).collect();
    // The lines that have been read leave only a few rows to search.
    let top = if first == 0 { bounds.y } else { rows[first - 1] };
    let bottom = rows.get(last + 1).copied().unwrap_or(bounds.bottom());
    Rect::spanning(
        between_bars(bounds.columns(), bounds.columns(), before.map(Rect::columns), column),
        between_bars(bounds.rows(), top..bottom, before.map(Rect::rows), |y| row(y).to_vec()),
    )
}

/// Whether the bars around `picture` are still black beside it. Those at its sides are checked on
/// these `rows`.
pub fn still_surround(source: &Source, rows: &[usize], picture: Rect) -> bool {
    let beside = |range: Range<usize>| range.start.checked_sub(1).into_iter().chain([range.end]);
    let across = beside(picture.rows()).map(|y| Rect { y, height: 1, ..picture });
    let down = beside(picture.columns())
        .flat_map(|x| rows.iter().map(move |&y| Rect { x, y, width: 1, height: 1 }));
    let mut lines = across.chain(down).filter(|line| line.overlaps(source.bounds));
    lines.all(|line| source.read(line).colour.luma().range().1 <= BLACK)
}

/// Along one axis. All lines of `whole` that are not `searched` are black.
fn between_bars(
    whole: Range<usize>,
    mut searched: Range<usize>,
    before: Option<Range<usize>>,
    line: impl Fn(usize) -> Vec<f32>,
) -> Range<usize> {
    let lit = |at: &usize| line(*at).iter().any(|&luma| luma > BLACK);
    let Some(first) = searched.find(lit) else { return whole };
    let last = searched.rfind(lit).unwrap_or(first);
    let is_edge = |at: usize| {
        let line = line(at.clamp(first, last));
        let bright = line.iter().filter(|&&luma| luma > 2.0 * BLACK).count();
        bright as f32 > LIT_SHARE * line.len() as f32
    };
    let black = [first - whole.start, whole.end - 1 - last];
    let inside = [first + INSET, last.saturating_sub(INSET)];
    let found =
        [0, 1].map(|side| if black[side] > 0 && is_edge(inside[side]) { black[side] } else { 0 });
    let before =
        before.map_or([0; 2], |before| [before.start - whole.start, whole.end - before.end]);
    // One bar vouches for its fellow, against which the picture may be dark.
    let bars = [0, 1].map(|side| black[side].min(found[0].max(found[1]).max(before[side])));
    whole.start + bars[0]..whole.end - bars[1]
}
