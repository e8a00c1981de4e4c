//! An arch as a relief: the outer face of its teeth, in columns from one end to the other.
//! The built-in teeth and a lab's design both take this form, so they cost the same to draw.

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::maths::{lerp, reflect};
use crate::picture::filter::gaussian;

/// Millimetres from one column to the next.
pub const SPACING: f32 = 0.3;
/// The height that a column reaches, which is above any crown.
pub const TOP: f32 = 13.5;
/// Where a column's points lie between its biting edge and the top. The edge curves most.
const LEVELS: [f32; ROWS] = [0.0, 0.025, 0.07, 0.14, 0.24, 0.35, 0.47, 0.6, 0.78, 1.0];
pub const ROWS: usize = 10;

/// From the biting edge up.
pub type Column = [Vec3; ROWS];

pub struct Relief {
    pub columns: Vec<Column>,
    /// The columns at which one tooth meets the next, in order, with the first and the last.
    pub contacts: Vec<usize>,
}

/// A column whose biting edge has this height. `surface` gives x and z at each height.
pub fn column(edge: f32, surface: impl Fn(f32) -> Vec2) -> Column {
    LEVELS.map(|level| {
        let height = lerp(edge, TOP, level);
        let place = surface(height);
        Vec3::new(place.x, -height, place.y)
    })
}

/// Blurred along the arch, by this many millimetres. The samples are 3D points, and not a plane.
fn blurred(columns: &[Column], sigma: f32) -> Vec<Column> {
    let weights = gaussian(sigma / SPACING);
    let around = |index: usize| {
        std::array::from_fn(|row| {
            let term = |(tap, weight): (usize, &f32)| {
                let at = (index + tap) as isize - (weights.len() / 2) as isize;
                columns[reflect(at, columns.len())][row] * *weight
            };
            weights.iter().enumerate().map(term).sum()
        })
    };
    (0..columns.len()).map(around).collect()
}

/// The level direction in which the arch as a whole faces, at each column.
pub fn outward(columns: &[Column]) -> Vec<Vec3> {
    let (smooth, last) = (blurred(columns, 3.0), columns.len() - 1);
    let at = |index: usize| {
        let index = index.max(2).min(last - 2);
        let along =
            (smooth[index + 1][ROWS / 2] - smooth[index - 1][ROWS / 2]).xz().normalize_or(Vec2::X);
        Vec3::new(along.y, 0.0, -along.x)
    };
    (0..=last).map(at).collect()
}

/// How many millimetres each point lies behind its neighbours, as in the groove between two teeth.
pub fn concavity(columns: &[Column]) -> Vec<[f32; ROWS]> {
    let columns = columns.iter().zip(blurred(columns, 0.6)).zip(outward(columns));
    columns
        .map(|((own, smooth), out)| std::array::from_fn(|row| (smooth[row] - own[row]).dot(out)))
        .collect()
}
