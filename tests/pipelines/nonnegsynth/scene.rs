//! A camera that is off in place and in time, and one on the `scene` pad.

use gst::ClockTime;

use super::*;

/// A part of a wider picture, which may start between its pixels.
fn view_from(world: &Image, left: f32) -> Image {
    let (whole, t) = (left as usize, left.fract());
    Image::from_fn(SIZE, |x, y| {
        [0, 1, 2].map(|c| (1.0 - t) * world.at(whole + x, y)[c] + t * world.at(whole + x + 1, y)[c])
    })
}

fn world() -> Image {
    Image::photo("cat", (300, 128))
}

fn ghosting_over(real: &Image, residual: &Image, proposal: &Image) -> f32 {
    ghosting(&through_glasses(real, residual, 1.0), proposal)
}

fn with_scene(properties: &str, proposal: &Clip, camera: &Clip) -> Clip {
    play(&format!("nonnegsynth {properties}"), &[("sink", proposal), ("scene", camera)])
}

#[test]
fn misalignment_keeps_edges_from_doubling() {
    let stripes =
        |shift| Image::from_fn(SIZE, |x, _| [if (x + shift) % 8 < 4 { 0.9 } else { 0.1 }; 3]);
    let proposal = pair().1;
    let [exact, tolerant] = ["", "misalignment=4"].map(|properties| {
        ghosting_over(&stripes(4), &residual(properties, &stripes(0), &proposal), &proposal)
    });
    below!(tolerant, 0.6 * exact);
    below!(tolerant, ghosting_over(&stripes(4), &proposal, &proposal));
}

#[test]
fn a_turn_is_carried_on_by_the_delay_and_by_the_age_of_the_cameras_frame() {
    let (world, proposal) = (world(), pair().1);
    let at = |frames: f32| view_from(&world, 3.0 * frames + 0.4 * frames * frames);
    let camera: Vec<_> = (0..7).map(|frame| at(frame as f32)).collect();
    let error = |residual: &Image| ghosting_over(&at(7.5), residual, &proposal);

    let late = error(&shown("output=residual", &camera, &proposal)[6]);
    let delayed = &shown("output=residual delay=60000000", &camera, &proposal)[6];
    let ideal = error(&residual("", &at(7.5), &proposal));
    below!(error(delayed) - ideal, 0.3 * (late - ideal));

    // Twice the camera's rate, so its last frame is half of one old.
    let fast = Clip::new(&vec![proposal.clone(); 14]).timed(|n| (n * FRAME / 2, Some(FRAME / 2)));
    let aged = with_scene("output=residual delay=40000000", &fast, &Clip::new(&camera)).last();
    below!(error(&aged), 1.1 * error(delayed));
}

#[test]
fn what_cannot_be_foreseen_is_not_cancelled() {
    let (world, proposal) = (world(), pair().1);
    let camera = [40.0, 47.0, 41.0, 36.0, 45.0, 38.0].map(|left| view_from(&world, left));
    let real = view_from(&world, 44.0);
    let [blind, wary] = ["", "delay=40000000"].map(|properties| {
        let out = shown(&format!("output=residual {properties}"), &camera, &proposal);
        ghosting_over(&real, &out[5], &proposal)
    });
    below!(wary, 0.85 * blind);
    below!(wary, ghosting_over(&real, &proposal, &proposal));
}

#[test]
fn delay_changes_nothing_while_nothing_moves() {
    let (scene, proposal) = pair();
    let [plain, delayed] = ["", "delay=50000000"]
        .map(|properties| shown(properties, &vec![scene.clone(); 4], &proposal).remove(3));
    below!(delayed.worst(&plain, everywhere), 1.01);
}

#[test]
fn the_scene_pad_gives_the_same_picture_with_the_caps_of_the_proposal() {
    let (scene, proposal) = pair();
    for proposal in [proposal.clone(), proposal.with_alpha(ellipse)] {
        for properties in
            ["", "output=residual", "display=projector", "method=affine misalignment=2"]
        {
            let out = with_scene(properties, &Clip::still(&proposal), &Clip::still(&scene)).last();
            below!(out.worst(&seen(properties, &scene, &proposal), everywhere), 1.01, properties);
            assert!(out.pixels.iter().all(|pixel| pixel[3] == 1.0));
        }
    }
    let camera = Clip::in_format(&vec![Image::photo("coffee", (64, 48)); 2], Format::Yuy2);
    let fast = Clip::new(&vec![pair().1; 4]).timed(|n| (n * FRAME / 2, Some(FRAME / 2)));
    assert_eq!(with_scene("", &fast, &camera).info, fast.info);
}

