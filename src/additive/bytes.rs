//! The combined view of an opaque proposal, straight on pixels of four bytes.
//!
//! In 8 bits the floor and the ceiling are tables, so this costs about as much as a plain blend.

use super::{Aim, Display};
use crate::maths::lerp;
use crate::maths::simd::*;
use crate::picture::Picture;

/// Bits after the point in the target.
const FRACTION: u32 = 6;

/// A table of 256 bytes that rises by 0 or 1 at each, in a form that fits three vector registers.
#[derive(Clone, Copy)]
struct Stairs {
    /// For each run of sixteen entries: the first, and a bit for each rise in either half.
    starts: [u8; 16],
    rises: [[u8; 16]; 2],
}

pub struct ByteDisplay {
    floor: Stairs,
    ceiling: Stairs,
}

impl Stairs {
    fn new(values: &[f32]) -> Option<Self> {
        let code = |index: usize| (255.0 * values[index]).round() as u8;
        let mut stairs =
            Self { starts: std::array::from_fn(|run| code(16 * run)), rises: [[0; 16]; 2] };
        for index in 0..255 {
            let rise = code(index + 1).checked_sub(code(index)).filter(|rise| *rise <= 1)?;
            stairs.rises[index / 8 % 2][index / 16] |= rise << (index % 8);
        }
        Some(stairs)
    }

    /// `passed` has a bit for each of the run's entries before the one wanted.
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, run: S::u8s, passed: [S::u8s; 2]) -> S::u8s {
        look_up(simd, &self.starts, run)
            + (look_up(simd, &self.rises[0], run) & passed[0]).count_ones()
            + (look_up(simd, &self.rises[1], run) & passed[1]).count_ones()
    }
}

#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[u8; 16], indices: S::u8s) -> S::u8s {
    S::u8s::block_splat(fearless_simd::u8x16::load_array_ref(simd, table))
        .swizzle_dyn_within_blocks(indices)
}

impl ByteDisplay {
    /// Returns `None` for tinted glass, and for optics that amplify the scene.
    pub fn new(display: &Display) -> Option<Self> {
        let reach = display.reach(&Picture::from_fn(256, 1, |code, _| [code as f32 / 255.0; 3]));
        let (floor, ceiling) =
            (Stairs::new(&reach.floor.planes[0])?, Stairs::new(&reach.ceiling.planes[0])?);
        (!display.is_tinted()).then_some(Self { floor, ceiling })
    }

    /// Replaces row `y` of a scene by the view of it. `aim` must cover the frame.
    /// `spare` marks the byte of each pixel that is not a colour.
    pub fn show(&self, aim: &Aim, y: usize, spare: u32, scene: &mut [u8], proposal: &[u8]) {
        let (above, below, t) = aim.offsets.rows_around(y, aim.area.height);
        let gain = (aim.gain * Aim::GAIN_STEPS).round() as u16;
        dispatch!(level(), simd => self.show_row(simd, gain, (above, below, t), spare, scene, proposal));
    }

    #[inline(always)]
    fn show_row<S: Simd>(
        &self,
        simd: S,
        gain: u16,
        (above, below, t): (&[f32], &[f32], f32),
        spare: u32,
        scene: &mut [u8],
        proposal: &[u8],
    ) {
        let (this, bytes) = (Self { ..*self }, 4 * lanes::<S>());
        let mut runs = scene.chunks_exact_mut(bytes);
        let offsets = above.chunks_exact(lanes::<S>()).zip(below.chunks_exact(lanes::<S>()));
        for ((scene, proposal), (above, below)) in
            (&mut runs).zip(proposal.chunks_exact(bytes)).zip(offsets)
        {
            prefetch(scene.as_ptr().wrapping_add(2048).cast());
            prefetch(proposal.as_ptr().wrapping_add(2048).cast());
            let (above, below) = (load(simd, above, 0), load(simd, below, 0));
            this.show_pixels(simd, gain, (below - above).mul_add(t, above), spare, scene, proposal);
        }
        let rest = runs.into_remainder();
        let (first, len) = (above.len() - rest.len() / 4, rest.len());
        if len > 0 {
            let (mut padded, mut offsets) = ([[0; 64]; 2], [0.0; 16]);
            padded[0][..len].copy_from_slice(rest);
            padded[1][..len].copy_from_slice(&proposal[4 * first..][..len]);
            (first..above.len()).for_each(|x| offsets[x - first] = lerp(above[x], below[x], t));
            let [scene, proposal] = &mut padded;
            this.show_pixels(
                simd,
                gain,
                load(simd, &offsets, 0),
                spare,
                &mut scene[..bytes],
                &proposal[..bytes],
            );
            rest.copy_from_slice(&scene[..len]);
        }
    }

    #[inline(always)]
    fn show_pixels<S: Simd>(
        &self,
        simd: S,
        gain: u16,
        offsets: Floats<S>,
        spare: u32,
        scene: &mut [u8],
        proposal: &[u8],
    ) {
        const PASSED: [[u8; 16]; 2] = [
            [0, 1, 3, 7, 15, 31, 63, 127, 255, 255, 255, 255, 255, 255, 255, 255],
            [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 7, 15, 31, 63, 127],
        ];
        const UNIT: f32 = (1 << FRACTION) as f32;
        // Adding the large constant leaves the nearest integer in the low bits.
        let offsets: S::u32s =
            offsets.min(1.0).mul_add(255.0 * UNIT, (3 << 22) as f32 + UNIT / 2.0).bitcast();
        let offsets: S::i16s = ((offsets & 0xffff) | (offsets << 16)).bitcast();
        let wanted: S::u16s = S::u8s::from_slice(simd, proposal).bitcast();
        let even = target_of::<S>(wanted & 0xff, gain, offsets);
        let target: S::u8s = (even | (target_of::<S>(wanted >> 8, gain, offsets) << 8)).bitcast();

        let codes = S::u8s::from_slice(simd, scene);
        let (run, within) = (codes >> 4, codes & 15);
        let passed = [look_up(simd, &PASSED[0], within), look_up(simd, &PASSED[1], within)];
        let seen = target
            .max(self.floor.read(simd, run, passed))
            .min(self.ceiling.read(simd, run, passed));
        let kept: S::u8s = S::u32s::splat(simd, spare).bitcast();
        ((seen & !kept) | (codes & kept)).store_slice(scene);
    }
}

#[inline(always)]
fn target_of<S: Simd>(proposal: S::u16s, gain: u16, offsets: S::i16s) -> S::i16s {
    let scaled: S::i16s = ((proposal * gain) >> (8 - FRACTION)).bitcast();
    ((scaled + offsets) >> FRACTION).max(0).min(255)
}
