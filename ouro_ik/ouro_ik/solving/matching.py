"""Decide which marker each handle follows."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ouro_common.arrays import Array
from ouro_common.wording import counted, listing
from ouro_ik.errors import MarkerSetError
from ouro_ik.model.markers import UNSTATED_UP, Markers, to_model_axes
from ouro_ik.model.skeleton import Skeleton

MAX_PREFIX = 100  # characters in a subject's name
SURE_MATCHES = 3  # With fewer, half of the labels that share a start must match for it to be one.
_WITHOUT_HANDLES = {
    "skel": "add some to its file",
    "osim": "give it the file of its marker set, with --marker-set",
    **dict.fromkeys(("urdf", "mjcf"), "put some on its links with --mapping"),
}


@dataclass(frozen=True)
class Matching:
    """The rules by which markers become targets.

    Attributes:
        up: The file's vertical axis: x, y, z, -x, -y or -z. Left out, it is z for a `.skel`, and
            otherwise the model's own.
        subject: Use only the labels that start with this name and a colon or an underscore.
        labels: A handle's marker, by label or as "#N" (from 1), where the names do not tell.
        by_order: Pair the Nth handle with the Nth marker, whatever the labels.
        mend: Put swapped labels right, and leave out a marker where it jumps.
    """

    up: str = UNSTATED_UP
    subject: str | None = None
    labels: Mapping[str, str] | None = None
    by_order: bool = False
    mend: bool = True


@dataclass(frozen=True)
class Targets:
    positions: Array  # (frames, handles, 3), in the skeleton's axes, NaN where missing
    notes: tuple[str, ...]
    columns: Mapping[int, int] = field(default_factory=dict)  # each handle's marker, if it has one


def match(
    skeleton: Skeleton, markers: Markers, matching: Matching, idle: Collection[str] = ()
) -> Targets:
    """Pair markers with handles. No note is made of an `idle` handle that lacks a marker.

    It warns of nothing, since the page tries many pairings that nobody solves.
    """
    handles = skeleton.handle_names
    if not handles:
        remedy = _WITHOUT_HANDLES[skeleton.source.format if skeleton.source else "skel"]
        raise MarkerSetError(f"The skeleton has no handles to follow markers; {remedy}.")
    notes = [*skeleton.notes, *markers.notes]
    chosen = {
        skeleton.handle_index(handle): _find_label(markers, label)
        for handle, label in (matching.labels or {}).items()
    }
    if matching.by_order or not (any(markers.labels) or chosen):
        columns = _by_order(handles, markers) | chosen
        if not matching.by_order and len(handles) > 1:
            notes.append("The markers have no labels, so they are matched by order.")
    else:
        columns = _by_name(skeleton, markers, matching.subject, chosen)

    positions = np.full((len(markers), len(handles), 3), np.nan)
    paired = markers.positions[:, list(columns.values())]
    positions[:, list(columns)] = paired @ to_model_axes(matching.up, skeleton.up).T
    visible = ~np.isnan(positions[..., 0])
    if not visible.any():
        raise MarkerSetError("None of the skeleton's markers is visible in any frame.")
    if unmatched := [
        name for i, name in enumerate(handles) if i not in columns and name not in idle
    ]:
        notes.append(f"No marker matches {listing(unmatched)}; solved without.")
    if unseen := [handles[i] for i in sorted(columns) if not visible[:, i].any()]:
        notes.append(f"Missing for the whole trial: {listing(unseen)}; solved without.")
    if len(empty := np.flatnonzero(~visible.any(axis=1))):
        notes.append(f"No marker is visible in {counted(len(empty), 'frame')} ({listing(empty)}).")
    return Targets(positions, tuple(notes), columns)


def _by_order(handles: Sequence[str], markers: Markers) -> dict[int, int]:
    if len(markers.labels) != len(handles):
        raise MarkerSetError(
            f"Wrong marker set: matching by order needs {counted(len(handles), 'marker')}, one for "
            f"each handle, and the file has {len(markers.labels)}. Use the skeleton made for this "
            "trial, or pair them with --map HANDLE=#N."
        )
    return {i: i for i in range(len(handles))}


def _by_name(
    skeleton: Skeleton, markers: Markers, subject: str | None, chosen: Mapping[int, int]
) -> dict[int, int]:
    handles, names = skeleton.handle_names, _names(markers.labels, subject)
    namesakes = defaultdict(list)
    for column, name in names.items():
        namesakes[_plain(name)].append(column)
    for column, name in _without_subject(skeleton, names, namesakes).items():
        if not any(names[other] != names[column] for other in namesakes[_plain(name)]):
            namesakes[_plain(name)].append(column)
    owners = [label.rpartition(":")[0] for label in markers.labels]
    wanted = _wanted(skeleton)
    sizes = Counter(owners[column] for column, name in names.items() if _plain(name) in wanted)

    columns = dict(chosen)
    spellings = Counter(map(_plain, handles))
    for i, handle in enumerate(handles):
        labels = map(_plain, (handle, *skeleton.handles[i].labels))
        found = next((namesakes[label] for label in labels if namesakes.get(label)), [])
        candidates = [c for c in found if c not in chosen.values()]
        if i in chosen or not candidates:
            continue
        if spellings[_plain(handle)] > 1:  # Handles that differ only in case need the exact one.
            candidates = [c for c in candidates if names[c] == handle]
        if len(candidates) > 1:  # A label that is repeated, but filled only once, is not ambiguous.
            candidates = [c for c in candidates if markers.visible[:, c].any()] or candidates[:1]
        if len(candidates) > 1:  # A prop may have a marker of the same name.
            most = max(sizes[owners[c]] for c in candidates)
            candidates = [c for c in candidates if 2 * sizes[owners[c]] >= most]
        if len(candidates) > 1:
            raise _ambiguous(handle, candidates, markers.labels)
        if candidates:
            columns[i] = candidates[0]

    if not chosen and 2 * len(columns) < min(len(handles), len(names)):
        unmatched = [name for i, name in enumerate(handles) if i not in columns]
        raise MarkerSetError(
            f"Wrong marker set: {len(columns)} of the skeleton's {len(handles)} handles match a "
            f"marker. It wants {listing(unmatched, 5)}; the file has {listing(markers.labels, 5)}. "
            "Use the skeleton made for this trial, or pair them with --map or --by-order."
        )
    return columns


def subjects(skeleton: Skeleton | None, labels: Sequence[str]) -> list[str]:
    """List the names that labels start with, before a colon or as in `Anna_LKNE`."""
    joined = _joined_subjects(skeleton, _names(labels, None)) if skeleton and labels else {}
    return sorted({*(label.rpartition(":")[0] for label in labels), *joined} - {""})


def _names(labels: Sequence[str], subject: str | None) -> dict[int, str]:
    """Return each marker's name without its subject's, for the markers of that subject."""
    parts = [label.rpartition(":") for label in labels]
    if subject is None:
        return {column: name.strip() for column, (_, _, name) in enumerate(parts)}
    start, names = subject.rstrip(":_") + "_", {}
    for column, (prefix, _, name) in enumerate(parts):
        if prefix.casefold() == subject.casefold().rstrip(":"):
            names[column] = name.strip()
        elif name[: len(start)].casefold() == start.casefold():
            names[column] = name[len(start) :]
    if not names:
        known = listing(subjects(None, labels))
        advice = f"The file's subjects: {known}" if known else f"It has {listing(labels, 5)}"
        raise MarkerSetError(f"No label starts with '{subject}:' or '{start}'. {advice}.")
    return names


def _wanted(skeleton: Skeleton) -> set[str]:
    return {_plain(name) for each in skeleton.handles for name in (each.name, *each.labels)}


def _joined_subjects(skeleton: Skeleton, names: Mapping[int, str]) -> dict[str, dict[int, str]]:
    """Return the names that are a handle's after a start such as `Anna_`, by that start."""
    wanted, starts = _wanted(skeleton), Counter[str]()
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for column, name in names.items():
        for joint in re.finditer("_", name[:MAX_PREFIX]):
            starts[start := name[: joint.start()]] += 1
            if _plain(name) not in wanted and _plain(rest := name[joint.end() :]) in wanted:
                found[start][column] = rest
    return {
        start: rests
        for start, rests in found.items()
        if start and starts[start] > 1 and len(rests) >= min(starts[start] / 2, SURE_MATCHES)
    }


