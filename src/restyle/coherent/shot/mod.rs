//! What is measured of a whole frame, once for all of its overlays: bars, light and grain.

mod bars;
mod light;

pub(super) use self::light::Light;
use super::grain::{GrainFilter, Noise};
use super::{Source, opponent};
use crate::picture::cuts::THUMBNAIL;
use crate::picture::temporal::{Average, Clock};
use crate::picture::{Picture, Rect};

/// The rows of the frame that the light is read from, and the columns that they are cut down to.
const LINES: usize = 64;
const COLUMNS: usize = 96;
/// The windows in which grain is measured.
const GRAIN_WINDOWS: usize = 12;
/// Seconds. The estimate of the light is swayed by whatever passes through the picture, so it
/// moves slowly. A change of exposure is followed at once.
const LIGHT_TIME: f32 = 1.4;
/// Seconds from one measurement of the light to the next, and from one search for bars.
const PERIOD: f64 = 0.2;

#[derive(Clone, Default)]
pub struct Shot {
    /// The frame without its black bars.
    pub picture: Rect,
    pub(super) light: Light,
    pub(super) noise: Noise,
    /// Since the frame before, as the logarithm of each channel's gain.
    pub(super) exposure_change: [f32; 3],
}

#[derive(Default)]
pub struct ShotFilter {
    clock: Clock,
    ticks: Clock,
    /// The last measurement, which the average moves towards on every frame.
    measured: Light,
    light: Average<Light>,
    grain: GrainFilter,
    thumbnail: Option<Picture>,
    shot: Option<Shot>,
}

impl ShotFilter {
    pub(super) fn thumbnail(&self) -> Option<&Picture> {
        self.thumbnail.as_ref()
    }

    /// `source` has working values. `pace`, up to 1, slows the estimate of the light, and 0 holds
    /// the last result.
    pub fn update(&mut self, source: &Source, time: f64, pace: f32) -> &Shot {
        let shot = match self.shot.take() {
            Some(held) if pace == 0.0 => held,
            last => self.measure(
                source,
                time,
                last.as_ref().map_or(1.0, |_| pace),
                last.map(|last| last.picture),
            ),
        };
        self.shot.insert(shot)
    }

    fn measure(&mut self, source: &Source, time: f64, pace: f32, before: Option<Rect>) -> Shot {
        let elapsed = self.clock.advance(time);
        let is_due = self.ticks.advance_on_tick(time, PERIOD, 0.98).is_some();
        let bounds = source.bounds;
        let holds =
            |before: &Rect| bars::still_surround(source, &lines(bounds, THUMBNAIL.1), *before);
        let picture = (before.filter(|before| !is_due && holds(before)))
            .unwrap_or_else(|| bars::active_area(source, &lines(bounds, LINES), before));

        // On the rows that cuts are sought in, which are in the cache already.
        let thumbnail = self::thumbnail(source, picture, THUMBNAIL.1);
        let before = self.thumbnail.take().filter(|old| old.bounds() == thumbnail.bounds());
        let exposure_change =
            before.map_or([0.0; 3], |old| light::exposure_change(&old, &thumbnail));
        let step = opponent::from_logs(exposure_change);
        for light in self.light.value.iter_mut().chain([&mut self.measured]) {
            light.white = [0, 1, 2].map(|axis| light.white[axis] + step[axis]);
        }
        if is_due {
            self.measured = Light::measure(&self::thumbnail(source, picture, LINES));
        }
        self.light.update(self.measured, 1.0, pace * elapsed, LIGHT_TIME);
        self.thumbnail = Some(thumbnail);
        self.grain.update(&source.within(picture), GRAIN_WINDOWS, time);
        Shot {
            picture,
            light: self.light.get(),
            noise: self.grain.noise().clone(),
            exposure_change,
        }
    }
}

/// At most `count` rows, spread evenly.
fn lines(frame: Rect, count: usize) -> Vec<usize> {
    let count = count.min(frame.height);
    (0..count).map(|line| frame.y + (2 * line + 1) * frame.height / (2 * count)).collect()
}

/// From those of `count` lines of the frame that cross its `picture`. Each pixel is the mean of a
/// short run, which leaves out some noise and keeps the highlights.
fn thumbnail(source: &Source, picture: Rect, count: usize) -> Picture {
    let mut rows = lines(source.bounds, count);
    rows.retain(|y| picture.rows().contains(y));
    let run = (picture.width / 240).max(2).min(picture.width);
    let starts: Vec<_> = (0..COLUMNS).map(|x| x * (picture.width - run) / (COLUMNS - 1)).collect();
    let mut thumbnail = Picture::filled(COLUMNS, rows.len().max(1), 0.0);
    for (y, out) in rows.into_iter().zip(thumbnail.rows_mut()) {
        source.read(Rect { y, height: 1, ..picture }).colour.run_means(&starts, run, out);
    }
    thumbnail
}
