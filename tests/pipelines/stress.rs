//! Seeded abuse. `ARSYNTH_SOAK=1` runs the long version. Both that and `ARSYNTH_ALONE=1` say that no
//! other test shares the process, so that its memory can be watched.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rand::prelude::*;

use crate::clips::Player;
use crate::support::*;

fn soaking() -> bool {
    std::env::var_os("ARSYNTH_SOAK").is_some()
}

fn is_alone() -> bool {
    soaking() || std::env::var_os("ARSYNTH_ALONE").is_some()
}

/// In kilobytes.
fn resident_memory() -> u64 {
    unsafe extern "C" {
        safe fn malloc_trim(pad: usize) -> i32;
    }
    // glibc holds on to some of what has been freed.
    malloc_trim(0);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok())
        .unwrap()
}

fn assert_flat(readings: &[u64]) {
    if is_alone() {
        let (early, late) = readings.split_at(readings.len() / 4);
        let [early, late] = [early, late].map(|part| part.iter().copied().max().unwrap());
        println!("peak memory: {early} kB in the first quarter, {late} kB after it");
        // In a short run, a pool may get its last 4K frame or two only after the first quarter.
        below!(late, early + if soaking() { 8000 } else { 30_000 });
    }
}

fn random_caps(rng: &mut StdRng) -> gst::Caps {
    let size = (rng.random_range(1..100), rng.random_range(1..80));
    let format = *[Format::Rgba, Format::Nv12, Format::I42210le, Format::Ayuv, Format::Gray8]
        .choose(rng)
        .unwrap();
    gst_video::VideoCapsBuilder::new()
        .format(format)
        .width(size.0)
        .height(size.1)
        .framerate((25, 1).into())
        .build()
}

fn change_a_property(element: &gst::Element, rng: &mut StdRng) {
    let specs = element.list_properties();
    let live = specs.iter().filter(|spec| {
        spec.flags().contains(gst::PARAM_FLAG_MUTABLE_PLAYING) && spec.name() != "model"
    });
    let spec = live.choose(rng).unwrap();
    if let Some(number) = spec.downcast_ref::<glib::ParamSpecDouble>() {
        let choices = [
            number.minimum(),
            number.maximum(),
            number.default_value(),
            rng.random_range(number.minimum()..number.maximum()),
        ];
        element.set_property(spec.name(), choices.choose(rng).unwrap());
    } else if let Some(choice) = spec.downcast_ref::<glib::ParamSpecEnum>() {
        element.set_property_from_str(
            spec.name(),
            choice.enum_class().values().choose(rng).unwrap().nick(),
        );
    } else if spec.value_type() == bool::static_type() && spec.name() != "post-messages" {
        element.set_property(spec.name(), rng.random::<bool>());
    } else if spec.name() == "n-threads" {
        element.set_property("n-threads", rng.random_range(0..4_u32));
    }
}

fn relink(rig: &Rig, name: &str, rng: &mut StdRng) {
    let element = rig.element("e");
    if let Some(pad) = element.static_pad(name) {
        // The pad goes first, which frees a source that waits in it.
        let source = rig.element(name);
        source
            .static_pad("src")
            .unwrap()
            .add_probe(gst::PadProbeType::BLOCK_DOWNSTREAM, |_, _| gst::PadProbeReturn::Ok);
        element.release_request_pad(&pad);
        source.set_locked_state(true);
        source.set_state(gst::State::Null).unwrap();
        return rig.pipeline.remove(&source).unwrap();
    }
    let length = ["", "num-buffers=1", "num-buffers=30"].choose(rng).unwrap();
    let description =
        format!("videotestsrc pattern=pinwheel background-color=0 {length} ! capsfilter name=caps");
    let bin = gst::parse::bin_from_description_with_name(&description, true, name).unwrap();
    bin.by_name("caps").unwrap().set_property("caps", random_caps(rng));
    rig.pipeline.add(&bin).unwrap();
    let pad = element.request_pad_simple(name).unwrap();
    bin.static_pad("src").unwrap().link(&pad).unwrap();
    // A source that is stopped while it negotiates fails, whatever it is linked to.
    let (probe, started) = first_buffer(&pad, gst::PadProbeType::BUFFER);
    bin.sync_state_with_parent().unwrap();
    started.recv_timeout(PATIENCE.into()).unwrap();
    pad.remove_probe(probe);
}

/// Those of the frames that have come to `pad` since its last flush.
fn watch_timestamps(pad: &gst::Pad) -> Arc<Mutex<VecDeque<gst::ClockTime>>> {
    let times = Arc::new(Mutex::new(VecDeque::new()));
    let shared = times.clone();
    pad.add_probe(
        gst::PadProbeType::DATA_DOWNSTREAM | gst::PadProbeType::EVENT_FLUSH,
        move |_, probed| {
            let mut times = shared.lock().unwrap();
            if probed.event().is_some_and(|event| event.type_() == gst::EventType::FlushStop) {
                times.clear();
            }
            times.extend(probed.buffer().and_then(|buffer| buffer.pts()));
            gst::PadProbeReturn::Ok
        },
    );
    times
}

