//! Linear filters on planes. Edges are mirrored.

use super::plane::{Plane, for_each_run};
use crate::maths::buffer::Buffer;
use crate::maths::reflect;
use crate::maths::simd::*;

/// Rows that are padded at a time, and stay in the cache.
const BAND: usize = 40;

/// Weights that sum to 1, out to three standard deviations.
pub fn gaussian(sigma: f32) -> Vec<f32> {
    let radius = (3.0 * sigma).ceil() as isize;
    let bell = (-radius..=radius).map(|x| (-0.5 * (x as f32 / sigma.max(1e-3)).powi(2)).exp());
    let total: f32 = bell.clone().sum();
    bell.map(|weight| weight / total).collect()
}

/// Writes the weighted sum of some rows, each at least as long as `out`.
pub fn weighted_sum(terms: &[(&[f32], f32)], out: &mut [f32]) {
    dispatch!(level(), simd => sum_rows(simd, terms, out));
}

#[inline(always)]
fn sum_rows<S: Simd>(simd: S, terms: &[(&[f32], f32)], out: &mut [f32]) {
    const VECTORS: usize = 4;
    let block = VECTORS * lanes::<S>();
    if out.len() < block {
        for at in (0..out.len()).step_by(lanes::<S>()) {
            let mut sum = splat(simd, 0.0);
            for &(row, weight) in terms {
                sum = load_some(simd, row, at).mul_add(weight, sum);
            }
            store_some::<S>(sum, out, at);
        }
        return;
    }
    for at in (0..out.len()).step_by(block) {
        // The last block overlaps the one before.
        let at = at.min(out.len() - block);
        let mut sums = [splat(simd, 0.0); VECTORS];
        for &(row, weight) in terms {
            let row = &row[at..at + block];
            for (index, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, row, index * lanes::<S>()).mul_add(weight, *sum);
            }
        }
        for (index, &sum) in sums.iter().enumerate() {
            store::<S>(sum, out, at + index * lanes::<S>());
        }
    }
}

/// Fills the first and last `margin` samples of a row by mirroring those between.
fn mirror_margins(row: &mut [f32], margin: usize) {
    let len = row.len() - 2 * margin;
    for at in (0..margin).chain(margin + len..row.len()) {
        row[at] = row[margin + reflect(at as isize - margin as isize, len)];
    }
}

impl Plane {
    /// Filters down the columns and along the rows with the same odd number of weights.
    pub fn filtered(&self, weights: &[f32]) -> Self {
        let (radius, width) = (weights.len() / 2, self.width());
        Self::from_rows(width, self.height(), |y, out| {
            let row =
                |tap: usize| self.row(reflect((y + tap) as isize - radius as isize, self.height()));
            let mut terms: Vec<_> =
                weights.iter().enumerate().map(|(tap, &weight)| (row(tap), weight)).collect();
            let mut line = Buffer::scratch(width + 2 * radius);
            weighted_sum(&terms, &mut line[radius..radius + width]);
            mirror_margins(&mut line, radius);
            terms.iter_mut().enumerate().for_each(|(tap, term)| term.0 = &line[tap..]);
            weighted_sum(&terms, out);
        })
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

    /// Filters with a square kernel of odd side. Its zeros cost nothing.
    pub fn convolved(&self, kernel: &Self) -> Self {
        let (side, radius, width) = (kernel.width(), kernel.width() / 2, self.width());
        let stride = width + 2 * radius;
        let taps = kernel.iter().enumerate().filter(|(_, weight)| **weight != 0.0);
        let taps: Vec<_> =
            taps.map(|(index, &weight)| (index / side * stride + index % side, weight)).collect();
        let mut result = Self::scratch(width, self.height());
        for_each_run(&mut result, BAND * width, &|band, out| {
            let mut padded = Buffer::scratch((out.len() / width + 2 * radius) * stride);
            for (y, row) in (band * BAND..).zip(padded.chunks_mut(stride)) {
                let source = self.row(reflect(y as isize - radius as isize, self.height()));
                row[radius..radius + width].copy_from_slice(source);
                mirror_margins(row, radius);
            }
            let mut terms = Vec::with_capacity(taps.len());
            for (y, out) in out.chunks_mut(width).enumerate() {
                terms.clear();
                terms.extend(taps.iter().map(|&(at, weight)| (&padded[y * stride + at..], weight)));
                weighted_sum(&terms, out);
            }
        });
        result
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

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
            for got in [plane.filtered(&weights), plane.convolved(&kernel)] {
                assert!(got.iter().zip(wanted.iter()).all(|(a, b)| (a - b).abs() < 1e-5));
            }
        }
    }
}
