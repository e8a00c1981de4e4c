//! Lays a picture on a quadrilateral, in perspective.

use std::ops::Range;

use glam::{DMat3, DVec2, DVec3};
use rayon::prelude::*;

use super::Field;
use crate::maths::buffer::LINE;
use crate::maths::simd::*;
use crate::picture::{Plane, Rect, Sampler};

/// The size of the pieces that are warped by themselves, so that each reads little of the source.
const TILE: (usize, usize) = (128, 32);

type Point = [f64; 2];

/// The corners of a convex quadrilateral. Anticlockwise, it mirrors the picture.
#[derive(Clone, Copy, PartialEq)]
pub struct Quad([Point; 4]);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum QuadError {
    #[error("the corners cross or bend inwards; give them clockwise from the top left")]
    Crossed,
    #[error("three of the corners lie on one line")]
    Flat,
}

impl Quad {
    /// The largest coordinate.
    pub const LIMIT: f64 = 1e6;

    pub fn new(numbers: [f64; 8]) -> Result<Self, QuadError> {
        let quad =
            Self(std::array::from_fn(|corner| [numbers[2 * corner], numbers[2 * corner + 1]]));
        let turns = [0, 1, 2, 3].map(|corner| quad.turn(corner));
        if turns.iter().any(|&turn| turn > 0.0) && turns.iter().any(|&turn| turn < 0.0) {
            return Err(QuadError::Crossed);
        }
        if turns.iter().all(|turn| turn.abs() > 1e-6) { Ok(quad) } else { Err(QuadError::Flat) }
    }

    /// The reverse of [`Self::as_box`].
    pub(super) fn of_box(spans: [(i64, usize); 2]) -> Self {
        let [[left, right], [top, bottom]] =
            spans.map(|(start, len)| [start as f64, start as f64 + len as f64]);
        Self([[left, top], [right, top], [right, bottom], [left, bottom]])
    }

    fn side(&self, from: usize) -> Point {
        let (from, to) = (self.0[from % 4], self.0[(from + 1) % 4]);
        [to[0] - from[0], to[1] - from[1]]
    }

    /// Positive where the side from `corner` turns clockwise into the next.
    fn turn(&self, corner: usize) -> f64 {
        cross(self.side(corner), self.side(corner + 1))
    }

    /// The position and the length across and down, if it is an upright box of whole pixels.
    pub(super) fn as_box(&self) -> Option<[(i64, usize); 2]> {
        let [[left, top], _, [right, bottom], _] = self.0;
        let is_box = self.0 == [[left, top], [right, top], [right, bottom], [left, bottom]]
            && self.0.as_flattened().iter().all(|number| number.fract() == 0.0);
        let spans = [(left, right), (top, bottom)];
        (is_box && left < right && top < bottom)
            .then(|| spans.map(|(start, end)| (start as i64, (end - start) as usize)))
    }

    /// From the unit square (Heckbert, Fundamentals of Texture Mapping, section 2.2.3).
    fn homography(&self) -> DMat3 {
        let [a, b, c, d] = self.0;
        let towards = |point: Point| [point[0] - c[0], point[1] - c[1]];
        let skew = [0, 1].map(|axis| a[axis] - b[axis] + c[axis] - d[axis]);
        let area = cross(towards(b), towards(d));
        let (g, h) = (cross(skew, towards(d)) / area, cross(towards(b), skew) / area);
        let row =
            |axis: usize| [b[axis] * (1.0 + g) - a[axis], d[axis] * (1.0 + h) - a[axis], a[axis]];
        DMat3::from_cols_array_2d(&[row(0), row(1), [g, h, 1.0]]).transpose()
    }
}

fn cross(a: Point, b: Point) -> f64 {
    a[0] * b[1] - a[1] * b[0]
}

/// From a pixel's column and row in a field to its middle in the whole frame.
fn pixel_centres(field: Field) -> DMat3 {
    let (first, step) = field.rows();
    DMat3::from_translation(DVec2::new(0.5, first as f64 + 0.5))
        * DMat3::from_scale(DVec2::new(1.0, step as f64))
}

