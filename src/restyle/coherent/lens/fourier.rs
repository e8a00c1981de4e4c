//! The Fourier transform of a square tile, and its frequencies pooled by size and direction.

use std::f32::consts::PI;
use std::sync::Arc;

use once_cell::sync::Lazy;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

pub const TILE: usize = 32;
pub type Tile = [Complex32; TILE * TILE];
/// A value for each frequency, in the order that [`Fourier::transform`] leaves them.
pub type Powers = [f32; TILE * TILE];

/// Each ring's outer edge in cycles per tile, and its sectors.
#[rustfmt::skip]
const RINGS: [(f32, usize); 11] = [
    (1.5, 4), (2.5, 6), (3.5, 8), (4.5, 12), (5.5, 12), (6.6, 12),
    (7.8, 12), (9.2, 12), (11.0, 12), (13.0, 12), (16.1, 12),
];

pub static FOURIER: Lazy<Fourier> = Lazy::new(Fourier::new);

pub struct Fourier {
    fft: Arc<dyn Fft<f32>>,
    /// Fades a tile out towards its edges, along one side.
    pub window: [f32; TILE],
    pub bands: Vec<Band>,
}

pub struct Band {
    members: Vec<usize>,
    pub ring: usize,
    /// In cycles per tile.
    pub frequency: f32,
    pub angle: f32,
}

impl Band {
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
        let polar =
            |index: usize| Complex32::new(signed(index / TILE), signed(index % TILE)).to_polar();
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
                bands.push(Band { members, ring, frequency, angle });
            }
            inner = outer;
        }
        Self {
            fft: FftPlanner::new().plan_fft_forward(TILE),
            window: std::array::from_fn(|at| {
                (PI * (at as f32 + 0.5) / TILE as f32).sin().powf(1.3)
            }),
            bands,
        }
    }

    /// The result is transposed.
    pub fn transform(&self, tile: &mut Tile) {
        let mut scratch = vec![Complex32::ZERO; self.fft.get_inplace_scratch_len()];
        self.fft.process_with_scratch(tile, &mut scratch);
        for y in 0..TILE {
            (0..y).for_each(|x| tile.swap(y * TILE + x, x * TILE + y));
        }
        self.fft.process_with_scratch(tile, &mut scratch);
    }

    /// The mean of each band.
    pub fn pool(&self, powers: &Powers) -> Vec<f32> {
        let mean = |band: &Band| {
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
        let mut tile = powers.map(Complex32::from);
        self.transform(&mut tile);
        tile.iter_mut()
            .enumerate()
            .for_each(|(at, value)| *value *= overlaps[at / TILE] * overlaps[at % TILE]);
        self.transform(&mut tile);
        self.pool(&tile.map(|value| value.re.max(0.0)))
    }
}
