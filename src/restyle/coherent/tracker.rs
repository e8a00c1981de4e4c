//! Follows the camera's look for one overlay, from frame to frame.

use super::detail::{CompactNetwork, Features};
use super::grain::{Earlier, Grain};
use super::held::{Held, LONGEST_HOLD};
use super::lens::{Belief, Lens, Spectrum, Spread};
use super::survey::{Request, Survey};
use super::tone::{Likeness, Swatches, Tone};
use super::turns::{Turn, Turns};
use super::{Amounts, Options};
use crate::maths::lerp;
use crate::maths::moments::Moments;
use crate::nn::EngineError;
use crate::picture::{Picture, Rect};
use crate::restyle::{Feedback, Patch, Reference, Sample};

/// The share of the way that each estimate moves in a frame: over an overlay that is only loosely
/// like what it covers, whose measurements wander, and over one that is very like it.
const TONE_RATES: (f32, f32) = (0.08, 0.35);
const LENS_RATES: (f32, f32) = (0.25, 0.55);
const GRAIN_RATE: f32 = 0.15;

#[derive(Default)]
pub struct Tracker {
    turns: Turns,
    tone: Held<Tone>,
    trust: Held<f32>,
    likeness: Option<Likeness>,
    lens: Held<Belief>,
    real_grain: Held<Grain>,
    own_grain: Held<Grain>,
    /// Whether the grain has been measured between two frames, which beats any guess from one.
    has_seen_grain_move: bool,
    features: Features,
    /// Of the real thing, and the serial number if that is a style.
    real: Option<(Option<u64>, Survey, Swatches)>,
    previous: Option<Patch>,
    time: Option<f64>,
}

/// One frame's overlay, and the real thing that it should look like.
#[derive(Clone, Copy)]
pub(super) struct Sight<'a> {
    pub content: Sample<'a>,
    pub real: Sample<'a>,
    /// `real` without its lamps.
    pub steady: Sample<'a>,
    pub reference: Reference<'a>,
    pub area: Rect,
}

pub(super) struct Followed {
    pub lens: Lens,
    /// The overlay through that lens.
    pub picture: Picture,
    pub frame: Frame,
}

/// What the later stages need to know about this frame.
pub(super) struct Frame {
    /// From 0 to 1: whether there are enough pixels to measure. `None` when the match is held.
    sufficiency: Option<f32>,
    /// Those of the real thing, if they have been measured yet.
    features: Option<Moments>,
}

/// The present match, for `stats`.
pub struct Report {
    pub trust: f32,
    /// What white and mid grey become.
    pub white: [f32; 3],
    pub grey: [f32; 3],
    pub lens: Spread,
    /// The standard deviation of the camera's luma, and of the Gaussian that gives its size.
    pub grain: f32,
    pub grain_size: f32,
}

impl Tracker {
    /// Whether it still knows anything of use at this stream time.
    pub fn is_fresh(&self, time: f64) -> bool {
        self.time.is_some_and(|then| (time - then).abs() < f64::from(LONGEST_HOLD))
    }

    /// The picture beneath an overlay without its lamps, if it has any.
    pub(super) fn without_lamps(&self, real: &Picture, reference: Reference) -> Option<Picture> {
        self.likeness?.lamps.filter(|_| matches!(reference, Reference::Beneath))?.put_out(real)
    }

