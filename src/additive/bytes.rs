//! The combined view of an opaque proposal, straight on pixels of four bytes.
//!
//! In 8 bits the floor and the ceiling are tables, so this costs about as much as a plain blend.

use super::Display;
use super::solution::TargetRow;
use crate::maths::simd::*;
use crate::picture::Picture;

/// A table of 256 bytes that rises by 0 or 1 at each, in a form that fits three vector registers.
#[derive(Clone, Copy)]
struct LookupTable {
    /// For each run of sixteen entries: the first, and a bit for each rise in either half.
    starts: [u8; 16],
    rises: [[u8; 16]; 2],
}

pub struct ByteDisplay {
    floor: LookupTable,
    ceiling: LookupTable,
}

impl LookupTable {
    fn new(values: &[f32]) -> Option<Self> {
        let code = |index: usize| (255.0 * values[index]).round() as u8;
        let mut table =
            Self { starts: std::array::from_fn(|run| code(16 * run)), rises: [[0; 16]; 2] };
        for index in 0..255 {
            let rise = code(index + 1).checked_sub(code(index)).filter(|rise| *rise <= 1)?;
            table.rises[index / 8 % 2][index / 16] |= rise << (index % 8);
        }
        Some(table)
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
        let (floor, ceiling) = (
            LookupTable::new(&reach.floor.planes[0])?,
            LookupTable::new(&reach.ceiling.planes[0])?,
        );
        (!display.is_tinted()).then_some(Self { floor, ceiling })
    }

    /// Replaces a row of a scene by the view of it. `colours` has the bits of each in a pixel.
    pub fn show(
        &self,
        target_map: TargetRow,
        colours: [u32; 3],
        scene: &mut [u8],
        proposal: &[u8],
    ) {
        dispatch!(level(), simd => self.show_row(simd, target_map, colours, scene, proposal));
    }

    #[inline(always)]
    fn show_row<'a, S: Simd>(
        &self,
        simd: S,
        TargetRow { gains, offsets, t }: TargetRow<'a>,
        colours: [u32; 3],
        scene: &mut [u8],
        proposal: &[u8],
    ) {
        let (this, bytes) = (Self { ..*self }, 4 * lanes::<S>());
        let whole = scene.len() / bytes * lanes::<S>();
        let (scene, rest) = scene.split_at_mut(4 * whole);
        let runs = scene.chunks_exact_mut(bytes).zip(proposal.chunks_exact(bytes));
        let pairs = |[above, below]: [&'a [f32]; 2]| {
            above.chunks_exact(lanes::<S>()).zip(below.chunks_exact(lanes::<S>()))
        };
        for ((scene, proposal), (gains, offsets)) in runs.zip(pairs(gains).zip(pairs(offsets))) {
            prefetch(scene.as_ptr().wrapping_add(2048).cast());
            prefetch(proposal.as_ptr().wrapping_add(2048).cast());
            let target_map =
                [between(simd, gains.into(), t, 0), between(simd, offsets.into(), t, 0)];
            this.show_pixels(simd, target_map, colours, scene, proposal);
        }
        if !rest.is_empty() {
            let [mut scene, mut wanted] = [[0; 64]; 2];
            scene[..rest.len()].copy_from_slice(rest);
            wanted[..rest.len()].copy_from_slice(&proposal[4 * whole..][..rest.len()]);
            let target_map = [between(simd, gains, t, whole), between(simd, offsets, t, whole)];
            this.show_pixels(simd, target_map, colours, &mut scene[..bytes], &wanted[..bytes]);
            rest.copy_from_slice(&scene[..rest.len()]);
        }
    }

    #[inline(always)]
    fn show_pixels<S: Simd>(
        &self,
        simd: S,
        [gain, offset]: [Floats<S>; 2],
        colours: [u32; 3],
        scene: &mut [u8],
        proposal: &[u8],
    ) {
        const PASSED: [[u8; 16]; 2] = [
            [0, 1, 3, 7, 15, 31, 63, 127, 255, 255, 255, 255, 255, 255, 255, 255],
            [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 7, 15, 31, 63, 127],
        ];
        // Adding this makes a float a fixed-point number, whose second byte is the whole part.
        const ALIGNER: f32 = (1 << 15) as f32;
        let wanted: S::u32s = S::u8s::from_slice(simd, proposal).bitcast();
        let offset = offset.mul_add(255.0, ALIGNER + 0.5);
        let seconds: S::u8s =
            (S::u32s::from_fn(simd, |at| at as u32 % 4) * 0x0404_0404 + 0x0101_0101).bitcast();
        let mut target = S::u32s::splat(simd, 0);
        for colour in colours {
            let code: S::i32s = ((wanted >> colour.trailing_zeros()) & 0xff).bitcast();
            let aimed = code.to_float::<Floats<S>>().mul_add(gain, offset);
            let aimed: S::u8s = aimed.max(ALIGNER).min(ALIGNER + 255.0).bitcast();
            target |= aimed.swizzle_dyn_within_blocks(seconds).bitcast::<S::u32s>() & colour;
        }
        let target: S::u8s = target.bitcast();

        let codes = S::u8s::from_slice(simd, scene);
        let (run, within) = (codes >> 4, codes & 15);
        let passed = [look_up(simd, &PASSED[0], within), look_up(simd, &PASSED[1], within)];
        let seen = target
            .max(self.floor.read(simd, run, passed))
            .min(self.ceiling.read(simd, run, passed));
        let kept: S::u8s = S::u32s::splat(simd, !(colours[0] | colours[1] | colours[2])).bitcast();
        ((seen & !kept) | (codes & kept)).store_slice(scene);
    }
}

#[inline(always)]
fn between<S: Simd>(simd: S, [above, below]: [&[f32]; 2], t: f32, at: usize) -> Floats<S> {
    let above = load_some(simd, above, at);
    (load_some(simd, below, at) - above).mul_add(t, above)
}
