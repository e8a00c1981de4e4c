//! Every format, range and layout gives the same picture, and loses nothing.

use rand::prelude::*;

use crate::support::*;

fn random_frame(info: gst_video::VideoInfo, seed: u64) -> Clip {
    let mut bytes = vec![0; info.size()];
    StdRng::seed_from_u64(seed).fill_bytes(&mut bytes);
    if info.format() == Format::V210 {
        // Each of three samples in a word keeps clear of the codes that SDI reserves.
        for word in bytes.as_chunks_mut().0 {
            let codes = [0, 10, 20]
                .map(|bit| (u32::from_le_bytes(*word) >> bit & 0x3ff).clamp(4, 1019) << bit);
            *word = codes.iter().sum::<u32>().to_le_bytes();
        }
    }
    Clip::of_buffers(info, [gst::Buffer::from_mut_slice(bytes)])
}

/// Without a colorimetry, GStreamer 1.22 would drop the siting.
fn sited(site: &str) -> String {
    format!(",colorimetry=bt601,chroma-site={site}")
}

#[test]
fn samples_keep_their_bits_through_the_float_path_even_beyond_the_legal_range() {
    for (seed, format) in (0..).zip(all_formats()) {
        for size in [(1, 1), (17, 17), (70, 34), (1000, 3)] {
            let mask = Clip::still(&Image::flat(size, [1.0; 3]));
            let is_subsampled = info(format, size, "").format_info().w_sub().get(1) == Some(&1);
            let sitings = if is_subsampled {
                ["jpeg", "mpeg2", "cosited"].map(sited).to_vec()
            } else {
                vec![String::new()]
            };
            for site in sitings {
                let camera = random_frame(info(format, size, &site), seed);
                let out = play("smilestyle strength=0", &[("sink", &camera), ("mask", &mask)]);
                assert!(out.bytes(0) == camera.bytes(0), "{format} at {size:?}, {site}");
            }
        }
    }
}

#[test]
fn background_is_bit_exact_in_every_format() {
    let render = Clip::still(&world_and_render().1);
    for format in all_formats() {
        let camera = Clip::in_format(&filmed(&exposed(&world_and_render().0), 1), format);
        let out = play("smilestyle", &[("sink", &camera), ("render", &render)]);
        assert_eq!(out.info, camera.info);
        let clear = |x: usize, y: usize| {
            (0..49).all(|n| {
                ellipse((x + n % 7).saturating_sub(3), (y + n / 7).saturating_sub(3)) == 0.0
            })
        };
        assert_eq!(out.last().worst(&camera.last(), clear), 0.0, "{format}");
        below!(10.0, out.last().rms(&camera.last(), inside), format);
    }
}

#[test]
fn every_format_on_every_pad_gives_the_same_picture() {
    let size = (97, 63);
    let (scene, other) =
        (Image::photo("coffee", size).blurred(3.0), Image::photo("cat", size).blurred(3.0));
    let key = Clip::still(&Image::flat(size, [0.6; 3]));
    for format in all_formats() {
        let [scene, other] =
            [&scene, &other].map(|image| Clip::in_format(std::slice::from_ref(image), format));
        let [clean_scene, clean_other] = [&scene, &other].map(|clip| Clip::new(&clip.images()));
        // YUV caps of this size say BT.601's curve, where RGB's say sRGB.
        for (element, pad) in [
            ("smilestyle strength=0", "render"),
            ("smilestyle method=lct-mk", "style"),
            ("nonnegsynth light=encoded", "proposal"),
        ] {
            let run = |scene, other| match pad {
                "render" => play(element, &[("sink", scene), (pad, other), ("mask", &key)]).last(),
                _ => play(element, &[("sink", scene), (pad, other)]).last(),
            };
            below!(
                run(&scene, &other).rms(&run(&clean_scene, &clean_other), everywhere),
                3.5,
                (format, pad)
            );
        }
    }
}

#[test]
fn matrices_and_ranges_follow_the_caps() {
    let render = Image::flat((16, 16), [0.8, 0.3, 0.1]);
    for colorimetry in ["bt601", "bt709", "1:3:5:1", "1:4:5:1", "2:6:5:1"] {
        let yuv = |image: &Image| {
            Clip::with_info(
                std::slice::from_ref(image),
                info(Format::Y44410le, (16, 16), &format!(",colorimetry={colorimetry}")),
            )
        };
        let (black, key) = (Image::flat((16, 16), [0.0; 3]), yuv(&Image::flat((16, 16), [1.0; 3])));
        let onto_yuv = play(
            "smilestyle strength=0",
            &[("sink", &yuv(&black)), ("render", &Clip::still(&render)), ("mask", &key)],
        );
        let from_yuv = play(
            "smilestyle strength=0",
            &[("sink", &Clip::new(&[black])), ("render", &yuv(&render)), ("mask", &key)],
        );
        below!(onto_yuv.last().worst(&render, everywhere), 2.5, colorimetry);
        below!(from_yuv.last().worst(&render, everywhere), 2.5, colorimetry);
    }
}