def _without_subject(
    skeleton: Skeleton, names: Mapping[int, str], plain: Collection[str]
) -> dict[int, str]:
    """Return the markers of the one subject whose name is joined to theirs, without that name.

    Unlabelled markers and props match few handles or none, and so do not count as a subject.
    """
    joined = _joined_subjects(skeleton, names)
    most = max(map(len, joined.values()), default=0)
    if most <= len(_wanted(skeleton).intersection(plain)):
        return {}
    rivals = [start for start, rests in joined.items() if 2 * len(rests) >= most]
    if len(rivals) > 1:
        raise MarkerSetError(
            f"The file has markers of {listing(rivals)}. Choose one with --subject NAME."
        )
    return joined[rivals[0]]


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """Fold a name's case, and make underscores of the spaces and dots that no handle can hold."""
    return re.sub(r"[\s.\-]", "_", name).casefold()


def _find_label(markers: Markers, label: str) -> int:
    if re.fullmatch(r"#[0-9]{1,9}", label) and 1 <= int(label[1:]) <= len(markers.labels):
        return int(label[1:]) - 1
    columns = [c for c, full in enumerate(markers.labels) if full == label] or [
        column
        for column, full in enumerate(markers.labels)
        if _plain(label) in (_plain(full), _plain(full.rpartition(":")[2]))
    ]
    if not columns:
        known = listing(filter(None, markers.labels)) or "none"
        count = len(markers.labels)
        raise MarkerSetError(f"No marker is {label!r}. Use #1 to #{count}, or a label: {known}.")
    if len(columns) > 1:
        raise _ambiguous(label, columns, markers.labels)
    return columns[0]


def _ambiguous(name: str, columns: Sequence[int], labels: Sequence[str]) -> MarkerSetError:
    choices = listing(f"#{column + 1} '{labels[column]}'" for column in columns)
    subjects = {labels[column].rpartition(":")[0] for column in columns}
    remedy = "--subject NAME" if len(subjects) > 1 else f"--map 'HANDLE=#{columns[0] + 1}'"
    return MarkerSetError(f"'{name}' is ambiguous: it could be {choices}. Choose with {remedy}.")
