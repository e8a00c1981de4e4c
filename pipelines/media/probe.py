"""Finds out what an input file holds."""

import json
import os
import re
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import alpha
from colour import Colour
from layout import Chroma, Model
from process import FFMPEG, Failure, run, warn
from sequence import Sequence
from source import Source, Timeline

from video import SECOND, Video

Json = dict[str, Any]

TRANSPORT_STREAMS = ("mpegts", "mpeg")
SEEKABLE = ("mov", "matroska", "mpegts", "mxf")
# FFmpeg's own VP8 and VP9 decoders drop WebM's alpha.
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
PRIMING_PACKETS = 3
HDR_SIDE_DATA = ("Mastering display metadata", "Content light level metadata")


def probe(name: str, stem: Path) -> Source:
    """Links to the file are made beside `stem`, and named after it."""
    files, first_number, link = _link(name, stem)
    try:
        return _probe(name, files, first_number, link)
    except Failure as failure:
        raise Failure(f'cannot read "{name}": {str(failure).replace(f"{link}: ", "")}') from None


def _link(name: str, stem: Path) -> tuple[list[Path], int | None, str]:
    path = Path(name).absolute()
    suffix = path.suffix if path.suffix[1:].isalnum() else ""
    sequence = None if path.exists() else Sequence.named(path)
    numbers = sequence.numbers() if sequence else []
    if sequence and numbers:
        for before, after in pairwise(numbers):
            if after != before + 1:
                raise Failure(f'cannot read "{name}": {sequence.file(before + 1).name} is missing')
        files = [sequence.file(number) for number in numbers]
        for index, file in enumerate(files):
            Path(f"{stem}.{index}{suffix}").symlink_to(file)
        return files, numbers[0], f"{str(stem).replace('%', '%%')}.%d{suffix}"
    if not path.is_file() or not os.access(path, os.R_OK):
        raise Failure(f'cannot read "{name}": there is no such file, or it is not readable')
    Path(f"{stem}{suffix}").symlink_to(path)
    return [path], None, f"{stem}{suffix}"


def _ffprobe(link: str, *options: str) -> Json:
    return json.loads(run("FFmpeg says", ["ffprobe", "-v", "error", "-of", "json=c=1", *options, link])[0])


def _probe(name: str, files: list[Path], first_number: int | None, link: str) -> Source:
    sections = ["-show_format", "-show_streams", "-show_pixel_formats"]
    interval = [] if first_number is None else ["-read_intervals", "%+#1"]
    report = _ffprobe(
        link, *sections, "-show_entries", "packet=stream_index,pts,dts,duration,flags", *interval
    )
    container = report["format"]["format_name"].split(",")[0]
    stream, matte = _video_streams(report)
    packets = [packet for packet in _packets(report, stream["index"]) if not _is_hidden(packet)]
    if not packets:
        raise Failure("it has no frames")
    is_transport = container in TRANSPORT_STREAMS
    if is_transport and not link.endswith(".joined.ts") and _clock_jumps(packets, stream):
        return _probe(name, files, None, _join(link))

    has_alpha = _tag(stream, "alpha_mode") == "1" and stream["codec_name"] in ALPHA_DECODERS
    decoder = ["-c:v", ALPHA_DECODERS[stream["codec_name"]]] if has_alpha else []
    graph = f"[0:{stream['index']}]" + (f"[0:{matte['index']}]alphamerge," if matte else "")
    if not matte and alpha.has_auxiliary_alpha(files[0]):
        raise Failure("this FFmpeg cannot read its alpha; use a newer one, or PNG")
    frame = _first_frame([*decoder, "-i", link], graph)
    pixel_format = next(entry for entry in report["pixel_formats"] if entry["name"] == frame["fmt"])
    video = _video(frame, pixel_format, stream)
    if video.colour.is_hdr:
        video = replace(video, hdr=_hdr_metadata(link, stream))
    is_linear = stream["codec_name"] == "exr"
    # FFmpeg 5 labels every DPX that it writes as linear.
    if is_linear or stream["codec_name"] == "dpx" and video.colour.transfer == "linear":
        video = replace(video, colour=replace(video.colour, transfer="iec61966-2-1"))

    if first_number is None:
        timeline = _timeline(packets, frame, stream, container in SEEKABLE)
        if is_transport:
            # Its clock starts anywhere.
            timeline = replace(timeline, start=timeline.first - Fraction(report["format"]["start_time"]))
    else:
        timeline = Timeline(Fraction(0), Fraction(0), Fraction(1), None, [0] * len(files), 0)
    timecodes = (_tag(holder, "timecode") for holder in [stream, report["format"], *report["streams"]])
    sound = _sound(name, report)
    return Source(
        name=name,
        files=files,
        link=link,
        video=video,
        timeline=timeline,
        first_number=first_number,
        decoder=decoder,
        stream=graph,
        is_linear=is_linear,
        is_premultiplied=video.alpha and alpha.is_premultiplied(stream["codec_name"], files[0]),
        is_transport=is_transport,
        sound=sound,
        is_sound_trimmed=any(sum(map(_is_hidden, _packets(report, i))) > PRIMING_PACKETS for i in sound),
        timecode=next(filter(None, timecodes), None),
    )


