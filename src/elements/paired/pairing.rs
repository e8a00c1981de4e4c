//! Finds the side frames for a frame of `sink`, and waits for them as long as it may.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use gst::ClockTime;
use gst::prelude::*;
use gst::subclass::prelude::*;
use parking_lot::MutexGuard;

use super::CAT;
use super::imp::Paired;
use super::side::SideFrame;
use super::side_pad::SidePad;
use super::state::{MainInput, State};
use super::time::nanoseconds;
use super::timeline::{ROUNDING, Request, Shown, Span};
use crate::video::{Field, Format};

/// What a frame with neither a duration nor a rate is taken to last.
const USUAL_DURATION: ClockTime = ClockTime::from_mseconds(40);
/// An expected link may never come, as for a file with no video.
const PATIENCE: Duration = Duration::from_secs(5);

/// A frame of `sink` on its way through.
pub struct Job {
    pub buffer: gst::Buffer,
    pub format: Arc<Format>,
    pub span: Span,
    pub running_time: Option<ClockTime>,
    pub stream_time: Option<ClockTime>,
    /// The whole frame, or its two fields in the order of play.
    pub parts: Vec<Part>,
    number: u64,
}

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
    pub fn new(buffer: gst::Buffer, format: Arc<Format>, main: &mut MainInput) -> Self {
        let number = main.frames;
        main.frames += 1;
        let rate = Some(format.info.fps()).filter(|rate| rate.numer() > 0);
        let length_of = |frames: u64| {
            let by_rate = rate.and_then(|rate| {
                (frames * ClockTime::SECOND).mul_div_floor(rate.denom() as u64, rate.numer() as u64)
            });
            by_rate.unwrap_or(frames * USUAL_DURATION)
        };
        let (position, pts, counted) = (&main.position, buffer.pts(), length_of(number));
        let segment = position.segment.as_ref();
        let stream_time = segment.and_then(|segment| segment.to_stream_time(pts));
        let time_after = |delay: ClockTime| {
            let span = position.span(pts.and_then(|pts| pts.checked_add(delay)), None);
            let time = span.map_or(nanoseconds(*counted.saturating_add(delay)), |span| span.start);
            // Backwards, a side frame with the same timestamp ends just there.
            if position.is_reversed() { time - 2 * ROUNDING } else { time }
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

impl State {
    /// Whether the first frame should wait for a side pad to be requested. A live one does not.
    fn expects_a_pad(&mut self) -> bool {
        let is_there =
            |name: &glib::GString| self.sides.iter().any(|side| side.pad.name() == *name);
        !self.main.latency.is_live
            && !self.expected.iter().all(is_there)
            && Instant::now() < *self.main.patience.get_or_insert_with(|| Instant::now() + PATIENCE)
    }

    /// Pairs the parts of `job` that can be. Returns whether all are.
    fn pair(&mut self, job: &mut Job, overdue: bool, max_hold: i64) -> bool {
        if self.expects_a_pad() || self.main.is_seeking() && !overdue {
            return false;
        }
        let (main, live) = (&self.main, self.main.latency.is_live);
        for part in job.parts.iter_mut().filter(|part| part.sides.is_none()) {
            let (time, frame) = (part.time, job.number);
            let request = Request { time, frame, live, overdue, max_hold, ..Request::default() };
            let mut sides = Vec::new();
            // Every input is moved on, even after one that must be waited for.
            for side in self.sides.iter_mut().filter(|side| overdue || !side.is_undecided(main)) {
                if let Poll::Ready(shown) = side.at(main, request) {
                    sides.push((side.pad.clone(), shown));
                }
            }
            if sides.len() < self.sides.len() {
                return false;
            }
            for (pad, shown) in &sides {
                let pts = shown.as_ref().map(|(frame, _)| frame.buffer.pts());
                gst::log!(CAT, obj = pad, "at {time} ns shows {pts:?}; overdue: {overdue}");
            }
            part.sides = Some(sides);
        }
        // The next frame may have no time to wait for a fast input to catch up.
        if let Some(end) = job.span.end.filter(|_| live) {
            self.sides.iter_mut().for_each(|side| side.advance(main, end));
        }
        self.expected.clear();
        true
    }
}

impl Paired {
    /// Returns whether `job` is paired, which it always is if it `may_wait`.
    pub(super) fn pair(&self, job: &mut Job, may_wait: bool) -> Result<bool, gst::FlowError> {
        let element = self.obj();
        let mut state = self.shared.lock();
        loop {
            if state.main.position.flushing {
                return Err(gst::FlowError::Flushing);
            }
            if !state.main.latency.is_known {
                MutexGuard::unlocked(&mut state, || self.update_latency());
                continue;
            }
            if let Some((pad, seek)) = state.owed_seek() {
                if !may_wait {
                    return Ok(false);
                }
                MutexGuard::unlocked(&mut state, || self.send_owed_seek(&pad, seek));
                continue;
            }
            let is_timed = state.main.latency.is_live && state.playing;
            let alarm = is_timed.then(|| self.alarm(job.span.start + state.main.latency.total));
            let overdue = matches!(alarm, Some(None));
            let is_paired = state.pair(job, overdue, nanoseconds(element.max_hold()));
            // Pairing has made room in the side inputs' queues.
            self.shared.wake(&mut state);
            if is_paired || !may_wait {
                return Ok(is_paired);
            }
            gst::log!(CAT, imp = self, "the frame at {} ns waits", job.span.start);
            let patience = state.main.patience.filter(|_| state.expects_a_pad());
            match alarm.flatten() {
                Some(alarm) => self.shared.wait_on_clock(&mut state, alarm),
                None => self.shared.wait(&mut state, patience),
            }
        }
    }

    /// For a running time, unless that has passed or there is no clock to wait on.
    fn alarm(&self, time: i64) -> Option<gst::SingleShotClockId> {
        let (clock, base) = (self.obj().clock()?, self.obj().base_time()?);
        let due = base.checked_add(ClockTime::from_nseconds(time.max(0) as u64))?;
        (clock.time() < due).then(|| clock.new_single_shot_id(due))
    }
}
