//! Style transfer in a VGG autoencoder, with feedback: the paper's figure 4.

use crate::maths::moments::{Affine, Moments};
use crate::nn::{Autoencoder, Engine, EngineError};
use crate::picture::Picture;
use crate::restyle::{Feedback, Sample, Style};

/// Directions of less variance than this are dropped, as in the code of Li et al.
const EIGENVALUE_FLOOR: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FeatureMethod {
    WhitenAndColour,
    AdaIn,
}

pub struct Frames<'a> {
    pub content: Sample<'a>,
    pub style: StyleSource<'a>,
    /// The previous output, over the same pixels as the content.
    pub previous: Option<&'a Picture>,
}

pub enum StyleSource<'a> {
    /// Over the same pixels as the content.
    Aligned(Sample<'a>),
    Separate(&'a Style),
}

/// An autoencoder on whichever engine.
pub trait Network: Send {
    /// Uses `transform` if there is one, and otherwise leaves there the one that it finds.
    fn transfer(
        &self,
        frames: Frames,
        method: FeatureMethod,
        feedback: Feedback,
        transform: &mut Option<Affine>,
    ) -> Result<Picture, EngineError>;
}

impl<E: Engine> Network for Autoencoder<E> {
    fn transfer(
        &self,
        frames: Frames,
        method: FeatureMethod,
        feedback: Feedback,
        transform: &mut Option<Affine>,
    ) -> Result<Picture, EngineError> {
        let (engine, Frames { content, style, previous }) = (&self.engine, frames);
        let features = engine.keep(self.encode(content.picture)?);
        let previous =
            previous.filter(|_| feedback.is_on()).map(|output| self.encode(output)).transpose()?;
        let previous = previous.map(|map| {
            if feedback.alpha_f * feedback.alpha_s > 0.0 { engine.keep(map) } else { map }
        });

        let affine = match transform.take() {
            Some(frozen) => frozen,
            None => {
                let from = self.moments(features.clone(), content.weights)?;
                let fed_back = previous.clone().filter(|_| feedback.alpha_s > 0.0);
                let to = style_moments(self, style, content, fed_back, feedback.alpha_s)?;
                match method {
                    FeatureMethod::WhitenAndColour => {
                        Affine::whiten_and_colour(&from, &to, EIGENVALUE_FLOOR)
                    }
                    FeatureMethod::AdaIn => Affine::match_channels(&from, &to, EIGENVALUE_FLOOR),
                }
            }
        };

        let mut features = engine.transform(features, transform.insert(affine).clone())?;
        if let Some(previous) = previous.filter(|_| feedback.alpha_f > 0.0) {
            features = engine.mix(features, previous, feedback.alpha_f)?;
        }
        self.decode(features, content.picture.width(), content.picture.height())
    }
}

/// The moments of the style's features, once a share `alpha_s` of the previous output's is in them.
fn style_moments<'a, E: Engine>(
    network: &Autoencoder<E>,
    style: StyleSource<'a>,
    content: Sample,
    previous: Option<E::Map<'a>>,
    alpha_s: f32,
) -> Result<Moments, EngineError> {
    match style {
        StyleSource::Aligned(style) => {
            let mut features = network.encode(style.picture)?;
            if let Some(previous) = previous {
                features = network.engine.mix(features, previous, alpha_s)?;
            }
            network.moments(features, style.weights)
        }
        // Mixing the pixels of two unrelated pictures would only average their contrast away.
        StyleSource::Separate(style) => {
            let moments = style
                .features(|style| network.moments(network.encode(style.picture)?, style.weights))?;
            match previous {
                Some(previous) => {
                    Ok(moments.mix(&network.moments(previous, content.weights)?, alpha_s))
                }
                None => Ok(moments),
            }
        }
    }
}
