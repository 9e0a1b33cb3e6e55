"""What the views share: status, the token, themes, widths, and calls from other origins."""

import pytest
from playwright.sync_api import expect

from daemon import Daemon
from tab import LOGO

pytestmark = pytest.mark.slow

CALL = """async ([url, bytes]) => {
    // The header makes the browser send a preflight.
    const sent = { method: "POST", body: new Uint8Array(bytes), headers: { "X-Request-Id": "a1" } };
    try {
        const response = await fetch(url, sent);
        const body = [...new Uint8Array(await response.arrayBuffer())];
        return { headers: Object.fromEntries(response.headers), body };
    } catch (error) {
        return { refused: error.name };
    }
}"""


def test_an_allowed_origin_reads_pixels_headers_and_errors(visit, server, site):
    tab = visit(f"http://localhost:{site}")
    answer = tab.page.evaluate(CALL, [server.url + "/v1/invert", list(LOGO.read_bytes())])
    assert bytes(answer["body"]) == server.post("/v1/invert", data=LOGO.read_bytes()).content
    assert answer["headers"]["rasterd-width"] == "96"
    assert answer["headers"]["x-request-id"] == "a1"

    tab.allow("status of 400")
    answer = tab.page.evaluate(CALL, [server.url + "/v1/blur?radius=0", list(LOGO.read_bytes())])
    assert b"radius must be" in bytes(answer["body"])


def test_another_origin_is_refused_and_changes_nothing(visit, server, site):
    tab = visit(f"http://127.0.0.1:{site}")
    tab.allow("CORS policy", "ERR_FAILED", "status of 403")
    answer = tab.page.evaluate(CALL, [server.url + "/v1/invert", list(LOGO.read_bytes())])
    assert answer == {"refused": "TypeError"}

    # A simple request has no preflight, so it is the daemon that must refuse it.
    stored = server.put("/v1/images/origins/a?width=4&height=4").json()
    edit = "(url) => fetch(url, { method: 'POST', mode: 'no-cors' }).then(() => {}, () => {})"
    refused = server.metric("rasterd_errors_total", code="origin_not_allowed")
    tab.page.evaluate(edit, server.url + "/v1/images/origins/a?ops=invert")
    assert server.metric("rasterd_errors_total", code="origin_not_allowed") == refused + 1
    assert server.get("/v1/images/origins").json()["images"] == [stored]


def test_it_asks_for_the_token_and_keeps_it_out_of_the_command(visit):
    with Daemon("--executors", "openmp", "--token", "open-sesame-0123456789") as guarded:
        tab = visit(guarded.url)
        tab.allow("status of 401")
        tab.press("Cancel")
        expect(tab.page.locator("#outage")).to_contain_text("needs a token")
        tab.press("Try again")
        tab.page.locator("#token").fill("wrong")
        tab.press("Continue")
        expect(tab.page.locator("#token-refused")).to_be_visible()
        tab.page.locator("#token").fill("open-sesame-0123456789")
        tab.page.keyboard.press("Enter")
        expect(tab.page.locator("#curl")).to_contain_text("Bearer $RASTERD_TOKEN")
        tab.page.reload()
        assert tab.shown("#after").shape == (640, 960, 4)
        assert "sesame" not in tab.page.content()
        tab.page.close()


def test_status_shows_devices_and_requests_and_a_daemon_that_has_gone(visit, tmp_path):
    with Daemon("--executors", "openmp", "--queue", "77", "--store-dir", tmp_path) as own:
        tab = visit(own.url + "/#status")
        gauges = tab.page.locator("#gauges .card")
        expect(tab.page.locator("#devices h3")).to_have_text([own.devices()[0]["name"]])
        expect(gauges.filter(has_text="Queue")).to_contain_text("of 77 places")
        expect(gauges.filter(has_text="Store")).to_contain_text("on disk")
        expect(tab.page.locator("#chart-empty")).to_be_visible()

        own.post("/v1/invert", data=b"no picture")
        tab.press("Send 100 thumbnails")
        expect(gauges.first).to_contain_text("101since the start; 1 failed")
        for series in ["answered", "failed"]:
            expect(tab.page.locator(f"#chart .{series}")).to_be_visible()
        expect(tab.page.locator("#health")).to_have_text("Ready")
        tab.allow("net::ERR_", "status of 503")
    expect(tab.page.locator("#health")).to_have_text("Offline")
    expect(tab.page.locator("#status-error")).to_contain_text("does not answer")


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1280, "light")])
def test_every_view_fits_its_width_and_names_its_controls(visit, server, width, scheme):
    tab = visit(server.url, viewport={"width": width, "height": 740}, color_scheme=scheme).settle()
    for view in ["Process", "Paint", "Status"]:
        tab.page.get_by_role("link", name=view).click()
        expect(tab.page).to_have_title(f"{view} · rasterd")
        tab.settle()
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
        lines = [line.strip() for line in tab.page.locator("body").aria_snapshot().splitlines()]
        roles = ("- button", "- slider", "- spinbutton", "- combobox", "- checkbox", "- textbox")
        controls = [line for line in lines if line.startswith(roles)]
        assert controls
        assert [line for line in controls if '"' not in line.partition(":")[0]] == []

    light, dark = "rgb(244, 243, 240)", "rgb(17, 17, 20)"
    first, other = (dark, light) if scheme == "dark" else (light, dark)
    expect(tab.page.locator("body")).to_have_css("background-color", first)
    tab.press("Switch between light and dark")
    tab.page.reload()
    expect(tab.page.locator("body")).to_have_css("background-color", other)
