//! nonnegsynth, against the optics written out plainly.

mod graphics;
mod light;
mod scene;

use crate::support::*;

fn light(code: f32) -> f32 {
    if code <= 0.04045 { code / 12.92 } else { ((code + 0.055) / 1.055).powf(2.4) }
}

fn code(light: f32) -> f32 {
    if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}

fn pair() -> (Image, Image) {
    (Image::photo("coffee", SIZE), Image::photo("launch", SIZE))
}

fn shown(properties: &str, scenes: &[Image], proposal: &Image) -> Vec<Image> {
    play(
        &format!("nonnegsynth {properties}"),
        &[("sink", &Clip::new(scenes)), ("proposal", &Clip::still(proposal))],
    )
    .images()
}

fn seen(properties: &str, scene: &Image, proposal: &Image) -> Image {
    shown(properties, std::slice::from_ref(scene), proposal).remove(0)
}

fn residual(properties: &str, scene: &Image, proposal: &Image) -> Image {
    seen(&format!("output=residual {properties}"), scene, proposal)
}

/// What an adapted eye sees through the default glasses at this `scene-gain`.
fn through_glasses(scene: &Image, residual: &Image, gain: f32) -> Image {
    scene.painted(|x, y| {
        let (scene, drive) = (scene.at(x, y).map(light), residual.at(x, y).map(light));
        [0, 1, 2].map(|c| code((0.2 * gain * scene[c] + 0.8 * drive[c]) / (0.2 * gain + 0.8)))
    })
}

/// What is wrong with the detail, whatever the overall level.
fn ghosting(seen: &Image, proposal: &Image) -> f32 {
    let detail = |image: &Image| {
        let broad = image.blurred(3.0);
        image.painted(|x, y| [0, 1, 2].map(|c| image.at(x, y)[c] - broad.at(x, y)[c]))
    };
    detail(seen).rms(&detail(proposal), everywhere)
}

#[test]
fn scene_plus_residual_equals_combined() {
    let (scene, proposal) = pair();
    let [srgb, gamma]: [fn(f32) -> f32; 2] = [light, |code| code.powf(2.2)];
    let displays = [
        ("", [0.2; 3], 0.0, 0.8, srgb),
        ("alpha=0.5 beta=0.3 scene-gain=1.2", [0.6; 3], 0.0, 0.3, srgb),
        (
            "tint=1,0.8,0.5 black-level=0.02 display-transfer=gamma22",
            [0.2, 0.16, 0.1],
            0.02,
            0.8,
            gamma,
        ),
    ];
    for (display, shares, black, peak, panel) in displays {
        for (method, proposal) in [
            ("perceptual", proposal.clone()),
            ("affine", proposal.clone()),
            ("clip", proposal.clone()),
            ("perceptual", proposal.clone().with_alpha(ellipse)),
        ] {
            let [combined, residual] = ["combined", "residual"].map(|output| {
                seen(&format!("{display} method={method} output={output}"), &scene, &proposal)
            });
            let sum = scene.painted(|x, y| {
                [0, 1, 2].map(|c| {
                    code(
                        shares[c] * light(scene.at(x, y)[c])
                            + black
                            + (peak - black) * panel(residual.at(x, y)[c]),
                    )
                })
            });
            below!(combined.worst(&sum, everywhere), 1.3, (display, method));
        }
    }
}

#[test]
fn clip_with_encoded_light_is_the_papers_baseline() {
    let (scene, proposal) = pair();
    let wanted = scene.painted(|x, y| {
        [0, 1, 2].map(|c| {
            proposal.at(x, y)[c].clamp(0.4 * scene.at(x, y)[c], 0.4 * scene.at(x, y)[c] + 0.6)
        })
    });
    below!(
        seen("method=clip light=encoded alpha=0.4", &scene, &proposal).worst(&wanted, everywhere),
        0.51
    );
}

