//! The drive for text and icons.
//!
//! Text and icons are read by their colour and their contrast, so hiding the scene inside them
//! gains nothing. An offset would bleach them, and a target below the scene's own light would
//! switch them off. The strongest channel is driven at least as hard as on a plain display.

use super::Display;
use super::display::NO_LIGHT;
use crate::maths::lerp;
use crate::maths::simd::*;
use crate::picture::LUMA;

/// The drive that black ink is lifted to in the dark, and in the strongest light. The second is
/// short of 1, so that grey stays dimmer than white.
const MIN_DRIVE: [f32; 2] = [0.1, 0.85];
/// The scene's light, as a share of the display's, at which it is halfway between them.
const HALFWAY: f32 = 0.05;
/// Ink with less light than this has no hue to speak of, and is lifted towards grey.
const NEARLY_BLACK: f32 = 0.02;
/// The share of the scene's light in the weak channels that is left there, as grey. Cancelling more
/// would dim pastels, and less would have to be made up with light that bleaches.
const GREY_LEFT: f32 = 0.9;
/// The most that is added to a weak channel, over the strongest one's drive. Against a vivid scene,
/// a true hue would cost the saturation that makes the ink stand out.
const MAX_ADDED: f32 = 0.1;
/// The least share of its plain drive that a weak channel keeps.
const MIN_KEPT: f32 = 0.4;

/// Raises faint ink along its own hue. It follows the whole scene's light and not each pixel's, so
/// ink stays even, and is the same in both eyes.
#[derive(Clone, Copy)]
pub struct Lift {
    min_drive: f32,
}

/// One row of what [`blend`] needs for each pixel.
pub(super) struct GraphicsRow<'a> {
    /// The lifted drive is `gain * plain + pedestal`.
    pub gains: &'a [f32],
    pub pedestals: &'a [f32],
    /// The share that is driven as a picture instead.
    pub pictures: &'a [f32],
    /// How much of the scene the camera shows there.
    pub known: &'a [f32],
}

impl Lift {
    pub const NONE: Self = Self { min_drive: 0.0 };

    /// `scene` is the mean light of the scene.
    pub fn new(display: &Display, scene: [f32; 3]) -> Self {
        let [floor, range] = [display.floor, display.range]
            .map(|lines| (0..3).map(|c| LUMA[c] * lines[c].at(scene[c])).sum::<f32>());
        let strength = floor / (floor + HALFWAY * range).max(NO_LIGHT);
        Self { min_drive: lerp(MIN_DRIVE[0], MIN_DRIVE[1], strength) }
    }

    /// The gain and the pedestal that lift a shape whose strongest plain drive is `peak`, scaled by
    /// `amount`. All of a shape is lifted alike, so dark letters on a bright button stay dark.
    pub(super) fn of(self, peak: f32, amount: f32) -> [f32; 2] {
        let (peak, least) = (peak.clamp(0.0, 1.0), self.min_drive * amount);
        let lifted = lerp(peak * peak, 1.0, least * least).sqrt();
        let gain = (lifted / peak.max(NEARLY_BLACK)).max(1.0);
        [gain, lifted - gain * peak]
    }
}

/// Mixes the drive for graphics into `drive`, which holds that for pictures. `scene` and `plain`
/// are light.
pub(super) fn blend(
    display: &Display,
    scene: [&[f32]; 3],
    plain: [&[f32]; 3],
    row: &GraphicsRow,
    drive: [&mut [f32]; 3],
) {
    dispatch!(level(), simd => blend_row(simd, *display, scene, plain, row, drive));
}

#[inline(always)]
fn blend_row<S: Simd>(
    simd: S,
    display: Display,
    scene: [&[f32]; 3],
    plain: [&[f32]; 3],
    row: &GraphicsRow,
    drive: [&mut [f32]; 3],
) {
    let (zero, full) = (splat(simd, 0.0), display.full_drive());
    for at in (0..plain[0].len()).step_by(lanes::<S>()) {
        let (gain, pedestal) = (load_some(simd, row.gains, at), load_some(simd, row.pedestals, at));
        let [mut own, mut ink, mut floor, mut range] = [[zero; 3]; 4];
        for c in 0..3 {
            let light = load_some(simd, scene[c], at).max(0.0);
            own[c] = load_some(simd, plain[c], at).max(0.0).min(full);
            ink[c] = own[c].mul_add(gain, pedestal).min(full);
            floor[c] = light.mul_add(display.floor[c].slope, display.floor[c].base);
            range[c] = light.mul_add(display.range[c].slope, display.range[c].base);
        }
        let graphic = without_cast::<S>(simd, ink, floor, range);
        let (picture, known) = (load_some(simd, row.pictures, at), load_some(simd, row.known, at));
        for c in 0..3 {
            let mixed = (load_some(simd, drive[c], at) - graphic[c]).mul_add(picture, graphic[c]);
            store_some::<S>((mixed - own[c]).mul_add(known, own[c]), drive[c], at);
        }
    }
}

/// Drives the weak channels so that the eye gets the ink's own colour plus some grey.
#[inline(always)]
fn without_cast<S: Simd>(
    simd: S,
    ink: [Floats<S>; 3],
    floor: [Floats<S>; 3],
    range: [Floats<S>; 3],
) -> [Floats<S>; 3] {
    let top = ink[0].max(ink[1]).max(ink[2]);
    let [mut colour, mut strong, mut weak] = [ink; 3];
    for c in 0..3 {
        colour[c] = ink[c] / top.max(NO_LIGHT);
        let (square, lack) = (colour[c] * colour[c], splat(simd, 1.0) - colour[c]);
        // Weights, and not a choice of channel, so that neighbouring colours are driven alike.
        (strong[c], weak[c]) = (square * square, lack * lack);
    }
    let (top_floor, top_range) = (mean::<S>(floor, strong), mean::<S>(range, strong));
    let grey = mean::<S>(floor, weak) * GREY_LEFT;
    let mut drive = ink;
    for c in 0..3 {
        let wanted = ink[c].mul_add(top_range, (top_floor - grey).mul_add(colour[c], grey));
        let ideal = (wanted - floor[c]) / range[c].max(NO_LIGHT);
        let change = (ideal - ink[c]) * (splat(simd, 1.0) - strong[c]);
        let most = top.mul_add(MAX_ADDED, NO_LIGHT);
        drive[c] =
            (ink[c] + change * most / (most + change.max(0.0))).max(ink[c] * MIN_KEPT).min(top);
    }
    drive
}

#[inline(always)]
fn mean<S: Simd>(values: [Floats<S>; 3], weights: [Floats<S>; 3]) -> Floats<S> {
    let sum = values[0].mul_add(weights[0], values[1].mul_add(weights[1], values[2] * weights[2]));
    sum / (weights[0] + weights[1] + weights[2]).max(NO_LIGHT)
}
