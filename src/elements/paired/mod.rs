//! The base of the elements: `sink` drives the output, and each of its frames is paired with a
//! frame of every side input by time. What is done to the frame is an [`Effect`].
//!
//! # Locks
//!
//! The order is: the stream lock of `sink`, that of `src`, and then one of `state` and `processor`,
//! never both. Properties and GStreamer's object locks come last. Neither `state` nor `processor`
//! is held while anything is pushed, queried, posted or signalled.

mod buffers;
mod effect;
mod epochs;
mod imp;
mod job;
mod latency;
mod main_input;
mod negotiation;
mod numbers;
mod pairing;
mod processor;
mod qos;
mod seek;
mod side;
mod side_input;
mod side_pad;
mod sink;
mod src;
mod state;
mod time;
mod timeline;

use gst::prelude::*;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;

pub use self::effect::{
    Effect, EffectError, EffectInputs, RegionOfInterest, ShownFrame, Side, Stats,
};
pub use self::main_input::SrcCaps;
pub use self::numbers::parse_numbers;
pub use self::timeline::Role;
use super::device::Device;

static CAT: Lazy<gst::DebugCategory> = Lazy::new(|| {
    gst::DebugCategory::new("arsynth", gst::DebugColorFlags::empty(), Some("The arsynth elements"))
});

glib::wrapper! {
    pub struct Paired(ObjectSubclass<imp::Paired>)
        @extends gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

/// What a subclass gives the base.
pub trait PairedImpl: ElementImpl + ObjectSubclass<Type: IsA<Paired>> {
    /// Makes the effect for one run, on the way to PAUSED.
    fn start(&self, device: Device, threads: usize) -> Result<Box<dyn Effect>, EffectError>;

    /// Read at negotiation and before each frame, so it may change while playing.
    fn src_caps(&self) -> SrcCaps {
        SrcCaps::Same
    }

    /// How the frames of a side pad are paired.
    fn role(_pad: &str) -> Role {
        Role::Overlay
    }
}

type Start = fn(&Paired, Device, usize) -> Result<Box<dyn Effect>, EffectError>;

/// The methods of a [`PairedImpl`], without its type.
struct Methods {
    start: Start,
    src_caps: fn(&Paired) -> SrcCaps,
    role: fn(&str) -> Role,
}

#[repr(C)]
pub struct Class {
    parent: glib::Class<gst::Element>,
    methods: Option<&'static Methods>,
}

// SAFETY: it is `repr(C)` and starts with its parent's class, and the zeros that GObject fills
// the rest with are `None`.
unsafe impl ClassStruct for Class {
    type Type = imp::Paired;
}

// SAFETY: the parent's class is initialised first, and only this class's own field is set.
unsafe impl<T: PairedImpl> IsSubclassable<T> for Paired {
    fn class_init(class: &mut glib::Class<Self>) {
        fn imp<T: PairedImpl>(element: &Paired) -> &T {
            T::from_obj(element.dynamic_cast_ref().expect("the methods are those of its class"))
        }
        Self::parent_class_init::<T>(class);
        class.as_mut().methods = Some(&Methods {
            start: |element, device, threads| imp::<T>(element).start(device, threads),
            src_caps: |element| imp::<T>(element).src_caps(),
            role: T::role,
        });
    }
}

impl Paired {
    fn methods(&self) -> &'static Methods {
        self.class().as_ref().methods.expect("the base is abstract")
    }
}

pub fn mark_as_plugin_api() {
    for kind in [
        Paired::static_type(),
        side_pad::SidePad::static_type(),
        side_pad::SizingPolicy::static_type(),
        Device::static_type(),
    ] {
        kind.mark_as_plugin_api(gst::PluginAPIFlags::empty());
    }
}

/// `src`, `sink`, and a request pad for each of `sides`.
pub fn pad_templates(sides: &[&str]) -> Vec<gst::PadTemplate> {
    use gst::{PadDirection::*, PadPresence::*};
    let (caps, side) = (&*negotiation::SUPPORTED, side_pad::SidePad::static_type());
    let always = [("src", Src), ("sink", Sink)]
        .map(|(name, direction)| gst::PadTemplate::new(name, direction, Always, caps));
    let sides =
        sides.iter().map(|name| gst::PadTemplate::with_gtype(name, Sink, Request, caps, side));
    let templates = always.into_iter().chain(sides);
    templates.map(|template| template.expect("the name and caps are valid")).collect()
}

pub fn metadata(name: &str, description: &str) -> gst::subclass::ElementMetadata {
    gst::subclass::ElementMetadata::new(
        name,
        "Filter/Effect/Video",
        description,
        "The gst-plugin-arsynth contributors",
    )
}

/// Properties live in the standard mutex, which glib's macros know. Plain values cannot be left
/// half-changed, so a panic elsewhere is no reason to refuse them.
pub fn lock<T>(settings: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    settings.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
