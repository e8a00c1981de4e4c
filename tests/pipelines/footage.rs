//! The default method on its real job: a render that owes nothing to the footage, which is H.264.

use crate::support::*;

const ROOM: (usize, usize) = (256, 256);
const LIGHTS: [[f32; 3]; 4] = [[1.0; 3], [0.8, 0.62, 0.42], [0.55, 0.68, 0.85], [0.4; 3]];

fn shoot(world: &Image, frames: u64) -> Clip {
    Clip::through_h264(&filmed(world, frames), 20)
}

fn restyled(properties: &str, camera: &Clip, render: &Image) -> (Vec<Image>, Vec<gst::Structure>) {
    let inputs = [("sink", camera), ("render", &Clip::still(render))];
    let (out, stats) = play_with_stats(&format!("smilestyle {properties}"), &inputs);
    (out.images(), stats)
}

/// Where a render is white: enamel, or the label of the can.
fn white(render: &Image) -> impl Fn(usize, usize) -> bool + Copy {
    |x, y| render.alpha(x, y) == 1.0 && render.at(x, y).iter().all(|&value| value > 0.85)
}

fn desaturated(image: &Image, share: f32) -> Image {
    image.map(|[r, g, b]| [r, g, b].map(|value| share * value + (1.0 - share) * (r + g + b) / 3.0))
}

#[test]
fn drawn_teeth_take_the_colour_of_the_real_ones_in_any_light_and_on_any_camera() {
    let (smile, teeth) = smile_and_teeth();
    let dark_skin = smile.painted(|x, y| {
        let share = teeth.alpha(x, y) + 0.4 * (1.0 - teeth.alpha(x, y));
        smile.at(x, y).map(|value| share * value)
    });
    let others =
        [dark_skin, desaturated(&smile, 0.3).lit([0.7; 3]), desaturated(&smile, 0.0).lit([0.7; 3])];
    for (index, world) in LIGHTS.map(|light| smile.lit(light)).iter().chain(&others).enumerate() {
        let camera = shoot(world, 6);
        let (out, stats) = restyled("", &camera, &teeth);
        // The front teeth, where the real ones and the drawn ones lie alike.
        let front = |x: usize, y: usize| x.abs_diff(152) < 12 && y > 158 && white(&teeth)(x, y);
        below!(gap(out[5].mean(front), camera.last().mean(front)), 8.0, index);
        below!(0.9, figure(&stats, "trust"), index);
    }
}

#[test]
fn a_shadow_across_the_real_teeth_falls_on_the_new_ones() {
    let (smile, teeth) = smile_and_teeth();
    let shadow = |x: usize| 1.0 - 0.4 * ((x as f32 - 140.0) / 40.0).clamp(0.0, 1.0);
    let camera = shoot(&smile.painted(|x, y| smile.at(x, y).map(|value| value * shadow(x))), 4);
    let fall = |image: &Image| {
        let half = |left: bool| {
            image.mean(|x, y| {
                white(&teeth)(x, y) && y > 158 && x.abs_diff(if left { 142 } else { 166 }) < 8
            })[1]
        };
        half(false) / half(true)
    };
    let real = fall(&camera.last());
    below!((fall(&restyled("", &camera, &teeth).0[3]) - real).abs(), 0.45 * (1.0 - real));
    below!((fall(&restyled("shading=0", &camera, &teeth).0[3]) - 1.0).abs(), 0.05);
}

#[test]
fn teeth_keep_their_colour_when_the_lips_close_and_are_never_pink() {
    let (smile, teeth) = smile_and_teeth();
    let lips = smile.at(160, 176);
    let closed = teeth.map(|_| lips).over(&smile);
    let light = |image: &Image| image.lit(LIGHTS[3]);
    let camera =
        Clip::through_h264(&[filmed(&light(&smile), 6), filmed(&light(&closed), 24)].concat(), 20);
    let out = restyled("", &camera, &teeth).0;
    below!(gap(out[29].mean(white(&teeth)), out[5].mean(white(&teeth))), 8.0);

    let [r, g, _] = restyled("", &shoot(&closed, 4), &teeth).0[3].mean(white(&teeth));
    below!(r / g, 1.0 + 0.4 * (lips[0] / lips[1] - 1.0));
}

