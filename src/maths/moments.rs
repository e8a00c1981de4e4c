//! Means and covariances, and the linear maps that give one set of samples those of another.

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, Mat, MatMut, MatRef, Par, Scale};

use super::eigen::Eigen;

/// The first two moments of some vectors: colours, or a network's features.
#[derive(Clone)]
pub struct Moments {
    pub mean: Col<f64>,
    pub covariance: Mat<f64>,
}

/// `matrix * x + offset`.
#[derive(Clone)]
pub struct Affine {
    pub matrix: Mat<f64>,
    pub offset: Col<f64>,
}

impl Moments {
    /// From weighted sums of samples and of their products. The covariance is the unbiased one.
    pub fn from_sums(weight: f64, sum: Col<f64>, products: impl Fn(usize, usize) -> f64) -> Self {
        let mean = sum * Scale(1.0 / weight.max(f64::MIN_POSITIVE));
        let covariance = Mat::from_fn(mean.nrows(), mean.nrows(), |i, j| {
            (products(i, j) - weight * mean[i] * mean[j]) / (weight - 1.0).max(1.0)
        });
        Self { mean, covariance }
    }

    pub fn of_colours(samples: impl Iterator<Item = ([f32; 3], f32)>) -> Self {
        let (mut total, mut sum, mut products) = (0.0, [0.0; 3], [[0.0; 3]; 3]);
        for (colour, weight) in samples {
            let (colour, weight) = (colour.map(f64::from), f64::from(weight));
            total += weight;
            for i in 0..3 {
                sum[i] += weight * colour[i];
                for j in 0..3 {
                    products[i][j] += weight * colour[i] * colour[j];
                }
            }
        }
        Self::from_sums(total, Col::from_fn(3, |i| sum[i]), |i, j| products[i][j])
    }

    /// Those of several sets together, each with its weight. Returns `None` for no sets.
    pub fn pooled(parts: &[(Self, f32)]) -> Option<Self> {
        let pool = |(all, total): (Self, f32), (part, weight): (Self, f32)| {
            let share = weight / (total + weight);
            let (mut mixed, gap) = (all.mix(&part, share), &part.mean - &all.mean);
            mixed.covariance += &gap * gap.transpose() * Scale(f64::from(share * (1.0 - share)));
            (mixed, total + weight)
        };
        parts.iter().cloned().reduce(pool).map(|(all, _)| all)
    }

    /// Each moment a share `t` of the way to `other`'s.
    pub fn mix(&self, other: &Self, t: f32) -> Self {
        let (keep, take) = (Scale(1.0 - f64::from(t)), Scale(f64::from(t)));
        Self {
            mean: &self.mean * keep + &other.mean * take,
            covariance: &self.covariance * keep + &other.covariance * take,
        }
    }

    /// With `ridge` added to every variance.
    pub fn with_ridge(&self, ridge: f64) -> Self {
        let mut moments = self.clone();
        (0..self.mean.nrows()).for_each(|i| moments.covariance[(i, i)] += ridge);
        moments
    }

    pub fn mean_variance(&self) -> f64 {
        let variances = self.covariance.diagonal().column_vector();
        variances.sum() / variances.nrows() as f64
    }
}

/// A symmetric matrix to a power, leaving out directions whose eigenvalue is `floor` or less.
pub fn matrix_power(matrix: &Mat<f64>, power: f64, floor: f64) -> Mat<f64> {
    let size = matrix.nrows();
    let Some(Eigen { values, vectors }) = Eigen::of(matrix) else {
        return Mat::zeros(size, size);
    };
    let scale = |&value: &f64| if value > floor { value.powf(power) } else { 0.0 };
    let scales: Vec<f64> = values.iter().map(scale).collect();
    let scaled = Mat::from_fn(size, size, |i, j| vectors[(i, j)] * scales[j]);
    product(scaled.as_ref(), vectors.transpose())
}