#[test]
fn the_camera_may_see_more_or_less_than_the_display_covers() {
    let (world, proposal) = (world(), pair().1);
    let run = |placement: &str, camera: &Image| {
        let properties = format!("output=residual method=clip {placement}");
        with_scene(&properties, &Clip::still(&proposal), &Clip::still(camera)).last()
    };
    let aligned = run("", &view_from(&world, 50.0));
    for (placement, camera) in [
        ("scene::xpos=-50 scene::width=300", world.clone()),
        ("scene::corners=250,0,-50,0,-50,128,250,128", world.mirrored()),
    ] {
        below!(run(placement, &camera).worst(&aligned, everywhere), 1.01, placement);
    }
    let half = run("scene::xpos=-204 scene::width=300", &world.panned(154));
    below!(half.worst(&aligned, |x, _| x < 96), 1.01);
    below!(half.worst(&proposal, |x, _| x >= 96), 0.51);
    below!(run("scene::alpha=0", &world).worst(&proposal, everywhere), 0.51);
}

#[test]
fn a_scene_with_a_proposal_or_with_crossed_corners_is_an_error() {
    let still = Clip::still(&pair().0);
    let error =
        error_of("nonnegsynth", &[("sink", &still), ("scene", &still), ("proposal", &still)]);
    assert!(error.contains("scene") && error.contains("proposal"), "{error}");
    let crossed = "nonnegsynth scene::corners=0,0,192,128,192,0,0,128";
    let error = error_of(crossed, &[("sink", &still), ("scene", &still)]);
    assert!(error.contains("scene::corners"), "{error}");
}

#[test]
fn odd_sizes_and_extreme_settings_give_pictures() {
    let extremes = [
        "misalignment=1000 delay=1000000000",
        "display=projector alpha=0 beta=0",
        "display=projector scene-gain=0 method=affine",
        "scene::corners=0,0,900000,1,900000,2,0,3 delay=1",
        "scene::xpos=2147483647 scene::width=2147483647 output=compare",
    ];
    let frames = |size| {
        let noise = |seed| Image::flat(size, [0.5; 3]).noisy(0.2, seed);
        Clip::new(&[noise(1), noise(2), Image::flat(size, [0.0; 3]), noise(3)])
    };
    for (size, camera) in [((1, 1), (70, 41)), ((37, 9), (1, 1)), ((33, 50), (300, 9))] {
        for properties in extremes {
            let out = with_scene(properties, &frames(size), &frames(camera));
            // What is not a number would stay in the solver's memory, and come out black.
            if properties.starts_with("misalignment") {
                below!(0.1, out.last().mean(everywhere)[1], size);
            }
        }
    }
}

/// Whether the pipeline is live, and its latency.
fn latency(rig: &Rig) -> (bool, ClockTime) {
    let mut query = gst::query::Latency::new();
    assert!(rig.element("e").static_pad("src").unwrap().query(&mut query));
    (query.result().0, query.result().1)
}

#[test]
fn a_live_display_waits_for_neither_a_slow_camera_nor_an_idle_interface() {
    let (scene, proposal) = pair();
    // An hour from now, so a frame that waited until it was due would not come out.
    let hour = ClockTime::from_seconds(3600);
    for (main, side_pad, side, side_latency) in
        [(&proposal, "scene", &scene, 500_000_000), (&scene, "proposal", &proposal, 0)]
    {
        let rig = Rig::launch(&format!(
            "appsrc name=sink format=time is-live=true min-latency=0 ! e.sink \
             appsrc name=side format=time is-live=true min-latency={side_latency} ! e.{side_pad} \
             nonnegsynth name=e max-hold=1000000000"
        ));
        rig.start();
        let duration = (side_pad == "scene").then_some(FRAME);
        rig.push("side", &Clip::still(side).timed(|_| (hour, duration)));
        let wanted = seen("", &scene, &proposal);
        // The side frame gets there in its own time.
        let mut outputs = (1..10_000).map(|n| {
            let time = hour + FRAME + n * ClockTime::from_useconds(50);
            rig.push("sink", &Clip::still(main).timed(|_| (time, None)));
            rig.pull().last()
        });
        assert!(outputs.any(|out| out.worst(&wanted, everywhere) < 1.01), "{side_pad}");
        assert_eq!(latency(&rig), (true, ClockTime::ZERO), "{side_pad}");
    }
}
