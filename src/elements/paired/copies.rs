//! Recycled copies of frames that cannot be changed in place, as after a tee.

use gst::prelude::*;
use gst_video::VideoMeta;

/// A pool, and the size of its buffers.
#[derive(Default)]
pub struct Copies(Option<(gst::BufferPool, usize)>);

impl Copies {
    /// Replaces `buffer` by a copy with the same layout and metas, if anyone else holds it.
    pub fn unshare(&mut self, buffer: &mut gst::Buffer) -> Result<(), glib::BoolError> {
        if buffer.is_writable() && buffer.is_all_memory_writable() {
            return Ok(());
        }
        let acquired = self.pool(buffer.size())?.acquire_buffer(None);
        let mut own = acquired.map_err(|error| glib::bool_error!("{error}"))?;
        let copy = own.make_mut();
        buffer.copy_into(copy, gst::BUFFER_COPY_METADATA, ..)?;
        // That leaves out the metas that describe memory.
        if let Some(meta) =
            buffer.meta::<VideoMeta>().filter(|_| copy.meta::<VideoMeta>().is_none())
        {
            VideoMeta::add_full(
                copy,
                meta.video_frame_flags(),
                meta.format(),
                meta.width(),
                meta.height(),
                meta.offset(),
                meta.stride(),
            )?;
        }
        let (mut bytes, mut start) = (copy.map_writable()?, 0);
        for memory in buffer.iter_memories() {
            bytes[start..][..memory.size()].copy_from_slice(&memory.map_readable()?);
            start += memory.size();
        }
        drop(bytes);
        *buffer = own;
        Ok(())
    }

    fn pool(&mut self, size: usize) -> Result<gst::BufferPool, glib::BoolError> {
        if let Some((pool, _)) = self.0.as_ref().filter(|(_, kept)| *kept == size) {
            return Ok(pool.clone());
        }
        let pool = gst::BufferPool::new();
        let mut config = pool.config();
        config.set_params(
            None,
            u32::try_from(size).map_err(|error| glib::bool_error!("{error}"))?,
            0,
            0,
        );
        pool.set_config(config)?;
        pool.set_active(true)?;
        *self = Self(Some((pool.clone(), size)));
        Ok(pool)
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        // Buffers that are still out are freed as they come back.
        let _ = self.0.as_ref().map(|(pool, _)| pool.set_active(false));
    }
}
