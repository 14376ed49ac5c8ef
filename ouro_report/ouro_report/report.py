"""All that a report says of one bag."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ouro_bag.robot.run import RecordedRun
from ouro_common.wording import listing
from ouro_core.profile import Range, RobotProfile
from ouro_core.stop_rules import CURRENT_WINDOW
from ouro_report import verdict
from ouro_report.figures import figures
from ouro_report.findings import Finding, HarnessSummary
from ouro_report.fit import diagnosis
from ouro_report.fit.comparison import Comparison
from ouro_report.fit.diagnosis import ReplayDiagnosis
from ouro_report.fit.excerpts import choose_excerpts
from ouro_report.fit.surroundings import find_blocks
from ouro_report.fit.twin import unfitted
from ouro_report.symptoms import (
    blocked,
    is_from_moving,
    is_mid_imu_in_doubt,
    said_blocks,
    stops,
    symptoms,
)

_STALE_COST_RATIO = 0.87  # A profile is stale if leaving it out lowers the misfit to this share.
_BLOCK_EXCERPTS = 30
_BLOCK_GAP_SECONDS = 1.0
_MID_IMU_DOUBT = (
    "Only the mid IMU says so. If the robot lay on its belly, that IMU is mounted upside down: run "
    "`ouro calibrate --auto`. If not,"
)


@dataclass(frozen=True)
class Report:
    bag: Path
    run: RecordedRun
    diagnosis: ReplayDiagnosis | None
    survey_harness: Callable[[], HarnessSummary]  # It is asked last, since it ends last.
    warnings: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.bag.resolve().name

    @property
    def summary(self) -> str:
        """A line that says how long the run was, of which robot, and what it did."""
        run, robot = self.run, self.run.robot
        parts = [f"{run.duration:.1f} s"]
        if behaviors := dict.fromkeys(name for _, name in run.behaviors if name != "none"):
            parts.append(f"of {listing(behaviors)}")
        if run.names_its_robot:
            number = "" if robot.robot_id is None else f" {robot.robot_id}"
            parts.append(f"on {robot.kind} robot{number}" if number else f"on a {robot.kind} robot")
        if run.namespace:
            parts.append(f"in the namespace {run.namespace}")
        return " ".join(parts)

    @cached_property
    def harness(self) -> HarnessSummary:
        return self.survey_harness()

    @cached_property
    def figures(self) -> dict[str, Any]:
        return figures(self.run)

    @cached_property
    def findings(self) -> list[Finding]:
        """What stopped the robot, then what it showed, then what the simulator suggests."""
        found = [self._explained(each) for each in symptoms(self.run, self.figures)]
        told = {each.kind for each in found}
        if "packet_loss" in told:  # Servos that miss commands pass for late, slow or weak ones.
            told |= {*diagnosis.KINDS_OF_DEGREE}
        inferred = verdict.findings(self.diagnosis, self.run.has_profile) if self.diagnosis else []
        blocks = [blocked(self.run, *span) for span in self.blocks]
        return found + [each for each in inferred if each.kind not in told] + blocks

    @cached_property
    def blocks(self) -> list[Range]:
        """When it was blocked, by its own word or by the replays. Near times are joined."""
        spans: list[Range] = []
        replayed = self.diagnosis.blocks if self.diagnosis else ()
        for start, end in sorted([*said_blocks(self.run), *replayed]):
            if spans and start <= spans[-1][1] + _BLOCK_GAP_SECONDS:
                start, end = spans[-1][0], max(spans.pop()[1], end)
            spans.append((start, end))
        return spans

    @property
    def lead(self) -> Finding:
        return self.findings[0] if self.findings else verdict.all_clear(self.diagnosis, self.run)

    def as_json(self) -> dict[str, Any]:
        return self.figures | {
            "headline": self.lead.title,
            "findings": [finding.as_json() for finding in self.findings],
            "blocked": [{"start": start, "end": end} for start, end in self.blocks],
            "diagnosis": self.diagnosis and verdict.as_json(self.diagnosis, self.run.lateness),
            "harness": self.harness.figures,
        }

    def _explained(self, finding: Finding) -> Finding:
        if is_mid_imu_in_doubt(finding, self.run):
            return replace(finding, advice=f"{_MID_IMU_DOUBT} {finding.advice.lower()}")
        if not is_from_moving(finding, self.run):
            return finding
        if any(start <= (finding.time or 0) <= end + CURRENT_WINDOW for start, end in self.blocks):
            return replace(finding, advice=f"It was blocked just before. {finding.advice}".strip())
        return replace(finding, advice=verdict.advice_for_stop(self.diagnosis, finding.advice))


def comparable(run: RecordedRun, between: Range) -> Range:
    """Leave out the lead-up to a stop, if enough remains, since no suspect has a jam or a fall."""
    since, until = between
    ends = [stop.time - CURRENT_WINDOW for stop in stops(run) if stop.time]
    if ends and run.applied and run.applied.times[-1] < ends[0] + CURRENT_WINDOW + 1.0:
        is_enough = ends[0] - max(since, run.applied.times[0]) > CURRENT_WINDOW
        return since, min(until, ends[0]) if is_enough else until
    return between


def examine(
    run: RecordedRun,
    comparison: Comparison,
    profile: RobotProfile,
    between: Range,
    on_progress: Callable[[float], None],
) -> ReplayDiagnosis | None:
    """Search for the run's faults in the simulator. Return None if none of it can be replayed."""
    excerpts, wider = (
        choose_excerpts(run, count, diagnosis.EXCERPT_SECONDS, *comparable(run, between))
        for count in (diagnosis.EXCERPTS, diagnosis.WIDER_EXCERPTS)
    )
    if not excerpts:
        return None
    found = diagnosis.diagnose(comparison, excerpts, wider, profile.ranges(), on_progress)
    if unfitted(profile) == profile or (found.is_trusted and not found.fit.guess.faults):
        return found
    # A robot that was mended or recalibrated since its profile was made must not be blamed for it.
    afresh = diagnosis.diagnose(comparison, excerpts, wider, unfitted(profile).ranges())
    has_fewer_faults = len(afresh.fit.guess.faults) < len(found.fit.guess.faults)
    is_stale = afresh.cost < found.cost * (1.0 if has_fewer_faults else _STALE_COST_RATIO)
    return replace(afresh, is_profile_stale=True) if is_stale else found


