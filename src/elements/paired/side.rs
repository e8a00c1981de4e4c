//! A side input: what comes down its pad ends here, in its timeline.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;

use gst::ClockTime;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::CAT;
use super::imp::Paired;
use super::seek::{Follower, Landing};
use super::side_pad::SidePad;
use super::state::MainInput;
use super::time::Position;
use super::timeline::{Request, Role, Shown, Timeline};
use crate::video::Format;

#[derive(Clone)]
pub struct SideFrame {
    pub buffer: gst::Buffer,
    /// Kept with the frame, since the pad's caps may have moved on.
    pub format: Arc<Format>,
    pub serial: u64,
}

pub struct SideInput {
    pub pad: SidePad,
    pub role: Role,
    pub position: Position,
    pub timeline: Timeline<SideFrame>,
    pub follower: Follower,
    pub is_live: bool,
    /// Whether its decoder may leave out frames that repeat the one before, even at the end.
    omits_repeats: bool,
    format: Option<Arc<Format>>,
    /// Where the frames in the timeline began.
    landing: Option<Landing>,
}

/// Whether it stands for a GAP event, as the buffers of some aggregators do.
pub fn is_gap(buffer: &gst::BufferRef) -> bool {
    buffer.size() == 0 && buffer.flags().contains(gst::BufferFlags::GAP)
}

impl SideInput {
    pub fn new(pad: SidePad, role: Role) -> Self {
        let (position, follower) = Default::default();
        let timeline = Timeline::new(role);
        Self {
            pad,
            role,
            position,
            timeline,
            follower,
            is_live: false,
            omits_repeats: false,
            format: None,
            landing: None,
        }
    }

    /// Whether what it sends now answers an earlier seek than `sink` is in, the same or a later one.
    fn turn(&self, main: &MainInput) -> Ordering {
        match self.follower.follows {
            true => main.seeks.compare(self.position.seqnum, main.position.seqnum),
            false => Ordering::Equal,
        }
    }

    /// Whether no frame of `sink` will want what it sends now.
    fn is_spent(&self, main: &MainInput) -> bool {
        let turn_is_over = match self.turn(main) {
            Ordering::Less => true,
            Ordering::Equal => self.follower.follows && main.position.segment_done,
            Ordering::Greater => false,
        };
        main.position.eos || turn_is_over
    }

    /// Whether it will send nothing more for the present segment of `sink`.
    fn has_ended(&self, main: &MainInput) -> bool {
        self.position.eos
            || match self.turn(main) {
                Ordering::Less => self.follower.has_refused(main),
                Ordering::Equal => self.position.segment_done,
                Ordering::Greater => true,
            }
    }

    /// Empties the timeline if its frames answer another seek than `seqnum` does.
    fn enter_turn(&mut self, main: &MainInput, seqnum: Option<gst::Seqnum>) {
        let is_other = |landing: &mut Landing| main.seeks.compare(landing.seqnum, seqnum).is_ne();
        if self.follower.follows && self.landing.take_if(is_other).is_some() {
            gst::debug!(CAT, obj = self.pad, "dropping the frames of the last segment");
            self.timeline.clear();
        }
    }

    /// A running time of `sink` as one of this input's. After a seek they may differ.
    fn own_time(&mut self, main: &MainInput, time: i64) -> i64 {
        self.enter_turn(main, main.position.seqnum);
        let origins = self.landing.as_ref().zip(main.landing.as_ref());
        let shift = origins.and_then(|(own, main)| Some(own.origin? - main.origin?));
        time + shift.filter(|_| self.follower.follows).unwrap_or(0)
    }

    pub fn at(&mut self, main: &MainInput, request: Request) -> Poll<Shown<SideFrame>> {
        let (time, ended) = (self.own_time(main, request.time), self.has_ended(main));
        let overdue = request.overdue || self.role == Role::Camera && main.latency.sink_is_live;
        self.timeline.at(Request { time, ended, overdue, live_source: self.is_live, ..request })
    }

    /// Lets it move on to a running time of `sink`, with no frame to pair there.
    pub fn advance(&mut self, main: &MainInput, time: i64) {
        let time = self.own_time(main, time);
        self.timeline.advance(time);
    }

    fn push(&mut self, main: &MainInput, item: Item) {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        self.enter_turn(main, self.position.seqnum);
        if self.landing.is_none() {
            self.landing = Some(Landing::new(&self.position, self.pad.upcast_ref()));
            // A horizon that was set before now did not know of this landing.
            if self.follower.follows {
                self.timeline.restart();
            }
        }
        let frame = item.buffer.zip(self.format.clone()).map(|(buffer, format)| SideFrame {
            buffer,
            format,
            serial: SERIAL.fetch_add(1, Relaxed),
        });
        let span = self.position.span(item.pts, item.duration);
        self.timeline.push(frame, span, self.position.is_reversed());
    }

