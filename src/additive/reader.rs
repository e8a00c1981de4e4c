//! Where the scene and the proposal are read from.

use rayon::prelude::*;

use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Plane, Rect};

/// The number of rows that a frame's mean is measured on.
const ROWS: usize = 128;

/// Reads any part of a picture, in the coordinates of the frame.
pub trait PictureReader: Sync {
    fn read(&self, area: Rect) -> Cutout;

    fn read_alpha(&self, area: Rect) -> Option<Plane> {
        self.read(area).alpha
    }

    /// For a scene that was blurred to allow for misalignment: one pixel of the sharp original.
    fn with_detail(&self, _x: usize, _y: usize) -> Option<[f32; 3]> {
        None
    }
}

/// The mean of each channel as light, unless nothing shows in `frame_bounds`.
pub fn mean_light(
    source: &dyn PictureReader,
    frame_bounds: Rect,
    transfer: Transfer,
) -> Option<[f32; 3]> {
    let sums_of = |row: Rect| {
        let row = source.read(row);
        let (alpha, mut colour) = (row.matte(), row.colour);
        let sums = colour.planes.each_mut().map(|plane| {
            transfer.decode_all(plane);
            Plane::sum_of([plane, &alpha], |[light, alpha]| light * alpha) as f32
        });
        (sums, alpha.sum())
    };
    let rows: Vec<_> = spread_rows(frame_bounds, ROWS).collect();
    let rows: Vec<_> = rows.into_par_iter().with_min_len(16).map(sums_of).collect();
    let weight: f32 = rows.iter().map(|(_, weight)| weight).sum();
    let mean = |channel: usize| rows.iter().map(|(sums, _)| sums[channel]).sum::<f32>() / weight;
    (weight > 0.0).then(|| [0, 1, 2].map(|channel| mean(channel).max(0.0)))
}

/// At most `count` rows, evenly over `area`.
pub(super) fn spread_rows(area: Rect, count: usize) -> impl Iterator<Item = Rect> {
    let count = count.min(area.height);
    (0..count).map(move |n| Rect {
        y: area.y + (2 * n + 1) * area.height / (2 * count),
        height: 1,
        ..area
    })
}
