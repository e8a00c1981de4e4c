//! Reads planes at runs of places between their samples. Here a sample lies at its index, and a
//! place beyond the edges is moved onto them.

use std::ops::Range;

use fearless_simd::f32x8;

use super::Plane;
use crate::maths::simd::*;

/// A wider filter than this skips samples, which bounds the cost of an extreme perspective.
const MAX_TAPS: f32 = 32.0;

/// How far along a row, in samples, the next places are prefetched.
const AHEAD: usize = 128;

/// Planes of one size.
#[derive(Clone, Copy)]
pub struct Sampler<'a, const N: usize> {
    planes: [&'a [f32]; N],
    width: usize,
    height: usize,
}

/// A triangular filter along one axis, for each lane.
#[derive(Clone, Copy)]
struct Triangles<S: Simd> {
    centre: Floats<S>,
    radius: Floats<S>,
    /// The first sample that has weight, and the distance to each next one.
    first: Floats<S>,
    step: Floats<S>,
    /// The most taps that any lane has.
    count: usize,
    /// The last sample of the axis.
    last: f32,
}

impl<S: Simd> Triangles<S> {
    #[inline(always)]
    fn linear(simd: S, places: Floats<S>, len: usize) -> Self {
        let (last, one) = ((len - 1) as f32, splat(simd, 1.0));
        let centre = clamped(simd, places, 0.0, last);
        Self { centre, radius: one, first: floor::<S>(centre), step: one, count: 2, last }
    }

    #[inline(always)]
    fn widened(self, simd: S, radius: Floats<S>) -> Self {
        let (centre, radius) = (self.centre, clamped(simd, radius, 1.0, 1e6));
        let first = floor::<S>((centre - radius + 1.0).max(0.0));
        let span = floor::<S>((centre + radius).min(self.last)) - first;
        let step = floor::<S>(span * MAX_TAPS.recip()) + 1.0;
        let count = span.reduce_max().min(MAX_TAPS - 1.0) as usize + 1;
        Self { radius, first, step, count, ..self }
    }

    /// The sample that each lane reads at one of its taps.
    #[inline(always)]
    fn tap(&self, index: usize) -> Floats<S> {
        self.step.mul_add(index as i32 as f32, self.first)
    }

    #[inline(always)]
    fn weight(&self, simd: S, sample: Floats<S>) -> Floats<S> {
        let weight = (self.radius - (sample - self.centre).abs()).max(0.0);
        sample.simd_le(self.last).select(weight, splat(simd, 0.0))
    }

    /// The least and the greatest of the lanes' first samples.
    #[inline(always)]
    fn firsts(&self) -> [usize; 2] {
        let firsts: S::i32s = self.first.to_int();
        [firsts.reduce_min() as usize, firsts.reduce_max() as usize]
    }
}

/// Each plane's weighted sum, and the sum of the weights.
type Sums<S, const N: usize> = ([Floats<S>; N], Floats<S>);

/// For values of 0 or more. The baseline has no instruction for `floor`.
#[inline(always)]
fn floor<S: Simd>(values: Floats<S>) -> Floats<S> {
    values.to_int::<S::i32s>().to_float()
}

