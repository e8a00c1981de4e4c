//! Each way of saying where the overlay is.

use rand::prelude::*;

use crate::support::*;

fn shot() -> (Clip, Image) {
    let (world, render) = world_and_render();
    (Clip::new(&filmed(&exposed(&world), 3)), render)
}

fn key() -> Image {
    Image::from_fn(SIZE, |x, y| [ellipse(x, y); 3])
}

#[test]
fn strength_zero_is_a_plain_overlay() {
    let (camera, render) = shot();
    for method in ["coherent", "wct", "hm-lab"] {
        let out = play(
            &format!("smilestyle method={method} strength=0"),
            &[("sink", &camera), ("render", &Clip::still(&render))],
        );
        // Half a step of rounding, and one of the alpha floor.
        below!(out.last().worst(&render.over(&camera.last()), everywhere), 1.5, method);
    }
}

#[test]
fn single_pixels_show_anywhere_in_a_transparent_frame_of_any_size() {
    let mut rng = StdRng::seed_from_u64(5);
    for format in [Format::Rgba, Format::Argb, Format::Gbra, Format::Rgba64Le] {
        let size = (rng.random_range(1..200), rng.random_range(1..70));
        let (black, white) = (Image::flat(size, [0.0; 3]), Image::flat(size, [1.0; 3]));
        let mut star = || (rng.random_range(0..size.0), rng.random_range(0..size.1));
        let stars = [(); 12].map(|()| [star(), star(), (size.0 - 1, size.1 - 1)]);
        let renders =
            stars.map(|stars| white.clone().with_alpha(|x, y| f32::from(stars.contains(&(x, y)))));
        let (camera, side) =
            (Clip::new(&vec![black.clone(); 12]), Clip::in_format(&renders, format));
        let out = play("smilestyle strength=0", &[("sink", &camera), ("render", &side)]);
        for (out, render) in out.images().iter().zip(&renders) {
            below!(out.worst(&render.over(&black), everywhere), 0.5, (format, size));
        }
    }
}

#[test]
fn colour_under_zero_alpha_has_no_effect_even_when_scaled() {
    let (camera, render) = shot();
    let magenta = render.painted(|x, y| {
        if render.pixels[y * SIZE.0 + x][3] < 0.002 { [1.0, 0.0, 1.0] } else { render.at(x, y) }
    });
    for element in
        ["smilestyle", "smilestyle method=wct", "smilestyle render::width=150 render::xpos=9"]
    {
        let [a, b] = [&render, &magenta]
            .map(|render| play(element, &[("sink", &camera), ("render", &Clip::still(render))]));
        assert!(a.bytes(2) == b.bytes(2), "{element}");
    }
}

#[test]
fn premultiplied_and_fill_and_key_give_the_same_picture_as_alpha() {
    let (camera, render) = shot();
    let wanted = play("smilestyle", &[("sink", &camera), ("render", &Clip::still(&render))]).last();
    let multiplied = render.painted(|x, y| render.at(x, y).map(|value| value * ellipse(x, y)));
    let out = play(
        "smilestyle premultiplied=true",
        &[("sink", &camera), ("render", &Clip::still(&multiplied))],
    );
    below!(out.last().worst(&wanted, everywhere), 3.5);

    let ten_bit =
        |image: &Image| Clip::in_format(std::slice::from_ref(image), Format::Y44410le).into_still();
    for (element, fill) in [("smilestyle", &render), ("smilestyle premultiplied=true", &multiplied)]
    {
        let out = play(
            element,
            &[("sink", &camera), ("render", &ten_bit(fill)), ("mask", &ten_bit(&key()))],
        );
        below!(out.last().rms(&wanted, everywhere), 1.0, element);
    }
}

#[test]
fn a_side_input_is_placed_as_on_compositor() {
    let (camera, _) = shot();
    let red = Clip::still(&Image::flat((7, 5), [1.0, 0.0, 0.0]));
    for (left, top) in [(41, 13), (-10, -7), (180, 120), (500, 0)] {
        let element = format!(
            "smilestyle strength=0 render::xpos={left} render::ypos={top} render::width=30 render::height=20"
        );
        let covered = |x: usize, y: usize| {
            (left..left + 30).contains(&(x as i32)) && (top..top + 20).contains(&(y as i32))
        };
        let wanted = Image::flat(SIZE, [1.0, 0.0, 0.0])
            .with_alpha(|x, y| f32::from(covered(x, y)))
            .over(&camera.last());
        below!(
            play(&element, &[("sink", &camera), ("render", &red)])
                .last()
                .worst(&wanted, everywhere),
            0.01,
            (left, top)
        );
    }
}

