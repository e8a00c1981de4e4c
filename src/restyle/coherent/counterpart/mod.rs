//! The real thing that an overlay replaces, such as old teeth under new ones. It is what lies
//! beneath and is unlike its surroundings, and it shows what light falls on that very place.

mod mixture;
mod outline;
mod shading;

use self::mixture::{Observations, exponentials, mean, minus};
pub use self::shading::Shading;
use self::shading::{Difference, Splats};
use super::cells::{Extent, Grid};
use super::opponent::{self, Opponent};
use super::tone::Lighting;
use crate::maths::smoothstep;
use crate::picture::temporal::{Average, Mix, PeakHold};
use crate::picture::{Cutout, Picture, Plane};

/// Added to code values before their logarithm is taken. It is large, since a camera's flare and
/// saturation move dark colours far more than the light does.
const FLOOR: f32 = 0.18;
/// The width of the ring, as a share of the overlay's size.
pub const RING: f32 = 0.1;
const RING_SAMPLES: usize = 96;
const MAX_SAMPLES: usize = 1500;
const MIN_SAMPLES: usize = 10;
/// How far a colour may be from the overlay's main material, in level, warmth and tint.
const MATERIAL_WIDTH: Opponent = [0.2, 0.06, 0.03];
/// The evidence from which a counterpart begins to count, and at which it is certain.
const EVIDENCE: (f32, f32) = (0.025, 0.11);
/// The evidence from which its shading is taken in full.
const SHADING_EVIDENCE: f32 = 0.29;
/// The agreement of outlines that chance gives, and that of a real thing in the overlay's place.
const AGREEMENT: (f32, f32) = (0.28, 0.5);
/// The agreement of outlines from which an overlay begins to lie in a real opening, and surely does.
const ENCLOSED: (f32, f32) = (0.42, 0.58);
/// The share of the way to its surroundings' colour that such an overlay goes with no counterpart.
const UNSEEN_BOUNCE: f32 = 0.28;
/// Seconds. The offset is what a hidden counterpart leaves behind, so it is a long average.
/// Shading follows the lips.
const OFFSET_TIME: f32 = 0.5;
const SHADING_TIME: f32 = 0.015;

/// One frame's measurement.
pub struct Counterpart {
    /// The overlay's main material, as it was drawn.
    material: [f32; 3],
    /// From that material in the shot's light to the counterpart.
    offset: Opponent,
    splats: Splats,
    /// The offset that bounce from the surroundings gives.
    bounce: Opponent,
    agreement: f32,
    evidence: f32,
}

#[derive(Clone, Default)]
pub struct CounterpartFilter {
    material: Average<[f32; 3]>,
    offset: Average<Opponent>,
    shading: Average<[Plane; 3]>,
    confidence: PeakHold,
    bounce: Average<Opponent>,
    agreement: Average<f32>,
    enclosure: PeakHold,
}

impl Counterpart {
    /// The pictures are cells of `grid`, and the overlay's have been through the lens.
    pub fn measure(
        [overlay, camera]: [&Cutout; 2],
        grid: Grid,
        extent: Extent,
        lighting: Lighting,
        known: &CounterpartFilter,
    ) -> Option<Self> {
        let (matte, camera_colours) =
            (overlay.matte(), opponent::of_picture(&camera.colour, FLOOR));
        let shows = |index: &usize| camera.alpha.as_ref().is_none_or(|alpha| alpha[*index] > 0.99);
        let reach = ((RING * extent.size() / grid.side as f32).round() as usize).max(2);
        let [near, far] =
            [usize::from(grid.side == 1), reach].map(|reach| matte.box_blurred(reach));
        let cells = || (0..matte.len()).filter(shows);
        let ring: Vec<_> = cells().filter(|&at| far[at] > 1e-4 && near[at] < 0.01).collect();
        let covered = 0.5 * matte.range().1;
        let under: Vec<_> = cells().filter(|&at| matte[at] > covered).collect();
        if ring.len().min(under.len()) < MIN_SAMPLES {
            return None;
        }

        let (chosen, ring) = (spread_over(&under, MAX_SAMPLES), spread_over(&ring, RING_SAMPLES));
        let gather = |from: &Picture| Picture::from_fn(chosen.len(), 1, |x, _| from.at(chosen[x]));
        let drawn = gather(&overlay.colour);
        let material =
            main_material(&drawn, Plane::from_fn(chosen.len(), 1, |x, _| matte[chosen[x]]));
        let mut lit = drawn.clone();
        lit.in_runs(&|run| run.map_colours(move |colour| lighting.map(colour, [1.0; 3])));
        let samples = Observations {
            camera: gather(&camera_colours),
            expected: opponent::of_picture(&lit, FLOOR),
            material,
            ring: ring.into_iter().map(|at| camera_colours.at(at)).collect(),
        };
        let fit = samples.fit(known.offset.get(), known.confidence());

        let agreement =
            outline::agreement(&matte, &camera_colours, (1.0 / grid.side as f32).max(0.6));
        let pixels = (under.len() * grid.side.pow(2)) as f32 / chosen.len() as f32;
        let weighted = chosen.iter().enumerate();
        let weighted = weighted.map(|(x, &at)| Difference {
            place: grid.place(at),
            colour: fit.differences.at(x),
            material: samples.material[x],
            weight: fit.weights[x],
        });
        Some(Self {
            material: mean(&drawn, &samples.material),
            offset: fit.offset,
            bounce: fit.bounce.map(|part| UNSEEN_BOUNCE * part),
            agreement,
            splats: Splats::of(extent, pixels, weighted),
            evidence: fit.evidence,
        })
    }
}

