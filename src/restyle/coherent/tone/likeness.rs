//! Whether an overlay has a real counterpart. Matching statistics would turn a red logo on grass
//! green, and teeth on closed lips pink. So a match goes only as far as the two are alike, and as
//! far as a camera or a light could have made the change.

use super::lamps::Lamps;
use super::swatches::{Quantiles, mean, spread};
use super::{Swatches, Tone};
use crate::maths::moments::matrix_power;
use crate::maths::{lerp, ramp};
use crate::restyle::coherent::held::Estimate;

/// Directions in which colour changes and brightness does not.
const HUES: [[f32; 3]; 3] = [[0.707, 0.0, -0.707], [0.707, -0.707, 0.0], [0.0, 0.707, -0.707]];
/// Directions spread over a sphere.
#[rustfmt::skip]
const SLICES: [[f64; 3]; 6] = [
    [0.851, 0.526, 0.0], [0.851, -0.526, 0.0], [0.0, 0.851, 0.526],
    [0.0, 0.851, -0.526], [0.526, 0.0, 0.851], [-0.526, 0.0, 0.851],
];
/// Ranks of brightness: the highlights without their glints, and the body below them.
const HIGHLIGHTS: (f32, f32) = (0.88, 0.985);
const BODY: (f32, f32) = (0.1, 0.55);

#[derive(Clone, Copy, Default)]
pub struct Likeness {
    /// From 0 to 1: whether the two have the same colours in the same shares, but for a camera.
    pub full: f32,
    /// From 0 to 1: what `tone` is worth.
    pub quality: f32,
    /// As much of a match as can be trusted.
    pub tone: Tone,
    pub lamps: Option<Lamps>,
    /// The mismatch of recent frames, so that one lucky frame does not pass for a counterpart.
    usual_mismatch: Option<f32>,
}

impl Likeness {
    /// For a look that the user has asked for: its tone is taken in full, however unlike it is.
    pub fn granted(self, overlay: &Swatches, style: &Swatches, sufficiency: f32) -> Self {
        match overlay.is_empty() || style.is_empty() {
            true => self,
            false => Self { quality: sufficiency, tone: Tone::fit(overlay, style), ..self },
        }
    }

    /// The likeness in the frame after this one's.
    pub fn next(self, overlay: &Swatches, real: &Swatches, sufficiency: f32) -> Self {
        if overlay.is_empty() || real.is_empty() {
            return Self { full: 0.0, quality: 0.0, ..self };
        }
        let lamps = Lamps::between(overlay, real);
        let real = &real.without(lamps);
        // A flat graphic is as like one flat wall as another, and must not vanish into it.
        let contrast = [overlay, real].map(|set| spread(&set.brightness()));
        let evidence = sufficiency * ramp(contrast[0].min(contrast[1]), 0.004, 0.012);

        let curves = Tone::fit_curves(overlay, real);
        let fitted = curves.then_covariance(overlay, real);
        let light = [overlay, real].map(|set| set.mean_between(HIGHLIGHTS));
        // Closed lips have much the statistics of a smile, but for the colour of their highlights.
        // Light varies from warm to cool, and seldom towards pink.
        let gains = log_ratios(light[0], light[1], 0.02);
        let pinker = (f32::midpoint(gains[0], gains[2]) - gains[1] - 0.12).max(0.0) / 0.06;
        let tinted = pinker.hypot((spread(&gains) - 0.05).max(0.0) / 0.07);
        let mismatch = mismatch(&overlay.mapped(&curves), &overlay.mapped(&fitted), real);
        // Renderers stray in saturation, which in a vivid colour changes its faint channel manyfold.
        let strictness = 1.0 - 0.88 * same_vivid_hue(light);
        let mismatch = mismatch.hypot(strictness * tinted).min(4.0);
        let usual = lerp(self.usual_mismatch.unwrap_or(mismatch), mismatch, 0.15);
        // A jump counts at once, and the jitter of noise does not.
        let full = (1.0 - ramp(usual.max(mismatch - 0.15), 2.05, 2.45))
            * (1.0 - ramp(strictness * oddness(overlay, real), 1.7, 2.4));

        let (partial, worth) =
            partial_match(light, [overlay, real].map(|set| set.mean_between(BODY)));
        Self {
            full: evidence * full,
            quality: evidence * full.max(0.5 * worth),
            tone: partial.mix(&fitted, full),
            lamps: Some(lamps),
            usual_mismatch: Some(usual),
        }
    }
}

fn length(terms: &[f32]) -> f32 {
    terms.iter().map(|term| term * term).sum::<f32>().sqrt()
}

