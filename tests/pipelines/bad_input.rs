//! Errors name their cause, and awkward pictures give sane ones.

use crate::support::*;

const METHODS: [&str; 7] = ["coherent", "wct", "adain", "hm-rgb", "hm-lab", "lct-pca", "lct-mk"];

fn assert_says(error: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

fn small() -> Clip {
    Clip::new(&[Image::photo("cat", (32, 32))])
}

#[test]
fn a_bad_model_file_is_an_error_that_names_the_file_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("teeth.safetensors");
    let error = |method: &str| {
        let element = format!("smilestyle method={method} model-location={}", path.display());
        error_of(&element, &[("sink", &small()), ("style", &small())])
    };
    let refused = |cause: &str| assert_says(&error("wct"), &["teeth.safetensors", cause]);
    refused("No such file");
    std::fs::write(&path, []).unwrap();
    refused("empty");
    std::fs::File::create(&path).unwrap().set_len(1 << 36).unwrap();
    refused("limit of 64 MiB");
    std::fs::write(&path, &std::fs::read(in_project("models/vgg-2.safetensors")).unwrap()[..5000])
        .unwrap();
    refused("truncated");

    let tampered = |change: &dyn Fn(&mut weights::Weights)| {
        let mut weights = weights::read("vgg-2");
        change(&mut weights);
        weights::write(&path, &weights);
    };
    tampered(&|weights| drop(weights.remove("decoder.conv1_2.bias")));
    refused("decoder.conv1_2.bias is missing");
    tampered(&|weights| {
        drop(
            weights
                .insert("decoder.conv2_1.weight".into(), (vec![64, 64, 3, 3], vec![0.0; 36_864])),
        )
    });
    refused("decoder.conv2_1.weight is 64x64x3x3, expected 64x128x3x3");
    tampered(&|weights| weights.get_mut("encoder.conv1_1.bias").unwrap().1[3] = f32::NAN);
    refused("not finite");
    tampered(&|weights| weights.get_mut("decoder.conv1_1.weight").unwrap().1.fill(1e38));
    assert_says(&error("wct"), &["overflows"]);
    tampered(&|_| ());
    assert_says(&error("coherent"), &["teeth.safetensors", "method=wct"]);
    weights::write(&path, &weights::read("compact"));
    refused("method=coherent");
}

#[test]
fn frames_over_the_limit_and_short_buffers_are_refused() {
    for (element, side) in [("smilestyle", "render"), ("nonnegsynth", "proposal")] {
        let tiny = |size| {
            Clip::of_buffers(info(Format::I420, size, ""), [gst::Buffer::from_mut_slice([0; 100])])
        };
        for (bad, cause) in
            [(tiny((8193, 16)), "limit of 8192x8192"), (tiny((64, 64)), "has 100 bytes")]
        {
            assert_says(&error_of(element, &[("sink", &bad), (side, &small())]), &["sink", cause]);
            assert_says(&error_of(element, &[("sink", &small()), (side, &bad)]), &[side, cause]);
        }
    }
}

#[test]
fn bad_settings_are_errors() {
    let cases = [
        ("nonnegsynth tint=1,2", "tint"),
        ("nonnegsynth tint=1,nan,1", "tint"),
        ("nonnegsynth generator-location=/nowhere/g.pt", "/nowhere/g.pt"),
        ("smilestyle gain=1,2", "gain"),
        ("smilestyle lift=0,nan,0", "lift"),
        ("smilestyle lut-location=/nowhere/look.cube", "/nowhere/look.cube"),
        ("smilestyle method=wct lut-location=look.cube", "method=coherent"),
        #[cfg(not(feature = "torch"))]
        ("smilestyle device=cuda", "libtorch"),
        #[cfg(not(feature = "torch"))]
        ("nonnegsynth device=torch-cpu", "libtorch"),
    ];
    for (element, cause) in cases {
        assert_says(&error_of(element, &[("sink", &small())]), &[cause]);
    }
}

