//! Pictures to send, and pipelines to send them through.

#[allow(dead_code, reason = "only the trainer uses all of it")]
#[path = "../../../src/bin/arsynth-train/camera.rs"]
mod camera;
mod clip;
mod files;
mod filming;
mod image;
mod rig;
pub mod weights;

use std::path::{Path, PathBuf};

pub use gst::prelude::*;
pub use gst_video::VideoFormat as Format;

pub use self::clip::{Clip, FRAME, info};
pub use self::files::{Folder, run};
pub use self::filming::{exposed, filmed, with_grain};
pub use self::image::Image;
pub use self::rig::{PATIENCE, Rig, error_of, first_buffer, play, play_with_stats};

pub fn init() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        gst::init().unwrap();
        gstarsynth::plugin_register_static().unwrap();
    });
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A product of a release build, in the target folder that these tests were built in.
pub fn in_release(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release").join(path)
}

/// Every format that the elements offer.
pub fn all_formats() -> Vec<Format> {
    init();
    let element = gst::ElementFactory::make("smilestyle").build().unwrap();
    let caps = element.pad_template("sink").unwrap().caps().clone();
    let list = caps.structure(0).unwrap().get::<gst::List>("format").unwrap();
    list.iter().map(|name| name.get::<&str>().unwrap().parse().unwrap()).collect()
}

pub const SIZE: (usize, usize) = (192, 128);

/// An ellipse in the middle of a picture of `SIZE`.
pub fn ellipse(x: usize, y: usize) -> f32 {
    ((1.0 - ((x as f32 - 95.5) / 70.0).hypot((y as f32 - 63.5) / 40.0)) * 15.0).clamp(0.0, 1.0)
}

pub fn inside(x: usize, y: usize) -> bool {
    ((x as f32 - 95.5) / 70.0).hypot((y as f32 - 63.5) / 40.0) < 0.8
}

/// A scene, and a clean render of the same things with other geometry.
pub fn world_and_render() -> (Image, Image) {
    let world = Image::photo("coffee", SIZE);
    let render = world.mirrored().with_alpha(ellipse);
    (world, render)
}

/// A real smile, and drawn teeth that owe nothing to it.
pub fn smile_and_teeth() -> (Image, Image) {
    let open = |name: &str| Image::open(&in_project(name), (1024, 1024));
    ["samples/astronaut.jpg", "samples/teeth.png"]
        .map(|name| open(name).cropped((290, 130), (320, 240)))
        .into()
}

/// A drawn can in a transparent frame of this size.
pub fn can(size: (usize, usize), (left, top): (usize, usize)) -> Image {
    let can = Image::open(&in_project("samples/can.png"), (48, 80));
    let place = |x: usize, y: usize| {
        Some((x.checked_sub(left).filter(|x| *x < 48)?, y.checked_sub(top).filter(|y| *y < 80)?))
    };
    Image::from_fn(size, |x, y| place(x, y).map_or([0.0; 3], |(x, y)| can.at(x, y)))
        .with_alpha(|x, y| place(x, y).map_or(0.0, |(x, y)| can.alpha(x, y)))
}

/// A number from the stats of the last frame.
pub fn figure(stats: &[gst::Structure], name: &str) -> f32 {
    stats.last().unwrap().get::<f64>(name).unwrap() as f32
}

/// The largest difference between two colours, in 8-bit steps.
pub fn gap(a: [f32; 3], b: [f32; 3]) -> f32 {
    (0..3).map(|c| 255.0 * (a[c] - b[c]).abs()).fold(0.0, f32::max)
}

/// The standard deviation from frame to frame, in 8-bit steps.
pub fn grain(frames: &[Image]) -> f32 {
    frames[frames.len() - 1].rms(&frames[frames.len() - 2], inside) / 2_f32.sqrt()
}

pub fn everywhere(_: usize, _: usize) -> bool {
    true
}

/// Asserts `value < limit`, and shows both if not.
#[macro_export]
macro_rules! below {
    ($value:expr, $limit:expr $(, $context:expr)?) => {{
        let (value, limit) = ($value, $limit);
        let context: &[&dyn std::fmt::Debug] = &[$(&$context)?];
        assert!(value < limit, "{} is {value}, not below {limit} {context:?}", stringify!($value));
    }};
}
pub use below;
