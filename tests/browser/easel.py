"""The Paint view, driven in the canvas's own pixels."""

import io
import zipfile

import numpy as np
from playwright.sync_api import expect

from tab import encoded, pixels

BLUE = (0x1F, 0x3A, 0x8A, 255)
RED = (0xD6, 0x45, 0x24, 255)
WHITE = (255, 255, 255, 255)


def is_blank(picture):
    return (picture == 255).all()


def openraster(stack, **pictures):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "image/openraster")
        archive.writestr("stack.xml", stack)
        for name, picture in pictures.items():
            archive.writestr(f"{name}.png", encoded(picture))
    return file.getvalue()


class Easel:
    def __init__(self, tab):
        self.tab = tab.settle()
        self.page = tab.page
        self.notices = tab.page.locator("#notices")

    def press(self, *names):
        for name in names:
            self.tab.press(name)

    def keys(self, *keys):
        self.page.locator("#canvas").focus()
        for key in keys:
            self.page.keyboard.press(key)

    def keys_at_once(self, event, times):
        """Presses a key faster than the page can draw."""
        self.page.locator("#canvas").evaluate(
            """(canvas, [event, times]) => {
                while (times--) {
                    canvas.dispatchEvent(new KeyboardEvent("keydown", { ...event, bubbles: true }));
                }
            }""",
            [event, times],
        )

    def set(self, name, value):
        self.tab.control(name, "#brush-fields").fill(str(value))

    def give_size(self, button, width, height):
        self.page.locator(button).click()
        self.page.get_by_label("Width", exact=True).fill(str(width))
        self.page.get_by_label("Height", exact=True).fill(str(height))
        self.press("Continue")
        return self

    def add_picture(self, name, data):
        self.tab.choose_file(lambda: self.press("Picture"), name, data)
        expect(self.page.locator(".layer [aria-current=true]")).to_contain_text(name)

    def open(self, name, data):
        self.tab.choose_file(lambda: self.press("Open"), name, data)

    def layer_names(self):
        """Top first."""
        return self.page.locator(".layer .choose > :last-child > :first-child").all_inner_texts()

    def on_page(self, *points):
        """Where the middles of these pixels are."""
        box = self.page.locator("#paper").bounding_box()
        zoom = box["width"] / int(self.page.locator("#canvas-size").inner_text().split()[0])
        return [(box["x"] + (x + 0.5) * zoom, box["y"] + (y + 0.5) * zoom) for x, y in points]

    def drag(self, *points, steps=2, lifts=True):
        first, *rest = self.on_page(*points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point, steps=steps)
        if lifts:
            self.page.mouse.up()

    def screen(self):
        """The whole canvas, as long as it is not zoomed in."""
        return self.tab.shown("#whole")

    def export(self, kind="png"):
        self.press("Export")
        with self.page.expect_download() as download:
            self.page.locator(f"#export-list [value={kind}]").click()
        return download.value.path().read_bytes()

    def checked_screen(self):
        """A small canvas's pixels, which must equal the daemon's own flattening of the layers."""
        screen = self.screen()
        assert np.array_equal(screen, pixels(self.export()))
        return screen

    def group(self):
        return "/v1/images/page-" + self.page.evaluate("localStorage['rasterd-group']")
