"""The robot's numbers, in SI units, from BuildRobotz's published Ouro design.

x runs from tail to head, y along the servo axes, z out of the back. A link's frame sits on its
rear joint axis, and a positive angle curls the body toward its back.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

Vector = tuple[float, float, float]

JOINT_AXIS: Vector = (0.0, -1.0, 0.0)
JOINT_RANGE = (-1.20, 1.50)
END_STOP = math.radians(90)  # The printed stop is past JOINT_RANGE, but backlash can reach it.
PITCH = 0.048  # This is the distance from one joint axis to the next.
TREAD_RADIUS = 0.009
GRAVITY = 9.81
TIPPED_LEAN = 0.7  # The robot is on its side when the mid link's y axis rises by more than this.

# The servo is an MG90S, derated for 5 V, in series with the link's printed leaf spring.
SERVO_STIFFNESS = 1.0
SERVO_STALL_TORQUE = 0.15
SERVO_TOP_SPEED = 10.0
SERVO_DAMPING = 0.012
SERVO_ARMATURE = 1.5e-4
SERVO_DRY_FRICTION = 0.006
SERVO_STALL_CURRENT = 0.75
IDLE_CURRENT = 0.08
BACKLASH = math.radians(2)
BACKLASH_DAMPING = 4e-4
BACKLASH_ARMATURE = 4e-6

FLOOR_FRICTION = 0.9
TAIL_POINT: Vector = (0.0, 0.0, 0.0)  # It is on the first link.
HEAD_POINT: Vector = (PITCH, 0.0, 0.0)  # It is on the last link.
LATCH_HALF_WIDTH = 0.03


class Softness(NamedTuple):
    """How a constraint gives way, as MuJoCo's `solref` and `solimp`. It is critically damped.

    Its impedance rises from `low` to `high` as it is violated by up to `width`.
    """

    time_constant: float = 0.02
    low: float = 0.9
    high: float = 0.95
    width: float = 0.001


CONTACT_SOFTNESS = Softness(0.004, 0.95, 0.99)
STOP_SOFTNESS = Softness(0.004, 0.98, 0.999, 0.0005)  # A joint's range and its backlash end so.
LATCH_SOFTNESS = Softness(0.006)
FRICTION_HARDNESS = 5  # A contact is this much harder along the surface: MuJoCo's `impratio`.

# The colours are ours.
COLOURS: dict[str, Vector] = {
    "link": (0.16, 0.62, 0.56),
    "head": (0.95, 0.55, 0.20),
    "tail": (0.91, 0.77, 0.35),
    "rubber": (0.13, 0.13, 0.15),
    "steel": (0.72, 0.74, 0.78),
    "battery": (0.80, 0.22, 0.22),
    "board": (0.15, 0.30, 0.62),
    "eye": (0.97, 0.97, 0.97),
}


@dataclass(frozen=True)
class Part:
    """A solid of uniform density. A cylinder lies along y."""

    name: str
    shape: Literal["box", "cylinder", "sphere"]
    centre: Vector
    half_size: Vector
    mass: float
    colour: str
    collides: bool = True


@dataclass(frozen=True)
class Link:
    name: str
    parts: tuple[Part, ...]

    @property
    def mass(self) -> float:
        return sum(part.mass for part in self.parts)


def _tread(name: str, x: float, mass: float) -> Part:
    return Part(name, "cylinder", (x, 0, 0), (TREAD_RADIUS, 0.04, TREAD_RADIUS), mass, "rubber")


def _eye(name: str, y: float) -> Part:
    # The mass is published; the place and size are assumed.
    return Part(name, "sphere", (0.04, y, 0.009), (0.004,) * 3, 0.0006, "eye", collides=False)


_TREAD = _tread("tread", PITCH, 0.003)


def _link(name: str, mass: float, *others: Part, colour: str = "link") -> Link:
    """Make a link from the published mass of its segment, which counts one tread."""
    shell = Part(
        "shell", "box", (PITCH / 2, 0, 0), (0.0185, 0.038, 0.008), mass - _TREAD.mass, colour
    )
    return Link(name, (shell, *others))


_BATTERY = Part(
    "battery", "box", (0.0224, -0.0155, 0.0235), (0.0063, 0.023, 0.0125), 0.034, "battery"
)
_ESP32 = Part("esp32", "box", (0.025, 0.008, 0.0175), (0.0141, 0.0257, 0.0045), 0.012, "board")
_POWER = Part("power", "box", (0.0292, 0, 0.015), (0.0102, 0.033, 0.006), 0.016, "board")
_HEAD_IMU = Part("imu", "box", (0.03, 0, 0.011), (0.008, 0.01, 0.003), 0.004, "board")
_TIP = Part("tip", "cylinder", HEAD_POINT, (0.0055, 0.033, 0.0055), 0.004, "steel")
_EYES = (_eye("left_eye", 0.022), _eye("right_eye", -0.022))

LINKS = (
    _link("s0", 0.036, _TREAD, _tread("rear_tread", 0.0, 0.004), colour="tail"),
    _link("s1", 0.031, _TREAD),
    _link("s2", 0.031, _TREAD),
    _link("s3", 0.033, _TREAD, _BATTERY),
    _link("s4", 0.032, _TREAD, _ESP32),
    _link("s5", 0.032, _TREAD, _POWER),
    _link("s6", 0.031, _TREAD),
    _link("s7", 0.031, _TREAD),
    _link("s8", 0.020, _TIP, _HEAD_IMU, *_EYES, colour="head"),
)


def _carrier(part: Part) -> int:
    return next(index for index, link in enumerate(LINKS) if part in link.parts)


# Every count and index follows from the table above.
LINK_NAMES = tuple(link.name for link in LINKS)
LINK_COUNT = len(LINKS)
JOINT_COUNT = LINK_COUNT - 1
JOINT_NAMES = tuple(f"j{number}" for number in range(1, LINK_COUNT))
LENGTH = LINK_COUNT * PITCH
WHEEL_RADIUS = LENGTH / math.tau + TREAD_RADIUS  # This is the rim of the closed wheel.
WHEEL_ANGLE = 2 * math.pi / LINK_COUNT  # Every corner of the closed, regular wheel has it.
MID_LINK = _carrier(_ESP32)  # It also carries the mid IMU.
HEAD_LINK = _carrier(_HEAD_IMU)

# Each IMU's frame name has the index of its link, and its position on it.
IMUS: dict[str, tuple[int, Vector]] = {
    "imu_head": (HEAD_LINK, (PITCH / 2, 0.0, 0.014)),
    "imu_mid": (MID_LINK, (PITCH / 2, 0.0, 0.016)),
}
