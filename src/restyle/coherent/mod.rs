//! The default method: the paper's architecture, after a lens and a tone and before grain.
//!
//! Only estimates are carried from frame to frame, never pixels, so nothing leaves a trail.

mod detail;
mod grain;
mod held;
mod lens;
mod survey;
mod tone;
mod tracker;
mod turns;

pub use self::detail::{CompactNetwork, RIDGE};
pub use self::lens::Shape;
pub use self::tone::Tone;
use self::tracker::{Followed, Sight};
pub use self::tracker::{Report, Tracker};
use super::{Feedback, Patch, Reference, Sample, Scope};
use crate::maths::ramp;
use crate::nn::EngineError;
use crate::picture::{Picture, Plane};

/// How much of each match to apply.
#[derive(Clone, Copy)]
pub struct Amounts {
    pub strength: f32,
    pub tone: f32,
    pub blur: f32,
    pub detail: f32,
    pub grain: f32,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub amounts: Amounts,
    pub network: Option<&'a dyn CompactNetwork>,
    pub feedback: Feedback,
    /// Measure nothing, and keep the present match.
    pub hold: bool,
    /// Stream time, in seconds.
    pub time: f64,
    pub is_odd_frame: bool,
    /// Decides this frame's grain.
    pub grain_seed: u64,
}

/// Returns the patch as it should go out.
pub fn restyle(
    mut patch: Patch,
    reference: Reference,
    options: Options,
    tracker: &mut Tracker,
) -> Result<Picture, EngineError> {
    let amounts = options.amounts.called_for(&patch, reference);
    if amounts.strength == 0.0 {
        return Ok(patch.plain());
    }
    let options =
        Options { amounts, network: options.network.filter(|_| amounts.detail > 0.0), ..options };
    patch.prepare();
    let surroundings = matches!(reference, Reference::Surroundings).then(|| patch.surroundings());
    let (content, real) = patch.samples(reference, surroundings.as_ref());
    let unlit = tracker.without_lamps(real.picture, reference);
    let steady = Sample { picture: unlit.as_ref().unwrap_or(real.picture), ..real };
    let sight = Sight { content, real, steady, reference, area: patch.area };

    let Followed { lens, mut picture, frame } = tracker.follow(sight, options)?;
    let tone = tracker.tone();
    let grain = tracker.grain(&lens, &tone);
    let film = |picture: &mut Picture, [of_tone, of_grain]: [f32; 2]| {
        tone.scaled(of_tone).apply(picture);
        grain.add(picture, sight.area, options.grain_seed, of_grain);
    };
    let wanted = [amounts.tone, amounts.grain].map(|amount| amount * amounts.strength);
    let detail = amounts.detail * amounts.strength * tracker.trust();
    let network = options.network.filter(|_| detail > 0.0);
    // The network sees the whole match, or it would take the camera's grain for missing detail.
    let mut in_full = (network.is_some() && wanted != [1.0; 2]).then(|| picture.clone());
    in_full.iter_mut().for_each(|picture| film(picture, [1.0; 2]));
    film(&mut picture, wanted);
    if let Some(network) = network {
        let filmed = Sample { picture: in_full.as_ref().unwrap_or(&picture), ..content };
        let change = tracker.change(network, filmed, sight, frame, options.feedback)?;
        detail::add(&mut picture, &change, detail, amounts.tone);
    }

    if patch.render.is_some() && patch.scope == Scope::Matte {
        patch.matte = patch.matte.take().map(|matte| lens.soften(matte));
    }
    let result = patch.place(picture);
    tracker.remember(patch);
    Ok(result)
}

impl Amounts {
    fn called_for(self, patch: &Patch, reference: Reference) -> Self {
        match reference {
            Reference::Beneath => Self { strength: self.strength * unlikeness(patch), ..self },
            // What surrounds an overlay says nothing about its colours.
            Reference::Surroundings => Self { tone: 0.0, detail: 0.0, ..self },
            Reference::Style(_) => self,
        }
    }
}

/// 0 for an overlay that is the camera's own picture, which has nothing to gain, and otherwise 1.
fn unlikeness(patch: &Patch) -> f32 {
    let overlay = Sample::new(patch.overlay(), patch.matte.as_ref());
    let pairs = overlay.picture.planes.iter().zip(&patch.camera.planes);
    let squares = pairs.map(|(overlay_plane, camera)| match overlay.weights {
        Some(weights) => Plane::sum_of([overlay_plane, camera, weights], |[a, b, weight]| {
            weight * (a - b) * (a - b)
        }),
        None => Plane::sum_of([overlay_plane, camera], |[a, b]| (a - b) * (a - b)),
    });
    let mean_square = squares.sum::<f64>() as f32 / (3.0 * overlay.pixels).max(1e-6);
    ramp(255.0 * mean_square.sqrt(), 0.3, 0.8)
}
