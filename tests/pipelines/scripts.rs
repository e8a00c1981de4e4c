//! The scripts in pipelines/ and the examples, on files with awkward names.
//! tests/files has the kinds of file that go in and come out.

use std::process::Command;

use crate::support::*;

const CAMERA: &str = "-it's a \"clip\" ! $(x) 100%d:{}.mov";
const OVERLAY: &str = "te eth\\ é.png";
const OUT: &str = "-out: \"1\" ! ;.mov";

/// A folder with a camera's clip that has sound, and an overlay.
fn shoot(frames: u64) -> (Folder, Image) {
    let (folder, (world, render)) = (Folder::new(), world_and_render());
    let camera = Clip::new(&filmed(&exposed(&world), frames));
    folder.write(CAMERA, &camera, "-f lavfi -i sine=d=0.2 -crf 8 -pix_fmt yuv420p");
    folder.write(OVERLAY, &Clip::still(&render), "");
    (folder, render)
}

fn script(folder: &Folder, name: &str, arguments: &[&str]) -> Command {
    let mut command = folder.command(in_project(&format!("pipelines/{name}")));
    command.args(arguments);
    command
}

fn rendered(folder: &Folder, name: &str, arguments: &[&str]) -> Image {
    run(&mut script(folder, name, arguments));
    let out = folder.read(OUT);
    assert_eq!(out.buffers.len(), folder.read(CAMERA).buffers.len(), "{name}");
    out.last()
}

fn sample(name: &str) -> String {
    in_project(&format!("samples/{name}.jpg")).display().to_string()
}

/// A sink that writes its first frames to a raw RGBA file.
fn recorder(name: &str) -> String {
    format!("identity eos-after=4 ! video/x-raw,format=RGBA ! filesink location={name}")
}

fn recorded(folder: &Folder, name: &str) -> Image {
    let (bytes, info) = (std::fs::read(folder.path(name)).unwrap(), info(Format::Rgba, SIZE, ""));
    let last = gst::Buffer::from_slice(bytes[bytes.len() - info.size()..].to_vec());
    Clip::of_buffers(info, [last]).last()
}

const WHITE_CAMERA: &str = "videotestsrc is-live=true pattern=white num-buffers=30 ! video/x-raw,format=RGBA,width=192,height=128";

#[test]
fn dental_preview_matches_the_overlay_and_keeps_the_sound() {
    let (folder, render) = shoot(5);
    let out = rendered(&folder, "dental-preview", &[CAMERA, OVERLAY, OUT]);
    below!(out.rms(&exposed(&render), inside), 6.0);
    let streams = run(folder.command("ffprobe").arg("-show_streams").arg(folder.path(OUT)));
    assert!(streams.contains("codec_type=audio"));
    below!(
        rendered(&folder, "dental-preview", &[CAMERA, OVERLAY, OUT, "strength=0"])
            .rms(&render, inside),
        7.0
    );
}

#[test]
fn smile_preview_does_a_clip_and_a_photograph() {
    let (folder, smile) = (Folder::new(), smile_and_teeth().0);
    folder.write(CAMERA, &Clip::new(&filmed(&smile, 3)), "-crf 8 -pix_fmt yuv420p");
    folder.write(OVERLAY, &Clip::still(&smile), "");
    let on_teeth = |x: usize, y: usize| (140..175).contains(&x) && (159..165).contains(&y);
    let clip = rendered(&folder, "smile-preview", &[CAMERA, OUT, "whitening=1"]);
    run(&mut script(&folder, "smile-preview", &[OVERLAY, "out.png", "whitening=1"]));
    let photograph = folder.read("out.png").last();
    for out in [&clip, &photograph] {
        below!(smile.mean(on_teeth)[2] + 0.05, out.mean(on_teeth)[2]);
    }
    assert_eq!(photograph.worst(&smile, |_, y| y < 140), 0.0);
}

#[test]
fn match_camera_and_artistic_style_take_the_look_of_a_picture() {
    let (folder, _) = shoot(2);
    let (other_camera, painting) = (world_and_render().0, Image::photo("launch", SIZE));
    for (name, wanted) in [("match-camera", other_camera), ("artistic-style", painting)] {
        folder.write("look.png", &Clip::still(&wanted), "");
        let got = rendered(&folder, name, &[CAMERA, "look.png", OUT]).mean(everywhere);
        (0..3).for_each(|c| below!((got[c] - wanted.mean(everywhere)[c]).abs(), 0.08, name));
    }
}