def _tag(holder: Json, name: str) -> str | None:
    return next((value for key, value in holder.get("tags", {}).items() if key.lower() == name), None)


def _video_streams(report: Json) -> tuple[Json, Json | None]:
    """The picture, and the stream in which AVIF keeps its alpha."""
    streams = [
        stream
        for stream in report["streams"]
        if stream.get("codec_type") == "video" and not stream["disposition"]["attached_pic"]
    ]
    if not streams:
        raise Failure("it has no frames")
    if not (_tag(report["format"], "major_brand") or "").startswith("avi"):
        return streams[0], None
    # An animation also holds its first frame as a still.
    longest = max(int(stream["nb_frames"]) for stream in streams)
    picture, *others = (stream for stream in streams if int(stream["nb_frames"]) == longest)
    return picture, next((other for other in others if other["pix_fmt"].startswith("gray")), None)


def _sound(name: str, report: Json) -> list[int]:
    streams = [stream for stream in report["streams"] if stream.get("codec_type") == "audio"]
    known = [stream["index"] for stream in streams if stream.get("codec_name") and stream.get("channels")]
    if len(known) < len(streams):
        warn(f'"{name}" has a sound track that FFmpeg cannot read')
    return known


def _packets(report: Json, index: int) -> list[Json]:
    return [packet for packet in report.get("packets", []) if packet["stream_index"] == index]


def _is_hidden(packet: Json) -> bool:
    return "D" in packet["flags"]


def _clock_jumps(packets: list[Json], stream: Json) -> bool:
    """As it does where recordings were joined. Ten seconds is FFmpeg's own limit."""
    steps = (b - a for a, b in pairwise(packet["dts"] for packet in packets if "dts" in packet))
    return any(not 0 <= step * Fraction(stream["time_base"]) <= 10 for step in steps)


def _join(link: str) -> str:
    joined = f"{link}.joined.ts"
    run("FFmpeg says", [*FFMPEG, "-i", link, "-map", "0:V:0", "-map", "0:a?", "-c", "copy", joined])
    return joined


def _first_frame(opening: list[str], graph: str) -> dict[str, str]:
    """The fields of showinfo, which sees a frame as it is after decoding and rotation."""
    command = [*FFMPEG, "-v", "info", "-copyts", *opening, "-filter_complex", f"{graph}showinfo=checksum=0"]
    try:
        log = run("", [*command, "-an", "-frames:v", "1", "-f", "null", "-"])[1]
    except Failure:
        log = ""
    lines = re.findall(r"showinfo.*?\] (config in .*|n: +0 .*|color_range.*)", log)
    fields = dict(reversed(re.findall(r"(\w+): *([^\s,]+)", " ".join(lines))))
    if "fmt" not in fields:
        raise Failure("it has no frames that FFmpeg can decode")
    return fields


