use std::collections::HashMap;
use std::sync::{Mutex as PropertyLock, OnceLock};
use std::task::Poll;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::AggregatorPad;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use once_cell::sync::Lazy;
use parking_lot::Mutex;

use super::expected::Expected;
use super::feed::Span;
use super::flush::{Flushes, POLL};
use super::pads::{MainPad, SidePad};
use super::stream::{Pairing, Stream};
use super::{Effect, EffectError, Stats};
use crate::elements::device::Device;
use crate::video::{Format, Placement};

static CAT: Lazy<gst::DebugCategory> = Lazy::new(|| {
    gst::DebugCategory::new(
        "arsynth",
        gst::DebugColorFlags::empty(),
        Some("smilestyle and nonnegsynth"),
    )
});

const DEFAULT_MAX_HOLD: u64 = 100_000_000;

struct Settings {
    device: Device,
    threads: u32,
    premultiplied: bool,
    max_hold: u64,
    post_messages: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: Device::Cpu,
            threads: 0,
            premultiplied: false,
            max_hold: DEFAULT_MAX_HOLD,
            post_messages: false,
        }
    }
}

#[derive(Default, glib::Properties)]
#[properties(wrapper_type = super::Paired)]
pub struct Paired {
    #[property(name = "device", get, set, type = Device, member = device, mutable_ready,
        nick = "Device", blurb = "Where networks run; one that the build or the machine lacks is an error", builder(Device::Cpu))]
    #[property(name = "n-threads", get, set, type = u32, member = threads, maximum = 256, controllable, mutable_playing,
        nick = "Threads", blurb = "Threads to work on, or 0 for one on each core")]
    #[property(name = "premultiplied", get, set, type = bool, member = premultiplied, mutable_playing,
        nick = "Premultiplied", blurb = "The side inputs' code values are already multiplied by their alpha or key")]
    #[property(name = "max-hold", get, set, type = u64, member = max_hold, default = DEFAULT_MAX_HOLD, controllable, mutable_playing,
        nick = "Maximum hold", blurb = "How long the previous frame stands in for a late live side input, in nanoseconds")]
    #[property(name = "post-messages", get, set, type = bool, member = post_messages, mutable_playing,
        nick = "Post messages", blurb = "Post each frame's stats as an element message")]
    settings: PropertyLock<Settings>,
    stats: Mutex<Option<Stats>>,
    sink: OnceLock<MainPad>,
    stream: Mutex<Option<Stream>>,
    expected: Mutex<Expected>,
    /// Of pads that were released unused. gst-launch sets a pad's properties only the first time.
    placements: Mutex<HashMap<glib::GString, Placement>>,
    pub(super) flushes: Mutex<Flushes>,
    pub(super) segment_seqnum: Mutex<Option<gst::Seqnum>>,
}

impl Paired {
    pub(super) fn sink(&self) -> &AggregatorPad {
        self.sink.get().expect("the pad is made with the element").upcast_ref()
    }

    pub(super) fn sides(&self) -> Vec<SidePad> {
        self.obj().sink_pads().into_iter().filter_map(|pad| pad.downcast().ok()).collect()
    }

    fn threads(&self) -> usize {
        static CORES: Lazy<usize> =
            Lazy::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        match self.obj().n_threads() {
            0 => *CORES,
            count => count as usize,
        }
    }

    pub(super) fn start_with(
        &self,
        effect: impl FnOnce(Device, usize) -> Result<Box<dyn Effect>, EffectError>,
    ) -> Result<(), gst::ErrorMessage> {
        let (device, threads) = (self.obj().device(), self.threads());
        gst::debug!(CAT, imp = self, "starting on {device:?} with {threads} threads");
        device.check(threads).map_err(EffectError::from)?;
        *self.stream.lock() = Some(Stream::new(effect(device, threads)?));
        *self.stats.lock() = None;
        Ok(())
    }

    pub(super) fn set_format(&self, format: Format) {
        if let Some(stream) = &mut *self.stream.lock() {
            stream.set_format(format);
        }
    }

    pub(super) fn forget_history(&self) {
        gst::debug!(CAT, imp = self, "dropping history after a flush");
        if let Some(stream) = &mut *self.stream.lock() {
            stream.interrupt();
        }
    }

    /// Runs `work` on the stream, and turns its failure into an error on the bus.
    fn with_stream<T>(
        &self,
        work: impl FnOnce(&mut Stream) -> Result<T, EffectError>,
    ) -> Result<T, gst::FlowError> {
        let result = work(self.stream.lock().as_mut().ok_or(gst::FlowError::Flushing)?);
        result.map_err(|error| {
            self.post_error_message(error.into());
            gst::FlowError::Error
        })
    }

