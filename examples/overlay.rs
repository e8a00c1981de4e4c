//! Draws a moving ball, has smilestyle fit it into a grainy picture, and prints what was measured.
//!
//!     cargo run --release --example overlay
//!
//! `SCREEN` replaces autovideosink.

use gst::prelude::*;

const SIDE: usize = 96;
const FRAMES: u64 = 90;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    gst::init()?;
    gstarsynth::plugin_register_static()?;

    let screen = std::env::var("SCREEN").unwrap_or("autovideosink".into());
    let pipeline: gst::Pipeline = gst::parse::launch(&format!(
        "videotestsrc num-buffers={FRAMES} pattern=snow ! video/x-raw,width=640,height=360,framerate=30/1 \
         ! videobalance contrast=0.1 brightness=0.4 ! smilestyle name=style post-messages=true ! videoconvert ! {screen} \
         appsrc name=ball format=time caps=video/x-raw,format=RGBA,width=640,height={SIDE},framerate=30/1 ! style.render"
    ))?
    .downcast()
    .map_err(|_| "not a pipeline")?;

    let pad =
        pipeline.by_name("style").and_then(|style| style.static_pad("render")).ok_or("no pad")?;
    pad.set_properties(&[("ypos", &130), ("height", &(SIDE as i32))]);
    let source: gst_app::AppSrc = pipeline.by_name("ball").and_downcast().ok_or("no appsrc")?;
    let mut frames = 0..;
    let need_data = move |source: &gst_app::AppSrc, _| {
        // It fails only once the pipeline is stopping.
        let _ = source.push_buffer(draw(frames.next().unwrap_or(0)));
    };
    source.set_callbacks(gst_app::AppSrcCallbacks::builder().need_data(need_data).build());

    pipeline.set_state(gst::State::Playing)?;
    let mut result = Ok(());
    for message in pipeline.bus().ok_or("no bus")?.iter_timed(None) {
        match (message.view(), message.structure()) {
            (gst::MessageView::Element(_), Some(stats)) if stats.has_name("smilestyle") => {
                let time = stats.get::<gst::ClockTime>("stream-time")?;
                let (grain, blur) = (stats.get::<f64>("grain")?, stats.get::<f64>("blur")?);
                println!("{time:.3}: grain {grain:.4}, blur {blur:.2} pixels");
            }
            (gst::MessageView::Error(error), _) => {
                result = Err(error.error().into());
                break;
            }
            (gst::MessageView::Eos(_), _) => break,
            _ => {}
        }
    }
    pipeline.set_state(gst::State::Null)?;
    result
}

fn draw(frame: u64) -> gst::Buffer {
    let radius = SIDE as f32 / 2.0;
    let pixel = |index: usize| {
        let x = ((index % 640) as f32 - 6.0 * frame as f32) / radius - 1.0;
        let y = (index / 640) as f32 / radius - 1.0;
        let light = 0.9 - 0.4 * (x + 0.3).hypot(y + 0.3);
        [light, 0.5 * light, 0.1, (1.0 - x.hypot(y)) * radius].map(|value| (255.0 * value) as u8)
    };
    let mut buffer =
        gst::Buffer::from_mut_slice((0..640 * SIDE).flat_map(pixel).collect::<Vec<_>>());
    buffer.make_mut().set_pts(frame * gst::ClockTime::SECOND / 30);
    buffer.make_mut().set_duration(gst::ClockTime::SECOND / 30);
    buffer
}
