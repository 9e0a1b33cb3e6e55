"""A painting outlasts reloads, restarts, other tabs and a lack of room, or the page says so."""

import contextlib
import json
import random

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from daemon import Daemon, wait_until
from easel import BLUE, RED, Easel, openraster
from store_files import kill
from tab import LAUNCH, SAMPLE, Tab, encoded, noise, pixels

pytestmark = pytest.mark.slow

RECIPES = """async () => {
    const { Journal } = await import("/web/journal.js");
    const news = await new Journal(() => {}).readNews();
    return news?.recipes.map(([, recipe]) => recipe instanceof Blob ? "file" : recipe.ops[0]) ?? [];
}"""


class Restartable(contextlib.ExitStack):
    """A daemon that comes back on its port."""

    def __init__(self):
        super().__init__()
        self.daemon = self.enter_context(Daemon("--executors", "openmp"))
        self.url = self.daemon.url

    def start(self, *args):
        address = f"127.0.0.1:{self.daemon.port}"
        self.daemon = self.enter_context(
            Daemon("--executors", "openmp", "--listen", address, *args)
        )


def small_easel(visit, url):
    return Easel(visit(url + "/#paint")).give_size("#new-painting", 300, 200)


def ends_of_strokes(easel):
    return [
        [int(value) for value in call["points"][-1][:2]] for call in easel.page.evaluate(RECIPES)
    ]


def reload(easel):
    easel.page.reload()
    easel.tab.settle()


