//! How much detail a picture has at each size and direction (Welch's method).
//!
//! It is the spectrum of the luma's gradient, which is nearly level for a sharp photograph.

use std::f32::consts::PI;

use super::fourier::{FOURIER, Powers, TILE, Tile, signed};
use crate::maths::simd::vectorised;
use crate::maths::smoothstep;
use crate::picture::{LUMA, QUANTISATION_VARIANCE};
use crate::restyle::Sample;
use crate::restyle::coherent::grain::Grain;
use crate::restyle::coherent::source::{Source, Window};

const MAX_TILES: usize = 40;
/// About what rounding to 8 bits leaves in luma. Nothing fainter is read as a sign of blur.
const NOISE_FLOOR: f32 = 0.5 * QUANTISATION_VARIANCE;

/// The power in each of the bands of [`FOURIER`].
#[derive(Clone)]
pub struct Spectrum(pub(super) Vec<f32>);

impl Spectrum {
    pub fn of(source: &Source) -> Self {
        let windows = source.windows((TILE + 1, TILE + 1), MAX_TILES);
        let (mut powers, mut total) = ([0.0; TILE * TILE], 1.0);
        let mut tile = [[[0.0; TILE]; TILE]; 2];
        for sample in windows.iter().map(Window::sample) {
            let step = (sample.pixels / MAX_TILES as f32).sqrt().max(TILE as f32 / 2.0);
            let bounds = sample.picture.bounds();
            let size = (bounds.width.min(TILE + 1), bounds.height.min(TILE + 1));
            for corner in bounds.lattice(size, step) {
                let weight = vectorised!(gradients(sample, corner, size, &mut tile));
                if weight > 0.0 {
                    FOURIER.add_powers(&tile, &mut powers);
                    total += weight;
                }
            }
        }
        Self(FOURIER.pool(&powers.map(|power| power / total)))
    }

    /// What this grain, and rounding, add to a picture's.
    pub fn of_grain(grain: &Grain) -> Self {
        let (weights, variance) = (grain.weights(0), grain.luma_variance());
        let turn = |at: usize| 2.0 * PI * signed(at) / TILE as f32;
        let response: [f32; TILE] = std::array::from_fn(|at| {
            let lag = |tap: usize| tap as f32 - (weights.len() / 2) as f32;
            let terms = weights
                .iter()
                .enumerate()
                .map(|(tap, weight)| weight * (turn(at) * lag(tap)).cos());
            terms.sum::<f32>().powi(2)
        });
        let slope: [f32; TILE] = std::array::from_fn(|at| 2.0 - 2.0 * turn(at).cos());
        let powers: Powers = std::array::from_fn(|at| {
            let (x, y) = (at / TILE, at % TILE);
            (slope[x] + slope[y]) * (variance * response[x] * response[y] + NOISE_FLOOR)
        });
        Self(FOURIER.pool_as_windowed(&powers))
    }

    /// From 0 to 1: whether there are edges to read a lens from. A clear sky is not out of focus.
    pub fn evidence(&self, noise: &Self) -> f32 {
        let middling = |spectrum: &Self| {
            let bands = FOURIER
                .bands
                .iter()
                .zip(&spectrum.0)
                .filter(|(band, _)| (1..=2).contains(&band.ring));
            bands.clone().map(|(_, power)| power).sum::<f32>() / bands.count() as f32
        };
        let signal = (middling(self) - 2.0 * middling(noise)).max(0.0);
        smoothstep(255.0 * signal.sqrt(), 0.1, 0.45)
    }
}

/// Fills `tile` with windowed gradients, across as real and down as imaginary.
/// Returns the sum of the window's squares.
#[inline(always)]
fn gradients(
    sample: Sample,
    (x, y): (usize, usize),
    (width, height): (usize, usize),
    tile: &mut Tile,
) -> f32 {
    let (window, mut weights) = (&FOURIER.window, [[0.0; TILE]; TILE]);
    let [mut total, mut squares] = [[0.0; TILE]; 2];
    for (row, weights) in weights.iter_mut().enumerate().take(height - 1) {
        match sample.weights {
            Some(plane) => {
                weights[..width - 1].copy_from_slice(&plane.row(y + row)[x..x + width - 1])
            }
            None => weights[..width - 1].fill(1.0),
        }
        for at in 0..TILE {
            weights[at] *= window[at] * window[row];
            total[at] += weights[at];
            squares[at] += weights[at] * weights[at];
        }
    }
    let (total, squares): (f32, f32) = (total.iter().sum(), squares.iter().sum());
    if squares < 0.5 {
        return 0.0;
    }

    let mut luma = [[0.0; TILE + 1]; TILE + 1];
    for (row, luma) in luma.iter_mut().enumerate().take(height) {
        let [r, g, b] =
            [0, 1, 2].map(|channel| &sample.picture.planes[channel].row(y + row)[x..x + width]);
        for (((luma, r), g), b) in luma.iter_mut().zip(r).zip(g).zip(b) {
            *luma = LUMA[0] * r + LUMA[1] * g + LUMA[2] * b;
        }
    }
    for (part, (dx, dy)) in tile.iter_mut().zip([(1, 0), (0, 1)]) {
        let mut sums = [0.0; TILE];
        for (row, out) in part.iter_mut().enumerate() {
            for at in 0..TILE {
                out[at] = (luma[row + dy][at + dx] - luma[row][at]) * weights[row][at];
                sums[at] += out[at];
            }
        }
        // An even slope is shading, and would leak into the lowest bands.
        let slope = sums.iter().sum::<f32>() / total;
        part.as_flattened_mut()
            .iter_mut()
            .zip(weights.as_flattened())
            .for_each(|(out, weight)| *out -= slope * weight);
    }
    squares
}
