"""All of a simulated robot that its engine does not hold: a record each, and a typed view."""

from typing import Annotated, Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ouro_core.backend import CURRENT, READING_SIZE, Array
from ouro_description.body import JOINT_COUNT
from ouro_sim.world import World

QUEUE_TICKS = 256  # This outlasts the longest latency.

# Each is annotated with its type and shape in one robot's record.
Number = Annotated[Array, np.float64, ()]
PerJoint = Annotated[Array, np.float64, JOINT_COUNT]
PerSensor = Annotated[Array, np.float64, CURRENT + 1]
Ticks = Annotated[NDArray[np.int64], np.int64, ()]
Flag = Annotated[NDArray[np.bool_], np.bool_, ()]


class BatchState:
    """Live views of the records, in SI units, with one row for each robot.

    The kernels get one robot's record, which has these fields and its `World.settings`.
    """

    # The build, as `Build` describes it.
    stiffness: PerJoint
    stall_torque: PerJoint
    offset: PerJoint
    deadband: Number
    slew: Number
    friction: Number
    magnet: Number
    capture: Number
    bias: PerSensor
    noise: PerSensor
    key: Annotated[NDArray[np.uint64], np.uint64, ()]
    latency_ticks: Ticks
    stall_current: Number
    # Whether a command arrives, by tick. Its angles are kept apart, so that a record stays small.
    queued: Annotated[NDArray[np.uint8], np.uint8, QUEUE_TICKS]
    # Servos and power.
    tick: Ticks
    powered: Flag
    commanded: PerJoint
    aim: PerJoint  # It slews toward the commanded angle.
    shafts: PerJoint  # Each servo stands at this angle, behind its backlash.
    torques: PerJoint
    heat: PerJoint
    creep: PerJoint
    current: Number
    supply: Number  # The rail has this share of its nominal voltage.
    charge: Number
    volts: Number
    # The latch.
    latched: Flag
    pull: Number
    capture_tick: Ticks  # From then on it may close again.
    knock_tick: Ticks
    latch_count: Number
    # Sensors.
    felt: Annotated[Array, np.float64, CURRENT]  # Perfect IMUs would read this.
    imu: Annotated[Array, np.float64, CURRENT]  # It is filtered, but has no noise yet.
    imu_blend: Number  # Each tick moves `imu` by this share.
    window_ticks: Ticks
    window_sum: Number
    metered: Number  # This is the current sensor's last average.
    reading: Annotated[Array, np.float64, READING_SIZE]
    sample_lost: Flag
    # The truth. The sums run over one call of `advance`, the peak over the episode.
    angles: PerJoint
    peak_angle: PerJoint
    load_sum: PerJoint
    current_sum: Number
    gap: Number  # The head is this far from the tail.
    lean: Number
    centre: Annotated[Array, np.float64, 3]
    height: Number  # The centre is this far above the ground that is under it.
    base: Annotated[Array, np.float64, 7]  # The tail link is at x, y, z, turned by w, x, y, z.
    clock: Number  # This is MuJoCo's own time.
    diverged: Flag

    def __init__(self, records: NDArray[Any]) -> None:
        self.records = records
        vars(self).update({name: records[name] for name in _FIELDS})


_FIELDS = get_type_hints(BatchState, include_extras=True)
RECORD = np.dtype(
    [(name, np.float64) for name in World().settings()]
    + [(name, *kind.__metadata__) for name, kind in _FIELDS.items()],
    align=True,
)
