//! The architectures: which layers a model has, in what order. Loading and training both follow it.

use crate::nn::Resample;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The paper's truncated VGG and its mirror image.
    Vgg,
    /// The small network of `method=coherent`, which decodes a change of features.
    Compact,
}

pub struct Plan {
    pub family: Family,
    pub encoder: Vec<Step>,
    /// The mirror image of the encoder, in the order that it runs.
    pub decoder: Vec<Step>,
}

pub struct Step {
    /// The tensors' names, before `.weight` and `.bias`.
    pub name: String,
    pub bias: bool,
    pub relu: bool,
    pub resample: Resample,
}

impl Plan {
    /// VGG up to `relu{depth}_1`. The third block has three layers in VGG16 and four in VGG19.
    pub fn vgg(depth: usize, third_block: usize) -> Self {
        let (mut encoder, mut decoder) = (Vec::new(), Vec::new());
        for (block, layers) in (1..=depth).zip([2, 2, third_block, 1]) {
            for layer in 1..=if block == depth { 1 } else { layers } {
                let pooled = block < depth && layer == layers;
                let step = |half: &str, relu, resample| Step {
                    name: format!("{half}.conv{block}_{layer}"),
                    bias: true,
                    relu,
                    resample: if pooled { resample } else { Resample::None },
                };
                encoder.push(step("encoder", true, Resample::PoolAfter));
                decoder
                    .insert(0, step("decoder", (block, layer) != (1, 1), Resample::UpsampleBefore));
            }
        }
        Self { family: Family::Vgg, encoder, decoder }
    }

    /// The decoder has no biases, so that no change of features means no change of picture.
    pub fn compact() -> Self {
        let step = |name: &str, relu, resample| Step {
            name: name.into(),
            bias: name.starts_with("encoder"),
            relu,
            resample,
        };
        Self {
            family: Family::Compact,
            encoder: vec![
                step("encoder.fold", true, Resample::UnshuffleBefore),
                step("encoder.mix", true, Resample::None),
            ],
            decoder: vec![
                step("decoder.mix", true, Resample::None),
                step("decoder.fold", false, Resample::ShuffleAfter),
            ],
        }
    }

    /// The plan that a file with these layers follows, or nearly follows.
    pub(super) fn of_file(has_layer: impl Fn(&str) -> bool) -> Self {
        if has_layer("fold") {
            return Self::compact();
        }
        let depth = (2..=4).rfind(|block| has_layer(&format!("conv{block}_1")));
        Self::vgg(depth.unwrap_or(1), if has_layer("conv3_4") { 4 } else { 3 })
    }
}
