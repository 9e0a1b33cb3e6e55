"""frames=all and page, against Pillow and a model of the formats' rules."""

import contextlib
import io
import json
import select
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

from animations import (
    CLEAR,
    KEEP,
    RESTORE,
    Patch,
    apng,
    composed,
    gif,
    gif_frame,
    moving_square,
    of_frames,
    played,
    random_patches,
    riff_chunk,
    visible,
    webp,
)
from daemon import Daemon, assert_problem, from_npy, wait_until
from handmade import display_p3, load, noise, photo, save
from parts import parts_of
from usage import MIB, NO_QUARANTINE, peak_resident_bytes, wait_until_idle
from wire import connect, post

MAKERS = [gif, apng, webp]
EXACT = {"webp": {"format": "webp", "lossless": "true"}, "gif": {"format": "gif"}}
SQUARE = moving_square()


@pytest.fixture(scope="module")
def cpu():
    with Daemon("--executors", "openmp", "--max-frames", 40, "--max-pixels", 1_000_000) as daemon:
        yield daemon


def send(daemon, file, **options):
    return daemon.post("/v1/process", params={"frames": "all"} | options, data=file)


def answer(daemon, file, **options):
    response = send(daemon, file, **options)
    assert response.status_code == 200, response.text
    return response


def play(daemon, file, **options):
    return played(answer(daemon, file, **options).content)


def page(daemon, file, index, **options):
    response = answer(daemon, file, frames="first", page=index, format="npy", **options)
    return visible(from_npy(response.content))


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("output", EXACT)
def test_pillow_sees_the_same_frames_before_and_after(cpu, make, output):
    for seed in range(25):
        size, patches = random_patches(seed, make)
        file = make(size, patches, plays=seed % 4)
        before, after = played(file), play(cpu, file, **EXACT[output])
        assert_array_equal(after.frames, composed(size, patches), f"seed {seed}")
        # Pillow does not undo an APNG's frame that was blended. The browser tests have those.
        if make is not apng or not any(p.blends and p.disposal == RESTORE for p in patches):
            assert_array_equal(after.frames, before.frames, f"seed {seed}")
        assert (after.milliseconds, after.plays) == (before.milliseconds, seed % 4)


@pytest.mark.parametrize("make", MAKERS)
def test_page_is_the_composed_frame(cpu, make):
    for seed in range(100, 110):
        size, patches = random_patches(seed, make)
        file = make(size, patches)
        pages = [page(cpu, file, index) for index in range(len(patches))]
        assert_array_equal(pages, composed(size, patches), f"seed {seed}")
    assert_problem(send(cpu, file, page=len(patches)), 400, "bad_parameter", "page")


@pytest.mark.parametrize(("make", "dtype"), [(apng, np.uint8), (apng, np.uint16), (webp, np.uint8)])
def test_half_transparent_patches_are_blended(cpu, make, dtype):
    for seed in range(10):
        size, patches = random_patches(seed, make, soft=True, dtype=dtype)
        last = page(cpu, make(size, patches), len(patches) - 1)
        assert_allclose(last.astype(int), composed(size, patches)[-1], atol=1)


def test_lossy_webp_patches_with_alpha(cpu):
    patches = [Patch(np.asarray(photo(30, 40, "RGBA")), blends=False)]
    patches += [
        Patch(np.asarray(photo(9, 11)), 4, 6, CLEAR),
        Patch(noise(5, 5, 4), 2, 2, KEEP, False),
    ]
    file = webp((40, 30), patches, lossless=False)
    assert_array_equal(play(cpu, file, **EXACT["webp"]).frames, played(file).frames)


@pytest.mark.parametrize("make", MAKERS)
def test_an_opaque_animation_gets_alpha_only_if_a_frame_shows_the_empty_canvas(cpu, make):
    first, small = Patch(SQUARE[0], disposal=CLEAR), Patch(SQUARE[1][:9, :9], 2, 4)
    for patches, channels in ([first, Patch(SQUARE[1]), small], "3"), ([first, small], "4"):
        response = answer(cpu, make((64, 48), patches), **EXACT["webp"])
        assert response.headers["Rasterd-Channels"] == channels
        assert_array_equal(played(response.content).frames, composed((64, 48), patches))


