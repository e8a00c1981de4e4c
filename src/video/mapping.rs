//! Maps a buffer's planes, once their layout has been checked against its caps and its size.

use std::ops::Range;

use gst::buffer::{self, BufferMap};
use gst::memory::{self, MemoryMap};
use gst_video::VideoMeta;

use super::frame::GenericFrame;
use super::{Field, Format, Frame, FrameMut, VideoError};
use crate::picture::Rect;

/// Where a plane lies in its buffer.
#[derive(Clone)]
struct PlaneLayout {
    /// From its first sample to its last, without the padding of the last row.
    bytes: Range<usize>,
    stride: usize,
    /// The memories that hold those bytes, and how far into the first they begin.
    memories: Range<usize>,
    skip: usize,
}

struct BufferLayout(Vec<PlaneLayout>);

fn overlap(this: &Range<usize>, that: &Range<usize>) -> bool {
    this.start < that.end && that.start < this.end
}

impl BufferLayout {
    fn of(buffer: &gst::BufferRef, format: &Format) -> Result<Self, VideoError> {
        let (info, meta) = (&format.info, buffer.meta::<VideoMeta>());
        let short = |needed| VideoError::ShortBuffer { found: buffer.size(), needed };
        let (offsets, strides) = match &meta {
            Some(meta) => check(meta, format).map(|()| (meta.offset(), meta.stride()))?,
            None if buffer.size() < info.size() => return Err(short(info.size())),
            None => (info.offset(), info.stride()),
        };
        let (mut planes, mut longer) = (Vec::new(), Vec::new());
        for (index, (&offset, &stride)) in
            (0..info.n_planes() as usize).zip(offsets.iter().zip(strides))
        {
            let components = || format.components().filter(|component| component.plane == index);
            let row = components()
                .map(|component| component.row_bytes(format.width()))
                .max()
                .unwrap_or(0);
            let stride =
                usize::try_from(stride).ok().filter(|&stride| stride >= row).ok_or_else(|| {
                    VideoError::Meta(format!("a stride of {stride} for rows of {row} bytes"))
                })?;
            let halvings =
                components().map(|component| component.subsampling[1]).min().unwrap_or(0);
            let extent = |height: usize| {
                offset..offset.saturating_add((height.div_ceil(1 << halvings) - 1) * stride + row)
            };
            let bytes = extent(format.height());
            let found = (bytes.end <= buffer.size()).then(|| buffer.find_memory(bytes.clone()));
            let (memories, skip) = found.flatten().ok_or(short(bytes.end))?;
            planes.push(PlaneLayout { bytes, stride, memories, skip });
            longer.push(extent(format.height().next_multiple_of(1 + 3 * halvings)));
        }
        // Interlaced 4:2:0 with a height such as 486 has one more row of chroma, if there is room.
        for (index, bytes) in longer.into_iter().enumerate() {
            let is_free = |(other, plane): (usize, &PlaneLayout)| {
                other == index || !overlap(&plane.bytes, &bytes)
            };
            if format.fields(buffer).len() > 1
                && bytes.end <= buffer.size()
                && planes.iter().enumerate().all(is_free)
                && buffer
                    .find_memory(bytes.clone())
                    .is_some_and(|(memories, _)| memories == planes[index].memories)
            {
                planes[index].bytes = bytes;
            }
        }
        Ok(Self(planes))
    }

    fn has_overlaps(&self) -> bool {
        let with_earlier = |(index, plane): (usize, &PlaneLayout)| {
            self.0[..index].iter().any(|other| overlap(&plane.bytes, &other.bytes))
        };
        self.0.iter().enumerate().any(with_earlier)
    }

    /// Whether each plane lies within one memory and apart from the others, so that all can be
    /// borrowed mutably at once.
    fn is_separable(&self) -> bool {
        !self.has_overlaps() && self.0.iter().all(|plane| plane.memories.len() == 1)
    }

    /// The bytes of a plane that hold a field, within its memories.
    fn field_bytes(&self, index: usize, field: Field) -> Range<usize> {
        let PlaneLayout { bytes, stride, skip, .. } = &self.0[index];
        skip + (field.rows().0 * stride).min(bytes.len())..skip + bytes.len()
    }