#[test]
fn the_matte_is_found_in_a_finished_frame_also_after_h264() {
    let size = (384, 256);
    let frames = filmed(&exposed(&Image::photo("coffee", size)), 4);
    let prop = Image::photo("cat", size).with_alpha(|x, y| f32::from(ellipse(x, y) > 0.5));
    let finished: Vec<_> = frames.iter().map(|frame| prop.over(frame)).collect();
    for (camera, render) in [
        (Clip::new(&frames), Clip::new(&finished)),
        (Clip::through_h264(&frames, 20), Clip::through_h264(&finished, 20)),
    ] {
        let matte =
            play("smilestyle output=matte", &[("sink", &camera), ("render", &render)]).last();
        below!(0.95, matte.mean(inside)[1]);
        below!(matte.mean(|x, y| x > 180 || y > 120)[1], 0.003);
    }
}

#[test]
fn a_region_of_interest_limits_the_work() {
    let (mut camera, render) = shot();
    gst_video::VideoRegionOfInterestMeta::add(
        camera.buffers[2].make_mut(),
        "mouth",
        (0, 0, 96, 128),
    );
    gst_video::VideoRegionOfInterestMeta::add(
        camera.buffers[2].make_mut(),
        "eye",
        (96, 0, 96, 128),
    );
    let out =
        play("smilestyle roi-type=mouth", &[("sink", &camera), ("render", &Clip::still(&render))]);
    assert!(out.bytes(1) == camera.bytes(1));
    assert_eq!(out.last().worst(&camera.last(), |x, _| x >= 96), 0.0);
    below!(10.0, out.last().rms(&camera.last(), |x, y| x < 80 && inside(x, y)));
}

#[test]
fn outputs_show_the_matte_and_a_comparison() {
    let (camera, render) = shot();
    let run = |properties: &str| {
        play(
            &format!("smilestyle {properties}"),
            &[("sink", &camera), ("render", &Clip::still(&render))],
        )
        .last()
    };
    below!(run("output=matte").worst(&key(), everywhere), 1.0);
    assert_eq!(run("output=compare").worst(&run("strength=0"), |x, _| x < 96), 0.0);
    assert_eq!(run("output=compare").worst(&run(""), |x, _| x >= 96), 0.0);
}

#[test]
fn separate_overlays_each_get_a_match_of_their_own() {
    let (world, render) = world_and_render();
    let (wide, gains) = ((3 * SIZE.0, SIZE.1), [0.6, 0.0, 0.95]);
    let camera =
        Image::from_fn(wide, |x, y| world.at(x % SIZE.0, y).map(|value| value * gains[x / SIZE.0]));
    let both = Image::from_fn(wide, |x, y| render.at(x % SIZE.0, y))
        .with_alpha(|x, y| ellipse(x % SIZE.0, y) * f32::from(x / SIZE.0 != 1));
    let (out, stats) = play_with_stats(
        "smilestyle",
        &[("sink", &Clip::new(std::slice::from_ref(&camera))), ("render", &Clip::still(&both))],
    );
    assert_eq!(stats[0].get::<u32>("overlays"), Ok(2));
    for part in [0, 2] {
        let within = |x: usize, y| x / SIZE.0 == part && inside(x % SIZE.0, y);
        below!((out.last().mean(within)[0] - camera.mean(within)[0]).abs(), 0.02, part);
    }
}

#[test]
fn confetti_is_matched_in_few_groups_and_none_of_it_is_lost() {
    let size = (960, 768);
    let dots = |x: usize, y: usize| f32::from(x % 48 < 4 && y % 48 < 4);
    let (camera, render) =
        (Image::flat(size, [0.2; 3]), Image::flat(size, [0.9, 0.1, 0.1]).with_alpha(dots));
    let inputs = [("sink", &Clip::still(&camera)), ("render", &Clip::still(&render))];
    let (out, stats) = play_with_stats("smilestyle", &inputs);
    // 320 dots, in squares of 128 pixels.
    assert_eq!(stats[0].get("overlays"), Ok(48_u32));
    below!(out.last().worst(&render.over(&camera), everywhere), 1.0);
}
