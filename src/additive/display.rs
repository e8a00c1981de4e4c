//! The optics: the eye gets the scene's light through the glass, plus the display's.

use crate::maths::simd::*;
use crate::picture::transfer::Transfer;
use crate::picture::{Picture, Plane};

#[derive(Clone, Copy)]
pub struct Display {
    /// Light at the eye for each unit that the camera reports, by channel.
    pub transmittance: [f32; 3],
    /// The display's light when it is dark, and at its brightest.
    pub black: f32,
    pub peak: f32,
    /// From the scene's and the target's code values to light. `Linear` adds code values.
    pub camera: Transfer,
    /// From the residual's code values to light.
    pub panel: Transfer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// What the eye sees.
    Combined,
    /// The signal for the display.
    Residual,
    /// How far what the eye sees is from the target.
    Error,
}

/// The darkest and brightest code values that the eye can be shown over a scene.
/// The display cannot subtract, so `floor` is the scene alone (Luo et al., eq. 3).
pub struct Reach {
    pub floor: Picture,
    pub ceiling: Picture,
}

impl Display {
    /// The light that the display has at its disposal.
    fn range(&self) -> f32 {
        (self.peak - self.black).max(0.0)
    }

    pub fn reach(&self, scene: &Picture) -> Reach {
        let (mut floor, mut ceiling) = (scene.clone(), scene.clone());
        // Brighter than SDR's white could not be previewed.
        let white = if self.camera.is_sdr() { 1.0 } else { f32::MAX };
        for ((floor, ceiling), share) in
            floor.planes.iter_mut().zip(&mut ceiling.planes).zip(self.transmittance)
        {
            self.camera.decode_all(floor);
            floor.combine([], |light, []| light.max(0.0) * share + self.black);
            ceiling.combine([floor], |_, [floor]| (floor + self.range()).min(white).max(floor));
            self.camera.encode_all(floor);
            self.camera.encode_all(ceiling);
        }
        Reach { floor, ceiling }
    }

    /// Replaces `scene` by the view of it with the display dark.
    pub fn show_nothing(&self, view: View, scene: &mut Picture) {
        for (plane, share) in scene.planes.iter_mut().zip(self.transmittance) {
            if view != View::Combined {
                plane.fill(0.0);
                continue;
            }
            self.camera.decode_all(plane);
            plane.combine([], |light, []| light * share + self.black);
            self.camera.encode_all(plane);
        }
    }

    /// Replaces `scene` by the view of it with the display aiming for `target` (eq. 7).
    pub fn show(&self, view: View, scene: &mut Picture, target: &Picture, alpha: Option<&Plane>) {
        for ((scene, target), share) in
            scene.planes.iter_mut().zip(&target.planes).zip(self.transmittance)
        {
            dispatch!(level(), simd => self.show_channel(simd, view, share, scene, target, alpha.map(|alpha| &**alpha)));
        }
    }

    #[inline(always)]
    fn show_channel<S: Simd>(
        self,
        simd: S,
        view: View,
        share: f32,
        scene: &mut [f32],
        target: &[f32],
        alpha: Option<&[f32]>,
    ) {
        let range = self.range();
        for at in (0..scene.len()).step_by(lanes::<S>()) {
            let floor =
                self.camera.decode(simd, load_some(simd, scene, at)).mul_add(share, self.black);
            let target = load_some(simd, target, at);
            let coverage = alpha.map_or(
                splat(simd, 1.0),
                #[inline(always)]
                |alpha| load_some(simd, alpha, at),
            );
            let added = (self.camera.decode(simd, target) - floor.max(0.0)).max(0.0).min(range);
            let out = match view {
                View::Combined => self.camera.encode(simd, added.mul_add(coverage, floor)),
                View::Residual => {
                    self.panel.encode(simd, added * coverage * range.max(1e-9).recip())
                }
                View::Error => (self.camera.encode(simd, floor + added) - target).abs() * coverage,
            };
            store_some::<S>(out, scene, at);
        }
    }
}
