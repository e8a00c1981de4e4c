//! The simulated camera of the tests and the benchmark: lens and light, grain, and compression.
//!
//! It shares no code with the plugin or with the trainer's camera, so that a test cannot pass
//! merely because it repeats their assumptions.

use super::{Clip, Format, Image, Rig};

/// The standard deviation of the grain, where white is 1.
const GRAIN: f32 = 0.012;

/// What a dim, warm, soft camera makes of a picture, before grain.
pub fn exposed(world: &Image) -> Image {
    world.blurred(1.3).map(|[r, g, b]| [0.8 * r + 0.03, 0.72 * g + 0.03, 0.65 * b + 0.03])
}

/// A picture with the grain of frame number `frame`.
pub fn with_grain(exposed: &Image, frame: u64) -> Image {
    exposed.noisy(GRAIN, frame)
}

/// Frames of a picture, each with its own grain.
pub fn filmed(exposed: &Image, count: u64) -> Vec<Image> {
    (0..count).map(|frame| with_grain(exposed, frame)).collect()
}

impl Clip {
    /// Encoded at this constant quality, with a keyframe every twelve frames, and decoded again.
    pub fn through_h264(images: &[Image], quality: u32) -> Self {
        let rig = Rig::launch(&format!(
            "appsrc name=in format=time max-bytes=0 \
             ! x264enc pass=qual quantizer={quality} bitrate=100000 key-int-max=12 threads=1 ! avdec_h264"
        ));
        rig.start();
        rig.push("in", &Self::in_format(images, Format::I420));
        rig.end("in");
        rig.finish().unwrap()
    }
}
