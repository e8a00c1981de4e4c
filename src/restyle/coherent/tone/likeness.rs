//! Whether an overlay has a real counterpart. Matching statistics would turn a red logo on grass
//! green, so a match is trusted only as far as a camera or a light could have made the change.

use super::swatches::{mean, spread};
use super::{Swatches, Tone};
use crate::maths::ramp;
use crate::restyle::coherent::held::Estimate;

/// Directions in which colour changes and brightness does not.
const HUES: [[f32; 3]; 4] =
    [[0.707, 0.0, -0.707], [0.408, -0.816, 0.408], [0.707, -0.707, 0.0], [0.0, 0.707, -0.707]];

/// Both run from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Likeness {
    /// The two have the same colours in the same shares, but for what a camera does.
    pub full: f32,
    /// Their highlights are alike, as new teeth are like the few old ones that show.
    pub light: f32,
}

impl Likeness {
    pub fn between(overlay: &Swatches, real: &Swatches) -> Self {
        if overlay.is_empty() || real.is_empty() {
            return Self::default();
        }
        let greys = [overlay, real].map(|set| set.quantiles(|colour| mean(&colour)));
        // A flat graphic is as like one flat wall as another, and must not vanish into it.
        let structure = ramp(spread(&greys[0]).min(spread(&greys[1])), 0.004, 0.012);
        let gains = highlight_gains(overlay, real).map(f32::ln);
        let light =
            (1.0 - ramp(spread(&gains), 0.09, 0.15)) * (1.0 - ramp(mean(&gains).abs(), 0.6, 0.9));
        Self { full: 1.0 - ramp(distance(overlay, real, &greys), 1.8, 2.6), light }
            .scaled(structure)
    }

    pub fn scaled(self, by: f32) -> Self {
        Self { full: self.full * by, light: self.light * by }
    }

    /// What a measurement of tone is worth.
    pub fn quality(self) -> f32 {
        self.full.max(0.5 * self.light)
    }

    /// As much of a match as can be trusted.
    pub fn tone(self, overlay: &Swatches, real: &Swatches) -> Tone {
        if overlay.is_empty() || real.is_empty() {
            return Tone::default();
        }
        let light = Tone::of_curves(highlight_gains(overlay, real).map(|gain| [gain, 0.0, 0.0]));
        let light = light.scaled(ramp(self.light, 0.0, 0.3));
        if self.full > 0.0 { light.mix(&Tone::fit(overlay, real), self.full) } else { light }
    }
}

fn highlight_gains(overlay: &Swatches, real: &Swatches) -> [f32; 3] {
    let (from, to) = (overlay.highlight(), real.highlight());
    [0, 1, 2].map(|channel| (to[channel].max(0.0) + 0.02) / (from[channel].max(0.0) + 0.02))
}

/// How far apart two sets of colours are, where 1 is usual for one scene through two cameras.
fn distance(overlay: &Swatches, real: &Swatches, greys: &[[f32; 32]; 2]) -> f32 {
    let (from, to) = (overlay.moments(), real.moments());
    let ratio = |to: f64, from: f64, floor: f64| {
        ((to.max(0.0) + floor) / (from.max(0.0) + floor)).ln() as f32
    };
    let gains = [0, 1, 2].map(|c| ratio(to.mean[c], from.mean[c], 0.03));
    let contrasts = [0, 1, 2].map(|c| {
        let [to, from] = [&to, &from].map(|moments| moments.covariance[(c, c)].max(0.0).sqrt());
        ratio(to, from, 0.015) - gains[c]
    });

    // What no curves can mend: hues in other shares, and brightness of another shape.
    let curved = overlay.mapped(&Tone::fit_curves(overlay, real));
    let (mut error, mut variance) = (0.0, 0.0);
    for hue in HUES {
        let along = |[r, g, b]: [f32; 3]| 0.5 + 0.5 * (hue[0] * r + hue[1] * g + hue[2] * b);
        let (a, b) = (curved.quantiles(along), real.quantiles(along));
        error += mean(&std::array::from_fn::<_, 32, _>(|i| (a[i] - b[i]).powi(2))) / 4.0;
        variance += (spread(&a).powi(2) + spread(&b).powi(2)) / 8.0;
    }
    let [a, b] = greys.map(|grey| {
        let (centre, scale) = (mean(&grey), spread(&grey) + 0.01);
        grey.map(|value| (value - centre) / scale)
    });
    let shape = spread(&std::array::from_fn::<_, 32, _>(|i| a[i] - b[i]));

    let terms = [
        (mean(&gains) + 0.1) / 0.55,
        spread(&gains) / 0.13,
        mean(&contrasts) / 0.38,
        spread(&contrasts) / 0.2,
        error.sqrt() / (variance.sqrt() + 0.005) / 0.3,
        shape / 0.19,
    ];
    terms.iter().map(|term| term * term).sum::<f32>().sqrt()
}
