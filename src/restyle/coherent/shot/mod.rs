//! What is measured of a whole frame, once for all of its overlays: bars, light and grain.

mod bars;
mod light;

use rayon::prelude::*;

pub(super) use self::light::Light;
use super::grain::{GrainFilter, Noise};
use super::temporal::{Average, Clock};
use super::{Source, opponent};
use crate::picture::filter::weighted_sum;
use crate::picture::{LUMA, Picture, Plane, Rect};

/// The rows of the frame that are read, and the columns that they are cut down to.
const LINES: usize = 64;
const COLUMNS: usize = 96;
/// The windows in which grain is measured.
const GRAIN_WINDOWS: usize = 12;
/// Seconds. The estimate of the light is swayed by whatever passes through the picture, so it
/// moves slowly. A change of exposure is followed at once.
const LIGHT_TIME: f32 = 1.4;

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
        let bounds = source.bounds;
        let count = LINES.min(bounds.height);
        let rows: Vec<_> = (0..count)
            .map(|line| bounds.y + (2 * line + 1) * bounds.height / (2 * count))
            .collect();
        let read = |&y: &usize| source.read(Rect { y, height: 1, ..bounds }).colour;
        let lines: Vec<_> = rows.par_iter().with_min_len(LINES / 8).map(read).collect();
        let luma = Plane::from_rows(bounds.width, count, |line, out| {
            weighted_sum(&[0, 1, 2].map(|c| (&lines[line].planes[c][..], LUMA[c])), out)
        });
        let picture = bars::active_area(source, &rows, &luma, before);

        let shown = rows.iter().zip(&lines).filter(|(y, _)| picture.rows().contains(*y));
        let shown: Vec<_> = shown.map(|(_, line)| line).collect();
        let (exposure_change, noise) = rayon::join(
            || {
                let thumbnail = thumbnail(&shown, picture.within(bounds));
                let before = self.thumbnail.take().filter(|old| old.bounds() == thumbnail.bounds());
                let change =
                    before.map_or([0.0; 3], |old| light::exposure_change(&old, &thumbnail));
                if let Some(light) = &mut self.light.value {
                    let step = opponent::from_logs(change);
                    light.white = [0, 1, 2].map(|axis| light.white[axis] + step[axis]);
                }
                self.light.update(Light::measure(&thumbnail), 1.0, pace * elapsed, LIGHT_TIME);
                self.thumbnail = Some(thumbnail);
                change
            },
            || self.grain.update(&source.within(picture), GRAIN_WINDOWS, elapsed),
        );
        Shot { picture, light: self.light.get(), noise, exposure_change }
    }
}

/// Each pixel is the mean of a short run, which leaves out some noise and keeps the highlights.
fn thumbnail(lines: &[&Picture], picture: Rect) -> Picture {
    let run = (picture.width / 240).max(2).min(picture.width);
    let start = |x: usize| picture.x + x * (picture.width - run) / (COLUMNS - 1);
    Picture::from_planes(|channel| {
        Plane::from_fn(COLUMNS, lines.len().max(1), |x, y| {
            let sum = |line: &&Picture| line.planes[channel][start(x)..][..run].iter().sum::<f32>();
            lines.get(y).map_or(0.0, sum) / run as f32
        })
    })
}
