//! The state of one side input: its timeline of frames, and its part in seeks.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, Seqnum};

use super::CAT;
use super::epochs::{Landing, Seek, Seeks};
use super::job::SideFrame;
use super::main_input::MainInput;
use super::side_pad::SidePad;
use super::time::Position;
use super::timeline::{Request, Role, Shown, Timeline};
use crate::video::Format;

pub struct SideInput {
    pub pad: SidePad,
    pub role: Role,
    pub position: Position,
    pub timeline: Timeline<SideFrame>,
    pub follower: Follower,
    pub is_live: bool,
    /// Whether its decoder may leave out frames that repeat the one before, even at the end.
    omits_repeats: bool,
    pub format: Option<Arc<Format>>,
    /// Where the frames in the timeline began.
    landing: Option<Landing>,
}

impl SideInput {
    pub fn new(pad: SidePad, role: Role) -> Self {
        let (position, follower) = Default::default();
        let timeline = Timeline::new(role);
        Self {
            pad,
            role,
            position,
            timeline,
            follower,
            is_live: false,
            omits_repeats: false,
            format: None,
            landing: None,
        }
    }

    /// Compares the epoch of what it sends now with the epoch of `sink`.
    pub fn epoch(&self, main: &MainInput) -> Ordering {
        match self.follower.follows {
            true => main.seeks.compare(self.position.seqnum, main.position.seqnum),
            false => Ordering::Equal,
        }
    }

    /// Whether no frame of `sink` will want what it sends now.
    pub fn is_spent(&self, main: &MainInput) -> bool {
        let epoch_is_over = match self.epoch(main) {
            Ordering::Less => true,
            Ordering::Equal => self.follower.follows && main.position.segment_done,
            Ordering::Greater => false,
        };
        main.position.eos || epoch_is_over
    }

    /// Whether its source should wait. One frame ahead is enough to know when the current one ends.
    pub fn is_full(&self, main: &MainInput) -> bool {
        // A source that is ahead leaves the cores to the effect, and then runs beside the source of
        // `sink`, when they would be idle.
        let gives_way = main.is_processing && !main.latency.is_live;
        self.timeline.ahead() + usize::from(gives_way) > 1
    }

    /// Whether it will send nothing more for the present segment of `sink`.
    fn has_ended(&self, main: &MainInput) -> bool {
        self.position.eos
            || match self.epoch(main) {
                Ordering::Less => self.follower.has_refused(main),
                Ordering::Equal => self.position.segment_done,
                Ordering::Greater => true,
            }
    }

    /// Empties the timeline if its frames answer another seek than `seqnum` does.
    fn enter_epoch(&mut self, main: &MainInput, seqnum: Option<gst::Seqnum>) {
        let is_other = |landing: &mut Landing| main.seeks.compare(landing.seqnum, seqnum).is_ne();
        if self.follower.follows && self.landing.take_if(is_other).is_some() {
            gst::debug!(CAT, obj = self.pad, "dropping the frames of the last segment");
            self.timeline.clear();
        }
    }

    /// A running time of `sink` as one of this input's. After a seek they may differ.
    fn own_time(&mut self, main: &MainInput, time: i64) -> i64 {
        self.enter_epoch(main, main.position.seqnum);
        let origins = self.landing.as_ref().zip(main.landing.as_ref());
        let shift = origins.and_then(|(own, main)| Some(own.origin? - main.origin?));
        time + shift.filter(|_| self.follower.follows).unwrap_or(0)
    }

    pub fn at(&mut self, main: &MainInput, request: Request) -> Poll<Shown<SideFrame>> {
        let (time, ended) = (self.own_time(main, request.time), self.has_ended(main));
        let overdue = request.overdue || self.role == Role::Camera && main.latency.sink_is_live;
        self.timeline.at(Request { time, ended, overdue, live_source: self.is_live, ..request })
    }

    /// Lets it move on to a running time of `sink`, with no frame to pair there.
    pub fn advance(&mut self, main: &MainInput, time: i64) {
        let time = self.own_time(main, time);
        self.timeline.advance(time);
    }

