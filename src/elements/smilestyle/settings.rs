//! The properties' values.

use std::path::PathBuf;

use crate::elements::paired::{EffectError, parse_numbers};
use crate::picture::Rect;
use crate::restyle::coherent::{self, Amounts, LightWrap, Trim};
use crate::restyle::{Feedback, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSmileStyleMethod")]
pub enum Method {
    #[enum_value(name = "Tone, lens, a compact network and grain", nick = "coherent")]
    Coherent,
    #[enum_value(
        name = "The paper's whitening-colouring transform in a VGG autoencoder",
        nick = "wct"
    )]
    Wct,
    #[enum_value(name = "Adaptive instance normalisation in the same autoencoder", nick = "adain")]
    AdaIn,
    #[enum_value(name = "Histogram matching in RGB", nick = "hm-rgb")]
    HmRgb,
    #[enum_value(name = "Histogram matching in Lab", nick = "hm-lab")]
    HmLab,
    #[enum_value(name = "Linear colour transfer by principal components", nick = "lct-pca")]
    LctPca,
    #[enum_value(name = "Linear colour transfer by Monge-Kantorovich", nick = "lct-mk")]
    LctMk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSmileStyleModel")]
pub enum BuiltIn {
    #[enum_value(name = "VGG16 to relu1_1: colour and the finest texture", nick = "vgg-1")]
    Vgg1,
    #[enum_value(name = "VGG16 to relu2_1: the paper's choice", nick = "vgg-2")]
    Vgg2,
    #[enum_value(name = "VGG16 to relu4_1: brush strokes and shapes", nick = "vgg-4")]
    Vgg4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSmileStyleRegion")]
pub enum Region {
    #[enum_value(name = "Measure and change within the matte", nick = "auto")]
    Auto,
    #[enum_value(name = "Measure and change the whole frame", nick = "frame")]
    Frame,
    #[enum_value(
        name = "Measure within the matte, and change the whole frame",
        nick = "frame-from-matte"
    )]
    FrameFromMatte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSmileStyleOutput")]
pub enum Output {
    #[enum_value(name = "The matched overlay on the camera's picture", nick = "combined")]
    Combined,
    #[enum_value(name = "The matte, white on black", nick = "matte")]
    Matte,
    #[enum_value(name = "A plain overlay on the left, the result on the right", nick = "compare")]
    Compare,
    #[enum_value(name = "The matched overlay alone, with straight alpha", nick = "foreground")]
    Foreground,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSmileStyleStyleMode")]
pub enum StyleMode {
    #[enum_value(name = "The style's colours, in full", nick = "look")]
    Look,
    #[enum_value(name = "Only what the style's camera and light did", nick = "camera")]
    Camera,
}

impl From<StyleMode> for coherent::StyleMode {
    fn from(mode: StyleMode) -> Self {
        match mode {
            StyleMode::Look => Self::Look,
            StyleMode::Camera => Self::Camera,
        }
    }
}

pub const DEFAULT_ALPHA_F: f64 = 0.1;
pub const DEFAULT_ALPHA_S: f64 = 0.2;
pub const DEFAULT_GAIN: &str = "1,1,1";
pub const DEFAULT_LIFT: &str = "0,0,0";
pub const DEFAULT_BLUR_SIZE: f64 = -1.0;

#[derive(Clone)]
pub struct Settings {
    pub method: Method,
    pub model: BuiltIn,
    pub model_location: Option<PathBuf>,
    pub region: Region,
    pub roi_type: Option<String>,
    pub alpha_f: f64,
    pub alpha_s: f64,
    pub strength: f64,
    pub tone: f64,
    pub shading: f64,
    pub gain: Option<String>,
    pub lift: Option<String>,
    pub blur: f64,
    pub blur_size: f64,
    pub light_wrap: f64,
    pub style_mode: StyleMode,
    pub detail: f64,
    pub grain: f64,
    pub seed: u32,
    pub time_offset: i64,
    pub lut_location: Option<PathBuf>,
    pub freeze: bool,
    pub output: Output,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::Coherent,
            model: BuiltIn::Vgg2,
            model_location: None,
            region: Region::Auto,
            roi_type: None,
            alpha_f: DEFAULT_ALPHA_F,
            alpha_s: DEFAULT_ALPHA_S,
            strength: 1.0,
            tone: 1.0,
            shading: 1.0,
            gain: Some(DEFAULT_GAIN.into()),
            lift: Some(DEFAULT_LIFT.into()),
            blur: 1.0,
            blur_size: DEFAULT_BLUR_SIZE,
            light_wrap: 0.0,
            style_mode: StyleMode::Look,
            detail: 1.0,
            grain: 1.0,
            seed: 0,
            time_offset: 0,
            lut_location: None,
            freeze: false,
            output: Output::Combined,
        }
    }
}

impl Settings {
    /// Fails before the stream, and not after it, for a table that could not be written.
    pub fn check_lut(&self) -> Result<(), EffectError> {
        let Some(path) = &self.lut_location else { return Ok(()) };
        if self.method != Method::Coherent {
            return Err(EffectError::Settings("lut-location needs method=coherent".into()));
        }
        // An old table keeps its contents until there is a new one.
        let existed = path.exists();
        let opened = std::fs::OpenOptions::new().create(true).append(true).open(path);
        let tidied = opened.and_then(|_| if existed { Ok(()) } else { std::fs::remove_file(path) });
        tidied.map_err(|error| EffectError::Write(path.clone(), error))
    }

    pub fn feedback(&self) -> Feedback {
        Feedback { alpha_f: self.alpha_f as f32, alpha_s: self.alpha_s as f32 }
    }

    pub fn amounts(&self) -> Amounts {
        let [strength, tone, shading, blur, detail, grain] =
            [self.strength, self.tone, self.shading, self.blur, self.detail, self.grain]
                .map(|v| v as f32);
        Amounts { strength, tone, shading, blur, detail, grain }
    }

    pub fn trim(&self) -> Result<Trim, EffectError> {
        Ok(Trim {
            gain: parse_numbers("gain", self.gain.as_deref().unwrap_or(DEFAULT_GAIN), 0.0..=16.0)?,
            lift: parse_numbers("lift", self.lift.as_deref().unwrap_or(DEFAULT_LIFT), -1.0..=1.0)?,
        })
    }

    pub fn light_wrap(&self, frame: Rect) -> LightWrap {
        LightWrap::new(self.light_wrap as f32, frame)
    }

    pub fn scope(&self) -> Scope {
        match self.region {
            Region::Auto => Scope::Matte,
            Region::Frame => Scope::Frame,
            Region::FrameFromMatte => Scope::FrameFromMatte,
        }
    }
}
