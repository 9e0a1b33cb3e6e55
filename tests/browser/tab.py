"""The web page, driven as a user drives it."""

import base64
import io
import shutil

import numpy as np
from PIL import Image

from daemon import PATIENCE, ROOT

SAMPLE = ROOT / "api" / "web" / "sample.jpg"
LOGO = ROOT / "api" / "web" / "logo.png"
LAUNCH = {
    "executable_path": shutil.which("chromium"),
    # Emulating a GPU costs more than all the rest.
    "args": ["--disable-gpu", "--disable-software-rasterizer"],
}


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))


def encoded(array, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(array).save(file, kind)
    return file.getvalue()


def noise(width, height):
    return np.random.default_rng(7).integers(0, 256, (height, width, 3), np.uint8)


class Tab:
    def __init__(self, page):
        self.page = page
        self.errors = []
        self.allowed = []
        page.set_default_timeout(PATIENCE * 1000 / 3)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def allow(self, *texts):
        """Chromium logs every error answer, also one that a test asks for."""
        self.allowed += texts

    def unexpected_errors(self):
        return [error for error in self.errors if not any(text in error for text in self.allowed)]

    def settle(self):
        """Waits until the page has started and has no work under way."""
        self.page.wait_for_selector(
            "main:not(:has([aria-busy=true])) > section:not([hidden], #outage)", state="attached"
        )
        return self

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose_file(self, act, name, data):
        with self.page.expect_file_chooser() as chooser:
            act()
        chooser.value.set_files({"name": name, "mimeType": "", "buffer": data})

    def download(self, button):
        """The saved file's name and bytes."""
        with self.page.expect_download() as download:
            self.press(button)
        return download.value.suggested_filename, download.value.path().read_bytes()

    def control(self, name, within="#steps"):
        """The box or menu of a parameter."""
        return self.page.locator(f"{within} [data-param={name}] > [id]").last

    def drag(self, selector, *points, steps=4):
        """Points are shares of the element's width and height."""
        box = self.page.locator(selector).bounding_box()
        first, *rest = [
            (box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points
        ]
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point, steps=steps)
        self.page.mouse.up()

    def shown(self, selector):
        """The pixels of a canvas or an image."""
        self.settle()
        url = self.page.locator(selector).evaluate(
            """async (source) => {
                await source.decode?.();
                const canvas = document.createElement("canvas");
                canvas.width = source.naturalWidth ?? source.width;
                canvas.height = source.naturalHeight ?? source.height;
                canvas.getContext("2d").drawImage(source, 0, 0);
                return canvas.toDataURL();
            }"""
        )
        return pixels(base64.b64decode(url.partition(",")[2]))
