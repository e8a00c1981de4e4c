//! The light of a whole shot: what a white thing would look like in it, and a black one.

use crate::maths::{quantile, smoothstep};
use crate::picture::temporal::Mix;
use crate::picture::{Picture, Plane, Rect};
use crate::restyle::coherent::opponent::{self, Opponent};
use crate::restyle::histogram::Histogram;

/// The share of a picture that is taken for its highlights, and for its deepest shadows.
const EXTREMES: f32 = 0.002;
/// Colours this far from a cast, in warmth and in tint, count for a quarter as a sign of it.
const CAST_WIDTH: [f32; 2] = [0.15, 0.05];
/// The share of a green or magenta cast that is put down to the light. Lamps and daylight lie near
/// the line from tungsten to shade, and a green field is no green light.
const TINT_SHARE: f32 = 0.25;
/// The strongest colour that a colour camera is sure to find in a shot, as a share of white.
const USUAL_CHROMA: f32 = 0.22;
/// The level of white is this constant, plus these weights on the logarithms of the highlights and
/// of the mean. Highlights alone would be fooled by a lamp, and the mean alone by a dark coat.
const LEVEL: [f32; 3] = [0.18, 0.65, 0.25];
/// The weights of the three cues to the cast. They sum to less than 1, since some of any cast is
/// the scene's own.
const CAST: [f32; 3] = [0.2, 0.48, 0.2];
/// Skin, wood and earth make the mean surface this warm.
const SURFACE_WARMTH: f32 = 0.035;
/// The share of a slope in brightness that is put down to a light from one side.
const SIDE_LIGHT: f32 = 0.3;
/// As a share of white. A picture whose darkest part is brighter has nothing black in it.
const MAX_FLARE: f32 = 0.22;

#[derive(Clone, Copy, Debug)]
pub struct Light {
    /// What white becomes, in the middle of the picture.
    pub white: Opponent,
    /// The rise in its level from the left edge to the right, and from the top to the bottom.
    pub gradient: [f32; 2],
    /// What black becomes, as a share of white: flare, haze and a lifted grade.
    pub flare: f32,
    /// From 0, for a camera with no colour, to 1.
    pub saturation: f32,
}

impl Default for Light {
    /// The white studio light that a render is made under.
    fn default() -> Self {
        Self { white: [0.0; 3], gradient: [0.0; 2], flare: 0.0, saturation: 1.0 }
    }
}

impl Mix for Light {
    fn mix(&self, other: &Self, t: f32) -> Self {
        Self {
            white: self.white.mix(&other.white, t),
            gradient: self.gradient.mix(&other.gradient, t),
            flare: self.flare.mix(&other.flare, t),
            saturation: self.saturation.mix(&other.saturation, t),
        }
    }
}

fn rank(plane: &Plane, share: f32) -> f32 {
    Histogram::<512>::of(plane.iter().map(|&value| (value, 1.0))).quantile(share)
}

impl Light {
    pub fn measure(thumbnail: &Picture) -> Self {
        let grey = thumbnail.reduced(|[r, g, b]| (r + g + b) / 3.0);
        let mean = grey.mean().max(0.0);
        let highlights = opponent::from_logs(
            thumbnail.planes.each_ref().map(|plane| (rank(plane, 1.0 - EXTREMES) + 0.01).ln()),
        );
        let [warmth, tint] = cast(thumbnail, highlights);
        // A green field reflects as much of the light in its green as a white wall would.
        let beyond_cast = opponent::to_logs([
            highlights[0],
            highlights[1] - warmth,
            highlights[2] - TINT_SHARE * tint,
        ]);
        let brightest = beyond_cast.into_iter().fold(f32::MIN, f32::max);
        let level = (LEVEL[0] + LEVEL[1] * brightest + LEVEL[2] * (mean + 0.01).ln()).min(0.0);

        let chroma = Picture::from_planes(|c| thumbnail.planes[c].downsampled(2))
            .reduced(|[r, g, b]| r.max(g).max(b) - r.min(g).min(b));
        let saturation = (rank(&chroma, 1.0 - EXTREMES) / (USUAL_CHROMA * level.exp())).min(1.0);
        let darkest = rank(&thumbnail.reduced(|[r, g, b]| r.min(g).min(b)), EXTREMES);
        let measured = Self {
            white: [level, warmth - SURFACE_WARMTH * saturation, TINT_SHARE * tint],
            gradient: gradient(&grey).map(|slope| SIDE_LIGHT * slope),
            flare: (darkest / level.exp()).min(MAX_FLARE),
            saturation,
        };
        // A flat frame is as likely a grey card in full light as a white one in dim.
        let spread = Plane::sum_of([&grey.downsampled(4)], |[value]| (value - mean).powi(2)) as f32;
        let contrast = (16.0 * spread / grey.len() as f32).sqrt() / (mean + 0.05);
        Self::default().mix(&measured, smoothstep(contrast, 0.03, 0.1))
    }

