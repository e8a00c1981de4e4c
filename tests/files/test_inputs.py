"""A table of awkward files through each script: frames, times and tags come out as they went in."""

import struct
from dataclasses import dataclass, field
from fractions import Fraction

from footage import (
    CLIP,
    FRAMES,
    HEIGHT,
    OVERLAY,
    RATE,
    WIDTH,
    Pixel,
    greyed,
    hard_edged,
    linear_planes,
    over,
    rgba,
)
from support import FileTest, Probed

H264 = "-c:v libx264 -crf 4 -g 2 -pix_fmt yuv420p"
SOUND = "-f lavfi -i sine=d=3.2:r=48000"
AS_TIMED = "-fps_mode passthrough -enc_time_base:v 1/90000"
TAGS = "setparams=colorspace=bt709:color_trc=bt709:color_primaries=bt709"
BT709 = f"scale=out_color_matrix=bt709,format=yuv422p10le,{TAGS}:range=tv"
FULL_RANGE = f"scale=out_color_matrix=bt709:out_range=pc,format=yuvj420p,{TAGS}:range=pc"
LATE, UNEVEN = "settb=1/90000,setpts=PTS+0.5/TB", "settb=1/90000,setpts='PTS+(N-3*floor(N/3))*0.047/TB'"
PALETTE = "-filter_complex split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
HARD = hard_edged(OVERLAY)
HELD = OVERLAY[:2] + OVERLAY[2:3] * 10 + OVERLAY[12:]
ENDED: list[list[Pixel]] = [[(0, 0, 0, 0)] * (WIDTH * HEIGHT)]


@dataclass
class File:
    name: str
    options: str
    frames: list[list[Pixel]] = field(default_factory=lambda: OVERLAY)
    # What it adds to each frame of the clip, if not those frames.
    shown: list[list[Pixel]] | None = None


def clip(name: str, options: str) -> File:
    return File(name, options, CLIP)


def still(name: str, options: str, frames: list[list[Pixel]] = OVERLAY) -> File:
    return File(name, options, frames[:1], frames[:1] * FRAMES)


FULL = clip("full.mp4", f"{SOUND} -vf {FULL_RANGE},{LATE} {AS_TIMED} -crf 4 -g 2")
ROTATED = clip("rotated.mov", f"{SOUND} -vf transpose=cclock,{UNEVEN} {AS_TIMED} {H264}")
TRANSPORT = clip("late.ts", f"{SOUND} -vf {LATE} {AS_TIMED} {H264} -c:a ac3 -output_ts_offset 5000")
PRORES_4444 = File("4444.mov", "-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le")
TABLE = [
    (FULL, PRORES_4444),
    (ROTATED, File("can.%04d.png", "-start_number 1001")),
    (TRANSPORT, File("vp9.webm", "-c:v libvpx-vp9 -lossless 1 -g 2 -pix_fmt yuva420p")),
    (
        clip("fields.mov", f"-vf {BT709},setfield=tff -c:v prores_ks -flags +ildct -timecode 10:00:00:02"),
        still("keyed.png", PALETTE, HARD),
    ),
    (
        clip("fields.ts", f"{SOUND} -vf setfield=bff {H264} -flags +ildct -c:a mp2"),
        still("grey.png", "-pix_fmt ya16be", greyed(OVERLAY)),
    ),
    (
        clip("plate.%d.dpx", "-pix_fmt gbrp10le -start_number 98"),
        File("held.mov", "-c:v qtrle", HELD),
    ),
    (clip("plate.%03d.exr", "-c:v exr -format half"), File("can.%03d.exr", "-vf premultiply=inplace=1")),
    (
        clip("late.mkv", f"{SOUND} -vf {LATE} {AS_TIMED} {H264} -c:a pcm_s16le"),
        File("loop.gif", PALETTE, HARD),
    ),
    (
        clip("wide.mkv", "-vf setsar=4/3 -c:v ffv1 -pix_fmt yuv444p12le"),
        File("late.mkv", "-c:v ffv1 -pix_fmt yuva444p16le -output_ts_offset 7"),
    ),
    (clip("jpeg.avi", "-c:v mjpeg -q:v 1 -pix_fmt yuvj422p"), File("moving.apng", "")),
    (clip("gap.mp4", f"-vf setpts=PTS+floor(N/7)*3/TB {AS_TIMED} {H264}"), still("still.tif", "")),
    (
        clip("b-frames.mp4", f"{H264} -g 4 -x264-params open-gop=1"),
        File("short.mov", "-c:v png", OVERLAY[:3], OVERLAY[:3] + ENDED * 10),
    ),
    (
        clip("alac.mp4", f"{SOUND} -vf {FULL_RANGE} -crf 4 -c:a alac"),
        File("sparse.mkv", f"-vf \"select='not(between(n,3,11))'\" {AS_TIMED} -c:v ffv1 -g 1", HELD),
    ),
]
HDR = clip(
    "pq.mov",
    "-vf scale=out_color_matrix=bt2020,format=yuv420p10le,"
    "setparams=colorspace=bt2020nc:color_trc=smpte2084:color_primaries=bt2020:range=tv -timecode 01:02:03:04 "
    "-c:v libx265 -crf 4 -x265-params log-level=none:max-cll=900,300:"
    "master-display=G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(10000000,50)",
)
COLOUR_TAGS = ("color_space", "color_transfer", "color_primaries")


