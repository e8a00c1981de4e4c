//! When the costly measurements of an overlay are taken.
//!
//! Each has a turn once in a period, on a frame of its own. While a cheap summary of the overlay and
//! of the real thing stays the same, most turns are skipped. Turns are fixed in stream time, and the
//! summary is renewed at fixed times too, so a range of a clip falls into step with the whole.

use super::source::Source;
use crate::picture::temporal::Clock;
use crate::picture::{Cutout, Plane, QUANTISATION_VARIANCE, Rect};

/// Seconds from one turn to the next, and from one that is never skipped to the next.
const PERIOD: f64 = 0.1;
const REFRESH: f64 = 0.5;
/// An overlay of fewer pixels is measured less precisely. It has more turns, and skips none.
const SMALL: f32 = 32_768.0;
const SMALL_PERIOD: f64 = 1.0 / 30.0;
/// When each measurement has its turn, as a share of the period.
const PHASES: [f64; 3] = [0.46, 0.21, 0.96];
/// The periods in which no turn is skipped: at the start, since the measurements build on each
/// other, and from a change on, when the averages must also forget what came before.
const SETTLING: (u32, u32) = (2, 4);
/// The least changes that count: of colour, in code values, and of the logarithm of sharpness.
const COLOUR_CHANGE: f32 = 1.0 / 255.0;
const SHARPNESS_CHANGE: f32 = 0.2;

/// In the order that they come in.
#[derive(Clone, Copy)]
pub enum Measurement {
    Curves,
    Lens,
    Features,
}

/// A cheap summary of a picture, which changes if its light or its focus does.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// Each channel's mean and standard deviation.
    colours: [[f32; 2]; 3],
    /// Across and down: the logarithm of the energy of second differences over that of first ones.
    sharpness: [f32; 2],
}

impl Summary {
    /// `cells` are the picture of `source`, cut down, and count by their `weights`.
    pub fn of(source: &Source, cells: &Cutout, weights: &Plane) -> Self {
        let total = f64::from(weights.sum()) + 1e-9;
        let colours = cells.colour.planes.each_ref().map(|plane| {
            let mean = Plane::sum_of([plane, weights], |[value, weight]| weight * value) / total;
            let square = Plane::sum_of([plane, weights], |[value, weight]| weight * value * value);
            [mean as f32, (square / total - mean * mean).max(0.0).sqrt() as f32]
        });
        Self { colours, sharpness: sharpness(source) }
    }

    fn is_like(&self, other: &Self) -> bool {
        let within =
            |a: &[f32], b: &[f32], limit| a.iter().zip(b).all(|(a, b)| (a - b).abs() < limit);
        within(self.colours.as_flattened(), other.colours.as_flattened(), COLOUR_CHANGE)
            && within(&self.sharpness, &other.sharpness, SHARPNESS_CHANGE)
    }
}

fn sharpness(source: &Source) -> [f32; 2] {
    // Over two pixels, so that edges count for more than grain.
    const LAG: usize = 2;
    // What rounding to 8 bits leaves in one pixel, so that a flat picture is steady.
    const FLOOR: f64 = QUANTISATION_VARIANCE as f64;
    let mut energies = [[FLOOR; 2]; 2];
    for window in source.windows((64 + 2 * LAG, 32), 12) {
        let (luma, matte) = (window.cutout.colour.luma(), window.cutout.matte());
        let inner = |len: usize| len.saturating_sub(2 * LAG);
        let first = Rect::sized(inner(luma.width()), inner(luma.height()));
        for (energy, [x, y]) in energies.iter_mut().zip([[LAG, 0], [0, LAG]]) {
            let parts = [0, 1, 2].map(|step| Rect { x: step * x, y: step * y, ..first });
            let [a, b, c] = parts.map(|part| luma.crop(part));
            let planes = [&a, &b, &c, &matte.crop(parts[0]), &matte.crop(parts[2])];
            let floor = FLOOR * first.area() as f64;
            energy[0] += floor + Plane::sum_of(planes, |[a, b, _, v, w]| v * w * (b - a).powi(2));
            energy[1] +=
                floor + Plane::sum_of(planes, |[a, b, c, v, w]| v * w * (a + c - 2.0 * b).powi(2));
        }
    }
    energies.map(|[first, second]| (second / first).ln() as f32)
}

#[derive(Clone, Default)]
pub struct Schedule {
    is_small: bool,
    clocks: [Clock; 3],
    refreshes: Clock,
    /// The periods that are left, this one included, in which no turn is skipped.
    settling: u32,
    /// Of the overlay and of the real thing, at the last change or refresh.
    summaries: Option<[Summary; 2]>,
    is_steady: bool,
}

impl Schedule {
    /// The seconds that a measurement stands for, if its turn has come. Call it once a frame.
    pub fn due(&mut self, which: Measurement, time: f64) -> Option<f32> {
        let period = if self.is_small { SMALL_PERIOD } else { PERIOD };
        self.clocks[which as usize].advance_on_tick(time, period, PHASES[which as usize])
    }

    /// Whether the turns of this period are to be skipped.
    pub fn is_steady(&self) -> bool {
        self.is_steady
    }

    /// Call it at the first turn of each period, with the `pixels` that the overlay covers.
    pub fn observe(&mut self, time: f64, pixels: f32, summarise: impl FnOnce() -> [Summary; 2]) {
        self.is_small = pixels < SMALL;
        let phase = PHASES[0] * PERIOD / REFRESH;
        let refreshes = self.refreshes.advance_on_tick(time, REFRESH, phase).is_some();
        let now = (!self.is_small).then(summarise);
        let has_changed = (self.summaries.zip(now))
            .is_none_or(|(then, now)| !(then[0].is_like(&now[0]) && then[1].is_like(&now[1])));
        self.settling = match (has_changed, self.summaries) {
            (true, None) => SETTLING.0,
            (true, Some(_)) => SETTLING.1,
            (false, _) => self.settling.saturating_sub(1),
        };
        if has_changed || refreshes {
            self.summaries = now;
        }
        self.is_steady = self.settling == 0 && !refreshes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames, at 60 a second, on which the curves are fitted to a picture of this `level`.
    fn fitted(frames: std::ops::Range<usize>, level: impl Fn(usize) -> f32) -> Vec<usize> {
        let mut schedule = Schedule::default();
        let is_fitted = |frame: &usize| {
            let time = *frame as f64 / 60.0;
            let summary = Summary { colours: [[level(*frame), 0.1]; 3], ..Summary::default() };
            schedule.due(Measurement::Curves, time).is_some() && {
                schedule.observe(time, SMALL, || [summary; 2]);
                !schedule.is_steady()
            }
        };
        frames.filter(is_fitted).collect()
    }

    #[test]
    fn a_steady_picture_is_measured_twice_a_second_and_a_change_at_the_next_turn() {
        let frames = fitted(0..120, |frame| if frame < 66 { 0.5 } else { 0.52 });
        assert_eq!(frames, [0, 4, 28, 58, 70, 76, 82, 88, 118]);
    }

    #[test]
    fn a_range_falls_into_step_with_the_whole() {
        let drift = |frame: usize| 0.3 + frame as f32 / 5000.0;
        let late = |frames: Vec<usize>| Vec::from_iter(frames.into_iter().filter(|&at| at > 110));
        assert_eq!(late(fitted(0..300, drift)), late(fitted(47..300, drift)));
    }
}