def test_odd_gifs_play_as_in_a_browser(cpu):
    outside = Patch(SQUARE[2][:20, :20], 55, 40, RESTORE)
    patches = [Patch(SQUARE[0][:30, :30], 3, 4, RESTORE), outside, Patch(SQUARE[3][:9, :9], 70, 2)]
    file = gif((64, 48), patches, interlaced=True)
    stray = file.replace(gif_frame(outside, interlaced=True), b"\0\1" + gif_frame(outside))
    for variant in (
        file,
        file[:-1],
        file[:-2],
        file[:-3],
        file + b",junk",
        file[:-1] + b"\x21\xfe\x09cut",
        stray,
    ):
        assert_array_equal(play(cpu, variant).frames, composed((64, 48), patches))


@pytest.mark.parametrize("mode", ["P", "L", "LA"])
def test_apng_of_other_kinds(cpu, mode):
    frames = [Image.fromarray(frame) for frame in moving_square(4, transparent=mode == "LA")]
    palette = frames[0].convert("RGB").quantize(16)
    frames = [f.quantize(palette=palette) if mode == "P" else f.convert(mode) for f in frames]
    file = save(frames[0], "PNG", save_all=True, append_images=frames[1:])
    assert_array_equal(play(cpu, file, **EXACT["webp"]).frames, played(file).frames)


def test_an_apngs_default_picture_is_no_frame(cpu):
    file = apng((64, 48), [Patch(frame) for frame in SQUARE[1:]], default=SQUARE[0])
    assert_array_equal(play(cpu, file, format="gif").frames, list(map(visible, SQUARE[1:])))
    assert_array_equal(page(cpu, file, 0), visible(SQUARE[1]))
    assert_array_equal(play(cpu, file, frames="first").frames, [visible(SQUARE[0])])


def test_the_public_animations(daemon, images):
    for path in [*images.glob("gif/*.gif"), images / "webp/animated.webp"]:
        before = played(path.read_bytes())
        after = play(daemon, path.read_bytes(), executor="openmp", **EXACT["webp"])
        assert_array_equal(after.frames, before.frames, path.name)


@pytest.mark.parametrize("transparent", [False, True])
def test_the_chain_runs_on_every_frame(daemon, executor, transparent):
    frames, chain = moving_square(4, transparent=transparent), "resize(width=41),flip,invert"
    got = play(daemon, of_frames(webp, frames), ops=chain, executor=executor, **EXACT["webp"])
    assert_array_equal(
        got.frames, [visible(daemon.run(f, chain, executor="openmp")) for f in frames]
    )


def test_lossy_frames_are_as_good_as_stills(cpu):
    ground = np.asarray(photo(90, 200))
    frames = [np.ascontiguousarray(ground[:, 3 * i : 3 * i + 120]) for i in range(4)]
    frames += [frames[-1], frames[-1].copy()]
    frames[-1][31:60, 45:70] = ground[:29, :25]
    file = of_frames(apng, frames)
    still = load(answer(cpu, save(frames[0], "PNG"), format="webp").content).astype(int)
    got = play(cpu, file, format="webp")
    for frame, wanted in zip(got.frames, frames, strict=True):
        assert abs(frame[..., :3].astype(int) - wanted).mean() < 1.3 * abs(still - frames[0]).mean()
    assert len(answer(cpu, file, quality=30).content) < 0.7 * len(answer(cpu, file).content)


@pytest.mark.parametrize("lossless", ["true", "false"])
def test_what_stays_between_two_changes_is_not_written_again(cpu, lossless):
    frames = [noise(96, 128, 3) for _ in range(6)]
    for i, frame in enumerate(frames):
        frame[3:9, 5 + i : 11 + i] = frame[85:91, 110 - i : 116 - i] = 255
    file, still = (
        answer(cpu, source, format="webp", lossless=lossless).content
        for source in (of_frames(apng, frames), save(frames[0], "PNG"))
    )
    assert len(file) < 1.5 * len(still)
    for got, frame in zip(played(file).frames, frames, strict=True):
        assert_array_equal(got[20:70], load(still, "RGBA")[20:70])
        assert lossless == "false" or np.array_equal(got, visible(frame))


def test_delays_add_up_and_quick_frames_stay_quick(cpu):
    def in_gif(delays):
        return play(cpu, of_frames(webp, SQUARE, delays=delays), format="gif").milliseconds

    assert in_gif([33] * 6) == [30, 40, 30, 30, 40, 30]
    assert in_gif([0, 10, 12, 12, 12, 700_000]) == [0, 10, 20, 20, 20, 655_350]


