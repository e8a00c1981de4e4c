//! Splits a frame into bands of rows, which threads change side by side.

use std::ops::Range;

use rayon::prelude::*;

use super::frame::{BAND, GenericFrame};
use super::{Format, Frame, FrameMut};
use crate::maths::buffer::Buffer;
use crate::picture::Rect;

impl<Bytes> GenericFrame<'_, Bytes> {
    /// The bytes that two rows of pixels take in each plane.
    fn pair_bytes(&self) -> [usize; 4] {
        let mut lens = [0; 4];
        for component in self.format.components() {
            lens[component.plane] = self.strides[component.plane] * (2 >> component.subsampling[1]);
        }
        lens
    }
}

impl Frame<'_> {
    /// Those of `rows` that it has. They must start at an even one, or at its end.
    fn band(self, rows: Range<usize>) -> Self {
        let bounds = Rect::spanning(self.bounds.columns(), rows).intersection(self.bounds);
        let lens = self.pair_bytes();
        let planes = std::array::from_fn(|index| {
            let plane = self.planes[index];
            let start = |y: usize| plane.len().min((y - self.bounds.y).div_ceil(2) * lens[index]);
            &plane[start(bounds.y)..start(bounds.bottom())]
        });
        Self { bounds, planes, ..self }
    }
}

/// A copy in `scratch` of some `bands` of a frame, each of which lies right below the one before.
fn stacked<'a>(bands: &[Frame], format: &'a Format, scratch: &'a mut [Buffer; 4]) -> Frame<'a> {
    let mut planes: [&[u8]; 4] = Default::default();
    for (index, (copy, scratch)) in planes.iter_mut().zip(scratch).enumerate() {
        let len: usize = bands.iter().map(|band| band.planes[index].len()).sum();
        *scratch = Buffer::scratch(len.div_ceil(size_of::<f32>()));
        let bytes = &mut bytemuck::cast_slice_mut(scratch)[..len];
        bands.iter().map(|band| band.planes[index]).fold(0, |start, plane| {
            bytes[start..][..plane.len()].copy_from_slice(plane);
            start + plane.len()
        });
        *copy = bytes;
    }
    let bounds = bands[0].bounds.union(bands[bands.len() - 1].bounds);
    GenericFrame { format, bounds, planes, strides: bands[0].strides }
}

impl FrameMut<'_> {
    /// Copies the rows into `scratch`, so that they can be read while the originals are changed.
    pub fn snapshot<'b>(&self, format: &'b Format, scratch: &'b mut [Buffer; 4]) -> Frame<'b> {
        stacked(&[self.as_frame()], format, scratch)
    }

    /// Runs `work` in parallel on bands of `rows`, each with its own part of the frame.
    /// The rows must start at an even one.
    pub fn for_each_band(&mut self, rows: Range<usize>, work: impl Fn(&mut FrameMut) + Sync) {
        // One at a time, since a few of them may hold all the work.
        self.bands(rows, BAND).into_par_iter().with_max_len(1).for_each(|mut band| work(&mut band));
    }

    /// Like [`Self::for_each_band`], for bands of an even `height` and for `work` that reads up to
    /// `reach` pixels from those that it writes. It is given a copy of what it may read, as that was
    /// before any band changed, or `None` if its own band will do.
    pub fn rewrite_bands<E: Send>(
        &mut self,
        rows: Range<usize>,
        [height, reach]: [usize; 2],
        work: impl Fn(&mut FrameMut, Option<&Frame>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let (format, whole) = (self.format, self.as_frame());
        // Chroma that is sited on the even rows is read from the row below too.
        let reach = (reach + usize::from(format.cosited[1])).next_multiple_of(2);
        let count = if reach > 0 { rows.len().div_ceil(height) } else { 0 };
        let mut scratch: Vec<[[Buffer; 4]; 2]> = (0..count).map(|_| Default::default()).collect();
        let halos: Vec<_> = (scratch.iter_mut().zip(rows.clone().step_by(height)))
            .map(|([above, below], top)| {
                let bottom = rows.end.min(top + height);
                [(top.saturating_sub(reach)..top, above), (bottom..bottom + reach, below)]
                    .map(|(rows, scratch)| stacked(&[whole.band(rows)], format, scratch))
            })
            .collect();
        let bands = self.bands(rows, height).into_par_iter().with_max_len(1).enumerate();
        bands.try_for_each(|(index, mut band)| {
            let mut scratch = Default::default();
            let copy = (halos.get(index)).map(|&[above, below]| {
                stacked(&[above, band.as_frame(), below], format, &mut scratch)
            });
            work(&mut band, copy.as_ref())
        })
    }

    fn bands(&mut self, rows: Range<usize>, height: usize) -> Vec<FrameMut<'_>> {
        let lens = self.pair_bytes();
        let mut planes = self.planes.each_mut().map(|plane| &mut **plane);
        let mut take = |rows: usize| {
            std::array::from_fn(|index| {
                let plane: &mut &mut [u8] = &mut planes[index];
                plane
                    .split_off_mut(..plane.len().min(rows.div_ceil(2) * lens[index]))
                    .unwrap_or_default()
            })
        };
        take(rows.start - self.bounds.y);
        let bands = Rect::spanning(self.bounds.columns(), rows).tiles(self.bounds.width, height);
        bands
            .map(|bounds| GenericFrame {
                format: self.format,
                bounds,
                planes: take(bounds.height),
                strides: self.strides,
            })
            .collect()
    }
}
