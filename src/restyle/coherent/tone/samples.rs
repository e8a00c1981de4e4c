//! A bounded number of a picture's colours. Each is a mean of a few pixels, to see past grain.

use std::sync::OnceLock;

use crate::maths::moments::Moments;
use crate::maths::simd::vectorised;
use crate::picture::filter::{Kernel, gaussian};
use crate::picture::{Cutout, Picture, Plane};
use crate::restyle::histogram::Histogram;

const MAX_SAMPLES: usize = 2048;
/// Standard deviations in pixels: of the blur that removes grain, and of the one that texture is
/// measured against.
const GRAIN_BLUR: f32 = 1.2;
const TEXTURE_BLUR: f32 = 5.0;
pub const GREY: [f32; 3] = [1.0 / 3.0; 3];

/// Evenly spaced in rank.
pub type Quantiles = [f32; 32];

/// All planes are one row.
#[derive(Clone)]
pub struct ColourSamples {
    colours: Picture,
    /// The mean colour around each sample.
    surroundings: Picture,
    weights: Plane,
    channels: OnceLock<[Quantiles; 3]>,
}

pub fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

pub fn spread(values: &[f32]) -> f32 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f32>() / values.len() as f32).sqrt()
}

impl ColourSamples {
    /// From `cells` of this `side` in pixels. Returns `None` if none of them counts.
    pub fn of(cells: &Cutout, side: usize) -> Option<Self> {
        let side = side as f32;
        let grain_blur = (GRAIN_BLUR.powi(2) - side * side / 12.0).max(0.0).sqrt() / side;
        let [fine, coarse] = [grain_blur, (TEXTURE_BLUR / side).max(1.5)].map(|sigma| {
            cells.filtered(&Kernel::separable(&gaussian(sigma)), cells.colour.bounds())
        });
        // A fixed pattern, so that the choice does not change as the matte does.
        let matte = cells.matte();
        let counted = || (0..matte.len()).filter(|&at| matte[at] > 0.02);
        let stride = counted().count().div_ceil(MAX_SAMPLES).max(1);
        let on_pattern =
            |at: &usize| (at % matte.width() + at / matte.width()).is_multiple_of(stride);
        let chosen: Vec<_> = counted().filter(on_pattern).collect();
        let gather = |from: &Picture| Picture::from_fn(chosen.len(), 1, |x, _| from.at(chosen[x]));
        (!chosen.is_empty()).then(|| Self {
            colours: gather(&fine),
            surroundings: gather(&coarse),
            weights: Plane::from_fn(chosen.len(), 1, |x, _| matte[chosen[x]].powi(2)),
            channels: OnceLock::new(),
        })
    }

    fn quantiles_of(&self, mut values: Plane) -> Quantiles {
        let (low, high) = values.range();
        let span = (high - low).max(1e-6);
        vectorised!(values.iter_mut().for_each(|value| *value = (*value - low) / span));
        let histogram =
            Histogram::<256>::of(values.iter().copied().zip(self.weights.iter().copied()));
        std::array::from_fn(|index| low + span * histogram.quantile((index as f32 + 0.5) / 32.0))
    }

    /// Of the colours' product with `direction`.
    pub(super) fn quantiles(&self, direction: [f32; 3]) -> Quantiles {
        self.quantiles_of(self.colours.projected(direction))
    }

    pub fn channels(&self) -> [Quantiles; 3] {
        *self
            .channels
            .get_or_init(|| self.colours.planes.clone().map(|plane| self.quantiles_of(plane)))
    }

    /// Of each sample's brightness, less that around it.
    pub(super) fn texture(&self) -> Quantiles {
        let mut detail = self.colours.projected(GREY);
        detail.combine([&self.surroundings.projected(GREY)], |grey, [around]| grey - around);
        self.quantiles_of(detail)
    }

    pub(super) fn moments(&self) -> Moments {
        let planes = &self.colours.planes;
        let total = f64::from(self.weights.sum());
        let sums = faer::Col::from_fn(3, |i| {
            Plane::sum_of([&planes[i], &self.weights], |[a, weight]| a * weight)
        });
        Moments::from_sums(total, sums, |i, j| {
            Plane::sum_of([&planes[i], &planes[j], &self.weights], |[a, b, weight]| a * b * weight)
        })
    }

    pub(super) fn mapped(&self, map: impl Fn([f32; 3]) -> [f32; 3] + Copy + Sync) -> Self {
        let [colours, surroundings] = [&self.colours, &self.surroundings].map(|picture| {
            let mut mapped = picture.clone();
            mapped.in_runs(&|run| run.map_colours(map));
            mapped
        });
        Self { colours, surroundings, weights: self.weights.clone(), channels: OnceLock::new() }
    }

    pub(super) fn brightest(&self, channel: usize) -> f32 {
        self.colours.planes[channel].range().1
    }
}
