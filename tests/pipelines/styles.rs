//! A look that comes from the `style` pad.

use crate::support::*;

#[test]
fn a_style_gives_the_whole_frame_another_cameras_look() {
    let world = world_and_render().0;
    let style = filmed(&exposed(&world.mirrored()), 8);
    let out = play(
        "smilestyle",
        &[("sink", &Clip::new(&vec![world.clone(); 8])), ("style", &Clip::new(&style))],
    )
    .images();
    below!(Image::average(&out[3..]).rms(&exposed(&world), everywhere), 3.5);
    below!((grain(&out) / grain(&style) - 1.0).abs(), 0.2);
}

#[test]
fn an_unrelated_style_lends_its_colours_and_not_its_texture() {
    let inputs = [
        ("sink", &Clip::new(&[world_and_render().0])),
        ("style", &Clip::still(&Image::photo("launch", SIZE))),
    ];
    assert!(play("smilestyle", &inputs).bytes(0) == play("smilestyle detail=0", &inputs).bytes(0));
}

#[test]
fn the_texture_of_a_busy_still_is_not_taken_for_its_grain() {
    let size = (400, 300);
    let (grey, rough) = (Image::flat(size, [0.5; 3]), Image::flat(size, [0.5; 3]).noisy(0.1, 9));
    // All but a tenth of it has texture, which grows from left to right.
    let busy = grey.painted(|x, y| {
        rough.at(x, y).map(|value| 0.5 + (value - 0.5) * (x as f32 / 150.0 - 0.3).clamp(0.0, 1.0))
    });
    let [flat, busy] = [&grey, &busy].map(|picture| {
        let style = Clip::still(&picture.noisy(0.006, 1));
        figure(
            &play_with_stats("smilestyle", &[("sink", &Clip::still(&grey)), ("style", &style)]).1,
            "grain",
        )
    });
    below!((busy / flat - 1.0).abs(), 0.25);
}

#[test]
fn a_still_or_a_frozen_style_lends_its_grain_to_every_frame() {
    let clean = Image::flat(SIZE, [0.5; 3]);
    let grainy = filmed(&clean, 2);
    for style in [Clip::still(&grainy[0]), Clip::new(&vec![grainy[0].clone(); 6])] {
        let out =
            play("smilestyle", &[("sink", &Clip::new(&vec![clean.clone(); 6])), ("style", &style)]);
        below!((grain(&out.images()) / grain(&grainy) - 1.0).abs(), 0.2);
    }
}

fn styled(properties: &str, clip: &[Image], style: &[Image]) -> Vec<Image> {
    let inputs = [("sink", &Clip::new(clip)), ("style", &Clip::new(style))];
    play(&format!("smilestyle {properties}"), &inputs).images()
}

#[test]
fn black_bars_are_not_measured_and_not_changed() {
    let world = world_and_render().0.map(|colour| colour.map(|value| 0.1 + 0.7 * value));
    let wanted = world.lit([1.1, 0.95, 0.8]);
    let letterbox: fn(usize, usize) -> bool = |_, y| !(13..SIZE.1 - 13).contains(&y);
    let pillarbox: fn(usize, usize) -> bool = |x, _| !(21..SIZE.0 - 21).contains(&x);
    for is_bar in [letterbox, pillarbox] {
        let boxed = |image: &Image| {
            image.painted(|x, y| if is_bar(x, y) { [0.0; 3] } else { image.at(x, y) })
        };
        let style = filmed(&boxed(&wanted).map(|colour| colour.map(|value| value - 0.01)), 4);
        let out = styled("", &vec![boxed(&world); 4], &style);
        assert_eq!(out[3].worst(&boxed(&world), is_bar), 0.0);
        below!(gap(out[3].mean(|x, y| !is_bar(x, y)), style[3].mean(|x, y| !is_bar(x, y))), 1.0);
        below!(styled("grain=0", &vec![world.clone(); 4], &style)[3].rms(&wanted, inside), 8.0);
    }
}

#[test]
fn someone_who_crosses_the_reference_does_not_pump_the_result() {
    let world = world_and_render().0;
    let style: Vec<_> = filmed(&exposed(&world.mirrored()), 50)
        .iter()
        .enumerate()
        .map(|(index, frame)| {
            let is_coat = |x: usize, y: usize| y > 20 && (x + 150..x + 210).contains(&(8 * index));
            frame.painted(|x, y| if is_coat(x, y) { [0.1, 0.15, 0.4] } else { frame.at(x, y) })
        })
        .collect();
    for mode in ["look", "camera"] {
        let out = styled(&format!("grain=0 style-mode={mode}"), &vec![world.clone(); 50], &style);
        for (index, frame) in out.iter().enumerate().skip(15) {
            below!(gap(frame.mean(everywhere), out[15].mean(everywhere)), 2.0, (mode, index));
        }
    }
}

#[test]
fn camera_mode_takes_the_light_of_a_reference_that_shows_other_things() {
    let whole = Image::photo("astronaut", (512, 512));
    let (face, suit) =
        (whole.cropped((130, 30), (256, 192)), whole.cropped((100, 300), (256, 192)));
    for light in [[1.0; 3], [0.6, 0.68, 0.8]] {
        let error = |mode: &str| {
            let out = styled(
                &format!("style-mode={mode}"),
                std::slice::from_ref(&face),
                &[suit.lit(light)],
            );
            out[0].rms(&face.lit(light), everywhere)
        };
        below!(error("camera"), 0.4 * error("look"), light);
    }
}
