//! The caps that the elements take, and those that follow from them.

use gst_video::{
    VideoCapsBuilder, VideoColorMatrix, VideoColorRange, VideoColorimetry, VideoFormat,
    VideoFormatInfo, VideoInfo, VideoTransferFunction,
};

use super::Format;
use super::dmabuf::{DMABUF, DRM_FORMATS, in_system_memory};
use super::format::FORMATS;

/// The fields that say what light the code values stand for.
pub const TRANSFER_FIELDS: [&str; 3] =
    ["colorimetry", "mastering-display-info", "content-light-level"];
const LAYOUT_FIELDS: [&str; 4] = ["format", "drm-format", "colorimetry", "chroma-site"];

/// The caps of the pad templates. They allow any size, so that a frame over the limit gets an error
/// that says so, and not a failure to link.
pub fn supported() -> gst::Caps {
    of_formats(|_| true)
}

fn of_formats(is_wanted: impl Fn(VideoFormat) -> bool) -> gst::Caps {
    let formats: Vec<_> = FORMATS.iter().copied().filter(|&format| is_wanted(format)).collect();
    if formats.is_empty() {
        return gst::Caps::new_empty();
    }
    let list = || VideoCapsBuilder::new().format_list(formats.iter().copied());
    let codes = DRM_FORMATS.iter().filter(|(_, format)| formats.contains(format));
    let codes = gst::List::new(codes.map(|&(code, _)| code));
    let mut caps = list().build();
    caps.make_mut().append(list().features([DMABUF]).build());
    if !codes.is_empty() {
        let drm = VideoCapsBuilder::new().features([DMABUF]).field("format", "DMA_DRM");
        caps.make_mut().append(drm.field("drm-format", codes).build());
    }
    caps
}

pub fn with_fields_removed(mut caps: gst::Caps, names: &[&str]) -> gst::Caps {
    caps.make_mut().iter_mut().for_each(|fields| fields.remove_fields(names.iter().copied()));
    caps
}

/// The caps of `input`, with another transfer function.
pub fn with_transfer(input: &Format, transfer: VideoTransferFunction) -> gst::Caps {
    let old = input.info.colorimetry();
    let new = VideoColorimetry::new(old.range(), old.matrix(), transfer, old.primaries());
    let mut caps = with_fields_removed(input.caps.clone(), &TRANSFER_FIELDS);
    caps.make_mut().set("colorimetry", new.to_string());
    caps
}

/// The formats with alpha that are at least as deep as `input`, the most like it first.
fn alpha_formats(input: VideoFormat) -> Vec<VideoFormat> {
    let input = VideoFormatInfo::from_format(input);
    let mut formats: Vec<_> = FORMATS.iter().copied().map(VideoFormatInfo::from_format).collect();
    formats.retain(|format| format.has_alpha() && format.depth()[0] >= input.depth()[0]);
    formats.sort_by_key(|format| {
        let subsampling = format.w_sub()[1] + format.h_sub()[1];
        (subsampling, format.is_yuv() != input.is_yuv(), format.depth()[0])
    });
    formats.iter().map(VideoFormatInfo::format).collect()
}

/// Each structure of `caps`, with its formats replaced by the caps that `relates` makes of them.
fn reformatted(caps: &gst::Caps, relates: impl Fn(&[VideoFormat]) -> gst::Caps) -> gst::Caps {
    let mut result = gst::Caps::new_empty();
    for (fields, features) in caps.iter_with_features() {
        let own = gst::Caps::builder_full()
            .structure_with_features(fields.to_owned(), features.to_owned())
            .build();
        let has = |format: &VideoFormat| own.can_intersect(&of_formats(|other| other == *format));
        let formats: Vec<_> = FORMATS.iter().copied().filter(has).collect();
        let mut any_layout = with_fields_removed(own, &LAYOUT_FIELDS);
        any_layout.make_mut().set_features_simple(Some(gst::CapsFeatures::new_any()));
        result.merge(
            relates(&formats).intersect_with_mode(&any_layout, gst::CapsIntersectMode::First),
        );
    }
    result
}

/// The inputs for which one of `outputs` has alpha and depth enough.
pub fn before_alpha(outputs: &gst::Caps) -> gst::Caps {
    reformatted(outputs, |offered| {
        of_formats(|input| alpha_formats(input).iter().any(|format| offered.contains(format)))
    })
}

/// The outputs with alpha for any of `inputs`.
pub fn after_alpha(inputs: &gst::Caps) -> gst::Caps {
    reformatted(inputs, |offered| {
        let depth = |format: &&VideoFormat| VideoFormatInfo::from_format(**format).depth()[0];
        offered.iter().min_by_key(depth).map_or_else(gst::Caps::new_empty, |&shallowest| {
            VideoCapsBuilder::new().format_list(alpha_formats(shallowest)).build()
        })
    })
}

/// The best caps with alpha among `accepted`, in which the code values of `input` keep their colours.
pub fn with_alpha(input: &Format, accepted: &gst::Caps) -> Option<gst::Caps> {
    let (info, stated) = (&input.info, input.info.colorimetry());
    alpha_formats(info.format()).into_iter().find_map(|format| {
        let usual = VideoInfo::builder(format, info.width(), info.height()).build().ok()?;
        let (range, matrix) = match (usual.is_yuv(), info.is_yuv()) {
            (false, _) => (VideoColorRange::Range0_255, VideoColorMatrix::Rgb),
            (true, true) => (stated.range(), stated.matrix()),
            (true, false) => (usual.colorimetry().range(), usual.colorimetry().matrix()),
        };
        let mut open = with_fields_removed(in_system_memory(&input.caps), &LAYOUT_FIELDS);
        open.make_mut().set("format", format.to_str());
        let mut fitting = open.clone();
        let colorimetry =
            VideoColorimetry::new(range, matrix, stated.transfer(), stated.primaries());
        fitting.make_mut().set("colorimetry", colorimetry.to_string());
        [fitting, open].into_iter().find_map(|ours| {
            let mut caps = Some(ours.intersect(accepted)).filter(|caps| !caps.is_empty())?;
            caps.fixate();
            let space = Format::from_caps(&caps).ok()?.space;
            input.space.conversion_to(space).is_none().then_some(caps)
        })
    })
}
