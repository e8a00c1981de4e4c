//! A TorchScript model that makes a proposal from the scene: the first stage of Luo et al.

use std::path::{Path, PathBuf};

use tch::{CModule, Kind, TchError, Tensor};

use super::{Torch, to_picture, to_tensor};
use crate::nn::EngineError;
use crate::picture::Picture;

/// Generators halve their input several times, and fail or change its size unless it divides.
/// The first multiple that works is kept; a U-Net of eight levels takes the last.
const SIDE_MULTIPLES: [i64; 3] = [8, 32, 256];

pub struct Generator {
    torch: Torch,
    module: CModule,
    path: PathBuf,
    multiples: &'static [i64],
}

impl Generator {
    pub fn load(torch: Torch, path: &Path) -> Result<Self, EngineError> {
        let module = torch.call(|| {
            // Read here, as libtorch does not say why a file will not open.
            let mut module =
                CModule::load_data_on_device(&mut std::fs::File::open(path)?, torch.device)?;
            module.f_set_eval()?;
            Ok(module)
        });
        let module = module.map_err(|error| {
            EngineError(format!("cannot load generator \"{}\": {error}", path.display()))
        })?;
        Ok(Self { torch, module, path: path.into(), multiples: &SIDE_MULTIPLES })
    }

    pub fn propose(&mut self, scene: &Picture) -> Result<Picture, EngineError> {
        let mut first_error = None;
        for (index, &multiple) in self.multiples.iter().enumerate() {
            match self.torch.call(|| self.run(scene, multiple)) {
                Ok(proposal) => {
                    self.multiples = &self.multiples[index..];
                    return Ok(proposal);
                }
                Err(error) => first_error = first_error.or(Some(error.0)),
            }
        }
        Err(EngineError(format!(
            "generator \"{}\" failed: {}",
            self.path.display(),
            first_error.unwrap_or_default()
        )))
    }

    fn run(&self, scene: &Picture, multiple: i64) -> Result<Picture, TchError> {
        let extra = |len: usize| {
            ((len as u64).max(32).next_multiple_of(multiple as u64) - len as u64) as i64
        };
        let input =
            to_tensor(scene)?.f_to_device(self.torch.device)?.f_unsqueeze(0)?.f_clamp(0.0, 1.0)?;
        let input =
            input.f_replication_pad2d([0, extra(scene.width()), 0, extra(scene.height())])?;
        let output = self.module.forward_ts(&[&input])?;
        if output.size() != input.size() {
            let shape = |tensor: &Tensor| {
                tensor.size().iter().map(i64::to_string).collect::<Vec<_>>().join("x")
            };
            return Err(TchError::Shape(format!(
                "its output is {}, expected {}",
                shape(&output),
                shape(&input)
            )));
        }
        let output = output.f_to_kind(Kind::Float)?;
        if !bool::try_from(output.f_isfinite()?.f_all()?)? {
            return Err(TchError::Convert("its output holds a value that is not finite".into()));
        }
        to_picture(&output.f_get(0)?.f_clamp(0.0, 1.0)?, scene.width(), scene.height())
    }
}
