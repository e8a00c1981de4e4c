//! Text and icons, beside a plain display.

use super::*;

const RED: [f32; 3] = [228.0 / 255.0, 0.0, 43.0 / 255.0];
const CLEAR: [f32; 4] = [0.0; 4];

fn icon(x: usize, y: usize) -> bool {
    (x as f32 - 40.0).hypot(y as f32 - 60.0) < 22.0
}

fn drawn(pixel: impl Fn(usize, usize) -> [f32; 4]) -> Image {
    Image::from_fn(SIZE, |x, y| [0, 1, 2].map(|c| pixel(x, y)[c])).with_alpha(|x, y| pixel(x, y)[3])
}

fn solid([r, g, b]: [f32; 3]) -> [f32; 4] {
    [r, g, b, 1.0]
}

fn letters(x: usize, y: usize) -> bool {
    (20..170).contains(&x) && (50..66).contains(&y) && x % 8 < 3
}

#[test]
fn text_is_driven_at_least_as_hard_as_on_a_plain_display_and_never_jumps() {
    let scene = pair().0;
    for ink in [1.0, 0.6] {
        let text = drawn(|x, y| if letters(x, y) { solid([ink; 3]) } else { CLEAR });
        let mut before = None;
        for gain in [4.0, 5.0, 6.0, 7.0, 9.0, 12.0, 15.0, 20.0, 100.0] {
            let out = residual(&format!("scene-gain={gain}"), &scene, &text);
            let level = out.mean(letters)[1];
            below!(ink - 0.002, level, (ink, gain));
            below!(out.worst(&Image::flat(SIZE, [level; 3]), letters), 0.6, (ink, gain));
            let step = level - before.replace(level).unwrap_or(level);
            assert!((0.0..0.04).contains(&step), "{ink} at {gain}: {step}");
        }
    }
}

#[test]
fn an_icon_keeps_its_colour_whatever_comes_near_it() {
    let (scene, film) = (Image::photo("cat", SIZE), pair().1);
    let beside = |left: usize, other: &dyn Fn(usize, usize) -> [f32; 4]| {
        let proposal = drawn(|x, y| match (icon(x, y), x >= left && (20..100).contains(&y)) {
            (true, _) => solid(RED),
            (_, true) => other(x, y),
            _ => CLEAR,
        });
        residual("", &scene, &proposal)
    };
    let alone = beside(SIZE.0, &|_, _| CLEAR);
    let [r, g, b] = alone.mean(icon);
    assert!(r >= RED[0] && g < 0.12 && b < 0.3, "{r} {g} {b}");
    for left in [110, 72, 63] {
        below!(beside(left, &|_, _| solid([1.0; 3])).worst(&alone, icon), 0.01, left);
        below!(beside(left, &|x, y| solid(film.at(x, y))).worst(&alone, icon), 0.01, left);
    }
}

#[test]
fn a_video_window_is_still_solved_with_an_icon_beside_it() {
    let (scene, film) = pair();
    let window = |x: usize, y: usize| (66..180).contains(&x) && (30..90).contains(&y);
    let [alone, beside] = [CLEAR, solid(RED)].map(|other| {
        let pixel = |x, y| match (window(x, y), icon(x, y)) {
            (true, _) => solid(film.at(x, y)),
            (_, true) => other,
            _ => CLEAR,
        };
        residual("", &scene, &drawn(pixel))
    });
    below!(beside.worst(&alone, window), 0.01);
    below!(20.0, alone.rms(&film, window));
}

#[test]
fn faint_ink_is_lifted_along_its_hue_but_not_on_a_bright_button() {
    let scene = Image::flat(SIZE, [0.5; 3]);
    let navy = [0.05, 0.1, 0.35];
    let [r, g, b] =
        residual("", &scene, &drawn(|x, y| if letters(x, y) { solid(navy) } else { CLEAR }))
            .mean(letters);
    assert!(b > 0.65 && r < g && g < 0.35 * b, "{r} {g} {b}");

    let button = drawn(|x, y| match (letters(x, y), (44..72).contains(&y)) {
        (true, _) => solid([0.0; 3]),
        (_, true) => solid([1.0; 3]),
        _ => CLEAR,
    });
    below!(residual("", &scene, &button).worst(&button, |_, y| (44..72).contains(&y)), 0.51);
}

#[test]
fn an_interface_on_opaque_black_does_not_fog_the_view() {
    let interface = Image::from_fn(SIZE, |x, y| [f32::from(letters(x, y)); 3]);
    below!(residual("", &pair().0, &interface).worst(&interface, everywhere), 0.51);
}

#[test]
fn a_glow_is_added_as_it_is() {
    let glow = drawn(|x, y| if icon(x, y) { [0.4, 0.2, 0.0, 0.0] } else { CLEAR });
    below!(residual("premultiplied=true", &pair().0, &glow).worst(&glow, everywhere), 0.51);
    assert_eq!(residual("", &pair().0, &glow).mean(everywhere), [0.0; 3]);
}
