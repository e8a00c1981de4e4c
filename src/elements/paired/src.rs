//! The `src` pad: a paired frame is processed and pushed, and what comes upstream goes to `sink`.

use gst::prelude::*;
use gst::subclass::prelude::*;

use super::imp::Paired;
use super::job::{Job, is_gap};
use super::processor::ProcessOptions;
use super::qos::Verdict;
use super::{CAT, EffectError, Stats};

impl Job {
    /// Its running time, stream time, timestamp and duration.
    fn times(&self) -> [Option<gst::ClockTime>; 4] {
        [self.running_time, self.stream_time, self.buffer.pts(), self.buffer.duration()]
    }
}

impl Paired {
    pub(super) fn send(&self, job: Job) -> Result<gst::FlowSuccess, gst::FlowError> {
        self.finish_segment();
        let buffer = self.output(job);
        self.shared.change(|state| state.main.is_processing = false);
        buffer?.map_or(Ok(gst::FlowSuccess::Ok), |buffer| self.src().push(buffer))
    }

    /// Returns `None` for a frame that is dropped. The side frames go back to their pools here,
    /// before a push that may block.
    fn output(&self, mut job: Job) -> Result<Option<gst::Buffer>, gst::FlowError> {
        let element = self.obj();
        let time = job.running_time.filter(|_| element.qos()).map(|_| job.span.start);
        let (verdict, live) = {
            let main = &mut self.shared.lock().main;
            (main.qos.judge(time), main.latency.is_live)
        };
        match verdict {
            Verdict::Drop(lateness) => {
                gst::debug!(CAT, imp = self, "dropping the late frame at {} ns", job.span.start);
                let _ = element.post_message(lateness.message(&*element, live, job.times()));
                return Ok(None);
            }
            Verdict::Process { after_drop: true } => {
                job.buffer.make_mut().set_flags(gst::BufferFlags::DISCONT)
            }
            Verdict::Process { .. } => {}
        }
        if is_gap(&job.buffer) {
            self.interrupt();
        } else {
            let stats = self.process(&mut job)?;
            self.publish(stats, &job);
        }
        Ok(Some(job.buffer))
    }

    fn process(&self, job: &mut Job) -> Result<Stats, gst::FlowError> {
        let element = self.obj();
        // A control source with no value for this time leaves the property as it is.
        let _ = element.sync_values(job.parts[0].stream_time);
        let mut placements = Vec::new();
        for part in &job.parts {
            let placed = part.sides.iter().flatten().map(|(pad, _)| {
                let _ = pad.sync_values(part.stream_time);
                pad.placement()
            });
            placements.push(self.or_post(placed.collect::<Result<Vec<_>, EffectError>>())?);
        }
        let foreground = self.prepare_src(job)?;
        let options =
            ProcessOptions { threads: self.threads(), premultiplied: element.premultiplied() };
        self.with_processor(|processor| processor.process(job, &placements, foreground, options))
    }

    fn publish(&self, measured: Stats, job: &Job) {
        let times =
            ["running-time", "stream-time", "timestamp", "duration"].into_iter().zip(job.times());
        let stats = move || {
            let mut stats = measured();
            times.clone().for_each(|(name, time)| stats.set(name, time));
            stats
        };
        gst::trace!(CAT, imp = self, "{}", stats());
        let message = self.obj().post_messages().then(&stats);
        *self.stats.lock() = Some(Box::new(stats));
        if let Some(stats) = message {
            let message = gst::message::Element::builder(stats).src(&*self.obj()).build();
            let _ = self.obj().post_message(message);
        }
    }

    pub(super) fn src_event(&self, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::Seek(seek) => return self.seek(&event, seek),
            gst::EventView::Qos(qos) => self.shared.lock().main.qos.note(qos),
            _ => {}
        }
        // QoS is not for the side inputs: a frame that they dropped would be a hole in the overlay.
        self.sink().push_event(event)
    }

    pub(super) fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        match query.view_mut() {
            gst::QueryViewMut::Latency(query) => self.answer_latency(query),
            gst::QueryViewMut::Caps(query) => self.answer_caps(self.src(), query),
            gst::QueryViewMut::AcceptCaps(query) => self.answer_accept_caps(self.src(), query),
            gst::QueryViewMut::Scheduling(_) => false,
            _ => self.sink().peer_query(query),
        }
    }
}