    fn follow(&mut self, main: &MainInput, event: &gst::Event) {
        let before = (self.position.stream.clone(), self.position.eos);
        self.position.follow(event);
        match event.view() {
            gst::EventView::StreamStart(_) if before != (self.position.stream.clone(), false) => {
                self.timeline.begin();
                self.omits_repeats = false;
            }
            gst::EventView::FlushStop(_) => {
                self.follower.note_flush(&main.seeks, event.seqnum());
                self.timeline.clear();
                self.landing = None;
            }
            gst::EventView::Eos(_) => self.timeline.finish(),
            gst::EventView::Tag(tags) => {
                // That of QuickTime Animation does, in newer releases of GStreamer.
                let codec = tags.tag().get::<gst::tags::VideoCodec>();
                self.omits_repeats |=
                    codec.is_some_and(|name| name.get().to_lowercase().contains("run-length"));
            }
            _ => {}
        }
        let has_ended = matches!(event.type_(), gst::EventType::Eos | gst::EventType::SegmentDone);
        if let Some(stop) = self.position.stop().filter(|_| has_ended && self.omits_repeats) {
            self.timeline.prolong(stop);
        }
    }
}

/// A frame, or a gap if it has no buffer.
struct Item {
    buffer: Option<gst::Buffer>,
    pts: Option<ClockTime>,
    duration: Option<ClockTime>,
}

impl Paired {
    pub(super) fn side_chain(
        &self,
        pad: &SidePad,
        buffer: gst::Buffer,
    ) -> Result<gst::FlowSuccess, gst::FlowError> {
        let (pts, duration) = (buffer.pts(), buffer.duration());
        self.queue(
            pad,
            Item { buffer: Some(buffer).filter(|buffer| !is_gap(buffer)), pts, duration },
        )
    }

    /// The item is queued before its thread waits for room, so that pairing sees all that has come.
    fn queue(&self, pad: &SidePad, item: Item) -> Result<gst::FlowSuccess, gst::FlowError> {
        gst::trace!(CAT, obj = pad, "queueing {:?} for {:?}", item.pts, item.duration);
        let (mut state, mut item) = (self.shared.lock(), Some(item));
        loop {
            let (side, main) = state.side(pad)?;
            if side.position.flushing {
                return Err(gst::FlowError::Flushing);
            }
            let is_spent = side.is_spent(main);
            let due = item.take_if(|_| is_spent || side.turn(main).is_eq());
            let has_pushed = due.map(|item| side.push(main, item)).is_some();
            if is_spent {
                gst::log!(CAT, obj = pad, "draining");
                side.timeline.drain();
            }
            let is_done = item.is_none() && !side.timeline.is_full();
            if has_pushed {
                self.shared.wake(&mut state);
            }
            if is_done {
                return Ok(gst::FlowSuccess::Ok);
            }
            self.shared.wait(&mut state, None);
        }
    }

    pub(super) fn side_event(&self, pad: &SidePad, event: gst::Event) -> bool {
        gst::debug!(CAT, obj = pad, "{event:?}");
        let format = match event.view() {
            gst::EventView::Gap(gap) => {
                let (pts, duration) = gap.get();
                return self.queue(pad, Item { buffer: None, pts: Some(pts), duration }).is_ok();
            }
            gst::EventView::Caps(caps) => match self.parse_caps(pad.upcast_ref(), caps.caps()) {
                None => return false,
                format => format,
            },
            _ => None,
        };
        self.shared.change(|state| {
            state.main.latency.is_known &= format.is_none();
            let Ok((side, main)) = state.side(pad) else { return };
            side.follow(main, &event);
            side.format = format.or(side.format.take());
        });
        true
    }

    pub(super) fn side_query(&self, pad: &SidePad, query: &mut gst::QueryRef) -> bool {
        match query.view_mut() {
            gst::QueryViewMut::Allocation(allocation) => {
                let format = allocation.get().0.and_then(|caps| Format::from_caps(caps).ok());
                let size = format.map_or(0, |format| format.info.size() as u32);
                // The frame that shows, the next one, and the one that waits for room.
                allocation.add_allocation_pool(gst::BufferPool::NONE, size, 3, 0);
                allocation.add_allocation_meta::<gst_video::VideoMeta>(None);
                true
            }
            gst::QueryViewMut::Caps(_) | gst::QueryViewMut::AcceptCaps(_) => {
                gst::Pad::query_default(pad, Some(&*self.obj()), query)
            }
            _ => false,
        }
    }

    /// A pad starts afresh each time that it is activated.
    pub(super) fn activate_side(&self, pad: &SidePad, active: bool) {
        self.shared.change(|state| {
            let Ok((side, _)) = state.side(pad) else { return };
            let follower = std::mem::take(&mut side.follower);
            *side = SideInput::new(pad.clone(), side.role);
            side.position.flushing = !active;
            if active {
                side.follower = follower;
            }
        });
    }

    /// An input that is unlinked is not awaited, until it starts a new stream.
    pub(super) fn side_unlinked(&self, pad: &SidePad) {
        gst::debug!(CAT, obj = pad, "unlinked, so no longer awaited");
        self.shared.change(|state| {
            state.main.latency.is_known = false;
            let Ok((side, _)) = state.side(pad) else { return };
            (side.position.eos, side.follower) = (true, Follower::default());
        });
    }
}
