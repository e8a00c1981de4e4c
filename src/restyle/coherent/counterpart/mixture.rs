//! Tells an overlay's real counterpart from its surroundings, by expectation-maximisation.
//!
//! Each real colour under the overlay's main material is either that material plus one offset, or
//! one of the colours in a ring around the matte. Lips, a tongue and the grass behind a prop are
//! explained by the ring, so they get no weight and need no rule of their own.
//!
//! All colours are opponent logarithms, and all deviations are of level, warmth and tint.

use std::f32::consts::LOG2_E;

use crate::maths::matrix3::{Matrix3, dot};
use crate::maths::simd::*;
use crate::maths::tune;
use crate::picture::{Picture, Plane};
use crate::restyle::coherent::opponent::Opponent;
use crate::restyle::coherent::temporal::Mix;

/// How far the offset is likely to be from what is expected: the error of the shot's light, and
/// the difference between a render and the real thing.
const OFFSET_DEVIATION: Opponent = [0.135, 0.025, 0.03];
/// A counterpart is shaded by its surroundings and lit by their bounce, so its colour lies some of
/// the way to theirs. These are the expected share of the way, its deviation, and its deviation
/// from pixel to pixel.
const BOUNCE: [f32; 3] = [0.2, 0.25, 0.12];
/// How much the counterpart's colour varies besides.
const MATERIAL_DEVIATION: Opponent = [0.1, 0.0375, 0.015];
/// The width of the kernel around each colour of the ring.
const RING_DEVIATION: Opponent = [0.225, 0.028, 0.012];
/// A colour of the ring may also lie in shadow, so a fall in level counts for only this much.
const SHADOW: f32 = 0.3;
/// The density of things that are like neither.
const OUTLIERS: f32 = 3.3;
/// Neighbouring pixels are alike, so all of them count as this many independent ones.
const DEGREES_OF_FREEDOM: f32 = 30.0;
const ROUNDS: usize = 4;

/// Colours in one row each.
pub struct Samples {
    /// The camera's, under the overlay.
    pub real: Picture,
    /// The overlay's at the same places, in the shot's light.
    pub expected: Picture,
    /// How far each of those is of the main material.
    pub material: Plane,
    pub ring: Vec<Opponent>,
}

pub struct Fit {
    pub offset: Opponent,
    /// The real colours less the expected ones, and how far each belongs to the counterpart.
    pub differences: Picture,
    pub weights: Plane,
    /// From 0 to 1: how much more of the counterpart there is inside the outline than outside,
    /// less for an offset that no light would make.
    pub evidence: f32,
}

pub fn mean(colours: &Picture, weights: &Plane) -> Opponent {
    let total = weights.sum() + 1e-9;
    let sum = |plane| Plane::sum_of([plane, weights], |[value, weight]| value * weight) as f32;
    colours.planes.each_ref().map(|plane| sum(plane) / total)
}

