"""The Process view's parts for vision: histograms, stretching, arrays and four corners."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from daemon import from_npy, to_npy
from process_view import PICTURE, add_step, choose, clear_chain, open_picture
from tab import encoded

pytestmark = pytest.mark.slow


@pytest.fixture
def tab(visit, server):
    return visit(f"{server.url}/#process?ops=").settle()


def test_a_dim_picture_is_stretched_for_display_and_its_histogram_drawn(tab, server):
    dim = PICTURE[..., 0].astype(np.uint16) * 4 + 512
    expect(tab.page.locator("#stretch")).to_be_hidden()
    open_picture(tab, "dim.npy", to_npy(dim))
    assert tab.shown("#before")[..., 0].max() < 8
    tab.press("Stretch")
    stretched = server.run(dim, "levels,convert(type=u8)").astype(int)
    for side in ["#before", "#after"]:
        assert np.abs(tab.shown(side)[..., 0] - stretched).max() <= 1
    assert np.array_equal(from_npy(tab.download("Download")[1]), dim)

    tab.press("Histogram")
    chart = tab.page.locator("#histograms [data-channel=grey]")
    expect(chart.locator("figcaption")).to_contain_text(f"{dim.min()} to {dim.max()}")
    expect(chart.locator("div span")).to_have_text(["512", "1535"])
    counts, _ = np.histogram(dim, 4, (512, 1536))
    outline = "".join(f"V{counts.max() - count}h1" for count in counts)
    assert outline in chart.locator("path").get_attribute("d")
    assert json.loads(tab.download("Download")[1])["channels"][0]["max"] == dim.max()
    clear_chain(tab)
    expect(chart).to_be_hidden()


def test_arrays_open_whatever_their_axes_and_leave_as_a_model_wants(tab):
    tab.allow("status of 415")
    open_picture(tab, "planes.npy", to_npy(np.moveaxis(PICTURE, 2, 0).copy()))
    expect(tab.control("input_layout", "#output")).to_have_value("chw")
    assert np.array_equal(tab.shown("#before")[..., :3], PICTURE)

    bands = np.dstack([PICTURE, 255 - PICTURE])
    open_picture(tab, "bands.npy", to_npy(bands))
    expect(tab.control("alpha", "#output")).not_to_be_checked()
    assert np.array_equal(tab.shown("#after")[..., :3], PICTURE)
    choose(tab, format="npy", layout="chw", dtype="f16")
    tensor = from_npy(tab.download("Download")[1])
    assert tensor.dtype == np.float16
    assert np.abs(tensor - np.moveaxis(bands, 2, 0) / 255).max() < 1e-3


def test_a_page_is_traced_straightened_and_thresholded(tab, server):
    open_picture(tab, "page.png", encoded(PICTURE))
    add_step(tab, "perspective")
    tab.press("Trace the four sides on the picture")
    expect(tab.page.locator("#placing-prompt")).to_be_visible()
    corners = [(110, 70), (8, 66), (20, 10), (100, 14)]
    tab.drag("#after", *(((x + 0.5) / 120, (y + 0.5) / 80) for x, y in corners))
    add_step(tab, "threshold")
    expect(tab.control("offset")).to_be_hidden()
    tab.control("method").select_option("adaptive")
    expect(tab.control("level")).to_be_hidden()
    tab.control("offset").fill("0.1")
    chain = "perspective(from=20,10,100,14,110,70,8,66),threshold(method=adaptive,offset=0.1)"
    assert np.array_equal(tab.shown("#after")[..., 0], server.run(PICTURE, chain)[..., 0])
