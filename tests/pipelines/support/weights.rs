//! Model files to tamper with.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// Each tensor's shape and values.
pub type Weights = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

/// Of a built-in model.
pub fn read(name: &str) -> Weights {
    let bytes = std::fs::read(super::in_project(&format!("models/{name}.safetensors"))).unwrap();
    let values = |view: &TensorView| {
        view.data()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| half::f16::from_le_bytes(bytes).to_f32())
            .collect()
    };
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors();
    tensors.into_iter().map(|(name, view)| (name, (view.shape().to_vec(), values(&view)))).collect()
}

/// In single precision.
pub fn write(path: &Path, weights: &Weights) {
    let views = weights.iter().map(|(name, (shape, values))| {
        (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
    });
    safetensors::serialize_to_file(views, None, path).unwrap();
}
