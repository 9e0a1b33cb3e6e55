"""The Process view, against the real daemon."""

import io
import json
import os
import subprocess
from pathlib import Path

import blurhash
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from daemon import PATIENCE, Daemon, from_npy, to_npy
from process_view import PICTURE, add_step, choose, clear_chain, open_picture
from tab import LOGO, SAMPLE, encoded, pixels

pytestmark = pytest.mark.slow


@pytest.fixture
def tab(visit, server):
    return visit(server.url).settle()


def run_copied_command(tab, folder):
    tab.settle().press("Copy")
    expect(tab.page.locator("#notices")).to_contain_text("clipboard")
    command = tab.page.evaluate("navigator.clipboard.readText()")
    options = {"cwd": folder, "check": True, "capture_output": True, "timeout": PATIENCE}
    return subprocess.run(["sh", "-ec", command], **options).stdout


def test_an_edited_chain_is_shown_and_downloaded_as_the_api_gives_it(tab, server):
    open_picture(tab)
    tab.press("Remove sharpen")
    tab.control("saturation").fill("0.25")
    add_step(tab, "blur")
    tab.control("radius").fill("2")
    add_step(tab, "invert")
    tab.press("Move invert up")
    add_step(tab, "flip")
    tab.press("Skip flip")
    expected = server.run(PICTURE, "adjust(contrast=1.15,saturation=0.25),invert,blur(radius=2)")

    name, data = tab.download("Download")
    assert name == "noise-out.png"
    assert np.array_equal(pixels(data)[..., :3], expected)
    assert np.array_equal(tab.shown("#after")[..., :3], expected)
    assert np.array_equal(tab.shown("#before")[..., :3], PICTURE)
    stages = ["queue", "decode", "upload", "compute", "download", "encode"]
    expect(tab.page.locator("#timing-stages dt")).to_have_text(stages)


def test_the_copied_command_works_in_an_empty_folder(tab, tmp_path):
    for preset in ["Vivid", "Watermark"]:
        tab.press(preset)
        run_copied_command(tab, tmp_path)
        name, data = tab.download("Download")
        assert (tmp_path / name).read_bytes() == data


def test_an_awkward_file_name_stays_text_and_reaches_curl_whole(tab, tmp_path):
    name = "<img src=x> it's $HOME; a,b.png"
    (tmp_path / name).write_bytes(encoded(PICTURE))
    open_picture(tab, name)
    assert tab.page.locator("#source-name img").count() == 0
    for preset in ["Edges", "Watermark"]:
        tab.press(preset)
        run_copied_command(tab, tmp_path)
        written = tmp_path / name.replace(".png", "-out.png")
        assert written.read_bytes() == tab.download("Download")[1]


def test_corners_are_drawn_where_the_api_finds_them(tab, server, tmp_path):
    tab.press("Corners")
    found = server.post("/v1/harris?threshold=0.05", data=SAMPLE.read_bytes()).json()
    assert json.loads(run_copied_command(tab, tmp_path)) == found
    assert found["count"] > 100
    marks = "".join(f"M{corner['x']} {corner['y']}h0" for corner in found["corners"])
    expect(tab.page.locator("#marks .halo")).to_have_attribute("d", marks)

    tab.page.locator("#steps summary").click()
    for output, extension in [("overlay", "jpg"), ("both", "multipart"), ("response", "npy")]:
        tab.control("output").select_option(output)
        assert tab.download("Download")[0].endswith(extension)
        assert tab.shown("#after").shape == (640, 960, 4)


def test_every_operation_starts_from_values_that_work(tab, server):
    open_picture(tab)
    clear_chain(tab)
    for op in server.get("/v1/ops").json()["ops"]:
        add_step(tab, op["name"])
        tab.settle()
        assert tab.page.locator("#process-error").text_content() == ""
        assert op["name"] in tab.page.locator("#curl").text_content()
        assert tab.page.locator("#steps .field").count() == len(op["params"])
        tab.page.locator("#steps [aria-label^=Remove]").dispatch_event("click")


def test_a_late_answer_never_replaces_a_newer_one(tab, server):
    open_picture(tab)
    tab.press("Blur")
    tab.settle()
    held = []
    tab.page.route("**/v1/process*", lambda route: held.append(route), times=1)
    for sigma in ["9", "7", "5", "3"]:
        tab.control("sigma").fill(sigma)
    expected = server.run(PICTURE, "gaussian(sigma=3)")
    assert np.array_equal(tab.shown("#after")[..., :3], expected)
    held[0].continue_()
    assert np.array_equal(pixels(tab.download("Download")[1])[..., :3], expected)


def test_long_work_shows_progress(tab):
    held = []
    tab.page.route("**/v1/process*", lambda route: held.append(route), times=1)
    tab.press("Blur")
    expect(tab.page.get_by_role("progressbar")).to_contain_text("Working for")
    held[0].continue_()
    expect(tab.page.get_by_role("progressbar")).to_be_hidden()


