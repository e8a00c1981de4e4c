//! smilepreview on the sample portrait.

mod designs;
mod tracking;

use gst_video::VideoRegionOfInterestMeta;

use crate::support::*;

const VIEW: (usize, usize) = (384, 400);
/// The middle of the teeth in it, and half of the opening's width and height.
const MOUTH: [f32; 2] = [191.5, 231.0];
const OPENING: [f32; 2] = [42.0, 14.0];

fn portrait() -> Image {
    Image::photo("astronaut", (1024, 1024)).cropped((256, 60), VIEW)
}

fn near_mouth(x: usize, y: usize) -> bool {
    (x as f32 - MOUTH[0]).abs() < OPENING[0] + 3.0 && (y as f32 - MOUTH[1]).abs() < OPENING[1] + 3.0
}

/// The upper front teeth.
fn on_teeth(x: usize, y: usize) -> bool {
    (x as f32 - MOUTH[0]).abs() < 20.0 && (229..235).contains(&y)
}

fn previewed(properties: &str, frames: &[Image]) -> Clip {
    play(&format!("smilepreview {properties}"), &[("sink", &Clip::new(frames))])
}

fn still(properties: &str, picture: &Image) -> Image {
    previewed(properties, std::slice::from_ref(picture)).last()
}

/// Left, top, width and height.
fn mouths(buffer: &gst::Buffer) -> Vec<[u32; 4]> {
    let regions = buffer.iter_meta::<VideoRegionOfInterestMeta>();
    regions.filter(|meta| meta.roi_type() == "mouth").map(|meta| meta.rect().into()).collect()
}

#[test]
fn new_teeth_cover_the_old_in_their_shade_and_nothing_else_changes() {
    let camera = portrait();
    let (out, matte) = (still("whitening=0", &camera), still("output=matte", &camera));
    assert_eq!(out.worst(&camera, |x, y| !near_mouth(x, y)), 0.0);
    assert_eq!(matte.mean(|x, y| !near_mouth(x, y)), [0.0; 3]);
    below!(0.97, matte.mean(on_teeth)[1]);
    below!(gap(out.mean(on_teeth), camera.mean(on_teeth)), 10.0);
    below!(5.0, out.rms(&camera, on_teeth));
}

#[test]
fn a_frame_with_no_open_mouth_keeps_its_bits() {
    let smile = portrait();
    // The rows of the opening are taken out, so that the lips meet.
    let shut = smile.painted(|x, y| {
        let fullness = (1.0 - ((x as f32 - MOUTH[0]) / 46.0).powi(2)).max(0.0);
        let is_below = y as f32 > 220.0 + 6.5 * fullness;
        smile.at(x, (y + usize::from(is_below) * (15.0 * fullness) as usize).min(VIEW.1 - 1))
    });
    let pictures =
        [(shut, 1), (Image::photo("coffee", VIEW), 0), (Image::photo("launch", VIEW), 0)];
    let tiny = [(1, 1), (3, 200), (129, 2)].map(|size| (Image::photo("cat", size), 0));
    for (picture, faces) in pictures.into_iter().chain(tiny) {
        let clip = Clip::in_format(&[picture], Format::Nv12);
        let (out, stats) = play_with_stats("smilepreview", &[("sink", &clip)]);
        assert!(out.bytes(0) == clip.bytes(0));
        assert_eq!(
            (stats[0].get::<u32>("faces"), mouths(&out.buffers[0]).len()),
            (Ok(faces), faces as usize)
        );
    }
}

#[test]
fn the_region_of_interest_is_around_the_lips() {
    let [found] = mouths(&previewed("", &[portrait()]).buffers[0])[..] else {
        panic!("not one mouth")
    };
    for (got, wanted) in found.into_iter().zip([148, 217, 88, 35]) {
        below!(got.abs_diff(wanted), 3, found);
    }
}

#[test]
fn whitening_lightens_and_takes_out_yellow_under_any_light() {
    for light in [[0.8; 3], [0.7, 0.55, 0.35], [0.3, 0.32, 0.4]] {
        let camera = portrait().lit(light);
        let [own, bleached] =
            ["0", "1"].map(|amount| still(&format!("whitening={amount}"), &camera).mean(on_teeth));
        below!(gap(own, camera.mean(on_teeth)), 8.0, light);
        let gains = [0, 1, 2].map(|c| bleached[c] / own[c]);
        assert!((1.1..1.25).contains(&gains[1]) && gains[2] > gains[0] - 0.01, "{gains:?}");
    }
}

