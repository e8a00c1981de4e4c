//! v210 packs six pixels into four 32-bit words of three 10-bit samples each.

use std::ops::Range;

const GROUP_BYTES: usize = 16;
/// Which of a group's twelve samples are luma, blue and red.
const LUMA: [usize; 6] = [1, 3, 5, 7, 9, 11];
const BLUE: [usize; 3] = [0, 4, 8];
const RED: [usize; 3] = [2, 6, 10];

pub fn row_bytes(width: usize) -> usize {
    width.div_ceil(6) * GROUP_BYTES
}

/// One component of some whole groups, as 16-bit words.
pub struct Run {
    component: usize,
    first_group: usize,
    words: Vec<[u8; 2]>,
    wanted: Range<usize>,
}

impl Run {
    pub fn unpack(row: &[u8], component: usize, samples: Range<usize>) -> Self {
        let per_group = if component == 0 { LUMA.len() } else { BLUE.len() };
        let groups = samples.start / per_group..samples.end.div_ceil(per_group);
        let mut words = vec![[0; 2]; groups.len() * per_group];
        let packed = &row.as_chunks().0[groups.clone()];
        match component {
            0 => unpack(packed, LUMA, &mut words),
            1 => unpack(packed, BLUE, &mut words),
            _ => unpack(packed, RED, &mut words),
        }
        let skipped = samples.start % per_group;
        Self {
            component,
            first_group: groups.start,
            words,
            wanted: skipped..skipped + samples.len(),
        }
    }

    pub fn samples(&self) -> &[u8] {
        self.words[self.wanted.clone()].as_flattened()
    }

    pub fn samples_mut(&mut self) -> &mut [u8] {
        self.words[self.wanted.clone()].as_flattened_mut()
    }

    pub fn pack(self, row: &mut [u8]) {
        let packed = &mut row.as_chunks_mut().0[self.first_group..];
        match self.component {
            0 => pack(packed, LUMA, &self.words),
            1 => pack(packed, BLUE, &self.words),
            _ => pack(packed, RED, &self.words),
        }
    }
}

#[inline(always)]
fn unpack<const N: usize>(groups: &[[u8; GROUP_BYTES]], places: [usize; N], out: &mut [[u8; 2]]) {
    for (group, out) in groups.iter().zip(out.as_chunks_mut::<N>().0) {
        for (place, out) in places.into_iter().zip(out) {
            let word = u32::from_le_bytes(group.as_chunks().0[place / 3]);
            *out = ((word >> (place % 3 * 10)) as u16 & 0x3ff).to_le_bytes();
        }
    }
}

#[inline(always)]
fn pack<const N: usize>(groups: &mut [[u8; GROUP_BYTES]], places: [usize; N], samples: &[[u8; 2]]) {
    for (group, samples) in groups.iter_mut().zip(samples.as_chunks::<N>().0) {
        for (place, &sample) in places.into_iter().zip(samples) {
            let (word, shift) = (&mut group.as_chunks_mut().0[place / 3], place % 3 * 10);
            let kept = u32::from_le_bytes(*word) & !(0x3ff << shift);
            *word = (kept | u32::from(u16::from_le_bytes(sample)) << shift).to_le_bytes();
        }
    }
}
