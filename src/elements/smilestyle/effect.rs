//! One frame through smilestyle: locate the overlays, restyle each, and write them.

use std::sync::{Arc, Mutex};

use super::canvas::{Canvas, Piece};
use super::coherent::Coherent;
use super::history::{History, Moment};
use super::networks::Networks;
use super::overlay::{Drawn, Overlay};
use super::paper;
use super::settings::{Method, Output, Region, Settings};
use super::stats::stats;
use crate::elements::device::Device;
use crate::elements::paired::{Effect, EffectError, EffectInputs, Stats, lock};
use crate::picture::cuts::{Change, THUMBNAIL};
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};
use crate::restyle::coherent::Tone;
use crate::video::{Frame, FrameMut};

pub struct Restyling {
    settings: Arc<Mutex<Settings>>,
    networks: Networks,
    /// One for each field.
    histories: [History; 2],
    /// That of the largest overlay when there last was one, for `lut-location`.
    tone: (Tone, Transfer),
}

impl Restyling {
    pub fn new(
        settings: Arc<Mutex<Settings>>,
        device: Device,
        threads: usize,
    ) -> Result<Self, EffectError> {
        let current = lock(&settings).clone();
        current.check_lut()?;
        current.trim()?;
        let mut networks = Networks::new(current.model_location.as_deref(), device, threads)?;
        if paper::options(&current, &mut networks)?.is_none() {
            networks.compact()?;
        }
        let tone = (Tone::default(), Transfer::SRGB);
        Ok(Self { settings, networks, histories: Default::default(), tone })
    }

    /// Whether the shot has changed. It is asked once for each frame, before that is painted.
    pub fn observe(&mut self, camera: &Frame, inputs: &EffectInputs) -> Change {
        self.histories[inputs.history()].cuts.observe(&camera.thumbnail(THUMBNAIL.0, THUMBNAIL.1))
    }

    /// Matches another element's overlay and lays it on the frame, or shows only its matte.
    pub fn paint_drawn(
        &mut self,
        frame: &mut FrameMut,
        drawn: &dyn Drawn,
        moment: (&EffectInputs, Change),
        shows_matte: bool,
    ) -> Result<gst::Structure, EffectError> {
        let output = if shows_matte { Output::Matte } else { Output::Combined };
        let settings = Settings { output, ..lock(&self.settings).clone() };
        let overlay = Overlay::drawn(frame.bounds, drawn);
        self.paint(&mut Canvas::InPlace(frame), overlay, moment, settings)
    }

    fn paint_inputs(
        &mut self,
        canvas: &mut Canvas,
        inputs: &EffectInputs,
    ) -> Result<Stats, EffectError> {
        let (settings, camera) = (lock(&self.settings).clone(), canvas.camera());
        let change = self.observe(&camera, inputs);
        let overlay = Overlay::locate(&camera, inputs, &settings);
        let history = &mut self.histories[inputs.history()];
        history.update_style(inputs);
        let has_work =
            history.style.is_some() || inputs.side("render").or(inputs.side("mask")).is_some();
        let overlay = overlay.filter(|overlay| has_work && !overlay.areas.is_empty());
        let stats = self.paint(canvas, overlay, (inputs, change), settings)?;
        Ok(Box::new(move || stats.clone()))
    }

    fn paint(
        &mut self,
        canvas: &mut Canvas,
        overlay: Option<Overlay>,
        (inputs, change): (&EffectInputs, Change),
        settings: Settings,
    ) -> Result<gst::Structure, EffectError> {
        let (history, camera) = (&mut self.histories[inputs.history()], canvas.camera());
        history.forget_if_stale(&settings, change);
        let (frame, transfer) = (camera.bounds, inputs.format.space.transfer);
        let moment = Moment::of(inputs, &settings, change == Change::Flash);
        let areas = match &overlay {
            Some(_) if settings.region != Region::Auto => &[frame][..],
            Some(overlay) => &overlay.areas,
            None => &[],
        };
        match (&overlay, paper::options(&settings, &mut self.networks)?) {
            _ if settings.output == Output::Matte => show_matte(canvas, overlay.as_ref())?,
            (None, _) => {
                history
                    .overlays
                    .follow(&[], |memory| memory.is_worth_keeping(&settings, moment.time));
            }
            (Some(overlay), Some(options)) => {
                paper::paint(canvas, (overlay, areas), (&settings, options), history)?;
            }
            (Some(overlay), None) => {
                let network = self.networks.compact()?;
                let coherent =
                    Coherent::new(overlay, &settings, network, (frame, transfer), moment)?;
                let looks = coherent.looks(&camera, areas, history)?;
                self.tone = looks.first().map_or(self.tone, |(_, look)| (look.tone, transfer));
                looks.iter().try_for_each(|(area, look)| coherent.paint(canvas, *area, look))?;
            }
        }

        let report = history.overlays.first().and_then(|memory| memory.coherent.report());
        Ok(stats(areas.len(), change, report.filter(|_| settings.method == Method::Coherent)))
    }
}

impl Effect for Restyling {
    fn passthrough(&self, sides: &[&str]) -> Option<Stats> {
        let passes = sides.is_empty() && lock(&self.settings).output != Output::Matte;
        passes.then(|| Box::new(|| stats(0, Change::None, None)) as Stats)
    }

    fn process(
        &mut self,
        frame: &mut FrameMut,
        inputs: &EffectInputs,
    ) -> Result<Stats, EffectError> {
        self.paint_inputs(&mut Canvas::InPlace(frame), inputs)
    }

    fn foreground(
        &mut self,
        camera: &Frame,
        out: &mut FrameMut,
        inputs: &EffectInputs,
    ) -> Result<Stats, EffectError> {
        self.paint_inputs(&mut Canvas::Foreground { camera, out }, inputs)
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
        let (Some(path), (tone, transfer)) = (settings.lut_location, self.tone) else {
            return Ok(());
        };
        std::fs::write(&path, tone.to_cube(transfer))
            .map_err(|error| EffectError::Write(path, error))
    }
}

fn show_matte(canvas: &mut Canvas, overlay: Option<&Overlay>) -> Result<(), EffectError> {
    canvas.paint_in_tiles(canvas.camera().bounds, [0, 0], |camera, tile: Rect| {
        let mut grey = Plane::filled(tile.width, tile.height, 0.0);
        if let Some(overlay) = overlay {
            for part in overlay
                .areas
                .iter()
                .map(|area| area.intersection(tile))
                .filter(|part| !part.is_empty())
            {
                grey.paste(tile, &overlay.read(camera, part).matte(), part);
            }
        }
        Ok(Piece { overlay: Cutout::opaque(Picture::from_planes(|_| grey.clone())), glow: None })
    })
}
