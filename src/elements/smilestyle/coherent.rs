//! The default method on one frame: the shot is measured once, and then each overlay.

use super::canvas::Canvas;
use super::history::{History, Moment};
use super::overlay::Overlay;
use super::settings::Settings;
use crate::elements::paired::EffectError;
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Rect};
use crate::restyle::Scope;
use crate::restyle::coherent::{CompactNetwork, Inputs, Look, Options, Outline, Reference, Source};
use crate::video::Frame;

pub struct Coherent<'a> {
    overlay: &'a Overlay<'a>,
    settings: &'a Settings,
    options: Options<'a>,
    outline: Outline,
}

impl<'a> Coherent<'a> {
    pub fn new(
        overlay: &'a Overlay<'a>,
        settings: &'a Settings,
        network: &'a dyn CompactNetwork,
        (frame, transfer): (Rect, Transfer),
        moment: Moment,
    ) -> Result<Self, EffectError> {
        let options = Options {
            amounts: settings.amounts(),
            trim: settings.trim()?,
            blur_size: (settings.blur_size >= 0.0).then_some(settings.blur_size as f32),
            light_wrap: settings.light_wrap(frame),
            network: Some(network),
            feedback: settings.feedback(),
            transfer,
            hold: settings.freeze || moment.is_flash,
            time: moment.time,
            grain_seed: moment.grain_seed,
        };
        let is_keyed = settings.scope() == Scope::Matte && !overlay.is_composited();
        let outline = if is_keyed { Outline::Keyed } else { Outline::Composited };
        Ok(Self { overlay, settings, options, outline })
    }

    /// The look of each of `areas`, the largest first. All are measured before any is painted.
    pub fn looks(
        &self,
        camera: &Frame,
        areas: &[Rect],
        history: &mut History,
    ) -> Result<Vec<(Rect, Look)>, EffectError> {
        let Options { transfer, time, hold, .. } = self.options;
        let style = history.style.as_ref().map(|style| {
            let source = Source::of(&style.cutout);
            let mode = self.settings.style_mode.into();
            history.style_filter.update(
                &source.in_working_values(transfer),
                style.serial,
                mode,
                time,
                hold,
            )
        });
        let reference = match style {
            Some(style) => Reference::Style(style),
            None if self.overlay.is_composited() => Reference::Surroundings,
            None => Reference::Beneath,
        };
        let camera_source = Source::new(camera.bounds, |area| match reference {
            Reference::Surroundings => self.overlay.surroundings(camera, area),
            _ => Cutout::opaque(camera.read(area)),
        });
        let camera_source = camera_source.in_working_values(transfer);
        let overlay_sources: Vec<_> = areas
            .iter()
            .map(|area| self.overlay_source(camera, *area, self.settings.scope()))
            .collect();
        let shot = history.shot.update(&camera_source, time, if hold { 0.0 } else { 1.0 });
        let overlays: Vec<_> = overlay_sources
            .iter()
            .map(|overlay_source| overlay_source.in_working_values(transfer).cached())
            .collect();
        let camera_source = camera_source.within(shot.picture);

        let mut looks = Vec::new();
        for (area, memory) in
            history.overlays.follow(areas, |memory| memory.is_worth_keeping(self.settings, time))
        {
            // A style leaves the bars alone. An overlay that is laid over them is still overlay.
            let spares_bars = style.is_some() && self.outline == Outline::Composited;
            let shown = if spares_bars { area.intersection(shot.picture) } else { *area };
            let overlay = overlays.iter().find(|overlay| overlay.bounds == *area);
            let Some(overlay) = overlay.filter(|_| !shown.is_empty()) else { continue };
            let inputs = Inputs {
                frame: camera.bounds,
                camera: &camera_source,
                shot,
                overlay: &overlay.within(shown),
                outline: self.outline,
                reference: self
                    .overlay
                    .counterpart(*area)
                    .map_or(reference, Reference::Counterpart),
            };
            looks.push((*area, memory.coherent.look(&inputs, &self.options)?));
        }
        Ok(looks)
    }

    pub fn paint(&self, canvas: &mut Canvas, area: Rect, look: &Look) -> Result<(), EffectError> {
        // The matte that a whole frame was measured in does not limit its change.
        let scope = if self.settings.scope() == Scope::Matte { Scope::Matte } else { Scope::Frame };
        // A keyed overlay's filters read the overlay, and only its light wrap reads the camera.
        let reach = match self.outline {
            Outline::Keyed => self.options.light_wrap.reach(),
            Outline::Composited => look.margin(),
        };
        let area = if scope == Scope::Matte { self.overlay.extent_in(area) } else { area };
        canvas.paint_in_tiles(area, [look.margin(), reach], |camera, tile| {
            let overlay_source = self.overlay_source(camera, look.area, scope);
            let camera_source =
                Source::new(camera.bounds, |area| Cutout::opaque(camera.read(area)));
            let restyled = look.apply(
                [&overlay_source, &camera_source],
                self.outline,
                tile,
                self.options.network,
            )?;
            Ok(self.overlay.piece(camera, tile, restyled, self.settings.output))
        })
    }

    /// What is restyled. For a whole frame that is the composite, as in the paper.
    fn overlay_source<'b>(&'b self, camera: &'b Frame, bounds: Rect, scope: Scope) -> Source<'b> {
        Source::new(bounds, move |area| {
            let cutout = self.overlay.read(camera, area);
            if scope == Scope::Matte {
                return cutout;
            }
            let alpha = cutout.alpha.clone().filter(|_| scope == Scope::FrameFromMatte);
            Cutout { colour: cutout.over(&camera.read(area)), alpha }
        })
    }
}
