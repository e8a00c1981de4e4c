//! A plain RGBA picture, with no code of the plugin's in it.

use rand::prelude::*;

#[derive(Clone, PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[f32; 4]>,
}

impl Image {
    pub fn from_fn(
        (width, height): (usize, usize),
        mut colour: impl FnMut(usize, usize) -> [f32; 3],
    ) -> Self {
        let pixel = |index| {
            let [r, g, b] = colour(index % width, index / width);
            [r, g, b, 1.0]
        };
        Self { width, height, pixels: (0..width * height).map(pixel).collect() }
    }

    pub fn flat(size: (usize, usize), colour: [f32; 3]) -> Self {
        Self::from_fn(size, |_, _| colour)
    }

    pub fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    pub fn at(&self, x: usize, y: usize) -> [f32; 3] {
        let [r, g, b, _] = self.pixels[y * self.width + x];
        [r, g, b]
    }

    /// New colours under the same alpha.
    pub fn painted(&self, colour: impl FnMut(usize, usize) -> [f32; 3]) -> Self {
        Self::from_fn(self.size(), colour).with_alpha(|x, y| self.pixels[y * self.width + x][3])
    }

    pub fn map(&self, mut map: impl FnMut([f32; 3]) -> [f32; 3]) -> Self {
        self.painted(|x, y| map(self.at(x, y)))
    }

    pub fn with_alpha(mut self, alpha: impl Fn(usize, usize) -> f32) -> Self {
        for (index, pixel) in self.pixels.iter_mut().enumerate() {
            pixel[3] = alpha(index % self.width, index / self.width);
        }
        self
    }

    pub fn alpha(&self, x: usize, y: usize) -> f32 {
        self.pixels[y * self.width + x][3]
    }

    pub fn cropped(&self, (left, top): (usize, usize), size: (usize, usize)) -> Self {
        Self::from_fn(size, |x, y| self.at(left + x, top + y))
            .with_alpha(|x, y| self.alpha(left + x, top + y))
    }

    /// Under a light of these gains.
    pub fn lit(&self, gains: [f32; 3]) -> Self {
        self.map(|colour| [0, 1, 2].map(|c| gains[c] * colour[c]))
    }

    pub fn mirrored(&self) -> Self {
        self.painted(|x, y| self.at(self.width - 1 - x, y))
    }

    /// Moved right, alpha and all, and wrapped round.
    pub fn panned(&self, by: usize) -> Self {
        let mut moved = self.clone();
        moved.pixels.chunks_mut(self.width).for_each(|row| row.rotate_right(by % row.len()));
        moved
    }

    /// Averaged along a line, with these weights.
    pub fn smeared(&self, [dx, dy]: [isize; 2], weights: &[f32]) -> Self {
        let total: f32 = weights.iter().sum();
        self.painted(|x, y| {
            let mut sum = [0.0; 3];
            for (step, weight) in (-(weights.len() as isize) / 2..).zip(weights) {
                let x = x.saturating_add_signed(step * dx).min(self.width - 1);
                let colour = self.at(x, y.saturating_add_signed(step * dy).min(self.height - 1));
                (0..3).for_each(|c| sum[c] += colour[c] * weight / total);
            }
            sum
        })
    }

    pub fn blurred(&self, sigma: f32) -> Self {
        let bell: Vec<_> = (-7..=7).map(|x| (-0.5 * (x as f32 / sigma).powi(2)).exp()).collect();
        self.smeared([1, 0], &bell).smeared([0, 1], &bell)
    }

    /// With grey white noise of this standard deviation.
    pub fn noisy(&self, spread: f32, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        self.map(|colour| {
            let noise = 2.0 * spread * (rng.random::<[f32; 3]>().iter().sum::<f32>() - 1.5);
            colour.map(|value| value + noise)
        })
    }

    pub fn over(&self, background: &Self) -> Self {
        background.painted(|x, y| {
            let (over, under) = (self.pixels[y * self.width + x], background.at(x, y));
            [0, 1, 2].map(|c| under[c] + (over[c] - under[c]) * over[3])
        })
    }

    pub fn average(frames: &[Self]) -> Self {
        let mean = |x, y, c: usize| {
            frames.iter().map(|frame| frame.at(x, y)[c]).sum::<f32>() / frames.len() as f32
        };
        frames[0].painted(|x, y| [0, 1, 2].map(|c| mean(x, y, c)))
    }

    fn places(&self, within: impl Fn(usize, usize) -> bool) -> Vec<(usize, usize)> {
        let all = (0..self.pixels.len()).map(|index| (index % self.width, index / self.width));
        let places: Vec<_> = all.filter(|&(x, y)| within(x, y)).collect();
        assert!(!places.is_empty());
        places
    }

    pub fn mean(&self, within: impl Fn(usize, usize) -> bool) -> [f32; 3] {
        let places = self.places(within);
        [0, 1, 2].map(|c| {
            places.iter().map(|&(x, y)| f64::from(self.at(x, y)[c])).sum::<f64>() as f32
                / places.len() as f32
        })
    }

    fn errors(&self, other: &Self, within: impl Fn(usize, usize) -> bool) -> Vec<f32> {
        assert_eq!(self.size(), other.size());
        let errors =
            |(x, y)| [0, 1, 2].map(|c| 255.0 * (self.at(x, y)[c] - other.at(x, y)[c]).abs());
        self.places(within).into_iter().flat_map(errors).collect()
    }

    /// The root-mean-square difference, in 8-bit steps.
    pub fn rms(&self, other: &Self, within: impl Fn(usize, usize) -> bool) -> f32 {
        let errors = self.errors(other, within);
        (errors.iter().map(|&error| f64::from(error).powi(2)).sum::<f64>() / errors.len() as f64)
            .sqrt() as f32
    }

    /// The largest difference, in 8-bit steps.
    pub fn worst(&self, other: &Self, within: impl Fn(usize, usize) -> bool) -> f32 {
        self.errors(other, within).into_iter().fold(0.0, f32::max)
    }
}
