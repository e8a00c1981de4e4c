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

impl FeatureMethod {
    fn fit(self, content: &Moments, style: &Moments) -> Affine {
        match self {
            Self::WhitenAndColour => Affine::whiten_and_colour(content, style, EIGENVALUE_FLOOR),
            Self::AdaIn => Affine::match_channels(content, style, EIGENVALUE_FLOOR),
        }
    }
}

/// The three pictures of the figure.
pub struct Pictures<'a> {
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

/// An autoencoder, whatever engine it runs on.
pub trait Network: Send {
    /// A `transform` that is given is used as it is. Otherwise one is fitted, and stored there.
    fn transfer(
        &self,
        inputs: Pictures,
        method: FeatureMethod,
        feedback: Feedback,
        transform: &mut Option<Affine>,
    ) -> Result<Picture, EngineError>;
}

impl<E: Engine> Network for Autoencoder<E> {
    fn transfer(
        &self,
        inputs: Pictures,
        method: FeatureMethod,
        feedback: Feedback,
        transform: &mut Option<Affine>,
    ) -> Result<Picture, EngineError> {
        let (engine, Pictures { content, style, previous }) = (&self.engine, inputs);
        let previous =
            previous.filter(|_| feedback.is_on()).map(|output| self.encode(output)).transpose()?;
        let previous = previous.map(|map| {
            if feedback.alpha_f * feedback.alpha_s > 0.0 { engine.keep(map) } else { map }
        });

        let features = self.encode(content.picture)?;
        let (features, affine) = match transform.take() {
            Some(frozen) => (features, frozen),
            None => {
                let fed_back = previous.clone().filter(|_| feedback.alpha_s > 0.0);
                // Side by side: small layers have too few jobs to keep every thread busy.
                let ((from, features), to) = rayon::join(
                    || {
                        let kept = engine.keep(features);
                        (self.moments(kept.clone(), content.weights), kept)
                    },
                    || style_moments(self, style, content, fed_back, feedback.alpha_s),
                );
                (features, method.fit(&from?, &to?))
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
        // Moments are mixed here, since a mix of two unrelated pictures' features has less contrast.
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
