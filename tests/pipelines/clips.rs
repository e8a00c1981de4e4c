//! Encoded clips stay in step through what players do, and through the quirks of their decoders.

use gst::{ClockTime, SeekFlags, SeekType};

use crate::support::*;

/// Two clips side by side, whose frames show their own numbers.
pub struct Player {
    pub rig: Rig,
    side_frames: u64,
    folder: Folder,
}

const OVERLAY: &str = "smilestyle name=e strength=0 render::width=16";
const H264: &str = "-c:v libx264 -crf 4 -pix_fmt yuv420p -sc_threshold 0 -cluster_time_limit 0";

/// The red and the green of a frame are the two digits of its number, in base 12.
fn write_numbered(folder: &Folder, name: &str, frames: u64, options: &str) {
    let digit = |value: u64| (40 + 16 * value) as f32 / 255.0;
    let frame = |index| Image::flat((32, 16), [digit(index / 12), digit(index % 12), 0.5]);
    folder.write(name, &Clip::new(&(0..frames).map(frame).collect::<Vec<_>>()), options);
}

/// The numbers on the camera's half of a frame, and on the overlay's.
fn numbers_on(frame: &Image) -> [u64; 2] {
    [28, 4].map(|x| {
        let [red, green, _] = frame.at(x, 8).map(|value| ((value * 255.0 - 40.0) / 16.0).round());
        12 * red as u64 + green as u64
    })
}

fn decoded(folder: &Folder, name: &str) -> String {
    format!("filesrc location={} ! decodebin ! video/x-raw", folder.path(name).display())
}

impl Player {
    /// The camera has a key frame each second. The overlay has one in 7, and is bluer.
    pub fn new(camera_frames: u64, side_frames: u64, extension: &str) -> Self {
        let (folder, [camera, side]) =
            (Folder::new(), ["camera", "side"].map(|name| format!("{name}.{extension}")));
        write_numbered(&folder, &camera, camera_frames, &format!("{H264} -g 25 -bf 0"));
        let b_frames = if extension == "mp4" { 3 } else { 0 };
        write_numbered(
            &folder,
            &side,
            side_frames,
            &format!("-vf lutrgb=b=200 {H264} -g 7 -bf {b_frames}"),
        );
        let [camera, side] = [camera, side].map(|name| decoded(&folder, &name));
        let rig = Rig::launch(&format!("{camera} ! e.sink {side} ! e.render {OVERLAY}"));
        rig.out.set_max_buffers(1);
        Self { rig, side_frames, folder }
    }

    pub fn start(self) -> Self {
        self.rig.start();
        self.rig.settle();
        self
    }

    /// Returns the number of the camera's next frame, once the overlay is seen to have the same.
    pub fn next(&self) -> u64 {
        let frame = self.rig.pull().last();
        let ([camera, side], has_overlay) = (numbers_on(&frame), frame.at(4, 8)[2] > 0.65);
        assert_eq!(
            has_overlay.then_some(side),
            (camera < self.side_frames).then_some(camera),
            "frame {camera}"
        );
        camera
    }

    pub fn expect(&self, frames: impl IntoIterator<Item = u64>) {
        frames.into_iter().for_each(|number| assert_eq!(self.next(), number));
    }

    pub fn seek(&self, rate: f64, flags: SeekFlags, start: u64, stop: Option<u64>) {
        self.seek_at_once(rate, flags, start, stop);
        self.rig.settle();
    }

    /// Does not wait for the pipeline to preroll.
    pub fn seek_at_once(&self, rate: f64, flags: SeekFlags, start: u64, stop: Option<u64>) {
        let stop = stop.map(|stop| stop * FRAME);
        self.rig
            .pipeline
            .seek(rate, flags, SeekType::Set, Some(start * FRAME), SeekType::Set, stop)
            .unwrap();
    }

    /// Plays `frames` several times over, as a player loops: it seeks when the bin says so.
    pub fn play_loop(
        &self,
        flags: SeekFlags,
        start: u64,
        stop: Option<u64>,
        frames: std::ops::Range<u64>,
    ) {
        self.seek(1.0, flags | SeekFlags::FLUSH | SeekFlags::SEGMENT, start, stop);
        std::thread::scope(|scope| {
            scope.spawn(|| (0..3).for_each(|_| self.expect(frames.clone())));
            for turn in 0..3 {
                let bus = self.rig.pipeline.bus().unwrap();
                assert!(
                    bus.timed_pop_filtered(PATIENCE, &[gst::MessageType::SegmentDone]).is_some()
                );
                if turn < 2 {
                    self.seek(1.0, flags | SeekFlags::SEGMENT, start, stop);
                }
            }
        });
    }
}

#[test]
fn after_a_key_unit_seek_the_overlay_is_where_the_camera_landed() {
    for extension in ["mp4", "mkv"] {
        let player = Player::new(100, 60, extension).start();
        let before = SeekFlags::KEY_UNIT | SeekFlags::SNAP_BEFORE;
        for (flags, target, landing) in [
            (before, 47, 25),
            (SeekFlags::KEY_UNIT | SeekFlags::SNAP_AFTER, 30, 50),
            (SeekFlags::ACCURATE, 90, 90),
            (before, 70, 50),
            (SeekFlags::ACCURATE, 59, 59),
            (SeekFlags::empty(), 12, 12),
        ] {
            player.seek(1.0, flags | SeekFlags::FLUSH, target, None);
            player.expect(landing..landing + 10);
        }
    }
}

#[test]
fn reverse_play_stays_in_step_with_a_shorter_overlay() {
    let player = Player::new(60, 30, "mp4").start();
    player.seek(-1.0, SeekFlags::FLUSH | SeekFlags::ACCURATE, 0, Some(50));
    player.expect((0..50).rev());
}

