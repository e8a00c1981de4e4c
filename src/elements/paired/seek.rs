//! Keeps the side inputs at the stream time of `sink` through seeks and loops.
//!
//! Each seek starts a *turn*. Sequence numbers only grow, so the number on a pad's segment tells
//! which turn its frames belong to. A side input's frames are dropped while it is in an earlier
//! turn than `sink`, and wait while it is in a later one. Within a turn, the two are aligned by
//! stream time, so neither where they landed nor how long their earlier turns were matters.

use std::cmp::Ordering;
use std::collections::VecDeque;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{ClockTime, FormattedSegment, SeekFlags, SeekType, Seqnum};

use super::CAT;
use super::imp::Paired;
use super::side::SideInput;
use super::side_pad::SidePad;
use super::state::{MainInput, State};
use super::time::{Position, origin};

/// Far more seeks than can be on their way at once.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Seeks {
    /// Those that `sink` has accepted, or is being asked to.
    accepted: VecDeque<(Seqnum, SeekFlags)>,
    /// How many threads are sending one.
    senders: usize,
    /// Whether the bin counts the element among those that have started a segment.
    has_started_segment: bool,
}

impl Seeks {
    fn turn(&self, seqnum: Option<Seqnum>) -> Option<Seqnum> {
        self.accepted.iter().map(|&(seek, _)| seek).filter(|&seek| Some(seek) <= seqnum).max()
    }

    /// Orders two sequence numbers by their turns.
    pub fn compare(&self, this: Option<Seqnum>, that: Option<Seqnum>) -> Ordering {
        self.turn(this).cmp(&self.turn(that))
    }

    fn has(&self, seqnum: Seqnum) -> bool {
        self.accepted.iter().any(|&(seek, _)| seek == seqnum)
    }

    /// Returns false for a seek that has been here before.
    fn begin(&mut self, seqnum: Seqnum, flags: SeekFlags) -> bool {
        if self.has(seqnum) {
            return false;
        }
        self.accepted.drain(..self.accepted.len().saturating_sub(REMEMBERED));
        self.accepted.push_back((seqnum, flags));
        self.senders += 1;
        true
    }

    /// Call for a flush. One that no seek of ours explains ends the alignment by stream time.
    pub fn explains(&self, seqnum: Seqnum) -> bool {
        self.senders > 0 || self.has(seqnum)
    }
}

impl MainInput {
    /// The flags of the last seek, if `sink` has reached it.
    fn reached(&self) -> Option<SeekFlags> {
        let &(seek, flags) = self.seeks.accepted.back()?;
        (self.position.seqnum >= Some(seek)).then_some(flags)
    }

    /// Whether `sink` has landed while the seek is still going round the side inputs.
    pub fn is_seeking(&self) -> bool {
        self.seeks.senders > 0 && self.reached().is_some()
    }
}

/// The first segment of a turn on a pad.
pub struct Landing {
    pub seqnum: Option<Seqnum>,
    pub origin: Option<i64>,
    segment: Option<FormattedSegment<ClockTime>>,
}

impl Landing {
    pub fn new(position: &Position, pad: &gst::Pad) -> Self {
        let origin = position.segment.as_ref().and_then(|segment| origin(segment, pad));
        Self { seqnum: position.seqnum, origin, segment: position.segment.clone() }
    }

    /// A flushing seek to the same stream times.
    fn seek(&self, flags: SeekFlags) -> Option<Seek> {
        let segment = self.segment.as_ref()?;
        let [first, last] = [segment.start(), segment.stop()].map(|at| segment.to_stream_time(at));
        let (start, stop) =
            if segment.applied_rate() < 0.0 { (last, first) } else { (first, last) };
        Some(Seek {
            rate: segment.rate() * segment.applied_rate(),
            flags: SeekFlags::FLUSH | flags & SeekFlags::SEGMENT,
            start: (SeekType::Set, start.or(Some(ClockTime::ZERO)).into()),
            stop: (SeekType::Set, stop.into()),
        })
    }
}

/// How a side input takes part in seeks.
#[derive(Default)]
pub struct Follower {
    /// Whether it is aligned with `sink` by stream time, and not by running time.
    pub follows: bool,
    /// The turns that it could not go to, so that it has nothing to show there.
    refused: Vec<Seqnum>,
    last_sent: Option<Seqnum>,
    last_flush: Option<Seqnum>,
    /// Whether seeks reach its source another way, as when it shares that source with `sink`.
    moves_by_itself: Option<bool>,
    owed: Option<Owed>,
}

/// What must be seen to once `sink` has landed.
#[derive(Clone, Copy)]
enum Owed {
    /// The seek could not be sent at once.
    Seek,
    /// It was sent for this stream time, if any is known, and `sink` may land before that.
    Check(Option<ClockTime>),
}

impl Follower {
    /// For a pad that should have been there for the seeks so far.
    pub fn late(seeks: &Seeks) -> Self {
        Self { owed: seeks.accepted.back().map(|_| Owed::Seek), ..Self::default() }
    }

    pub fn note_flush(&mut self, seeks: &Seeks, seqnum: Seqnum) {
        self.last_flush = Some(seqnum);
        self.follows &= seeks.explains(seqnum) || self.last_sent == Some(seqnum);
    }

