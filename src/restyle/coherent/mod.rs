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
mod shot;
mod source;
mod style;
mod temporal;
mod tone;
mod wrap;

use self::filter::LookFilter;
pub use self::inputs::{Amounts, Inputs, Options, Reference};
pub use self::lens::{Shape, Spread};
pub use self::look::{Look, Outline};
use self::measure::{Cells, ColourMeasurement, LensMeasurement};
pub use self::network::{CompactNetwork, RIDGE};
use self::network::{Detail, FeatureFilter};
pub use self::shot::{Shot, ShotFilter};
pub use self::source::Source;
use self::source::Window;
pub use self::style::{MeasuredStyle, StyleFilter, StyleMode};
use self::temporal::{Clock, LONGEST_HOLD};
pub use self::tone::{Tone, Trim};
pub use self::wrap::LightWrap;
use crate::nn::EngineError;
use crate::picture::Cutout;

/// Pixels from which an overlay is measured so surely that its dear measurements are needed only
/// once in a period, which is in seconds. They take turns.
const LARGE: f32 = 32_768.0;
const PERIOD: f64 = 0.1;

#[derive(Clone, Copy)]
enum Turn {
    Curves,
    Lens,
    Features,
}

/// When each has its turn, as a share of the period.
const PHASES: [f64; 3] = [0.46, 0.21, 0.71];

/// Follows one overlay from frame to frame.
#[derive(Clone, Default)]
pub struct Matcher {
    filter: LookFilter,
    features: FeatureFilter,
    clock: Clock,
    turns: [Clock; 3],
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
        let elapsed = (!is_held).then(|| self.clock.advance(options.time));
        let ((cells, need), ()) = rayon::join(
            || (Cells::read(inputs), inputs.need()),
            || elapsed.into_iter().for_each(|elapsed| self.filter.update_grain(inputs, elapsed)),
        );
        if let Some(elapsed) = elapsed {
            self.update(inputs, &cells, options.time, elapsed);
        }
        let strength = options.amounts.strength * need;
        let mut look = self.filter.look(inputs, cells.extent, options, strength);
        let full = self.filter.look(inputs, cells.extent, &options.in_full(), 1.0);
        self.report = Some(Report::of(&full, self.filter.confidence(), inputs));

        let amount = strength * options.amounts.detail * self.filter.detail_confidence();
        if let Some(network) = options.network.filter(|_| amount > 0.0) {
            if let Some(elapsed) =
                self.turn(Turn::Features, &cells, options.time).filter(|_| !is_held)
            {
                self.update_features(network, inputs, &full, options, elapsed)?;
            }
            let tone = options.amounts.tone;
            look.detail =
                self.features.change.clone().map(|change| Detail { change, amount, tone });
        }
        Ok(look)
    }

    fn update(&mut self, inputs: &Inputs, cells: &Cells, time: f64, elapsed: f32) {
        // Colours are compared through the lens, and the lens depends on how alike they are. So a
        // new overlay's lens is first read from edges alone.
        let lens = match self.report {
            Some(_) => self.filter.lens(1.0),
            None => LensMeasurement::of(inputs, cells.extent, &self.filter).lens_from_edges(),
        };
        let since_fit = self.turn(Turn::Curves, cells, time);
        let colour = ColourMeasurement::of(inputs, cells, &lens, &self.filter, since_fit.is_some());
        self.filter.update_colour(colour, inputs, elapsed, since_fit);
        if let Some(elapsed) = self.turn(Turn::Lens, cells, time) {
            let lens = LensMeasurement::of(inputs, cells.extent, &self.filter);
            self.filter.update_lens(lens, inputs, elapsed);
        }
    }

    /// The seconds since a measurement's last turn, if it has one now.
    fn turn(&mut self, which: Turn, cells: &Cells, time: f64) -> Option<f32> {
        match cells.extent.pixels < LARGE {
            true => Some(self.turns[which as usize].advance(time)),
            false => {
                self.turns[which as usize].advance_on_tick(time, PERIOD, PHASES[which as usize])
            }
        }
    }

    /// Compares the real thing with the overlay as the `full` look would leave it.
    fn update_features(
        &mut self,
        network: &dyn CompactNetwork,
        inputs: &Inputs,
        full: &Look,
        options: &Options,
        elapsed: f32,
    ) -> Result<(), EngineError> {
        let film = |Window { area, cutout }| {
            let lit = full.lit(cutout, area, inputs.outline);
            let mut colour = network::extended(&lit);
            full.add_grain(&mut colour, area, 1.0);
            Window { area, cutout: Cutout { colour, ..lit } }
        };
        let of_overlay = || {
            let filmed: Vec<_> = network::windows(inputs.overlay).into_iter().map(film).collect();
            network::features(network, &filmed)
        };
        let of_real = || inputs.real_features(network, self.filter.highlights);
        let (content, real) = rayon::join(of_overlay, of_real);
        if let Some((content, real)) = content?.zip(real?) {
            self.features.update(&content, &real, options.feedback, elapsed * inputs.pace());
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
    fn of(look: &Look, confidence: f32, inputs: &Inputs) -> Self {
        let grain = inputs.noise().total();
        Self {
            confidence,
            white: look.tone.map([1.0; 3]),
            grey: look.tone.map([0.5; 3]),
            lens: look.lens.spread(),
            grain: grain.luma_variance().sqrt(),
            grain_size: grain.size(),
        }
    }
}