    /// A live camera waits for nothing.
    fn awaits_a_link(&self) -> bool {
        let element = self.obj();
        let is_live = || AggregatorExt::latency(&*element).is_some();
        self.expected.lock().is_awaited(|name| {
            element.static_pad(name).is_some_and(|pad| pad.is_linked()) || is_live()
        })
    }

    /// The side frames for one of `sink`, unless some have yet to come.
    fn pair(&self, span: Span, timeout: bool) -> Option<Vec<Pairing>> {
        let max_hold = timeout.then(|| i64::try_from(self.obj().max_hold()).unwrap_or(i64::MAX));
        let sides = self.sides();
        // Every pad is moved on, even after one that must be waited for.
        let polls: Vec<_> =
            sides.iter().map(|side| side.feed().pair(side.upcast_ref(), span, max_hold)).collect();
        let ready = |poll| if let Poll::Ready(frame) = poll { Some(frame) } else { None };
        let frames = polls.into_iter().map(ready).collect::<Option<Vec<_>>>()?;
        let pairings = sides.into_iter().zip(frames).map(|(pad, frame)| {
            let shown = frame.as_ref().map(|frame| frame.buffer.pts());
            gst::log!(
                CAT,
                obj = pad,
                "at {} ns shows {shown:?}; deadline passed: {timeout}",
                span.start
            );
            pad.feed().paired(pad.upcast_ref(), span);
            Pairing { pad, frame }
        });
        Some(pairings.collect())
    }

    fn publish(&self, measured: Stats, buffer: &gst::Buffer, segment: &gst::Segment) {
        let segment = segment.downcast_ref::<gst::ClockTime>();
        let times = [
            ("timestamp", buffer.pts()),
            ("stream-time", segment.and_then(|segment| segment.to_stream_time(buffer.pts()))),
            ("running-time", segment.and_then(|segment| segment.to_running_time(buffer.pts()))),
            ("duration", buffer.duration()),
        ];
        let stats = move || {
            let mut stats = measured();
            times.into_iter().for_each(|(name, time)| stats.set(name, time));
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
}

#[glib::object_subclass]
impl ObjectSubclass for Paired {
    const NAME: &'static str = "GstArsynthBase";
    const ABSTRACT: bool = true;
    type Type = super::Paired;
    type ParentType = gst_base::Aggregator;
    type Interfaces = (gst::ChildProxy,);
}

impl ObjectImpl for Paired {
    fn properties() -> &'static [glib::ParamSpec] {
        // The macro does not know structures.
        static PROPERTIES: Lazy<Vec<glib::ParamSpec>> = Lazy::new(|| {
            let stats = glib::ParamSpecBoxed::builder::<gst::Structure>("stats")
                .nick("Statistics")
                .blurb("What was measured on the last frame");
            [Paired::derived_properties(), &[stats.read_only().build()]].concat()
        });
        &PROPERTIES
    }

    fn property(&self, id: usize, spec: &glib::ParamSpec) -> glib::Value {
        match spec.name() {
            "stats" => self
                .stats
                .lock()
                .as_ref()
                .map_or_else(|| gst::Structure::new_empty("no-frame-yet"), |stats| stats())
                .to_value(),
            _ => self.derived_property(id, spec),
        }
    }

    fn set_property(&self, id: usize, value: &glib::Value, spec: &glib::ParamSpec) {
        self.derived_set_property(id, value, spec);
    }

    fn constructed(&self) {
        self.parent_constructed();
        let template = self.obj().pad_template("sink").expect("each subclass has the template");
        let sink = self.sink.get_or_init(|| gst::PadBuilder::from_template(&template).build());
        self.obj().add_pad(sink).expect("the name is free");
    }
}

impl GstObjectImpl for Paired {}

impl ElementImpl for Paired {
    fn request_new_pad(
        &self,
        template: &gst::PadTemplate,
        name: Option<&str>,
        caps: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        let pad = self.between_flushes(|| self.parent_request_new_pad(template, name, caps))?;
        let placement = self.placements.lock().remove(&pad.name());
        if let Some((side, placement)) = pad.downcast_ref::<SidePad>().zip(placement) {
            side.set_placement(placement);
        }
        self.obj().child_added(&pad, &pad.name());
        Some(pad)
    }

    fn release_pad(&self, pad: &gst::Pad) {
        self.obj().child_removed(pad, &pad.name());
        if let Some(unused) = pad.downcast_ref::<SidePad>().filter(|side| !side.was_ever_linked()) {
            self.placements.lock().insert(pad.name(), unused.placement());
            if self.obj().current_state() == gst::State::Null {
                self.expected.lock().add(pad.name());
            }
        }
        // Now, since unlinking ends the input, under a lock that the aggregator would be holding.
        if let Some(peer) = pad.peer() {
            let _ = peer.unlink(pad);
        }
        self.between_flushes(|| self.parent_release_pad(pad));
    }
}

impl ChildProxyImpl for Paired {
    fn children_count(&self) -> u32 {
        self.sides().len() as u32
    }

