//! v210 packs six pixels into four 32-bit words of three 10-bit samples each.
//!
//! A vector of such groups holds three quarters of a vector of blue, as much of red, and twice as
//! much of luma. So floats are read and written in vectors that overlap.

use std::ops::Range;

use super::levels::Levels;
use crate::maths::simd::*;

const GROUP_BYTES: usize = 16;
/// SDI keeps the codes beyond these for its timing signals.
const LOWEST: f32 = 4.0;
const HIGHEST: f32 = 1019.0;
/// Bytes in the widest vector. Narrower ones use the start of each table.
const WIDEST: usize = 64;
/// Floats that the luma of such a vector takes, with the overlap.
const MAX_FLOATS: usize = 28;

/// Which of a group's twelve samples are luma, blue and red.
static SHUFFLES: [Shuffles; 3] =
    [Shuffles::new(&[1, 3, 5, 7, 9, 11]), Shuffles::new(&[0, 4, 8]), Shuffles::new(&[2, 6, 10])];

/// Where one component lies in the groups. Each sample is within two bytes.
struct Shuffles {
    /// For each sample: those two bytes, and the value of its lowest bit in them.
    gather: [u32; MAX_FLOATS],
    units: [u32; MAX_FLOATS],
    /// For each byte of the groups: the component's bits, and their byte among 32-bit samples.
    mask: [u8; WIDEST],
    scatter: [u8; WIDEST],
}

impl Shuffles {
    const fn new(places: &[usize]) -> Self {
        let (per_group, bytes) = (places.len(), [0; WIDEST]);
        let mut shuffles =
            Self { gather: [0; MAX_FLOATS], units: [1; MAX_FLOATS], mask: bytes, scatter: bytes };
        let mut sample = 0;
        while sample < per_group * WIDEST / GROUP_BYTES {
            let place = places[sample % per_group];
            let bit = 128 * (sample / per_group) + 32 * (place / 3) + 10 * (place % 3);
            let (byte, unit) = (bit / 8, 1 << (bit % 8));
            (shuffles.gather[sample], shuffles.units[sample]) = (byte as u32 * 0x101 + 0x100, unit);
            [shuffles.mask[byte], shuffles.mask[byte + 1], _, _] = (0x3ff * unit).to_le_bytes();
            [shuffles.scatter[byte], shuffles.scatter[byte + 1]] =
                [4 * sample as u8, 4 * sample as u8 + 1];
            sample += 1;
        }
        shuffles
    }
}

pub fn row_bytes(width: usize) -> usize {
    width.div_ceil(6) * GROUP_BYTES
}

/// Fills `out` from sample `first` on. Meanwhile it fetches the bytes that lie `ahead`.
pub fn read(
    component: usize,
    levels: Levels,
    row: &[u8],
    first: usize,
    ahead: usize,
    out: &mut [f32],
) {
    dispatch!(level(), simd => match component {
        0 => Codec::<_, 2>::new(simd, &SHUFFLES[0], levels).read(row, first, ahead, out),
        _ => Codec::<_, 1>::new(simd, &SHUFFLES[component], levels).read(row, first, ahead, out),
    });
}

/// Rounds `values` into the row from sample `first` on, and leaves all other bits alone.
pub fn write(component: usize, levels: Levels, row: &mut [u8], first: usize, values: &[f32]) {
    dispatch!(level(), simd => match component {
        0 => Codec::<_, 2>::new(simd, &SHUFFLES[0], levels).write(row, first, values),
        _ => Codec::<_, 1>::new(simd, &SHUFFLES[component], levels).write(row, first, values),
    });
}

/// A layout in registers, for a component that has `PARTS` vectors of floats to one of groups.
#[derive(Clone, Copy)]
struct Codec<S: Simd, const PARTS: usize> {
    simd: S,
    levels: Levels,
    gather: [S::u8s; PARTS],
    units: [S::u32s; PARTS],
    mask: S::u8s,
    scatter: S::u8s,
}

