"""One headless Chromium for the tests here, and pages whose console must stay clean."""

import functools
import http.server
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

pytest.register_assert_rewrite("daemon", "easel", "tab")

from daemon import PATIENCE, Daemon  # noqa: E402
from tab import LAUNCH, Tab  # noqa: E402


@pytest.fixture(scope="session")
def browser():
    if not LAUNCH["executable_path"]:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 1000 / 3)
    with sync_playwright() as playwright, playwright.chromium.launch(**LAUNCH) as it:
        yield it


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The port of another web server, which has an empty page."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="session")
def server(site):
    """A daemon that lets in the site as localhost, but not as 127.0.0.1."""
    with Daemon("--executors", "openmp", "--cors-origins", f"http://localhost:{site}") as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens a URL in a new profile. A console error that the test did not allow fails it."""
    tabs = []

    def open_tab(url, **options):
        defaults = {
            "viewport": {"width": 1280, "height": 860},
            "reduced_motion": "reduce",
            "permissions": ["clipboard-read", "clipboard-write"],
        }
        tabs.append(Tab(browser.new_context(**defaults | options).new_page()))
        tabs[-1].page.goto(url)
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [error for tab in tabs for error in tab.unexpected_errors()] == []
