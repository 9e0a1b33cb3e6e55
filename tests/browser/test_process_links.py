"""The Process view with a source's picture, and the chain in the page's own URL."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from daemon import Daemon
from tab import SAMPLE, encoded, noise, pixels

pytestmark = pytest.mark.slow

PICTURE = noise(120, 80)
PHOTO = "2026/the quay, #1 & more.jpg"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    (folder / "2026").mkdir()
    (folder / PHOTO).write_bytes(SAMPLE.read_bytes())
    (folder / "noise.png").write_bytes(encoded(PICTURE))
    return folder


@pytest.fixture(scope="module")
def photos(folder):
    with Daemon("--executors", "openmp", "--sources", f"photos={folder}") as running:
        yield running


def open_source(tab, path):
    tab.press("From a source")
    tab.page.get_by_label("Path").fill(path)
    tab.press("Open")


def test_a_link_brings_back_the_chain_the_options_and_the_picture(visit, photos):
    tab = visit(photos.url).settle()
    assert "?" not in tab.page.url
    open_source(tab, "noise.png")
    tab.press("Edges")
    tab.control("format", "#output").select_option("png")
    chain = "grayscale,convolve(kernel=-1,-1,-1,-1,8,-1,-1,-1,-1,scale=2),invert"
    link = f"{photos.url}/#process?ops={chain}&picture=photos/noise.png&format=png"
    expect(tab.page).to_have_url(link)
    for view in ["Status", "Process"]:
        tab.page.get_by_role("link", name=view).click()
    expect(tab.page).to_have_url(link)

    other = visit(link).settle()
    expect(other.page.locator(".step h3")).to_have_text(["grayscale", "convolve", "invert"])
    assert np.array_equal(other.shown("#after")[..., 0], photos.run(PICTURE, chain).squeeze())
    assert np.array_equal(other.shown("#before")[..., :3], PICTURE)
    assert other.download("Download")[0] == "noise-out.png"


def test_text_keeps_its_commas_quotes_and_brackets_in_a_link(visit, server):
    if "text" not in [op["name"] for op in server.get("/v1/ops").json()["ops"]]:
        pytest.skip("this build has no text operation")
    words = 'a, b=("c") & 100% #é\\'
    tab = visit(f"{server.url}/#process?ops=text(text=x),invert").settle()
    tab.control("text").fill(words)
    before = tab.shown("#after")
    tab.page.reload()
    expect(tab.control("text")).to_have_value(words)
    assert np.array_equal(tab.shown("#after"), before)
    expect(tab.page.locator("#process-error")).to_be_hidden()


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("ops=nothing(a=1)", "no operation"),
        ("ops=blur(width=1)", "no parameter"),
        ("ops=blur&picture=photos/gone.png", "Cannot open photos/gone.png"),
    ],
)
def test_a_bad_link_is_told_and_leaves_a_page_that_works(visit, photos, query, words):
    tab = visit(f"{photos.url}/#process?{query}")
    tab.allow("status of 404")
    expect(tab.page.locator("#notices")).to_contain_text(words)
    expect(tab.page.locator("#source-name")).to_have_text("Sample")
    assert tab.shown("#after").shape == (640, 960, 4)


@pytest.mark.parametrize(
    ("chain", "sizes"),
    [
        ("resize(width=200,height=200,fit=cover),invert", [(200, 200), (400, 400)]),
        ("invert", [(320, 213), (640, 427), (960, 640)]),
        ("crop(x=100,width=700,height=350)", [(320, 160), (640, 320), (700, 350)]),
    ],
)
def test_the_copied_element_shows_the_result_at_each_size(visit, photos, site, chain, sizes):
    tab = visit(f"{photos.url}/#process?ops={chain}").settle()
    open_source(tab, PHOTO)
    expect(tab.page.locator("#source-name")).to_have_text(f"photos/{PHOTO}")
    result = Image.fromarray(tab.shown("#after"))
    tab.press("Copy <img>")
    expect(tab.page.locator("#notices")).to_contain_text("clipboard")
    element = tab.page.evaluate("navigator.clipboard.readText()")

    page = visit(f"http://localhost:{site}", device_scale_factor=2).page
    page.set_content(element)
    image = page.locator("img")
    assert (image.bounding_box()["width"], image.bounding_box()["height"]) == result.size
    urls = re.findall(r"(\S+) \d+[wx]", image.get_attribute("srcset"))
    assert image.evaluate("img => img.decode().then(() => img.currentSrc)") == urls[-1]
    files = [photos.get(url.removeprefix(photos.url)).content for url in urls]
    assert [Image.open(io.BytesIO(file)).size for file in files] == sizes
    expected = np.asarray(result.resize(sizes[0], Image.LANCZOS), int)
    assert np.abs(pixels(files[0]) - expected).mean() < 5


def test_the_page_says_that_it_cannot_sign(visit, folder, server):
    flags = ["--sources", f"photos={folder}", "--url-key", "a-key-of-enough-length"]
    with Daemon("--executors", "openmp", *flags) as signed:
        tab = visit(signed.url).settle()
        tab.press("From a source")
        expect(tab.page.get_by_role("dialog")).to_contain_text("only signed URLs")
        tab.page.close()
    expect(visit(server.url).settle().page.locator("#open-source")).to_be_hidden()
