//! Tells an overlay's real counterpart from its surroundings, by expectation-maximisation.
//!
//! Each real colour under the overlay's main material is either that material plus one offset, or
//! one of the colours in a ring around the matte. Lips, a tongue and the grass behind a prop are
//! explained by the ring, so they get no weight and need no rule of their own.
//!
//! All colours are opponent logarithms, and all deviations are of level, warmth and tint.

use glam::{Mat3, Vec3};

use crate::maths::{lerp, smoothstep};
use crate::picture::temporal::Mix;
use crate::picture::{Picture, Plane};
use crate::restyle::coherent::opponent::Opponent;

/// How far the offset is likely to be from what is expected: the error of the shot's light, and
/// the difference between a render and the real thing.
const OFFSET_DEVIATION: Opponent = [0.135, 0.025, 0.03];
/// The share of that which is left once earlier frames have shown the offset.
const KNOWN_DEVIATION: f32 = 0.25;
/// The squared distance from the expected offset, in deviations, that halves the evidence.
const SURPRISE: f32 = 12.0;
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
/// A sample counts as its brightness to this power.
const PURITY: f32 = 0.67;
const ROUNDS: usize = 4;
/// The lead in evidence from which a fresh fit begins to take over, and does so in full.
const RESTART: (f32, f32) = (0.02, 0.15);
/// Falls in level, within the counterpart, that are surely a gap in it and surely only shading.
const GAP_DEPTH: (f32, f32) = (0.45, 0.18);

/// Colours in one row each.
pub struct Observations {
    /// The camera's, under the overlay.
    pub camera: Picture,
    /// The overlay's at the same places, in the shot's light.
    pub expected: Picture,
    /// How far each of those is of the main material.
    pub material: Plane,
    pub ring: Vec<Opponent>,
}

pub struct MixtureFit {
    pub offset: Opponent,
    /// The way from the expected colour to that of the surroundings.
    pub bounce: Opponent,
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
    colours.reduced(f).exponentials()
}

impl Observations {
    /// `known` is the offset of earlier frames, and `confidence` how sure that is.
    pub fn fit(&self, known: Opponent, confidence: f32) -> MixtureFit {
        let mixture = Mixture::of(self);
        // A fit that starts from what is known keeps to the counterpart when little of it shows.
        // One that starts afresh can put a wrong start right.
        let [fresh, continued] =
            [0.0, confidence].map(|confidence| mixture.solve(known, confidence));
        let Estimate { offset, shares: mut weights, evidence } = continued
            .mix(&fresh, smoothstep(fresh.evidence - continued.evidence, RESTART.0, RESTART.1));

        let levels = &mixture.differences.planes[0];
        weights.combine([&self.material, levels], |share, [material, level]| {
            material * share * smoothstep(level - offset[0], -GAP_DEPTH.0, -GAP_DEPTH.1)
        });
        MixtureFit {
            offset,
            bounce: mixture.bounce,
            differences: mixture.differences,
            weights,
            evidence,
        }
    }
}

/// All that stays the same from one round to the next.
struct Mixture<'a> {
    material: &'a Plane,
    /// The mean of the expected colours, and the way from there to the ring's mean.
    expected: Opponent,
    bounce: Opponent,
    differences: Picture,
    /// The edges of a real thing are mixed with its shadows, so brighter samples count for more.
    purity: Plane,
    /// Half of the ring is the model of the surroundings, and the other half is a control.
    control: Picture,
    /// That model's density at the real colours, and at the control's.
    densities: [Plane; 2],
}

#[derive(Clone)]
struct Estimate {
    offset: Opponent,
    /// The probability that each sample is of the counterpart.
    shares: Plane,
    evidence: f32,
}

impl Mix for Estimate {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self {
            offset: self.offset.mix(&other.offset, t),
            shares: self.shares.mix(&other.shares, t),
            evidence: self.evidence.mix(&other.evidence, t),
        }
    }
}

impl<'a> Mixture<'a> {
    fn of(Observations { camera, expected, material, ring }: &'a Observations) -> Self {
        let [model, control] =
            [0, 1].map(|first| Picture::from_fn(ring.len() / 2, 1, |x, _| ring[2 * x + first]));
        let mut differences = camera.clone();
        for (plane, expected) in differences.planes.iter_mut().zip(&expected.planes) {
            plane.combine([expected], |camera, [expected]| camera - expected);
        }
        let level = mean(&differences, material)[0];
        let mut purity =
            exponentials(&differences, move |[difference, ..]| PURITY * (difference - level));
        purity.combine([material], |purity, [material]| purity * material);
        let expected = mean(expected, material);
        Self {
            material,
            expected,
            bounce: minus(model.planes.each_ref().map(Plane::mean), expected),
            differences,
            purity,
            densities: [camera, &control].map(|colours| density(&model, colours)),
            control,
        }
    }

