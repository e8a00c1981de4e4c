//! One frame through smilestyle: locate, restyle each overlay, write.

use std::sync::{Arc, Mutex};

use super::networks::Networks;
use super::overlay::Overlay;
use super::restyler::{Memory, Moment, Restyler};
use super::settings::{BuiltIn, Method, Output, Region, Settings};
use super::stats::stats;
use crate::elements::device::Device;
use crate::elements::paired::{Effect, EffectError, Inputs, Stats, lock};
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::regions::Tracks;
use crate::picture::{Picture, Plane, Rect};
use crate::restyle::coherent::Tone;
use crate::restyle::{Patch, Reference, Style};
use crate::video::{Cutout, FrameMut, Layer};

pub struct Restyling {
    settings: Arc<Mutex<Settings>>,
    networks: Networks,
    /// One for each field.
    histories: [History; 2],
    /// That of the largest overlay when there last was one, for `lut-location`.
    tone: Tone,
}

#[derive(Default)]
struct History {
    cuts: CutDetector,
    overlays: Tracks<Memory>,
    style: Option<Style>,
    /// The serial number of the last frame on `style`.
    style_frame: Option<u64>,
    /// What the overlays' memories depend on, and whether there was a style.
    recipe: Option<(Method, BuiltIn, Region, bool)>,
    was_flash: bool,
}

impl Restyling {
    pub fn new(
        settings: Arc<Mutex<Settings>>,
        device: Device,
        threads: usize,
    ) -> Result<Self, EffectError> {
        let current = lock(&settings).clone();
        current.check_lut()?;
        let mut networks = Networks::new(current.model_location.as_deref(), device, threads)?;
        Restyler::new(&current, &mut networks, Moment::default())?;
        Ok(Self { settings, networks, histories: Default::default(), tone: Tone::default() })
    }
}

impl Effect for Restyling {
    fn passthrough(&self, sides: &[&str]) -> Option<Stats> {
        let passes = sides.is_empty() && lock(&self.settings).output != Output::Matte;
        passes.then(|| Box::new(|| stats(0, Change::None, None)) as Stats)
    }

    fn process(&mut self, frame: &mut FrameMut, inputs: &Inputs) -> Result<Stats, EffectError> {
        let settings = lock(&self.settings).clone();
        let history = &mut self.histories[inputs.history()];
        let needs_matte = settings.region != Region::Frame || settings.output == Output::Matte;
        let (change, overlay) = rayon::join(
            || history.cuts.observe(&frame.thumbnail(THUMBNAIL.0, THUMBNAIL.1)),
            || Overlay::locate(frame, inputs, settings.roi_type.as_deref(), needs_matte),
        );
        history.update_style(inputs);
        history.forget_if_stale(&settings, change);

        let has_work =
            history.style.is_some() || inputs.side("render").or(inputs.side("mask")).is_some();
        let overlay = overlay.filter(|_| has_work);
        let mut areas =
            overlay.as_ref().map_or_else(Vec::new, |overlay| overlay.areas(frame.bounds));
        if settings.region != Region::Auto && !areas.is_empty() {
            areas = vec![frame.bounds];
        }

        let moment = Moment::of(inputs, &settings, change == Change::Flash);
        let restyler = Restyler::new(&settings, &mut self.networks, moment)?;
        let mut mattes = Vec::new();
        let worth_keeping =
            |memory: &Memory| settings.freeze || memory.coherent.is_fresh(moment.time);
        for (area, memory) in history.overlays.follow(&areas, worth_keeping) {
            let Some(overlay) = &overlay else { break };
            let patch = overlay.patch(frame, *area, settings.scope());
            if settings.output == Output::Matte {
                let everything = || Plane::filled(area.width, area.height, 1.0);
                mattes.push((*area, patch.matte.unwrap_or_else(everything)));
                continue;
            }
            let reference = match &history.style {
                Some(style) => Reference::Style(style),
                None if overlay.is_composited() => Reference::Surroundings,
                None => Reference::Beneath,
            };
            let left_half =
                (settings.output == Output::Compare).then(|| plain_left_half(&patch, frame.bounds));
            let mut result = restyler.restyle(patch, reference, memory)?;
            if let Some((half, plain)) = left_half {
                result.paste(*area, &plain, half);
            }
            frame.write_all(*area, &result);
        }
        if settings.output == Output::Matte {
            show_mattes(frame, &mattes);
        }

        let tracker = history.overlays.first().map(|memory| &memory.coherent);
        let tracker = tracker.filter(|_| settings.method == Method::Coherent);
        if let Some(tracker) = tracker {
            self.tone = tracker.tone().scaled((settings.tone * settings.strength) as f32);
        }
        let stats = stats(areas.len(), change, tracker);
        Ok(Box::new(move || stats.clone()))
    }

    fn reset(&mut self) {
        self.histories = Default::default();
    }

    fn interrupt(&mut self) {
        // A frozen match is a setting, and outlasts seeks.
        if !lock(&self.settings).freeze {
            self.reset();
        }
    }

    fn finish(&mut self) -> Result<(), EffectError> {
        let settings = lock(&self.settings).clone();
        settings.check_lut()?;
        let Some(path) = settings.lut_location else { return Ok(()) };
        std::fs::write(&path, self.tone.to_cube()).map_err(|error| EffectError::Write(path, error))
    }
}

impl History {
    fn forget_if_stale(&mut self, settings: &Settings, change: Change) {
        let recipe = Some((settings.method, settings.model, settings.region, self.style.is_some()));
        // The paper's methods would carry a flash on into the frames after it.
        let is_flash = change == Change::Flash;
        let near_flash = std::mem::replace(&mut self.was_flash, is_flash) || is_flash;
        let broken = change == Change::Cut || (near_flash && settings.method != Method::Coherent);
        let is_new = std::mem::replace(&mut self.recipe, recipe) != recipe;
        if is_new || (broken && !settings.freeze) {
            self.overlays = Tracks::default();
        }
        self.style.iter_mut().filter(|_| is_new).for_each(Style::forget_features);
    }

    fn update_style(&mut self, inputs: &Inputs) {
        let Some((frame, serial)) = inputs.side("style").and_then(|side| side.frame.as_ref())
        else {
            return (self.style, self.style_frame) = (None, None);
        };
        if self.style_frame.replace(*serial) != Some(*serial) {
            let layer = Layer::unplaced(frame, inputs.format, inputs.field, inputs.premultiplied);
            let Cutout { colour, alpha } = layer.read(layer.bounds());
            self.style = Some(Style::after(self.style.take(), colour, alpha, *serial));
        }
    }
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
