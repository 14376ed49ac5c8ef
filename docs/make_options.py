"""Write params.yaml, and the manual's table of launch arguments, from `ouro_core.options`."""

import re
from itertools import groupby
from pathlib import Path

from ouro_bringup.launching import nodes
from ouro_bringup.launching.graphs import GRAPHS
from ouro_core.options import OPTIONS, Option

ROOT = Path(__file__).resolve().parents[1]
HEADER = """\
# Every parameter, at its default. Copy this file, change it, and launch with params_file:=FILE.
#
# A launch argument overrides this file. A node's bare name holds in any namespace; `/left/policy`
# holds in that one only, and `/**` for every node. Sections for nodes that a graph lacks are left
# unused. Relative paths count from the folder that you launch in.
# A line is commented out if it has no default, or if its default differs between graphs.
#
# docs/make_options.py writes the shipped file.
"""


def defaults(option: Option) -> dict[str, list[str]]:
    """Return each default that an option has, with the graphs that give it that."""
    found: dict[str, list[str]] = {}
    for name, graph in GRAPHS.items():
        own = graph.arguments.get(option.name)
        if own and own.graphs == option.graphs:
            found.setdefault(own.default_text, []).append(name)
    return found


def params_file() -> str:
    """List each graph's arguments under the first of its nodes that takes them."""
    sections: dict[str, dict[str, list[Option]]] = {node.name: {} for node in nodes.ALL}
    for graph in GRAPHS.values():
        names = [node.name for node in (*graph.own_nodes, *nodes.BESIDE_ANY_ROBOT)]
        for option in graph.arguments.values():
            if takers := [name for name in names if name in option.nodes.split()]:
                sections[takers[0]].setdefault(option.parameter, []).append(option)
    texts = [
        f"{node}:\n  ros__parameters:\n{''.join(map(line, parameters.values()))}"
        for node, parameters in sections.items()
        if parameters
    ]
    return "\n".join([HEADER, *texts])


def line(variants: list[Option]) -> str:
    option = variants[0]
    is_settled = option.default is not None and all(v.default == option.default for v in variants)
    value = option.default_text or ("N" if option.default is None else '""')
    setting = f"{'' if is_settled else '# '}{option.parameter}: {value}"
    return f"    {setting:17}  # {option.description}\n"


def table() -> str:
    rows = ["| Graphs | Argument | Meaning |", "|---|---|---|"]
    order = list(dict.fromkeys(option.graphs for option in OPTIONS))
    arguments = sorted((o for o in OPTIONS if o.graphs), key=lambda o: order.index(o.graphs))
    for graphs, options in groupby(arguments, key=lambda option: option.graphs):
        heading = ", ".join(f"`{name}`" for name in graphs.split())
        if len(graphs.split()) == len(GRAPHS) - 1:  # sim_roll takes sim's.
            heading = "all"
        for option in options:
            (first, _), *others = defaults(option).items()
            meaning = option.description[0].upper() + option.description[1:]
            for text, names in others:
                meaning += f"; `{text}` in {' and '.join(f'`{name}`' for name in names)}"
            marks = "\\*" * option.is_live + "†" * option.is_hazard
            rows.append(f"| {heading} | `{option.name}:={first}`{marks} | {meaning} |")
            heading = ""
    return "\n".join(rows) + "\n"


def pages() -> dict[Path, str]:
    manual = ROOT / "docs/reference/interface.md"
    return {
        ROOT / "ouro_bringup/config/params.yaml": params_file(),
        manual: re.sub(r"\| Graphs \|.*\n(\|.*\n)+", lambda _: table(), manual.read_text()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
