//! The elements, through real pipelines. One program, so that it is linked once.

mod bad_input;
mod branches;
mod clips;
mod coherent;
mod controls;
mod docs;
mod footage;
mod formats;
mod live;
mod mattes;
mod memory;
mod nonnegsynth;
mod pairing;
mod paper;
mod placement;
mod post_production;
// libtorch alone takes more than the memory caps.
#[cfg(not(feature = "torch"))]
mod resources;
mod scripts;
mod seeking;
mod smilepreview;
mod steadiness;
mod stress;
mod styles;
mod support;
#[cfg(feature = "torch")]
mod torch;
