//! Finding faces, following them, and leaving alone what is in front of them.

use super::*;

/// `picture`, turned and scaled about its mouth, with that at `place` on a `background`.
fn placed(picture: &Image, background: &Image, place: [f32; 2], scale: f32, degrees: f32) -> Image {
    let (sin, cos) = degrees.to_radians().sin_cos();
    background.painted(|x, y| {
        let [dx, dy] = [(x as f32 - place[0]) / scale, (y as f32 - place[1]) / scale];
        let [u, v] = [MOUTH[0] + cos * dx + sin * dy, MOUTH[1] + cos * dy - sin * dx];
        if !(0.0..VIEW.0 as f32 - 1.0).contains(&u) || !(0.0..VIEW.1 as f32 - 1.0).contains(&v) {
            return background.at(x, y);
        }
        let corner = |right: usize, down: usize, c: usize| {
            let share = |t: f32, far: usize| if far == 1 { t.fract() } else { 1.0 - t.fract() };
            share(u, right) * share(v, down) * picture.at(u as usize + right, v as usize + down)[c]
        };
        [0, 1, 2].map(|c| corner(0, 0, c) + corner(1, 0, c) + corner(0, 1, c) + corner(1, 1, c))
    })
}

fn wall(size: (usize, usize)) -> Image {
    Image::flat(size, [0.45, 0.43, 0.4])
}

/// The area of a matte within `reach` of a place.
fn covered(matte: &Image, place: [f32; 2], reach: f32) -> f32 {
    let near = |x: usize, y: usize| {
        (x as f32 - place[0]).abs() <= reach && (y as f32 - place[1]).abs() <= reach
    };
    matte.mean(near)[1] * 4.0 * reach * reach
}

#[test]
fn small_large_and_tilted_faces_are_found_in_a_photograph() {
    let (smile, room) = (portrait(), wall((1920, 1080)));
    let usual = covered(&still("output=matte", &smile), MOUTH, 50.0);
    for (place, scale, degrees) in [
        ([1700.0, 250.0], 0.43, 0.0),
        ([900.0, 900.0], 7.0, 0.0),
        ([500.0, 700.0], 1.5, 30.0),
        ([960.0, 400.0], 0.7, -35.0),
    ] {
        let matte = still("output=matte", &placed(&smile, &room, place, scale, degrees));
        let area = covered(&matte, place, 50.0 * scale) / (scale * scale);
        below!((area / usual - 1.0).abs(), 0.3, (scale, degrees));
    }
}

#[test]
fn the_largest_faces_are_taken_first() {
    let faces = [([180.0, 300.0], 0.6), ([500.0, 300.0], 1.0), ([850.0, 300.0], 0.8)];
    let group = faces.iter().fold(wall((1040, 500)), |scene, (place, scale)| {
        placed(&portrait(), &scene, *place, *scale, 0.0)
    });
    for (most, wanted) in [(1, [false, true, false]), (2, [false, true, true]), (5, [true; 3])] {
        let out =
            previewed(&format!("output=matte max-faces={most}"), &[group.clone(), group.clone()]);
        assert_eq!(faces.map(|(place, _)| covered(&out.last(), place, 40.0) > 100.0), wanted);
        assert_eq!(mouths(&out.buffers[1]).len(), most.min(3));
    }
}

#[test]
fn teeth_are_back_within_three_frames_of_a_cut_or_a_lost_face() {
    let (smile, size) = (portrait(), (1280, 720));
    let (room, table) = (wall(size), Image::photo("coffee", size));
    let (here, there) = ([300.0, 300.0], [1100.0, 560.0]);
    let shots = [
        Some((&room, here)),
        Some((&table, there)),
        None,
        Some((&table, there)),
        None,
        Some((&table, here)),
    ];
    let frames = shots.map(|shot| {
        vec![
            shot.map_or(table.clone(), |(behind, place)| placed(&smile, behind, place, 0.5, 0.0));
            3
        ]
    });
    let out = previewed("output=matte", &frames.concat());
    for (index, shot) in shots.into_iter().enumerate() {
        match shot {
            Some((_, place)) => {
                below!(100.0, covered(&out.image(3 * index + 2), place, 30.0), index)
            }
            None => assert_eq!(out.image(3 * index).mean(everywhere), [0.0; 3]),
        }
    }
}

#[test]
fn teeth_move_with_the_head_without_wobble_or_lag() {
    // Slowly, and then with a jerk.
    let shifts = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 20, 32, 33, 33];
    let frames = Vec::from_iter(
        (0..).zip(shifts).map(|(frame, by)| with_grain(&portrait().panned(by), frame)),
    );
    let out = previewed("grain=0 whitening=0", &frames).images();
    let back =
        Vec::from_iter(out.iter().zip(shifts).skip(6).map(|(frame, by)| frame.panned(VIEW.0 - by)));
    let usual = Image::average(&back);
    let one_pixel = usual.panned(1).rms(&usual, on_teeth);
    for (index, frame) in back.iter().enumerate() {
        below!(frame.rms(&usual, on_teeth), 0.4 * one_pixel, index);
    }
}

#[test]
fn nothing_is_painted_on_a_finger_or_a_cup_before_the_mouth() {
    let smile = portrait();
    // Each is an upright cylinder, with its middle, its radius and its top.
    let skin = smile.mean(|x, y| (140..160).contains(&x) && (180..195).contains(&y));
    for (colour, middle, radius, top) in [
        (skin, 200.0, 12.0, 195.0),
        (skin, 170.0, 13.0, 200.0),
        ([0.93, 0.92, 0.88], 240.0, 50.0, 205.0),
        ([0.9, 0.88, 0.8], 190.0, 60.0, 222.0),
    ] {
        let depth = |x: usize, y: usize| (radius - (x as f32 - middle).abs()).min(y as f32 - top);
        let thing = Image::from_fn(VIEW, |x, y| {
            colour.map(|value| value * (1.0 - 0.3 * (-depth(x, y).max(0.0) / 4.0).exp()))
        });
        let hidden = thing.with_alpha(|x, y| (0.5 + depth(x, y)).clamp(0.0, 1.0)).over(&smile);
        let out = previewed("", &[smile.clone(), hidden.clone(), hidden.clone()]);
        for frame in 1..3 {
            below!(
                out.image(frame).worst(&hidden, |x, y| depth(x, y) > 2.0),
                6.0,
                (middle, radius)
            );
        }
    }
}
