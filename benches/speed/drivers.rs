//! The two ways to run an element. Each returns milliseconds a frame.

use std::time::Instant;

use crate::support::*;

/// Each measurement lasts about this long, in milliseconds.
const BUDGET: f64 = 150.0;

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    1e3 * start.elapsed().as_secs_f64()
}

/// The median time from pushing a frame to pulling it, after the first.
pub fn through_appsrc(element: &str, inputs: &[(&str, Clip)]) -> f64 {
    let (main, side) = (&inputs[0].1, inputs.get(1));
    let rig = Rig::around(element, &Vec::from_iter(inputs.iter().map(|(pad, _)| *pad)));
    rig.start();
    let frame = |clip: &Clip, index: usize| {
        let buffer = clip.buffers[index % clip.buffers.len()].clone();
        Clip::of_buffers(clip.info.clone(), [buffer]).timed(|_| (index as u64 * FRAME, Some(FRAME)))
    };
    if let Some((pad, side)) = side.filter(|(_, side)| side.buffers.len() == 1) {
        rig.push(pad, &side.clone().into_still());
        rig.end(pad);
    }
    rig.source("sink").set_caps(main.info.to_caps().ok().as_ref());
    let mut times: Vec<f64> = Vec::new();
    while times.len() < 3 || times[1..].iter().sum::<f64>() < BUDGET && times.len() < 100 {
        // A frame of its own, as a camera or a decoder gives.
        let own = frame(main, times.len()).buffers[0].copy_deep().unwrap();
        let side = side
            .filter(|(_, side)| side.buffers.len() > 1)
            .map(|(pad, side)| (pad, frame(side, times.len())));
        times.push(milliseconds(|| {
            side.iter().for_each(|(pad, side)| rig.push(pad, side));
            rig.source("sink").push_buffer(own).unwrap();
            rig.pull();
        }));
    }
    times[1..].sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// With the reading of raw files. Two lengths are timed, to take out the start-up.
pub fn through_gst_launch(element: &str, inputs: &[(&str, Clip)], expected: f64) -> f64 {
    let folder = Folder::new();
    let mut pipeline = format!("-q {element} name=e ! fakesink");
    for (pad, clip) in inputs {
        for index in 0..clip.buffers.len() {
            std::fs::write(folder.path(&format!("{pad}{index}")), clip.bytes(index)).unwrap();
        }
        let (info, frames) = (&clip.info, if clip.buffers.len() == 1 { "1" } else { "FRAMES" });
        let rate = if frames == "1" { 0 } else { 25 };
        pipeline += &format!(
            " multifilesrc location={pad}%d loop=true num-buffers={frames} ! rawvideoparse format={} width={} height={} framerate={rate}/1 ! e.{pad}",
            info.format().to_str().to_lowercase(),
            info.width(),
            info.height()
        );
    }
    let time = |frames: usize| {
        let arguments = pipeline.replace("FRAMES", &frames.to_string());
        milliseconds(|| drop(run(folder.command("gst-launch-1.0").args(arguments.split(' ')))))
    };
    let frames = (4.0 * BUDGET / expected).clamp(6.0, 200.0) as usize;
    // The first run also scans the plugin.
    let short = time(2).min(time(2));
    (time(2 + frames).min(time(2 + frames)) - short) / frames as f64
}
