//! Milliseconds a frame for every method and output, by format, size, threads and driver.

mod drivers;
mod footage;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/pipelines/support/mod.rs"]
mod support;

use self::drivers::{through_appsrc, through_gst_launch};
use self::footage::{Footage, Side};
use self::support::Format;

const USAGE: &str = "Usage: make bench [ARGS=\"WORD...\"] [SCENE=FILE] [INSERT=FILE]
Times the jobs whose names have all the words. The files replace the sample photographs.";

/// The columns take turns and each keeps its best, so that a busy spell does not skew their ratios.
const ROUNDS: usize = 4;
const FULL_HD: (usize, usize) = (1920, 1080);
const FORMATS: [Format; 5] =
    [Format::Rgbx, Format::Rgb, Format::Nv12, Format::I42210le, Format::V210];

#[rustfmt::skip]
const JOBS: &[(&str, Side)] = &[
    ("smilepreview", Side::Faces(1)),
    ("smilepreview", Side::Faces(2)),
    ("smilepreview", Side::Faces(0)),
    ("smilestyle", Side::Mouth),
    ("smilestyle", Side::Prop),
    ("smilestyle light-wrap=0.5", Side::Prop),
    ("smilestyle output=foreground", Side::Prop),
    ("smilestyle", Side::WarpedScreen),
    ("smilestyle output=matte", Side::Mouth),
    ("smilestyle output=compare", Side::Mouth),
    ("smilestyle method=wct model=vgg-1", Side::Mouth),
    ("smilestyle method=wct", Side::Mouth),
    ("smilestyle method=wct alpha-f=0 alpha-s=0", Side::Mouth),
    ("smilestyle method=wct model=vgg-4", Side::Mouth),
    ("smilestyle method=adain", Side::Mouth),
    ("smilestyle method=hm-rgb", Side::Mouth),
    ("smilestyle method=hm-lab", Side::Mouth),
    ("smilestyle method=lct-pca", Side::Mouth),
    ("smilestyle method=lct-mk", Side::Mouth),
    ("smilestyle", Side::Finished),
    ("smilestyle", Side::Mask),
    ("smilestyle", Side::WholeMatte),
    ("smilestyle method=lct-mk", Side::WholeMatte),
    ("smilestyle method=hm-lab", Side::WholeMatte),
    ("smilestyle", Side::Style),
    ("smilestyle detail=0", Side::Style),
    ("smilestyle style-mode=camera", Side::Style),
    ("smilestyle method=wct", Side::Style),
    ("nonnegsynth", Side::Proposal),
    ("nonnegsynth output=residual", Side::Proposal),
    ("nonnegsynth output=error", Side::Proposal),
    ("nonnegsynth output=compare", Side::Proposal),
    ("nonnegsynth output=residual misalignment=2", Side::Proposal),
    ("nonnegsynth output=residual misalignment=2 delay=30000000", Side::Proposal),
    ("nonnegsynth output=residual display=projector", Side::Proposal),
    ("nonnegsynth output=residual", Side::Scene),
    ("nonnegsynth output=residual", Side::WarpedScene),
    ("nonnegsynth output=residual misalignment=2 delay=30000000", Side::WarpedScene),
    ("nonnegsynth method=affine", Side::Proposal),
    ("nonnegsynth method=clip", Side::Proposal),
    ("nonnegsynth", Side::SmallStill),
    ("nonnegsynth", Side::Icon),
    ("nonnegsynth output=residual", Side::Icon),
];

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if words.iter().any(|word| word.starts_with('-')) {
        return println!("{USAGE}");
    }
    let mut footage = Footage::default();
    println!(
        "| Element | Side input | RGBx | RGB | NV12 | I422_10LE | v210 | 360p | 4K | One thread | gst-launch |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    for &(element, side) in JOBS {
        let name = format!("| `{element}` | {} |", side.name());
        if !words.iter().all(|word| name.contains(word)) {
            continue;
        }
        let alone = format!("{element} n-threads=1");
        let mut columns = FORMATS.map(|format| (element, format, FULL_HD)).to_vec();
        columns.extend([(640, 360), (3840, 2160)].map(|size| (element, Format::Nv12, size)));
        columns.push((&alone, Format::Nv12, FULL_HD));
        let mut times = vec![f64::MAX; columns.len() + 1];
        for _ in 0..ROUNDS {
            for (best, &(element, format, size)) in times.iter_mut().zip(&columns) {
                let inputs = footage.inputs(side, format, size);
                *best = best.min(through_appsrc(&side.placed_in(element, size), &inputs));
            }
        }
        let inputs = footage.inputs(side, Format::Nv12, FULL_HD);
        times[columns.len()] =
            through_gst_launch(&side.placed_in(element, FULL_HD), &inputs, times[2]);
        let cell = |ms: &f64| format!(" {ms:.*} |", usize::from(*ms < 30.0));
        println!("{name}{}", times.iter().map(cell).collect::<String>());
    }
}