#[test]
fn packed_bytes_give_the_same_picture_as_the_float_path() {
    let size = (203, 77);
    let (scene, proposal) = (Image::photo("coffee", size), Image::photo("cat", size));
    for display in
        ["", "alpha=0.7", "alpha=0.4 light=encoded", "beta=0.1 black-level=0.01", "alpha=1"]
    {
        let run = |format| {
            let [scene, proposal] = [&scene, &proposal]
                .map(|image| Clip::in_format(std::slice::from_ref(image), format));
            play(&format!("nonnegsynth {display}"), &[("sink", &scene), ("proposal", &proposal)])
                .last()
        };
        for format in [Format::Rgbx, Format::Xbgr, Format::Bgra] {
            below!(run(format).worst(&run(Format::Rgb), everywhere), 1.01, (display, format));
            below!(run(format).rms(&run(Format::Rgb), everywhere), 0.3, (display, format));
        }
    }
}

#[test]
fn solving_leaves_less_ghosting_than_clipping() {
    let (scene, proposal) = pair();
    let [perceptual, affine, clip] = ["perceptual", "affine", "clip"]
        .map(|method| ghosting(&seen(&format!("method={method}"), &scene, &proposal), &proposal));
    below!(perceptual, 0.5 * clip);
    below!(affine, 0.9 * clip);
}

#[test]
fn a_proposal_within_reach_is_shown_as_it_is() {
    let (scene, proposal) = pair();
    let proposal = proposal.map(|colour| colour.map(|value| 0.5 + 0.35 * value));
    for method in ["perceptual", "affine"] {
        below!(
            seen(&format!("method={method}"), &scene, &proposal).worst(&proposal, everywhere),
            0.51,
            method
        );
    }
    below!(
        seen("output=error", &scene, &proposal).worst(&Image::flat(SIZE, [0.0; 3]), everywhere),
        0.01
    );
}

#[test]
fn extreme_optics_and_flat_pictures_give_the_physical_answer() {
    let (scene, proposal) = pair();
    let dark = Image::flat(SIZE, [0.0; 3]);
    for method in ["perceptual", "affine", "clip"] {
        let run = |properties: &str, scene, proposal| {
            seen(&format!("method={method} {properties}"), scene, proposal)
        };
        below!(run("alpha=0", &scene, &proposal).worst(&proposal, everywhere), 0.51, method);
        below!(run("alpha=1", &scene, &proposal).worst(&scene, everywhere), 0.51, method);
        below!(
            run("beta=0 output=residual", &scene, &proposal).worst(&dark, everywhere),
            0.01,
            method
        );
        below!(run("", &dark, &dark).worst(&dark, everywhere), 0.01, method);
    }
    let white = Image::flat(SIZE, [1.0; 3]);
    below!(seen("", &white, &dark).worst(&Image::flat(SIZE, [code(0.2); 3]), everywhere), 6.0);
    below!(seen("", &white, &white).worst(&white, everywhere), 0.51);
}

#[test]
fn each_item_is_legible_over_its_own_background_and_the_rest_stays_dark() {
    let size = (320, 120);
    let scene = Image::from_fn(size, |x, _| [if x < 160 { 0.05 } else { 0.95 }; 3]);
    let stroke =
        |x: usize, y: usize| (40..120).contains(&(x % 160)) && (50..70).contains(&y) && x % 8 < 3;
    for ink in [0.0, 0.45, 1.0] {
        let text = Image::flat(size, [ink; 3]).with_alpha(|x, y| f32::from(stroke(x, y)));
        assert_eq!(seen("output=residual", &scene, &text).mean(|x, y| !stroke(x, y)), [0.0; 3]);
        let view = seen("", &scene, &text);
        for half in [0, 1] {
            let [on, off] =
                [true, false].map(|on| view.mean(|x, y| x / 160 == half && stroke(x, y) == on)[1]);
            below!(0.15, on - off, (ink, half));
        }
    }
}

#[test]
fn a_blinking_light_does_not_pump_and_a_cut_resets_at_once() {
    let (scene, proposal) = pair();
    let lit = Image::flat(SIZE, [1.0; 3]).with_alpha(|x, y| f32::from(x < 6 && y < 6)).over(&scene);
    let out = shown("", &[scene.clone(), lit.clone(), lit.clone(), lit, scene.clone()], &proposal);
    below!(out[3].rms(&out[0], |x, y| x > 48 || y > 48), 0.7);

    let next = Image::photo("cat", SIZE).map(|colour| colour.map(|value| 0.4 * value));
    assert!(
        shown("", &[scene.clone(), scene, next.clone()], &proposal)[2]
            == seen("", &next, &proposal)
    );
}

