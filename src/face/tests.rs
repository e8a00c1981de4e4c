//! Against the makers' own runtimes. tools/face_reference.py prints the expected figures.

use glam::Vec2;
use gst::prelude::*;

use super::camera::{Camera, Square};
use super::detector::{Detector, MARGIN};
use super::landmarks::LandmarkNetwork;
use crate::picture::{Picture, Rect};

/// In pixels. The figures are rounded, and JPEG decoders differ a little.
const TOLERANCE: f32 = 0.05;

fn file(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR")))
        .expect("run `make models` first")
}

fn with_portrait(check: impl Fn(&Camera)) {
    gst::init().unwrap();
    let description = "appsrc name=in caps=image/jpeg ! jpegdec ! videoconvert ! video/x-raw,format=RGB ! appsink name=out";
    let pipeline: gst::Bin = gst::parse::launch(description).unwrap().downcast().unwrap();
    let source: gst_app::AppSrc = pipeline.by_name("in").unwrap().downcast().unwrap();
    let sink: gst_app::AppSink = pipeline.by_name("out").unwrap().downcast().unwrap();
    pipeline.set_state(gst::State::Playing).unwrap();
    source.push_buffer(gst::Buffer::from_slice(file("samples/astronaut.jpg"))).unwrap();
    source.end_of_stream().unwrap();
    let sample = sink.try_pull_sample(gst::ClockTime::from_seconds(60)).unwrap();
    pipeline.set_state(gst::State::Null).unwrap();
    let bytes = sample.buffer().unwrap().map_readable().unwrap();
    let portrait = Picture::from_fn(512, 512, |x, y| {
        [0, 1, 2].map(|c| f32::from(bytes[3 * (512 * y + x) + c]) / 255.0)
    });
    check(&Camera {
        bounds: Rect::sized(512, 512),
        aspect: 1.0,
        decimated: &|area, _| portrait.crop(area),
    });
}

#[test]
fn the_detector_agrees_with_litert() {
    let detector = Detector::parse(&file("models/face_detection_short_range.tflite")).unwrap();
    with_portrait(|camera| {
        let found = detector
            .detect(camera, Square { centre: Vec2::new(224.0, 114.0), side: 128.0, angle: 0.0 });
        let [Square { centre, side, .. }] = found[..] else { panic!("{} faces", found.len()) };
        let error = centre.extend(side / MARGIN) - glam::Vec3::new(225.19, 121.89, 102.01);
        assert!(error.length() < TOLERANCE, "{error}");
    });
}

#[test]
fn the_landmarks_agree_with_mediapipe() {
    let network =
        LandmarkNetwork::parse(&file("models/face_landmark_with_attention.tflite")).unwrap();
    let wanted = [
        (1, [225.61, 131.16]),
        (10, [229.03, 65.64]),
        (21, [181.17, 82.19]),
        (152, [223.59, 179.74]),
        (234, [177.12, 108.87]),
        (356, [275.17, 105.11]),
        (0, [224.15, 140.45]),
        (13, [223.90, 143.53]),
        (14, [223.54, 150.11]),
        (17, [223.09, 156.15]),
        (78, [203.58, 140.05]),
        (308, [243.91, 141.12]),
    ];
    with_portrait(|camera| {
        let found = network
            .locate(camera, Square { centre: Vec2::new(224.0, 120.0), side: 192.0, angle: 0.0 })
            .unwrap();
        for (index, place) in wanted {
            let error = found.points[index].truncate().distance(place.into());
            assert!(error < TOLERANCE, "landmark {index} is {error} off");
        }
        assert!(
            network
                .locate(camera, Square { centre: Vec2::new(400.0, 300.0), side: 192.0, angle: 0.0 })
                .is_none()
        );
    });
}
