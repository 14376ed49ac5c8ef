import pytest

from support import pages
from support.processes import needed_program


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = needed_program("chromium", "chromium-browser", "google-chrome")
    with pages.chromium(program, tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with pages.new_tab(browser) as tab:
        yield tab