/// At most `most` of `cells`. The golden ratio keeps them from falling into columns.
fn spread_over(cells: &[usize], most: usize) -> Vec<usize> {
    if cells.len() <= most {
        return cells.to_vec();
    }
    let place = |index: usize| index as f32 + (0.618_034 * index as f32).fract();
    let step = cells.len() as f32 / most as f32;
    (0..most).map(|index| cells[((place(index) * step) as usize).min(cells.len() - 1)]).collect()
}

/// How far each colour is of the overlay's commonest bright one: enamel, and not gums or shadow.
fn main_material(colours: &Picture, alpha: Plane) -> Plane {
    let colours = opponent::of_picture(colours, FLOOR);
    let mut brightness = exponentials(&colours, |[level, ..]| 6.0 * level);
    brightness.combine([&alpha], |brightness, [alpha]| brightness * alpha * alpha);
    let mut material = Plane::filled(alpha.width(), 1, 1.0);
    for _ in 0..2 {
        material.combine([&brightness], |material, [brightness]| material * brightness);
        let centre = mean(&colours, &material);
        material = exponentials(&colours, move |colour| {
            let gap = minus(colour, centre);
            -0.5 * (0..3).map(|axis| (gap[axis] / MATERIAL_WIDTH[axis]).powi(2)).sum::<f32>()
        });
    }
    material.combine([&alpha], |material, [alpha]| material * alpha * alpha);
    material
}

impl CounterpartFilter {
    /// From 0, for the shot's light alone, to 1.
    pub fn confidence(&self) -> f32 {
        self.confidence.get()
    }

    /// `sufficiency` says whether there were enough pixels to measure.
    pub fn update(&mut self, measured: Option<Counterpart>, sufficiency: f32, elapsed: f32) {
        let Some(Counterpart { material, offset, splats, bounce, agreement, evidence }) = measured
        else {
            return [&mut self.confidence, &mut self.enclosure]
                .into_iter()
                .for_each(|held| held.update(0.0, elapsed));
        };
        // A prop meets an outline like its own now and then, and a mouth has one all the time.
        self.agreement.update(agreement, sufficiency, elapsed, OFFSET_TIME);
        let agrees = |(low, high)| sufficiency * smoothstep(self.agreement.get(), low, high);
        let evidence = evidence * agrees(AGREEMENT);
        self.confidence.update(smoothstep(evidence, EVIDENCE.0, EVIDENCE.1), elapsed);
        self.enclosure.update(agrees(ENCLOSED), elapsed);
        self.bounce.update(bounce, 1.0, elapsed, OFFSET_TIME);
        // A glimpse of the counterpart counts for far less than a full view.
        let weight = evidence.powi(4) + 1e-9;
        self.material.update(material, weight, elapsed, OFFSET_TIME);
        self.offset.update(offset, weight, elapsed, OFFSET_TIME);
        let shading =
            splats.shading(self.offset.get(), smoothstep(evidence, 0.0, SHADING_EVIDENCE));
        self.shading.update(shading, 1.0, elapsed, SHADING_TIME);
    }

    /// The gains that refine `lighting`: for the whole overlay, and on top of that across it.
    pub fn gains(
        &self,
        lighting: Lighting,
        extent: Extent,
        shading: f32,
    ) -> ([f32; 3], Option<Shading>) {
        let confidence = self.confidence();
        let (offset, lit) = (self.offset.get(), lighting.map(self.material.get(), [1.0; 3]));
        // Flare is added after the gain, and a channel that the material lacks says nothing.
        let direct = move |value: f32| {
            (value.max(0.0).powi(2) - lighting.black.powi(2)).max(0.0).sqrt() + 0.02
        };
        let gain =
            move |c: usize, factor: f32| direct((lit[c] + FLOOR) * factor - FLOOR) / direct(lit[c]);
        // Teeth in a mouth that has none are still lit by way of the lips.
        let unseen = self.bounce.get().map(|part| self.enclosure.get() * part);
        let logs = opponent::to_logs(unseen.mix(&offset, confidence));
        let overall = [0, 1, 2].map(|c| gain(c, logs[c].exp()));

        let grid = self.shading.value.clone().filter(|_| confidence * shading > 0.0);
        let gains = grid.map(|planes| {
            let grid = Picture { planes };
            Picture::from_planes(|c| {
                let mut gains = exponentials(&grid, move |local| {
                    logs[c] + confidence * shading * opponent::to_logs(local)[c]
                });
                gains.combine([], |factor, []| gain(c, factor) / overall[c]);
                gains
            })
        });
        (overall, gains.map(|gains| Shading { extent, gains }))
    }
}