    /// The light at a place, given as shares of the picture's width and height from its middle.
    pub fn at(self, [x, y]: [f32; 2]) -> Self {
        let [level, warmth, tint] = self.white;
        let level = (level + self.gradient[0] * x + self.gradient[1] * y).min(0.0);
        Self { white: [level, warmth, tint], gradient: [0.0; 2], ..self }
    }

    /// What turns a picture that was filmed in the light `from` into one filmed in this.
    pub fn relative_to(self, from: Self) -> Self {
        Self {
            white: [0, 1, 2].map(|axis| self.white[axis] - from.white[axis]),
            gradient: [0.0; 2],
            flare: (self.flare.powi(2) - from.flare.powi(2)).max(0.0).sqrt() * from.white[0].exp(),
            saturation: ((self.saturation + 1e-3) / (from.saturation + 1e-3)).min(1.0),
        }
    }
}

/// The warmth and tint of the light, from three cues that err in different ways: the highlights,
/// the commonest colour of edges (grey edge), and the commonest bright colour.
fn cast(thumbnail: &Picture, highlights: Opponent) -> [f32; 2] {
    let inner = Rect::sized(thumbnail.width() - 1, (thumbnail.height() - 1).max(1));
    let below = Rect { y: thumbnail.height() - inner.height, ..inner };
    let edges = Picture::from_planes(|channel| {
        let [mut here, right, below] =
            [inner, Rect { x: 1, ..inner }, below].map(|part| thumbnail.planes[channel].crop(part));
        here.combine([&right, &below], |here, [right, below]| {
            ((right - here).powi(2) + (below - here).powi(2)).sqrt()
        });
        here
    });
    let start = [highlights[1], TINT_SHARE * highlights[2]];
    let strength = edges.reduced(|[r, g, b]| r + g + b);
    let brightness = thumbnail.reduced(|[r, g, b]| (r * g * b).max(0.0) * (r + g + b).max(0.0));
    let of_edges = mode(&opponent::of_picture(&edges, 0.004), &strength, start);
    let of_surfaces = mode(&opponent::of_picture(thumbnail, 0.01), &brightness, start);
    [0, 1].map(|axis| {
        CAST[0] * highlights[axis + 1] + CAST[1] * of_edges[axis] + CAST[2] * of_surfaces[axis]
    })
}

/// The nearest peak in the density of warmth and tint, by mean shift.
fn mode(colours: &Picture, weights: &Plane, start: [f32; 2]) -> [f32; 2] {
    let [_, warmth, tint] = colours.planes.each_ref();
    (0..3).fold(start, |centre, _| {
        let mut near = weights.clone();
        near.combine([warmth, tint], move |weight, [warmth, tint]| {
            let [a, b] = [(warmth - centre[0]) / CAST_WIDTH[0], (tint - centre[1]) / CAST_WIDTH[1]];
            weight / (1.0 + a * a + b * b).powi(2)
        });
        let total = near.sum() + 1e-9;
        [warmth, tint].map(|plane| Plane::sum_of([plane, &near], |[a, b]| a * b) as f32 / total)
    })
}

/// The slope of the logarithm of the brightest things across the picture, and down it.
fn gradient(grey: &Plane) -> [f32; 2] {
    let (mut sums, mut squares) = ([0.0; 2], [1e-6; 2]);
    let (width, height) = (grey.width(), grey.height());
    let brightest = |block: Rect| (quantile(&mut grey.crop(block), 0.98).max(0.0) + 0.02).ln();
    let blocks: Vec<_> = grey.bounds().tiles(width.div_ceil(6), height.div_ceil(4)).collect();
    let levels: Vec<_> = blocks.iter().copied().map(brightest).collect();
    let mean = levels.iter().sum::<f32>() / levels.len() as f32;
    for (block, level) in blocks.iter().zip(levels) {
        let place = [(block.x + block.right(), width), (block.y + block.bottom(), height)];
        for (axis, (twice, len)) in place.into_iter().enumerate() {
            let offset = twice as f32 / (2 * len) as f32 - 0.5;
            sums[axis] += offset * (level - mean);
            squares[axis] += offset * offset;
        }
    }
    [0, 1].map(|axis| (sums[axis] / squares[axis]).clamp(-1.0, 1.0))
}

/// The change in exposure and white balance between two thumbnails, as the logarithm of each
/// channel's gain. It is that of most pixels, so things that move do not count.
pub fn exposure_change(before: &Picture, now: &Picture) -> [f32; 3] {
    const FLOOR: f32 = 0.01;
    const AGREEMENT: f32 = 0.02;
    [0, 1, 2].map(|channel| {
        let [mut ratios, before] =
            [now, before].map(|picture| picture.planes[channel].downsampled(2));
        ratios
            .combine([&before], |now, [before]| (now.max(0.0) + FLOOR) / (before.max(0.0) + FLOOR));
        let median = quantile(&mut ratios, 0.5);
        // Compression leaves most pixels just as they were, so the median alone would lag.
        ratios.combine([], |ratio, []| (ratio / median).clamp(1.0 - AGREEMENT, 1.0 + AGREEMENT));
        (median * ratios.mean()).ln()
    })
}