    pub fn has_refused(&self, main: &MainInput) -> bool {
        self.refused
            .iter()
            .any(|&seek| main.seeks.compare(Some(seek), main.position.seqnum).is_eq())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Seek {
    rate: f64,
    flags: SeekFlags,
    start: (SeekType, gst::GenericFormattedValue),
    stop: (SeekType, gst::GenericFormattedValue),
}

impl Seek {
    fn flushes(&self) -> bool {
        self.flags.contains(SeekFlags::FLUSH)
    }

    /// The stream time at which play begins, if the seek names it.
    fn target(&self) -> Option<ClockTime> {
        time_of(if self.rate > 0.0 { self.start } else { self.stop })
    }

    /// For a side input, which needs every frame from the target on.
    fn to_event(self, turn: Seqnum) -> gst::Event {
        let mut flags = self.flags & (SeekFlags::FLUSH | SeekFlags::SEGMENT) | SeekFlags::ACCURATE;
        // A decoder would drop the frame that holds at the target, if its duration falls short.
        if self.flushes() && self.rate > 0.0 {
            flags |= SeekFlags::KEY_UNIT | SeekFlags::SNAP_BEFORE;
        }
        // A demuxer ignores a number that it has seen, which must not befall a second flushing seek,
        // from here or from another branch.
        let seqnum = if self.flushes() { Seqnum::next() } else { turn };
        let Self { rate, start, stop, .. } = self;
        gst::event::Seek::builder(rate, flags, start.0, start.1, stop.0, stop.1)
            .seqnum(seqnum)
            .build()
    }
}

fn time_of(bound: (SeekType, gst::GenericFormattedValue)) -> Option<ClockTime> {
    match bound {
        (SeekType::Set, gst::GenericFormattedValue::Time(time)) => time,
        _ => None,
    }
}

impl SideInput {
    /// Whether to send it a seek now. If not, it has moved already, need not, or will later.
    fn wants(&mut self, main: &MainInput, seek: &Seek, seqnum: Seqnum) -> bool {
        let follower = &mut self.follower;
        if seek.flushes() {
            // What was owed for the seek before may have been sent after this one was made.
            let by_others = follower.last_flush.filter(|&flush| Some(flush) != follower.last_sent);
            follower.moves_by_itself = Some(by_others >= Some(seqnum));
        }
        let same_group =
            self.position.group().is_some_and(|own| Some(own) == main.position.group());
        follower.owed = None;
        let reason = if follower.moves_by_itself.unwrap_or(same_group) {
            follower.follows = true;
            "it has the seek by another way"
        } else if self.timeline.is_still() {
            follower.follows = false;
            "it is a still"
        } else if self.timeline.is_starting() && !follower.follows {
            follower.owed = Some(Owed::Seek);
            "it may be a still"
        } else if self.position.eos && !seek.flushes() {
            follower.owed = Some(Owed::Seek);
            "only a flush can undo its end"
        } else {
            let may_land_early = seek.flags.intersects(SeekFlags::FLUSH | SeekFlags::KEY_UNIT);
            follower.owed = may_land_early.then(|| Owed::Check(seek.target()));
            // Its source may be blocked here with frames of the last turn, which the seek waits for.
            follower.follows |= !seek.flushes();
            return true;
        };
        gst::debug!(CAT, obj = self.pad, "not seeking it now, since {reason}");
        false
    }

    /// Whether pairing must wait to learn if this input is a still or needs a seek.
    pub fn is_undecided(&self, main: &MainInput) -> bool {
        self.follower.owed.is_some() && main.reached().is_some() && self.may_be_still()
    }

    fn may_be_still(&self) -> bool {
        let is_open = !(self.position.eos || self.follower.follows);
        is_open && self.timeline.is_starting()
    }
}

impl State {
    /// The last seek and where its segment ends, once, when no side input is owed a part in it.
    fn finished_segment(&mut self) -> Option<(Seqnum, Option<ClockTime>)> {
        let flags = self.main.reached().filter(|_| self.main.seeks.senders == 0)?;
        let is_over = self.main.position.segment_done || self.main.position.eos;
        let is_owing = self.owed_seek().is_some()
            || self.sides.iter().any(|side| side.is_undecided(&self.main));
        let is_settled = is_over || self.main.landing.is_some() && !is_owing;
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
    pub fn owed_seek(&mut self) -> Option<(SidePad, Seek)> {
        let flags = self.main.reached().filter(|_| self.main.seeks.senders == 0)?;
        let seek = self.main.landing.as_ref()?.seek(flags)?;
        let is_needed = |side: &&mut SideInput| match side.follower.owed {
            None => false,
            Some(Owed::Seek) => !side.may_be_still() && !side.timeline.is_still(),
            Some(Owed::Check(asked)) => match asked.zip(seek.target()) {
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
                let wants = |state: &mut State| {
                    state.side(&pad).is_ok_and(|(side, main)| side.wants(main, &seek, seqnum))
                };
                if self.shared.change(wants) {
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

    /// The source of `sink` may end a short segment before a side input's has started it, and the
    /// bin would report both ends. So the element counts as a source until all have been sought.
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

    /// Sends a seek that [`State::owed_seek`] asked for.
    pub(super) fn send_owed_seek(&self, pad: &SidePad, seek: Seek) {
        self.shared.change(|state| {
            state.main.seeks.senders += 1;
            state.side(pad).into_iter().for_each(|(side, _)| side.follower.owed = None);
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
