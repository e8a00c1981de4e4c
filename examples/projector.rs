//! Projects a picture or a clip on a patterned wall, from a photograph of it under even light.
//!
//!     cargo run --release --example projector wall.jpg film.mp4 210,95 1730,140 1690,990 180,940
//!
//! The points are where the corners of the projector's picture lie in the photograph, clockwise
//! from the top left. The `corners` of the `scene` pad are the reverse: where the photograph's
//! corners lie on the projector's picture. `SCREEN` replaces autovideosink.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use gst::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Corners = [[f64; 2]; 4];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [wall, content, a, b, c, d] = &arguments[..] else {
        return Err("usage: projector WALL CONTENT X,Y X,Y X,Y X,Y".into());
    };
    let lit = [point(a)?, point(b)?, point(c)?, point(d)?];
    gst::init()?;
    gstarsynth::plugin_register_static()?;

    let (photograph, frame) = (first_caps(wall)?, first_caps(content)?);
    let freeze = if frame.fps().numer() == 0 { "imagefreeze !" } else { "" };
    let screen = std::env::var("SCREEN").unwrap_or("autovideosink".into());
    let pipeline = launch(
        &format!(
            "filesrc name=content ! decodebin ! videoconvert ! video/x-raw,format=RGBA ! {freeze} \
             nonnegsynth name=n display=projector alpha=0.1 beta=1 misalignment=1 output=residual \
             ! videoconvert ! {screen} filesrc name=wall ! decodebin ! videoconvert ! n.scene"
        ),
        &[("wall", wall), ("content", content)],
    )?;
    let corners = warped(lit, corners_of(&frame), corners_of(&photograph));
    let numbers: Vec<_> = corners.as_flattened().iter().map(f64::to_string).collect();
    let scene = pipeline.by_name("n").and_then(|element| element.static_pad("scene"));
    scene.ok_or("no scene pad")?.set_property("corners", numbers.join(","));

    let played = run(&pipeline, gst::State::Playing, gst::MessageType::Eos);
    pipeline.set_state(gst::State::Null)?;
    played
}

fn launch(description: &str, files: &[(&str, &str)]) -> Result<gst::Pipeline> {
    let pipeline: gst::Pipeline =
        gst::parse::launch(description)?.downcast().map_err(|_| "not a pipeline")?;
    for (name, file) in files {
        pipeline.by_name(name).ok_or("no such element")?.set_property("location", file);
    }
    Ok(pipeline)
}

/// Until the message `end`, or an error.
fn run(pipeline: &gst::Pipeline, state: gst::State, end: gst::MessageType) -> Result<()> {
    // A failure shows on the bus, with its cause.
    let _ = pipeline.set_state(state);
    let ends = [end, gst::MessageType::Error];
    let message = pipeline.bus().and_then(|bus| bus.timed_pop_filtered(None, &ends));
    match message.as_ref().map(|message| message.view()) {
        Some(gst::MessageView::Error(error)) => Err(error.error().into()),
        _ => Ok(()),
    }
}

fn first_caps(file: &str) -> Result<gst_video::VideoInfo> {
    let pipeline =
        launch("filesrc name=in ! decodebin ! video/x-raw ! fakesink name=out", &[("in", file)])?;
    let paused = run(&pipeline, gst::State::Paused, gst::MessageType::AsyncDone);
    let caps = pipeline.by_name("out").and_then(|out| out.static_pad("sink")?.current_caps());
    pipeline.set_state(gst::State::Null)?;
    paused?;
    Ok(gst_video::VideoInfo::from_caps(caps.as_ref().ok_or("no video")?)?)
}

fn point(text: &str) -> Result<[f64; 2]> {
    let (x, y) = text.split_once(',').ok_or_else(|| format!("\"{text}\" is not X,Y"))?;
    Ok([x.parse()?, y.parse()?])
}

fn corners_of(picture: &gst_video::VideoInfo) -> Corners {
    let [width, height] = [picture.width(), picture.height()].map(f64::from);
    [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]]
}

/// `points` under the homography that takes `from` to `to`.
fn warped(from: Corners, to: Corners, points: Corners) -> Corners {
    let equations = Mat::from_fn(8, 8, |row, column| {
        let ([x, y], to) = (from[row / 2], to[row / 2][row % 2]);
        match row % 2 {
            0 => [x, y, 1.0, 0.0, 0.0, 0.0, -to * x, -to * y][column],
            _ => [0.0, 0.0, 0.0, x, y, 1.0, -to * x, -to * y][column],
        }
    });
    let h = equations.partial_piv_lu().solve(Col::from_fn(8, |row| to[row / 2][row % 2]));
    points.map(|[x, y]| {
        [0, 3].map(|row| (h[row] * x + h[row + 1] * y + h[row + 2]) / (h[6] * x + h[7] * y + 1.0))
    })
}
