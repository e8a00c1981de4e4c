use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gst::prelude::*;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;

use super::effect::Restyling;
use super::settings::*;
use crate::elements::device::Device;
use crate::elements::paired::{self, Effect, EffectError, Paired, PairedImpl, Role, SrcCaps, lock};

#[derive(Default, glib::Properties)]
#[properties(wrapper_type = super::SmileStyle)]
pub struct SmileStyle {
    #[property(name = "method", get, set, type = Method, member = method, mutable_playing,
        nick = "Method", blurb = "How the overlay is matched to the camera", builder(Method::Coherent))]
    #[property(name = "model", get, set, type = BuiltIn, member = model, mutable_playing,
        nick = "Model", blurb = "The built-in network for wct and adain", builder(BuiltIn::Vgg2))]
    #[property(name = "model-location", get, set, type = Option<PathBuf>, member = model_location, mutable_ready,
        nick = "Model location", blurb = "A safetensors file to use instead of the built-in network")]
    #[property(name = "region", get, set, type = Region, member = region, mutable_playing,
        nick = "Region", blurb = "Which pixels are measured, and which are changed", builder(Region::Auto))]
    #[property(name = "roi-type", get, set, type = Option<String>, member = roi_type, mutable_playing,
        nick = "ROI type", blurb = "Limit the work to regions of interest of this type on sink, feathered")]
    #[property(name = "alpha-f", get, set, type = f64, member = alpha_f, minimum = 0.0, maximum = 1.0, default = DEFAULT_ALPHA_F, controllable, mutable_playing,
        nick = "Alpha F", blurb = "Weight of the previous output's features in the transformed features")]
    #[property(name = "alpha-s", get, set, type = f64, member = alpha_s, minimum = 0.0, maximum = 1.0, default = DEFAULT_ALPHA_S, controllable, mutable_playing,
        nick = "Alpha S", blurb = "Weight of the previous output's features in the style features")]
    #[property(name = "strength", get, set, type = f64, member = strength, minimum = 0.0, maximum = 1.0, default = 1.0, controllable, mutable_playing,
        nick = "Strength", blurb = "Amount of the whole match; 0 is a plain overlay")]
    #[property(name = "tone", get, set, type = f64, member = tone, minimum = 0.0, maximum = 1.0, default = 1.0, controllable, mutable_playing,
        nick = "Tone", blurb = "Amount of the colour match (coherent); 0 keeps the render's exact colours")]
    #[property(name = "shading", get, set, type = f64, member = shading, minimum = 0.0, maximum = 1.0, default = 1.0, controllable, mutable_playing,
        nick = "Shading", blurb = "Amount of the light's variation across the overlay (coherent)")]
    #[property(name = "gain", get, set, type = Option<String>, member = gain, default = Some(DEFAULT_GAIN), mutable_playing,
        nick = "Gain", blurb = "Multiplies red, green and blue after the match (coherent)")]
    #[property(name = "lift", get, set, type = Option<String>, member = lift, default = Some(DEFAULT_LIFT), mutable_playing,
        nick = "Lift", blurb = "Is added to red, green and blue after the gain, where white is 1 (coherent)")]
    #[property(name = "blur-size", get, set, type = f64, member = blur_size, minimum = -1.0, maximum = 10.0, default = DEFAULT_BLUR_SIZE, controllable, mutable_playing,
        nick = "Blur size", blurb = "The lens as a standard deviation in pixels, or -1 to measure it (coherent)")]
    #[property(name = "light-wrap", get, set, type = f64, member = light_wrap, minimum = 0.0, maximum = 1.0, controllable, mutable_playing,
        nick = "Light wrap", blurb = "Amount of the background's light that spills over the overlay's edge (coherent)")]
    #[property(name = "style-mode", get, set, type = StyleMode, member = style_mode, mutable_playing,
        nick = "Style mode", blurb = "What is taken from the picture on style (coherent)", builder(StyleMode::Look))]
    #[property(name = "blur", get, set, type = f64, member = blur, minimum = 0.0, maximum = 1.0, default = 1.0, controllable, mutable_playing,
        nick = "Blur", blurb = "Amount of the lens match (coherent)")]
    #[property(name = "detail", get, set, type = f64, member = detail, minimum = 0.0, maximum = 1.0, default = 1.0, controllable, mutable_playing,
        nick = "Detail", blurb = "Amount of the network's match (coherent)")]
    #[property(name = "grain", get, set, type = f64, member = grain, minimum = 0.0, maximum = 4.0, default = 1.0, controllable, mutable_playing,
        nick = "Grain", blurb = "Amount of the grain match (coherent)")]
    #[property(name = "seed", get, set, type = u32, member = seed, controllable, mutable_playing,
        nick = "Seed", blurb = "Decides the grain, with the stream time and the position")]
    #[property(name = "time-offset", get, set, type = i64, member = time_offset, controllable, mutable_playing,
        nick = "Time offset", blurb = "Nanoseconds added to stream time, for a range cut out of a longer clip")]
    #[property(name = "lut-location", get, set, type = Option<PathBuf>, member = lut_location, mutable_playing,
        nick = "LUT location", blurb = "At the end of the stream, write the tone match there as a .cube file")]
    #[property(name = "freeze", get, set, type = bool, member = freeze, controllable, mutable_playing,
        nick = "Freeze", blurb = "Keep the present match; grain stays alive")]
    #[property(name = "output", get, set, type = Output, member = output, mutable_playing,
        nick = "Output", blurb = "What comes out", builder(Output::Combined))]
    settings: Arc<Mutex<Settings>>,
}

#[glib::object_subclass]
impl ObjectSubclass for SmileStyle {
    const NAME: &'static str = "GstSmileStyle";
    type Type = super::SmileStyle;
    type ParentType = Paired;
}

#[glib::derived_properties]
impl ObjectImpl for SmileStyle {}

impl GstObjectImpl for SmileStyle {}

impl ElementImpl for SmileStyle {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: Lazy<gst::subclass::ElementMetadata> = Lazy::new(|| {
            paired::metadata(
                "Overlay camera matching",
                "Gives the overlay on render (keyed by mask) the tone, blur and grain of the camera on sink, or of style",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: Lazy<Vec<gst::PadTemplate>> =
            Lazy::new(|| paired::pad_templates(&["render", "mask", "style"]));
        &TEMPLATES
    }
}

impl PairedImpl for SmileStyle {
    fn start(&self, device: Device, threads: usize) -> Result<Box<dyn Effect>, EffectError> {
        Ok(Box::new(Restyling::new(self.settings.clone(), device, threads)?))
    }

    fn src_caps(&self) -> SrcCaps {
        match lock(&self.settings).output {
            Output::Foreground => SrcCaps::Foreground,
            _ => SrcCaps::Same,
        }
    }

    fn role(pad: &str) -> Role {
        if pad == "style" { Role::Reference } else { Role::Overlay }
    }
}
