//! The optics: what the eye gets from the scene and the display together.
//!
//! In each channel that is `floor + range * drive`, where the drive runs from 0 to 1. Through
//! glasses only the floor depends on the scene. A wall multiplies both.

use crate::maths::simd::vectorised;
use crate::maths::{at_least, at_most};
use crate::picture::Picture;
use crate::picture::transfer::Transfer;

/// Less light than this is none, and is not divided by.
pub(super) const NO_LIGHT: f32 = 1e-6;

/// The physical settings of a display, all in the same unit of light.
pub struct Optics {
    /// The glass's transmittance, or the room's light on the wall.
    pub alpha: f32,
    /// What multiplies each channel of the camera's picture.
    pub scene_gain: [f32; 3],
    /// The display's light when it is dark, and at its brightest.
    pub black: f32,
    pub peak: f32,
}

/// The transfer function of each picture. If all are `Linear`, code values add as if they were
/// light.
#[derive(Clone, Copy, PartialEq)]
pub struct Transfers {
    pub scene: Transfer,
    /// The target has this one too.
    pub proposal: Transfer,
    pub residual: Transfer,
    pub combined: Transfer,
}

/// Light at the eye, as a function of the scene's.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Response {
    pub slope: f32,
    pub base: f32,
}

/// The floor and the range of each channel, in units of the target's white.
#[derive(Clone, Copy, PartialEq)]
pub struct Display {
    pub(super) floor: [Response; 3],
    pub(super) range: [Response; 3],
    /// The target's white, in the unit of the optics.
    pub(super) white: f32,
    /// The scene's light where the camera shows none.
    pub(super) unseen: [f32; 3],
    pub(super) transfers: Transfers,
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
pub(super) struct Reach {
    pub floor: Picture,
    pub ceiling: Picture,
}

impl Response {
    #[inline(always)]
    pub fn at(self, scene: f32) -> f32 {
        self.slope * scene + self.base
    }
}

impl Optics {
    fn range(&self) -> f32 {
        (self.peak - self.black).max(0.0)
    }

    /// The most light that glasses can pass and add, which is what an eye adapts to.
    pub fn brightest(&self) -> f32 {
        self.alpha * self.scene_gain.into_iter().fold(0.0, f32::max) + self.black + self.range()
    }
}

impl Display {
    pub fn glasses(optics: &Optics, white: f32, transfers: Transfers) -> Self {
        let white = white.max(NO_LIGHT);
        let floor =
            |gain| Response { slope: optics.alpha * gain / white, base: optics.black / white };
        Self {
            floor: optics.scene_gain.map(floor),
            range: [Response { slope: 0.0, base: optics.range() / white }; 3],
            white,
            unseen: [0.0; 3],
            transfers,
        }
    }

    /// White is the mean `surface` under the room and the full projector.
    pub fn projector(optics: &Optics, surface: [f32; 3], transfers: Transfers) -> Self {
        let dark = optics.alpha + optics.black;
        let mean = (0..3).map(|channel| optics.scene_gain[channel] * surface[channel]).sum::<f32>();
        let white = (mean / 3.0 * (dark + optics.range())).max(NO_LIGHT);
        let reflected = |light: f32| {
            optics.scene_gain.map(|gain| Response { slope: gain * light / white, base: 0.0 })
        };
        Self {
            floor: reflected(dark),
            range: reflected(optics.range()),
            white: 1.0,
            unseen: surface,
            transfers,
        }
    }

    /// 1, or 0 for a display with no light to give.
    pub(super) fn full_drive(&self) -> f32 {
        f32::from(self.range.iter().any(|range| range.at(1.0) > 0.0))
    }

    /// The light at which the combined view shows the target's white. That is its true light,
    /// except that an SDR view cannot go above 1.
    fn exposure(&self) -> f32 {
        if self.transfers.combined.is_hdr() { self.white } else { self.white.min(1.0) }
    }

    /// Whether the combined view is the target, clamped between two fixed curves of the scene.
    pub(super) fn is_a_clamp(&self) -> bool {
        let Transfers { scene, proposal, combined, .. } = self.transfers;
        [scene, proposal] == [combined; 2] && (self.exposure() - 1.0).abs() < 1e-5 && self.adds()
    }

    /// Whether the display's light is added to the scene's, and not multiplied by it.
    pub(super) fn adds(&self) -> bool {
        self.range.iter().all(|range| range.slope == 0.0)
    }

    pub(super) fn is_tinted(&self) -> bool {
        self.floor != [self.floor[0]; 3]
    }

    /// Replaces a channel of the scene by the code values that are seen under an even `drive`.
    pub(super) fn seen_under(self, channel: usize, drive: f32, codes: &mut [f32]) {
        let (floor, range) = (self.floor[channel], self.range[channel]);
        self.transfers.scene.decode_all(codes);
        vectorised!(
            codes
                .iter_mut()
                .for_each(move |light| *light = floor.at(*light) + range.at(*light) * drive)
        );
        self.transfers.proposal.encode_all(codes);
    }