/// The box, within `bounds`, of the pixels that lie within `margin` of the hull of `points`.
fn around(points: impl Iterator<Item = Point> + Clone, margin: Point, bounds: Rect) -> Rect {
    let [columns, rows] = [0, 1].map(|axis| {
        let values = points.clone().map(|point| point[axis]);
        let (low, high) =
            (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        (low - margin[axis]).ceil() as usize..(high + margin[axis] + 1.0) as usize
    });
    Rect::spanning(columns, rows).intersection(bounds)
}

#[derive(Clone, PartialEq)]
pub(super) struct Warp {
    /// Both homographies work on the columns and rows of the two fields.
    to_source: DMat3,
    to_frame: DMat3,
    /// For each side, the distance inside it in pixels.
    edges: [DVec3; 4],
    source: Rect,
    /// The top left and the bottom right of the source's picture, in the pixels of its field.
    extent: [Point; 2],
    pub bounds: Rect,
}

/// The part of the source that each pixel of a tile shows. Pairs go across, and then down.
struct Footprints {
    centres: [Plane; 2],
    /// Those of the triangular filter. It widens when downscaling, so that nothing aliases.
    radii: [Plane; 2],
    /// The share of each pixel that lies inside the quadrilateral.
    coverage: Plane,
    /// For each row, the columns that hold all of its coverage.
    spans: Vec<Range<usize>>,
    /// The part of the source that they read.
    window: Rect,
}

impl Warp {
    /// Each of `source` and `frame` is the size of a whole frame, and the field of it to work on.
    pub fn new(quad: Quad, source: ([usize; 2], Field), frame: ([usize; 2], Field)) -> Self {
        let pixels = |([width, height], field): ([usize; 2], Field)| {
            let (first, step) = field.rows();
            Rect::sized(width, (height - first).div_ceil(step))
        };
        let size = DVec2::from(source.0.map(|len| len as f64));
        let to_unit = DMat3::from_scale(size.recip()) * pixel_centres(source.1);
        let centres = pixel_centres(frame.1);
        let to_frame = centres.inverse() * quad.homography() * to_unit;
        let edges = [0, 1, 2, 3].map(|corner| {
            let (side, [x, y]) = (quad.side(corner), quad.0[corner]);
            let [dx, dy] = side.map(|len| len / side[0].hypot(side[1]) * quad.turn(0).signum());
            centres.transpose() * DVec3::new(-dy, dx, dy * x - dx * y)
        });
        let corners = quad.0.map(|corner| project(centres.inverse(), corner));
        Self {
            to_source: to_frame.inverse(),
            to_frame,
            edges,
            source: pixels(source),
            extent: [[0.0; 2], [1.0; 2]].map(|corner| project(to_unit.inverse(), corner)),
            bounds: around(corners.into_iter(), [0.499; 2], pixels(frame)),
        }
    }

    /// From the frame to the source, with whole numbers at the pixels' edges and not their middles.
    pub fn between_edges(&self) -> [[f32; 3]; 3] {
        let shift = pixel_centres(Field::Whole);
        let corner = DVec2::from(project(self.to_frame, self.extent[0])).extend(1.0);
        let homography = shift * self.to_source * shift.inverse() / (self.to_source * corner).z;
        homography.transpose().as_mat3().to_cols_array_2d()
    }

    /// The frame's pixels that depend on `part` of the source.
    pub fn reach(&self, part: Rect) -> Rect {
        let [least, most] = self.extent;
        let columns = [(part.x as f64 - 1.0).max(least[0]), (part.right() as f64).min(most[0])];
        let rows = [(part.y as f64 - 1.0).max(least[1]), (part.bottom() as f64).min(most[1])];
        let corners =
            [0, 1, 2, 3].map(|at| project(self.to_frame, [columns[at % 2], rows[at / 2]]));
        around(corners.into_iter(), [1.5; 2], self.bounds)
    }

    #[inline(always)]
    fn footprints<S: Simd>(&self, simd: S, tile: Rect) -> Footprints {
        let plane = || Plane::scratch(tile.width.next_multiple_of(LINE), tile.height);
        let (mut centres, mut radii) = ([plane(), plane()], [plane(), plane()]);
        let (mut coverage, mut spans) = (plane(), Vec::with_capacity(tile.height));
        let (mut low, mut high) = ([splat(simd, f32::MAX); 2], [splat(simd, 0.0); 2]);
        let lens = [self.source.width, self.source.height].map(|len| len as f32);
        let rows = [0, 1, 2].map(|row| self.to_source.row(row));
        let slopes = rows.map(|row| row.as_vec3().to_array());
        for y in 0..tile.height {
            // Single precision is enough for the short way from the start of the tile's row.
            let start = DVec3::new(tile.x as f64, (tile.y + y) as f64, 1.0);
            let line = |row: DVec3| [row.x as f32, row.dot(start) as f32];
            let (edges, to_source) = (self.edges.map(line), rows.map(line));
            let mut span = 0..0;
            for at in (0..tile.width).step_by(lanes::<S>()) {
                let x = Floats::<S>::from_fn(simd, |lane| lane as f32) + at as f32;
                let mut inside = [x; 4];
                for (inside, [slope, start]) in inside.iter_mut().zip(edges) {
                    *inside = x.mul_add(slope, start + 0.5).max(0.0).min(1.0);
                }
                let [a, b, c, d] = inside;
                let share = (a + c - 1.0).max(0.0) * (b + d - 1.0).max(0.0);
                store::<S>(share, coverage.row_mut(y), at);
                let is_covered = share.simd_gt(0.0) & x.simd_lt(tile.width as f32);
                let bits = is_covered.to_bitmask();
                if bits != 0 {
                    let first = if span.is_empty() {
                        at + bits.trailing_zeros() as usize
                    } else {
                        span.start
                    };
                    span = first..at + bits.ilog2() as usize + 1;
                }
                let scale = splat(simd, 1.0) / x.mul_add(to_source[2][0], to_source[2][1]);
                for axis in 0..2 {
                    let place = x.mul_add(to_source[axis][0], to_source[axis][1]) * scale;
                    let dx = place.mul_add(-slopes[2][0], slopes[axis][0]) * scale;
                    let dy = place.mul_add(-slopes[2][1], slopes[axis][1]) * scale;
                    // On the horizon these are NaN.
                    let centre = clamped(simd, place, 0.0, lens[axis] - 1.0);
                    let radius = clamped(simd, dx.mul_add(dx, dy * dy).sqrt(), 1.0, lens[axis]);
                    low[axis] = is_covered.select(low[axis].min(centre - radius), low[axis]);
                    high[axis] = is_covered.select(high[axis].max(centre + radius), high[axis]);
                    store::<S>(centre, centres[axis].row_mut(y), at);
                    store::<S>(radius, radii[axis].row_mut(y), at);
                }
            }
            spans.push(span);
        }
        let columns = low[0].reduce_min() as usize..high[0].reduce_max() as usize + 1;
        let rows = low[1].reduce_min() as usize..high[1].reduce_max() as usize + 1;
        let window = Rect::spanning(columns, rows).intersection(self.source);
        Footprints { centres, radii, coverage, spans, window }
    }

    /// `area` of the frame, times the share of each pixel that is covered. `read` gives any part
    /// of the source.
    pub fn apply<const N: usize>(
        &self,
        area: Rect,
        read: &(dyn Fn(Rect) -> [Plane; N] + Sync),
    ) -> [Plane; N] {
        let tiles: Vec<_> = area.tiles(TILE.0, TILE.1).collect();
        let least = TILE.1.div_ceil(area.height.max(1));
        let parts: Vec<_> =
            tiles.par_iter().with_min_len(least).map(|&tile| self.tile(tile, read)).collect();
        std::array::from_fn(|channel| {
            let mut whole = Plane::scratch(area.width, area.height);
            tiles
                .iter()
                .zip(&parts)
                .for_each(|(&tile, part)| whole.paste(area, &part[channel], tile));
            whole
        })
    }

    fn tile<const N: usize>(&self, tile: Rect, read: &dyn Fn(Rect) -> [Plane; N]) -> [Plane; N] {
        let mut out = std::array::from_fn(|_| Plane::filled(tile.width, tile.height, 0.0));
        let Footprints { mut centres, radii, coverage, spans, window } =
            dispatch!(level(), simd => self.footprints(simd, tile));
        if window.is_empty() {
            return out;
        }
        for (centres, start) in centres.iter_mut().zip([window.x as f32, window.y as f32]) {
            centres.combine([], move |centre, []| centre - start);
        }
        let source = read(window);
        let sampler = Sampler::new(source.each_ref());
        for (y, span) in spans.into_iter().enumerate() {
            let part = |plane| &Plane::row(plane, y)[span.clone()];
            let mut rows =
                out.each_mut().map(|plane: &mut Plane| &mut plane.row_mut(y)[span.clone()]);
            let (centres, radii) = (centres.each_ref().map(part), radii.each_ref().map(part));
            sampler.filter(centres, radii, rows.each_mut().map(|row| &mut **row));
            let shares = part(&coverage);
            vectorised!(for row in rows {
                row.iter_mut().zip(shares).for_each(|(value, share)| *value *= share);
            });
        }
        out
    }
}

fn project(homography: DMat3, point: Point) -> Point {
    let place = homography * DVec2::from(point).extend(1.0);
    (place.truncate() / place.z).into()
}
