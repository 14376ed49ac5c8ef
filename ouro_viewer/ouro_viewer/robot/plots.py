"""Strip charts of the last few seconds of a robot's sensors."""

from collections import deque

import numpy as np
import viser
from viser import uplot

WINDOW_SECONDS = 6.0
_TEAL, _ORANGE, _RED = "#299e8f", "#f28c33", "#cc3838"
_AXIS: uplot.Axis = {"font": "10px sans-serif", "gap": 2, "ticks": {"show": False}}


class Chart:
    """Its range is `least_range`, widened as far as the values need."""

    def __init__(
        self,
        gui: viser.GuiApi,
        title: str,
        least_range: tuple[float, float],
        lines: dict[str, str],
        seconds: float = WINDOW_SECONDS,
    ) -> None:
        self._seconds, self._least_range = seconds, least_range
        self._rows: deque[tuple[float, ...]] = deque(maxlen=2000)
        self._range, self._changed = least_range, False
        keys = "".join(f' <span style="color:{c}">■ {name}</span>' for name, c in lines.items())
        gui.add_html(
            f'<div style="font-size:.75em;margin:0 .9em"><b>{title}</b>'
            f'<span style="float:right">{keys if len(lines) > 1 else ""}</span></div>'
        )
        series: list[uplot.Series] = [
            {"label": name, "stroke": colour, "width": 1.3, "points": {"show": False}}
            for name, colour in lines.items()
        ]
        self._plot = gui.add_uplot(
            tuple(np.zeros((len(lines) + 1, 1))),
            ({}, *series),
            scales=self._scales(least_range),
            axes=(_AXIS | {"size": 18}, _AXIS | {"size": 28, "space": 22}),
            legend={"show": False},
            cursor={"show": False},
            padding=(6, 6, 0, 0),
            height=110,
        )

    def add(self, time: float, *values: float) -> None:
        if self._rows and time < self._rows[-1][0]:  # a seek, or another run
            self._rows.clear()
        self._rows.append((time, *values))
        while self._rows[0][0] < time - self._seconds:
            self._rows.popleft()
        self._changed = True

    def draw(self) -> None:
        if not self._changed:
            return
        self._changed = False
        times, *columns = np.array(self._rows).T
        values = np.nan_to_num(columns, posinf=0.0, neginf=0.0)
        low, high = self._least_range
        widened = min(low, np.floor(values.min())), max(high, np.ceil(values.max()))
        if widened != self._range:  # new scales make the browser build the plot anew
            self._range, self._plot.scales = widened, self._scales(widened)
        self._plot.data = (times - times[-1], *values)

    def _scales(self, y_range: tuple[float, float]) -> dict[str, uplot.Scale]:
        return {
            "x": {"time": False, "auto": False, "range": (-self._seconds, 0.0)},
            "y": {"auto": False, "range": (float(y_range[0]), float(y_range[1]))},
        }


class RobotPlots:
    def __init__(self, gui: viser.GuiApi) -> None:
        panel = gui.add_panel()
        with panel.add_tab("Sensors", viser.Icon.CHART_LINE):
            self.current = Chart(gui, "Servo current, A", (0, 4), {"rail": _RED})
            self.gyros = Chart(gui, "Pitch rate, rad/s", (-18, 18), {"head": _ORANGE, "mid": _TEAL})
            self.battery = Chart(gui, "Battery, V", (6, 8.6), {"pack": _TEAL}, seconds=60.0)
        panel.float(x=15, y=-15, width=280)

    def draw(self) -> None:
        for chart in (self.current, self.gyros, self.battery):
            chart.draw()