impl<S: Simd, const PARTS: usize> Codec<S, PARTS> {
    /// Samples in one part, and in one vector of groups.
    const PART: usize = 3 * S::u8s::LEN / GROUP_BYTES;
    const STEP: usize = PARTS * Self::PART;

    #[inline(always)]
    fn new(simd: S, shuffles: &Shuffles, levels: Levels) -> Self {
        let (mask, scatter) = (bytes_of(simd, &shuffles.mask), bytes_of(simd, &shuffles.scatter));
        let (mut gather, mut units) = ([mask; PARTS], [mask.bitcast(); PARTS]);
        for part in 0..PARTS {
            let samples = part * Self::PART..part * Self::PART + lanes::<S>();
            gather[part] = S::u32s::from_slice(simd, &shuffles.gather[samples.clone()]).bitcast();
            units[part] = S::u32s::from_slice(simd, &shuffles.units[samples]);
        }
        Self { simd, levels, gather, units, mask, scatter }
    }

    /// Cuts `len` samples from `first` on into: those before a vector of groups begins, whole
    /// vectors with room for their overlap, and the rest.
    #[inline(always)]
    fn cut(first: usize, len: usize) -> [Range<usize>; 3] {
        let head = len.min(first.next_multiple_of(3 * PARTS) - first);
        let body = (len - head).saturating_sub(lanes::<S>() - Self::PART) / Self::STEP * Self::STEP;
        [0..head, head..head + body, head + body..len]
    }

    /// The first byte of a sample's group, and its place in that group.
    #[inline(always)]
    fn locate(sample: usize) -> (usize, usize) {
        (sample / (3 * PARTS) * GROUP_BYTES, sample % (3 * PARTS))
    }

    #[inline(always)]
    fn read(self, row: &[u8], first: usize, ahead: usize, out: &mut [f32]) {
        let [head, body, tail] = Self::cut(first, out.len());
        let vectors = row[Self::locate(first + body.start).0..].chunks_exact(S::u8s::LEN);
        for (at, groups) in body.step_by(Self::STEP).zip(vectors) {
            prefetch(groups.as_ptr().wrapping_add(ahead).cast());
            self.decode(S::u8s::from_slice(self.simd, groups), &mut out[at..]);
        }
        for end in [head, tail] {
            for (index, out) in out[end.clone()].chunks_mut(Self::STEP).enumerate() {
                let (byte, skipped) = Self::locate(first + end.start + index * Self::STEP);
                let mut padded = [0.0; MAX_FLOATS];
                self.decode(bytes_of(self.simd, &row[byte..]), &mut padded);
                out.copy_from_slice(&padded[skipped..][..out.len()]);
            }
        }
    }

    #[inline(always)]
    fn write(self, row: &mut [u8], first: usize, values: &[f32]) {
        let [head, body, tail] = Self::cut(first, values.len());
        let vectors = row[Self::locate(first + body.start).0..].chunks_exact_mut(S::u8s::LEN);
        for (at, groups) in body.step_by(Self::STEP).zip(vectors) {
            let old = S::u8s::from_slice(self.simd, groups);
            self.encode(&values[at..], 0..Self::STEP, old).store_slice(groups);
        }
        for end in [head, tail] {
            for (index, values) in values[end.clone()].chunks(Self::STEP).enumerate() {
                let (byte, skipped) = Self::locate(first + end.start + index * Self::STEP);
                let (mut padded, wanted) = ([0.0; MAX_FLOATS], skipped..skipped + values.len());
                padded[wanted.clone()].copy_from_slice(values);
                let groups = self.encode(&padded, wanted, bytes_of(self.simd, &row[byte..]));
                let len = S::u8s::LEN.min(row.len() - byte);
                row[byte..][..len].copy_from_slice(&groups.as_slice()[..len]);
            }
        }
    }

