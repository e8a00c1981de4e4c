//! Drops the frames that downstream would get too late, by the rule of `GstBaseTransform`.

use gst::prelude::*;

use super::time::nanoseconds;

#[derive(Default)]
pub struct Qos {
    /// The running time up to which frames are too late, and the proportion that came with it.
    report: Option<(i64, f64)>,
    processed: u64,
    dropped: u64,
    /// Whether the frame before was dropped.
    has_dropped: bool,
}

pub enum Verdict {
    Process { after_drop: bool },
    Drop(Lateness),
}

pub struct Lateness {
    jitter: i64,
    proportion: f64,
    counts: [u64; 2],
}

impl Qos {
    pub fn note(&mut self, event: &gst::event::Qos) {
        let (_, proportion, jitter, time) = event.get();
        self.report = time.map(|time| (nanoseconds(*time).saturating_add(jitter), proportion));
    }

    /// `time` is the frame's running time, or `None` if it must not be dropped.
    pub fn judge(&mut self, time: Option<i64>) -> Verdict {
        let late = self.report.zip(time).filter(|&((earliest, _), time)| time <= earliest);
        let after_drop = std::mem::replace(&mut self.has_dropped, late.is_some());
        let Some(((earliest, proportion), time)) = late else {
            self.processed += 1;
            return Verdict::Process { after_drop };
        };
        self.dropped += 1;
        let counts = [self.processed, self.dropped];
        Verdict::Drop(Lateness { jitter: earliest.saturating_sub(time), proportion, counts })
    }
}

impl Lateness {
    /// `times` are the frame's running time, stream time, timestamp and duration.
    pub fn message(
        &self,
        element: &impl IsA<gst::Object>,
        live: bool,
        times: [Option<gst::ClockTime>; 4],
    ) -> gst::Message {
        let [processed, dropped] = self.counts.map(gst::format::Buffers::from_u64);
        gst::message::Qos::builder(live)
            .running_time(times[0])
            .stream_time(times[1])
            .timestamp(times[2])
            .duration(times[3])
            .values(self.jitter, self.proportion, 1_000_000)
            .stats(processed, dropped)
            .src(element)
            .build()
    }
}
