"""The rules of the layout that import-linter has no contract for."""

import ast
import graphlib
import tomllib
from collections import Counter
from xml.etree import ElementTree

import grimp
import pytest

from support.processes import ROOT

PACKAGES = sorted(path.parent.name for path in ROOT.glob("ouro_*/package.xml"))
SOURCES = [path for name in PACKAGES for path in (ROOT / name / name).rglob("*.py")]


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(*PACKAGES, cache_dir=None)


def test_every_package_is_shipped_and_linted():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    shipped = tools["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert sorted(shipped) == sorted(f"{name}/{name}" for name in PACKAGES)
    assert sorted(tools["importlinter"]["root_packages"]) == PACKAGES


def test_no_folder_holds_more_than_16_modules():
    counts = Counter(path.parent for path in SOURCES)
    assert {folder: count for folder, count in counts.items() if count > 16} == {}


def test_no_module_is_in_a_circle_even_with_its_own_package(imports):
    needs = {
        module: imports.find_modules_directly_imported_by(module) for module in imports.modules
    }
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(SOURCES)


def test_no_package_imports_what_is_private_to_another():
    trespasses = []
    for path in SOURCES:
        others = set(PACKAGES) - {path.relative_to(ROOT).parts[0]}
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + alias.name for alias in node.names):
                    if name.partition(".")[0] in others and "._" in name:
                        trespasses.append(f"{path}: {name}")
    assert trespasses == []


@pytest.mark.parametrize("package", PACKAGES)
def test_colcon_is_told_of_every_package_that_one_imports(imports, package):
    manifest = ElementTree.parse(ROOT / package / "package.xml")
    declared = {element.text for element in manifest.iter() if element.tag.endswith("depend")}
    imported = {
        other
        for other in set(PACKAGES) - {package}
        if imports.direct_import_exists(importer=package, imported=other, as_packages=True)
    }
    assert imported - declared == set()
