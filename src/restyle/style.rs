//! A picture from elsewhere that lends its look, and what has been measured of it.

use std::sync::OnceLock;

use super::Sample;
use crate::maths::moments::Moments;
use crate::nn::EngineError;
use crate::picture::{Picture, Plane};

pub struct Style {
    picture: Picture,
    alpha: Option<Plane>,
    /// Differs from that of any other picture, so that measurements can be kept.
    pub(super) serial: u64,
    /// The picture before, if it is one of a stream.
    pub(super) previous: Option<Picture>,
    features: OnceLock<Moments>,
}

impl Style {
    /// A repeat of the `last` picture is that style still: no grain moves between the two.
    pub fn after(last: Option<Self>, picture: Picture, alpha: Option<Plane>, serial: u64) -> Self {
        match last {
            Some(last) if last.picture == picture && last.alpha == alpha => last,
            _ => {
                let previous = last.map(|last| last.picture);
                Self { picture, alpha, serial, previous, features: OnceLock::new() }
            }
        }
    }

    pub(super) fn sample(&self) -> Sample<'_> {
        Sample::new(&self.picture, self.alpha.as_ref())
    }

    /// The moments of a network's features, measured once for all overlays.
    pub(super) fn features(
        &self,
        measure: impl FnOnce(Sample) -> Result<Moments, EngineError>,
    ) -> Result<Moments, EngineError> {
        if let Some(known) = self.features.get() {
            return Ok(known.clone());
        }
        let measured = measure(self.sample())?;
        Ok(self.features.get_or_init(|| measured).clone())
    }

    /// Call when the network changes.
    pub fn forget_features(&mut self) {
        self.features.take();
    }
}
