//! Float pictures, as the algorithms see them: planes of R'G'B' code values, nominally 0..1.

mod cutout;
pub mod cuts;
mod exponential;
pub mod filter;
mod plane;
mod rect;
pub mod regions;
pub mod resample;
mod run;
mod sampler;
pub mod temporal;
pub mod transfer;
mod warp;

use fearless_simd::f32x4;
use rayon::prelude::*;

pub use self::cutout::{ALPHA_FLOOR, Cutout, MIN_RELIABLE_ALPHA};
pub use self::plane::Plane;
pub use self::rect::Rect;
pub use self::run::Run;
pub use self::sampler::Sampler;
pub use self::warp::{bilinear, warp};

use crate::maths::lerp;
use crate::maths::simd::*;

/// BT.709 weights, for where one brightness must stand for a colour.
pub const LUMA: [f32; 3] = [0.2126, 0.7152, 0.0722];

/// The largest error of rounding to 8 bits, and its variance.
pub const HALF_STEP: f32 = 0.5 / 255.0;
pub const QUANTISATION_VARIANCE: f32 = HALF_STEP * HALF_STEP / 3.0;

#[derive(Clone, PartialEq)]
pub struct Picture {
    pub planes: [Plane; 3],
}

impl Picture {
    /// A picture holding leftovers, for a caller that writes every pixel.
    pub fn scratch(width: usize, height: usize) -> Self {
        Self::from_planes(|_| Plane::scratch(width, height))
    }

    pub fn filled(width: usize, height: usize, value: f32) -> Self {
        Self::from_planes(|_| Plane::filled(width, height, value))
    }

    pub fn from_planes(plane: impl FnMut(usize) -> Plane) -> Self {
        let planes = std::array::from_fn(plane);
        Self { planes }
    }

    pub fn from_planes_in_parallel(plane: impl Fn(usize) -> Plane + Sync) -> Self {
        let (r, (g, b)) = rayon::join(|| plane(0), || rayon::join(|| plane(1), || plane(2)));
        Self { planes: [r, g, b] }
    }

    pub fn from_fn(width: usize, height: usize, colour: impl Fn(usize, usize) -> [f32; 3]) -> Self {
        let mut picture = Self::scratch(width, height);
        for y in 0..height {
            let [r, g, b] = picture.row_mut(y);
            for (x, ((r, g), b)) in r.iter_mut().zip(g).zip(b).enumerate() {
                [*r, *g, *b] = colour(x, y);
            }
        }
        picture
    }

    /// Has `fill` write each row of the three planes, on as many threads as the size deserves.
    pub fn from_rows(
        width: usize,
        height: usize,
        fill: impl Fn(usize, [&mut [f32]; 3]) + Sync,
    ) -> Self {
        let mut picture = Self::scratch(width, height);
        picture.for_each_run(width, &fill);
        picture
    }

    /// Not generic, so that rayon's machinery is compiled once and not for each caller.
    pub fn for_each_run(&mut self, len: usize, work: &(dyn Fn(usize, [&mut [f32]; 3]) + Sync)) {
        if self.planes[0].len() <= plane::JOB {
            let [r, g, b] = self.planes.each_mut().map(|plane| plane.chunks_mut(len));
            return r
                .zip(g)
                .zip(b)
                .enumerate()
                .for_each(|(index, ((r, g), b))| work(index, [r, g, b]));
        }
        let [r, g, b] = self.planes.each_mut().map(|plane| plane.par_chunks_mut(len));
        let runs = plane::in_jobs((r, g, b).into_par_iter(), 3 * len);
        runs.enumerate().for_each(|(index, (r, g, b))| work(index, [r, g, b]));
    }

    pub fn width(&self) -> usize {
        self.planes[0].width()
    }

    pub fn height(&self) -> usize {
        self.planes[0].height()
    }

    pub fn bounds(&self) -> Rect {
        self.planes[0].bounds()
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> [&mut [f32]; 3] {
        self.planes.each_mut().map(|plane| plane.row_mut(y))
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = [&mut [f32]; 3]> {
        let width = self.width();
        let [r, g, b] = self.planes.each_mut().map(|plane| plane.chunks_mut(width));
        r.zip(g).zip(b).map(|((r, g), b)| [r, g, b])
    }

    /// The colour of a pixel, counted along the rows.
    #[inline(always)]
    pub fn at(&self, index: usize) -> [f32; 3] {
        [self.planes[0][index], self.planes[1][index], self.planes[2][index]]
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, colour: [f32; 3]) {
        for (plane, value) in self.planes.iter_mut().zip(colour) {
            plane[index] = value;
        }
    }

    /// A plane of a function of each colour.
    pub fn reduced(&self, f: impl Fn([f32; 3]) -> f32 + Copy + Sync) -> Plane {
        let mut plane = Plane::scratch(self.width(), self.height());
        plane.combine(self.planes.each_ref(), move |_, colour| f(colour));
        plane
    }

    /// The product of each colour with `direction`.
    pub fn projected(&self, [x, y, z]: [f32; 3]) -> Plane {
        self.reduced(move |[r, g, b]| x * r + y * g + z * b)
    }

    pub fn luma(&self) -> Plane {
        self.projected(LUMA)
    }

    /// Writes the mean colour of the `len` pixels from each of `starts` on.
    pub fn run_means(&self, starts: &[usize], len: usize, out: [&mut [f32]; 3]) {
        let scale = (len as f32).recip();
        for (plane, out) in self.planes.iter().zip(out) {
            let runs =
                out.iter_mut().zip(starts).map(|(out, &start)| (out, &plane[start..][..len]));
            dispatch!(level(), simd => for (out, run) in runs {
                let (fours, rest) = run.as_chunks::<4>();
                let mut sums = f32x4::splat(simd, 0.0);
                for four in fours {
                    sums += f32x4::from_slice(simd, four);
                }
                *out = scale * (sums.reduce_sum() + rest.iter().sum::<f32>());
            });
        }
    }

    pub fn crop(&self, area: Rect) -> Self {
        Self::from_planes(|channel| self.planes[channel].crop(area))
    }

    /// Copies in what `source`, lying at `from`, shares with this picture, lying at `here`.
    pub fn paste(&mut self, here: Rect, source: &Self, from: Rect) {
        for (plane, source) in self.planes.iter_mut().zip(&source.planes) {
            plane.paste(here, source, from);
        }
    }

    /// Moves each pixel a share `amount` of the way to `other`'s.
    pub fn fade_to(&mut self, other: &Self, amount: f32) {
        for (plane, other) in self.planes.iter_mut().zip(&other.planes) {
            plane.combine([other], |value, [other]| lerp(value, other, amount));
        }
    }

    /// Lays this picture over `background` through `matte`.
    pub fn composite_over(&mut self, background: &Self, matte: &Plane) {
        for (plane, under) in self.planes.iter_mut().zip(&background.planes) {
            plane.combine([under, matte], |over, [under, alpha]| lerp(under, over, alpha));
        }
    }

    pub fn clamp(&mut self) {
        for plane in &mut self.planes {
            plane.combine([], |value, []| value.clamp(0.0, 1.0));
        }
    }

    /// Has `steps` change the pixels in runs so short that they stay in the first-level cache.
    pub fn in_runs(&mut self, steps: &(dyn Fn(&mut Run) + Sync)) {
        self.for_each_run(run::LEN, &|_, run| steps(&mut Run(run)));
    }
}