#[test]
fn a_camera_with_no_colour_gets_teeth_with_none() {
    let out = still("whitening=1", &portrait().map(|colour| [colour[1]; 3]));
    below!(out.worst(&out.map(|colour| [colour[1]; 3]), everywhere), 2.0);
}

#[test]
fn each_control_changes_the_teeth_and_only_them() {
    let (camera, usual) = (portrait(), still("", &portrait()));
    let controls = "shape=square shape=tapered tooth-length=0.8 tooth-length=1.3 tooth-width=0.7 tooth-width=1.2 strength=0 method=wct method=lct-mk";
    for control in controls.split(' ') {
        let out = still(control, &camera);
        below!(1.0, out.rms(&usual, near_mouth), control);
        assert_eq!(out.worst(&camera, |x, y| !near_mouth(x, y)), 0.0, "{control}");
    }
    let compared = still("output=compare", &camera);
    assert_eq!(compared.worst(&camera, |x, _| x < 186), 0.0);
    assert_eq!(compared.worst(&usual, |x, _| x > 197), 0.0);
}

#[test]
fn a_missing_tooth_is_replaced() {
    let (smile, in_gap) =
        (portrait(), |x: usize, y: usize| (193..204).contains(&x) && (226..240).contains(&y));
    let camera =
        smile.painted(|x, y| if in_gap(x, y) { [0.2, 0.08, 0.07] } else { smile.at(x, y) });
    let within = |x, y| in_gap(x, y) && on_teeth(x, y);
    below!(gap(still("whitening=0", &camera).mean(within), smile.mean(within)), 25.0);
}

#[test]
fn every_kind_of_video_gets_the_same_teeth() {
    let camera = portrait();
    let change = |clip: &Clip| {
        let (before, after) =
            (clip.last(), play("smilepreview whitening=1", &[("sink", clip)]).last());
        after.painted(|x, y| [after.at(x, y)[1] - before.at(x, y)[1]; 3])
    };
    let wanted = change(&Clip::still(&camera));
    let size = wanted.rms(&Image::flat(VIEW, [0.0; 3]), near_mouth);
    for (format, more) in [
        (Format::Nv12, ""),
        (Format::V210, ""),
        (Format::I420, ",colorimetry=1:4:0:0"),
        (Format::Argb64, ""),
        (Format::Uyvy, ",interlace-mode=interleaved,field-order=top-field-first"),
    ] {
        let got = change(&Clip::with_info(std::slice::from_ref(&camera), info(format, VIEW, more)));
        below!(got.rms(&wanted, near_mouth), 0.5 * size, (format, more));
    }

    let narrow = Image::from_fn((VIEW.0 / 2, VIEW.1), |x, y| camera.at(2 * x, y));
    let got = change(&Clip::with_info(
        &[narrow],
        info(Format::Rgba, (VIEW.0 / 2, VIEW.1), ",pixel-aspect-ratio=2/1"),
    ));
    below!(gap(got.mean(|x, y| on_teeth(2 * x, y)), wanted.mean(on_teeth)), 6.0);
}

#[test]
fn threads_do_not_change_the_result() {
    let frames =
        Vec::from_iter((0..3).map(|frame| with_grain(&portrait().panned(frame), frame as u64)));
    let [one, many] = ["n-threads=1", "n-threads=4"].map(|threads| previewed(threads, &frames));
    assert!((0..3).all(|frame| one.bytes(frame) == many.bytes(frame)));
}

#[test]
fn missing_or_damaged_face_models_are_an_error_that_says_how_to_get_them() {
    let (folder, name) = (Folder::new(), "face_detection_short_range.tflite");
    let element = format!("smilepreview face-model-location={}", folder.path("").display());
    let error = || error_of(&element, &[("sink", &Clip::still(&Image::flat(SIZE, [0.5; 3])))]);
    assert!(
        [name, "No such file", "make models"].iter().all(|part| error().contains(part)),
        "{}",
        error()
    );
    let whole = std::fs::read(in_project("models").join(name)).unwrap();
    std::fs::write(folder.path(name), &whole[..whole.len() - 1]).unwrap();
    assert!([name, "damaged"].iter().all(|part| error().contains(part)), "{}", error());
}