    fn child_by_index(&self, index: u32) -> Option<glib::Object> {
        self.sides().into_iter().nth(index as usize).map(Cast::upcast)
    }
}

impl AggregatorImpl for Paired {
    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        self.sides().iter().for_each(SidePad::reset);
        *self.stream.lock() = None;
        *self.flushes.lock() = Flushes::default();
        crate::maths::buffer::Buffer::release_spares();
        Ok(())
    }

    fn create_new_pad(
        &self,
        template: &gst::PadTemplate,
        _: Option<&str>,
        _: Option<&gst::Caps>,
    ) -> Option<AggregatorPad> {
        let free = self.obj().static_pad(template.name_template()).is_none();
        let pad: AggregatorPad = free.then(|| SidePad::new(template).upcast())?;
        // SAFETY: this is the only reference, and the aggregator sinks it as it adds the pad. The
        // bindings would hand over a full one, which nothing would ever drop.
        unsafe { glib::gobject_ffi::g_object_force_floating(pad.as_ptr().cast()) };
        Some(pad)
    }

    /// The output's caps are those of `sink`, which has asked downstream already.
    fn negotiate(&self) -> bool {
        true
    }

    fn sink_event_pre_queue(
        &self,
        pad: &AggregatorPad,
        event: gst::Event,
    ) -> Result<gst::FlowSuccess, gst::FlowError> {
        self.arriving_event(pad, &event)?;
        match pad.downcast_ref() {
            Some(side) => self.queue_side_event(side, event),
            None => self.parent_sink_event_pre_queue(pad, event),
        }
    }

    fn sink_event(&self, pad: &AggregatorPad, event: gst::Event) -> bool {
        match pad.downcast_ref() {
            Some(side) => self.side_event(side, event),
            None => self.main_event(event),
        }
    }

    fn sink_query_pre_queue(&self, pad: &AggregatorPad, query: &mut gst::QueryRef) -> bool {
        // A side input's frame may stay queued for long, and its source need not wait behind it.
        match pad.is::<SidePad>() {
            true => self.side_query(pad, query),
            false => (!query.is_serialized() || self.await_queue()) && self.main_query(query),
        }
    }

    fn src_event(&self, event: gst::Event) -> bool {
        self.upstream_event(event)
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        self.upstream_query(query)
    }

    /// Live, the side inputs are awaited until the waiting frame is due.
    fn next_time(&self) -> Option<gst::ClockTime> {
        let buffer = self.sink().peek_buffer()?;
        let start = Span::of(&buffer, &self.sink().segment()).map_or(0, |span| span.start);
        Some(gst::ClockTime::from_nseconds(start.max(0) as u64))
    }

    fn aggregate(&self, timeout: bool) -> Result<gst::FlowSuccess, gst::FlowError> {
        let Some(waiting) = self.sink().peek_buffer() else {
            if !self.sink().is_eos() {
                return Err(gst_base::AGGREGATOR_FLOW_NEED_DATA);
            }
            self.with_stream(Stream::finish)?;
            return Err(gst::FlowError::Eos);
        };
        if self.awaits_a_link() {
            gst::log!(CAT, imp = self, "waiting for a side input to be linked");
            std::thread::sleep(POLL);
            return Err(gst_base::AGGREGATOR_FLOW_NEED_DATA);
        }
        let segment = self.sink().segment();
        let (span, stream_time) =
            self.with_stream(|stream| Ok(stream.times(&waiting, &segment)))?;
        drop(waiting);
        let pairings = self.pair(span, timeout).ok_or(gst_base::AGGREGATOR_FLOW_NEED_DATA)?;
        let mut buffer = self.sink().pop_buffer().ok_or(gst_base::AGGREGATOR_FLOW_NEED_DATA)?;
        self.obj().selected_samples(buffer.pts(), buffer.dts(), buffer.duration(), None);

        // A control source with no value for this time leaves the property as it is.
        let _ = self.obj().sync_values(stream_time);
        pairings.iter().for_each(|pairing| drop(pairing.pad.sync_values(stream_time)));

        let (threads, premultiplied) = (self.threads(), self.obj().premultiplied());
        let stats = self.with_stream(|stream| {
            stream.process(&mut buffer, &pairings, stream_time, threads, premultiplied)
        })?;
        stats.into_iter().for_each(|stats| self.publish(stats, &buffer, &segment));
        self.obj().finish_buffer(buffer)
    }
}
