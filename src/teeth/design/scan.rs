//! Measures a mesh's relief, as if from all round an axis that stands where the tongue is.

use glam::{Affine3A, Mat3, Vec2, Vec3};

use super::Facet;
use crate::maths::smoothstep;
use crate::picture::{Plane, Rect};
use crate::teeth::raster::{self, FAR, rasterise};
use crate::teeth::relief::{Column, ROWS, Relief, SPACING, TOP, column, concavity};

/// Millimetres from the incisors back to the axis, which is also about the radius of an arch.
const RADIUS: f32 = 25.0;
const COLUMNS: usize = 368;
/// The lowest height that is measured, and the step from there up.
const BOTTOM: f32 = -4.0;
const STEP: f32 = 0.1;
/// The columns on each side over which the outermost surface is found.
const NEIGHBOURS: usize = 8;
/// A surface this far behind that one is the tongue's side of a tooth. Grooves are cut off sooner.
const INNER: f32 = 5.5;
const DEEPEST_GROOVE: f32 = 2.2;
/// The height at which a gap between two teeth is closed.
const HIGHEST_EDGE: f32 = 4.5;
/// The shallowest groove that parts two teeth, and the columns of the narrowest tooth.
const FAINTEST_GROOVE: f32 = 0.05;
const NARROWEST: usize = 13;

pub struct Scan {
    pub relief: Relief,
    /// That this is the biting end: its teeth touch, and their edges are thin and in line.
    /// Roots stand apart, necks are thick, and a model's base has no grooves.
    pub likelihood: f32,
}

/// With the biting plane level, and the midline between two teeth.
pub fn levelled(triangles: &[Facet], frame: Affine3A) -> Option<Scan> {
    let frame = levelling(&measure(triangles, frame)?) * frame;
    let mut columns = measure(triangles, frame)?;
    let grooves: Vec<_> =
        concavity(&columns).iter().map(|rows| rows[2..6].iter().sum::<f32>() / 4.0).collect();
    let contacts = contacts(&grooves);
    let middle = contacts
        .iter()
        .map(|&at| columns[at][ROWS / 2].x)
        .min_by(|a, b| a.abs().total_cmp(&b.abs()))?;
    if contacts.len() < 5 || middle.abs() > 6.0 {
        return None;
    }
    columns.as_flattened_mut().iter_mut().for_each(|point| point.x -= middle);

    let front: Vec<_> = columns
        .iter()
        .map(|column| -column[0].y)
        .zip(&columns)
        .filter(|(_, column)| column[0].x.abs() < 16.0)
        .collect();
    let raggedness = front.iter().map(|(edge, _)| edge.abs()).sum::<f32>() / front.len() as f32;
    let grooved =
        contacts.iter().map(|&at| smoothstep(grooves[at], 0.0, 4.0 * FAINTEST_GROOVE)).sum::<f32>();
    let likelihood = grooved / ((0.5 + raggedness) * (2.0 + incisor_thickness(triangles, frame)));
    Some(Scan { relief: Relief { columns, contacts }, likelihood })
}

fn angle(column: usize) -> f32 {
    (column as f32 + 0.5 - COLUMNS as f32 / 2.0) * SPACING / RADIUS
}

/// The distance of the outermost surface from the axis, by angle and height. It is 0 for none.
fn radii(triangles: &[Facet], frame: Affine3A) -> Plane {
    let corner = |point: Vec3| {
        let point = frame.transform_point3(point);
        let ray = Vec2::new(RADIUS - point.z, point.x);
        (
            Vec2::new(
                COLUMNS as f32 / 2.0 + ray.to_angle() * RADIUS / SPACING,
                (-point.y - BOTTOM) / STEP,
            ),
            [-ray.length()],
        )
    };
    // A wide triangle lies across the axis, or across the back, where the angles begin again.
    let unrolled = triangles.iter().map(|triangle| triangle.map(corner));
    let narrow: Vec<_> = unrolled
        .filter(|[a, b, c]| (a.0.x - b.0.x).abs().max((a.0.x - c.0.x).abs()) < COLUMNS as f32 / 4.0)
        .collect();
    // Files disagree on which way a triangle faces.
    let both_ways = narrow.iter().flat_map(|[a, b, c]| [[a, b, c], [a, c, b]]);
    let area = Rect::sized(COLUMNS, ((TOP - BOTTOM) / STEP) as usize + 1);
    let [mut radii] = rasterise(area, &Vec::from_iter(both_ways.filter_map(raster::Triangle::new)));
    radii.combine([], |depth, []| if depth < FAR { -depth } else { 0.0 });
    radii
}

