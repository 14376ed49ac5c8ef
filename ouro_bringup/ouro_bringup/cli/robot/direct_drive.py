"""A behavior on a backend, under the safety rules, with no ROS in between."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ouro_core.backend import Telemetry
from ouro_core.supervisor import State, Supervisor
from ouro_core.tally import Tally
from ouro_policy.behaviors import Stopped
from ouro_policy.pilot import Pilot

_CONTROLLER = "ouro run"


@dataclass(frozen=True)
class Ending:
    reason: str
    succeeded: bool
    figures: dict[str, Any]


def drive(
    supervisor: Supervisor,
    pilot: Pilot,
    seconds: float,
    stopping: threading.Event,
    watch: Callable[[list[Telemetry]], None],
    warn: Callable[[str], None],
) -> Ending:
    """Arms, and runs until the time is up or something ends it. Leaves the servos limp.

    `watch` is called after each telemetry period, once any command has been sent.
    """
    backend, tally = supervisor.backend, Tally()
    supervisor.enable_when_heard()
    began, warned = backend.now(), None
    ends_at = began + seconds - 1e-9 if seconds else math.inf

    def end(reason: str, succeeded: bool = True) -> Ending:
        figures = {"duration": round(backend.now() - began, 2), **tally.figures()}
        return Ending(reason, succeeded, figures | {"state": supervisor.state.value})

    try:
        while backend.now() < ends_at and not stopping.is_set():
            samples = supervisor.poll()
            if samples and (angles := pilot.step(samples[-1])) is not None:
                supervisor.command(_CONTROLLER, angles, samples[-1].time)
            for sample in samples:
                tally.add(sample)
            watch(samples)
            if supervisor.state is State.FAULT:
                return end(supervisor.reason, succeeded=False)
            if (warning := supervisor.rules.warning()) and warning != warned:
                warn(f"Take care: {(warned := warning)}.")
        return end("interrupted" if stopping.is_set() else "the time is up")
    except Stopped as stop:
        return end(str(stop), stop.succeeded)
    finally:
        supervisor.disable()
