//! What smilestyle carries from frame to frame, and when it forgets.

use super::settings::{BuiltIn, Method, Region, Settings};
use crate::elements::paired::{EffectInputs, ShownFrame};
use crate::picture::cuts::{Change, CutDetector};
use crate::picture::regions::Tracks;
use crate::restyle::coherent::{Matcher, ShotFilter, StyleFilter};
use crate::restyle::{Style, paper};
use crate::video::PlacedFrame;

#[derive(Default)]
pub struct History {
    pub cuts: CutDetector,
    pub shot: ShotFilter,
    pub overlays: Tracks<OverlayHistory>,
    pub style: Option<Style>,
    pub style_filter: StyleFilter,
    /// The serial number of the last frame on `style`.
    style_frame: Option<u64>,
    /// What the overlays' memories depend on, and whether there was a style.
    configuration: Option<(Method, BuiltIn, Region, bool)>,
    was_flash: bool,
}

/// What one overlay carries from frame to frame.
#[derive(Clone, Default)]
pub struct OverlayHistory {
    pub coherent: Matcher,
    pub paper: paper::History,
}

/// Where a frame stands in its stream.
#[derive(Clone, Copy)]
pub struct Moment {
    /// In seconds.
    pub time: f64,
    pub grain_seed: u64,
    pub is_flash: bool,
}

impl Moment {
    pub fn of(inputs: &EffectInputs, settings: &Settings, is_flash: bool) -> Self {
        let time = (inputs.stream_time.nseconds() as f64 + settings.time_offset as f64) / 1e9;
        // Counted in thirds of a frame, so that a container's rounding changes nothing.
        let rate = inputs.format.info.fps();
        let ticks_per_second = match rate.numer() {
            0 => 997.0,
            frames => 3.0 * f64::from(frames) / f64::from(rate.denom()),
        };
        let tick = (time * ticks_per_second).round();
        let frame = (2 * tick as i64 + inputs.history() as i64) as u32;
        let grain_seed = u64::from(settings.seed) << 32 | u64::from(frame);
        Self { time: tick / ticks_per_second, grain_seed, is_flash }
    }
}

impl OverlayHistory {
    /// While its overlay is gone.
    pub fn is_worth_keeping(&self, settings: &Settings, time: f64) -> bool {
        settings.freeze || self.coherent.is_fresh(time)
    }
}

impl History {
    pub fn forget_if_stale(&mut self, settings: &Settings, change: Change) {
        let now = Some((settings.method, settings.model, settings.region, self.style.is_some()));
        // The paper's methods would carry a flash on into the frames after it.
        let is_flash = change == Change::Flash;
        let near_flash = std::mem::replace(&mut self.was_flash, is_flash) || is_flash;
        let broken = change == Change::Cut || (near_flash && settings.method != Method::Coherent);
        let is_new = std::mem::replace(&mut self.configuration, now) != now;
        if is_new || (broken && !settings.freeze) {
            (self.overlays, self.shot) = Default::default();
        }
        if is_new {
            self.style.iter_mut().for_each(Style::forget_features);
            self.style_filter = StyleFilter::default();
        }
    }

    pub fn update_style(&mut self, inputs: &EffectInputs) {
        let Some(ShownFrame { pixels: frame, serial, .. }) =
            inputs.side("style").and_then(|side| side.frame.as_ref())
        else {
            return (self.style, self.style_frame) = (None, None);
        };
        if self.style_frame.replace(*serial) != Some(*serial) {
            let placed =
                PlacedFrame::unplaced(frame, inputs.format, inputs.field, inputs.premultiplied);
            self.style =
                Some(Style::after(self.style.take(), placed.read(placed.bounds()), *serial));
        }
    }
}
