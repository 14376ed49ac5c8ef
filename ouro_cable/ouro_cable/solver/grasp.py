"""Keep the solver's table of held joints in step with a cable's holders and their signals."""

import numpy as np

from ouro_cable.results.track import Event
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.layout import Layout
from ouro_cable.solver.stepper import Stepper
from ouro_common import poses, rotations
from ouro_common.arrays import Indices


class Grasp:
    """The table has a row for each node of each holder, in the order of `cable.holders`."""

    def __init__(
        self, cable: Cable, layout: Layout, stepper: Stepper, frames: list[str | None]
    ) -> None:
        self._holders, self._nodes, self._stepper = cable.holders, layout.holder_nodes, stepper
        self._arc_lengths = layout.arc_lengths
        self._closed: list[int] = []  # It lists grippers in the order that they closed.
        ends = np.cumsum([len(nodes) for nodes in self._nodes], dtype=int)
        self.rows = [
            stepper.rod.holds[end - len(nodes) : end]
            for end, nodes in zip(ends, self._nodes, strict=True)
        ]
        for holder, nodes, rows in zip(self._holders, self._nodes, self.rows, strict=True):
            rows["joint"], rows["frame"] = nodes, frames.index(holder.frame)
            rows["leads"][0] = True
            if holder.rail:
                rows["rail"], rows["travel"] = holder.rail.axis, holder.rail.travel_m

    def hold_as_laid(self) -> None:
        for index, holder in enumerate(self._holders):
            if holder.signal is None:
                self._engage(index)

    def hold_rolls(self) -> None:
        """Make anchors with `roll` keep the cable turned as it is now."""
        for holder, rows in zip(self._holders, self.rows, strict=True):
            if holder.roll:
                spans = rows[:-1]
                sides = rotations.rotate(
                    self._stepper.rod.carriers["rotation"][spans["joint"]], np.eye(3)[1]
                )
                spans["side"] = rotations.rotate(
                    poses.invert(self._stepper.poses[spans["frame"]])[:, 3:], sides
                )
                spans["holds_roll"] = True

    def switch(self, signal: str, on: bool, time_s: float) -> list[Event]:
        """Close or open the grippers of a signal. Of two on one point, the later to close leads."""
        events = []
        for index, holder in enumerate(self._holders):
            if holder.signal != signal or on == (index in self._closed):
                continue
            self._closed = [*self._closed, index] if on else [i for i in self._closed if i != index]
            (node,) = self._nodes[index]
            sharing = [other for other in self._closed if self._nodes[other][0] == node]
            for other in (*sharing, index):
                self.rows[other]["engaged"] = False
            self._stepper.rod.points["held"][self._points(index)] = False
            if sharing:
                self._engage(sharing[-1])
            place = (
                node,
                float(self._arc_lengths[node]),
                tuple(self.rows[index]["local"][0].tolist()),
            )
            events.append(Event("grasp" if on else "release", time_s, time_s, holder.name, *place))
        return events

    def _engage(self, index: int) -> None:
        """Take hold of the cable wherever it is, so that nothing jumps."""
        rows, points = self.rows[index], self._stepper.rod.points
        into_frame = poses.invert(self._stepper.poses[rows["frame"][0]])
        rows["local"] = poses.to_world(into_frame, points["x"][self._points(index)])
        rows["engaged"] = True
        points["held"][self._points(index)] = not self._holders[index].rail

    def _points(self, index: int) -> Indices:
        return self._stepper.rod.joints["point"][self.rows[index]["joint"]]
