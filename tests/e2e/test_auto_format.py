"""format=auto, the Accept header and the setting auto-formats."""

import json

import pytest

from animations import gif, moving_square, of_frames, played
from daemon import Daemon, assert_problem, command
from handmade import photo, save
from parts import parts_of

CHROME = "image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8"
PHOTO, ANIMATION = save(photo(), "PNG"), of_frames(gif, moving_square())


def chosen(daemon, file, accept, **options):
    params = {"format": "auto", "executor": "openmp"} | options
    response = daemon.post("/v1/process", params=params, data=file, headers={"Accept": accept})
    assert response.status_code == 200, response.text
    assert "Accept" in response.headers["Vary"].split(", ")
    name = played(response.content).format.lower()
    assert response.headers["Content-Type"] == f"image/{name}"
    return name


@pytest.mark.parametrize(
    ("accept", "wanted"),
    [
        (CHROME, "webp"),
        ("IMAGE/WebP", "webp"),
        ("image/png , image/webp ; level=1 ; q=0.1", "webp"),
        ("image/webp;q=0", "jpeg"),
        ("image/webp; Q=0.000, */*", "jpeg"),
        ("image/*,*/*", "jpeg"),
        ("image/webpx,text/image/webp,;,;q", "jpeg"),
        ("image/avif", "jpeg"),
        ("", "jpeg"),
        (None, "jpeg"),
    ],
)
def test_accept_must_list_the_format_by_name(daemon, accept, wanted):
    assert chosen(daemon, PHOTO, accept) == wanted


def test_what_is_left_goes_by_the_picture(daemon):
    cutout = save(photo(mode="RGBA"), "WEBP")
    assert chosen(daemon, cutout, "*/*") == "png"
    assert chosen(daemon, cutout, "*/*", ops="flatten") == "jpeg"
    assert chosen(daemon, PHOTO, "*/*", ops="pad(left=1,color=transparent)") == "png"
    assert chosen(daemon, save(photo().quantize(), "PNG"), "*/*") == "png"
    assert chosen(daemon, ANIMATION, "*/*") == "png"
    assert chosen(daemon, ANIMATION, "*/*", frames="all") == "gif"
    assert chosen(daemon, ANIMATION, CHROME, frames="all") == "webp"
    assert chosen(daemon, save(photo(1, 16384), "PNG"), CHROME) == "jpeg"


def test_the_setting_gives_the_order_among_those_that_hold_the_picture():
    accept = "image/webp,image/png,image/jpeg"
    with Daemon("--executors", "openmp", "--auto-formats", "jpg,png,webp") as daemon:
        assert chosen(daemon, PHOTO, accept) == "jpeg"
        assert chosen(daemon, save(photo(mode="RGBA"), "PNG"), accept) == "png"
        assert chosen(daemon, ANIMATION, accept, frames="all") == "webp"
    with Daemon("--executors", "openmp", "--auto-formats", "none") as daemon:
        assert chosen(daemon, PHOTO, CHROME) == "jpeg"


@pytest.mark.parametrize("value", ["npy", "bmp", "auto", "none,webp"])
def test_a_wrong_setting_stops_the_start(value):
    ended = command("--check-config", "--auto-formats", value)
    assert ended.returncode != 0
    assert "avif,webp" in ended.stderr


def test_only_a_negotiated_answer_varies(daemon):
    def ask(**params):
        return daemon.post("/v1/process", params=params, data=PHOTO, headers={"Accept": CHROME})

    assert "Accept" not in ask(format="webp").headers.get("Vary", "")
    response = ask(outputs=json.dumps([{"name": "a"}, {"name": "b", "format": "auto"}]))
    assert "Accept" in response.headers["Vary"]
    assert [part.filename for part in parts_of(response).values()] == ["a.png", "b.webp"]
    stack = daemon.post("/v1/batch?stack=true&format=auto", files={"image": PHOTO})
    assert_problem(stack, 400, "bad_parameter", "auto")


def test_a_stored_images_tag_follows_the_format(daemon):
    path = "/v1/images/negotiated/a"
    assert daemon.put(path, data=PHOTO).ok
    webp, jpeg = (daemon.get(f"{path}?format=auto", headers={"Accept": a}) for a in (CHROME, "*/*"))
    assert [r.headers["Content-Type"] for r in (webp, jpeg)] == ["image/webp", "image/jpeg"]
    for accept, status in ((CHROME, 304), ("*/*", 200)):
        headers = {"Accept": accept, "If-None-Match": webp.headers["ETag"]}
        response = daemon.get(f"{path}?format=auto", headers=headers)
        assert (response.status_code, "Accept" in response.headers["Vary"]) == (status, True)
    edit = daemon.post(f"{path}?format=auto&ops=invert", headers={"Accept": CHROME})
    assert edit.headers["Content-Type"] == "image/webp"
    assert daemon.delete("/v1/images/negotiated").ok
