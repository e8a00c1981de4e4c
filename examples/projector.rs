//! Projects a picture or a clip on a patterned wall, from a photograph taken beside the projector.
//!
//!     cargo run --release --example projector wall.jpg film.mp4 210,95 1730,140 1690,990 180,940
//!
//! The points are where the corners of the projector's picture lie in the photograph, clockwise
//! from the top left. `SCREEN` replaces autovideosink.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use gst::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [wall, content, a, b, c, d] = &arguments[..] else {
        return Err("usage: projector WALL CONTENT X,Y X,Y X,Y X,Y".into());
    };
    let corners = [point(a)?, point(b)?, point(c)?, point(d)?];
    gst::init()?;
    gstarsynth::plugin_register_static()?;

    let screen = std::env::var("SCREEN").unwrap_or("autovideosink".into());
    let pipeline: gst::Pipeline = gst::parse::launch(&format!(
        "filesrc name=wall ! decodebin ! videoconvert ! video/x-raw,format=RGBx ! perspective name=align \
         ! imagefreeze ! video/x-raw,framerate=60/1 ! nonnegsynth name=n output=residual ! videoconvert ! {screen} \
         filesrc name=content ! decodebin ! videoconvert ! n.proposal"
    ))?
    .downcast()
    .map_err(|_| "not a pipeline")?;
    let element = |name| pipeline.by_name(name).ok_or("no such element");
    element("wall")?.set_property("location", wall);
    element("content")?.set_property("location", content);

    // The matrix is in pixels, so it waits for the photograph's size.
    let align = element("align")?;
    align.static_pad("sink").ok_or("no pad")?.connect_caps_notify(move |pad| {
        let info = pad.current_caps().and_then(|caps| gst_video::VideoInfo::from_caps(&caps).ok());
        if let (Some(info), Some(align)) = (info, pad.parent()) {
            let matrix = homography([info.width(), info.height()].map(f64::from), corners);
            align.set_property("matrix", glib::ValueArray::new(matrix));
        }
    });

    pipeline.set_state(gst::State::Playing)?;
    let ends = [gst::MessageType::Eos, gst::MessageType::Error];
    let end = pipeline.bus().and_then(|bus| bus.timed_pop_filtered(None, &ends));
    pipeline.set_state(gst::State::Null)?;
    match end.as_ref().map(|message| message.view()) {
        Some(gst::MessageView::Error(error)) => Err(error.error().into()),
        _ => Ok(()),
    }
}

fn point(text: &str) -> Result<[f64; 2]> {
    let (x, y) = text.split_once(',').ok_or_else(|| format!("\"{text}\" is not X,Y"))?;
    Ok([x.parse()?, y.parse()?])
}

/// The rows of the matrix that takes each corner of the output to its place in the photograph.
fn homography([width, height]: [f64; 2], corners: [[f64; 2]; 4]) -> [f64; 9] {
    let frame = [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]];
    let equations = Mat::from_fn(8, 8, |row, column| {
        let ([x, y], to) = (frame[row / 2], corners[row / 2][row % 2]);
        match row % 2 {
            0 => [x, y, 1.0, 0.0, 0.0, 0.0, -to * x, -to * y][column],
            _ => [0.0, 0.0, 0.0, x, y, 1.0, -to * x, -to * y][column],
        }
    });
    let terms = equations.partial_piv_lu().solve(Col::from_fn(8, |row| corners[row / 2][row % 2]));
    std::array::from_fn(|index| if index < 8 { terms[index] } else { 1.0 })
}
