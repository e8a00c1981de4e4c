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
        self.follows &= seeks.explains(seqnum);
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

    /// A side input needs every frame from the target on, wherever its own key frames are.
    fn to_event(self, seqnum: Seqnum) -> gst::Event {
        let flags = self.flags & (SeekFlags::FLUSH | SeekFlags::SEGMENT) | SeekFlags::ACCURATE;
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
            follower.moves_by_itself = Some(follower.last_flush >= Some(seqnum));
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
            follower.owed = seek.flushes().then(|| Owed::Check(seek.target()));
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
        let is_new = self.shared.change(|State { main: MainInput { seeks, .. }, .. }| {
            let is_new = !seeks.has(seqnum);
            if is_new {
                seeks.accepted.drain(..seeks.accepted.len().saturating_sub(REMEMBERED));
                seeks.accepted.push_back((seqnum, flags));
                seeks.senders += 1;
            }
            is_new
        });
        if !is_new {
            gst::debug!(CAT, imp = self, "another sink has sent seek {seqnum:?} already");
            return true;
        }
        let is_holding = flags.contains(SeekFlags::SEGMENT) && self.hold_segment_done(seqnum);
        let accepted = sink.push_event(event.clone());
        gst::debug!(CAT, imp = self, "accepted by sink: {accepted}, for {event:?}");
        let mut seek = Seek { rate, flags, start: (start_type, start), stop: (stop_type, stop) };
        if accepted {
            seek = self.fitted_to_sink(seek);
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
        // After a refusal there is no end to report, unless an earlier segment is still playing.
        if is_holding && (accepted || self.shared.lock().main.position.is_in_segment_seek()) {
            let end = if rate > 0.0 { seek.stop.1 } else { seek.start.1 };
            let done = gst::message::SegmentDone::builder(end).seqnum(seqnum);
            let _ = self.obj().post_message(done.src(&*self.obj()).build());
        }
        accepted
    }

    /// A bin reports the end of a segment when all that started one have ended it. The source of `sink`
    /// may be done before a side input's has started, which would be reported twice. So the element
    /// counts as one of them while the seek goes round. Returns whether there is need.
    fn hold_segment_done(&self, seqnum: Seqnum) -> bool {
        let start = gst::message::SegmentStart::builder(ClockTime::NONE).seqnum(seqnum);
        let has_clips = self.shared.lock().sides.iter().any(|side| !side.timeline.is_still());
        has_clips && self.obj().post_message(start.src(&*self.obj()).build()).is_ok()
    }

    /// For what cannot be put right after `sink` has landed.
    fn fitted_to_sink(&self, mut seek: Seek) -> Seek {
        if seek.start.1.format() != gst::Format::Time {
            return seek;
        }
        let is_looping = seek.flags.contains(SeekFlags::SEGMENT);
        let mut segment = gst::query::Segment::new(gst::Format::Time);
        // A second seek must flush, and would have the bin report the end of a segment twice.
        if seek.flags.contains(SeekFlags::KEY_UNIT)
            && (is_looping || !seek.flushes())
            && self.sink().peer_query(&mut segment)
            && let Some(landed) = time_of((SeekType::Set, segment.result().1))
        {
            seek.start = (SeekType::Set, Some(landed).into());
        }
        // A bin reports the end of a segment once all sources have, so a longer one must stop too.
        if is_looping && time_of(seek.stop).is_none() {
            let end = self.sink().peer_query_duration::<ClockTime>();
            if let Some(end) = end.filter(|&end| Some(end) > time_of(seek.start)) {
                seek.stop = (SeekType::Set, Some(end).into());
            }
        }
        seek
    }

    /// Sends a seek that [`State::owed_seek`] asked for.
    pub(super) fn send_owed_seek(&self, pad: &SidePad, seek: Seek) {
        self.shared.change(|state| {
            state.main.seeks.senders += 1;
            state.side(pad).into_iter().for_each(|(side, _)| side.follower.owed = None);
        });
        // A demuxer would ignore a number that it has seen.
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
        let accepted = !is_past_the_end && pad.push_event(seek.to_event(seqnum));
        let mut seeking = gst::query::Seeking::new(gst::Format::Time);
        let is_seekable = accepted || pad.peer_query(&mut seeking) && seeking.result().0;
        gst::debug!(CAT, obj = pad, "accepted: {accepted}, seekable: {is_seekable}, for {seek:?}");
        self.shared.change(|state| {
            let Ok((SideInput { follower, .. }, main)) = state.side(pad) else { return };
            follower.follows = is_seekable;
            if !accepted {
                follower
                    .refused
                    .retain(|&seek| main.seeks.compare(Some(seek), main.position.seqnum).is_ge());
                follower.refused.push(seqnum);
                follower.owed = None;
            }
        });
    }
}
