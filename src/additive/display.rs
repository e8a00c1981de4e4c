//! The optics: the eye gets the scene's light through the glass, plus the display's.

use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most};
use crate::picture::Picture;
use crate::picture::transfer::Transfer;

#[derive(Clone, Copy, PartialEq)]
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

    pub(super) fn is_tinted(&self) -> bool {
        self.transmittance != [self.transmittance[0]; 3]
    }

    /// Replaces a channel's code values by those seen with the display dark, or fully `lit`.
    pub(super) fn to_bound(self, channel: usize, lit: bool, codes: &mut [f32]) {
        let (share, added) =
            (self.transmittance[channel], self.black + if lit { self.range() } else { 0.0 });
        self.camera.decode_all(codes);
        vectorised!(codes.iter_mut().for_each(move |light| *light = *light * share + added));
        self.camera.encode_all(codes);
    }

    pub fn reach(&self, scene: &Picture) -> Reach {
        let bound = |lit| {
            Picture::from_planes(|channel| {
                let mut plane = scene.planes[channel].clone();
                plane.combine([], |code, []| at_least(code, 0.0));
                self.to_bound(channel, lit, &mut plane);
                plane
            })
        };
        let (floor, mut ceiling) = (bound(false), bound(true));
        if self.camera.is_sdr() {
            // Brighter than white could not be previewed.
            for (ceiling, floor) in ceiling.planes.iter_mut().zip(&floor.planes) {
                ceiling.combine([floor], |ceiling, [floor]| at_least(at_most(ceiling, 1.0), floor));
            }
        }
        Reach { floor, ceiling }
    }

    /// Replaces a run of the scene by the view of it with the display dark.
    pub fn show_nothing(&self, view: View, scene: [&mut [f32]; 3]) {
        for (channel, scene) in scene.into_iter().enumerate() {
            if view == View::Combined {
                self.to_bound(channel, false, scene)
            } else {
                scene.fill(0.0)
            }
        }
    }

    /// Replaces a run of the scene by the view of it with the display aiming for `target` (eq. 7),
    /// which is left spoilt.
    pub fn show(&self, view: View, scene: [&mut [f32]; 3], target: [&mut [f32]; 3], alpha: &[f32]) {
        let (range, black) = (self.range(), self.black);
        // A scene below black is a matter of coding, which no real light need make up for.
        let darkest = if view == View::Residual { 0.0 } else { f32::MIN };
        // How much of the scene's light the view holds, and of the display's.
        let [of_floor, by_alpha, regardless] = match view {
            View::Combined => [1.0, 1.0, 0.0],
            View::Residual => [0.0, range.max(1e-9).recip(), 0.0],
            View::Error => [1.0, 0.0, 1.0],
        };
        for ((scene, target), share) in scene.into_iter().zip(target).zip(self.transmittance) {
            self.camera.decode_all(scene);
            self.camera.decode_all(target);
            vectorised!({
                for ((scene, &target), &alpha) in scene.iter_mut().zip(&*target).zip(alpha) {
                    let floor = *scene * share + black;
                    let added = at_most(at_least(target - at_least(floor, darkest), 0.0), range);
                    *scene = of_floor * floor + added * (by_alpha * alpha + regardless);
                }
            });
            if view == View::Residual { self.panel } else { self.camera }.encode_all(scene);
            if view == View::Error {
                self.camera.encode_all(target);
                for ((seen, target), alpha) in scene.iter_mut().zip(&*target).zip(alpha) {
                    *seen = (*seen - target).abs() * alpha;
                }
            }
        }
    }
}
