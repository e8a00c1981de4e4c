//! Frames of any format, to and from float pictures. Only the pixels asked for are touched.

mod axis;
mod bands;
pub mod caps;
mod chroma;
mod colour;
mod component;
mod coverage;
pub mod dmabuf;
mod field;
mod format;
mod frame;
mod geometry;
mod keyed;
mod levels;
mod mapping;
mod placed;
mod placement;
mod thumbnail;
mod triples;
mod v210;
mod warp;
mod yuv;

pub use self::coverage::{Coverage, CoverageCache};
pub use self::field::Field;
pub use self::format::Format;
pub use self::frame::{Frame, FrameMut};
pub use self::mapping::{Readable, Writable};
pub use self::placed::PlacedFrame;
pub use self::placement::Placement;
pub use self::warp::{Quad, QuadError};

/// Pixels converted at a time, so that the steps between stay in the first-level cache.
/// It is a whole number of vectors, and of v210's groups.
pub const RUN: usize = 960;

#[derive(Debug, thiserror::Error)]
pub enum VideoError {
    #[error("the caps {0} do not describe raw video in a supported format")]
    Caps(String),
    #[error("frames of {0}x{1} are over the limit of {max}x{max}; scale them down first", max = format::MAX_SIDE)]
    TooLarge(u32, u32),
    #[error("a buffer has {found} bytes, but its caps and strides promise {needed}")]
    ShortBuffer { found: usize, needed: usize },
    #[error("a buffer's video meta does not fit its caps: {0}")]
    Meta(String),
    #[error("a buffer's memory cannot be mapped")]
    Unmappable,
}
