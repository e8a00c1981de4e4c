//! Carries the estimates of one overlay from frame to frame, and makes its look of them.

use super::cells::Extent;
use super::counterpart::{CounterpartFilter, Shading};
use super::grain::GrainFilter;
use super::lens::{EdgeProfile, Lens, Posterior, Softness};
use super::look::Look;
use super::measure::{ColourMeasurement, Known, LensMeasurement};
use super::surrogate::Surrogate;
use super::tone::{Curves, HighlightLimit, Tone, closeness};
use super::{Inputs, Options, Outline, Reference};
use crate::maths::smoothstep;
use crate::picture::temporal::{Average, Mix, PeakHold};

/// Time constants in seconds. A close counterpart is measured precisely, so it is followed fast.
const MISMATCH_TIME: f32 = 0.15;
const CURVES_TIME: f32 = 0.08;
const EDGES_TIME: f32 = 0.15;
const SPECTRUM_TIME: f32 = 0.04;

/// The pixels from which a counterpart begins to count, and counts in full. The shape of a
/// distribution takes many more to judge than its mean does.
const MIN_PIXELS: (f32, f32) = (16.0, 80.0);
const MIN_FOR_CURVES: f32 = 256.0;
/// The windows in which the overlay's own grain is measured.
const GRAIN_WINDOWS: usize = 4;
/// Few pixels match by chance, so the mismatch of this many counts twice.
const CHANCE_PIXELS: f32 = 400.0;

#[derive(Clone, Default)]
pub struct LookFilter {
    counterpart: CounterpartFilter,
    mismatch: Average<f32>,
    /// Closeness, held through the frames in which the counterpart is hidden.
    held_closeness: PeakHold,
    curves: Average<Curves>,
    significance: Average<f32>,
    pub highlights: Option<HighlightLimit>,
    softness: Average<[EdgeProfile; 2]>,
    posterior: Average<Posterior>,
    spectral_evidence: Average<f32>,
    overlay_grain: GrainFilter,
    pub extent: Extent,
}

impl LookFilter {
    fn mismatch(&self) -> f32 {
        self.mismatch.value.unwrap_or(f32::MAX)
    }

    /// From 0 to 1: how far the overlay is the real thing over again, at present.
    fn closeness(&self) -> f32 {
        closeness(self.mismatch())
    }

    /// From 0, for the light of the shot alone, to 1, for a full counterpart.
    pub fn confidence(&self) -> f32 {
        self.counterpart.confidence().mix(&1.0, self.held_closeness.get())
    }

    /// How far the real thing's texture is a guide to the overlay's.
    pub fn detail_confidence(&self) -> f32 {
        // Next to nothing counts as nothing, and spares the network.
        ((self.closeness() * self.significance.get()).powi(2) - 0.02).max(0.0) / 0.98
    }

    /// While the curves do all the work, the counterpart is not needed.
    pub fn needs_counterpart(&self, inputs: &Inputs) -> bool {
        matches!(inputs.reference, Reference::Beneath) && self.closeness() < 1.0
    }

