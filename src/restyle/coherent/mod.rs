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

pub use self::detail::{CompactNetwork, RIDGE};
pub use self::lens::Shape;
pub use self::tone::Tone;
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
    let mut amounts = options.amounts;
    if matches!(reference, Reference::Beneath) {
        amounts.strength *= unlikeness(&patch);
    }
    if amounts.strength == 0.0 {
        return Ok(patch.plain());
    }
    if matches!(reference, Reference::Surroundings) {
        // What surrounds an overlay says nothing about its colours.
        (amounts.tone, amounts.detail) = (0.0, 0.0);
    }
    patch.prepare();
    let surroundings = matches!(reference, Reference::Surroundings).then(|| patch.surroundings());
    let (content, real) = patch.samples(reference, surroundings.as_ref());
    let weights = content.weights;
    let unlit =
        tracker.without_lamps(real.picture).filter(|_| matches!(reference, Reference::Beneath));
    let steady = Sample { picture: unlit.as_ref().unwrap_or(real.picture), ..real };

    let frame = tracker.observe(
        content,
        [real, steady],
        reference,
        patch.area,
        Options { amounts, ..options },
    );
    let lens = tracker.lens(amounts.blur * amounts.strength);
    let mut picture = lens.apply(content.picture);
    tracker.match_tone(Sample { picture: &picture, weights }, frame);
    let tone = tracker.tone();
    let grain = tracker.grain(&lens, &tone);

    let detail = amounts.detail * amounts.strength * tracker.trust();
    let change = match options.network.filter(|_| detail > 0.0) {
        Some(network) => {
            // With the camera's grain on it, or the grain would be taken for detail that it lacks.
            let mut filmed = picture.clone();
            tone.apply(&mut filmed);
            grain.add(&mut filmed, patch.area, options.grain_seed, 1.0);
            let filmed = Sample { picture: &filmed, weights };
            Some(tracker.change(network, filmed, steady, frame, options.feedback)?)
        }
        None => None,
    };
    tone.scaled(amounts.tone * amounts.strength).apply(&mut picture);
    if let Some(change) = change {
        detail::add(&mut picture, &change, detail, amounts.tone);
    }
    grain.add(&mut picture, patch.area, options.grain_seed, amounts.grain * amounts.strength);

    if patch.render.is_some() && patch.scope == Scope::Matte {
        patch.matte = patch.matte.take().map(|matte| lens.soften(matte));
    }
    let result = patch.place(picture);
    tracker.remember(patch);
    Ok(result)
}

/// 0 for an overlay that is the camera's own picture, which has nothing to gain, and otherwise 1.
fn unlikeness(patch: &Patch) -> f32 {
    let overlay = Sample { picture: patch.overlay(), weights: patch.matte.as_ref() };
    let pairs = overlay.picture.planes.iter().zip(&patch.camera.planes);
    let squares = pairs.map(|(overlay_plane, camera)| match overlay.weights {
        Some(weights) => Plane::sum_of([overlay_plane, camera, weights], |[a, b, weight]| {
            weight * (a - b) * (a - b)
        }),
        None => Plane::sum_of([overlay_plane, camera], |[a, b]| (a - b) * (a - b)),
    });
    let mean_square = squares.sum::<f64>() as f32 / (3.0 * overlay.pixels()).max(1e-6);
    ramp(255.0 * mean_square.sqrt(), 0.3, 0.8)
}
