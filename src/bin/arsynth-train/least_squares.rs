//! Closed-form fit of one layer.

use anyhow::Result;
use gstarsynth::nn::torch::TorchLayer;
use tch::{Kind, Tensor};

/// Sets `layer` to the ridge regression of `targets` on its `inputs`, ignoring its ReLU.
/// `ridge` is relative to the inputs' mean variance.
pub fn fit(layer: &TorchLayer, inputs: &Tensor, targets: &Tensor, ridge: f64) -> Result<()> {
    let (outputs, channels, ..) = layer.weight.size4()?;
    let size = 9 * channels;
    let input_mean = inputs.mean_dim([0, 2, 3].as_slice(), true, Kind::Float);
    let target_mean = targets.mean_dim([0, 2, 3].as_slice(), true, Kind::Float);

    let mut gram = Tensor::zeros([size, size], (Kind::Float, inputs.device()));
    let mut cross = Tensor::zeros([size, outputs], (Kind::Float, inputs.device()));
    // Neighbouring pixels say much the same, so large maps are thinned. An odd step meets every phase.
    let step = if targets.numel() as i64 / outputs > 200 * size { 3 } else { 1 };
    for (input, target) in inputs.split(4, 0).iter().zip(targets.split(4, 0)) {
        let samples = |columns: Tensor| columns.transpose(0, 1).flatten(1, 2);
        let patches = samples(layer.padded_input(&(input - &input_mean))?.im2col(
            [3, 3],
            [1, 1],
            [0, 0],
            [step, step],
        ));
        let wanted = samples((target - &target_mean).im2col([1, 1], [1, 1], [0, 0], [step, step]));
        let _ = gram.addmm_(&patches, &patches.tr());
        let _ = cross.addmm_(&patches, &wanted.tr());
    }

    let (gram, cross) = (gram.to_kind(Kind::Double), cross.to_kind(Kind::Double));
    let damping = gram.trace() * (ridge / size as f64) + 1e-6;
    let damped = &gram + Tensor::eye(size, (Kind::Double, gram.device())) * damping;
    let weight = cross.cholesky_solve(&damped.f_linalg_cholesky(false)?, false).tr();
    layer.weight.shallow_clone().copy_(&weight.reshape([outputs, channels, 3, 3]));
    let shift = (&layer.weight * input_mean).flatten(1, 3).sum_dim_intlist(1, false, Kind::Float);
    layer.bias.shallow_clone().copy_(&(target_mean.flatten(0, 3) - shift));
    Ok(())
}