    pub fn known(&self, inputs: &Inputs) -> Known<'_> {
        Known {
            extent: self.extent,
            mismatch: self.mismatch(),
            highlights: self.highlights,
            overlay_noise: self.overlay_grain.noise(),
            counterpart: self.needs_counterpart(inputs).then_some(&self.counterpart),
        }
    }

    pub fn update_grain(&mut self, inputs: &Inputs, time: f64) {
        self.overlay_grain.update(inputs.overlay, GRAIN_WINDOWS, time);
    }

    /// `since_fit` is the time since the curves were last fitted, if they have been now.
    pub fn update_colour(
        &mut self,
        measured: ColourMeasurement,
        inputs: &Inputs,
        elapsed: f32,
        since_fit: Option<f32>,
    ) {
        let pixels = self.extent.pixels;
        let is_large = pixels > MIN_FOR_CURVES || inputs.takes_style_in_full();
        if let Some((fit, elapsed)) = measured.fit.zip(since_fit).filter(|_| is_large) {
            let mismatch = (fit.mismatch * (1.0 + CHANCE_PIXELS / pixels)).min(2.0);
            let (curves, weight) = match inputs.takes_style_in_full() {
                true => (fit.curves, 1.0),
                false => (fit.regularised(), closeness(mismatch).powi(4) + 1e-9),
            };
            let elapsed = elapsed * inputs.pace();
            self.mismatch.update(mismatch, 1.0, elapsed, MISMATCH_TIME);
            self.curves.update(curves, weight, elapsed, CURVES_TIME);
            self.significance.update(fit.significance, 1.0, elapsed, MISMATCH_TIME);
            self.highlights = measured.highlights;
        }
        let elapsed = elapsed * inputs.pace();
        self.held_closeness.update(if is_large { self.closeness() } else { 0.0 }, elapsed);
        let sufficiency = smoothstep(pixels, MIN_PIXELS.0, MIN_PIXELS.1);
        self.counterpart.update(measured.counterpart, sufficiency, elapsed);
    }

    pub fn update_lens(&mut self, measured: LensMeasurement, inputs: &Inputs, elapsed: f32) {
        let elapsed = elapsed * inputs.pace();
        self.softness.update(measured.softness, 1.0, elapsed, EDGES_TIME);
        if let Some((posterior, evidence)) = measured.posterior {
            self.posterior.update(posterior, 1.0, elapsed, SPECTRUM_TIME);
            self.spectral_evidence.update(evidence, 1.0, elapsed, EDGES_TIME);
        }
    }

    /// The blur that the overlay lacks, at a share `amount` of its size.
    pub fn lens(&self, amount: f32) -> Lens {
        let [shot, overlay] = self.softness.get();
        let from_edges = Lens::gaussian(shot.lacking_in(overlay), amount);
        match &self.posterior.value {
            Some(posterior) if self.closeness() > 0.0 => {
                let share = self.closeness() * self.spectral_evidence.get();
                from_edges.mix(&posterior.lens(amount), share)
            }
            _ => from_edges,
        }
    }

    /// The tone at a share `strength` of the match, and a share `shading` of its shading.
    pub fn tone(&self, inputs: &Inputs, strength: f32, shading: f32) -> (Tone, Option<Shading>) {
        let mut lighting = inputs.lighting(self.extent);
        let (closeness, amount) = match inputs.reference {
            Reference::Surroundings => (0.0, 0.0),
            _ if inputs.takes_style_in_full() => (1.0, strength),
            _ => (self.held_closeness.get(), strength),
        };
        let is_shaded = closeness < 1.0 && inputs.outline == Outline::Keyed;
        let (gains, shading) =
            self.counterpart.gains(lighting, self.extent, if is_shaded { shading } else { 0.0 });
        lighting.gains = [0, 1, 2].map(|c| lighting.gains[c] * gains[c]);
        (
            Tone { lighting, curves: self.curves.get(), closeness, amount, ..Tone::default() },
            shading,
        )
    }

    /// `strength` is the share of the whole match to apply, and `surrogate` has been scaled already.
    pub fn look(
        &self,
        inputs: &Inputs,
        options: &Options,
        strength: f32,
        surrogate: &Surrogate,
    ) -> Look {
        let amounts = options.amounts;
        let blur = strength * amounts.blur;
        let (lens, edge) = match options.blur_size.map(Softness::round) {
            Some(softness) => (Lens::gaussian(softness, blur), softness),
            None => (self.lens(blur), self.softness.get()[0].lacking_in(EdgeProfile::default())),
        };
        let edge = if inputs.outline == Outline::Keyed { edge } else { Softness::default() };
        let (tone, shading) = self.tone(inputs, strength * amounts.tone, amounts.shading);
        let tone = Tone { trim: options.trim, residual: surrogate.colours, ..tone };

        let overlay_noise = self.overlay_grain.noise();
        let through_lens = lens.gain_on(&overlay_noise.fresh.weights(0));
        let kept = tone.slopes().map(|slope| slope * slope * through_lens);
        let grain_amount = strength * amounts.grain;
        Look {
            area: inputs.overlay.bounds,
            transfer: options.transfer,
            edge: Lens::gaussian(edge, blur).kernel(),
            lens: lens.with_laplacians(surrogate.laplacians).kernel(),
            tone,
            shading,
            // The network is shown the grain in full.
            grain: (inputs.noise().less(overlay_noise, kept))
                .patterns(options.grain_seed, grain_amount.max(1.0)),
            grain_amount,
            light_wrap: options.light_wrap,
            detail: None,
        }
    }
}
