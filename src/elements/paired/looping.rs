//! Segment seeks: a side input is not awaited from the end of its segment until the next seek.
//!
//! Sources ask for that seek while their last frames are still on the way, so the end of a segment
//! may come out of the queue after it. Their numbers tell which was first.

use gst::prelude::*;
use gst_base::subclass::prelude::*;

use super::imp::Paired;
use super::pads::SidePad;

#[derive(Default)]
pub struct Looping {
    sought: Option<gst::Seqnum>,
    done: Option<gst::Seqnum>,
}

impl Looping {
    /// Call when a new stream starts.
    pub fn restart(&mut self) {
        self.done = None;
    }

    pub fn is_done(&self) -> bool {
        self.done.is_some() && self.done >= self.sought
    }
}

impl Paired {
    pub(super) fn note_segment_done(&self, side: &SidePad, seqnum: gst::Seqnum) {
        self.change_looping(side, |looping| looping.done = Some(seqnum));
    }

    /// Call before a seek is sent. Returns the last one, to note again if this one is refused.
    pub(super) fn note_seek(
        &self,
        side: &SidePad,
        seqnum: Option<gst::Seqnum>,
    ) -> Option<gst::Seqnum> {
        self.change_looping(side, |looping| std::mem::replace(&mut looping.sought, seqnum))
    }

    fn change_looping<T>(&self, side: &SidePad, change: impl FnOnce(&mut Looping) -> T) -> T {
        let mut looping = side.looping();
        let was_done = looping.is_done();
        let result = change(&mut looping);
        if looping.is_done() {
            self.end_side(side);
        } else if was_done && side.is_linked() {
            self.parent_sink_event(side.upcast_ref(), gst::event::StreamStart::new("resumed"));
        }
        result
    }
}
