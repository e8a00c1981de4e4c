//! How the light varies across an overlay. It is held on a grid that moves and grows with it.

use crate::picture::{Picture, Plane, Rect};
use crate::restyle::coherent::cells::Extent;
use crate::restyle::coherent::opponent::Opponent;

/// Points of the grid across the overlay's longer side, and across the whole grid.
const RESOLUTION: f32 = 32.0;
const POINTS: usize = 41;
/// The blur of the shading, in points: a thirteenth of the overlay. Any finer would show the old
/// teeth through the new. Where the counterpart is hidden, a wider blur carries its trend on.
const SIGMAS: [f32; 2] = [2.5, 6.0];
/// The density of weight at which each blur counts for half.
const SCARCE: [f32; 2] = [0.05, 0.01];

/// The share of the darkness beneath that is taken for shadow, and the most of it that counts,
/// as a fall in level.
const SHADOW_SHARE: f32 = 0.35;
const DEEPEST_SHADOW: f32 = 0.7;

/// Where a place in the frame lies on the grid, along one axis.
fn on_grid(extent: Extent, axis: usize, place: f32) -> f32 {
    let last = (POINTS - 1) as f32;
    (last / 2.0 + (place - extent.centre[axis]) / extent.size() * RESOLUTION).clamp(0.0, last)
}

/// The point before a place along one axis, and the share of the way to the next.
fn locate(extent: Extent, axis: usize, place: f32) -> (usize, f32) {
    let at = on_grid(extent, axis, place);
    let first = (at as usize).min(POINTS - 2);
    (first, at - first as f32)
}

/// One real colour under the overlay's main material, less the expected one.
pub struct Difference {
    pub place: [f32; 2],
    pub colour: Opponent,
    /// How far the overlay has its main material there, and how far the camera has the counterpart.
    pub material: f32,
    pub weight: f32,
}

/// Differences, gathered on the grid.
pub struct Splats {
    /// The sums of each axis, and of the weights, for the counterpart.
    sums: [Plane; 3],
    weights: Plane,
    /// The mean level of whatever lies beneath.
    beneath: Plane,
}

impl Splats {
    /// Each of the `differences` stands for this many `pixels`.
    pub fn of(extent: Extent, pixels: f32, differences: impl Iterator<Item = Difference>) -> Self {
        let density = pixels * (RESOLUTION / extent.size()).powi(2);
        let mut points = vec![[0.0_f32; 6]; POINTS * POINTS];
        for Difference { place, colour: [a, b, c], material, weight } in differences {
            let values = [weight * a, weight * b, weight * c, weight, material * a, material];
            let [(x, right), (y, down)] = [0, 1].map(|axis| locate(extent, axis, place[axis]));
            for (row, share) in [(y, 1.0 - down), (y + 1, down)] {
                for (column, share) in [(x, share * (1.0 - right)), (x + 1, share * right)] {
                    let terms = points[row * POINTS + column].iter_mut().zip(values);
                    terms.for_each(|(sum, value)| *sum += density * share * value);
                }
            }
        }
        let plane =
            |part: usize| Plane::from_fn(POINTS, POINTS, |x, y| points[y * POINTS + x][part]);
        let [mut beneath, material] = [4, 5].map(|part| plane(part).blurred(SIGMAS[0]));
        beneath.divide_by(&material);
        Self { sums: [0, 1, 2].map(plane), weights: plane(3), beneath }
    }

    /// The weighted blur of what `offset` leaves, times `amount`.
    pub fn shading(&self, offset: Opponent, amount: f32) -> [Plane; 3] {
        let [near, far] = SIGMAS.map(|sigma| self.weights.blurred(sigma));
        [0, 1, 2].map(|axis| {
            let mut rest = self.sums[axis].clone();
            rest.combine([&self.weights], |sum, [weight]| sum - weight * offset[axis]);
            let [mut shading, mut guess] = SIGMAS.map(|sigma| rest.blurred(sigma));
            guess.combine([&far], |sum, [far]| sum / (far + SCARCE[1]));
            if axis == 0 {
                // Where it is too dark to tell what lies beneath, as in the corners of a mouth,
                // little light reaches the overlay either.
                guess.combine([&self.beneath], |trend, [beneath]| {
                    trend + SHADOW_SHARE * (beneath - offset[0] - trend).clamp(-DEEPEST_SHADOW, 0.0)
                });
            }
            shading.combine([&near, &guess], |sum, [near, guess]| {
                (sum + SCARCE[0] * guess) / (near + SCARCE[0])
            });
            // A blur flattens the shading too. Blurring what it leaves puts that back (twicing).
            rest.combine([&shading, &self.weights], |rest, [shading, weight]| {
                rest - shading * weight
            });
            shading.combine([&rest.blurred(SIGMAS[0]), &near], |shading, [sum, near]| {
                amount * (shading + sum / (near + SCARCE[0]))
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
        let centre = |axis, pixel: usize| f64::from(on_grid(self.extent, axis, pixel as f32 + 0.5));
        Picture::from_planes(|channel| self.gains.planes[channel].interpolated(area, centre))
    }
}
