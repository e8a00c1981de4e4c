//! The scene that the display's light will meet: the camera's picture, moved on to that time, laid
//! on the frame, and without the detail whose place is not known well enough to cancel it.

mod flow;
mod motion;
mod texture;

use std::sync::Arc;

use glam::Vec2;
use rayon::prelude::*;

use self::flow::{Flow, Pyramid};
use self::motion::Motion;
use self::texture::{RUN, Texture};
use super::reader::PictureReader;
use crate::maths::simd::vectorised;
use crate::maths::{at_most, lerp};
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect, bilinear};

/// The blur for each pixel of misalignment. The best guess at a picture that is off by some
/// distance is its mean around a circle of that radius, which has this standard deviation.
const BLUR: f32 = std::f32::consts::FRAC_1_SQRT_2;

/// The fewest rows of the camera's frame that are read at a time.
const BAND: usize = 4;
/// A pixel of the frame that lies this near to one of the camera's is that pixel.
const ALIGNED: f32 = 1e-3;

/// From the frame's pixels to the camera's, in homogeneous coordinates.
type Homography = [[f32; 3]; 3];

/// Holds the camera's last frame and its motion so far, and makes forecasts from them.
#[derive(Default)]
pub struct Forecaster {
    frame: Option<Texture>,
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
    /// Whether each pixel of the frame shows the same pixel of the camera, in full.
    is_aligned: bool,
}

impl Forecaster {
    /// Takes a new frame, which `read` gives any part of. Its motion is measured if it has a
    /// `time`, in seconds.
    pub fn observe(
        &mut self,
        bounds: Rect,
        read: &(dyn Fn(Rect) -> Cutout + Sync),
        transfer: Transfer,
        time: Option<f64>,
    ) {
        let before = self.frame.take().map(|frame| frame.light.bounds());
        if time.is_none() || before != Some(bounds) {
            self.motion = Motion::default();
        }
        // A band is read, measured and decoded while it is in the cache.
        let factor = Pyramid::factor(bounds);
        let height = BAND.next_multiple_of(factor);
        let bands: Vec<_> = bounds.tiles(bounds.width, height).collect();
        let mut light = Picture::scratch(bounds.width, bounds.height);
        let [r, g, b] =
            light.planes.each_mut().map(|plane| plane.par_chunks_mut(height * bounds.width));
        let take_band = |(&band, r, g, b): (&Rect, &mut [f32], &mut [f32], &mut [f32])| {
            let Cutout { colour, alpha } = read(band);
            for (out, codes) in [r, g, b].into_iter().zip(&colour.planes) {
                texture::decode(codes, transfer, out);
            }
            let luma = time.map(|_| colour.luma().downsampled(factor));
            (luma, alpha.filter(|alpha| alpha.has_any_below(0.999)))
        };
        let (lumas, alphas): (Vec<_>, Vec<_>) =
            (&bands, r, g, b).into_par_iter().map(take_band).unzip();

        let mut alpha = None;
        for (part, &band) in alphas.iter().zip(&bands) {
            if let Some(part) = part {
                let opaque = || Plane::filled(bounds.width, bounds.height, 1.0);
                alpha.get_or_insert_with(opaque).paste(bounds, part, band);
            }
        }
        if let Some(time) = time {
            let mut luma =
                Plane::scratch(bounds.width.div_ceil(factor), bounds.height.div_ceil(factor));
            let parts = luma.chunks_mut(bounds.width.div_ceil(factor) * height / factor);
            parts.zip(lumas.iter().flatten()).for_each(|(out, part)| out.copy_from_slice(part));
            self.motion.observe(Pyramid::new(luma, bounds), time);
        }
        self.frame = Some(Texture::new(light, alpha));
    }

    /// Whether time would change a forecast.
    pub fn is_moving(&self) -> bool {
        self.motion.is_known()
    }

