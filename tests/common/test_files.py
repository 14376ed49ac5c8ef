import os
from contextlib import suppress

import numpy as np
import pytest

from ouro_common.errors import FileError
from ouro_common.files import decode, replacing, write_file
from ouro_common.outputs import FileKind, check_outputs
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
    with pytest.raises(FileError, match=message):
        check_outputs([("new.json", PROFILE), (name, kind)], ["in.skel"], force=True)


def test_an_earlier_result_may_be_replaced(folder):
    outputs = [("old.skel", SKELETON), ("old.txt", SKELETON), ("tracks.npz", TRACKS)]
    check_outputs([*outputs, (None, PROFILE), ("new/a.json", PROFILE)], ["in.skel", None])
    with pytest.raises(FileError, match="--force"):
        check_outputs(outputs, force=False)
