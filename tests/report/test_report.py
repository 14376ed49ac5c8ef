import json
import re

import numpy as np
import pytest

from ouro_bag.series import Series
from ouro_report.figures import figures, latch_events, travelled
from support.bags import message
from support.runs import emulated_run, read_back, status, write_run

QUICK = "--no-harness", "--threads", 1


@pytest.fixture(scope="module")
def rows():
    return emulated_run(seconds=1.5)


@pytest.mark.parametrize(
    ("faults", "behavior", "fault", "joint"),
    [
        ("", "roll", "none", None),
        ("delay=0.06", "roll", "delay", None),
        ("weak=0.5", "wave", "weak", None),
        ("dead=j6", "wave", "dead", "j6"),
        ("reversed=j3", "crawl", "reversed", "j3"),
    ],
)
def test_a_hidden_fault_is_named(ouro, tmp_path, faults, behavior, fault, joint):
    bag = write_run(tmp_path / "bag", emulated_run(faults, behavior, seconds=2.4, seed=3))
    code, out, _ = ouro("report", bag, "--json", *QUICK)
    diagnosis = json.loads(out)["diagnosis"]
    assert code == 0 and (diagnosis["fault"], diagnosis["joint"]) == (fault, joint)
    assert diagnosis["agreement"] > 0.5


def test_slow_servos_are_named(ouro, tmp_path):
    profile = tmp_path / "slow.json"
    profile.write_text('{"version": 1, "slew_rad_s": 2.5}')
    bag = write_run(tmp_path / "bag", emulated_run(seconds=2.4, robot=profile))
    assert "Likely difference: slower servos" in ouro("report", bag, *QUICK)[1]


def test_the_page_stands_alone_and_keeps_text_as_text(ouro, rows, tmp_path):
    odd = "<script>alert(1)</script>"
    end = rows[-1][1]
    more = [status(end, "link", 2, odd), ("behavior", end, message("std_msgs/String", odd))]
    out = tmp_path / "report.html"
    code, text, _ = ouro("report", write_run(tmp_path / "a<b", rows + more), "--out", out)
    assert code == 0 and "No fault found" in text
    page = out.read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "a&lt;b" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    sections = dict(part.split("</h2>") for part in page.split("<h2>")[1:])
    assert all("<img" in sections[h] for h in ("The run", "Beside the simulator", "Servo load"))
    assert all("<table" in sections[h] for h in ("Faults", "Link quality", "Harness"))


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
    bag, out = write_run(tmp_path / "bag", rows[:200]), tmp_path / "page.html"
    (bag / "metadata.yaml").write_text(
        (write_run(tmp_path / "more/bag", rows) / "metadata.yaml").read_text()
    )
    code, text, _ = ouro("report", bag, "--json", "--out", out, *QUICK)
    (warning,) = json.loads(text)["warnings"]
    assert code == 0 and "does not hold the messages" in warning and warning in out.read_text()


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
