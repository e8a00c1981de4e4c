use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gst::prelude::*;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;

use super::effect::Previewing;
use super::settings::*;
use crate::elements::device::Device;
use crate::elements::paired::{self, Effect, EffectError, Paired, PairedImpl};
use crate::elements::smilestyle::{self, DEFAULT_ALPHA_F, DEFAULT_ALPHA_S, Method};

#[derive(Default, glib::Properties)]
#[properties(wrapper_type = super::SmilePreview)]
pub struct SmilePreview {
    #[property(name = "whitening", get, set, type = f64, member = whitening, minimum = 0.0, maximum = 1.0, default = DEFAULT_WHITENING, controllable, mutable_playing,
        nick = "Whitening", blurb = "From the person's own shade (0) to a bleached one (1)")]
    #[property(name = "shape", get, set, type = Shape, member = shape, mutable_playing,
        nick = "Shape", blurb = "Of the built-in teeth", builder(Shape::Oval))]
    #[property(name = "tooth-length", get, set, type = f64, member = tooth_length, minimum = 0.7, maximum = 1.3, default = 1.0, controllable, mutable_playing,
        nick = "Tooth length", blurb = "Scales the fitted teeth from the gum to the biting edge")]
    #[property(name = "tooth-width", get, set, type = f64, member = tooth_width, minimum = 0.7, maximum = 1.3, default = 1.0, controllable, mutable_playing,
        nick = "Tooth width", blurb = "Scales the fitted teeth from the midline out")]
    #[property(name = "mesh-location", get, set, type = Option<PathBuf>, member = mesh_location, mutable_ready,
        nick = "Mesh location", blurb = "A design for the upper arch: STL, OBJ or PLY, in millimetres")]
    #[property(name = "lower-mesh-location", get, set, type = Option<PathBuf>, member = lower_mesh_location, mutable_ready,
        nick = "Lower mesh location", blurb = "A design for the lower arch: STL, OBJ or PLY, in millimetres")]
    #[property(name = "max-faces", get, set, type = u32, member = max_faces, minimum = 1, maximum = 16, default = DEFAULT_MAX_FACES, controllable, mutable_playing,
        nick = "Max faces", blurb = "How many faces get new teeth, the largest first")]
    #[property(name = "face-model-location", get, set, type = Option<PathBuf>, member = face_model_location, mutable_ready,
        nick = "Face model location", blurb = "A folder with MediaPipe's face models, in place of the installed ones")]
    #[property(name = "output", get, set, type = Output, member = output, mutable_playing,
        nick = "Output", blurb = "What comes out", builder(Output::Combined))]
    settings: Arc<Mutex<Settings>>,

    #[property(name = "method", get, set, type = Method, member = method, mutable_playing,
        nick = "Method", blurb = "How the teeth are matched to the camera", builder(Method::Coherent))]
    #[property(name = "alpha-f", get, set, type = f64, member = alpha_f, minimum = 0.0, maximum = 1.0, default = DEFAULT_ALPHA_F, controllable, mutable_playing,
        nick = "Alpha F", blurb = "Weight of the previous output's features in the transformed features")]
    #[property(name = "alpha-s", get, set, type = f64, member = alpha_s, minimum = 0.0, maximum = 1.0, default = DEFAULT_ALPHA_S, controllable, mutable_playing,
        nick = "Alpha S", blurb = "Weight of the previous output's features in the style features")]
    #[property(name = "strength", get, set, type = f64, member = strength, minimum = 0.0, maximum = 1.0, default = 1.0, controllable, mutable_playing,
        nick = "Strength", blurb = "Amount of the whole match; 0 shows the teeth as they are drawn")]
    #[property(name = "grain", get, set, type = f64, member = grain, minimum = 0.0, maximum = 4.0, default = 1.0, controllable, mutable_playing,
        nick = "Grain", blurb = "Amount of the grain match (coherent)")]
    #[property(name = "seed", get, set, type = u32, member = seed, controllable, mutable_playing,
        nick = "Seed", blurb = "Decides the grain, with the stream time and the position")]
    style: Arc<Mutex<smilestyle::Settings>>,
}

#[glib::object_subclass]
impl ObjectSubclass for SmilePreview {
    const NAME: &'static str = "GstSmilePreview";
    type Type = super::SmilePreview;
    type ParentType = Paired;
}

#[glib::derived_properties]
impl ObjectImpl for SmilePreview {}

impl GstObjectImpl for SmilePreview {}

impl ElementImpl for SmilePreview {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: Lazy<gst::subclass::ElementMetadata> = Lazy::new(|| {
            paired::metadata(
                "Smile preview",
                "Finds faces, draws new teeth behind their lips, and makes those look filmed",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: Lazy<Vec<gst::PadTemplate>> = Lazy::new(|| paired::pad_templates(&[]));
        &TEMPLATES
    }
}

impl PairedImpl for SmilePreview {
    fn start(&self, device: Device, threads: usize) -> Result<Box<dyn Effect>, EffectError> {
        let restyling = smilestyle::Restyling::new(self.style.clone(), device, threads)?;
        Ok(Box::new(Previewing::new(self.settings.clone(), restyling)?))
    }
}
