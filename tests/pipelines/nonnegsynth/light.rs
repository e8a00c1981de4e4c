//! Light levels, walls and colour codings.

use gst_video::VideoTransferFunction;

use super::*;

#[test]
fn a_picture_is_never_worse_than_on_a_plain_display() {
    let (scene, proposal) = pair();
    for (gain, times) in [(0.01, 1.0), (1.0, 2.0), (7.0, 1.2), (20.0, 1.0), (1000.0, 0.999)] {
        let out = residual(&format!("scene-gain={gain}"), &scene, &proposal);
        let [ours, plain] = [&out, &proposal]
            .map(|drive| ghosting(&through_glasses(&scene, drive, gain), &proposal));
        below!(ours * times, plain + 0.3, gain);
        // Not a slab.
        below!(20.0, out.rms(&Image::flat(SIZE, out.mean(everywhere)), everywhere), gain);
    }
}

#[test]
fn in_strong_light_the_preview_is_what_an_adapted_eye_sees() {
    let (scene, proposal) = pair();
    let real = through_glasses(&scene, &residual("scene-gain=9", &scene, &proposal), 9.0);
    below!(seen("scene-gain=9", &scene, &proposal).worst(&real, everywhere), 1.3);
}

#[test]
fn a_wall_multiplies_the_projectors_light() {
    let wall = Image::from_fn(SIZE, |x, _| if x % 6 < 3 { [0.9; 3] } else { [0.7, 0.6, 0.5] });
    let white =
        wall.map(|colour| colour.map(light)).mean(everywhere).iter().sum::<f32>() / 3.0 * 1.1;
    let proposal = pair().1.map(|colour| colour.map(|value| 0.3 + 0.3 * value));
    for method in ["perceptual", "affine", "clip"] {
        let rig =
            format!("display=projector alpha=0.02 beta=1.08 black-level=0.01 method={method}");
        let out = residual(&rig, &wall, &proposal);
        let real = wall.painted(|x, y| {
            [0, 1, 2].map(|c| {
                code(light(wall.at(x, y)[c]) * (0.03 + 1.07 * light(out.at(x, y)[c])) / white)
            })
        });
        below!(real.worst(&proposal, everywhere), 1.3, method);
        below!(seen(&rig, &wall, &proposal).worst(&real, everywhere), 1.3, method);
    }
}

#[test]
fn the_cameras_coding_has_no_say_in_the_residual_or_its_label() {
    use VideoTransferFunction::*;
    let grey = Clip::still(&Image::flat(SIZE, [32.0 / 255.0; 3]));
    for colorimetry in ["bt709", "bt601", "bt2100-pq", "bt2100-hlg"] {
        let info = info(Format::Y44410le, SIZE, &format!(",colorimetry={colorimetry}"));
        let camera = Clip::with_info(&[Image::flat(SIZE, [0.0; 3])], info.clone());
        for (display, label, level) in [
            ("srgb", Srgb, 32.0 / 255.0),
            ("gamma22", Gamma22, light(32.0 / 255.0).powf(1.0 / 2.2)),
            ("gamma24", Unknown, light(32.0 / 255.0).powf(1.0 / 2.4)),
            ("linear", Gamma10, light(32.0 / 255.0)),
        ] {
            let element = format!("nonnegsynth alpha=0 output=residual display-transfer={display}");
            let out = play(&element, &[("sink", &camera), ("proposal", &grey)]);
            let luma = f32::from(u16::from_le_bytes(out.bytes(0).as_chunks().0[0]));
            below!((luma - 64.0 - 876.0 * level).abs(), 0.6, (colorimetry, display));
            let (ours, theirs) = (out.info.colorimetry(), info.colorimetry());
            assert_eq!(
                (ours.transfer(), ours.range(), ours.matrix()),
                (label, theirs.range(), theirs.matrix())
            );
        }
    }
}

