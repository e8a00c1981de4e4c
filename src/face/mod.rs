//! Finds faces, follows them, and tells the parts of each mouth apart.
//!
//! Places are in the camera's square pixels, with y down and z away from the camera.

mod camera;
mod detector;
mod flow;
mod landmarks;
mod parser;
mod pose;
mod search;
#[cfg(test)]
mod tests;
mod track;
mod tracker;

pub use self::camera::{Camera, extremes};
pub use self::detector::Detector;
pub use self::landmarks::LandmarkNetwork;
pub use self::parser::{CELL, Mouth, Parser};
pub use self::track::Face;
pub use self::tracker::{FaceNetworks, Tracker};