fn first_sample(clip: &Clip) -> u16 {
    u16::from_le_bytes(clip.bytes(0).as_chunks().0[0])
}

#[test]
fn sdr_white_is_203_nits_under_pq_and_hlg() {
    let white = Clip::still(&Image::flat((16, 16), [1.0; 3]));
    for (colorimetry, code) in [("bt2100-pq", 573), ("bt2100-hlg", 721), ("bt2020", 940)] {
        let camera = Clip::with_info(
            &[Image::flat((16, 16), [0.0; 3])],
            info(Format::I42210le, (16, 16), &format!(",colorimetry={colorimetry}")),
        );
        let overlaid = play(
            "smilestyle strength=0",
            &[("sink", &camera), ("render", &white), ("mask", &white)],
        );
        assert_eq!(first_sample(&overlaid), code, "{colorimetry}");
        let shown = play("nonnegsynth alpha=0", &[("sink", &camera), ("proposal", &white)]);
        assert_eq!(first_sample(&shown), code, "{colorimetry}");
    }
}

#[test]
fn sixteen_bits_go_from_a_side_input_to_the_output() {
    let grey = |code: u16| {
        Clip::of_buffers(
            info(Format::Gray16Le, (2, 1), ""),
            [gst::Buffer::from_slice([code.to_le_bytes(); 2].concat())],
        )
    };
    let out = play(
        "smilestyle strength=0",
        &[("sink", &grey(7)), ("render", &grey(40_001)), ("mask", &grey(65_535))],
    );
    assert_eq!(first_sample(&out), 40_001);
    assert_eq!(
        first_sample(&play(
            "nonnegsynth alpha=0",
            &[("sink", &grey(7)), ("proposal", &grey(40_001))]
        )),
        40_001
    );
}

/// The same frames with more bytes before each plane and after each row.
fn padded(clip: &Clip) -> Clip {
    let (info, mut padded) = (&clip.info, clip.clone());
    for (index, buffer) in padded.buffers.iter_mut().enumerate() {
        let (source, mut bytes, mut offsets) = (clip.bytes(index), Vec::new(), Vec::new());
        for (plane, &stride) in info.stride().iter().enumerate() {
            bytes.extend([0xaa; 96]);
            offsets.push(bytes.len());
            let end = info.offset().get(plane + 1).copied().unwrap_or(source.len());
            source[info.offset()[plane]..end]
                .chunks(stride as usize)
                .for_each(|row| bytes.extend(row.iter().chain(&[0xaa; 48])));
        }
        let strides: Vec<_> = info.stride().iter().map(|stride| stride + 48).collect();
        let buffer = buffer.make_mut();
        buffer.replace_all_memory(gst::Memory::from_mut_slice(bytes));
        gst_video::VideoMeta::add_full(
            buffer,
            gst_video::VideoFrameFlags::empty(),
            info.format(),
            info.width(),
            info.height(),
            &offsets,
            &strides,
        )
        .unwrap();
    }
    padded
}

#[test]
fn strides_and_offsets_from_a_video_meta_change_nothing() {
    let (world, render) = world_and_render();
    for (format, side_format) in [
        (Format::Nv12, Format::A420),
        (Format::Rgbx, Format::Rgbx),
        (Format::V210, Format::A44410le),
    ] {
        let camera = Clip::in_format(&filmed(&exposed(&world), 2), format);
        let side = Clip::in_format(std::slice::from_ref(&render), side_format).into_still();
        for (element, pad) in [("smilestyle", "render"), ("nonnegsynth", "proposal")] {
            let plain = play(element, &[("sink", &camera), (pad, &side)]);
            let out = play(element, &[("sink", &padded(&camera)), (pad, &padded(&side))]);
            assert!(out.bytes(1) == padded(&plain).bytes(1), "{element} in {format}");
        }
    }
}