def with_blocks(
    found: ReplayDiagnosis, run: RecordedRun, comparison: Comparison, between: Range
) -> ReplayDiagnosis:
    excerpts = choose_excerpts(run, _BLOCK_EXCERPTS, diagnosis.EXCERPT_SECONDS, *between)
    ranges = unfitted(run.robot.profile).ranges()
    return replace(found, blocks=find_blocks(comparison, found.fit.guess, ranges, excerpts))


def key_figures(figures: dict[str, Any]) -> list[tuple[str, str]]:
    """Return those of the headline figures that are known, each with its label."""
    errors = sum(fault["level"] == "error" for fault in figures["faults"])
    has_statuses = "/diagnostics" not in figures["missing_topics"]
    latch_events = None if figures["latched"] is None else len(figures["latch_events"])
    is_estimate = figures["true_distance"] != figures["distance"]
    rows = [
        ("Distance, estimated" if is_estimate else "Distance", figures["distance"], "{:z.2f} m"),
        ("Distance, true", figures["true_distance"] if is_estimate else None, "{:z.2f} m"),
        ("Current, mean", figures["current_mean"], "{:.2f} A"),
        ("Current, while driven", figures["current_driven"], "{:.2f} A"),
        (f"Current, worst {CURRENT_WINDOW:g} s", figures["current_peak"], "{:.2f} A"),
        ("Servo load, of stall", figures["load_mean"], "{:.0%}"),
        ("Battery, lowest", figures["battery_min"], "{:.2f} V"),
        ("Latch events", latch_events, "{}"),
        ("Telemetry lost", figures["link"]["loss"], "{:.1%}"),
        ("Errors it reported", errors if has_statuses else None, "{}"),
    ]
    return [(label, form.format(value)) for label, value, form in rows if value is not None]
