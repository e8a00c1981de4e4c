//! Whether the camera's picture has edges along the overlay's outline, as lips have around teeth.
//! What lies behind a prop owes nothing to the prop's shape.

use crate::picture::{Picture, Plane};

/// Edges of colour are fainter than those of level, and no less telling.
const EMPHASIS: [f32; 3] = [1.0, 2.0, 4.0];
/// A gradient that counts for half, since it may be noise.
const FAINT: f32 = 0.003;

/// The mean cosine of twice the angle between the two gradients, all along the outline. It is 1
/// where all edges are parallel, and about 0 by chance. A strong edge counts no more than a plain
/// one, so one that a prop stands against is not enough. `camera` has opponent logarithms.
pub fn agreement(matte: &Plane, camera: &Picture, sigma: f32) -> f32 {
    let (width, height) = (matte.width(), matte.height());
    // The structure tensor: its trace, and the two parts of its direction.
    let mut tensor = [(); 3].map(|()| Plane::filled(width, height, 0.0));
    for (plane, emphasis) in camera.planes.iter().zip(EMPHASIS) {
        let ([across, down], scale) = (plane.blurred(sigma).gradients(), emphasis * emphasis);
        tensor[0].combine([&across, &down], |sum, [x, y]| sum + scale * (x * x + y * y));
        tensor[1].combine([&across, &down], |sum, [x, y]| sum + scale * (x * x - y * y));
        tensor[2].combine([&across, &down], |sum, [x, y]| sum + scale * 2.0 * x * y);
    }
    let ([across, down], [energy, cos, sin]) = (matte.blurred(sigma).gradients(), &tensor);
    let aligned = Plane::sum_of([&across, &down, energy, cos, sin], |[x, y, energy, cos, sin]| {
        let length = (x * x + y * y + 1e-12).sqrt();
        ((x * x - y * y) * cos + 2.0 * x * y * sin) / (length * (energy + FAINT * FAINT))
    });
    let total = Plane::sum_of([&across, &down], |[x, y]| (x * x + y * y).sqrt());
    (aligned / (total + 1e-6)) as f32
}
