//! Seeks and flushes, with every kind of side input.

use gst::{SeekFlags, SeekType};

use crate::support::*;

const SMALL: &str = "video/x-raw,format=RGBA,width=64,height=48,framerate=25/1";

fn rig(side: &str) -> Rig {
    let rig = Rig::launch(&format!(
        "videotestsrc pattern=black ! {SMALL} ! e.sink {side} ! e.proposal nonnegsynth name=e alpha=0 method=clip"
    ));
    rig.out.set_max_buffers(1);
    rig
}

fn seek(rig: &Rig, rate: f64, flags: SeekFlags, frames: std::ops::Range<u64>) {
    rig.settle();
    rig.pipeline
        .seek(
            rate,
            flags | SeekFlags::ACCURATE,
            SeekType::Set,
            frames.start * FRAME,
            SeekType::Set,
            frames.end * FRAME,
        )
        .unwrap();
    rig.settle();
}

#[test]
fn a_side_stream_follows_seeks_in_both_directions() {
    // Each frame of this source differs from its neighbours, and depends on its time alone.
    let moving = format!("videotestsrc horizontal-speed=3 ! {SMALL}");
    let reference = Rig::launch(&moving.replace("videotestsrc", "videotestsrc num-buffers=40"))
        .finish()
        .unwrap();
    let rig = rig(&moving);
    rig.start();
    rig.pull();
    for start in [30, 4, 17, 0] {
        seek(&rig, 1.0, SeekFlags::FLUSH, start..40);
        for index in start..start + 3 {
            let out = rig.pull();
            assert_eq!(out.buffers[0].pts(), Some(index * FRAME));
            assert_eq!(
                out.last().worst(&reference.image(index as usize), |_, y| y < 24),
                0.0,
                "frame {index}"
            );
        }
    }
    seek(&rig, -1.0, SeekFlags::FLUSH, 10..20);
    let times: Vec<_> = (0..5).map(|_| rig.pull().buffers[0].pts()).collect();
    assert!(times.is_sorted_by(|a, b| a > b), "{times:?}");
}

#[test]
fn a_still_holds_across_seeks_even_after_the_end() {
    let rig = rig("filesrc name=file ! jpegdec");
    rig.set("file", "location", in_project("samples/cat.jpg"));
    rig.start();
    let first = rig.pull().bytes(0);
    assert!(first.chunks(4).any(|pixel| pixel[0] > 100));
    for start in [500, 3, 90] {
        seek(&rig, 1.0, SeekFlags::FLUSH, start..start + 2);
        assert!(rig.pull().bytes(0) == first && rig.pull().bytes(0) == first);
        rig.wait().unwrap();
    }
}

#[test]
fn a_side_input_that_cannot_seek_does_not_stop_the_stream() {
    let rig = rig("appsrc name=side format=time");
    rig.start();
    rig.push("side", &Clip::new(&vec![Image::flat((4, 4), [1.0; 3]); 30]));
    rig.end("side");
    rig.pull();
    seek(&rig, 1.0, SeekFlags::FLUSH, 100..140);
    for index in 100..140 {
        assert_eq!(rig.pull().buffers[0].pts(), Some(index * FRAME));
    }
}

fn assert_white(rig: &Rig, frames: impl Iterator<Item = u64>) {
    for index in frames {
        let out = rig.pull();
        assert_eq!((out.buffers[0].pts(), out.bytes(0)[0]), (Some(index * FRAME), 255));
    }
}

const LOOPS: [SeekFlags; 3] = [SeekFlags::FLUSH, SeekFlags::empty(), SeekFlags::empty()];

#[test]
fn segments_loop_without_a_flush_and_keep_their_overlay() {
    let rig = rig(&format!("videotestsrc pattern=white ! {SMALL}"));
    rig.start();
    rig.pull();
    for flags in LOOPS {
        seek(&rig, 1.0, flags | SeekFlags::SEGMENT, 5..8);
        assert_white(&rig, 5..8);
        let bus = rig.pipeline.bus().unwrap();
        assert!(bus.timed_pop_filtered(PATIENCE, &[gst::MessageType::SegmentDone]).is_some());
    }
}

#[test]
fn a_loop_keeps_a_slow_overlay_when_the_sources_run_ahead() {
    let rig = Rig::launch(&format!(
        "videotestsrc pattern=black ! {SMALL} ! queue ! e.sink \
         videotestsrc pattern=white ! {SMALL} ! queue ! identity sleep-time=5000 ! e.proposal \
         nonnegsynth name=e alpha=0 method=clip"
    ));
    rig.out.set_max_buffers(1);
    rig.start();
    rig.pull();
    let (sender, ends) = std::sync::mpsc::channel();
    for source in rig.pipeline.iterate_sources().into_iter().flatten() {
        let sender = sender.clone();
        source.src_pads()[0].add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, probed| {
            if probed.event().is_some_and(|event| event.type_() == gst::EventType::SegmentDone) {
                sender.send(()).unwrap();
            }
            gst::PadProbeReturn::Ok
        });
    }
    // Every seek is sent before the first segment has come out.
    for flags in LOOPS {
        seek(&rig, 1.0, flags | SeekFlags::SEGMENT, 5..10);
        (0..2).for_each(|_| ends.recv_timeout(PATIENCE.into()).unwrap());
    }
    assert_white(&rig, (5..10).cycle().take(15));
}

#[test]
fn a_seek_drops_the_history() {
    let rig = Rig::launch(&format!(
        "videotestsrc pattern=circular horizontal-speed=1 ! {SMALL} ! e.sink videotestsrc pattern=gamut ! {SMALL} ! e.render \
         smilestyle name=e method=wct model=vgg-1 alpha-f=0.6 region=frame"
    ));
    rig.out.set_max_buffers(1);
    rig.start();
    let first = rig.pull().bytes(0);
    (0..4).for_each(|_| drop(rig.pull()));
    seek(&rig, 1.0, SeekFlags::FLUSH, 0..9);
    assert!(rig.pull().bytes(0) == first);
}

#[test]
fn a_side_input_that_starts_during_a_flush_is_not_stopped_by_it() {
    let rig = Rig::around("nonnegsynth alpha=0 method=clip", &["proposal"]);
    // A bare pad, which has no thread of its own for the flush to stop.
    let camera = gst::Pad::new(gst::PadDirection::Src);
    camera.set_active(true).unwrap();
    camera.link(&rig.element("e").static_pad("sink").unwrap()).unwrap();
    rig.start();
    let [black, white] =
        [0.0, 1.0].map(|level| Clip::new(&vec![Image::flat((4, 4), [level; 3]); 3]));
    assert!(camera.push_event(gst::event::FlushStart::new()));
    rig.push("proposal", &white);
    // Long enough for its caps and segment to meet the flush.
    std::thread::sleep(std::time::Duration::from_millis(100));
    for event in [
        gst::event::FlushStop::new(true),
        gst::event::StreamStart::new("camera"),
        gst::event::Caps::new(&black.info.to_caps().unwrap()),
        gst::event::Segment::new(&gst::FormattedSegment::<gst::ClockTime>::new()),
    ] {
        assert!(camera.push_event(event));
    }
    for (index, buffer) in (0..).zip(black.buffers) {
        camera.push(buffer).unwrap();
        assert_white(&rig, index..index + 1);
    }
}
