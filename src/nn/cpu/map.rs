//! Feature maps that are computed as they are read, a band of rows at a time.
//!
//! Winograd layers keep a few bands in a ring buffer. Everything cheaper is computed afresh inside
//! the job that reads it.

use std::ops::Range;
use std::sync::Arc;

use super::compressed::CompressedMap;
use super::direct::Direct;
use super::narrow::Narrow;
use super::pointwise::{self, Pointwise};
use super::prefetch::Upcoming;
use super::ring::Ring;
use super::rows::{Rows, Shape};
use super::winograd::Winograd;
use crate::picture::Picture;

#[derive(Clone)]
pub struct Map<'a> {
    pub(super) shape: Shape,
    pub(super) source: Producer<'a>,
}

#[derive(Clone)]
pub(super) enum Producer<'a> {
    /// Only a [`Direct`] layer reads it.
    Picture(&'a Picture),
    Direct(&'a Picture, Arc<Direct>),
    Winograd(Box<Map<'a>>, Arc<Winograd>, Ring),
    /// Only ever downloaded.
    Narrow(Box<Map<'a>>, Arc<Narrow>),
    Pointwise(Box<Map<'a>>, Arc<Pointwise>),
    Mix(Box<[Map<'a>; 2]>, f32),
    Kept(Arc<Ring>),
    Compressed(Arc<CompressedMap>),
}

impl Map<'_> {
    fn ring(&self) -> Option<&Ring> {
        match &self.source {
            Producer::Winograd(_, _, ring) => Some(ring),
            Producer::Kept(ring) => Some(ring),
            _ => None,
        }
    }
}

impl Rows for Map<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn open(&mut self, span: usize) {
        let (row_len, height) = (self.shape.width * self.shape.pitch(), self.shape.height);
        match &mut self.source {
            Producer::Winograd(input, layer, ring) => {
                let band = layer.band(input.shape.width);
                *ring = Ring::new(row_len, height.min(span + band.output_rows - 1));
                input.open(band.input_rows);
            }
            Producer::Pointwise(input, _) => input.open(span),
            Producer::Mix(inputs, _) => inputs.iter_mut().for_each(|input| input.open(span)),
            _ => {}
        }
    }

    fn advance(&mut self, end: usize) {
        let end = end.min(self.shape.height);
        match &mut self.source {
            Producer::Winograd(input, layer, ring) => {
                while ring.len() < end {
                    let rows = ring.len()
                        ..self
                            .shape
                            .height
                            .min(ring.len() + layer.band(input.shape.width).output_rows);
                    input.advance(layer.input_end(rows.end));
                    layer.run(&**input, rows.start, ring.push(rows.len()));
                }
            }
            Producer::Pointwise(input, _) => input.advance(end),
            Producer::Mix(inputs, _) => inputs.iter_mut().for_each(|input| input.advance(end)),
            _ => {}
        }
    }

    fn is_stored(&self) -> bool {
        self.ring().is_some()
    }

    fn stored(&self, y: usize, columns: Range<usize>) -> Option<&[f32]> {
        let pitch = self.shape.pitch();
        Some(&self.ring()?.row(y)?[columns.start * pitch..columns.end * pitch])
    }

    fn read<'s>(
        &'s self,
        y: usize,
        columns: Range<usize>,
        out: &'s mut [f32],
        scratch: &mut [f32],
    ) -> &'s [f32] {
        if let Some(row) = self.stored(y, columns.clone()) {
            return row;
        }
        let out = &mut out[..columns.len() * self.shape.pitch()];
        match &self.source {
            Producer::Direct(picture, layer) => layer.run(picture, y, columns, out, scratch),
            Producer::Compressed(compressed) => compressed.read(y, columns.start, out),
            Producer::Pointwise(input, layer) => {
                let (held, scratch) = scratch.split_at_mut(out.len());
                let upcoming = Upcoming::reading(input.stored(y + 1, columns.clone()));
                layer.run(input.read(y, columns, held, scratch), out, scratch, upcoming);
            }
            Producer::Mix(inputs, t) => {
                let (held, scratch) = scratch.split_at_mut(2 * out.len());
                let (first, second) = held.split_at_mut(out.len());
                let from = inputs[0].read(y, columns.clone(), first, scratch);
                pointwise::mix(from, inputs[1].read(y, columns, second, scratch), *t, out);
            }
            Producer::Winograd(..) | Producer::Kept(_) => unreachable!("row {y} is not readable"),
            _ => unreachable!("a model starts with a direct layer and has a narrow one only last"),
        }
        out
    }

    fn scratch_len(&self, pixels: usize) -> usize {
        match &self.source {
            Producer::Direct(_, layer) => layer.scratch_len(pixels),
            Producer::Pointwise(input, layer) => {
                pixels * self.shape.pitch()
                    + input.scratch_len(pixels).max(layer.scratch_len(pixels))
            }
            Producer::Mix(inputs, _) => {
                2 * pixels * self.shape.pitch()
                    + inputs[0].scratch_len(pixels).max(inputs[1].scratch_len(pixels))
            }
            _ => 0,
        }
    }
}
