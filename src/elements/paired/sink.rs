//! The `sink` pad: its frames are paired and sent on, and its events and queries pass through.
//!
//! A frame whose side frames are there goes through in the thread that brought it. One that must
//! wait is left to a worker, because that thread may be the one to bring them, as after a `tee`.

use gst::prelude::*;
use gst::subclass::prelude::*;

use super::CAT;
use super::epochs::Landing;
use super::imp::Paired;
use super::job::Job;
use super::qos::Qos;
use super::state::{Guard, State};

/// Bounds the backlog of a live stream whose timestamps stand still.
const MAX_BACKLOG: usize = 256;

impl State {
    fn follow_sink(&mut self, pad: &gst::Pad, event: &gst::Event) {
        let Self { main, sides, .. } = self;
        main.position.follow(event);
        match event.view() {
            gst::EventView::FlushStart(_) => {
                main.backlog.clear();
                for side in sides {
                    side.follower.follows &= main.seeks.explains(event.seqnum());
                    side.timeline.restart();
                }
            }
            gst::EventView::FlushStop(_) => {
                (main.frames, main.flushes) = (0, main.flushes + 1);
                (main.landing, main.failure, main.qos) = (None, None, Qos::default());
            }
            gst::EventView::Segment(_) => {
                let seqnum = main.position.seqnum;
                main.landing.take_if(|old| main.seeks.compare(old.seqnum, seqnum).is_ne());
                main.landing.get_or_insert_with(|| Landing::new(&main.position, pad));
            }
            gst::EventView::Gap(gap) => {
                let Some(span) = main.position.span(Some(gap.get().0), gap.get().1) else { return };
                sides
                    .iter_mut()
                    .for_each(|side| side.advance(main, span.end.unwrap_or(span.start)));
            }
            gst::EventView::StreamStart(_) => (main.latency.is_known, main.failure) = (false, None),
            _ => {}
        }
    }
}

impl Paired {
    /// Waits until the worker has finished, or until `has_room` is true.
    fn await_worker(&self, has_room: impl Fn(&State) -> bool) -> Result<Guard<'_>, gst::FlowError> {
        let mut state = self.shared.lock();
        loop {
            if state.main.position.flushing {
                return Err(gst::FlowError::Flushing);
            }
            if !state.has_worker || has_room(&state) {
                return Ok(state);
            }
            self.shared.wait(&mut state, None);
        }
    }

    pub(super) fn chain(&self, buffer: gst::Buffer) -> Result<gst::FlowSuccess, gst::FlowError> {
        let mut job = {
            let main = &mut self.shared.lock().main;
            let format = main.format.clone().ok_or(gst::FlowError::NotNegotiated)?;
            main.frames += 1;
            Job::new(buffer, format, &main.position, main.frames - 1)
        };
        // A live source is not held up by the latency that is added here.
        let mut state = self.await_worker(|State { main, .. }| {
            let waited = (job.span.start - main.oldest).max(0);
            waited < main.latency.held && main.backlog.len() < MAX_BACKLOG
        })?;
        let failure = state.main.failure.take();
        if !state.has_worker {
            drop(state);
            if self.pair(&mut job, false)? {
                let flow = self.send(job);
                return failure.map_or(flow, Err);
            }
            state = self.await_worker(|_| true)?;
            state.main.oldest = job.span.start;
        }
        state.main.backlog.push_back(job);
        if !std::mem::replace(&mut state.has_worker, true) {
            drop(state);
            self.obj().call_async(|element| element.imp().work());
        }
        failure.map_or(Ok(gst::FlowSuccess::Ok), Err)
    }

    /// Sends the backlog on. The stream lock makes a flush or a stop wait for the frame in hand.
    fn work(&self) {
        loop {
            let _streaming = self.src().stream_lock();
            let next = self.shared.change(|state| {
                let job = state.main.backlog.pop_front();
                state.has_worker = job.is_some();
                job.inspect(|job| state.main.oldest = job.span.start).zip(Some(state.main.flushes))
            });
            let Some((mut job, flushes)) = next else { return };
            let flow = self.catch_panic(
                || Err(gst::FlowError::Error),
                |this| this.pair(&mut job, true).and_then(|_| this.send(job)),
            );
            let main = &mut self.shared.lock().main;
            if main.flushes == flushes {
                main.failure = flow.err();
            }
        }
    }

    pub(super) fn sink_event(&self, event: gst::Event) -> bool {
        use gst::EventView::*;
        gst::debug!(CAT, obj = self.sink(), "{event:?}");
        let follow = || self.shared.change(|state| state.follow_sink(self.sink(), &event));
        if let FlushStop(_) = event.view() {
            let _streaming = self.src().stream_lock();
            self.interrupt();
            follow();
        } else if event.is_serialized() && self.await_worker(|_| false).is_err() {
            return false;
        } else {
            follow();
        }
        match event.view() {
            Caps(caps) => {
                let Some(format) = self.parse_caps(self.sink(), caps.caps()) else { return false };
                let mut state = self.shared.lock();
                (state.main.format, state.main.latency.is_known) = (Some(format.clone()), false);
                drop(state);
                return self.negotiate(&format).is_ok();
            }
            SegmentDone(_) => self.finish_segment(),
            Eos(_) if self.finish().is_err() => return false,
            _ => {}
        }
        self.src().push_event(event)
    }

    /// Call at the end of the stream, when no further frame can take a failure upstream.
    fn finish(&self) -> Result<(), gst::FlowError> {
        let failure = self.shared.lock().main.failure.take();
        if let Some(flow @ (gst::FlowError::NotLinked | gst::FlowError::NotNegotiated)) = failure {
            gst::element_imp_error!(
                self,
                gst::StreamError::Failed,
                ("cannot send a frame: {flow}")
            );
        }
        self.with_processor(|processor| processor.effect.finish())
    }

    pub(super) fn sink_query(&self, query: &mut gst::QueryRef) -> bool {
        if query.is_serialized() && self.await_worker(|_| false).is_err() {
            return false;
        }
        match query.view_mut() {
            gst::QueryViewMut::Caps(query) => self.answer_caps(self.sink(), query),
            gst::QueryViewMut::AcceptCaps(query) => self.answer_accept_caps(self.sink(), query),
            gst::QueryViewMut::Allocation(query) => self.answer_allocation(query),
            _ => self.src().peer_query(query),
        }
    }

    /// For `sink` and `src` alike, since the worker holds up the deactivation of either.
    pub(super) fn activate(&self, active: bool) {
        self.shared.change(|state| {
            state.main.position.flushing = !active;
            state.main.backlog.clear();
        });
    }
}
