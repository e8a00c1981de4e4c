//! SECTION:element-nonnegsynth
//!
//! Computes what a display that can only add light must show so that the scene on `sink` looks
//! like the picture on `proposal`. With the camera on `scene`, `sink` carries the proposal instead,
//! and so sets the output's size and rate.
//!
//! ```text
//! gst-launch-1.0 v4l2src ! nonnegsynth name=n alpha=0.3 output=residual ! videoconvert ! autovideosink \
//!     filesrc location=night.png ! pngdec ! n.proposal
//! ```

mod effect;
mod imp;
mod proposal;
mod scene;
mod settings;
mod view;

use gst::prelude::*;

use super::paired::Paired;

glib::wrapper! {
    pub struct NonNegSynth(ObjectSubclass<imp::NonNegSynth>)
        @extends Paired, gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    use settings::*;
    for kind in [
        Method::static_type(),
        DisplayKind::static_type(),
        Light::static_type(),
        DisplayTransfer::static_type(),
        Output::static_type(),
    ] {
        kind.mark_as_plugin_api(gst::PluginAPIFlags::empty());
    }
    gst::Element::register(Some(plugin), "nonnegsynth", gst::Rank::NONE, NonNegSynth::static_type())
}
