"""`ouro model` and `ouro examples` lose no file, and leave no half of one."""

from support.disks import full_disk


def test_a_model_replaces_only_one_of_its_own_kind(ouro, tmp_path):
    path = tmp_path / "ouro.xml"
    code, _, errors = ouro("model", "--mjcf", path, "--urdf", tmp_path / "new/../ouro.xml")
    assert code == 1 and "also where the MuJoCo model goes" in errors and not path.exists()
    assert [ouro("model", "--mjcf", path)[0] for _ in range(2)] == [0, 0]
    code, _, errors = ouro("model", "--urdf", path)
    assert code == 1 and "another kind" in errors and path.read_text().startswith("<mujoco")


def test_another_robots_model_is_replaced_only_by_force(ouro, tmp_path):
    theirs = tmp_path / "arm.urdf"
    theirs.write_text('<robot name="arm"><link name="base"/></robot>')
    code, _, errors = ouro("model", "--urdf", theirs)
    assert code == 1 and "--force" in errors and 'name="arm"' in theirs.read_text()
    assert ouro("model", "--urdf", theirs, "--force")[0] == 0 and "j8" in theirs.read_text()


def test_examples_are_copied_whole_or_not_at_all(ouro, tmp_path):
    folder = tmp_path / "mine"
    with full_disk(10_000):
        code, _, errors = ouro("examples", folder)
    assert code == 1 and "Make room" in errors and not folder.exists()
    assert ouro("examples", folder)[0] == 0 and (folder / "ik/walk.c3d").stat().st_size > 10_000
