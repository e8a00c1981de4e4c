//! Whether the element is live, and how long a frame may then wait for its side frames.

use gst::ClockTime;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::CAT;
use super::imp::Paired;
use super::main_input::Latency;
use super::time::nanoseconds;
use super::timeline::Role;

/// The least and the most latency of a pad's source, if that is live. Fails if it does not answer.
fn ask(pad: &gst::Pad) -> Result<Option<(i64, Option<ClockTime>)>, ()> {
    let mut query = gst::query::Latency::new();
    let answered = pad.peer_query(&mut query);
    let (is_live, least, most) = query.result();
    answered.then(|| is_live.then(|| (nanoseconds(least.nseconds()), most))).ok_or(())
}

impl Paired {
    /// Asks upstream. Returns the answer of `sink` too. A side input may raise the latency, but
    /// can neither limit it nor fail the query, or it could stall the camera.
    fn measure_latency(&self) -> (Latency, Result<Option<ClockTime>, ()>) {
        self.shared.lock().main.latency.is_known = true;
        let sink = ask(self.sink());
        let sides = self.side_pads().into_iter().map(|pad| (ask(pad.upcast_ref()), pad));
        let sides: Vec<_> = sides.collect();
        let extra = nanoseconds(self.obj().latency());
        let latency = self.shared.change(|state| {
            let own = sink.ok().flatten().map(|(least, _)| least);
            let mut longest = own;
            for (answer, pad) in sides {
                let Ok((side, _)) = state.side(&pad) else { continue };
                let least = answer.ok().flatten().map(|(least, _)| least);
                side.is_live = least.is_some();
                longest =
                    longest.max(if side.role == Role::Camera { least.and(Some(0)) } else { least });
            }
            let latency = &mut state.main.latency;
            (latency.is_live, latency.sink_is_live) = (longest.is_some(), own.is_some());
            latency.total = longest.map_or(0, |longest| longest + extra);
            latency.held = own.map_or(0, |own| latency.total - own);
            *latency
        });
        gst::debug!(CAT, imp = self, "{latency:?}");
        (latency, sink.map(|sink| sink.and_then(|(_, most)| most)))
    }

    pub(super) fn answer_latency(&self, query: &mut gst::query::Latency) -> bool {
        let (latency, Ok(most)) = self.measure_latency() else { return false };
        self.shared.lock().main.latency.reported = Some(latency.total);
        let [total, held] =
            [latency.total, latency.held].map(|time| ClockTime::from_nseconds(time as u64));
        query.set(latency.is_live, total, most.and_then(|most| most.checked_add(held)));
        true
    }

    /// Call when the latency is not known. Tells the pipeline if it has changed.
    pub(super) fn update_latency(&self) {
        let (latency, _) = self.measure_latency();
        if latency.reported.is_some_and(|reported| reported != latency.total) {
            let _ =
                self.obj().post_message(gst::message::Latency::builder().src(&*self.obj()).build());
        }
    }
}