    fn solve(&self, known: Opponent, confidence: f32) -> Estimate {
        let [usual, between_shots, between_pixels] =
            BOUNCE.map(|share| self.bounce.map(|part| share * part));
        let unknown = covariance(OFFSET_DEVIATION, between_shots);
        let material = covariance(MATERIAL_DEVIATION, between_pixels);
        let prior = usual.mix(&known, confidence);
        let prior_spread = unknown * lerp(1.0, KNOWN_DEVIATION, confidence).powi(2);

        let total = self.material.sum() + 1e-9;
        let shares_at = |offset, spread| {
            responsibilities(&self.differences, offset, material + spread, &self.densities[0])
        };
        let (offset, spread) = (0..ROUNDS).fold((prior, prior_spread), |(offset, spread), _| {
            let mut weights = shares_at(offset, spread);
            weights.combine([&self.purity], |share, [purity]| purity * share * share);
            let precision = material.inverse() * (DEGREES_OF_FREEDOM * weights.sum() / total);
            let spread = (prior_spread.inverse() + precision).inverse();
            let step =
                spread * precision * Vec3::from(minus(mean(&self.differences, &weights), prior));
            ([0, 1, 2].map(|axis| prior[axis] + step[axis]), spread)
        });

        let shares = shares_at(offset, spread);
        let inside = Plane::sum_of([&shares, self.material], |[a, b]| a * b) as f32 / total;
        let found = [0, 1, 2].map(|axis| self.expected[axis] + offset[axis]);
        let outside = responsibilities(&self.control, found, material + spread, &self.densities[1]);
        let surprise = mahalanobis_squared(minus(offset, usual), unknown.inverse());
        // No lamp and no bounce makes a thing more magenta than its surroundings are. Gums and a
        // tongue are so, though the ring may have little of their colour.
        let flesh = smoothstep(self.bounce[2].min(0.0) - offset[2], 0.0, MATERIAL_DEVIATION[2]);
        let plausibility = (1.0 - flesh) / (1.0 + (surprise / SURPRISE).powi(2));
        Estimate { offset, shares, evidence: (inside - outside.mean()).max(0.0) * plausibility }
    }
}

/// That of independent deviations along the axes, and one more along `direction`.
fn covariance(deviations: Opponent, direction: Opponent) -> Mat3 {
    let outer = Mat3::from_cols_array_2d(&direction.map(|a| direction.map(|b| a * b)));
    Mat3::from_diagonal(Vec3::from(deviations) * Vec3::from(deviations)) + outer
}

#[inline(always)]
fn mahalanobis_squared(gap: Opponent, precision: Mat3) -> f32 {
    Vec3::from(gap).dot(precision * Vec3::from(gap))
}

/// A kernel density estimate from the colours of the `ring`, at each of `colours`.
fn density(ring: &Picture, colours: &Picture) -> Plane {
    let scale = 1.0 / (RING_DEVIATION.iter().product::<f32>() * ring.width() as f32);
    let mut sum = Plane::filled(colours.width(), 1, OUTLIERS);
    for centre in (0..ring.width()).map(|index| ring.at(index)) {
        let kernel = exponentials(colours, move |colour| {
            let [level, warmth, tint] = minus(colour, centre);
            let gap = [
                level.max(-SHADOW * level) * RING_DEVIATION[0].recip(),
                warmth * RING_DEVIATION[1].recip(),
                tint * RING_DEVIATION[2].recip(),
            ];
            -0.5 * Vec3::from(gap).length_squared()
        });
        sum.combine([&kernel], |sum, [kernel]| sum + scale * kernel);
    }
    sum
}

/// The probability that each colour comes from this Gaussian, and not from the `other` density.
fn responsibilities(colours: &Picture, centre: Opponent, spread: Mat3, other: &Plane) -> Plane {
    let (inverse, peak) = (spread.inverse(), spread.determinant().sqrt().recip());
    let mut shares = exponentials(colours, move |colour| {
        -0.5 * mahalanobis_squared(minus(colour, centre), inverse)
    });
    shares.combine([other], |kernel, [other]| peak * kernel / (peak * kernel + other));
    shares
}
