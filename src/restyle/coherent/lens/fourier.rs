//! The Fourier transform of a square tile, and its frequencies pooled by size and direction.

use std::f32::consts::PI;

use crate::maths::simd::vectorised;
use once_cell::sync::Lazy;

pub const TILE: usize = 32;
type RealTile = [[f32; TILE]; TILE];
/// The real part and the imaginary.
pub type Tile = [RealTile; 2];
/// A value for each frequency, with a row for each frequency across.
pub type Powers = [f32; TILE * TILE];

/// Each ring's outer edge in cycles per tile, and its sectors.
#[rustfmt::skip]
const RINGS: [(f32, usize); 11] = [
    (1.5, 4), (2.5, 6), (3.5, 8), (4.5, 12), (5.5, 12), (6.6, 12),
    (7.8, 12), (9.2, 12), (11.0, 12), (13.0, 12), (16.1, 12),
];

pub static FOURIER: Lazy<Fourier> = Lazy::new(Fourier::new);

pub struct Fourier {
    /// The twiddle factors: sine and cosine, over half a turn.
    twiddles: [(f32, f32); TILE / 2],
    /// Fades a tile out towards its edges, along one side.
    pub window: [f32; TILE],
    pub bands: Vec<FrequencyBand>,
}

pub struct FrequencyBand {
    members: Vec<usize>,
    pub ring: usize,
    /// In cycles per tile.
    pub frequency: f32,
    pub angle: f32,
}

impl FrequencyBand {
    pub fn len(&self) -> usize {
        self.members.len()
    }
}

/// A frequency or a lag, which wraps round at half a tile.
pub fn signed(at: usize) -> f32 {
    if at < TILE / 2 { at as f32 } else { at as f32 - TILE as f32 }
}

impl Fourier {
    fn new() -> Self {
        let polar = |index: usize| {
            let (x, y) = (signed(index / TILE), signed(index % TILE));
            (x.hypot(y), y.atan2(x))
        };
        let (mut bands, mut inner) = (Vec::new(), 0.5);
        for (ring, (outer, sectors)) in RINGS.into_iter().enumerate() {
            let mut groups = vec![Vec::new(); sectors];
            for index in (0..TILE * TILE).filter(|&index| (inner..outer).contains(&polar(index).0))
            {
                let sector = (polar(index).1 / PI * sectors as f32).round() as isize;
                groups[sector.rem_euclid(sectors as isize) as usize].push(index);
            }
            for (sector, members) in
                groups.into_iter().enumerate().filter(|(_, all)| !all.is_empty())
            {
                let (frequency, angle) =
                    ((inner + outer) / 2.0, PI * sector as f32 / sectors as f32);
                bands.push(FrequencyBand { members, ring, frequency, angle });
            }
            inner = outer;
        }
        Self {
            twiddles: std::array::from_fn(|at| (-2.0 * PI * at as f32 / TILE as f32).sin_cos()),
            window: std::array::from_fn(|at| {
                (PI * (at as f32 + 0.5) / TILE as f32).sin().powf(1.3)
            }),
            bands,
        }
    }

    /// The result is transposed.
    fn transform(&self, tile: &Tile) -> Tile {
        let reversed = |at: usize| at.reverse_bits() >> (usize::BITS - TILE.ilog2());
        let (mut down, mut across) = ([[[0.0; TILE]; TILE]; 2], [[[0.0; TILE]; TILE]; 2]);
        vectorised!({
            (0..2 * TILE).for_each(|row| {
                down[row / TILE][reversed(row % TILE)] = tile[row / TILE][row % TILE]
            });
            self.butterflies(&mut down);
            for (across, down) in across.iter_mut().zip(&down) {
                for x in 0..TILE {
                    across[reversed(x)] = std::array::from_fn(|y| down[y][x]);
                }
            }
            self.butterflies(&mut across);
        });
        across
    }

    /// Transforms every column at once, a row to a vector. A general FFT library would add half a
    /// megabyte for this one size.
    #[inline(always)]
    fn butterflies(&self, [real, imaginary]: &mut Tile) {
        for span in [1, 2, 4, 8, 16] {
            for pair in 0..TILE / 2 {
                let (sin, cos) = self.twiddles[pair % span * TILE / (2 * span)];
                let first = pair / span * 2 * span + pair % span;
                let (a, b, c, d) =
                    (real[first], imaginary[first], real[first + span], imaginary[first + span]);
                let re: [f32; TILE] = std::array::from_fn(|x| c[x] * cos - d[x] * sin);
                let im: [f32; TILE] = std::array::from_fn(|x| c[x] * sin + d[x] * cos);
                real[first] = std::array::from_fn(|x| a[x] + re[x]);
                imaginary[first] = std::array::from_fn(|x| b[x] + im[x]);
                real[first + span] = std::array::from_fn(|x| a[x] - re[x]);
                imaginary[first + span] = std::array::from_fn(|x| b[x] - im[x]);
            }
        }
    }

    /// Adds the power of each of the tile's frequencies to `sums`.
    pub fn add_powers(&self, tile: &Tile, sums: &mut Powers) {
        let [real, imaginary] = &self.transform(tile);
        let terms = real.as_flattened().iter().zip(imaginary.as_flattened());
        vectorised!(
            sums.iter_mut().zip(terms).for_each(|(sum, (re, im))| *sum += re * re + im * im)
        );
    }

    /// The mean of each band.
    pub fn pool(&self, powers: &Powers) -> Vec<f32> {
        let mean = |band: &FrequencyBand| {
            band.members.iter().map(|&at| powers[at]).sum::<f32>() / band.len() as f32
        };
        self.bands.iter().map(mean).collect()
    }

    /// The bands that a signal with this true spectrum shows through the window.
    pub fn pool_as_windowed(&self, powers: &Powers) -> Vec<f32> {
        let overlap = |lag: usize| {
            self.window.iter().zip(&self.window[lag..]).map(|(a, b)| a * b).sum::<f32>()
        };
        let whole = overlap(0) * TILE as f32;
        let overlaps: [f32; TILE] =
            std::array::from_fn(|lag| overlap(signed(lag).abs() as usize) / whole);
        // A spectrum is real and even, so the forward transform is its own inverse.
        let mut tile = self.transform(&[bytemuck::cast(*powers), [[0.0; TILE]; TILE]]);
        for (row, down) in tile[0].iter_mut().zip(overlaps) {
            row.iter_mut().zip(overlaps).for_each(|(value, across)| *value *= down * across);
        }
        self.pool(
            &bytemuck::cast::<_, Powers>(self.transform(&tile)[0]).map(|power| power.max(0.0)),
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn the_transform_matches_its_definition() {
        let tile: Tile = StdRng::seed_from_u64(5).random();
        let [real, imaginary] = FOURIER.transform(&tile);
        for (across, down) in [(0, 0), (1, 0), (3, 17), (31, 8)] {
            let (mut re, mut im) = (0.0, 0.0);
            for (x, y) in (0..TILE * TILE).map(|at| (at % TILE, at / TILE)) {
                let (sin, cos) =
                    (-2.0 * PI * ((across * x + down * y) % TILE) as f32 / TILE as f32).sin_cos();
                re += tile[0][y][x] * cos - tile[1][y][x] * sin;
                im += tile[0][y][x] * sin + tile[1][y][x] * cos;
            }
            assert!((real[across][down] - re).hypot(imaginary[across][down] - im) < 2e-3);
        }
    }
}
