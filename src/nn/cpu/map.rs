//! Feature maps that are computed as they are read, a band of rows at a time.
//!
//! Pixels hold their channels together, padded to whole cache lines. Winograd layers keep a few
//! bands in a ring; everything cheaper is computed afresh inside the job that reads it.

use std::ops::Range;
use std::sync::Arc;

use super::direct::Direct;
use super::narrow::Narrow;
use super::pointwise::{self, Pointwise};
use super::ring::Ring;
use super::shorts::Shorts;
use super::winograd::Winograd;
use crate::maths::buffer::{Buffer, LINE};
use crate::picture::Picture;

#[derive(Clone)]
pub struct Map<'a> {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) channels: usize,
    pub(super) source: Source<'a>,
}

#[derive(Clone)]
pub(super) enum Source<'a> {
    /// Only a [`Direct`] layer reads it.
    Picture(&'a Picture),
    Direct(&'a Picture, Arc<Direct>),
    Winograd(Box<Map<'a>>, Arc<Winograd>, Ring),
    /// Only ever downloaded.
    Narrow(Box<Map<'a>>, Arc<Narrow>),
    Pointwise(Box<Map<'a>>, Arc<Pointwise>),
    Mix(Box<[Map<'a>; 2]>, f32),
    Kept(Arc<Ring>),
    Shortened(Arc<Shorts>),
}

impl Map<'_> {
    /// Floats from one pixel to the next.
    pub(super) fn pitch(&self) -> usize {
        self.channels.next_multiple_of(LINE)
    }

    /// Makes room for a reader that needs `span` rows at a time.
    pub(super) fn open(&mut self, span: usize) {
        let (row_len, height) = (self.width * self.pitch(), self.height);
        match &mut self.source {
            Source::Winograd(input, layer, ring) => {
                let band = layer.band(input.width);
                *ring = Ring::new(row_len, height.min(span + band.output_rows - 1));
                input.open(band.input_rows);
            }
            Source::Pointwise(input, _) => input.open(span),
            Source::Mix(inputs, _) => inputs.iter_mut().for_each(|input| input.open(span)),
            _ => {}
        }
    }

    /// Makes the rows before `end` readable, as far back as the span that it was opened for.
    pub(super) fn advance(&mut self, end: usize) {
        let end = end.min(self.height);
        match &mut self.source {
            Source::Winograd(input, layer, ring) => {
                while ring.len() < end {
                    let rows = ring.len()
                        ..self.height.min(ring.len() + layer.band(input.width).output_rows);
                    input.advance(layer.input_end(rows.end));
                    layer.run(input, rows.start, ring.push(rows.len()));
                }
            }
            Source::Pointwise(input, _) => input.advance(end),
            Source::Mix(inputs, _) => inputs.iter_mut().for_each(|input| input.advance(end)),
            _ => {}
        }
    }

    fn ring(&self) -> Option<&Ring> {
        match &self.source {
            Source::Winograd(_, _, ring) => Some(ring),
            Source::Kept(ring) => Some(ring),
            _ => None,
        }
    }

    fn stored(&self, y: usize, columns: &Range<usize>) -> Option<&[f32]> {
        Some(&self.ring()?.row(y)[columns.start * self.pitch()..columns.end * self.pitch()])
    }

    /// Part of a row: where it is stored, or else computed into `out` with the help of `spare`.
    fn read<'s>(
        &'s self,
        y: usize,
        columns: Range<usize>,
        out: &'s mut [f32],
        spare: &mut [f32],
    ) -> &'s [f32] {
        if let Some(row) = self.stored(y, &columns) {
            return row;
        }
        let out = &mut out[..columns.len() * self.pitch()];
        match &self.source {
            Source::Direct(picture, layer) => layer.run(picture, y, columns, out, spare),
            Source::Shortened(shorts) => shorts.read(y, columns.start, out),
            Source::Pointwise(input, layer) => {
                let (held, spare) = spare.split_at_mut(out.len());
                layer.run(input.read(y, columns, held, spare), out);
            }
            Source::Mix(inputs, t) => {
                let (held, spare) = spare.split_at_mut(2 * out.len());
                let (first, second) = held.split_at_mut(out.len());
                let from = inputs[0].read(y, columns.clone(), first, spare);
                pointwise::mix(from, inputs[1].read(y, columns, second, spare), *t, out);
            }
            _ => unreachable!("a model starts with a direct layer and has a narrow one only last"),
        }
        out
    }

    /// The size of `spare` that reading `pixels` at once takes.
    fn spare_len(&self, pixels: usize) -> usize {
        match &self.source {
            Source::Direct(_, layer) => layer.spare_len(pixels),
            Source::Pointwise(input, _) => pixels * self.pitch() + input.spare_len(pixels),
            Source::Mix(inputs, _) => {
                2 * pixels * self.pitch()
                    + inputs[0].spare_len(pixels).max(inputs[1].spare_len(pixels))
            }
            _ => 0,
        }
    }
}

/// `N` neighbouring rows of a strip of a map. Moving down the strip computes each row once.
pub(super) struct Window<'m, const N: usize> {
    map: &'m Map<'m>,
    /// The first column and the row in each slot.
    held: [Option<(usize, usize)>; N],
    slot_len: usize,
    memory: Buffer,
}

impl<'m, const N: usize> Window<'m, N> {
    pub fn new(map: &'m Map, widest: usize) -> Self {
        let spare = map.spare_len(widest);
        // The extra line keeps the rows in different sets of the cache.
        let slot_len = if map.ring().is_some() { 0 } else { widest * map.pitch() + LINE };
        let memory = Buffer::scratch(N * slot_len + spare);
        Self { map, held: [None; N], slot_len, memory }
    }

    /// `rows` may repeat, but must lie within `N` of each other.
    pub fn rows(&mut self, rows: [usize; N], columns: Range<usize>) -> [&[f32]; N] {
        let (slots, spare) = self.memory.split_at_mut(N * self.slot_len);
        for y in rows {
            if self.held[y % N].replace((columns.start, y)) != Some((columns.start, y)) {
                let slot = &mut slots[y % N * self.slot_len..][..self.slot_len];
                self.map.read(y, columns.clone(), slot, spare);
            }
        }
        let computed = |y| &slots[y % N * self.slot_len..][..columns.len() * self.map.pitch()];
        rows.map(|y| self.map.stored(y, &columns).unwrap_or_else(|| computed(y)))
    }
}
