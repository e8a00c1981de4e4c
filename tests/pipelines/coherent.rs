//! What the default method matches, against a camera that is known.

use crate::support::*;

fn restyled(
    properties: &str,
    frames: &[Image],
    render: &Image,
) -> (Vec<Image>, Vec<gst::Structure>) {
    let (out, stats) = play_with_stats(
        &format!("smilestyle {properties}"),
        &[("sink", &Clip::new(frames)), ("render", &Clip::still(render))],
    );
    (out.images(), stats)
}

#[test]
fn the_overlay_gets_the_cameras_tone_blur_and_grain() {
    let (world, render) = world_and_render();
    let frames = filmed(&exposed(&world), 12);
    let (out, stats) = restyled("", &frames, &render);
    below!(Image::average(&out[4..]).rms(&exposed(&render), inside), 2.5);
    below!((grain(&out) / grain(&frames) - 1.0).abs(), 0.15);
    below!((figure(&stats, "blur") - 1.3).abs(), 0.25);
    below!((figure(&stats, "grain") - 0.012).abs(), 0.002);
}

#[test]
fn motion_blur_keeps_its_direction() {
    let (world, render) = world_and_render();
    for (direction, angle) in [([1, 0], 0.0), ([0, 1], 90.0), ([1, 1], 45.0), ([1, -1], 135.0)] {
        let (_, stats) = restyled("", &filmed(&world.smeared(direction, &[1.0; 7]), 4), &render);
        below!((figure(&stats, "blur-angle") - angle).to_radians().sin().abs(), 0.2, angle);
        below!(2.0 * figure(&stats, "blur-across"), figure(&stats, "blur"), angle);
    }
}

#[test]
fn a_sharpening_camera_sharpens_the_overlay() {
    let (world, render) = world_and_render();
    let sharpened = |image: &Image| {
        let soft = image.blurred(1.2);
        image.painted(|x, y| {
            [0, 1, 2].map(|c| 0.1 + 0.7 * (1.8 * image.at(x, y)[c] - 0.8 * soft.at(x, y)[c]))
        })
    };
    let (out, stats) = restyled("grain=0", &filmed(&sharpened(&world), 4), &render);
    below!(0.2, figure(&stats, "sharpening"));
    below!(out[3].rms(&sharpened(&render), inside), 4.0);
}

#[test]
fn a_hard_edge_softens_inwards_only() {
    let (world, render) = world_and_render();
    let camera = world.blurred(2.0).map(|colour| colour.map(|value| 0.8 * value));
    let square = |x: usize, y: usize| (40..152).contains(&x) && (20..108).contains(&y);
    let (out, _) = restyled(
        "",
        std::slice::from_ref(&camera),
        &render.with_alpha(|x, y| f32::from(square(x, y))),
    );
    let change = |column: usize| out[0].rms(&camera, |x, y| x == column && square(100, y));
    below!(change(39), 0.5);
    below!(change(40), 0.6 * change(45));
}

#[test]
fn a_red_logo_on_grass_stays_red() {
    let grass = Image::photo("cat", SIZE).map(|[r, g, b]| [0.4 * r, 1.3 * g, 0.4 * b]);
    let logo = Image::from_fn(SIZE, |x, _| [0.6 + x as f32 / 500.0, 0.1, 0.1]).with_alpha(ellipse);
    let [r, g, b] = restyled("", &filmed(&grass, 3), &logo).0[2].mean(inside);
    below!(0.45, r);
    below!(g.max(b), 0.25 * r);
}

#[test]
fn a_flat_frame_says_nothing_about_the_light_and_a_flat_graphic_does_not_vanish_into_it() {
    let white = Image::flat(SIZE, [1.0; 3]).with_alpha(ellipse);
    let (out, _) = restyled("grain=0", &filmed(&Image::flat(SIZE, [0.6; 3]), 3), &white);
    below!(out[2].worst(&white, inside), 1.0);
}

#[test]
fn a_vivid_thing_that_was_rendered_pale_is_still_its_counterpart() {
    let shading = Image::photo("cat", SIZE);
    let world = shading.map(|[_, g, _]| [0.55 + 0.4 * g, 0.5 + 0.4 * g, 0.1 * g]);
    let pale = world.mirrored().map(|[r, g, b]| [r, g, b + 0.25]).with_alpha(ellipse);
    below!(restyled("grain=0", &filmed(&world, 3), &pale).0[2].rms(&world.mirrored(), inside), 3.0);
}

#[test]
fn a_clear_sky_is_not_taken_for_a_lens_out_of_focus() {
    let sky = Image::from_fn(SIZE, |_, y| [0.3, 0.5, 0.7 + y as f32 / 800.0]);
    let (_, stats) = restyled("", &filmed(&sky, 4), &world_and_render().1);
    below!(figure(&stats, "blur"), 0.3);
}

#[test]
fn a_render_identical_to_the_camera_is_unchanged() {
    let frames = filmed(&world_and_render().0, 4);
    let camera = Clip::new(&frames);
    let keyed = Clip::new(
        &frames.iter().map(|frame| frame.clone().with_alpha(ellipse)).collect::<Vec<_>>(),
    );
    for render in [&keyed, &camera] {
        let out = play("smilestyle", &[("sink", &camera), ("render", render)]);
        assert!((0..4).all(|index| out.bytes(index) == camera.bytes(index)));
    }
}

