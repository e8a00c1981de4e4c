//! The network at a cost that does not grow with the overlay.
//!
//! It runs on a few windows, and what it does there is fitted by least squares with a change of
//! colours and a change of sharpness. Those join the tone and the lens, which every pixel passes
//! through anyway. Unlike a residual that is enlarged from a small picture, they leave no halos.

use faer::Mat;
use faer::linalg::solvers::Solve;

use super::temporal::Mix;
use super::tone::{Curves, bow};
use crate::picture::{Cutout, Picture, Plane};

/// The variance below which a term counts for less than half. The windows lack some of the
/// overlay's colours, and the fit must not run wild on those.
const RIDGE: f64 = 1e-4;

#[derive(Clone)]
pub struct Surrogate {
    /// From the overlay's colours to their change.
    pub colours: Curves,
    /// The weight of the picture's Laplacian. A negative one sharpens.
    pub laplacian: f32,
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
            laplacian: self.laplacian.mix(&other.laplacian, t),
        }
    }
}

impl Surrogate {
    pub const NONE: Self = Self { colours: Curves::ZERO, laplacian: 0.0 };

    /// The two parts are fitted apart, since a Laplacian owes next to nothing to the colour.
    pub fn fit(examples: &[Example]) -> Self {
        // The normal equations of the colours, with their three right sides as last columns.
        let (mut normal, mut along, mut energy) = (Mat::<f64>::zeros(7, 10), 0.0, 0.0);
        for Example { focused, lit, residual } in examples {
            let weights = focused.matte();
            let sum = |a: &Plane, b: &Plane| Plane::sum_of([a, b, &weights], |[a, b, w]| a * b * w);
            let bows =
                Picture::from_planes(|c| focused.colour.reduced(move |colour| bow(colour[c])));
            let ones = [Plane::filled(weights.width(), weights.height(), 1.0)];
            let columns = [&focused.colour.planes[..], &bows.planes, &ones, &residual.planes];
            let columns: Vec<_> = columns.into_iter().flatten().collect();
            for (i, j) in (0..7).flat_map(|i| (i..10).map(move |j| (i, j))) {
                normal[(i, j)] += sum(columns[i], columns[j]);
            }
            for (lit, residual) in lit.planes.iter().zip(&residual.planes) {
                let laplacian = lit.laplacian();
                along += sum(&laplacian, residual);
                energy += sum(&laplacian, &laplacian);
            }
        }
        let ridge = RIDGE * normal[(6, 6)] + 1e-9;
        let square =
            Mat::from_fn(7, 7, |i, j| normal[(i.min(j), i.max(j))] + f64::from(i == j) * ridge);
        let weights = square.partial_piv_lu().solve(normal.subcols(7, 3));
        Self {
            colours: Curves([0, 1, 2].map(|c| std::array::from_fn(|i| weights[(i, c)] as f32))),
            // Beyond an eighth, a blur would turn the finest detail over.
            laplacian: (along / (energy + 3.0 * ridge)).clamp(-0.25, 0.125) as f32,
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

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

        let mut sharpening = Picture::from_planes(|c| lit.planes[c].laplacian());
        sharpening.planes.iter_mut().for_each(|plane| plane.combine([], |value, []| -0.1 * value));
        assert!((fit(sharpening).laplacian + 0.1).abs() < 0.02);
    }
}
