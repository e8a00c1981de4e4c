//! What a stream's caps say about its samples.

use gst_video::prelude::*;
use gst_video::{
    VideoBufferFlags, VideoChromaSite, VideoColorMatrix, VideoColorRange, VideoFieldOrder,
    VideoFormat, VideoInfo, VideoInterlaceMode,
};

use super::colour::ColourSpace;
use super::component::Component;
use super::{Field, VideoError};
use crate::picture::LUMA;

pub const MAX_SIDE: u32 = 8192;

/// The supported formats. Those with alpha come first, so that a converter upstream keeps it.
#[rustfmt::skip]
pub const FORMATS: &[VideoFormat] = {
    use VideoFormat::*;
    &[
        Rgba, Bgra, Argb, Abgr, Gbra, Ayuv, A420, Argb64, Rgba64Le, Rgba64Be, Ayuv64,
        Gbra12le, Gbra10le, A44410le, A42210le, A42010le,
        Rgbx, Bgrx, Xrgb, Xbgr, Rgb, Bgr, Gbr, Rgbp, Bgrp, Gbr12le, Gbr10le,
        Y444, Y42b, Yuy2, Uyvy, Yvyu, Nv16, I420, Yv12, Nv12, Nv21,
        Y44412le, I42212le, I42012le, Y44410le, I42210le, V210, I42010le, P01010le,
        Gray16Le, Gray16Be, Gray8,
    ]
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColourModel {
    Rgb,
    Grey,
    Yuv,
}

pub struct Format {
    pub caps: gst::Caps,
    pub info: VideoInfo,
    pub space: ColourSpace,
    pub(super) model: ColourModel,
    /// The weights of red, green and blue in luma.
    pub(super) luma: [f32; 3],
    /// Whether shared chroma lies on the first column and on the first row, and not between two.
    pub(super) cosited: [bool; 2],
    pub(super) colours: Vec<Component>,
    pub(super) alpha: Option<Component>,
}

impl Format {
    pub fn from_caps(caps: &gst::CapsRef) -> Result<Self, VideoError> {
        let side = |name| {
            caps.structure(0).and_then(|s| s.get::<i32>(name).ok()).unwrap_or(0).max(0) as u32
        };
        if side("width").max(side("height")) > MAX_SIDE {
            return Err(VideoError::TooLarge(side("width"), side("height")));
        }
        let supported = |info: &VideoInfo| {
            FORMATS.contains(&info.format()) && info.width().min(info.height()) > 0
        };
        let info = VideoInfo::from_caps(&super::dmabuf::in_system_memory(caps))
            .ok()
            .filter(supported)
            .ok_or_else(|| VideoError::Caps(caps.to_string()))?;

        let model = match (info.is_yuv(), info.is_gray()) {
            (true, _) => ColourModel::Yuv,
            (_, true) => ColourModel::Grey,
            _ => ColourModel::Rgb,
        };
        // GStreamer's defaults fill in whatever the caps leave unknown.
        let stated = info.colorimetry();
        let plain = VideoInfo::builder(info.format(), info.width(), info.height()).build();
        let usual = plain.as_ref().map_or(stated, |info| info.colorimetry());
        // GStreamer 1.22 forgets the siting of caps that have no colorimetry.
        let site = caps.structure(0).and_then(|s| s.get::<&str>("chroma-site").ok()?.parse().ok());
        let site =
            site.or(plain.ok().map(|info| info.chroma_site())).unwrap_or(VideoChromaSite::NONE);
        let layout = info.format_info();
        let cosited = [
            layout.w_sub().get(1) > Some(&0) && site.contains(VideoChromaSite::H_COSITED),
            layout.h_sub().get(1) > Some(&0) && site.contains(VideoChromaSite::V_COSITED),
        ];
        let range =
            if stated.range() == VideoColorRange::Unknown { usual.range() } else { stated.range() };
        let luma = [stated.matrix(), usual.matrix()]
            .into_iter()
            .filter(|matrix| {
                model == ColourModel::Yuv
                    && !matches!(matrix, VideoColorMatrix::Unknown | VideoColorMatrix::Rgb)
            })
            .find_map(|matrix| matrix.kr_kb().ok())
            .map_or(LUMA, |(red, blue)| [red, 1.0 - red - blue, blue].map(|weight| weight as f32));

        let component = |index| Component::new(&info, index, range);
        Ok(Self {
            caps: caps.to_owned(),
            cosited,
            space: ColourSpace::new(&stated, &usual),
            model,
            luma,
            colours: (0..if model == ColourModel::Grey { 1 } else { 3 }).map(component).collect(),
            alpha: info.has_alpha().then(|| component(3)),
            info,
        })
    }

    pub fn width(&self) -> usize {
        self.info.width() as usize
    }

    pub fn height(&self) -> usize {
        self.info.height() as usize
    }

    /// The distance between neighbouring code values, where white is 1.
    pub fn step(&self) -> f32 {
        (-(self.info.comp_depth(0) as f32)).exp2()
    }

    /// For full-range RGB in pixels of four bytes: the bits of red, green and blue in each.
    pub fn packing(&self) -> Option<[u32; 3]> {
        let byte = |index: usize| self.colours[index].byte_of_four();
        (self.model == ColourModel::Rgb).then(|| Some([byte(0)?, byte(1)?, byte(2)?]))?
    }

    /// The whole frame, or its fields in the order in which they were shot.
    pub fn fields(&self, buffer: &gst::BufferRef) -> &'static [Field] {
        let is_interlaced = match self.info.interlace_mode() {
            VideoInterlaceMode::Interleaved => true,
            VideoInterlaceMode::Mixed => {
                buffer.video_flags().contains(VideoBufferFlags::INTERLACED)
            }
            _ => false,
        };
        let is_top_first = match self.info.field_order() {
            VideoFieldOrder::Unknown => buffer.video_flags().contains(VideoBufferFlags::TFF),
            order => order == VideoFieldOrder::TopFieldFirst,
        };
        match (is_interlaced && self.height() > 1, is_top_first) {
            (false, _) => &[Field::Whole],
            (true, true) => &[Field::Top, Field::Bottom],
            (true, false) => &[Field::Bottom, Field::Top],
        }
    }

    /// Whether each two pixels of a row have one colour between them.
    pub(super) fn shares_chroma(&self) -> bool {
        self.colours.last().is_some_and(|chroma| chroma.subsampling[0] > 0)
    }

    pub(super) fn components(&self) -> impl Iterator<Item = &Component> {
        self.colours.iter().chain(&self.alpha)
    }
}
