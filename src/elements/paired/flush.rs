//! Seeks and flushes follow `sink` alone.
//!
//! Left to itself, the aggregator flushes only once every sink pad has, and stops for good if a
//! seek is refused. A still or a live overlay never flushes, so a flush of `sink` is mirrored onto
//! the side pads here, without their sources noticing.

use std::time::Duration;

use gst::prelude::*;
use gst_base::subclass::prelude::*;

use super::imp::Paired;
use super::pads::SidePad;

#[derive(Default)]
pub struct Flushes {
    /// The flush of `sink` that some side pads have yet to come out of, and those pads.
    open: Option<(gst::Seqnum, Vec<SidePad>)>,
    /// The flush stays open while a seek goes round the side pads.
    seeking: bool,
    /// The `FLUSH_STOP` of `sink`, which ends the flush once the side pads have followed.
    stop: Option<gst::Event>,
    count: u64,
    last_seek: Option<(gst::Seqnum, bool)>,
}

fn flush_event(start: bool, seqnum: gst::Seqnum) -> gst::Event {
    match start {
        true => gst::event::FlushStart::builder().seqnum(seqnum).build(),
        false => gst::event::FlushStop::builder(true).seqnum(seqnum).build(),
    }
}

impl Paired {
    pub(super) fn seek(&self, event: gst::Event) -> bool {
        // Each sink downstream of a tee sends the same seek.
        if let Some((_, result)) =
            self.flushes.lock().last_seek.filter(|(seqnum, _)| *seqnum == event.seqnum())
        {
            return result;
        }
        self.flushes.lock().seeking = true;
        let moving = self.sides().into_iter().filter(|side| !side.feed().is_still());
        let noted: Vec<_> =
            moving.map(|side| (self.note_seek(&side, Some(event.seqnum())), side)).collect();
        let accepted = self.sink().push_event(event.clone());
        for (last, side) in noted {
            if !(accepted && side.push_event(event.clone())) {
                self.note_seek(&side, last);
            }
        }
        let mut flushes = self.flushes.lock();
        (flushes.seeking, flushes.last_seek) = (false, Some((event.seqnum(), accepted)));
        self.close_flush(&mut flushes);
        accepted
    }

    pub(super) fn flush_main(&self, event: gst::Event) -> bool {
        let mut flushes = self.flushes.lock();
        if event.type_() == gst::EventType::FlushStart {
            // The aggregator matches flushes by number, and upstream need not keep to one.
            let seqnum = flushes.open.as_ref().map_or(event.seqnum(), |(seqnum, _)| *seqnum);
            self.parent_sink_event(self.sink(), flush_event(true, seqnum));
            for side in self.sides() {
                self.parent_sink_event(side.upcast_ref(), flush_event(true, seqnum));
            }
            (flushes.open, flushes.stop) = (Some((seqnum, self.sides())), None);
            flushes.count += 1;
            return true;
        }
        let Some((seqnum, _)) = flushes.open else {
            return self.parent_sink_event(self.sink(), event);
        };
        self.forget_history();
        let reset_time =
            matches!(event.view(), gst::EventView::FlushStop(stop) if stop.resets_time());
        let stop = gst::event::FlushStop::builder(reset_time).seqnum(seqnum).build();
        flushes.stop = Some(stop.clone());
        self.parent_sink_event(self.sink(), stop);
        self.close_flush(&mut flushes);
        true
    }

    /// A flush from the side pad's own source.
    pub(super) fn flush_side(&self, side: &SidePad, start: bool) -> bool {
        let mut flushes = self.flushes.lock();
        // A number of its own keeps it from counting as a flush of the whole element.
        let seqnum = flushes.open.as_ref().map_or_else(gst::Seqnum::next, |(seqnum, _)| *seqnum);
        if start {
            return self.parent_sink_event(side.upcast_ref(), flush_event(true, seqnum));
        }
        if let Some((_, waiting)) = &mut flushes.open {
            waiting.retain(|other| other != side);
        }
        side.feed().arrive_at_flush();
        self.stop_flushing(side, flush_event(false, seqnum));
        true
    }

    fn close_flush(&self, flushes: &mut Flushes) {
        let Some(stop) = flushes.stop.take_if(|_| !flushes.seeking) else { return };
        for side in flushes.open.take().into_iter().flat_map(|(_, waiting)| waiting) {
            // The flush took these from the queue, and the source will not send them again.
            let caps = side.sticky_event::<gst::event::Caps>(0).map(gst::Event::from);
            let segment = side.sticky_event::<gst::event::Segment>(0).map(gst::Event::from);
            caps.iter().chain(&segment).for_each(|event| side.feed().describe(event));
            self.stop_flushing(&side, stop.clone());
            segment.into_iter().for_each(|event| _ = self.side_event(&side, event));
        }
    }

    fn stop_flushing(&self, side: &SidePad, stop: gst::Event) {
        side.feed().flush();
        self.parent_sink_event(side.upcast_ref(), stop);
        if side.feed().is_still()
            || side.pad_flags().contains(gst::PadFlags::EOS)
            || side.looping().is_done()
            || !side.is_linked()
        {
            self.end_side(side);
        }
    }

    /// Adds or removes a side pad, but not while a flush counts on the pads that there are.
    pub(super) fn between_flushes<T>(&self, change: impl FnOnce() -> T) -> T {
        loop {
            let flushes = self.flushes.lock();
            if flushes.open.is_none() || !self.sink().is_active() {
                return change();
            }
            drop(flushes);
            std::thread::sleep(POLL);
        }
    }

    /// A source must not stop for a flush that is only mirrored, or nothing would start it again.
    pub(super) fn queue_side_event(
        &self,
        side: &SidePad,
        event: gst::Event,
    ) -> Result<gst::FlowSuccess, gst::FlowError> {
        loop {
            let before = self.flushes.lock().mark();
            let result = self.parent_sink_event_pre_queue(side.upcast_ref(), event.clone());
            if result != Err(gst::FlowError::Flushing)
                || side.pad_flags().contains(gst::PadFlags::FLUSHING)
            {
                return result;
            }
            match self.flushes.lock().mark() {
                // The pad has kept the event, and the end of the flush will look there.
                None => return Ok(gst::FlowSuccess::Ok),
                now if now == before => return result,
                _ => {}
            }
        }
    }

    /// Queues a buffer by `queue`, waiting out any flush that is only mirrored.
    pub(super) fn chain_side(
        &self,
        side: &SidePad,
        queue: impl Fn() -> Result<gst::FlowSuccess, gst::FlowError>,
    ) -> Result<gst::FlowSuccess, gst::FlowError> {
        loop {
            let before = self.flushes.lock().mark();
            let result = queue();
            let mirrored = || before.is_none() || self.flushes.lock().mark() != before;
            if result != Err(gst::FlowError::Flushing)
                || side.pad_flags().contains(gst::PadFlags::FLUSHING)
                || !mirrored()
            {
                return result;
            }
            std::thread::sleep(POLL);
        }
    }
}

/// Flushes are brief, and what ends a wait (a pad's deactivation, for one) gives no signal.
pub const POLL: Duration = Duration::from_millis(1);

impl Flushes {
    /// Changes with every flush, and is `None` during one.
    fn mark(&self) -> Option<u64> {
        self.open.is_none().then_some(self.count)
    }
}
