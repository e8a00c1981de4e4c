//! The eigendecomposition of a symmetric matrix.
//!
//! Large ones, the covariances of a network's features, go by Householder tridiagonalisation and the
//! implicit QL method (Golub and Van Loan, section 8.3). Eigenvalues span many orders of magnitude,
//! and are found in double precision. Eigenvectors have unit length, so single precision serves.

use faer::{Mat, Side};

use super::buffer::{Buffer, LINE};
use super::simd::*;

/// Smaller matrices take little time, and are left to faer.
const LARGE: usize = 48;
/// Off-diagonal values below this share of the matrix's largest value count as zero.
const TOLERANCE: f64 = 1e-9;
/// QL sweeps allowed for one eigenvalue, which usually takes two.
const MAX_SWEEPS: usize = 60;

pub struct Eigen {
    /// In no particular order.
    pub values: Vec<f64>,
    /// A column for each value.
    pub vectors: Mat<f64>,
}

impl Eigen {
    /// Returns `None` for a matrix that is not finite.
    pub fn of(matrix: &Mat<f64>) -> Option<Self> {
        if matrix.nrows() >= LARGE {
            return Self::of_large(level(), matrix);
        }
        let eigen = matrix.self_adjoint_eigen(Side::Lower).ok()?;
        let values = eigen.S().column_vector().iter().copied().collect();
        Some(Self { values, vectors: eigen.U().to_owned() })
    }

    fn of_large(level: Level, matrix: &Mat<f64>) -> Option<Self> {
        let (size, unit) = (matrix.nrows(), matrix.norm_max().max(f64::MIN_POSITIVE));
        // The extra line keeps the rows in different sets of the cache.
        let stride = size.next_multiple_of(LINE) + LINE;
        let mut memory = Buffer::filled(2 * size * stride, 0.0);
        let rows: &mut [f64] = bytemuck::cast_slice_mut(&mut memory);
        for (index, row) in rows.chunks_mut(stride).enumerate() {
            let values = row.iter_mut().zip(matrix.col_as_slice(index));
            values.for_each(|(out, value)| *out = value * unit.recip());
        }
        let Tridiagonal { mut diagonal, mut below } =
            dispatch!(level, simd => tridiagonalise(simd, rows, stride));
        let mut vectors = dispatch!(level, simd => multiply_reflections(simd, rows, stride));
        dispatch!(level, simd => diagonalise(simd, &mut diagonal, &mut below, &mut vectors, stride))?;
        Some(Self {
            values: diagonal.iter().map(|value| value * unit).collect(),
            vectors: Mat::from_fn(size, size, |i, j| vectors[j * stride + i].into()),
        })
    }
}

struct Tridiagonal {
    diagonal: Vec<f64>,
    /// The value below each one of the diagonal; the last is zero.
    below: Vec<f64>,
}

/// Reduces `rows` from the last up. Each is left holding the `v` of its reflection, `I - v v'`.
#[inline(always)]
fn tridiagonalise<S: Simd>(simd: S, rows: &mut [f64], stride: usize) -> Tridiagonal {
    let (size, lanes) = (rows.len() / stride, S::f64s::LEN);
    let (mut diagonal, mut below) = (vec![0.0; size], vec![0.0; size]);
    // A reflection takes `v w' + w v'` from the matrix. That is put off until the pass that
    // multiplies the matrix by the next `v`, so that each step reads the matrix once.
    let mut memory = Buffer::filled(6 * stride, 0.0);
    let (v, rest) = bytemuck::cast_slice_mut::<_, f64>(&mut memory).split_at_mut(stride);
    let (w, product) = rest.split_at_mut(stride);
    for last in (0..size).rev() {
        let (above, next) = rows[..(last + 1) * stride].split_at_mut(last * stride);
        let (v_last, w_last) = (v[last], w[last]);
        for ((value, v), w) in next[..=last].iter_mut().zip(&*v).zip(&*w) {
            *value -= v_last * w + w_last * v;
        }
        diagonal[last] = next[last];
        next[last..].fill(0.0);
        if last > 0 {
            below[last - 1] = householder(&mut next[..last]);
        }

        product.fill(0.0);
        for (index, row) in above.chunks_exact_mut(stride).enumerate() {
            let [v_row, w_row, next_row, mut sum] =
                [-v[index], -w[index], next[index], 0.0].map(|value| S::f64s::splat(simd, value));
            // Only the lower triangle is kept, with whole square blocks along the diagonal.
            let (block, len) = (index / lanes * lanes, (index + 1).next_multiple_of(lanes));
            let (row, v, w, next) = (&mut row[..len], &v[..len], &w[..len], &next[..len]);
            let factors =
                v.chunks_exact(lanes).zip(w.chunks_exact(lanes)).zip(next.chunks_exact(lanes));
            let outs = row.chunks_exact_mut(lanes).zip(product[..len].chunks_exact_mut(lanes));
            for (at, ((values, product), ((v, w), next))) in outs.zip(factors).enumerate() {
                let value = w_row.mul_add(doubles(simd, v), doubles(simd, values));
                let value = v_row.mul_add(doubles(simd, w), value);
                value.store_slice(values);
                sum = value.mul_add(doubles(simd, next), sum);
                if at * lanes < block {
                    value.mul_add(next_row, doubles(simd, product)).store_slice(product);
                }
            }
            product[index] = sum.reduce_sum();
        }
        let half = next.iter().zip(&product[..last]).map(|(v, p)| v * p).sum::<f64>() / 2.0;
        v.copy_from_slice(next);
        for ((w, v), product) in w.iter_mut().zip(next).zip(&product[..last]) {
            *w = product - half * *v;
        }
    }
    Tridiagonal { diagonal, below }
}

