//! One side input's timeline: which of its frames shows at a given running time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;

use gst_base::AggregatorPad;
use gst_base::prelude::*;

use crate::video::Format;

/// Matroska and others round timestamps to the millisecond.
const ROUNDING: i64 = 1_000_000;

/// A buffer's running time in nanoseconds, which is negative before its segment.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: i64,
    pub end: Option<i64>,
}

impl Span {
    pub fn of(buffer: &gst::BufferRef, segment: &gst::Segment) -> Option<Self> {
        let segment = segment.downcast_ref::<gst::ClockTime>()?;
        let running =
            |time: gst::ClockTime| i64::try_from(segment.to_running_time_full(time)?).ok();
        let start = running(buffer.pts()?)?;
        let duration = buffer.duration().filter(|duration| !duration.is_zero());
        Some(match duration.and_then(|duration| running(buffer.pts()?.checked_add(duration)?)) {
            // Played backwards, a frame starts at its end.
            Some(end) => Self { start: start.min(end), end: Some(start.max(end)) },
            None => Self { start, end: None },
        })
    }

    fn tolerance(self) -> i64 {
        self.end.map_or(ROUNDING, |end| ROUNDING.min((end - self.start) / 2))
    }

    fn has_begun(self, now: i64) -> bool {
        self.start <= now + self.tolerance()
    }

    /// Whether a frame that has begun is the one for `now`, whatever comes after it.
    fn settles(self, now: i64) -> bool {
        self.end.map_or(self.start + ROUNDING >= now, |end| end > now + self.tolerance())
    }
}

/// Whether it is the aggregator's stand-in for a gap event.
pub fn is_gap(buffer: &gst::BufferRef) -> bool {
    buffer.size() == 0 && buffer.flags().contains(gst::BufferFlags::GAP)
}

#[derive(Clone)]
pub struct SideFrame {
    pub buffer: gst::Buffer,
    /// Kept with the frame, since the pad's caps may have moved on.
    pub format: Arc<Format>,
    pub serial: u64,
}

impl SideFrame {
    fn new(buffer: gst::Buffer, format: Arc<Format>) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self { buffer, format, serial: SERIAL.fetch_add(1, Ordering::Relaxed) }
    }
}

/// Watches buffers as they arrive, ahead of the queue, for a lone one without a duration.
#[derive(Default)]
enum Still {
    #[default]
    NothingYet,
    Perhaps(SideFrame, Span),
    Yes(SideFrame, Span),
    No,
}

#[derive(Default)]
pub struct Feed {
    format: Option<Arc<Format>>,
    segment: Option<gst::Segment>,
    /// For a style, whose last frame outlasts gaps, flushes and its stream's end.
    keeps_last: bool,
    /// The latest that has begun; `None` in it is a gap.
    current: Option<(Option<SideFrame>, Span)>,
    /// `current` stays in the pad's queue while it is enough, or the aggregator would wait for more.
    current_is_queued: bool,
    still: Still,
    /// Where the next frame of `sink` is expected.
    horizon: i64,
}

impl Feed {
    pub fn new(keeps_last: bool) -> Self {
        Self { keeps_last, ..Self::default() }
    }

    /// Call with the caps and the segment of the buffers that come out of the queue next.
    pub fn describe(&mut self, event: &gst::Event) {
        match event.view() {
            gst::EventView::Caps(caps) => {
                self.format = Format::from_caps(caps.caps()).ok().map(Arc::new)
            }
            gst::EventView::Segment(segment) => self.segment = Some(segment.segment().clone()),
            _ => {}
        }
    }

    /// Call with each buffer before it is queued.
    pub fn arrive(&mut self, pad: &AggregatorPad, buffer: &gst::Buffer) {
        let first = matches!(self.still, Still::NothingYet | Still::Yes(..));
        let caps = pad.current_caps().filter(|_| first);
        let format = caps.and_then(|caps| Format::from_caps(&caps).ok());
        // Some decoders make up a duration for a picture whose caps say that it has no rate.
        let undated =
            |format: &Format| buffer.duration().is_none() || format.info.fps().numer() == 0;
        self.still = match format.filter(undated) {
            Some(format) => {
                let span = pad
                    .sticky_event::<gst::event::Segment>(0)
                    .and_then(|event| Span::of(buffer, event.segment()));
                Still::Perhaps(
                    SideFrame::new(buffer.clone(), format.into()),
                    span.unwrap_or_default(),
                )
            }
            None => Still::No,
        };
    }

