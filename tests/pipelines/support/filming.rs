//! Films test pictures with the trainer's simulated camera, and compresses them.

use gstarsynth::picture::Picture;
use gstarsynth::restyle::coherent::PsfShape;
use rand::prelude::*;

use super::camera::SimulatedCamera;
use super::{Clip, Format, Image, Rig};

/// The standard deviation of the grain, where white is 1.
const GRAIN: f32 = 0.012;

/// Dim, warm and soft.
fn camera() -> SimulatedCamera {
    let matrix = [[0.8, 0.0, 0.0, 0.03], [0.0, 0.72, 0.0, 0.03], [0.0, 0.0, 0.65, 0.03]];
    SimulatedCamera::simple(PsfShape::Soft { sigma: 1.3, sharpening: 0.0 }, matrix, GRAIN)
}

fn through(image: &Image, stage: impl FnOnce(&Picture) -> Picture) -> Image {
    let out = stage(&Picture::from_fn(image.width, image.height, |x, y| image.at(x, y)));
    image.painted(|x, y| out.at(y * image.width + x))
}

/// What the camera makes of a picture, before grain.
pub fn exposed(world: &Image) -> Image {
    through(world, |world| camera().expose(world))
}

/// A picture with the grain of frame number `frame`.
pub fn with_grain(exposed: &Image, frame: u64) -> Image {
    through(exposed, |exposed| camera().record(exposed, &mut StdRng::seed_from_u64(frame)))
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
