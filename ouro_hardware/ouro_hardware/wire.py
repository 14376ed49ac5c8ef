"""The published firmware's wire format: its two packets, and how to find them in a byte stream."""

import struct
from dataclasses import dataclass
from functools import reduce
from operator import xor
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np

from ouro_core import backend
from ouro_core.backend import Array
from ouro_description.body import JOINT_COUNT

PULSE_RANGE = (500, 2500)
SEQUENCES = 256
CLOCK_RANGE_MS = 2**32
# The emulator writes this ahead of each frame, where any parser skips it as it does boot text.
EMULATOR_TAG = b"<emu>"

_SYNC = b"\xaa\x55"
_ENABLE = 0x01

# The packet has the mid IMU first, and a reading the head's.
_COLUMNS = np.r_[
    backend.MID_ACCEL, backend.MID_GYRO, backend.HEAD_ACCEL, backend.HEAD_GYRO, backend.CURRENT
]
_PER_COUNT = np.array(([backend.ACCEL_PER_COUNT] * 3 + [backend.GYRO_PER_COUNT] * 3) * 2 + [1e-3])
MID_COUNTS = slice(0, 6)
HEAD_COUNTS = slice(6, 12)
CURRENT_COUNTS = slice(12, 13)


@dataclass(frozen=True)
class CommandPacket:
    MAGIC: ClassVar = 0xC5
    LAYOUT: ClassVar = struct.Struct(f"<4B{JOINT_COUNT}H")

    robot_id: int
    sequence: int
    enable: bool
    pulses: tuple[int, ...]  # They are in microseconds, j1 first.

    def frame(self) -> bytes:
        flags = _ENABLE if self.enable else 0
        return _frame(
            self.LAYOUT.pack(self.MAGIC, self.robot_id, self.sequence, flags, *self.pulses)
        )

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        _, robot_id, sequence, flags, *pulses = cls.LAYOUT.unpack(payload)
        return cls(robot_id, sequence, bool(flags & _ENABLE), tuple(pulses))


@dataclass(frozen=True)
class TelemetryPacket:
    MAGIC: ClassVar = 0x7E
    LAYOUT: ClassVar = struct.Struct("<4BI13hH2B")

    robot_id: int
    sequence: int
    acknowledged: int  # This is the sequence of the last command that the robot received.
    clock_ms: int
    counts: tuple[int, ...]  # The mid IMU comes first, then the head IMU and the rail's mA.
    battery_mv: int
    latch: int
    status: int

    def frame(self) -> bytes:
        header = self.MAGIC, self.robot_id, self.sequence, self.acknowledged, self.clock_ms
        return _frame(
            self.LAYOUT.pack(*header, *self.counts, self.battery_mv, self.latch, self.status)
        )

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        _, robot_id, sequence, acknowledged, clock_ms, *rest = cls.LAYOUT.unpack(payload)
        *counts, battery_mv, latch, status = rest
        return cls(
            robot_id, sequence, acknowledged, clock_ms, tuple(counts), battery_mv, latch, status
        )

    def reading(self) -> Array:
        reading = np.empty(backend.READING_SIZE)
        reading[_COLUMNS] = _PER_COUNT * self.counts
        reading[backend.LATCH] = self.latch != 0
        return reading


def counts_of(reading: Array) -> list[int]:
    """Return a reading in the sensors' own counts, which saturate."""
    counts = np.rint(reading[_COLUMNS] / _PER_COUNT)
    return np.clip(counts, -(2**15), 2**15 - 1).astype(int).tolist()


_Packet = TypeVar("_Packet", CommandPacket, TelemetryPacket)


class FrameParser(Generic[_Packet]):
    """Finds every intact frame of one kind, however split. It buffers less than one frame."""

    def __init__(self, kind: type[_Packet]) -> None:
        self.damaged = 0  # These frames began well, and failed their checksum.
        self.pending = b""
        self._kind: type[_Packet] = kind
        self._header = _SYNC + bytes([kind.LAYOUT.size, kind.MAGIC])
        self._size = len(_frame(bytes(kind.LAYOUT.size)))

    def feed(self, data: bytes) -> list[_Packet]:
        stream = self.pending + data
        packets = []
        start = stream.find(self._header)
        while 0 <= start <= len(stream) - self._size:
            frame = stream[start : start + self._size]
            payload = frame[len(_SYNC) + 1 : -1]
            if frame[-1] == _checksum(payload):
                packets.append(self._kind.unpack(payload))
            else:
                self.damaged += 1
            # One cut-off frame in 256 passes the checksum, so even a frame that passed may have
            # the start of an intact one inside it.
            start = stream.find(self._header, start + 1)
        self.pending = stream[start:] if start >= 0 else stream[1 - len(self._header) :]
        return packets


def _frame(payload: bytes) -> bytes:
    return _SYNC + bytes([len(payload)]) + payload + bytes([_checksum(payload)])


def _checksum(payload: bytes) -> int:
    return reduce(xor, payload, 0)
