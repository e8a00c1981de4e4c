//! The GStreamer side: pads, pairing by time, properties and messages.

mod device;
mod installed;
mod nonnegsynth;
mod paired;
mod smilepreview;
mod smilestyle;

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    paired::mark_as_plugin_api();
    smilepreview::register(plugin)?;
    smilestyle::register(plugin)?;
    nonnegsynth::register(plugin)
}