    fn field<'a, Bytes>(
        &self,
        format: &'a Format,
        field: Field,
        planes: [Bytes; 4],
    ) -> GenericFrame<'a, Bytes> {
        let (first, step) = field.rows();
        GenericFrame {
            format,
            bounds: Rect::sized(format.width(), (format.height() - first).div_ceil(step)),
            planes,
            strides: std::array::from_fn(|index| {
                self.0.get(index).map_or(0, |plane| plane.stride * step)
            }),
        }
    }
}

fn check(meta: &VideoMeta, format: &Format) -> Result<(), VideoError> {
    let (info, name) = (&format.info, meta.format().to_str());
    let fits = (meta.format() == info.format() || name == "DMA_DRM")
        && meta.n_planes() >= info.n_planes()
        && meta.width() >= info.width()
        && meta.height() >= info.height();
    fits.then_some(()).ok_or_else(|| {
        let (planes, width, height) = (meta.n_planes(), meta.width(), meta.height());
        VideoError::Meta(format!("it is for {planes} planes of {name} at {width}x{height}"))
    })
}

pub struct Readable<'a> {
    pub format: &'a Format,
    pub interlaced: bool,
    layout: BufferLayout,
    /// One mapping for each plane, over all the memories that it spans.
    maps: Vec<BufferMap<'a, buffer::Readable>>,
}

impl<'a> Readable<'a> {
    pub fn map(buffer: &'a gst::BufferRef, format: &'a Format) -> Result<Self, VideoError> {
        let mut layout = BufferLayout::of(buffer, format)?;
        let mut maps = Vec::new();
        for plane in &mut layout.0 {
            // Mapping several memories may merge them in the buffer, and so renumber the rest.
            (plane.memories, plane.skip) =
                buffer.find_memory(plane.bytes.clone()).ok_or(VideoError::Unmappable)?;
            let map = buffer.map_range_readable(plane.memories.clone());
            maps.push(map.map_err(|_| VideoError::Unmappable)?);
        }
        Ok(Self { format, interlaced: format.fields(buffer).len() > 1, layout, maps })
    }

    /// Whether a copy must be laid out anew before it can be changed.
    pub fn has_overlapping_planes(&self) -> bool {
        self.layout.has_overlaps()
    }

    pub fn field(&self, field: Field) -> Frame<'_> {
        let plane = |index| {
            self.maps
                .get(index)
                .map(|map: &BufferMap<_>| &map[self.layout.field_bytes(index, field)])
        };
        self.layout.field(
            self.format,
            field,
            std::array::from_fn(|index| plane(index).unwrap_or_default()),
        )
    }
}

pub struct Writable<'a> {
    format: &'a Format,
    layout: BufferLayout,
    /// One mapping for each of the buffer's memories.
    maps: Vec<MemoryMap<'a, memory::Writable>>,
}

impl<'a> Writable<'a> {
    /// Whether nobody else holds the buffer, and its planes can be changed where they lie.
    pub fn is_possible(buffer: &gst::Buffer, format: &Format) -> bool {
        let is_read_only =
            |memory: &gst::MemoryRef| memory.flags().contains(gst::MemoryFlags::READONLY);
        buffer.is_writable()
            && buffer.is_all_memory_writable()
            && !buffer.iter_memories().any(is_read_only)
            && BufferLayout::of(buffer, format).is_ok_and(|layout| layout.is_separable())
    }

    pub fn map(buffer: &'a mut gst::BufferRef, format: &'a Format) -> Result<Self, VideoError> {
        let layout = BufferLayout::of(buffer, format)?;
        let memories = buffer.iter_memories_mut().ok().filter(|_| layout.is_separable());
        let maps = memories.and_then(|all| all.map(|memory| memory.map_writable().ok()).collect());
        Ok(Self { format, layout, maps: maps.ok_or(VideoError::Unmappable)? })
    }

    pub fn field(&mut self, field: Field) -> FrameMut<'_> {
        let layout = &self.layout;
        let mut last_first: Vec<_> = (0..layout.0.len()).collect();
        last_first.sort_by_key(|&index| std::cmp::Reverse(layout.0[index].bytes.start));
        let mut memories: Vec<_> = self.maps.iter_mut().map(|map| map.as_mut_slice()).collect();
        let mut planes: [&mut [u8]; 4] = Default::default();
        for index in last_first {
            let (memory, field_bytes) =
                (&mut memories[layout.0[index].memories.start], layout.field_bytes(index, field));
            let tail = memory.split_off_mut(field_bytes.start..).unwrap_or_default();
            planes[index] = &mut tail[..field_bytes.len()];
        }
        layout.field(self.format, field, planes)
    }
}
