//! Which frame of a side input shows when. Times are nanoseconds of running time.

use std::collections::VecDeque;
use std::task::Poll;

/// Matroska and others round timestamps to the millisecond.
pub const TIMESTAMP_TOLERANCE: i64 = 1_000_000;

/// What a side input is for, which decides how long its frames last and whether they are awaited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Each frame belongs to its time.
    Overlay,
    /// The last frame outlasts gaps, seeks and the end of its stream.
    Reference,
    /// A live `sink` takes the newest frame: it does not wait, nor take on this input's latency.
    Camera,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: i64,
    pub end: Option<i64>,
}

impl Span {
    /// The span of a frame that is kept when running time starts again.
    const ALWAYS: Self = Self { start: i64::MIN / 2, end: None };

    fn tolerance(self) -> i64 {
        self.end.map_or(TIMESTAMP_TOLERANCE, |end| TIMESTAMP_TOLERANCE.min((end - self.start) / 2))
    }

    fn has_begun(self, time: i64) -> bool {
        self.start - self.tolerance() <= time
    }

    /// Whether a frame that has begun is known to show at `time`, with no word of the next.
    fn covers(self, time: i64) -> bool {
        self.end
            .map_or(self.start + TIMESTAMP_TOLERANCE >= time, |end| end - self.tolerance() > time)
    }
}

/// A frame of `sink`, or a field, that wants a side frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub time: i64,
    /// Counts the frames of `sink`, for a side input with no timestamps.
    pub frame: u64,
    /// Nothing more will be queued.
    pub ended: bool,
    /// The element runs against the clock.
    pub live: bool,
    /// The side input's source is live too, so a missing frame is a lost one.
    pub live_source: bool,
    /// There is no more time to wait.
    pub overdue: bool,
    pub max_hold: i64,
}

/// A frame, and how long before the request it began.
pub type Shown<F> = Option<(F, i64)>;

#[derive(Clone)]
struct Entry<F> {
    /// `None` is a gap.
    frame: Option<F>,
    span: Span,
    /// When it is over, if no other frame follows.
    expiry: i64,
}

enum Queued<F> {
    Timed(Entry<F>),
    Untimed(F),
}

/// Watches for a stream of one frame.
enum Length<F> {
    Empty,
    One(F, Span),
    Still(F, Span),
    Clip,
}

pub struct Timeline<F> {
    role: Role,
    /// The latest entry that has begun.
    current: Option<Entry<F>>,
    /// The frame of `sink` that `current` was taken for, if it has no timestamp.
    taken_for: Option<u64>,
    queue: VecDeque<Queued<F>>,
    /// The span and the expiry of the entry pushed last.
    last: Option<(Span, i64)>,
    length: Length<F>,
    /// No time before this will be asked for.
    horizon: Option<i64>,
}

impl<F: Clone> Timeline<F> {
    pub fn new(role: Role) -> Self {
        let (queue, length) = (VecDeque::new(), Length::Empty);
        Self { role, current: None, taken_for: None, queue, last: None, length, horizon: None }
    }

    /// Queues a frame, or a gap for `None`.
    pub fn push(&mut self, frame: Option<F>, span: Option<Span>, reversed: bool) {
        if let Some(frame) = &frame {
            self.length = match self.length {
                Length::Empty | Length::Still(..) => {
                    Length::One(frame.clone(), span.unwrap_or(Span::ALWAYS))
                }
                _ => Length::Clip,
            };
        } else if matches!(self.length, Length::One(..)) {
            self.length = Length::Clip;
        }
        match span {
            Some(span) => {
                let (span, expiry) = *self.last.insert(self.after_last(span, reversed));
                // A camera's frames all come late by its latency, and still last their time.
                let lateness = self.horizon.filter(|_| self.role == Role::Camera);
                let expiry = expiry + lateness.map_or(0, |horizon| (horizon - span.start).max(0));
                self.queue.push_back(Queued::Timed(Entry { frame, span, expiry }));
            }
            None => self.queue.extend(frame.map(Queued::Untimed)),
        }
        self.horizon.into_iter().for_each(|horizon| self.advance(horizon));
    }

    /// The span and the expiry of an entry that follows the last one.
    fn after_last(&self, span: Span, reversed: bool) -> (Span, i64) {
        let own_end = span.end.unwrap_or(span.start);
        match (self.last, span.end) {
            // A frame holds until the next in the stream, which backwards is the one before it.
            (Some((_, expiry)), _) if reversed => {
                (Span { start: expiry.min(own_end), end: Some(own_end) }, own_end)
            }
            // Some decoders repeat a timestamp for as long as the picture holds still.
            (Some((last, expiry)), Some(end)) if last.start == span.start => {
                (span, expiry.saturating_add(end - span.start))
            }
            (Some((last, _)), None) => (span, span.start + (span.start - last.start).max(0)),
            _ => (span, own_end),
        }
    }

