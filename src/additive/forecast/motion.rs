//! Extrapolates the scene's motion, and tracks the error of its predictions.

use super::flow::{Flow, Pyramid};
use crate::maths::lerp;
use crate::picture::Plane;
use crate::picture::transfer::Transfer;

/// Seconds beyond which a head's motion says nothing of where it will be.
const MAX_AHEAD: f32 = 0.2;
/// Seconds over which errors of prediction, and the persistence of acceleration, are remembered.
const ERROR_MEMORY: f32 = 0.05;
const PERSISTENCE_MEMORY: f32 = 0.3;
/// The share of the first step that is taken to be in error, before any prediction has been tried.
const FIRST_ERROR: f32 = 0.2;
/// A mean correlation under this is a cut, or a turn too fast to follow.
const MIN_CORRELATION: f32 = 0.4;

/// Lengths are in the units of a [`Flow`], and times in seconds.
#[derive(Default)]
pub struct Motion {
    last: Option<(f64, Pyramid)>,
    /// Between the last two frames: the time, and how well their detail agreed after the flow.
    step: Option<(f32, Plane)>,
    track: Option<Track>,
}

#[derive(Clone, Copy, Default)]
struct Track {
    interval: f32,
    /// In the middle of that interval.
    velocity: Flow,
    acceleration: Flow,
    /// Running means of the acceleration times the one before, and of that one's square. A turn's
    /// acceleration lasts, and a tremor's or a noisy timestamp's does not.
    persistence: [f32; 2],
    /// The mean square error of predictions one frame ahead.
    error: f32,
}

pub struct Prediction {
    pub flow: Flow,
    /// How far off the flow may be.
    pub error: f32,
    /// The share of the detail that will still be where the flow puts it, on a coarse grid. Things
    /// that move by themselves have little. `None` is all of it.
    pub confidence: Option<Plane>,
    /// The blur, in pixels, that removes the detail that cannot be predicted. It grows with the
    /// time ahead, and is `None` if nothing can have moved.
    pub detail: Option<f32>,
}

impl Track {
    fn flow(&self, ahead: f32) -> Flow {
        let [product, square] = self.persistence;
        let lasting = (product / square.max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        self.velocity * ahead
            + self.acceleration * (lasting * 0.5 * ahead * (self.interval + ahead))
    }

    fn first(flow: Flow, interval: f32) -> Self {
        let error = FIRST_ERROR.powi(2) * flow.dot(flow);
        Self { interval, velocity: flow * interval.recip(), error, ..Self::default() }
    }

    fn next(&self, flow: Flow, interval: f32) -> Self {
        let velocity = flow * interval.recip();
        let acceleration = (velocity - self.velocity) * (2.0 / (interval + self.interval));
        let miss = flow - self.flow(interval);
        let mean = |new, old, memory: f32| lerp(new, old, (-interval / memory).exp());
        let products =
            [acceleration, self.acceleration].map(|factor| factor.dot(self.acceleration));
        Self {
            interval,
            velocity,
            acceleration,
            persistence: [0, 1].map(|n| mean(products[n], self.persistence[n], PERSISTENCE_MEMORY)),
            error: mean(miss.dot(miss), self.error, ERROR_MEMORY),
        }
    }
}

impl Motion {
    /// The frame must have the size of the last. `None` is one that cannot be followed.
    pub fn observe(&mut self, frame: Option<Pyramid>, time: f64) {
        let Self { last, track, .. } = std::mem::take(self);
        let Some(now) = frame else { return };
        if let Some((then, before)) = last.filter(|(then, _)| time - then > 1e-4) {
            let (flow, interval) = (now.flow_since(&before), (time - then) as f32);
            let correlation = now.correlation(&before, flow);
            self.track = (correlation.mean() > MIN_CORRELATION).then(|| match track {
                Some(track) => track.next(flow, interval),
                None => Track::first(flow, interval),
            });
            self.step = Some((interval, correlation));
        }
        self.last = Some((time, now));
    }

    /// Whether it has seen two frames.
    pub fn is_known(&self) -> bool {
        self.step.is_some()
    }

    /// For `ahead` seconds after the last frame.
    pub fn predict(&self, ahead: f32) -> Prediction {
        let track = self.track.unwrap_or_default();
        let frames = self.step.as_ref().map_or(0.0, |(interval, _)| ahead.abs() / interval);
        let correlation = self.step.as_ref().filter(|_| frames > 0.0).map(|(_, plane)| plane);
        let confidence = correlation.filter(|plane| plane.range().0 < 1.0).map(|plane| {
            // Correlation falls with distance as a Gaussian does.
            let mut confidence = plane.clone();
            Transfer::gamma(frames * frames).decode_all(&mut confidence);
            confidence
        });
        let pyramid = self.last.as_ref().map(|(_, pyramid)| pyramid).filter(|_| frames > 0.0);
        let followed = ahead.clamp(-MAX_AHEAD, MAX_AHEAD);
        let beyond = track.velocity.dot(track.velocity).sqrt() * (ahead - followed).abs();
        Prediction {
            flow: track.flow(followed),
            error: track.error.sqrt() * 0.5 * frames * (frames + 1.0) + beyond,
            confidence,
            detail: pyramid.map(|pyramid| pyramid.coarsest_detail() * (1.0 + frames)),
        }
    }
}
