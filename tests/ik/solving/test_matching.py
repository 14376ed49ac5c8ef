import numpy as np
import pytest

from ik.builders import rigid, trial
from ouro_ik import IKError, Markers, MarkerSetError, Matching
from ouro_ik.model.markers import to_model_axes
from ouro_ik.solving.matching import match

BODY = rigid("", "")


def chosen(labels, /, hidden=(), **options):
    """Which marker, counting from 1, each of the handles X, Y and Z gets; 0 for none."""
    points = np.arange(1.0, len(labels) + 1)[:, None] * np.ones(3)
    points[list(hidden)] = np.nan
    targets = match(BODY, trial(BODY, points, labels), Matching(**options))
    return np.nan_to_num(targets.positions[0, :, 0]).tolist()


@pytest.mark.parametrize(
    "labels",
    [
        ["Z", "extra", "X", "Y"],
        ["anna:z", "anna:*3", "anna:x", "anna: Y"],
        ["Anna_B_Z", "Anna_B_Q", "Anna_B_X", "Anna_B_Y"],
    ],
)
def test_names_match_whatever_their_prefix_case_and_order(labels):
    assert chosen(labels) == [3, 4, 1]


def test_markers_without_labels_match_by_order():
    assert chosen(["", "", ""]) == [1, 2, 3]
    assert chosen(["Z", "Y", "X"], by_order=True) == [1, 2, 3]
    with pytest.raises(MarkerSetError, match="needs 3 markers"):
        chosen(["", ""])


def test_a_repeated_label_is_named_and_can_be_settled():
    labels = ["X", "Y", "Z", "x"]
    with pytest.raises(MarkerSetError, match="'X' is ambiguous: it could be #1 'X', #4 'x'"):
        chosen(labels)
    assert chosen(labels, labels={"X": "#4"}) == [4, 2, 3]
    assert chosen(labels, hidden=[0]) == [4, 2, 3]


def test_two_subjects_are_named_and_can_be_settled():
    labels = [f"{subject}:{name}" for subject in ("anna", "ben") for name in "XYZ"]
    with pytest.raises(MarkerSetError, match=r"'anna:X', #4 'ben:X'.*--subject"):
        chosen(labels)
    assert chosen(labels, subject="Ben") == [4, 5, 6]
    with pytest.raises(MarkerSetError, match="subjects: anna, ben"):
        chosen(labels, subject="carl")


def test_a_wrong_marker_set_is_called_that_and_can_be_mapped():
    labels = ["X", "head", "toe"]
    with pytest.raises(MarkerSetError, match="Wrong marker set: 1 of the skeleton's 3"):
        chosen(labels)
    assert chosen(labels, labels={"Y": "TOE"}) == [1, 3, 0]
    with pytest.raises(MarkerSetError, match="No marker is 'heel'"):
        chosen(labels, labels={"Y": "heel"})


def test_part_of_the_marker_set_is_enough():
    targets = match(BODY, Markers(np.ones((1, 1, 3)), ["Y"]), Matching())
    assert targets.notes == ("No marker matches X, Z; solved without.",)


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_the_up_axis_becomes_y_without_a_mirror(up):
    rotation = to_model_axes(up)
    direction = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    assert rotation @ direction == pytest.approx([0, 1, 0])
    assert np.linalg.det(rotation) == pytest.approx(1)


def test_the_default_axes_are_the_courses():
    assert to_model_axes(Matching().up) @ [1, 2, 3] == pytest.approx([2, 3, 1])
    with pytest.raises(IKError, match="up axis"):
        to_model_axes("w")


@pytest.mark.parametrize(
    "others", [["*3"], [""], ["Unlabeled_1042"], ["Box_1", "Box_2"], ["Box_X", "Box_Lid"]]
)
def test_a_subject_before_an_underscore_is_found_among_other_markers(others):
    first = len(others) + 1
    assert chosen([*others, "Anna_X", "Anna_Y", "Anna_Z"]) == [first, first + 1, first + 2]


def test_a_prop_with_a_marker_of_the_same_name_is_passed_over():
    assert chosen(["box:X", "box:lid", "anna:X", "anna:Y", "anna:Z"]) == [3, 4, 5]


def test_two_subjects_before_underscores_are_named_and_can_be_settled():
    labels = ["*1", "Anna_X", "Anna_Y", "Anna_Z", "Ben_B_X", "Ben_B_Y"]
    with pytest.raises(MarkerSetError, match=r"markers of Anna, Ben_B.*--subject"):
        chosen(labels)
    assert chosen(labels, subject="anna") == [2, 3, 4]
    assert chosen(labels, subject="Ben_B") == [5, 6, 0]
