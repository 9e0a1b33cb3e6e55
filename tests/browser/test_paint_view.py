"""The Paint view's tools: what is on screen must be what the daemon holds."""

import io
import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from easel import BLUE, RED, WHITE, Easel, is_blank, openraster
from tab import encoded, noise, pixels

pytestmark = pytest.mark.slow

ACROSS = [(30, 60), (150, 140), (270, 60)]
DOWN = [(150, 20), (135, 100), (150, 180)]


@pytest.fixture
def unsized(visit, server):
    return Easel(visit(server.url + "/#paint"))


@pytest.fixture
def easel(unsized):
    return unsized.give_size("#new-painting", 300, 200)


def test_paint_undo_redo_and_export(easel, server):
    edits = []
    easel.page.on("request", lambda sent: "view" in (sent.post_data or "") and edits.append(sent))
    easel.drag(*ACROSS, steps=5)
    first = easel.checked_screen()
    assert first.shape == (200, 300, 4)
    assert tuple(first[100, 90]) == BLUE
    pieces = [json.loads(sent.post_data)["ops"][0].get("piece", 0) for sent in edits]
    assert pieces == list(range(max(len(pieces), 1)))
    assert all("priority=high" in sent.url for sent in edits)

    easel.press("Red")
    easel.drag(*DOWN)
    second = easel.screen()
    assert tuple(second[100, 135]) == RED
    bare = pixels(easel.export("transparent"))
    assert (tuple(bare[100, 135]), bare[0, 0, 3]) == (RED, 0)
    easel.press("Undo")
    assert np.array_equal(easel.screen(), first)
    easel.keys("Control+Shift+Z")
    assert np.array_equal(easel.screen(), second)
    easel.press("New", "Continue")
    assert is_blank(easel.screen())
    easel.keys("Control+Z", "Control+Z", "Control+Z")
    easel.drag(*DOWN)
    easel.tab.settle()
    # The paper and the empty layer of each canvas, and the last stroke.
    assert len(server.get(easel.group()).json()["images"]) == 5


def test_the_first_picture_sets_the_size_and_later_ones_keep_theirs_and_move(unsized):
    photo, logo = noise(330, 210), noise(40, 30)
    unsized.add_picture("photo.png", encoded(photo))
    unsized.add_picture("logo.png", encoded(logo))
    assert unsized.layer_names() == ["logo.png", "photo.png"]
    unsized.press("Move the layer")
    unsized.drag((165, 105), (65, 55))
    unsized.keys("ArrowRight", "Shift+ArrowDown")
    expected = photo.copy()
    expected[50:80, 46:86] = logo
    assert np.array_equal(unsized.screen()[..., :3], expected)

    unsized.press("Brush")
    unsized.drag((200, 150), (300, 150))
    painted = unsized.checked_screen()
    assert tuple(painted[150, 250]) == BLUE
    assert np.array_equal(painted[:130, :, :3], expected[:130])
    unsized.give_size("#canvas-size", 130, 110)
    assert np.array_equal(unsized.screen(), painted[50:160, 100:230])

    # It arrives in the middle of a stroke.
    with unsized.page.expect_file_chooser() as chooser:
        unsized.press("Picture")
    unsized.drag((20, 20), (40, 20), lifts=False)
    chooser.value.set_files({"name": "large.png", "mimeType": "", "buffer": encoded(photo)})
    expect(unsized.notices).to_contain_text("At 330 × 210, it reaches past the canvas")
    unsized.page.mouse.up()
    assert unsized.layer_names() == ["large.png", "logo.png", "photo.png"]
    unsized.drag((20, 50), (100, 50))
    assert tuple(unsized.checked_screen()[50, 60]) == BLUE


def test_layers_blend_rename_merge_and_go_through_openraster(unsized):
    easel = unsized
    easel.add_picture("photo.png", encoded(noise(300, 200)))
    photo = easel.screen()
    easel.press("Layer", "Yellow")
    easel.page.get_by_label("Name", exact=True).fill("Glaze & <é>")
    easel.tab.control("mode", "#layer-fields").select_option("multiply")
    easel.tab.control("opacity", "#layer-fields").fill("0.5")
    easel.drag(*ACROSS)
    painted = easel.screen()
    expected = photo[100, 90, :3] * (0.5 + 0.5 * np.array([0xFF, 0xD1, 0x66]) / 255)
    assert np.abs(painted[100, 90, :3] - expected).max() <= 1
    for button in ["Hide {}", "Move {} down", "Remove {}"]:
        easel.press(button.format("Glaze & <é>"))
        assert np.array_equal(easel.screen(), photo)
        easel.keys("Control+Z")

    easel.press("Layer", "Hide Layer 3")
    saved = easel.export("ora")
    stack = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(saved)).read("stack.xml"))
    names = ["Layer 3", "Glaze & <é>", "photo.png", "Paper"]
    assert [layer.get("name") for layer in stack.iter("layer")] == names
    easel.press("New", "Continue")
    easel.open("saved.ora", saved)
    expect(easel.page.locator(".layer")).to_have_count(3)
    assert easel.layer_names() == names[:-1]
    expect(easel.page.get_by_label("Hide the paper")).to_be_visible()
    assert np.array_equal(easel.screen(), painted)

    easel.press("Remove Layer 3", "Merge down")
    assert easel.layer_names() == ["photo.png"]
    assert np.array_equal(easel.screen(), painted)
    easel.press("Undo", "Eraser")
    easel.set("radius", 30)
    easel.drag(*ACROSS)
    assert np.array_equal(easel.screen(), photo)


