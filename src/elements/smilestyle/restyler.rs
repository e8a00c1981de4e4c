//! The method that the settings choose, ready for one frame.

use super::networks::Networks;
use super::settings::{Method, Settings};
use crate::elements::paired::{EffectError, Inputs};
use crate::nn::EngineError;
use crate::picture::Picture;
use crate::restyle::paper::{self, ColourMethod, FeatureMethod};
use crate::restyle::{Patch, Reference, coherent};

/// What one overlay carries from frame to frame.
#[derive(Default)]
pub struct Memory {
    pub coherent: coherent::Tracker,
    paper: paper::Memory,
}

/// Where a frame stands in its stream.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// In seconds.
    pub time: f64,
    grain_seed: u64,
    is_odd_frame: bool,
    is_flash: bool,
}

impl Moment {
    pub fn of(inputs: &Inputs, settings: &Settings, is_flash: bool) -> Self {
        let time = (inputs.stream_time.nseconds() as f64 + settings.time_offset as f64) / 1e9;
        // Counted in thirds of a frame, so that a container's rounding does not change the grain.
        let rate = inputs.format.info.fps();
        let ticks_per_second = match rate.numer() {
            0 => 997.0,
            frames => 3.0 * f64::from(frames) / f64::from(rate.denom()),
        };
        let tick = (time * ticks_per_second).round() as i64;
        let grain_seed =
            (u64::from(settings.seed) << 32) ^ (2 * tick + inputs.history() as i64) as u64;
        Self { time, grain_seed, is_odd_frame: tick.rem_euclid(6) >= 3, is_flash }
    }
}

pub enum Restyler<'a> {
    Coherent(coherent::Options<'a>),
    Paper(paper::Options<'a>),
}

impl<'a> Restyler<'a> {
    pub fn new(
        settings: &Settings,
        networks: &'a mut Networks,
        moment: Moment,
    ) -> Result<Self, EffectError> {
        let feedback = settings.feedback();
        let method = match settings.method {
            Method::Coherent => {
                return Ok(Self::Coherent(coherent::Options {
                    amounts: settings.amounts(),
                    network: Some(networks.compact()?),
                    feedback,
                    hold: settings.freeze || moment.is_flash,
                    time: moment.time,
                    is_odd_frame: moment.is_odd_frame,
                    grain_seed: moment.grain_seed,
                }));
            }
            Method::Wct => paper::Method::Features(
                networks.vgg(settings.model)?,
                FeatureMethod::WhitenAndColour,
                feedback,
            ),
            Method::AdaIn => paper::Method::Features(
                networks.vgg(settings.model)?,
                FeatureMethod::AdaIn,
                feedback,
            ),
            Method::HmRgb => paper::Method::Colours(ColourMethod::HistogramRgb),
            Method::HmLab => paper::Method::Colours(ColourMethod::HistogramLab),
            Method::LctPca => paper::Method::Colours(ColourMethod::LinearPca),
            Method::LctMk => paper::Method::Colours(ColourMethod::LinearMongeKantorovich),
        };
        Ok(Self::Paper(paper::Options {
            method,
            strength: settings.strength as f32,
            freeze: settings.freeze,
        }))
    }

    pub fn restyle(
        &self,
        patch: Patch,
        reference: Reference,
        memory: &mut Memory,
    ) -> Result<Picture, EngineError> {
        match *self {
            Self::Coherent(options) => {
                coherent::restyle(patch, reference, options, &mut memory.coherent)
            }
            Self::Paper(options) => paper::restyle(patch, reference, options, &mut memory.paper),
        }
    }
}
