import numpy as np
import pytest

from ouro_bag.clock import BagClock
from ouro_bag.series import Series

TIMES = np.arange(300) * 0.01
EPOCH = 1.7e9


@pytest.mark.parametrize(
    ("recorded", "stamps"),
    [
        pytest.param(TIMES / 20, 50 + TIMES, id="fast"),
        pytest.param(TIMES * 5, TIMES, id="slow"),
        pytest.param(TIMES, 0 * TIMES, id="blank"),
        pytest.param(TIMES, 0 * TIMES + 7, id="frozen"),
        pytest.param(TIMES, (EPOCH + TIMES) * (TIMES > 1), id="blank at first"),
        pytest.param(TIMES, TIMES + 9 * (TIMES < 1), id="restart"),
        pytest.param(TIMES, TIMES + 3600 * (TIMES > 1), id="leap"),
        pytest.param(TIMES, TIMES + 30 * (TIMES == 1), id="glitch"),
        pytest.param(TIMES.round(), TIMES, id="bursts"),
    ],
)
def test_the_robots_time_is_found(recorded, stamps):
    clock = BagClock(np.c_[EPOCH + recorded, stamps])
    assert clock.when(EPOCH + recorded, stamps) == pytest.approx(TIMES, abs=1e-5)


def test_publishers_that_share_a_topic_do_not_stretch_time():
    stamps = np.c_[TIMES + 5, TIMES + 5, TIMES + 4.98].ravel()
    recorded = np.arange(900) * 0.01 / 3
    assert BagClock(np.c_[recorded, stamps]).when(recorded, stamps) == pytest.approx(stamps - 5)


def test_a_leap_is_a_pause_only_where_that_is_allowed():
    rows = np.c_[TIMES, TIMES + 30 * (TIMES > 1)]
    assert BagClock(rows).when(TIMES[-1]) == pytest.approx(32.99)
    assert BagClock(rows, leap_s=1).when(TIMES[-1]) == pytest.approx(2.99)


def test_another_topic_goes_by_its_stamps_only_if_they_are_the_robots():
    clock = BagClock(np.c_[TIMES, TIMES])
    recorded = np.array([-1.0, 0.5, 0.6, 4.0])
    assert clock.when(recorded, recorded - 0.02) == pytest.approx(recorded - 0.02)
    for stamps in (np.nan, 0 * recorded, recorded + EPOCH):
        assert clock.when(recorded, stamps) == pytest.approx(recorded)


def test_a_series_holds_and_drops_rows():
    series = Series(np.array([1.0, 2.0, 2.0, 3.0]), np.array([10.0, 20.0, 30.0, np.nan]))
    assert series.finite().distinct().values.tolist() == [10, 30]
    assert series.age(np.array([0.0, 2.5])).tolist() == [np.inf, 0.5]
    assert not Series().finite().distinct()
