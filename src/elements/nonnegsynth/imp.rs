use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gst::prelude::*;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;

use super::effect::Synthesiser;
use super::settings::*;
use crate::elements::device::Device;
use crate::elements::paired::{self, Effect, EffectError, Paired, PairedImpl, Role, SrcCaps, lock};

#[derive(Default, glib::Properties)]
#[properties(wrapper_type = super::NonNegSynth)]
pub struct NonNegSynth {
    #[property(name = "display", get, set, type = DisplayKind, member = display, mutable_playing,
        nick = "Display", blurb = "How the display's light meets the scene", builder(DisplayKind::Glasses))]
    #[property(name = "misalignment", get, set, type = f64, member = misalignment, minimum = 0.0, maximum = 1000.0, controllable, mutable_playing,
        nick = "Misalignment", blurb = "How many pixels the real scene may be off the camera's picture")]
    #[property(name = "delay", get, set, type = u64, member = delay, maximum = 1_000_000_000, controllable, mutable_playing,
        nick = "Delay", blurb = "Nanoseconds from the camera's exposure to the display's light, beyond the gap between their timestamps")]
    #[property(name = "alpha", get, set, type = f64, member = alpha, minimum = 0.0, maximum = 1.0, default = DEFAULT_ALPHA, controllable, mutable_playing,
        nick = "Alpha", blurb = "Share of the scene's light that reaches the eye, or for a projector the room's light")]
    #[property(name = "beta", get = |this: &Self| lock(&this.settings).beta(), set = Self::set_beta, type = f64, minimum = 0.0, maximum = 100.0, default = DEFAULT_BETA, controllable, mutable_playing,
        nick = "Beta", blurb = "The display's peak, on the scale of alpha; setting it turns auto-beta off")]
    #[property(name = "auto-beta", get, set, type = bool, member = auto_beta, default = true, mutable_playing,
        nick = "Automatic beta", blurb = "Keep beta at 1 - alpha")]
    #[property(name = "scene-gain", get, set, type = f64, member = scene_gain, minimum = 0.0, maximum = 1000.0, default = DEFAULT_SCENE_GAIN, controllable, mutable_playing,
        nick = "Scene gain", blurb = "Real light for each unit that the camera reports")]
    #[property(name = "display-transfer", get, set, type = DisplayTransfer, member = display_transfer, mutable_playing,
        nick = "Display transfer", blurb = "The curve that the residual is encoded with under light=linear", builder(DisplayTransfer::Srgb))]
    #[property(name = "light", get, set, type = Light, member = light, mutable_playing,
        nick = "Light", blurb = "How the scene and the display add up", builder(Light::Linear))]
    #[property(name = "method", get, set, type = Method, member = method, mutable_playing,
        nick = "Method", blurb = "How the proposal is brought within the display's reach", builder(Method::Perceptual))]
    #[property(name = "constraint-weight", get, set, type = f64, member = constraint_weight, minimum = 0.0, maximum = 1e6, default = DEFAULT_CONSTRAINT_WEIGHT, controllable, mutable_playing,
        nick = "Constraint weight", blurb = "The paper's gamma: how much method=affine minds a target out of reach")]
    #[property(name = "smoothing", get, set, type = f64, member = smoothing, minimum = 0.0, maximum = 1.0, default = DEFAULT_SMOOTHING, controllable, mutable_playing,
        nick = "Smoothing", blurb = "Weight of the previous frame's solution")]
    #[property(name = "tint", get, set, type = Option<String>, member = tint, default = Some(DEFAULT_TINT), mutable_playing,
        nick = "Tint", blurb = "The glass's transmittance for red, green and blue, each from 0 to 1")]
    #[property(name = "black-level", get, set, type = f64, member = black_level, minimum = 0.0, maximum = 1.0, controllable, mutable_playing,
        nick = "Black level", blurb = "The light that the display leaks when dark, on the scale of beta")]
    #[property(name = "generator-location", get, set, type = Option<PathBuf>, member = generator_location, mutable_ready,
        nick = "Generator location", blurb = "A TorchScript model that makes the proposal from the scene (needs the torch build)")]
    #[property(name = "output", get, set, type = Output, member = output, mutable_playing,
        nick = "Output", blurb = "What comes out", builder(Output::Combined))]
    settings: Arc<Mutex<Settings>>,
}

impl NonNegSynth {
    fn set_beta(&self, beta: f64) {
        lock(&self.settings).beta = beta;
        if self.obj().auto_beta() {
            self.obj().set_auto_beta(false);
        }
    }
}

#[glib::object_subclass]
impl ObjectSubclass for NonNegSynth {
    const NAME: &'static str = "GstNonNegSynth";
    type Type = super::NonNegSynth;
    type ParentType = Paired;
}

#[glib::derived_properties]
impl ObjectImpl for NonNegSynth {}

impl GstObjectImpl for NonNegSynth {}

impl ElementImpl for NonNegSynth {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: Lazy<gst::subclass::ElementMetadata> = Lazy::new(|| {
            paired::metadata(
                "Non-negative image synthesis",
                "Computes what see-through glasses or a projector must add to a scene to show a proposal",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: Lazy<Vec<gst::PadTemplate>> =
            Lazy::new(|| paired::pad_templates(&["proposal", "scene"]));
        &TEMPLATES
    }
}

impl PairedImpl for NonNegSynth {
    fn start(&self, device: Device, threads: usize) -> Result<Box<dyn Effect>, EffectError> {
        let element = self.obj().downgrade();
        let scene_gain_at = Box::new(move |time| {
            let binding = element.upgrade()?.control_binding("scene-gain")?;
            ControlBindingExt::value(&binding, time).filter(|_| !binding.is_disabled())?.get().ok()
        });
        Ok(Box::new(Synthesiser::new(self.settings.clone(), scene_gain_at, device, threads)?))
    }

    fn src_caps(&self) -> SrcCaps {
        lock(&self.settings).src_caps()
    }

    fn role(pad: &str) -> Role {
        if pad == "scene" { Role::Camera } else { Role::Overlay }
    }
}