    /// Before any frame, it shows nothing.
    pub fn forecast(&self, request: &ForecastRequest) -> Forecast {
        let Some(frame) = &self.frame else { return Forecast::nothing() };
        let size = [frame.light.width() as f32, frame.light.height() as f32];
        let ForecastRequest { frame_bounds, homography, opacity, .. } = *request;
        let (width, height) = (frame_bounds.width as f32, frame_bounds.height as f32);
        let scale = scale_at(&homography, 0.5 * width, 0.5 * height);

        let prediction = self.motion.predict(request.ahead);
        let error =
            (request.misalignment * scale).hypot(prediction.error * 0.5 * size[0].max(size[1]));
        // A camera with more pixels than the frame needs this much blur, or it would alias.
        let least = 0.5 * (scale * scale - 1.0).max(0.0).sqrt();
        let sigma = least.hypot(BLUR * error);

        let mut expected = frame.blurred(sigma);
        let broad = prediction.detail.map(|detail| (frame.blurred(sigma.hypot(detail)), detail));
        if let Some((confidence, (broad, _))) = prediction.confidence.as_ref().zip(broad.as_ref()) {
            expected.fade_to(broad, confidence);
        }
        let is_sharp = sigma == least && prediction.confidence.is_none();
        let corners =
            [[0.5, 0.5], [width - 0.5, 0.5], [0.5, height - 0.5], [width - 0.5, height - 0.5]];
        let is_seen = |[x, y]: [f32; 2]| inset(project(&homography, x, y), size) > 0.0;
        let has_holes = opacity < 1.0 || frame.alpha.is_some() || !corners.into_iter().all(is_seen);
        let stays = |[x, y]: [f32; 2]| {
            Vec2::from(project(&homography, x, y)).abs_diff_eq(Vec2::new(x, y), ALIGNED)
        };
        Forecast {
            expected,
            detailed: (!is_sharp).then(|| frame.light.clone()),
            sharp: (request.with_preview && !is_sharp).then(|| frame.blurred(least)),
            broad,
            flow: prediction.flow,
            homography,
            size,
            opacity,
            has_holes,
            is_aligned: !has_holes
                && size == [width, height]
                && prediction.flow == Flow::default()
                && corners.into_iter().all(stays),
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
            expected: Texture::new(Picture::filled(1, 1, 0.0), None),
            detailed: None,
            sharp: None,
            broad: None,
            flow: Flow::default(),
            homography: Homography::default(),
            size: [1.0; 2],
            opacity: 0.0,
            has_holes: true,
            is_aligned: false,
        }
    }

    /// Whether the camera shows nothing over some of the frame.
    pub(super) fn has_holes(&self) -> bool {
        self.has_holes
    }

    /// The light to cancel in one row of the frame, and how much of each pixel the camera shows.
    pub(super) fn read_expected(&self, run: Rect, light: [&mut [f32]; 3], known: &mut [f32]) {
        self.read_row(&self.expected, run, light, known);
    }

    /// Like [`Self::read_expected`], but without the blur.
    pub(super) fn read_sharp(&self, run: Rect, light: [&mut [f32]; 3], known: &mut [f32]) {
        let texture = self.sharp.as_ref().unwrap_or(&self.expected);
        self.read_row(texture, run, light, known);
    }

    fn read_row(
        &self,
        texture: &Texture,
        run: Rect,
        mut light: [&mut [f32]; 3],
        known: &mut [f32],
    ) {
        if self.is_aligned && texture.factor == 1 {
            texture.copy_row(run, light);
            return known.fill(1.0);
        }
        let Self { flow, homography, size, opacity, .. } = *self;
        let y = run.y as f32 + 0.5;
        let (mut places, mut seen) = ([[0.0; RUN]; 2], [0.0; RUN]);
        for start in (0..run.width).step_by(RUN) {
            let (columns, left) = (start..run.width.min(start + RUN), (run.x + start) as f32 + 0.5);
            let ([xs, ys], seen) = (&mut places, &mut seen[..columns.len()]);
            let any_outside = vectorised!({
                // Copies of their own, which no store can change.
                let (flow, homography, size, opacity, left, y) =
                    (flow, homography, size, opacity, left, y);
                let mut any_outside = false;
                for (((across, down), seen), x) in
                    xs.iter_mut().zip(ys).zip(&mut *seen).zip(0..RUN as i32)
                {
                    let [u, v] = project(&homography, left + x as f32, y);
                    [*across, *down] = moved(flow, [u, v], size);
                    *seen = if inset([u, v], size) > 0.0 { opacity } else { 0.0 };
                    any_outside |= inset([*across, *down], size) < 0.0;
                }
                any_outside
            });
            let [r, g, b] = light.each_mut().map(|row| &mut row[columns.clone()]);
            let mut rows = [r, g, b, &mut known[columns]];
            texture.sample(&places, rows.each_mut().map(|row| &mut **row));
            if let Some((broad, reach)) = self.broad.as_ref().filter(|_| any_outside) {
                let mut guesses = [[0.0; RUN]; 4];
                broad.sample(&places, guesses.each_mut().map(|row| &mut row[..seen.len()]));
                let shares: [f32; RUN] = std::array::from_fn(|at| {
                    let outside = -inset([places[0][at], places[1][at]], size);
                    if outside > 0.0 { at_most(outside / reach, 1.0) } else { 0.0 }
                });
                for (row, guesses) in rows.iter_mut().zip(&guesses) {
                    for ((value, &guess), &share) in row.iter_mut().zip(guesses).zip(&shares) {
                        *value = lerp(*value, guess, share);
                    }
                }
            }
            vectorised!(rows[3].iter_mut().zip(&*seen).for_each(|(known, seen)| *known *= seen));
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
        Some(bilinear(light.planes.each_ref(), Vec2::new(u, v)))
    }
}
