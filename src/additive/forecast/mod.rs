//! The scene that the display's light will meet: the camera's picture, moved on to that time, laid
//! on the frame, and without the detail whose place is not known well enough to cancel it.

mod flow;
mod motion;
mod texture;

use std::sync::Arc;

use self::flow::Flow;
use self::motion::Motion;
use self::texture::{Blurred, RUN, Texture, bilinear};
use super::reader::PictureReader;
use crate::maths::simd::*;
use crate::maths::{at_most, lerp};
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};

/// The blur for each pixel of misalignment. The best guess at a picture that is off by some
/// distance is its mean around a circle of that radius, which has this standard deviation.
const BLUR: f32 = std::f32::consts::FRAC_1_SQRT_2;

/// From the frame's pixels to the camera's, in homogeneous coordinates.
type Homography = [[f32; 3]; 3];

/// Holds the camera's last frame and its motion so far, and makes forecasts from them.
#[derive(Default)]
pub struct Forecaster {
    /// Its light and its alpha.
    frame: Option<(Arc<Picture>, Option<Plane>)>,
    motion: Motion,
}

/// What is asked of a forecast.
#[derive(Clone, Copy, PartialEq)]
pub struct ForecastRequest {
    pub frame_bounds: Rect,
    pub homography: Homography,
    /// How much of the camera's picture counts.
    pub opacity: f32,
    /// Seconds after the camera's last frame.
    pub ahead: f32,
    /// In pixels of the frame.
    pub misalignment: f32,
    /// Whether the scene is to be seen too, and not only cancelled.
    pub with_preview: bool,
}

pub struct Forecast {
    expected: Texture,
    /// The camera's sharp picture, if `expected` is blurred, and its texture for a preview.
    detailed: Option<Arc<Picture>>,
    sharp: Option<Texture>,
    /// A strongly blurred picture for the places that the motion brings into view, and the distance
    /// in the camera's pixels over which it fades in.
    broad: Option<(Texture, f32)>,
    flow: Flow,
    homography: Homography,
    /// The camera's width and height.
    size: [f32; 2],
    opacity: f32,
    has_holes: bool,
}

impl Forecaster {
    /// Takes a new frame. Its motion is measured if it has a `time`, in seconds.
    pub fn observe(
        &mut self,
        Cutout { colour: mut picture, alpha }: Cutout,
        transfer: Transfer,
        time: Option<f64>,
    ) {
        let before = self.frame.take().map(|(light, ..)| light.bounds());
        if time.is_none() || before != Some(picture.bounds()) {
            self.motion = Motion::default();
        }
        if let Some(time) = time {
            self.motion.observe(&picture.luma(), time);
        }
        picture.in_runs(&|run| run.decode(transfer));
        self.frame = Some((picture.into(), alpha.filter(|alpha| alpha.range().0 < 0.999)));
    }

    /// Whether time would change a forecast.
    pub fn is_moving(&self) -> bool {
        self.motion.is_known()
    }

    /// Before any frame, it shows nothing.
    pub fn forecast(&self, request: &ForecastRequest) -> Forecast {
        let Some((light, alpha)) = &self.frame else { return Forecast::nothing() };
        let (alpha, size) = (alpha.as_ref(), [light.width() as f32, light.height() as f32]);
        let ForecastRequest { frame_bounds, homography, opacity, .. } = *request;
        let (width, height) = (frame_bounds.width as f32, frame_bounds.height as f32);
        let scale = scale_at(&homography, 0.5 * width, 0.5 * height);

        let prediction = self.motion.predict(request.ahead);
        let error =
            (request.misalignment * scale).hypot(prediction.error * 0.5 * size[0].max(size[1]));
        // A camera with more pixels than the frame needs this much blur, or it would alias.
        let least = 0.5 * (scale * scale - 1.0).max(0.0).sqrt();
        let sigma = least.hypot(BLUR * error);
        let blurred = |sigma| Blurred::new(light, alpha, sigma);
        let texture = |part: Blurred| Texture::new(&part.light, part.alpha.as_ref(), part.factor);

        let mut expected = blurred(sigma);
        let broad = prediction.detail.map(|detail| (blurred(sigma.hypot(detail)), detail));
        if let Some((confidence, (broad, _))) = prediction.confidence.as_ref().zip(broad.as_ref()) {
            expected.fade_to(broad, confidence);
        }
        let is_sharp = sigma == least && prediction.confidence.is_none();
        let corners =
            [[0.5, 0.5], [width - 0.5, 0.5], [0.5, height - 0.5], [width - 0.5, height - 0.5]];
        let is_seen = |[x, y]: [f32; 2]| inset(project(&homography, x, y), size) > 0.0;
        Forecast {
            expected: texture(expected),
            detailed: (!is_sharp).then(|| light.clone()),
            sharp: (request.with_preview && !is_sharp).then(|| texture(blurred(least))),
            broad: broad.map(|(broad, detail)| (texture(broad), detail)),
            flow: prediction.flow,
            homography,
            size,
            opacity,
            has_holes: opacity < 1.0 || alpha.is_some() || !corners.into_iter().all(is_seen),
        }
    }
}

/// A point beyond the horizon is mapped far outside the picture.
#[inline(always)]
fn project(homography: &Homography, x: f32, y: f32) -> [f32; 2] {
    let dot = |row: &[f32; 3]| row[0] * x + row[1] * y + row[2];
    let depth = dot(&homography[2]);
    let place = [dot(&homography[0]) / depth, dot(&homography[1]) / depth];
    if depth > 0.0 { place } else { [-1e6; 2] }
}