fn log_ratios(from: [f32; 3], to: [f32; 3], floor: f32) -> [f32; 3] {
    [0, 1, 2].map(|c| ((to[c].max(0.0) + floor) / (from[c].max(0.0) + floor)).ln())
}

/// From 0 to 1.
fn same_vivid_hue(colours: [[f32; 3]; 2]) -> f32 {
    let [a, b] = colours
        .map(|colour| colour.map(|value| (value - mean(&colour)) / (mean(&colour).abs() + 0.02)));
    let cosine = (0..3).map(|c| a[c] * b[c]).sum::<f32>() / (length(&a) * length(&b) + 1e-9);
    ramp(length(&a).min(length(&b)), 0.25, 0.4) * ramp(cosine, 0.9, 0.97)
}

/// How unlike a camera's doing the change is, in exposure, white balance and contrast. 1 is usual.
fn oddness(overlay: &Swatches, real: &Swatches) -> f32 {
    let [from, to] = [overlay, real].map(|set| set.channels());
    let gains = log_ratios(from.map(|c| mean(&c)), to.map(|c| mean(&c)), 0.03);
    let spreads = log_ratios(from.map(|c| spread(&c)), to.map(|c| spread(&c)), 0.015);
    let contrasts = [0, 1, 2].map(|c| spreads[c] - gains[c]);
    length(&[
        (mean(&gains) + 0.1) / 0.55,
        spread(&gains) / 0.13,
        mean(&contrasts) / 0.38,
        spread(&contrasts) / 0.2,
    ])
}

/// What a match leaves unmatched: hues and brightness after the curves, and the shape of the whole
/// cloud of colours at the end. 1 is usual for the same object with other geometry.
fn mismatch(curved: &Swatches, fitted: &Swatches, real: &Swatches) -> f32 {
    let gap = |a: &Quantiles, b: &Quantiles| {
        mean(&std::array::from_fn::<_, 32, _>(|i| (a[i] - b[i]).powi(2)))
    };
    let hues = HUES.map(|hue| [curved, real].map(|set| set.quantiles(hue)));
    let hue_spread = mean(&hues.map(|[a, b]| spread(&a).hypot(spread(&b)))) / 1.414;
    let hue = mean(&hues.map(|[a, b]| gap(&a, &b))).sqrt() / (hue_spread + 0.01);
    let greys = [curved, real].map(Swatches::brightness);
    let brightness = gap(&greys[0], &greys[1]).sqrt() / (spread(&greys[1]) + 0.015);

    let whiten = matrix_power(&real.moments().with_ridge(3e-4).covariance, -0.5, 0.0);
    let cloud = SLICES.map(|slice| {
        let direction =
            [0, 1, 2].map(|i| (0..3).map(|j| whiten[(i, j)] * slice[j]).sum::<f64>() as f32);
        gap(&fitted.quantiles(direction), &real.quantiles(direction))
    });
    length(&[hue / 0.25, brightness / 0.065, mean(&cloud).sqrt() / 0.115])
}

/// For things that are only partly alike, as a new smile is like the few old teeth that show.
/// Highlights go towards highlights, and the body towards the body if that is alike too.
/// Each pair is the overlay's colour and the real one. Returns the tone, and its worth from 0 to 1.
fn partial_match(light: [[f32; 3]; 2], body: [[f32; 3]; 2]) -> (Tone, f32) {
    let [light_gains, body_gains] = [light, body].map(|[from, to]| log_ratios(from, to, 0.02));
    // Real highlights are often in shadow or hidden, and seldom brighter than they should be.
    let exposure = mean(&light_gains);
    let worth = (-(spread(&light_gains) / 0.075).powi(2)
        - (exposure / if exposure < 0.0 { 0.5 } else { 0.35 }).powi(2))
    .exp();
    let body_is_alike = (1.0 - ramp(spread(&body_gains), 0.08, 0.14))
        * (1.0 - ramp((mean(&body_gains) - exposure).abs(), 0.2, 0.4));

    let curves = [0, 1, 2].map(|c| {
        // Too bright looks whitened, where too dark looks wrong.
        let high = (0.7 * light_gains[c] - 0.7 * (exposure + 0.5).min(0.0)).exp();
        let low = lerp(high, (0.9 * body_gains[c]).exp(), body_is_alike);
        // A bowed curve's gain falls in a straight line with the level.
        let (top, bottom) = (light[0][c].min(1.0), body[0][c].min(1.0));
        let depth = ((low - high) / (top - bottom).max(0.15)).clamp(-0.5 * high, 0.5 * high);
        [high - depth * (1.0 - top), depth, 0.0]
    });
    (Tone::of_curves(curves), worth)
}
