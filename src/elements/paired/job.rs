//! A frame of `sink` on its way through the element, and the side frames that go with it.

use std::sync::Arc;

use gst::ClockTime;
use gst::prelude::*;

use super::side_pad::SidePad;
use super::time::{Position, nanoseconds};
use super::timeline::{Shown, Span, TIMESTAMP_TOLERANCE};
use crate::video::{CoverageCache, Field, Format};

/// What a frame with neither a duration nor a rate is taken to last.
const USUAL_DURATION: ClockTime = ClockTime::from_mseconds(40);

pub struct Job {
    pub buffer: gst::Buffer,
    pub format: Arc<Format>,
    pub span: Span,
    pub running_time: Option<ClockTime>,
    pub stream_time: Option<ClockTime>,
    /// The whole frame, or its two fields in the order of play.
    pub parts: Vec<Part>,
    /// Counts the frames since the last flush.
    pub number: u64,
}

/// A progressive frame, or one field of an interlaced one.
pub struct Part {
    pub field: Field,
    pub stream_time: ClockTime,
    /// The running time that it is paired at.
    pub time: i64,
    /// `None` until it has been paired.
    pub sides: Option<Vec<(SidePad, Shown<SideFrame>)>>,
}

impl Job {
    /// A frame with no timestamp is timed by counting.
    pub fn new(buffer: gst::Buffer, format: Arc<Format>, position: &Position, number: u64) -> Self {
        let rate = Some(format.info.fps()).filter(|rate| rate.numer() > 0);
        let length_of = |frames: u64| {
            let by_rate = rate.and_then(|rate| {
                (frames * ClockTime::SECOND).mul_div_floor(rate.denom() as u64, rate.numer() as u64)
            });
            by_rate.unwrap_or(frames * USUAL_DURATION)
        };
        let (pts, counted) = (buffer.pts(), length_of(number));
        let segment = position.segment.as_ref();
        let stream_time = segment.and_then(|segment| segment.to_stream_time(pts));
        let time_after = |delay: ClockTime| {
            let span = position.span(pts.and_then(|pts| pts.checked_add(delay)), None);
            let time = span.map_or(nanoseconds(*counted.saturating_add(delay)), |span| span.start);
            // Backwards, a side frame with the same timestamp ends just there.
            if position.is_reversed() { time - 2 * TIMESTAMP_TOLERANCE } else { time }
        };
        let half = buffer.duration().unwrap_or(length_of(1)) / 2;
        let fields = format.fields(&buffer).iter().zip([ClockTime::ZERO, half]);
        let mut parts: Vec<_> = fields
            .map(|(&field, delay)| Part {
                field,
                stream_time: stream_time.unwrap_or(counted).saturating_add(delay),
                time: time_after(delay),
                sides: None,
            })
            .collect();
        parts.sort_by_key(|part| part.time);
        let untimed = Span { start: nanoseconds(*counted), end: None };
        Self {
            span: position.span(pts, buffer.duration()).unwrap_or(untimed),
            running_time: segment.and_then(|segment| segment.to_running_time(pts)),
            buffer,
            format,
            stream_time,
            parts,
            number,
        }
    }
}

#[derive(Clone)]
pub struct SideFrame {
    pub buffer: gst::Buffer,
    /// Kept with the frame, since the pad's caps may have moved on.
    pub format: Arc<Format>,
    pub serial: u64,
    pub coverage: Arc<CoverageCache>,
}

/// Whether it stands for a GAP event, as the buffers of some aggregators do.
pub fn is_gap(buffer: &gst::BufferRef) -> bool {
    buffer.size() == 0 && buffer.flags().contains(gst::BufferFlags::GAP)
}
