//! Sends seeks on to the side inputs, which keeps them at the stream time of `sink`.

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType, Seqnum};

use super::CAT;
use super::epochs::{Seek, time_of};
use super::imp::Paired;
use super::main_input::MainInput;
use super::side_input::{PendingSeek, SideInput};
use super::side_pad::SidePad;
use super::state::State;

impl State {
    /// The last seek and the end of its segment. It is returned once, when no side input has a seek
    /// pending.
    fn finished_segment(&mut self) -> Option<(Seqnum, Option<ClockTime>)> {
        let flags = self.main.reached().filter(|_| self.main.seeks.senders == 0)?;
        let is_over = self.main.position.segment_done || self.main.position.eos;
        let is_pending = self.pending_seek().is_some()
            || self.sides.iter().any(|side| side.is_undecided(&self.main));
        let is_settled = is_over || self.main.landing.is_some() && !is_pending;
        let MainInput { seeks, landing, .. } = &mut self.main;
        if !(flags.contains(SeekFlags::SEGMENT)
            && is_settled
            && std::mem::take(&mut seeks.has_started_segment))
        {
            return None;
        }
        let seek = landing.as_ref().and_then(|landing| landing.seek(flags));
        let end =
            seek.and_then(|seek| time_of(if seek.rate > 0.0 { seek.stop } else { seek.start }));
        Some((seeks.accepted.back()?.0, end))
    }

    /// A seek that a side input needs, now that it is known where `sink` has landed.
    pub fn pending_seek(&mut self) -> Option<(SidePad, Seek)> {
        let flags = self.main.reached().filter(|_| self.main.seeks.senders == 0)?;
        let seek = self.main.landing.as_ref()?.seek(flags)?;
        let is_needed = |side: &&mut SideInput| match side.follower.pending {
            None => false,
            Some(PendingSeek::Send) => !side.may_be_still() && !side.timeline.is_still(),
            Some(PendingSeek::Check(asked)) => match asked.zip(seek.target()) {
                Some((asked, landed)) => landed != asked && (landed < asked) == (seek.rate > 0.0),
                None => true,
            },
        };
        self.sides.iter_mut().find(is_needed).map(|side| (side.pad.clone(), seek))
    }
}

impl Paired {
    pub(super) fn seek(&self, event: &gst::Event, parsed: &gst::event::Seek) -> bool {
        let (rate, flags, start_type, start, stop_type, stop) = parsed.get();
        let (seqnum, sink) = (event.seqnum(), self.sink());
        if flags.contains(SeekFlags::INSTANT_RATE_CHANGE) {
            gst::debug!(CAT, imp = self, "a change of rate alone moves no side input");
            return sink.push_event(event.clone());
        }
        if !self.shared.change(|state| state.main.seeks.begin(seqnum, flags)) {
            gst::debug!(CAT, imp = self, "another sink has sent seek {seqnum:?} already");
            return true;
        }
        if flags.contains(SeekFlags::SEGMENT) {
            self.start_segment(seqnum);
        }
        let accepted = sink.push_event(event.clone());
        gst::debug!(CAT, imp = self, "accepted by sink: {accepted}, for {event:?}");
        let mut seek = Seek { rate, flags, start: (start_type, start), stop: (stop_type, stop) };
        if accepted {
            seek.stop = self.segment_stop(&seek).unwrap_or(seek.stop);
            for pad in self.side_pads() {
                let needs_seek = |state: &mut State| {
                    state.side(&pad).is_ok_and(|(side, main)| side.needs_seek(main, &seek, seqnum))
                };
                if self.shared.change(needs_seek) {
                    self.send_seek(&pad, seek, seqnum);
                }
            }
        }
        self.shared.change(|State { main: MainInput { seeks, .. }, .. }| {
            seeks.accepted.retain(|&(seek, _)| accepted || seek != seqnum);
            seeks.senders = seeks.senders.saturating_sub(1);
        });
        self.finish_segment();
        accepted
    }

    /// A bin reports the end of a segment once all sources have, so a longer one must stop too.
    fn segment_stop(&self, seek: &Seek) -> Option<(SeekType, gst::GenericFormattedValue)> {
        let is_open = seek.flags.contains(SeekFlags::SEGMENT)
            && seek.start.1.format() == gst::Format::Time
            && time_of(seek.stop).is_none();
        let end = is_open.then(|| self.sink().peer_query_duration::<ClockTime>()).flatten();
        (end > time_of(seek.start)).then(|| (SeekType::Set, end.into()))
    }

    /// The source of `sink` may end a short segment before a side input's source has started it,
    /// and the bin would then report two ends. So the element posts SEGMENT_START itself, and holds
    /// the segment open until every input has its seek.
    fn start_segment(&self, seqnum: Seqnum) {
        let is_needed = self.shared.change(|State { main, sides, .. }| {
            main.seeks.has_started_segment |= sides.iter().any(|side| !side.timeline.is_still());
            main.seeks.has_started_segment
        });
        if is_needed {
            let start = gst::message::SegmentStart::builder(ClockTime::NONE).seqnum(seqnum);
            let _ = self.obj().post_message(start.src(&*self.obj()).build());
        }
    }

    /// Ends what `start_segment` began, if the time has come.
    pub(super) fn finish_segment(&self) {
        let Some((seqnum, end)) = self.shared.lock().finished_segment() else { return };
        gst::debug!(CAT, imp = self, "the sources alone now decide when the segment is done");
        let done = gst::message::SegmentDone::builder(end).seqnum(seqnum);
        let _ = self.obj().post_message(done.src(&*self.obj()).build());
    }

    /// Sends a seek that [`State::pending_seek`] asked for.
    pub(super) fn send_pending_seek(&self, pad: &SidePad, seek: Seek) {
        self.shared.change(|state| {
            state.main.seeks.senders += 1;
            state.side(pad).into_iter().for_each(|(side, _)| side.follower.pending = None);
        });
        self.send_seek(pad, seek, Seqnum::next());
        self.shared.change(|State { main: MainInput { seeks, .. }, .. }| {
            seeks.senders = seeks.senders.saturating_sub(1);
        });
    }

    fn send_seek(&self, pad: &SidePad, seek: Seek, seqnum: Seqnum) {
        // An empty segment with no flush would leave the queue in decodebin blocked for good.
        let is_past_the_end = !seek.flushes()
            && pad
                .peer_query_duration::<ClockTime>()
                .is_some_and(|end| Some(end) <= time_of(seek.start));
        let event = seek.to_event(seqnum);
        let sent = event.seqnum();
        let accepted = !is_past_the_end && pad.push_event(event);
        let mut seeking = gst::query::Seeking::new(gst::Format::Time);
        let is_seekable = accepted || pad.peer_query(&mut seeking) && seeking.result().0;
        gst::debug!(CAT, obj = pad, "accepted: {accepted}, seekable: {is_seekable}, for {seek:?}");
        self.shared.change(|state| {
            let Ok((SideInput { follower, .. }, main)) = state.side(pad) else { return };
            (follower.follows, follower.last_sent) = (is_seekable, Some(sent));
            if !accepted {
                follower
                    .refused
                    .retain(|&seek| main.seeks.compare(Some(seek), main.position.seqnum).is_ge());
                follower.refused.push(seqnum);
            }
        });
    }
}
