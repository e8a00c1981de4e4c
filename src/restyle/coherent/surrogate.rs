//! The network at a cost that does not grow with the overlay.
//!
//! It runs on a few windows, and what it does there is fitted by least squares with a change of
//! colours and a change of sharpness. Those join the tone and the lens, which every pixel passes
//! through anyway. Unlike a residual that is enlarged from a small picture, they leave no halos.

use faer::Mat;
use faer::linalg::solvers::Solve;

use super::tone::{Curves, bow};
use crate::picture::temporal::Mix;
use crate::picture::{Cutout, Picture, Plane};

/// The variance below which a term counts for less than half. The windows lack some of the
/// overlay's colours, and the fit must not run wild on those.
const RIDGE: f64 = 1e-4;
/// The greatest weight of a Laplacian. The lens has done most of that work already.
const STRONGEST: f32 = 0.2;

#[derive(Clone)]
pub struct Surrogate {
    /// From the overlay's colours to their change.
    pub colours: Curves,
    /// The weights of the picture's Laplacians over 1 and 2 pixels. Negative ones sharpen.
    pub laplacians: [f32; 2],
}

/// One window that the network has run on.
pub struct Example {
    /// The overlay through the lens, and the same in the light.
    pub focused: Cutout,
    pub lit: Picture,
    pub residual: Picture,
}

impl Mix for Surrogate {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self {
            colours: self.colours.mix(&other.colours, t),
            laplacians: self.laplacians.mix(&other.laplacians, t),
        }
    }
}

impl Surrogate {
    pub const NONE: Self = Self { colours: Curves::ZERO, laplacians: [0.0; 2] };

    /// The two parts are fitted apart, since a Laplacian owes next to nothing to the colour.
    pub fn fit(examples: &[Example]) -> Self {
        let (mut colours, mut sharpness) = (LeastSquares::new(7, 3), LeastSquares::new(2, 1));
        for Example { focused, lit, residual } in examples {
            let (weights, overlay) = (focused.matte(), &focused.colour);
            let bows = Picture::from_planes(|c| overlay.reduced(move |colour| bow(colour[c])));
            let ones = [Plane::filled(overlay.width(), overlay.height(), 1.0)];
            let columns = [&overlay.planes[..], &bows.planes, &ones, &residual.planes];
            colours.add(&Vec::from_iter(columns.into_iter().flatten()), &weights);
            for (lit, residual) in lit.planes.iter().zip(&residual.planes) {
                sharpness.add(&[&lit.laplacian(1), &lit.laplacian(2), residual], &weights);
            }
        }
        let (colours, sharpness) = (colours.solve(), sharpness.solve());
        Self {
            colours: Curves([0, 1, 2].map(|c| std::array::from_fn(|i| colours[(i, c)] as f32))),
            laplacians: [0, 1].map(|i| (sharpness[(i, 0)] as f32).clamp(-STRONGEST, STRONGEST)),
        }
    }

    /// Shares of its change of colours, and of its change of sharpness.
    pub fn scaled(&self, colours: f32, sharpness: f32) -> Self {
        Self {
            colours: Curves::ZERO.mix(&self.colours, colours),
            laplacians: self.laplacians.map(|weight| sharpness * weight),
        }
    }
}

/// A ridge regression on planes.
struct LeastSquares {
    /// The upper triangle of the normal equations, with their right sides as last columns.
    normal: Mat<f64>,
    weight: f64,
}

impl LeastSquares {
    fn new(terms: usize, targets: usize) -> Self {
        Self { normal: Mat::zeros(terms, terms + targets), weight: 0.0 }
    }

    /// `columns` are the terms, and then the targets.
    fn add(&mut self, columns: &[&Plane], weights: &Plane) {
        self.weight += f64::from(weights.sum());
        for (i, j) in (0..self.normal.nrows()).flat_map(|i| (i..columns.len()).map(move |j| (i, j)))
        {
            let planes = [columns[i], columns[j], weights];
            self.normal[(i, j)] += Plane::sum_of(planes, |[a, b, weight]| a * b * weight);
        }
    }

    /// A row for each term, and a column for each target.
    fn solve(&self) -> Mat<f64> {
        let (terms, ridge) = (self.normal.nrows(), RIDGE * self.weight + 1e-9);
        let entry =
            |i: usize, j: usize| self.normal[(i.min(j), i.max(j))] + f64::from(i == j) * ridge;
        Mat::from_fn(terms, terms, entry).partial_piv_lu().solve(self.normal.get(.., terms..))
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn a_change_of_colours_and_a_change_of_sharpness_are_each_found_again() {
        let mut rng = StdRng::seed_from_u64(4);
        let lit =
            Picture::from_planes(|_| Plane::from_fn(8, 8, |_, _| rng.random()).resized(40, 40));
        let fit = |residual| {
            let focused = Cutout::opaque(lit.clone());
            Surrogate::fit(&[Example { focused, lit: lit.clone(), residual }])
        };
        let change = |[r, g, b]: [f32; 3]| [0.05 * (r - g), 0.1 * bow(g), 0.01 - 0.04 * b];
        let found = fit(Picture::from_fn(40, 40, |x, y| change(lit.at(40 * y + x)))).colours;
        let colour = [0.7, 0.4, 0.3];
        assert!((0..3).all(|c| (found.map(colour)[c] - change(colour)[c]).abs() < 1e-3));

        let mut sharpening = Picture::from_planes(|c| lit.planes[c].laplacian(2));
        sharpening.planes.iter_mut().for_each(|plane| plane.combine([], |value, []| -0.1 * value));
        let [near, far] = fit(sharpening).laplacians;
        assert!(near.abs() < 0.02 && (far + 0.1).abs() < 0.02, "{near} {far}");
    }
}
