//! The one kind of layer that these networks are made of. It is computed a row at a time, so what
//! passes between its steps stays in the first-level cache.

use super::convolution::{Convolution, InputRow};
use super::depthwise::Depthwise;
use super::tensor::Tensor;
use crate::maths::buffer::Buffer;
use crate::maths::simd::*;

pub struct MobileBlock {
    /// If there is one, `convolution` is 1x1.
    pub depthwise: Option<Depthwise>,
    pub convolution: Convolution,
    /// Whether the input is added, after a max pool if the block halves its size.
    pub is_residual: bool,
}

/// Blocks that each feed the next. There is at least one.
pub struct Chain(pub Vec<MobileBlock>);

impl Chain {
    pub fn run(&self, input: &Tensor) -> Tensor {
        self.0[1..].iter().fold(self.0[0].run(input), |features, block| block.run(&features))
    }
}

impl MobileBlock {
    pub fn run(&self, input: &Tensor) -> Tensor {
        dispatch!(level(), simd => self.run_on(simd, input))
    }

    #[inline(always)]
    pub(super) fn run_on<S: Simd>(&self, simd: S, input: &Tensor) -> Tensor {
        let (convolution, channels) = (&self.convolution, input.channels);
        let (striding, side) = match &self.depthwise {
            Some(depthwise) => (depthwise.striding, Depthwise::SIDE),
            None => (convolution.striding, convolution.side),
        };
        let [width, height] = [input.width, input.height].map(|len| striding.output_len(len, side));
        let [before, after] = convolution.striding.padding;
        let padded = (before + after > 0).then(|| {
            input.padded(before, input.width + before + after, input.height + before + after)
        });
        let source = padded.as_ref().unwrap_or(input);

        let mut output = Tensor::scratch(width, height, convolution.outputs);
        let [mut filtered, mut pooled] = [(); 2].map(|()| Buffer::scratch(width * channels));
        for (y, out) in output.rows_mut().enumerate() {
            let mut under_kernel = Vec::with_capacity(convolution.side);
            match &self.depthwise {
                Some(depthwise) => {
                    depthwise.row(simd, input, y, &mut filtered);
                    under_kernel.push(&filtered[..]);
                }
                None => under_kernel
                    .extend((0..side).map(|down| source.row(y * striding.stride + down))),
            }
            let shortcut = match (self.is_residual, striding.stride) {
                (false, _) => (&[][..], 0),
                (true, 1) => (input.row(y), channels),
                (true, _) => {
                    input.max_pool_row(y, &mut pooled);
                    (&pooled[..], channels)
                }
            };
            convolution.row(
                simd,
                &InputRow { under_kernel: (&under_kernel, channels), shortcut },
                out,
            );
        }
        output
    }
}
