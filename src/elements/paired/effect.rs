//! What the base asks of an element.

use crate::maths::buffer::OutOfMemory;
use crate::nn::EngineError;
use crate::nn::model::ModelError;
use crate::teeth::DesignError;
use crate::video::{
    CoverageCache, Field, Format, Frame, FrameMut, PlacedFrame, Placement, Readable, VideoError,
};

/// Makes the stats of a frame, if anyone asks for them.
pub type Stats = Box<dyn Fn() -> gst::Structure + Send>;

/// The type of a region of interest, and its left, top, width and height in the whole frame.
pub type RegionOfInterest = (String, [u32; 4]);

pub trait Effect: Send {
    /// The stats of a frame that goes out as it came in, if it does with these side pads.
    fn passthrough(&self, _sides: &[&str]) -> Option<Stats> {
        None
    }

    /// Changes a frame, or a field, in place. Returns what was measured.
    fn process(
        &mut self,
        frame: &mut FrameMut,
        inputs: &EffectInputs,
    ) -> Result<Stats, EffectError>;

    /// Takes the place of `process` under [`super::SrcCaps::Foreground`]. `out` has the size of
    /// `camera` and the same colours, and comes transparent.
    fn foreground(
        &mut self,
        _camera: &Frame,
        _out: &mut FrameMut,
        _inputs: &EffectInputs,
    ) -> Result<Stats, EffectError> {
        Err(EffectError::Settings("this element has no foreground to give".into()))
    }

    /// The regions of interest to add to the frame that has just been processed.
    fn regions(&mut self) -> Vec<RegionOfInterest> {
        Vec::new()
    }

    /// Drops all history.
    fn reset(&mut self);

    /// Called when the next frame does not follow from the last, as after a seek.
    fn interrupt(&mut self) {
        self.reset();
    }

    /// Called at the end of the stream.
    fn finish(&mut self) -> Result<(), EffectError> {
        Ok(())
    }
}

/// What goes with a frame.
pub struct EffectInputs<'a> {
    pub format: &'a Format,
    pub field: Field,
    pub stream_time: gst::ClockTime,
    /// In nanoseconds.
    pub running_time: i64,
    pub premultiplied: bool,
    pub regions: &'a [RegionOfInterest],
    pub sides: &'a [Side<'a>],
}

pub struct Side<'a> {
    pub name: &'a str,
    pub placement: Placement,
    /// The frame that shows now.
    pub frame: Option<ShownFrame<'a>>,
    /// The running time of the output less that of the frame, in nanoseconds. 0 for a still.
    pub age: i64,
}

pub struct ShownFrame<'a> {
    pub pixels: Readable<'a>,
    /// A number that no other frame has.
    pub serial: u64,
    pub coverage: &'a CoverageCache,
}

impl EffectInputs<'_> {
    pub fn side(&self, name: &str) -> Option<&Side<'_>> {
        self.sides.iter().find(|side| side.name == name)
    }

    /// The frame that a side input shows now, in its place.
    pub fn placed(&self, name: &str) -> Option<PlacedFrame<'_>> {
        let side = self.side(name)?;
        let ShownFrame { pixels, coverage, .. } = side.frame.as_ref()?;
        let placed = PlacedFrame::placed(
            pixels,
            side.placement,
            self.format,
            self.field,
            self.premultiplied,
        );
        Some(placed.with_cache(coverage))
    }

    /// Each field has a history of its own, under this index.
    pub fn history(&self) -> usize {
        usize::from(self.field == Field::Bottom)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum EffectError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(
        "cannot load face model \"{0}\": {1}. Run `make models` in the source tree, and then `make install` or set face-model-location to its models folder"
    )]
    FaceModel(std::path::PathBuf, String),
    #[error(transparent)]
    Design(#[from] DesignError),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("pad {0}: {1}")]
    Video(String, VideoError),
    #[error("{0}")]
    Settings(String),
    #[error("cannot write \"{0}\": {1}")]
    Write(std::path::PathBuf, std::io::Error),
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
    #[error(
        "the foreground needs a format with alpha and at least {0} bits, but downstream takes none; put videoconvert after this element"
    )]
    NoAlpha(u32),
    #[error(
        "a DMABuf on sink cannot be changed in place, and downstream does not take a copy in system memory"
    )]
    SharedDmaBuf,
}

impl From<EffectError> for gst::ErrorMessage {
    fn from(error: EffectError) -> Self {
        match error {
            EffectError::Model(_) | EffectError::FaceModel(..) | EffectError::Design(_) => {
                gst::error_msg!(gst::ResourceError::Read, ("{error}"))
            }
            EffectError::Engine(_) => gst::error_msg!(gst::LibraryError::Failed, ("{error}")),
            EffectError::Video(..) => gst::error_msg!(gst::StreamError::Format, ("{error}")),
            EffectError::Settings(_) => gst::error_msg!(gst::LibraryError::Settings, ("{error}")),
            EffectError::Memory(_) => gst::error_msg!(gst::ResourceError::NoSpaceLeft, ("{error}")),
            EffectError::NoAlpha(_) | EffectError::SharedDmaBuf => {
                gst::error_msg!(gst::CoreError::Negotiation, ("{error}"))
            }
            EffectError::Write(..) => gst::error_msg!(gst::ResourceError::Write, ("{error}")),
        }
    }
}