pub fn minus(a: Opponent, b: Opponent) -> Opponent {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

/// `exp(f(colour))` for each colour.
pub fn exponentials(colours: &Picture, f: impl Fn(Opponent) -> f32 + Copy + Sync) -> Plane {
    let mut values = colours.reduced(move |colour| LOG2_E * f(colour));
    dispatch!(level(), simd => powers_of_two(simd, &mut values));
    values
}

#[inline(always)]
fn powers_of_two<S: Simd>(simd: S, values: &mut [f32]) {
    map_all(
        simd,
        values,
        #[inline(always)]
        |value| exp2::<S>(value.min(100.0)),
    );
}

impl Samples {
    /// `known` is the offset of earlier frames, and `confidence` how sure that is. A fit that starts
    /// from it keeps to the counterpart when little of it shows. One that starts afresh can put a
    /// wrong start right. The better of them is returned.
    pub fn fit(&self, known: Opponent, confidence: f32) -> Fit {
        let expected = mean(&self.expected, &self.material);
        // Half of the ring is the model of the surroundings, and the other half is a control.
        let half = |first: usize| Picture::from_fn(self.ring.len() / 2, 1, |x, _| self.ring[2 * x + first]);
        let (model, control) = (half(0), half(1));
        let bounce = minus(model.planes.each_ref().map(Plane::mean), expected);
        let along_bounce = |share: f32| bounce.map(|part| share * part);

        let usual = along_bounce(tune("b0",BOUNCE[0]));
        let deviation = Matrix3::covariance([tune("pl", OFFSET_DEVIATION[0]), tune("pw", OFFSET_DEVIATION[1]), OFFSET_DEVIATION[2]], along_bounce(tune("b1",BOUNCE[1])));
        let material = Matrix3::covariance([tune("sl",0.1),tune("sw",0.0375),tune("stt",0.015)], along_bounce(tune("b2",BOUNCE[2])));

        let mut differences = self.real.clone();
        for (plane, expected) in differences.planes.iter_mut().zip(&self.expected.planes) {
            plane.combine([expected], |real, [expected]| real - expected);
        }
        // The edges of a real thing are mixed with its shadows, so brighter pixels are purer.
        let level = mean(&differences, &self.material)[0];
        let br = tune("br", 0.67);
        let mut purity = exponentials(&differences, move |[own, ..]| br * (own - level));
        purity.combine([&self.material], |purity, [material]| purity * material);

        let surroundings = density(&model, &self.real);
        let total = self.material.sum() + 1e-9;
        let around = density(&model, &control);
        let fit = |confidence: f32| {
        let prior = usual.mix(&known, confidence);
        let prior_spread = deviation.scaled((1.0 - tune("mem", 0.75) * confidence).powi(2));
        let (mut offset, mut spread) = (prior, prior_spread);
        let mut shares = Plane::filled(0, 0, 0.0);
        for _ in 0..ROUNDS {
            shares = responsibilities(&differences, offset, material + spread, &surroundings);
            let mut weights = purity.clone();
            weights.combine([&shares], |purity, [share]| purity * share * share);
            let [before, seen] = [
                prior_spread.inverse(),
                material.inverse().scaled(DEGREES_OF_FREEDOM * weights.sum() / total),
            ];
            spread = (before + seen).inverse();
            let step = spread.times(seen.times(minus(mean(&differences, &weights), prior)));
            offset = [0, 1, 2].map(|axis| prior[axis] + step[axis]);
        }

        let found = [0, 1, 2].map(|axis| expected[axis] + offset[axis]);
        let outside = responsibilities(&control, found, material + spread, &around);
        let inside = Plane::sum_of([&shares, &self.material], |[a, b]| a * b) as f32 / total;
        let surprise = dot(minus(offset, usual), deviation.inverse().times(minus(offset, usual)));
        (offset, shares, (inside - outside.mean()).max(0.0) / (1.0 + (surprise / tune("sur", 12.0)).powi(2)))
        };
        let (fresh, continued) = (fit(0.0), fit(confidence));
        let t = crate::maths::ramp(fresh.2 - continued.2, tune("fr0", 0.02), tune("fr1", 0.15));
        let (offset, shares, evidence) = (continued.0.mix(&fresh.0, t), continued.1.mix(&fresh.1, t), continued.2.mix(&fresh.2, t));
        let pw = tune("pw2", 0.33);
        purity.combine([&shares], |purity, [share]| purity * share * (1.0 - pw + pw * share));
        Fit { offset, differences, weights: purity, evidence }
    }
}

/// A kernel density estimate from the colours of the `ring`, at each of `colours`.
fn density(ring: &Picture, colours: &Picture) -> Plane {
    let rd = [tune("kl",0.225),tune("kw",0.028),tune("kt",0.012)]; let (sh,out)=(tune("dk",SHADOW),tune("out",OUTLIERS));
    let scale = 1.0 / (rd.iter().product::<f32>() * ring.width() as f32);
    let mut sum = Plane::filled(colours.width(), 1, out);
    for centre in (0..ring.width()).map(|index| ring.at(index)) {
        let kernel = exponentials(colours, move |colour| {
            let [level, warmth, tint] = minus(colour, centre);
            let gap = [
                level.max(-sh * level) * rd[0].recip(),
                warmth * rd[1].recip(),
                tint * rd[2].recip(),
            ];
            -0.5 * dot(gap, gap)
        });
        sum.combine([&kernel], |sum, [kernel]| sum + scale * kernel);
    }
    sum
}

/// The probability that each colour comes from this Gaussian, and not from the `other` density.
fn responsibilities(colours: &Picture, centre: Opponent, spread: Matrix3, other: &Plane) -> Plane {
    let (inverse, peak) = (spread.inverse(), spread.determinant().sqrt().recip());
    let mut shares = exponentials(colours, move |colour| {
        let gap = minus(colour, centre);
        -0.5 * dot(gap, inverse.times(gap))
    });
    shares.combine([other], |kernel, [other]| peak * kernel / (peak * kernel + other));
    shares
}
