//! A picture that is read between its pixels, as a graphics card's textures are.

use fearless_simd::f32x8;

use crate::maths::simd::*;
use crate::maths::{at_least, at_most, lerp};
use crate::picture::{Picture, Plane};

/// Places that are sampled at a time: across, and down.
pub type Places = [[f32; RUN]; 2];
pub const RUN: usize = 256;

/// A blur of this many pixels leaves nothing that linear interpolation would lose.
const BAND_LIMITED: f32 = 1.2;
/// A smaller blur changes no code value.
const SHARP: f32 = 0.25;

/// Blurred light, downsampled as far as the blur allows.
pub struct Blurred {
    pub light: Picture,
    pub alpha: Option<Plane>,
    /// The factor by which it is downsampled.
    pub factor: usize,
}

/// A picture with each pixel's four values side by side, so that one load fetches them.
pub struct Texture {
    /// With a copy of the last pixel after each row, and of the last row below.
    texels: Plane,
    last: [f32; 2],
    scale: f32,
}

/// One value of `plane`, whose pixels lie at whole numbers and whose edges go on for ever.
#[inline(always)]
pub fn bilinear(plane: &Plane, x: f32, y: f32) -> f32 {
    let around = |place: f32, len: usize| {
        let place = at_most(at_least(place, 0.0), (len - 1) as f32);
        let first = place as usize;
        (first, (first + 1).min(len - 1), place - first as f32)
    };
    let ((left, right, across), (top, bottom, down)) =
        (around(x, plane.width()), around(y, plane.height()));
    let along = |row: &[f32]| lerp(row[left], row[right], across);
    lerp(along(plane.row(top)), along(plane.row(bottom)), down)
}

impl Blurred {
    /// `sigma` is in pixels.
    pub fn new(light: &Picture, alpha: Option<&Plane>, sigma: f32) -> Self {
        let sigma = sigma.min(light.width().max(light.height()) as f32);
        let factor = ((sigma / BAND_LIMITED) as usize).max(1);
        // Shrinking and enlarging again are a part of the blur.
        let given = 0.25 * ((factor * factor) as f32 - 1.0);
        let rest = (sigma * sigma - given).sqrt() / factor as f32;
        let blur = |plane: &Plane| match factor {
            1 if rest < SHARP => plane.clone(),
            1 => plane.blurred(rest),
            _ => plane.downsampled(factor).blurred(rest),
        };
        let light = Picture::from_planes_in_parallel(|channel| blur(&light.planes[channel]));
        Self { light, alpha: alpha.map(blur), factor }
    }

    /// Keeps a share `confidence` of what it has that `broad` lacks.
    pub fn fade_to(&mut self, broad: &Self, confidence: &Plane) {
        let (width, height) = (self.light.width(), self.light.height());
        let confidence = confidence.resized(width, height);
        for (plane, broad) in self.light.planes.iter_mut().zip(&broad.light.planes) {
            plane.combine([&broad.resized(width, height), &confidence], |own, [broad, share]| {
                broad + (own - broad) * share
            });
        }
    }
}

impl Texture {
    pub fn new(light: &Picture, alpha: Option<&Plane>, factor: usize) -> Self {
        let (width, height) = (light.width(), light.height());
        let opaque = vec![1.0; width];
        let texels = Plane::from_rows(4 * (width + 1), height + 1, |y, row| {
            let y = y.min(height - 1);
            let [r, g, b] = light.planes.each_ref().map(|plane| plane.row(y));
            let alpha = alpha.map_or(&opaque[..], |alpha| alpha.row(y));
            let texels = row.as_chunks_mut::<4>().0;
            let pixels = texels.iter_mut().zip(r).zip(g).zip(b).zip(alpha);
            vectorised!(pixels.for_each(|((((out, &r), &g), &b), &a)| *out = [r, g, b, a]));
            texels[width] = texels[width - 1];
        });
        let last = [width, height].map(|len| (len - 1) as f32);
        Self { texels, last, scale: (factor as f32).recip() }
    }

    /// Red, green, blue and alpha at some places in the original, whose edges go on for ever.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, [xs, ys]: &Places, out: &mut [[f32; 4]]) {
        let stride = self.texels.width();
        let (mut firsts, [mut across, mut down]) = ([0; RUN], [[0.0; RUN]; 2]);
        for at in (0..out.len()).step_by(lanes::<S>()) {
            let (left, right) = self.split(simd, load(simd, xs, at), 0);
            let (top, below) = self.split(simd, load(simd, ys, at), 1);
            (top * stride as i32 + (left << 2)).store_slice(&mut firsts[at..at + lanes::<S>()]);
            store::<S>(right, &mut across, at);
            store::<S>(below, &mut down, at);
        }
        let texels = &self.texels[..];
        for (((out, &first), &across), &down) in out.iter_mut().zip(&firsts).zip(&across).zip(&down)
        {
            let near = &texels[first as usize..][..stride + 8];
            let above = f32x8::from_slice(simd, &near[..8]);
            let below = f32x8::from_slice(simd, &near[near.len() - 8..]);
            let (left, right) = (below - above).mul_add(down, above).split();
            *out = (right - left).mul_add(across, left).to_array();
        }
    }

    /// The texel before each place along an axis, and how far it is towards the next.
    #[inline(always)]
    fn split<S: Simd>(&self, simd: S, places: Floats<S>, axis: usize) -> (S::i32s, Floats<S>) {
        let places = places.mul_add(self.scale, -0.5);
        // A comparison, unlike `max`, also sends NaN to the first texel.
        let places = places.simd_gt(0.0).select(places.min(self.last[axis]), splat(simd, 0.0));
        let whole: S::i32s = places.to_int();
        (whole, places - whole.to_float::<Floats<S>>())
    }
}
