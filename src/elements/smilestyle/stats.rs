//! What `stats` and the element messages hold.

use crate::picture::cuts::Change;
use crate::restyle::coherent::Report;

/// `report` is that of the largest overlay, under `method=coherent`.
pub fn stats(overlays: usize, change: Change, report: Option<Report>) -> gst::Structure {
    let mut stats = gst::Structure::builder("smilestyle")
        .field("overlays", overlays as u32)
        .field("cut", change == Change::Cut)
        .field("flash", change == Change::Flash)
        .build();
    if let Some(report) = report {
        let colour = |colour: [f32; 3]| gst::Array::new(colour.map(f64::from));
        stats.set("tone-grey", colour(report.grey));
        stats.set("tone-white", colour(report.white));
        for (name, value) in [
            ("trust", report.confidence),
            ("blur", report.lens.along),
            ("blur-across", report.lens.across),
            ("blur-angle", report.lens.angle),
            ("sharpening", report.lens.sharpening),
            ("grain", report.grain),
            ("grain-size", report.grain_size),
        ] {
            stats.set(name, f64::from(value));
        }
    }
    stats
}
