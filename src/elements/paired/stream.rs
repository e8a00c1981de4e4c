//! The state of a running element, and the steps from a paired buffer to a changed one.

use gst::prelude::*;

use super::copies::Copies;
use super::feed::{SideFrame, Span, is_gap};
use super::pads::SidePad;
use super::{Effect, EffectError, Inputs, Side, Stats};
use crate::video::{Field, Format, Readable, VideoError, Writable};

/// What frames without timestamps or a rate are taken to last.
const USUAL_DURATION: gst::ClockTime = gst::ClockTime::from_mseconds(40);

pub struct Pairing {
    pub pad: SidePad,
    pub frame: Option<SideFrame>,
}

pub struct Stream {
    effect: Box<dyn Effect>,
    format: Option<Format>,
    /// With its number of threads.
    pool: Option<(usize, rayon::ThreadPool)>,
    copies: Copies,
    frames: u64,
}

impl Stream {
    pub fn new(effect: Box<dyn Effect>) -> Self {
        Self { effect, format: None, pool: None, copies: Copies::default(), frames: 0 }
    }

    pub fn set_format(&mut self, format: Format) {
        if self
            .format
            .as_ref()
            .is_some_and(|old| old.info != format.info || old.space != format.space)
        {
            self.effect.reset();
        }
        self.format = Some(format);
    }

    pub fn interrupt(&mut self) {
        self.effect.interrupt();
        self.frames = 0;
    }

    pub fn finish(&mut self) -> Result<(), EffectError> {
        self.effect.finish()
    }

    /// The running time and stream time of the next frame, by counting if it has no timestamp.
    pub fn times(&self, buffer: &gst::Buffer, segment: &gst::Segment) -> (Span, gst::ClockTime) {
        let rate =
            self.format.as_ref().map(|format| format.info.fps()).filter(|rate| rate.numer() > 0);
        let by_rate = rate.and_then(|rate| {
            (self.frames * gst::ClockTime::SECOND)
                .mul_div_floor(rate.denom() as u64, rate.numer() as u64)
        });
        let counted = by_rate.unwrap_or(self.frames * USUAL_DURATION);
        let span = Span::of(buffer, segment)
            .unwrap_or(Span { start: counted.nseconds() as i64, end: None });
        let stream_time = segment
            .downcast_ref::<gst::ClockTime>()
            .and_then(|segment| segment.to_stream_time(buffer.pts()));
        (span, stream_time.unwrap_or(counted))
    }

    /// Returns what the effect measured, unless the frame is a gap.
    pub fn process(
        &mut self,
        buffer: &mut gst::Buffer,
        pairings: &[Pairing],
        stream_time: gst::ClockTime,
        threads: usize,
        premultiplied: bool,
    ) -> Result<Option<Stats>, EffectError> {
        self.frames += 1;
        let names: Vec<_> = pairings.iter().map(|pairing| pairing.pad.name()).collect();
        let passed =
            self.effect.passthrough(&names.iter().map(|name| name.as_str()).collect::<Vec<_>>());
        if is_gap(buffer) || passed.is_some() {
            self.effect.interrupt();
            return Ok(passed.filter(|_| !is_gap(buffer)));
        }
        let on_sink = |error| EffectError::Video("sink".into(), error);
        let format =
            self.format.as_ref().ok_or_else(|| on_sink(VideoError::Caps("(none)".into())))?;

        let mut sides = Vec::new();
        for (Pairing { pad, frame }, name) in pairings.iter().zip(&names) {
            let mapped = frame.as_ref().map(|frame| {
                Readable::map(&frame.buffer, &frame.format).map(|mapped| (mapped, frame.serial))
            });
            let frame =
                mapped.transpose().map_err(|error| EffectError::Video(name.to_string(), error))?;
            sides.push(Side { name, placement: pad.placement(), frame });
        }
        let regions = buffer.iter_meta::<gst_video::VideoRegionOfInterestMeta>();
        let regions: Vec<_> =
            regions.map(|meta| (meta.roi_type().to_owned(), meta.rect().into())).collect();
        let fields: &[_] = if format.is_interlaced(buffer) {
            &[Field::Top, Field::Bottom]
        } else {
            &[Field::Whole]
        };
        self.copies.unshare(buffer).map_err(|_| on_sink(VideoError::Unmappable))?;
        let mut frame = Writable::map(buffer.make_mut(), format).map_err(on_sink)?;

        let pool = match self.pool.take_if(|(count, _)| *count == threads) {
            Some((_, pool)) => pool,
            None => (rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .thread_name(|index| format!("arsynth-{index}"))
                .build())
            .map_err(|error| {
                EffectError::Settings(format!("cannot start n-threads={threads}: {error}"))
            })?,
        };
        let (_, pool) = self.pool.insert((threads, pool));
        let mut stats = None;
        for &field in fields {
            let inputs = Inputs {
                format,
                field,
                stream_time,
                premultiplied,
                regions: &regions,
                sides: &sides,
            };
            let mut view = frame.view(field);
            stats = Some(pool.install(|| self.effect.process(&mut view, &inputs))?);
        }
        Ok(stats)
    }
}
