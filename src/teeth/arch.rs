//! An arch that is ready to draw: a grid of vertices, with all of its colour that no viewpoint changes.

use std::path::Path;

use glam::Vec3;

use super::anatomy::{self, Jaw, Shape, Tooth, irregularity};
use super::design::{self, DesignError};
use super::relief::{self, Column, Relief};
use crate::maths::{lerp, smoothstep};

/// Code values under a white light: the body of a tooth, its neck, and its translucent edge.
const BODY: Vec3 = Vec3::new(0.88, 0.84, 0.755);
const NECK: Vec3 = Vec3::new(0.86, 0.785, 0.665);
const EDGE: Vec3 = Vec3::new(0.76, 0.735, 0.685);
/// About their mean, as they are drawn.
pub(super) const ENAMEL: Vec3 = Vec3::new(0.83, 0.785, 0.695);
/// Light in a groove has passed through enamel and gum, so it is warm: these are powers of it.
const SHADOW_TINT: Vec3 = Vec3::new(1.0, 1.38, 1.85);
/// The depth of a groove, in millimetres, at which half of the light is lost.
const HALF_SHADOW: f32 = 0.54;
/// Enamel scatters light, so this much of it does not depend on the slope.
const SCATTERED: f32 = 0.66;

/// The rows that close a column: down the inner face, over the biting surface, and up the gum.
const INNER_ROWS: usize = 3;
pub const ROWS: usize = INNER_ROWS + relief::ROWS + 1;
const GUM_HEIGHT: f32 = 22.0;

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Vec3,
    /// For the gloss.
    pub normal: Vec3,
    pub colour: Vec3,
    /// Millimetres above the gum's margin. It is negative on enamel.
    pub in_gum: f32,
}

pub struct Arch {
    pub(super) jaw: Jaw,
    pub(super) columns: Vec<[Vertex; ROWS]>,
    /// What is fitted to a person: points on the biting edges, at the tops of the crowns, and
    /// between the teeth.
    pub(super) edges: Vec<Vec3>,
    pub(super) zeniths: Vec<Vec3>,
    pub(super) contacts: Vec<Vec3>,
}

/// A column's place on its tooth.
struct Site {
    tooth: Tooth,
    /// From -1 to 1.
    across: f32,
    /// The height of the gum's margin.
    margin: f32,
    brightness: f32,
}

impl Arch {
    pub fn built_in(jaw: Jaw, shape: Shape) -> Self {
        Self::of(&anatomy::relief(jaw, shape), jaw, shape)
    }

    /// From a lab's STL, OBJ or PLY file.
    pub fn load(jaw: Jaw, path: &Path) -> Result<Self, DesignError> {
        Ok(Self::of(&design::load(path)?, jaw, Shape::Oval))
    }

    pub(super) fn of(Relief { columns, contacts }: &Relief, jaw: Jaw, shape: Shape) -> Self {
        let (outward, concavity) = (relief::outward(columns), relief::concavity(columns));
        let on_left =
            contacts.windows(2).filter(|ends| columns[(ends[0] + ends[1]) / 2][0].x < 0.0).count();
        let mut arch = Self {
            jaw,
            columns: Vec::new(),
            edges: Vec::new(),
            zeniths: Vec::new(),
            contacts: Vec::new(),
        };
        for (number, ends) in contacts.windows(2).enumerate() {
            let (index, side) = if number < on_left {
                (on_left - 1 - number, -1.0)
            } else {
                (number - on_left, 1.0)
            };
            let (tooth, count) = (jaw.tooth(index), ends[1] - ends[0]);
            for step in 0..count {
                let across = 2.0 * step as f32 / count as f32 - 1.0;
                let margin = tooth.rise + tooth.crown - shape.papilla(across);
                let site = Site {
                    tooth,
                    across,
                    margin,
                    brightness: 1.0 + 0.02 * irregularity(index, side, 4),
                };
                // The middle of a tooth is smooth, and needs fewer columns.
                if step.min(count - step) <= 3 || step % 3 == 0 {
                    let at = ends[0] + step;
                    arch.columns.push(vertices(columns, at, (outward[at], &concavity[at]), &site));
                }
            }
            arch.edges.extend([3, 5, 7].map(|tenths| columns[ends[0] + count * tenths / 10][0]));
            arch.zeniths.push(
                columns[ends[0] + count / 2][relief::ROWS - 2].with_y(-tooth.rise - tooth.crown),
            );
            arch.contacts.extend((number > 0).then_some(columns[ends[0]][relief::ROWS / 2]));
        }
        arch
    }
}