#[test]
fn seeks_caps_changes_relinks_and_property_changes_lose_no_frame() {
    for (element, sides) in [
        ("smilestyle model=vgg-1", &["render", "mask", "style"][..]),
        ("nonnegsynth", &["proposal"]),
        ("nonnegsynth delay=20000000", &["scene"]),
    ] {
        let mut rng = StdRng::seed_from_u64(11);
        let rig = Rig::launch(&format!(
            "videotestsrc horizontal-speed=1 ! capsfilter name=size caps-change-mode=delayed ! {element} name=e"
        ));
        rig.set("size", "caps", random_caps(&mut rng));
        rig.out.set_max_buffers(2);
        let sent = watch_timestamps(&rig.element("e").static_pad("sink").unwrap());
        rig.start();
        rig.settle();
        let mut memory = Vec::new();
        for frame in 0..if soaking() { 100_000 } else { 1500 } {
            let out = rig.pull().buffers[0].pts();
            assert_eq!(out, sent.lock().unwrap().pop_front(), "{element}, frame {frame}");
            match rng.random_range(0..40) {
                0 => {
                    let next: u64 = rng.random_range(0..200);
                    rig.pipeline.seek_simple(gst::SeekFlags::FLUSH, next * FRAME).unwrap();
                    rig.settle();
                }
                1 => rig.set("size", "caps", random_caps(&mut rng)),
                2 | 3 => relink(&rig, sides.choose(&mut rng).unwrap(), &mut rng),
                4..12 => change_a_property(&rig.element("e"), &mut rng),
                _ => {}
            }
            for message in rig.pipeline.bus().unwrap().iter() {
                assert!(message.type_() != gst::MessageType::Error, "{message:?}");
            }
            memory.extend((frame % 500 == 0).then(resident_memory));
        }
        assert_flat(&memory);
    }
}

#[test]
fn a_4k_stream_has_flat_memory_which_is_released_on_stop() {
    let frames = if soaking() { 5400 } else { 32 };
    init();
    let before = resident_memory();
    let rig = Rig::launch(
        "videotestsrc num-buffers=1 ! video/x-raw,format=NV12,width=3840,height=2160 ! imagefreeze \
         ! smilestyle name=e render::width=512 render::height=512 ! n.sink \
         videotestsrc pattern=gamut ! e.render videotestsrc pattern=gamut ! n.proposal nonnegsynth name=n",
    );
    rig.out.set_max_buffers(1);
    rig.start();
    let memory: Vec<_> = (0..frames)
        .map(|_| {
            assert_eq!(rig.pull().info.width(), 3840);
            resident_memory()
        })
        .collect();
    assert_flat(&memory);
    // The elements live on, but not the appsink, whose last frame would keep a whole pool alive.
    let _stopped = ["e", "n"].map(|name| rig.element(name));
    drop(rig);
    if is_alone() {
        println!("{before} kB before the stream, {} kB after it", resident_memory());
        below!(resident_memory().saturating_sub(before), (memory[frames - 1] - before) / 2);
    }
}

#[test]
fn each_start_after_a_stop_gives_the_same_frames() {
    let rig = Rig::launch(
        "videotestsrc pattern=circular ! e.sink videotestsrc pattern=ball background-color=0 ! video/x-raw,format=RGBA ! e.render \
         videotestsrc pattern=pinwheel ! n.proposal smilestyle name=e ! nonnegsynth name=n",
    );
    rig.out.set_max_buffers(1);
    let (mut first, mut memory) = (None, Vec::new());
    for _ in 0..if soaking() { 500 } else { 15 } {
        rig.start();
        rig.pull();
        let second = rig.pull().bytes(0);
        assert!(*first.get_or_insert(second.clone()) == second);
        rig.pipeline.set_state(gst::State::Null).unwrap();
        memory.push(resident_memory());
    }
    assert_flat(&memory);
}

#[test]
fn seeks_and_loops_of_every_kind_keep_h264_clips_in_step() {
    use gst::SeekFlags as Flags;
    let mut rng = StdRng::seed_from_u64(12);
    for (side_frames, extension) in [(8, "mp4"), (45, "mkv"), (50, "mp4"), (120, "mkv")] {
        let (player, mut memory) = (Player::new(50, side_frames, extension).start(), Vec::new());
        for _ in 0..if soaking() { 1000 } else { 20 } {
            // GStreamer 1.22 cannot loop a single frame of Matroska, and one clip's last is 44.
            let start = rng.random_range(0..44);
            let (stop, key_frame) = (rng.random_range(start + 2..=50), start / 25 * 25);
            let (count, key_unit) = (rng.random_range(0..6), Flags::KEY_UNIT | Flags::SNAP_BEFORE);
            match rng.random_range(0..6) {
                0 => {
                    player.seek(1.0, Flags::FLUSH | key_unit, start, None);
                    player.expect((key_frame..).take(count));
                }
                1 => {
                    player.seek(-1.0, Flags::FLUSH | Flags::ACCURATE, start, Some(stop));
                    // matroskademux may lose a seek that comes while it reads backwards, and end
                    // the stream instead. So it is left to finish first.
                    let count = if extension == "mkv" { usize::MAX } else { count };
                    player.expect((start..stop).rev().take(count));
                }
                2 => player.play_loop(Flags::ACCURATE, start, Some(stop), start..stop),
                3 => player.play_loop(key_unit, start, Some(stop), key_frame..stop),
                4 if soaking() => {
                    // As when scrubbing, each seek overtakes the one before.
                    player.rig.pipeline.set_state(gst::State::Paused).unwrap();
                    for target in [49, 24, stop - 1, start] {
                        player.seek_at_once(1.0, Flags::FLUSH | key_unit, target, None);
                    }
                    player.rig.settle();
                    player.rig.start();
                    player.rig.settle();
                    player.expect((key_frame..).take(count));
                }
                _ => {
                    player.seek(
                        rng.random_range(0.5..4.0),
                        Flags::FLUSH | Flags::ACCURATE,
                        start,
                        None,
                    );
                    player.expect((start..).take(count));
                }
            }
            // Nothing else reads these messages, which would pile up.
            player.rig.pipeline.bus().unwrap().iter().for_each(drop);
            memory.push(resident_memory());
        }
        assert_flat(&memory);
    }
}
