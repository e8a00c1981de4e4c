//! Finds the overlay in a finished AR frame: where it differs from the camera by more than
//! compression explains.
//!
//! Compression errors grow with the picture's own detail, so the tolerance does too. Both of its
//! terms are learnt from the frame, and are next to nothing for lossless input.

use rayon::prelude::*;

use crate::maths::quantile;
use crate::picture::regions::{CELL, connected};
use crate::picture::{HALF_STEP, Picture, Plane, Rect};

const BLOCK: usize = 4;

/// By blocks of pixels, over a whole frame.
pub struct Differences {
    /// The largest mean difference of any channel.
    difference: Plane,
    activity: Plane,
}

#[derive(Clone, Copy)]
pub struct Tolerance {
    flat: f32,
    per_activity: f32,
}

/// What [`Differences`] holds for each block of two pictures.
fn by_block(camera: &Picture, render: &Picture) -> (Plane, Plane) {
    let luma = camera.luma();
    let mut squares = luma.clone();
    squares.combine([], |luma, []| luma * luma);
    let mut activity = squares.downsampled(BLOCK);
    activity.combine([&luma.downsampled(BLOCK)], |square, [mean]| {
        (square - mean * mean).max(0.0).sqrt()
    });
    (largest_difference(camera, render, |difference| difference.downsampled(BLOCK)), activity)
}

fn largest_difference(
    camera: &Picture,
    render: &Picture,
    average: impl Fn(Plane) -> Plane,
) -> Plane {
    let [mut r, g, b] = [0, 1, 2].map(|channel| {
        let mut difference = render.planes[channel].clone();
        difference.combine([&camera.planes[channel]], |render, [camera]| render - camera);
        average(difference)
    });
    r.combine([&g, &b], |r, [g, b]| r.abs().max(g.abs()).max(b.abs()));
    r
}

impl Differences {
    /// `read` gives the camera's picture and the render over a part of the frame.
    pub fn measure(frame: Rect, read: impl Fn(Rect) -> (Picture, Picture) + Sync) -> Self {
        let bands: Vec<_> = frame.tiles(frame.width, 2 * BLOCK).collect();
        let bands: Vec<_> = bands
            .into_par_iter()
            .map(&read)
            .map(|(camera, render)| by_block(&camera, &render))
            .collect();
        let (width, height) = (frame.width.div_ceil(BLOCK), frame.height.div_ceil(BLOCK));
        Self {
            difference: Plane::from_rows(width, height, |y, row| {
                row.copy_from_slice(bands[y / 2].0.row(y % 2))
            }),
            activity: Plane::from_rows(width, height, |y, row| {
                row.copy_from_slice(bands[y / 2].1.row(y % 2))
            }),
        }
    }

    /// Most blocks are taken to be background; the limits are for frames where they are not.
    pub fn tolerance(&self) -> Tolerance {
        let blocks = self
            .difference
            .iter()
            .zip(self.activity.iter())
            .step_by(self.activity.len().div_ceil(8000) | 1);
        let mut all: Vec<f32> = blocks.clone().map(|(&difference, _)| difference).collect();
        let mut busy: Vec<f32> = blocks
            .filter(|(_, activity)| **activity > 0.02)
            .map(|(difference, activity)| difference / activity)
            .collect();
        Tolerance {
            flat: (6.0 * quantile(&mut all, 0.3)).clamp(HALF_STEP / 4.0, 0.04),
            per_activity: (3.0 * quantile(&mut busy, 0.3)).min(0.4),
        }
    }

    /// Boxes around the parts that differ beyond doubt.
    pub fn parts(&self, tolerance: Tolerance) -> Vec<Rect> {
        let mut excess = self.activity.box_blurred(1);
        excess.combine([&self.difference], |activity, [difference]| {
            (difference / tolerance.at(activity)).min(4.0)
        });
        if !tolerance.is_lossless() {
            // One odd block is the codec's doing.
            excess = excess.box_blurred(1);
            excess.combine([], |excess, []| excess / 1.6);
        }
        excess.combine([], |excess, []| if excess > 1.0 { 1.0 } else { 0.0 });
        let cells = excess.downsampled(CELL / BLOCK);
        connected(
            (0..cells.height())
                .map(|y| cells.row(y).iter().map(|&share| share > 0.0).collect())
                .collect(),
        )
    }
}

impl Tolerance {
    #[inline(always)]
    fn at(self, activity: f32) -> f32 {
        self.flat + self.per_activity * activity
    }

    fn is_lossless(self) -> bool {
        self.flat < HALF_STEP && self.per_activity < 1e-3
    }

    /// The matte, pixel by pixel, for a patch around one of the parts.
    pub fn matte(self, camera: &Picture, render: &Picture) -> Plane {
        // Each pass keeps the pixels around which more than a share of a square is marked.
        let vote = |marks: &Plane, radius: usize, share: f32| {
            let mut marks = marks.box_blurred(radius);
            marks.combine([], |mean, []| if mean > share { 1.0 } else { 0.0 });
            marks
        };
        // Where the overlay happens to have the camera's colour, it is still overlay.
        let close = |marks: &Plane, radius| vote(&vote(marks, radius, 1e-4), radius, 1.0 - 1e-4);

        if self.is_lossless() {
            return close(
                &vote(
                    &largest_difference(camera, render, |difference| difference),
                    0,
                    HALF_STEP / 4.0,
                ),
                3,
            );
        }
        let mut excess =
            by_block(camera, render).1.box_blurred(1).resized(camera.width(), camera.height());
        let difference = largest_difference(camera, render, |difference| difference.box_blurred(1));
        excess.combine([&difference], |activity, [difference]| difference / self.at(activity));
        let marks = vote(&excess, 0, 1.0);
        // A mark stays only near a solid clump of them.
        let mut kept = vote(&vote(&marks, 3, 0.6), 4, 1e-4);
        kept.combine([&marks], |near, [mark]| near * mark);
        close(&vote(&kept, 1, 0.4), 6).box_blurred(1)
    }
}
