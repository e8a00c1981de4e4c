//! A bounded number of a picture's colours. Each is the mean of a few pixels, which sees past
//! grain and most blur.

use super::Tone;
use crate::maths::moments::Moments;
use crate::restyle::Sample;
use crate::restyle::histogram::Histogram;

const MOST: f32 = 1800.0;
const SIDE: usize = 4;
const QUANTILES: usize = 32;

/// Colours and their weights.
pub struct Swatches(Vec<([f32; 3], f32)>);

pub fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

pub fn spread(values: &[f32]) -> f32 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f32>() / values.len() as f32).sqrt()
}

impl Swatches {
    pub fn of(sample: Sample) -> Self {
        let step = (sample.pixels() / MOST).sqrt().max(2.0);
        let width = sample.picture.width();
        let swatch = |(x, y): (usize, usize)| {
            let middle = (y + SIDE / 2) * width + x + SIDE / 2;
            let weight =
                sample.weights.map_or(1.0, |weights| weights[middle] * weights[middle - width - 1]);
            let mean = |channel: usize| {
                let mut sums = [0.0; SIDE];
                for y in y..y + SIDE {
                    let run = &sample.picture.planes[channel][y * width + x..][..SIDE];
                    sums.iter_mut().zip(run).for_each(|(sum, value)| *sum += value);
                }
                sums.iter().sum::<f32>() / (SIDE * SIDE) as f32
            };
            (weight > 0.0).then(|| ([mean(0), mean(1), mean(2)], weight))
        };
        Self(sample.picture.bounds().lattice((SIDE, SIDE), step).filter_map(swatch).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Evenly spaced quantiles of a function of colour.
    pub fn quantiles(&self, value: impl Fn([f32; 3]) -> f32) -> [f32; QUANTILES] {
        let histogram =
            Histogram::of(self.0.iter().map(|&(colour, weight)| (value(colour), weight)));
        std::array::from_fn(|index| histogram.quantile((index as f32 + 0.5) / QUANTILES as f32))
    }

    pub fn moments(&self) -> Moments {
        Moments::of_colours(self.0.iter().copied())
    }

    pub fn mapped(&self, tone: &Tone) -> Self {
        Self(self.0.iter().map(|&(colour, weight)| (tone.map(colour), weight)).collect())
    }

    fn those(&self, keep: impl Fn([f32; 3]) -> bool) -> Self {
        let kept: Vec<_> = self.0.iter().copied().filter(|(colour, _)| keep(*colour)).collect();
        Self(if kept.is_empty() { self.0.clone() } else { kept })
    }

    /// Without the colours that are well beyond the brightest of `other`, in any channel.
    pub fn within_range_of(&self, other: &Self) -> Self {
        let top =
            [0, 1, 2].map(|c| other.0.iter().fold(0.0, |top, (colour, _)| colour[c].max(top)));
        self.those(|colour| (0..3).all(|c| colour[c] < top[c] + 0.12))
    }

    /// The mean colour of the brightest fifth, without the glints at its top.
    pub fn highlight(&self) -> [f32; 3] {
        let levels = self.quantiles(|colour| mean(&colour));
        let range = levels[QUANTILES * 4 / 5] - 1e-3..=levels[QUANTILES - 1] + 1e-3;
        let moments = self.those(|colour| range.contains(&mean(&colour).clamp(0.0, 1.0))).moments();
        [0, 1, 2].map(|channel| moments.mean[channel] as f32)
    }
}
