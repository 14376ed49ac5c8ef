import os
import signal
import tempfile

# Before anything imports rclpy or NumPy. Each test process gets a ROS domain of its own.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_settings = tempfile.TemporaryDirectory(prefix="ouro-")  # for fixtures that outlast one test
_first_domain = int(os.environ.get("ROS_DOMAIN_ID") or 20 + os.getppid() % 20 * 4)
os.environ.update(
    XDG_CONFIG_HOME=_settings.name,
    XDG_STATE_HOME=_settings.name,
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_DOMAIN_ID=str(_first_domain + 1 + _worker % 4),
    ROS_PYTHON_CHECK_FIELDS="1",
    OPENBLAS_NUM_THREADS="1",
)
# A shell starts a background job with Ctrl-C ignored, which our child processes would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

import hypothesis  # noqa: E402
import pytest  # noqa: E402

from support.processes import Running, needed_program  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


# They are declared here because `colcon test` reads each package's own setup.cfg.
MARKERS = (
    "slow: left out of `make test`, and run by `make test-all`",
    "realtime: needs the clock to keep pace, so it runs beside no other such test",
    "ros_install: needs a sourced ROS install, and skips without one",
    "shared_data: needs other people's data in ../shared, and skips without it",
)
LONGEST_FOLDERS = ("report", "policy")
YIELDING_NICENESS = 10


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Give the real-time tests one worker, and share out the rest by file, the longest first."""
    if not hasattr(config, "workerinput"):
        return
    for item in items:
        group = "realtime" if item.get_closest_marker("realtime") else item.location[0]
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(
        key=lambda item: (
            not item.get_closest_marker("realtime"),
            item.path.parent.name not in LONGEST_FOLDERS,
        )
    )


def pytest_runtest_setup(item):
    """A robot stops when its control is starved, so all other tests yield to the real-time ones."""
    if hasattr(item.config, "workerinput") and not item.get_closest_marker("realtime"):
        os.nice(max(YIELDING_NICENESS - os.nice(0), 0))


def _refuse_to_skip(report):
    """CI has all that the tests need, apart from a ROS install and other people's data."""
    may_skip = {"ros_install", "shared_data"} & set(report.keywords)
    if os.environ.get("CI") and report.skipped and not may_skip:
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_to_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    report.keywords = collector.keywords
    return _refuse_to_skip(report)


@pytest.fixture(autouse=True)
def settings_folder(tmp_path_factory, monkeypatch):
    """No test may see, or replace, the calibration or the heat of the user's robot."""
    folder = tmp_path_factory.mktemp("user") / "settings"
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    return folder / "ouro"


@pytest.fixture
def ouro(capfd):
    """Runs the command in this process. Returns its exit code, stdout and stderr."""
    from ouro_bringup.cli import main

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capfd.readouterr()

    return run


@pytest.fixture
def start(tmp_path):
    """Starts `ouro …`, or `program …`, as a process that is ended with the test."""
    started = []

    def run(*arguments, **options):
        started.append(Running(arguments, tmp_path / f"output-{len(started)}", **options))
        return started[-1]

    yield run
    for each in started:
        each.stop()


@pytest.fixture
def probe():
    """A spinning ROS node in a namespace of its own, for a graph to be launched into."""
    pytest.importorskip("rclpy", reason="the ros extra is not installed")
    from support.probe import Probe

    with Probe() as node:
        yield node


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from support import pages

    program = needed_program("chromium", "chromium-browser", "google-chrome")
    with pages.chromium(program, tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    from support import pages

    with pages.new_tab(browser) as tab:
        yield tab
