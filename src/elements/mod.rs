//! The GStreamer side: pads, pairing by time, properties and messages.

mod device;
mod nonnegsynth;
mod paired;
mod smilestyle;

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    paired::mark_as_plugin_api();
    smilestyle::register(plugin)?;
    nonnegsynth::register(plugin)
}
