//! A whole feature map in 16 bits, for frames so large that floats would take too much memory.

use rayon::prelude::*;

use super::BAND;
use super::map::{Map, Window};
use crate::maths::buffer::Buffer;
use crate::maths::simd::vectorised;

/// Each pixel is the size of its step, and then its channels in those steps, two to a float.
pub struct Shorts {
    values: Buffer,
    width: usize,
    pitch: usize,
}

impl Shorts {
    /// Floats for one pixel of a map with this pitch.
    pub fn stride(pitch: usize) -> usize {
        1 + pitch / 2
    }

    pub fn of(mut map: Map) -> Self {
        let (width, pitch) = (map.width, map.pitch());
        let row_len = width * Self::stride(pitch);
        let mut values = Buffer::scratch(row_len * map.height);
        map.open(BAND);
        for (band, rows) in values.chunks_mut(BAND * row_len).enumerate() {
            map.advance((band + 1) * BAND);
            rows.par_chunks_mut(row_len).enumerate().for_each(|(row, out)| {
                let mut window = Window::<1>::new(&map, width);
                let [pixels] = window.rows([band * BAND + row], 0..width);
                let outs = out.chunks_exact_mut(Self::stride(pitch));
                vectorised!({
                    for (pixel, out) in pixels.chunks_exact(pitch).zip(outs) {
                        shorten(pixel, out);
                    }
                });
            });
        }
        Self { values, width, pitch }
    }

    /// Fills `out` with the pixels of row `y` from column `x` on.
    pub fn read(&self, y: usize, x: usize, out: &mut [f32]) {
        let stride = Self::stride(self.pitch);
        let pixels = self.values[(y * self.width + x) * stride..].chunks_exact(stride);
        vectorised!({
            for (out, pixel) in out.chunks_exact_mut(self.pitch).zip(pixels) {
                let (step, counts): (_, &[i16]) = (pixel[0], bytemuck::cast_slice(&pixel[1..]));
                for (out, &count) in out.iter_mut().zip(counts) {
                    *out = step * f32::from(count);
                }
            }
        });
    }
}

#[inline(always)]
fn shorten(pixel: &[f32], out: &mut [f32]) {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // As integers, which vectorise where floats would not.
    let mut largest = 1e-20_f32.to_bits();
    for value in pixel {
        largest = largest.max(value.abs().to_bits());
    }
    out[0] = f32::from_bits(largest) / f32::from(i16::MAX);
    let scale = out[0].recip();
    for (count, value) in bytemuck::cast_slice_mut(&mut out[1..]).iter_mut().zip(pixel) {
        *count = (value * scale + ROUNDER).to_bits() as i16;
    }
}
