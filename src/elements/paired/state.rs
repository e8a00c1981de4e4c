//! What the threads of the pads share, under one mutex and one condition variable.

use std::collections::HashSet;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::main_input::MainInput;
use super::side_input::SideInput;
use super::side_pad::SidePad;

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
