//! How the light varies across an overlay. It is held on a grid that moves and grows with it.

use crate::maths::{lerp, tune};
use crate::picture::{Picture, Plane, Rect};
use crate::restyle::coherent::cells::Extent;
use crate::restyle::coherent::opponent::Opponent;

/// Points of the grid across the overlay's longer side, and across the whole grid.
const RESOLUTION: f32 = 32.0;
const POINTS: usize = 41;
/// The blur of the shading, in points: a sixteenth of the overlay. Any finer would show the old
/// teeth through the new. Where the counterpart is hidden, a wider blur carries its trend on.
const SIGMAS: [f32; 2] = [2.0, 6.0];
/// The density of weight at which each blur counts for half.
const SCARCE: [f32; 2] = [0.03, 0.01];

/// The point before a place along one axis, and the share of the way to the next.
fn locate(extent: Extent, axis: usize, place: f32) -> (usize, f32) {
    let last = (POINTS - 1) as f32;
    let at = (last / 2.0 + (place - extent.centre[axis]) / extent.size() * RESOLUTION).clamp(0.0, last);
    let first = (at as usize).min(POINTS - 2);
    (first, at - first as f32)
}

/// Weighted colours, gathered on the grid.
pub struct Splats {
    sums: [Plane; 3],
    weights: Plane,
}

impl Splats {
    /// Each sample is a place, a colour and a weight, and stands for this many `pixels`.
    pub fn of(extent: Extent, pixels: f32, samples: impl Iterator<Item = ([f32; 2], Opponent, f32)>) -> Self {
        let density = pixels * (RESOLUTION / extent.size()).powi(2);
        let mut points = vec![[0.0_f32; 4]; POINTS * POINTS];
        for (place, [a, b, c], weight) in samples {
            let [(x, right), (y, down)] = [0, 1].map(|axis| locate(extent, axis, place[axis]));
            for (row, share) in [(y, 1.0 - down), (y + 1, down)] {
                for (column, share) in [(x, share * (1.0 - right)), (x + 1, share * right)] {
                    let terms = points[row * POINTS + column].iter_mut().zip([a, b, c, 1.0]);
                    terms.for_each(|(sum, value)| *sum += density * weight * share * value);
                }
            }
        }
        let plane = |part: usize| Plane::from_fn(POINTS, POINTS, |x, y| points[y * POINTS + x][part]);
        Self { sums: [0, 1, 2].map(plane), weights: plane(3) }
    }

    /// The weighted blur of what `offset` leaves, times `amount`.
    pub fn shading(&self, offset: Opponent, amount: f32) -> [Plane; 3] {
        let sigmas = [tune("sg", SIGMAS[0]), SIGMAS[1]];
        let eps = tune("eps", SCARCE[0]);
        let [near, far] = sigmas.map(|sigma| self.weights.blurred(sigma));
        [0, 1, 2].map(|axis| {
            let mut rest = self.sums[axis].clone();
            rest.combine([&self.weights], |sum, [weight]| sum - weight * offset[axis]);
            let [mut shading, trend] = sigmas.map(|sigma| rest.blurred(sigma));
            shading.combine([&near, &trend, &far], |sum, [near, trend, far]| {
                amount * (sum + eps * trend / (far + SCARCE[1])) / (near + eps)
            });
            shading
        })
    }
}

/// A gain for each channel at each point of the grid.
pub struct Shading {
    pub extent: Extent,
    pub gains: Picture,
}

impl Shading {
    /// The gains of the pixels of `area`.
    pub fn over(&self, area: Rect) -> Picture {
        let at = |axis: usize, pixel: usize| locate(self.extent, axis, pixel as f32 + 0.5);
        let columns: Vec<_> = area.columns().map(|x| at(0, x)).collect();
        let (top, bottom) = (at(1, area.y).0, at(1, area.bottom() - 1).0 + 1);
        Picture::from_planes(|channel| {
            let wide = Plane::from_rows(area.width, bottom + 1 - top, |y, out| {
                let row = self.gains.planes[channel].row(top + y);
                for (out, &(x, t)) in out.iter_mut().zip(&columns) {
                    *out = lerp(row[x], row[x + 1], t);
                }
            });
            Plane::from_rows(area.width, area.height, |y, out| {
                let (above, t) = at(1, area.y + y);
                let rows = [(wide.row(above - top), 1.0 - t), (wide.row(above + 1 - top), t)];
                crate::picture::filter::weighted_sum(&rows, out);
            })
        })
    }
}
