//! Finds the side frames for a frame of `sink`, and waits for them as long as it may.

use std::task::Poll;
use std::time::{Duration, Instant};

use gst::ClockTime;
use gst::prelude::*;
use gst::subclass::prelude::*;
use parking_lot::MutexGuard;

use super::CAT;
use super::imp::Paired;
use super::job::Job;
use super::state::State;
use super::time::nanoseconds;
use super::timeline::Request;

/// How long the first frame waits for an expected link. It may never come, as for a file with no
/// video.
const LINK_TIMEOUT: Duration = Duration::from_secs(5);

impl State {
    /// Whether the first frame should wait for a side pad to be requested. A live one does not.
    fn expects_a_pad(&mut self) -> bool {
        let is_there =
            |name: &glib::GString| self.sides.iter().any(|side| side.pad.name() == *name);
        !self.main.latency.is_live
            && !self.expected.iter().all(is_there)
            && Instant::now()
                < *self.main.link_deadline.get_or_insert_with(|| Instant::now() + LINK_TIMEOUT)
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
            if let Some((pad, seek)) = state.pending_seek() {
                if !may_wait {
                    return Ok(false);
                }
                MutexGuard::unlocked(&mut state, || self.send_pending_seek(&pad, seek));
                continue;
            }
            let is_timed = state.main.latency.is_live && state.playing;
            let alarm = is_timed.then(|| self.alarm(job.span.start + state.main.latency.total));
            let overdue = matches!(alarm, Some(None));
            let is_paired = state.pair(job, overdue, nanoseconds(element.max_hold()));
            state.main.is_processing = is_paired;
            // Pairing has made room in the side inputs' queues.
            self.shared.wake(&mut state);
            if is_paired || !may_wait {
                return Ok(is_paired);
            }
            gst::log!(CAT, imp = self, "the frame at {} ns waits", job.span.start);
            let link_deadline = state.main.link_deadline.filter(|_| state.expects_a_pad());
            match alarm.flatten() {
                Some(alarm) => self.shared.wait_on_clock(&mut state, alarm),
                None => self.shared.wait(&mut state, link_deadline),
            }
        }
    }

    /// A clock wait until a running time. `None` if that has passed, or if there is no clock.
    fn alarm(&self, time: i64) -> Option<gst::SingleShotClockId> {
        let (clock, base) = (self.obj().clock()?, self.obj().base_time()?);
        let due = base.checked_add(ClockTime::from_nseconds(time.max(0) as u64))?;
        (clock.time() < due).then(|| clock.new_single_shot_id(due))
    }
}
