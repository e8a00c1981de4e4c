//! v210 packs six pixels into four 32-bit words of three 10-bit samples each.

use std::ops::Range;

use super::RUN;
use crate::maths::simd::*;

const GROUP_BYTES: usize = 16;
/// Bytes in the widest vector. Narrower ones use the start of each table.
const WIDEST: usize = 64;

/// Which of a group's twelve samples are luma, blue and red.
static LAYOUTS: [Layout; 3] =
    [Layout::new(&[1, 3, 5, 7, 9, 11]), Layout::new(&[0, 4, 8]), Layout::new(&[2, 6, 10])];

/// How one component goes between groups and 16-bit words. Each sample lies within two bytes.
struct Layout {
    per_group: usize,
    /// For each byte of the words, the byte of the groups that it comes from; and the reverse.
    gather: [u8; WIDEST],
    scatter: [u8; WIDEST],
    /// For each word, what moves its sample from its place in those bytes to the top, and from
    /// the bottom back to its place.
    to_top: [u16; WIDEST / 2],
    to_place: [u16; WIDEST / 2],
    /// The component's bits in the groups.
    mask: [u8; WIDEST],
}

impl Layout {
    const fn new(places: &[usize]) -> Self {
        let (bytes, words, per_group) = ([0; WIDEST], [0; WIDEST / 2], places.len());
        let mut layout = Self {
            per_group,
            gather: bytes,
            scatter: bytes,
            to_top: words,
            to_place: words,
            mask: bytes,
        };
        let mut half = 0;
        while half < 2 * per_group * WIDEST / GROUP_BYTES {
            let (word, high) = (half / 2, half % 2);
            let place = places[word % per_group];
            let bit = 128 * (word / per_group) + 32 * (place / 3) + 10 * (place % 3);
            (layout.gather[half], layout.scatter[bit / 8 + high]) =
                ((bit / 8 + high) as u8, half as u8);
            (layout.to_top[word], layout.to_place[word]) = (64 >> (bit % 8), 1 << (bit % 8));
            layout.mask[bit / 8 + high] = (0x3ff_u16 << (bit % 8)).to_le_bytes()[high];
            half += 1;
        }
        layout
    }
}

pub fn row_bytes(width: usize) -> usize {
    width.div_ceil(6) * GROUP_BYTES
}

/// One component of some whole groups, as 16-bit words: at most `RUN` of them.
pub struct Run {
    layout: &'static Layout,
    /// Of the row, and of `words`.
    groups: Range<usize>,
    wanted: Range<usize>,
    words: [u8; 2 * RUN + 2 * WIDEST],
}

impl Run {
    /// Still to be unpacked.
    #[inline(always)]
    pub fn new(component: usize, samples: Range<usize>) -> Self {
        let layout = &LAYOUTS[component];
        let (first, skipped) = (samples.start / layout.per_group, samples.start % layout.per_group);
        Self {
            layout,
            groups: first * GROUP_BYTES..samples.end.div_ceil(layout.per_group) * GROUP_BYTES,
            wanted: 2 * skipped..2 * (skipped + samples.len()),
            words: [0; _],
        }
    }

    /// Meanwhile it fetches the bytes that lie `ahead`.
    pub fn unpack(&mut self, row: &[u8], ahead: usize) -> &mut [u8] {
        dispatch!(level(), simd => unpack(simd, self.layout, &row[self.groups.clone()], ahead, &mut self.words));
        &mut self.words[self.wanted.clone()]
    }

    /// For a caller that replaces every sample. Only groups that it shares need to be unpacked.
    pub fn replace(&mut self, row: &[u8]) -> &mut [u8] {
        let is_whole =
            self.wanted.len() == 2 * self.layout.per_group * self.groups.len() / GROUP_BYTES;
        if is_whole { &mut self.words[self.wanted.clone()] } else { self.unpack(row, 0) }
    }

    pub fn pack(&self, row: &mut [u8]) {
        dispatch!(level(), simd => pack(simd, self.layout, &self.words, &mut row[self.groups.clone()]));
    }
}

/// The first vector of `bytes`, with zeros for what lies past the end.
#[inline(always)]
fn bytes_of<S: Simd>(simd: S, bytes: &[u8]) -> S::u8s {
    if let Some(whole) = bytes.get(..S::u8s::LEN) {
        return S::u8s::from_slice(simd, whole);
    }
    // Group by group, since a copy of any length is a call, which spills every register.
    let mut padded = [[0; GROUP_BYTES]; WIDEST / GROUP_BYTES];
    for (index, padded) in padded.iter_mut().enumerate() {
        *padded = *bytes.as_chunks().0.get(index).unwrap_or(padded);
    }
    S::u8s::from_slice(simd, &padded.as_flattened()[..S::u8s::LEN])
}

#[inline(always)]
fn unpack<S: Simd>(simd: S, layout: &Layout, groups: &[u8], ahead: usize, words: &mut [u8]) {
    let (len, gather) = (S::u8s::LEN, bytes_of(simd, &layout.gather));
    let (step, to_top) = (
        2 * layout.per_group * len / GROUP_BYTES,
        S::u16s::from_slice(simd, &layout.to_top[..len / 2]),
    );
    for (index, groups) in groups.chunks(len).enumerate() {
        prefetch(groups.as_ptr().wrapping_add(ahead).cast());
        let pairs: S::u16s = bytes_of(simd, groups).swizzle_dyn(gather).bitcast();
        let samples: S::u8s = ((pairs * to_top) >> 6).bitcast();
        samples.store_slice(&mut words[index * step..][..len]);
    }
}

#[inline(always)]
fn pack<S: Simd>(simd: S, layout: &Layout, words: &[u8], groups: &mut [u8]) {
    let (len, scatter, mask) =
        (S::u8s::LEN, bytes_of(simd, &layout.scatter), bytes_of(simd, &layout.mask));
    let (step, to_place) = (
        2 * layout.per_group * len / GROUP_BYTES,
        S::u16s::from_slice(simd, &layout.to_place[..len / 2]),
    );
    for (index, groups) in groups.chunks_mut(len).enumerate() {
        let samples: S::u16s = bytes_of(simd, &words[index * step..]).bitcast();
        let placed: S::u8s = (samples * to_place).bitcast();
        let packed = (placed.swizzle_dyn(scatter) & mask) | (bytes_of(simd, groups) & !mask);
        match groups.len() == len {
            true => packed.store_slice(groups),
            false => groups.copy_from_slice(&packed.as_slice()[..groups.len()]),
        }
    }
}
