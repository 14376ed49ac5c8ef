"""Figures inside a page."""

import base64
import io

import matplotlib
from matplotlib.figure import Figure


def data_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "ouro"}):  # One input then gives one page.
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
