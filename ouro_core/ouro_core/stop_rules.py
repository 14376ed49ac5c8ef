"""The conditions under which the servos must stop, each with its reason in plain words."""

import math
from collections import deque
from dataclasses import dataclass

from ouro_common.errors import OuroError
from ouro_core.backend import LOW_BATTERY_VOLTS, NO_PACK_VOLTS, Status, Telemetry
from ouro_core.options import HEAT_BUDGET
from ouro_description.battery import ChargeGauge
from ouro_description.body import IDLE_CURRENT
from ouro_description.design import PUBLISHED, Design

STALE_SECONDS = 0.2
CURRENT_LIMIT = 3.1  # These amperes are for the published servos.
CURRENT_WINDOW = 2.0
_SUPPLY_LIMIT = 5.0  # These amperes are assumed safe for a regulator that shuts down near 6.5.
# Nothing measures heat, so this time constant is an assumption.
_COOLING_SECONDS = 600.0
WARNING_HEAT_SHARE = 0.75
_RESTED_HEAT_SHARE = 0.5
_FULL_REST_SECONDS = -_COOLING_SECONDS * math.log(_RESTED_HEAT_SHARE)
# Each warning begins under its share of the charge, and lasts until the pack has clearly more.
_BATTERY_WARNINGS = (
    (0.1, "the battery is nearly flat. Stop now, pull its XT30 plug, and charge it"),
    (0.2, "the battery is running low: a fifth is left, or about three minutes of rolling"),
)
_BATTERY_HYSTERESIS = 0.3
_LOW_RAIL_SECONDS = 0.3  # A shorter dip is a surge of current.

UNPLUG = (
    "When you have finished, unplug the battery: pull the XT30 plug on top of the pack. The robot "
    "has no power switch, and drains a pack that is left in until it is ruined."
)
_LOW_BATTERY = (
    "the battery is low. Pull its XT30 plug now, or the pack is ruined within the hour. Then "
    "charge it"
)
_LOW_RAIL = (
    "the servo rail is under 4.5 V. Its regulator may have latched off: unplug the battery for "
    "10 s, and plug it in again. If that does not help, check the regulator's wires"
)
STATUS_REASONS = {
    Status.LOW_BATTERY: _LOW_BATTERY,
    Status.MID_IMU_FAULT: "the mid IMU does not answer. Check its wires",
    Status.HEAD_IMU_FAULT: "the head IMU does not answer. Check its wires",
    Status.CURRENT_SENSOR_FAULT: "the current sensor does not answer. Check its wires",
}


def current_limit(design: Design) -> float:
    """Scale the limit with the servos' stall current, as far as the regulator can give that."""
    share = design.servo_stall_current / PUBLISHED.servo_stall_current
    return min(CURRENT_LIMIT * share, _SUPPLY_LIMIT)


def current_scale(design: Design) -> float:
    """Return the factor on the current that behaviors see, so that any limit reads alike."""
    return CURRENT_LIMIT / current_limit(design)


@dataclass(frozen=True)
class Stop:
    rule: str
    reason: str


@dataclass(frozen=True)
class Reserves:
    """How long a robot can go on. As text, it is one line for its owner.

    Attributes:
        heat_share: How much of the heat budget is spent.
        seconds_left: Of hard work, until all of it is; 0 while the servos rest.
        rest_seconds: Until they may work again; 0 unless they rest.
        battery_share: The pack's estimated charge; None on a bench supply, or if it is unheard.
    """

    heat_share: float
    seconds_left: float
    rest_seconds: float
    battery_share: float | None = None

    @property
    def work(self) -> str:
        """The work that is left and the rest to come, in words."""
        if self.rest_seconds:
            return f"it must rest for {math.ceil(self.rest_seconds / 60)} min"
        rest = f"{_FULL_REST_SECONDS / 60:.0f} min of rest"
        return f"{self.seconds_left:.0f} s of hard work left, then {rest}"

    def __str__(self) -> str:
        battery = "" if self.battery_share is None else f" Battery: about {self.battery_share:.0%}."
        return f"Servos: {self.work}.{battery}"


