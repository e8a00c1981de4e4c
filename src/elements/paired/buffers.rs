//! Recycled frames, for a foreground or where one cannot be changed in place, as after a tee.
//!
//! GStreamer's own allocator would abort the process if memory ran out.

use std::sync::{Arc, Weak};

use gst_video::VideoMeta;
use parking_lot::Mutex;

use super::EffectError;
use crate::maths::buffer::Buffer;
use crate::video::{Field, Format, Readable, VideoError, Writable};

type Spares = Mutex<Vec<Buffer>>;

#[derive(Default)]
pub struct Buffers(Arc<Spares>);

/// Bytes that go back among the spares when downstream has done with them.
struct Lease {
    floats: Buffer,
    len: usize,
    spares: Weak<Spares>,
}

impl AsMut<[u8]> for Lease {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.floats)[..self.len]
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let floats = std::mem::take(&mut self.floats);
        match self.spares.upgrade() {
            Some(spares) => spares.lock().push(floats),
            None => floats.release(),
        }
    }
}

fn on_sink(error: VideoError) -> EffectError {
    EffectError::Video("sink".into(), error)
}

impl Buffers {
    /// A buffer of `len` arbitrary bytes, with the timestamps, flags and metas of `model`, apart
    /// from its video meta.
    pub fn like(&self, model: &gst::Buffer, len: usize) -> Result<gst::Buffer, EffectError> {
        let floats = len.div_ceil(size_of::<f32>());
        let spare = {
            let mut spares = self.0.lock();
            spares.retain(|spare| spare.len() == floats);
            spares.pop()
        };
        let floats = spare.map_or_else(|| Buffer::try_scratch(floats), Ok)?;
        let mut buffer =
            gst::Buffer::from_mut_slice(Lease { floats, len, spares: Arc::downgrade(&self.0) });
        let own = buffer.make_mut();
        (model.copy_into(own, gst::BUFFER_COPY_METADATA, ..))
            .map_err(|_| on_sink(VideoError::Unmappable))?;
        let _ = own.meta_mut::<VideoMeta>().map(|meta| meta.remove());
        Ok(buffer)
    }

    /// Replaces `buffer` by a copy, unless it can be changed where it lies.
    pub fn unshare(&self, buffer: &mut gst::Buffer, format: &Format) -> Result<(), EffectError> {
        if Writable::is_possible(buffer, format) {
            return Ok(());
        }
        let source = Readable::map(buffer, format).map_err(on_sink)?;
        let copy = if !source.has_overlapping_planes() {
            let mut copy = self.like(buffer, buffer.size())?;
            copy_bytes(buffer, format, copy.make_mut())
                .map_err(|_| on_sink(VideoError::Unmappable))?;
            copy
        } else {
            let mut copy = self.like(buffer, format.info.size())?;
            let mut planes = Writable::map(copy.make_mut(), format).map_err(on_sink)?;
            planes.field(Field::Whole).copy_from(&source.field(Field::Whole));
            drop(planes);
            copy
        };
        drop(source);
        *buffer = copy;
        Ok(())
    }
}

fn copy_bytes(
    source: &gst::BufferRef,
    format: &Format,
    copy: &mut gst::BufferRef,
) -> Result<(), glib::BoolError> {
    if let Some(meta) = source.meta::<VideoMeta>() {
        // The meta of a DMABuf may name no format of its own.
        let (flags, format) = (meta.video_frame_flags(), format.info.format());
        let (width, height) = (meta.width(), meta.height());
        VideoMeta::add_full(copy, flags, format, width, height, meta.offset(), meta.stride())?;
    }
    let (mut bytes, mut start) = (copy.map_writable()?, 0);
    for memory in source.iter_memories() {
        bytes[start..][..memory.size()].copy_from_slice(&memory.map_readable()?);
        start += memory.size();
    }
    Ok(())
}