def test_fill_pick_and_a_selection(easel):
    easel.drag((150, 1), (150, 198))
    easel.press("Red", "Fill")
    easel.drag((20, 20))
    halves = easel.screen()
    assert [tuple(halves[100, x]) for x in [20, 150, 280]] == [RED, BLUE, WHITE]
    easel.keys("i")
    easel.drag((150, 100))
    expect(easel.page.locator("#color")).to_have_value("#1f3a8a")

    easel.keys("m")
    easel.drag((200, 50), (259, 89))
    expect(easel.page.locator("#selection-size")).to_have_text("60 × 40")
    easel.keys("b")
    easel.drag((180, 70), (290, 70), steps=4)
    changed = np.argwhere((easel.checked_screen() != halves).any(axis=2))
    assert (changed[:, 1].min(), changed[:, 1].max()) == (200, 259)
    easel.keys("Delete")
    assert np.array_equal(easel.screen(), halves)
    easel.keys("g")
    easel.drag((210, 60))
    expected = halves.copy()
    expected[50:90, 200:260] = BLUE
    assert np.array_equal(easel.screen(), expected)
    easel.press("Crop")
    assert np.array_equal(easel.screen(), expected[50:90, 200:260])

    easel.press("Undo", "Cut to a layer")
    easel.drag((210, 60), (10, 110))
    expected = halves.copy()
    expected[100:140, :60] = BLUE
    assert np.array_equal(easel.screen(), expected)

    easel.press("Layer", "White", "Fill")
    easel.page.get_by_label("All layers").check()
    easel.drag((10, 110))
    expected[100:140, :60] = WHITE
    assert np.array_equal(easel.screen(), expected)


def test_a_mypaint_brush_is_chosen_by_its_preview_and_keeps_the_size(easel, server):
    if "classic/charcoal" not in server.get("/v1/brushes").json()["brushes"]:
        pytest.skip("the MyPaint brushes are not installed")
    easel.set("radius", 17)
    easel.press("All brushes")
    easel.page.get_by_label("Find a brush").fill("classic · charcoal")
    sample = "#gallery-list [value='classic/charcoal'] img"
    assert (easel.tab.shown(sample)[..., 0] < 200).any()
    easel.page.locator(sample).click()
    expect(easel.tab.control("radius", "#brush-fields")).to_have_value("17")
    easel.drag(*ACROSS, steps=4)
    painted = easel.screen()
    assert not is_blank(painted)

    easel.tab.allow("status of 404")
    server.delete(easel.group())
    assert np.array_equal(pixels(easel.export()), painted)


def test_a_stylus_and_the_keyboard_paint(easel):
    session = easel.page.context.new_cdp_session(easel.page)
    kinds = ["mousePressed"] + ["mouseMoved"] * 8 + ["mouseReleased"]
    places = easel.on_page(*[(15 + 30 * index, 30) for index in range(10)])
    for index, (kind, (x, y)) in enumerate(zip(kinds, places, strict=True)):
        pen = {"pointerType": "pen", "button": "left", "buttons": 1, "force": (index + 1) / 10}
        session.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y} | pen)
    widths = (easel.screen()[..., 0] < 128).sum(axis=0)
    assert 0 < 2 * widths[45] < widths[240]

    easel.page.mouse.move(*easel.on_page((150, 100))[0])
    easel.keys("1", "Space", "Shift+ArrowRight", "Shift+ArrowRight", "Space", "Shift+ArrowDown")
    screen = easel.screen()
    assert tuple(screen[100, 220]) == BLUE
    assert is_blank(screen[115:])


