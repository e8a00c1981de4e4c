//! Which lens turns the overlay's spectrum into the camera's.
//!
//! The two pictures differ in content too, so each candidate is allowed a gain, a tilt and a
//! leaning towards some directions, at a price. Blur bends a spectrum in a way that those cannot.
//! The result is a probability for each candidate, so it moves smoothly with the picture.

use std::f32::consts::{LN_2, LOG2_E};

use once_cell::sync::Lazy;

use super::fourier::{FOURIER, TILE};
use super::shape::{PsfShape, SIDE};
use super::{Lens, Spectrum};
use crate::maths::buffer::LINE;
use crate::maths::simd::*;
use crate::maths::{lerp, smoothstep};
use crate::picture::Plane;
use crate::picture::temporal::Mix;

/// The nuisance parameters: differences of content that are allowed for.
const NUISANCES: usize = 6;
/// How many independent measurements a spectrum counts as.
const DEGREES_OF_FREEDOM: f32 = 30.0;
/// The mismatch up to which two pictures have the same content, and from which they have not.
const MISMATCH: (f32, f32) = (0.45, 1.0);
/// How far off a width that is read from edges may be, in pixels.
const EDGE_ERROR: f32 = 0.4;

struct Candidates {
    shapes: Vec<(PsfShape, f32)>,
    kernels: Vec<Plane>,
    /// For each band, each candidate's gain in power. Padded to whole vectors.
    gains: Vec<Vec<f32>>,
}

static CANDIDATES: Lazy<Candidates> = Lazy::new(|| {
    let shapes = PsfShape::all();
    let kernels: Vec<_> = shapes.iter().map(|(shape, _)| shape.kernel(1.0)).collect();
    let mut gains = vec![vec![1.0; shapes.len().next_multiple_of(LINE)]; FOURIER.bands.len()];
    for (index, kernel) in kernels.iter().enumerate() {
        let (mut tile, mut powers) = ([[[0.0; TILE]; TILE]; 2], [0.0; TILE * TILE]);
        (0..SIDE).for_each(|y| tile[0][y][..SIDE].copy_from_slice(kernel.row(y)));
        FOURIER.add_powers(&tile, &mut powers);
        let pooled = FOURIER.pool_as_windowed(&powers);
        gains.iter_mut().zip(pooled).for_each(|(gains, gain)| gains[index] = gain.max(1e-7));
    }
    Candidates { shapes, kernels, gains }
});

/// A probability for each candidate.
#[derive(Clone)]
pub struct Posterior(Vec<f32>);

impl Mix for Posterior {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(this, other)| this.mix(other, t)).collect())
    }
}

/// One band of the fit.
struct Observation {
    sharp: f32,
    camera: f32,
    noise: f32,
    weight: f32,
    /// What one standard deviation of each nuisance parameter adds to the logarithm.
    nuisances: [f32; NUISANCES],
}

impl Posterior {
    /// Each spectrum comes with that of its grain. The greater the `mismatch` of their contents, the
    /// nearer the lens is kept to the standard deviation that was read `from_edges`.
    pub fn fit(
        overlay: (&Spectrum, Spectrum),
        camera: (&Spectrum, Spectrum),
        mismatch: f32,
        from_edges: f32,
    ) -> Self {
        let unlike = smoothstep(mismatch, MISMATCH.0, MISMATCH.1);
        let bands = &FOURIER.bands;
        let signal = |(total, noise): &(&Spectrum, Spectrum), band: usize| {
            (total.0[band] - noise.0[band]).max(0.1 * noise.0[band])
        };
        let mut rings = vec![(0.0, 0.0); bands.len()];
        for (index, band) in bands.iter().enumerate() {
            rings[band.ring] =
                (rings[band.ring].0 + signal(&overlay, index), rings[band.ring].1 + 1.0);
        }
        let observe = |index: usize| {
            let (band, noise) = (&bands[index], camera.1.0[index]);
            let total = camera.0.0[index].max(noise);
            // The overlay's edges run only partly as the real ones do.
            let sharp = (signal(&overlay, index) * rings[band.ring].0 / rings[band.ring].1).sqrt();
            let [(sin2, cos2), (sin4, cos4)] =
                [2.0, 4.0].map(|harmonic| (harmonic * band.angle).sin_cos());
            let tilt = lerp(0.06, 0.25, unlike) * (band.frequency / 2.0).ln();
            Observation {
                sharp,
                camera: total,
                noise,
                weight: (0.02 + 0.8 / band.len() as f32 + (0.4 * noise / total).powi(2)).recip(),
                nuisances: [3.0, tilt, 0.5 * cos2, 0.5 * sin2, 0.3 * cos4, 0.3 * sin4],
            }
        };
        let observations: Vec<_> = (0..bands.len()).map(observe).collect();

        let Candidates { shapes, gains, .. } = &*CANDIDATES;
        let mut costs = vec![0.0; gains[0].len()];
        dispatch!(level(), simd => score(simd, &observations, gains, &mut costs));
        let log_probability = |(&(shape, prior), cost): (&(PsfShape, f32), &f32)| {
            let caution = unlike * ((shape.width() - from_edges) / EDGE_ERROR).powi(2);
            prior.ln() - caution - DEGREES_OF_FREEDOM / 2.0 * (cost.max(0.0) + 0.1).ln()
        };
        let logs: Vec<f32> = shapes.iter().zip(&costs).map(log_probability).collect();
        let best = logs.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = logs.iter().map(|log| (log - best).exp()).sum();
        Self(logs.iter().map(|log| (log - best).exp() / total).collect())
    }

