//! A [`Layer`] as tensors, for running and for training.

use tch::{Device, TchError, Tensor};

use crate::nn::{Layer, Resample};

pub struct TorchLayer {
    pub weight: Tensor,
    pub bias: Tensor,
    pub relu: bool,
    pub resample: Resample,
}

// SAFETY: a shared layer's tensors are only read, which libtorch allows from any number of threads.
unsafe impl Sync for TorchLayer {}

impl Clone for TorchLayer {
    fn clone(&self) -> Self {
        Self { weight: self.weight.shallow_clone(), bias: self.bias.shallow_clone(), ..*self }
    }
}

impl TorchLayer {
    pub fn upload(layer: &Layer, device: Device) -> Result<Self, TchError> {
        let weight =
            Tensor::f_from_slice(&layer.weights)?.f_view([layer.outputs as i64, -1, 3, 3])?;
        Ok(Self {
            weight: super::channels_last(&weight)?.f_to_device(device)?,
            bias: Tensor::f_from_slice(&layer.bias)?.f_to_device(device)?,
            relu: layer.relu,
            resample: layer.resample,
        })
    }

    /// What the convolution itself reads: the batch, resampled and padded.
    pub fn padded_input(&self, batch: &Tensor) -> Result<Tensor, TchError> {
        let (_, _, height, width) = batch.size4()?;
        let batch = match self.resample {
            Resample::UpsampleBefore => {
                batch.f_upsample_nearest2d([2 * height, 2 * width], None, None)?
            }
            Resample::UnshuffleBefore => {
                batch.f_replication_pad2d([0, width % 2, 0, height % 2])?.f_pixel_unshuffle(2)?
            }
            _ => batch.shallow_clone(),
        };
        // A single row or column is its own reflection, which libtorch refuses to take.
        let mode = |len| if len == 1 { "replicate" } else { "reflect" };
        match batch.size4()? {
            (_, _, 2.., 2..) => batch.f_reflection_pad2d([1; 4]),
            (_, _, height, width) => batch.f_pad([1, 1, 0, 0], mode(width), None)?.f_pad(
                [0, 0, 1, 1],
                mode(height),
                None,
            ),
        }
    }

    /// Runs in the batch's precision.
    pub fn forward(&self, batch: &Tensor) -> Result<Tensor, TchError> {
        let (weight, bias) =
            (self.weight.f_to_kind(batch.kind())?, self.bias.f_to_kind(batch.kind())?);
        // The long form, to refuse TensorFloat-32: whitening would magnify its rounding.
        let (transposed, benchmark, deterministic, cudnn, tf32) = (false, false, true, true, false);
        let mut out = self.padded_input(batch)?.f_internal_convolution(
            &weight,
            Some(&bias),
            [1, 1],
            [0, 0],
            [1, 1],
            transposed,
            [0, 0],
            1,
            benchmark,
            deterministic,
            cudnn,
            tf32,
        )?;
        if self.relu {
            out = out.f_relu_()?;
        }
        match self.resample {
            Resample::PoolAfter => out.f_max_pool2d([2, 2], [2, 2], [0, 0], [1, 1], true),
            Resample::ShuffleAfter => out.f_pixel_shuffle(2),
            _ => Ok(out),
        }
    }
}
