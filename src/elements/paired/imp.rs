use std::collections::HashMap;
use std::sync::Mutex as PropertyLock;

use gst::prelude::*;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;
use parking_lot::Mutex;

use super::main_input::MainInput;
use super::processor::{CORES, Processor};
use super::side_input::{Follower, SideInput};
use super::side_pad::{self, SidePad};
use super::state::Shared;
use super::{CAT, EffectError, Stats, lock};
use crate::elements::device::Device;
use crate::maths::buffer::{Buffer, OutOfMemory};

const DEFAULT_MAX_HOLD: u64 = 100_000_000;
const DEFAULT_QOS: bool = true;

struct Settings {
    device: Device,
    threads: u32,
    premultiplied: bool,
    latency: u64,
    max_hold: u64,
    qos: bool,
    post_messages: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: Device::Cpu,
            threads: 0,
            premultiplied: false,
            latency: 0,
            max_hold: DEFAULT_MAX_HOLD,
            qos: DEFAULT_QOS,
            post_messages: false,
        }
    }
}

#[derive(glib::Properties)]
#[properties(wrapper_type = super::Paired)]
pub struct Paired {
    #[property(name = "device", get, set, type = Device, member = device, mutable_ready,
        nick = "Device", blurb = "Where networks run; one that the build or the machine lacks is an error", builder(Device::Cpu))]
    #[property(name = "n-threads", get, set, type = u32, member = threads, maximum = 256, controllable, mutable_playing,
        nick = "Threads", blurb = "Threads to work on, or 0 for one on each core")]
    #[property(name = "premultiplied", get, set, type = bool, member = premultiplied, mutable_playing,
        nick = "Premultiplied", blurb = "The side inputs' code values are already multiplied by their alpha or key")]
    #[property(name = "latency", get, set = Self::set_latency, type = u64, member = latency, mutable_playing,
        nick = "Latency", blurb = "How much longer a live frame waits for its side frames, in nanoseconds")]
    #[property(name = "max-hold", get, set, type = u64, member = max_hold, default = DEFAULT_MAX_HOLD, controllable, mutable_playing,
        nick = "Maximum hold", blurb = "How long the previous frame stands in for a late live side input, in nanoseconds")]
    #[property(name = "qos", get, set, type = bool, member = qos, default = DEFAULT_QOS, mutable_playing,
        nick = "QoS", blurb = "Drop the frames that downstream reports as too late")]
    #[property(name = "post-messages", get, set, type = bool, member = post_messages, mutable_playing,
        nick = "Post messages", blurb = "Post each frame's stats as an element message")]
    settings: PropertyLock<Settings>,
    sink: gst::Pad,
    src: gst::Pad,
    pub(super) shared: Shared,
    processor: Mutex<Option<Processor>>,
    pub(super) stats: Mutex<Option<Stats>>,
    /// The settings of each side pad that has not been linked yet. gst-launch may release such a
    /// pad and request it again, but sets its properties only the first time.
    unused: Mutex<HashMap<glib::GString, side_pad::Settings>>,
}

/// The functions of a pad of the element, each of which turns a panic into an error on the bus.
macro_rules! guarded {
    ($failure:expr, |$this:ident, $pad:pat_param, $item:ident| $body:expr) => {
        |$pad, parent, $item| Paired::catch_panic_pad_function(parent, || $failure, |$this| $body)
    };
}

/// A pad's activation function, which runs before the pad waits for its streaming thread.
fn activation<P>(
    activate: impl Fn(&Paired, &P, bool),
) -> impl Fn(&P, Option<&gst::Object>, gst::PadMode, bool) -> Result<(), gst::LoggableError> {
    move |pad, parent, mode, active| {
        if mode == gst::PadMode::Pull {
            return Err(gst::loggable_error!(CAT, "frames can only be pushed"));
        }
        let element = parent.and_then(|parent| parent.downcast_ref::<super::Paired>());
        element.inspect(|element| activate(element.imp(), pad, active));
        Ok(())
    }
}

impl Paired {
    pub(super) fn sink(&self) -> &gst::Pad {
        &self.sink
    }

    pub(super) fn src(&self) -> &gst::Pad {
        &self.src
    }

    pub(super) fn side_pads(&self) -> Vec<SidePad> {
        self.shared.lock().sides.iter().map(|side| side.pad.clone()).collect()
    }

    pub(super) fn threads(&self) -> usize {
        match self.obj().n_threads() {
            0 => *CORES,
            count => count as usize,
        }
    }

    fn set_latency(&self, latency: u64) {
        lock(&self.settings).latency = latency;
        self.shared.change(|state| state.main.latency.is_known = false);
    }

    /// Turns a failure into an error on the bus.
    pub(super) fn or_post<T>(&self, result: Result<T, EffectError>) -> Result<T, gst::FlowError> {
        result.map_err(|error| {
            self.post_error_message(error.into());
            gst::FlowError::Error
        })
    }

    pub(super) fn with_processor<T>(
        &self,
        work: impl FnOnce(&mut Processor) -> Result<T, EffectError>,
    ) -> Result<T, gst::FlowError> {
        let result = work(self.processor.lock().as_mut().ok_or(gst::FlowError::Flushing)?);
        self.or_post(result)
    }

    /// Call when the next frame does not follow from the last.
    pub(super) fn interrupt(&self) {
        gst::debug!(CAT, imp = self, "dropping history");
        self.processor.lock().iter_mut().for_each(|processor| processor.effect.interrupt());
    }

