//! The triangles of an STL, OBJ or PLY file.

use std::io::{Cursor, Error};
use std::path::Path;

use glam::Vec3;
use ply_rs_bw::ply::{Property, PropertyAccess, PropertyAccessResult};

use super::{Facet, Fault};

pub const MAX_BYTES: u64 = 256 << 20;
pub const MAX_TRIANGLES: usize = 4_000_000;

pub fn read(path: &Path) -> Result<Vec<Facet>, Fault> {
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
        1..=MAX_BYTES => parse(std::fs::read(path)?),
        _ => Err(Fault::TooLarge),
    }
}

fn damaged(error: impl ToString) -> Fault {
    Fault::Damaged(error.to_string().chars().take(120).collect())
}

fn within_limit(
    triangles: impl Iterator<Item = Result<Facet, Fault>>,
) -> Result<Vec<Facet>, Fault> {
    triangles
        .enumerate()
        .map(|(count, next)| if count < MAX_TRIANGLES { next } else { Err(Fault::TooLarge) })
        .collect()
}

/// A triangle from the numbers of its corners.
fn indexed(corners: [u32; 3], point: impl Fn(usize) -> Option<Vec3>) -> Result<Facet, Fault> {
    let [a, b, c] = corners.map(|index| {
        point(index as usize).ok_or_else(|| damaged("a face has a vertex that is missing"))
    });
    Ok([a?, b?, c?])
}

fn stl(mut bytes: Vec<u8>) -> Result<Vec<Facet>, Fault> {
    // The reader takes a file for text if it starts with "solid ". But a binary one may do so too,
    // and a text one need have no name after that word.
    let count = bytes
        .get(80..)
        .and_then(<[u8]>::first_chunk)
        .map(|count| u64::from(u32::from_le_bytes(*count)));
    if count.is_some_and(|count| 84 + 50 * count == bytes.len() as u64) {
        bytes[0] = 0;
    } else if bytes.starts_with(b"solid") {
        bytes.splice(5..5, *b" teeth");
    }
    let mut reader = Cursor::new(bytes);
    let triangles = stl_io::create_stl_reader(&mut reader).map_err(damaged)?;
    within_limit(
        triangles.map(|next| Ok(next.map_err(damaged)?.vertices.map(|point| Vec3::from(point.0)))),
    )
}

fn obj(bytes: Vec<u8>) -> Result<Vec<Facet>, Fault> {
    let options = tobj::LoadOptions {
        triangulate: true,
        ignore_points: true,
        ignore_lines: true,
        ..Default::default()
    };
    let (models, _) = tobj::load_obj_buf(&mut &bytes[..], &options, |_| Ok(Default::default()))
        .map_err(damaged)?;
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

fn ply(bytes: Vec<u8>) -> Result<Vec<Facet>, Fault> {
    let file = ply_rs_bw::parser::Parser::<PlyElement>::new()
        .read_ply(&mut &bytes[..])
        .map_err(damaged)?;
    let [vertices, faces] =
        ["vertex", "face"].map(|name| file.payload.get(name).map_or(&[][..], Vec::as_slice));
    within_limit(faces.iter().flat_map(|PlyElement { corners, .. }| {
        let point = |index: usize| vertices.get(index).map(|vertex| vertex.point);
        corners.windows(2).skip(1).map(move |side| indexed([corners[0], side[0], side[1]], point))
    }))
}
