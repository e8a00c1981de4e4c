//! Draws the new teeth between the lips, as if under a white light and through a perfect lens.
//!
//! Only the old teeth and what the new ones cover are replaced. The gums, the tongue and the dark
//! of the mouth stay the camera's own.

mod backdrop;
mod enamel;
mod falloff;
mod presence;

use glam::{Affine2, Affine3A, Vec2, Vec3};

use self::backdrop::Backdrop;
use self::enamel::Drawing;
use self::falloff::Falloff;
use self::presence::presence;
use super::anatomy::Jaw;
use super::arch::Arch;
use super::fit::{Projection, in_space};
use crate::face::{CELL, Camera, Face, Mouth};
use crate::maths::{at_least, at_most, smoothstep};
use crate::picture::{Picture, Plane, Rect, warp};

/// The log odds of the opening at which the lips begin to uncover the teeth, and have done so.
const LIP_EDGE: (f32, f32) = (-2.2, 0.2);
/// The upper teeth's shadow on the lower ones: how dark it is, and its blur in millimetres.
const OVERBITE_SHADOW: (f32, f32) = (1.0, 0.7);
/// The same for the lips' shadow on both.
const LIPS_SHADOW: (f32, f32) = (0.2, 0.7);
/// Millimetres around the new teeth that are drawn too, for the lens to blur them into.
const SURROUND: f32 = 0.5;
/// Less alpha than this is none, so that the rest of the frame keeps its bits.
const FAINTEST: f32 = 1.0 / 64.0;

/// The user's changes to the fitted teeth.
#[derive(Clone, Copy)]
pub struct Scales {
    pub length: f32,
    pub width: f32,
}

/// One person's new teeth.
pub struct Smile {
    /// Where the planes lie in the frame.
    pub area: Rect,
    /// SDR code values, with straight alpha.
    pub colour: Picture,
    pub alpha: Plane,
    /// The share of each pixel that is a new tooth.
    pub enamel: Plane,
    /// The frame's column between the central incisors.
    pub midline: usize,
    /// The colour of the old teeth, and that of the new ones as they are drawn.
    pub shades: [Vec3; 2],
}

impl Scales {
    /// Teeth grow from the gum, as they do with a veneer.
    fn placement(self, jaw: Jaw) -> Affine3A {
        let grown = Affine3A::from_scale(Vec3::new(self.width, self.length, self.width));
        Affine3A::from_translation((self.length - 1.0) * jaw.tooth(0).crown * Vec3::Y) * grown
    }
}

impl Smile {
    /// Returns `None` if no teeth show.
    pub fn draw(
        arches: [(&Arch, Projection); 2],
        scales: Scales,
        (face, mouth): (&Face, &Mouth),
        camera: &Camera,
    ) -> Option<Self> {
        let arches =
            arches.map(|(arch, projection)| (arch, projection.after(scales.placement(arch.jaw))));
        let longer = (scales.length - 1.0) * Jaw::Upper.tooth(0).crown;
        let presence = [0, 1].map(|jaw| presence(&mouth.enamel[jaw], arches[jaw], longer));
        let area =
            area_of(mouth, camera).filter(|_| presence.iter().any(|plane| plane.sum() > 0.0))?;
        let to_area =
            Affine2::from_translation(-Vec2::new(area.x as f32, area.y as f32)) * camera.to_frame();
        let (to_cells, size) = ((to_area * mouth.placement).inverse(), (area.width, area.height));

        let drawing = |jaw: usize| {
            let (arch, projection) = arches[jaw];
            let to_pixels = in_space(to_area) * face.pose.skull * projection.in_skull;
            let [presence] = warp([&presence[jaw]], to_cells, size);
            Drawing::of(arch, to_pixels, face.pose.scale, &presence)
        };
        let lips = || warp([&mouth.opening, &lips_shadow(mouth)], to_cells, size);
        let ((mut upper, backdrop), (mut lower, [opening, shadow])) = rayon::join(
            || (drawing(0), Backdrop::measure(mouth, &presence, to_cells, size)),
            || (drawing(1), lips()),
        );
        lower.shade(&upper.enamel.blurred(OVERBITE_SHADOW.1 * face.pose.scale), OVERBITE_SHADOW.0);
        let on_cells = [&mut upper, &mut lower].map(|drawing| {
            drawing.shade(&shadow, 1.0);
            let [red, green, blue] = &drawing.colour.planes;
            warp(
                [red, green, blue, &drawing.enamel],
                to_cells.inverse(),
                (mouth.gum.width(), mouth.gum.height()),
            )
        });
        let falloff = Falloff::measure(mouth, &on_cells);
        for (drawing, gains) in [&mut upper, &mut lower].into_iter().zip(&falloff.gains) {
            drawing.relight(&warp(gains.planes.each_ref(), to_cells, size));
        }
        let teeth = upper.over(lower);

        let (mut colour, mut alpha) =
            (backdrop.colour(&teeth.gum, falloff.overall), backdrop.old_teeth);
        for (plane, drawn) in colour.planes.iter_mut().zip(&teeth.colour.planes) {
            plane.combine([drawn, &teeth.enamel], |behind, [drawn, enamel]| {
                drawn + (1.0 - enamel) * behind
            });
        }
        // A pixel that is larger than a cell needs a wider edge, or it would show steps.
        let (sharpness, parted) = ((CELL * face.pose.scale).min(1.0), face.parting());
        let surround = teeth.enamel.blurred((SURROUND * face.pose.scale).max(0.7));
        alpha.combine([&surround, &opening], |old, [new, opening]| {
            let alpha = at_most(at_least(old, 2.5 * new), 1.0)
                * parted
                * smoothstep(sharpness * opening, LIP_EDGE.0, LIP_EDGE.1);
            if alpha < FAINTEST { 0.0 } else { alpha }
        });
        let midline =
            (camera.to_frame() * mouth.placement).transform_point2(arches[0].1.cell(Vec3::ZERO)).x;
        Some(Self {
            area,
            colour,
            alpha,
            enamel: teeth.enamel,
            midline: midline.round() as usize,
            shades: [falloff.shade, falloff.shade / falloff.overall],
        })
    }
}

/// The pixels around the opening.
fn area_of(mouth: &Mouth, camera: &Camera) -> Option<Rect> {
    let mut open = mouth.opening.clone();
    open.combine([], |log_odds, []| at_least(log_odds - LIP_EDGE.0, 0.0));
    let (cells, to_frame) = (
        Some(open.support()).filter(|cells| !cells.is_empty())?,
        camera.to_frame() * mouth.placement,
    );
    let corners = [cells.x, cells.right()]
        .map(|x| [cells.y, cells.bottom()].map(|y| Vec2::new(x as f32, y as f32)));
    let area = camera
        .around(corners.into_iter().flatten().map(|corner| to_frame.transform_point2(corner)));
    Some(area.grown(2, 1, camera.bounds))
}

/// The share of the light that the lips take from each cell. The upper one overhangs the teeth.
fn lips_shadow(mouth: &Mouth) -> Plane {
    let mut lips = mouth.opening.clone();
    lips.combine([], |log_odds, []| smoothstep(log_odds, 1.5, -1.5));
    let (lips, width) = (lips.blurred(LIPS_SHADOW.1 / CELL), lips.width());
    Plane::from_fn(width, lips.height(), |x, y| LIPS_SHADOW.0 * lips.row(y.saturating_sub(1))[x])
}
