//! What the threads of the pads share, under one mutex and one condition variable.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::latency::Latency;
use super::negotiation::Agreement;
use super::pairing::Job;
use super::qos::Qos;
use super::seek::{Landing, Seeks};
use super::side::SideInput;
use super::side_pad::SidePad;
use super::time::Position;
use crate::video::Format;

#[derive(Default)]
pub struct State {
    pub main: MainInput,
    pub sides: Vec<SideInput>,
    /// Side pads that a pipeline's description names, but that are not linked yet.
    ///
    /// For `decodebin ! e.render`, the parser requests the pad, finds nothing to link it to,
    /// releases it, and tries again once the decoder has a stream. The first frame waits for that.
    pub expected: HashSet<glib::GString>,
    pub playing: bool,
    /// A live wait, which any change cuts short.
    pub alarm: Option<gst::SingleShotClockId>,
    /// Whether a worker thread has been asked to see to the backlog, and has not yet left.
    pub has_worker: bool,
}

/// All that is known of `sink` in one run.
#[derive(Default)]
pub struct MainInput {
    pub position: Position,
    pub format: Option<Arc<Format>>,
    pub agreement: Option<Agreement>,
    pub seeks: Seeks,
    pub landing: Option<Landing>,
    pub latency: Latency,
    pub qos: Qos,
    /// Since the last flush.
    pub frames: u64,
    pub flushes: u64,
    /// Frames that wait for the worker, and the running time of the one that it has.
    pub backlog: VecDeque<Job>,
    pub oldest: i64,
    /// What the worker met with, to tell upstream.
    pub failure: Option<gst::FlowError>,
    /// When the first frame stops waiting for expected pads.
    pub patience: Option<Instant>,
}

impl State {
    /// Fails for a pad that has been released.
    pub fn side(&mut self, pad: &SidePad) -> Result<(&mut SideInput, &MainInput), gst::FlowError> {
        let side = self.sides.iter_mut().find(|side| side.pad == *pad);
        Ok((side.ok_or(gst::FlowError::Flushing)?, &self.main))
    }
}

#[derive(Default)]
pub struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub type Guard<'a> = MutexGuard<'a, State>;

impl Shared {
    pub fn lock(&self) -> Guard<'_> {
        self.state.lock()
    }

    /// Changes the state, and has every waiter look at it again.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        self.wake(&mut state);
        result
    }

    pub fn wake(&self, state: &mut State) {
        state.alarm.take().inspect(|alarm| alarm.unschedule());
        self.changed.notify_all();
    }

    /// Waits for a change, but not beyond `limit`.
    pub fn wait(&self, state: &mut Guard, limit: Option<Instant>) {
        match limit {
            Some(limit) => _ = self.changed.wait_until(state, limit),
            None => self.changed.wait(state),
        }
    }

    /// Waits for a change, but not beyond the time of `alarm` on its clock.
    pub fn wait_on_clock(&self, state: &mut Guard, alarm: gst::SingleShotClockId) {
        state.alarm = Some(alarm.clone());
        let _ = MutexGuard::unlocked(state, || alarm.wait());
        state.alarm = None;
    }
}
