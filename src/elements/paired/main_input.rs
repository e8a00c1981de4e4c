//! The state of the main stream, from `sink` to `src`, in one run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use gst::SeekFlags;
use gst_video::VideoTransferFunction;

use super::epochs::{Landing, Seeks};
use super::job::Job;
use super::qos::Qos;
use super::time::Position;
use crate::video::Format;

#[derive(Default)]
pub struct MainInput {
    pub position: Position,
    pub format: Option<Arc<Format>>,
    pub negotiated: Option<Negotiated>,
    pub seeks: Seeks,
    pub landing: Option<Landing>,
    pub latency: Latency,
    pub qos: Qos,
    /// The frames since the last flush, and the flushes so far.
    pub frames: u64,
    pub flushes: u64,
    /// The frames that wait for the worker.
    pub backlog: VecDeque<Job>,
    /// Whether a frame has been paired, and has yet to be processed.
    pub is_processing: bool,
    /// The running time of the frame that the worker is on.
    pub oldest: i64,
    /// The flow error that the worker got, which the next chain call returns upstream.
    pub failure: Option<gst::FlowError>,
    /// When the first frame stops waiting for expected pads.
    pub link_deadline: Option<Instant>,
}

impl MainInput {
    /// The flags of the last seek, if `sink` has reached it.
    pub fn reached(&self) -> Option<SeekFlags> {
        let &(seek, flags) = self.seeks.accepted.back()?;
        (self.position.seqnum >= Some(seek)).then_some(flags)
    }

    /// Whether `sink` has landed while the seek is still going round the side inputs.
    pub fn is_seeking(&self) -> bool {
        self.seeks.senders > 0 && self.reached().is_some()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Latency {
    /// False from any change of an input until upstream has been asked again.
    pub is_known: bool,
    pub is_live: bool,
    pub sink_is_live: bool,
    /// From a frame's running time until it must go out, in nanoseconds.
    pub total: i64,
    /// The part of that in which the frame has arrived, and waits here.
    pub held: i64,
    /// The total that downstream was last told.
    pub reported: Option<i64>,
}

/// How the caps of `src` differ from those of `sink`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SrcCaps {
    Same,
    /// They name this transfer function. The frame is still changed in place.
    Transfer(VideoTransferFunction),
    /// They have alpha, and each frame is a new one, for [`super::Effect::foreground`].
    Foreground,
}

/// What `src` has agreed with downstream.
#[derive(Clone)]
pub struct Negotiated {
    pub kind: SrcCaps,
    pub format: Arc<Format>,
}
