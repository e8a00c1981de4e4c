//! The paper's figure 4 in a compact network, which decodes only the change in features.
//! So equal statistics change nothing, and no detail is lost on the way through.

use faer::{Col, Mat};

use crate::maths::moments::{Affine, Moments};
use crate::nn::{Autoencoder, Engine, EngineError};
use crate::picture::Picture;
use crate::restyle::{Feedback, Sample};

/// Added to both covariances, as a share of their mean variance.
pub const RIDGE: f64 = 0.01;

/// The share of the way that the transform moves in a frame, before alpha-F holds it back too.
const RATE: f32 = 0.6;

/// What the network carries from frame to frame.
#[derive(Default)]
pub struct Features {
    /// The moments that the previous output was given.
    aim: Option<Moments>,
    /// From features to their change.
    change: Option<Affine>,
    frames: u32,
}

/// A compact autoencoder on whichever engine.
pub trait CompactNetwork: Send {
    /// The moments of a picture's features.
    fn measure(&self, sample: Sample) -> Result<Moments, EngineError>;

    /// What to add to `content` to give it the `real` moments. Without them, the last transform serves.
    fn change(
        &self,
        content: Sample,
        real: Option<Moments>,
        feedback: Feedback,
        memory: &mut Features,
    ) -> Result<Picture, EngineError>;
}

impl<E: Engine> CompactNetwork for Autoencoder<E> {
    fn measure(&self, sample: Sample) -> Result<Moments, EngineError> {
        self.moments(self.encode(sample.picture)?, sample.weights)
    }

    fn change(
        &self,
        content: Sample,
        real: Option<Moments>,
        feedback: Feedback,
        memory: &mut Features,
    ) -> Result<Picture, EngineError> {
        let (width, height) = (content.picture.width(), content.picture.height());
        let features = self.engine.keep(self.encode(content.picture)?);
        if let Some(seen) = real {
            let aim = seen.mix(memory.aim.as_ref().unwrap_or(&seen), feedback.alpha_s);
            let change = change_between(&self.moments(features.clone(), content.weights)?, &aim);
            let before = memory.change.as_ref().unwrap_or(&change);
            memory.frames = memory.frames.saturating_add(1);
            let rate = RATE.max(1.0 / memory.frames as f32) * (1.0 - feedback.alpha_f);
            (memory.change, memory.aim) = (Some(before.mix(&change, rate)), Some(aim));
        }
        match memory.change.clone() {
            Some(change) => self.decode(self.engine.transform(features, change)?, width, height),
            None => Ok(Picture::filled(width, height, 0.0)),
        }
    }
}

fn change_between(from: &Moments, to: &Moments) -> Affine {
    let ridge = RIDGE * (from.mean_variance() + to.mean_variance()) / 2.0 + 1e-8;
    let transform = Affine::whiten_and_colour(&from.with_ridge(ridge), &to.with_ridge(ridge), 0.0);
    let size = Col::nrows(&transform.offset);
    Affine { matrix: transform.matrix - Mat::<f64>::identity(size, size), ..transform }
}

/// Adds an `amount` of the network's change. Its broad part is colour, and so goes by `tone` too.
pub fn add(picture: &mut Picture, change: &Picture, amount: f32, tone: f32) {
    for (plane, change) in picture.planes.iter_mut().zip(&change.planes) {
        if tone < 1.0 {
            plane.combine([&change.blurred(2.0)], |value, [broad]| {
                value - amount * (1.0 - tone) * broad
            });
        }
        plane.combine([change], |value, [change]| value + amount * change);
    }
}
