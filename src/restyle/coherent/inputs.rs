//! What the method is given for one overlay in one frame.

use super::cells::Extent;
use super::grain::Noise;
use super::network::{self, CompactNetwork};
use super::shot::{Light, Shot};
use super::tone::{HighlightLimit, Lighting, Trim};
use super::{LightWrap, MeasuredStyle, Outline, Source, StyleMode};
use crate::maths::moments::Moments;
use crate::maths::smoothstep;
use crate::nn::EngineError;
use crate::picture::transfer::Transfer;
use crate::picture::{Plane, Rect};
use crate::restyle::Feedback;

/// Pixels around a highlight that it glows on.
const GLOW: usize = 4;

/// Both sources have working values.
pub struct Inputs<'a> {
    pub frame: Rect,
    /// Without its bars, and without any overlay that is in it already.
    pub camera: &'a Source<'a>,
    pub shot: &'a Shot,
    /// Its bounds are the area to restyle.
    pub overlay: &'a Source<'a>,
    pub outline: Outline,
    pub reference: Reference<'a>,
}

/// Where the look comes from.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// The shot, and the real pixels that the overlay replaces.
    Beneath,
    /// The real pixels around an overlay that is already composited.
    Surroundings,
    Style(&'a MeasuredStyle),
    /// The shot, and a counterpart that the caller has found itself.
    Counterpart(ColourPair),
}

/// The colour of an overlay's main material as it was drawn, and that of its real counterpart.
#[derive(Clone, Copy)]
pub struct ColourPair {
    pub overlay: [f32; 3],
    pub counterpart: [f32; 3],
}

/// How much of each match to apply.
#[derive(Clone, Copy)]
pub struct Amounts {
    pub strength: f32,
    pub tone: f32,
    pub shading: f32,
    pub blur: f32,
    pub detail: f32,
    pub grain: f32,
}

impl Amounts {
    pub const FULL: Self =
        Self { strength: 1.0, tone: 1.0, shading: 1.0, blur: 1.0, detail: 1.0, grain: 1.0 };
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub amounts: Amounts,
    pub trim: Trim,
    /// A standard deviation in pixels, in place of the measured lens.
    pub blur_size: Option<f32>,
    pub light_wrap: LightWrap,
    pub network: Option<&'a dyn CompactNetwork>,
    pub feedback: Feedback,
    /// That of the frame's code values.
    pub transfer: Transfer,
    /// Measure nothing, and keep the present match.
    pub hold: bool,
    /// Stream time, in seconds.
    pub time: f64,
    /// Decides this frame's grain.
    pub grain_seed: u64,
}

impl Options<'_> {
    /// For the match as it was measured, so that the network does not undo what the user asks for.
    pub(super) fn in_full(&self) -> Self {
        let amounts = Amounts { shading: 0.0, ..Amounts::FULL };
        Self { amounts, trim: Trim::default(), blur_size: None, ..*self }
    }
}

impl Inputs<'_> {
    /// What the light does to an overlay at this place, before any counterpart is known.
    pub(super) fn lighting(&self, extent: Extent) -> Lighting {
        let (picture, [x, y]) = (self.shot.picture, extent.centre);
        let share = |at: f32, start: usize, len: usize| {
            ((at - start as f32) / len as f32 - 0.5).clamp(-0.5, 0.5)
        };
        let place = [share(x, picture.x, picture.width), share(y, picture.y, picture.height)];
        let lighting = Lighting::from(match (self.reference, self.outline) {
            (Reference::Style(style), Outline::Composited) => {
                style.shot.light.relative_to(self.shot.light)
            }
            (Reference::Style(style), Outline::Keyed) => style.shot.light.at([0.0; 2]),
            // The shot has been through its own light already.
            (_, Outline::Composited) => Light::default(),
            (_, Outline::Keyed) => self.shot.light.at(place),
        });
        match self.reference {
            Reference::Counterpart(ColourPair { overlay, counterpart }) => {
                lighting.taking(overlay, counterpart)
            }
            _ => lighting,
        }
    }

    /// The grain that the overlay should have.
    pub(super) fn noise(&self) -> &Noise {
        match self.reference {
            Reference::Style(style) => &style.shot.noise,
            _ => &self.shot.noise,
        }
    }

    pub(super) fn takes_style_in_full(&self) -> bool {
        matches!(self.reference, Reference::Style(style) if style.mode == StyleMode::Look)
    }

    /// From 0 to 1: how fast estimates may move.
    pub(super) fn pace(&self) -> f32 {
        if let Reference::Style(style) = self.reference { style.pace } else { 1.0 }
    }

    /// From 0 to 1: whether there is anything to match.
    pub(super) fn need(&self) -> f32 {
        if matches!(self.reference, Reference::Beneath) { difference(self) } else { 1.0 }
    }

    /// The camera's picture under the overlay's matte, without its `highlights`.
    pub(super) fn beneath(&self, highlights: Option<HighlightLimit>) -> Source<'_> {
        Source::new(self.overlay.bounds, move |area| {
            let beneath = self.camera.read(area).masked(self.overlay.read(area).matte());
            highlights.and_then(|limit| limit.reject(&beneath, GLOW)).unwrap_or(beneath)
        })
    }

    pub(super) fn camera_features(
        &self,
        network: &dyn CompactNetwork,
        highlights: Option<HighlightLimit>,
    ) -> Result<Option<Moments>, EngineError> {
        let Reference::Style(style) = self.reference else {
            return network::features(network, &network::windows(&self.beneath(highlights)));
        };
        if style.features.get().is_none() {
            let _ = style.features.set(network::features(network, &style.windows)?);
        }
        Ok(style.features.get().cloned().flatten())
    }
}

/// 0 for an overlay that is the camera's own picture, which has nothing to gain, and otherwise 1.
fn difference(inputs: &Inputs) -> f32 {
    // In 8-bit steps: the differences from which an overlay begins to be restyled, and is in full.
    const LIMITS: (f32, f32) = (0.3, 0.8);
    let areas = inputs.overlay.window_areas((24, 12), 24);
    let samples = 3.0 * areas.iter().map(|area| area.area()).sum::<usize>() as f32;
    let (mut squares, mut pixels) = (0.0, 0.0);
    for area in areas {
        let (overlay, camera) = (inputs.overlay.read(area), inputs.camera.read(area).colour);
        let matte = overlay.matte();
        for (overlay, camera) in overlay.colour.planes.iter().zip(&camera.planes) {
            squares +=
                Plane::sum_of([overlay, camera, &matte], |[a, b, alpha]| alpha * (a - b) * (a - b));
            pixels += matte.sum();
        }
        // As a rule the first window settles it, whatever the rest would show.
        if 255.0 * (squares as f32 / samples).sqrt() > LIMITS.1 {
            return 1.0;
        }
    }
    // The windows may miss a sparse overlay altogether.
    if pixels == 0.0 {
        return 1.0;
    }
    smoothstep(255.0 * (squares as f32 / pixels).sqrt(), LIMITS.0, LIMITS.1)
}
