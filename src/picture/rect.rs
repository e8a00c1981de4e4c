//! Rectangles of pixels.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

impl Rect {
    pub fn sized(width: usize, height: usize) -> Self {
        Self::spanning(0..width, 0..height)
    }

    pub fn spanning(columns: Range<usize>, rows: Range<usize>) -> Self {
        Self { x: columns.start, y: rows.start, width: columns.len(), height: rows.len() }
    }

    pub fn right(self) -> usize {
        self.x + self.width
    }

    pub fn bottom(self) -> usize {
        self.y + self.height
    }

    pub fn columns(self) -> Range<usize> {
        self.x..self.right()
    }

    pub fn rows(self) -> Range<usize> {
        self.y..self.bottom()
    }

    pub fn area(self) -> usize {
        self.width * self.height
    }

    pub fn is_empty(self) -> bool {
        self.area() == 0
    }

    pub fn intersection(self, other: Self) -> Self {
        Self::spanning(
            self.x.max(other.x)..self.right().min(other.right()),
            self.y.max(other.y)..self.bottom().min(other.bottom()),
        )
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.intersection(other).is_empty()
    }

    pub fn union(self, other: Self) -> Self {
        Self::spanning(
            self.x.min(other.x)..self.right().max(other.right()),
            self.y.min(other.y)..self.bottom().max(other.bottom()),
        )
    }

    /// Grown by `margin` on each side and out to multiples of `grid`, but kept within `bounds`.
    pub fn grown(self, margin: usize, grid: usize, bounds: Self) -> Self {
        let grow = |range: Range<usize>| {
            range.start.saturating_sub(margin) / grid * grid
                ..(range.end + margin).next_multiple_of(grid)
        };
        Self::spanning(grow(self.columns()), grow(self.rows())).intersection(bounds)
    }

    /// The same pixels, counted from the corner of `outer`, which contains them.
    pub fn within(self, outer: Self) -> Self {
        Self { x: self.x - outer.x, y: self.y - outer.y, ..self }
    }

    /// The corners of boxes of one size that reach from edge to edge, at most `step` apart.
    pub fn lattice(self, size: (usize, usize), step: f32) -> impl Iterator<Item = (usize, usize)> {
        let places = move |start: usize, len: usize, side: usize| {
            let room = len.checked_sub(side);
            let gaps = (room.unwrap_or(0) as f32 / step).ceil() as usize;
            let place = move |index| Some(start + room? * index / gaps.max(1));
            (0..=gaps).filter_map(place)
        };
        let across: Vec<_> = places(self.x, self.width, size.0).collect();
        let down = places(self.y, self.height, size.1);
        down.flat_map(move |y| across.clone().into_iter().map(move |x| (x, y)))
    }

    /// Cut into tiles of at most this size, row by row.
    pub fn tiles(self, width: usize, height: usize) -> impl Iterator<Item = Self> {
        self.rows().step_by(height).flat_map(move |y| {
            let tile = move |x| Self { x, y, width, height }.intersection(self);
            self.columns().step_by(width).map(tile)
        })
    }
}