def test_errors_appear_in_words_and_lose_nothing(tab):
    tab.allow("status of 400", "status of 415")
    tab.control("sigma").fill("500")
    expect(tab.page.locator("#process-error")).to_contain_text("sigma must be 0.1 to 100")
    expect(tab.page.locator(".blamed h3")).to_have_text("sharpen")
    expect(tab.page.locator("#download")).to_be_disabled()
    tab.control("sigma").fill("2")
    expect(tab.page.locator("#process-error")).to_be_hidden()

    tab.choose_file(lambda: tab.press("Open a picture"), "report.pdf", b"%PDF-1.7\n" * 9)
    expect(tab.page.locator("#notices")).to_contain_text("Cannot open report.pdf")
    expect(tab.page.locator("#notices")).to_contain_text("PDF")
    assert tab.download("Download")[0] == "rasterd-sample-out.jpg"


def test_a_format_that_browsers_lack_is_shown_and_kept(tab):
    open_picture(tab, "array.npy", to_npy(PICTURE))
    clear_chain(tab)
    add_step(tab, "invert")
    name, data = tab.download("Download")
    assert name == "array-out.npy"
    assert np.array_equal(from_npy(data), 255 - PICTURE)
    assert np.array_equal(tab.shown("#after")[..., :3], 255 - PICTURE)


def test_a_picture_can_be_dropped_or_pasted(tab):
    for kind in ["drop", "paste"]:
        tab.page.evaluate(
            """([kind, bytes]) => {
                const data = new DataTransfer();
                data.items.add(new File([new Uint8Array(bytes)], `${kind}.png`));
                const options = { bubbles: true, dataTransfer: data, clipboardData: data };
                const Kind = kind === "drop" ? DragEvent : ClipboardEvent;
                document.body.dispatchEvent(new Kind(kind, options));
            }""",
            [kind, list(LOGO.read_bytes())],
        )
        expect(tab.page.locator("#source-name")).to_have_text(f"{kind}.png")
        assert tab.shown("#after").shape == (96, 96, 4)


def test_a_second_image_can_be_chosen(tab):
    open_picture(tab)
    clear_chain(tab)
    add_step(tab, "blend")
    cover = PICTURE[::-1]
    menu = tab.control("source")
    tab.choose_file(lambda: menu.select_option(label="Choose a file…"), "top.png", encoded(cover))
    expect(tab.page.locator("#curl")).to_contain_text("top.png")
    assert np.array_equal(tab.shown("#after")[..., :3], cover)


def test_a_crop_is_dragged_on_the_picture_that_reaches_it(tab):
    open_picture(tab)
    clear_chain(tab)
    add_step(tab, "flip")
    add_step(tab, "crop")
    tab.press("Drag a rectangle on the picture")
    expect(tab.page.locator("#placing-prompt")).to_be_visible()
    tab.drag("#after", (90.5 / 120, 60.5 / 80), (10.5 / 120, 20.5 / 80))
    expect(tab.control("width")).to_have_value("81")
    assert np.array_equal(tab.shown("#after")[..., :3], PICTURE[:, ::-1][20:61, 10:91])


def test_the_keyboard_moves_the_divider_a_slider_and_a_step(tab):
    keyboard = tab.page.keyboard

    def tab_to(label):
        for _ in range(50):
            keyboard.press("Tab")
            if tab.page.evaluate("document.activeElement.ariaLabel") == label:
                return
        pytest.fail(f"Tab does not reach {label}")

    tab_to("Share of the original shown")
    keyboard.press("End")
    viewer, divider = (tab.page.locator(name).bounding_box() for name in ["#viewer", "#divider"])
    assert divider["x"] + divider["width"] / 2 == pytest.approx(
        viewer["x"] + viewer["width"], abs=1
    )
    tab_to("brightness slider")
    keyboard.press("End")
    expect(tab.page.locator("#curl")).to_contain_text("adjust(brightness=3,")
    tab_to("Move sharpen up")
    keyboard.press("Enter")
    expect(tab.page.locator("#curl")).to_contain_text("ops=sharpen(")
    expect(tab.page.locator(".step:focus-within h3")).to_have_text("sharpen")


