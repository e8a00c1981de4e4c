//! One arch as the camera sees it, anti-aliased, with its gloss.

use glam::{Affine3A, Mat3, Vec2, Vec3};

use crate::maths::buffer::LINE;
use crate::maths::{at_least, at_most};
use crate::picture::{Picture, Plane};
use crate::teeth::arch::{Arch, ROWS, Vertex};
use crate::teeth::raster::{Corner, FAR, rasterise};

/// The normal that mirrors the lamp into the camera. The lamp is in front, and a little above.
const HALF_VECTOR: Vec3 = Vec3::new(0.1, -0.05, -1.0);
/// How far a normal may stray from that, across and down, within a highlight.
const ROUGHNESS: Vec2 = Vec2::new(0.055, 0.065);
/// What a highlight adds, in code values.
const GLOSS: f32 = 0.2;
/// The millimetres over which enamel gives way to gum.
const GUM_EDGE: f32 = 0.3;
/// Below this many pixels in a millimetre, a pixel takes four samples each way and not two.
const SMALL: f32 = 1.6;

pub struct Drawing {
    /// It is multiplied by `enamel`.
    pub colour: Picture,
    /// The shares of each pixel that teeth and gum cover.
    pub enamel: Plane,
    pub gum: Plane,
}

impl Drawing {
    /// `to_pixels` places the arch in a picture that has `scale` pixels in a millimetre.
    /// `presence` is how far it shows at each of them.
    pub fn of(arch: &Arch, to_pixels: Affine3A, scale: f32, presence: &Plane) -> Self {
        let (width, height) = (presence.width(), presence.height());
        let samples = if scale < SMALL { 4 } else { 2 };
        let turn = Mat3::from(to_pixels.matrix3).inverse().transpose();
        let corner = |vertex: &Vertex| -> Corner<7> {
            let (place, [red, green, blue]) =
                (to_pixels.transform_point3(vertex.position), vertex.colour.to_array());
            let stray = ((turn * vertex.normal).normalize() - HALF_VECTOR).truncate() / ROUGHNESS;
            (
                samples as f32 * place.truncate(),
                [place.z, red, green, blue, stray.x, stray.y, vertex.in_gum],
            )
        };
        let columns: Vec<_> =
            arch.columns.iter().map(|column| column.each_ref().map(corner)).collect();
        let triangles = columns.windows(2).flat_map(|pair| {
            let (left, right) = (&pair[0], &pair[1]);
            (1..ROWS).flat_map(move |up| {
                [
                    [&left[up - 1], &right[up - 1], &right[up]],
                    [&left[up - 1], &right[up], &left[up]],
                ]
            })
        });
        let [mut gum, red, green, blue, mut gloss, stray_down, mut enamel] =
            rasterise(((samples * width).next_multiple_of(LINE), samples * height), triangles);

        enamel.combine([&gum], |in_gum, [depth]| {
            if depth < FAR { at_most(at_least(0.5 - in_gum / GUM_EDGE, 0.0), 1.0) } else { 0.0 }
        });
        gum.combine([&enamel], |depth, [enamel]| if depth < FAR { 1.0 - enamel } else { 0.0 });
        gloss.combine([&stray_down], |across, [down]| {
            GLOSS / (1.0 + 0.5 * (across * across + down * down)).powi(2)
        });
        let resolved = |plane: &Plane| {
            let mut pixels = plane.downsampled(samples).crop(presence.bounds());
            pixels.combine([presence], |value, [presence]| value * presence);
            pixels
        };
        let planes = [red, green, blue].map(|mut plane| {
            plane.combine([&gloss, &enamel], |matt, [gloss, enamel]| enamel * (matt + gloss));
            resolved(&plane)
        });
        Self { colour: Picture { planes }, enamel: resolved(&enamel), gum: resolved(&gum) }
    }

    pub fn relight(&mut self, gains: &[Plane; 3]) {
        for (plane, gains) in self.colour.planes.iter_mut().zip(gains) {
            plane.combine([gains], |value, [gain]| value * gain);
        }
    }

    /// Takes away a share `depth` of the light where `shadow` is 1. What is left is redder.
    pub fn shade(&mut self, shadow: &Plane, depth: f32) {
        for (plane, tint) in self.colour.planes.iter_mut().zip([0.8, 1.05, 1.2]) {
            plane.combine([shadow], |value, [shadow]| {
                value * at_least(1.0 - tint * depth * shadow, 0.15)
            });
        }
    }

    pub fn over(self, mut under: Self) -> Self {
        let planes = under.colour.planes.iter_mut().chain([&mut under.enamel, &mut under.gum]);
        for (plane, own) in planes.zip(self.colour.planes.iter().chain([&self.enamel, &self.gum])) {
            plane.combine([own, &self.enamel, &self.gum], |under, [own, enamel, gum]| {
                own + (1.0 - enamel - gum) * under
            });
        }
        under
    }
}
