import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from ouro_common.errors import FileError
from ouro_common.files import decode, read_text, replacing, state_folder, write_file
from ouro_common.outputs import FileKind, Outputs
from support.disks import full_disk

SKELETON = FileKind("skeleton", (".skel",), r"^dofs\b")
PROFILE = FileKind("profile", (".json",), "latency_s")
TRACKS = FileKind("tracks", (".npz",), r"^times\.npy$")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["", "ö", "Knöchel", "# 45° ± 2 µm\n", "Épaule “Größe” €", "1.5\t2.5\n" * 40_000 + "Knöchel"],
    ids=lambda text: ascii(text[-9:]),
)
def test_text_reads_alike_however_it_was_saved(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


def test_bytes_that_no_encoding_explains_do_not_stop_the_rest():
    assert decode(b"Kn\xf6chel: 1 # \x81").startswith("Knöchel: 1")


def write_carelessly(path, content):
    with replacing(path, lambda file: file.read_bytes() == content) as scratch, suppress(OSError):
        scratch.write_bytes(content)


@pytest.mark.parametrize("write", [write_file, write_carelessly])
def test_a_full_disk_replaces_nothing(tmp_path, write):
    path = tmp_path / "a.c3d"
    write(path, b"old")
    with full_disk(1000), pytest.raises(FileError, match="Nothing was replaced"):
        write(path, bytes(5000))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "kept") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_and_the_permissions_survive_a_write(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_file(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in.skel", "old.skel", "old.txt"):
        write_file(tmp_path / name, "dofs {}")
    write_file(tmp_path / "trial.c3d", b"\x02P" + bytes(99))
    write_file(tmp_path / "calibration.json", '{"sign": []}')
    np.savez("policy.npz", weights=[1])
    np.savez("tracks.npz", times=[1])
    (tmp_path / "soft.skel").symlink_to("in.skel")
    (tmp_path / "hard.skel").hardlink_to("in.skel")
    (tmp_path / "here").symlink_to(".")
    os.mkfifo("pipe")


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("here/in.skel", SKELETON, "also an input"),
        ("soft.skel", SKELETON, "also an input"),
        ("hard.skel", SKELETON, "also an input"),
        ("missing/../in.skel", SKELETON, "also an input"),
        ("here/new.json", SKELETON, "also where the profile goes"),
        ("trial.c3d", SKELETON, "another kind"),
        ("missing/../trial.c3d", SKELETON, "another kind"),
        ("calibration.json", PROFILE, "another kind"),
        ("policy.npz", TRACKS, "another kind"),
        ("here", TRACKS, "is a folder"),
        ("pipe", TRACKS, "device or pipe"),
        ("in.skel/a.npz", TRACKS, "not a folder"),
    ],
)
def test_no_output_loses_a_file(folder, name, kind, message):
    with pytest.raises(FileError, match=message), Outputs(force=True) as outputs:
        outputs.claim([("new.json", PROFILE), (name, kind)], ["in.skel"])


def write_result(name, text="dofs {1}", force=False, precious=False):
    with Outputs(force) as outputs:
        outputs.claim([(name, SKELETON), (None, PROFILE)], ["in.skel", None], precious=precious)
        write_file(Path(name), text)


def test_only_what_ouro_wrote_is_replaced_unasked(folder):
    with pytest.raises(FileError, match=r"not as Ouro wrote it.*--force"):
        write_result("old.skel")
    assert Path("old.skel").read_text() == "dofs {}"
    write_result("old.skel", force=True)
    write_result("here/old.skel", "dofs {2}")
    assert Path("old.skel").read_text() == "dofs {2}"
    with pytest.raises(FileError, match="--force"):
        write_result("old.skel", precious=True)


def test_a_result_that_the_user_has_edited_is_theirs(folder):
    write_result("new/a.skel")
    Path("new/a.skel").write_text("dofs {3}")
    with pytest.raises(FileError, match="--force"):
        write_result("new/a.skel")


def test_a_command_that_fails_does_not_make_the_file_its_own(folder):
    with Outputs(force=True) as outputs:
        outputs.claim([("old.skel", SKELETON)])
    with pytest.raises(FileError, match="--force"):
        write_result("old.skel")


def test_two_commands_cannot_both_write_one_new_name(folder):
    with Outputs() as first:
        first.claim([("new.skel", SKELETON)])
        with pytest.raises(FileError, match="another Ouro command is writing it"):
            write_result("here/new.skel", force=True)
    write_result("new.skel")


def test_a_thousand_outputs_take_one_open_file(folder):
    before = len(list(Path("/proc/self/fd").iterdir()))
    with Outputs() as outputs:
        outputs.claim((f"{number}.skel", SKELETON) for number in range(1000))
        assert len(list(Path("/proc/self/fd").iterdir())) == before + 1


def test_a_killed_command_gives_up_its_names(folder, start):
    code = "from ouro_common.outputs import *; o = Outputs(); o.reserve('a.skel'); input('held')"
    other = start(program=[sys.executable, "-c", code], stdin=subprocess.PIPE)
    other.expect("held")
    with pytest.raises(FileError, match="another Ouro command"):
        write_result("a.skel")
    other.stop(signal.SIGKILL)
    write_result("a.skel")


def test_a_command_runs_with_no_state_folder(folder, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("in.skel").resolve()))
    write_result("new.skel")
    assert Path("new.skel").read_text() == "dofs {1}"


WRITE_AND_WAIT = """
import pathlib, sys
from ouro_common.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    print("writing", flush=True)
    input()
"""


def test_the_next_write_removes_what_a_killed_one_left(tmp_path, start):
    results = tmp_path / "results"
    program = [sys.executable, "-c", WRITE_AND_WAIT]
    writer = start(results / "a.csv", program=program, stdin=subprocess.PIPE)
    writer.expect("writing")
    write_file(tmp_path / "elsewhere", "")
    assert [path.read_text() for path in results.iterdir()] == ["half"]
    writer.stop(signal.SIGKILL)
    write_file(tmp_path / "elsewhere", "")
    assert list(results.iterdir()) == list((state_folder() / "writing").iterdir()) == []


@pytest.mark.parametrize("name", ["a\0b.json", "a\ud800.json"], ids=ascii)
def test_a_name_that_no_file_can_have_is_refused_in_words(name):
    with pytest.raises(FileError, match="no file's name has such a character") as raised:
        read_text(Path(name), "scene")
    assert str(raised.value).isprintable()
