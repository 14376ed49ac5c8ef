"""A reward as a sum of named terms."""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_policy.tasks.step import Step

Measure = Callable[[Step], NDArray[Any]]  # It gives one number for each robot.
Reward = Measure | Mapping[str, Measure]


class Terms(dict[str, Measure]):
    """A reward's terms by name. Calling it gives their sum."""

    @classmethod
    def of(cls, reward: Reward) -> "Terms":
        """Return any reward as terms. A single function is the one term `reward`."""
        if isinstance(reward, Terms):
            return reward
        return cls(reward) if isinstance(reward, Mapping) else cls(reward=reward)

    def __call__(self, step: Step) -> Array:
        return total(self.each(step))

    def each(self, step: Step) -> dict[str, Array]:
        return {name: term(step) for name, term in self.items()}


def total(terms: Mapping[str, Array]) -> Array:
    first, *others = terms.values()
    return sum(others, 1.0 * first)


def constant(value: float) -> Measure:
    """Make a term that pays for staying alive, so that failing early is no way to save."""
    return lambda step: value + 0.0 * step.current