#[test]
fn flat_frames_give_no_garbage_and_the_next_frame_is_normal() {
    let (world, render) = world_and_render();
    let (normal, render) = (exposed(&world), Clip::still(&render));
    let frames = [
        normal.clone(),
        Image::flat(SIZE, [1.0; 3]),
        normal.clone(),
        Image::flat(SIZE, [0.0; 3]),
        normal,
    ];
    for method in METHODS {
        let out = play(
            &format!("smilestyle method={method}"),
            &[("sink", &Clip::new(&frames)), ("render", &render)],
        )
        .images();
        for flat in [1, 3] {
            // Either the frame's own flat colour, or still the overlay.
            let nearest = [&frames[flat], &out[0], &render.last()]
                .map(|sane| out[flat].rms(sane, inside))
                .into_iter()
                .fold(f32::MAX, f32::min);
            below!(nearest, 12.0, (method, flat));
            below!(out[flat + 1].rms(&out[0], inside), 4.0, (method, flat));
        }
    }
}

#[test]
fn a_two_colour_or_grey_style_gives_colours_near_its_own() {
    let camera = Clip::new(&[Image::photo("cat", SIZE)]);
    let two_colours =
        Image::from_fn((40, 30), |x, _| if x < 20 { [0.2, 0.3, 0.7] } else { [0.8, 0.7, 0.3] });
    let grey = Clip::in_format(&[Image::photo("coffee", (50, 50))], Format::Gray8);
    for method in METHODS {
        for style in [&Clip::new(std::slice::from_ref(&two_colours)), &grey] {
            let out = play(
                &format!("smilestyle method={method}"),
                &[("sink", &camera), ("style", style)],
            )
            .last();
            let (got, wanted) = (out.mean(everywhere), style.last().mean(everywhere));
            (0..3).for_each(|c| below!((got[c] - wanted[c]).abs(), 0.08, method));
        }
    }
}

#[test]
fn a_matte_of_a_few_pixels_takes_nothing_from_what_it_covers() {
    let (world, render) = world_and_render();
    let camera = Clip::new(&filmed(&exposed(&world), 2));
    for (method, side) in
        METHODS.into_iter().flat_map(|method| [0, 1, 4].map(|side| (method, side)))
    {
        let render = render.clone().with_alpha(|x, y| {
            f32::from((90..90 + side).contains(&x) && (60..60 + side).contains(&y))
        });
        let out = play(
            &format!("smilestyle method={method} grain=0"),
            &[("sink", &camera), ("render", &Clip::still(&render))],
        );
        let is_speck = |x, y| (x, y) == (90, 60);
        if method == "coherent" && side > 0 {
            // It has the light of the shot, which is within a factor of two of the studio's.
            let (got, drawn) = (out.last().mean(is_speck)[0], render.mean(is_speck)[0]);
            assert!((0.5 * drawn..drawn).contains(&got), "{got} for {drawn} at {side}");
        } else {
            below!(out.last().worst(&render.over(&camera.last()), everywhere), 1.5, (method, side));
        }
    }
}

#[test]
fn any_size_comes_out_as_it_went_in() {
    for size in [(1, 1), (2, 1), (1, 40), (5, 3), (17, 17), (9, 1080)] {
        let camera = Clip::in_format(
            &[
                Image::flat(size, [0.5; 3]).noisy(0.05, 1),
                Image::flat(size, [0.5; 3]).noisy(0.05, 2),
            ],
            Format::I420,
        );
        let side = Clip::still(&Image::flat(size, [0.55; 3]).noisy(0.05, 3).with_alpha(|_, _| 0.9));
        let smile = METHODS.into_iter().flat_map(|method| {
            ["render", "mask", "style"].map(|pad| (format!("smilestyle method={method}"), pad))
        });
        let additive = ["perceptual", "affine", "clip"]
            .map(|method| (format!("nonnegsynth method={method}"), "proposal"));
        for (element, pad) in smile.chain(additive) {
            let out = play(&element, &[("sink", &camera), (pad, &side)]);
            assert_eq!(out.info, camera.info);
            below!((out.last().mean(everywhere)[1] - 0.52).abs(), 0.12, (&element, pad, size));
        }
    }
}
