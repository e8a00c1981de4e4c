//! Which side frame goes with which frame of `sink`, and what comes out with it.

use gst::ClockTime;

use crate::support::*;

/// A display that shows the proposal as it is, so the output says which side frame was paired.
pub const SHOW: &str = "nonnegsynth alpha=0 method=clip";

pub fn numbered(numbers: impl IntoIterator<Item = u8>) -> Clip {
    Clip::new(
        &numbers
            .into_iter()
            .map(|number| Image::flat((4, 4), [f32::from(number) / 255.0; 3]))
            .collect::<Vec<_>>(),
    )
}

pub fn numbers(clip: &Clip) -> Vec<u8> {
    (0..clip.buffers.len()).map(|index| clip.bytes(index)[0]).collect()
}

fn paired(camera: &Clip, side: &Clip) -> Vec<u8> {
    numbers(&play(SHOW, &[("sink", camera), ("proposal", side)]))
}

fn ms(milliseconds: u64) -> ClockTime {
    ClockTime::from_mseconds(milliseconds)
}

#[test]
fn slower_and_faster_side_inputs_are_paired_by_running_time() {
    let every =
        |period: u64| numbered(1..=20).timed(|index| (ms(period * index), Some(ms(period))));
    assert_eq!(paired(&numbered([0; 6]), &every(100)), [1, 1, 1, 2, 2, 3]);
    assert_eq!(paired(&numbered([0; 6]), &every(15)), [1, 3, 6, 9, 11, 14]);
}

#[test]
fn timestamps_rounded_to_the_millisecond_pair_one_for_one() {
    let exact = |index: u64| {
        (
            ClockTime::from_nseconds(index * 1_001_000_000 / 30),
            Some(ClockTime::from_nseconds(33_366_667)),
        )
    };
    let rounded = |index: u64| (ms((exact(index).0.useconds() + 500) / 1000), Some(ms(33)));
    let wanted: Vec<u8> = (1..=90).collect();
    assert_eq!(paired(&numbered([0; 90]).timed(exact), &numbered(1..=90).timed(rounded)), wanted);
    assert_eq!(paired(&numbered([0; 90]).timed(rounded), &numbered(1..=90).timed(exact)), wanted);
}

#[test]
fn a_variable_rate_keeps_its_timestamps_and_a_frame_without_duration_holds_until_the_next() {
    let camera = numbered([0; 5]).timed(|index| (ms([0, 10, 70, 75, 200][index as usize]), None));
    let side = numbered(1..=3).timed(|index| (ms([0, 72, 200][index as usize]), None));
    let out = play(SHOW, &[("sink", &camera), ("proposal", &side)]);
    assert_eq!(numbers(&out), [1, 1, 1, 2, 3]);
    assert!(
        out.buffers
            .iter()
            .zip(&camera.buffers)
            .all(|(a, b)| (a.pts(), a.duration()) == (b.pts(), b.duration()))
    );
}

#[test]
fn a_still_holds_for_ever_with_or_without_a_duration() {
    assert_eq!(paired(&numbered([0; 50]), &numbered([9])), [9; 50]);
    assert_eq!(paired(&numbered([0; 50]), &numbered([9]).into_still()), [9; 50]);
}

#[test]
fn a_frame_holds_until_the_next_and_nothing_shows_before_the_first_or_after_the_last() {
    let side = numbered(1..=3).timed(|index| ([1, 2, 5][index as usize] * FRAME, Some(FRAME)));
    assert_eq!(paired(&numbered([0; 8]), &side), [0, 1, 2, 2, 2, 3, 0, 0]);
}