#[test]
fn chained_elements_turn_day_to_night_and_show_a_prop() {
    let (folder, render) = shoot(3);
    let day = folder.read(CAMERA).last().mean(everywhere);
    let night = rendered(&folder, "day-to-night", &[CAMERA, &sample("launch"), OUT, "alpha=0.05"])
        .mean(everywhere);
    assert!(day[0] > day[2] && night[0] < night[2], "{day:?} {night:?}");
    let prop = rendered(&folder, "prop-on-glasses", &[CAMERA, OVERLAY, OUT, "alpha=0"]);
    below!(prop.rms(&exposed(&render), inside), 6.0);
}

#[test]
fn the_live_script_shows_the_overlay() {
    let (folder, render) = shoot(1);
    // A live camera would not wait for a slow machine to open the overlay.
    let mut command = script(&folder, "live-overlay", &[OVERLAY, "seed=1", "latency=60000000000"]);
    command.env("CAMERA", WHITE_CAMERA);
    run(command.env("SCREEN", "video/x-raw,format=RGBA ! filesink location=screen"));
    below!(recorded(&folder, "screen").rms(&render, inside), 1.0);
}

/// Every frame of a raw RGBA file.
fn all_recorded(folder: &Folder, name: &str, size: (usize, usize)) -> Vec<Image> {
    let (bytes, info) = (std::fs::read(folder.path(name)).unwrap(), info(Format::Rgba, size, ""));
    let frames = bytes.chunks(info.size()).map(|frame| gst::Buffer::from_slice(frame.to_vec()));
    Clip::of_buffers(info.clone(), frames).images()
}

#[test]
fn glasses_get_the_size_and_rate_of_the_proposal_and_each_eye_its_own_scene() {
    let folder = Folder::new();
    folder.write("grey.mkv", &Clip::new(&vec![Image::flat(SIZE, [0.6; 3]); 6]), "-c:v png");
    // Cameras that are not live are waited for, however slow the machine is.
    let camera = |pattern| {
        format!(
            "videotestsrc pattern={pattern} num-buffers=3 ! video/x-raw,format=YUY2,width=64,height=48,framerate=1/1"
        )
    };
    let file = |name| format!("video/x-raw,format=RGBA ! filesink location={name}");
    let glasses = |arguments: &[&str], variables: &[(&str, String)]| {
        let mut command = script(&folder, "glasses", &["grey.mkv", "method=clip"]);
        command.args(arguments).env("CAMERA", camera("white")).env("GLASSES", file("left"));
        run(command.env("SCREEN", "fakesink").envs(variables.iter().cloned()));
    };
    let [over_white, over_black] = [105.0, 169.0].map(|code| Image::flat(SIZE, [code / 255.0; 3]));

    glasses(&[], &[("RIGHT_CAMERA", camera("black")), ("RIGHT_GLASSES", file("right"))]);
    for (eye, wanted) in [("left", &over_white), ("right", &over_black)] {
        let frames = all_recorded(&folder, eye, SIZE);
        assert_eq!(frames.len(), 6);
        below!(frames[5].worst(wanted, everywhere), 3.0, eye);
    }

    glasses(&["right:scene-gain=0"], &[("SIZE", "96x128".into())]);
    let both = &all_recorded(&folder, "left", SIZE)[5];
    below!(both.worst(&over_white, |x, _| x < 96), 3.0);
    below!(both.worst(&over_black, |x, _| x >= 96), 3.0);
}

