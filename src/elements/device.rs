//! Where networks run.

use crate::nn::EngineError;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstArsynthDevice")]
pub enum Device {
    #[default]
    #[enum_value(name = "The plugin's own engine", nick = "cpu")]
    Cpu,
    #[enum_value(name = "libtorch on the processor", nick = "torch-cpu")]
    TorchCpu,
    #[enum_value(name = "libtorch on the first CUDA device", nick = "cuda")]
    Cuda,
}

impl Device {
    /// libtorch on the GPU for `cuda`, and otherwise on the processor.
    #[cfg(feature = "torch")]
    pub fn torch(self, threads: usize) -> Result<crate::nn::torch::Torch, EngineError> {
        crate::nn::torch::Torch::new(self == Self::Cuda, threads)
            .map_err(|error| EngineError(format!("device=cuda: {error}")))
    }

    /// Fails if this build or machine lacks the device.
    pub fn check(self, _threads: usize) -> Result<(), EngineError> {
        match self {
            Self::Cpu => Ok(()),
            #[cfg(feature = "torch")]
            _ => self.torch(_threads).map(drop),
            #[cfg(not(feature = "torch"))]
            Self::TorchCpu => Err(needs_torch("device=torch-cpu")),
            #[cfg(not(feature = "torch"))]
            Self::Cuda => Err(needs_torch("device=cuda")),
        }
    }
}

#[cfg(not(feature = "torch"))]
pub fn needs_torch(what: &str) -> EngineError {
    EngineError(format!("{what} needs libtorch, which this build lacks; build with `make torch`"))
}
