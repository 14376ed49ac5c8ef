import json
import re

import numpy as np
import pytest

from ouro_bag.robot.run import RecordedRun
from ouro_bag.series import Series
from ouro_core.control import Stopped
from ouro_report.figures import figures, latch_events, travelled
from ouro_report.verdict import next_step
from support.bags import message
from support.runs import behavior_status, emulated_run, read_back, status, unsimulated, write_run

QUICK = "--no-harness", "--threads", 1


@pytest.fixture(scope="module")
def rows():
    return emulated_run(seconds=1.5)


def report_of(ouro, bag, *options):
    code, out, err = ouro("report", bag, "--json", *QUICK, *options)
    assert code == 0, err
    return json.loads(out)


@pytest.mark.parametrize(
    ("faults", "behavior", "named"),
    [
        ("", "roll", []),
        ("delay=0.06", "roll", [("delay", "link")]),
        ("weak=0.5", "wave", [("weak", "servos")]),
        ("swapped=j3:j7", "identify", [("swapped", "j3 and j7")]),
        ("turned=head_imu:180", "roll", [("imu_turned", "imu_head")]),
        (
            "turned=mid_imu:270 reversed=j6",
            "wave",
            [("imu_turned", "imu_mid"), ("reversed", "j6")],
        ),
    ],
)
@pytest.mark.slow
def test_each_hidden_fault_is_named(ouro, tmp_path, faults, behavior, named):
    gain = 0.4 if faults else 1.0  # At 0.4 this wheel hardly moves, which the next test covers.
    rows = emulated_run(faults, behavior, seconds=1.9, seed=3, gain=gain, busy=0.3)
    report = report_of(ouro, write_run(tmp_path / "bag", rows))
    causes = [each for each in report["findings"] if each["kind"] != "stopped"]
    assert sorted((each["kind"], each["subject"]) for each in causes) == named
    assert (report["headline"] == "No fault found") == (not named)
    assert all(f"by {turn}°" in str(report["findings"]) for turn in re.findall(r"u:(\d+)", faults))


