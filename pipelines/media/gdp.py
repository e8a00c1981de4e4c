"""The GStreamer Data Protocol, which carries caps and timestamps through a pipe."""

import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from layout import pad, padded_size, unpad
from process import Failure

from video import Frame, Video

# Version, flags, type, payload size, timestamp, duration, offsets, buffer flags, decoding time, checksums.
HEADER = struct.Struct(">BBBxHIQQQQHQ6x4x")
NONE = 2**64 - 1
BUFFER, CAPS = 1, 2
STREAM_START, SEGMENT = 64 + 0x280E, 64 + 0x460E
TIME_SEGMENT = (
    'GstEventSegment,segment=(GstSegment)"segment,flags=(GstSegmentFlags)0,rate=1.0,applied-rate=1.0,'
    f"format=(GstFormat)time,base=(guint64)0,offset=(guint64)0,start=(guint64)0,stop=(guint64){NONE},"
    f'time=(guint64)0,position=(guint64)0,duration=(guint64){NONE};"'
)


def write(pipe: BinaryIO, name: str, video: Video, frames: Iterable[Frame]) -> None:
    def packet(kind: int, payload: bytes, time: int = NONE, duration: int | None = None) -> None:
        pipe.write(HEADER.pack(1, 0, 0, kind, len(payload), time, duration or NONE, NONE, NONE, 0, NONE))
        pipe.write(payload)
        pipe.flush()

    stream_start = f"GstEventStreamStart,stream-id={name},flags=(GstStreamFlags)0,group-id=(uint)1"
    for kind, text in ((STREAM_START, stream_start), (CAPS, video.caps()), (SEGMENT, TIME_SEGMENT)):
        packet(kind, text.encode() + b"\0")
    planes = video.planes
    for frame in frames:
        packet(BUFFER, pad(frame.pixels, planes), frame.time, frame.duration)


def read(pipe: BinaryIO, video: Video) -> Iterator[tuple[str, Frame]]:
    """Each frame, after its caps."""
    caps, planes = "", video.planes
    while len(header := pipe.read(HEADER.size)) == HEADER.size:
        kind, size, time, duration = HEADER.unpack(header)[3:7]
        if len(payload := pipe.read(size)) < size:
            return
        if kind == CAPS:
            caps = payload.decode().rstrip("\0")
        elif kind == BUFFER:
            if size != padded_size(planes):
                raise Failure(f"the pipeline changed the size or the layout of its frames: {caps}")
            yield caps, Frame(time, None if duration == NONE else duration, unpad(payload, planes))