fn measure(triangles: &[Facet], frame: Affine3A) -> Option<Vec<Column>> {
    let radii = radii(triangles, frame);
    let row_at = |height: f32| (((height - BOTTOM) / STEP) as usize).min(radii.height() - 1);
    let outermost: Vec<_> = (0..COLUMNS)
        .map(|x| (0..row_at(9.0)).map(|y| radii.row(y)[x]).fold(0.0, f32::max))
        .collect();
    let shown = outermost.iter().position(|radius| *radius > 0.0)?
        ..outermost.iter().rposition(|radius| *radius > 0.0)?;
    let around = |x: usize| {
        outermost[x.saturating_sub(NEIGHBOURS)..COLUMNS.min(x + NEIGHBOURS + 1)]
            .iter()
            .copied()
            .fold(0.0, f32::max)
    };
    let envelope: Vec<_> =
        (0..COLUMNS).map(around).map(|radius| if radius > 0.0 { radius } else { RADIUS }).collect();
    // The blur takes the facets off a coarse mesh.
    let surface = Plane::from_fn(COLUMNS, radii.height(), |x, y| {
        radii.row(y)[x].max(envelope[x] - DEEPEST_GROOVE)
    })
    .blurred(0.9);
    let columns = shown.map(|x| {
        let first = (0..radii.height()).find(|&y| radii.row(y)[x] > envelope[x] - INNER);
        let edge = first.map_or(HIGHEST_EDGE, |y| (BOTTOM + y as f32 * STEP).min(HIGHEST_EDGE));
        column(edge, |height| {
            Vec2::new(0.0, RADIUS)
                - surface.row(row_at(height))[x] * Vec2::from_angle(angle(x)).perp()
        })
    });
    Some(Vec::from_iter(columns)).filter(|columns| columns.len() > 4 * NARROWEST)
}

/// Shears the plane that best fits the tips of the teeth to a height of zero.
fn levelling(columns: &[Column]) -> Affine3A {
    let tips = columns
        .chunks(2 * NARROWEST)
        .filter_map(|part| part.iter().map(|column| column[0]).max_by(|a, b| a.y.total_cmp(&b.y)));
    // A short arch says little about the slope from front to back.
    let (mut normal, mut sum) = (Mat3::from_diagonal(Vec3::new(1.0, 1e-3, 30.0)), Vec3::ZERO);
    for tip in tips.filter(|tip| -tip.y < HIGHEST_EDGE) {
        let terms = tip.with_y(1.0);
        normal += Mat3::from_cols(terms * terms.x, terms, terms * terms.z);
        sum += terms * tip.y;
    }
    let plane = normal.inverse() * sum;
    let shear = Mat3::from_cols(Vec3::X - plane.x * Vec3::Y, Vec3::Y, Vec3::Z - plane.z * Vec3::Y);
    Affine3A::from_mat3_translation(shear, -plane.y * Vec3::Y)
}

/// The deepest grooves that are a tooth apart, and the two ends.
fn contacts(grooves: &[f32]) -> Vec<usize> {
    let mut deepest: Vec<_> =
        (0..grooves.len()).filter(|&at| grooves[at] > FAINTEST_GROOVE).collect();
    deepest.sort_by(|&a, &b| grooves[b].total_cmp(&grooves[a]));
    let mut contacts = vec![0, grooves.len() - 1];
    for at in deepest {
        if contacts.iter().all(|contact| contact.abs_diff(at) >= NARROWEST) {
            contacts.push(at);
        }
    }
    contacts.sort();
    contacts
}

/// From front to back, within 2 millimetres of the edges of the central incisors.
fn incisor_thickness(triangles: &[Facet], frame: Affine3A) -> f32 {
    let points = triangles.as_flattened().iter().map(|point| frame.transform_point3(*point));
    let depths = points.filter(|point| point.x.abs() < 6.0 && point.y > -2.0).map(|point| point.z);
    let (front, back) =
        depths.fold((RADIUS, 0.0_f32), |(front, back), z| (front.min(z), back.max(z)));
    (back - front).abs()
}
