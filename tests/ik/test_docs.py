import re

from ouro_ik.formats.skel.reader import parse_skeleton
from support.processes import ROOT


def first_block(page, language):
    return re.search(f"\n\n```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def test_the_python_example_runs(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(first_block("ik/solve.md", "python"), names)
    assert names["solution"].rms_mean < 0.005
    assert (tmp_path / "step.bvh").is_file()


def test_the_example_skeleton_reads():
    assert parse_skeleton(first_block("ik/reference.md", "")).dof_names == ("hip", "knee")
