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
    let unlit = matches!(reference, Reference::Beneath)
        .then(|| tracker.without_lamps(real.picture))
        .flatten();
    let steady = Sample { picture: unlit.as_ref().unwrap_or(real.picture), ..real };

    let network = options.network.filter(|_| amounts.detail > 0.0);
    tracker.turns.advance(content.pixels(), options.is_odd_frame);
    // The match has steps for one thread only, so the camera's features are measured beside it.
    let eager = network.filter(|_| tracker.expects_features(reference, options.hold));
    let (mut matched, Options { hold, time, .. }) = (None, options);
    let seen = rayon::in_place_scope(|scope| {
        scope.spawn(|_| {
            let frame = tracker.observe(
                content,
                [real, steady],
                reference,
                patch.area,
                amounts,
                (time, hold),
            );
            let lens = tracker.lens(amounts.blur * amounts.strength);
            let picture = lens.apply(content.picture);
            tracker.match_tone(Sample { picture: &picture, weights }, frame);
            matched = Some((frame, lens, picture));
        });
        eager.map(|network| network.measure(steady)).transpose()
    })?;
    let (frame, lens, mut picture) = matched.expect("the scope waits for its job");

    let (tone, area) = (tracker.tone(), patch.area);
    let grain = tracker.grain(&lens, &tone);
    let film = |picture: &mut Picture, [of_tone, of_grain]: [f32; 2]| {
        tone.scaled(of_tone).apply(picture);
        grain.add(picture, area, options.grain_seed, of_grain);
    };
    let wanted = [amounts.tone, amounts.grain].map(|amount| amount * amounts.strength);
    let detail = amounts.detail * amounts.strength * tracker.trust();
    let network = network.filter(|_| detail > 0.0);
    // The network sees the whole match, or it would take the camera's grain for missing detail.
    let mut in_full = (network.is_some() && wanted != [1.0; 2]).then(|| picture.clone());
    in_full.iter_mut().for_each(|picture| film(picture, [1.0; 2]));
    film(&mut picture, wanted);
    if let Some(network) = network {
        let filmed = Sample { picture: in_full.as_ref().unwrap_or(&picture), weights };
        let change = tracker.change(network, filmed, (steady, seen), frame, options.feedback)?;
        detail::add(&mut picture, &change, detail, amounts.tone);
    }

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
