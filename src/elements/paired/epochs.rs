//! Tells which seek a pad's frames belong to.
//!
//! Each seek starts an *epoch*. Sequence numbers only grow, so the number on a pad's segment tells
//! which epoch its frames are in. A side input's frames are dropped while it is in an earlier epoch
//! than `sink`, and wait while it is in a later one. Within an epoch, the two are aligned by stream
//! time, so neither where they landed nor how long their earlier epochs were matters.

use std::cmp::Ordering;
use std::collections::VecDeque;

use gst::{ClockTime, FormattedSegment, SeekFlags, SeekType, Seqnum};

use super::time::{Position, origin};

/// Far more seeks than can be on their way at once.
const MAX_REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Seeks {
    /// The seeks that the source of `sink` has accepted, or is being asked to accept.
    pub accepted: VecDeque<(Seqnum, SeekFlags)>,
    /// How many threads are sending a seek now.
    pub senders: usize,
    /// Whether the bin counts the element among those that have started a segment.
    pub has_started_segment: bool,
}

impl Seeks {
    fn epoch(&self, seqnum: Option<Seqnum>) -> Option<Seqnum> {
        self.accepted.iter().map(|&(seek, _)| seek).filter(|&seek| Some(seek) <= seqnum).max()
    }

    /// Orders two sequence numbers by their epochs.
    pub fn compare(&self, this: Option<Seqnum>, that: Option<Seqnum>) -> Ordering {
        self.epoch(this).cmp(&self.epoch(that))
    }

    fn has(&self, seqnum: Seqnum) -> bool {
        self.accepted.iter().any(|&(seek, _)| seek == seqnum)
    }

    /// Returns false for a seek that has been here before.
    pub fn begin(&mut self, seqnum: Seqnum, flags: SeekFlags) -> bool {
        if self.has(seqnum) {
            return false;
        }
        self.accepted.drain(..self.accepted.len().saturating_sub(MAX_REMEMBERED));
        self.accepted.push_back((seqnum, flags));
        self.senders += 1;
        true
    }

    /// Whether a flush comes from a seek that went through this element. Any other flush ends the
    /// alignment by stream time.
    pub fn explains(&self, seqnum: Seqnum) -> bool {
        self.senders > 0 || self.has(seqnum)
    }
}

/// The first segment of an epoch on a pad.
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
    pub fn seek(&self, flags: SeekFlags) -> Option<Seek> {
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

#[derive(Clone, Copy, Debug)]
pub struct Seek {
    pub rate: f64,
    pub flags: SeekFlags,
    pub start: (SeekType, gst::GenericFormattedValue),
    pub stop: (SeekType, gst::GenericFormattedValue),
}

impl Seek {
    pub fn flushes(&self) -> bool {
        self.flags.contains(SeekFlags::FLUSH)
    }

    /// The stream time at which play begins, if the seek names it.
    pub fn target(&self) -> Option<ClockTime> {
        time_of(if self.rate > 0.0 { self.start } else { self.stop })
    }

    /// The event for a side input, which needs every frame from the target on.
    pub fn to_event(self, epoch: Seqnum) -> gst::Event {
        let mut flags = self.flags & (SeekFlags::FLUSH | SeekFlags::SEGMENT) | SeekFlags::ACCURATE;
        // A decoder would drop the frame that holds at the target, if its duration falls short.
        if self.flushes() && self.rate > 0.0 {
            flags |= SeekFlags::KEY_UNIT | SeekFlags::SNAP_BEFORE;
        }
        // A demuxer ignores a sequence number that it has seen, from here or from another branch. A
        // flushing seek must not be ignored, so it gets a new one.
        let seqnum = if self.flushes() { Seqnum::next() } else { epoch };
        let Self { rate, start, stop, .. } = self;
        gst::event::Seek::builder(rate, flags, start.0, start.1, stop.0, stop.1)
            .seqnum(seqnum)
            .build()
    }
}

pub fn time_of(bound: (SeekType, gst::GenericFormattedValue)) -> Option<ClockTime> {
    match bound {
        (SeekType::Set, gst::GenericFormattedValue::Time(time)) => time,
        _ => None,
    }
}
