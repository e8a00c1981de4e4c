//! The frames, events and queries of a side pad. None of them goes further than its timeline.

use gst::prelude::*;
use gst::subclass::prelude::*;
use parking_lot::MutexGuard;

use super::CAT;
use super::imp::Paired;
use super::job::{SideFrame, is_gap};
use super::side_input::{Arrival, Follower, SideInput};
use super::side_pad::SidePad;
use super::timeline::Role;
use crate::maths::buffer::OutOfMemory;
use crate::video::{Format, Readable};

impl Paired {
    pub(super) fn side_chain(
        &self,
        pad: &SidePad,
        buffer: gst::Buffer,
    ) -> Result<gst::FlowSuccess, gst::FlowError> {
        let (pts, duration) = (buffer.pts(), buffer.duration());
        self.queue(
            pad,
            Arrival { buffer: Some(buffer).filter(|buffer| !is_gap(buffer)), pts, duration },
        )
    }

    /// The item is queued before its thread waits for room, so that pairing sees all that has come.
    fn queue(&self, pad: &SidePad, arrival: Arrival) -> Result<gst::FlowSuccess, gst::FlowError> {
        gst::trace!(CAT, obj = pad, "queueing {:?} for {:?}", arrival.pts, arrival.duration);
        let (mut state, mut arrival) = (self.shared.lock(), Some(arrival));
        loop {
            let (side, main) = state.side(pad)?;
            if side.position.flushing {
                return Err(gst::FlowError::Flushing);
            }
            let is_spent = side.is_spent(main);
            let due = arrival.take_if(|_| is_spent || side.epoch(main).is_eq());
            let pushed = due.map(|arrival| side.push(main, arrival));
            if is_spent {
                gst::log!(CAT, obj = pad, "draining");
                side.timeline.drain();
            }
            let is_done = arrival.is_none() && !side.is_full(main);
            let is_overlay = side.role == Role::Overlay;
            if pushed.is_some() {
                self.shared.wake(&mut state);
            }
            if is_done {
                return Ok(gst::FlowSuccess::Ok);
            }
            match pushed.flatten().filter(|_| is_overlay) {
                Some(frame) => MutexGuard::unlocked(&mut state, || self.scan_ahead(&frame)),
                None => self.shared.wait(&mut state, None),
            }
        }
    }

    /// A source that must wait for room has time to scan its frame, which is still in its cache.
    /// A frame that cannot be read is reported when it is shown.
    fn scan_ahead(&self, frame: &SideFrame) {
        if let Ok(readable) = Readable::map(&frame.buffer, &frame.format) {
            let _ =
                OutOfMemory::catch(|| frame.coverage.fill(&readable, self.obj().premultiplied()));
        }
    }

    pub(super) fn side_event(&self, pad: &SidePad, event: gst::Event) -> bool {
        gst::debug!(CAT, obj = pad, "{event:?}");
        let format = match event.view() {
            gst::EventView::Gap(gap) => {
                let (pts, duration) = gap.get();
                return self.queue(pad, Arrival { buffer: None, pts: Some(pts), duration }).is_ok();
            }
            gst::EventView::Caps(caps) => match self.parse_caps(pad.upcast_ref(), caps.caps()) {
                None => return false,
                format => format,
            },
            _ => None,
        };
        self.shared.change(|state| {
            state.main.latency.is_known &= format.is_none();
            let Ok((side, main)) = state.side(pad) else { return };
            side.follow(main, &event);
            side.format = format.or(side.format.take());
        });
        true
    }

    pub(super) fn side_query(&self, pad: &SidePad, query: &mut gst::QueryRef) -> bool {
        match query.view_mut() {
            gst::QueryViewMut::Allocation(allocation) => {
                let format = allocation.get().0.and_then(|caps| Format::from_caps(caps).ok());
                let size = format.map_or(0, |format| format.info.size() as u32);
                // The frame that shows, the next one, and the one that waits for room.
                allocation.add_allocation_pool(gst::BufferPool::NONE, size, 3, 0);
                allocation.add_allocation_meta::<gst_video::VideoMeta>(None);
                true
            }
            gst::QueryViewMut::Caps(_) | gst::QueryViewMut::AcceptCaps(_) => {
                gst::Pad::query_default(pad, Some(&*self.obj()), query)
            }
            _ => false,
        }
    }

    /// A pad starts afresh each time that it is activated.
    pub(super) fn activate_side(&self, pad: &SidePad, active: bool) {
        self.shared.change(|state| {
            let Ok((side, _)) = state.side(pad) else { return };
            let follower = std::mem::take(&mut side.follower);
            *side = SideInput::new(pad.clone(), side.role);
            side.position.flushing = !active;
            if active {
                side.follower = follower;
            }
        });
    }

    /// An input that is unlinked is not awaited, until it starts a new stream.
    pub(super) fn side_unlinked(&self, pad: &SidePad) {
        gst::debug!(CAT, obj = pad, "unlinked, so no longer awaited");
        self.shared.change(|state| {
            state.main.latency.is_known = false;
            let Ok((side, _)) = state.side(pad) else { return };
            (side.position.eos, side.follower) = (true, Follower::default());
        });
    }
}