/// How many of the camera's pixels one pixel of the frame spans.
fn scale_at(homography: &Homography, x: f32, y: f32) -> f32 {
    let (depth, [u, v]) =
        (homography[2][0] * x + homography[2][1] * y + homography[2][2], project(homography, x, y));
    let slope =
        |row: usize, at: f32, by: usize| (homography[row][by] - at * homography[2][by]) / depth;
    let area = slope(0, u, 0) * slope(1, v, 1) - slope(0, u, 1) * slope(1, v, 0);
    if depth > 0.0 && area.is_normal() { area.abs().sqrt() } else { 1.0 }
}

/// Where the light that `flow` brings to a place in a picture of this size comes from.
#[inline(always)]
fn moved(flow: Flow, [u, v]: [f32; 2], size: [f32; 2]) -> [f32; 2] {
    let radius = 0.5 * size[0].max(size[1]);
    let [du, dv] =
        flow.at([(u - 0.5 * size[0]) * radius.recip(), (v - 0.5 * size[1]) * radius.recip()]);
    [u - du * radius, v - dv * radius]
}

/// How far a place is inside a picture of this size.
#[inline(always)]
fn inset([x, y]: [f32; 2], size: [f32; 2]) -> f32 {
    at_most(at_most(x, size[0] - x), at_most(y, size[1] - y))
}

impl Forecast {
    /// The forecast for a camera that shows nothing.
    pub fn nothing() -> Self {
        Self {
            expected: Texture::new(&Picture::filled(1, 1, 0.0), None, 1),
            detailed: None,
            sharp: None,
            broad: None,
            flow: Flow::default(),
            homography: Homography::default(),
            size: [1.0; 2],
            opacity: 0.0,
            has_holes: true,
        }
    }

    /// Whether the camera shows nothing over some of the frame.
    pub(super) fn has_holes(&self) -> bool {
        self.has_holes
    }

    /// The light to cancel in one row of the frame, and how much of each pixel the camera shows.
    pub(super) fn read_expected(&self, run: Rect, light: [&mut [f32]; 3], known: &mut [f32]) {
        dispatch!(level(), simd => self.read_row(simd, &self.expected, run, light, known));
    }

    /// Like [`Self::read_expected`], but without the blur.
    pub(super) fn read_sharp(&self, run: Rect, light: [&mut [f32]; 3], known: &mut [f32]) {
        let texture = self.sharp.as_ref().unwrap_or(&self.expected);
        dispatch!(level(), simd => self.read_row(simd, texture, run, light, known));
    }

    #[inline(always)]
    fn read_row<S: Simd>(
        &self,
        simd: S,
        texture: &Texture,
        run: Rect,
        [r, g, b]: [&mut [f32]; 3],
        known: &mut [f32],
    ) {
        let Self { flow, homography, size, opacity, .. } = *self;
        let y = run.y as f32 + 0.5;
        let (mut places, mut texels) = ([[0.0; RUN]; 2], [[0.0; 4]; RUN]);
        for start in (0..run.width).step_by(RUN) {
            let columns = start..run.width.min(start + RUN);
            let (known, left) = (&mut known[columns.clone()], (run.x + start) as f32 + 0.5);
            let ([xs, ys], mut any_outside) = (&mut places, false);
            for (((across, down), known), x) in
                xs.iter_mut().zip(ys).zip(&mut *known).zip(0..RUN as i32)
            {
                let [u, v] = project(&homography, left + x as f32, y);
                [*across, *down] = moved(flow, [u, v], size);
                *known = if inset([u, v], size) > 0.0 { opacity } else { 0.0 };
                any_outside |= inset([*across, *down], size) < 0.0;
            }
            let texels = &mut texels[..columns.len()];
            texture.sample(simd, &places, texels);
            if let Some((broad, reach)) = self.broad.as_ref().filter(|_| any_outside) {
                let guesses = &mut [[0.0; 4]; RUN][..columns.len()];
                broad.sample(simd, &places, guesses);
                for (at, (texel, guess)) in texels.iter_mut().zip(guesses).enumerate() {
                    let outside = -inset([places[0][at], places[1][at]], size);
                    let share = if outside > 0.0 { at_most(outside / reach, 1.0) } else { 0.0 };
                    *texel = std::array::from_fn(|n| lerp(texel[n], guess[n], share));
                }
            }
            let outs =
                r[columns.clone()].iter_mut().zip(&mut g[columns.clone()]).zip(&mut b[columns]);
            for ((((r, g), b), known), texel) in outs.zip(known).zip(texels) {
                (*r, *g, *b, *known) = (texel[0], texel[1], texel[2], *known * texel[3]);
            }
        }
    }
}

impl PictureReader for Forecast {
    fn read(&self, area: Rect) -> Cutout {
        let mut light = Picture::scratch(area.width, area.height);
        let mut known = Plane::scratch(area.width, area.height);
        for (y, run) in area.tiles(area.width, 1).enumerate() {
            self.read_expected(run, light.row_mut(y), known.row_mut(y));
        }
        Cutout { colour: light, alpha: self.has_holes.then_some(known) }
    }

    fn with_detail(&self, x: usize, y: usize) -> Option<[f32; 3]> {
        let light = self.detailed.as_ref()?;
        let [u, v] =
            moved(self.flow, project(&self.homography, x as f32 + 0.5, y as f32 + 0.5), self.size);
        Some(light.planes.each_ref().map(|plane| bilinear(plane, u - 0.5, v - 0.5)))
    }
}
