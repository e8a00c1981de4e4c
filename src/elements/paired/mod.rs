//! The base of both elements: `sink` drives the output, and each of its frames is paired with a
//! frame of every side input by running time. What is done to the frame is an [`Effect`].

mod copies;
mod effect;
mod events;
mod expected;
mod feed;
mod flush;
mod imp;
mod looping;
mod pads;
mod queries;
mod stream;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::subclass::prelude::*;

pub use self::effect::{Effect, EffectError, Inputs, Side, Stats};
use super::device::Device;
use crate::video::FORMATS;

glib::wrapper! {
    pub struct Paired(ObjectSubclass<imp::Paired>)
        @extends gst_base::Aggregator, gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

// SAFETY: the class adds no virtual methods, so its parent's initialisation is all there is.
unsafe impl<T: AggregatorImpl + ObjectSubclass<Type: IsA<Paired>>> IsSubclassable<T> for Paired {}

impl Paired {
    /// For a subclass's `start`. `effect` is given the device and the number of threads.
    pub fn start_with<E: Effect + 'static>(
        &self,
        effect: impl FnOnce(Device, usize) -> Result<E, EffectError>,
    ) -> Result<(), gst::ErrorMessage> {
        self.imp().start_with(|device, threads| Ok(Box::new(effect(device, threads)?)))
    }
}

pub fn mark_as_plugin_api() {
    for kind in [
        Paired::static_type(),
        pads::MainPad::static_type(),
        pads::SidePad::static_type(),
        Device::static_type(),
    ] {
        kind.mark_as_plugin_api(gst::PluginAPIFlags::empty());
    }
}

fn video_caps() -> gst::Caps {
    // Any size negotiates, so that one over the limit gets an error that says so.
    gst_video::VideoCapsBuilder::new().format_list(FORMATS.iter().copied()).build()
}

fn template(
    name: &str,
    direction: gst::PadDirection,
    presence: gst::PadPresence,
    kind: glib::Type,
) -> gst::PadTemplate {
    gst::PadTemplate::with_gtype(name, direction, presence, &video_caps(), kind)
        .expect("the name and caps are valid")
}

/// `src`, `sink`, and a request pad for each of `sides`.
pub fn pad_templates(sides: &[&str]) -> Vec<gst::PadTemplate> {
    use gst::{PadDirection::*, PadPresence::*};
    let always = [
        template("src", Src, Always, gst_base::AggregatorPad::static_type()),
        template("sink", Sink, Always, pads::MainPad::static_type()),
    ];
    always
        .into_iter()
        .chain(sides.iter().map(|name| template(name, Sink, Request, pads::SidePad::static_type())))
        .collect()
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