fn vertices(
    columns: &[Column],
    at: usize,
    (outward, concavity): (Vec3, &[f32; relief::ROWS]),
    site: &Site,
) -> [Vertex; ROWS] {
    let (own, left, right) = (&columns[at], &columns[at.saturating_sub(1)], &columns[at + 1]);
    // Each tooth is lit from before it and a little above. How the light falls off along the arch
    // is measured on the person.
    let light = (outward - 0.25 * Vec3::Y).normalize();
    let outer: [Vertex; relief::ROWS] = std::array::from_fn(|row| {
        let up = own[(row + 1).min(relief::ROWS - 1)] - own[row.saturating_sub(1)];
        let normal = (right[row] - left[row]).cross(up).normalize_or(outward);
        let (height, in_gum) = (-own[row].y, -own[row].y - site.margin);
        let open = 1.0 / (1.0 + concavity[row].max(0.0) / HALF_SHADOW);
        let lit = open
            * lerp(normal.dot(light).max(0.0), 1.0, SCATTERED)
            * lerp(1.0, 0.92, smoothstep(in_gum, -1.6, 0.3));
        let colour = albedo(site, height, height + own[0].y)
            * Vec3::from(SHADOW_TINT.to_array().map(|power| lit.powf(power)));
        // A room's lamps are spread out, so the side teeth catch one too.
        let normal = normal - 0.45 * outward.x * Vec3::X;
        Vertex { position: own[row], normal, colour, in_gum }
    });

    let thickness = site.tooth.thickness * (1.0 - 0.45 * site.across.powi(4));
    let inner = |depth: f32, height: f32, light: f32| {
        let position = own[0] - depth * outward - height * Vec3::Y;
        let colour = light * BODY.lerp(NECK, 0.6) * (1.0 - 0.3 * site.across.powi(6));
        Vertex { position, normal: Vec3::Y, colour, in_gum: -position.y - site.margin + 1.0 }
    };
    let table = [
        inner(thickness + 3.0, 10.0, 0.55),
        inner(thickness, 0.1 * thickness, 0.78),
        inner(0.5 * thickness, 0.17 * thickness, 0.72),
    ];
    let top = outer[relief::ROWS - 1];
    let gum = Vertex {
        position: top.position.with_y(-GUM_HEIGHT),
        in_gum: GUM_HEIGHT - site.margin,
        ..top
    };
    std::array::from_fn(|row| {
        *table.get(row).or_else(|| outer.get(row - INNER_ROWS)).unwrap_or(&gum)
    })
}

/// Dentine shows through towards the neck. Towards the edge there is none, and the dark of the
/// mouth shows through instead, up to a thin bright rim.
fn albedo(site: &Site, height: f32, from_edge: f32) -> Vec3 {
    let dentine =
        lerp(smoothstep(height / site.tooth.crown, 0.3, 1.1), 1.0, 0.5 * site.tooth.chroma);
    let thin = smoothstep(site.tooth.thickness, 4.0, 1.0);
    let translucency = thin
        * smoothstep(from_edge, 3.0 + 0.8 * (7.0 * site.across).cos(), 0.6)
        * lerp(0.4, 1.0, smoothstep(from_edge, 0.2, 0.7));
    site.brightness * BODY.lerp(NECK, dentine).lerp(EDGE, 0.7 * translucency)
}