#[inline(always)]
fn doubles<S: Simd>(simd: S, values: &[f64]) -> S::f64s {
    S::f64s::from_slice(simd, values)
}

/// Replaces `row` by the `v` whose reflection clears all but its last value, and returns that value.
#[inline(always)]
fn householder(row: &mut [f64]) -> f64 {
    let norm = row.iter().map(|value| value * value).sum::<f64>().sqrt();
    if norm < TOLERANCE {
        row.fill(0.0);
        return 0.0;
    }
    let last = row.len() - 1;
    let (result, scale) =
        (-norm.copysign(row[last]), (norm * (norm + row[last].abs())).sqrt().recip());
    row[last] -= result;
    row.iter_mut().for_each(|value| *value *= scale);
    result
}

/// The product of the reflections: its rows are the basis in which the matrix is tridiagonal.
#[inline(always)]
fn multiply_reflections<S: Simd>(simd: S, reflections: &[f64], stride: usize) -> Buffer {
    let (mut basis, mut v) = (Buffer::filled(reflections.len(), 0.0), Buffer::scratch(stride));
    basis.iter_mut().step_by(stride + 1).for_each(|value| *value = 1.0);
    for (count, reflection) in reflections.chunks_exact(stride).enumerate() {
        let v = &mut v[..count.next_multiple_of(LINE)];
        v.iter_mut().zip(reflection).for_each(|(v, &value)| *v = value as f32);
        for row in basis.chunks_exact_mut(stride).take(count) {
            let (row, mut sum) = (&mut row[..v.len()], splat(simd, 0.0));
            for (values, v) in row.chunks_exact(lanes::<S>()).zip(v.chunks_exact(lanes::<S>())) {
                sum = load(simd, values, 0).mul_add(load(simd, v, 0), sum);
            }
            let share = splat(simd, -sum.reduce_sum());
            for (values, v) in row.chunks_exact_mut(lanes::<S>()).zip(v.chunks_exact(lanes::<S>()))
            {
                store::<S>(share.mul_add(load(simd, v, 0), load(simd, values, 0)), values, 0);
            }
        }
    }
    basis
}

