"""`ouro sweep` trains and scores every cell of a grid, here or on a Dask cluster."""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.policy import scoring
from ouro_bringup.sweeping.cell import Cell, run_cell, stop_cells
from ouro_bringup.sweeping.grid import read_grid
from ouro_bringup.sweeping.results import DONE, SWEEP_TABLE, Results, title, varying
from ouro_common.errors import OuroError, import_extra
from ouro_common.messages import notify, warn
from ouro_common.terminal import available_cores, table
from ouro_common.wording import counted
from ouro_report.interval_plot import INTERVAL_PLOT, plot_intervals

_CONNECT_SECONDS = 10
_RANGES = "95 % intervals, over the training seeds; with one seed, over the builds"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="YAML, in which each list is an axis of the grid")
    add("--out", type=Path, metavar="CSV", help="default: beside the file, with its name")
    add("--custom", type=Path, metavar="FILE", help="the Python file of your own task or reward")
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler, whose workers share this folder")
    add("--threads", type=options.threads, help="for all the cells here; default: all cores")
    options.add_force(parser)
    add("--json", action="store_true", help="print only JSON, in SI units")


def run(args: argparse.Namespace) -> int:
    out = args.out or args.file.with_suffix(".csv")
    if out.suffix.lower() != ".csv":
        raise OuroError(f"--out names the table, so it must end in .csv, unlike {out}.")
    plot, folder = out.with_suffix(".png"), out.with_name(f"{out.stem}-runs")
    cells = read_grid(args.file, folder, args.custom)
    args.outputs.claim([(out, SWEEP_TABLE), (plot, INTERVAL_PLOT)], [args.file])
    errors: dict[int, str] = {}
    try:
        _run_cells(args, cells, errors)
        status = int(bool(errors))
    except KeyboardInterrupt:
        status = 130
    results = Results(cells, errors)
    results.write_csv(out)
    if panels := results.panels():
        plot_intervals(plot, f"{args.file.name}: {_RANGES}", panels)
    for text in results.warnings:
        warn(text)
    if args.json:
        files = {"table": str(out), "plot": str(plot) if panels else None}
        options.print_json(args, {**files, "cells": results.rows})
    else:
        _print(results, len(errors), [out, plot] if panels else [out])
    return status


def _print(results: Results, failed: int, written: list[Path]) -> None:
    if panels := results.panels():
        groups = {group: None for rows in panels.values() for group in rows}
        lines = [
            [group, *(scoring.ranged(p[group].mean) if group in p else "" for p in panels.values())]
            for group in groups
        ]
        print(table([["", *panels], *lines]), f"Ranges are {_RANGES}.", sep="\n")
    done, cells = sum(row["status"] == DONE for row in results.rows), len(results.rows)
    print(f"Done: {done} of {counted(cells, 'cell')}. Wrote {' and '.join(map(str, written))}.")
    if done < cells:
        failures = f"Failed: {failed}. " if failed else ""
        print(f"{failures}To go on with the rest, give the same command again.")


def _run_cells(args: argparse.Namespace, cells: Sequence[Cell], errors: dict[int, str]) -> None:
    waiting = {n: cell for n, cell in enumerate(cells, 1) if not cell.score_file.exists()}
    if not waiting:
        return
    with _workers(args, len(waiting)) as (workers, threads):
        cells[0].folder.parent.mkdir(parents=True, exist_ok=True)
        notify(f"Running {len(waiting)} of {counted(len(cells), 'cell')}. Ctrl-C stops and saves.")
        jobs = {workers.submit(run_cell, cell, threads): n for n, cell in waiting.items()}
        axes = varying(cells)
        for count, job in enumerate(as_completed(jobs), 1):
            number = jobs[job]
            if error := ("the cluster went away" if job.cancelled() else job.exception()):
                errors[number] = str(error)
            outcome = f"failed: {error}" if error else DONE
            notify(f"{count}/{len(jobs)}  cell {number}, {title(waiting[number], axes)}: {outcome}")


@contextmanager
def _workers(args: argparse.Namespace, cells: int) -> Iterator[tuple[Executor, int]]:
    """Yield what runs the cells, and the threads that each may use."""
    if args.cluster:
        try:
            client = import_extra("distributed").Client(args.cluster, timeout=_CONNECT_SECONDS)
        except OuroError:
            raise
        except (OSError, ValueError) as error:
            advice = "Give the address that `dask scheduler` prints."
            raise OuroError(f"cannot reach a cluster at {args.cluster}. {advice}") from error
        with client:
            if not client.nthreads():
                notify("The cluster has no workers yet. Start some with `dask worker ADDRESS`.")
            yield client.get_executor(pure=False), 1
        return
    cores = args.threads or available_cores()
    pool = ThreadPoolExecutor(min(cores, cells))
    try:
        yield pool, max(cores // cells, 1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        stop_cells()
        pool.shutdown()