#[test]
fn every_turn_of_a_loop_starts_in_step_whatever_the_lengths() {
    for (side_frames, extension) in
        [(3, "mp4"), (27, "mkv"), (30, "mp4"), (140, "mkv"), (140, "mp4")]
    {
        let player = Player::new(30, side_frames, extension).start();
        player.play_loop(SeekFlags::empty(), 0, None, 0..30);
        player.play_loop(SeekFlags::ACCURATE, 10, Some(20), 10..20);
    }
}

#[test]
fn an_instant_rate_change_stalls_nothing() {
    let player = Player::new(60, 60, "mp4").start();
    player.expect(0..5);
    let (flags, none) = (SeekFlags::INSTANT_RATE_CHANGE, ClockTime::NONE);
    player.rig.pipeline.seek(2.0, flags, SeekType::None, none, SeekType::None, none).unwrap();
    player.expect(5..60);
}

#[test]
fn a_source_that_feeds_both_pads_is_sought_once() {
    let mut player = Player::new(60, 60, "mp4");
    let side = decoded(&player.folder, "side.mp4");
    player.rig = Rig::launch(&format!(
        "{side} ! tee name=t ! queue ! e.sink t. ! queue ! e.render {OVERLAY}"
    ));
    player.rig.out.set_max_buffers(1);
    let player = player.start();
    player.seek(1.0, SeekFlags::FLUSH | SeekFlags::KEY_UNIT | SeekFlags::SNAP_BEFORE, 30, None);
    player.expect(28..40);
    player.play_loop(SeekFlags::ACCURATE, 10, Some(20), 10..20);
}

/// The overlay's number on each frame from `first` up to 30.
fn overlaid(folder: &Folder, side: &str, first: u64) -> Vec<u64> {
    let rig = Rig::launch(&format!(
        "videotestsrc pattern=black ! video/x-raw,format=RGBA,width=32,height=16,framerate=25/1 \
         ! e.sink {} ! e.render {OVERLAY}",
        decoded(folder, side)
    ));
    rig.out.set_max_buffers(1);
    rig.start();
    rig.settle();
    if first > 0 {
        rig.pipeline.seek_simple(SeekFlags::FLUSH | SeekFlags::ACCURATE, first * FRAME).unwrap();
    }
    let frames: Vec<_> = (first..30).map(|_| rig.pull().last()).collect();
    assert!(frames.iter().all(|frame| frame.at(4, 8)[2] > 0.4), "{side} has holes");
    frames.iter().map(|frame| numbers_on(frame)[1]).collect()
}

#[test]
fn a_variable_rate_overlay_holds_each_frame_until_the_next() {
    let folder = Folder::new();
    let uneven = r"-vf select='not(between(mod(n\,10)\,3\,6))' -fps_mode vfr";
    let held =
        |index: u64| if (3..=6).contains(&(index % 10)) { index / 10 * 10 + 2 } else { index };
    for (name, codec) in
        [("side.mp4", H264), ("side.webm", "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuv420p")]
    {
        write_numbered(&folder, name, 40, &format!("{uneven} {codec}"));
        for first in [0, 15] {
            assert_eq!(
                overlaid(&folder, name, first),
                (first..30).map(held).collect::<Vec<_>>(),
                "{name}"
            );
        }
    }
}

#[test]
fn a_quicktime_animation_that_holds_still_and_a_bmp_or_tiff_stay_on() {
    let folder = Folder::new();
    write_numbered(&folder, "side.mov", 5, "-vf tpad=stop=25:stop_mode=clone -c:v qtrle -g 100");
    assert_eq!(overlaid(&folder, "side.mov", 0)[4..], [4; 26]);
    assert_eq!(overlaid(&folder, "side.mov", 20), [4; 10]);
    for name in ["side.bmp", "side.tiff"] {
        write_numbered(&folder, name, 1, "-pix_fmt rgb24");
        assert_eq!(overlaid(&folder, name, 0), [0; 30]);
        assert_eq!(overlaid(&folder, name, 20), [0; 10]);
    }
}

#[test]
fn a_seek_that_comes_before_the_first_frame_is_followed_by_a_clip_and_spares_a_still() {
    let folder = Folder::new();
    write_numbered(&folder, "side.mp4", 30, H264);
    write_numbered(&folder, "side.mov", 1, "-c:v png");
    for (name, wanted) in [("side.mp4", [20, 21]), ("side.mov", [0, 0])] {
        let rig = Rig::launch(&format!(
            "videotestsrc ! video/x-raw,width=32,height=16,framerate=25/1 ! e.sink \
             {} ! identity name=gate ! e.render {OVERLAY}",
            decoded(&folder, name)
        ));
        let gate = rig.element("gate").static_pad("src").unwrap();
        let (block, _) = first_buffer(&gate, gst::PadProbeType::BLOCK | gst::PadProbeType::BUFFER);
        let (_, started) =
            first_buffer(&rig.element("e").static_pad("sink").unwrap(), gst::PadProbeType::BUFFER);
        rig.out.set_max_buffers(1);
        rig.start();
        started.recv().unwrap();
        let seek = gst::event::Seek::new(
            1.0,
            SeekFlags::FLUSH,
            SeekType::Set,
            Some(20 * FRAME),
            SeekType::None,
            ClockTime::NONE,
        );
        assert!(rig.element("e").static_pad("src").unwrap().send_event(seek));
        gate.remove_probe(block);
        let frames = [rig.pull().last(), rig.pull().last()];
        assert_eq!(
            frames.map(|frame| (numbers_on(&frame)[1], frame.at(4, 8)[2] < 0.6)),
            wanted.map(|number| (number, true))
        );
    }
}