impl<'a, const N: usize> Sampler<'a, N> {
    pub fn new(planes: [&'a Plane; N]) -> Self {
        let (width, height) = (planes[0].width(), planes[0].height());
        Self { planes: planes.map(|plane| &plane[..]), width, height }
    }

    /// Fills a row for each plane by bilinear interpolation. `places` go across, and then down.
    pub fn interpolate(&self, places: [&[f32]; 2], out: [&mut [f32]; N]) {
        dispatch!(level(), simd => self.read::<_, false>(simd, places, places, out));
    }

    /// Likewise, with the mean under a triangular filter of these `radii` around each place.
    pub fn filter(&self, places: [&[f32]; 2], radii: [&[f32]; 2], out: [&mut [f32]; N]) {
        dispatch!(level(), simd => self.read::<_, true>(simd, places, radii, out));
    }

    #[inline(always)]
    fn read<S: Simd, const FILTERS: bool>(
        &self,
        simd: S,
        [xs, ys]: [&[f32]; 2],
        radii: [&[f32]; 2],
        mut out: [&mut [f32]; N],
    ) {
        let len = out[0].len();
        for at in (0..len).step_by(lanes::<S>()) {
            // The last vector overlaps the one before, so that all of its places lie together.
            let at = at.min(len.saturating_sub(lanes::<S>()));
            let across = Triangles::linear(simd, load_some(simd, xs, at), self.width);
            let down = Triangles::linear(simd, load_some(simd, ys, at), self.height);
            let (wide, high) = (load_some(simd, radii[0], at), load_some(simd, radii[1], at));
            let values = if FILTERS && wide.max(high).simd_gt(1.0).any_true() {
                let (across, down) = (across.widened(simd, wide), down.widened(simd, high));
                let (mut sums, total) = self.weighted_sums(simd, across, down);
                for sum in &mut sums {
                    *sum /= total;
                }
                sums
            } else {
                self.weighted_sums(simd, across, down).0
            };
            for (out, values) in out.iter_mut().zip(values) {
                store_some::<S>(values, out, at);
            }
        }
    }

    /// Takes the quickest of three ways to the same sums.
    #[inline(always)]
    fn weighted_sums<S: Simd>(
        &self,
        simd: S,
        across: Triangles<S>,
        down: Triangles<S>,
    ) -> Sums<S, N> {
        // With one length, one check of bounds serves all the planes.
        let (mut this, len, lanes) = (*self, self.planes[0].len(), lanes::<S>());
        for plane in &mut this.planes {
            *plane = &plane[..len];
        }
        let ([left, right], [top, bottom]) = (across.firsts(), down.firsts());
        let (windows, end) = ((right - left) / lanes + 1, self.height.min(bottom + down.count));
        // Two of the ways load whole runs, which may go past the last sample that has weight.
        let has_runs = (end - 1) * self.width + right + across.count + lanes.max(8) <= len
            && across.step.max(down.step).simd_eq(1.0).all_true();
        let shuffles = windows * (end - top);
        if has_runs
            && has_shuffle::<S>()
            && 2 * shuffles <= down.count * lanes
            && shuffles * across.count <= 6 * lanes
        {
            this.by_shuffles(simd, across, down, [left..right + 1, top..end])
        } else if has_runs && across.count > 2 {
            this.by_lanes(simd, across, down)
        } else {
            this.by_gathers(simd, across, down)
        }
    }

    /// For places that lie close together. Every vector of samples among them is loaded, and
    /// shuffled to the lanes that need it. `firsts` holds every lane's first column.
    #[inline(always)]
    fn by_shuffles<S: Simd>(
        &self,
        simd: S,
        across: Triangles<S>,
        down: Triangles<S>,
        [firsts, rows]: [Range<usize>; 2],
    ) -> Sums<S, N> {
        let (zero, lanes) = (splat(simd, 0.0), lanes::<S>());
        let (mut sums, mut total) = ([zero; N], zero);
        for start in firsts.step_by(lanes) {
            for plane in self.planes {
                let last_row = plane.as_ptr().wrapping_add((rows.end - 1) * self.width + start);
                prefetch(last_row.wrapping_add(AHEAD));
                prefetch(last_row.wrapping_add(self.width));
            }
            let offsets = across.first - start as i32 as f32;
            let is_inside = offsets.simd_ge(0.0) & offsets.simd_lt(lanes as f32);
            let offsets = offsets.to_int::<S::i32s>().bitcast::<S::u32s>() & (lanes - 1) as u32;
            let bytes: S::u8s = (offsets * 0x0404_0404 + 0x0302_0100).bitcast();
            for tap in 0..across.count {
                let column_weight = is_inside.select(across.weight(simd, across.tap(tap)), zero);
                let mut distance = down.centre - rows.start as i32 as f32;
                for y in rows.clone() {
                    let weight = (down.radius - distance.abs()).max(0.0) * column_weight;
                    for (sum, plane) in sums.iter_mut().zip(self.planes) {
                        let samples = load(simd, plane, y * self.width + start + tap);
                        *sum = samples.swizzle_dyn(bytes).mul_add(weight, *sum);
                    }
                    (total, distance) = (total + weight, distance - 1.0);
                }
            }
        }
        (sums, total)
    }

    /// For wide filters. Each place is summed by itself, with eight of its taps in a vector.
    #[inline(always)]
    fn by_lanes<S: Simd>(&self, simd: S, across: Triangles<S>, down: Triangles<S>) -> Sums<S, N> {
        let (mut sums, mut total) = ([splat(simd, 0.0); N], splat(simd, 0.0));
        let (lefts, tops): (S::i32s, S::i32s) = (across.first.to_int(), down.first.to_int());
        let zero = f32x8::splat(simd, 0.0);
        for lane in 0..lanes::<S>() {
            let (left, top) = (lefts[lane] as usize, tops[lane] as usize);
            let (mut own, mut weights) = ([zero; N], zero);
            for start in (left..left + across.count).step_by(8) {
                let columns = f32x8::from_fn(simd, |tap| tap as f32) + start as i32 as f32;
                let triangle =
                    (columns - across.centre[lane]).abs().mul_add(-1.0, across.radius[lane]);
                let column_weights = columns.simd_le(across.last).select(triangle.max(0.0), zero);
                let mut distance = f32x8::splat(simd, down.centre[lane] - down.first[lane]);
                for y in top..self.height.min(top + down.count) {
                    let row_weight = distance.abs().mul_add(-1.0, down.radius[lane]).max(0.0);
                    let weight = row_weight * column_weights;
                    for (own, plane) in own.iter_mut().zip(self.planes) {
                        let samples =
                            f32x8::from_slice(simd, &plane[y * self.width + start..][..8]);
                        *own = samples.mul_add(weight, *own);
                    }
                    (weights, distance) = (weights + weight, distance - 1.0);
                }
            }
            for (sum, own) in sums.iter_mut().zip(own) {
                sum[lane] = own.reduce_sum();
            }
            total[lane] = weights.reduce_sum();
        }
        (sums, total)
    }

    /// For any places. Each tap of each lane is fetched by itself.
    #[inline(always)]
    fn by_gathers<S: Simd>(&self, simd: S, across: Triangles<S>, down: Triangles<S>) -> Sums<S, N> {
        let (mut sums, mut total) = ([splat(simd, 0.0); N], splat(simd, 0.0));
        for row in 0..down.count {
            let (y, row_weight) = (down.tap(row), down.weight(simd, down.tap(row)));
            let starts = y.min(down.last).to_int::<S::i32s>() * self.width as i32;
            for tap in 0..across.count {
                let (x, weight) =
                    (across.tap(tap), across.weight(simd, across.tap(tap)) * row_weight);
                let indices = starts + x.min(across.last).to_int::<S::i32s>();
                for (sum, plane) in sums.iter_mut().zip(self.planes) {
                    let samples = Floats::<S>::from_fn(
                        simd,
                        #[inline(always)]
                        |lane| plane[indices[lane] as u32 as usize],
                    );
                    *sum = samples.mul_add(weight, *sum);
                }
                total += weight;
            }
        }
        (sums, total)
    }
}

/// The baseline of x86 cannot shuffle by indices that are known only at run time.
#[inline(always)]
fn has_shuffle<S: Simd>() -> bool {
    lanes::<S>() > 4 || cfg!(target_arch = "aarch64")
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn naive(plane: &Plane, place: [f32; 2], radii: [f32; 2]) -> f32 {
        let weight = |axis: usize, at: usize, len: usize| {
            let centre = place[axis].clamp(0.0, (len - 1) as f32);
            (radii[axis].max(1.0) - (at as f32 - centre).abs()).max(0.0)
        };
        let (width, height) = (plane.width(), plane.height());
        let weights =
            Plane::from_fn(width, height, |x, y| weight(0, x, width) * weight(1, y, height));
        Plane::sum_of([plane, &weights], |[value, weight]| value * weight) as f32 / weights.sum()
    }

    #[test]
    fn every_instruction_set_matches_a_naive_filter_along_any_line() {
        let mut rng = StdRng::seed_from_u64(5);
        for round in 0..300 {
            let (width, height) = [(1, 1), (2, 9), (31, 1), (90, 40), (70, 70)][round % 5];
            let plane = Plane::from_fn(width, height, |_, _| rng.random());
            let (len, scale) = (rng.random_range(1..50), rng.random_range(0.1..4.0_f32));
            let slopes = [scale, scale * [0.0, 0.05, 1.0][round % 3]];
            let places = slopes.map(|slope| {
                let (start, sign) = (rng.random_range(-5.0..60.0), [1.0, -1.0][round / 7 % 2]);
                Vec::from_iter((0..len).map(|at| start + sign * slope * at as f32))
            });
            let radii = [(); 2]
                .map(|()| Vec::from_iter((0..len).map(|_| scale * rng.random_range(0.8..1.2))));
            for (name, level) in levels() {
                let (sampler, mut out) = (Sampler::new([&plane]), vec![f32::NAN; len]);
                let [places, radii] = [&places, &radii].map(|[x, y]| [&x[..], &y[..]]);
                dispatch!(level, simd => sampler.read::<_, true>(simd, places, radii, [&mut out]));
                for (at, value) in out.into_iter().enumerate() {
                    let wanted = naive(&plane, places.map(|v| v[at]), radii.map(|v| v[at]));
                    assert!((value - wanted).abs() < 1e-4, "{name}, round {round}, place {at}");
                }
            }
        }
    }

    #[test]
    fn wild_places_and_radii_give_a_mean_of_samples() {
        let plane = Plane::from_fn(200, 150, |x, y| 1.0 + ((x + y) % 2) as f32);
        let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -1e30, 1e30, 0.0, 77.5];
        let numbers = |run: usize| Vec::from_iter((0..2401).map(|at| wild[at / run % 7]));
        let ([x, y, wide, high], mut out) = ([1, 7, 49, 343].map(numbers), vec![0.0; 2401]);
        Sampler::new([&plane]).filter([&x, &y], [&wide, &high], [&mut out]);
        assert!(out.iter().all(|value| (0.999..2.001).contains(value)));
    }
}
