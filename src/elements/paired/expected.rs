//! Side inputs that a pipeline's description names, but that are not linked yet.
//!
//! For `decodebin ! e.render`, the parser requests the pad, finds nothing to link it to, releases
//! it, and tries again once the decoder has a stream. Frames that went out before then would have
//! no overlay, so the first one waits.

use std::collections::HashSet;
use std::time::{Duration, Instant};

/// The link may never come, as for a file with no video.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Expected {
    names: HashSet<glib::GString>,
    waiting_since: Option<Instant>,
}

impl Expected {
    /// Call for a pad that is released before the element starts, without ever having been linked.
    pub fn add(&mut self, name: glib::GString) {
        self.names.insert(name);
    }

    /// Whether a frame should wait for a pad. Once one has not, none does.
    pub fn is_awaited(&mut self, is_there: impl Fn(&str) -> bool) -> bool {
        let awaited = !self.names.iter().all(|name| is_there(name))
            && self.waiting_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE;
        if !awaited {
            *self = Self::default();
        }
        awaited
    }
}
