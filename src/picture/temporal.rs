//! Recursive filters. Their time constants are in seconds, so the frame rate has no say.

use crate::maths::lerp;
use crate::picture::Plane;

/// Seconds in which a [`PeakHold`] forgets a value of 1. A render farm's pre-roll must be longer.
pub const LONGEST_HOLD: f32 = 6.0;

pub trait Mix: Clone {
    /// A share `t` of the way to `other`.
    fn mix(&self, other: &Self, t: f32) -> Self;
}

impl Mix for f32 {
    fn mix(&self, other: &Self, t: f32) -> Self {
        lerp(*self, *other, t)
    }
}

impl<T: Mix, const N: usize> Mix for [T; N] {
    fn mix(&self, other: &Self, t: f32) -> Self {
        std::array::from_fn(|index| self[index].mix(&other[index], t))
    }
}

impl Mix for Plane {
    fn mix(&self, other: &Self, t: f32) -> Self {
        let mut mixed = self.clone();
        mixed.combine([other], |from, [to]| lerp(from, to, t));
        mixed
    }
}

/// An exponentially weighted mean. It starts as a plain mean, so the first frame leaves no mark.
#[derive(Clone)]
pub struct Average<T> {
    pub value: Option<T>,
    weight: f32,
}

impl<T> Default for Average<T> {
    fn default() -> Self {
        Self { value: None, weight: 0.0 }
    }
}

impl<T: Mix> Average<T> {
    /// `elapsed` is the time that the measurement stands for. One of less `weight` than those
    /// before it takes over only as they grow old.
    pub fn update(&mut self, measured: T, weight: f32, elapsed: f32, time_constant: f32) {
        let decay = (-elapsed / time_constant).exp();
        let weight = weight * (1.0 - decay);
        self.weight = self.weight * decay + weight;
        if weight > f32::MIN_POSITIVE {
            self.value = Some(match &self.value {
                Some(value) => value.mix(&measured, weight / self.weight),
                None => measured,
            });
        }
    }

    /// The mean, or the default before any measurement.
    pub fn get(&self) -> T
    where
        T: Default,
    {
        self.value.clone().unwrap_or_default()
    }
}

/// The highest recent value from 0 to 1. It stays level for a while, and is gone after
/// [`LONGEST_HOLD`].
#[derive(Clone, Copy, Default)]
pub struct PeakHold(f32);

impl PeakHold {
    /// A value of 1 is stored as this, and so shows in full for the first half of the hold.
    const HEADROOM: f32 = 2.0;

    pub fn update(&mut self, value: f32, elapsed: f32) {
        let held = self.0 - Self::HEADROOM * elapsed / LONGEST_HOLD;
        self.0 = held.max(value * lerp(1.0, Self::HEADROOM, value.powi(8)));
    }

    pub fn get(self) -> f32 {
        self.0.min(1.0)
    }
}

/// Gives the time between the frames that are measured.
#[derive(Clone, Copy, Default)]
pub struct Clock(Option<f64>);

impl Clock {
    /// What the first frame stands for, and the least that any does, in seconds.
    const FIRST: f32 = 1.0 / 30.0;
    const SHORTEST: f32 = 1.0 / 480.0;

    pub fn since(self, time: f64) -> Option<f32> {
        self.0.map(|then| (time - then).abs() as f32)
    }

    pub fn advance(&mut self, time: f64) -> f32 {
        let elapsed = self.since(time).map_or(Self::FIRST, |elapsed| elapsed.max(Self::SHORTEST));
        self.0 = Some(time);
        elapsed
    }

    /// Advances only if a tick has come since the last time. Ticks are fixed in stream time, so a
    /// range of a clip stays in step with the whole. `phase` is a share of the `period`.
    pub fn advance_on_tick(&mut self, time: f64, period: f64, phase: f64) -> Option<f32> {
        let tick = |time: f64| (time / period + phase).floor();
        self.0.is_none_or(|then| tick(then) != tick(time)).then(|| self.advance(time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_followed_alike_at_any_frame_rate() {
        let after_half_a_second = |rate: usize| {
            let mut average = Average::default();
            for frame in 0..4 * rate + rate / 2 {
                average.update(f32::from(frame >= 4 * rate), 1.0, 1.0 / rate as f32, 0.5);
            }
            average.get()
        };
        for rate in [24, 60] {
            assert!((after_half_a_second(rate) - 0.632).abs() < 0.002);
        }
    }

    #[test]
    fn a_peak_is_held_for_seconds_and_then_let_go() {
        let mut peak = PeakHold::default();
        peak.update(1.0, 0.1);
        let mut after = |tenths: u32| {
            (0..tenths).for_each(|_| peak.update(0.0, 0.1));
            peak.get()
        };
        assert_eq!(after(29), 1.0);
        assert_eq!(after(32), 0.0);
    }
}
