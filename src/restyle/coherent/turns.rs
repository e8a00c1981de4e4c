//! A large overlay is measured so surely that its two dearest measurements can take turns.

/// Pixels from which they do.
const LARGE: f32 = 32_768.0;
/// Frames in which everything is measured, so that a new overlay settles at once.
const FIRST_FRAMES: u32 = 3;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Turn {
    #[default]
    Both,
    Lens,
    Features,
}

#[derive(Default)]
pub struct Turns {
    pub now: Turn,
    frames: u32,
}

impl Turns {
    /// Going by the frame's number keeps a range of a clip in step with the whole.
    pub fn advance(&mut self, pixels: f32, is_odd_frame: bool) {
        self.frames = self.frames.saturating_add(1);
        let due = if is_odd_frame { Turn::Lens } else { Turn::Features };
        // With frames missing, the same one may be due again and again.
        let shared = pixels >= LARGE && self.frames > FIRST_FRAMES && due != self.now;
        self.now = if shared { due } else { Turn::Both };
    }
}
