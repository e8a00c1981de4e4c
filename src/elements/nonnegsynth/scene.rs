//! Follows the camera, and says when its picture is not the scene that the display's light meets.

use super::settings::Settings;
use crate::additive::{Camera, Forecast, Outlook, Source, View};
use crate::elements::paired::Inputs;
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::{Picture, Plane, Rect};
use crate::video::FrameMut;

/// A step in `scene-gain` of more than this share goes with a step in the camera's exposure.
const EXPOSURE_STEP: f64 = 0.1;

#[derive(Default)]
pub struct Scene {
    cuts: CutDetector,
    scene_gain: Option<f64>,
    camera: Camera,
    forecast: Option<(Outlook, Forecast)>,
}

impl Source for FrameMut<'_> {
    fn read(&self, area: Rect) -> (Picture, Option<Plane>) {
        (FrameMut::read(self, area), None)
    }
}

impl Scene {
    /// Returns whether the scene has cut.
    pub fn update(&mut self, frame: &FrameMut, inputs: &Inputs, settings: &Settings) -> bool {
        let cut = self.has_cut(&frame.thumbnail(THUMBNAIL.0, THUMBNAIL.1), settings.scene_gain);
        self.forecast = None;
        if settings.misalignment == 0.0 && settings.delay == 0 {
            self.camera = Camera::default();
            return cut;
        }
        let curve = settings.curve(inputs.format.space.transfer);
        let time = inputs.stream_time.seconds_f64();
        self.camera.observe((frame.read(frame.bounds), None), curve, time, settings.delay > 0);
        let outlook = Outlook {
            frame: frame.bounds,
            mapping: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
            ahead: 1e-9 * settings.delay as f32,
            misalignment: settings.misalignment as f32,
            with_preview: settings.view() != View::Residual,
        };
        self.forecast = Some((outlook, self.camera.forecast(&outlook)));
        cut
    }

    /// `None` if the frame is the scene, as it is.
    pub fn forecast(&self) -> Option<&Forecast> {
        self.forecast.as_ref().map(|(_, forecast)| forecast)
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