    /// Updates the grain, the lens and the tone.
    pub(super) fn follow(
        &mut self,
        sight: Sight,
        options: Options,
    ) -> Result<Followed, EngineError> {
        let Options { amounts, hold, time, .. } = options;
        self.turns.advance(sight.content.pixels, options.is_odd_frame);
        // The match has steps for one thread only, so the camera's features are measured beside it.
        // A style's are kept from frame to frame.
        let is_due =
            matches!(sight.reference, Reference::Beneath) && !hold && self.is_frame_for_features();
        let mut followed = None;
        let features = rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                let frame = self.observe(sight, amounts, time, hold);
                let lens = self.lens(amounts.blur * amounts.strength);
                let picture = lens.apply(sight.content.picture);
                // The lens and the network go by the likeness that is found with the tone.
                if amounts.tone + amounts.blur + amounts.detail > 0.0 {
                    self.match_tone(
                        Sample { picture: &picture, ..sight.content },
                        sight.reference,
                        &frame,
                    );
                }
                followed = Some(Followed { lens, picture, frame });
            });
            options
                .network
                .filter(|_| is_due)
                .map(|network| network.measure(sight.steady))
                .transpose()
        })?;
        let mut followed = followed.expect("the scope waits for its job");
        followed.frame.features = features;
        Ok(followed)
    }

    /// Updates the grain and the lens.
    fn observe(&mut self, sight: Sight, amounts: Amounts, time: f64, hold: bool) -> Frame {
        let Sight { content, real, steady, reference, area } = sight;
        let style = if let Reference::Style(style) = reference { Some(style) } else { None };
        let serial = style.map(|style| style.serial);
        let elapsed = self.time.replace(time).map(|then| (time - then).abs());
        if hold && elapsed.is_some() {
            return Frame { sufficiency: None, features: None };
        }
        self.age(elapsed.unwrap_or(0.0) as f32);

        let previous = self.previous.take();
        let earlier = |picture: fn(&Patch) -> &Picture| {
            previous.as_ref().map(|patch| Earlier::between(picture(patch), patch.area, area))
        };
        let real_earlier = match style {
            Some(style) => style.previous.as_ref().map(Earlier::in_place),
            None => earlier(|patch| &patch.camera),
        };
        let whole = Sample::new(real.picture, None);
        let for_grain = if matches!(reference, Reference::Beneath) { whole } else { real };
        let wants_grain = amounts.grain + amounts.blur + amounts.detail > 0.0;
        let spectrum = amounts.blur > 0.0 && self.turns.now != Turn::Features;
        let survey = |sample, grain| {
            let grain = wants_grain.then_some(grain);
            Survey::of(Request { sample, grain, spectrum })
        };
        let own_earlier = earlier(Patch::overlay);
        let kept = self.real.take().filter(|(kept, survey, _)| {
            serial.is_some()
                && *kept == serial
                && (survey.spectrum.is_some() || !spectrum)
                && (survey.grain.is_some() || !wants_grain)
        });
        let (own, (_, seen, colours)) = rayon::join(
            || survey(content, (content, own_earlier)),
            || {
                kept.unwrap_or_else(|| {
                    (serial, survey(steady, (for_grain, real_earlier)), Swatches::of(real))
                })
            },
        );

        let sufficiency = own.sufficiency.min(seen.sufficiency);
        if style.is_some() || !real_earlier.is_some_and(|earlier| earlier.is_same_as(real.picture))
        {
            self.update_grain(&own, &seen, own_earlier.is_some());
        }
        if let (Some(own), Some(seen)) = (&own.spectrum, &seen.spectrum) {
            // The likeness of the frame before will do for the lens, which it is best judged after.
            let full = match (reference, self.likeness) {
                (Reference::Beneath, Some(likeness)) => likeness.full,
                (Reference::Beneath, None) => {
                    Likeness::default().next(&Swatches::of(content), &colours, sufficiency).full
                }
                _ => 0.0,
            };
            let [own, seen] = [(own, &self.own_grain), (seen, &self.real_grain)]
                .map(|(spectrum, grain)| (spectrum, Spectrum::of_grain(grain.shown())));
            let quality = sufficiency * seen.0.evidence(&seen.1, full);
            let frames = if self.turns.now == Turn::Lens { 2 } else { 1 };
            let rate = 1.0 - (1.0 - lerp(LENS_RATES.0, LENS_RATES.1, full)).powi(frames);
            self.lens.update(quality, rate, || Belief::fit(own, seen, full));
        }
        self.real = Some((serial, seen, colours));
        Frame { sufficiency: Some(sufficiency), features: None }
    }

    fn age(&mut self, seconds: f32) {
        self.tone.age(seconds);
        self.trust.age(seconds);
        self.lens.age(seconds);
    }

    /// Not for a repeated frame, in which no grain moves.
    fn update_grain(&mut self, own: &Survey, seen: &Survey, between_frames: bool) {
        if between_frames && !std::mem::replace(&mut self.has_seen_grain_move, true) {
            (self.own_grain, self.real_grain) = Default::default();
        }
        for (held, survey) in [(&mut self.own_grain, own), (&mut self.real_grain, seen)] {
            if let Some(grain) = &survey.grain {
                held.update(1.0, GRAIN_RATE, || grain.clone());
            }
        }
    }

    /// Updates the tone, from an overlay that already has the camera's lens.
    fn match_tone(&mut self, content: Sample, reference: Reference, frame: &Frame) {
        let (Some((.., colours)), Some(sufficiency)) = (&self.real, frame.sufficiency) else {
            return;
        };
        if matches!(reference, Reference::Surroundings) {
            return;
        }
        let own = Swatches::of(content);
        let judged = self.likeness.unwrap_or_default().next(&own, colours, sufficiency);
        // The texture of an unrelated picture is no guide, even if its colours are wanted.
        let (likeness, trust) = match reference {
            Reference::Style(_) => (judged.granted(&own, colours, sufficiency), judged.full),
            _ => (judged, judged.quality),
        };
        self.likeness = Some(likeness);
        let rate = lerp(TONE_RATES.0, TONE_RATES.1, likeness.full.powi(4));
        self.tone.update(likeness.quality, rate, || likeness.tone);
        self.trust.update(likeness.quality, rate, || trust * trust);
    }

    /// Features are measured in their turn, and only in frames as good as those that the trust rests on.
    fn is_frame_for_features(&self) -> bool {
        self.turns.now != Turn::Lens
            && self.trust() > 0.0
            && self
                .likeness
                .is_some_and(|likeness| likeness.quality.powi(2) > 0.5 * self.trust.shown())
    }

    /// What the network would add to `content`.
    pub(super) fn change(
        &mut self,
        network: &dyn CompactNetwork,
        content: Sample,
        sight: Sight,
        frame: Frame,
        feedback: Feedback,
    ) -> Result<Picture, EngineError> {
        let is_good = frame.sufficiency.is_some() && self.is_frame_for_features();
        let measure = || match (frame.features, sight.reference) {
            (Some(known), _) => Ok(known),
            (_, Reference::Style(style)) => style.features(|style| network.measure(style)),
            _ => network.measure(sight.steady),
        };
        network.change(content, is_good.then(measure).transpose()?, feedback, &mut self.features)
    }

    pub(super) fn remember(&mut self, patch: Patch) {
        self.previous = Some(patch);
    }

    pub fn tone(&self) -> Tone {
        *self.tone.shown()
    }

    /// How far the real pixels are a guide to the overlay's detail. Next to nothing counts as nothing.
    pub(super) fn trust(&self) -> f32 {
        ((self.trust.shown() - 0.02) / 0.98).max(0.0)
    }

    fn lens(&self, amount: f32) -> Lens {
        self.lens.shown().lens(amount)
    }

    /// What the overlay lacks, once it has been through `lens` and `tone`.
    pub(super) fn grain(&self, lens: &Lens, tone: &Tone) -> Grain {
        let own = self.own_grain.shown();
        let through_lens = lens.gain_on(&own.weights(0));
        self.real_grain.shown().less(own, tone.slopes().map(|slope| slope * slope * through_lens))
    }

    pub fn report(&self) -> Report {
        let (tone, grain) = (self.tone(), self.real_grain.shown());
        Report {
            trust: self.trust(),
            white: tone.map([1.0; 3]),
            grey: tone.map([0.5; 3]),
            lens: self.lens(1.0).spread(),
            grain: grain.luma_variance().sqrt(),
            grain_size: grain.size(),
        }
    }
}
