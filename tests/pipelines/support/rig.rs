//! A pipeline that ends in an appsink.

use std::sync::mpsc;

use gst::prelude::*;
use gst_app::{AppSink, AppSrc};

use super::{Clip, init};

/// Only a hang takes this long, even under emulation.
pub const PATIENCE: gst::ClockTime = gst::ClockTime::from_seconds(120);

pub struct Rig {
    pub pipeline: gst::Pipeline,
    pub out: AppSink,
}

impl Rig {
    /// The appsink follows the end of `description`.
    pub fn launch(description: &str) -> Self {
        init();
        let description = format!(
            "{description} ! appsink name=out sync=false wait-on-eos=false enable-last-sample=false"
        );
        let pipeline: gst::Pipeline = gst::parse::launch(&description).unwrap().downcast().unwrap();
        Self { out: pipeline.by_name("out").and_downcast().unwrap(), pipeline }
    }

    /// `element`, named `e`, with an appsrc on each of `pads` that has the pad's name.
    pub fn around(element: &str, pads: &[&str]) -> Self {
        let sources: String = pads
            .iter()
            .map(|pad| format!("appsrc name={pad} format=time max-bytes=0 ! e.{pad} "))
            .collect();
        Self::launch(&format!("{sources} {element} name=e"))
    }

    /// The same, with whole clips queued.
    pub fn fed(element: &str, inputs: &[(&str, &Clip)]) -> Self {
        let rig = Self::around(element, &inputs.iter().map(|(pad, _)| *pad).collect::<Vec<_>>());
        rig.start();
        for (pad, clip) in inputs {
            rig.push(pad, clip);
            rig.end(pad);
        }
        rig
    }

    pub fn element(&self, name: &str) -> gst::Element {
        self.pipeline.by_name(name).unwrap()
    }

    pub fn set(&self, element: &str, property: &str, value: impl Into<glib::Value>) {
        self.element(element).set_property(property, value);
    }

    pub fn source(&self, name: &str) -> AppSrc {
        self.element(name).downcast().unwrap()
    }

    pub fn start(&self) {
        // A failure shows on the bus.
        let _ = self.pipeline.set_state(gst::State::Playing);
    }

    /// Waits for a change of state to end. A bin can get stuck if a seek overtakes one.
    pub fn settle(&self) {
        assert_eq!(self.pipeline.state(PATIENCE).0, Ok(gst::StateChangeSuccess::Success));
    }

    pub fn push(&self, pad: &str, clip: &Clip) {
        self.source(pad).set_caps(clip.info.to_caps().ok().as_ref());
        for buffer in &clip.buffers {
            // A failure shows on the bus.
            let _ = self.source(pad).push_buffer(buffer.clone());
        }
    }

    pub fn end(&self, pad: &str) {
        let _ = self.source(pad).end_of_stream();
    }

    /// The next frame, as a clip of one.
    pub fn pull(&self) -> Clip {
        let sample = self.out.try_pull_sample(PATIENCE).expect("a frame comes out");
        let info = gst_video::VideoInfo::from_caps(sample.caps().unwrap()).unwrap();
        Clip { info, buffers: vec![sample.buffer_owned().unwrap()] }
    }

    /// Plays to the end. Returns the element messages, or the error.
    pub fn wait(&self) -> Result<Vec<gst::Structure>, String> {
        self.start();
        let mut stats = Vec::new();
        for message in self.pipeline.bus().unwrap().iter_timed(PATIENCE) {
            match message.view() {
                gst::MessageView::Eos(_) => return Ok(stats),
                gst::MessageView::Error(error) => return Err(error.error().to_string()),
                gst::MessageView::Element(_) => {
                    stats.extend(message.structure().map(ToOwned::to_owned))
                }
                _ => {}
            }
        }
        panic!("the pipeline hangs");
    }

    /// The frames that wait in the appsink, under the caps of the last.
    pub fn drain(&self) -> Clip {
        let samples: Vec<_> =
            std::iter::from_fn(|| self.out.try_pull_sample(gst::ClockTime::ZERO)).collect();
        let info = gst_video::VideoInfo::from_caps(
            samples.last().expect("frames come out").caps().unwrap(),
        )
        .unwrap();
        Clip { info, buffers: samples.iter().filter_map(|sample| sample.buffer_owned()).collect() }
    }

    pub fn finish(&self) -> Result<Clip, String> {
        self.wait().map(|_| self.drain())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.pipeline.set_state(gst::State::Null).unwrap();
    }
}

/// Adds a probe, which signals when a buffer reaches it.
pub fn first_buffer(
    pad: &gst::Pad,
    kind: gst::PadProbeType,
) -> (gst::PadProbeId, mpsc::Receiver<()>) {
    let (sender, receiver) = mpsc::channel();
    let probe = pad.add_probe(kind, move |_, _| {
        let _ = sender.send(());
        gst::PadProbeReturn::Ok
    });
    (probe.unwrap(), receiver)
}

/// The first input is that of `sink`.
pub fn play(element: &str, inputs: &[(&str, &Clip)]) -> Clip {
    let out = Rig::fed(element, inputs).finish().unwrap();
    assert_eq!(out.buffers.len(), inputs[0].1.buffers.len(), "one frame out for each frame in");
    out
}

pub fn play_with_stats(element: &str, inputs: &[(&str, &Clip)]) -> (Clip, Vec<gst::Structure>) {
    let rig = Rig::fed(&format!("{element} post-messages=true"), inputs);
    let stats = rig.wait().unwrap();
    (rig.drain(), stats)
}

pub fn error_of(element: &str, inputs: &[(&str, &Clip)]) -> String {
    Rig::fed(element, inputs).wait().expect_err("an error is posted")
}
