//! GStreamer elements for augmented-reality video: `smilepreview`, `smilestyle` and `nonnegsynth`.
//!
//! An application that links this crate calls [`plugin_register_static`] after `gst::init`.
//! The public modules are for `arsynth-train`, and are not a stable interface.

mod additive;
mod elements;
mod face;
#[doc(hidden)]
pub mod maths;
#[doc(hidden)]
pub mod nn;
#[doc(hidden)]
pub mod picture;
#[doc(hidden)]
pub mod restyle;
mod teeth;
mod video;

gst::plugin_define!(
    arsynth,
    env!("CARGO_PKG_DESCRIPTION"),
    plugin_init,
    concat!(env!("CARGO_PKG_VERSION"), "-", env!("COMMIT_ID")),
    "MPL-2.0",
    env!("CARGO_PKG_NAME"),
    env!("CARGO_PKG_NAME"),
    env!("CARGO_PKG_NAME"),
    env!("BUILD_REL_DATE")
);

fn plugin_init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    elements::register(plugin)
}
