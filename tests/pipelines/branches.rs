//! The element shares its sources with other branches, and its threads with an application.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use crate::pairing::{SHOW, numbered, numbers};
use crate::support::*;

const WHITE: &str = "videotestsrc pattern=white";
const SMALL: &str = "video/x-raw,format=RGBA,width=8,height=8,framerate=25/1";

#[test]
fn a_tee_feeds_both_pads_with_or_without_queues() {
    for (first, second) in
        [("e.sink", "e.proposal"), ("e.proposal", "e.sink"), ("e.sink", "queue ! e.proposal")]
    {
        let rig = Rig::launch(&format!(
            "appsrc name=in format=time ! tee name=t t.src_0 ! {first} t.src_1 ! {second} {SHOW} name=e"
        ));
        rig.start();
        rig.push("in", &numbered(1..=9));
        rig.end("in");
        assert_eq!(numbers(&rig.finish().unwrap()), Vec::from_iter(1..=9));
    }
}

#[test]
fn gaps_on_sink_move_a_side_input_on_so_that_their_tee_does_not_block() {
    let queue = "queue max-size-buffers=2";
    let rig = Rig::launch(&format!(
        "appsrc name=in format=time ! tee name=t ! {queue} name=main ! e.sink t. ! {queue} ! e.proposal {SHOW} name=e"
    ));
    let main = rig.element("main").static_pad("src").unwrap();
    main.add_probe(gst::PadProbeType::BUFFER, |pad, probed| {
        let pts = probed.buffer().unwrap().pts().unwrap();
        if !(2 * FRAME..28 * FRAME).contains(&pts) {
            return gst::PadProbeReturn::Ok;
        }
        pad.push_event(gst::event::Gap::builder(pts).duration(FRAME).build());
        gst::PadProbeReturn::Drop
    });
    rig.start();
    rig.push("in", &numbered(1..=30));
    rig.end("in");
    assert_eq!(numbers(&rig.finish().unwrap()), [1, 2, 29, 30]);
}

#[test]
fn a_side_input_that_outlasts_sink_does_not_cut_its_tee_short() {
    let rig = Rig::launch(&format!(
        "{WHITE} num-buffers=3 ! {SMALL} ! {SHOW} name=e ! fakesink \
         {WHITE} num-buffers=90 ! {SMALL} ! tee name=t ! queue max-size-buffers=2 ! e.proposal t. ! queue"
    ));
    assert_eq!(rig.finish().unwrap().buffers.len(), 90);
}

#[test]
fn stream_and_group_ids_pass_through() {
    let rig =
        Rig::launch(&format!("{WHITE} name=camera ! e.sink {WHITE} ! e.proposal {SHOW} name=e"));
    rig.out.set_max_buffers(1);
    rig.start();
    rig.pull();
    let [sent, received] = [("camera", "src"), ("out", "sink")].map(|(element, pad)| {
        let pad = rig.element(element).static_pad(pad).unwrap();
        let start = pad.sticky_event::<gst::event::StreamStart>(0).unwrap();
        (start.stream_id().to_owned(), start.group_id())
    });
    assert_eq!(sent, received);
}

fn playing(element: &str) -> Rig {
    let rig = Rig::launch(&format!("{WHITE} ! {SMALL} ! {element} name=e"));
    rig.out.set_max_buffers(1);
    rig.start();
    rig.settle();
    rig
}

/// Runs `work` on a thread of its own, so that a deadlock fails the test.
fn without_deadlock(work: impl FnOnce() + Send + 'static) {
    let (sender, done) = mpsc::channel();
    std::thread::spawn(move || {
        work();
        sender.send(())
    });
    done.recv_timeout(PATIENCE.into()).unwrap();
}

#[test]
fn a_pad_added_handler_may_request_a_pad_and_seek() {
    without_deadlock(|| {
        let rig = playing("smilestyle");
        rig.element("e").connect_pad_added(|element, pad| {
            if pad.name() == "render" {
                element.request_pad_simple("mask").unwrap();
                element.seek_simple(gst::SeekFlags::FLUSH, 50 * FRAME).unwrap();
            }
        });
        rig.element("e").request_pad_simple("render").unwrap();
        for name in ["render", "mask"] {
            rig.element("e").release_request_pad(&rig.element("e").static_pad(name).unwrap());
        }
        assert_eq!(rig.pull().buffers[0].pts(), Some(50 * FRAME));
    });
}

#[test]
fn a_probe_may_release_a_pad_during_a_seek() {
    without_deadlock(|| {
        let (rig, released) = (playing("smilestyle"), Arc::new(AtomicUsize::new(0)));
        let (element, count) = (rig.element("e"), released.clone());
        for name in ["render", "mask"] {
            element.request_pad_simple(name).unwrap();
        }
        let kind = gst::PadProbeType::EVENT_FLUSH | gst::PadProbeType::EVENT_DOWNSTREAM;
        element.static_pad("src").unwrap().add_probe(kind, move |src, probed| {
            let name = match probed.event().map(|event| event.type_()) {
                Some(gst::EventType::FlushStart) => "render",
                Some(gst::EventType::FlushStop) => "mask",
                _ => return gst::PadProbeReturn::Ok,
            };
            let element = src.parent_element().unwrap();
            element.release_request_pad(&element.static_pad(name).unwrap());
            count.fetch_add(1, Ordering::Relaxed);
            gst::PadProbeReturn::Ok
        });
        rig.pipeline.seek_simple(gst::SeekFlags::FLUSH, 50 * FRAME).unwrap();
        assert_eq!(
            (rig.pull().buffers[0].pts(), released.load(Ordering::Relaxed)),
            (Some(50 * FRAME), 2)
        );
    });
}
