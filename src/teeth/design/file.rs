//! The triangles of an STL, OBJ or PLY file.

use std::fs::File;
use std::io::{BufReader, Error};
use std::path::Path;

use glam::Vec3;
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};

use super::{Fault, Triangle};

pub const MOST_BYTES: u64 = 256 << 20;
pub const MOST_TRIANGLES: usize = 4_000_000;

type Reader = BufReader<File>;

pub fn read(path: &Path) -> Result<Vec<Triangle>, Fault> {
    let about = std::fs::metadata(path)?;
    let parse = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("stl") => stl,
        Some("obj") => obj,
        Some("ply") => ply,
        _ => return Err(Fault::Kind),
    };
    match about.len() {
        _ if !about.is_file() => Err(Error::other("it is not a file").into()),
        0 => Err(Fault::Empty),
        1..=MOST_BYTES => parse(BufReader::new(File::open(path)?)),
        _ => Err(Fault::TooLarge),
    }
}

fn damaged(error: impl ToString) -> Fault {
    Fault::Damaged(error.to_string().chars().take(120).collect())
}

fn within_limit(
    triangles: impl Iterator<Item = Result<Triangle, Fault>>,
) -> Result<Vec<Triangle>, Fault> {
    triangles
        .enumerate()
        .map(|(count, next)| if count < MOST_TRIANGLES { next } else { Err(Fault::TooLarge) })
        .collect()
}

/// A triangle from the numbers of its corners.
fn indexed(corners: [u32; 3], point: impl Fn(usize) -> Option<Vec3>) -> Result<Triangle, Fault> {
    let [a, b, c] = corners.map(|index| {
        point(index as usize).ok_or_else(|| damaged("a face has a vertex that is missing"))
    });
    Ok([a?, b?, c?])
}

fn stl(mut reader: Reader) -> Result<Vec<Triangle>, Fault> {
    let triangles = stl_io::create_stl_reader(&mut reader).map_err(damaged)?;
    within_limit(
        triangles.map(|next| Ok(next.map_err(damaged)?.vertices.map(|point| Vec3::from(point.0)))),
    )
}

fn obj(mut reader: Reader) -> Result<Vec<Triangle>, Fault> {
    let options = tobj::LoadOptions {
        triangulate: true,
        ignore_points: true,
        ignore_lines: true,
        ..Default::default()
    };
    let (models, _) =
        tobj::load_obj_buf(&mut reader, &options, |_| Ok(Default::default())).map_err(damaged)?;
    within_limit(models.iter().flat_map(|tobj::Model { mesh, .. }| {
        let point =
            |index: usize| mesh.positions.as_chunks().0.get(index).copied().map(Vec3::from_array);
        mesh.indices.as_chunks().0.iter().map(move |&corners| indexed(corners, point))
    }))
}

/// A vertex or a face, without the colours and normals that it may have.
#[derive(Default)]
struct PlyElement {
    point: Vec3,
    corners: Vec<u32>,
}

impl PropertyAccess for PlyElement {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, value: Property) -> PropertyAccessResult {
        match ["x", "y", "z"].iter().position(|axis| *axis == name) {
            Some(axis) => self.point[axis] = value.to_f32_lossy().unwrap_or(f32::NAN),
            None if name.starts_with("vertex_ind") => {
                self.corners = value.to_u32_list().unwrap_or_default()
            }
            None => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

fn ply(mut reader: Reader) -> Result<Vec<Triangle>, Fault> {
    let file =
        ply_rs_bw::parser::Parser::<PlyElement>::new().read_ply(&mut reader).map_err(damaged)?;
    let [vertices, faces] =
        ["vertex", "face"].map(|name| file.payload.get(name).map_or(&[][..], Vec::as_slice));
    within_limit(faces.iter().flat_map(|PlyElement { corners, .. }| {
        let point = |index: usize| vertices.get(index).map(|vertex| vertex.point);
        corners.windows(2).skip(1).map(move |side| indexed([corners[0], side[0], side[1]], point))
    }))
}
