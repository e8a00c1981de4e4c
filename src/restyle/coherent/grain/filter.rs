//! Follows the grain of a picture over time.

use std::collections::VecDeque;

use super::{Grain, Noise};
use crate::restyle::coherent::source::{Source, Window};
use crate::restyle::coherent::temporal::Average;

/// The size of the windows that are measured.
const WINDOW: (usize, usize) = (60, 52);
/// Seconds over which the median is taken. A keyframe renews all of the noise at once, and would
/// make a mean pulse.
const MEDIAN_TIME: f32 = 0.25;
/// Seconds over which the medians are averaged.
const GRAIN_TIME: f32 = 0.2;
/// Seconds for which a repeated frame is a change of frame rate, and not a picture that holds still.
const LONGEST_REPEAT: f32 = 0.11;
/// The most frozen grain that compression or denoising leaves, as a standard deviation. Any more
/// is the texture of a picture that has no flat part.
const MOST_FROZEN: f32 = 2.0 / 255.0;

#[derive(Clone, Default)]
pub struct GrainFilter {
    windows: Vec<Window>,
    /// Seconds since the picture last changed.
    repeated: f32,
    /// Measurements between two frames, each with its age.
    recent: VecDeque<(f32, Noise)>,
    noise: Average<Noise>,
}

impl GrainFilter {
    /// Reads at most `count` windows.
    pub fn update(&mut self, source: &Source, count: usize, elapsed: f32) -> Noise {
        let before = std::mem::replace(&mut self.windows, source.windows(WINDOW, count));
        let same = |(old, new): (&Window, &Window)| old.cutout.colour == new.cutout.colour;
        let is_repeat =
            before.len() == self.windows.len() && before.iter().zip(&self.windows).all(same);
        self.repeated = if is_repeat { self.repeated + elapsed } else { 0.0 };
        if is_repeat && self.repeated < LONGEST_REPEAT && !self.recent.is_empty() {
            return self.noise.get();
        }

        let spatial = Grain::in_one_frame(&self.windows);
        let temporal =
            (elapsed < MEDIAN_TIME).then(|| Grain::between_frames(&before, &self.windows));
        let Some((fresh, skipped)) = temporal.flatten() else {
            // One frame cannot tell whether its grain moves, and most grain does.
            let guess = spatial.map(|fresh| Noise { fresh, frozen: Grain::default() });
            return self.noise.value.clone().or(guess).unwrap_or_default();
        };
        let frozen = spatial.unwrap_or_default().less(&fresh, [1.0; 3]);
        let limit = MOST_FROZEN.powi(2) / frozen.luma_variance().max(MOST_FROZEN.powi(2));

        self.recent.iter_mut().for_each(|(age, _)| *age += elapsed);
        self.recent.retain(|(age, _)| *age < MEDIAN_TIME);
        self.recent.push_back((0.0, Noise { fresh, frozen: frozen.scaled(skipped * limit) }));
        let mut ranked: Vec<_> = self.recent.iter().map(|(_, noise)| noise).collect();
        ranked.sort_by(|a, b| a.fresh.luma_variance().total_cmp(&b.fresh.luma_variance()));
        self.noise.update(ranked[(ranked.len() - 1) / 2].clone(), 1.0, elapsed, GRAIN_TIME);
        self.noise.get()
    }
}