#[test]
fn fields_are_never_mixed() {
    // Each field is flat, so anything that crossed between them would show.
    let stripes = |top: f32, bottom: f32| {
        Image::from_fn(SIZE, |_, y| [if y % 2 == 0 { top } else { bottom }; 3])
    };
    let interlaced = |image: Image, format| {
        Clip::with_info(&[image], info(format, SIZE, ",interlace-mode=interleaved"))
    };
    let render = interlaced(stripes(0.9, 0.1).with_alpha(ellipse), Format::Rgba);
    for format in [Format::I420, Format::Uyvy] {
        let camera = interlaced(stripes(0.3, 0.6), format);
        let out = play("smilestyle", &[("sink", &camera), ("render", &render)]);
        below!(out.last().worst(&stripes(0.9, 0.1), inside), 4.0, format);
        let out =
            play("smilestyle method=wct model=vgg-1", &[("sink", &camera), ("render", &render)]);
        below!(out.last().worst(&stripes(0.3, 0.6), inside), 10.0, format);
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let world = Image::photo("coffee", (330, 250));
    let (camera, side) = (Clip::new(&filmed(&exposed(&world), 2)), Clip::still(&world.mirrored()));
    for (element, pad) in [
        ("smilestyle", "render"),
        ("smilestyle", "style"),
        ("smilestyle method=wct", "render"),
        ("nonnegsynth", "proposal"),
        ("nonnegsynth method=affine", "proposal"),
    ] {
        let [one, five] = [1, 5].map(|threads| {
            play(&format!("{element} n-threads={threads}"), &[("sink", &camera), (pad, &side)])
        });
        assert!(one.bytes(1) == five.bytes(1), "{element} with {pad}");
    }
}

#[test]
fn the_last_line_of_interlaced_420_has_its_chroma_whatever_the_height() {
    for (format, height) in [(Format::I420, 6), (Format::Nv12, 486)] {
        let flat = |colour| Image::flat((16, height), colour);
        let scene = Clip::with_info(
            &[flat([0.8, 0.1, 0.1])],
            info(format, (16, height), ",interlace-mode=interleaved"),
        );
        let out = play("nonnegsynth output=residual", &[("sink", &scene)]);
        below!(out.last().worst(&flat([0.0; 3]), everywhere), 2.0, format);
    }
}

/// A 4:4:4 frame of one grey, as a share of the limited range.
fn ten_bit_grey(level: f32, colorimetry: &str) -> Clip {
    let planes =
        [(64.0 + 876.0 * level).round() as u16, 512, 512].map(|code| code.to_le_bytes().repeat(64));
    let info = info(Format::Y44410le, (8, 8), &format!(",colorimetry={colorimetry}"));
    Clip::of_buffers(info, [gst::Buffer::from_mut_slice(planes.concat())])
}

#[test]
fn greys_convert_between_sdr_pq_and_hlg_by_the_light_of_the_display() {
    let key = Clip::still(&Image::flat((8, 8), [1.0; 3]));
    // A grey card is 26 nits, and the peak of HLG 1,000.
    for (from, level, to, wanted) in [
        ("bt2100-pq", 0.38, "bt2100-hlg", 0.378),
        ("bt2100-hlg", 0.378, "bt2100-pq", 0.38),
        ("bt2100-hlg", 1.0, "bt2100-pq", 0.752),
        ("bt709", 0.1, "bt2100-pq", 0.141),
        ("bt2100-pq", 0.141, "bt709", 0.1),
        ("bt709", 0.5, "bt2100-hlg", 0.446),
    ] {
        let (camera, render) = (ten_bit_grey(0.0, to), ten_bit_grey(level, from));
        let out = play(
            "smilestyle strength=0",
            &[("sink", &camera), ("render", &render), ("mask", &key)],
        );
        below!(((f32::from(first_sample(&out)) - 64.0) / 876.0 - wanted).abs(), 0.003, (from, to));
    }
}

#[test]
fn chroma_is_read_and_written_where_its_caps_site_it() {
    // Blue rises by 6 levels a pixel across and 4 down, so a shift of half a pixel shows.
    let blue = |x: f32, y: f32| 20.0 + 6.0 * x + 4.0 * y;
    let (size, key) = ((16, 16), Clip::still(&Image::flat((16, 16), [1.0; 3])));
    let ramp = |format: Format, site: &str, side: usize, place: &dyn Fn(f32, f32) -> f32| {
        let blues = (0..side * side).map(|at| place((at % side) as f32, (at / side) as f32) as u8);
        let bytes: Vec<_> =
            [128; 256].into_iter().chain(blues).chain(vec![128; side * side]).collect();
        Clip::of_buffers(info(format, size, &sited(site)), [gst::Buffer::from_mut_slice(bytes)])
    };
    let overlaid = |camera: &Clip, render: &Clip| {
        play("smilestyle strength=0", &[("sink", camera), ("render", render), ("mask", &key)])
            .bytes(0)
    };
    let full = ramp(Format::Y444, "none", 16, &blue);
    for (site, dx, dy) in [("jpeg", 0.5, 0.5), ("mpeg2", 0.0, 0.5), ("cosited", 0.0, 0.0)] {
        let sited = ramp(Format::I420, site, 8, &|x, y| blue(2.0 * x + dx, 2.0 * y + dy));
        let busy = ramp(Format::I420, site, 8, &|x, y| 60.0 + 130.0 * ((x + y) % 2.0));
        let written = overlaid(&busy, &full);
        let read = overlaid(&ramp(Format::Y444, "none", 16, &|_, _| 0.0), &sited);
        for (x, y) in (1..7).flat_map(|x| (1..7).map(move |y| (x, y))) {
            assert_eq!(
                written[256 + 8 * y + x],
                sited.bytes(0)[256 + 8 * y + x],
                "{site} at {x},{y}"
            );
            let block = [0, 1, 16, 17].map(|at| f32::from(read[256 + 32 * y + 2 * x + at]));
            assert_eq!(
                block.iter().sum::<f32>() / 4.0,
                blue(2.0 * x as f32 + 0.5, 2.0 * y as f32 + 0.5),
                "{site}"
            );
        }
    }
}

#[test]
fn v210_never_holds_the_codes_that_sdi_reserves() {
    let camera =
        Clip::with_info(&[Image::flat((48, 4), [0.5; 3])], info(Format::V210, (48, 4), ""));
    let key = Clip::still(&Image::flat((48, 4), [1.0; 3]));
    for (byte, code) in [(0, 4), (255, 1019)] {
        let extreme = Clip::of_buffers(
            info(Format::Y444, (48, 4), ""),
            [gst::Buffer::from_slice([byte; 576])],
        );
        let out = play(
            "smilestyle strength=0",
            &[("sink", &camera), ("render", &extreme), ("mask", &key)],
        );
        for word in out.bytes(0).as_chunks().0 {
            assert_eq!([0, 10, 20].map(|bit| u32::from_le_bytes(*word) >> bit & 0x3ff), [code; 3]);
        }
    }
}

#[test]
fn a_foreground_has_alpha_and_the_depth_family_times_and_metas_of_sink() {
    let (world, render) = world_and_render();
    for (format, downstream, wanted) in [
        (Format::Nv12, "", Format::Ayuv),
        (Format::V210, "", Format::A44410le),
        (Format::Bgrx, "", Format::Rgba),
        (Format::Gbr12le, "", Format::Gbra12le),
        (Format::I420, ",format=BGRA,colorimetry=sRGB", Format::Bgra),
        (Format::Rgb, ",format=A420", Format::A420),
    ] {
        let mut camera = Clip::in_format(std::slice::from_ref(&world), format);
        gst_video::VideoRegionOfInterestMeta::add(
            camera.buffers[0].make_mut(),
            "face",
            (0, 1, 2, 3),
        );
        for sides in [&[("render", &Clip::still(&render))][..], &[]] {
            let inputs = [&[("sink", &camera)], sides].concat();
            let element = format!(
                "smilestyle name=e strength=0 output=foreground ! video/x-raw{downstream} ! identity"
            );
            let sources: String = inputs
                .iter()
                .map(|(pad, _)| format!("appsrc name={pad} format=time ! e.{pad} "))
                .collect();
            let rig = Rig::launch(&(sources + &element));
            rig.start();
            for (pad, clip) in inputs {
                rig.push(pad, clip);
                rig.end(pad);
            }
            let out = rig.finish().unwrap();
            assert_eq!((out.info.format(), out.buffers[0].duration()), (wanted, Some(FRAME)));
            assert!(out.buffers[0].meta::<gst_video::VideoRegionOfInterestMeta>().is_some());
            let combined = if sides.is_empty() { world.clone() } else { render.over(&world) };
            below!(out.last().over(&world).rms(&combined, everywhere), 4.0, format);
        }
    }
    let rig = Rig::launch(
        "appsrc name=sink format=time ! smilestyle output=foreground ! video/x-raw,format=RGBA",
    );
    rig.start();
    rig.push("sink", &Clip::in_format(&[world], Format::V210));
    assert!(rig.wait().unwrap_err().contains("alpha and at least 10 bits"));
}
