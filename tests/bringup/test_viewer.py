import re

from support.processes import wait_until


def test_the_browser_shows_the_wheel_rolling(start, probe, page):
    run = start("launch", "sim_roll", "viewer:=web", probe.argument)
    page.goto(run.expect(r"open (http://127\.0\.0\.1:\d+)")[1])
    page.get_by_text("Behavior: roll").wait_for()

    def distance():
        return float(re.search(r"Distance: (\S+) m", page.inner_text("body"))[1])

    before = distance()
    wait_until(lambda: distance() > before + 0.3)
