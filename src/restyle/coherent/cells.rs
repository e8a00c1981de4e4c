//! An overlay and the camera's picture around it, cut down to a bounded number of cells.

use super::Source;
use crate::picture::{Cutout, Plane, Rect};

const MAX_CELLS: usize = 8192;

/// The middle and the size of an overlay, in pixels of the frame.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub centre: [f32; 2],
    /// The sides of the rectangle that would have the same spread.
    pub sides: [f32; 2],
    /// The area that the matte covers.
    pub pixels: f32,
}

impl Extent {
    pub fn size(self) -> f32 {
        self.sides[0].max(self.sides[1]).max(1.0)
    }
}

/// Where cells lie in the frame.
#[derive(Clone, Copy)]
pub struct Grid {
    pub area: Rect,
    /// The side of a cell, in pixels.
    pub side: usize,
}

impl Grid {
    /// Over `area` and a `margin` around it. Cells keep their places in the `frame` as it moves.
    pub fn over(area: Rect, margin: usize, frame: Rect) -> Self {
        let pixels = area.grown(margin, 1, frame).area();
        let side = (pixels as f32 / MAX_CELLS as f32).sqrt().ceil().max(1.0) as usize;
        Self { area: area.grown(margin, side, frame), side }
    }

    pub fn read(self, source: &Source) -> Cutout {
        source.downsampled(self.area, self.side)
    }

    /// The middle of the cell with this index.
    pub fn place(self, index: usize) -> [f32; 2] {
        let width = self.area.width.div_ceil(self.side);
        [(self.area.x, index % width), (self.area.y, index / width)]
            .map(|(start, cell)| start as f32 + (cell as f32 + 0.5) * self.side as f32)
    }

    pub fn extent(self, matte: &Plane) -> Extent {
        let origin = self.place(0);
        let mut lines = [vec![0.0; matte.width()], vec![0.0; matte.height()]];
        for y in 0..matte.height() {
            lines[0].iter_mut().zip(matte.row(y)).for_each(|(sum, alpha)| *sum += alpha);
            lines[1][y] = matte.row(y).iter().sum();
        }
        let (total, side) = (lines[1].iter().sum::<f32>().max(1e-9), self.side as f32);
        let moments = lines.map(|sums| {
            let mean = |f: &dyn Fn(f32) -> f32| {
                sums.iter().enumerate().map(|(at, sum)| f(at as f32) * sum).sum::<f32>() / total
            };
            let centre = mean(&|at| at);
            (centre, mean(&|at| (at - centre).powi(2)))
        });
        Extent {
            centre: [0, 1].map(|axis| origin[axis] + side * moments[axis].0),
            sides: moments.map(|(_, variance)| side * (12.0 * variance + 1.0).sqrt()),
            pixels: total * side * side,
        }
    }
}
