//! The paper's method, and those that it compares itself with.

mod colour;
mod features;
mod lab;

use self::colour::ColourMap;
pub use self::colour::ColourMethod;
pub use self::features::{FeatureMethod, Network};
use self::features::{Pictures, StyleSource};
use super::{Feedback, Patch, Reference, Scope};
use crate::maths::moments::Affine;
use crate::nn::EngineError;
use crate::picture::{Picture, Rect};

#[derive(Clone, Copy)]
pub enum Method<'a> {
    Features(&'a dyn Network, FeatureMethod, Feedback),
    Colours(ColourMethod),
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub method: Method<'a>,
    pub strength: f32,
    /// Reuses the previous frame's transform.
    pub freeze: bool,
}

/// What one overlay carries from frame to frame.
#[derive(Clone, Default)]
pub struct History {
    output: Option<(Rect, Picture)>,
    transform: Option<Affine>,
    colours: Option<ColourMap>,
}

/// Returns the restyled content, before it is composited.
pub fn restyle(
    patch: &mut Patch,
    reference: Reference,
    options: Options,
    memory: &mut History,
) -> Result<Picture, EngineError> {
    // Within a matte, the colour methods read no neighbouring pixels, and so need no preparation.
    if patch.scope != Scope::Matte || matches!(options.method, Method::Features(..)) {
        patch.prepare();
    }
    let surroundings = matches!(reference, Reference::Surroundings).then(|| patch.surroundings());
    let (content, style) = patch.samples(reference, surroundings.as_ref());
    let sufficiency = content.sufficiency().min(style.sufficiency());
    let (original, place) = (content.picture, |colour| patch.place(colour));
    if options.strength * sufficiency == 0.0 {
        memory.output = None;
        return Ok(original.clone());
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
                    // Where the previous output does not cover the new area, this frame fills in.
                    let mut previous = place(original.clone());
                    previous.paste(patch.area, &output, area);
                    previous
                }
            });
            let style = match reference {
                Reference::Style(style) => StyleSource::Separate(style),
                _ => StyleSource::Aligned(style),
            };
            memory.transform.take_if(|_| !options.freeze);
            let inputs = Pictures { content, style, previous: previous.as_ref() };
            network.transfer(inputs, method, feedback, &mut memory.transform)?
        }
    };
    restyled.clamp();

    if matches!(options.method, Method::Features(.., feedback) if feedback.is_on()) {
        memory.output = Some((patch.area, place(restyled.clone())));
    }
    if options.strength * sufficiency < 1.0 {
        restyled.fade_to(original, 1.0 - options.strength * sufficiency);
    }
    Ok(restyled)
}
