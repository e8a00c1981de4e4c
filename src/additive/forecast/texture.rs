//! The camera's light, blurred, and read between its pixels as a graphics card's textures are.

use std::sync::Arc;

use crate::maths::buffer::LINE;
use crate::maths::simd::{prefetch, vectorised};
use crate::picture::transfer::Transfer;
use crate::picture::{Picture, Plane, Rect, Sampler};

/// The most places that are sampled at a time.
pub const RUN: usize = 256;

/// A blur of this many pixels leaves nothing that linear interpolation would lose.
const BAND_LIMITED: f32 = 1.2;
/// A smaller blur changes no code value.
const SHARP: f32 = 0.25;

/// A frame's light does not fit in the cache, so it is prefetched by this many samples.
const AHEAD: usize = 640;

/// Light and its alpha, downsampled as far as their blur allows. A clone shares the planes.
#[derive(Clone)]
pub struct Texture {
    pub light: Arc<Picture>,
    pub alpha: Option<Arc<Plane>>,
    /// The factor by which it is downsampled.
    pub factor: usize,
}

/// Writes the light of `codes`. Each run is decoded while the memory for the next one arrives.
pub fn decode(codes: &[f32], transfer: Transfer, light: &mut [f32]) {
    for (codes, light) in codes.chunks(AHEAD).zip(light.chunks_mut(AHEAD)) {
        copy(codes, light);
        transfer.decode_all(light);
    }
}

fn copy(from: &[f32], to: &mut [f32]) {
    let ((lines, rest), (outs, last)) = (from.as_chunks::<LINE>(), to.as_chunks_mut::<LINE>());
    vectorised!(for (line, out) in lines.iter().zip(outs) {
        prefetch(line.as_ptr().wrapping_add(AHEAD));
        prefetch(out.as_ptr().wrapping_add(AHEAD));
        *out = *line;
    });
    last.copy_from_slice(rest);
}

impl Texture {
    pub fn new(light: Picture, alpha: Option<Plane>) -> Self {
        Self { light: light.into(), alpha: alpha.map(Arc::new), factor: 1 }
    }

    /// For a texture that is not yet downsampled. `sigma` is in pixels.
    pub fn blurred(&self, sigma: f32) -> Self {
        let sigma = sigma.min(self.light.width().max(self.light.height()) as f32);
        if sigma < SHARP {
            return self.clone();
        }
        let factor = ((sigma / BAND_LIMITED) as usize).max(1);
        // Shrinking and enlarging again are a part of the blur.
        let given = 0.25 * ((factor * factor) as f32 - 1.0);
        let rest = (sigma * sigma - given).sqrt() / factor as f32;
        let blur = |plane: &Plane| match factor {
            1 => plane.blurred(rest),
            _ => plane.downsampled(factor).blurred(rest),
        };
        let light = Picture::from_planes_in_parallel(|channel| blur(&self.light.planes[channel]));
        Self { factor, ..Self::new(light, self.alpha.as_deref().map(blur)) }
    }

    /// Keeps a share `confidence` of what it has that `broad` lacks.
    pub fn fade_to(&mut self, broad: &Self, confidence: &Plane) {
        let (width, height) = (self.light.width(), self.light.height());
        let confidence = confidence.resized(width, height);
        let faded = Picture::from_planes(|channel| {
            let mut plane = broad.light.planes[channel].resized(width, height);
            plane.combine([&self.light.planes[channel], &confidence], |broad, [own, share]| {
                broad + (own - broad) * share
            });
            plane
        });
        self.light = faded.into();
    }

    /// Red, green, blue and alpha at some places in the original, whose edges go on for ever.
    pub fn sample(&self, places: &[[f32; RUN]; 2], [r, g, b, alpha]: [&mut [f32]; 4]) {
        let (mut own, scale) = (*places, (self.factor as f32).recip());
        vectorised!(own.as_flattened_mut().iter_mut().for_each(|at| *at = *at * scale - 0.5));
        let places = own.each_ref().map(|places| &places[..alpha.len()]);
        Sampler::new(self.light.planes.each_ref()).interpolate(places, [r, g, b]);
        match &self.alpha {
            Some(plane) => Sampler::new([plane]).interpolate(places, [alpha]),
            None => alpha.fill(1.0),
        }
    }

    /// Its own light in `run`, which is one row.
    pub fn copy_row(&self, run: Rect, light: [&mut [f32]; 3]) {
        for (out, plane) in light.into_iter().zip(&self.light.planes) {
            copy(&plane.row(run.y)[run.columns()], out);
        }
    }
}
