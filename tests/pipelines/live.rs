//! A live camera is never stalled, whatever its side inputs do, and loses only frames that are late.

use std::sync::mpsc;

use gst::ClockTime;

use crate::pairing::{self, numbered, numbers};
use crate::support::*;

const CAMERA: &str = "videotestsrc name=camera is-live=true pattern=black ! video/x-raw,format=RGBA,width=32,height=32,framerate=50/1";
const SHOW: &str = "nonnegsynth name=e alpha=0 method=clip";

/// Pulls frames, and checks that none is missing. Returns whether each showed anything.
fn watch(rig: &Rig, count: usize) -> Vec<bool> {
    let frames: Vec<_> = (0..count).map(|_| rig.pull()).collect();
    assert!(
        frames
            .windows(2)
            .all(|pair| pair[1].buffers[0].offset() == pair[0].buffers[0].offset() + 1)
    );
    frames.iter().map(|frame| frame.bytes(0)[0] > 0).collect()
}

fn until_shown_is(rig: &Rig, wanted: bool) {
    assert!((0..2000).any(|_| watch(rig, 1) == [wanted]));
}

fn white() -> Clip {
    Clip::new(&[Image::flat((4, 4), [1.0; 3])])
}

#[test]
fn a_side_input_that_never_starts_does_not_stall_the_camera() {
    for liveness in ["is-live=true", ""] {
        let rig = Rig::launch(&format!(
            "{CAMERA} ! e.sink appsrc format=time {liveness} ! e.proposal {SHOW}"
        ));
        rig.start();
        assert_eq!(watch(&rig, 10), [false; 10]);
    }
}

#[test]
fn a_stalled_side_frame_stands_in_for_max_hold_and_no_longer() {
    let rig = Rig::launch(&format!(
        "{CAMERA} ! e.sink appsrc name=side format=time is-live=true ! e.proposal {SHOW} max-hold=200000000"
    ));
    // The full appsink holds the stream back until the side frame is there.
    rig.out.set_max_buffers(1);
    let (_, arrived) =
        first_buffer(&rig.element("e").static_pad("proposal").unwrap(), gst::PadProbeType::BUFFER);
    rig.start();
    let start = rig.pull().buffers[0].pts().unwrap() + ClockTime::SECOND;
    rig.push("side", &white().timed(|_| (start, Some(ClockTime::from_mseconds(20)))));
    arrived.recv().unwrap();
    let shown = watch(&rig, 80).into_iter().filter(|&shown| shown).count();
    assert!((10..=12).contains(&shown), "{shown}");
}

#[test]
fn pads_can_be_added_and_released_while_playing() {
    let rig = Rig::launch(&format!("{CAMERA} ! {SHOW}"));
    rig.start();
    for source in [
        "videotestsrc pattern=white is-live=true",
        "videotestsrc pattern=white num-buffers=1 ! video/x-raw,framerate=0/1 ! identity",
    ] {
        watch(&rig, 3);
        let (bin, pad) = (
            gst::parse::bin_from_description(source, true).unwrap(),
            rig.element("e").request_pad_simple("proposal").unwrap(),
        );
        rig.pipeline.add(&bin).unwrap();
        bin.static_pad("src").unwrap().link(&pad).unwrap();
        bin.sync_state_with_parent().unwrap();
        until_shown_is(&rig, true);
        bin.set_state(gst::State::Null).unwrap();
        rig.element("e").release_request_pad(&pad);
        rig.pipeline.remove(&bin).unwrap();
        until_shown_is(&rig, false);
    }
}

#[test]
fn an_overlay_from_a_file_survives_a_pause_and_a_caps_change_of_the_camera() {
    let rig = Rig::launch(&format!(
        "videotestsrc name=camera is-live=true pattern=black ! capsfilter name=size caps-change-mode=delayed caps=video/x-raw,format=RGBA,width=32,height=32 ! e.sink \
         videotestsrc pattern=white ! video/x-raw,framerate=10/1 ! e.proposal {SHOW}"
    ));
    rig.start();
    until_shown_is(&rig, true);
    // Paused while it waits for the clock, the camera would itself drop a frame.
    let camera = rig.element("camera").static_pad("src").unwrap();
    let (block, blocked) =
        first_buffer(&camera, gst::PadProbeType::BLOCK | gst::PadProbeType::BUFFER);
    blocked.recv().unwrap();
    rig.pipeline.set_state(gst::State::Paused).unwrap();
    rig.start();
    camera.remove_probe(block);
    watch(&rig, 10);
    rig.set(
        "size",
        "caps",
        "video/x-raw,format=RGBA,width=48,height=20".parse::<gst::Caps>().unwrap(),
    );
    assert!((0..500).any(|_| rig.pull().info.width() == 48));
    until_shown_is(&rig, true);
}

