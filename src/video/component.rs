//! One component's samples within a row of bytes.
//!
//! However a format interleaves them, a sample is some bits of a word of 1 to 8 bytes, and the
//! words follow one another. So one pair of loops serves every format but v210; 24-bit RGB is
//! shuffled into words first.

use std::ops::Range;

use gst_video::{VideoColorRange, VideoFormat, VideoInfo};

use super::levels::Levels;
use super::{RUN, triples, v210};
use crate::maths::buffer::LINE;
use crate::maths::simd::{ROUNDER, in_blocks, prefetch, vectorised};
use crate::maths::{at_least, at_most};

#[derive(Clone, Copy)]
pub(super) struct Component {
    pub plane: usize,
    /// Halvings of the width and of the height.
    pub subsampling: [usize; 2],
    word: usize,
    shift: u32,
    depth: u32,
    big_endian: bool,
    levels: Levels,
    /// For v210, the component's index. `None` for every other format.
    packed: Option<usize>,
}

impl Component {
    pub fn new(info: &VideoInfo, index: usize, range: VideoColorRange) -> Self {
        let format = info.format_info();
        let depth = format.depth()[index];
        let limited = range == VideoColorRange::Range16_235 && index < 3;
        let levels = Levels::new(depth, info.is_yuv() && matches!(index, 1 | 2), limited);
        let packed = (info.format() == VideoFormat::V210).then_some(index);
        let (word, shift) = match packed {
            Some(_) => (2, 0),
            None => {
                // GStreamer gives the offset of P010's red in samples, and all others in bytes.
                let offset = format.poffset()[index].next_multiple_of(depth.div_ceil(8));
                (format.pixel_stride()[index] as usize, 8 * offset + format.shift()[index])
            }
        };
        Self {
            plane: format.plane()[index] as usize,
            subsampling: [format.w_sub()[index] as usize, format.h_sub()[index] as usize],
            big_endian: matches!(info.format(), VideoFormat::Gray16Be | VideoFormat::Rgba64Be),
            word,
            shift,
            depth,
            levels,
            packed,
        }
    }

    /// The samples that these pixels of a row have.
    pub fn samples(&self, columns: &Range<usize>) -> Range<usize> {
        let halvings = self.subsampling[0];
        columns.start >> halvings..columns.end.div_ceil(1 << halvings)
    }

    /// Its bits in the word, if it is one whole byte of four.
    pub fn byte_of_four(&self) -> Option<u32> {
        (self.word == 4 && self.depth == 8 && self.levels.span == 255.0).then(|| 0xff << self.shift)
    }

    /// The bytes of a row that hold samples.
    pub fn row_bytes(&self, width: usize) -> usize {
        match self.packed {
            Some(_) => v210::row_bytes(width),
            None => self.samples(&(0..width)).end * self.word,
        }
    }

    /// Reads as many samples as fill `out`, from sample `first` on, and prefetches the bytes that
    /// lie `ahead` of them.
    pub fn read(&self, row: &[u8], first: usize, ahead: usize, out: &mut [f32]) {
        if let Some(index) = self.packed {
            return v210::read(index, self.levels, row, first, ahead, out);
        }
        let words = &row[first * self.word..][..out.len() * self.word];
        match self.word {
            1 => self.read_words::<1>(words, ahead, out),
            2 => self.read_words::<2>(words, ahead, out),
            3 => {
                for (pixels, out) in words.chunks(3 * RUN).zip(out.chunks_mut(RUN)) {
                    let bytes = &mut [0; RUN][..out.len()];
                    triples::gather(pixels, self.shift as u8 / 8, ahead, bytes);
                    self.read_words::<1>(bytes, 0, out);
                }
            }
            4 => self.read_words::<4>(words, ahead, out),
            _ => self.read_words::<8>(words, ahead, out),
        }
    }

