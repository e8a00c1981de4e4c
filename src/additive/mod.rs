//! What a display that only adds light should show, after Luo et al. 2021, "Stay Positive".
//!
//! A picture's target is `gain * proposal + offset`, and the eye sees it clamped to what the display
//! can reach over the scene. The methods differ in how they choose the gain and the offset. Text and
//! icons have no target: they are driven much as a plain display would drive them.

mod affine;
mod bytes;
mod classify;
mod display;
mod forecast;
mod graphics;
mod histogram;
mod layout;
mod perceptual;
mod reach_curves;
mod reader;
mod samples;
mod shader;
mod solution;
mod solver;
mod spans;

pub use self::display::{Display, Optics, Transfers, View};
pub use self::forecast::{Forecast, ForecastRequest, Forecaster};
pub use self::graphics::Lift;
pub use self::layout::Layout;
pub use self::reader::{PictureReader, mean_light};
pub use self::samples::Quality;
pub use self::shader::{FastPaths, ProposalRun, RUN, Scratch, Shader};
pub use self::solver::{Objective, Solved, Solver};
