//! Finds the separate things in a frame, and follows each from one frame to the next.

use std::collections::BTreeMap;

use super::Rect;

/// The side of the squares that coverage is noted in.
pub const CELL: usize = 16;
/// Each region has a fixed cost, so confetti must not be thousands of them.
const MAX_REGIONS: usize = 64;
const MAX_WAITING: usize = 4;

/// A box, in pixels, around each group of marked cells that touch. Many groups share boxes.
pub fn connected(mut cells: Vec<Vec<bool>>) -> Vec<Rect> {
    let grid = Rect::sized(cells.first().map_or(0, Vec::len), cells.len());
    let mut boxes = Vec::new();
    for top in grid.rows() {
        while let Some(left) = cells[top].iter().position(|&marked| marked) {
            let (mut group, mut pending) =
                (Rect::spanning(left..left + 1, top..top + 1), vec![(left, top)]);
            // A flood fill, a run of a row at a time.
            while let Some((x, y)) = pending.pop() {
                let row = &mut cells[y];
                if !row[x] {
                    continue;
                }
                let start = row[..x].iter().rposition(|marked| !marked).map_or(0, |gap| gap + 1);
                let end =
                    row[x..].iter().position(|marked| !marked).map_or(grid.width, |gap| x + gap);
                row[start..end].fill(false);
                let run = Rect::spanning(start..end, y..y + 1);
                group = group.union(run);
                let around = run.grown(1, 1, grid);
                for y in around.rows() {
                    let begins = |&x: &usize| cells[y][x] && (x == around.x || !cells[y][x - 1]);
                    pending.extend(around.columns().filter(begins).map(|x| (x, y)));
                }
            }
            boxes.push(Rect::spanning(
                group.x * CELL..group.right() * CELL,
                group.y * CELL..group.bottom() * CELL,
            ));
        }
    }
    thinned(boxes)
}

/// Joins the boxes that begin in one square of a grid, which is as fine as their number allows.
fn thinned(mut boxes: Vec<Rect>) -> Vec<Rect> {
    let mut side = CELL;
    while boxes.len() > MAX_REGIONS {
        side *= 2;
        let mut squares = BTreeMap::new();
        for next in boxes {
            let joined: &mut Rect = squares.entry((next.y / side, next.x / side)).or_insert(next);
            *joined = joined.union(next);
        }
        boxes = squares.into_values().collect();
    }
    boxes
}

/// Joins boxes until none overlap.
pub fn disjoint(boxes: impl IntoIterator<Item = Rect>) -> Vec<Rect> {
    let mut done: Vec<Rect> = Vec::new();
    for mut next in boxes.into_iter().filter(|next| !next.is_empty()) {
        while let Some(index) = done.iter().position(|other| other.overlaps(next)) {
            next = next.union(done.remove(index));
        }
        done.push(next);
    }
    done
}

/// What is remembered about each region of the frame before.
pub struct Tracks<T>(Vec<(Rect, T)>);

impl<T> Default for Tracks<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone + Default> Tracks<T> {
    /// Gives each of `areas` the memory of the region that it overlaps most, so both parts of
    /// one that splits remember it.
    /// Of the memories left over, those that are `worth_keeping` wait for their region to return.
    pub fn follow(
        &mut self,
        areas: &[Rect],
        worth_keeping: impl Fn(&T) -> bool,
    ) -> &mut [(Rect, T)] {
        let before = std::mem::take(&mut self.0);
        let alone = areas.len() == 1 && before.len() == 1;
        // The largest choose first, so the memories come out in order of size.
        let mut areas = areas.to_vec();
        areas.sort_by_key(|area| std::cmp::Reverse(area.area()));
        let mut is_taken = vec![false; before.len()];
        for &area in &areas {
            let shared = |index: &usize| before[*index].0.intersection(area).area();
            // Of equals, the one seen last.
            let best = (0..before.len()).rev().max_by_key(shared);
            let best = best.filter(|index| alone || shared(index) > 0);
            self.0.push((area, best.map(|index| before[index].1.clone()).unwrap_or_default()));
            best.into_iter().for_each(|index| is_taken[index] = true);
        }
        let left_over = before.into_iter().zip(is_taken).filter(|(_, is_taken)| !is_taken);
        let waiting = left_over.map(|(track, _)| track).filter(|(_, memory)| worth_keeping(memory));
        self.0.extend(waiting.take(MAX_WAITING));
        &mut self.0[..areas.len()]
    }

    /// The memory of the largest region that was seen last.
    pub fn first(&self) -> Option<&T> {
        self.0.first().map(|(_, memory)| memory)
    }
}
