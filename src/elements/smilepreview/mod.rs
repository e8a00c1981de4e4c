//! SECTION:element-smilepreview
//!
//! Finds faces, draws new teeth behind their lips, and makes those look filmed.
//!
//! ```text
//! gst-launch-1.0 v4l2src ! smilepreview whitening=0.5 ! videoconvert ! autovideosink
//! ```

mod effect;
mod imp;
mod networks;
mod settings;
mod smiles;

use gst::prelude::*;

use super::paired::Paired;

glib::wrapper! {
    pub struct SmilePreview(ObjectSubclass<imp::SmilePreview>)
        @extends Paired, gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    for kind in [settings::Shape::static_type(), settings::Output::static_type()] {
        kind.mark_as_plugin_api(gst::PluginAPIFlags::empty());
    }
    gst::Element::register(
        Some(plugin),
        "smilepreview",
        gst::Rank::NONE,
        SmilePreview::static_type(),
    )
}
