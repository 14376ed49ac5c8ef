"""All that a report says of one bag."""

from dataclasses import dataclass, field
from typing import Any

from ouro_bag.reader import Bag
from ouro_bag.robot.run import RecordedRun
from ouro_common.errors import InputError
from ouro_report import verdict
from ouro_report.fit.diagnosis import Diagnosis


@dataclass(frozen=True)
class HarnessSummary:
    sentences: list[str]
    rows: list[list[str]] = field(default_factory=list)  # the heads first
    figures: dict[str, Any] | None = None


@dataclass(frozen=True)
class Findings:
    name: str
    run: RecordedRun
    figures: dict[str, Any]
    diagnosis: Diagnosis | None
    harness: HarnessSummary

    def as_json(self) -> dict[str, Any]:
        return self.figures | {
            "diagnosis": self.diagnosis and verdict.as_json(self.diagnosis),
            "harness": self.harness.figures,
        }


def survey_harness(bag: Bag) -> HarnessSummary:
    from ouro_cable.robot.harness import load_harness
    from ouro_cable.robot.postures import read_motion
    from ouro_cable.robot.survey import survey
    from ouro_cable.robot.survey_table import figures, findings, table

    try:
        wires = survey(read_motion(bag), load_harness(), quick=True)
    except InputError as error:
        return HarnessSummary([f"Not worked out: {error}"])
    return HarnessSummary(findings(wires), table(wires), figures(wires))


def key_figures(figures: dict[str, Any]) -> list[tuple[str, str]]:
    """Those of the headline figures that are known, each with its label."""
    errors = sum(fault["level"] == "error" for fault in figures["faults"])
    is_estimate = figures["true_distance"] != figures["distance"]
    rows = [
        ("Distance, estimated" if is_estimate else "Distance", figures["distance"], "{:z.2f} m"),
        ("Distance, true", figures["true_distance"] if is_estimate else None, "{:z.2f} m"),
        ("Current, mean", figures["current_mean"], "{:.2f} A"),
        ("Current, while driven", figures["current_driven"], "{:.2f} A"),
        ("Current, worst 2 s", figures["current_peak"], "{:.2f} A"),
        ("Servo load, of stall", figures["load_mean"], "{:.0%}"),
        ("Battery, lowest", figures["battery_min"], "{:.2f} V"),
        (
            "Latch events",
            None if figures["latched"] is None else len(figures["latch_events"]),
            "{}",
        ),
        ("Telemetry lost", figures["link"]["loss"], "{:.1%}"),
        ("Errors", None if "/diagnostics" in figures["missing_topics"] else errors, "{}"),
    ]
    return [(label, form.format(value)) for label, value, form in rows if value is not None]
