"""The one vocabulary of faults: the emulator causes them, and the other tools find them."""

import enum
from dataclasses import dataclass

from ouro_description.body import JOINT_NAMES


class FaultKind(enum.StrEnum):
    """What can be wrong with a robot. Each value is its name in JSON and for the emulator."""

    REVERSED = "reversed"
    SWAPPED = "swapped"
    HORN = "horn"
    CENTRES = "centres"
    IMU_TURNED = "imu_turned"
    IMU_UPSIDE_DOWN = "imu_upside_down"
    DEAD = "dead"
    WEAK_SERVO = "weak_servo"
    WEAK = "weak"
    SLOW = "slow"
    DRAIN = "drain"
    DEAD_RAIL = "dead_rail"
    BATTERY = "battery"
    SENSOR = "sensor"
    RESTART = "restart"
    DELAY = "delay"
    DROP = "drop"
    CORRUPT = "corrupt"
    UNPLUG = "unplug"
    UNCLEAR = "unclear"


_PHRASES = {
    FaultKind.REVERSED: "a reversed servo at {joints}",
    FaultKind.SWAPPED: "swapped channels at {joints}",
    FaultKind.HORN: "a wrong centre at {joints}",
    FaultKind.CENTRES: "centres that are off at {joints}",
    FaultKind.IMU_TURNED: "the {imu} IMU turned by {amount}°",
    FaultKind.IMU_UPSIDE_DOWN: "the {imu} IMU upside down",
    FaultKind.DEAD: "a dead servo at {joints}",
    FaultKind.WEAK_SERVO: "a weak servo at {joints}",
    FaultKind.WEAK: "weaker servos",
    FaultKind.SLOW: "slower servos",
    FaultKind.DRAIN: "current that no motion explains",
    FaultKind.DEAD_RAIL: "a dead servo rail",
    FaultKind.BATTERY: "a low battery",
    FaultKind.SENSOR: "a failed sensor",
    FaultKind.RESTART: "a restart of the robot",
    FaultKind.DELAY: "more delay",
    FaultKind.DROP: "lost packets",
    FaultKind.CORRUPT: "damaged frames",
    FaultKind.UNPLUG: "an unplugged dongle",
    FaultKind.UNCLEAR: "something that no known fault explains",
}


@dataclass(frozen=True)
class Fault:
    """One mistake or breakage. Its `str` is a noun phrase, such as "a dead servo at j5".

    Attributes:
        joints: The joints at fault, counted from 0.
        imu: The frame of the IMU at fault, "imu_head" or "imu_mid".
        amount: A horn's teeth, an IMU's turn about z in degrees, or the degree of another fault.
    """

    kind: FaultKind
    joints: tuple[int, ...] = ()
    imu: str = ""
    amount: int = 0

    def __str__(self) -> str:
        return _PHRASES[self.kind].format(
            joints=" and ".join(JOINT_NAMES[joint] for joint in self.joints),
            imu=self.imu.removeprefix("imu_"),
            amount=self.amount,
        )
