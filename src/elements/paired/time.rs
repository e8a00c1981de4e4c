//! From timestamps and segments to signed nanoseconds of running time.

use gst::prelude::*;
use gst::{ClockTime, FormattedSegment};

use super::timeline::Span;

/// Times are kept within this, so that a few of them can be added. It is 36 years.
const LIMIT: i64 = i64::MAX / 8;

pub fn nanoseconds(time: u64) -> i64 {
    time.min(LIMIT as u64) as i64
}

fn running_time(segment: &FormattedSegment<ClockTime>, position: ClockTime) -> Option<i64> {
    Some(i64::try_from(segment.to_running_time_full(position)?).ok()?.clamp(-LIMIT, LIMIT))
}

/// Where a pad's stream is.
#[derive(Default)]
pub struct Position {
    pub segment: Option<FormattedSegment<ClockTime>>,
    /// The newest on its flushes and segments, which tells the seek that it answers.
    pub seqnum: Option<gst::Seqnum>,
    pub segment_done: bool,
    pub eos: bool,
    pub flushing: bool,
    /// The ids of its stream and of that stream's group.
    pub stream: Option<(glib::GString, Option<gst::GroupId>)>,
}

impl Position {
    pub fn follow(&mut self, event: &gst::Event) {
        use gst::EventView::*;
        match event.view() {
            FlushStart(_) => return self.flushing = true,
            Eos(_) => return self.eos = true,
            StreamStart(start) => {
                self.stream = Some((start.stream_id().into(), start.group_id()));
                return (self.eos, self.segment_done) = (false, false);
            }
            FlushStop(_) => (self.flushing, self.eos, self.segment_done) = (false, false, false),
            Segment(new) => {
                (self.segment, self.segment_done) = (new.segment().downcast_ref().cloned(), false)
            }
            SegmentDone(_) => self.segment_done = true,
            _ => return,
        }
        self.seqnum = self.seqnum.max(Some(event.seqnum()));
    }

    pub fn group(&self) -> Option<gst::GroupId> {
        self.stream.as_ref()?.1
    }

    pub fn is_reversed(&self) -> bool {
        self.segment.as_ref().is_some_and(|segment| segment.rate() < 0.0)
    }

    /// The running time at which a segment that plays forwards stops.
    pub fn stop(&self) -> Option<i64> {
        let segment = self.segment.as_ref().filter(|_| !self.is_reversed())?;
        running_time(segment, segment.stop()?)
    }

    pub fn span(&self, pts: Option<ClockTime>, duration: Option<ClockTime>) -> Option<Span> {
        let segment = self.segment.as_ref()?;
        let first = running_time(segment, pts?)?;
        let duration = duration.filter(|duration| !duration.is_zero());
        Some(
            match duration.and_then(|duration| running_time(segment, pts?.checked_add(duration)?)) {
                // Played backwards, a frame starts at its end.
                Some(last) => Span { start: first.min(last), end: Some(first.max(last)) },
                None => Span { start: first, end: None },
            },
        )
    }
}

/// Where play begins in a segment, as a position.
fn leading_edge(segment: &FormattedSegment<ClockTime>) -> Option<ClockTime> {
    if segment.rate() > 0.0 { segment.start() } else { segment.stop() }
}

/// The running time at which a segment's stream time is zero, or would be. Two streams are in step
/// if their running times are counted from there. Offsets set on `pad` or its peer stay in force.
pub fn origin(segment: &FormattedSegment<ClockTime>, pad: &gst::Pad) -> Option<i64> {
    let edge = leading_edge(segment)?;
    let stream_time = nanoseconds(segment.to_stream_time(edge)?.nseconds());
    let elapsed = stream_time as f64 / (segment.rate() * segment.applied_rate());
    let offsets = pad.offset().saturating_add(pad.peer().map_or(0, |peer| peer.offset()));
    let origin = running_time(segment, edge)?.saturating_sub(elapsed as i64);
    Some(origin.saturating_sub(offsets).clamp(-LIMIT, LIMIT))
}
