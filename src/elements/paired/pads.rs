//! The two kinds of sink pad.

use std::sync::Mutex as PropertyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use glib::translate::{IntoGlibPtr, try_from_glib};
use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::subclass::prelude::*;
use parking_lot::{Mutex, MutexGuard};

use super::feed::Feed;
use super::lock;
use super::looping::Looping;
use crate::video::Placement;

glib::wrapper! {
    /// Unlike a plain aggregator pad, it lets the aggregator go on to the side pads' `skip_buffer`.
    pub struct MainPad(ObjectSubclass<imp::MainPad>) @extends gst_base::AggregatorPad, gst::Pad, gst::Object;
}

glib::wrapper! {
    pub struct SidePad(ObjectSubclass<imp::SidePad>) @extends gst_base::AggregatorPad, gst::Pad, gst::Object;
}

impl SidePad {
    pub fn new(template: &gst::PadTemplate) -> Self {
        let pad: Self = gst::PadBuilder::from_template(template).build();
        pad.reset();
        pad.connect_linked(|pad, _| pad.imp().was_linked.store(true, Ordering::Relaxed));
        pad.connect_unlinked(|pad, _| {
            pad.element().into_iter().for_each(|element| element.imp().end_side(pad))
        });
        pad.add_probe(
            gst::PadProbeType::QUERY_UPSTREAM | gst::PadProbeType::PUSH,
            super::queries::side_latency,
        );

        // SAFETY: the pad is new, so nothing else reads or sets its chain function. The
        // aggregator's is called as GStreamer would call it, with a reference of its own.
        unsafe {
            let queue = (*pad.as_ptr().cast::<gst::ffi::GstPad>())
                .chainfunc
                .expect("aggregator pads chain");
            pad.set_chain_function(move |pad, _, buffer| {
                let element = pad.element().ok_or(gst::FlowError::Flushing)?;
                pad.feed().arrive(pad.upcast_ref(), &buffer);
                element.imp().chain_side(pad, || {
                    try_from_glib(queue(
                        pad.as_ptr().cast(),
                        element.as_ptr().cast(),
                        buffer.clone().into_glib_ptr(),
                    ))
                })
            });
        }
        pad
    }

    fn element(&self) -> Option<super::Paired> {
        self.parent().and_downcast()
    }

    pub fn feed(&self) -> MutexGuard<'_, Feed> {
        self.imp().feed.lock()
    }

    pub fn looping(&self) -> MutexGuard<'_, Looping> {
        self.imp().looping.lock()
    }

    pub fn was_ever_linked(&self) -> bool {
        self.imp().was_linked.load(Ordering::Relaxed)
    }

    pub fn placement(&self) -> Placement {
        *lock(&self.imp().placement)
    }

    pub fn set_placement(&self, placement: Placement) {
        *lock(&self.imp().placement) = placement;
    }

    /// Forgets everything that came down the pad.
    pub fn reset(&self) {
        *self.feed() = Feed::new(self.name() == "style");
        *self.looping() = Looping::default();
    }
}

mod imp {
    use super::*;

    #[derive(Default)]
    pub struct MainPad;

    #[glib::object_subclass]
    impl ObjectSubclass for MainPad {
        const NAME: &'static str = "GstArsynthMainPad";
        type Type = super::MainPad;
        type ParentType = gst_base::AggregatorPad;
    }

    impl ObjectImpl for MainPad {}
    impl GstObjectImpl for MainPad {}
    impl PadImpl for MainPad {}
    impl AggregatorPadImpl for MainPad {}

    #[derive(Default, glib::Properties)]
    #[properties(wrapper_type = super::SidePad)]
    pub struct SidePad {
        #[property(name = "xpos", get, set, type = i32, member = x, controllable, mutable_playing,
            nick = "X position", blurb = "Left edge on the frame, in pixels (not for style)")]
        #[property(name = "ypos", get, set, type = i32, member = y, controllable, mutable_playing,
            nick = "Y position", blurb = "Top edge on the frame, in pixels (not for style)")]
        #[property(name = "width", get, set, type = i32, member = width, minimum = -1, controllable, mutable_playing,
            nick = "Width", blurb = "Width on the frame, or 0 for the frame's (not for style)")]
        #[property(name = "height", get, set, type = i32, member = height, minimum = -1, controllable, mutable_playing,
            nick = "Height", blurb = "Height on the frame, or 0 for the frame's (not for style)")]
        pub(super) placement: PropertyLock<Placement>,
        pub(super) feed: Mutex<Feed>,
        pub(super) looping: Mutex<Looping>,
        pub(super) was_linked: AtomicBool,
    }

    #[glib::object_subclass]
    impl ObjectSubclass for SidePad {
        const NAME: &'static str = "GstArsynthSidePad";
        type Type = super::SidePad;
        type ParentType = gst_base::AggregatorPad;
    }

    #[glib::derived_properties]
    impl ObjectImpl for SidePad {}
    impl GstObjectImpl for SidePad {}
    impl PadImpl for SidePad {}

    impl AggregatorPadImpl for SidePad {
        fn skip_buffer(&self, _: &gst_base::Aggregator, buffer: &gst::Buffer) -> bool {
            self.feed.lock().take_if_due(buffer)
        }
    }
}
