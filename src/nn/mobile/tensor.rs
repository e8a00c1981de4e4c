//! Feature maps, with the channels of a pixel side by side.

use crate::maths::buffer::{Buffer, LINE};
use crate::maths::simd::vectorised;
use crate::picture::Plane;

#[derive(Clone)]
pub struct Tensor {
    pub width: usize,
    pub height: usize,
    /// A layer's output has channels of zeros up to a whole number of cache lines.
    pub channels: usize,
    pub values: Buffer,
}

pub(super) fn whole_lines(channels: usize) -> usize {
    channels.next_multiple_of(LINE)
}

impl Tensor {
    /// A tensor holding leftovers, for a caller that writes every value.
    pub fn scratch(width: usize, height: usize, channels: usize) -> Self {
        Self { width, height, channels, values: Buffer::scratch(width * height * channels) }
    }

    /// One channel for each plane, with `map` applied to every value.
    pub fn of_planes<const N: usize>(planes: [&Plane; N], map: impl Fn(f32) -> f32) -> Self {
        let mut tensor = Self::scratch(planes[0].width(), planes[0].height(), N);
        let planes = planes.map(|plane| &plane[..]);
        for (index, pixel) in tensor.values.as_chunks_mut::<N>().0.iter_mut().enumerate() {
            *pixel = planes.map(|plane| map(plane[index]));
        }
        tensor
    }

    pub fn plane(&self, channel: usize) -> Plane {
        let mut plane = Plane::scratch(self.width, self.height);
        let pixels = self.values.chunks(self.channels);
        plane.iter_mut().zip(pixels).for_each(|(value, pixel)| *value = pixel[channel]);
        plane
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        let len = self.width * self.channels;
        &self.values[y * len..][..len]
    }

    #[inline(always)]
    pub fn pixel(&self, x: usize, y: usize) -> &[f32] {
        &self.row(y)[x * self.channels..][..self.channels]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_mut(self.width * self.channels)
    }

    /// Adds a tensor of half the size and as many channels, each of whose pixels covers four.
    pub fn add_doubled(&mut self, half: &Self) {
        for (y, row) in self.rows_mut().enumerate() {
            vectorised!(for (x, pixel) in row.chunks_exact_mut(half.channels).enumerate() {
                pixel
                    .iter_mut()
                    .zip(half.pixel(x / 2, y / 2))
                    .for_each(|(sum, value)| *sum += value);
            });
        }
    }

    /// With zeros `before` the first row and column, and after the last out to this size.
    pub(super) fn padded(&self, before: usize, width: usize, height: usize) -> Self {
        let mut padded = Self::scratch(width, height, self.channels);
        for (y, row) in padded.rows_mut().enumerate() {
            let source =
                y.checked_sub(before).filter(|y| *y < self.height).map_or(&[][..], |y| self.row(y));
            let (left, rest) = row.split_at_mut(before * self.channels);
            let (middle, right) = rest.split_at_mut(source.len());
            left.fill(0.0);
            middle.copy_from_slice(source);
            right.fill(0.0);
        }
        padded
    }

    /// Row `y` of the maximum over each square of four pixels.
    #[inline(always)]
    pub(super) fn max_pool_row(&self, y: usize, out: &mut [f32]) {
        for (x, out) in out.chunks_exact_mut(self.channels).enumerate() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|n| self.pixel(2 * x + n % 2, 2 * y + n / 2));
            for (channel, out) in out.iter_mut().enumerate() {
                let larger = crate::maths::at_least;
                *out = larger(larger(a[channel], b[channel]), larger(c[channel], d[channel]));
            }
        }
    }
}