    fn start(&self) -> Result<(), EffectError> {
        let (element, device, threads) = (self.obj(), self.obj().device(), self.threads());
        gst::debug!(CAT, imp = self, "starting on {device:?} with {threads} threads");
        device.check(threads)?;
        let effect = OutOfMemory::catch(|| (element.methods().start)(&element, device, threads))??;
        *self.processor.lock() = Some(Processor::new(effect));
        *self.stats.lock() = None;
        Ok(())
    }

    fn stop(&self) {
        self.shared.change(|state| state.main = MainInput::default());
        *self.processor.lock() = None;
        Buffer::release_spares();
    }
}

#[glib::object_subclass]
impl ObjectSubclass for Paired {
    const NAME: &'static str = "GstArsynthBase";
    const ABSTRACT: bool = true;
    type Type = super::Paired;
    type ParentType = gst::Element;
    type Class = super::Class;
    type Interfaces = (gst::ChildProxy,);

    fn with_class(class: &Self::Class) -> Self {
        let builder = |name| {
            let template = class.parent.pad_template(name).expect("each subclass has the template");
            gst::Pad::builder_from_template(&template)
                .activatemode_function(activation(|this, _, active| this.activate(active)))
        };
        let sink = builder("sink")
            .chain_function(
                guarded!(Err(gst::FlowError::Error), |this, _, buffer| this.chain(buffer))
            )
            .event_function(guarded!(false, |this, _, event| this.sink_event(event)))
            .query_function(guarded!(false, |this, _, query| this.sink_query(query)));
        let src = builder("src")
            .event_function(guarded!(false, |this, _, event| this.src_event(event)))
            .query_function(guarded!(false, |this, _, query| this.src_query(query)));
        Self {
            settings: Default::default(),
            sink: sink.build(),
            src: src.build(),
            shared: Default::default(),
            processor: Default::default(),
            stats: Default::default(),
            unused: Default::default(),
        }
    }
}

impl ObjectImpl for Paired {
    fn properties() -> &'static [glib::ParamSpec] {
        // `stats` is added by hand, because the derive macro has no support for `gst::Structure`.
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
        for pad in [&self.sink, &self.src] {
            self.obj().add_pad(pad).expect("the name is free");
        }
    }
}

impl GstObjectImpl for Paired {}

impl ElementImpl for Paired {
    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        if transition == gst::StateChange::ReadyToPaused {
            self.or_post(self.start()).map_err(|_| gst::StateChangeError)?;
        }
        self.shared.change(|state| state.playing = transition.next() == gst::State::Playing);
        let success = self.parent_change_state(transition)?;
        if transition == gst::StateChange::PausedToReady {
            self.stop();
        }
        Ok(success)
    }

    fn request_new_pad(
        &self,
        template: &gst::PadTemplate,
        _: Option<&str>,
        _: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        let (element, name) = (self.obj(), glib::GString::from(template.name_template()));
        let pad = gst::PadBuilder::<SidePad>::from_template(template)
            .activatemode_function(activation(Self::activate_side))
            .chain_function(guarded!(Err(gst::FlowError::Error), |this, pad, buffer| this
                .side_chain(pad, buffer)))
            .event_function(guarded!(false, |this, pad, event| this.side_event(pad, event)))
            .query_function(guarded!(false, |this, pad, query| this.side_query(pad, query)))
            .build();
        let owner = |pad: &SidePad| pad.parent().and_downcast::<super::Paired>();
        pad.connect_linked(move |pad, _| {
            owner(pad).inspect(|element| element.imp().side_linked(pad));
        });
        pad.connect_unlinked(move |pad, _| {
            owner(pad).inspect(|element| element.imp().side_unlinked(pad));
        });
        let mut side = SideInput::new(pad.clone(), (element.methods().role)(&name));
        self.shared.change(|state| {
            if state.expected.contains(&name) {
                side.follower = Follower::late(&state.main.seeks);
            }
            let is_free = state.sides.iter().all(|side| side.pad.name() != name);
            is_free.then(|| state.sides.push(side))
        })?;
        pad.restore(self.unused.lock().entry(name.clone()).or_default().clone());
        if element.add_pad(&pad).is_err() {
            self.shared.change(|state| state.sides.retain(|side| side.pad != pad));
            return None;
        }
        element.child_added(&pad, &name);
        // A handler of one of those signals may have released it already.
        pad.parent().map(|_| pad.upcast())
    }

    fn release_pad(&self, pad: &gst::Pad) {
        let Some(pad) = pad.downcast_ref::<SidePad>() else { return };
        let (element, name) = (self.obj(), pad.name());
        gst::debug!(CAT, obj = pad, "releasing");
        let is_unused =
            self.unused.lock().get_mut(&name).map(|kept| *kept = pad.settings()).is_some();
        let is_expected = is_unused && element.current_state() == gst::State::Null;
        self.shared.change(|state| {
            state.sides.retain(|side| side.pad != *pad);
            state.expected.extend(is_expected.then(|| name.clone()));
            state.main.latency.is_known = false;
        });
        element.child_removed(pad, &name);
        let _ = pad.set_active(false);
        let _ = element.remove_pad(pad);
    }
}

impl Paired {
    fn side_linked(&self, pad: &SidePad) {
        self.unused.lock().remove(&pad.name());
        self.shared.change(|state| state.main.latency.is_known = false);
    }
}

impl ChildProxyImpl for Paired {
    fn children_count(&self) -> u32 {
        self.side_pads().len() as u32
    }

    fn child_by_index(&self, index: u32) -> Option<glib::Object> {
        self.side_pads().into_iter().nth(index as usize).map(Cast::upcast)
    }
}