@pytest.mark.parametrize(
    ("behavior", "piece", "blocks"),
    [
        ("roll", {"kind": "wall", "at_m": 0.45}, True),
        pytest.param("wave", {"kind": "wall", "at_m": 0.25}, True, marks=pytest.mark.slow),
        pytest.param(
            "wave",
            {"kind": "sill", "at_m": -0.05, "height_m": 0.025, "length_m": 0.08},
            False,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_what_is_in_its_way_is_marked_and_not_blamed_on_it(ouro, tmp_path, behavior, piece, blocks):
    rows = emulated_run("", behavior, 3.9 if behavior == "roll" else 7.9, seed=3, terrain=[piece])
    report = report_of(ouro, write_run(tmp_path / "bag", rows))
    found = [each for each in report["findings"] if each["kind"] != "stopped"]
    assert {each["kind"] for each in found} == ({"blocked"} if blocks else set())
    if blocks:
        said = re.search(r"(\S+) m from its start", found[0]["text"])
        assert float(said[1]) == pytest.approx(report["distance"], abs=0.05)
        assert report["blocked"][0]["start"] == found[0]["time"]


def test_a_behavior_that_says_it_is_blocked_is_believed(rows, tmp_path):
    wall = behavior_status(rows[-1][1] - 0.5, "drive", Stopped("blocked. Back away"))
    report = unsimulated(tmp_path / "bag", sorted([*rows, wall], key=lambda row: row[1]))
    stop, block = report.findings
    assert block.kind == "blocked" and block.time == stop.time and "calibrate" not in stop.advice


@pytest.mark.slow
def test_a_sound_wheel_that_only_rocks_is_not_blamed(ouro, tmp_path):
    rows = emulated_run("", "roll", seconds=1.9, seed=3, gain=0.4, busy=0.3)
    assert report_of(ouro, write_run(tmp_path / "bag", rows))["findings"] == []


@pytest.mark.parametrize(
    ("faults", "said", "subject"),
    [
        ("jam=6@1", "the servos drew over 3.1 A", "servos"),
        ("sensor=head_imu@1", "the head IMU does not answer", "imu_head"),
        ("battery=6.4@0.5", "the battery is low", "battery"),
        ("restart@1", "the robot restarted", "power"),
        ("dead_rail@1", "the servo rail is under 4.5 V", "power"),
    ],
)
def test_the_headline_is_what_stopped_the_robot(tmp_path, faults, said, subject):
    (stop,) = unsimulated(tmp_path / "bag", emulated_run(faults, seconds=2.4)).findings
    assert re.match(rf"Stopped at \d\.\d s: {said}", stop.title)
    assert stop.subject == subject and stop.advice


@pytest.mark.parametrize(
    ("faults", "kind"),
    [("drop=0.4", "packet_loss"), ("battery=6.4", "low_battery"), ("sensor=mid_imu", "sensor")],
)
def test_the_sensors_speak_for_a_bag_without_diagnostics(tmp_path, faults, kind):
    rows = emulated_run(f"{faults}@0.8", seconds=1.8)
    assert unsimulated(tmp_path / "bag", rows, without=["/diagnostics"]).lead.kind == kind


def test_a_failed_behavior_is_a_stop_but_unplugging_afterwards_is_not(rows, tmp_path):
    end = rows[-1][1]
    unplugged = status(end + 3, "servos", 2, "no telemetry. Check it", state="fault")
    assert not unsimulated(tmp_path / "a", [*rows, unplugged]).findings
    fall = behavior_status(end, "roll", Stopped("the robot has tipped over. Stand it up"))
    lead = unsimulated(tmp_path / "b", [*rows, fall]).lead
    assert lead.title.endswith("s: the robot has tipped over") and lead.advice.endswith(
        ". Stand it up."
    )


@pytest.mark.parametrize("behavior", ["wave", "identify", "roll"])
def test_the_recording_just_made_is_not_advised(behavior):
    assert behavior not in next_step(RecordedRun(behaviors=[(0.0, behavior)]))


def test_a_late_command_counts_from_when_it_was_sent(tmp_path):
    run = read_back(write_run(tmp_path / "bag", emulated_run(seconds=1.5, busy=2.0)))
    assert 0.015 < run.lateness < 0.04


@pytest.mark.slow
def test_a_horn_that_fits_only_a_few_seconds_is_not_blamed(ouro, tmp_path):
    rows = emulated_run("", "identify", seconds=30, seed=11017, busy=0.2)
    bag = write_run(tmp_path / "bag", rows, without=("odom", "joint_states", "servo/command"))
    assert report_of(ouro, bag)["findings"] == []


@pytest.mark.slow
def test_a_gentle_roll_is_not_blamed_on_slow_servos(ouro, tmp_path):
    rows = emulated_run("", "roll", seconds=8, seed=14006, gain=0.4, busy=0.37636110351893265)
    assert report_of(ouro, write_run(tmp_path / "bag", rows))["findings"] == []


def test_a_robot_that_only_its_mid_imu_has_on_its_back_is_sent_to_calibrate(tmp_path):
    for name, is_in_doubt in (("mid_imu", True), ("mid_imu upside_down=head_imu", False)):
        rows = emulated_run(f"upside_down={name}", seconds=0.6)
        (stop,) = unsimulated(tmp_path / str(is_in_doubt), rows).findings
        assert "on its back" in stop.title and ("mounted upside down" in stop.advice) == is_in_doubt


def test_the_page_stands_alone_and_keeps_text_as_text(ouro, rows, tmp_path):
    odd = "<script>alert(1)</script>"
    end = rows[-1][1]
    more = [status(end, "link", 2, odd), ("behavior", end, message("std_msgs/String", odd))]
    out = tmp_path / "report.html"
    bag = write_run(tmp_path / "a<b", rows + more)
    code, text, _ = ouro("report", bag, "--out", out, "--between", 0, 0.8, *QUICK)
    assert code == 0 and "No fault found" in text
    page = out.read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "a&lt;b" in page
    assert set(re.findall(r'(?:src|srcset|href)="(\w+):', page)) == {"data"}
    sections = dict(part.split("</h2>") for part in page.split("<h2>")[1:])
    assert all("<img" in sections[h] for h in ("The run", "Beside the simulator"))
    assert sections["Servo load"].count(" %<") == 8
    assert all("<table" in sections[h] for h in ("What the robot reported", "Link quality"))


@pytest.mark.parametrize(
    "options",
    [
        {"storage": "sqlite3"},
        {"storage": "sqlite3", "compression": "message"},
        {"compression": "file"},
        {"compression": "storage"},
        {"namespace": "/lab/left"},
    ],
    ids=str,
)
def test_every_kind_of_bag_reads_alike(rows, tmp_path, options):
    plain = figures(read_back(write_run(tmp_path / "plain", rows)))
    assert plain["link"]["samples"] > 140 and plain["current_driven"] > 0.5
    assert figures(read_back(write_run(tmp_path / "other", rows, **options))) == plain


def test_a_count_that_disagrees_with_the_metadata_is_in_the_report(ouro, rows, tmp_path):
    bag, out = write_run(tmp_path / "bag", rows[:80]), tmp_path / "page.html"
    (bag / "metadata.yaml").write_text(
        (write_run(tmp_path / "more/bag", rows) / "metadata.yaml").read_text()
    )
    code, text, _ = ouro("report", bag, "--json", "--out", out, *QUICK)
    (warning,) = json.loads(text)["warnings"]
    assert (
        code == 0
        and "does not hold the messages" in warning
        and "bag does not hold" in out.read_text()
    )


def test_a_split_bag_whose_recorder_was_killed_is_read_up_to_the_cut(rows, tmp_path):
    folder, third = tmp_path / "split", len(rows) // 3
    folder.mkdir()
    for number in range(3):
        part = write_run(tmp_path / f"run_{number}", rows[number * third : (number + 1) * third])
        data = next(part.glob("*.mcap")).read_bytes()
        (folder / f"run_{number}.mcap").write_bytes(data[: (None, -200, len(data) // 2)[number]])
    count = sum(row[0] == "imu_mid/data_raw" for row in rows[: 2 * third])
    assert len(read_back(folder).imu_mid) == count


@pytest.mark.parametrize(
    ("without", "said"),
    [
        (("servo/command", "servo/applied"), "no messages on servo/command"),
        (("imu_mid/data_raw", "imu_head/data_raw", "current"), "no messages on imu_head"),
        (("latch", "odom", "joint_states", "/diagnostics", "behavior"), "no messages on latch"),
        (("current", "joint_states"), "No fault found"),
    ],
)
def test_a_bag_with_topics_missing_still_gets_a_page(ouro, rows, tmp_path, without, said):
    bag, out = write_run(tmp_path / "bag", rows, without=without), tmp_path / "page.html"
    code, text, _ = ouro("report", bag, "--out", out, "--between", 0, 0.8, *QUICK)
    assert code == 0 and said in text
    listed = re.search("Not in the bag: .*", out.read_text())[0]
    assert all(topic in listed for topic in without if topic != "servo/applied")


def test_a_mistake_gets_one_message(ouro, rows, tmp_path):
    bag = write_run(tmp_path / "bag", rows)
    twice = [(f"/{side}/{r[0]}", *r[1:]) for r in rows[:20] for side in "ab" if r[0][0] != "/"]
    foreign = [("chatter", 0.0, message("std_msgs/String", "hello"))]
    (tmp_path / "noise.mcap").write_bytes(b"noise" * 100)
    for arguments, said in (
        ([tmp_path / "absent"], "there is no bag"),
        ([tmp_path / "noise.mcap"], "cannot read the bag"),
        ([write_run(tmp_path / "foreign", foreign)], "Its topics are: /chatter"),
        ([write_run(tmp_path / "two", twice)], "Give the namespace of one: a, b"),
        ([bag, "--out", bag / "metadata.yaml"], "no name for a web page"),
        ([bag, "--between", 2, 1], "the start first"),
        ([bag, "--between", 50, 60], "after the bag's end"),
    ):
        code, out, err = ouro("report", *arguments)
        assert code == 1 and not out and said in err and err.count("\n") == 1


def test_a_page_is_replaced_but_an_input_is_not(ouro, rows, tmp_path):
    bag, out = write_run(tmp_path / "bag", rows[:40]), tmp_path / "page.html"
    assert [ouro("report", bag, "--out", out, *QUICK)[0] for _ in range(2)] == [0, 0]
    code, _, err = ouro("report", bag, "--out", out, "--world", out, *QUICK)
    assert code == 1 and "is also an input" in err and "</html>" in out.read_text()


def test_a_bounce_is_no_latch_event_and_a_reset_is_no_travel():
    times = np.arange(100) * 0.01
    closed = np.zeros(100)
    closed[[20, 22]] = closed[24:60] = closed[61:80] = 1
    events = [(event["time"], event["closed"]) for event in latch_events(Series(times, closed))]
    assert events == [(0.2, True), (0.8, False)]
    places = np.column_stack([np.arange(100) % 50 * 0.01, np.zeros(100)])
    assert travelled(Series(times, places))[-1] == pytest.approx(0.98)