def test_a_painted_12_megapixel_photo_outlasts_a_reload_and_restarts(visit, tmp_path):
    jpeg = encoded(np.asarray(Image.open(SAMPLE).resize((4000, 3000), Image.NEAREST)), "JPEG")
    with Restartable() as service:
        easel = Easel(visit(service.url + "/#paint"))
        easel.add_picture("photo.jpg", jpeg)
        easel.set("radius", 40)
        easel.drag((500, 500), (3500, 500))
        overview = easel.screen()
        assert overview.shape[1] <= 1000

        easel.press("Red", "Layer")
        easel.set("radius", 2)
        easel.keys("1", "+", "+", "Control+ArrowRight")
        easel.drag((2000, 1500), (2100, 1500))
        detail = easel.tab.shown("#detail")
        left, top = easel.page.locator("#detail").evaluate(
            "({ style }) => ['--x', '--y'].map((name) => Number(style.getPropertyValue(name)))"
        )

        exported = easel.export()
        picture, photo = pixels(exported), pixels(jpeg)
        assert picture.shape == (3000, 4000, 4)
        assert np.array_equal(detail, picture[top:, left:][: len(detail), : detail.shape[1]])
        assert tuple(picture[500, 2000]) == tuple(overview[len(overview) // 6, 400]) == BLUE
        assert [tuple(pixel) == RED for pixel in picture[1496:1505:4, 2050]] == [False, True, False]
        for untouched in [slice(0, 450), slice(550, 1495), slice(1506, None)]:
            assert np.array_equal(picture[untouched], photo[untouched])

        uploads = []
        easel.page.on("request", lambda sent: "ops=srgb" in sent.url and uploads.append(sent))
        reload(easel)
        expect(easel.page.locator("#zoom-actual")).to_have_text("200%")
        assert easel.export() == exported
        assert not uploads

        # The first restart loses every image, and the second finds them in the folder.
        for _ in range(2):
            easel.page.goto("about:blank")
            kill(service.daemon)
            service.start("--store-dir", tmp_path / "store")
            easel.page.goto(service.url + "/#paint")
            easel.tab.settle()
            assert easel.export() == exported
            assert len(uploads) == 1
        easel.press("Undo", "Fit")
        assert np.array_equal(easel.screen(), overview)
        easel.page.close()


def test_a_restart_in_the_middle_of_a_stroke_and_a_reload_in_the_next(visit):
    with Restartable() as service:
        easel = small_easel(visit, service.url)
        easel.tab.allow("net::ERR_", "status of 404")
        easel.drag((20, 20), (280, 20))
        easel.drag((20, 60), (150, 60), lifts=False)
        kill(service.daemon)
        easel.page.mouse.move(*easel.on_page((280, 60))[0])
        easel.page.mouse.up()
        easel.drag((20, 100), (280, 100))
        expect(easel.page.locator("#daemon-away")).to_be_visible()
        service.start()
        assert (easel.checked_screen()[20:101:40, 20:280] == BLUE).all()
        expect(easel.page.locator("#daemon-away")).to_be_hidden()

        easel.drag((20, 140), (200, 140), steps=3, lifts=False)
        wait_until(lambda: [200, 140] in ends_of_strokes(easel), "the open stroke to be kept")
        reload(easel)
        assert (easel.screen()[20:141:40, 20:200] == BLUE).all()
        easel.page.close()


def test_two_tabs_show_one_painting(visit, server):
    first = small_easel(visit, server.url)
    first.tab.allow("status of 404")
    first.drag((20, 20), (280, 20))
    page = first.page.context.new_page()
    page.goto(server.url + "/#paint")
    second = Easel(Tab(page))
    assert np.array_equal(second.screen(), first.screen())
    second.press("Layer")
    second.drag((20, 60), (280, 60))
    wait_until(lambda: np.array_equal(second.screen(), first.screen()), "the first tab to follow")
    assert (first.screen()[20:61:40, 20:280] == BLUE).all()

    # Both change it at the same moment: one change shows, and the other is a step behind.
    page.evaluate("""() => new Promise((resolve) => {
        indexedDB.open("rasterd-painting").onsuccess = ({ target }) => {
            // This holds up both tabs' writing until both have changed.
            const writing = target.result.transaction("painting", "readwrite");
            const store = writing.objectStore("painting");
            const hold = () => window.released || (store.get("revision").onsuccess = hold);
            hold();
            resolve();
        };
    })""")
    first.press("Layer")
    second.press("Remove Layer 2")
    page.evaluate("window.released = true")
    tabs = [first, second]
    late = wait_until(lambda: [tab for tab in tabs if tab.notices.inner_text()], "a notice")[0]
    expect(late.notices).to_contain_text("Another tab changed the painting")
    counts = {len(late.layer_names())}
    late.press("Undo")
    assert counts | {len(late.layer_names())} == {1, 3}


def test_a_full_browser_says_so_and_catches_up_when_there_is_room(visit, server):
    easel = Easel(visit(server.url + "/#status"))
    session = easel.page.context.new_cdp_session(easel.page)
    session.send("Storage.overrideQuotaForOrigin", {"origin": server.url, "quotaSize": 50_000})
    easel.page.get_by_role("link", name="Paint").click()
    easel.add_picture("noise.png", encoded(noise(300, 200)))
    warning = easel.page.locator("#not-kept")
    expect(warning).to_contain_text("its storage is full")
    with easel.page.expect_event("dialog") as prompt:
        easel.page.once("dialog", lambda dialog: dialog.dismiss())
        easel.page.close(run_before_unload=True)
    assert prompt.value.type == "beforeunload"

    session.send("Storage.overrideQuotaForOrigin", {"origin": server.url})
    easel.drag((20, 20), (280, 20))
    expect(warning).to_be_hidden()
    painted = easel.screen()
    server.delete(easel.group())
    reload(easel)
    assert np.array_equal(easel.screen(), painted)


def test_a_browser_whose_storage_is_off_paints_and_says_so(browser, tmp_path):
    block = 2
    settings = {"profile": {"default_content_setting_values": {"cookies": block}}}
    (tmp_path / "Default").mkdir()
    (tmp_path / "Default" / "Preferences").write_text(json.dumps(settings))
    with (
        Daemon("--executors", "openmp", "--token", "open-sesame-0123456789") as guarded,
        browser.browser_type.launch_persistent_context(tmp_path, **LAUNCH) as context,
    ):
        tab = Tab(context.new_page())
        tab.allow("status of 401")
        tab.page.goto(guarded.url + "/#paint")
        tab.page.locator("#token").fill("open-sesame-0123456789")
        tab.press("Continue")
        easel = Easel(tab).give_size("#new-painting", 300, 200)
        easel.press("Switch between light and dark", "Red")
        easel.drag((20, 20), (280, 20))
        assert (easel.checked_screen()[20, 20:280] == RED).all()
        expect(tab.page.locator("#not-kept")).to_contain_text("cannot keep your latest changes")
        assert tab.unexpected_errors() == []


def test_a_long_history_is_folded_into_a_file_and_outgrows_the_daemon(visit):
    # The picture takes 240 kB, and each step as much again.
    with Daemon("--executors", "openmp", "--store-memory", "2M") as small:
        easel = small_easel(visit, small.url)
        easel.tab.allow("status of 507", "status of 404")
        easel.set("radius", 150)
        easel.set("opacity", 0.01)
        # After 42 dabs and 39 selections, undo reaches back to the last dab but one.
        easel.keys_at_once({"key": " "}, 2 * 42)
        easel.keys_at_once({"key": "a", "ctrlKey": True}, 39)
        painted = easel.screen()
        wait_until(lambda: "file" in easel.page.evaluate(RECIPES), "the oldest steps to be folded")
        easel.keys_at_once({"key": "z", "ctrlKey": True}, 40)
        assert 0 < (easel.screen() - painted).max() <= 2
        assert len(easel.page.evaluate(RECIPES)) == 2
        assert any("status of 507" in error for error in easel.tab.errors)
        small.delete(easel.group())
        reload(easel)
        easel.press("Redo")
        assert np.array_equal(easel.screen(), painted)
        easel.page.close()


def test_undo_steps_make_room_for_a_file_of_layers(visit):
    with Daemon("--executors", "openmp", "--store-memory", "2M") as small:
        easel = small_easel(visit, small.url)
        easel.tab.allow("status of 507", "status of 404")
        easel.set("radius", 150)
        easel.set("opacity", 0.1)
        easel.keys_at_once({"key": " "}, 2 * 6)
        painted = easel.screen()
        # The file's five layers take 1.2 MB.
        assert small.metric("rasterd_store_bytes") > 1_000_000
        stack = '<image w="300" h="200"><stack>' + '<layer src="a.png"/>' * 5 + "</stack></image>"
        easel.open("five.ora", openraster(stack, a=noise(300, 200)))
        expect(easel.page.locator(".layer")).to_have_count(5)
        assert np.array_equal(easel.screen()[..., :3], noise(300, 200))
        easel.press("Undo")
        assert np.array_equal(easel.screen(), painted)
        easel.page.close()


@pytest.mark.parametrize(("status", "code"), [(504, "timeout"), (413, "too_large")])
def test_a_stroke_too_long_for_one_call_is_made_again_in_pieces(visit, server, status, code):
    easel = small_easel(visit, server.url)
    easel.tab.allow("status of 404", f"status of {status}")
    easel.set("opacity", 0.5)
    easel.keys("m")
    easel.drag((40, 30), (250, 190))
    easel.keys("b")
    easel.drag((20, 60), (280, 150), (150, 180), (150, 20), steps=7)
    painted = easel.screen()
    refused = []

    def refuse_long_strokes(route):
        calls = json.loads(route.request.post_data or "[{}]")
        if len(calls[0].get("points", [])) <= 3:
            return route.continue_()
        refused.append(calls)
        return route.fulfill(status=status, json={"code": code, "detail": "It is too long."})

    easel.page.route("**/v1/images/**", refuse_long_strokes)
    server.delete(easel.group())
    reload(easel)
    assert easel.notices.inner_text() == ""
    assert np.array_equal(easel.screen(), painted)
    assert refused


def test_a_random_run_of_edits_is_made_again_to_the_same_pixels(visit, server):
    chance = random.Random(4)
    easel = small_easel(visit, server.url)
    easel.tab.allow("status of 404")
    easel.add_picture("noise.png", encoded(noise(120, 90)))
    buttons = (
        "#add-layer, #merge, #undo, #redo, #selection-bar button:not(#selection-crop), "
        "#layers button"
    )
    for _ in range(24):
        if chance.random() < 0.6:
            easel.keys(chance.choice("bbegmmv"))
            easel.drag(*[(chance.randrange(300), chance.randrange(30, 200)) for _ in range(2)])
        else:
            easel.page.locator(buttons).evaluate_all(
                "(all, share) => all[Math.floor(share * all.length)].click()", chance.random()
            )
    exported = easel.export()
    # A canvas keeps colour times alpha, so only opaque pixels come back from it unchanged.
    opaque = pixels(exported)[..., 3] == 255
    assert np.array_equal(easel.screen()[opaque], pixels(exported)[opaque])
    server.delete(easel.group())
    reload(easel)
    assert easel.export() == exported
    assert not easel.page.locator("#notices .problem").all_inner_texts()
