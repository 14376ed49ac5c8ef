"""The figures of one run, and the line that reports them."""

from typing import Any

from ouro_core.backend import Telemetry


class Tally:
    def __init__(self) -> None:
        self._current_sum = 0.0
        self._samples = 0
        self._latched = False

    def add(self, sample: Telemetry) -> None:
        self._current_sum += sample.current
        self._samples += 1
        self._latched = sample.latched

    def figures(self) -> dict[str, Any]:
        mean = self._current_sum / self._samples if self._samples else None
        return {"current_mean": mean, "latched": self._latched}


def describe_run(figures: dict[str, Any]) -> str:
    parts = []
    if "distance" in figures:
        parts.append(f"distance {figures['distance']:.2f} m")
    if figures["current_mean"] is not None:
        parts.append(f"mean current {figures['current_mean']:.2f} A")
    parts.append("latched" if figures["latched"] else "not latched")
    return f"After {figures['duration']:g} s: {', '.join(parts)}."
