import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ouro_core import backend
from ouro_hardware.wire import CommandPacket, FrameParser, TelemetryPacket, counts_of

# Written out from the protocol's table, not by our encoder.
COMMAND = bytes.fromhex("aa5514 c5070301 f401 dc05 dc05 dc05 dc05 dc05 dc05 c409 f8")
TELEMETRY = bytes.fromhex(
    "aa5526 7e070903 10270000"
    "0000 0000 0020 0000 0080 0000"  # mid: 1 g on z, -1000 °/s about y
    "00e0 0000 0000 0040 0000 0000"  # head: -1 g on x, 500 °/s about x
    "8c0a e81c 01 21 16"
)

# Mostly the bytes of a header, which are what could fool a parser.
treacherous = st.lists(
    st.sampled_from([b"\xaa", b"\x55", b"\xaa\x55", b"\xaa\x55\x26\x7e"]) | st.binary(max_size=9)
).map(b"".join)
packets = st.builds(
    lambda body: TelemetryPacket.unpack(b"\x7e" + (body + bytes(37))[:37]), treacherous
)


def test_a_command_is_the_published_bytes():
    packet = CommandPacket(7, 3, True, (500, *[1500] * 6, 2500))
    assert packet.frame() == COMMAND
    assert FrameParser(CommandPacket).feed(COMMAND) == [packet]


def test_telemetry_reads_in_si_units_with_the_mid_imu_first():
    (packet,) = FrameParser(TelemetryPacket).feed(TELEMETRY)
    reading = packet.reading()
    assert reading[backend.MID_ACCEL] == pytest.approx([0, 0, 9.81])
    assert reading[backend.MID_GYRO] == pytest.approx([0, math.radians(-1000), 0])
    assert reading[backend.HEAD_ACCEL] == pytest.approx([-9.81, 0, 0])
    assert reading[backend.HEAD_GYRO] == pytest.approx([math.radians(500), 0, 0])
    assert reading[backend.CURRENT :] == pytest.approx([2.7, 1])
    assert (packet.robot_id, packet.sequence, packet.acknowledged) == (7, 9, 3)
    assert (packet.clock_ms, packet.battery_mv, packet.status) == (10_000, 7400, 0x21)
    assert packet.frame() == TELEMETRY and tuple(counts_of(reading)) == packet.counts
    assert counts_of(reading * 100)[2] == 32767


@pytest.mark.parametrize("stray", [b"\xaa\x55\xff", b"\xaa\x55\x26", b"\xaa\x55\x26\x7e", b"\xaa"])
def test_a_stray_header_costs_no_frame_and_no_wait(stray):
    assert len(FrameParser(TelemetryPacket).feed(stray + TELEMETRY)) == 1


def test_a_cut_off_frame_that_passes_its_checksum_hides_no_other():
    intact = TelemetryPacket.unpack(TELEMETRY[3:-1])
    found = [
        FrameParser(TelemetryPacket).feed(TELEMETRY[:19] + bytes([last]) + TELEMETRY)
        for last in range(256)
    ]
    assert all(each[-1] == intact for each in found)
    assert sum(len(each) == 2 for each in found) == 1


@st.composite
def damaged(draw):
    frame = bytearray(draw(packets).frame())
    frame[draw(st.integers(0, len(frame) - 1))] ^= draw(st.integers(1, 255))
    return bytes(frame[: draw(st.integers(1, len(frame)))])


@settings(max_examples=200)
@given(st.lists(packets | damaged() | treacherous, max_size=12), st.lists(st.integers(0, 500)))
def test_no_split_junk_or_damage_loses_an_intact_frame(parts, cuts):
    stream = b"".join(part if isinstance(part, bytes) else part.frame() for part in parts)
    parser, found = FrameParser(TelemetryPacket), []
    for start, end in pairwise([0, *sorted(cuts), len(stream) + 500]):
        found += parser.feed(stream[start:end])
        assert len(parser.pending) < len(TELEMETRY)
    assert found == FrameParser(TelemetryPacket).feed(stream)
    in_order = iter(found)
    assert all(part in in_order for part in parts if not isinstance(part, bytes))
