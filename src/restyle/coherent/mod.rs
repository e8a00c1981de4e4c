//! The default method. For each overlay it measures a look, filters it over time, and applies it:
//! lens, light, the paper's network, and grain.
//!
//! Only estimates are carried from frame to frame, never pixels, so nothing leaves a trail.
//! Every measurement reads a bounded number of pixels, and a look is applied in tiles.

mod cells;
mod counterpart;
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
pub mod temporal;
mod tone;
mod wrap;

use rayon::prelude::*;

use self::filter::LookFilter;
pub use self::inputs::{Amounts, Inputs, Options, Reference};
pub use self::lens::{Shape, Spread};
pub use self::look::{Look, Outline};
use self::measure::{Cells, ColourMeasurement, LensMeasurement};
pub use self::network::{CompactNetwork, RIDGE};
use self::network::{Detail, FeatureFilter};
use self::schedule::{Schedule, Turn};
pub use self::shot::{Shot, ShotFilter};
use self::source::Window;
pub use self::source::{Source, from_working_values, to_working_values};
pub use self::style::{MeasuredStyle, StyleFilter, StyleMode};
use self::surrogate::{Example, Surrogate};
use self::temporal::{Average, Clock, LONGEST_HOLD, Mix};
pub use self::tone::{Tone, Trim};
pub use self::wrap::LightWrap;
use crate::nn::EngineError;
use crate::picture::{Cutout, Rect};

/// Pixels from which an overlay is large. One frame then measures it precisely, and the network is
/// applied through its surrogate.
const LARGE: usize = 32_768;
/// The mismatch below which a counterpart may be close, or may soon turn out to be.
const NEARLY_CLOSE: f32 = 1.3;
/// The windows in which the overlay's own grain is measured.
const GRAIN_WINDOWS: usize = 4;
/// The side of the windows that the surrogate is fitted on, and its time constant in seconds.
const EXAMPLE_SIDE: usize = 40;
const SURROGATE_TIME: f32 = 0.08;

/// Follows one overlay from frame to frame.
#[derive(Clone, Default)]
pub struct Matcher {
    filter: LookFilter,
    features: FeatureFilter,
    surrogate: Average<Surrogate>,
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
        } else if self.filter.seeks_counterpart(inputs) {
            // The shading moves with the overlay.
            self.filter.extent = Cells::read(inputs).extent;
        }
        self.report = Some(Report::of(&self.filter, inputs));

        let (strength, tone) = (options.amounts.strength * inputs.need(), options.amounts.tone);
        let amount = strength * options.amounts.detail * self.filter.detail_confidence();
        let (mut surrogate, mut detail) = (Surrogate::NONE, None);
        if let Some(network) = options.network.filter(|_| amount > 0.0) {
            if !is_held {
                self.update_network(network, inputs, options)?;
            }
            match &self.surrogate.value {
                Some(full) => {
                    surrogate.colours = surrogate.colours.mix(&full.colours, amount * tone);
                    surrogate.laplacian = amount * full.laplacian;
                }
                None => {
                    let change = self.features.change.clone();
                    detail = change.map(|change| Detail { change, amount, tone });
                }
            }
        }
        Ok(Look { detail, ..self.filter.look(inputs, options, strength, &surrogate) })
    }

    fn update(&mut self, inputs: &Inputs, time: f64) {
        let (elapsed, filter, schedule) =
            (self.clock.advance(time), &mut self.filter, &mut self.schedule);
        filter.own_grain.update(inputs.overlay, GRAIN_WINDOWS, time);
        // A small and close counterpart is matched in full from few pixels, so it needs every frame.
        schedule.is_continuous =
            filter.extent.pixels < LARGE as f32 && filter.mismatch() < NEARLY_CLOSE;

        let (turn, seeks) = (schedule.turn(Turn::Curves, time), filter.seeks_counterpart(inputs));
        let cells = (turn.is_some() || seeks).then(|| Cells::read(inputs));
        if let Some(cells) = &cells {
            filter.extent = cells.extent;
            turn.inspect(|_| schedule.observe(time, || cells.summaries(inputs)));
        }
        let since_fit = turn.filter(|_| !schedule.is_steady());
        let colour = cells.filter(|_| since_fit.is_some() || seeks).map(|cells| {
            // Colours are compared through the lens, and the lens depends on how alike they are.
            // So a new overlay's lens is first read from edges alone.
            let lens = match self.report {
                Some(_) => filter.lens(1.0),
                None => LensMeasurement::of(inputs, filter).lens_from_edges(),
            };
            ColourMeasurement::of(inputs, &cells, &lens, filter, since_fit.is_some())
        });
        filter.update_colour(colour.unwrap_or_default(), inputs, elapsed, since_fit);

        if let Some(elapsed) = schedule.turn(Turn::Lens, time).filter(|_| !schedule.is_steady()) {
            filter.update_lens(LensMeasurement::of(inputs, filter), inputs, elapsed);
        }
    }

    /// Compares the real thing with the overlay as the full match would leave it.
    fn update_network(
        &mut self,
        network: &dyn CompactNetwork,
        inputs: &Inputs,
        options: &Options,
    ) -> Result<(), EngineError> {
        let is_large = inputs.overlay.bounds.area() > LARGE;
        if !is_large {
            self.surrogate = Average::default();
        }
        let turn = self.schedule.turn(Turn::Features, options.time);
        let is_needed = !self.schedule.is_steady()
            || self.features.change.is_none()
            || is_large && self.surrogate.value.is_none();
        let Some(elapsed) = turn.filter(|_| is_needed).map(|elapsed| elapsed * inputs.pace())
        else {
            return Ok(());
        };

        let full = self.filter.look(inputs, &options.in_full(), 1.0, &Surrogate::NONE);
        // A window through the lens, then in the light, and then with grain.
        let film = |Window { area, cutout }| {
            let focused =
                full.focused(cutout, Rect::sized(area.width, area.height), inputs.outline);
            let mut lit = focused.clone();
            full.light(&mut lit.colour, area);
            let lit = network::extended(&lit);
            let mut colour = lit.clone();
            full.add_grain(&mut colour, area, 1.0);
            let filmed = Window { area, cutout: Cutout { colour, alpha: focused.alpha.clone() } };
            (focused, lit, filmed)
        };
        let of_overlay = || {
            let windows = network::windows(inputs.overlay).into_iter();
            network::features(network, &Vec::from_iter(windows.map(|window| film(window).2)))
        };
        let of_real = || inputs.real_features(network, self.filter.highlights);
        let (content, real) = rayon::join(of_overlay, of_real);
        if let Some((content, real)) = content?.zip(real?) {
            self.features.update(&content, &real, options.feedback, elapsed);
        }

        if let Some(change) = self.features.change.as_ref().filter(|_| is_large) {
            let example = |(focused, lit, filmed): (_, _, Window)| {
                Ok(Example {
                    focused,
                    lit,
                    residual: network.residual(&filmed.cutout.colour, change)?,
                })
            };
            let windows = inputs.overlay.windows((EXAMPLE_SIDE, EXAMPLE_SIDE), 9);
            let examples: Result<Vec<_>, _> =
                windows.into_par_iter().map(film).map(example).collect();
            self.surrogate.update(Surrogate::fit(&examples?), 1.0, elapsed, SURROGATE_TIME);
        }
        Ok(())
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
            confidence: filter.confidence(),
            white: tone.map([1.0; 3]),
            grey: tone.map([0.5; 3]),
            lens: filter.lens(1.0).spread(),
            grain: grain.luma_variance().sqrt(),
            grain_size: grain.size(),
        }
    }
}
