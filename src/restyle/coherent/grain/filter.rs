//! Follows the grain of a picture over time.

use std::collections::VecDeque;

use super::{Grain, Noise};
use crate::picture::temporal::{Average, Clock};
use crate::restyle::coherent::source::{Source, Window};

/// The size of the windows that are measured.
const WINDOW: (usize, usize) = (60, 52);
/// Seconds from one measurement to the next. It is no whole number of frames at any usual rate, so
/// it meets all of an encoder's types of frame.
const PERIOD: f64 = 0.137;
/// The same while the measurements bear the estimate out, to this share of its variance.
const STEADY_PERIOD: f64 = 3.0 * PERIOD;
const AGREEMENT: f32 = 0.15;
/// Grain of less variance than this does not show in 8 bits, however it changes.
const UNSEEN: f32 = 0.02 / (255.0 * 255.0);
/// The measurements whose median is taken. A keyframe renews all of the noise at once, and would
/// make a mean pulse. At the start, they are taken on consecutive frames.
const MEDIAN_OF: usize = 5;
/// Seconds after which a measurement is left out of it, which a render farm's pre-roll must cover.
const MEDIAN_TIME: f64 = 0.95;
/// Frames that are more seconds apart than this are not compared.
const LONGEST_GAP: f32 = 0.25;
/// Seconds over which the medians are averaged.
const GRAIN_TIME: f32 = 0.2;
/// Seconds for which a repeated frame is a change of frame rate, and not a picture that holds still.
const LONGEST_REPEAT: f32 = 0.11;
/// The most frozen grain that compression or denoising leaves, as a standard deviation. Any more
/// is the texture of a picture that has no flat part.
const MAX_FROZEN: f32 = 2.0 / 255.0;

#[derive(Clone, Default)]
pub struct GrainFilter {
    frames: Clock,
    ticks: Clock,
    measurements: Clock,
    /// Those of the frame before, if a measurement began on it.
    windows: Option<Vec<Window>>,
    attempts: usize,
    is_steady: bool,
    /// Seconds since the picture last changed.
    repeated: f32,
    /// The latest measurements, each after its stream time.
    recent: VecDeque<(f64, Noise)>,
    average: Average<Noise>,
    noise: Noise,
}

impl GrainFilter {
    pub fn noise(&self) -> &Noise {
        &self.noise
    }

    /// A measurement takes two consecutive frames, and reads at most `count` windows of each.
    pub fn update(&mut self, source: &Source, count: usize, time: f64) {
        let elapsed = self.frames.advance(time);
        let period = if self.is_steady { STEADY_PERIOD } else { PERIOD };
        let is_due =
            self.ticks.advance_on_tick(time, period, 0.0).is_some() || self.attempts < MEDIAN_OF;
        if !is_due && self.windows.is_none() {
            return;
        }
        let (before, now) = (self.windows.take(), source.windows(WINDOW, count));
        let same = |(old, new): (&Window, &Window)| old.cutout.colour == new.cutout.colour;
        let is_repeat = (before.as_ref())
            .is_some_and(|before| before.len() == now.len() && before.iter().zip(&now).all(same));
        if before.is_some() {
            self.repeated = if is_repeat { self.repeated + elapsed } else { 0.0 };
        }
        let waits = is_repeat && self.repeated < LONGEST_REPEAT && !self.recent.is_empty();
        if !waits && (before.is_some() || self.recent.is_empty()) {
            self.measure(before.filter(|_| elapsed < LONGEST_GAP).as_deref(), &now, time);
        }
        self.windows = (is_due || waits).then_some(now);
    }

    fn measure(&mut self, before: Option<&[Window]>, now: &[Window], time: f64) {
        self.attempts += 1;
        let spatial = Grain::in_one_frame(now);
        let Some((fresh, skipped)) = before.and_then(|before| Grain::between_frames(before, now))
        else {
            // One frame cannot tell whether its grain moves, and most grain does.
            let guess = spatial.map(|fresh| Noise { fresh, frozen: Grain::default() });
            return self.noise = self.average.value.clone().or(guess).unwrap_or_default();
        };
        let frozen = spatial.unwrap_or_default().less(&fresh, [1.0; 3]);
        let limit = MAX_FROZEN.powi(2) / frozen.luma_variance().max(MAX_FROZEN.powi(2));

        let noise = Noise { fresh, frozen: frozen.scaled(skipped * limit) };
        let agrees = |new: &Grain, old: &Grain| {
            let gap = (new.luma_variance() - old.luma_variance()).abs();
            gap < AGREEMENT * noise.total().luma_variance() + UNSEEN
        };
        self.is_steady =
            agrees(&noise.fresh, &self.noise.fresh) && agrees(&noise.frozen, &self.noise.frozen);

        self.recent.truncate(MEDIAN_OF - 1);
        self.recent.retain(|(then, _)| (time - then).abs() < MEDIAN_TIME);
        self.recent.push_front((time, noise));
        let mut ranked: Vec<_> = self.recent.iter().map(|(_, noise)| noise).collect();
        ranked.sort_by(|a, b| a.fresh.luma_variance().total_cmp(&b.fresh.luma_variance()));
        let median = ranked[(ranked.len() - 1) / 2].clone();
        self.average.update(median, 1.0, self.measurements.advance(time), GRAIN_TIME);
        self.noise = self.average.get();
    }
}
