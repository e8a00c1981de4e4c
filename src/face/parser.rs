//! Tells the parts of a mouth apart: a small U-Net, trained on made-up mouths by tools/mouths.
//!
//! Landmarks say roughly where the lips are. This finds their edges in the picture, the old teeth
//! between them, and anything that is in front of them.

use glam::{Affine2, Vec2};

use super::camera::{Camera, extremes};
use super::track::Face;
use crate::maths::{at_least, lerp};
use crate::nn::mobile::{Convolution, Depthwise, MobileBlock, Striding, Tensor, Weights};
use crate::nn::model::{Fault, Tensors};
use crate::picture::{Picture, Plane};

/// The side of a cell, in millimetres.
pub const CELL: f32 = 0.75;
const COLUMNS: usize = 112;
/// The network halves its input three times.
const ROWS_STEP: usize = 8;
const MAX_ROWS: usize = 128;
/// Millimetres of lip that it is shown above and below the opening.
const CONTEXT: f32 = 9.0;
/// The distance from a tracked lip, in millimetres, at which its hint levels off.
const HINT_REACH: f32 = 8.0;
/// Channels at full size, and at a half, a quarter and an eighth of it.
const WIDTHS: [usize; 4] = [16, 32, 32, 48];
const INPUTS: usize = 5;
const PARTS: usize = 5;

pub struct Parser {
    down: [MobileBlock; 4],
    across: [MobileBlock; 3],
    up: [MobileBlock; 3],
    mix: MobileBlock,
    head: MobileBlock,
}

/// A mouth as an upright grid of cells.
pub struct Mouth {
    /// From cells to the camera's square pixels.
    pub placement: Affine2,
    pub colour: Picture,
    /// The log odds that a cell shows the inside of the mouth.
    pub opening: Plane,
    /// The probability of each part. The cavity includes the tongue.
    pub cavity: Plane,
    pub gum: Plane,
    /// Of the upper teeth, and of the lower.
    pub enamel: [Plane; 2],
}