@pytest.mark.parametrize(("make", "written"), [(gif, "GIF"), (apng, "WEBP"), (webp, "WEBP")])
def test_default_formats_and_warnings(cpu, make, written):
    file = of_frames(make, SQUARE)
    response = answer(cpu, file)
    assert "Rasterd-Warning" not in response.headers
    assert (played(response.content).format, len(played(response.content).frames)) == (written, 6)
    for options in ({"frames": "first"}, {"format": "png"}, {"format": "jpeg"}):
        response = answer(cpu, file, **options)
        assert response.headers["Rasterd-Warning"] == "frames-dropped"
        assert len(played(response.content).frames) == 1
    assert len(play(cpu, file, page=2, format="gif").frames) == 1
    for frames in ("first", "all"):
        assert answer(cpu, file, ops="info", frames=frames).json()["frames"] == 6


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF"])
def test_a_still_is_the_same_with_all_frames(cpu, kind):
    options = {"ops": "resize(width=40)", "format": "webp"}
    file = save(photo(400, 600), kind)
    assert (
        answer(cpu, file, **options).content == answer(cpu, file, frames="first", **options).content
    )
    assert answer(cpu, file).headers["Content-Type"] == f"image/{kind.lower()}"


@pytest.mark.parametrize("ops", ["", "resize(width=40)"])
def test_outputs(daemon, executor, ops):
    file = of_frames(gif, SQUARE)
    outputs = [
        {"name": "poster", "format": "png"},
        {"name": "moving", "ops": "flip", "format": "webp"},
        {"name": "facts", "ops": "info"},
        {"name": "small", "ops": "resize(width=20)"},
    ]
    options = {"executor": executor, "exact": "true"}
    parts = parts_of(send(daemon, file, ops=ops, outputs=json.dumps(outputs), **options))
    for output in outputs[:2] + outputs[3:]:
        chain = ",".join(filter(None, [ops, output.get("ops")]))
        alone = answer(daemon, file, ops=chain, format=output.get("format"), executor="openmp")
        assert parts[output["name"]].content == alone.content
    warned = [name for name, part in parts.items() if "Rasterd-Warning" in part.headers]
    assert (warned, parts["small"].filename) == (["poster"], "small.gif")


@pytest.mark.tsan
def test_batches_at_once(cpu):
    files = [of_frames(make, SQUARE) for make in MAKERS] + [save(SQUARE[0], "PNG")]
    alone = [answer(cpu, file, ops="flip").content for file in files]

    def batch(_):
        form = [("image", file) for file in [*files, files[0][:-900]]]
        return parts_of(cpu.post("/v1/batch?frames=all&ops=flip", files=form))

    with ThreadPoolExecutor(4) as pool:
        for parts in pool.map(batch, range(4)):
            *good, bad = (part.content for part in parts.values())
            assert (good, json.loads(bad)["code"]) == (alone, "damaged_image")
    wait_until_idle(cpu)


def test_an_animation_may_name_itself_and_other_images(cpu):
    form = {"image": of_frames(webp, SQUARE), "logo": save(noise(8, 8, 3), "PNG")}
    chain = "invert,blend(source=image,x=30),blend(source=logo)"
    params = {"frames": "all", "ops": chain} | EXACT["webp"]
    response = cpu.post("/v1/process", params=params, files=form)
    assert response.status_code == 200, response.text
    for got, frame in zip(played(response.content).frames, SQUARE, strict=True):
        wanted = np.hstack([255 - frame[:, :30], frame[:, :34]])
        wanted[:8, :8] = noise(8, 8, 3)
        assert_array_equal(got, visible(wanted))


def test_corners_are_drawn_on_every_frame_and_listed_for_the_first(cpu):
    file = of_frames(webp, SQUARE)
    parts = parts_of(send(cpu, file, ops="harris(output=both)"))
    first = parts_of(send(cpu, file, ops="harris(output=both)", frames="first"))
    assert parts["corners"].content == first["corners"].content
    last = parts_of(send(cpu, file, ops="harris(output=both)", page=5, **EXACT["webp"]))
    moving = parts_of(send(cpu, file, ops="harris(output=both)", **EXACT["webp"]))
    assert_array_equal(
        played(moving["image"].content).frames[5], load(last["image"].content, "RGBA")
    )


