"""text, against the pictures of Pango's own viewer."""

import io
import json
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy, to_npy
from samples import KINDS, assert_within, noise, premultiplied, to_unit

PAPER = np.full((200, 400, 1), 255, np.uint8)
SENTENCE = "The quick brown fox jumps over the lazy dog"


def pango_picture(folder, text, size, *options, font="DejaVu Sans"):
    viewer = shutil.which("pango-view") or pytest.skip("pango-view is not installed")
    output = folder / "text.png"
    subprocess.run(
        [
            *(viewer, "--no-display", "--pixels", "--margin=0", "--hinting=none"),
            *("--antialias=gray", f"--font={font} {size}", f"--text={text}", f"--output={output}"),
            *options,
        ],
        check=True,
    )
    return to_unit(np.asarray(Image.open(output).convert("RGB")))


def pango_ink(*arguments, **options):
    return 1 - pango_picture(*arguments, **options)[..., 0]


def call(text, arguments="", font="DejaVu Sans"):
    return f"text(text={json.dumps(text)},font={font},{arguments})"


def ink(daemon, chain, **options):
    return 1 - to_unit(daemon.run(PAPER, chain, **options))[..., 0]


def assert_shows(result, ideal, left=0, top=0):
    """Cairo and FreeType antialias a little differently; a pixel's shift would be far more."""
    placed = np.zeros_like(result)
    placed[top : top + ideal.shape[0], left : left + ideal.shape[1]] = ideal
    assert np.abs(result - placed).sum() < 0.06 * ideal.sum()


@pytest.mark.parametrize(
    "text",
    [
        "Waffle AVA, (é) fi",
        "مرحبا بالعالم",
        "abc שלום 123",
        "Привет\nΚόσμε",
        '<b>a</b> &amp; "b"',
        "[1, 2",
    ],
)
def test_text_is_shaped_as_by_pango_and_is_never_markup(daemon, executor, tmp_path, text):
    result = ink(daemon, call(text, "size=30,x=7,y=11"), executor=executor)
    assert_shows(result, pango_ink(tmp_path, text, 30), 7, 11)


def test_emoji_keep_their_colours(daemon, executor, tmp_path):
    ideal = pango_picture(tmp_path, "a😀b🇫🇷", 60)
    if np.ptp(ideal, axis=2).max() < 0.5:
        pytest.skip("no font has emoji in colour")
    result = to_unit(daemon.run(PAPER, call("a😀b🇫🇷", "size=60"), executor=executor))
    assert_shows(1 - result, 1 - ideal)


def test_a_font_has_a_family_and_a_style(daemon, tmp_path):
    font = "DejaVu Serif Bold"
    result = ink(daemon, call("Serif", "size=70", font))
    assert_shows(result, pango_ink(tmp_path, "Serif", 70, font=font))


@pytest.mark.parametrize("align", ["left", "center", "right"])
def test_lines_wrap_and_align_as_in_pango(daemon, tmp_path, align):
    ideal = pango_ink(tmp_path, SENTENCE, 24, "--width=171", f"--align={align}")
    assert_shows(ink(daemon, call(SENTENCE, f"width=171,align={align}")), ideal)


def test_gravity_places_the_box_and_aligns_its_lines(daemon, tmp_path):
    ideal = pango_ink(tmp_path, "Two\nlonger lines", 24, "--align=right")
    result = ink(daemon, call("Two\nlonger lines", "gravity=southeast,x=5,y=9"))
    assert_shows(result, ideal, 400 - 5 - ideal.shape[1], 200 - 9 - ideal.shape[0])


@pytest.mark.parametrize(("align", "starts_left"), [("", False), ("align=left", True)])
def test_a_leftward_script_starts_at_the_right_unless_told(daemon, align, starts_left):
    result = ink(daemon, call("שלום", f"width=400,{align}"))
    assert (result[:, :200].any(), result[:, 200:].any()) == (starts_left, not starts_left)


@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_letters_are_laid_on_every_kind(daemon, executor, dtype, channels):
    image = noise(dtype, channels, 60, 40)
    arguments = "size=50,x=-9,y=-12"
    coverage = ink(daemon, call("Wide", arguments))[:40, :60, None] * 0.5
    chain = call("Wide", f"{arguments},color=[1,1,1,0.5]")
    result = daemon.run(image, chain, executor=executor)
    assert_within(premultiplied(result), coverage + (1 - coverage) * premultiplied(image), dtype)


def test_an_outline_surrounds_the_letters(daemon, executor):
    arguments = "size=90,x=20,y=20"
    letters = ink(daemon, call("Ag", arguments)) > 0.5
    distance = cv2.distanceTransform(np.uint8(~letters), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    for color in ("white", "transparent"):
        chain = call("Ag", f"{arguments},color={color},outline=black,outline_width=5")
        result = ink(daemon, chain, executor=executor)
        assert result[(distance > 1.5) & (distance < 4.2)].min() > 0.9
        assert result[distance > 7].max() == 0
        assert result[letters].mean() < 0.05


def test_every_way_of_sending_a_text_gives_the_same_picture(daemon):
    text, paper = ' "a", [b] \\n é', to_npy(PAPER)
    answers = [
        daemon.post("/v1/text", params={"text": text}, data=paper),
        daemon.post("/v1/process", params={"ops": f"text(text={json.dumps(text)})"}, data=paper),
        daemon.post(
            "/v1/process", files={"image": paper, "ops": json.dumps([{"op": "text", "text": text}])}
        ),
    ]
    assert from_npy(answers[0].content).min() == 0
    assert answers[0].content == answers[1].content == answers[2].content
    plain = daemon.run(PAPER, "text(text=Hello, world,size=20)")
    assert np.array_equal(plain, daemon.run(PAPER, 'text(text="Hello, world",size=20)'))


@pytest.mark.parametrize("chain", ['text(text="")', 'text(text=" \\n")', "text(text=a,x=5000)"])
def test_text_that_shows_nothing_changes_nothing(daemon, chain):
    assert np.array_equal(daemon.run(PAPER, chain), PAPER[..., 0])


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({}, ["text is required"]),
        ({"text": b"a\xff"}, ["UTF-8"]),
        ({"text": "a" * 4001}, ["4000 bytes"]),
        ({"text": "a" * 300, "size": 1000}, ["size 1000", "250 bytes"]),
        ({"text": "a", "outline_width": 2}, ["outline=white"]),
    ],
)
def test_a_bad_text_is_explained(daemon, params, words):
    answer = daemon.post("/v1/text", params=params, data=to_npy(PAPER))
    assert_problem(answer, 400, "bad_parameter", *words)


def test_texts_that_are_set_at_once_do_not_disturb_each_other(daemon):
    files = [("image", to_npy(PAPER))] * 12
    chain = call(SENTENCE, "width=200")
    answer = daemon.post("/v1/batch", params={"ops": chain, "stack": "true"}, files=files)
    assert (np.load(io.BytesIO(answer.content)) == daemon.run(PAPER, chain)).all()


def test_a_server_without_fonts_says_so(tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path}</dir></fontconfig>")
    with Daemon("--executors", "openmp", env={"FONTCONFIG_FILE": tmp_path / "fonts.conf"}) as bare:
        answer = bare.post("/v1/text", params={"text": "a"}, data=to_npy(PAPER))
        assert_problem(answer, 400, "unknown_operation", "no fonts")
