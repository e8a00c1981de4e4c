//! The values of the properties that smilestyle does not have.

use std::path::PathBuf;

use crate::teeth;

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSmilePreviewShape")]
pub enum Shape {
    #[enum_value(name = "Rounded corners and necks", nick = "oval")]
    Oval,
    #[enum_value(name = "Straight sides and level edges", nick = "square")]
    Square,
    #[enum_value(name = "Wide edges and narrow necks", nick = "tapered")]
    Tapered,
}

impl From<Shape> for teeth::Shape {
    fn from(shape: Shape) -> Self {
        match shape {
            Shape::Oval => Self::Oval,
            Shape::Square => Self::Square,
            Shape::Tapered => Self::Tapered,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSmilePreviewOutput")]
pub enum Output {
    #[enum_value(name = "The new teeth in the camera's picture", nick = "combined")]
    Combined,
    #[enum_value(name = "What is replaced, white on black", nick = "matte")]
    Matte,
    #[enum_value(
        name = "The old teeth on the left of each face, the new on the right",
        nick = "compare"
    )]
    Compare,
}

pub const DEFAULT_WHITENING: f64 = 0.3;
pub const DEFAULT_MAX_FACES: u32 = 2;

#[derive(Clone)]
pub struct Settings {
    pub whitening: f64,
    pub shape: Shape,
    pub tooth_length: f64,
    pub tooth_width: f64,
    pub mesh_location: Option<PathBuf>,
    pub lower_mesh_location: Option<PathBuf>,
    pub max_faces: u32,
    pub face_model_location: Option<PathBuf>,
    pub output: Output,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            whitening: DEFAULT_WHITENING,
            shape: Shape::Oval,
            tooth_length: 1.0,
            tooth_width: 1.0,
            mesh_location: None,
            lower_mesh_location: None,
            max_faces: DEFAULT_MAX_FACES,
            face_model_location: None,
            output: Output::Combined,
        }
    }
}

impl Settings {
    pub fn scales(&self) -> teeth::Scales {
        teeth::Scales { length: self.tooth_length as f32, width: self.tooth_width as f32 }
    }
}
