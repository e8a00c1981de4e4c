//! A dental lab's own design, through `mesh-location`.

use glam::{Affine3A, Quat, Vec3};
use rand::prelude::*;

use super::*;

type Triangles = Vec<[Vec3; 3]>;

/// Teeth along a parabola. Each has a thin edge, a thick neck, and a root that is `root` long.
fn arch(widths: &[f32], root: f32) -> Triangles {
    let mut triangles = Vec::new();
    for side in [-1.0_f32, 1.0] {
        let mut end = Vec3::ZERO;
        for &width in widths {
            let along = Vec3::new(side, 0.0, 0.075 * (end.x.abs() + 1.5)).normalize();
            let (middle, out) = (end + along * width / 2.0, side * along.cross(Vec3::NEG_Y));
            // The height, and the shares of the width and of the thickness there.
            let rings = [
                (0.0, 0.0, 0.0),
                (0.0, 0.8, 0.15),
                (1.2, 1.0, 0.35),
                (4.0, 1.02, 0.7),
                (9.5, 0.75, 1.0),
                (9.5 + root, 0.0, 0.0),
            ];
            let point = |ring: usize, step: usize| {
                let ((height, wide, thick), (sin, cos)) =
                    (rings[ring], (step as f32 * std::f32::consts::TAU / 16.0).sin_cos());
                middle
                    + height * Vec3::Y
                    + 0.5 * width * wide * cos * along
                    + (3.2 * thick * sin - 0.22 * height) * out
            };
            for (ring, step) in (0..5).flat_map(|ring| (0..16).map(move |step| (ring, step))) {
                let [a, b, c, d] =
                    [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(up, on)| point(ring + up, step + on));
                triangles.extend([[a, b, c], [a, c, d]]);
            }
            end += along * width;
        }
    }
    triangles
}

const WHOLE: [f32; 7] = [8.6, 6.6, 7.6, 7.0, 7.0, 10.0, 9.0];

fn moved(triangles: &Triangles, by: Affine3A) -> Triangles {
    triangles.iter().map(|triangle| triangle.map(|point| by.transform_point3(point))).collect()
}

fn binary_stl(triangles: &Triangles) -> Vec<u8> {
    // Some programs begin a binary file as a text file begins.
    let mut bytes = format!("{:80}", "solid design").into_bytes();
    bytes.extend((triangles.len() as u32).to_le_bytes());
    for triangle in triangles {
        bytes.extend(
            [Vec3::Z]
                .iter()
                .chain(triangle)
                .flat_map(Vec3::to_array)
                .flat_map(f32::to_le_bytes)
                .chain([0; 2]),
        );
    }
    bytes
}

fn text_stl(triangles: &Triangles) -> Vec<u8> {
    let facet = |corners: &[Vec3; 3]| {
        let vertices =
            corners.map(|point| format!("vertex {} {} {}\n", point.x, point.y, point.z)).concat();
        format!("facet normal 0 0 0\nouter loop\n{vertices}endloop\nendfacet\n")
    };
    format!("solid\r\n{}endsolid\n", String::from_iter(triangles.iter().map(facet))).into_bytes()
}

/// A line for each corner, and then one for each triangle.
fn lines(triangles: &Triangles, vertex: &str, face: &str, first: usize) -> String {
    let points = triangles
        .as_flattened()
        .iter()
        .map(|point| format!("{vertex}{} {} {}\n", point.x, point.y, point.z));
    let faces = (0..triangles.len())
        .map(|index| 3 * index + first)
        .map(|at| format!("{face} {at} {} {}\n", at + 1, at + 2));
    points.chain(faces).collect()
}

fn obj(triangles: &Triangles) -> Vec<u8> {
    format!("mtllib lost.mtl\n{}", lines(triangles, "v ", "f", 1)).into_bytes()
}

fn ply(triangles: &Triangles) -> Vec<u8> {
    let (count, axes) =
        (triangles.len(), ["x", "y", "z"].map(|axis| format!("property double {axis}\n")).concat());
    let header = format!(
        "element vertex {}\n{axes}element face {count}\nproperty list uchar int vertex_indices",
        3 * count
    );
    format!("ply\nformat ascii 1.0\n{header}\nend_header\n{}", lines(triangles, "", "3", 0))
        .into_bytes()
}