#[test]
fn smoothing_is_the_weight_of_the_previous_solution() {
    let (scene, proposal) = pair();
    let scenes = Clip::new(&[scene.map(|colour| colour.map(|value| 0.85 * value)), scene]);
    let step = |smoothing: f32| {
        let (_, stats) = play_with_stats(
            &format!("nonnegsynth smoothing={smoothing}"),
            &[("sink", &scenes), ("proposal", &Clip::still(&proposal))],
        );
        stats[1].get::<f64>("offset").unwrap() - stats[0].get::<f64>("offset").unwrap()
    };
    below!((step(0.75) / step(0.0) - 0.25).abs(), 0.01);
}

#[test]
fn at_sixty_frames_a_second_a_change_is_followed_within_a_frame_and_a_cut_at_once() {
    let (scene, proposal) = pair();
    let (dim, other) = (scene.lit([0.85; 3]), Image::flat(SIZE, [0.1; 3]));
    let offsets = |smoothing: f32, scenes: &[Image]| {
        let length = gst::ClockTime::SECOND / 60;
        let scenes = Clip::new(scenes).timed(|index| (index * length, Some(length)));
        let (_, stats) = play_with_stats(
            &format!("nonnegsynth smoothing={smoothing}"),
            &[("sink", &scenes), ("proposal", &Clip::still(&proposal))],
        );
        Vec::from_iter(stats.iter().map(|stats| stats.get::<f64>("offset").unwrap()))
    };
    let scenes = [dim, scene.clone(), scene, other];
    let [exact, smooth] = [0.0, 0.5].map(|smoothing| offsets(smoothing, &scenes));
    below!(0.005, exact[1] - exact[0]);
    below!((smooth[2] - exact[0].midpoint(exact[2])).abs(), 1e-4);
    below!((smooth[3] - exact[3]).abs(), 1e-6);
}

#[test]
fn stats_and_the_other_outputs_tell_what_was_out_of_reach() {
    let scene = Image::from_fn(SIZE, |x, _| [if x < 48 { 1.0 } else { 0.0 }; 3]);
    let proposal = Image::flat(SIZE, [0.2; 3]);
    let (out, stats) = play_with_stats(
        "nonnegsynth method=clip light=encoded alpha=0.6 output=error",
        &[
            ("sink", &Clip::new(std::slice::from_ref(&scene))),
            ("proposal", &Clip::still(&proposal)),
        ],
    );
    below!(
        out.last().worst(&scene.map(|colour| colour.map(|value| 0.4 * value)), everywhere),
        0.51
    );
    below!((stats[0].get::<f64>("out-of-reach").unwrap() - 0.25).abs(), 0.02);
    assert_eq!((stats[0].get::<f64>("gain"), stats[0].get::<f64>("offset")), (Ok(1.0), Ok(0.0)));

    let (scene, proposal) = pair();
    let compared = seen("output=compare", &scene, &proposal);
    below!(compared.worst(&seen("method=clip", &scene, &proposal), |x, _| x < 96), 1.01);
    below!(compared.worst(&seen("", &scene, &proposal), |x, _| x >= 96), 1.01);
}

#[test]
fn a_change_of_the_constraint_weight_is_smoothed() {
    let (scene, proposal) = pair();
    let rig = Rig::around("nonnegsynth method=affine smoothing=1", &["sink", "proposal"]);
    rig.start();
    rig.push("proposal", &Clip::still(&proposal));
    rig.end("proposal");
    let [first, second] = [(0, 10.0), (1, 0.0)].map(|(index, weight)| {
        rig.set("e", "constraint-weight", weight);
        rig.push("sink", &Clip::still(&scene).timed(|_| (index * FRAME, Some(FRAME))));
        rig.pull().last()
    });
    below!(first.worst(&second, everywhere), 1.1);
}
