//! Scans a side input's frame for the parts that show.

use std::ops::Range;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::keyed::KeyedFrame;
use super::{Field, Frame, Readable};
use crate::maths::simd::*;
use crate::maths::{at_least, at_most};
use crate::picture::regions::{CELL, connected};
use crate::picture::{ALPHA_FLOOR, Picture, Plane, Rect};

/// Alpha from this up counts as full.
const OPAQUE: f32 = 0.999;

#[derive(Clone)]
pub struct Coverage {
    /// Boxes around the separate parts that show or glow.
    pub parts: Vec<Rect>,
    /// Whether alpha is full all over.
    pub opaque: bool,
}

/// The coverage of one frame, so that a still is scanned only once.
#[derive(Default)]
pub struct CoverageCache(Mutex<Option<(Reading, Coverage)>>);

/// The field that was scanned, whether it was a mask, and whether it may glow.
type Reading = (Field, bool, bool);

impl CoverageCache {
    pub(super) fn get(&self, source: &KeyedFrame) -> Coverage {
        let (reading, mut kept) =
            ((source.field, source.is_mask, source.may_glow()), self.0.lock());
        kept.take_if(|(old, _)| *old != reading);
        kept.get_or_insert_with(|| (reading, Coverage::scan(source))).1.clone()
    }

    /// Scans a frame's own alpha before it is asked for.
    pub fn fill(&self, frame: &Readable, premultiplied: bool) {
        let source = KeyedFrame::new(frame.field(Field::Whole), Field::Whole, premultiplied);
        if source.has_alpha() && !frame.interlaced {
            self.get(&source);
        }
    }
}

impl Coverage {
    pub(super) fn scan(source: &KeyedFrame) -> Self {
        let height = source.frame.bounds.height;
        let scan = |top: usize| cells(source, top..height.min(top + CELL));
        // Outside an element's pool, rayon would start one more of its own.
        let (cells, opaque): (Vec<_>, Vec<_>) = match rayon::current_thread_index() {
            Some(_) => (0..height).into_par_iter().step_by(CELL).map(scan).unzip(),
            None => (0..height).step_by(CELL).map(scan).unzip(),
        };
        Self { parts: connected(cells), opaque: opaque.into_iter().all(|opaque| opaque) }
    }
}

/// Whether anything shows in each cell of these rows, and whether all of them are opaque.
fn cells(source: &KeyedFrame, rows: Range<usize>) -> (Vec<bool>, bool) {
    let width = source.frame.bounds.width;
    let [mut lowest, mut highest] = [(); 2].map(|()| Plane::scratch(width, 1));
    if source.mask().is_none() {
        source.frame.read_alpha_bits(rows.clone(), &mut lowest, &mut highest);
    } else {
        let mut row = Plane::scratch(width, 1);
        lowest.fill(1.0);
        highest.fill(0.0);
        for y in rows.clone() {
            source.read_alpha_row(y, 0, &mut row);
            lowest.combine([&row], |lowest, [alpha]| at_most(lowest, alpha));
            highest.combine([&row], |highest, [alpha]| at_least(highest, alpha));
        }
    }
    if source.may_glow() {
        let mut row = Picture::scratch(width, 1);
        for y in rows {
            source.frame.read_row(y, 0, row.row_mut(0));
            highest.combine(row.planes.each_ref(), |highest, [r, g, b]| {
                at_least(at_least(highest, r), at_least(g, b))
            });
        }
    }
    let shows = |cell: &[f32]| cell.iter().fold(false, |any, &alpha| any | (alpha >= ALPHA_FLOOR));
    let cells = match highest.range() {
        (_, most) if most < ALPHA_FLOOR => vec![false; width.div_ceil(CELL)],
        _ => highest.chunks(CELL).map(shows).collect(),
    };
    (cells, !lowest.has_any_below(OPAQUE))
}

impl Frame<'_> {
    /// The alpha bits that all of `rows` have in each column, and those that any of them has.
    fn read_alpha_bits(&self, rows: Range<usize>, in_all: &mut [f32], in_any: &mut [f32]) {
        let Some(alpha) = &self.format.alpha else {
            return [in_all, in_any].into_iter().for_each(|row| row.fill(1.0));
        };
        let len = alpha.row_bytes(self.bounds.width);
        let (mut all, mut any) = (vec![u8::MAX; len], vec![0; len]);
        let rows: Vec<_> =
            rows.filter_map(|y| Some(&self.planes[alpha.plane][self.span(alpha, y)?])).collect();
        // Memory is read fastest in order, and two rows at once halve the stores.
        for pair in rows.chunks(2) {
            let (pair, ahead) = ([pair[0], pair[pair.len() - 1]], 2 * self.strides[alpha.plane]);
            dispatch!(level(), simd => merge_bits(simd, pair, ahead, &mut all, &mut any));
        }
        alpha.read(&all, 0, 0, in_all);
        alpha.read(&any, 0, 0, in_any);
    }
}

/// ANDs two rows into `all` and ORs them into `any`, and prefetches the bytes `ahead` of them.
#[inline(always)]
fn merge_bits<S: Simd>(simd: S, rows: [&[u8]; 2], ahead: usize, all: &mut [u8], any: &mut [u8]) {
    let len = S::u8s::LEN;
    let [first, second] = rows.map(|row| row.chunks_exact(len));
    let merged = all.chunks_exact_mut(len).zip(any.chunks_exact_mut(len));
    for ((all, any), (first, second)) in merged.zip(first.zip(second)) {
        prefetch(first.as_ptr().wrapping_add(ahead).cast());
        prefetch(second.as_ptr().wrapping_add(ahead).cast());
        let (first, second) = (S::u8s::from_slice(simd, first), S::u8s::from_slice(simd, second));
        (S::u8s::from_slice(simd, all) & first & second).store_slice(all);
        (S::u8s::from_slice(simd, any) | first | second).store_slice(any);
    }
    for at in all.len() / len * len..all.len() {
        all[at] &= rows[0][at] & rows[1][at];
        any[at] |= rows[0][at] | rows[1][at];
    }
}
