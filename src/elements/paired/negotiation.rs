//! The caps of `src`, which follow from those of `sink`, and the queries about both.

use std::sync::Arc;

use gst::prelude::*;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;

use super::imp::Paired;
use super::job::Job;
use super::main_input::{Negotiated, SrcCaps};
use super::{CAT, EffectError};
use crate::video::caps::{self, with_fields_removed};
use crate::video::{Format, Writable, dmabuf};

pub static SUPPORTED: Lazy<gst::Caps> = Lazy::new(caps::supported);

impl Paired {
    fn src_caps(&self) -> SrcCaps {
        (self.obj().methods().src_caps)(&self.obj())
    }

    /// Posts an error for caps that cannot be worked on, before any frame is made for them.
    pub(super) fn parse_caps(&self, pad: &gst::Pad, caps: &gst::CapsRef) -> Option<Arc<Format>> {
        let format = Format::from_caps(caps);
        self.or_post(format.map_err(|error| EffectError::Video(pad.name().into(), error)))
            .ok()
            .map(Arc::new)
    }

    /// Sets the caps of `src` for frames of `input`.
    pub(super) fn negotiate(&self, input: &Format) -> Result<Negotiated, gst::FlowError> {
        let kind = self.src_caps();
        let caps = match kind {
            SrcCaps::Same => input.caps.clone(),
            SrcCaps::Transfer(transfer) => caps::with_transfer(input, transfer),
            SrcCaps::Foreground => {
                let caps = caps::with_alpha(input, &self.src().peer_query_caps(None));
                self.or_post(caps.ok_or_else(|| EffectError::NoAlpha(input.info.comp_depth(0))))?
            }
        };
        self.set_src_caps(kind, &caps)
    }

    fn set_src_caps(&self, kind: SrcCaps, caps: &gst::Caps) -> Result<Negotiated, gst::FlowError> {
        gst::debug!(CAT, obj = self.src(), "{kind:?}: {caps}");
        let format = self.parse_caps(self.src(), caps).ok_or(gst::FlowError::NotNegotiated)?;
        let negotiated = Negotiated { kind, format };
        let is_sent = self.src().push_event(gst::event::Caps::new(caps));
        self.shared.lock().main.negotiated = is_sent.then(|| negotiated.clone());
        match is_sent {
            true => Ok(negotiated),
            false if self.src().pad_flags().contains(gst::PadFlags::FLUSHING) => {
                Err(gst::FlowError::Flushing)
            }
            false => Err(gst::FlowError::NotNegotiated),
        }
    }

    /// Brings the caps of `src` up to date for a frame. Returns the format of a foreground.
    pub(super) fn prepare_src(&self, job: &Job) -> Result<Option<Arc<Format>>, gst::FlowError> {
        let (current, kind) = (self.shared.lock().main.negotiated.clone(), self.src_caps());
        if current.as_ref().is_some_and(|current| current.kind != kind) {
            // Upstream's buffers may no longer suit whoever gets them.
            self.sink().push_event(gst::event::Reconfigure::new());
        }
        let has_new_choice = kind == SrcCaps::Foreground && self.src().check_reconfigure();
        let Negotiated { kind, format } = match current {
            Some(current) if current.kind == kind && !has_new_choice => current,
            _ => self.negotiate(&job.format)?,
        };
        if dmabuf::is_dmabuf(&format.caps) && !Writable::is_possible(&job.buffer, &job.format) {
            gst::debug!(CAT, imp = self, "a DMABuf must be copied, so src turns to system memory");
            let plain = dmabuf::in_system_memory(&format.caps);
            if !self.src().peer_query_accept_caps(&plain) {
                return self.or_post(Err(EffectError::SharedDmaBuf));
            }
            self.set_src_caps(kind, &plain)?;
        }
        Ok((kind == SrcCaps::Foreground).then_some(format))
    }

    /// The caps that `pad` can have, given those that the peer of the other pad can.
    fn possible_caps(&self, pad: &gst::Pad, filter: Option<&gst::CapsRef>) -> gst::Caps {
        let other = if pad == self.sink() { self.src() } else { self.sink() };
        let first = |these: &gst::CapsRef, those: &gst::CapsRef| {
            these.intersect_with_mode(those, gst::CapsIntersectMode::First)
        };
        let wanted = filter.map_or(SUPPORTED.clone(), |filter| first(filter, &SUPPORTED));
        let beyond = || first(&other.peer_query_caps(None), &SUPPORTED);
        let possible = match self.src_caps() {
            SrcCaps::Same => other.peer_query_caps(Some(&wanted)),
            SrcCaps::Transfer(_) => with_fields_removed(beyond(), &caps::TRANSFER_FIELDS),
            SrcCaps::Foreground if pad == self.sink() => caps::before_alpha(&beyond()),
            SrcCaps::Foreground => caps::after_alpha(&beyond()),
        };
        first(&possible, &wanted)
    }

    pub(super) fn answer_caps(&self, pad: &gst::Pad, query: &mut gst::query::Caps) -> bool {
        query.set_result(&self.possible_caps(pad, query.filter()));
        true
    }

    pub(super) fn answer_accept_caps(
        &self,
        pad: &gst::Pad,
        query: &mut gst::query::AcceptCaps,
    ) -> bool {
        let caps = query.caps_owned();
        // Where the caps change on the way, negotiation gives the better error.
        let is_proxied = pad == self.sink() && self.src_caps() == SrcCaps::Same;
        query.set_result(
            caps.is_subset(&SUPPORTED) && (!is_proxied || self.src().peer_query_accept_caps(&caps)),
        );
        true
    }

    pub(super) fn answer_allocation(&self, query: &mut gst::query::Allocation) -> bool {
        if self.src_caps() == SrcCaps::Foreground {
            query.add_allocation_meta::<gst_video::VideoMeta>(None);
            return true;
        }
        let answered = self.src().peer_query(query.query_mut());
        // Frames are worked on where they lie, so they must be the picture and no more.
        if let Some(index) = query.find_allocation_meta::<gst_video::VideoCropMeta>() {
            query.remove_nth_allocation_meta(index);
        }
        // One more frame may wait here for its side frames.
        let pools: Vec<_> = query.allocation_pools().collect();
        for (index, (pool, size, min, max)) in pools.into_iter().enumerate() {
            let min = if max == 0 { min + 1 } else { max.min(min + 1) };
            query.set_nth_allocation_pool(index as u32, pool.as_ref(), size, min, max);
        }
        answered
    }
}