#[test]
fn a_mask_with_no_frame_means_no_overlay_and_a_style_keeps_its_last_look() {
    let (camera, render) = (numbered([5; 3]), numbered([200]).into_still());
    let out = play(
        "smilestyle strength=0",
        &[("sink", &camera), ("render", &render), ("mask", &numbered([255; 2]))],
    );
    assert_eq!(numbers(&out), [200, 200, 5]);

    let camera = Clip::new(&vec![Image::photo("coffee", SIZE); 3]);
    let out = play(
        "smilestyle method=lct-mk",
        &[("sink", &camera), ("style", &Clip::new(&[Image::photo("launch", SIZE)]))],
    );
    assert!(out.bytes(2) == out.bytes(0) && out.bytes(2) != camera.bytes(2));
}

#[test]
fn nothing_linked_is_passthrough() {
    let camera = Clip::new(&[Image::photo("cat", SIZE)]);
    let memory = |clip: &Clip| clip.buffers[0].peek_memory(0).as_ptr();
    let (out, stats) = play_with_stats("smilestyle", &[("sink", &camera)]);
    assert_eq!(memory(&out), memory(&camera));
    assert_eq!(stats[0].get("overlays"), Ok(0_u32));
}

#[test]
fn a_side_input_that_decodebin_links_late_is_awaited_and_keeps_its_place() {
    // The element's patience is not for the first loading of a decoder on a slow machine.
    Image::photo("cat", SIZE);
    let rig = Rig::launch(&format!(
        "appsrc name=sink format=time ! e.sink filesrc name=file ! identity sleep-time=20000 ! decodebin ! e.proposal \
    {SHOW} name=e proposal::width=2"
    ));
    rig.set("file", "location", in_project("samples/cat.jpg"));
    rig.start();
    rig.push("sink", &numbered([0; 3]));
    rig.end("sink");
    let out = rig.finish().unwrap();
    let shown = numbers(&out);
    assert!(shown[0] > 0 && shown == [shown[0]; 3], "{shown:?}");
    assert_eq!(out.last().at(2, 0), [0.0; 3]);
}

#[test]
fn flags_metas_tags_and_hdr_metadata_come_out_as_they_went_in() {
    use gst_video::{VideoCaptionMeta, VideoRegionOfInterestMeta, VideoTimeCodeMeta};
    let mut camera = numbered([5]);
    let code = gst_video::ValidVideoTimeCode::new(
        (25, 1).into(),
        None,
        gst_video::VideoTimeCodeFlags::empty(),
        10,
        0,
        1,
        2,
        0,
    )
    .unwrap();
    let buffer = camera.buffers[0].make_mut();
    buffer.set_flags(gst::BufferFlags::MARKER);
    buffer.set_offset(77);
    VideoTimeCodeMeta::add(buffer, &code);
    VideoCaptionMeta::add(buffer, gst_video::VideoCaptionType::Cea708Raw, &[0xfc, 1, 2]);
    VideoRegionOfInterestMeta::add(buffer, "face", (0, 1, 2, 3));
    let mut caps = camera.info.to_caps().unwrap();
    caps.make_mut().set("content-light-level", "1000:400");

    for (element, pad) in [("smilestyle", "render"), ("nonnegsynth", "proposal")] {
        let rig = Rig::launch(&format!(
            "appsrc name=sink format=time ! taginject tags=title=main ! e.sink \
             videotestsrc num-buffers=1 ! taginject tags=title=side ! e.{pad} {element} name=e"
        ));
        rig.start();
        rig.source("sink")
            .push_sample(&gst::Sample::builder().buffer(&camera.buffers[0]).caps(&caps).build())
            .unwrap();
        let out = rig.pull().buffers.remove(0);
        assert!(out.flags().contains(gst::BufferFlags::MARKER) && out.offset() == 77);
        assert_eq!(out.meta::<VideoTimeCodeMeta>().unwrap().tc(), code);
        assert_eq!(out.meta::<VideoCaptionMeta>().unwrap().data(), [0xfc, 1, 2]);
        assert_eq!(out.meta::<VideoRegionOfInterestMeta>().unwrap().rect(), (0, 1, 2, 3));
        let pad = rig.out.static_pad("sink").unwrap();
        assert_eq!(pad.current_caps().unwrap(), caps);
        assert_eq!(
            pad.sticky_event::<gst::event::Tag>(0)
                .unwrap()
                .tag()
                .get::<gst::tags::Title>()
                .unwrap()
                .get(),
            "main"
        );
    }
}

