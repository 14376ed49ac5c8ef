from typing import Annotated

import numpy as np
import pytest

from ouro_common.documents import check_version, read_json, read_yaml
from ouro_common.errors import FileError, SettingError
from ouro_common.schema import Name, Positive, Schema, Vector, number, one_of, parse


class Part(Schema):
    refused = {"hz": "give size instead"}  # noqa: RUF012
    name: Name
    size: Positive = 1.0
    delay: Annotated[float, number(0, 0.4, "seconds")] | None = None
    count: Annotated[int, number(1, 9, whole=True)] = 1
    at: Vector | None = None
    rest: Annotated[str, one_of("straight", "asLaid")] = "straight"
    fixed: bool = False


class Machine(Schema):
    parts: list[Part]


def test_settings_are_read_as_people_and_programs_write_them():
    given = {" Name ": 7, "size": "1e-3", "count": 3.0, "at": (1, 2, "3"), "rest": "ASLAID"}
    part = Part.parse({**given, "delay": np.float32(0.25), "fixed": None})
    assert (part.name, part.size, part.rest, part.delay) == ("7", 1e-3, "asLaid", 0.25)
    assert (repr(part.count), part.at.tolist(), part.fixed) == ("3", [1, 2, 3], False)
    assert parse(Positive, np.int64(2)) == 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"name": None}, ".name: is required"),
        ({"name": " "}, ".name: must be a name, not ' '"),
        ({"sise": 1}, ": unknown key 'sise' (did you mean size?). Choose from: name, size, "),
        ({"hz": 1}, ".hz: give size instead"),
        ({"NAME": "b"}, ".name: is given twice"),
        ({"size": 0}, ".size: must be a finite number above zero, not 0"),
        ({"size": True}, ".size: must be a finite number above zero, not True"),
        ({"size": float("nan")}, ".size: must be a finite number above zero, not nan"),
        ({"size": 10**400}, ".size: must be a finite number above zero, not 1000"),
        ({"delay": 40}, ".delay: must be a number from 0 to 0.4, in seconds, not 40"),
        ({"count": 1.5}, ".count: must be a whole number from 1 to 9, not 1.5"),
        ({"at": [1, 2]}, ".at: must be three numbers, not [1, 2]"),
        ({"rest": "strait"}, ".rest: unknown value 'strait' (did you mean straight?)"),
        ({"fixed": "perhaps"}, ".fixed: must be true or false, not 'perhaps'"),
    ],
)
def test_a_fault_is_told_with_its_key_its_value_and_what_to_give(fault, message):
    with pytest.raises(SettingError) as caught:
        Machine.parse({"parts": [{"name": "a"}, {"name": "a", **fault}]}, source="m.yaml")
    assert str(caught.value).startswith(f"m.yaml: parts[1]{message}")


def test_a_constructor_tells_faults_alike():
    with pytest.raises(SettingError, match=r"^parts\[0\]: must be a mapping .* not 3$"):
        Machine(parts=[3])


def test_a_number_in_yaml_is_decimal(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text("[045, -010, 1e-3, 045.5, 0x10, '1:30', 1:30, 1:30.5, true]")
    assert read_yaml(path) == [45, -10, 0.001, 45.5, 16, "1:30", "1:30", "1:30.5", True]


def test_yaml_that_was_pasted_from_a_web_page_reads_alike(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text("a:\n\xa0\xa0-\xa0b:\xa0[1,\xa02]\n \xa0- my\xa0file")
    assert read_yaml(path) == {"a": [{"b": [1, 2]}, "my\xa0file"]}


def test_settings_written_as_yaml_1_1_keep_their_meaning(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text(
        "parts:\n- &a {name: a, size: 1_000.5, fixed: yes}\n- &b {<<: *a, name: b, count: 2}\n"
        "- {fixed: off, <<: [*b, *a]}"
    )
    parts = Machine.parse(read_yaml(path)).parts
    assert [(part.name, part.size, part.fixed, part.count) for part in parts] == [
        ("a", 1000.5, True, 1),
        ("b", 1000.5, True, 2),
        ("b", 1000.5, False, 2),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "line 2: a is given twice"),
        ("a: &a {x: 1}\nb: {<<: *a, y: 2, y: 3}", "line 2: y is given twice"),
        ("<<: 3", "needs a mapping"),
        ("!!bool perhaps", "is not valid YAML"),
        ("a:\n\tb: 1", "line 2: is not valid YAML: .*not tabs"),
        ("a: &a [*a]", "expands to over"),
        ("[" * 50 + "]" * 50, "nests over 20 deep"),
        ("!!python/name:os.system", "is not valid YAML"),
        pytest.param("#" * 2_000_001, "is over 2 MB", id="large"),
    ],
)
def test_bad_yaml_is_refused(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(FileError, match=message):
        read_yaml(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": 0,5}', "line 2: .*not valid JSON"),
        ('{"a": 1, "A": 2}', "twice"),
        ("[]", "braces"),
        ("\n", "is empty"),
    ],
)
def test_bad_json_is_refused(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(FileError, match=message):
        read_json(tmp_path / "a.json", "profile")


@pytest.mark.parametrize("found", [None, "1", True, 0, 1.5, float("nan"), 3])
def test_only_a_known_version_is_read(found):
    check_version(2.0, 2, "a.json", "profile")
    with pytest.raises(FileError, match="format version"):
        check_version(found, 2, "a.json", "profile")
