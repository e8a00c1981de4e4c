//! The kernels that a lens is chosen from.

use std::f32::consts::PI;

use crate::picture::Plane;

pub const RADIUS: usize = 9;
pub const SIDE: usize = 2 * RADIUS + 1;

/// Sizes are in pixels.
#[derive(Clone, Copy)]
pub enum PsfShape {
    /// A Gaussian, less a `sharpening` share of a wider one.
    Soft {
        sigma: f32,
        sharpening: f32,
    },
    Defocus {
        radius: f32,
    },
    /// A line that reaches this far each way.
    Motion {
        reach: f32,
        angle: f32,
    },
}

/// `count` sizes in equal ratios.
fn sizes(low: f32, high: f32, count: usize) -> impl Iterator<Item = f32> + Clone {
    (0..count).map(move |index| low * (high / low).powf(index as f32 / (count - 1) as f32))
}

impl PsfShape {
    pub const SHARP: Self = Self::Soft { sigma: 0.0, sharpening: 0.0 };

    /// Every candidate, `SHARP` first, with its probability before anything is seen.
    pub(super) fn all() -> Vec<(Self, f32)> {
        let motion = sizes(1.0, 8.0, 10).flat_map(|reach| {
            // A longer line tells more directions apart.
            let count = (6.0 + 4.0 * reach) as usize;
            (0..count)
                .map(move |turn| Self::Motion { reach, angle: PI * turn as f32 / count as f32 })
        });
        let sharpened = [0.3, 0.5, 0.65, 0.8, 1.0, 1.3, 1.7]
            .map(|sigma| [0.3, 0.7, 1.2].map(|sharpening| Self::Soft { sigma, sharpening }));
        let families: [(Vec<_>, f32); 5] = [
            (vec![Self::SHARP], 0.15),
            (
                sizes(0.35, 3.6, 20).map(|sigma| Self::Soft { sigma, sharpening: 0.0 }).collect(),
                0.3,
            ),
            (sizes(1.2, 7.0, 16).map(|radius| Self::Defocus { radius }).collect(), 0.15),
            (motion.collect(), 0.2),
            (sharpened.concat(), 0.2),
        ];
        let members = families.into_iter().flat_map(|(shapes, share)| {
            let each = share / shapes.len() as f32;
            shapes.into_iter().map(move |shape| (shape, each))
        });
        members.collect()
    }

    /// About its standard deviation.
    pub(super) fn width(self) -> f32 {
        match self {
            Self::Soft { sigma, .. } => sigma,
            Self::Defocus { radius } => radius / 2.0,
            Self::Motion { reach, .. } => reach / 2.0,
        }
    }

    /// At a share `amount` of its size.
    pub fn kernel(self, amount: f32) -> Plane {
        let drawn = |weight: &dyn Fn(f32, f32) -> f32| {
            let place = |at: usize| at as f32 - RADIUS as f32;
            let mut kernel = Plane::from_fn(SIDE, SIDE, |x, y| weight(place(x), place(y)));
            let total = kernel.sum();
            kernel.iter_mut().for_each(|weight| *weight /= total);
            kernel
        };
        let bell = |sigma: f32| {
            drawn(&|x, y| (-0.5 * (x * x + y * y) / (sigma * sigma + 1e-4)).max(-60.0).exp())
        };
        let edge = |inside: f32| inside.clamp(0.0, 1.0);
        match self {
            Self::Soft { sigma, sharpening } => {
                let (mut kernel, share) = (bell(sigma * amount), sharpening * amount);
                kernel.combine([&bell(2.0 * sigma * amount + 0.5)], |near, [far]| {
                    near + share * (near - far)
                });
                kernel
            }
            Self::Defocus { radius } => drawn(&|x, y| edge(radius * amount + 0.5 - x.hypot(y))),
            Self::Motion { reach, angle } => {
                let (sin, cos) = angle.sin_cos();
                drawn(&|x, y| {
                    edge(reach * amount + 0.5 - (x * cos + y * sin).abs())
                        * edge(1.0 - (y * cos - x * sin).abs())
                })
            }
        }
    }
}
