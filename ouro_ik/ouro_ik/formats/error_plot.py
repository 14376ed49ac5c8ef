"""A picture of the error, by frame and by marker."""

from pathlib import Path

import numpy as np

from ouro_common.errors import OuroError
from ouro_common.files import replacing
from ouro_common.outputs import FileKind
from ouro_ik.solving.solution import Solution

PLOT = FileKind("plot", (".png", ".svg", ".pdf"))
_MAX_LABELS = 80


def save_plot(path: str | Path, solution: Solution) -> None:
    """Draw every distance as a map, with its RMS by frame above and by marker beside it.

    Args:
        path: The file to write: .png, .svg or .pdf.
        solution: The solved trial.
    """
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    path = Path(path)
    if path.suffix.lower() not in PLOT.suffixes:
        raise OuroError(f"{path}: a plot's name ends in {', '.join(PLOT.suffixes)}.")
    names = solution.skeleton.handle_names
    map_height = np.clip(0.16 * len(names), 1.2, 0.16 * _MAX_LABELS)
    figure = Figure(figsize=(11, map_height + 3), layout="constrained")
    (by_frame, corner), (samples, by_marker) = figure.subplots(
        2, 2, width_ratios=(4, 1), height_ratios=(2, map_height)
    )

    by_frame.sharex(samples)
    worst = np.fmax.reduce(solution.distances, axis=1)
    dots = "." if len(worst) < 50 else ""
    by_frame.plot(1000 * worst, color="0.65", marker=dots, label="worst marker")
    mean = f"RMS, mean {1000 * solution.rms_mean:.2f}"
    by_frame.plot(1000 * solution.rms, marker=dots, label=mean)
    by_frame.set(title="Distance from handles to markers", ylabel="mm", ylim=(0, None))
    corner.legend(*by_frame.get_legend_handles_labels(), loc="upper left", frameon=False)
    by_frame.tick_params(labelbottom=False)
    times, frames = solution.times, np.arange(len(solution.times))
    ticks = MaxNLocator().tick_values(times[0], times[-1]) if len(times) > 1 else times
    ticks = [tick for tick in np.round(ticks, 9) if times[0] - 1e-9 <= tick <= times[-1] + 1e-9]
    clock = by_frame.secondary_xaxis("top", xlabel="time, s")
    clock.set_xticks(np.interp(ticks, times, frames), [f"{tick:.12g}" for tick in ticks])

    colours = colormaps["viridis"].with_extremes(bad="0.85")
    image = samples.imshow(
        1000 * solution.distances.T, cmap=colours, vmin=0, aspect="auto", interpolation="nearest"
    )
    rows = range(0, len(names), -(-len(names) // _MAX_LABELS))
    samples.set_yticks(rows, [names[row] for row in rows], fontsize=8, parse_math=False)
    samples.set_xlabel("frame")
    samples.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    corner.axis("off")
    key = corner.inset_axes((0.05, 0.3, 0.9, 0.08))
    figure.colorbar(image, key, orientation="horizontal", label="mm (grey: missing)")

    by_marker.barh(range(len(names)), 1000 * solution.rms_by_handle)
    by_marker.set(xlabel="RMS by marker, mm", ylim=samples.get_ylim(), yticks=[])
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
