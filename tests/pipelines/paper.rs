//! The paper's method and those that it compares with.

use crate::support::*;

fn inputs() -> (Clip, Clip) {
    let (world, render) = world_and_render();
    (Clip::new(&[exposed(&world)]), Clip::still(&render))
}

#[test]
fn built_in_networks_reconstruct_a_photograph() {
    let photo = Clip::new(&[Image::photo("cat", (225, 150))]);
    for (model, decibels) in [("vgg-1", 34.0), ("vgg-2", 32.0), ("vgg-4", 19.0)] {
        let out = play(
            &format!("smilestyle method=wct region=frame model={model}"),
            &[("sink", &photo), ("render", &photo)],
        );
        below!(decibels, 20.0 * (255.0 / out.last().rms(&photo.last(), everywhere)).log10(), model);
    }
}

#[test]
fn every_method_brings_the_overlay_nearer_to_the_camera() {
    let (camera, render) = inputs();
    let ideal = exposed(&render.last());
    for method in ["wct", "wct model=vgg-1", "adain", "hm-rgb", "hm-lab", "lct-pca", "lct-mk"] {
        let out =
            play(&format!("smilestyle method={method}"), &[("sink", &camera), ("render", &render)])
                .last();
        below!(out.rms(&ideal, inside), 0.5 * render.last().rms(&ideal, inside), method);
        assert_eq!(out.worst(&camera.last(), |x, y| ellipse(x, y) == 0.0), 0.0);
    }
}

#[test]
fn region_decides_what_is_measured_and_what_is_changed() {
    let (camera, render) = inputs();
    let outside = |region: &str| {
        let out = play(
            &format!("smilestyle method=lct-mk region={region}"),
            &[("sink", &camera), ("render", &render)],
        );
        out.last().rms(&camera.last(), |x, y| ellipse(x, y) == 0.0)
    };
    // The bright overlay is a part of the frame's statistics, and all of the matte's.
    assert!(
        outside("auto") == 0.0
            && 2.0 < outside("frame")
            && outside("frame") < outside("frame-from-matte")
    );
}

#[test]
fn each_feedback_path_holds_the_output_back() {
    let (world, render) = world_and_render();
    let frames = [0.7, 0.8].map(|gain| world.map(|colour| colour.map(|value| value * gain)));
    let step = |feedback: &str| {
        let out = play(
            &format!("smilestyle method=wct {feedback}"),
            &[("sink", &Clip::new(&frames)), ("render", &Clip::still(&render))],
        )
        .images();
        out[1].mean(inside)[0] - out[0].mean(inside)[0]
    };
    let free = step("alpha-f=0 alpha-s=0");
    below!((step("alpha-f=0.5 alpha-s=0") / free - 0.5).abs(), 0.15);
    below!((step("alpha-f=0 alpha-s=0.5") / free - 0.5).abs(), 0.15);
}

#[test]
fn a_model_file_in_single_precision_gives_what_the_built_in_one_does() {
    let (file, (camera, render)) = (tempfile::NamedTempFile::new().unwrap(), inputs());
    for (name, method) in [("vgg-2", "wct"), ("compact", "coherent")] {
        weights::write(file.path(), &weights::read(name));
        let run = |more: String| {
            play(
                &format!("smilestyle method={method} {more}"),
                &[("sink", &camera), ("render", &render)],
            )
        };
        assert!(
            run(format!("model=vgg-1 model-location={}", file.path().display())).bytes(0)
                == run(String::new()).bytes(0)
        );
    }
}