def test_the_race_says_whether_the_bytes_matched(visit):
    with Daemon() as everything:
        ready = [device["id"] for device in everything.devices() if device["state"] == "ready"]
        if len(ready) < 2:
            pytest.skip("there is only one executor")
        tab = visit(everything.url).settle()
        open_picture(tab)
        tab.press("Run the race")
        expect(tab.page.locator("#race-verdict")).to_contain_text("gave the same")
        expect(tab.page.locator("#race-lanes li:has(.meter) code")).to_have_text(ready)

        def answer_wrongly(route):
            if (
                "exact=true" in route.request.url
                and ready[1].partition(":")[0] in route.request.url
            ):
                route.fulfill(body=b"other bytes")
            else:
                route.continue_()

        tab.page.route("**/v1/process*", answer_wrongly)
        tab.press("Run the race")
        expect(tab.page.locator("#race-verdict")).to_contain_text(f"{ready[1]} differ")
        tab.page.close()


def test_what_an_answer_left_out_is_said_until_it_no_longer_holds(tab):
    frames, file = [Image.fromarray(PICTURE), Image.fromarray(255 - PICTURE)], io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:])
    open_picture(tab, "moving.gif", file.getvalue())
    expect(tab.page.locator("#warnings")).to_contain_text("first frame")
    open_picture(tab)
    expect(tab.page.locator("#warnings")).to_be_hidden()


@pytest.mark.parametrize("extension", ["heic", "avif", "jxl"])
def test_a_public_file_of_a_newer_format_opens(tab, server, extension):
    folder = os.environ.get("RASTERD_TEST_IMAGES")
    if not folder:
        pytest.skip("RASTERD_TEST_IMAGES is not set")
    path = min(Path(folder, "modern").rglob(f"*.{extension}"), key=lambda p: p.stat().st_size)
    answer = server.post("/v1/process?format=png", data=path.read_bytes())
    if answer.status_code == 415:
        pytest.skip(answer.json()["detail"])
    open_picture(tab, path.name, path.read_bytes())
    expect(tab.page.locator("#process-error")).to_be_hidden()
    assert tab.shown("#before").shape == tab.shown("#after").shape == pixels(answer.content).shape


def test_a_drawing_opens_as_the_daemon_draws_it(tab, server):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20">'
    svg += b'<path d="M0 0h9v20H0"/></svg>'
    answer = server.post("/v1/process", data=svg)
    if answer.status_code == 415:
        pytest.skip(answer.json()["detail"])
    open_picture(tab, "bar.svg", svg)
    assert np.array_equal(tab.shown("#before"), pixels(answer.content))


@pytest.mark.parametrize("kind", ["gif", "avif", "jxl"])
def test_a_newer_format_is_shown_as_it_was_written(tab, server, kind):
    answer = server.post(f"/v1/process?format={kind}", data=encoded(PICTURE))
    if not answer.ok:
        pytest.skip(answer.json()["detail"])
    open_picture(tab)
    clear_chain(tab)
    choose(tab, format=kind)
    assert tab.download("Download") == (f"noise-out.{kind}", answer.content)
    written = pixels(server.post("/v1/process?format=png", data=answer.content).content)
    assert np.abs(tab.shown("#after") - written.astype(int)).mean() < 6


def test_format_auto_and_its_command(tab, tmp_path):
    choose(tab, format="auto")
    run_copied_command(tab, tmp_path)
    name, data = tab.download("Download")
    assert (name, (tmp_path / name).read_bytes()) == ("rasterd-sample-out.webp", data)


def test_an_animation_is_kept_or_one_frame_is_chosen(tab):
    frames, file = [Image.fromarray(PICTURE), Image.fromarray(255 - PICTURE)], io.BytesIO()
    frames[0].save(file, "WEBP", save_all=True, append_images=frames[1:], lossless=True)
    expect(tab.control("frames", "#output")).to_be_hidden()
    open_picture(tab, "moving.webp", file.getvalue())
    clear_chain(tab)
    tab.control("page", "#output").fill("1")
    assert np.array_equal(tab.shown("#before")[..., :3], 255 - PICTURE)
    assert np.array_equal(tab.shown("#after")[..., :3], 255 - PICTURE)
    tab.control("page", "#output").fill("")
    choose(tab, frames="all")
    assert Image.open(io.BytesIO(tab.download("Download")[1])).n_frames == 2
    expect(tab.page.locator("#warnings")).to_be_hidden()


def test_a_cut_off_file_opens_and_its_error_leads_to_the_option(tab):
    tab.allow("status of 422")
    open_picture(tab, "cut.png", encoded(PICTURE)[:15000])
    expect(tab.page.locator("#process-error")).to_contain_text("lenient")
    tab.control("lenient", "#output").check()
    expect(tab.page.locator("#warnings")).to_contain_text("cut off")


def test_a_placeholder_is_drawn_as_a_site_would(tab):
    clear_chain(tab)
    add_step(tab, "placeholder")
    shown = tab.shown("#after")[..., :3]
    found = json.loads(tab.page.locator("#findings").text_content())
    assert np.abs(shown - np.array(blurhash.decode(found["blurhash"], 64, 64))).max() <= 1
    assert tab.download("Download")[0] == "rasterd-sample-out.json"
