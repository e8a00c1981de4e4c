//! Follows the camera, and says when its picture is not the scene that the display's light meets.

use super::settings::Settings;
use crate::additive::{Camera, Forecast, Outlook, Source, View};
use crate::elements::paired::{Inputs, Side};
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Rect};
use crate::video::{Field, FrameMut, PlacedFrame};

/// A step in `scene-gain` of more than this share goes with a step in the camera's exposure.
const EXPOSURE_STEP: f64 = 0.1;

#[derive(Default)]
pub struct Scene {
    cuts: CutDetector,
    scene_gain: Option<f64>,
    camera: Camera,
    /// The serial number of the `scene` pad's frame that the camera holds, and its curve.
    held: Option<(u64, Transfer)>,
    /// With what it was made for, if it may serve again.
    forecast: Option<(Forecast, Option<Outlook>)>,
}

impl Source for FrameMut<'_> {
    fn read(&self, area: Rect) -> Cutout {
        Cutout::opaque(FrameMut::read(self, area))
    }
}

impl Scene {
    /// For a camera on `sink`. Returns whether the scene has cut.
    pub fn take_frame(&mut self, frame: &FrameMut, inputs: &Inputs, settings: &Settings) -> bool {
        const IDENTITY: [[f32; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        (self.forecast, self.held) = (None, None);
        if settings.misalignment == 0.0 && settings.delay == 0 {
            self.camera = Camera::default();
        } else {
            let time = (settings.delay > 0).then(|| seconds(inputs.running_time));
            let curve = settings.curve(inputs.format.space.transfer);
            self.camera.observe(Cutout::opaque(frame.read(frame.bounds)), curve, time);
            let outlook = outlook(frame.bounds, IDENTITY, settings);
            self.forecast = Some((self.camera.forecast(&outlook), None));
        }
        self.has_cut(&frame.thumbnail(THUMBNAIL.0, THUMBNAIL.1), settings.scene_gain)
    }

    /// The same for a camera on `side`, whose frame may serve for several of `sink`.
    pub fn take_side(
        &mut self,
        side: &Side,
        frame: Rect,
        inputs: &Inputs,
        settings: &Settings,
    ) -> bool {
        let Some((source, serial)) = &side.frame else {
            *self = Self { forecast: Some((Forecast::nothing(), None)), ..Self::default() };
            return false;
        };
        let placed =
            PlacedFrame::unplaced(source, inputs.format, inputs.field, inputs.premultiplied);
        let (placed, curve) = settings.decodable(placed, inputs.format);
        let mut cut = false;
        if self.held.replace((*serial, curve)) != self.held {
            let thumbnail = source.view(Field::Whole).thumbnail(THUMBNAIL.0, THUMBNAIL.1);
            cut = self.has_cut(&thumbnail, settings.scene_gain);
            self.camera.observe(
                placed.read(placed.bounds()),
                curve,
                Some(seconds(inputs.running_time - side.age)),
            );
            self.forecast = None;
        }
        let mapping = side.placement.to_source(source, inputs.format, inputs.field);
        let mut outlook = outlook(frame, mapping, settings);
        outlook.opacity = side.placement.alpha as f32;
        outlook.ahead =
            if self.camera.is_moving() { outlook.ahead + seconds(side.age) as f32 } else { 0.0 };
        if self.forecast.as_ref().is_none_or(|(_, made_for)| *made_for != Some(outlook)) {
            self.forecast = Some((self.camera.forecast(&outlook), Some(outlook)));
        }
        cut
    }

    /// `None` if the frame is the scene, as it is.
    pub fn forecast(&self) -> Option<&Forecast> {
        self.forecast.as_ref().map(|(forecast, _)| forecast)
    }

    fn has_cut(&mut self, thumbnail: &Picture, scene_gain: f64) -> bool {
        let before = self.scene_gain.replace(scene_gain);
        let is_step =
            before.is_some_and(|before| (scene_gain - before).abs() > EXPOSURE_STEP * before);
        if is_step {
            self.cuts = CutDetector::default();
        }
        self.cuts.observe(thumbnail) == Change::Cut && !is_step
    }
}

fn seconds(nanoseconds: i64) -> f64 {
    1e-9 * nanoseconds as f64
}

fn outlook(frame: Rect, mapping: [[f32; 3]; 3], settings: &Settings) -> Outlook {
    Outlook {
        frame,
        mapping,
        opacity: 1.0,
        ahead: seconds(settings.delay as i64) as f32,
        misalignment: settings.misalignment as f32,
        with_preview: settings.view() != View::Residual,
    }
}