def test_one_finger_paints_and_two_zoom_and_pan(visit, server):
    narrow = {"viewport": {"width": 380, "height": 740}, "has_touch": True}
    easel = Easel(visit(server.url + "/#paint", **narrow)).give_size("#new-painting", 300, 200)
    session = easel.page.context.new_cdp_session(easel.page)

    def touch(*frames):
        for kind, points in zip(["Start"] + ["Move"] * 9, frames, strict=False):
            fingers = [{"id": id, "x": x, "y": y} for id, (x, y) in enumerate(points)]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers}
            )
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    held = [(120, 100), (180, 100)]
    spread = easel.on_page((70, 120), (250, 120))
    touch(easel.on_page(*held), easel.on_page((90, 110), (210, 110)), spread)
    assert is_blank(easel.screen())
    assert np.allclose(easel.on_page(*held), spread, atol=2)
    touch(*[[point] for point in easel.on_page((130, 90), (150, 90), (170, 90))])
    touch(easel.on_page((150, 120)))
    screen = easel.screen()
    assert [tuple(screen[y, x]) for x, y in [(130, 90), (170, 90), (150, 120)]] == [BLUE] * 3


def test_a_stroke_that_meets_a_conflict_is_painted_again_whole(easel, server):
    easel.tab.allow("status of 409")
    easel.drag(*ACROSS, steps=6)
    undisturbed = easel.screen()
    easel.press("Undo")
    statuses = []

    def close_the_stroke_first(route):
        if '"piece"' in (route.request.post_data or "") and not statuses:
            path = route.request.url.removeprefix(server.url).partition("?")[0]
            statuses.append(server.post(path, params={"ops": "fill(color=00ff00)"}).status_code)
        route.continue_()

    easel.tab.settle().page.route("**/v1/images/**", close_the_stroke_first)
    with easel.page.expect_response(lambda answer: answer.request.method == "POST"):
        easel.drag(*ACROSS, steps=6, lifts=False)
    easel.page.mouse.up()
    assert np.array_equal(easel.checked_screen(), undisturbed)
    assert statuses == [200]


def test_what_the_daemon_refuses_is_undone(easel):
    easel.tab.allow("status of 400", "status of 413", "status of 415")
    easel.drag(*ACROSS)
    painted = easel.screen()
    easel.open("notes.txt", b"No picture is in here.")
    expect(easel.notices).to_contain_text("Cannot open notes.txt")
    for button in ["#new-painting", "#canvas-size"]:
        easel.press("Dismiss")
        easel.give_size(button, 60000, 60000)
        expect(easel.notices).to_contain_text("max-pixels")
        expect(easel.page.locator("#canvas-size")).to_have_text("300 × 200")
        assert np.array_equal(easel.screen(), painted)
    easel.set("radius", 9999)
    easel.drag(*DOWN)
    assert np.array_equal(easel.screen(), painted)
    expect(easel.notices).to_contain_text("The change is undone: stroke: radius must be")


def test_another_program_s_groups_and_offsets_keep_their_picture(unsized, server):
    stack = """<image w="120" h="80"><stack>
        <stack name="shaded" composite-op="svg:multiply" opacity="0.5">
            <layer name="a" src="tile.png" x="10" y="10"/><layer name="b" src="tile.png" x="30"/>
        </stack>
        <stack name="plain"><layer name="overhang" src="tile.png" x="-15" y="60"/></stack>
        <layer name="draft" src="tile.png" visibility="hidden" composite-op="svg:screen"/>
        <layer name="Paper" src="ground.png"/>
    </stack></image>"""
    file = openraster(stack, tile=noise(40, 30), ground=noise(120, 80))
    unsized.open("other.ora", file)
    expect(unsized.notices).to_contain_text("no groups")
    assert unsized.layer_names() == ["shaded", "overhang", "draft", "Paper"]
    flat = pixels(server.post("/v1/process?format=png", data=file).content)
    assert np.abs(unsized.screen().astype(int) - flat).max() <= 1
    unsized.press("Show draft")
    expect(unsized.page.locator(".layer", has_text="draft")).to_contain_text("screen · 100%")


@pytest.mark.parametrize(
    ("member", "words"),
    [
        ("<text/>", "Text, filters and other layers"),
        ('<layer src="tile.png" composite-op="krita:dissolve"/>', "may look different"),
    ],
)
def test_it_says_what_a_file_of_layers_loses(unsized, member, words):
    stack = f'<image w="40" h="30"><stack>{member}<layer src="tile.png"/></stack></image>'
    unsized.open("other.ora", openraster(stack, tile=noise(40, 30)))
    expect(unsized.notices).to_contain_text(words)


def test_the_keyboard_s_stroke_goes_on_past_a_resting_finger(visit, server):
    easel = Easel(visit(server.url + "/#paint", has_touch=True))
    easel.give_size("#new-painting", 300, 200).keys("1")
    session = easel.page.context.new_cdp_session(easel.page)
    finger = dict(zip("xy", easel.on_page((30, 30))[0], strict=True))
    session.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
    easel.page.mouse.move(*easel.on_page((150, 100))[0])
    easel.keys("Space")
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    easel.keys("Shift+ArrowRight", "Space")
    screen = easel.screen()
    assert (screen[100, 150:190] == BLUE).all()
    assert is_blank(screen[:80])
