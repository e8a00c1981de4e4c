//! The engine on libtorch, for CUDA, and what the trainer shares with it.

mod generator;
mod layer;

use faer::Col;
use once_cell::sync::Lazy;
use tch::{Device, Kind, TchError, Tensor};

pub use self::generator::Generator;
pub use self::layer::TorchLayer;
use super::engine::Result;
use super::{Engine, EngineError, Layer};
use crate::maths::moments::{Affine, Moments};
use crate::picture::{Picture, Plane};

#[derive(Clone, Copy)]
pub struct Torch {
    device: Device,
    threads: usize,
}

/// 1 x channels x height x width.
pub struct Map(Tensor);

impl Clone for Map {
    fn clone(&self) -> Self {
        Self(self.0.shallow_clone())
    }
}

impl Torch {
    pub fn new(cuda: bool, threads: usize) -> Result<Self> {
        let torch = Self { device: if cuda { Device::Cuda(0) } else { Device::Cpu }, threads };
        if cuda && !torch.call(|| Ok(tch::Cuda::is_available()))? {
            return Err(EngineError("libtorch finds no CUDA device on this machine".into()));
        }
        Ok(torch)
    }

    /// libtorch starts a team of workers for each thread that calls it, so only one thread does.
    fn call<T: Send>(
        self,
        work: impl FnOnce() -> std::result::Result<T, TchError> + Send,
    ) -> Result<T> {
        static CALLER: Lazy<std::result::Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
            Lazy::new(|| {
                rayon::ThreadPoolBuilder::new()
                    .num_threads(1)
                    .thread_name(|_| "arsynth-torch".into())
                    .build()
            });
        let caller = CALLER.as_ref().map_err(|error| EngineError(error.to_string()))?;
        let result = caller.install(|| {
            if tch::get_num_threads() != self.threads as i32 {
                tch::set_num_threads(self.threads as i32);
            }
            tch::no_grad(work)
        });
        result.map_err(|error| {
            let text = error.to_string();
            // What follows is a C++ stack trace.
            EngineError(text.split("Exception raised from").next().unwrap_or(&text).trim().into())
        })
    }
}

/// A picture as 3 x height x width.
pub fn to_tensor(picture: &Picture) -> std::result::Result<Tensor, TchError> {
    let planes = picture.planes.iter().map(|plane| Tensor::f_from_slice(plane));
    Tensor::f_cat(&planes.collect::<std::result::Result<Vec<_>, _>>()?, 0)?.f_view([
        3,
        picture.height() as i64,
        -1,
    ])
}

/// The top left corner of a 3 x height x width tensor.
pub fn to_picture(
    tensor: &Tensor,
    width: usize,
    height: usize,
) -> std::result::Result<Picture, TchError> {
    let corner = tensor.f_narrow(1, 0, height as i64)?.f_narrow(2, 0, width as i64)?;
    let corner = corner.f_to_kind(Kind::Float)?.f_to_device(Device::Cpu)?.f_contiguous()?;
    let mut picture = Picture::scratch(width, height);
    for (channel, plane) in picture.planes.iter_mut().enumerate() {
        corner.f_get(channel as i64)?.f_copy_data(plane, width * height)?;
    }
    Ok(picture)
}

/// The same values with each pixel's channels together, which libtorch convolves faster.
pub fn channels_last(batch: &Tensor) -> std::result::Result<Tensor, TchError> {
    batch.f_permute([0, 2, 3, 1])?.f_contiguous()?.f_permute([0, 3, 1, 2])
}

impl Map {
    /// Pixels x channels.
    fn pixels(&self) -> std::result::Result<Tensor, TchError> {
        self.0.f_permute([0, 2, 3, 1])?.f_flatten(0, 2)
    }
}

impl Engine for Torch {
    type Layer = TorchLayer;
    type Map<'a> = Map;

    fn prepare(&self, layer: &Layer) -> Result<TorchLayer> {
        self.call(|| TorchLayer::upload(layer, self.device))
    }

    fn upload(&self, picture: &Picture) -> Result<Map> {
        self.call(|| {
            channels_last(&to_tensor(picture)?.f_to_device(self.device)?.f_unsqueeze(0)?).map(Map)
        })
    }

    fn convolve<'a>(&self, map: Self::Map<'a>, layer: &TorchLayer) -> Result<Self::Map<'a>> {
        let layer = layer.clone();
        self.call(move || layer.forward(&map.0).map(Map))
    }

    fn transform<'a>(&self, map: Self::Map<'a>, affine: Affine) -> Result<Self::Map<'a>> {
        let upload = |values: Vec<f64>| {
            Tensor::f_from_slice(&values)?.f_to_kind(Kind::Float)?.f_to_device(self.device)
        };
        self.call(move || {
            let (_, channels, height, width) = map.0.size4()?;
            let columns = affine.matrix.col_iter().flat_map(|column| column.iter().copied());
            let transposed = upload(columns.collect())?.f_view([channels, channels])?;
            let pixels = upload(affine.offset.iter().copied().collect())?
                .f_addmm(&map.pixels()?, &transposed)?;
            pixels.f_view([1, height, width, channels])?.f_permute([0, 3, 1, 2]).map(Map)
        })
    }

    fn mix<'a>(&self, from: Self::Map<'a>, to: Self::Map<'a>, t: f32) -> Result<Self::Map<'a>> {
        self.call(move || from.0.f_lerp(&to.0, f64::from(t)).map(Map))
    }

    fn keep<'a>(&self, map: Self::Map<'a>) -> Self::Map<'a> {
        map
    }

    fn moments(&self, map: Map, weights: Option<&Plane>) -> Result<Moments> {
        self.call(move || {
            let pixels = map.pixels()?;
            let (count, channels) = pixels.size2()?;
            let origin = pixels.f_mean_dim(0, false, Kind::Float)?;
            let centred = pixels.f_sub(&origin)?;
            let weighted = match weights {
                Some(plane) => centred.f_mul(
                    &Tensor::f_from_slice(plane)?.f_to_device(self.device)?.f_unsqueeze(1)?,
                )?,
                None => centred.shallow_clone(),
            };
            let products = weighted.f_tr()?.f_mm(&centred)?.f_flatten(0, 1)?;
            let all = Tensor::f_cat(
                &[origin, weighted.f_sum_dim_intlist(0, false, Kind::Float)?, products],
                0,
            )?;
            let all = Vec::<f64>::try_from(all.f_to_device(Device::Cpu)?)?;

            let size = channels as usize;
            let weight = weights.map_or(count as f64, |plane| plane.sum().into());
            let sum = Col::from_fn(size, |i| all[size + i]);
            let mut moments = Moments::from_sums(weight, sum, |i, j| all[(2 + i) * size + j]);
            moments.mean += Col::from_fn(size, |i| all[i]);
            Ok(moments)
        })
    }

    fn download(&self, map: Map, width: usize, height: usize) -> Result<Picture> {
        self.call(move || to_picture(&map.0.f_get(0)?, width, height))
    }
}
