//! A picture from elsewhere that lends its look, and what has been measured of it.

use std::sync::OnceLock;

use super::Sample;
use crate::maths::moments::Moments;
use crate::nn::EngineError;
use crate::picture::Cutout;

pub struct Style {
    pub cutout: Cutout,
    /// Differs from that of any other picture, so that measurements can be kept.
    pub serial: u64,
    features: OnceLock<Moments>,
}

impl Style {
    /// A repeat of the `last` picture is that style still: no grain moves between the two.
    pub fn after(last: Option<Self>, cutout: Cutout, serial: u64) -> Self {
        match last {
            Some(last) if last.cutout == cutout => last,
            _ => Self { cutout, serial, features: OnceLock::new() },
        }
    }

    pub(super) fn sample(&self) -> Sample<'_> {
        Sample::new(&self.cutout.colour, self.cutout.alpha.as_ref())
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
