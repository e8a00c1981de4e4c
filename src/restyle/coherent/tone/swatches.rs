//! A bounded number of a picture's colours. Each is a mean of a few pixels, to see past grain.

use std::sync::OnceLock;

use super::Tone;
use super::lamps::Lamps;
use crate::maths::moments::Moments;
use crate::maths::simd::vectorised;
use crate::picture::{Picture, Plane};
use crate::restyle::Sample;
use crate::restyle::histogram::Histogram;

const MOST: f32 = 1500.0;
pub const SIDE: usize = 4;
const GREY: [f32; 3] = [1.0 / 3.0; 3];

/// Evenly spaced in rank.
pub type Quantiles = [f32; 32];

#[derive(Clone)]
pub struct Swatches {
    /// In one row.
    colours: Picture,
    weights: Plane,
    channels: OnceLock<[Quantiles; 3]>,
    brightness: OnceLock<Quantiles>,
}

pub fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

pub fn spread(values: &[f32]) -> f32 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f32>() / values.len() as f32).sqrt()
}

impl Swatches {
    fn new(colours: Picture, weights: Plane) -> Self {
        Self { colours, weights, channels: OnceLock::new(), brightness: OnceLock::new() }
    }

    pub fn of(sample: Sample) -> Self {
        let step = (sample.pixels / MOST).sqrt().max(2.0);
        let width = sample.picture.width();
        let weighted = |(x, y): (usize, usize)| {
            let middle = (y + SIDE / 2) * width + x + SIDE / 2;
            let weight =
                sample.weights.map_or(1.0, |weights| weights[middle] * weights[middle - width - 1]);
            (weight > 0.0).then_some((y * width + x, weight))
        };
        let places: Vec<_> =
            sample.picture.bounds().lattice((SIDE, SIDE), step).filter_map(weighted).collect();
        let means = |channel: usize| {
            let plane = &*sample.picture.planes[channel];
            Plane::from_fn(places.len(), 1, |index, _| {
                let mut sums = [0.0; SIDE];
                for row in 0..SIDE {
                    let run = &plane[places[index].0 + row * width..][..SIDE];
                    sums.iter_mut().zip(run).for_each(|(sum, value)| *sum += value);
                }
                sums.iter().sum::<f32>() / (SIDE * SIDE) as f32
            })
        };
        Self::new(
            Picture::from_planes(means),
            Plane::from_fn(places.len(), 1, |index, _| places[index].1),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    fn along(&self, [r, g, b]: [f32; 3]) -> Plane {
        let mut values = Plane::scratch(self.weights.len(), 1);
        values.combine(self.colours.planes.each_ref(), |_, colour| {
            r * colour[0] + g * colour[1] + b * colour[2]
        });
        values
    }

    /// Of the colours' product with `direction`.
    pub fn quantiles(&self, direction: [f32; 3]) -> Quantiles {
        let mut values = self.along(direction);
        let (low, high) = values.range();
        let span = (high - low).max(1e-6);
        vectorised!(values.iter_mut().for_each(|value| *value = (*value - low) / span));
        let histogram =
            Histogram::<256>::of(values.iter().copied().zip(self.weights.iter().copied()));
        std::array::from_fn(|index| low + span * histogram.quantile((index as f32 + 0.5) / 32.0))
    }

    pub fn channels(&self) -> [Quantiles; 3] {
        let channel = |c: usize| self.quantiles([0, 1, 2].map(|axis| f32::from(axis == c)));
        *self.channels.get_or_init(|| [0, 1, 2].map(channel))
    }

    pub fn brightness(&self) -> Quantiles {
        *self.brightness.get_or_init(|| self.quantiles(GREY))
    }

    pub fn moments(&self) -> Moments {
        let planes = &self.colours.planes;
        let total = f64::from(self.weights.sum());
        let sums = faer::Col::from_fn(3, |i| {
            Plane::sum_of([&planes[i], &self.weights], |[a, weight]| a * weight)
        });
        Moments::from_sums(total, sums, |i, j| {
            Plane::sum_of([&planes[i], &planes[j], &self.weights], |[a, b, weight]| a * b * weight)
        })
    }

    pub fn mapped(&self, tone: &Tone) -> Self {
        let mut colours = self.colours.clone();
        tone.apply(&mut colours);
        Self::new(colours, self.weights.clone())
    }

    pub fn brightest(&self, channel: usize) -> f32 {
        self.colours.planes[channel].range().1
    }

    pub fn without(&self, lamps: Lamps) -> Self {
        if !lamps.are_in(&self.colours) {
            return self.clone();
        }
        let mut weights = self.weights.clone();
        weights.combine(self.colours.planes.each_ref(), |weight, colour| {
            weight * (1.0 - lamps.share(colour))
        });
        Self::new(self.colours.clone(), weights)
    }

    /// The mean of the colours whose brightness lies between two ranks.
    pub fn mean_between(&self, (from, to): (f32, f32)) -> [f32; 3] {
        let levels = self.brightness();
        let [low, high] = [(from, -0.003), (to, 0.003)]
            .map(|(rank, slack)| levels[(rank * 32.0) as usize] + slack);
        let mut weights = self.along(GREY);
        weights.combine([&self.weights], move |grey, [weight]| {
            weight * f32::from((low <= grey) & (grey <= high))
        });
        let total = weights.sum().max(1e-9);
        self.colours
            .planes
            .each_ref()
            .map(|plane| Plane::sum_of([plane, &weights], |[a, b]| a * b) as f32 / total)
    }
}
