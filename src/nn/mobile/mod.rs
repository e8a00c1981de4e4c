//! Small networks in the manner of MobileNet, on one thread of the CPU.
//!
//! Each takes under a millisecond, so it is whole networks that run side by side.

mod block;
mod convolution;
mod depthwise;
mod flatbuffer;
mod tensor;
#[cfg(test)]
mod tests;
mod tflite;

pub use self::block::{Chain, MobileBlock};
pub use self::convolution::{Convolution, Striding, Weights};
pub use self::depthwise::Depthwise;
pub use self::tensor::Tensor;
pub use self::tflite::Graph;
