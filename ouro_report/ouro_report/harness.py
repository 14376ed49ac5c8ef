"""What a run does to the shipped harness. Only a report that has one imports the cable solver."""

from collections.abc import Generator, MutableSequence
from contextlib import ExitStack
from functools import partial
from multiprocessing.sharedctypes import RawArray
from typing import Any

from ouro_bag.reader import Bag
from ouro_cable.robot import survey_table
from ouro_cable.robot.fitting import FittedSpan
from ouro_cable.robot.harness import Harness, Span, load_harness
from ouro_cable.robot.postures import RobotMotion, read_motion
from ouro_cable.robot.survey import Crossing, Survey, crossings_of, gathered
from ouro_common.background import in_background
from ouro_common.errors import OuroError
from ouro_description.design import Design
from ouro_report.findings import HarnessSummary


def survey_harness(bag: Bag, design: Design, cores: int, whole_range: bool) -> HarnessSummary:
    """Look up each wire's resting shape at the angles of the run, or over the `whole_range`."""
    try:
        wires = _survey(load_harness(design=design), read_motion(bag), whole_range, cores)
    except OuroError as error:
        return HarnessSummary(f"Not worked out: {error}")
    judgement, *rest = survey_table.findings(wires)
    harmed = sum(bool(each.taut or each.pinched) for each in wires.crossings)
    rows, numbers = survey_table.table(wires), survey_table.figures(wires)
    return HarnessSummary(judgement, rest[:harmed], rest[harmed:], rows, numbers)


def _survey(harness: Harness, motion: RobotMotion, whole_range: bool, cores: int) -> Survey:
    FittedSpan(*next(iter(harness.spans.items())))  # No worker then has to load the solver.
    is_taken: Any = RawArray("b", len(harness.spans))
    job = partial(_look_up, harness, motion, whole_range, is_taken)
    with ExitStack() as workers:
        others = range(min(cores, len(is_taken)) - 1)
        shares = [job(), *(workers.enter_context(in_background(job, cores)) for _ in others)]
        return gathered(motion, harness, dict(each for share in shares for each in next(share)))


def _look_up(
    harness: Harness, motion: RobotMotion, whole_range: bool, is_taken: MutableSequence[bool]
) -> Generator[list[tuple[Span, list[Crossing]]], None, None]:
    """Look up each span that no other process has taken. If two take one, no harm is done."""
    found = []
    for number, (span, name) in enumerate(harness.spans.items()):
        if not is_taken[number]:
            is_taken[number] = True
            found.append((span, crossings_of(span, name, motion, whole_range=whole_range)))
    yield found