#[test]
fn only_the_grain_that_the_render_lacks_is_added() {
    let (world, render) = world_and_render();
    let frames = filmed(&world, 8);
    let grainy: Vec<_> = (0..8).map(|frame| render.noisy(0.008, 100 + frame)).collect();
    let out = play("smilestyle", &[("sink", &Clip::new(&frames)), ("render", &Clip::new(&grainy))])
        .images();
    below!((grain(&out) / grain(&frames) - 1.0).abs(), 0.12);
}

#[test]
fn each_amount_scales_its_own_stage() {
    let (world, render) = world_and_render();
    let frames = filmed(&exposed(&world), 6);
    let red = |properties: &str| restyled(properties, &frames, &render).0[5].mean(inside)[0];
    let (own, matched) = (render.mean(inside)[0], red(""));
    below!((red("tone=0") - own).abs(), 0.004);
    below!((red("tone=0.5") - (own + matched) / 2.0).abs(), 0.004);
    below!(
        restyled("tone=0 blur=0 detail=0 grain=0", &frames, &render).0[5].worst(&render, inside),
        0.6
    );
    below!(grain(&restyled("grain=0", &frames, &render).0), 0.7);
    below!((grain(&restyled("grain=2", &frames, &render).0) / grain(&frames) - 2.0).abs(), 0.3);
    below!(
        0.1,
        restyled("detail=0", &frames, &render).0[5]
            .rms(&restyled("", &frames, &render).0[5], inside)
    );
    below!(
        2.0,
        restyled("seed=1", &frames, &render).0[5].rms(&restyled("", &frames, &render).0[5], inside)
    );
}

#[test]
fn a_mask_alone_gives_a_composite_the_blur_and_grain_around_it() {
    let world = Image::photo("cat", SIZE);
    let (around, patch) = (filmed(&world.blurred(1.5), 8), world.mirrored().with_alpha(ellipse));
    let composite = Clip::new(&around.iter().map(|frame| patch.over(frame)).collect::<Vec<_>>());
    let mask = Clip::still(&Image::from_fn(SIZE, |x, y| [f32::from(ellipse(x, y) > 0.0); 3]));
    let (out, stats) = play_with_stats("smilestyle", &[("sink", &composite), ("mask", &mask)]);
    let (out, grey) = (out.images(), stats[7].get::<gst::Array>("tone-grey").unwrap());
    assert!(grey.iter().all(|value| value.get() == Ok(0.5)), "{grey:?}");
    below!((grain(&out) / grain(&around) - 1.0).abs(), 0.2);
    below!(
        Image::average(&out[3..]).rms(&patch.blurred(1.5), inside),
        0.5 * patch.rms(&patch.blurred(1.5), inside)
    );
}

#[test]
fn a_half_frame_matte_on_a_gradient_leaves_no_seam() {
    let gradient =
        Image::from_fn(SIZE, |x, y| [0.15 + x as f32 / 300.0, 0.3 + y as f32 / 400.0, 0.4]);
    let render = gradient
        .map(|colour| colour.map(|value| 1.15 * value))
        .with_alpha(|x, _| f32::from(x < 96));
    below!(
        restyled("", std::slice::from_ref(&gradient), &render).0[0].worst(&gradient, everywhere),
        3.0
    );
}

#[test]
fn a_frame_that_is_blurred_where_it_lies_has_no_seams_between_its_tiles() {
    let rough = Image::flat((1100, 150), [0.5; 3]).noisy(0.15, 1).blurred(1.0);
    let inputs =
        [("sink", &Clip::new(std::slice::from_ref(&rough))), ("style", &Clip::still(&rough))];
    let out = play("smilestyle tone=0 detail=0 grain=0 blur-size=1.5", &inputs).last();
    let within = |x: usize, y: usize| (8..1092).contains(&x) && (8..142).contains(&y);
    below!(out.worst(&rough.blurred(1.5), within), 1.5);
}

#[test]
fn a_large_overlay_gets_the_networks_match_and_the_cameras_grain() {
    let world = Image::photo("coffee", (300, 200));
    // A render whose saturation falls with brightness, which the curves alone cannot undo.
    let ideal = exposed(&world.mirrored());
    let render = world.mirrored().map(|colour| {
        let grey = colour.iter().sum::<f32>() / 3.0;
        colour.map(|value| grey + (value - grey) * (1.3 - 0.8 * grey))
    });
    let (frames, render) =
        (filmed(&exposed(&world), 12), render.with_alpha(|x, _| f32::from(x > 0)));
    let [with, without] =
        ["", "detail=0"].map(|properties| restyled(properties, &frames, &render).0);
    let middle = |x: usize, y: usize| (12..288).contains(&x) && (12..188).contains(&y);
    let error = |out: &[Image]| Image::average(&out[4..]).rms(&ideal, middle);
    below!(0.1, with[11].rms(&without[11], middle));
    below!(error(&with), 1.05 * error(&without));
    below!((grain(&with) / grain(&frames) - 1.0).abs(), 0.15);
}