#[test]
fn latency_is_that_of_the_camera_plus_the_wait_for_side_frames() {
    let rig = Rig::launch(&format!("{CAMERA} ! queue ! {SHOW} latency=30000000"));
    rig.start();
    rig.pull();
    let mut query = gst::query::Latency::new();
    assert!(rig.element("e").static_pad("src").unwrap().query(&mut query));
    assert_eq!((query.result().0, query.result().1), (true, ClockTime::from_mseconds(50)));
}

#[test]
fn qos_reaches_the_camera() {
    let rig = Rig::launch(&format!("{CAMERA} ! {SHOW}"));
    let (sender, received) = mpsc::channel();
    rig.element("camera").static_pad("src").unwrap().add_probe(
        gst::PadProbeType::EVENT_UPSTREAM,
        move |_, probed| {
            let _ = sender.send(probed.event().map(|event| event.type_()));
            gst::PadProbeReturn::Ok
        },
    );
    rig.start();
    rig.pull();
    rig.out.static_pad("sink").unwrap().push_event(gst::event::Qos::new(
        gst::QOSType::Underflow,
        2.0,
        1000,
        ClockTime::ZERO,
    ));
    assert!(received.try_iter().any(|kind| kind == Some(gst::EventType::Qos)));
}

#[test]
fn a_lost_side_frame_is_stood_in_for_and_one_without_duration_is_not_waited_after() {
    // A frame that waited for its side frame would take an hour.
    let launch = || {
        let rig =
            Rig::around(&format!("{} latency=3600000000000", pairing::SHOW), &["sink", "proposal"]);
        ["sink", "proposal"].iter().for_each(|pad| rig.set(pad, "is-live", true));
        rig.start();
        rig
    };
    let pulled =
        |rig: &Rig, count| (0..count).flat_map(|_| numbers(&rig.pull())).collect::<Vec<_>>();
    let rig = launch();
    rig.push(
        "proposal",
        &numbered(1..=3).timed(|index| ([0, 2, 8][index as usize] * FRAME, Some(FRAME))),
    );
    rig.push("sink", &numbered([0; 9]));
    assert_eq!(pulled(&rig, 9), [1, 1, 2, 2, 2, 2, 0, 0, 3]);

    let rig = launch();
    rig.push("proposal", &numbered([7]).into_still());
    rig.push("sink", &numbered([0; 9]));
    assert_eq!(pulled(&rig, 9), [7; 9]);
}

#[test]
fn frames_that_downstream_reports_as_late_are_dropped_unless_qos_is_off() {
    for (qos, kept) in [(true, &[4, 5][..]), (false, &[1, 2, 3, 4, 5])] {
        let rig = Rig::around(&format!("smilestyle qos={qos}"), &["sink"]);
        let frames = numbered(0..=5);
        rig.start();
        rig.push("sink", &Clip { buffers: frames.buffers[..1].to_vec(), ..frames.clone() });
        rig.pull();
        let late = gst::event::Qos::new(gst::QOSType::Underflow, 2.0, 130_000_000, ClockTime::ZERO);
        rig.out.static_pad("sink").unwrap().push_event(late);
        rig.push("sink", &Clip { buffers: frames.buffers[1..].to_vec(), ..frames });
        let out: Vec<_> = kept.iter().map(|_| rig.pull()).collect();
        assert_eq!(out.iter().flat_map(numbers).collect::<Vec<_>>(), kept);
        assert_eq!(out[0].buffers[0].flags().contains(gst::BufferFlags::DISCONT), qos);
        let bus = rig.pipeline.bus().unwrap();
        assert_eq!(bus.iter_filtered(&[gst::MessageType::Qos]).count(), 5 - kept.len());
    }
}
