//! The pad properties that place a side input's picture.

use crate::support::*;

const RED: [f32; 3] = [1.0, 0.0, 0.0];

fn placed(properties: &str, render: &Image) -> Image {
    let properties: String =
        properties.split(' ').map(|property| format!(" render::{property}")).collect();
    let camera = Clip::new(&[Image::flat(SIZE, [0.0; 3])]);
    play(
        &format!("smilestyle strength=0 {properties}"),
        &[("sink", &camera), ("render", &Clip::still(render))],
    )
    .last()
}

fn red_box(columns: std::ops::Range<usize>, rows: std::ops::Range<usize>, level: f32) -> Image {
    Image::from_fn(SIZE, |x, y| {
        [level * f32::from(columns.contains(&x) && rows.contains(&y)), 0.0, 0.0]
    })
}

#[test]
fn alpha_fades_a_picture_and_keep_aspect_ratio_fits_it_in_its_box() {
    let (red, place) = (Image::flat((20, 10), RED), "xpos=10 ypos=20 width=40 height=40");
    for (more, wanted) in [
        ("alpha=0.4", red_box(10..50, 20..60, 0.4)),
        ("alpha=0", red_box(0..0, 0..0, 0.0)),
        ("sizing-policy=keep-aspect-ratio", red_box(10..50, 30..50, 1.0)),
        ("corners=5,6,25,6,25,36,5,36", red_box(5..25, 6..36, 1.0)),
    ] {
        below!(placed(&format!("{place} {more}"), &red).worst(&wanted, everywhere), 0.6, more);
    }
}

#[test]
fn corners_warp_in_perspective() {
    // Red and green say where in the picture a pixel is.
    let (width, height) = (300.0, 60.0);
    let ramps = Image::from_fn((300, 60), |x, y| {
        [(x as f32 + 0.5) / width, (y as f32 + 0.5) / height, 1.0]
    });
    let project = |u: f32, v: f32| {
        let depth = 1.0 + 0.6 * u + 0.2 * v;
        [(20.5 + 270.0 * u - 15.0 * v) / depth, (8.0 + 40.0 * u + 130.0 * v) / depth]
    };
    let corners = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)].map(|(u, v)| project(u, v));
    let numbers: Vec<_> = corners.as_flattened().iter().map(f32::to_string).collect();
    let out = placed(&format!("corners={}", numbers.join(",")), &ramps);
    let (mut checked, mut bias) = (0, [0.0; 2]);
    for (x, y) in (0..SIZE.0).flat_map(|x| (0..SIZE.1).map(move |y| (x, y))) {
        let [u, v, blue] = out.at(x, y);
        if blue > 0.999 && [u, v].iter().all(|at| (0.03..0.97).contains(at)) {
            let [wanted_x, wanted_y] = project(u, v);
            below!((wanted_x - x as f32 - 0.5).hypot(wanted_y - y as f32 - 0.5), 0.9, (x, y));
            checked += 1;
            bias = [bias[0] + wanted_x - x as f32 - 0.5, bias[1] + wanted_y - y as f32 - 0.5];
        }
    }
    // Eight bits blur each pixel's place, but not the mean of them all.
    below!(bias[0].hypot(bias[1]) / checked as f32, 0.05);
    // The edges are smooth, so the blue adds up to the area.
    let area: f32 = (0..4)
        .map(|at| (corners[at], corners[(at + 1) % 4]))
        .map(|(a, b)| a[0] * b[1] - a[1] * b[0])
        .sum::<f32>()
        / 2.0;
    below!((out.mean(everywhere)[2] * (SIZE.0 * SIZE.1) as f32 - area).abs(), 0.0005 * area);
    below!(0.8 * area, checked as f32);

    let one_by_one: Vec<_> = (0..8)
        .map(|at| format!("corner-{}{}={}", ["x", "y"][at % 2], at / 2, numbers[at]))
        .collect();
    assert!(placed(&one_by_one.join(" "), &ramps) == out);
}

#[test]
fn a_warp_turns_and_mirrors_exactly_and_shrinks_without_aliasing() {
    let photo = Image::photo("cat", (128, 128)).with_alpha(|x, y| f32::from(x > 40 || y > 90));
    let black = Image::flat(SIZE, [0.0; 3]);
    let shown = photo.over(&Image::flat((128, 128), [0.0; 3]));
    let turned = black.painted(|x, y| if x < 128 { shown.at(y, 127 - x) } else { [0.0; 3] });
    below!(placed("corners=128,0,128,128,0,128,0,0", &photo).worst(&turned, everywhere), 0.6);
    let mirrored = black.painted(|x, y| if x < 128 { shown.at(127 - x, y) } else { [0.0; 3] });
    below!(placed("corners=128,0,0,0,0,128,128,128", &photo).worst(&mirrored, everywhere), 0.6);

    let checks = Image::from_fn((500, 500), |x, y| [((x + y) % 2) as f32; 3]);
    let small = placed("corners=96,2,160,64,96,126,30,60", &checks);
    below!(
        small.worst(&Image::flat(SIZE, [0.5; 3]), |x, y| x.abs_diff(96) + y.abs_diff(64) < 50),
        4.0
    );
}

#[test]
fn corners_that_make_no_sense_are_an_error_and_extreme_ones_are_not() {
    let (camera, red) = (Clip::new(&[Image::flat(SIZE, [0.0; 3])]), Image::flat((40, 40), RED));
    for (corners, cause) in [
        ("0,0,9,0,0,9,9,9", "cross"),
        ("0,0,5,0,9,0,0,9", "one line"),
        ("0,0,9,0,9,9", "8 numbers"),
        ("0,0,9,0,9,9,0,nan", "8 numbers"),
    ] {
        let inputs = [("sink", &camera), ("render", &Clip::still(&red))];
        let error = error_of(&format!("smilestyle render::corners={corners}"), &inputs);
        assert!(error.contains("render::corners") && error.contains(cause), "{error}");
    }
    for corners in [
        "96,9,96.001,9,999999,999,-999999,999",
        "900,900,950,901,950,950,900,950",
        "5,5,5.1,5,5.1,5.1,5,5.1",
    ] {
        let out = placed(&format!("corners={corners}"), &red);
        assert_eq!(out.at(20, 2), [0.0; 3], "{corners}");
    }
}

#[test]
fn a_floor_of_one_step_of_alpha_does_not_join_separate_overlays() {
    let size = (512, 64);
    let key = |x: usize, _| if (32..64).contains(&(x % 384)) { 1.0 } else { 1.0 / 255.0 };
    let (camera, white) = (Clip::new(&[Image::flat(size, [0.3; 3])]), Image::flat(size, [1.0; 3]));
    let grey = Image::from_fn(size, |x, y| [key(x, y); 3]);
    for (pad, image, format) in [
        ("render", white.clone().with_alpha(key), Format::Rgba),
        ("render", white.clone().with_alpha(key), Format::A44410le),
        ("render", white.with_alpha(key), Format::Rgba64Le),
        ("mask", grey.clone(), Format::Gray16Le),
        ("mask", grey, Format::I42010le),
    ] {
        let side = Clip::in_format(&[image], format);
        let (_, stats) = play_with_stats("smilestyle", &[("sink", &camera), (pad, &side)]);
        assert_eq!(stats[0].get("overlays"), Ok(2_u32), "{pad} in {format}");
    }
}
