//! The distribution of one channel.

/// Values beyond 0..1 count as its ends.
pub struct Histogram<const BINS: usize> {
    /// The share of the weight below each bin, and 1 at the end.
    below: Vec<f32>,
}

impl<const BINS: usize> Histogram<BINS> {
    #[inline(always)]
    fn place(value: f32) -> f32 {
        value.clamp(0.0, 1.0) * (BINS - 1) as f32 + 0.5
    }

    /// Of values and their weights.
    pub fn of(samples: impl Iterator<Item = (f32, f32)>) -> Self {
        let mut below = vec![0.0; BINS + 1];
        samples.for_each(|(value, weight)| below[Self::place(value) as u32 as usize + 1] += weight);
        (1..=BINS).for_each(|bin| below[bin] += below[bin - 1]);
        let total = below[BINS].max(f32::MIN_POSITIVE);
        below.iter_mut().for_each(|share| *share /= total);
        Self { below }
    }

    /// The share of the weight below `value`, and half of that at it.
    pub fn rank(&self, value: f32) -> f32 {
        crate::maths::interpolate(&self.below, Self::place(value) / BINS as f32)
    }

    /// The value that a share `rank` of the weight lies below.
    pub fn quantile(&self, rank: f32) -> f32 {
        let rank = rank.clamp(1e-6, 1.0 - 1e-6);
        let bin = self.below.partition_point(|&share| share <= rank).clamp(1, BINS) - 1;
        let within = (rank - self.below[bin]) / (self.below[bin + 1] - self.below[bin]).max(1e-12);
        ((bin as f32 + within - 0.5) / (BINS - 1) as f32).clamp(0.0, 1.0)
    }
}