def _ratio(text: str, otherwise: int) -> Fraction:
    numerator, denominator = map(int, text.split("/"))
    return Fraction(numerator, denominator) if numerator and denominator else Fraction(otherwise)


def _rate(frame: dict[str, str]) -> Fraction:
    """FFmpeg reads Matroska's 60000/1001 as 19001/317."""
    rate = _ratio(frame["frame_rate"], otherwise=25)
    ntsc = Fraction(round(rate) * 1000, 1001)
    return ntsc if abs(ntsc - rate) < rate / 10**6 else rate


def _video(frame: dict[str, str], pixel_format: Json, stream: Json) -> Video:
    flags, components = pixel_format["flags"], pixel_format["components"]
    is_rgb = flags["rgb"] or flags["palette"] or len(components) == 2 or frame["fmt"].startswith("xyz")
    model: Model = "rgb" if is_rgb else "gray" if len(components) == 1 else "yuv"
    shifts = pixel_format.get("log2_chroma_w"), pixel_format.get("log2_chroma_h")
    chroma: Chroma = 420 if all(shifts) else 422 if shifts[0] else 444
    tags = (frame[tag] for tag in ("color_range", "color_space", "color_trc", "color_primaries"))
    colour = Colour(*("unknown" if tag == "reserved" else tag for tag in tags))
    if frame["fmt"].startswith("yuvj"):
        colour = replace(colour, range="pc")
    field_order = stream.get("field_order", "")
    if frame["i"] == "P":
        field_order = "progressive"
    elif not field_order.startswith(frame["i"].lower()):
        field_order = frame["i"].lower() * 2
    width, height = map(int, frame["s"].split("x"))
    return Video(
        width,
        height,
        aspect=_ratio(frame["sar"], otherwise=1),
        rate=_rate(frame),
        model=model,
        depth=min(max(8, *(component["bit_depth"] for component in components)), 16),
        chroma=chroma,
        alpha=bool(flags["alpha"]),
        colour=colour.as_rgb() if is_rgb else colour,
        chroma_location=stream.get("chroma_location", "unspecified"),
        field_order=field_order,
    )


def _hdr_metadata(link: str, stream: Json) -> dict[str, Fraction]:
    """It is in the container, or in the first frame."""
    first = _ffprobe(link, "-select_streams", str(stream["index"]), "-show_frames", "-read_intervals", "%+#1")
    return {
        key: Fraction(value)
        for holder in [stream, *first.get("frames", [])]
        for side_data in holder.get("side_data_list", [])
        if side_data.get("side_data_type") in HDR_SIDE_DATA
        for key, value in side_data.items()
        if key != "side_data_type"
    }


def _timeline(packets: list[Json], frame: dict[str, str], stream: Json, is_seekable: bool) -> Timeline:
    tick, rate = Fraction(stream["time_base"]), _rate(frame)
    time_base = Fraction(frame["time_base"])
    first = int(frame["pts"]) * time_base
    timeline = Timeline(first, max(first, Fraction(0)), time_base, None, [], round(SECOND / rate))
    if not all("pts" in packet for packet in packets):
        return replace(timeline, times=[round(index * SECOND / rate) for index in range(len(packets))])

    shown = sorted((p for p in packets if p["pts"] * tick >= first), key=lambda p: p["pts"]) or packets
    timestamps = [packet["pts"] * tick for packet in shown]
    rounding = min(tick, Fraction(1, 1000))
    if all(abs(timestamp - first - index / rate) <= rounding for index, timestamp in enumerate(timestamps)):
        timeline = replace(timeline, constant_rate=rate)
    last_duration = shown[-1].get("duration", 0) * tick
    if last_duration and abs(last_duration - 1 / rate) > rounding:
        timeline = replace(timeline, last_duration=round(last_duration * SECOND))
    key_frames = [
        (timeline.time(packet["pts"] * tick), packet["dts" if "dts" in packet else "pts"] * tick)
        for packet in shown
        if is_seekable and "K" in packet["flags"]
    ]
    return replace(timeline, times=list(map(timeline.time, timestamps)), key_frames=key_frames)
