//! The floor and the ceiling as polynomials of the scene's code value, which are several times
//! quicker than going through light and back.

use faer::linalg::solvers::SolveLstsq;
use faer::{Col, Mat};

use super::Display;
use crate::maths::simd::*;

const TERMS: usize = 6;
const POINTS: usize = 64;
/// How far beyond black and white the slopes there are measured.
const BEYOND: f32 = 0.04;

/// Two polynomials that meet at `joint`, and straight lines outside 0..1.
#[derive(Clone, Copy)]
struct Curve {
    pieces: [[f32; TERMS]; 2],
    joint: f32,
    slopes: [f32; 2],
}

/// The floor and the ceiling of each channel.
pub struct ReachCurves([[Curve; 2]; 3]);

impl Curve {
    /// The least-squares fit to `exact`, and its largest error.
    fn fit(exact: impl Fn(&mut [f32]), joint: f32) -> (Self, f32) {
        let sampled = |places: &[f32]| {
            let mut values = places.to_vec();
            exact(&mut values);
            values
        };
        let places = [(0.0, joint.max(BEYOND)), (joint, 1.0)].map(|(from, to)| {
            std::array::from_fn::<_, POINTS, _>(|i| {
                from + (to - from) * i as f32 / (POINTS - 1) as f32
            })
        });
        let pieces = places.map(|places| {
            let (powers, values) = (
                Mat::from_fn(POINTS, TERMS, |i, j| f64::from(places[i]).powi(j as i32)),
                sampled(&places),
            );
            let terms = powers.qr().solve_lstsq(Col::from_fn(POINTS, |i| f64::from(values[i])));
            std::array::from_fn(|term| terms[term] as f32)
        });
        let ends = sampled(&[-BEYOND, 0.0, 1.0, 1.0 + BEYOND]);
        let curve = Self {
            pieces,
            joint,
            slopes: [ends[1] - ends[0], ends[3] - ends[2]].map(|rise| rise / BEYOND),
        };
        let places = places.as_flattened();
        let mut fitted = places.to_vec();
        curve.apply(&mut fitted);
        let errors =
            fitted.iter().zip(sampled(places)).map(|(fitted, value)| (fitted - value).abs());
        (curve, errors.fold(0.0, f32::max))
    }

    #[inline(always)]
    fn at<S: Simd, const JOINED: bool>(&self, simd: S, code: Floats<S>) -> Floats<S> {
        let inside = code.max(0.0).min(1.0);
        let is_low = inside.simd_lt(self.joint);
        let mut curve = splat(simd, 0.0);
        for term in (0..TERMS).rev() {
            let [low, high] =
                [splat(simd, self.pieces[0][term]), splat(simd, self.pieces[1][term])];
            let factor = if JOINED { is_low.select(low, high) } else { high };
            curve = if term == TERMS - 1 { factor } else { curve.mul_add(inside, factor) };
        }
        let slope =
            code.simd_lt(0.0).select(splat(simd, self.slopes[0]), splat(simd, self.slopes[1]));
        (code - inside).mul_add(slope, curve)
    }

    /// The same for code values from the joint up to 1.
    #[inline(always)]
    fn above_joint<S: Simd>(&self, simd: S, code: Floats<S>) -> Floats<S> {
        let mut curve = splat(simd, self.pieces[1][TERMS - 1]);
        for term in (0..TERMS - 1).rev() {
            curve = curve.mul_add(code, self.pieces[1][term]);
        }
        curve
    }

    fn apply(self, codes: &mut [f32]) {
        dispatch!(level(), simd => map_all(simd, codes, #[inline(always)] move |code| self.at::<_, true>(simd, code)));
    }
}

impl ReachCurves {
    /// Returns `None` if no polynomials come within `tolerance` of the exact curves.
    pub fn new(display: &Display, tolerance: f32) -> Option<Self> {
        let fit = |channel: usize, lit: bool| {
            let exact = |codes: &mut [f32]| display.seen_under(channel, f32::from(lit), codes);
            // The joint belongs where the dimmed scene leaves the straight toe of its curve.
            let joints = (0..24).map(|step| 0.06 * 1.1_f32.powi(step));
            // A ceiling is usually smooth enough to do without one.
            let mut fits =
                lit.then_some(0.0).into_iter().chain(joints).map(|joint| Curve::fit(exact, joint));
            fits.find(|(_, error)| *error < tolerance).map(|(curve, _)| curve)
        };
        let channel = |channel| Some([fit(channel, false)?, fit(channel, true)?]);
        match display.is_tinted() {
            true => Some(Self([channel(0)?, channel(1)?, channel(2)?])),
            false => Some(Self([channel(0)?; 3])),
        }
    }

    /// Replaces a run of the scene by what is seen with the display dark.
    pub fn show_nothing(&self, scene: [&mut [f32]; 3]) {
        for (scene, [floor, _]) in scene.into_iter().zip(self.0) {
            floor.apply(scene);
        }
    }

    /// Replaces a run of the scene by what is seen with the display aiming for an opaque `target`.
    pub fn show(&self, scene: [&mut [f32]; 3], target: [&mut [f32]; 3]) {
        for ((scene, target), [floor, ceiling]) in scene.into_iter().zip(target).zip(self.0) {
            dispatch!(level(), simd => match ceiling.joint > 0.0 {
                true => clamp::<_, true>(simd, [floor, ceiling], scene, target),
                false => clamp::<_, false>(simd, [floor, ceiling], scene, target),
            });
        }
    }
}

#[inline(always)]
fn clamp<S: Simd, const JOINED: bool>(
    simd: S,
    [floor, ceiling]: [Curve; 2],
    scene: &mut [f32],
    target: &[f32],
) {
    let joint = floor.joint.max(ceiling.joint);
    zip_all(
        simd,
        scene,
        target,
        #[inline(always)]
        move |code, target| {
            // Most of a picture is neither dark nor out of range, and takes half the work.
            if !(code.simd_lt(joint) | code.simd_gt(1.0)).any_true() {
                return target
                    .min(ceiling.above_joint(simd, code))
                    .max(floor.above_joint(simd, code));
            }
            target.min(ceiling.at::<_, JOINED>(simd, code)).max(floor.at::<_, true>(simd, code))
        },
    );
}
