//! The paper's method, and those that it compares itself with.

mod colour;
mod features;
mod lab;

use self::colour::ColourMap;
pub use self::colour::ColourMethod;
pub use self::features::{FeatureMethod, Feedback, Network};
use self::features::{Frames, StyleSource};
use super::{Patch, Reference, Sample, matte};
use crate::maths::moments::{Affine, Moments};
use crate::nn::EngineError;
use crate::picture::{Picture, Rect};

/// Which pixels are measured, and which are changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Matte,
    /// The paper's option i.
    Frame,
    /// The paper's option ii.
    FrameFromMatte,
}

#[derive(Clone, Copy)]
pub enum Method<'a> {
    Features(&'a dyn Network, FeatureMethod, Feedback),
    Colours(ColourMethod),
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub method: Method<'a>,
    pub scope: Scope,
    pub strength: f32,
    /// Keep the present transform.
    pub freeze: bool,
}

/// What one overlay carries from frame to frame.
#[derive(Default)]
pub struct Memory {
    output: Option<(Rect, Picture)>,
    transform: Option<Affine>,
    colours: Option<ColourMap>,
    /// The features of a style picture, by its serial number.
    style: Option<(u64, Moments)>,
}

/// Returns the patch as it should go out.
pub fn restyle(
    mut patch: Patch,
    reference: Reference,
    options: Options,
    memory: &mut Memory,
) -> Result<Picture, EngineError> {
    let surroundings = matches!(reference, Reference::Surroundings).then(|| patch.surroundings());
    // A whole frame is the paper's content: the composite. An overlay alone has no hard edge.
    let content = match (options.scope, patch.render.take(), &patch.matte) {
        (Scope::Matte, Some(render), Some(matte)) => {
            let extended = matte::extend_colours(&render, matte);
            patch.render = Some(render);
            Some(extended)
        }
        (_, render, _) => render.map(|render| patch.composite(render)),
    };
    let weights = patch.matte.as_ref().filter(|_| options.scope != Scope::Frame);
    let content = Sample { picture: content.as_ref().unwrap_or(&patch.camera), weights };
    let style = match reference {
        Reference::Style(style) => style.sample(),
        _ => Sample { picture: &patch.camera, weights: surroundings.as_ref().or(weights) },
    };

    let sufficiency = content.sufficiency().min(style.sufficiency());
    let original = patch.render.as_ref().unwrap_or(content.picture);
    let place =
        |colour| if options.scope == Scope::Matte { patch.composite(colour) } else { colour };
    if options.strength * sufficiency == 0.0 {
        memory.output = None;
        return Ok(place(original.clone()));
    }

    let mut restyled = match options.method {
        Method::Colours(method) => {
            let kept = memory.colours.take().filter(|_| options.freeze);
            memory
                .colours
                .insert(kept.unwrap_or_else(|| method.fit(content, style)))
                .apply(content.picture)
        }
        Method::Features(network, method, feedback) => {
            let previous = memory.output.take().map(|(area, output)| match area == patch.area {
                true => output,
                false => {
                    // Where the overlay has moved onto new ground, the present stands in for the past.
                    let mut previous = place(original.clone());
                    previous.paste(patch.area, &output, area);
                    previous
                }
            });
            let style = match reference {
                Reference::Style(style) => StyleSource::Separate(style, &mut memory.style),
                _ => StyleSource::Aligned(style),
            };
            memory.transform.take_if(|_| !options.freeze);
            let frames = Frames { content, style, previous: previous.as_ref() };
            network.transfer(frames, method, feedback, &mut memory.transform)?
        }
    };
    restyled.clamp();

    if matches!(options.method, Method::Features(.., feedback) if feedback.is_on()) {
        memory.output = Some((patch.area, place(restyled.clone())));
    }
    if options.strength * sufficiency < 1.0 {
        restyled.fade_to(original, 1.0 - options.strength * sufficiency);
    }
    Ok(place(restyled))
}
