//! One arch as the camera sees it, anti-aliased, with its gloss.

use glam::{Affine3A, Mat3, Vec2, Vec3};

use crate::maths::buffer::LINE;
use crate::maths::{at_least, at_most};
use crate::picture::{Picture, Plane, Rect};
use crate::teeth::arch::{Arch, Vertex};
use crate::teeth::raster::{Corner, FAR, Triangle, rasterise};

/// The normal that mirrors the lamp into the camera. The lamp is in front, and a little above.
const HALF_VECTOR: Vec3 = Vec3::new(0.1, -0.05, -1.0);
/// How far a normal may stray from that, across and down, within a highlight.
const ROUGHNESS: Vec2 = Vec2::new(0.055, 0.065);
/// What a highlight adds, in code values.
const GLOSS: f32 = 0.27;
/// The millimetres over which enamel gives way to gum.
const GUM_EDGE: f32 = 0.3;
/// Below this many pixels in a millimetre, a pixel takes four samples each way and not two.
const SMALL: f32 = 2.2;
/// The samples that are drawn at a time, and stay in the second-level cache.
const BAND: usize = 12_000;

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
        let (shown, samples) = (presence.support(), if scale < SMALL { 4 } else { 2 });
        let mut planes = [(); 5].map(|()| Plane::filled(presence.width(), presence.height(), 0.0));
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
        let columns = arch.columns.iter().filter(|_| !shown.is_empty());
        let columns: Vec<_> = columns.map(|column| column.each_ref().map(corner)).collect();
        let mut triangles = Vec::new();
        for pair in columns.windows(2) {
            for (left, right) in pair[0].windows(2).zip(pair[1].windows(2)) {
                let halves = [[&left[0], &right[0], &right[1]], [&left[0], &right[1], &left[1]]];
                triangles.extend(halves.into_iter().filter_map(Triangle::new));
            }
        }

        for band in shown
            .tiles(shown.width.max(1), (BAND / (samples * samples * shown.width.max(1))).max(1))
        {
            let width = (samples * band.width).next_multiple_of(LINE);
            let area = Rect {
                x: samples * band.x,
                y: samples * band.y,
                width,
                height: samples * band.height,
            };
            for (plane, shaded) in planes.iter_mut().zip(shaded(rasterise(area, &triangles))) {
                let pixels = shaded.downsampled(samples).crop(Rect::sized(band.width, band.height));
                plane.paste(presence.bounds(), &pixels, band);
            }
        }
        planes
            .iter_mut()
            .for_each(|plane| plane.combine([presence], |value, [presence]| value * presence));
        let [red, green, blue, enamel, gum] = planes;
        Self { colour: Picture { planes: [red, green, blue] }, enamel, gum }
    }

    pub fn relight(&mut self, gains: &[Plane; 3]) {
        for (plane, gains) in self.colour.planes.iter_mut().zip(gains) {
            plane.combine([gains], |value, [gain]| value * gain);
        }
    }

    /// Takes away a share `depth` of the light where `shadow` is 1. What is left is redder.
    pub fn shade(&mut self, shadow: &Plane, depth: f32) {
        for (plane, tint) in self.colour.planes.iter_mut().zip([0.75, 1.05, 1.25]) {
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

/// From the values of a corner to the planes of a [`Drawing`].
fn shaded(
    [mut gum, red, green, blue, mut gloss, stray_down, mut enamel]: [Plane; 7],
) -> [Plane; 5] {
    enamel.combine([&gum], |in_gum, [depth]| {
        f32::from(depth < FAR) * at_most(at_least(0.5 - in_gum * GUM_EDGE.recip(), 0.0), 1.0)
    });
    gum.combine([&enamel], |depth, [enamel]| f32::from(depth < FAR) - enamel);

    gloss.combine([&stray_down], |across, [down]| {
        GLOSS / (1.0 + 0.5 * (across * across + down * down)).powi(2)
    });
    let [red, green, blue] = [red, green, blue].map(|mut plane| {
        plane.combine([&gloss, &enamel], |matt, [gloss, enamel]| enamel * (matt + gloss));
        plane
    });
    [red, green, blue, enamel, gum]
}
