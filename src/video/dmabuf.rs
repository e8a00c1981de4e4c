//! Caps of DMABuf memory, which is mapped like any other if its layout is linear.

use gst_video::VideoFormat;

pub(super) const DMABUF: &str = "memory:DMABuf";

/// Since GStreamer 1.24 a DMABuf's format is a DRM code. With no modifier, its layout is linear.
#[rustfmt::skip]
pub(super) const DRM_FORMATS: &[(&str, VideoFormat)] = {
    use VideoFormat::*;
    &[
        ("AB24", Rgba), ("AR24", Bgra), ("BA24", Argb), ("RA24", Abgr), ("XB24", Rgbx),
        ("XR24", Bgrx), ("BX24", Xrgb), ("RX24", Xbgr), ("BG24", Rgb), ("RG24", Bgr),
        ("YU24", Y444), ("YU16", Y42b), ("YUYV", Yuy2), ("UYVY", Uyvy), ("YVYU", Yvyu),
        ("NV16", Nv16), ("YU12", I420), ("YV12", Yv12), ("NV12", Nv12), ("NV21", Nv21),
        ("P010", P01010le),
    ]
};

pub fn is_dmabuf(caps: &gst::CapsRef) -> bool {
    caps.features(0).is_some_and(|features| features.contains(DMABUF))
}

/// Fixed caps for the same frames in ordinary memory.
pub fn in_system_memory(caps: &gst::CapsRef) -> gst::Caps {
    let Some(mut fields) = caps.structure(0).map(ToOwned::to_owned) else { return caps.to_owned() };
    let code = fields.get::<&str>("drm-format").ok();
    if let Some((_, format)) = DRM_FORMATS.iter().find(|(known, _)| Some(*known) == code) {
        fields.set("format", format.to_str());
        fields.remove_field("drm-format");
    }
    fields.into()
}
