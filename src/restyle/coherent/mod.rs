//! The default method. For each overlay it measures a look, filters it over time, and applies it:
//! lens, light, the paper's network, and grain.
//!
//! Only estimates are carried from frame to frame, never pixels, so nothing leaves a trail.
//! Every measurement reads a bounded number of pixels, and a look is applied in tiles.

mod cells;
mod counterpart;
mod detail;
mod filter;
mod grain;
mod inputs;
mod lens;
mod look;
mod measure;
mod network;
mod opponent;
mod schedule;
mod shot;
mod source;
mod style;
mod surrogate;
mod tone;
mod wrap;

use self::detail::DetailFilter;
use self::filter::LookFilter;
pub use self::inputs::{Amounts, ColourPair, Inputs, Options, Reference};
pub use self::lens::{PsfShape, Spread};
pub use self::look::{Look, Outline};
use self::measure::{Cells, ColourMeasurement, LensMeasurement};
pub use self::network::{CompactNetwork, RIDGE};
use self::schedule::{Measurement, Schedule};
pub use self::shot::{Shot, ShotFilter};
use self::source::Window;
pub use self::source::{Source, from_working_values, to_working_values};
pub use self::style::{MeasuredStyle, StyleFilter, StyleMode};
use self::surrogate::Surrogate;
pub use self::tone::{Tone, Trim};
pub use self::wrap::LightWrap;
use crate::nn::EngineError;
use crate::picture::temporal::{Clock, LONGEST_HOLD};

/// Follows one overlay from frame to frame.
#[derive(Clone, Default)]
pub struct Matcher {
    filter: LookFilter,
    detail: DetailFilter,
    clock: Clock,
    schedule: Schedule,
    report: Option<Report>,
}

/// The present match, for `stats`.
#[derive(Clone, Copy)]
pub struct Report {
    pub confidence: f32,
    /// What white and mid grey become.
    pub white: [f32; 3],
    pub grey: [f32; 3],
    pub lens: Spread,
    /// The standard deviation of the camera's luma, and of the Gaussian that gives its size.
    pub grain: f32,
    pub grain_size: f32,
}

impl Matcher {
    /// The look of the overlay in this frame.
    pub fn look(&mut self, inputs: &Inputs, options: &Options) -> Result<Look, EngineError> {
        let is_held = options.hold && self.report.is_some();
        if !is_held {
            self.update(inputs, options.time);
        } else if self.filter.needs_counterpart(inputs) {
            // The shading moves with the overlay.
            self.filter.extent = Cells::read(inputs).extent;
        }
        self.report = Some(Report::of(&self.filter, inputs));

        let (strength, tone) = (options.amounts.strength * inputs.need(), options.amounts.tone);
        let amount = strength * options.amounts.detail * self.filter.detail_confidence();
        let Some(network) = options.network.filter(|_| amount > 0.0) else {
            return Ok(self.filter.look(inputs, options, strength, &Surrogate::NONE));
        };
        let due =
            (!is_held).then(|| self.schedule.due(Measurement::Features, options.time)).flatten();
        if let Some(elapsed) =
            due.filter(|_| !self.schedule.is_steady() || !self.detail.is_ready(inputs))
        {
            let full = self.filter.look(inputs, &options.in_full(), 1.0, &Surrogate::NONE);
            let (network, highlights) = ((network, options.feedback), self.filter.highlights);
            self.detail.update(network, inputs, &full, highlights, elapsed * inputs.pace())?;
        }
        let (surrogate, detail) = self.detail.scaled(amount, tone);
        Ok(Look { detail, ..self.filter.look(inputs, options, strength, &surrogate) })
    }

    fn update(&mut self, inputs: &Inputs, time: f64) {
        let (elapsed, filter, schedule) =
            (self.clock.advance(time), &mut self.filter, &mut self.schedule);
        filter.update_grain(inputs, time);

        let (due, needs_counterpart) =
            (schedule.due(Measurement::Curves, time), filter.needs_counterpart(inputs));
        let cells = (due.is_some() || needs_counterpart).then(|| Cells::read(inputs));
        if let Some(cells) = &cells {
            filter.extent = cells.extent;
            due.inspect(|_| {
                schedule.observe(time, cells.extent.pixels, || cells.summaries(inputs))
            });
        }
        let since_fit = due.filter(|_| !schedule.is_steady());
        let colour = cells.filter(|_| since_fit.is_some() || needs_counterpart).map(|cells| {
            // Colours are compared through the lens, and the lens depends on how alike they are.
            // So a new overlay's lens is first read from edges alone.
            let lens = match self.report {
                Some(_) => filter.lens(1.0),
                None => LensMeasurement::of(inputs, &filter.known(inputs)).lens_from_edges(),
            };
            ColourMeasurement::of(inputs, &cells, &lens, &filter.known(inputs), since_fit.is_some())
        });
        filter.update_colour(colour.unwrap_or_default(), inputs, elapsed, since_fit);

        if let Some(elapsed) =
            schedule.due(Measurement::Lens, time).filter(|_| !schedule.is_steady())
        {
            filter.update_lens(LensMeasurement::of(inputs, &filter.known(inputs)), inputs, elapsed);
        }
    }

    /// Whether it still knows anything of use at this stream time.
    pub fn is_fresh(&self, time: f64) -> bool {
        self.clock.since(time).is_some_and(|elapsed| elapsed < LONGEST_HOLD)
    }

    /// From 0 to 1: the share of the network's change that is applied.
    pub fn detail_confidence(&self) -> f32 {
        self.filter.detail_confidence()
    }

    pub fn report(&self) -> Option<Report> {
        self.report
    }
}

impl Report {
    fn of(filter: &LookFilter, inputs: &Inputs) -> Self {
        let (grain, (tone, _)) = (inputs.noise().total(), filter.tone(inputs, 1.0, 0.0));
        Self {
            confidence: match inputs.reference {
                Reference::Counterpart(_) => 1.0,
                _ => filter.confidence(),
            },
            white: tone.map([1.0; 3]),
            grey: tone.map([0.5; 3]),
            lens: filter.lens(1.0).spread(),
            grain: grain.luma_variance().sqrt(),
            grain_size: grain.size(),
        }
    }
}
