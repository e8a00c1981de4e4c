//! Events: those of `sink` go through, and those of the side inputs stop here.

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;

use super::EffectError;
use super::imp::Paired;
use super::pads::SidePad;
use super::queries::signal_if_marker;
use crate::video::Format;

impl Paired {
    /// In the sender's thread, so that bad caps are refused before any frame is made for them.
    pub(super) fn arriving_event(
        &self,
        pad: &gst_base::AggregatorPad,
        event: &gst::Event,
    ) -> Result<(), gst::FlowError> {
        match (event.view(), pad.downcast_ref::<SidePad>()) {
            (gst::EventView::Caps(caps), _) => {
                if let Err(error) = Format::from_caps(caps.caps()) {
                    self.post_error_message(EffectError::Video(pad.name().into(), error).into());
                    return Err(gst::FlowError::NotNegotiated);
                }
            }
            (gst::EventView::StreamStart(_), Some(side)) => side.feed().arrive_at_boundary(false),
            (gst::EventView::Eos(_), Some(side)) => side.feed().arrive_at_boundary(true),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn main_event(&self, event: gst::Event) -> bool {
        use gst::EventView::*;
        match event.view() {
            FlushStart(_) | FlushStop(_) => self.flush_main(event),
            Caps(caps) => {
                let Ok(format) = Format::from_caps(caps.caps()) else { return false };
                self.set_format(format);
                self.obj().set_src_caps(&caps.caps_owned());
                true
            }
            Segment(segment) => {
                let segment = segment.segment().clone();
                *self.segment_seqnum.lock() = Some(event.seqnum());
                self.parent_sink_event(self.sink(), event);
                self.push_segment(&segment);
                true
            }
            Eos(_) => {
                // There is nothing left to wait for them with.
                self.sides().iter().for_each(|side| self.end_side(side));
                self.parent_sink_event(self.sink(), event)
            }
            StreamStart(_) => self.parent_sink_event(self.sink(), event),
            _ => signal_if_marker(&event) || self.obj().src_pad().push_event(event),
        }
    }

    /// Sends it now, ahead of any tags or gaps. The aggregator only does so along with data, so it
    /// is given an empty list, which goes no further.
    fn push_segment(&self, segment: &gst::Segment) {
        let (element, src) = (self.obj(), self.obj().src_pad().clone());
        element.update_segment(segment);
        let probe = src.add_probe(gst::PadProbeType::BUFFER_LIST, |_, _| gst::PadProbeReturn::Drop);
        // A failure shows again with the first frame.
        let _ = element.finish_buffer_list(gst::BufferList::new());
        probe.into_iter().for_each(|probe| src.remove_probe(probe));
    }

    pub(super) fn side_event(&self, side: &SidePad, event: gst::Event) -> bool {
        use gst::EventView::*;
        match event.view() {
            FlushStart(_) => return self.flush_side(side, true),
            FlushStop(_) => return self.flush_side(side, false),
            Caps(_) => side.feed().describe(&event),
            Segment(segment) => {
                side.feed().describe(&event);
                // The aggregator gives its EOS the number of the last segment on any pad.
                let event = gst::event::Segment::builder(segment.segment())
                    .seqnum_if_some(*self.segment_seqnum.lock());
                return self.parent_sink_event(side.upcast_ref(), event.build());
            }
            SegmentDone(_) => self.note_segment_done(side, event.seqnum()),
            StreamStart(_) => {
                side.looping().restart();
                self.parent_sink_event(side.upcast_ref(), event);
            }
            Gap(_) | Eos(_) => {
                self.parent_sink_event(side.upcast_ref(), event);
            }
            _ => {}
        }
        true
    }

    /// Stops waiting for a side input, until it starts a new stream.
    pub(super) fn end_side(&self, side: &SidePad) {
        self.parent_sink_event(side.upcast_ref(), gst::event::Eos::new());
    }

    pub(super) fn upstream_event(&self, event: gst::Event) -> bool {
        match event.type_() {
            gst::EventType::Seek => self.seek(event),
            // QoS is not for the side inputs: a frame that they dropped would be a hole in the overlay.
            _ => self.sink().push_event(event),
        }
    }
}
