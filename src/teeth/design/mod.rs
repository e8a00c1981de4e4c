//! A dental lab's own design: a mesh in millimetres, in any position and orientation.

mod file;
mod orientation;
mod scan;

use std::path::{Path, PathBuf};

use glam::Vec3;

use self::file::{MAX_BYTES, MAX_TRIANGLES};
use super::relief::Relief;

/// Millimetres. From four front teeth to a whole plaster model.
const SIZES: std::ops::Range<f32> = 20.0..120.0;

type Facet = [Vec3; 3];

#[derive(Debug, thiserror::Error)]
#[error("cannot load mesh \"{path}\": {fault}")]
pub struct DesignError {
    path: PathBuf,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{0}")]
    Unreadable(#[from] std::io::Error),
    #[error("its name does not end in .stl, .obj or .ply")]
    Kind,
    #[error("it is over the limit of {} MB or {MAX_TRIANGLES} triangles; decimate it first", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is truncated or damaged ({0})")]
    Damaged(String),
    #[error("it is empty: it has no triangles")]
    Empty,
    #[error("it has a coordinate that is not finite")]
    NotFinite,
    #[error("it is {0:.3} units across, and an arch is {low} to {high} millimetres; export it in millimetres", low = SIZES.start, high = SIZES.end)]
    Size(f32),
    #[error("it is not a dental arch: it has no curved row of teeth")]
    NotAnArch,
}

pub fn load(path: &Path) -> Result<Relief, DesignError> {
    file::read(path).and_then(relief_of).map_err(|fault| DesignError { path: path.into(), fault })
}

fn relief_of(mut triangles: Vec<Facet>) -> Result<Relief, Fault> {
    if !triangles.as_flattened().iter().all(|point| point.is_finite()) {
        return Err(Fault::NotFinite);
    }
    // Far from the origin, sums of squares would lose their precision.
    let origin = triangles.first().ok_or(Fault::Empty)?[0];
    triangles.as_flattened_mut().iter_mut().for_each(|point| *point -= origin);
    let farthest = |from: Vec3| {
        let points = triangles.as_flattened().iter().copied();
        points
            .max_by(|a, b| a.distance_squared(from).total_cmp(&b.distance_squared(from)))
            .unwrap_or(from)
    };
    let end = farthest(Vec3::ZERO);
    let size = end.distance(farthest(end));
    if !SIZES.contains(&size) {
        return Err(Fault::Size(size));
    }
    let scans = orientation::candidates(&triangles)
        .into_iter()
        .filter_map(|frame| scan::levelled(&triangles, frame));
    scans
        .max_by(|a, b| a.likelihood.total_cmp(&b.likelihood))
        .map(|scan| scan.relief)
        .ok_or(Fault::NotAnArch)
}
