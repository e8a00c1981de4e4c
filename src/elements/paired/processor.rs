//! The steps from a paired buffer to a changed one: map, run the effect on each field, unmap.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use gst::prelude::*;
use once_cell::sync::Lazy;
use parking_lot::Mutex;
use rayon::ThreadPool;

use super::buffers::Buffers;
use super::job::{Job, Part};
use super::{Effect, EffectError, EffectInputs, ShownFrame, Side, Stats};
use crate::maths::buffer::OutOfMemory;
use crate::video::{Format, Placement, Readable, VideoError, Writable};

pub static CORES: Lazy<usize> =
    Lazy::new(|| std::thread::available_parallelism().map_or(1, usize::from));

#[derive(Clone, Copy)]
pub struct ProcessOptions {
    pub threads: usize,
    pub premultiplied: bool,
}

pub struct Processor {
    pub effect: Box<dyn Effect>,
    /// That of the frame before.
    format: Option<Arc<Format>>,
    /// With its number of threads.
    pool: Option<(usize, Arc<ThreadPool>)>,
    buffers: Buffers,
}

fn on_pad(name: &str) -> impl Fn(VideoError) -> EffectError {
    move |error| EffectError::Video(name.into(), error)
}

impl Processor {
    pub fn new(effect: Box<dyn Effect>) -> Self {
        Self { effect, format: None, pool: None, buffers: Buffers::default() }
    }

    /// Replaces the job's buffer by the one to send. `placements` has those of each part's sides,
    /// and `foreground` is the format of a new frame to draw on.
    pub fn process(
        &mut self,
        job: &mut Job,
        placements: &[Vec<Placement>],
        foreground: Option<Arc<Format>>,
        options: ProcessOptions,
    ) -> Result<Stats, EffectError> {
        let format = &*job.format.clone();
        let old = self.format.replace(job.format.clone());
        if old.is_some_and(|old| old.info != format.info || old.space != format.space) {
            self.effect.reset();
        }
        let names: Vec<_> =
            job.parts[0].sides.iter().flatten().map(|(pad, _)| pad.name()).collect();
        let passed =
            self.effect.passthrough(&names.iter().map(|name| name.as_str()).collect::<Vec<_>>());
        if passed.is_some() {
            self.effect.interrupt();
        }
        let regions = job.buffer.iter_meta::<gst_video::VideoRegionOfInterestMeta>();
        let regions: Vec<_> =
            regions.map(|meta| (meta.roi_type().to_owned(), meta.rect().into())).collect();
        let pool = self.pool(options.threads)?;
        let Self { effect, buffers, .. } = self;
        let Job { buffer, parts, .. } = job;
        let each_part =
            |work: &mut (dyn FnMut(&EffectInputs) -> Result<Stats, EffectError> + Send)| {
                let mut run = |index: usize| {
                    let Part { field, stream_time, time: running_time, .. } = parts[index];
                    let shown = || parts[index].sides.iter().flatten();
                    let names: Vec<_> = shown().map(|(pad, _)| pad.name()).collect();
                    let mut sides = Vec::new();
                    for (((_, shown), name), &placement) in
                        shown().zip(&names).zip(&placements[index])
                    {
                        let frame = shown.as_ref().map(|(frame, _)| {
                            let pixels = Readable::map(&frame.buffer, &frame.format)?;
                            Ok(ShownFrame {
                                pixels,
                                serial: frame.serial,
                                coverage: &frame.coverage,
                            })
                        });
                        let age = shown.as_ref().map_or(0, |(_, age)| *age);
                        sides.push(Side {
                            name,
                            placement,
                            frame: frame.transpose().map_err(on_pad(name))?,
                            age,
                        });
                    }
                    let (regions, sides, premultiplied) =
                        (&regions[..], &sides[..], options.premultiplied);
                    let inputs = EffectInputs {
                        format,
                        field,
                        stream_time,
                        running_time,
                        premultiplied,
                        regions,
                        sides,
                    };
                    OutOfMemory::catch(|| pool.install(|| work(&inputs)))?
                };
                (1..parts.len()).try_fold(run(0)?, |_, index| run(index))
            };

        let Some(out_format) = foreground else {
            if let Some(stats) = passed {
                return Ok(stats);
            }
            buffers.unshare(buffer, format)?;
            let mut frame = Writable::map(buffer.make_mut(), format).map_err(on_pad("sink"))?;
            let stats =
                each_part(&mut |inputs| effect.process(&mut frame.field(inputs.field), inputs))?;
            drop(frame);
            for (kind, place) in effect.regions() {
                gst_video::VideoRegionOfInterestMeta::add(buffer.make_mut(), &kind, place.into());
            }
            return Ok(stats);
        };
        let mut out = buffers.like(buffer, out_format.info.size())?;
        let stats = {
            let mut frame = Writable::map(out.make_mut(), &out_format).map_err(on_pad("src"))?;
            pool.install(|| parts.iter().for_each(|part| frame.field(part.field).clear()));
            let camera = Readable::map(buffer, format).map_err(on_pad("sink"))?;
            let mut draw = |inputs: &EffectInputs| {
                effect.foreground(
                    &camera.field(inputs.field),
                    &mut frame.field(inputs.field),
                    inputs,
                )
            };
            passed.map_or_else(|| each_part(&mut draw), Ok)?
        };
        *buffer = out;
        Ok(stats)
    }

    /// Elements that ask for every core share a pool, since more threads would only compete.
    /// One that asks for fewer has its own, so that several such can work side by side.
    fn pool(&mut self, threads: usize) -> Result<Arc<ThreadPool>, EffectError> {
        static SHARED: Mutex<BTreeMap<usize, Weak<ThreadPool>>> = Mutex::new(BTreeMap::new());
        if let Some((_, pool)) = self.pool.as_ref().filter(|(count, _)| *count == threads) {
            return Ok(pool.clone());
        }
        let mut shared = SHARED.lock();
        let pool = match shared.get(&threads).and_then(Weak::upgrade) {
            Some(pool) => pool,
            None => (rayon::ThreadPoolBuilder::new().num_threads(threads))
                .thread_name(|index| format!("arsynth-{index}"))
                .build()
                .map_err(|error| {
                    EffectError::Settings(format!("cannot start n-threads={threads}: {error}"))
                })?
                .into(),
        };
        if threads >= *CORES {
            shared.insert(threads, Arc::downgrade(&pool));
        }
        Ok(self.pool.insert((threads, pool)).1.clone())
    }
}