class StopRules:
    """Watches one robot's telemetry, on the backend's clock."""

    def __init__(self, heat_budget: float = HEAT_BUDGET, design: Design = PUBLISHED) -> None:
        if not heat_budget > 0:
            raise OuroError(f"the heat budget is {heat_budget}. Give seconds above zero.")
        self.heat_budget, self.design = heat_budget, design
        self.current_limit = current_limit(design)
        self.newest: Telemetry | None = None
        self.heat = 0.0  # It is a share of where a stalled servo's would level off.
        self.resting = False  # It rests from a spent budget until it is cool enough.
        self._rail_low_since = math.inf
        self._restarted = False
        self._charges: deque[tuple[float, float]] = deque()
        self._window_charge = 0.0
        self._gauge = ChargeGauge()
        self._lowest_share = 1.0

    @property
    def mean_current(self) -> float:
        return self._window_charge / CURRENT_WINDOW

    @property
    def heat_share(self) -> float:
        return self.heat / warming(self.heat_budget)

    @property
    def seconds_left(self) -> float:
        """Return the seconds of full work until the budget is spent, or 0 while resting."""
        if self.resting:
            return 0.0
        return max(self.heat_budget + _COOLING_SECONDS * math.log(max(1 - self.heat, 1e-9)), 0.0)

    @property
    def rest_seconds(self) -> float:
        """Return the seconds until the servos may work again, or 0 unless resting."""
        if not self.resting:
            return 0.0
        return _COOLING_SECONDS * math.log(self.heat_share / _RESTED_HEAT_SHARE)

    @property
    def battery_share(self) -> float | None:
        """Return the pack's estimated charge, or None if there is no pack."""
        # After its cut-off the robot will not move, however far the pack has recovered at rest.
        is_cut_off = self.newest and Status.LOW_BATTERY in self.newest.status
        return 0.0 if is_cut_off else self._gauge.share

    @property
    def reserves(self) -> Reserves:
        return Reserves(self.heat_share, self.seconds_left, self.rest_seconds, self.battery_share)

    def cooling_seconds(self, work_seconds: float) -> float:
        """Return how long the servos must lie limp until they have that much hard work left."""
        allowed = warming(self.heat_budget - work_seconds)
        cooling = _COOLING_SECONDS * math.log(max(self.heat / allowed, 1.0))
        return max(cooling, self.rest_seconds)

    def observe(self, sample: Telemetry) -> None:
        if not math.isfinite(sample.time):
            return  # The sample is as good as lost.
        elapsed = max(sample.time - self.newest.time, 0.0) if self.newest else 0.0
        self.newest = sample
        self._restarted |= sample.restarted
        is_low = sample.status & Status.LOW_SERVO_RAIL
        self._rail_low_since = min(self._rail_low_since, sample.time) if is_low else math.inf
        # Through a longer silence the servos were limp, so it only cools them.
        driven = min(elapsed, STALE_SECONDS)
        # A sensor that is wired backward reads negative. A NaN would stay in the sums for good.
        current = abs(sample.current) if math.isfinite(sample.current) else self.current_limit
        self._charges.append((sample.time, current * driven))
        self._window_charge += current * driven
        while self._charges[0][0] <= sample.time - CURRENT_WINDOW:
            self._window_charge -= self._charges.popleft()[1]
        self.cool(elapsed)
        self.heat += _worst_load(current, self.design) ** 2 * warming(driven)
        self.resting |= self.heat_share > 1.0
        self._gauge_battery(sample, current)

    def cool(self, seconds: float) -> None:
        self.heat *= math.exp(-seconds / _COOLING_SECONDS)
        self.resting &= self.heat_share > _RESTED_HEAT_SHARE

    def acknowledge_restart(self) -> None:
        self._restarted = False

    def stop(self, now: float) -> Stop | None:
        obstacle = self.obstacle(now)
        if self._restarted and not (obstacle and obstacle.rule == "stale"):
            return Stop("restart", "the robot restarted, most likely a brown-out. Check its power")
        return obstacle

    def obstacle(self, now: float) -> Stop | None:
        """Find a stop condition other than a restart, which arming acknowledges."""
        if self.newest is None or now - self.newest.time > STALE_SECONDS:
            return Stop(
                "stale",
                f"no telemetry for over {STALE_SECONDS} s. Check the robot's power and the dongle",
            )
        for flag, reason in STATUS_REASONS.items():
            if flag in self.newest.status:
                return Stop(str(flag.name).lower(), reason)
        if self.newest.time - self._rail_low_since >= _LOW_RAIL_SECONDS:
            is_flat = NO_PACK_VOLTS <= self.newest.battery < LOW_BATTERY_VOLTS
            return Stop("low_servo_rail", _LOW_BATTERY if is_flat else _LOW_RAIL)
        if not math.isfinite(self.newest.current):
            return Stop("not_a_number", "the current is not a number. Check what measures it")
        if self.mean_current > self.current_limit:
            return Stop(
                "current",
                f"the servos drew over {self.current_limit:.1f} A for {CURRENT_WINDOW:g} s. "
                "Free whatever blocks them, or lower the gain",
            )
        if self.resting:
            minutes = self.rest_seconds / 60
            return Stop(
                "heat",
                f"the heat budget is spent. Let the servos cool for {math.ceil(minutes)} min",
            )
        return None

    def warning(self) -> str | None:
        if self.heat_share > WARNING_HEAT_SHARE and not self.resting:
            return "the servos are getting warm, and will soon need a rest"
        return None

    def battery_warning(self) -> str | None:
        if not self._gauge.is_settled or (self.newest and Status.LOW_BATTERY in self.newest.status):
            return None
        return next((text for share, text in _BATTERY_WARNINGS if self._lowest_share < share), None)

    def _gauge_battery(self, sample: Telemetry, current: float) -> None:
        if sample.restarted or sample.battery < NO_PACK_VOLTS:
            self._gauge.reset()
            self._lowest_share = 1.0
        if NO_PACK_VOLTS <= sample.battery < math.inf:
            self._gauge.observe(sample.time, sample.battery, current)
        if self._gauge.is_settled and (share := self._gauge.share) is not None:
            self._lowest_share = max(min(self._lowest_share, share), share - _BATTERY_HYSTERESIS)


def _worst_load(current: float, design: Design) -> float:
    """Return the share of stall that one servo may be at, if it draws all of the current."""
    return min(max(current - IDLE_CURRENT, 0.0) / design.servo_stall_current, 1.0)


def warming(seconds: float) -> float:
    """Return the heat of that long at stall, from cold, as a share of where it levels off."""
    return -math.expm1(-seconds / _COOLING_SECONDS)