    /// The mean of the candidates, each at a share `amount` of its size.
    pub fn lens(&self, amount: f32) -> Lens {
        if amount == 0.0 {
            return Lens { kernel: Plane::filled(1, 1, 1.0) };
        }
        let mut sum = Plane::filled(SIDE, SIDE, 0.0);
        for (index, &probability) in self.0.iter().enumerate() {
            // Shaving each share fades out the long shots, which would only widen the kernel.
            let share = probability - 0.002;
            if share > 0.0 {
                let scaled = (amount < 1.0).then(|| CANDIDATES.shapes[index].0.kernel(amount));
                let kernel = scaled.as_ref().unwrap_or(&CANDIDATES.kernels[index]);
                sum.iter_mut().zip(kernel.iter()).for_each(|(sum, weight)| *sum += share * weight);
            }
        }
        Lens::new(sum)
    }
}

#[inline(always)]
fn score<S: Simd>(simd: S, observations: &[Observation], gains: &[Vec<f32>], costs: &mut [f32]) {
    for first in (0..costs.len()).step_by(lanes::<S>()) {
        store::<S>(cost(simd, observations, gains, first), costs, first);
    }
}

/// The least squared error of log power for one vector of candidates, by Gauss-Newton.
#[inline(always)]
fn cost<S: Simd>(
    simd: S,
    observations: &[Observation],
    gains: &[Vec<f32>],
    first: usize,
) -> Floats<S> {
    const COARSE_BANDS: usize = 10;
    let zero = splat(simd, 0.0);
    let mut taken = [zero; NUISANCES];
    for (band, gains) in observations.iter().zip(gains).take(COARSE_BANDS) {
        let ratio = (band.camera - band.noise).max(0.1 * band.noise) / band.sharp;
        let step = LN_2 / (COARSE_BANDS as f32 * band.nuisances[0]);
        taken[0] = log2::<S>(splat(simd, ratio) / load(simd, gains, first)).mul_add(step, taken[0]);
    }
    let mut cost = zero;
    for _ in 0..2 {
        // The upper triangle of the normal equations, with their right side as a last column.
        let mut normal = [[zero; NUISANCES + 1]; NUISANCES];
        cost = zero;
        for i in 0..NUISANCES {
            (normal[i][i], normal[i][NUISANCES]) = (splat(simd, 1.0), -taken[i]);
            cost = taken[i].mul_add(taken[i], cost);
        }
        for (band, gains) in observations.iter().zip(gains) {
            let mut log = zero;
            for (taken, &nuisance) in taken.iter().zip(&band.nuisances) {
                log = taken.mul_add(nuisance * LOG2_E, log);
            }
            let signal = exp2::<S>(log.min(60.0)) * load(simd, gains, first) * band.sharp;
            let inverse = splat(simd, 1.0) / (signal + band.noise);
            let (error, slope) = (log2::<S>(inverse * band.camera) * LN_2, signal * inverse);
            let (pull, stiffness) = (slope * error * band.weight, slope * slope * band.weight);
            cost = (error * band.weight).mul_add(error, cost);
            for (i, row) in normal.iter_mut().enumerate() {
                let stiffness = stiffness * band.nuisances[i];
                for (entry, &nuisance) in row[i..].iter_mut().zip(&band.nuisances[i..]) {
                    *entry = stiffness.mul_add(nuisance, *entry);
                }
                row[NUISANCES] = pull.mul_add(band.nuisances[i], row[NUISANCES]);
            }
        }
        for i in 0..NUISANCES {
            let pivot = normal[i];
            cost -= pivot[NUISANCES] * pivot[NUISANCES] / pivot[i];
            for (j, row) in normal.iter_mut().enumerate().skip(i + 1) {
                let factor = pivot[j] / pivot[i];
                for (entry, &above) in row.iter_mut().zip(&pivot).skip(j) {
                    *entry -= factor * above;
                }
            }
        }
        let mut step = [zero; NUISANCES];
        for i in (0..NUISANCES).rev() {
            let mut rest = normal[i][NUISANCES];
            for (entry, &step) in normal[i].iter().zip(&step).skip(i + 1) {
                rest -= *entry * step;
            }
            step[i] = rest / normal[i][i];
            taken[i] += step[i];
        }
    }
    cost
}
