//! A whole feature map in 16 bits, for frames so large that floats would take too much memory.

use rayon::prelude::*;

use super::rows::{BAND, LineBuffer, Rows};
use crate::maths::buffer::Buffer;
use crate::maths::simd::{ROUNDER, vectorised};

/// Each pixel is its quantisation step, then its channels as 16-bit multiples of that step.
pub struct CompressedMap {
    values: Buffer,
    width: usize,
    pitch: usize,
}

impl CompressedMap {
    /// Floats for one pixel of a map with this pitch.
    pub fn stride(pitch: usize) -> usize {
        1 + pitch / 2
    }

    pub fn of(map: &mut dyn Rows) -> Self {
        let (width, pitch) = (map.shape().width, map.shape().pitch());
        let row_len = width * Self::stride(pitch);
        let mut values = Buffer::scratch(row_len * map.shape().height);
        map.open(BAND);
        for (band, rows) in values.chunks_mut(BAND * row_len).enumerate() {
            map.advance((band + 1) * BAND);
            rows.par_chunks_mut(row_len).enumerate().for_each(|(row, out)| {
                let mut lines = LineBuffer::<1>::new(map, width);
                let [pixels] = lines.rows([band * BAND + row], 0..width);
                let outs = out.chunks_exact_mut(Self::stride(pitch));
                vectorised!({
                    for (pixel, out) in pixels.chunks_exact(pitch).zip(outs) {
                        compress(pixel, out);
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
fn compress(pixel: &[f32], out: &mut [f32]) {
    // Compared as integers, because the compiler does not vectorise a maximum of floats.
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
