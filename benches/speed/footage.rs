//! A panning, grainy camera, and each kind of side input for it.

use std::collections::HashMap;

use crate::support::*;

const FRAMES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    /// 256x256 at 1080p, in a transparent frame.
    Mouth,
    /// The same square, with a picture that owes nothing to the camera's.
    Prop,
    /// A clip of 480x270 at 1080p, laid on the frame in perspective by `corners`.
    WarpedScreen,
    /// An opaque frame that is the camera's but for the mouth.
    Finished,
    Mask,
    WholeMatte,
    Style,
    Proposal,
    /// Two thirds of the frame's width and height.
    SmallStill,
    Icon,
    /// The camera on the `scene` pad, with the proposal on `sink`.
    Scene,
    /// The same for a camera that sees more than the display covers, and in perspective.
    WarpedScene,
    /// No side input: the camera shows this many smiles, each 200 pixels wide at 1080p.
    Faces(usize),
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mouth => "mouth",
            Self::Prop => "prop",
            Self::Finished => "opaque render",
            Self::Mask => "mask alone",
            Self::WholeMatte => "whole matte",
            Self::Style => "style still",
            Self::Proposal => "opaque proposal",
            Self::SmallStill => "scaled still",
            Self::Icon => "icon",
            Self::WarpedScreen => "warped screen",
            Self::Scene => "scene",
            Self::WarpedScene => "warped scene",
            Self::Faces(count) => ["no face", "one face", "two faces"][count],
        }
    }

    fn pad(self) -> &'static str {
        match self {
            Self::Mouth | Self::Prop | Self::Finished | Self::WholeMatte | Self::WarpedScreen => {
                "render"
            }
            Self::Faces(_) => "sink",
            Self::Mask => "mask",
            Self::Style => "style",
            Self::Proposal | Self::SmallStill | Self::Icon => "proposal",
            Self::Scene | Self::WarpedScene => "scene",
        }
    }

    /// `element`, with the pad properties that place this input on a frame of `size`.
    pub fn placed_in(self, element: &str, (width, height): Size) -> String {
        let shares: [[f32; 2]; 4] = match self {
            Self::WarpedScreen => [[0.3, 0.3], [0.56, 0.33], [0.55, 0.6], [0.31, 0.55]],
            Self::WarpedScene => [[-0.1, -0.08], [1.08, -0.1], [1.1, 1.09], [-0.07, 1.1]],
            _ => return element.to_owned(),
        };
        let corners = shares.map(|[x, y]| format!("{},{}", x * width as f32, y * height as f32));
        format!("{element} {}::corners={}", self.pad(), corners.join(","))
    }
}

type Size = (usize, usize);

/// Keeps the clips that it has made. The camera's is under the key `None`.
#[derive(Default)]
pub struct Footage(HashMap<(Option<Side>, Format, Size), Clip>);

fn photo(variable: &str, sample: &str, size: Size) -> Image {
    std::env::var_os(variable)
        .map_or_else(|| Image::photo(sample, size), |path| Image::open(path.as_ref(), size))
}

fn images(side: Option<Side>, size: Size) -> Vec<Image> {
    let (scene, other) = (photo("SCENE", "coffee", size), || photo("INSERT", "launch", size));
    let half = 128 * size.1 / 1080;
    let square = |x: usize, y: usize| {
        f32::from(
            (x + half).wrapping_sub(size.0 / 2) < 2 * half
                && (y + half).wrapping_sub(size.1 / 3) < 2 * half,
        )
    };
    let render = || scene.mirrored().map(|colour| colour.map(|value| 0.05 + 0.9 * value));
    let camera = |frame: usize| with_grain(&scene.panned(2 * frame), frame as u64);
    let still = match side {
        None | Some(Side::Scene | Side::WarpedScene) => return (0..FRAMES).map(camera).collect(),
        Some(Side::Faces(count)) => {
            let side = size.1 * 1280 / 1080;
            let (portrait, span) = (Image::photo("astronaut", (2 * side, 2 * side)), size.0 / 2);
            let group = scene.painted(|x, y| {
                if x < count * span { portrait.at(x % span + side / 2, y) } else { scene.at(x, y) }
            });
            return (0..FRAMES)
                .map(|frame| with_grain(&group.panned(2 * frame), frame as u64))
                .collect();
        }
        Some(Side::Style) => return vec![render().blurred(1.0).noisy(0.02, 0)],
        Some(Side::Mouth | Side::Finished) => render().with_alpha(square),
        Some(Side::Mask) => Image::from_fn(size, |x, y| [square(x, y); 3]),
        Some(Side::WholeMatte) => render().with_alpha(|_, _| 0.9),
        Some(Side::Proposal) => other(),
        Some(Side::WarpedScreen) => photo("INSERT", "launch", (size.0 / 4, size.1 / 4)),
        Some(Side::SmallStill) => {
            return vec![photo("INSERT", "launch", (size.0 * 2 / 3, size.1 * 2 / 3))];
        }
        Some(Side::Icon | Side::Prop) => other().with_alpha(square),
    };
    let frame = |frame: usize| match side {
        Some(Side::Finished) => still.panned(2 * frame).over(&camera(frame)),
        _ => still.panned(2 * frame),
    };
    (0..FRAMES).map(frame).collect()
}

impl Footage {
    /// The pad and the clip of `sink`, and those of any side input.
    pub fn inputs(&mut self, side: Side, format: Format, size: Size) -> Vec<(&'static str, Clip)> {
        let has_alpha = matches!(side, Side::Mouth | Side::Prop | Side::WholeMatte | Side::Icon);
        let mut clip = |side, format| {
            let made = || Clip::in_format(&images(side, size), format);
            self.0.entry((side, format, size)).or_insert_with(made).clone()
        };
        if side.pad() == "sink" {
            return vec![("sink", clip(Some(side), format))];
        }
        vec![
            ("sink", clip((side.pad() == "scene").then_some(Side::Proposal), format)),
            (side.pad(), clip(Some(side), if has_alpha { Format::Rgba } else { format })),
        ]
    }
}