/// The authors' loss, written out.
fn papers_loss(scene: &Image, proposal: &Image, alpha: f64, [gain, offset]: [f64; 2]) -> f64 {
    let stretched = |values: Vec<f64>| {
        let (low, high) =
            values.iter().fold((f64::MAX, f64::MIN), |(low, high), &v| (low.min(v), high.max(v)));
        values.into_iter().map(move |value| (value - low) / (high - low))
    };
    let channel_loss = |c: usize| {
        let [x, y] = [scene, proposal]
            .map(|image| image.pixels.iter().map(|pixel| f64::from(pixel[c])).collect::<Vec<_>>());
        let target = y.iter().map(|y| gain * y + offset);
        let seen = target.clone().zip(&x).map(|(t, x)| t.clamp(alpha * x, alpha * x + 1.0 - alpha));
        let constraint: f64 = seen.clone().zip(target).map(|(seen, t)| (seen - t).abs()).sum();
        let pairs = stretched(seen.collect()).zip(stretched(y.clone()));
        pairs.map(|(seen, wanted)| (seen - wanted).abs()).sum::<f64>() + 10.0 * constraint
    };
    (0..3).map(channel_loss).sum::<f64>() / (3 * scene.pixels.len()) as f64
}

#[test]
fn affine_ends_where_the_authors_adam_steps_end() {
    for (scene, proposal, alpha) in [("coffee", "launch", 0.4), ("launch", "cat", 0.7)] {
        let [scene, proposal] = [scene, proposal].map(|name| Image::photo(name, (40, 28)));
        let (mut theta, mut mean, mut square) = ([1.0, 0.0], [0.0; 2], [0.0; 2]);
        for step in 1..=1000 {
            let slopes = [[1e-7, 0.0], [0.0, 1e-7]].map(|[a, b]| {
                let loss = |sign: f64| {
                    papers_loss(
                        &scene,
                        &proposal,
                        alpha,
                        [theta[0] + sign * a, theta[1] + sign * b],
                    )
                };
                (loss(1.0) - loss(-1.0)) / 2e-7
            });
            for n in 0..2 {
                mean[n] = 0.9 * mean[n] + 0.1 * slopes[n];
                square[n] = 0.999 * square[n] + 0.001 * slopes[n] * slopes[n];
                let spread = (square[n] / (1.0 - 0.999_f64.powi(step))).sqrt();
                theta[n] -= 1e-3 * mean[n] / (1.0 - 0.9_f64.powi(step)) / (spread + 1e-8);
            }
        }
        let (_, stats) = play_with_stats(
            &format!("nonnegsynth method=affine light=encoded alpha={alpha}"),
            &[("sink", &Clip::still(&scene)), ("proposal", &Clip::still(&proposal))],
        );
        for (field, wanted) in ["gain", "offset"].into_iter().zip(theta) {
            below!((stats[0].get::<f64>(field).unwrap() - wanted).abs(), 0.01, (field, theta));
        }
    }
}

#[test]
fn scene_gain_steps_with_the_frame_whose_exposure_does() {
    use gst_controller::prelude::*;
    let (scene, proposal) = pair();
    let halved = scene.map(|colour| colour.map(|value| code(0.5 * light(value))));
    let frames = [scene.clone(), scene.clone(), halved];
    // On `scene`, the last frame has not come by the third output, whose own time has the new gain.
    for (camera_pad, other_pad, last) in [("sink", "proposal", 2), ("scene", "sink", 3)] {
        let camera =
            Clip::new(&frames).timed(|n| (if n < 2 { n } else { last } * FRAME, Some(FRAME)));
        let wanted = Clip::new(&vec![proposal.clone(); 4]);
        let rig = Rig::around("nonnegsynth output=residual", &[camera_pad, other_pad]);
        let (gains, element) =
            (gst_controller::InterpolationControlSource::new(), rig.element("e"));
        assert!(gains.set(gst::ClockTime::ZERO, 1.0) && gains.set(2 * FRAME, 2.0));
        let binding =
            gst_controller::DirectControlBinding::new_absolute(&element, "scene-gain", &gains);
        element.add_control_binding(&binding).unwrap();
        rig.start();
        for (pad, clip) in [(camera_pad, &camera), (other_pad, &wanted)] {
            rig.push(pad, clip);
            rig.end(pad);
        }
        let out = rig.finish().unwrap().images();
        for frame in &out[2..] {
            below!(frame.rms(&out[1], everywhere), 4.0, camera_pad);
        }
    }
}
