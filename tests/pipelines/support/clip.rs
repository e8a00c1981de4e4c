//! Frames in a GStreamer format, converted by GStreamer's own converter.

use gst_video::{
    VideoConverter, VideoConverterConfig, VideoDitherMethod, VideoFrameRef, VideoInfo,
};

use super::{Format, Image, init};

/// At 25 frames a second.
pub const FRAME: gst::ClockTime = gst::ClockTime::from_mseconds(40);

#[derive(Clone)]
pub struct Clip {
    pub info: VideoInfo,
    pub buffers: Vec<gst::Buffer>,
}

/// `more` is further fields of the caps, each after a comma.
pub fn info(format: Format, (width, height): (usize, usize), more: &str) -> VideoInfo {
    init();
    let caps =
        format!("video/x-raw,format={format},width={width},height={height},framerate=25/1{more}");
    VideoInfo::from_caps(&caps.parse::<gst::Caps>().unwrap()).unwrap()
}

fn convert(buffer: &gst::Buffer, from: &VideoInfo, to: &VideoInfo) -> gst::Buffer {
    let mut config = VideoConverterConfig::new();
    config.set_dither_method(VideoDitherMethod::None);
    let mut converted = gst::Buffer::from_mut_slice(vec![0; to.size()]);
    VideoConverter::new(from, to, Some(config)).unwrap().frame_ref(
        &VideoFrameRef::from_buffer_ref_readable(buffer, from).unwrap(),
        &mut VideoFrameRef::from_buffer_ref_writable(converted.make_mut(), to).unwrap(),
    );
    converted
}

fn rgba_like(info: &VideoInfo) -> VideoInfo {
    let rgba = VideoInfo::builder(Format::Rgba, info.width(), info.height());
    rgba.fps(info.fps()).interlace_mode(info.interlace_mode()).build().unwrap()
}

impl Clip {
    pub fn of_buffers(info: VideoInfo, buffers: impl IntoIterator<Item = gst::Buffer>) -> Self {
        Self { info, buffers: buffers.into_iter().collect() }
            .timed(|index| (index * FRAME, Some(FRAME)))
    }

    pub fn with_info(images: &[Image], info: VideoInfo) -> Self {
        let buffer = |image: &Image| {
            let bytes: Vec<u8> = image
                .pixels
                .as_flattened()
                .iter()
                .map(|value| (value * 255.0).round() as u8)
                .collect();
            convert(&gst::Buffer::from_mut_slice(bytes), &rgba_like(&info), &info)
        };
        Self::of_buffers(info.clone(), images.iter().map(buffer))
    }

    pub fn in_format(images: &[Image], format: Format) -> Self {
        Self::with_info(images, info(format, images[0].size(), ""))
    }

    pub fn new(images: &[Image]) -> Self {
        Self::in_format(images, Format::Rgba)
    }

    pub fn still(image: &Image) -> Self {
        Self::new(std::slice::from_ref(image)).into_still()
    }

    pub fn into_still(self) -> Self {
        self.timed(|_| (gst::ClockTime::ZERO, None))
    }

    /// With each frame's timestamp and duration given by its number.
    pub fn timed(mut self, time: impl Fn(u64) -> (gst::ClockTime, Option<gst::ClockTime>)) -> Self {
        for (index, buffer) in (0..).zip(&mut self.buffers) {
            buffer.make_mut().set_pts(time(index).0);
            buffer.make_mut().set_duration(time(index).1);
        }
        self
    }

    pub fn bytes(&self, index: usize) -> Vec<u8> {
        self.buffers[index].map_readable().unwrap().to_vec()
    }

    pub fn image(&self, index: usize) -> Image {
        let rgba = convert(&self.buffers[index], &self.info, &rgba_like(&self.info));
        let pixels = rgba
            .map_readable()
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|pixel: &[u8; 4]| pixel.map(|byte| f32::from(byte) / 255.0))
            .collect();
        Image { width: self.info.width() as usize, height: self.info.height() as usize, pixels }
    }

    pub fn images(&self) -> Vec<Image> {
        (0..self.buffers.len()).map(|index| self.image(index)).collect()
    }

    pub fn last(&self) -> Image {
        self.image(self.buffers.len() - 1)
    }
}
