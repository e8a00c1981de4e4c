//! Maps a buffer, once its size has been checked against its caps and video meta.

use gst_video::prelude::*;
use gst_video::{VideoFrameRef, VideoMeta};

use super::frame::View;
use super::{Format, Frame, FrameMut, VideoError};
use crate::picture::Rect;

/// Which of a frame's rows to work on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Whole,
    Top,
    Bottom,
}

impl Field {
    /// The first row, and the rows from each to the next.
    pub fn rows(self) -> (usize, usize) {
        match self {
            Self::Whole => (0, 1),
            Self::Top => (0, 2),
            Self::Bottom => (1, 2),
        }
    }
}

pub struct Readable<'a> {
    pub format: &'a Format,
    pub interlaced: bool,
    frame: VideoFrameRef<&'a gst::BufferRef>,
}

pub struct Writable<'a> {
    format: &'a Format,
    frame: VideoFrameRef<&'a mut gst::BufferRef>,
}

impl<'a> Readable<'a> {
    pub fn map(buffer: &'a gst::BufferRef, format: &'a Format) -> Result<Self, VideoError> {
        check(buffer, format)?;
        let frame = VideoFrameRef::from_buffer_ref_readable(buffer, &format.info)
            .map_err(|_| VideoError::Unmappable)?;
        Ok(Self { format, interlaced: format.is_interlaced(buffer), frame })
    }

    pub fn view(&self, field: Field) -> Frame<'_> {
        // SAFETY: the planes are mapped for as long as `self` is borrowed.
        let planes = planes(&self.frame, self.format).map(|plane| unsafe { &*plane });
        view(self.format, field, self.frame.plane_stride(), planes, |plane, bytes| {
            &plane[bytes.min(plane.len())..]
        })
    }
}

impl<'a> Writable<'a> {
    pub fn map(buffer: &'a mut gst::BufferRef, format: &'a Format) -> Result<Self, VideoError> {
        check(buffer, format)?;
        let frame = VideoFrameRef::from_buffer_ref_writable(buffer, &format.info)
            .map_err(|_| VideoError::Unmappable)?;
        Ok(Self { format, frame })
    }

    pub fn view(&mut self, field: Field) -> FrameMut<'_> {
        let strides = self.frame.plane_stride().to_vec();
        // SAFETY: the planes are mapped for writing for as long as `self` is borrowed.
        let planes = planes(&self.frame, self.format).map(|plane| unsafe { &mut *plane });
        view(self.format, field, &strides, planes, |plane, bytes| {
            let bytes = bytes.min(plane.len());
            &mut plane[bytes..]
        })
    }
}

/// The bytes of each plane.
///
/// Interlaced 4:2:0 with a height such as 486 has one more row of chroma than the bindings give.
/// It is taken where it is mapped, and is no part of another plane.
fn planes(frame: &VideoFrameRef<&gst::BufferRef>, format: &Format) -> [*mut [u8]; 4] {
    // SAFETY: the pointer is to the mapped frame's own description.
    let raw = unsafe { &*frame.as_ptr() };
    let starts = &raw.data[..frame.n_planes() as usize];
    let mut planes = [std::ptr::from_mut::<[u8]>(&mut []); 4];
    for component in format.components() {
        let (index, rows) =
            (component.plane, format.height().next_multiple_of(4) >> component.subsampling[1]);
        let (start, stride) = (starts[index].addr(), frame.plane_stride()[index] as usize);
        let map = &raw.map[if raw.meta.is_null() { 0 } else { index }];
        let end = start + rows * stride;
        let has_room = (map.data.addr()..=map.data.addr() + map.size).contains(&end)
            && starts.iter().all(|other| !(start + 1..end).contains(&other.addr()));
        let rows = if has_room { rows } else { frame.plane_height(index as u32) as usize };
        planes[index] = std::ptr::slice_from_raw_parts_mut(starts[index].cast(), rows * stride);
    }
    planes
}

fn view<'a, Bytes>(
    format: &'a Format,
    field: Field,
    strides: &[i32],
    planes: [Bytes; 4],
    skip: impl Fn(Bytes, usize) -> Bytes,
) -> View<'a, Bytes> {
    let (first, step) = field.rows();
    let strides: [usize; 4] =
        std::array::from_fn(|plane| strides.get(plane).map_or(0, |&stride| stride as usize));
    let mut skipped = strides.into_iter().map(|stride| first * stride);
    View {
        format,
        bounds: Rect::sized(format.width(), (format.height() - first).div_ceil(step)),
        planes: planes.map(|plane| skip(plane, skipped.next().unwrap_or(0))),
        strides: strides.map(|stride| stride * step),
    }
}

/// GStreamer takes a meta's word for it, and would let us read past the buffer's end.
pub fn check(buffer: &gst::BufferRef, format: &Format) -> Result<(), VideoError> {
    let info = &format.info;
    let short = |needed| VideoError::ShortBuffer { found: buffer.size(), needed };
    let Some(meta) = buffer.meta::<VideoMeta>() else {
        return if buffer.size() < info.size() { Err(short(info.size())) } else { Ok(()) };
    };
    if meta.format() != info.format()
        || meta.width() < info.width()
        || meta.height() < info.height()
    {
        return Err(VideoError::Meta(format!(
            "it is for {} at {}x{}",
            meta.format(),
            meta.width(),
            meta.height()
        )));
    }
    for component in format.components() {
        let (offset, stride) = (meta.offset()[component.plane], meta.stride()[component.plane]);
        let row = component.row_bytes(format.width());
        if i64::from(stride) < row as i64 {
            return Err(VideoError::Meta(format!("a stride of {stride} for rows of {row} bytes")));
        }
        let rows = (meta.height() as usize).div_ceil(1 << component.subsampling[1]);
        let needed = offset.saturating_add((rows - 1) * stride as usize + row);
        if buffer.size() < needed {
            return Err(short(needed));
        }
    }
    Ok(())
}