#[test]
fn a_prop_takes_the_light_of_the_shot_wherever_it_stands() {
    let room = Image::photo("astronaut", ROOM);
    for light in LIGHTS {
        let camera = shoot(&room.lit(light), 3);
        for place in [(10, 10), (60, 150), (190, 100)] {
            let can = can(ROOM, place);
            let (out, stats) = restyled("blur=0", &camera, &can);
            let [got, drawn, wanted] =
                [&out[2], &can, &can.lit(light)].map(|image| image.mean(white(&can)));
            below!(gap(got, wanted), 24.0 + 0.1 * gap(drawn, wanted), (light, place));
            below!(figure(&stats, "trust"), 0.1, (light, place));
        }
    }
}

#[test]
fn a_camera_with_weak_or_no_colour_gives_a_prop_the_same() {
    let (room, can) = (Image::photo("cat", ROOM), can(ROOM, (100, 80)));
    let redness = |share: f32| {
        let out = restyled("", &shoot(&desaturated(&room, share), 2), &can).0;
        let [r, g, _] = out[1].mean(|x, y| (110..138).contains(&x) && (92..100).contains(&y));
        r - g
    };
    below!(redness(0.0).abs(), 0.01);
    below!(redness(0.25), 0.75 * redness(1.0));
}

#[test]
fn the_lens_is_read_from_the_shot_whatever_its_noise_or_compression() {
    let (room, can) = (Image::photo("astronaut", ROOM).blurred(1.8), can(ROOM, (150, 120)));
    let noisy: Vec<_> = (0..4).map(|frame| room.noisy(0.03, frame)).collect();
    for camera in
        [Clip::new(&vec![room.clone(); 4]), Clip::new(&noisy), Clip::through_h264(&noisy, 28)]
    {
        below!((figure(&restyled("", &camera, &can).1, "blur") - 1.8).abs(), 0.35);
    }
}

#[test]
fn an_overlay_that_is_already_soft_is_not_blurred_twice() {
    let camera = shoot(&Image::photo("astronaut", SIZE).blurred(1.8), 3);
    let blur = |sigma: f32| {
        let poster = Image::photo("coffee", SIZE).blurred(sigma).with_alpha(ellipse);
        figure(&restyled("", &camera, &poster).1, "blur")
    };
    below!(1.4, blur(0.1));
    below!(blur(1.8), 0.6);
}

#[test]
fn grain_on_compressed_footage_is_as_faint_as_the_cameras_and_does_not_pulse_at_keyframes() {
    let (room, patch) =
        (Image::photo("launch", SIZE), Image::flat(SIZE, [0.4; 3]).with_alpha(ellipse));
    let camera = Clip::through_h264(&filmed(&room, 30), 22);
    let (frames, out) = (camera.images(), restyled("tone=0", &camera, &patch).0);
    let steps = |frames: &[Image]| {
        let mut steps: Vec<_> = frames[6..].windows(2).map(grain).collect();
        steps.sort_by(f32::total_cmp);
        [steps[steps.len() / 2], steps[steps.len() - 1]]
    };
    let ([real, keyframe], [usual, most]) = (steps(&frames), steps(&out));
    below!(2.0 * real, keyframe);
    below!((usual - real).abs(), 0.5);
    below!(most, usual + 0.3);
}

#[test]
fn grain_that_a_denoiser_has_frozen_is_given_to_the_overlay_frozen() {
    let (wall, patch) =
        (Image::flat(SIZE, [0.5; 3]), Image::flat(SIZE, [0.4; 3]).with_alpha(ellipse));
    let frozen = wall.noisy(0.006, 1);
    let out = restyled("", &Clip::new(&vec![frozen.clone(); 8]), &patch).0;
    below!((out[7].rms(&patch, inside) / frozen.rms(&wall, inside) - 1.0).abs(), 0.3);
    below!(grain(&out), 0.1);
}

