//! Linear filters on planes. Edges are mirrored.

use super::Rect;
use super::plane::{Plane, for_each_run};
use crate::maths::buffer::{Buffer, LINE};
use crate::maths::reflect;
use crate::maths::rows::{weighted_sum, weighted_sums};

/// Rows that are filtered at a time, and stay in the cache.
const BAND: usize = 48;
/// What a low-rank kernel may leave out, as a sum of absolute weights. The errors have both signs,
/// so even a step from black to white changes by far less.
const TOLERANCE: f32 = 0.03;

/// Weights that sum to 1, out to three standard deviations.
pub fn gaussian(sigma: f32) -> Vec<f32> {
    let radius = (3.0 * sigma).ceil() as isize;
    let bell = (-radius..=radius).map(|x| (-0.5 * (x as f32 / sigma.max(1e-3)).powi(2)).exp());
    let total: f32 = bell.clone().sum();
    bell.map(|weight| weight / total).collect()
}

/// The weights along one axis that are not zero, each after its place.
type SparseTaps = Vec<(usize, f32)>;

fn taps(weights: &[f32]) -> SparseTaps {
    weights.iter().copied().enumerate().filter(|(_, weight)| *weight != 0.0).collect()
}

/// A square kernel of odd side, as a sum of separable terms.
pub struct Kernel {
    radius: usize,
    /// Each term's taps down the columns, and along the rows.
    terms: Vec<(SparseTaps, SparseTaps)>,
}

impl Kernel {
    /// The same odd number of weights down the columns and along the rows.
    pub fn separable(weights: &[f32]) -> Self {
        Self { radius: weights.len() / 2, terms: vec![(taps(weights), taps(weights))] }
    }

    /// A term for each row. Zeros cost nothing.
    pub fn exact(weights: &Plane) -> Self {
        let term = |y: usize| (vec![(y, 1.0)], taps(weights.row(y)));
        Self { radius: weights.width() / 2, terms: (0..weights.height()).map(term).collect() }
    }

    /// For `weights` that sum to 1: a few terms that come within [`TOLERANCE`], as they do for
    /// any round blur, or else the exact kernel if that is less work.
    pub fn low_rank(weights: &Plane) -> Self {
        let side = weights.width();
        let (mut rest, mut terms, mut total) = (weights.to_vec(), Vec::new(), 0.0);
        for _ in 0..taps(weights).len() / (2 * side + 4) {
            let [down, across] = take_largest_term(&mut rest, side);
            total += down.iter().sum::<f32>() * across.iter().sum::<f32>();
            terms.push((taps(&down), taps(&across)));
            if rest.iter().map(|weight| weight.abs()).sum::<f32>() < TOLERANCE {
                let across = terms.iter_mut().flat_map(|(_, across)| across);
                across.for_each(|(_, weight)| *weight /= total);
                return Self { radius: side / 2, terms };
            }
        }
        Self::exact(weights)
    }

    pub fn radius(&self) -> usize {
        self.radius
    }

    /// The filtered `plane`, over a `part` of it.
    pub fn apply(&self, plane: &Plane, part: Rect) -> Plane {
        let (mut result, radius) = (Plane::scratch(part.width, part.height), self.radius);
        for_each_run(&mut result, BAND * part.width.max(1), &|index, out| {
            let band = Rect { y: part.y + index * BAND, height: out.len() / part.width, ..part };
            let read = band.grown(radius, 1, plane.bounds());
            if (read.width, read.height) == (band.width + 2 * radius, band.height + 2 * radius) {
                self.apply_within(plane, read, out);
            } else {
                let (padded, read) = mirrored(plane, band, radius);
                self.apply_within(&padded, read, out);
            }
        });
        result
    }

    /// Writes the samples whose taps all lie in the part of `plane` that is `read`.
    fn apply_within(&self, plane: &Plane, read: Rect, out: &mut [f32]) {
        let (stride, source) = (plane.width(), &plane[read.y * plane.width()..]);
        let len = (read.height - 2 * self.radius - 1) * stride + read.right();
        // Down the columns, all rows are one long run.
        let filter_columns = |down: &SparseTaps| {
            let terms = down.iter().map(|&(y, weight)| (&source[y * stride..], weight));
            let mut filtered = Buffer::scratch(len);
            weighted_sum(&terms.collect::<Vec<_>>(), &mut filtered);
            filtered
        };
        let columns: Vec<_> = (self.terms.iter())
            .map(|(down, _)| (down.len() != 1).then(|| filter_columns(down)))
            .collect();
        let mut terms = Vec::new();
        for ((down, across), columns) in self.terms.iter().zip(&columns) {
            let (rows, gain) = match columns {
                Some(filtered) => (&filtered[..], 1.0),
                None => (&source[down[0].0 * stride..], down[0].1),
            };
            terms.extend(across.iter().map(|&(x, weight)| (&rows[read.x + x..], gain * weight)));
        }
        weighted_sums(&terms, stride, out, read.width - 2 * self.radius);
    }
}

/// Subtracts the nearest product of a column and a row from a square, by power iteration.
fn take_largest_term(square: &mut [f32], side: usize) -> [Vec<f32>; 2] {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let strongest = square.chunks(side).max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
    let (mut down, mut across) = (Vec::new(), strongest.unwrap_or_default().to_vec());
    for _ in 0..4 {
        down = square.chunks(side).map(|row| dot(row, &across)).collect();
        let length = dot(&down, &down).sqrt().max(1e-20);
        down.iter_mut().for_each(|weight| *weight /= length);
        weighted_sum(&square.chunks(side).zip(down.clone()).collect::<Vec<_>>(), &mut across);
    }
    for (row, down) in square.chunks_mut(side).zip(&down) {
        row.iter_mut().zip(&across).for_each(|(weight, across)| *weight -= down * across);
    }
    [down, across]
}