    /// Call at the end of a stream.
    pub fn finish(&mut self) {
        if let Length::One(frame, span) = &self.length {
            self.length = Length::Still(frame.clone(), *span);
        }
    }

    /// Makes the last frame last until `time` at least.
    pub fn prolong(&mut self, time: i64) {
        let last = match self.queue.back_mut() {
            Some(Queued::Timed(entry)) => Some(entry),
            _ => self.current.as_mut(),
        };
        last.into_iter().for_each(|entry| entry.expiry = entry.expiry.max(time));
    }

    /// Call at the start of another stream. A still holds until that stream's first frame.
    pub fn begin(&mut self) {
        if let Length::Still(frame, span) = std::mem::replace(&mut self.length, Length::Empty) {
            let span = Span { end: None, ..span };
            self.queue.clear();
            self.current = Some(Entry { frame: Some(frame), span, expiry: span.start });
        }
    }

    pub fn is_still(&self) -> bool {
        matches!(self.length, Length::Still(..))
    }

    /// Whether it may yet turn out to be a still, and has not been asked for a frame.
    pub fn is_starting(&self) -> bool {
        matches!(self.length, Length::Empty | Length::One(..)) && self.horizon.is_none()
    }

    /// The entries that have yet to begin.
    pub fn ahead(&self) -> usize {
        self.queue.len()
    }

    /// Call when the source has moved elsewhere in its stream. Part of a clip is not a still.
    pub fn clear(&mut self) {
        if matches!(self.length, Length::One(..)) {
            self.length = Length::Clip;
        }
        self.reset(|_| false);
    }

    /// Call when running time starts again but the source goes on. Nothing is dropped if no frame
    /// has been asked for yet. Otherwise only a frame with no duration is kept.
    pub fn restart(&mut self) {
        if self.horizon.is_some() {
            self.reset(|entry| entry.span.end.is_none());
        }
    }

    fn reset(&mut self, keeps: impl Fn(&Entry<F>) -> bool) {
        if let Length::One(_, span) | Length::Still(_, span) = &mut self.length {
            *span = Span::ALWAYS;
        }
        let kept = self.current.take().filter(|entry| self.role == Role::Reference || keeps(entry));
        self.current =
            kept.map(|entry| Entry { span: Span::ALWAYS, expiry: Span::ALWAYS.start, ..entry });
        self.queue.clear();
        (self.last, self.horizon, self.taken_for) = (None, None, None);
    }

    /// Drops the frames that are over by `time`, now and as they come.
    pub fn advance(&mut self, time: i64) {
        self.horizon = Some(time);
        while matches!(self.queue.front(), Some(Queued::Timed(next)) if next.span.has_begun(time)) {
            self.take(time);
        }
    }

    /// Drops all but the last of what is queued.
    pub fn drain(&mut self) {
        let time = *self.horizon.get_or_insert(Span::ALWAYS.start);
        while !self.queue.is_empty() {
            self.take(time);
        }
    }

    /// Makes the next entry current. One with no timestamp begins at `time`.
    fn take(&mut self, time: i64) {
        let mut entry = match self.queue.pop_front() {
            Some(Queued::Timed(entry)) => entry,
            Some(Queued::Untimed(frame)) => {
                Entry { frame: Some(frame), span: Span { start: time, end: None }, expiry: time }
            }
            None => return,
        };
        if self.role == Role::Reference && entry.frame.is_none() {
            entry.frame = self.current.take().and_then(|last| last.frame);
        }
        (self.current, self.taken_for) = (Some(entry), None);
    }

    /// The frame to pair, unless that depends on one that has yet to come.
    pub fn at(&mut self, request: Request) -> Poll<Shown<F>> {
        let Request { time, ended, .. } = request;
        self.advance(time);
        if self.taken_for != Some(request.frame)
            && matches!(self.queue.front(), Some(Queued::Untimed(_)))
        {
            self.take(time);
            self.taken_for = Some(request.frame);
        }
        if let Length::Still(frame, span) = &self.length {
            return Poll::Ready(span.has_begun(time).then(|| (frame.clone(), 0)));
        }
        let has_next = !self.queue.is_empty();
        let is_known = has_next || ended || request.overdue;
        let Some(Entry { frame, span, expiry }) = &self.current else {
            return if is_known { Poll::Ready(None) } else { Poll::Pending };
        };
        let covers = self.taken_for.map_or(span.covers(time), |frame| frame == request.frame);
        if !(covers || is_known || request.live && span.end.is_none()) {
            return Poll::Pending;
        }
        let shows = match span.end {
            _ if covers || self.role == Role::Reference => true,
            _ if ended && !has_next => time < expiry - span.tolerance(),
            Some(_) if request.live_source || !has_next => {
                time.saturating_sub(*expiry) < request.max_hold
            }
            _ => true,
        };
        let age = if *span == Span::ALWAYS { 0 } else { time - span.start };
        Poll::Ready(frame.clone().filter(|_| shows).map(|frame| (frame, age)))
    }
}

#[cfg(test)]
mod tests;