@pytest.mark.parametrize("chain", ["invert,trim", "flip,crop(width=20,height=20,gravity=smart)"])
@pytest.mark.parametrize("with_outputs", [False, True])
def test_a_place_is_chosen_once_by_the_first_frame(cpu, chain, with_outputs):
    frames = [np.full((40, 60, 3), 100, np.uint8) for _ in range(3)]
    for i, frame in enumerate(frames):
        frame[12:26, 9 + 5 * i : 23 + 5 * i] = noise(14, 14, 3, seed=i) | np.uint8([192, 0, 0])
    options = {"outputs": '[{"name":"a"},{"name":"b"}]'} if with_outputs else {}
    response = answer(cpu, of_frames(webp, frames), ops=chain, **EXACT["webp"], **options)
    got = played(parts_of(response)["b"].content if with_outputs else response.content).frames
    first, *later = (cpu.run(frame, chain.partition(",")[0]) for frame in frames)
    chosen = cpu.run(frames[0], chain)
    windows = sliding_window_view(first, chosen.shape)[:, :, 0]
    ((y, x),) = np.argwhere((windows == chosen).all(axis=(2, 3, 4)))
    wanted = [visible(f[y:, x:][: len(chosen), : chosen.shape[1]]) for f in (first, *later)]
    assert_array_equal(got, wanted)


def test_an_avif_sequence(cpu):
    first, *more = map(Image.fromarray, SQUARE)
    file = save(first, "AVIF", save_all=True, append_images=more, duration=80, subsampling="4:4:4")
    response = send(cpu, file, lossless="true")
    if response.status_code == 415:
        pytest.skip("this build reads no AVIF")
    got = played(response.content)
    assert (got.format, got.milliseconds) == ("WEBP", [80] * 6)
    assert_allclose(np.array(got.frames, int), played(file).frames, atol=2)


def test_a_smudging_stroke_is_refused(cpu):
    brush = '{"version":3,"settings":{"smudge":{"base_value":0.7}}}'
    response = send(cpu, of_frames(gif, SQUARE), ops=f"stroke(points=0,0,50,40,brush={brush})")
    assert_problem(response, 400, "bad_parameter", "smudges", "frames=first")


def test_metadata_is_written_once(cpu):
    first, *more = map(Image.fromarray, SQUARE)
    exif = Image.Exif()
    exif[ExifTags.Base.Copyright], exif[ExifTags.Base.Orientation] = "The makers", 3
    file = save(first, "WEBP", save_all=True, append_images=more, exif=exif, lossless=True)
    kept = answer(cpu, file, metadata="copyright").content
    assert kept.count(b"The makers") == 1
    assert Image.open(io.BytesIO(kept)).getexif()[ExifTags.Base.Copyright] == "The makers"
    assert_array_equal(played(kept).frames, [visible(frame[::-1, ::-1]) for frame in SQUARE])
    assert b"The makers" not in answer(cpu, file).content


def test_the_profile_stays_in_webp(cpu):
    first, *more = map(Image.fromarray, SQUARE)
    file = save(first, "WEBP", save_all=True, append_images=more, icc_profile=display_p3())
    assert answer(cpu, file).content.count(display_p3()) == 1