    pub(super) fn reach(&self, scene: &Picture) -> Reach {
        let bound = |drive| {
            Picture::from_planes(|channel| {
                let mut plane = scene.planes[channel].clone();
                plane.combine([], |code, []| at_least(code, 0.0));
                self.seen_under(channel, drive, &mut plane);
                plane
            })
        };
        let (floor, mut ceiling) = (bound(0.0), bound(1.0));
        if self.transfers.proposal.is_sdr() {
            // An SDR view could not show anything brighter than white.
            for (ceiling, floor) in ceiling.planes.iter_mut().zip(&floor.planes) {
                ceiling.combine([floor], |ceiling, [floor]| at_least(at_most(ceiling, 1.0), floor));
            }
        }
        Reach { floor, ceiling }
    }

    /// The error in the light at the eye when the display cancels the `expected` scene, and the
    /// real one is `scene`.
    pub(super) fn leak(&self, expected: &Picture, scene: &Picture, proposal: &Picture) -> Picture {
        Picture::from_planes(|channel| {
            let (floor, range) = (self.floor[channel].slope, self.range[channel].slope);
            let (expected, mut drive) =
                (&expected.planes[channel], proposal.planes[channel].clone());
            self.transfers.proposal.decode_all(&mut drive);
            self.drive(channel, expected, &mut drive);
            drive.combine([&scene.planes[channel], expected], move |drive, [real, expected]| {
                (floor + range * drive) * (real - expected)
            });
            drive
        })
    }

    /// The code values that are seen when the proposal is shown as it is.
    pub(super) fn plain(&self, scene: &Picture, proposal: &Picture) -> Picture {
        Picture::from_planes(|channel| {
            let (floor, range) = (self.floor[channel], self.range[channel]);
            let (mut seen, mut drive) =
                (scene.planes[channel].clone(), proposal.planes[channel].clone());
            self.transfers.scene.decode_all(&mut seen);
            self.transfers.proposal.decode_all(&mut drive);
            seen.combine([&drive], move |scene, [drive]| {
                floor.at(scene) + range.at(scene) * at_most(at_least(drive, 0.0), 1.0)
            });
            self.transfers.proposal.encode_all(&mut seen);
            seen
        })
    }

    /// Replaces a target's light by the drive that comes nearest to it over `scene` (eq. 7).
    pub(super) fn drive(&self, channel: usize, scene: &[f32], target: &mut [f32]) {
        let (floor, range, full) = (self.floor[channel], self.range[channel], self.full_drive());
        vectorised!(target.iter_mut().zip(scene).for_each(move |(target, &scene)| {
            // A scene below black is an artefact of coding, so the display does not make up for it.
            let lacking = *target - at_least(floor.at(scene), 0.0);
            *target = at_most(at_least(lacking / at_least(range.at(scene), NO_LIGHT), 0.0), full);
        }));
    }

    /// Multiplies `drive` by `alpha`, and adds `glow`, which is in the proposal's code values.
    pub(super) fn add_glow(&self, drive: &mut [f32], alpha: &[f32], glow: &[f32]) {
        drive.iter_mut().zip(alpha).for_each(|(drive, alpha)| *drive *= alpha);
        self.transfers.proposal.encode_all(drive);
        drive.iter_mut().zip(glow).for_each(|(code, glow)| *code += glow);
        self.transfers.proposal.decode_all(drive);
        let full = self.full_drive();
        drive.iter_mut().for_each(|drive| *drive = at_most(at_least(*drive, 0.0), full));
    }

    /// Replaces the scene's light by a view of it under `drive`, which aimed for the code values
    /// of `target`.
    pub(super) fn show(
        &self,
        view: View,
        channel: usize,
        scene: &mut [f32],
        [drive, target, alpha]: [&[f32]; 3],
    ) {
        let (floor, range, exposure) = (self.floor[channel], self.range[channel], self.exposure());
        let seen = move |scene: f32, drive: f32| floor.at(scene) + range.at(scene) * drive;
        let pixels = scene.iter_mut().zip(drive.iter().zip(alpha));
        match view {
            View::Combined => {
                vectorised!(pixels.for_each(move |(scene, (drive, alpha))| {
                    *scene = exposure * seen(*scene, drive * alpha)
                }));
                self.transfers.combined.encode_all(scene);
            }
            View::Residual => {
                vectorised!(pixels.for_each(|(out, (drive, alpha))| *out = drive * alpha));
                self.transfers.residual.encode_all(scene);
            }
            View::Error => {
                vectorised!(
                    pixels.for_each(move |(scene, (&drive, _))| *scene = seen(*scene, drive))
                );
                self.transfers.proposal.encode_all(scene);
                for ((seen, target), alpha) in scene.iter_mut().zip(target).zip(alpha) {
                    *seen = (*seen - target).abs() * alpha;
                }
            }
        }
    }
}