    #[inline(always)]
    fn decode(self, groups: S::u8s, out: &mut [f32]) {
        for part in 0..PARTS {
            let bits = groups.swizzle_dyn(self.gather[part]).bitcast::<S::u32s>()
                & (self.units[part] * 0x3ff);
            let unit: Floats<S> = self.units[part].bitcast::<S::i32s>().to_float();
            let centred =
                bits.bitcast::<S::i32s>().to_float::<Floats<S>>() - unit * self.levels.zero;
            store::<S>(centred * (unit * self.levels.span).recip(), out, part * Self::PART);
        }
    }

    /// `groups`, with the `wanted` ones of their samples replaced.
    #[inline(always)]
    fn encode(self, values: &[f32], wanted: Range<usize>, mut groups: S::u8s) -> S::u8s {
        for part in 0..PARTS {
            let first = part * Self::PART;
            let code = load(self.simd, values, first) * self.levels.span + self.levels.zero;
            let code: S::u32s = (code.max(LOWEST).min(HIGHEST) + ROUNDER).bitcast();
            let placed = (code * self.units[part])
                .bitcast::<S::u8s>()
                .swizzle_dyn(self.scatter - 4 * first as u8);
            let [start, end] = [wanted.start.max(first), wanted.end.min(first + Self::PART)];
            let is_wanted =
                self.scatter.simd_ge(4 * start as u8) & self.scatter.simd_lt(4 * end as u8);
            let mask = is_wanted.select(self.mask, S::u8s::splat(self.simd, 0));
            groups = (placed & mask) | (groups & !mask);
        }
        groups
    }
}

/// The first vector of `bytes`, with zeros for what lies past the end.
#[inline(always)]
fn bytes_of<S: Simd>(simd: S, bytes: &[u8]) -> S::u8s {
    if let Some(whole) = bytes.get(..S::u8s::LEN) {
        return S::u8s::from_slice(simd, whole);
    }
    let mut padded = [0; WIDEST];
    padded[..bytes.len()].copy_from_slice(bytes);
    S::u8s::from_slice(simd, &padded[..S::u8s::LEN])
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    const LEVELS: Levels = Levels { zero: 64.0, span: 876.0 };

    /// Each sample's word and lowest bit.
    fn places(component: usize, samples: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
        let slots = samples
            .map(move |n| if component == 0 { 2 * n + 1 } else { 4 * n + 2 * (component - 1) });
        slots.map(|slot| (slot / 3, 10 * (slot % 3)))
    }

    fn check<S: Simd, const PARTS: usize>(simd: S, component: usize, rng: &mut StdRng) {
        let codec = Codec::<S, PARTS>::new(simd, &SHUFFLES[component], LEVELS);
        let groups = rng.random_range(1..14);
        let mut words: Vec<u32> = (0..4 * groups).map(|_| rng.random()).collect();
        let first = rng.random_range(0..3 * PARTS * groups);
        let samples = first..rng.random_range(first..=3 * PARTS * groups);

        let mut values = vec![0.0; samples.len()];
        codec.read(bytemuck::cast_slice(&words), first, 0, &mut values);
        let mut wanted = words.clone();
        for ((word, bit), value) in places(component, samples).zip(&mut values) {
            assert_eq!((*value * 876.0 + 64.0).round() as u32, words[word] >> bit & 0x3ff);
            let code = rng.random_range(-9..1040);
            *value = (code - 64) as f32 / 876.0;
            wanted[word] = wanted[word] & !(0x3ff << bit) | (code.clamp(4, 1019) as u32) << bit;
        }
        codec.write(bytemuck::cast_slice_mut(&mut words), first, &values);
        assert_eq!(words, wanted);
    }

    #[test]
    fn any_run_is_read_and_written_alone_on_every_instruction_set() {
        let mut rng = StdRng::seed_from_u64(4);
        for (_, level) in levels() {
            for component in (0..3).cycle().take(600) {
                dispatch!(level, simd => match component {
                    0 => check::<_, 2>(simd, component, &mut rng),
                    _ => check::<_, 1>(simd, component, &mut rng),
                });
            }
        }
    }
}
