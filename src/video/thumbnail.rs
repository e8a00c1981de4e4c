//! Small pictures of a frame, for which only some of its rows are read.

use super::Frame;
use crate::maths::buffer::Buffer;
use crate::maths::rows::weighted_sum;
use crate::picture::{Picture, Rect};

impl Frame<'_> {
    /// One pixel for each square of side `factor` in `area`. Of a square over two pixels high,
    /// only the middle row is read, so the cost falls with the factor.
    pub fn decimated(&self, area: Rect, factor: usize) -> Picture {
        if factor <= 2 {
            let whole = self.read(area);
            return match factor {
                2 => Picture::from_planes(|channel| whole.planes[channel].downsampled(2)),
                _ => whole,
            };
        }
        let (width, height) = (area.width.div_ceil(factor), area.height.div_ceil(factor));
        let (mut small, mut line) =
            (Picture::scratch(width, height), Picture::scratch(width * factor, 1));
        let mut means = Buffer::scratch((width - 1) * factor + 1);
        for (index, outs) in small.rows_mut().enumerate() {
            let y = (area.y + index * factor + (factor - 1) / 2).min(area.bottom() - 1);
            self.read_row(y, area.x, line.row_mut(0).map(|row| &mut row[..area.width]));
            for (out, row) in outs.into_iter().zip(line.row_mut(0)) {
                let last = row[area.width - 1];
                row[area.width..].fill(last);
                let shifts = (0..factor).map(|shift| (&row[shift..], 1.0 / factor as f32));
                weighted_sum(&Vec::from_iter(shifts), &mut means);
                out.iter_mut().zip(means.chunks(factor)).for_each(|(out, block)| *out = block[0]);
            }
        }
        small
    }

    /// A small picture of the whole. It is made from a few rows, so it costs little.
    pub fn thumbnail(&self, width: usize, height: usize) -> Picture {
        let (mut thumbnail, mut line) =
            (Picture::scratch(width, height), Picture::scratch(self.bounds.width, 1));
        let run = (self.bounds.width / width).clamp(1, 16);
        let starts: Vec<_> = (0..width).map(|x| x * self.bounds.width / width).collect();
        for (y, outs) in thumbnail.rows_mut().enumerate() {
            self.read_row((2 * y + 1) * self.bounds.height / (2 * height), 0, line.row_mut(0));
            line.run_means(&starts, run, outs);
        }
        thumbnail
    }
}
