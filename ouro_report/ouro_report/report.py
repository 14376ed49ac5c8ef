"""All that a report says of one bag."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ouro_bag.reader import Bag
from ouro_bag.robot.run import RecordedRun
from ouro_common.errors import OuroError
from ouro_core.profile import BuildRanges, Range
from ouro_core.stop_rules import CURRENT_WINDOW
from ouro_report import verdict
from ouro_report.figures import figures
from ouro_report.findings import Finding
from ouro_report.fit.comparison import Comparison
from ouro_report.fit.diagnosis import EXCERPT_SECONDS, EXCERPTS, WIDER_EXCERPTS, Diagnosis, diagnose
from ouro_report.fit.excerpts import choose_excerpts
from ouro_report.symptoms import stops, symptoms


@dataclass(frozen=True)
class HarnessSummary:
    sentences: list[str]
    rows: list[list[str]] = field(default_factory=list)  # the heads first
    figures: dict[str, Any] | None = None


@dataclass(frozen=True)
class Report:
    name: str
    run: RecordedRun
    diagnosis: Diagnosis | None
    harness: HarnessSummary

    @cached_property
    def figures(self) -> dict[str, Any]:
        return figures(self.run)

    @cached_property
    def findings(self) -> list[Finding]:
        """What stopped the robot, then what it showed, then what the simulator suggests."""
        found = symptoms(self.run, self.figures)
        inferred = verdict.findings(self.diagnosis) if self.diagnosis else []
        told = {each.kind for each in found}
        if "packet_loss" in told:  # A lost command acts as a late one.
            told.add("delay")
        return found + [each for each in inferred if each.kind not in told]

    @property
    def lead(self) -> Finding:
        return self.findings[0] if self.findings else verdict.all_clear(self.diagnosis, self.run)

    def as_json(self) -> dict[str, Any]:
        return self.figures | {
            "headline": self.lead.title,
            "findings": [finding.as_json() for finding in self.findings],
            "diagnosis": self.diagnosis and verdict.as_json(self.diagnosis, self.run.lateness),
            "harness": self.harness.figures,
        }


def comparable(run: RecordedRun, between: Range) -> Range:
    """Without the lead-up to a stop, if enough is left: a jam or a fall is in no suspect."""
    since, until = between
    ends = [stop.time - CURRENT_WINDOW for stop in stops(run) if stop.time]
    if ends and run.applied and run.applied.times[-1] < ends[0] + CURRENT_WINDOW + 1.0:
        is_enough = ends[0] - max(since, run.applied.times[0]) > CURRENT_WINDOW
        return since, min(until, ends[0]) if is_enough else until
    return between


def examine(
    run: RecordedRun,
    comparison: Comparison,
    ranges: BuildRanges,
    between: Range,
    on_progress: Callable[[float], None],
) -> Diagnosis | None:
    excerpts, wider = (
        choose_excerpts(run, most, EXCERPT_SECONDS, *comparable(run, between))
        for most in (EXCERPTS, WIDER_EXCERPTS)
    )
    return diagnose(comparison, excerpts, wider, ranges, on_progress) if excerpts else None


def survey_harness(bag: Bag) -> HarnessSummary:
    from ouro_cable.robot.harness import load_harness
    from ouro_cable.robot.postures import read_motion
    from ouro_cable.robot.survey import survey
    from ouro_cable.robot.survey_table import figures as wire_figures
    from ouro_cable.robot.survey_table import findings, table

    try:
        wires = survey(read_motion(bag), load_harness(), quick=True)
    except OuroError as error:
        return HarnessSummary([f"Not worked out: {error}"])
    return HarnessSummary(findings(wires), table(wires), wire_figures(wires))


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
