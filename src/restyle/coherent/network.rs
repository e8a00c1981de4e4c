//! The paper's figure 4 in a compact network, which decodes only the change in features.
//! So equal statistics change nothing, and no detail is lost on the way through.

use faer::{Col, Mat};

use super::{Source, Window};
use crate::maths::moments::{Affine, Moments};
use crate::nn::{Autoencoder, Engine, EngineError};
use crate::picture::{Cutout, Picture};
use crate::restyle::matte::extend_colours;
use crate::restyle::{Feedback, Sample};

/// Added to both covariances, as a share of their mean variance.
pub const RIDGE: f64 = 0.01;
/// The time constant of the transform, in seconds.
const TRANSFORM_TIME: f32 = 0.04;
/// Alpha-F and alpha-S are the weights of a frame that is this many seconds old.
const FEEDBACK_TIME: f32 = 1.0 / 30.0;

/// A compact autoencoder on whichever engine.
pub trait CompactNetwork: Send + Sync {
    /// The moments of a picture's features.
    fn moments(&self, sample: Sample) -> Result<Moments, EngineError>;

    /// What the decoder makes of the `change` of a picture's features.
    fn residual(&self, picture: &Picture, change: &Affine) -> Result<Picture, EngineError>;
}

impl<E: Engine> CompactNetwork for Autoencoder<E> {
    fn moments(&self, sample: Sample) -> Result<Moments, EngineError> {
        Autoencoder::moments(self, self.encode(sample.picture)?, sample.weights)
    }

    fn residual(&self, picture: &Picture, change: &Affine) -> Result<Picture, EngineError> {
        let features = self.engine.transform(self.encode(picture)?, change.clone())?;
        self.decode(features, picture.width(), picture.height())
    }
}

/// Where features are measured.
pub(super) fn windows(source: &Source) -> Vec<Window> {
    source.windows((62, 62), 9)
}

/// The moments of the features in all of `windows`, unless no pixel counts.
pub(super) fn features(
    network: &dyn CompactNetwork,
    windows: &[Window],
) -> Result<Option<Moments>, EngineError> {
    let mut parts = Vec::new();
    for sample in windows.iter().map(Window::sample).filter(|sample| sample.pixels >= 16.0) {
        parts.push((network.moments(sample)?, sample.pixels));
    }
    Ok(Moments::pooled(&parts))
}

/// The network reads beyond the matte, and must find no false edge there.
pub(super) fn extended(cutout: &Cutout) -> Picture {
    match &cutout.alpha {
        Some(matte) => extend_colours(cutout.colour.clone(), matte),
        None => cutout.colour.clone(),
    }
}

/// What the network carries from frame to frame.
#[derive(Clone, Default)]
pub struct FeatureFilter {
    /// The moments that the previous output was given.
    target: Option<Moments>,
    /// From features to their change.
    pub change: Option<Affine>,
    age: f32,
}

impl FeatureFilter {
    pub fn update(
        &mut self,
        overlay: &Moments,
        camera: &Moments,
        feedback: Feedback,
        elapsed: f32,
    ) {
        let [alpha_f, alpha_s] =
            [feedback.alpha_f, feedback.alpha_s].map(|alpha| alpha.powf(elapsed / FEEDBACK_TIME));
        let target = camera.mix(self.target.as_ref().unwrap_or(camera), alpha_s);
        let change = change_between(overlay, &target);
        self.age += elapsed;
        let rate = (1.0 - (-elapsed / TRANSFORM_TIME).exp()).max(elapsed / self.age);
        self.change =
            Some(self.change.as_ref().unwrap_or(&change).mix(&change, rate * (1.0 - alpha_f)));
        self.target = Some(target);
    }
}

fn change_between(from: &Moments, to: &Moments) -> Affine {
    let ridge = RIDGE * (from.mean_variance() + to.mean_variance()) / 2.0 + 1e-8;
    let transform = Affine::whiten_and_colour(&from.with_ridge(ridge), &to.with_ridge(ridge), 0.0);
    let size = Col::nrows(&transform.offset);
    Affine { matrix: transform.matrix - Mat::<f64>::identity(size, size), ..transform }
}

/// The network's part of a look.
pub struct Detail {
    pub change: Affine,
    pub amount: f32,
    /// The broad part of what it adds is colour, and so goes by this amount too.
    pub tone: f32,
}

impl Detail {
    /// How far from a pixel the network reads anything that counts.
    pub const REACH: usize = 6;

    /// The network is shown the camera's grain, as it was when the features were measured.
    pub fn add(
        &self,
        network: &dyn CompactNetwork,
        overlay: &mut Cutout,
        add_grain: impl Fn(&mut Picture),
    ) -> Result<(), EngineError> {
        let mut filmed = extended(overlay);
        add_grain(&mut filmed);
        let (residual, amount, tone) =
            (network.residual(&filmed, &self.change)?, self.amount, self.tone);
        for (plane, residual) in overlay.colour.planes.iter_mut().zip(&residual.planes) {
            if tone < 1.0 {
                plane.combine([&residual.blurred(2.0)], |value, [broad]| {
                    value - amount * (1.0 - tone) * broad
                });
            }
            plane.combine([residual], |value, [residual]| value + amount * residual);
        }
        Ok(())
    }
}
