//! What one frame says about the look of one overlay.

use super::cells::{Extent, Grid};
use super::counterpart::{Counterpart, CounterpartFilter, RING};
use super::grain::Noise;
use super::lens::{EdgeProfile, Lens, Posterior, SHOT_WINDOWS, Spectrum};
use super::schedule::Summary;
use super::tone::{ColourSamples, CurveFit, HighlightLimit, closeness};
use super::{Inputs, Reference, Source};
use crate::picture::{Cutout, Rect};

/// The windows of 64x64 in which edges are sought in the overlay.
const OVERLAY_WINDOWS: usize = 9;
/// The contrast that an overlay's outline counts as. A flat render shows its focus nowhere else.
const OUTLINE_CONTRAST: f32 = 0.15;
/// Edges this many pixels beyond the overlay count for a quarter, since focus varies with depth.
const NEIGHBOURHOOD: f32 = 48.0;
/// Edges are sought this many times as far out.
const SEARCH: f32 = 1.7;

/// The estimates from earlier frames that a measurement builds on.
pub struct Known<'a> {
    pub extent: Extent,
    pub mismatch: f32,
    pub highlights: Option<HighlightLimit>,
    pub overlay_noise: &'a Noise,
    /// `None` if no counterpart is to be sought.
    pub counterpart: Option<&'a CounterpartFilter>,
}

/// The overlay as cells, and the camera too if it is the reference.
pub struct Cells {
    grid: Grid,
    overlay: Cutout,
    camera: Option<Cutout>,
    pub extent: Extent,
}

#[derive(Default)]
pub struct ColourMeasurement {
    pub fit: Option<CurveFit>,
    pub highlights: Option<HighlightLimit>,
    pub counterpart: Option<Counterpart>,
}

pub struct LensMeasurement {
    /// Of the shot, and of the overlay as it comes.
    pub softness: [EdgeProfile; 2],
    /// From the spectra of a close counterpart, with the evidence for it from 0 to 1.
    pub posterior: Option<(Posterior, f32)>,
}

impl Cells {
    pub fn read(inputs: &Inputs) -> Self {
        let area = inputs.overlay.bounds;
        let ring = (RING * area.width.max(area.height) as f32) as usize;
        let is_beneath = matches!(inputs.reference, Reference::Beneath);
        let grid = Grid::over(area, if is_beneath { ring } else { 0 }, inputs.frame);
        let (overlay, camera) =
            (grid.read(inputs.overlay), is_beneath.then(|| grid.read(inputs.camera)));
        Self { grid, extent: grid.extent(&overlay.matte()), overlay, camera }
    }

    /// Of the overlay, and of its reference.
    pub fn summaries(&self, inputs: &Inputs) -> [Summary; 2] {
        let (matte, near) = (self.overlay.matte(), inputs.camera.within(inputs.overlay.bounds));
        let reference = match inputs.reference {
            Reference::Style(style) => style.summary,
            _ => Summary::of(&near, self.camera.as_ref().unwrap_or(&self.overlay), &matte),
        };
        [Summary::of(inputs.overlay, &self.overlay, &matte), reference]
    }
}

impl ColourMeasurement {
    /// The overlay is compared as it looks through `lens`. Curves are fitted only if `is_due`.
    pub fn of(inputs: &Inputs, cells: &Cells, lens: &Lens, known: &Known, is_due: bool) -> Self {
        let Cells { grid, extent, .. } = *cells;
        let lens = lens.downsampled(grid.side).kernel();
        let overlay = Cutout {
            colour: cells.overlay.filtered(&lens, cells.overlay.colour.bounds()),
            alpha: cells.overlay.alpha.clone(),
        };
        let overlay_samples = || ColourSamples::of(&overlay, grid.side);
        match (inputs.reference, &cells.camera) {
            (Reference::Style(style), _) => {
                let fit = overlay_samples().zip(style.colours.as_ref());
                Self {
                    fit: fit
                        .map(|(overlay_samples, style)| CurveFit::between(&overlay_samples, style)),
                    ..Self::default()
                }
            }
            // What surrounds an overlay says nothing about its colours.
            (_, None) => Self::default(),
            (_, Some(camera)) => {
                let fit = || {
                    let beneath = camera.clone().masked(overlay.matte());
                    let (overlay_samples, camera_samples) =
                        (overlay_samples()?, ColourSamples::of(&beneath, grid.side)?);
                    let highlights = HighlightLimit::between(&overlay_samples, &camera_samples);
                    let camera_samples = highlights
                        .reject(&beneath, 0)
                        .map_or(Some(camera_samples), |rest| ColourSamples::of(&rest, grid.side))?;
                    Some((CurveFit::between(&overlay_samples, &camera_samples), highlights))
                };
                let counterpart = || {
                    let lighting = inputs.lighting(extent);
                    Counterpart::measure(
                        [&overlay, camera],
                        grid,
                        extent,
                        lighting,
                        known.counterpart?,
                    )
                };
                let (fit, counterpart) = rayon::join(|| is_due.then(fit).flatten(), counterpart);
                let (fit, highlights) = fit.unzip();
                Self { fit, highlights, counterpart }
            }
        }
    }
}

impl LensMeasurement {
    pub fn of(inputs: &Inputs, known: &Known) -> Self {
        let edges = || {
            let of_shot = || match inputs.reference {
                Reference::Style(style) => style.softness,
                _ => softness_near(inputs.camera, known.extent),
            };
            let of_overlay =
                || EdgeProfile::measure(inputs.overlay, OVERLAY_WINDOWS, OUTLINE_CONTRAST, |_| 1.0);
            <[EdgeProfile; 2]>::from(rayon::join(of_shot, of_overlay))
        };
        let spectra = || {
            let camera = match inputs.reference {
                Reference::Style(style) => style.spectrum.clone(),
                _ => Spectrum::of(&inputs.beneath(known.highlights)),
            };
            (Spectrum::of(inputs.overlay), camera)
        };
        let closeness = closeness(known.mismatch);
        let (softness, spectra) = rayon::join(edges, || (closeness > 0.0).then(spectra));
        let posterior = spectra.map(|(overlay, camera)| {
            let [overlay_noise, noise] =
                [known.overlay_noise, inputs.noise()].map(|noise| Spectrum::of_grain(&noise.fresh));
            let evidence = camera.evidence(&noise);
            let from_edges = softness[0].lacking_in(softness[1]).mean.sqrt();
            (
                Posterior::fit(
                    (&overlay, overlay_noise),
                    (&camera, noise),
                    known.mismatch,
                    from_edges,
                ),
                evidence,
            )
        });
        Self { softness, posterior }
    }

    pub fn lens_from_edges(&self) -> Lens {
        Lens::gaussian(self.softness[0].lacking_in(self.softness[1]), 1.0)
    }
}

fn softness_near(camera: &Source, extent: Extent) -> EdgeProfile {
    let radii = extent.sides.map(|side| 0.6 * side + NEIGHBOURHOOD);
    let span = |axis: usize| {
        let [low, high] = [-1.0, 1.0].map(|side| extent.centre[axis] + side * SEARCH * radii[axis]);
        low as usize / 16 * 16..(high as usize).next_multiple_of(16)
    };
    let around = camera.within(Rect::spanning(span(0), span(1)));
    EdgeProfile::measure(&around, SHOT_WINDOWS, 0.0, |place| {
        let [x, y] = [0, 1].map(|axis| (place[axis] - extent.centre[axis]) / radii[axis]);
        (1.0 + x * x + y * y).powi(-2)
    })
}
