//! Queries: `sink` and `src` answer for each other, and each side input for itself.

use std::sync::mpsc;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;

use super::imp::Paired;
use super::pads::SidePad;

/// Rides on an event through the queue of `sink`, and signals when it comes out.
#[derive(Clone, glib::Boxed)]
#[boxed_type(name = "GstArsynthQueueMarker")]
struct Marker(mpsc::Sender<()>);

const MARKER: &str = "arsynth-queue-marker";

/// Returns whether `event` was a marker.
pub(super) fn signal_if_marker(event: &gst::Event) -> bool {
    let marker = event.structure().and_then(|fields| fields.get::<&Marker>(MARKER).ok());
    marker.map(|Marker(sender)| sender.send(())).is_some()
}

impl Paired {
    /// Waits until all that `sink` has queued has gone out. Returns false if it was flushed instead.
    ///
    /// The aggregator can queue a query itself, but a flush then frees it while it is being answered.
    pub(super) fn await_queue(&self) -> bool {
        let (sender, receiver) = mpsc::channel();
        let fields = gst::Structure::builder(MARKER).field(MARKER, Marker(sender)).build();
        let event = gst::event::CustomDownstream::new(fields);
        self.parent_sink_event_pre_queue(self.sink(), event).is_ok() && receiver.recv().is_ok()
    }

    pub(super) fn main_query(&self, query: &mut gst::QueryRef) -> bool {
        let answered = proxy(self.obj().src_pad().upcast_ref(), query);
        if let gst::QueryViewMut::Allocation(allocation) = query.view_mut() {
            // Frames are worked on where they lie, so they must be the picture and no more.
            if let Some(index) = allocation.find_allocation_meta::<gst_video::VideoCropMeta>() {
                allocation.remove_nth_allocation_meta(index);
            }
            // One more frame waits in the pad's queue.
            let pools: Vec<_> = allocation.allocation_pools().collect();
            for (index, (pool, size, min, max)) in pools.into_iter().enumerate() {
                let min = if max == 0 { min + 1 } else { max.min(min + 1) };
                allocation.set_nth_allocation_pool(index as u32, pool.as_ref(), size, min, max);
            }
        }
        answered
    }

    pub(super) fn side_query(
        &self,
        side: &gst_base::AggregatorPad,
        query: &mut gst::QueryRef,
    ) -> bool {
        match query.view_mut() {
            gst::QueryViewMut::Allocation(allocation) => {
                let info =
                    allocation.get().0.and_then(|caps| gst_video::VideoInfo::from_caps(caps).ok());
                // One frame is held while the next waits.
                allocation.add_allocation_pool(
                    gst::BufferPool::NONE,
                    info.map_or(0, |info| info.size() as u32),
                    2,
                    0,
                );
                allocation.add_allocation_meta::<gst_video::VideoMeta>(None);
                true
            }
            gst::QueryViewMut::Caps(_) | gst::QueryViewMut::AcceptCaps(_) => {
                self.parent_sink_query(side, query)
            }
            _ => false,
        }
    }

    pub(super) fn upstream_query(&self, query: &mut gst::QueryRef) -> bool {
        match query.view() {
            gst::QueryView::Latency(_) => self.parent_src_query(query),
            gst::QueryView::Scheduling(_) => false,
            _ => proxy(self.sink().upcast_ref(), query),
        }
    }
}

/// A side input may raise the latency, but must not limit it or fail the query: the aggregator
/// would then wait for it with no deadline, and stall the camera.
pub fn side_latency(side: &SidePad, probed: &mut gst::PadProbeInfo) -> gst::PadProbeReturn {
    let Some(gst::QueryViewMut::Latency(latency)) =
        probed.query_mut().map(|query| query.view_mut())
    else {
        return gst::PadProbeReturn::Ok;
    };
    let answered = side.peer().is_some_and(|peer| peer.query(latency));
    let (live, least, _) = latency.result();
    latency.set(answered && live, least, gst::ClockTime::NONE);
    gst::PadProbeReturn::Handled
}

/// Asks the peer of `pad`, keeping caps to those that the pad supports.
fn proxy(pad: &gst::Pad, query: &mut gst::QueryRef) -> bool {
    let supported = pad.pad_template_caps();
    match query.view_mut() {
        gst::QueryViewMut::Caps(caps) => {
            let filter = caps.filter().map_or(supported.clone(), |filter| {
                filter.intersect_with_mode(&supported, gst::CapsIntersectMode::First)
            });
            caps.set_result(
                &pad.peer_query_caps(Some(&filter))
                    .intersect_with_mode(&filter, gst::CapsIntersectMode::First),
            );
            true
        }
        gst::QueryViewMut::AcceptCaps(accept) => {
            accept.set_result(
                accept.caps().is_subset(&supported)
                    && pad.peer_query_accept_caps(&accept.caps_owned()),
            );
            true
        }
        _ => pad.peer_query(query),
    }
}
