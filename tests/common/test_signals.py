import sys
import threading

import pytest

from ouro_common.signals import StopRequest


@pytest.mark.parametrize("line", range(40))
def test_a_handler_may_set_it_at_any_line_of_a_wait(line):
    request, lines = StopRequest(), iter(range(10**6))

    def interrupt(frame, event, argument):  # on the waiting thread, as a signal handler runs
        if next(lines) == line:
            request.set()
        return interrupt

    def wait():
        sys.settrace(interrupt)
        while not request.wait(0.001):
            pass

    (waiter := threading.Thread(target=wait, daemon=True)).start()
    waiter.join(10)
    assert not waiter.is_alive()


def test_it_wakes_all_who_wait():
    request = StopRequest()
    waiters = [threading.Thread(target=request.wait, daemon=True) for _ in range(3)]
    for waiter in waiters:
        waiter.start()
    assert not request.wait(0.01) and not request.is_set()
    request.set()
    for waiter in waiters:
        waiter.join(10)
    assert request.wait() and not any(waiter.is_alive() for waiter in waiters)