impl Parser {
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let mut tensors = Tensors::parse(bytes)?;
        let mut weights = |name: &str, shape: [usize; 4]| {
            let bias = tensors.take(&format!("{name}.bias"), &shape[..1])?;
            Ok::<_, Fault>(Weights {
                shape,
                values: tensors.take(&format!("{name}.weight"), &shape)?,
                bias,
            })
        };
        let [a, b, c, d] = WIDTHS;
        let smooth = weights("smooth", [a, 3, 3, 1])?;
        let smooth = Depthwise::new(
            |place, channel| smooth.values[9 * channel + place],
            &smooth.bias,
            Striding { stride: 1, padding: [1; 2] },
        );
        let mut layer = |name: &str, inputs: usize, outputs: usize, side: usize, stride: usize| {
            let (weights, striding) = (
                weights(name, [outputs, side, side, inputs])?,
                Striding { stride, padding: [side / 2; 2] },
            );
            let slopes = vec![f32::from(name == "head"); outputs];
            let convolution = Convolution::new(&weights, striding, inputs, &slopes);
            Ok::<_, Fault>(MobileBlock {
                depthwise: None,
                convolution,
                is_residual: name.starts_with("across"),
            })
        };
        Ok(Self {
            down: [
                layer("down.0", INPUTS, a, 3, 1)?,
                layer("down.1", a, b, 3, 2)?,
                layer("down.2", b, c, 3, 2)?,
                layer("down.3", c, d, 3, 2)?,
            ],
            across: [
                layer("across.0", c, c, 3, 1)?,
                layer("across.1", d, d, 3, 1)?,
                layer("across.2", d, d, 3, 1)?,
            ],
            up: [
                layer("up.0", d, c, 1, 1)?,
                layer("up.1", c, b, 3, 1)?,
                layer("up.2", b, a, 3, 1)?,
            ],
            mix: MobileBlock { depthwise: Some(smooth), ..layer("mix", a, a, 1, 1)? },
            head: layer("head", a, PARTS, 1, 1)?,
        })
    }

    pub fn mouth(&self, camera: &Camera, face: &Face) -> Mouth {
        let upright = face.pose.upright_at(Vec2::ZERO) * Affine2::from_scale(Vec2::splat(CELL));
        let lips = face.lips.map(|lip| lip.map(|point| upright.inverse().transform_point2(point)));
        let (low, high) = extremes(lips.into_iter().flatten());
        let rows = ((high.y - low.y + 2.0 * CONTEXT / CELL) as usize)
            .min(MAX_ROWS)
            .next_multiple_of(ROWS_STEP);
        let corner = low.midpoint(high) - Vec2::new(COLUMNS as f32, rows as f32) / 2.0;
        let placement = upright * Affine2::from_translation(corner);
        let colour = camera.crop(placement, (COLUMNS, rows));

        let hints = [(lips[0], 1.0), (lips[1], -1.0)].map(|(lip, inwards)| {
            let heights: Vec<_> = (0..COLUMNS)
                .map(|x| height_at(&lip, corner.x + x as f32 + 0.5) - corner.y)
                .collect();
            Plane::from_fn(COLUMNS, rows, |x, y| {
                (inwards * (y as f32 + 0.5 - heights[x]) * CELL / HINT_REACH).clamp(-1.0, 1.0)
            })
        });
        let [level, redness, yellowness] = features(&colour);
        let logits = self.run(&Tensor::of_planes(
            [&level, &redness, &yellowness, &hints[0], &hints[1]],
            |value| value,
        ));

        // Each part's odds against the outside.
        let outside = logits.plane(0);
        let mut parts = [1, 2, 3, 4].map(|part| {
            let mut odds = logits.plane(part);
            odds.combine([&outside], |own, [outside]| (own - outside).max(-30.0));
            odds.exponentials()
        });
        let mut opening = outside;
        opening.combine(parts.each_ref(), |_, odds| odds.iter().sum());
        parts
            .iter_mut()
            .for_each(|part| part.combine([&opening], |odds, [all]| odds / (1.0 + all)));
        let [cavity, gum, upper, lower] = parts;
        Mouth {
            placement,
            colour,
            opening: opening.logarithms(),
            cavity,
            gum,
            enamel: [upper, lower],
        }
    }

    fn run(&self, inputs: &Tensor) -> Tensor {
        let full = self.down[0].run(inputs);
        let half = self.down[1].run(&full);
        let quarter = self.across[0].run(&self.down[2].run(&half));
        let mut features = self.across[2].run(&self.across[1].run(&self.down[3].run(&quarter)));
        for (layer, mut skip) in self.up.iter().zip([quarter, half, full]) {
            skip.add_doubled(&layer.run(&features));
            features = skip;
        }
        self.head.run(&self.mix.run(&features))
    }
}

/// Logarithms of colour over its mean, so that exposure and white balance have no say.
fn features(colour: &Picture) -> [Plane; 3] {
    let [mut red, mut green, mut blue] = colour.planes.clone().map(|mut plane| {
        let scale = (plane.mean().max(0.0) + 0.01).recip();
        plane.combine([], |value, []| at_least(value * scale, 0.0) + 0.15);
        plane.logarithms()
    });
    red.combine([&green], |red, [green]| 6.0 * (red - green));
    blue.combine([&green], |blue, [green]| 6.0 * (green - blue));
    green.combine([], |green, []| 2.0 * green);
    [green, red, blue]
}

/// Where a line that runs from left to right crosses a column. It is level beyond its ends.
fn height_at(line: &[Vec2], x: f32) -> f32 {
    match line.iter().position(|point| point.x > x) {
        Some(0) => line[0].y,
        Some(after) => {
            let (left, right) = (line[after - 1], line[after]);
            lerp(left.y, right.y, (x - left.x) / (right.x - left.x))
        }
        None => line[line.len() - 1].y,
    }
}