    /// Call when a stream's start or end arrives, before it is queued.
    pub fn arrive_at_boundary(&mut self, end: bool) {
        self.still = match (std::mem::take(&mut self.still), end) {
            (Still::Perhaps(frame, span) | Still::Yes(frame, span), true) => {
                Still::Yes(frame, span)
            }
            _ => Still::NothingYet,
        };
    }

    /// Call when the source has flushed, and so will start again.
    pub fn arrive_at_flush(&mut self) {
        if matches!(self.still, Still::Perhaps(..)) {
            self.still = Still::NothingYet;
        }
    }

    pub fn is_still(&self) -> bool {
        matches!(self.still, Still::Yes(..))
    }

    /// Call when the pad's queue has been flushed. Running time starts again.
    pub fn flush(&mut self) {
        let restarted = Span { start: i64::MIN / 2, end: None };
        if let Still::Yes(_, span) | Still::Perhaps(_, span) = &mut self.still {
            *span = restarted;
        }
        self.current =
            self.current.take().filter(|_| self.keeps_last).map(|(frame, _)| (frame, restarted));
        (self.current_is_queued, self.horizon) = (false, 0);
    }

    fn span_of(&self, buffer: &gst::BufferRef) -> Option<Span> {
        Span::of(buffer, self.segment.as_ref()?)
    }

    fn take(&mut self, buffer: gst::Buffer, span: Span) {
        let frame = match is_gap(&buffer) {
            true => self.current.take().and_then(|(frame, _)| frame).filter(|_| self.keeps_last),
            false => self.format.clone().map(|format| SideFrame::new(buffer, format)),
        };
        self.current = Some((frame, span));
    }

    /// Live, takes a queued buffer that is due by the next frame, so that a fast input keeps up.
    pub fn take_if_due(&mut self, buffer: &gst::Buffer) -> bool {
        let Some(span) = self
            .span_of(buffer)
            .filter(|span| span.has_begun(self.horizon) && !span.settles(self.horizon))
        else {
            return false;
        };
        if !std::mem::take(&mut self.current_is_queued) {
            self.take(buffer.clone(), span);
        }
        true
    }

    /// The frame to pair with one of `sink`. With `max_hold`, there is no more time to wait.
    pub fn pair(
        &mut self,
        pad: &AggregatorPad,
        main: Span,
        max_hold: Option<i64>,
    ) -> Poll<Option<SideFrame>> {
        let now = main.start;
        let next = loop {
            if self
                .current
                .as_ref()
                .is_some_and(|(_, span)| span.has_begun(now) && span.settles(now))
            {
                return Poll::Ready(self.current.as_ref().and_then(|(frame, _)| frame.clone()));
            }
            self.release(pad);
            let Some(buffer) = pad.peek_buffer() else { break None };
            // Without timestamps, frames are paired one for one.
            let span = self.span_of(&buffer).unwrap_or(Span { start: now, end: None });
            if !span.has_begun(now) {
                break Some(span);
            }
            self.take(buffer, span);
            self.current_is_queued = true;
        };

        if let Still::Yes(frame, span) = &self.still {
            return Poll::Ready(span.has_begun(now).then(|| frame.clone()));
        }
        let ended = next.is_none() && pad.is_eos();
        if next.is_none() && !ended && max_hold.is_none() {
            return Poll::Pending;
        }
        let shows = |(_, span): &&(_, Span)| match (span.end, next) {
            _ if self.keeps_last => true,
            (None, _) => !ended,
            // Less than half a frame is jitter, not a gap.
            (Some(end), Some(next)) => next.start - end < (end - span.start) / 2,
            (Some(end), None) => !ended && max_hold.is_some_and(|hold| now - end < hold),
        };
        Poll::Ready(self.current.as_ref().filter(shows).and_then(|(frame, _)| frame.clone()))
    }

    /// Call once a frame of `sink` is paired: lets the next buffer in while that one is worked on.
    pub fn paired(&mut self, pad: &AggregatorPad, main: Span) {
        self.horizon = main.end.unwrap_or(main.start);
        if self.current.as_ref().is_some_and(|(_, span)| !span.settles(self.horizon)) {
            self.release(pad);
        }
    }

    fn release(&mut self, pad: &AggregatorPad) {
        if std::mem::take(&mut self.current_is_queued) {
            pad.drop_buffer();
        }
    }
}
