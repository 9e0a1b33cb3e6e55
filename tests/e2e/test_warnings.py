"""Rasterd-Warning says what an answer left out."""

import io
import json

import pytest
from PIL import Image, TiffImagePlugin

from daemon import Daemon, wait_until
from parts import encoded, parts_of
from stored import Stored, noise

FIRST, SECOND = noise(12, 16), noise(12, 16, seed=1)
STILL, ANIMATION = encoded(FIRST, "PNG"), encoded(FIRST, "GIF", SECOND)


def warning(response):
    assert response.ok, response.text
    return response.headers.get("Rasterd-Warning")


@pytest.mark.parametrize(
    ("file_format", "token"),
    [
        ("GIF", "frames-dropped"),
        ("WEBP", "frames-dropped"),
        ("PNG", "frames-dropped"),
        ("TIFF", "pages-dropped"),
    ],
)
def test_further_frames_and_pages(daemon, file_format, token):
    assert warning(daemon.post("/v1/invert", data=encoded(FIRST, file_format, SECOND))) == token
    assert warning(daemon.post("/v1/invert", data=encoded(FIRST, file_format))) is None


@pytest.mark.parametrize(("kinds", "token"), [([0, 1, 1], None), ([0, 1, 0], "pages-dropped")])
def test_a_tiffs_overviews_are_not_pages(daemon, kinds, token):
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for kind in kinds:
            Image.fromarray(FIRST).save(writer, "TIFF", tiffinfo={254: kind})  # NewSubfileType
            writer.newFrame()
    assert warning(daemon.post("/v1/invert", data=file.getvalue())) == token


def test_any_file_that_is_read_counts(daemon):
    files = {"image": STILL, "source": ANIMATION}
    assert warning(daemon.post("/v1/blend", files=files)) == "frames-dropped"
    assert warning(Stored(daemon, "warnings").send("PUT", ANIMATION)) == "frames-dropped"


@pytest.mark.parametrize(
    ("query", "is_ignored"),
    [
        ("quality=50", True),
        ("quality=50&format=jpeg", False),
        ("quality=50&format=webp", False),
        ("quality=50&format=webp&lossless=true", True),
        ("lossless=true&format=webp", False),
        ("lossless=true&format=jpeg", True),
        ("tune=web&subsampling=444&progressive=true&effort=max&format=jpeg", False),
        ("tune=web&format=webp", True),
        ("subsampling=444", True),
        ("progressive=true", True),
        ("effort=max&format=webp", False),
        ("effort=max&format=tiff", False),
        ("effort=max&colors=8&format=png", False),
        ("colors=8&format=webp", True),
        ("effort=max&format=npy", True),
        ("effort=max&format=jpeg&progressive=false", True),
        ("background=black", True),
        ("background=black&format=jpeg", False),
        ("format=png&ops=info", True),
        ("exact=true&ops=info", False),
    ],
)
def test_an_option_without_effect(daemon, query, is_ignored):
    response = daemon.post(f"/v1/process?{query}", data=STILL)
    assert warning(response) == ("option-ignored" if is_ignored else None)


def test_each_part_has_its_own_and_the_answer_has_all(daemon):
    outputs = [{"name": "a", "format": "jpeg"}, {"name": "b"}, {"name": "c", "quality": 9}]
    options = {"outputs": json.dumps(outputs), "quality": 50}
    files = [("image", STILL), ("image", ANIMATION)]
    response = daemon.post("/v1/batch", params=options, files=files)
    assert warning(response) == "frames-dropped, option-ignored"
    found = {name: part.headers.get("Rasterd-Warning") for name, part in parts_of(response).items()}
    assert found == {
        "0.a": None,
        "0.b": None,
        "0.c": "option-ignored",
        "1.a": "frames-dropped",
        "1.b": "frames-dropped",
        "1.c": "frames-dropped, option-ignored",
    }


def test_the_log_and_other_origins_see_it():
    with Daemon("--executors", "openmp", "--log-format", "json", "--cors-origins", "*") as d:
        response = d.post("/v1/invert", data=ANIMATION, headers={"Origin": "http://a.example"})
        assert "Rasterd-Warning" in response.headers["Access-Control-Expose-Headers"]
        [line] = wait_until(
            lambda: [x for x in d.log().splitlines() if "/v1/invert" in x], "the log"
        )
        assert json.loads(line)["warning"] == "frames-dropped"
