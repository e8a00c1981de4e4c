//! The compositor's controls of the default method.

use crate::support::*;

fn restyled(properties: &str, camera: &Clip, render: &Image) -> Clip {
    play(&format!("smilestyle {properties}"), &[("sink", camera), ("render", &Clip::still(render))])
}

fn shot() -> (Clip, Image) {
    let (world, render) = world_and_render();
    (Clip::new(&filmed(&exposed(&world), 2)), render)
}

#[test]
fn gain_and_lift_trim_the_match() {
    let (camera, render) = shot();
    let matched = restyled("grain=0 detail=0", &camera, &render).last();
    let wanted = matched.map(|[r, g, b]| [0.5 * r + 0.1, g + 0.02, 1.2 * b]);
    let out = restyled("grain=0 detail=0 gain=0.5,1,1.2 lift=0.1,0.02,0", &camera, &render).last();
    below!(out.worst(&wanted, inside), 1.5);
    assert_eq!(out.worst(&camera.last(), |x, y| ellipse(x, y) == 0.0), 0.0);
}

#[test]
fn blur_size_takes_the_place_of_the_measured_lens() {
    let (camera, render) = shot();
    for (size, wanted) in [(0.0, render.clone()), (2.0, render.blurred(2.0))] {
        let out = restyled(&format!("tone=0 grain=0 detail=0 blur-size={size}"), &camera, &render);
        below!(out.last().rms(&wanted, inside), 0.5, size);
    }
}

#[test]
fn light_wrap_spills_the_background_over_the_edge_and_nowhere_else() {
    let camera = Clip::new(&[Image::flat(SIZE, [0.9, 0.1, 0.1])]);
    let square = |x: usize, y: usize| (40..152).contains(&x) && (20..108).contains(&y);
    let render = Image::flat(SIZE, [0.2; 3]).with_alpha(|x, y| f32::from(square(x, y)));
    let out = restyled("light-wrap=0.5", &camera, &render).last();
    // Four fifths of the blur's half lies beyond the first pixel, and it is screened over 0.2.
    below!(gap(out.at(40, 64), [0.9, 0.1, 0.1].map(|light| 0.2 + 0.5 * 0.8 * light * 0.8)), 2.0);
    below!(
        out.worst(&render.over(&camera.last()), |x, y| !square(x, y)
            || (x.abs_diff(96) < 48 && y.abs_diff(64) < 36)),
        0.6
    );
}

#[test]
fn the_foreground_laid_over_the_camera_is_the_combined_picture() {
    let (camera, render) = shot();
    for method in ["coherent", "lct-mk"] {
        let combined = restyled(&format!("method={method}"), &camera, &render).last();
        let alone =
            restyled(&format!("method={method} output=foreground"), &camera, &render).last();
        below!(alone.over(&camera.last()).worst(&combined, everywhere), 1.5, method);
        assert_eq!((alone.alpha(5, 5), alone.alpha(96, 64)), (0.0, 1.0));
    }
}

#[test]
fn the_foreground_has_alpha_and_the_depth_of_the_camera() {
    let (camera, render) = shot();
    let deep = Clip::in_format(&camera.images(), Format::I42210le);
    let out = restyled("output=foreground", &deep, &render);
    assert!(out.info.has_alpha() && out.info.comp_depth(0) >= 10, "{:?}", out.info.format());
    below!(out.last().rms(&restyled("", &deep, &render).last(), inside), 3.0);
}

#[test]
fn a_premultiplied_glow_is_added_and_is_not_matched() {
    let (camera, _) = shot();
    let glow = Image::from_fn(SIZE, |x, y| [0.2, 0.1, 0.0].map(|light| light * ellipse(x, y)));
    let out = restyled("premultiplied=true", &camera, &glow.clone().with_alpha(|_, _| 0.0)).last();
    let under = camera.last();
    let wanted =
        under.painted(|x, y| [0, 1, 2].map(|c| (under.at(x, y)[c] + glow.at(x, y)[c]).min(1.0)));
    below!(out.worst(&wanted, everywhere), 1.0);
}

#[test]
fn a_stills_glow_appears_when_premultiplied_is_set_while_playing() {
    let (black, glow) = (Image::flat(SIZE, [0.0; 3]), Image::flat(SIZE, [0.2; 3]));
    let (rig, camera) = (Rig::around("smilestyle", &["sink", "render"]), Clip::new(&[black]));
    rig.start();
    rig.push("render", &Clip::still(&glow.with_alpha(|_, _| 0.0)));
    rig.end("render");
    for (frame, premultiplied) in (0..).zip([false, true, false]) {
        rig.set("e", "premultiplied", premultiplied);
        rig.push("sink", &camera.clone().timed(|_| (frame * FRAME, Some(FRAME))));
        let wanted = Image::flat(SIZE, [0.2 * f32::from(premultiplied); 3]);
        below!(rig.pull().last().worst(&wanted, everywhere), 0.5, frame);
    }
}

#[test]
fn tiles_leave_no_seam_in_a_large_overlay_or_in_a_frame_that_is_changed_in_place() {
    let size = (1100, 700);
    let picture = Image::photo("cat", size);
    let (wanted, within) =
        (picture.blurred(2.0), |x, y| (9..1090).contains(&x) && (9..690).contains(&y));
    let element = "smilestyle tone=0 grain=0 detail=0 blur-size=2";
    let keyed = Clip::still(&picture.clone().with_alpha(|x, _| f32::from(x > 0)));
    let (camera, mask) =
        (Clip::new(&[Image::flat(size, [0.5; 3])]), Clip::still(&Image::flat(size, [1.0; 3])));
    below!(
        play(element, &[("sink", &camera), ("render", &keyed)]).last().worst(&wanted, within),
        2.0
    );
    let whole = Clip::new(&[picture]);
    below!(play(element, &[("sink", &whole), ("mask", &mask)]).last().worst(&wanted, within), 2.0);
}
