//! How a whole picture moves from one frame to the next, by robust Lucas-Kanade on a pyramid.

use std::ops::{Add, Mul, Sub};

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

use crate::maths::simd::vectorised;
use crate::picture::{Plane, Rect, Sampler};

/// The longer side of the finest level is at most this, and the coarsest is at least this.
const SIDES: [usize; 2] = [256, 24];
/// A picture with a shorter side than this has too few pixels to follow.
const SMALLEST: usize = 8;
/// In pixels of a level: the band of detail that is followed. Without its low end, a change of
/// exposure would look like motion.
const BAND: [f32; 2] = [0.7, 3.0];
/// How far the coarsest level is searched, in its pixels: a sixth of the picture or so.
const SEARCH: isize = 5;
/// Pixels that are used on each level, at most.
const POINTS: usize = 4000;
/// For each round, the residual in pixels at which a point counts as an outlier.
const OUTLIERS: [f32; 3] = [1.0, 0.5, 0.25];
/// The variance of the camera's noise in the band, in code values.
const NOISE: f32 = 3e-5;
/// The ridge penalty on motion, as a number of pixels' evidence. It keeps a blank wall at rest.
const RIDGE: f64 = 2.0;
/// The correlation that interpolation alone costs.
const TOLERANCE: f32 = 0.04;

const TERMS: usize = 8;

/// The quadratic flow of a turning camera, or of a plane before a moving one. Places and
/// displacements are from the picture's middle, in halves of its longer side.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Flow([f32; TERMS]);

struct PyramidLevel {
    detail: Plane,
    /// From the level's pixels to the units of a flow.
    scale: f32,
    middle: [f32; 2],
}

/// The finest level first.
pub struct Pyramid {
    levels: Vec<PyramidLevel>,
    /// The factor by which the finest level is downsampled.
    factor: usize,
}

impl Flow {
    #[inline(always)]
    pub fn at(self, [x, y]: [f32; 2]) -> [f32; 2] {
        let [dx, dy, xx, xy, yx, yy, pan, tilt] = self.0;
        let perspective = pan * x + tilt * y;
        [dx + (xx + perspective) * x + xy * y, dy + yx * x + (yy + perspective) * y]
    }

    /// The mean over the picture of the product of two displacements.
    pub fn dot(self, other: Self) -> f32 {
        let probes = [[-0.6, -0.4], [0.6, -0.4], [-0.6, 0.4], [0.6, 0.4]];
        let product = |place| {
            let (a, b) = (self.at(place), other.at(place));
            a[0] * b[0] + a[1] * b[1]
        };
        probes.map(product).iter().sum::<f32>() / probes.len() as f32
    }
}

impl Add for Flow {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|n| self.0[n] + other.0[n]))
    }
}

impl Sub for Flow {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|n| self.0[n] - other.0[n]))
    }
}

impl Mul<f32> for Flow {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self(self.0.map(|term| term * factor))
    }
}

impl PyramidLevel {
    #[inline(always)]
    fn place(&self, x: f32, y: f32) -> [f32; 2] {
        [(x - self.middle[0]) * self.scale, (y - self.middle[1]) * self.scale]
    }

    /// What `flow` brings to row `y`, at every `stride` pixels from column `first` on. It is NaN
    /// where it comes from outside.
    fn moved(&self, flow: Flow, y: usize, [first, stride]: [usize; 2], out: &mut [f32]) {
        let [mut xs, mut ys] = [(); 2].map(|()| Plane::scratch(out.len(), 1));
        let [y, first, stride] = [y, first, stride].map(|number| number as f32);
        vectorised!(for ((across, down), at) in xs.iter_mut().zip(&mut ys[..]).zip(0..i32::MAX) {
            let x = first + stride * at as f32;
            let [dx, dy] = flow.at(self.place(x, y));
            (*across, *down) = (x - dx / self.scale, y - dy / self.scale);
        });
        Sampler::new([&self.detail]).interpolate([&xs, &ys], [&mut *out]);
        let [columns, rows] =
            [self.detail.width(), self.detail.height()].map(|len| 0.0..(len - 1) as f32);
        for ((value, x), y) in out.iter_mut().zip(&xs[..]).zip(&ys[..]) {
            *value = if columns.contains(x) & rows.contains(y) { *value } else { f32::NAN };
        }
    }

    /// The whole-pixel shift from `before` that fits best, and of equals the shortest.
    fn search(&self, before: &Self) -> Flow {
        let (width, height) = (self.detail.width(), self.detail.height());
        let cost = |&[dx, dy]: &[isize; 2]| {
            let overlap =
                |len: usize, by: isize| by.max(0) as usize..len.saturating_add_signed(by.min(0));
            let shared = Rect::spanning(overlap(width, dx), overlap(height, dy));
            let mut sum = 0.0;
            for y in shared.rows() {
                let then = &before.detail.row(y.wrapping_add_signed(-dy))[(-dx).max(0) as usize..];
                let now = &self.detail.row(y)[shared.columns()];
                sum += now.iter().zip(then).map(|(now, then)| (now - then).abs()).sum::<f32>();
            }
            (sum / shared.area() as f32 + NOISE.sqrt())
                * (1.0 + 0.02 * (dx.abs() + dy.abs()) as f32)
        };
        let [across, down] = [width, height].map(|len| SEARCH.min(len as isize / 3));
        let shifts = (-down..=down).flat_map(|dy| (-across..=across).map(move |dx| [dx, dy]));
        let best = shifts.map(|shift| (cost(&shift), shift)).min_by(|a, b| a.0.total_cmp(&b.0));
        let mut flow = Flow::default();
        best.into_iter().flat_map(|(_, shift)| shift).zip(&mut flow.0).for_each(|(shift, term)| {
            *term = shift as f32 * self.scale;
        });
        flow
    }

