"""The rules of the layout that import-linter has no contract for."""

import ast
import graphlib
import re
import tomllib
from collections import Counter
from xml.etree import ElementTree

import grimp
import pytest

from support.processes import ROOT

PACKAGES = sorted(path.parent.name for path in ROOT.glob("ouro_*/package.xml"))
SOURCES = [path for name in PACKAGES for path in (ROOT / name / name).rglob("*.py")]
# Each is an apt package in rosdistro for Jazzy. A pip key would write into the system's Python.
ROSDEP_KEYS = ROOT / "tests/rosdep_keys.txt"


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(*PACKAGES, cache_dir=None)


def test_every_package_is_shipped_and_linted():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    shipped = tools["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert sorted(shipped) == sorted(f"{name}/{name}" for name in PACKAGES)
    assert sorted(tools["importlinter"]["root_packages"]) == PACKAGES


def test_every_package_has_the_version_of_the_changelog():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == version
    for name in PACKAGES:
        assert ElementTree.parse(ROOT / name / "package.xml").findtext("version") == version
        assert f'version="{version}"' in (ROOT / name / "setup.py").read_text()


@pytest.mark.parametrize("package", PACKAGES)
def test_package_xml_names_only_keys_that_rosdep_resolves(package):
    manifest = ElementTree.parse(ROOT / package / "package.xml")
    keys = {element.text for element in manifest.iter() if element.tag.endswith("depend")}
    assert keys - {*PACKAGES, *ROSDEP_KEYS.read_text().split()} == set()


def test_no_class_name_is_defined_twice():
    trees = (ast.parse(path.read_text()) for path in SOURCES)
    names = Counter(
        node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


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
