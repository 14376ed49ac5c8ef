"""Strip charts of the last few seconds of a robot's sensors."""

import math
from collections import deque
from typing import Any

import numpy as np
import viser
from viser import uplot

from ouro_core.ros import topics
from ouro_core.ros.topics import Topic

WINDOW_SECONDS = 6.0
# Each topic, and the seconds of it that are shown.
PLOTTED = dict.fromkeys((topics.CURRENT, topics.IMU_HEAD, topics.IMU_MID), WINDOW_SECONDS)
PLOTTED[topics.BATTERY] = 60.0
_PANEL_WIDTH = 240  # pixels
_TEAL = "#299e8f"
_ORANGE = "#f28c33"
_RED = "#cc3838"
_AXIS: uplot.Axis = {"font": "10px sans-serif", "gap": 2, "ticks": {"show": False}}


class StripChart:
    """A chart whose range is `min_range`, widened as far as the values need."""

    def __init__(
        self,
        gui: viser.GuiApi,
        title: str,
        min_range: tuple[float, float],
        lines: dict[str, str],
        seconds: float = WINDOW_SECONDS,
    ) -> None:
        self._seconds, self._min_range = seconds, min_range
        self._rows: deque[tuple[float, ...]] = deque(maxlen=2000)
        self._range, self._changed, self._now = min_range, False, math.nan
        self._nothing = np.array([[-seconds, 0.0], *[[math.nan] * 2] * len(lines)])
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
            tuple(self._nothing),
            ({}, *series),
            scales=self._scales(min_range),
            axes=(_AXIS | {"size": 18}, _AXIS | {"size": 28, "space": 22}),
            legend={"show": False},
            cursor={"show": False},
            padding=(6, 6, 0, 0),
            height=150,
        )

    def add(self, time: float, *values: float) -> None:
        if self._rows and time < self._rows[-1][0]:  # This is another run.
            self.clear()
        self._rows.append((time, *values))
        self._changed = True

    def clear(self) -> None:
        self._rows.clear()
        self._changed = True

    def draw(self, now: float) -> None:
        if not self._changed and now == self._now:
            return
        self._changed, self._now = False, now
        while self._rows and self._rows[0][0] < now - self._seconds:
            self._rows.popleft()
        if not self._rows:
            self._plot.data = tuple(self._nothing)
            return
        columns = np.array(self._rows).T
        times, values = columns[0], np.where(np.isfinite(columns[1:]), columns[1:], math.nan)
        low, high = self._min_range
        widened = np.floor(np.nanmin(values, initial=low)), np.ceil(np.nanmax(values, initial=high))
        if widened != self._range:  # New scales make the browser build the plot anew.
            self._range, self._plot.scales = widened, self._scales(widened)
        self._plot.data = (times - now, *values)

    def _scales(self, y_range: tuple[float, float]) -> dict[str, uplot.Scale]:
        return {
            "x": {"time": False, "auto": False, "range": (-self._seconds, 0.0)},
            "y": {"auto": False, "range": (float(y_range[0]), float(y_range[1]))},
        }


class RobotPlots:
    """The panel of charts. `volts` is the battery's newest reading."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self.volts = self._head_rate = math.nan
        panel = gui.add_panel()
        with panel.add_tab("Sensors", viser.Icon.CHART_LINE):
            self._current = StripChart(gui, "Servo current, A", (0, 4), {"rail": _RED})
            self._gyros = StripChart(
                gui, "Pitch rate, rad/s", (-18, 18), {"head": _ORANGE, "mid": _TEAL}
            )
            self._battery = StripChart(
                gui, "Battery, V", (6, 9), {"pack": _TEAL}, PLOTTED[topics.BATTERY]
            )
        self._charts = self._current, self._gyros, self._battery
        panel.dock_left()
        panel.set_width(_PANEL_WIDTH)

    def add(self, topic: Topic, time: float, message: Any) -> None:
        if topic is topics.CURRENT:
            self._current.add(time, message.data)
        elif topic is topics.IMU_HEAD:
            self._head_rate = message.angular_velocity.y
        elif topic is topics.IMU_MID:
            self._gyros.add(time, self._head_rate, message.angular_velocity.y)
        else:
            self.volts = message.voltage
            self._battery.add(time, message.voltage)

    def clear(self) -> None:
        self.volts = self._head_rate = math.nan
        for chart in self._charts:
            chart.clear()

    def draw(self, now: float) -> None:
        for chart in self._charts:
            chart.draw(now)