/// Rotates the tridiagonal matrix until it is diagonal, and the rows of `basis` with it.
#[inline(always)]
fn diagonalise<S: Simd>(
    simd: S,
    diagonal: &mut [f64],
    below: &mut [f64],
    basis: &mut [f32],
    stride: usize,
) -> Option<()> {
    for first in 0..diagonal.len() {
        for sweep in 0.. {
            let last = first + below[first..].iter().position(|value| value.abs() < TOLERANCE)?;
            if last == first {
                break;
            } else if sweep == MAX_SWEEPS {
                return None;
            }
            // Wilkinson's shift: the eigenvalue of the leading 2x2 block that is nearer its corner.
            let gap = (diagonal[first + 1] - diagonal[first]) / (2.0 * below[first]);
            let shift = diagonal[first] - below[first] / (gap + gap.hypot(1.0).copysign(gap));
            let (mut sin, mut cos, mut moved, mut pivot) = (1.0, 1.0, 0.0, diagonal[last] - shift);
            let mut pending = None;
            for at in (first..last).rev() {
                let (bulge, coupling) = (sin * below[at], cos * below[at]);
                let radius = (bulge * bulge + pivot * pivot).sqrt();
                (sin, cos) =
                    if radius > 1e-150 { (bulge / radius, pivot / radius) } else { (0.0, 1.0) };
                let corner = diagonal[at + 1] - moved;
                let turned = (diagonal[at] - corner) * sin + 2.0 * coupling * cos;
                (moved, pivot) = (sin * turned, cos * turned - coupling);
                (diagonal[at + 1], below[at + 1]) = (corner + moved, radius);
                // One step behind, or it would wait for the square root and hold up the next.
                if let Some(angle) = pending.replace([sin as f32, cos as f32]) {
                    rotate(simd, &mut basis[(at + 1) * stride..], stride, angle);
                }
            }
            rotate(simd, &mut basis[first * stride..], stride, pending?);
            diagonal[first] -= moved;
            (below[first], below[last]) = (pivot, 0.0);
        }
    }
    diagonal.iter().all(|value| value.is_finite()).then_some(())
}

/// Rotates the first two of `rows` in their plane.
#[inline(always)]
fn rotate<S: Simd>(simd: S, rows: &mut [f32], stride: usize, [sin, cos]: [f32; 2]) {
    let ((upper, lower), lanes) = (rows[..2 * stride - LINE].split_at_mut(stride), lanes::<S>());
    for (upper, lower) in upper.chunks_exact_mut(lanes).zip(lower.chunks_exact_mut(lanes)) {
        let (a, b) = (load(simd, upper, 0), load(simd, lower, 0));
        store::<S>(a.mul_add(cos, b * -sin), upper, 0);
        store::<S>(a.mul_add(sin, b * cos), lower, 0);
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    /// The covariance of `samples` vectors, with some dead channels and variances over 8 decades.
    fn covariance(size: usize, samples: usize) -> Mat<f64> {
        let mut rng = StdRng::seed_from_u64(size as u64);
        let factor = Mat::from_fn(size, samples, |i, j| match i % 11 {
            3 => 0.0,
            _ => rng.random_range(-1.0..1.0) * 10_f64.powf(1.0 - 4.0 * j as f64 / samples as f64),
        });
        &factor * factor.transpose()
    }

    #[test]
    fn large_matrices_match_faer_at_any_size_and_rank() {
        let covariances = [(48, 90), (61, 1), (61, 20), (128, 300), (203, 150)];
        let others = [Mat::zeros(50, 50), Mat::identity(64, 64), covariance(49, 60) * 1e-200];
        for matrix in
            covariances.map(|(size, samples)| covariance(size, samples)).iter().chain(&others)
        {
            let (size, wanted) =
                (matrix.nrows(), matrix.self_adjoint_eigenvalues(Side::Lower).unwrap());
            for (name, level) in levels() {
                let Eigen { mut values, vectors } = Eigen::of_large(level, matrix).unwrap();
                let scaled = Mat::from_fn(size, size, |i, j| vectors[(i, j)] * values[j]);
                let residual = (matrix * &vectors - scaled).norm_max();
                assert!(residual <= 2e-6 * wanted[size - 1], "{name}, {size}: {residual}");
                let skew =
                    (vectors.transpose() * &vectors - Mat::<f64>::identity(size, size)).norm_max();
                assert!(skew < 1e-5, "{name}, {size}: {skew}");
                values.sort_by(f64::total_cmp);
                let close =
                    |(got, value): (&f64, &f64)| (got - value).abs() <= 1e-9 * wanted[size - 1];
                assert!(values.iter().zip(&wanted).all(close), "{name}, {size}");
            }
        }
    }

    #[test]
    fn a_matrix_that_is_not_finite_is_refused() {
        for value in [f64::NAN, f64::INFINITY] {
            let mut matrix = covariance(50, 70);
            matrix[(7, 7)] = value;
            assert!(Eigen::of(&matrix).is_none());
        }
    }
}