    /// One step of Gauss-Newton. Pixels count by their area and not by their contrast, so a bright
    /// passer-by does not outvote the street.
    fn refine(&self, before: &Self, flow: Flow, outlier: f32) -> Flow {
        let stride = (self.detail.len() as f32 / POINTS as f32).sqrt().ceil() as usize;
        let (mut normal, mut moments) = ([[0.0_f32; TERMS]; TERMS], [0.0_f32; TERMS]);
        let mut moved = Plane::scratch((self.detail.width() - 2).div_ceil(stride), 1);
        for y in (1..self.detail.height() - 1).step_by(stride) {
            let [above, row, below] = [y - 1, y, y + 1].map(|y| self.detail.row(y));
            before.moved(flow, y, [1, stride], &mut moved);
            let points = (1..).step_by(stride).zip(&moved[..]).filter(|(_, then)| !then.is_nan());
            for (x, then) in points {
                let (gx, gy) = (0.5 * (row[x + 1] - row[x - 1]), 0.5 * (below[x] - above[x]));
                let (error, steepness) = (then - row[x], gx * gx + gy * gy + NOISE);
                let misfit = 1.0 + error * error / (steepness * outlier * outlier);
                let weight = (steepness * misfit * misfit).recip();
                let [u, v] = self.place(x as f32, y as f32);
                let outward = gx * u + gy * v;
                let terms = [gx, gy, gx * u, gx * v, gy * u, gy * v, outward * u, outward * v];
                for ((row, moment), term) in normal.iter_mut().zip(&mut moments).zip(terms) {
                    *row = std::array::from_fn(|n| row[n] + weight * term * terms[n]);
                    *moment += weight * term * error;
                }
            }
        }
        let normal =
            Mat::from_fn(TERMS, TERMS, |i, j| f64::from(normal[i][j]) + RIDGE * f64::from(i == j));
        let moments = Col::from_fn(TERMS, |n| {
            f64::from(moments[n] * self.scale) - RIDGE * f64::from(flow.0[n]) * f64::from(n >= 2)
        });
        let step = normal.partial_piv_lu().solve(moments);
        flow + Flow(std::array::from_fn(|n| step[n] as f32))
    }
}

impl Pyramid {
    /// The factor by which the finest level of a picture is downsampled.
    pub fn factor(bounds: Rect) -> usize {
        bounds.width.max(bounds.height).div_ceil(SIDES[0])
    }

    /// From the luma of a picture with these `bounds`, downsampled by [`Self::factor`]. Returns
    /// `None` for a picture that is too small or too narrow to follow.
    pub fn new(luma: Plane, bounds: Rect) -> Option<Self> {
        let (width, height) = (bounds.width as f32, bounds.height as f32);
        let (mut levels, mut plane, factor) = (Vec::new(), luma, Self::factor(bounds));
        while plane.width().min(plane.height()) >= SMALLEST
            && plane.width().max(plane.height()) >= SIDES[1]
        {
            let pixel = (factor << levels.len()) as f32;
            let fine = plane.blurred(BAND[0]);
            let mut detail = plane.blurred(BAND[1]);
            detail.combine([&fine], |broad, [fine]| fine - broad);
            let middle = [width, height].map(|len| 0.5 * len / pixel - 0.5);
            levels.push(PyramidLevel { detail, scale: 2.0 * pixel / width.max(height), middle });
            plane = fine.downsampled(2);
        }
        (!levels.is_empty()).then_some(Self { levels, factor })
    }

    /// The standard deviation, in the picture's pixels, of the blur that removes all that it follows.
    pub fn coarsest_detail(&self) -> f32 {
        BAND[1] * self.factor as f32
    }

    /// The flow from `before`, a picture of the same size, to this one.
    pub fn flow_since(&self, before: &Self) -> Flow {
        let mut flow = None;
        for (now, before) in self.levels.iter().zip(&before.levels).rev() {
            let start = flow.unwrap_or_else(|| now.search(before));
            flow = Some(
                OUTLIERS.iter().fold(start, |flow, &outlier| now.refine(before, flow, outlier)),
            );
        }
        flow.unwrap_or_default()
    }

    /// How well `flow` explains the detail around each pixel of the finest level, from 0 to 1.
    pub fn correlation(&self, before: &Self, flow: Flow) -> Plane {
        let now = &self.levels[0].detail;
        let mut then = Plane::from_rows(now.width(), now.height(), |y, row| {
            before.levels[0].moved(flow, y, [0, 1], row)
        });
        then.combine([now], |then, [now]| if then.is_nan() { now } else { then });
        let [mut errors, mut energy] = [then.clone(), then];
        errors.combine([now], |then, [now]| (then - now).powi(2));
        energy.combine([now], |then, [now]| then * then + now * now);
        let mut correlation = errors.blurred(BAND[1]);
        correlation.combine([&energy.blurred(BAND[1])], |error, [energy]| {
            (1.0 + TOLERANCE - error / (energy + 2.0 * NOISE)).clamp(0.0, 1.0)
        });
        correlation
    }
}
