"""Each thing that a report says agrees with the rest of it, and with the robot."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from ouro_bag.robot.run import RecordedRun
from ouro_bag.series import Series
from ouro_core.control import Stopped
from ouro_core.requests import PAUSED_ADVICE
from ouro_core.stop_rules import CURRENT_LIMIT
from ouro_report.figures import figures
from ouro_report.page import html, plots
from ouro_report.page.chart import Chart, PlotLine
from ouro_report.rendering import without_folders
from support.bags import EPOCH_S, message, odometry
from support.runs import (
    behavior_status,
    emulated_run,
    read_back,
    status,
    told,
    unsimulated,
    write_run,
)

QUICK = "--no-harness", "--threads", 1


def text_of(markup):
    return re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.DOTALL)


@pytest.fixture(scope="module")
def unplugged():
    return emulated_run("unplug@1.8-2.9", seconds=3.0)


@pytest.mark.parametrize("without", [(), ("/diagnostics",)])
def test_the_worst_two_seconds_are_those_of_the_stop_rule(tmp_path, without):
    rows = emulated_run("drop=0.4 jam=3@1.3", seconds=3.0)
    report = unsimulated(tmp_path / "bag", rows, without=without)
    assert report.figures["link"]["loss"] > 0.3 and "A for 2 s" in report.lead.title
    assert CURRENT_LIMIT < report.figures["current_peak"] < 1.1 * CURRENT_LIMIT


def test_the_worst_two_seconds_count_samples_that_only_the_robot_saw(tmp_path, unplugged):
    said = status(unplugged[-1][1], "servos", 0, "", mean_current_a="3.104")
    assert unsimulated(tmp_path / "bag", [*unplugged, said]).figures["current_peak"] == 3.104


def test_means_of_current_are_over_time_and_not_over_samples():
    times = np.r_[np.arange(0, 4, 0.01), np.arange(4, 8, 0.05)]
    found = figures(RecordedRun(current=Series(times, np.where(times < 4, 1.0, -3.0))))
    assert found["current_mean"] == pytest.approx(2.0, abs=0.02)
    assert found["current_peak"] == pytest.approx(3.0, abs=0.08)


def test_a_plot_draws_nothing_where_nothing_was_heard(tmp_path, unplugged):
    run = read_back(write_run(tmp_path / "bag", unplugged))
    chart = plots.timeline(run, [])
    (line,) = chart.panels["Current", "A"]
    assert np.isnan(line.values).sum() == 1 and np.nanmax(np.diff(line.times)) < 0.1
    paths = ElementTree.fromstring(chart.svg(720, 84)).iterfind(".//{*}svg/{*}path")
    assert sum(path.get("stroke") == line.colour for path in paths) == 2


def test_a_plot_puts_values_where_its_axes_say():
    line = PlotLine(np.array([2.0, 3.0, 4.5]), np.array([-0.2, 0.4, 0.1]), "red")
    picture = ElementTree.fromstring(Chart({("a", "b"): [line]}, (2, 5), {}, {}).svg(400, 100))
    heights = {each.text: float(each.get("y")) - 3.5 for each in picture.iterfind("{*}g/{*}text")}
    places = {each.text: float(each.get("x")) - 60 for each in picture.iterfind("{*}text")}
    drawn = re.findall(r"[\d.]+", picture.find(".//{*}path[@stroke='red']").get("d"))
    expected = places["2.0"], heights["-0.2"], places["3.0"], heights["0.4"], places["4.5"]
    assert list(map(float, drawn)) == pytest.approx([*expected, heights["0.1"]], abs=0.11)
    assert heights["0.4"] < heights["0.1"]


def test_an_unplugged_dongle_is_the_headline(tmp_path, unplugged):
    report = unsimulated(tmp_path / "bag", unplugged)
    (stop,) = report.findings
    assert re.fullmatch(r"Stopped at 1\.\d s: the dongle was unplugged", stop.title)
    assert stop.subject == "link" and re.search(r"cable.*heard again at 2\.\d s", stop.advice)
    assert "baud" not in text_of(html.page(report))


def test_an_older_bag_tells_of_an_unplugged_dongle_only_in_words(tmp_path, unplugged):
    rows = [r for r in unplugged if r[0] != "/diagnostics" or "link" not in r[2].status[0].name]
    rows += [
        status(2.0, "link", 2, "/dev/ttyUSB0 has dropped out. Check the dongle's cable"),
        status(3.0, "link", 2, "/dev/ttyUSB0 sends bytes, or may run at another baud rate than 9"),
    ]
    report = unsimulated(tmp_path / "bag", sorted(rows, key=lambda row: row[1]))
    assert report.lead.title.endswith("the dongle was unplugged")
    assert "baud" not in json.dumps(report.as_json())


def test_a_dongle_that_is_unplugged_matters_only_until_the_driving_is_over(tmp_path):
    rows = emulated_run(seconds=0.6)
    start, end = rows[0][1], rows[-1][1]
    early, late = (status(t, "link", 2, "gone", plugged_in="false") for t in (start, end + 2))
    assert unsimulated(tmp_path / "a", [early, *rows]).lead.title == "The dongle was unplugged"
    assert not unsimulated(tmp_path / "b", [*rows, late]).findings


@pytest.mark.slow
def test_a_stop_that_a_reversed_servo_caused_is_not_blamed_on_the_gain(ouro, tmp_path):
    bag = write_run(tmp_path / "bag", emulated_run("reversed=j4", "roll", seconds=3.2))
    code, text, _ = ouro("report", bag, "--between", 0, 1.9, *QUICK)
    title, advice = text.splitlines()[:2]
    assert code == 0 and "the servos drew over 3.1 A" in title and "gain" not in text
    assert advice.startswith("The likely cause is a reversed servo at j4. Run `ouro calibrate")


def test_a_stop_that_nothing_explains_begins_with_the_calibration(tmp_path):
    lead = unsimulated(tmp_path / "bag", emulated_run("jam=6", seconds=1.5)).lead
    assert lead.advice.index("ouro calibrate --auto") < lead.advice.index("gain")


def test_a_dead_servo_is_shown_on_a_phone_and_denied_nowhere(ouro, page, tmp_path):
    bag = write_run(tmp_path / "bag", emulated_run("dead=j6", seconds=1.3, seed=3, gain=0.4))
    assert ouro("report", bag, "--out", tmp_path / "page.html", *QUICK)[0] == 0
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content((tmp_path / "page.html").read_text())
    text = page.inner_text("body")
    assert page.locator(".verdict b").all_inner_texts() == ["Likely difference: a dead servo at j6"]
    assert page.locator(".marked text").all_text_contents() == ["j6"]
    assert "It has no joint sensors" in text and not re.search(r"Faults\s+None|Errors\s+0", text)
    overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.locator("html, .table").evaluate_all(overflowing) == 0
    scales = page.locator("img").evaluate_all("all => all.map(i => i.width / i.naturalWidth)")
    assert len(scales) >= 2 and min(scales) > 0.9


@pytest.mark.parametrize("link", ["s3", "s4"])
def test_the_battery_is_marked_where_the_profile_has_it(tmp_path, link):
    rows = told(emulated_run("battery=6.4", seconds=1.2), battery_link=link)
    marked = re.findall(r'"marked"><rect x="(\d+)', html.page(unsimulated(tmp_path / "bag", rows)))
    assert marked == [str(36 * int(link[1]) + 9)]


def test_a_gap_in_control_is_blamed_on_the_computer(tmp_path):
    rows = emulated_run(seconds=0.3)
    gap = Stopped(f"control paused for over 0.2 s. {PAUSED_ADVICE}")
    lead = unsimulated(tmp_path / "bag", [*rows, behavior_status(rows[-1][1], "wave", gap)]).lead
    assert (lead.subject, lead.advice) == ("computer", f"{PAUSED_ADVICE}.")


@pytest.mark.slow
def test_the_harness_gives_advice_and_folds_its_table_away(ouro, tmp_path, unplugged):
    bag, out = write_run(tmp_path / "bag", unplugged, without=["latch"]), tmp_path / "page.html"
    assert ouro("report", bag, "--out", out)[0] == 0
    section = out.read_text().partition("<h2>Harness</h2>")[2].partition("<h2>")[0]
    shown, _, folded = section.partition("<details>")
    assert "needs no change" in shown or "<li>Give " in shown
    assert "no fault of this run" in shown and "<table" in folded and "<table" not in shown


def test_a_cable_page_names_no_folder(tmp_path):
    from ouro_cable import Tracks, judge
    from ouro_report.cables.page import write_page

    failures, warnings = (
        {"hose": "the mesh /srv/cell/hose.stl is open"},
        ("/srv/cell/a.csv lacks j2.",),
    )
    tracks = Tracks({}, failures, 1, 1, (), None, (), None, warnings)
    write_page(tmp_path / "a.html", judge(tracks), "a")
    text = (tmp_path / "a.html").read_text()
    assert "hose.stl is open" in text and "a.csv lacks j2." in text and "/srv" not in text


def test_the_run_ends_with_the_robots_topics(tmp_path):
    rows = emulated_run(seconds=0.5)
    time = rows[-1][1] + 1.3
    late = "sim/odom", time, odometry(EPOCH_S + time, [0, 0, 0, 0, 0, 0, 1])
    assert read_back(write_run(tmp_path / "bag", [*rows, late])).duration < 0.51


def test_a_page_names_no_folder(ouro, tmp_path, unplugged):
    home = tmp_path / "Jane Doe"
    paths = {"robot": f"{home}/mine.json", "policy": "C:\\Users\\Jane Doe\\runs\\roll"}
    text = json.dumps({"version": 1, "port": "/dev/serial/by-id/usb-Jane", **paths})
    rows = [
        ("run/settings", unplugged[0][1], message("std_msgs/String", text)),
        *unplugged,
        status(5.0, "link", 2, "another node also publishes /imu_mid/data_raw. Stop it"),
    ]
    home.mkdir()
    bag = write_run(home / "bag", rows, without=["latch", "joint_states"])
    (bag / "metadata.yaml").write_text("damaged")
    assert ouro("report", bag, "--out", tmp_path / "page.html")[0] == 0
    text = text_of((tmp_path / "page.html").read_text())
    assert "Jane D" not in text and "Doe" not in text
    assert not re.search("/tmp|/dev|Users", text) and "publishes /imu_mid/data_raw." in text
    for kept in ("mine.json", "bag/metadata.yaml is damaged", "usb-Jane", "has dropped out"):
        assert kept in text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot read /home/me/a b.json: no", "cannot read a b.json: no"),
        ("in (/srv/runs/first/), at 3 rad/s and/or N/m", "in (first), at 3 rad/s and/or N/m"),
        ("D:/me/x.npz and \\\\server\\share\\y.npz.", "x.npz and y.npz."),
        (
            "http://localhost:8080/a/b and /diagnostics",
            "http://localhost:8080/a/b and /diagnostics",
        ),
    ],
)
def test_only_paths_are_cut(text, shown):
    assert without_folders(text, []) == shown