    /// Rounds `values` into the row from sample `first` on, and leaves all other bits alone.
    pub fn write(&self, row: &mut [u8], first: usize, values: &[f32]) {
        if let Some(index) = self.packed {
            return v210::write(index, self.levels, row, first, values);
        }
        let words = &mut row[first * self.word..][..values.len() * self.word];
        match self.word {
            1 => self.write_words::<1>(words, values),
            2 => self.write_words::<2>(words, values),
            3 => {
                for (pixels, values) in words.chunks_mut(3 * RUN).zip(values.chunks(RUN)) {
                    let bytes = &mut [0; RUN][..values.len()];
                    self.write_words::<1>(bytes, values);
                    triples::scatter(bytes, self.shift as u8 / 8, pixels);
                }
            }
            4 => self.write_words::<4>(words, values),
            _ => self.write_words::<8>(words, values),
        }
    }

    fn read_words<const N: usize>(self, words: &[u8], ahead: usize, out: &mut [f32]) {
        let (mask, scale) = ((1 << self.depth) - 1, self.levels.span.recip());
        let value = move |word: &[u8; N]| {
            (self.in_order::<N>(self.extract(word) & mask) as i32 as f32 - self.levels.zero) * scale
        };
        let words = words.as_chunks::<N>().0;
        if out.len() < LINE {
            return out.iter_mut().zip(words).for_each(|(out, word)| *out = value(word));
        }
        vectorised!({
            // A local copy of the closure shows the compiler that no store can change its captures.
            let (own, words) = (value, &words[..out.len()]);
            in_blocks!(out.len(), LINE, |range| {
                let block = &words[range.clone()];
                for line in 0..N.div_ceil(4) {
                    prefetch(block.as_ptr().wrapping_byte_add(ahead + 64 * line).cast());
                }
                let values: [f32; LINE] = std::array::from_fn(|at| own(&block[at]));
                out[range].copy_from_slice(&values);
            });
        });
    }

    fn write_words<const N: usize>(self, words: &mut [u8], values: &[f32]) {
        let mask: u32 = (1 << self.depth) - 1;
        let words = &mut words.as_chunks_mut::<N>().0[..values.len()];
        let with = move |mut word: [u8; N], value: f32| {
            let code =
                at_most(at_least(value * self.levels.span + self.levels.zero, 0.0), mask as f32);
            self.insert(&mut word, self.in_order::<N>((code + ROUNDER).to_bits() & mask), mask);
            word
        };
        if values.len() < 2 * LINE {
            return words
                .iter_mut()
                .zip(values)
                .for_each(|(word, &value)| *word = with(*word, value));
        }
        vectorised!({
            let (own, words) = (with, &mut words[..values.len()]);
            in_blocks!(values.len(), 2 * LINE, |range| {
                let (block, values) = (&mut words[range.clone()], &values[range]);
                // This keeps the compiler from vectorising across blocks, with gathers.
                prefetch(block.as_ptr().wrapping_add(block.len()).cast());
                let changed: [_; 2 * LINE] = std::array::from_fn(|at| own(block[at], values[at]));
                block.copy_from_slice(&changed);
            });
        });
    }

    #[inline(always)]
    fn in_order<const N: usize>(self, code: u32) -> u32 {
        if matches!(N, 2 | 8) && self.big_endian { (code >> 8 | code << 8) & 0xffff } else { code }
    }

    #[inline(always)]
    fn extract<const N: usize>(self, word: &[u8; N]) -> u32 {
        match N {
            1 => word[0].into(),
            8 => (u64::from_le_bytes(widen(word)) >> self.shift) as u32,
            _ => u32::from_le_bytes(widen(word)) >> self.shift,
        }
    }

    #[inline(always)]
    fn insert<const N: usize>(self, word: &mut [u8; N], code: u32, mask: u32) {
        *word = match N {
            1 => [code as u8; N],
            8 => {
                let kept = u64::from_le_bytes(widen(word)) & !(u64::from(mask) << self.shift);
                widen(&(kept | u64::from(code) << self.shift).to_le_bytes())
            }
            _ => widen(
                &(u32::from_le_bytes(widen(word)) & !(mask << self.shift) | code << self.shift)
                    .to_le_bytes(),
            ),
        };
    }
}

/// The same little-endian number in more or fewer bytes.
#[inline(always)]
fn widen<const N: usize, const M: usize>(bytes: &[u8; N]) -> [u8; M] {
    let mut out = [0; M];
    out[..N.min(M)].copy_from_slice(&bytes[..N.min(M)]);
    out
}