def depth(probed: Probed) -> int:
    return next((bits for bits in (10, 12, 16) if f"p{bits}" in probed.video["pix_fmt"]), 8)


def sound_offset(probed: Probed) -> float:
    """What lies before zero only primes the decoder."""
    return probed.times[0] - max(float(probed.sound[0]["start_time"]), 0)


class Inputs(FileTest):
    def make(self, file: File) -> str:
        if file.name.endswith(".exr"):
            return self.write(file.name, linear_planes(file.frames), file.options, "gbrapf32le")
        self.write(file.name, rgba(file.frames), file.options)
        if file is ROTATED:
            # FFmpeg's option for this differs between versions.
            path = self.folder / file.name
            data = bytearray(path.read_bytes())
            struct.pack_into(
                ">5i", data, data.rindex(b"tkhd", 0, data.rindex(b"vmhd")) + 44, 0, 1 << 16, 0, -1 << 16, 0
            )
            path.write_bytes(data)
        return file.name

    def assert_kept(self, before: Probed, name: str) -> None:
        after = self.probe(name)
        self.assertEqual(len(after.times), len(before.times))
        # The clock of a transport stream starts anywhere.
        origin = float(before.sound[0]["start_time"]) if before.container == "mpegts" else 0
        for got, wanted in zip(after.times, before.times, strict=True):
            self.assertAlmostEqual(got, wanted - origin, delta=0.0011, msg=after.times)
        self.assertEqual([s["codec_name"] for s in after.sound], [s["codec_name"] for s in before.sound])
        if before.sound:
            self.assertAlmostEqual(sound_offset(after), sound_offset(before), delta=0.002)
        self.assertEqual(after.timecode, before.timecode)
        self.assertEqual((after.video["width"], after.video["height"]), (WIDTH, HEIGHT))
        self.assertNotIn("rotation", after.side_data)
        codec = after.video["codec_name"]
        self.assertEqual(
            depth(after), {"h264": min(depth(before), 10), "prores": 10}.get(codec, depth(before))
        )
        self.assertEqual(after.first_field, before.first_field)
        # For H.264, ffprobe guesses this without a look at the container.
        if codec != "h264":
            self.assertEqual(after.video["field_order"][0], before.first_field)
        defaults = {"sample_aspect_ratio": "1:1"} | dict.fromkeys(COLOUR_TAGS)
        for tag, default in (defaults | ({} if codec == "prores" else {"color_range": "tv"})).items():
            self.assertEqual(after.video.get(tag, default), before.video.get(tag, default), tag)
        for key in ("red_x", "max_luminance", "max_content"):
            got, wanted = (float(Fraction(file.side_data.get(key, 0))) for file in (after, before))
            self.assertAlmostEqual(got, wanted, places=4, msg=key)

    def test_composite_and_the_farm_give_the_plain_picture_whatever_the_files(self) -> None:
        for camera, overlay in TABLE:
            names = self.make(camera), self.make(overlay)
            wanted = [
                over(top, bottom) for top, bottom in zip(overlay.shown or overlay.frames, CLIP, strict=True)
            ]
            before = None if "%" in camera.name else self.probe(camera.name)
            for script, output in (("composite", "out.mov"), ("render-farm", "out.mkv")):
                with self.subTest(script=script, files=names):
                    rate = {"FRAMERATE": str(RATE)} if camera.name.endswith("exr") else {}
                    self.script(script, *names, output, "strength=0", RANGE="2", PREROLL="0", **rate)
                    # Subsampled chroma blurs a hard edge.
                    self.assert_shows(output, wanted, tolerance=14 if overlay.frames[0] is HARD[0] else 3)
                    if before:
                        self.assert_kept(before, output)
                    else:
                        self.assertEqual(self.probe(output).times, [index / RATE for index in range(FRAMES)])

    def test_every_other_script_gives_what_it_does_for_a_clean_copy(self) -> None:
        clean_clip, clean_overlay = self.clean_pair()
        overlay, hdr = self.make(PRORES_4444), self.make(HDR)
        key = self.write("key.mov", rgba(OVERLAY), "-vf alphaextract -c:v png")
        clips = {name: self.probe(name) for name in map(self.make, (FULL, TRANSPORT, HDR))}
        for script, sides, properties in (
            ("dental-preview", [], ["strength=0"]),
            ("broadcast", [key], ["strength=0"]),
            ("match-camera", [], ["strength=0"]),
            ("artistic-style", [], ["strength=0"]),
            ("day-to-night", [], ["method=clip", "alpha=0.8"]),
            ("prop-on-glasses", [], ["method=clip", "alpha=0.8"]),
        ):
            self.script(script, clean_clip, clean_overlay, *sides, "wanted.mov", *properties)
            wanted = self.pixels("wanted.mov")
            for name, before in clips.items():
                with self.subTest(script=script, clip=name):
                    self.script(script, name, overlay, *sides, "out.mov", *properties)
                    self.assert_kept(before, "out.mov")
                    if name != hdr:
                        self.assert_shows("out.mov", wanted, tolerance=4)
