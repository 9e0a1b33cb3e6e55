"""The Paint view: what is on screen must be what the daemon holds."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from daemon import wait_until
from tab import SAMPLE, pixels

pytestmark = pytest.mark.slow

ACROSS = [(0.1, 0.3), (0.5, 0.7), (0.9, 0.3)]
DOWN = [(0.5, 0.1), (0.45, 0.5), (0.5, 0.9)]


@pytest.fixture
def tab(visit, server):
    tab = visit(server.url + "/#status").settle()
    with tab.page.expect_request("**/v1/images/**") as first:
        tab.page.get_by_role("link", name="Paint").click()
    tab.group = re.search(r"/v1/images/[^/]+", first.value.url)[0]
    return tab.settle()


def checked_screen(tab):
    """The canvas's pixels, which must equal the daemon's own flattening of the layers."""
    screen = tab.shown("#canvas")
    name, data = tab.download("Export PNG")
    assert name == "painting.png"
    assert np.array_equal(screen, pixels(data))
    return screen


def is_blank(screen):
    return (screen == 255).all()


def stored_names(server, tab):
    return [image["name"] for image in server.get(tab.group).json().get("images", [])]


def test_paint_undo_redo_and_export(tab, server):
    edits = []
    tab.page.on("request", lambda sent: sent.method == "POST" and edits.append(sent))
    assert is_blank(checked_screen(tab))
    tab.drag("#canvas", *ACROSS, steps=10)
    first = checked_screen(tab)
    assert tuple(first[400, 360]) == (0x1F, 0x3A, 0x8A, 255)

    pieces = [json.loads(sent.post_data) for sent in edits if tab.group in sent.url]
    assert [piece["ops"][0].get("piece", 0) for piece in pieces] == list(range(len(pieces)))
    assert all("priority=high" in sent.url for sent in edits if tab.group in sent.url)
    view = server.get(f"{tab.group}/paper", params={"ops": json.dumps(pieces[-1]["view"]["ops"])})
    assert np.array_equal(first, pixels(view.content))

    tab.press("Red")
    tab.drag("#canvas", *DOWN)
    second = checked_screen(tab)
    assert tuple(second[400, 540]) == (0xD6, 0x45, 0x24, 255)
    tab.press("Undo")
    assert np.array_equal(checked_screen(tab), first)
    tab.page.keyboard.press("Control+Shift+Z")
    assert np.array_equal(tab.shown("#canvas"), second)
    tab.press("Clear")
    assert is_blank(tab.shown("#canvas"))
    tab.page.keyboard.press("Control+Z")
    assert np.array_equal(tab.shown("#canvas"), second)


def test_layers_blend_hide_move_and_erase(tab):
    tab.choose_file(lambda: tab.press("Picture"), "quay.jpg", SAMPLE.read_bytes())
    expect(tab.page.locator(".layer")).to_have_count(2)
    photo = tab.shown("#canvas")
    tab.press("Layer")
    tab.settle().press("Yellow")
    tab.control("mode", "#layer-fields").select_option("multiply")
    tab.control("opacity", "#layer-fields").fill("0.5")
    tab.drag("#canvas", *ACROSS)
    painted = checked_screen(tab)
    expected = photo[400, 360, :3] * (0.5 + 0.5 * np.array([0xFF, 0xD1, 0x66]) / 255)
    assert np.abs(painted[400, 360, :3] - expected).max() <= 1

    for button in ["Hide Layer 3", "Move Layer 3 down", "Remove Layer 3"]:
        tab.press(button)
        assert np.array_equal(tab.shown("#canvas"), photo)
        tab.press("Undo")
    assert np.array_equal(tab.shown("#canvas"), painted)

    tab.press("Eraser")
    tab.control("radius", "#brush-fields").fill("30")
    tab.drag("#canvas", *ACROSS)
    assert np.array_equal(checked_screen(tab), photo)


def test_a_mypaint_brush_paints(tab, server):
    if "classic/charcoal" not in server.get("/v1/brushes").json()["brushes"]:
        pytest.skip("the MyPaint brushes are not installed")
    tab.control("brush", "#brush-fields").select_option("classic/charcoal")
    tab.drag("#canvas", *ACROSS, steps=8)
    assert not is_blank(checked_screen(tab))
    assert (tab.shown("#brush-preview")[..., 0] < 200).any()


def test_a_pen_paints_wider_where_it_is_pressed_harder(tab):
    box = tab.page.locator("#canvas").bounding_box()
    session = tab.page.context.new_cdp_session(tab.page)
    kinds = ["mousePressed"] + ["mouseMoved"] * 8 + ["mouseReleased"]
    for index, kind in enumerate(kinds):
        where = {"x": box["x"] + box["width"] * (index + 1) / 11, "y": box["y"] + box["height"] / 2}
        pen = {"pointerType": "pen", "button": "left", "buttons": 1, "force": (index + 1) / 10}
        session.send("Input.dispatchMouseEvent", {"type": kind, "clickCount": 1} | where | pen)
    widths = (checked_screen(tab)[..., 0] < 128).sum(axis=0)
    assert 0 < 2 * widths[240] < widths[900]


def test_the_keyboard_paints(tab):
    tab.page.locator("#canvas").focus()
    for key in ["Space", "Shift+ArrowRight", "Shift+ArrowRight", "Space", "Shift+ArrowDown"]:
        tab.page.keyboard.press(key)
    screen = checked_screen(tab)
    assert not is_blank(screen[400, 660])
    assert is_blank(screen[420:])


def test_a_stroke_that_meets_a_conflict_is_painted_again_whole(tab, server):
    tab.allow("status of 409")
    tab.drag("#canvas", *ACROSS)
    undisturbed = tab.shown("#canvas")
    tab.press("Undo")
    statuses = []

    def close_the_stroke_first(route):
        if '"piece"' in (route.request.post_data or "") and not statuses:
            path = route.request.url.removeprefix(server.url).partition("?")[0]
            statuses.append(server.post(path, params={"ops": "fill(color=00ff00)"}).status_code)
        route.continue_()

    tab.settle().page.route("**/v1/images/**", close_the_stroke_first)
    tab.drag("#canvas", *ACROSS, steps=12)
    screen = checked_screen(tab)
    assert statuses == [200]
    assert any("status of 409" in error for error in tab.errors)
    assert np.mean((screen[..., 0] < 128) != (undisturbed[..., 0] < 128)) < 1e-4


def test_a_canvas_that_the_daemon_dropped_comes_back_with_its_history(tab, server):
    tab.allow("status of 404")
    tab.drag("#canvas", *ACROSS)
    first = tab.shown("#canvas")
    expect(tab.page.locator(".thumbnail img")).to_have_count(1)
    assert server.delete(tab.group).status_code == 204

    tab.drag("#canvas", *DOWN)
    expect(tab.page.locator("#notices")).to_contain_text("it is restored")
    second = checked_screen(tab)
    assert np.array_equal(second[:, :400], first[:, :400])
    assert not np.array_equal(second, first)
    tab.press("Undo")
    assert np.array_equal(tab.shown("#canvas"), first)


def test_images_are_deleted_once_nothing_needs_them(tab, server):
    for _ in range(3):
        tab.drag("#canvas", *DOWN)
        tab.settle().press("Undo")
    tab.settle()
    assert len(stored_names(server, tab)) == 3  # The paper, the blank layer and the redo step.
    tab.page.goto(server.url + "/health")
    tab.allow("status of 404")  # That page has no icon.
    wait_until(lambda: not stored_names(server, tab), "the group to be deleted")
