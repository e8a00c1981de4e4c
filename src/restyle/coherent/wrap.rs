//! Light wrap: the background's light, spilling over the overlay's edge.

use super::Source;
use crate::picture::{Cutout, Rect};

#[derive(Clone, Copy, Default)]
pub struct LightWrap {
    amount: f32,
    /// The standard deviation of the spill, in pixels.
    sigma: f32,
}

impl LightWrap {
    /// The spill is as wide as it would be at any other size of `frame`, within limits.
    pub fn new(amount: f32, frame: Rect) -> Self {
        Self { amount, sigma: (frame.width.max(frame.height) as f32 / 320.0).clamp(2.0, 12.0) }
    }

    /// How far from the edge it reads, in pixels.
    pub fn reach(self) -> usize {
        if self.amount > 0.0 { (3.0 * self.sigma).ceil() as usize } else { 0 }
    }

    /// Screens the blurred background over `overlay`, which lies at `area`.
    pub(super) fn add(self, overlay: &mut Cutout, camera: &Source, area: Rect) {
        let Some(matte) = overlay.alpha.as_ref().filter(|_| self.amount > 0.0) else { return };
        for (plane, mut behind) in
            overlay.colour.planes.iter_mut().zip(camera.read(area).colour.planes)
        {
            behind.combine([matte], |value, [alpha]| value * (1.0 - alpha));
            // At a straight edge, half of the blur lies on the background.
            plane.combine([&behind.blurred(self.sigma)], |value, [spill]| {
                value + self.amount * (2.0 * spill).clamp(0.0, 1.0) * (1.0 - value).max(0.0)
            });
        }
    }
}
