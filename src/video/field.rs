//! The fields of an interlaced frame.

/// Which of a frame's rows to work on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Whole,
    Top,
    Bottom,
}

impl Field {
    /// The first row, and the rows from each to the next.
    pub fn rows(self) -> (usize, usize) {
        match self {
            Self::Whole => (0, 1),
            Self::Top => (0, 2),
            Self::Bottom => (1, 2),
        }
    }
}
