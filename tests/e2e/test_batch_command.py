"""rasterd batch: a folder through a daemon."""

import contextlib
import http.server
import io
import json
import os
import pty
import random
import signal
import socket
import subprocess
import threading
import zipfile

import numpy as np
import pytest
from PIL import Image

from daemon import BINARY, PATIENCE, Daemon, command, environment, wait_until

PIXELS = np.random.default_rng(3).integers(0, 256, (24, 32, 3), np.uint8)


def encoded(kind="PNG", pixels=PIXELS):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def fill(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def contents(folder):
    """Hidden files too."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def keeps_attributes(folder):
    try:
        os.setxattr(folder, "user.test", b"1")
    except OSError:
        return False
    return True


@pytest.fixture(scope="module")
def server():
    with Daemon("--executors", "openmp") as running:
        yield running


@pytest.fixture
def batch(tmp_path, server):
    def run(*flags, port=server.port, status=0, source="in", to="out", env=None):
        folders = tmp_path / source, tmp_path / to
        done = command("batch", *folders, "--listen", f"127.0.0.1:{port}", *flags, env=env)
        assert done.returncode == status, done.stderr
        return done

    return run


@contextlib.contextmanager
def stand_in(answer):
    """The port of a server that calls answer(handler, count of requests so far)."""
    count = iter(range(10**6))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            answer(self, next(count))

        def reply(self, status, body, kind="image/png", length=None):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield listener.server_port
        listener.shutdown()


def test_a_tree_comes_out_as_the_api_gives_it(batch, tmp_path, server):
    files = {"a.png": encoded(), "2026/May é/b c.JPEG": encoded("JPEG"), "bare": encoded("BMP")}
    fill(tmp_path / "in", files | {".hidden/c.png": encoded(), "a.xmp": b"<x/>"})
    done = batch("--ops", "resize(width=16)", "--format=webp", "--quality", 60, to="new/out")
    query = "/v1/process?ops=resize(width=16)&format=webp&quality=60"
    names = ["a.webp", "2026/May é/b c.webp", "bare.webp"]
    answers = [server.post(query, data=data).content for data in files.values()]
    assert contents(tmp_path / "new/out") == dict(zip(names, answers, strict=True))
    assert done.stdout.startswith("3 written, 1 ignored")
    assert "a.xmp: ignored" in done.stderr


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--ops", "invert"], ["a.png", "b.jpg", "c.png"]),
        (["--ops", "info"], ["a.json", "b.json", "c.json"]),
        (["--format", "rgba8"], ["a.rgba8", "b.rgba8", "c.rgba8"]),
    ],
)
def test_the_extension_is_that_of_the_answer(batch, tmp_path, flags, names):
    fill(tmp_path / "in", {"a.jpg": encoded(), "b.jpeg": encoded("JPEG"), "c.bmp": encoded("BMP")})
    batch(*flags)
    assert sorted(contents(tmp_path / "out")) == names
    assert batch(*flags).stdout.startswith("0 written, 3 skipped")


@pytest.mark.parametrize("seed", range(4))
def test_no_two_pictures_get_one_name(batch, tmp_path, seed):
    rng = random.Random(seed)
    ends = [".png", ".jpg", ".npy", ""]
    names = sorted({"a" + "".join(rng.choices(ends, k=3)) for _ in range(25)})
    fill(tmp_path / "in", {name: encoded(pixels=PIXELS[: n + 1]) for n, name in enumerate(names)})
    batch()
    heights = [Image.open(io.BytesIO(data)).height for data in contents(tmp_path / "out").values()]
    assert sorted(heights) == list(range(1, len(names) + 1))


def test_pictures_of_one_stem_keep_their_own_extensions(batch, tmp_path):
    fill(tmp_path / "in", {"a.jpg": encoded("JPEG"), "a.png": encoded(), "b.png": encoded()})
    batch("--format", "webp")
    assert sorted(contents(tmp_path / "out")) == ["a.jpg.webp", "a.png.webp", "b.webp"]
    batch(to="same")
    assert sorted(contents(tmp_path / "same")) == ["a.jpg", "a.png", "b.png"]


def test_each_failure_is_named_and_only_those_are_done_again(batch, tmp_path, server):
    small = encoded(pixels=PIXELS[:4, :4])
    bad = {"cut.png": encoded()[:200], "text.jpg": b"hello", "empty.jpg": b"", "small.png": small}
    fill(tmp_path / "in", bad | {"z.png": encoded()})
    (tmp_path / "in/gone.png").symlink_to("nowhere")
    flags = ["--ops", "crop(width=20,height=20)", "--jobs", 1]
    done = batch(*flags, status=1)
    assert list(contents(tmp_path / "out")) == ["z.png"]
    assert all(f"/in/{name}: " in done.stderr for name in [*bad, "gone.png"])
    assert "reaches past the edge" in done.stderr
    assert done.stdout.startswith("1 written, 5 failed")

    (tmp_path / "in/gone.png").unlink()
    fill(tmp_path / "in", dict.fromkeys(bad, encoded()))
    before = server.metric("rasterd_jobs_total")
    assert batch(*flags).stdout.startswith("4 written, 1 skipped")
    assert server.metric("rasterd_jobs_total") == before + 4


def test_a_changed_picture_or_flag_is_done_again(batch, tmp_path):
    folder = fill(tmp_path / "in", {"a.png": encoded(), "b.png": encoded()})
    if not keeps_attributes(folder):
        pytest.skip("the file system has no extended attributes")
    batch("--ops", "invert", "--format", "png")
    assert batch("--format", "png", "--ops", "invert").stdout.startswith("0 written")
    assert batch("--ops", "flip").stdout.startswith("2 written")
    fill(folder, {"b.png": encoded(pixels=PIXELS[:9])})
    assert batch("--ops", "flip").stdout.startswith("1 written, 1 skipped")
    assert np.array_equal(Image.open(tmp_path / "out/b.png"), PIXELS[:9, ::-1])
    assert batch("--ops", "flip", "--force").stdout.startswith("2 written")


def test_a_result_without_a_stamp_counts_if_it_is_newer(batch, tmp_path):
    fill(tmp_path / "in", {"a.png": encoded(), "b.png": encoded()})
    fill(tmp_path / "out", {"a.png": b"kept", "b.png": b"old"})
    os.utime(tmp_path / "out/b.png", (0, 0))
    assert batch().stdout.startswith("1 written, 1 skipped")
    assert contents(tmp_path / "out")["a.png"] == b"kept"


def test_pictures_are_never_replaced_nor_results_read(batch, tmp_path):
    files = {"a.png": encoded(), "in/a.png": encoded()}
    fill(tmp_path / "in", files)
    assert "the same folder" in batch("--ops", "invert", to="in/.", status=1).stderr
    assert "would lie in IN" in batch("--ops", "invert", "--force", to=".", status=1).stderr
    assert "would lie in IN" in batch(source="in/a.png", to="in", status=1).stderr
    assert contents(tmp_path / "in") == files
    for _ in range(2):
        batch(to="in/small")
        assert sorted(contents(tmp_path / "in/small")) == sorted(files)


def test_second_images_outputs_and_warnings(batch, tmp_path):
    fill(tmp_path, {"in/a.png": encoded(), "top.png": encoded(pixels=255 - PIXELS)})
    top = f"logo={tmp_path / 'top.png'}"
    done = batch("--ops", "blend(source=logo)", "--file", top, "--progressive")
    assert np.array_equal(Image.open(tmp_path / "out/a.png"), 255 - PIXELS)
    assert "a.png: warning: option-ignored" in done.stderr
    outputs = json.dumps([{"name": "s"}, {"name": "t", "format": "jpeg"}])
    assert "--archive zip" in batch("--outputs", outputs, status=1).stderr
    batch("--outputs", outputs, "--archive", "zip")
    assert zipfile.ZipFile(tmp_path / "out/a.zip").namelist() == ["s.png", "t.jpg"]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--ops", "resise(width=5)"], 1, '"resize"'),
        (["--quality", "500"], 1, "quality must be"),
        (["--qualty", "50"], 2, "--quality"),
        (["--jobs", "0"], 2, "--jobs must be"),
        (["--file", "logo=/no/such.png"], 1, "/no/such.png"),
        (["more"], 2, "batch IN OUT"),
    ],
)
def test_a_wrong_flag_is_told_once(batch, tmp_path, flags, status, words):
    fill(tmp_path / "in", {f"{n}.png": encoded() for n in range(20)})
    assert batch(*flags, status=status).stderr.count(words) == 1


def test_a_token_and_a_unix_socket(tmp_path):
    fill(tmp_path, {"in/a.png": encoded(), "token": b"sesame\n"})
    listen = ["--listen", f"unix:{tmp_path}/socket"]
    with Daemon("--executors", "openmp", "--token", "sesame", *listen, ready=False):
        arguments = ["batch", tmp_path / "in", tmp_path / "out", *listen]
        refused = command(*arguments)
        assert (refused.returncode, "--token" in refused.stderr) == (1, True)
        assert command(*arguments, "--token-file", tmp_path / "token").returncode == 0
        assert command(*arguments, "--force", env={"RASTERD_TOKEN": "sesame"}).returncode == 0
    assert list(contents(tmp_path / "out")) == ["a.png"]


def test_a_daemon_that_is_not_there_is_told_at_once(batch, tmp_path):
    fill(tmp_path / "in", {"a.png": encoded()})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "cannot be reached" in batch(port=unused.getsockname()[1], status=1).stderr


@pytest.mark.tsan
def test_requests_go_in_parallel_and_a_503_is_tried_again(batch, tmp_path):
    fill(tmp_path / "in", {f"{n}.png": encoded() for n in range(6)})
    together = threading.Barrier(3, timeout=PATIENCE)

    def answer(handler, count):
        if count < 3:
            together.wait()
        handler.reply(*((503, b"{}") if count < 5 else (200, b"whole")))

    with stand_in(answer) as port:
        batch("--jobs", 3, "--url", f"http://127.0.0.1:{port}/", env={"no_proxy": "*"})
    assert list(contents(tmp_path / "out").values()) == [b"whole"] * 6


def test_patience_ends(batch, tmp_path):
    fill(tmp_path / "in", {"a.png": encoded()})
    with stand_in(lambda handler, _: handler.reply(503, b'{"detail":"full"}')) as port:
        done = batch("--patience", 1, port=port, status=1)
    assert "--patience: full (503)" in done.stderr
    assert "1 left to do" in done.stdout


def test_an_answer_that_is_cut_off_or_no_image_leaves_no_file(batch, tmp_path):
    fill(tmp_path / "in", {"a.png": encoded()})
    for answer in [
        lambda handler, _: handler.reply(200, b"half", length=8),
        lambda handler, _: handler.reply(200, b"<html>", "text/html"),
    ]:
        with stand_in(answer) as port:
            assert "a.png: " in batch(port=port, status=1).stderr
        assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_only_whole_files(batch, tmp_path, stop):
    fill(tmp_path / "in", {f"{n}.png": encoded() for n in range(5)})
    stalled, released = threading.Event(), threading.Event()

    def answer(handler, count):
        handler.reply(200, b"whole", length=5 if count < 2 else 10)
        if count == 2:
            stalled.set()
            released.wait(PATIENCE)

    with stand_in(answer) as port:
        arguments = ["batch", "in", "out", "--jobs=1", f"--listen=127.0.0.1:{port}"]
        # A shell has the commands that it runs in the background ignore SIGINT.
        with subprocess.Popen(
            ["env", "--default-signal=INT", BINARY, *arguments], cwd=tmp_path, env=environment()
        ) as process:
            wait_until(stalled.is_set, "the third request")
            process.send_signal(stop)
            assert process.wait(PATIENCE) == -stop
        released.set()
    assert contents(tmp_path / "out") == {"0.png": b"whole", "1.png": b"whole"}
    assert batch().stdout.startswith("3 written, 2 skipped")


def test_only_a_terminal_gets_the_bar(batch, tmp_path, server):
    fill(tmp_path / "in", {f"{n}.png": encoded() for n in range(3)})
    assert batch().stderr == ""
    ours, theirs = pty.openpty()
    arguments = [BINARY, "batch", "in", "out", "--force", f"--listen=127.0.0.1:{server.port}"]
    env = environment({"TERM": "xterm"})
    subprocess.run(arguments, cwd=tmp_path, env=env, stderr=theirs, check=True, timeout=PATIENCE)
    os.close(theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    assert "/3" in shown.partition("] ")[2]
    assert shown.endswith("\r\x1b[K")
