//! A side input's pad, whose properties place its picture on the frame.

use std::sync::Mutex;

use gst::prelude::*;
use gst::subclass::prelude::*;

use super::{CAT, EffectError, lock, parse_numbers};
use crate::video::{Placement, Quad, QuadError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstArsynthSizingPolicy")]
pub enum SizingPolicy {
    #[default]
    #[enum_value(name = "Stretch the picture over its box", nick = "none")]
    None,
    #[enum_value(name = "Fit the picture in its box", nick = "keep-aspect-ratio")]
    KeepAspectRatio,
}

#[derive(Clone, Default)]
pub struct Settings {
    placement: Placement,
    sizing_policy: SizingPolicy,
    /// All zero for none.
    corners: [f64; 8],
    /// The text of `corners`, if they were last set by it.
    text: Option<String>,
    /// Whether a frame has been placed by these settings or earlier ones.
    is_in_use: bool,
}

fn parse_corners(property: &str, text: &str) -> Result<[f64; 8], EffectError> {
    parse_numbers(property, text, -Quad::LIMIT..=Quad::LIMIT)
}

impl Settings {
    fn corners_text(&self) -> Option<String> {
        let numbers = || self.corners.map(|number| number.to_string()).join(",");
        self.text.clone().or_else(|| (self.corners != [0.0; 8]).then(numbers))
    }

    fn set_corners_text(&mut self, text: Option<String>) {
        self.text = text.filter(|text| !matches!(text.trim(), "" | "none"));
        // A property cannot refuse a value, so `placement` reports bad text at the next frame.
        let parsed = self.text.as_deref().and_then(|text| parse_corners("corners", text).ok());
        self.corners = parsed.unwrap_or_default();
    }
}

glib::wrapper! {
    pub struct SidePad(ObjectSubclass<imp::SidePad>) @extends gst::Pad, gst::Object;
}

impl SidePad {
    pub fn settings(&self) -> Settings {
        lock(&self.imp().settings).clone()
    }

    pub fn restore(&self, settings: Settings) {
        *lock(&self.imp().settings) = settings;
    }

    /// Where the next frame goes.
    pub fn placement(&self) -> Result<Placement, EffectError> {
        let settings = self.settings();
        lock(&self.imp().settings).is_in_use = true;
        let keeps_aspect_ratio = settings.sizing_policy == SizingPolicy::KeepAspectRatio;
        let placement = Placement { keeps_aspect_ratio, ..settings.placement };
        let corners = match &settings.text {
            Some(text) => parse_corners(&format!("{}::corners", self.name()), text)?,
            None if settings.corners == [0.0; 8] => return Ok(placement),
            None => settings.corners,
        };
        match Quad::new(corners) {
            Ok(quad) => Ok(Placement { corners: Some(quad), ..placement }),
            // Numbers that move one at a time, or by control sources, pass through such shapes.
            Err(error)
                if settings.text.is_none() && (settings.is_in_use || error == QuadError::Flat) =>
            {
                gst::warning!(CAT, obj = self, "showing nothing, since {error}");
                Ok(Placement { alpha: 0.0, ..placement })
            }
            Err(error) => {
                let text = settings.corners_text().unwrap_or_default();
                Err(EffectError::Settings(format!("{}::corners=\"{text}\": {error}", self.name())))
            }
        }
    }
}

mod imp {
    use once_cell::sync::Lazy;

    use super::*;

    const CORNERS: [&str; 8] = [
        "corner-x0",
        "corner-y0",
        "corner-x1",
        "corner-y1",
        "corner-x2",
        "corner-y2",
        "corner-x3",
        "corner-y3",
    ];

    #[derive(Default)]
    pub struct SidePad {
        pub(super) settings: Mutex<Settings>,
    }

    #[glib::object_subclass]
    impl ObjectSubclass for SidePad {
        const NAME: &'static str = "GstArsynthSidePad";
        type Type = super::SidePad;
        type ParentType = gst::Pad;
    }

    fn corner_index(spec: &glib::ParamSpec) -> usize {
        CORNERS.iter().position(|name| *name == spec.name()).expect("it is the last kind")
    }

    fn get<'a, T: glib::value::FromValue<'a>>(value: &'a glib::Value) -> T {
        value.get().expect("GObject has checked the type")
    }

    fn spec<'a, Builder: ParamSpecBuilderExt<'a>>(
        builder: Builder,
        nick: &'a str,
        blurb: &'a str,
    ) -> Builder {
        builder.nick(nick).blurb(blurb).mutable_playing()
    }

    impl ObjectImpl for SidePad {
        fn properties() -> &'static [glib::ParamSpec] {
            static PROPERTIES: Lazy<Vec<glib::ParamSpec>> = Lazy::new(|| {
                let pixels = |name, minimum, nick, blurb| {
                    let builder = glib::ParamSpecInt::builder(name).minimum(minimum);
                    spec(builder, nick, blurb).controllable().build()
                };
                let alpha = glib::ParamSpecDouble::builder("alpha").minimum(0.0).maximum(1.0);
                let alpha = alpha.default_value(Placement::default().alpha);
                let sizing = glib::ParamSpecEnum::builder::<SizingPolicy>("sizing-policy");
                let corners = glib::ParamSpecString::builder("corners");
                let corner = |name| {
                    let number = glib::ParamSpecDouble::builder(name);
                    let number = number.minimum(-Quad::LIMIT).maximum(Quad::LIMIT);
                    spec(number, name, "One of the numbers of corners").controllable().build()
                };
                [
                    pixels("xpos", i32::MIN, "X position", "Left edge on the frame, in pixels (not for style)"),
                    pixels("ypos", i32::MIN, "Y position", "Top edge on the frame, in pixels (not for style)"),
                    pixels("width", -1, "Width", "Width on the frame, or 0 for the frame's (not for style)"),
                    pixels("height", -1, "Height", "Height on the frame, or 0 for the frame's (not for style)"),
                    spec(alpha, "Alpha", "Opacity (not for style)").controllable().build(),
                    spec(sizing, "Sizing policy", "How the picture fills its box").build(),
                    spec(corners, "Corners", "x0,y0,x1,y1,x2,y2,x3,y3 on the frame, clockwise from the top left; overrides the box").build(),
                ]
                .into_iter()
                .chain(CORNERS.map(corner))
                .collect()
            });
            &PROPERTIES
        }

        fn property(&self, _: usize, spec: &glib::ParamSpec) -> glib::Value {
            let settings = lock(&self.settings);
            match spec.name() {
                "xpos" => settings.placement.x.into(),
                "ypos" => settings.placement.y.into(),
                "width" => settings.placement.width.into(),
                "height" => settings.placement.height.into(),
                "alpha" => settings.placement.alpha.into(),
                "sizing-policy" => settings.sizing_policy.into(),
                "corners" => settings.corners_text().into(),
                _ => settings.corners[corner_index(spec)].into(),
            }
        }

        fn set_property(&self, _: usize, value: &glib::Value, spec: &glib::ParamSpec) {
            let mut settings = lock(&self.settings);
            match spec.name() {
                "xpos" => settings.placement.x = get(value),
                "ypos" => settings.placement.y = get(value),
                "width" => settings.placement.width = get(value),
                "height" => settings.placement.height = get(value),
                "alpha" => settings.placement.alpha = get(value),
                "sizing-policy" => settings.sizing_policy = get(value),
                "corners" => settings.set_corners_text(get(value)),
                _ => (settings.corners[corner_index(spec)], settings.text) = (get(value), None),
            }
        }
    }

    impl GstObjectImpl for SidePad {}
    impl PadImpl for SidePad {}
}
