//! The paper's methods on one frame.

use super::canvas::Canvas;
use super::history::History;
use super::networks::Networks;
use super::overlay::Overlay;
use super::settings::{Method, Settings};
use crate::elements::paired::EffectError;
use crate::picture::{Cutout, Rect};
use crate::restyle::paper::{self, ColourMethod, FeatureMethod, Options};
use crate::restyle::{Reference, Scope};

/// Returns `None` for the default method, which is not the paper's.
pub fn options<'a>(
    settings: &Settings,
    networks: &'a mut Networks,
) -> Result<Option<Options<'a>>, EffectError> {
    let features = |networks: &'a mut Networks, method| {
        Ok::<_, EffectError>(paper::Method::Features(
            networks.vgg(settings.model)?,
            method,
            settings.feedback(),
        ))
    };
    let method = match settings.method {
        Method::Coherent => return Ok(None),
        Method::Wct => features(networks, FeatureMethod::WhitenAndColour)?,
        Method::AdaIn => features(networks, FeatureMethod::AdaIn)?,
        Method::HmRgb => paper::Method::Colours(ColourMethod::HistogramRgb),
        Method::HmLab => paper::Method::Colours(ColourMethod::HistogramLab),
        Method::LctPca => paper::Method::Colours(ColourMethod::LinearPca),
        Method::LctMk => paper::Method::Colours(ColourMethod::LinearMongeKantorovich),
    };
    Ok(Some(Options { method, strength: settings.strength as f32, freeze: settings.freeze }))
}

pub fn paint(
    canvas: &mut Canvas,
    (overlay, areas): (&Overlay, &[Rect]),
    (settings, options): (&Settings, Options),
    history: &mut History,
) -> Result<(), EffectError> {
    let reference = match &history.style {
        Some(style) => Reference::Style(style),
        None if overlay.is_composited() => Reference::Surroundings,
        None => Reference::Beneath,
    };
    for (area, memory) in history.overlays.follow(areas, |_| settings.freeze) {
        let camera = canvas.camera();
        let mut patch = overlay.patch(&camera, *area, settings.scope());
        let colour = paper::restyle(&mut patch, reference, options, &mut memory.paper)?;
        let restyled =
            Cutout { colour, alpha: patch.matte.filter(|_| patch.scope == Scope::Matte) };
        let piece = overlay.piece(&camera, *area, restyled, settings.output);
        canvas.paint(*area, piece);
    }
    Ok(())
}
