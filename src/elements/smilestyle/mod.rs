//! SECTION:element-smilestyle
//!
//! Makes a rendered overlay look as if the camera on `sink` had filmed it, and composites it.
//!
//! ```text
//! gst-launch-1.0 v4l2src ! smilestyle name=s ! videoconvert ! autovideosink \
//!     filesrc location=teeth.png ! pngdec ! s.render
//! ```

mod canvas;
mod coherent;
mod effect;
mod history;
mod imp;
mod networks;
mod overlay;
mod paper;
mod settings;
mod stats;

use gst::prelude::*;

pub use self::effect::Restyling;
pub use self::overlay::Drawn;
pub use self::settings::{DEFAULT_ALPHA_F, DEFAULT_ALPHA_S, Method, Settings};
use super::paired::Paired;

glib::wrapper! {
    pub struct SmileStyle(ObjectSubclass<imp::SmileStyle>)
        @extends Paired, gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    use settings::*;
    for kind in [
        Method::static_type(),
        BuiltIn::static_type(),
        Region::static_type(),
        StyleMode::static_type(),
        Output::static_type(),
    ] {
        kind.mark_as_plugin_api(gst::PluginAPIFlags::empty());
    }
    gst::Element::register(Some(plugin), "smilestyle", gst::Rank::NONE, SmileStyle::static_type())
}
