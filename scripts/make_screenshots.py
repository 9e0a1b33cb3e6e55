#!/usr/bin/env python3
"""Takes the docs' two pictures of the web page, from a running daemon, in Chromium.

scripts/make_screenshots.py [--url http://localhost:8080] [--docs docs]

They look best with the fonts Inter and JetBrains Mono.
"""

import argparse
import shutil
from pathlib import Path

import requests
from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
WEB = ROOT / "api" / "web"
SAMPLE_WIDTH = 960
CHAIN = "adjust(contrast=1.1,saturation=1.35),harris(threshold=0.05)"
BIRD = [(-26, -8), (-16, -13), (-6, -9), (0, 0), (6, -10), (16, -16), (27, -13)]
BIRDS = [(560, 150), (640, 110), (700, 175)]


def settle(page: Page) -> None:
    page.wait_for_selector("main:not(:has([aria-busy=true]))")


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click()


def add_picture(page: Page, name: str) -> None:
    with page.expect_file_chooser() as chooser:
        press(page, "Picture")
    chooser.value.set_files(WEB / name)
    page.locator(".layer", has_text=name).wait_for()


def drag(page: Page, points: list[tuple[int, int]]) -> None:
    """The points are pixels of the sample."""
    box = page.locator("#paper").bounding_box()
    assert box
    zoom = box["width"] / SAMPLE_WIDTH
    for index, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * zoom, box["y"] + y * zoom)
        if index == 0:
            page.mouse.down()
    page.mouse.up()


def stage_process(page: Page, url: str) -> None:
    page.goto(f"{url}/#process?ops={CHAIN}")
    press(page, "Run the race")
    page.locator("#race-verdict", has_text="same").wait_for()


def stage_paint(page: Page, url: str) -> None:
    page.goto(f"{url}/#paint")
    add_picture(page, "sample.jpg")
    press(page, "Layer")
    page.get_by_label("Name", exact=True).fill("Birds")
    page.get_by_label("Size", exact=True).fill("2.5")
    press(page, "White")
    for x, y in BIRDS:
        drag(page, [(x + across, y + down) for across, down in BIRD])
    add_picture(page, "logo.png")
    press(page, "Move the layer")
    drag(page, [(480, 320), (885, 565)])
    page.locator(".layer .choose", has_text="Birds").click()
    press(page, "Orange")
    press(page, "Select a rectangle")
    drag(page, [(500, 70), (760, 210)])
    page.get_by_label("Size", exact=True).fill("16")
    page.locator("#layers img:not([src])").wait_for(state="detached")


def screenshot(page: Page, url: str) -> bytes:
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur()")
    settle(page)
    answer = requests.post(f"{url}/v1/process?format=png&colors=256", data=page.screenshot())
    answer.raise_for_status()
    return answer.content


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://localhost:8080")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs")
    arguments = parser.parse_args()
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        ) as browser,
    ):
        for name, stage in [("page.png", stage_process), ("paint.png", stage_paint)]:
            tab = browser.new_page(viewport={"width": 1360, "height": 900}, reduced_motion="reduce")
            tab.set_default_timeout(120_000)
            stage(tab, arguments.url)
            (arguments.docs / "images" / name).write_bytes(screenshot(tab, arguments.url))