    /// Returns the frame that it has queued.
    pub fn push(&mut self, main: &MainInput, arrival: Arrival) -> Option<SideFrame> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        self.enter_epoch(main, self.position.seqnum);
        if self.landing.is_none() {
            self.landing = Some(Landing::new(&self.position, self.pad.upcast_ref()));
            // Times that were asked for before this landing were not aligned to it.
            if self.follower.follows {
                self.timeline.restart();
            }
        }
        let frame = arrival.buffer.zip(self.format.clone()).map(|(buffer, format)| SideFrame {
            buffer,
            format,
            serial: SERIAL.fetch_add(1, Relaxed),
            coverage: Arc::default(),
        });
        let span = self.position.span(arrival.pts, arrival.duration);
        self.timeline.push(frame.clone(), span, self.position.is_reversed());
        frame
    }

    pub fn follow(&mut self, main: &MainInput, event: &gst::Event) {
        let before = (self.position.stream.clone(), self.position.eos);
        self.position.follow(event);
        match event.view() {
            gst::EventView::StreamStart(_) if before != (self.position.stream.clone(), false) => {
                self.timeline.begin();
                self.omits_repeats = false;
            }
            gst::EventView::FlushStop(_) => {
                self.follower.note_flush(&main.seeks, event.seqnum());
                self.timeline.clear();
                self.landing = None;
            }
            gst::EventView::Eos(_) => self.timeline.finish(),
            gst::EventView::Tag(tags) => {
                // The decoder of QuickTime Animation omits repeated frames in newer releases of
                // GStreamer.
                let codec = tags.tag().get::<gst::tags::VideoCodec>();
                self.omits_repeats |=
                    codec.is_some_and(|name| name.get().to_lowercase().contains("run-length"));
            }
            _ => {}
        }
        let has_ended = matches!(event.type_(), gst::EventType::Eos | gst::EventType::SegmentDone);
        if let Some(stop) = self.position.stop().filter(|_| has_ended && self.omits_repeats) {
            self.timeline.prolong(stop);
        }
    }
}

/// A frame, or a gap if it has no buffer.
pub struct Arrival {
    pub buffer: Option<gst::Buffer>,
    pub pts: Option<ClockTime>,
    pub duration: Option<ClockTime>,
}

/// How a side input takes part in seeks.
#[derive(Default)]
pub struct Follower {
    /// Whether it is aligned with `sink` by stream time, and not by running time.
    pub follows: bool,
    /// The epochs that it could not go to, so that it has nothing to show there.
    pub refused: Vec<Seqnum>,
    pub last_sent: Option<Seqnum>,
    pub last_flush: Option<Seqnum>,
    /// Whether seeks reach its source another way, as when it shares that source with `sink`.
    pub moves_by_itself: Option<bool>,
    pub pending: Option<PendingSeek>,
}

/// What remains to be done for a side input once it is known where `sink` has landed.
#[derive(Clone, Copy)]
pub enum PendingSeek {
    /// The seek could not be sent at once.
    Send,
    /// The seek was sent for this stream time, and must be repeated if `sink` lands earlier.
    Check(Option<ClockTime>),
}

impl Follower {
    /// For a pad that should have been there for the seeks so far.
    pub fn late(seeks: &Seeks) -> Self {
        Self { pending: seeks.accepted.back().map(|_| PendingSeek::Send), ..Self::default() }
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

impl SideInput {
    /// Whether to send it the seek now. If not, it has moved already, does not need to, or is sent
    /// one later.
    pub fn needs_seek(&mut self, main: &MainInput, seek: &Seek, seqnum: Seqnum) -> bool {
        let follower = &mut self.follower;
        if seek.flushes() {
            // A pending seek of ours may have flushed the pad after this seek was made, so that
            // flush does not count.
            let by_others = follower.last_flush.filter(|&flush| Some(flush) != follower.last_sent);
            follower.moves_by_itself = Some(by_others >= Some(seqnum));
        }
        let same_group =
            self.position.group().is_some_and(|own| Some(own) == main.position.group());
        follower.pending = None;
        let reason = if follower.moves_by_itself.unwrap_or(same_group) {
            follower.follows = true;
            "it has the seek by another way"
        } else if self.timeline.is_still() {
            follower.follows = false;
            "it is a still"
        } else if self.timeline.is_starting() && !follower.follows {
            follower.pending = Some(PendingSeek::Send);
            "it may be a still"
        } else if self.position.eos && !seek.flushes() {
            follower.pending = Some(PendingSeek::Send);
            "only a flush can undo its end"
        } else {
            let may_land_early = seek.flags.intersects(SeekFlags::FLUSH | SeekFlags::KEY_UNIT);
            follower.pending = may_land_early.then(|| PendingSeek::Check(seek.target()));
            // Its source may be blocked here with frames of the last epoch, which the seek waits for.
            follower.follows |= !seek.flushes();
            return true;
        };
        gst::debug!(CAT, obj = self.pad, "not seeking it now, since {reason}");
        false
    }

    /// Whether pairing must wait to learn if this input is a still or needs a seek.
    pub fn is_undecided(&self, main: &MainInput) -> bool {
        self.follower.pending.is_some() && main.reached().is_some() && self.may_be_still()
    }

    pub fn may_be_still(&self) -> bool {
        let is_open = !(self.position.eos || self.follower.follows);
        is_open && self.timeline.is_starting()
    }
}