fn with_design(folder: &Folder, name: &str, bytes: &[u8]) -> String {
    std::fs::write(folder.path(name), bytes).unwrap();
    format!("mesh-location={}", folder.path(name).display())
}

#[test]
fn a_design_gives_the_same_teeth_in_any_format_position_and_orientation() {
    let (folder, camera, mut rng) = (Folder::new(), portrait(), StdRng::seed_from_u64(7));
    let built_in = still("", &camera);
    for (widths, root) in [(&WHOLE[..], 13.0), (&WHOLE[..], 0.0), (&WHOLE[..3], 0.0)] {
        let design = arch(widths, root);
        let wanted = still(&with_design(&folder, "a.stl", &binary_stl(&design)), &camera);
        let difference = wanted.rms(&built_in, near_mouth);
        below!(3.0, difference);
        below!(gap(wanted.mean(on_teeth), built_in.mean(on_teeth)), 12.0, (widths, root));
        for (name, write) in [("b.STL", text_stl as fn(&_) -> _), ("b.obj", obj), ("b.ply", ply)] {
            let mut random = || rng.random_range(-1.0..1.0);
            let turn = Quat::from_array([(); 4].map(|()| random())).normalize();
            let place = Affine3A::from_rotation_translation(
                turn,
                300.0 * Vec3::from([(); 3].map(|()| random())),
            );
            let got = still(&with_design(&folder, name, &write(&moved(&design, place))), &camera);
            below!(got.rms(&wanted, near_mouth), 0.5 * difference, (name, widths, root));
        }
    }
}

#[test]
fn a_bad_design_is_an_error_that_names_the_file_and_the_cause() {
    let (folder, design) = (Folder::new(), arch(&WHOLE, 13.0));
    let scaled =
        |factor: f32| binary_stl(&moved(&design, Affine3A::from_scale(Vec3::splat(factor))));
    let cut = |bytes: Vec<u8>| bytes[..bytes.len() * 19 / 20].to_vec();
    let egg = moved(&arch(&[9.0], 1.0)[..160].to_vec(), Affine3A::from_scale(Vec3::splat(4.0)));
    let huge = std::fs::File::create(folder.path("huge.stl")).unwrap();
    huge.set_len(300 << 20).unwrap();
    for (name, bytes, cause) in [
        ("lost.stl", None, "No such file"),
        ("huge.stl", None, "limit of 256 MB"),
        ("empty.obj", Some(Vec::new()), "empty"),
        ("none.stl", Some(binary_stl(&Vec::new())), "empty"),
        ("cut.stl", Some(cut(binary_stl(&design))), "truncated"),
        ("cut.ply", Some(cut(ply(&design))), "truncated"),
        ("stray.obj", Some(b"v 0 0 0\nf 1 2 3\n".to_vec()), "damaged"),
        ("nan.stl", Some(scaled(f32::NAN)), "not finite"),
        ("metres.stl", Some(scaled(0.001)), "millimetres"),
        ("microns.stl", Some(scaled(1000.0)), "millimetres"),
        ("egg.stl", Some(binary_stl(&egg)), "not a dental arch"),
        ("line.obj", Some(b"v 0 0 0\nv 50 0 0\nv 20 0 0\nf 1 2 3\n".to_vec()), "not a dental arch"),
        ("design.3mf", Some(scaled(1.0)), ".stl, .obj or .ply"),
    ] {
        bytes.iter().for_each(|bytes| std::fs::write(folder.path(name), bytes).unwrap());
        for property in ["mesh-location", "lower-mesh-location"] {
            let element = format!("smilepreview {property}={}", folder.path(name).display());
            let error = error_of(&element, &[("sink", &Clip::still(&Image::flat(SIZE, [0.5; 3])))]);
            assert!(error.contains(name) && error.contains(cause), "{error}");
        }
    }
}