/// A copy of a `part` of `plane` with a `margin` around it, and where the two lie in that copy.
/// The part's rows begin on cache lines, so a tap straight above or below is one load and not two.
fn mirrored(plane: &Plane, part: Rect, margin: usize) -> (Plane, Rect) {
    let place = |at: usize, len: usize| reflect(at as isize - margin as isize, len);
    let (width, height) = (part.width + 2 * margin, part.height + 2 * margin);
    let whole = Rect { x: margin.next_multiple_of(LINE) - margin, y: 0, width, height };
    let columns = part.grown(margin, 1, plane.bounds()).columns();
    let inside = columns.start + margin - part.x..columns.end + margin - part.x;
    let outside = (0..inside.start).chain(inside.end..width);
    let outside: Vec<_> = outside.map(|x| (x, place(part.x + x, plane.width()))).collect();
    let mut padded = Plane::scratch(whole.right().next_multiple_of(LINE), height);
    for y in 0..height {
        let source = plane.row(place(part.y + y, plane.height()));
        let row = &mut padded.row_mut(y)[whole.columns()];
        row[inside.clone()].copy_from_slice(&source[columns.clone()]);
        outside.iter().for_each(|&(x, from)| row[x] = source[from]);
    }
    (padded, whole)
}

impl Plane {
    /// Filters down the columns and along the rows with the same odd number of weights.
    pub fn filtered(&self, weights: &[f32]) -> Self {
        Kernel::separable(weights).apply(self, self.bounds())
    }

    pub fn blurred(&self, sigma: f32) -> Self {
        self.filtered(&gaussian(sigma))
    }

    /// The mean over a square of side `2 * radius + 1`.
    pub fn box_blurred(&self, radius: usize) -> Self {
        self.filtered(&vec![1.0 / (2 * radius + 1) as f32; 2 * radius + 1])
    }

    /// Central differences across and down. They are zero at the edges.
    pub fn gradients(&self) -> [Self; 2] {
        let (width, height) = (self.width(), self.height());
        [(1, width), (width, height)].map(|(step, len)| {
            let mut slopes = Self::filled(width, height, 0.0);
            if len > 2 {
                let terms = [(&self[2 * step..], 0.5), (&self[..], -0.5)];
                weighted_sum(&terms, &mut slopes[step..self.len() - step]);
            }
            // Across, the ends of each row have been taken from two rows.
            for row in slopes.chunks_mut(width).filter(|_| step == 1 && width > 1) {
                (row[0], row[width - 1]) = (0.0, 0.0);
            }
            slopes
        })
    }

    /// The sum of the second differences across and down, each over `lag` samples.
    pub fn laplacian(&self, lag: usize) -> Self {
        let mut kernel = Self::filled(2 * lag + 1, 2 * lag + 1, 0.0);
        for (x, y, weight) in [(1, 0, 1.0), (0, 1, 1.0), (1, 1, -4.0), (2, 1, 1.0), (1, 2, 1.0)] {
            kernel.row_mut(y * lag)[x * lag] = weight;
        }
        self.convolved(&kernel)
    }

    /// Filters with a square kernel of odd side. Its zeros cost nothing.
    pub fn convolved(&self, kernel: &Self) -> Self {
        Kernel::exact(kernel).apply(self, self.bounds())
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn filters_match_plain_loops_at_any_size() {
        let mut rng = StdRng::seed_from_u64(3);
        let weights = gaussian(0.9);
        let kernel = Plane::from_fn(7, 7, |x, y| weights[x] * weights[y]);
        for (width, height) in [(1, 1), (2, 9), (17, 3), (131, 8)] {
            let plane = Plane::from_fn(width, height, |_, _| rng.random());
            let at = |x: usize, y: usize| {
                plane.row(reflect(y as isize - 3, height))[reflect(x as isize - 3, width)]
            };
            let wanted = Plane::from_fn(width, height, |x, y| {
                (0..49).map(|n| kernel[n] * at(x + n % 7, y + n / 7)).sum()
            });
            let low_rank = Kernel::low_rank(&kernel).apply(&plane, plane.bounds());
            for got in [plane.filtered(&weights), plane.convolved(&kernel), low_rank] {
                assert!(got.iter().zip(wanted.iter()).all(|(a, b)| (a - b).abs() < 1e-5));
            }
        }
    }

    #[test]
    fn a_low_rank_kernel_is_less_work_and_moves_a_step_by_under_two_codes_in_any_part() {
        let step = Plane::from_fn(90, 120, |x, y| f32::from(x + y / 3 > 60));
        for (stretch, skew) in [(1.0, 0.0), (3.0, 0.0), (1.5, 0.6)] {
            let mut weights = Plane::from_fn(25, 25, |x, y| {
                let [x, y] = [x, y].map(|at| at as f32 - 12.0);
                (-(x * x + stretch * y * y + skew * x * y) / 25.0).exp()
            });
            let total = weights.sum();
            weights.combine([], |weight, []| weight / total);
            let kernel = Kernel::low_rank(&weights);
            assert!(kernel.terms.len() <= 3);
            for part in
                [step.bounds(), Rect::spanning(20..75, 13..100), Rect::spanning(50..90, 3..9)]
            {
                let (got, wanted) =
                    (kernel.apply(&step, part), step.convolved(&weights).crop(part));
                assert!(got.iter().zip(wanted.iter()).all(|(a, b)| (a - b).abs() < 2.0 / 255.0));
            }
        }
    }
}
