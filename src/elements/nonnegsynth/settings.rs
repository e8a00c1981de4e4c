//! The properties' values, and what they mean for the optics and the solver.

use std::path::PathBuf;

use gst_video::VideoTransferFunction;

use crate::additive::{Display, Objective, Optics, Transfers, View};
use crate::elements::paired::{EffectError, SrcCaps, parse_numbers};
use crate::picture::transfer::Transfer;
use crate::video::{Format, PlacedFrame};

pub const DEFAULT_ALPHA: f64 = 0.2;
pub const DEFAULT_BETA: f64 = 0.8;
pub const DEFAULT_SCENE_GAIN: f64 = 1.0;
pub const DEFAULT_CONSTRAINT_WEIGHT: f64 = 10.0;
pub const DEFAULT_SMOOTHING: f64 = 0.8;
pub const DEFAULT_TINT: &str = "1,1,1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstNonNegSynthMethod")]
pub enum Method {
    #[enum_value(
        name = "Pictures with the least ghosting, and graphics in their own colours",
        nick = "perceptual"
    )]
    Perceptual,
    #[enum_value(name = "The paper's gain and offset", nick = "affine")]
    Affine,
    #[enum_value(name = "The proposal as it is, where it can be reached", nick = "clip")]
    Clip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstNonNegSynthDisplay")]
pub enum DisplayKind {
    #[enum_value(name = "A see-through display, whose light adds to the scene's", nick = "glasses")]
    Glasses,
    #[enum_value(name = "A projector, whose light the surface multiplies", nick = "projector")]
    Projector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstNonNegSynthLight")]
pub enum Light {
    #[enum_value(name = "Light adds, as in real optics", nick = "linear")]
    Linear,
    #[enum_value(name = "Code values add, as in the paper's figures", nick = "encoded")]
    Encoded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstNonNegSynthDisplayTransfer")]
pub enum DisplayTransfer {
    #[enum_value(name = "sRGB", nick = "srgb")]
    Srgb,
    #[enum_value(name = "The BT.709 camera curve", nick = "bt709")]
    Bt709,
    #[enum_value(name = "Gamma 2.2", nick = "gamma22")]
    Gamma22,
    #[enum_value(name = "Gamma 2.4 (BT.1886)", nick = "gamma24")]
    Gamma24,
    #[enum_value(name = "Linear", nick = "linear")]
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstNonNegSynthOutput")]
pub enum Output {
    #[enum_value(name = "What the eye sees", nick = "combined")]
    Combined,
    #[enum_value(name = "The signal for the display", nick = "residual")]
    Residual,
    #[enum_value(name = "How far the target is out of reach", nick = "error")]
    Error,
    #[enum_value(name = "method=clip on the left, the result on the right", nick = "compare")]
    Compare,
}

#[derive(Clone)]
pub struct Settings {
    pub display: DisplayKind,
    pub misalignment: f64,
    pub delay: u64,
    pub alpha: f64,
    pub beta: f64,
    pub auto_beta: bool,
    pub scene_gain: f64,
    pub display_transfer: DisplayTransfer,
    pub light: Light,
    pub method: Method,
    pub constraint_weight: f64,
    pub smoothing: f64,
    pub tint: Option<String>,
    pub black_level: f64,
    pub generator_location: Option<PathBuf>,
    pub output: Output,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            display: DisplayKind::Glasses,
            misalignment: 0.0,
            delay: 0,
            alpha: DEFAULT_ALPHA,
            beta: DEFAULT_BETA,
            auto_beta: true,
            scene_gain: DEFAULT_SCENE_GAIN,
            display_transfer: DisplayTransfer::Srgb,
            light: Light::Linear,
            method: Method::Perceptual,
            constraint_weight: DEFAULT_CONSTRAINT_WEIGHT,
            smoothing: DEFAULT_SMOOTHING,
            tint: Some(DEFAULT_TINT.into()),
            black_level: 0.0,
            generator_location: None,
            output: Output::Combined,
        }
    }
}

impl Settings {
    pub fn beta(&self) -> f64 {
        if self.auto_beta { 1.0 - self.alpha } else { self.beta }
    }

    pub fn tint(&self) -> Result<[f64; 3], EffectError> {
        parse_numbers("tint", self.tint.as_deref().unwrap_or(DEFAULT_TINT), 0.0..=1.0)
    }

    /// The transfer function to decode a stream by, given the one that its caps state.
    pub fn transfer(&self, stated: Transfer) -> Transfer {
        if self.light == Light::Linear { stated } else { Transfer::Linear }
    }

    pub fn residual_transfer(&self) -> Transfer {
        self.transfer(match self.display_transfer {
            DisplayTransfer::Srgb => Transfer::SRGB,
            DisplayTransfer::Bt709 => Transfer::BT709,
            DisplayTransfer::Gamma22 => Transfer::gamma(2.2),
            DisplayTransfer::Gamma24 => Transfer::gamma(2.4),
            DisplayTransfer::Linear => Transfer::Linear,
        })
    }

    pub fn src_caps(&self) -> SrcCaps {
        if (self.output, self.light) != (Output::Residual, Light::Linear) {
            return SrcCaps::Same;
        }
        SrcCaps::Transfer(match self.display_transfer {
            DisplayTransfer::Srgb => VideoTransferFunction::Srgb,
            DisplayTransfer::Bt709 => VideoTransferFunction::Bt709,
            DisplayTransfer::Gamma22 => VideoTransferFunction::Gamma22,
            DisplayTransfer::Gamma24 => VideoTransferFunction::Unknown,
            DisplayTransfer::Linear => VideoTransferFunction::Gamma10,
        })
    }

    /// `placed` in the primaries of `frame_format`, and the transfer function to decode it by. In
    /// linear light that is its own, so the format of `sink` does not affect its colours.
    pub fn in_light<'a>(
        &self,
        placed: PlacedFrame<'a>,
        frame_format: &Format,
    ) -> (PlacedFrame<'a>, Transfer) {
        match self.light {
            Light::Linear => placed.with_own_transfer(frame_format),
            Light::Encoded => (placed, Transfer::Linear),
        }
    }

    /// `mean_scene` gives the mean of the scene's light.
    pub fn display(
        &self,
        transfers: Transfers,
        mean_scene: impl FnOnce() -> Option<[f32; 3]>,
    ) -> Result<Display, EffectError> {
        let optics = Optics {
            alpha: self.alpha as f32,
            scene_gain: self.tint()?.map(|tint| (self.scene_gain * tint) as f32),
            black: self.black_level as f32,
            peak: self.beta() as f32,
        };
        // Only the default method adapts white to the brightest light. The paper's methods use
        // absolute light, and so does an HDR proposal.
        let adapts = self.method == Method::Perceptual && !transfers.proposal.is_hdr();
        Ok(match self.display {
            DisplayKind::Glasses if adapts => {
                Display::glasses(&optics, optics.brightest(), transfers)
            }
            DisplayKind::Glasses => Display::glasses(&optics, 1.0, transfers),
            DisplayKind::Projector => {
                Display::projector(&optics, mean_scene().unwrap_or([1.0; 3]), transfers)
            }
        })
    }

    pub fn objective(&self) -> Objective {
        match self.method {
            Method::Perceptual => Objective::Perceptual,
            Method::Affine => {
                Objective::Affine { constraint_weight: self.constraint_weight as f32 }
            }
            Method::Clip => Objective::Clip,
        }
    }

    pub fn view(&self) -> View {
        match self.output {
            Output::Combined | Output::Compare => View::Combined,
            Output::Residual => View::Residual,
            Output::Error => View::Error,
        }
    }
}
