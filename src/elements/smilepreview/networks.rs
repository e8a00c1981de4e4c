//! The face networks: MediaPipe's two from their files, and the built-in mouth parser.

use std::path::Path;

use crate::elements::installed::find_installed;
use crate::elements::paired::EffectError;
use crate::face::{Detector, FaceNetworks, LandmarkNetwork, Parser};
use crate::nn::EngineError;

const PARSER: &[u8] = include_bytes!("../../../models/mouth.safetensors");
/// The name of each file after its SHA-256, as `sha256sum` writes them.
const CHECKSUMS: &str = include_str!("../../../models/face.sha256");
const DETECTOR: &str = "face_detection_short_range.tflite";
const LANDMARKS: &str = "face_landmark_with_attention.tflite";
const MAX_BYTES: u64 = 4 << 20;

pub fn load(folder: Option<&Path>) -> Result<FaceNetworks, EffectError> {
    Ok(FaceNetworks {
        detector: published(folder, DETECTOR, Detector::parse)?,
        landmarks: published(folder, LANDMARKS, LandmarkNetwork::parse)?,
        parser: Parser::parse(PARSER)
            .map_err(|fault| EngineError(format!("a built-in model is damaged: {fault}")))?,
    })
}

/// The code knows these very files, so it takes no others.
fn published<T>(
    folder: Option<&Path>,
    name: &str,
    parse: fn(&[u8]) -> Option<T>,
) -> Result<T, EffectError> {
    let path = folder
        .map(|folder| folder.join(name))
        .or_else(|| find_installed(name))
        .unwrap_or(name.into());
    let failed = |cause: String| EffectError::FaceModel(path.clone(), cause);
    let is_small = std::fs::metadata(&path).map(|about| about.is_file() && about.len() < MAX_BYTES);
    let bytes =
        is_small.and_then(|is_small| if is_small { std::fs::read(&path) } else { Ok(Vec::new()) });
    let bytes = bytes.map_err(|error| failed(error.to_string()))?;
    let checksum =
        glib::compute_checksum_for_data(glib::ChecksumType::Sha256, &bytes).unwrap_or_default();
    let is_known = CHECKSUMS.lines().any(|line| line.split_once("  ") == Some((&checksum, name)));
    is_known
        .then(|| parse(&bytes))
        .flatten()
        .ok_or_else(|| failed("it is damaged, or not that of MediaPipe 0.10.21".into()))
}