@pytest.mark.parametrize("make", MAKERS)
def test_a_cut_off_animation(cpu, make):
    whole = of_frames(make, SQUARE)
    file = whole[: len(whole) * 3 // 4]
    assert_problem(send(cpu, file), 422, "damaged_image", "cut off", "lenient")
    response = answer(cpu, file, lenient="true", **EXACT["webp"])
    assert response.headers["Rasterd-Warning"] == "incomplete"
    assert_array_equal(played(response.content).frames, played(whole).frames[:4])
    assert_array_equal(page(cpu, file, 3), visible(SQUARE[3]))


@pytest.mark.parametrize("lossless", [True, False])
def test_a_webp_that_is_cut_off_anywhere_gives_its_whole_frames(cpu, lossless):
    patches = [Patch(noise(3, 4, 4) // divisor, blends=False) for divisor in (1, 2, 3)]
    whole = webp((4, 3), patches, lossless=lossless)
    ends = [len(webp((4, 3), patches[:count], lossless=lossless)) for count in (1, 2, 3)]
    frames = played(whole).frames
    for size in range(ends[0], ends[2] - 1):
        count = sum(end <= size for end in ends)
        if size + 1 in ends:  # The missing byte may be padding.
            continue
        assert_problem(send(cpu, whole[:size]), 422, "damaged_image", "cut off", "lenient")
        response = answer(cpu, whole[:size], lenient="true", **EXACT["webp"])
        assert response.headers["Rasterd-Warning"] == "incomplete"
        assert_array_equal(played(response.content).frames, frames[:count], f"{size} bytes")
    assert_problem(send(cpu, whole[: ends[0] - 2], lenient="true"), 422, "damaged_image", "cut off")


def test_a_webp_that_is_cut_off_after_its_frames_has_them_all(cpu):
    first, *more = map(Image.fromarray, SQUARE)
    whole = save(first, "WEBP", save_all=True, append_images=more, xmp=b" " * 99, lossless=True)
    response = answer(cpu, whole[:-50])
    assert "Rasterd-Warning" not in response.headers
    assert_array_equal(played(response.content).frames, played(whole).frames)


@pytest.mark.parametrize("options", [{}, {"xmp": b"<x/>"}])
def test_frames_after_a_still_webp_are_ignored(cpu, options):
    still = save(SQUARE[0], "WEBP", **options)
    file = riff_chunk(b"RIFF", still[8:] + of_frames(webp, SQUARE)[30:])
    assert answer(cpu, file, ops="info").json()["frames"] == 1
    assert answer(cpu, file).content == answer(cpu, still).content


@pytest.mark.parametrize("make", MAKERS)
def test_limits(cpu, make):
    def file(side, count):
        dot = Patch(SQUARE[0][:1, :1])
        return make(
            (side, side), [Patch(np.zeros((side, side, 3), np.uint8))] + [dot] * (count - 1)
        )

    assert len(play(cpu, file(2, 40)).frames) == 40
    assert_problem(send(cpu, file(2, 41)), 413, "too_large", "41 frames", "max-frames")
    assert_problem(send(cpu, file(200, 26)), 413, "too_large", "26 frames", "max-pixels")
    grown = send(cpu, file(2, 26), ops="resize(width=200)")
    assert_problem(grown, 413, "too_large", "result", "max-pixels")
    for options in ({"frames": "first"}, {"format": "jpeg"}, {"ops": "info"}, {"page": 49}):
        answer(cpu, file(200, 50), **options)


def test_small_gifs_that_claim_huge_work_are_refused(cpu):
    dot = gif_frame(Patch(SQUARE[0][:1, :1]))
    huge = dot[:13] + b"\xff" * 4 + dot[17:]
    head = gif((1, 1), [])[:-1] + dot
    for options in ({}, {"page": 1}):
        assert_problem(send(cpu, head + huge, **options), 413, "too_large", "max-pixels")
    tiny = b"\x2c\0\0\0\0\1\0\1\0\x80" + bytes(6) + b"\2\2\x44\1\0"
    assert_problem(send(cpu, head + tiny * 100_000), 413, "too_large", "100000 frames")


@pytest.mark.parametrize("output", EXACT)
def test_memory_does_not_grow_with_the_frames(output):
    """300 frames are 230 MB of pixels, and the budget is a tenth of that."""
    ground = Patch(np.zeros((400, 480, 4), np.uint8))
    dots = [Patch(np.full((2, 2, 4), 255, np.uint8), i, i) for i in range(299)]
    args = ["--executors", "openmp", "--threads", 1, "--memory", "24M"]
    with Daemon(*args, env=NO_QUARANTINE) as daemon:
        answer(daemon, apng((480, 400), [ground, *dots[:9]]), ops="flip", format=output)
        before = peak_resident_bytes(daemon)
        response = answer(daemon, apng((480, 400), [ground, *dots]), ops="flip", format=output)
        assert peak_resident_bytes(daemon) - before < 24 * MIB
        assert answer(daemon, response.content, ops="info").json()["frames"] == 300


@pytest.mark.tsan
def test_a_short_job_ends_while_a_long_animation_has_the_only_core():
    dots = [Patch(noise(1, 1, 3))] * 999
    file = apng((500, 500), [Patch(np.zeros((500, 500, 3), np.uint8)), *dots])
    chain = ",".join(["gaussian(sigma=50)"] * 60)
    with Daemon("--executors", "openmp", "--threads", 1, "--timeout", "24h") as daemon:
        with contextlib.closing(connect(daemon)) as connection:
            connection.sendall(post(f"/v1/process?frames=all&ops={chain}", file))
            wait_until(lambda: daemon.metric("rasterd_jobs_running") == 1, "the animation to start")
            assert len(play(daemon, of_frames(gif, SQUARE), ops="flip").frames) == 6
            assert not select.select([connection], [], [], 0)[0]
        wait_until_idle(daemon)
