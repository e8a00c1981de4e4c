//! Why a model file is refused, and the limits that it must keep to.

use std::path::PathBuf;

/// Twice a depth-4 VGG19 in single precision.
pub const MAX_BYTES: u64 = 64 << 20;
pub const MAX_CHANNELS: usize = 512;

#[derive(Debug, thiserror::Error)]
#[error("cannot load model \"{path}\": {fault}")]
pub struct ModelError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("the file is empty")]
    Empty,
    #[error("it has {0} bytes, over the limit of {limit} MiB", limit = MAX_BYTES >> 20)]
    TooLarge(u64),
    #[error("it is truncated or not a safetensors file ({0})")]
    Format(#[from] safetensors::SafeTensorError),
    #[error("{0} is missing")]
    Missing(String),
    #[error("{0} does not belong in this model")]
    Unexpected(String),
    #[error("{name} is {found}, expected F32 or F16")]
    Type { name: String, found: safetensors::Dtype },
    #[error("{name} is {found}, expected {expected}")]
    Shape { name: String, found: String, expected: String },
    #[error("{name} has {found} outputs, expected 4 to {MAX_CHANNELS}")]
    Channels { name: String, found: usize },
    #[error("{0} holds a value that is not finite")]
    NotFinite(String),
    #[error("it is a compact model, which only method=coherent can use")]
    NotVgg,
    #[error("it is a VGG model; set method=wct or method=adain to use it")]
    NotCompact,
}