#[test]
fn a_still_shot_does_not_drift_and_a_change_of_exposure_is_followed_alike_at_24_and_60_frames() {
    let (smile, teeth) = smile_and_teeth();
    let (smile, teeth) = (smile.cropped((60, 90), SIZE), teeth.cropped((60, 90), SIZE));
    let levels = |rate: u64| {
        let gain = |index: u64| if index < rate { 0.8 } else { 0.7 };
        let frames: Vec<_> =
            (0..2 * rate).map(|index| with_grain(&smile.lit([gain(index); 3]), index)).collect();
        let period = gst::ClockTime::SECOND / rate;
        let caps = info(Format::Rgba, SIZE, &format!(",framerate={rate}/1"));
        let camera = Clip::with_info(&frames, caps).timed(|index| (index * period, Some(period)));
        let out = restyled("grain=0", &camera, &teeth).0;
        [2, 11, 13, 23].map(|twelfths| out[twelfths * rate as usize / 12].mean(white(&teeth)))
    };
    let (slow, fast) = (levels(24), levels(60));
    (0..4).for_each(|moment| below!(gap(slow[moment], fast[moment]), 1.0, moment));
    below!(gap(slow[0], slow[1]).max(gap(slow[2], slow[3])), 1.0);
    below!((slow[3][1] / slow[1][1] - 0.875).abs(), 0.01);
}

#[test]
fn a_range_with_the_farms_pre_roll_matches_a_whole_render_over_a_mouth_that_closes() {
    let (smile, teeth) = smile_and_teeth();
    let (smile, teeth) = (smile.cropped((90, 120), (128, 80)), teeth.cropped((90, 120), (128, 80)));
    let closed = teeth.map(|_| smile.at(70, 56)).over(&smile);
    let frame = |index: u64| {
        let world = if (20..=235).contains(&index) { &closed } else { &smile };
        with_grain(&world.lit([0.8 - index as f32 / 2000.0; 3]), index)
    };
    let frames: Vec<_> = (0..245).map(frame).collect();
    let whole = restyled("", &Clip::new(&frames), &teeth).0;
    let offset = format!("time-offset={}", (25 * FRAME).nseconds());
    let range = restyled(&offset, &Clip::new(&frames[25..]), &teeth).0;
    (225..245)
        .for_each(|index| below!(range[index - 25].worst(&whole[index], everywhere), 1.01, index));
}

#[test]
fn a_lip_synced_mouth_in_another_pose_is_left_as_it_is() {
    let (smile, teeth) = smile_and_teeth();
    let closed = teeth.map(|_| smile.at(160, 176)).over(&smile);
    let [smile, closed] = [smile, closed].map(|face| face.blurred(1.5).cropped((60, 100), SIZE));
    for (index, (real, new)) in [(&smile, &closed), (&closed, &smile)].into_iter().enumerate() {
        let camera = Clip::new(&filmed(real, 5));
        let error = |properties| {
            restyled(properties, &camera, &new.clone().with_alpha(ellipse)).0[4].rms(new, inside)
        };
        below!(error("grain=0"), 2.5, index);
        below!(error("grain=0"), error("grain=0 detail=0") + 0.05, index);
    }
}

#[test]
fn an_hdr_shot_in_full_light_leaves_white_at_its_reference_level() {
    let (room, can) = (Image::photo("astronaut", ROOM), can(ROOM, (100, 80)));
    let hlg = info(Format::Rgba, ROOM, ",colorimetry=1:1:15:1");
    let blank = Clip::with_info(&[Image::flat(ROOM, [0.0; 3])], hlg);
    let camera = play(
        "smilestyle strength=0",
        &[("sink", &blank), ("render", &Clip::still(&room.with_alpha(|x, _| f32::from(x > 0))))],
    );
    let label = |properties| {
        let out = play(properties, &[("sink", &camera), ("render", &Clip::still(&can))]);
        Clip::of_buffers(info(Format::Rgba, ROOM, ""), out.buffers).last().mean(white(&can))
    };
    below!(gap(label("smilestyle blur=0"), label("smilestyle strength=0")), 10.0);
}

#[test]
fn an_alpha_floor_changes_nothing_about_the_teeth() {
    let (smile, teeth) = smile_and_teeth();
    let camera = shoot(&smile.lit(LIGHTS[1]), 3);
    let floored = teeth.clone().with_alpha(|x, y| teeth.alpha(x, y).max(1.0 / 255.0));
    let [clean, out] = [&teeth, &floored].map(|render| restyled("grain=0", &camera, render).0);
    below!(out[2].worst(&clean[2], everywhere), 4.0);
}
