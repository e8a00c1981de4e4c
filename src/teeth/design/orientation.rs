//! The ways in which a mesh may stand as an upper arch. An arch is flatter than it is wide, and
//! seen from below it is close to a parabola.

use glam::{Affine3A, Mat3, Vec2, Vec3};

use super::Facet;

const SAMPLES: usize = 20_000;
/// Millimetres from the biting end that are taken for crowns.
const CROWNS: f32 = 8.0;
/// The share of the crowns' variance, from front to back, that the parabola must explain.
const MIN_FIT: f32 = 0.45;
const ANGLES: usize = 360;

/// Each takes the mesh to an arch's own millimetres. Which end bites is not known yet.
pub fn candidates(triangles: &[Facet]) -> Vec<Affine3A> {
    let points = evenly_spread(triangles);
    let mean = points.iter().sum::<Vec3>() / points.len() as f32;
    let covariance = faer::Mat::from_fn(3, 3, |i, j| {
        points.iter().map(|point| (point - mean)[i] * (point - mean)[j]).sum::<f32>()
    });
    let Ok(eigen) = covariance.self_adjoint_eigen(faer::Side::Lower) else { return Vec::new() };
    // A few front teeth may be higher than their curve is deep, so the second axis is tried too.
    let thinnest = [0, 1].map(|axis| Vec3::from([0, 1, 2].map(|i| eigen.U()[(i, axis)])));
    thinnest
        .into_iter()
        .flat_map(|axis| [axis, -axis])
        .filter_map(|down| standing(&points, down))
        .collect()
}

/// Points on the surface, however finely each part of it is divided.
fn evenly_spread(triangles: &[Facet]) -> Vec<Vec3> {
    let area = |[a, b, c]: &Facet| f64::from((b - a).cross(c - a).length());
    let step = triangles.iter().map(area).sum::<f64>() / SAMPLES as f64;
    let (mut points, mut covered) = (Vec::new(), 0.0);
    for triangle @ [a, b, c] in triangles {
        covered += area(triangle);
        while (points.len() as f64 + 0.5) * step < covered {
            // Steps of the plastic number fill a square evenly, and a fold makes that a triangle.
            let shares = (points.len() as f32 * Vec2::new(0.754_877_7, 0.569_840_3)).fract();
            let shares = if shares.element_sum() > 1.0 { 1.0 - shares } else { shares };
            points.push(a + shares.x * (b - a) + shares.y * (c - a));
        }
    }
    points
}

fn standing(points: &[Vec3], down: Vec3) -> Option<Affine3A> {
    let lowest = points.iter().map(|point| point.dot(down)).reduce(f32::max)?;
    let crowns: Vec<_> = points.iter().filter(|point| point.dot(down) > lowest - CROWNS).collect();
    let mean = crowns.iter().copied().sum::<Vec3>() / crowns.len() as f32;
    let correlation = |back: Vec3| {
        let pairs = crowns.iter().map(|point| {
            ((*point - mean).dot(down.cross(back)).powi(2), (*point - mean).dot(back))
        });
        let [across, squares, products, depths] = pairs
            .map(|(x, z)| glam::Vec4::new(x, x * x, x * z, z * z))
            .sum::<glam::Vec4>()
            .to_array();
        products / ((squares - across * across / crowns.len() as f32) * depths + 1e-6).sqrt()
    };
    let turned = |step: usize| {
        down.any_orthonormal_vector()
            .rotate_axis(down, step as f32 * std::f32::consts::TAU / ANGLES as f32)
    };
    let (fit, back) = (0..ANGLES)
        .map(turned)
        .map(|back| (correlation(back), back))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    let (right, front) =
        (down.cross(back), crowns.iter().map(|point| point.dot(back)).reduce(f32::min)?);
    let origin = Vec3::new(mean.dot(right), lowest, front);
    (fit * fit.abs() > MIN_FIT).then(|| {
        Affine3A::from_mat3_translation(Mat3::from_cols(right, down, back).transpose(), -origin)
    })
}