#[test]
fn the_projector_script_and_example_make_up_for_the_wall() {
    let folder = Folder::new();
    // A wall that is white on the left, and reflects half as much on the right.
    let wall = Image::from_fn((384, 256), |x, _| [if x < 192 { 1.0 } else { 0.735 }; 3]);
    folder.write("wall.png", &Clip::still(&wall), "");
    let grey = Image::flat(SIZE, [0.6; 3]);
    folder.write("grey.mkv", &Clip::new(&[grey.clone(), grey.clone()]), "-c:v png");
    folder.write("grey.png", &Clip::still(&grey), "");
    // The wall times the room's light and the projector's is even, at the light of 0.6.
    let check = |command: &mut Command, reflected: [f32; 3], mean: f32| {
        run(command.env("SCREEN", recorder("screen")));
        let shown = recorded(&folder, "screen");
        for (column, reflected) in [40, 72, 150].into_iter().zip(reflected) {
            let drive = ((shown.mean(|x, _| x == column)[0] + 0.055) / 1.055).powf(2.4);
            below!((reflected * (0.1 + drive) / (1.1 * mean) - 0.319).abs(), 0.01, column);
        }
    };
    check(&mut script(&folder, "projector", &["wall.png", "grey.mkv"]), [1.0, 1.0, 0.5], 0.75);
    // A projector that lights the right three quarters meets the edge a third of the way across.
    let corners = ["96,0", "384,0", "384,256", "96,256"];
    let mut command = example(&folder, "projector");
    check(command.args(["wall.png", "grey.png"]).args(corners), [1.0, 0.5, 0.5], 0.667);
}

fn example(folder: &Folder, name: &str) -> Command {
    folder.command(in_release("examples").join(name))
}

#[test]
fn the_appsrc_example_prints_the_stats_of_each_frame() {
    let text = run(example(&Folder::new(), "overlay").env("SCREEN", "fakesink"));
    assert_eq!(text.lines().filter(|line| line.contains("grain")).count(), 90);
}

#[test]
fn broadcast_keys_a_ten_bit_fill_and_keeps_its_colours() {
    let (folder, render) = shoot(3);
    let ten_bit = "-c:v prores_ks -profile:v 3 -pix_fmt yuv422p10le";
    folder.write("fill.mov", &Clip::new(&vec![render.clone(); 3]), ten_bit);
    folder.write(
        "key.mov",
        &Clip::new(&vec![Image::from_fn(SIZE, |x, y| [ellipse(x, y); 3]); 3]),
        ten_bit,
    );
    let out = rendered(&folder, "broadcast", &[CAMERA, "fill.mov", "key.mov", OUT]);
    assert_eq!(folder.read(OUT).info.format(), Format::I42210le);
    (0..3).for_each(|c| below!((out.mean(inside)[c] - render.mean(inside)[c]).abs(), 0.015));
}

#[test]
fn a_render_farm_retries_a_failed_range_and_leaves_no_seam() {
    let (folder, render) = shoot(1);
    let world = exposed(&world_and_render().0);
    let frames: Vec<_> =
        (0..140).map(|index| with_grain(&world.panned(index / 9), index as u64)).collect();
    let ntsc = "-vf setpts=N/(30000/1001)/TB -r 30000/1001";
    folder.write(CAMERA, &Clip::new(&frames), &format!("{ntsc} -crf 12 -pix_fmt yuv420p"));
    folder.write("short.mov", &Clip::new(&vec![render; 40]), &format!("{ntsc} -c:v png"));
    let flaky = "#!/bin/sh\nmkdir \"$5.tried\" 2>/dev/null && exit 1\nexec \"$REAL\" \"$@\"\n";
    std::fs::write(folder.path("flaky"), flaky).unwrap();
    std::fs::create_dir(folder.path("a b")).unwrap();
    run(folder.command("chmod").args(["+x", "flaky"]));

    for overlay in [OVERLAY, "short.mov"] {
        let mut farm = script(&folder, "render-farm", &[CAMERA, overlay, "out.mkv", "seed=3"]);
        farm.env("RANGE", "2").env("PREROLL", "2").env("RENDER_RANGE", folder.path("flaky"));
        farm.env("TMPDIR", folder.path("a b"));
        run(farm.env("REAL", in_project("pipelines/render-range")));
        run(script(&folder, "composite", &[CAMERA, overlay, "whole.mkv", "seed=3"])
            .env("CODEC", "ffv1"));
        let (whole, joined) = (folder.read("whole.mkv"), folder.read("out.mkv"));
        assert_eq!(joined.buffers.len(), 140);
        for index in 0..140 {
            let gaps =
                std::iter::zip(whole.bytes(index), joined.bytes(index)).map(|(a, b)| a.abs_diff(b));
            below!(gaps.max().unwrap(), 2, (overlay, index));
        }
    }
}
