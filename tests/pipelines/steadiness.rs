//! smilestyle over time.

use crate::support::*;

fn restyled(properties: &str, frames: &[Image], render: &Image) -> Vec<Image> {
    play(
        &format!("smilestyle {properties}"),
        &[("sink", &Clip::new(frames)), ("render", &Clip::still(render))],
    )
    .images()
}

/// The range of the overlay's mean green, in 8-bit steps.
fn swing(frames: &[Image]) -> f32 {
    let levels = frames.iter().map(|frame| 255.0 * frame.mean(inside)[1]);
    levels.clone().fold(f32::MIN, f32::max) - levels.fold(f32::MAX, f32::min)
}

#[test]
fn a_blinking_light_or_a_wobbling_exposure_causes_no_pumping() {
    let (world, render) = world_and_render();
    let frames = filmed(&exposed(&world), 16);
    for (left, top) in [(4, 4), (60, 70)] {
        let lamp = |on: bool| {
            Image::flat(SIZE, [1.0; 3])
                .with_alpha(|x, y| f32::from(on && x.abs_diff(left) < 4 && y.abs_diff(top) < 4))
        };
        let blinking: Vec<_> = frames
            .iter()
            .enumerate()
            .map(|(index, frame)| lamp(index / 3 % 2 == 1).over(frame))
            .collect();
        let out = restyled("grain=0", &blinking, &render);
        below!(swing(&out[2..]), 1.0, left);
        below!(out[11].rms(&out[14], inside), 2.0, left);
    }
    let wobbling: Vec<_> = frames
        .iter()
        .zip([0.98, 1.02].iter().cycle())
        .map(|(frame, gain)| frame.map(|colour| colour.map(|value| value * gain)))
        .collect();
    below!(swing(&restyled("", &wobbling, &render)[4..]), 0.6 * swing(&wobbling));
}

#[test]
fn a_cut_starts_afresh_at_once() {
    let (world, render) = world_and_render();
    let (before, after) =
        (filmed(&Image::photo("cat", SIZE).blurred(2.0), 4), filmed(&exposed(&world), 1));
    for method in ["coherent grain=0 detail=0", "wct"] {
        let out = restyled(
            &format!("method={method}"),
            &[before.clone(), after.clone()].concat(),
            &render,
        );
        assert!(out[4] == restyled(&format!("method={method}"), &after, &render)[0], "{method}");
    }
}

#[test]
fn a_focus_pull_is_followed_within_a_few_frames() {
    let (world, render) = world_and_render();
    let frames = [filmed(&world, 6), filmed(&world.blurred(2.2), 5)].concat();
    below!(restyled("grain=0", &frames, &render)[10].rms(&render.blurred(2.2), inside), 3.0);
}

#[test]
fn a_large_overlay_follows_a_focus_pull_even_with_every_other_frame_missing() {
    let world = Image::photo("coffee", (300, 200));
    let render = world.mirrored().with_alpha(|x, _| f32::from(x > 0));
    let frames = Clip::new(&[filmed(&world, 6), filmed(&world.blurred(2.2), 6)].concat());
    for step in [1, 2] {
        let camera = frames.clone().timed(|index| (step * index * FRAME, Some(FRAME)));
        let out =
            play("smilestyle grain=0", &[("sink", &camera), ("render", &Clip::still(&render))]);
        below!(out.last().rms(&render.blurred(2.2), |x, _| x > 12), 3.0, step);
    }
}

#[test]
fn a_moving_overlay_leaves_no_trail() {
    let (world, render) = world_and_render();
    let pan = |frames: &[Image]| {
        Clip::new(
            &frames
                .iter()
                .enumerate()
                .map(|(index, frame)| frame.panned(3 * index))
                .collect::<Vec<_>>(),
        )
    };
    let out = play(
        "smilestyle grain=0 alpha-f=0.8",
        &[("sink", &pan(&filmed(&exposed(&world), 6))), ("render", &pan(&vec![render.clone(); 6]))],
    );
    below!(out.last().panned(SIZE.0 - 15).rms(&exposed(&render), inside), 2.5);
}

#[test]
fn the_match_is_held_through_a_flash_and_through_a_matte_too_small_to_measure() {
    let (world, render) = world_and_render();
    let mut frames = filmed(&exposed(&world), 10);
    frames[4] = frames[4].map(|colour| colour.map(|value| value + 0.45));
    let speck = |x: usize, y: usize| x.abs_diff(96) < 2 && y.abs_diff(40) < 2;
    let mut renders = vec![render.clone(); 10];
    (renders[7], renders[8]) =
        (render.clone().with_alpha(|_, _| 0.0), render.with_alpha(|x, y| f32::from(speck(x, y))));
    let out = play(
        "smilestyle grain=0 blur=0",
        &[("sink", &Clip::new(&frames)), ("render", &Clip::new(&renders))],
    )
    .images();
    below!(swing(&out[3..6]), 0.5);
    below!(out[8].rms(&out[6], speck), 0.3 * renders[8].rms(&out[6], speck));
}

#[test]
fn freeze_keeps_the_match_and_the_grain_stays_alive() {
    let (world, render) = world_and_render();
    let rig = Rig::around("smilestyle", &["sink", "render"]);
    rig.start();
    rig.push("render", &Clip::still(&render));
    rig.end("render");
    rig.push("sink", &Clip::new(&filmed(&exposed(&world), 4)));
    let mut out: Vec<_> = (0..4).map(|_| rig.pull().last()).skip(3).collect();
    rig.set("e", "freeze", true);
    rig.push(
        "sink",
        &Clip::new(&vec![Image::photo("launch", SIZE); 3])
            .timed(|index| ((4 + index) * FRAME, Some(FRAME))),
    );
    out.extend((0..3).map(|_| rig.pull().last()));
    below!(swing(&out), 0.5);
    below!(3.0, out[3].rms(&out[2], inside));

    // Under other caps, the match may mean other colours.
    let brighter = Clip::in_format(&filmed(&world, 1), Format::Rgb);
    rig.push("sink", &brighter.timed(|_| (7 * FRAME, Some(FRAME))));
    below!((rig.pull().last().mean(inside)[0] - render.mean(inside)[0]).abs(), 0.03);
}

#[test]
fn a_range_with_pre_roll_and_time_offset_matches_a_whole_render() {
    let (world, render) = world_and_render();
    let drift = |index: usize| {
        exposed(&world).map(|colour| colour.map(|value| value * (1.0 - index as f32 / 400.0)))
    };
    let frames: Vec<_> =
        (0..70).map(|index| with_grain(&drift(index).panned(index / 9), index as u64)).collect();
    let whole = restyled("", &frames, &render);
    let range =
        restyled(&format!("time-offset={}", (17 * FRAME).nseconds()), &frames[17..], &render);
    (67..70)
        .for_each(|index| below!(range[index - 17].worst(&whole[index], everywhere), 1.01, index));
}