#[test]
fn caps_can_change_on_every_pad_while_playing() {
    let rig = Rig::around(SHOW, &["sink", "proposal"]);
    rig.start();
    for (index, (size, format)) in
        (0..).zip([((8, 6), Format::Rgb), ((33, 17), Format::Nv12), ((4, 4), Format::V210)])
    {
        let level = 0.2 + 0.3 * index as f32;
        let frame = |size, level| {
            Clip::in_format(&[Image::flat(size, [level; 3])], format)
                .timed(|_| (index * FRAME, Some(FRAME)))
        };
        rig.push("proposal", &frame((size.1, size.0), level));
        rig.push("sink", &frame(size, 0.0));
        let out = rig.pull();
        assert_eq!(out.info.format(), format);
        below!(out.last().worst(&Image::flat(size, [level; 3]), everywhere), 2.5);
    }
}

#[test]
fn properties_follow_a_control_source() {
    use gst_controller::prelude::*;
    let rig = Rig::around("nonnegsynth light=encoded", &["sink"]);
    let fade = gst_controller::InterpolationControlSource::new();
    fade.set_mode(gst_controller::InterpolationMode::Linear);
    assert!(fade.set(ClockTime::ZERO, 0.0) && fade.set(4 * FRAME, 1.0));
    let element = rig.element("e");
    element
        .add_control_binding(&gst_controller::DirectControlBinding::new_absolute(
            &element, "alpha", &fade,
        ))
        .unwrap();
    rig.start();
    rig.push("sink", &numbered([200; 5]));
    rig.end("sink");
    assert_eq!(numbers(&rig.finish().unwrap()), [0, 50, 100, 150, 200]);
}

#[test]
fn a_gap_event_hides_a_side_input_and_frames_without_timestamps_pair_one_for_one() {
    let rig = Rig::around(SHOW, &["sink", "proposal"]);
    let source = rig.element("proposal").static_pad("src").unwrap();
    source.add_probe(gst::PadProbeType::BUFFER, |pad, probed| {
        if probed.buffer().unwrap().pts() == Some(4 * FRAME) {
            pad.push_event(gst::event::Gap::builder(2 * FRAME).duration(FRAME).build());
        }
        gst::PadProbeReturn::Ok
    });
    rig.start();
    rig.push("proposal", &numbered(1..=2).timed(|index| (4 * index * FRAME, Some(FRAME))));
    rig.push("sink", &numbered([0; 6]));
    ["sink", "proposal"].iter().for_each(|pad| rig.end(pad));
    assert_eq!(numbers(&rig.finish().unwrap()), [1, 1, 0, 0, 2, 0]);

    let mut untimed = numbered(1..=4);
    untimed.buffers.iter_mut().for_each(|buffer| buffer.make_mut().set_pts(None));
    assert_eq!(paired(&numbered([0; 6]), &untimed), [1, 2, 3, 4, 0, 0]);
}

#[test]
fn each_field_is_paired_at_its_own_time() {
    let side = numbered(1..=4).timed(|index| (index * FRAME / 2, Some(FRAME / 2)));
    for (order, rows) in [("top-field-first", [3, 4]), ("bottom-field-first", [4, 3])] {
        let info =
            info(Format::Rgba, (4, 4), &format!(",interlace-mode=interleaved,field-order={order}"));
        let camera = Clip::with_info(&vec![Image::flat((4, 4), [0.0; 3]); 2], info);
        let out = play(SHOW, &[("sink", &camera), ("proposal", &side)]).bytes(1);
        assert_eq!([out[0], out[16]], rows, "{order}");
    }
}
