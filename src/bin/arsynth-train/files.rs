//! Writes files whole or not at all, so that an interrupted run leaves nothing broken.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use tch::{Device, Kind, Tensor};

/// `path` with more added to its name.
pub fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_added_extension(extension)
}

/// Fails now, and not after the training.
pub fn check_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "cannot write \"{}\": it is a folder", path.display());
    let probe = beside(path, "partial");
    std::fs::write(&probe, [])
        .and_then(|()| std::fs::remove_file(&probe))
        .with_context(|| format!("cannot write \"{}\"", path.display()))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = beside(path, "partial");
    let replace = || {
        let mut file = std::fs::File::create(&partial)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        std::fs::rename(&partial, path)
    };
    replace().with_context(|| format!("cannot write \"{}\"", path.display()))
}

/// In half or single precision, with one note in the metadata.
pub fn write_tensors(
    path: &Path,
    tensors: &[(String, Tensor)],
    kind: Kind,
    note: (&str, &str),
) -> Result<()> {
    let mut contents = Vec::new();
    for (name, tensor) in tensors {
        let tensor = tensor.detach().to_device(Device::Cpu).to_kind(kind).contiguous();
        ensure!(
            bool::try_from(tensor.isfinite().all())?,
            "training diverged: {name} is not finite"
        );
        let mut bytes = vec![0; tensor.numel() * kind.elt_size_in_bytes()];
        tensor.copy_data_u8(&mut bytes, tensor.numel());
        contents.push((
            name,
            tensor.size().iter().map(|&side| side as usize).collect::<Vec<_>>(),
            bytes,
        ));
    }
    let dtype = if kind == Kind::Half { Dtype::F16 } else { Dtype::F32 };
    let views = contents
        .iter()
        .map(|(name, shape, bytes)| Ok((name, TensorView::new(dtype, shape.clone(), bytes)?)));
    let metadata = HashMap::from([(note.0.to_owned(), note.1.to_owned())]);
    write(path, &safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))?)
}

pub fn read_note(path: &Path, key: &str) -> Result<Option<String>> {
    let (_, header) = safetensors::SafeTensors::read_metadata(&std::fs::read(path)?)?;
    Ok(header.metadata().as_ref().and_then(|notes| notes.get(key)).cloned())
}

/// Each batch becomes a row of pictures.
pub fn write_sheet(path: &Path, batches: &[Tensor]) -> Result<()> {
    let rows: Vec<_> = batches.iter().map(|batch| Tensor::cat(&batch.unbind(0), 2)).collect();
    let sheet = (Tensor::cat(&rows, 1).clamp(0.0, 1.0) * 255.0)
        .round()
        .to_kind(Kind::Uint8)
        .permute([1, 2, 0]);
    let (height, width, _) = sheet.size3()?;
    let pixels = Vec::<u8>::try_from(sheet.to_device(Device::Cpu).flatten(0, 2))?;
    let mut png = Cursor::new(Vec::new());
    image::write_buffer_with_format(
        &mut png,
        &pixels,
        width as u32,
        height as u32,
        image::ColorType::Rgb8,
        image::ImageFormat::Png,
    )?;
    write(path, png.get_ref())
}
