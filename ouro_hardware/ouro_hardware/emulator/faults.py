"""What can be wrong with an emulated robot, written as `NAME[=VALUE][@START[-END]]`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ouro_common.errors import OuroError, choose
from ouro_core.backend import NO_STATUS, Status
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.calibration import IMU_COLUMNS, TOOTH, TURNS, US_PER_RADIAN, Calibration
from ouro_hardware.faults import FaultKind

MAX_FAULTS = 1000
_SYNTAX = re.compile(r"(\w+)(?:=([^@]*))?(?:@([^-]*)(?:-(.*))?)?")
_JOINTS = {name: index for index, name in enumerate(JOINT_NAMES)}
_SENSORS = {
    "imu_mid": Status.MID_IMU_FAULT,
    "imu_head": Status.HEAD_IMU_FAULT,
    "current": Status.CURRENT_SENSOR_FAULT,
}
_IMUS = {name: index for index, name in enumerate(IMU_COLUMNS)}
_MAX_OFF_CENTRE_DEGREES = 50
# These faults pass by themselves, unless they are given an end.
_PASSING_SECONDS: dict[str, float] = {FaultKind.RESTART: 0.5, FaultKind.UNPLUG: 1.0}
# People may type these for the words on the right.
_SYNONYMS = {
    "turned": "imu_turned",
    "upside_down": "imu_upside_down",
    "off_centre": "centres",
    "jam": "drain",
    "head_imu": "imu_head",
    "mid_imu": "imu_mid",
}


@dataclass(frozen=True)
class Health:
    """The state of an emulated robot at one moment. The defaults are a sound one.

    Attributes:
        drop: The share of packets that are lost, in each direction.
        corrupt: The share that are damaged.
        delay: Seconds that are added to the round trip.
        off_centre: Each joint's error, in radians toward the back.
        battery: Volts, in place of the backend's.
    """

    drop: float = 0.0
    corrupt: float = 0.0
    delay: float = 0.0
    off_centre: tuple[float, ...] = (0.0,) * JOINT_COUNT
    sign: tuple[int, ...] = (1,) * JOINT_COUNT
    channel: tuple[int, ...] = tuple(range(1, JOINT_COUNT + 1))
    imu_turn: tuple[int, ...] = (0, 0)
    imu_upside_down: tuple[bool, ...] = (False, False)
    strength: tuple[float, ...] = (1.0,) * JOINT_COUNT
    failed_sensors: Status = NO_STATUS
    battery: float | None = None
    extra_current: float = 0.0
    powered: bool = True
    plugged_in: bool = True
    servo_rail: bool = True

    @property
    def wiring(self) -> Calibration:
        """The calibration that makes up for how the robot was put together."""
        return _wiring(
            self.off_centre, self.sign, self.channel, self.imu_turn, self.imu_upside_down
        )


@cache
def _wiring(
    off_centre: tuple[float, ...],
    sign: tuple[int, ...],
    channel: tuple[int, ...],
    imu_turn: tuple[int, ...],
    imu_upside_down: tuple[bool, ...],
) -> Calibration:
    most = math.radians(_MAX_OFF_CENTRE_DEGREES)
    return Calibration(
        centre_us=tuple(
            centre - way * min(max(error, -most), most) * US_PER_RADIAN
            for centre, way, error in zip(Calibration().centre_us, sign, off_centre, strict=True)
        ),
        sign=sign,
        channel=channel,
        imu_turn_deg=dict(zip(IMU_COLUMNS, imu_turn, strict=True)),
        imu_upside_down=dict(zip(IMU_COLUMNS, imu_upside_down, strict=True)),
    )


Change = Callable[[Health], Health]


@dataclass(frozen=True)
class TimedFault:
    change: Change
    start: float = -math.inf
    end: float = math.inf

    def later(self, seconds: float) -> "TimedFault":
        return TimedFault(self.change, self.start + seconds, self.end + seconds)


def _number(text: str, low: float, high: float, meaning: str) -> float:
    try:
        if low <= (value := float(text)) <= high:
            return value
    except ValueError:
        pass
    raise OuroError(f"{text!r} is not {meaning} from {low:g} to {high:g}.")


def _sets(field: str, low: float, high: float, meaning: str) -> Callable[[str], Change]:
    def parse(text: str) -> Change:
        value = _number(text, low, high, meaning)
        return lambda health: replace(health, **{field: value})  # type: ignore[arg-type]

    return parse


def _alters(field: str, index: int, alter: Callable[[Any], Any]) -> Change:
    """Change one joint's or one IMU's entry in a field."""

    def change(health: Health) -> Health:
        values = list(getattr(health, field))
        values[index] = alter(values[index])
        return replace(health, **{field: tuple(values)})  # type: ignore[arg-type]

    return change


def _reversed(text: str) -> Change:
    return _alters("sign", choose("joint", text, _JOINTS), lambda _: -1)


def _off_centre(text: str) -> Change:
    name, _, degrees = text.partition(":")
    joint, most = choose("joint", name, _JOINTS), _MAX_OFF_CENTRE_DEGREES
    error = math.radians(_number(degrees, -most, most, "an angle, as in j3:10, in degrees"))
    return _alters("off_centre", joint, lambda before: before + error)


def _horn(text: str) -> Change:
    name, _, teeth = text.partition(":")
    joint = choose("joint", name, _JOINTS)
    counts = {"1": 1, "-1": -1, "2": 2, "-2": -2}
    error = TOOTH * choose("number of teeth", teeth.removeprefix("+") or "1", counts)
    return _alters("off_centre", joint, lambda before: before + error)


def _swapped(text: str) -> Change:
    names = text.split(":")
    if len(set(names)) != 2 or len(names) != 2:
        raise OuroError("name two joints, as in swapped=j2:j6.")
    first, second = (choose("joint", name, _JOINTS) for name in names)

    def change(health: Health) -> Health:
        channel = list(health.channel)
        channel[first], channel[second] = channel[second], channel[first]
        return replace(health, channel=tuple(channel))

    return change


def _turned(text: str) -> Change:
    name, _, degrees = text.partition(":")
    imu = choose("IMU", name, _IMUS)
    turn = choose("turn", degrees, {str(turn): turn for turn in TURNS[1:]})
    return _alters("imu_turn", imu, lambda _: turn)


def _upside_down(text: str) -> Change:
    return _alters("imu_upside_down", choose("IMU", text, _IMUS), lambda _: True)


def _weak(text: str) -> Change:
    if ":" in text:
        return _weak_servo(text)
    share = _strength(text)
    return lambda health: replace(health, strength=tuple(s * share for s in health.strength))


def _weak_servo(text: str) -> Change:
    name, _, amount = text.partition(":")
    joint, share = choose("joint", name, _JOINTS), _strength(amount)
    return _alters("strength", joint, lambda before: before * share)


def _strength(text: str) -> float:
    return _number(text, 0.05, 1, "a share, as in weak=0.5 or weak_servo=j3:0.5,")


def _dead(text: str) -> Change:
    return _alters("strength", choose("joint", text, _JOINTS), lambda _: 0.0)


def _sensor(text: str) -> Change:
    flag = choose("sensor", text, _SENSORS)
    return lambda health: replace(health, failed_sensors=health.failed_sensors | flag)


def _clears(field: str) -> Callable[[str], Change]:
    def parse(text: str) -> Change:
        if text:
            raise OuroError("it takes no value. Give its times instead, as in @5 or @5-8.")
        return lambda health: replace(health, **{field: False})  # type: ignore[arg-type]

    return parse


_KINDS: dict[str, Callable[[str], Change]] = {
    FaultKind.DROP: _sets("drop", 0, 1, "a share"),
    FaultKind.CORRUPT: _sets("corrupt", 0, 1, "a share"),
    FaultKind.DELAY: _sets("delay", 0, 2, "a time in seconds"),
    FaultKind.REVERSED: _reversed,
    FaultKind.CENTRES: _off_centre,
    FaultKind.HORN: _horn,
    FaultKind.SWAPPED: _swapped,
    FaultKind.IMU_TURNED: _turned,
    FaultKind.IMU_UPSIDE_DOWN: _upside_down,
    FaultKind.WEAK: _weak,
    FaultKind.WEAK_SERVO: _weak_servo,
    FaultKind.DEAD: _dead,
    FaultKind.SENSOR: _sensor,
    FaultKind.BATTERY: _sets("battery", 0, 9, "a voltage"),
    FaultKind.DRAIN: _sets("extra_current", 0, 6.4, "a current in amperes"),
    FaultKind.DEAD_RAIL: _clears("servo_rail"),
    FaultKind.RESTART: _clears("powered"),
    FaultKind.UNPLUG: _clears("plugged_in"),
}
EXAMPLES = (
    "drop=0.05 corrupt=0.01 delay=0.06 reversed=j3 centres=j2:10 horn=j5:-1 swapped=j2:j6 "
    "imu_turned=imu_head:90 imu_upside_down=imu_mid weak=0.5 weak_servo=j6:0.5 dead=j4 dead_rail "
    "sensor=imu_head battery=6.4 drain=3 restart@5 unplug@5-8"
)


def parse_faults(text: str) -> list[TimedFault]:
    """Read any number of faults, with spaces or commas between them."""
    words = text.lower().replace(",", " ").split()
    if len(words) > MAX_FAULTS:
        raise OuroError(f"that is {len(words)} faults. Give {MAX_FAULTS} at the most.")
    faults = []
    for word in words:
        try:
            faults.append(_parse(word))
        except OuroError as error:
            raise OuroError(f"in the fault {word!r}: {error}") from error
    return faults


def _parse(word: str) -> TimedFault:
    if not (match := _SYNTAX.fullmatch(re.sub(r"\w+", lambda m: _SYNONYMS.get(m[0], m[0]), word))):
        raise OuroError(f"write NAME[=VALUE][@START[-END]], as in: {EXAMPLES}.")
    name, value, first, last = match.groups()
    change = choose("fault", name, _KINDS)(value or "")
    if first is None and name not in _PASSING_SECONDS:
        return TimedFault(change)
    start = 0.0 if first is None else _number(first, 0, 1e6, "a time in seconds")
    if last is None:
        return TimedFault(change, start, start + _PASSING_SECONDS.get(name, math.inf))
    return TimedFault(change, start, _number(last, start, 1e6, "a time in seconds"))


def health_at(time: float, faults: list[TimedFault]) -> Health:
    health = Health()
    for fault in faults:
        if fault.start <= time < fault.end:
            health = fault.change(health)
    return health
