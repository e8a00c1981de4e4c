//! One frame through smilestyle: locate, restyle each overlay, write.

use std::sync::{Arc, Mutex};

use super::networks::Networks;
use super::overlay::Overlay;
use super::settings::{Method, Output, Region, Settings};
use crate::elements::device::Device;
use crate::elements::paired::{Effect, EffectError, Inputs, lock};
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::regions::Tracks;
use crate::picture::{Picture, Plane, Rect};
use crate::restyle::paper::{self, ColourMethod, FeatureMethod, Feedback};
use crate::restyle::{Patch, Reference, Style};
use crate::video::{Cutout, FrameMut, Layer};

pub struct Restyling {
    settings: Arc<Mutex<Settings>>,
    networks: Networks,
    /// One for each field.
    histories: [History; 2],
}

#[derive(Default)]
struct History {
    cuts: CutDetector,
    overlays: Tracks<paper::Memory>,
    style: Option<Style>,
    /// The settings that what is remembered depends on.
    recipe: Option<(Method, super::settings::BuiltIn, Region)>,
}

impl Restyling {
    pub fn new(
        settings: Arc<Mutex<Settings>>,
        device: Device,
        threads: usize,
    ) -> Result<Self, EffectError> {
        let current = lock(&settings).clone();
        let mut networks = Networks::new(current.model_location.as_deref(), device, threads)?;
        paper_method(&current, &mut networks)?;
        Ok(Self { settings, networks, histories: Default::default() })
    }
}

fn paper_method<'a>(
    settings: &Settings,
    networks: &'a mut Networks,
) -> Result<paper::Method<'a>, EffectError> {
    let feedback = Feedback { alpha_f: settings.alpha_f as f32, alpha_s: settings.alpha_s as f32 };
    Ok(match settings.method {
        Method::Wct | Method::Coherent => paper::Method::Features(
            networks.vgg(settings.model)?,
            FeatureMethod::WhitenAndColour,
            feedback,
        ),
        Method::AdaIn => {
            paper::Method::Features(networks.vgg(settings.model)?, FeatureMethod::AdaIn, feedback)
        }
        Method::HmRgb => paper::Method::Colours(ColourMethod::HistogramRgb),
        Method::HmLab => paper::Method::Colours(ColourMethod::HistogramLab),
        Method::LctPca => paper::Method::Colours(ColourMethod::LinearPca),
        Method::LctMk => paper::Method::Colours(ColourMethod::LinearMongeKantorovich),
    })
}

impl Effect for Restyling {
    fn is_passthrough(&self, sides: &[&str]) -> bool {
        sides.is_empty() && lock(&self.settings).output != Output::Matte
    }

    fn process(
        &mut self,
        frame: &mut FrameMut,
        inputs: &Inputs,
    ) -> Result<gst::Structure, EffectError> {
        let settings = lock(&self.settings).clone();
        let history = &mut self.histories[inputs.history()];
        let change = history.cuts.observe(&frame.thumbnail(THUMBNAIL.0, THUMBNAIL.1));
        let recipe = Some((settings.method, settings.model, settings.region));
        if std::mem::replace(&mut history.recipe, recipe) != recipe
            || (change != Change::None && !settings.freeze)
        {
            history.overlays = Tracks::default();
        }
        update_style(&mut history.style, inputs);

        let needs_matte = settings.region != Region::Frame || settings.output == Output::Matte;
        let overlay = Overlay::locate(frame, inputs, settings.roi_type.as_deref(), needs_matte);
        let has_work =
            history.style.is_some() || inputs.side("render").or(inputs.side("mask")).is_some();
        let overlay = overlay.filter(|_| has_work);
        let mut areas =
            overlay.as_ref().map_or_else(Vec::new, |overlay| overlay.areas(frame.bounds));
        if settings.region != Region::Auto && !areas.is_empty() {
            areas = vec![frame.bounds];
        }

        let mut mattes = Vec::new();
        for (area, memory) in history.overlays.follow(&areas) {
            let Some(overlay) = &overlay else { break };
            let patch = overlay.patch(frame, *area);
            if settings.output == Output::Matte {
                mattes.push((
                    *area,
                    patch.matte.unwrap_or_else(|| Plane::filled(area.width, area.height, 1.0)),
                ));
                continue;
            }
            let reference = match &history.style {
                Some(style) => Reference::Style(style),
                None if overlay.is_composited() => Reference::Surroundings,
                None => Reference::Beneath,
            };
            let left_half =
                (settings.output == Output::Compare).then(|| plain_left_half(&patch, frame.bounds));
            let method = paper_method(&settings, &mut self.networks)?;
            let options = paper::Options {
                method,
                scope: settings.scope(),
                strength: settings.strength as f32,
                freeze: settings.freeze,
            };
            let mut result = paper::restyle(patch, reference, options, memory)?;
            if let Some((half, plain)) = left_half {
                result.paste(*area, &plain, half);
            }
            frame.write_all(*area, &result);
        }
        if settings.output == Output::Matte {
            show_mattes(frame, &mattes);
        }
        Ok(gst::Structure::builder("smilestyle")
            .field("overlays", areas.len() as u32)
            .field("cut", change == Change::Cut)
            .build())
    }

    fn reset(&mut self) {
        self.histories = Default::default();
    }
}

/// Reads the style's frame, unless it is the one already held.
fn update_style(held: &mut Option<Style>, inputs: &Inputs) {
    let frame = inputs.side("style").and_then(|side| side.frame.as_ref());
    let kept = held.take().filter(|style| frame.is_some_and(|(_, serial)| *serial == style.serial));
    *held = kept.or_else(|| {
        let (frame, serial) = frame?;
        let layer = Layer::unplaced(frame, inputs.format, inputs.field, inputs.premultiplied);
        let Cutout { colour, alpha } = layer.read(layer.bounds());
        Some(Style { picture: colour, alpha, serial: *serial })
    });
}

/// The plain overlay, where the patch is left of the frame's middle.
fn plain_left_half(patch: &Patch, frame: Rect) -> (Rect, Picture) {
    let half = Rect {
        width: patch.area.width.min((frame.width / 2).saturating_sub(patch.area.x)),
        ..patch.area
    };
    (half, patch.plain().crop(half.within(patch.area)))
}

fn show_mattes(frame: &mut FrameMut, mattes: &[(Rect, Plane)]) {
    frame.for_each_band(frame.bounds.rows(), |band| {
        let mut grey = Plane::filled(band.bounds.width, band.bounds.height, 0.0);
        mattes.iter().for_each(|(area, matte)| grey.paste(band.bounds, matte, *area));
        band.write(band.bounds, &Picture::from_planes(|_| grey.clone()));
    });
}
