//! An estimate that is steady over time, and outlasts the frames that cannot be measured.

use crate::maths::ramp;

/// Seconds until the best of measurements counts for nothing.
pub const LONGEST_HOLD: f32 = 6.0;

pub trait Estimate: Clone + Default {
    /// A share `t` of the way to `other`. The default is the estimate that changes nothing.
    fn mix(&self, other: &Self, t: f32) -> Self;
}

impl Estimate for f32 {
    fn mix(&self, other: &Self, t: f32) -> Self {
        crate::maths::lerp(*self, *other, t)
    }
}

#[derive(Default)]
pub struct Held<T> {
    /// The latest good measurement, its quality, and how much of its hold has run out.
    good: T,
    quality: f32,
    spent: f32,
    shown: T,
    frames: u32,
}

impl<T: Estimate> Held<T> {
    pub fn shown(&self) -> &T {
        &self.shown
    }

    pub fn age(&mut self, seconds: f32) {
        self.spent = (self.spent + seconds / LONGEST_HOLD).min(1.0);
    }

    /// `quality` runs from 0 to 1, and `measure` is not called at 0.
    /// What is shown moves a share `rate` of the way to the best that is known.
    pub fn update(&mut self, quality: f32, rate: f32, measure: impl FnOnce() -> T) {
        // A poorer measurement takes over only as the good one grows old.
        let bar = self.quality * (1.0 - self.spent);
        let share = ramp(quality / bar.max(1e-3), 0.6, 1.0);
        self.quality = self.quality.mix(&quality, share);
        self.spent *= 1.0 - share;
        if share > 0.0 {
            self.good = self.good.mix(&measure(), share);
        }
        self.frames = self.frames.saturating_add(1);
        let trust = ramp(self.quality, 0.01, 0.12) * (1.0 - ramp(self.spent, 0.6, 1.0));
        let aim = T::default().mix(&self.good, trust);
        // The first frames are averaged, so that the very first leaves no lasting mark.
        self.shown = self.shown.mix(&aim, rate.max(1.0 / self.frames as f32));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_good_measurement_is_held_for_seconds_and_then_let_go() {
        let mut held = Held::<f32>::default();
        held.update(1.0, 0.5, || 3.0);
        let mut after = |seconds: u32| {
            for _ in 0..30 * seconds {
                held.age(1.0 / 30.0);
                held.update(0.0, 0.5, || unreachable!());
            }
            *held.shown()
        };
        assert_eq!(after(3), 3.0);
        assert!(after(4) < 1e-6);
    }
}
