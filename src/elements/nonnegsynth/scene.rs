//! Follows the camera: finds its cuts, and forecasts the scene if there is misalignment or delay.

use super::settings::Settings;
use crate::additive::{Forecast, ForecastRequest, Forecaster, PictureReader, View};
use crate::elements::paired::{EffectInputs, ShownFrame, Side};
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
    forecaster: Forecaster,
    /// The serial number and the transfer function of the `scene` frame that the forecaster holds.
    held: Option<(u64, Transfer)>,
    /// The last forecast, and its request if it can be reused.
    forecast: Option<(Forecast, Option<ForecastRequest>)>,
}

impl PictureReader for FrameMut<'_> {
    fn read(&self, area: Rect) -> Cutout {
        Cutout::opaque(FrameMut::read(self, area))
    }
}

impl Scene {
    /// Takes the camera's frame from `sink`. Returns whether the scene has cut.
    pub fn take_frame(
        &mut self,
        frame: &FrameMut,
        inputs: &EffectInputs,
        settings: &Settings,
    ) -> bool {
        const IDENTITY: [[f32; 3]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        (self.forecast, self.held) = (None, None);
        if settings.misalignment == 0.0 && settings.delay == 0 {
            self.forecaster = Forecaster::default();
        } else {
            let time = (settings.delay > 0).then(|| seconds(inputs.running_time));
            let transfer = settings.transfer(inputs.format.space.transfer);
            let read = |area| PictureReader::read(frame, area);
            self.forecaster.observe(frame.bounds, &read, transfer, time);
            let request = forecast_request(frame.bounds, IDENTITY, settings);
            self.forecast = Some((self.forecaster.forecast(&request), None));
        }
        self.has_cut(&frame.as_frame().thumbnail(THUMBNAIL.0, THUMBNAIL.1), settings.scene_gain)
    }

    /// Takes the camera's frame from `side`, where one frame may serve several of `sink`. Returns
    /// whether the scene has cut.
    pub fn take_side(
        &mut self,
        side: &Side,
        frame_bounds: Rect,
        inputs: &EffectInputs,
        settings: &Settings,
    ) -> bool {
        let Some(ShownFrame { pixels: source, serial, .. }) = &side.frame else {
            *self = Self { forecast: Some((Forecast::nothing(), None)), ..Self::default() };
            return false;
        };
        let placed =
            PlacedFrame::unplaced(source, inputs.format, inputs.field, inputs.premultiplied);
        let (placed, transfer) = settings.in_light(placed, inputs.format);
        let mut cut = false;
        if self.held.replace((*serial, transfer)) != self.held {
            let thumbnail = source.field(Field::Whole).thumbnail(THUMBNAIL.0, THUMBNAIL.1);
            cut = self.has_cut(&thumbnail, settings.scene_gain);
            // It shares the last frame's light, whose memory the new one can then take.
            self.forecast = None;
            let time = Some(seconds(inputs.running_time - side.age));
            self.forecaster.observe(placed.bounds(), &|area| placed.read(area), transfer, time);
        }
        let homography = side.placement.to_source(source, inputs.format, inputs.field);
        let mut request = forecast_request(frame_bounds, homography, settings);
        request.opacity = side.placement.alpha as f32;
        request.ahead = if self.forecaster.is_moving() {
            request.ahead + seconds(side.age) as f32
        } else {
            0.0
        };
        if self.forecast.as_ref().is_none_or(|(_, made_for)| *made_for != Some(request)) {
            self.forecast = Some((self.forecaster.forecast(&request), Some(request)));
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

fn forecast_request(
    frame_bounds: Rect,
    homography: [[f32; 3]; 3],
    settings: &Settings,
) -> ForecastRequest {
    ForecastRequest {
        frame_bounds,
        homography,
        opacity: 1.0,
        ahead: seconds(settings.delay as i64) as f32,
        misalignment: settings.misalignment as f32,
        with_preview: settings.view() != View::Residual,
    }
}