/// A matrix product whose columns are shared between threads, in pieces that depend on its size alone.
fn product(lhs: MatRef<f64>, rhs: MatRef<f64>) -> Mat<f64> {
    fn write(out: MatMut<f64>, lhs: MatRef<f64>, rhs: MatRef<f64>) {
        if rhs.ncols() <= 64 {
            return matmul(out, Accum::Replace, lhs, rhs, 1.0, Par::Seq);
        }
        let half = rhs.ncols() / 2;
        let (outs, parts) = (out.split_at_col_mut(half), rhs.split_at_col(half));
        rayon::join(|| write(outs.0, lhs, parts.0), || write(outs.1, lhs, parts.1));
    }
    let mut out = Mat::zeros(lhs.nrows(), rhs.ncols());
    write(out.as_mut(), lhs, rhs);
    out
}

impl Affine {
    fn between_means(matrix: Mat<f64>, from: &Moments, to: &Moments) -> Self {
        let offset = &to.mean - &matrix * &from.mean;
        Self { matrix, offset }
    }

    /// The whitening-colouring transform (Li et al. 2017). On colours, it is transfer by PCA.
    pub fn whiten_and_colour(from: &Moments, to: &Moments, floor: f64) -> Self {
        let (whiten, colour) = rayon::join(
            || matrix_power(&from.covariance, -0.5, floor),
            || matrix_power(&to.covariance, 0.5, floor),
        );
        Self::between_means(product(colour.as_ref(), whiten.as_ref()), from, to)
    }

    /// Matches each channel's mean and variance alone: AdaIN (Huang and Belongie 2017).
    pub fn match_channels(from: &Moments, to: &Moments, ridge: f64) -> Self {
        let size = from.mean.nrows();
        let gain = |i| ((to.covariance[(i, i)] + ridge) / (from.covariance[(i, i)] + ridge)).sqrt();
        let matrix = Mat::from_fn(size, size, |i, j| if i == j { gain(i) } else { 0.0 });
        Self::between_means(matrix, from, to)
    }

    /// The map that moves samples least: Monge-Kantorovich (Pitié and Kokaram 2007).
    pub fn monge_kantorovich(from: &Moments, to: &Moments, floor: f64) -> Self {
        let [root, inverse] = [0.5, -0.5].map(|power| matrix_power(&from.covariance, power, floor));
        let middle = matrix_power(&(&root * &to.covariance * &root), 0.5, 0.0);
        Self::between_means(&inverse * middle * &inverse, from, to)
    }

    /// A share `t` of the way to `other`.
    pub fn mix(&self, other: &Self, t: f32) -> Self {
        let (keep, take) = (Scale(1.0 - f64::from(t)), Scale(f64::from(t)));
        Self {
            matrix: &self.matrix * keep + &other.matrix * take,
            offset: &self.offset * keep + &other.offset * take,
        }
    }

    /// The same map for colours, in a form that pixel loops can use: rows of matrix and offset.
    pub fn colour_rows(&self) -> [[f32; 4]; 3] {
        std::array::from_fn(|i| {
            let row = self.matrix.row(i);
            [row[0], row[1], row[2], self.offset[i]].map(|value| value as f32)
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn cloud(rng: &mut StdRng) -> Vec<[f32; 3]> {
        let shape: [[f32; 3]; 3] = rng.random();
        let sample = |[a, b, c]: [f32; 3]| shape.map(|row| row[0] * a + row[1] * b - row[2] * c);
        (0..200).map(|_| sample(rng.random())).collect()
    }

    fn moments(colours: impl IntoIterator<Item = [f32; 3]>) -> Moments {
        Moments::of_colours(colours.into_iter().map(|colour| (colour, 1.0)))
    }

    #[test]
    fn linear_transfers_give_the_samples_the_target_moments() {
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..20 {
            let (source, target) = (cloud(&mut rng), moments(cloud(&mut rng)));
            for transfer in [Affine::whiten_and_colour, Affine::monge_kantorovich] {
                let rows = transfer(&moments(source.clone()), &target, 1e-12).colour_rows();
                let map =
                    |c: &[f32; 3]| rows.map(|m| m[0] * c[0] + m[1] * c[1] + m[2] * c[2] + m[3]);
                let result = moments(source.iter().map(map));
                assert!((&result.mean - &target.mean).norm_max() < 1e-4);
                assert!((&result.covariance - &target.covariance).norm_max() < 1e-4);
            }
        }
    }
}
