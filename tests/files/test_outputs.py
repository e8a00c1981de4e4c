"""Codecs, image sequences, and what is said along the way."""

import random
import struct

from footage import CLIP, FRAMES, OVERLAY, RATE, over, rgba
from support import FileTest

COMPOSITE = [over(top, bottom) for top, bottom in zip(OVERLAY, CLIP, strict=True)]


class Outputs(FileTest):
    def test_ffv1_keeps_every_bit_of_every_pixel_format_at_an_odd_size(self) -> None:
        clear = self.write("clear.png", bytes(len(rgba(CLIP[:1]))), "")
        noise = random.Random(1).randbytes(len(rgba(CLIP[:2])))
        for pixel_format in (
            *(f"yuv{chroma}p{depth}" for chroma in (420, 422, 444) for depth in ("", "10le", "12le")),
            *("yuva420p", "yuva444p10le", "yuva444p16le", "bgra", "gbrp10le", "gbrp12le", "gbrap16le"),
            *("gray", "gray16le"),
        ):
            with self.subTest(pixel_format):
                self.write("in.mkv", noise, f"-vf scale=37:21,format={pixel_format} -c:v ffv1")
                self.script("composite", "in.mkv", clear, "out.mkv", CODEC="ffv1")
                self.assertEqual(self.probe("out.mkv").video["pix_fmt"], pixel_format)
                self.assertTrue(self.pixels("out.mkv", pixel_format) == self.pixels("in.mkv", pixel_format))

    def test_each_codec_and_kind_of_image_holds_the_picture(self) -> None:
        pair = self.clean_pair()
        for script, name, codec in (
            ("composite", "out.mov", "prores"),
            ("composite", "out.%04d.png", "png"),
            ("composite", "out.%d.jpg", "mjpeg"),
            ("render-farm", "out.mp4", "h264"),
            ("render-farm", "out.%d.tif", "tiff"),
        ):
            with self.subTest(name):
                self.script(script, *pair, name, "strength=0", CODEC=codec, RANGE="2")
                self.assertEqual(self.probe(name).video["codec_name"], codec)
                self.assert_shows(name, COMPOSITE, tolerance=4)

    def test_a_foreground_keeps_its_alpha(self) -> None:
        pair = self.clean_pair()
        for script, name, codec in (
            ("composite", "out.mov", "prores"),
            ("composite", "out.%d.png", "png"),
            ("render-farm", "out.mov", "prores"),
            ("render-farm", "out.mkv", "ffv1"),
        ):
            with self.subTest(name, script=script):
                self.script(script, *pair, name, "strength=0", "output=foreground", RANGE="2")
                self.assertEqual(self.probe(name).video["codec_name"], codec)
                self.script("composite", pair[0], name, "again.mp4", "strength=0")
                self.assert_shows("again.mp4", COMPOSITE)

    def test_exr_is_written_as_it_is_read(self) -> None:
        clip, overlay = self.clean_pair()
        clear = self.write("clear.png", bytes(len(rgba(CLIP[:1]))), "")
        self.script("composite", overlay, clear, "out.%d.exr")
        for properties in ([], ["premultiplied=true"]):
            self.script("composite", clip, "out.%d.exr", "out.mp4", "strength=0", *properties)
            self.assert_shows("out.mp4", COMPOSITE)

    def test_a_tiff_says_whether_its_alpha_is_premultiplied(self) -> None:
        clip = self.clean_pair()[0]
        tiff = self.folder / self.write("in.tif", rgba(OVERLAY[:1]), "-vf premultiply=inplace=1")
        # FFmpeg can only write the tag ExtraSamples with "unassociated".
        tag = struct.pack("<HHI", 338, 3, 1)
        tiff.write_bytes(tiff.read_bytes().replace(tag + b"\2\0", tag + b"\1\0"))
        self.script("composite", clip, "in.tif", "out.mp4", "strength=0")
        self.assert_shows("out.mp4", [over(OVERLAY[0], frame) for frame in CLIP])

    def test_sound_that_an_edit_list_hides_stays_out_of_matroska(self) -> None:
        self.write("whole.mp4", rgba(CLIP), "-f lavfi -i sine=d=2.6 -crf 4")
        self.ffmpeg("-ss 1 -i whole.mp4 -c copy in.mp4")
        self.script("composite", "in.mp4", self.clean_pair()[1], "out.mkv")
        probed = self.probe("out.mkv")
        self.assertEqual(probed.times, [index / RATE for index in range(FRAMES - RATE)])
        self.assertAlmostEqual(float(probed.sound[0]["start_time"]), 0, delta=0.1)

    def test_a_sequence_keeps_its_numbers_and_replaces_a_longer_one(self) -> None:
        plate = self.write("plate.%d.png", rgba(CLIP), "-start_number 1001")
        for name in ("out.0007.png", "out.7.png"):
            (self.folder / name).touch()
        self.script("composite", plate, self.clean_pair()[1], "out.%04d.png")
        names = {file.name for file in self.folder.glob("out.*")}
        self.assertEqual(names, {"out.7.png", *(f"out.{1001 + index}.png" for index in range(FRAMES))})

    def test_a_rate_that_matroska_rounded_is_exact_again(self) -> None:
        overlay = self.clean_pair()[1]
        self.write("in.mkv", rgba(CLIP), "-vf settb=1/60000,setpts=N*1001 -r 60000/1001 -frames:v 13")
        for script in ("composite", "render-farm"):
            self.script(script, "in.mkv", overlay, "out.mov", CODEC="prores")
            self.assertEqual(self.probe("out.mov").video["avg_frame_rate"], "60000/1001")

    def test_recordings_that_were_joined_play_on(self) -> None:
        halves = [
            self.write(f"{at}.ts", rgba(CLIP[at : at + 7]), "-c:v libx264 -pix_fmt yuv420p -crf 4")
            for at in (0, 7)
        ]
        (self.folder / "in.ts").write_bytes(b"".join((self.folder / half).read_bytes() for half in halves))
        self.script("render-farm", "in.ts", self.clean_pair()[1], "out.mkv", "strength=0", RANGE="2")
        self.assert_shows("out.mkv", COMPOSITE)

    def test_sound_that_the_container_cannot_hold_is_encoded_again(self) -> None:
        self.write("in.mkv", rgba(CLIP), "-f lavfi -i sine=d=1 -c:a flac")
        self.script("composite", "in.mkv", self.clean_pair()[1], "out.mov")
        self.assertEqual(self.probe("out.mov").sound[0]["codec_name"], "aac")

    def test_progress_and_a_table_with_an_awkward_name_come_from_the_farm_too(self) -> None:
        pair, table = self.clean_pair(), self.folder / 'a "look" ! {} \\.cube'
        for script in ("composite", "render-farm"):
            text = self.script(script, *pair, "out.mkv", f"lut-location={table.name}", RANGE="2")
            self.assertRegex(text, r"\d+% done, \d:\d\d:\d\d left\nWrote out.mkv")
            self.assertIn("LUT_3D_SIZE", table.read_text())
            table.unlink()
