//! A network's first convolution, whose few inputs would not repay Winograd's transforms.

use std::ops::Range;

use super::activation::Activation;
use super::matmul::{Left, Packed};
use crate::maths::reflect;
use crate::maths::simd::Level;
use crate::nn::{Layer, Resample};
use crate::picture::Picture;

pub struct Direct {
    weights: Packed,
    activation: Activation,
    inputs: usize,
    /// Picture pixels to one output pixel, along each side.
    pub step: usize,
}

impl Direct {
    pub fn new(level: Level, layer: &Layer) -> Self {
        let lines = 3 * layer.inputs;
        let weights = Packed::from_fn(level, 3 * lines, layer.outputs, |row, output| {
            let (tap, line) = (row / lines, row % lines);
            layer.kernel(output, line / 3)[line % 3 * 3 + tap]
        });
        let step = if layer.resample == Resample::FoldBefore { 2 } else { 1 };
        Self { weights, activation: Activation::of(layer), inputs: layer.inputs, step }
    }

    pub fn spare_len(&self, pixels: usize) -> usize {
        3 * self.inputs * (pixels + 2)
    }

    pub fn run(
        &self,
        picture: &Picture,
        y: usize,
        columns: Range<usize>,
        out: &mut [f32],
        spare: &mut [f32],
    ) {
        let line_len = columns.len() + 2;
        let lines = &mut spare[..self.spare_len(columns.len())];
        for (index, line) in lines.chunks_mut(line_len).enumerate() {
            let y = (y + index % 3) as isize - 1;
            self.gather(picture, index / 3, y, &columns, line);
        }
        let left = Left {
            values: lines,
            rows: columns.len(),
            row_stride: 1,
            depth: 3 * self.inputs,
            depth_stride: line_len,
            taps: 3,
        };
        self.weights.multiply(0, left, self.activation.finish(), out);
    }

    /// One input channel's `columns` of row `y`, and a pixel more on each side.
    #[inline(always)]
    fn gather(
        &self,
        picture: &Picture,
        input: usize,
        y: isize,
        columns: &Range<usize>,
        line: &mut [f32],
    ) {
        let (width, height, count) = (picture.width(), picture.height(), columns.len());
        let (before, after) = (columns.start as isize - 1, columns.end as isize);
        if self.step == 1 {
            let row = picture.planes[input].row(reflect(y, height));
            line[1..=count].copy_from_slice(&row[columns.clone()]);
            (line[0], line[count + 1]) = (row[reflect(before, width)], row[reflect(after, width)]);
        } else {
            // An odd last row or column is repeated to fill its blocks.
            let place = |index, phase: usize, len: usize| {
                (2 * reflect(index, len.div_ceil(2)) + phase).min(len - 1)
            };
            let row = picture.planes[input / 4].row(place(y, input / 2 % 2, height));
            let (pairs, phase) = (row[2 * columns.start..].as_chunks::<2>().0, input % 2);
            line[1..=count].iter_mut().zip(pairs).for_each(|(value, pair)| *value = pair[phase]);
            for (at, x) in [(0, before), (count, after - 1), (count + 1, after)] {
                line[at] = row[place(x, phase, width)];
            }
        }
    }
}
