"""Compares policies build by build, so that the builds' own spread cancels out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ouro_policy.scoring.attempts import COMPLETED
from ouro_policy.scoring.intervals import Interval, Mean, change_of_share, mean_of, share_of

Runs = Sequence[Mapping[str, Any]]  # These are a score's `runs`.

HIGHER = "higher"
LOWER = "lower"
NOISE = "noise"
SAME = "same"
_LABELS = {"return": "Return", "distance": "Distance, m", "current": "Current, A"}
# Tables and plots leave out these metrics, which every run has.
_DETAILS = ("seconds", "latched", "load_mean", "load_worst", "crouched_distance")


@dataclass(frozen=True)
class Difference:
    """A later policy's measure less the first one's.

    Attributes:
        mean: The mean over the builds on which both were measured.
        interval: Its 95 % interval, or None with a single build.
        verdict: "higher" or "lower"; "noise" if the interval holds 0; or "same" on every build.
    """

    mean: float
    interval: Interval | None
    verdict: str


def measures(runs: Runs) -> dict[str, list[Any]]:
    """Return each measure's value on each build: the usual ones first, and then the metrics."""
    usual = {name: [run[name] for run in runs] for name in _LABELS}
    usual[COMPLETED] = [run["outcome"] == COMPLETED for run in runs]
    names = {name: None for run in runs for name in run["metrics"] if name not in usual}
    return usual | {name: [run["metrics"].get(name) for run in runs] for name in names}


def labels(names: Iterable[str]) -> dict[str, str]:
    """Pick the measures that are worth showing, each with its label."""
    known = _LABELS | {COMPLETED: "Share completed"}
    return {name: known.get(name, name) for name in names if name not in _DETAILS}


def means(runs: Runs) -> dict[str, Mean]:
    """Return each measure's mean. That of `completed` is a share."""
    found = {
        name: share_of(sum(values), len(values)) if name == COMPLETED else mean_of(values)
        for name, values in measures(runs).items()
    }
    return {name: mean for name, mean in found.items() if mean is not None}


def changes(first: Sequence[Any], later: Sequence[Any]) -> list[float]:
    """Subtract build by build, leaving out a build on which either was not measured."""
    pairs = zip(first, later, strict=True)
    return [float(b) - float(a) for a, b in pairs if a is not None and b is not None]


def difference(first: Sequence[Any], later: Sequence[Any]) -> Difference | None:
    """Compare numbers, or truths, of the same builds. Return None if no build has both."""
    steps = changes(first, later)
    are_truths = all(isinstance(value, bool) for value in (*first, *later))
    mean = change_of_share(first, later) if are_truths else mean_of(steps)
    if mean is None:
        return None
    low, high = mean.interval or (0.0, 0.0)
    verdict = SAME if not any(steps) else HIGHER if low > 0 else LOWER if high < 0 else NOISE
    return Difference(mean, mean.interval, verdict)


def differences(first: Runs, later: Runs) -> dict[str, Difference]:
    """Compare every measure of two scores of the same builds."""
    ours, theirs = measures(first), measures(later)
    found = {name: difference(ours[name], theirs[name]) for name in ours if name in theirs}
    return {name: each for name, each in found.items() if each}
