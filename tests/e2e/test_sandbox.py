"""The worker processes: what goes to them, what they may do, and what their end costs."""

import contextlib
import io
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from daemon import BINARY, ROOT, Daemon, assert_problem, from_npy, wait_until
from handmade import noise, save
from usage import wait_until_idle

CPU = ("--executors", "openmp")
PIXELS = np.random.default_rng(1).integers(0, 256, (300, 400, 3), np.uint8)
SVG = b'<svg width="4" height="4"><rect width="4" height="4" fill="red"/></svg>'
# Hours of work, in little memory.
ENDLESS = (
    b'<svg width="600" height="600"><filter id="f"><feTurbulence baseFrequency=".1"/>'
    b"</filter>" + b'<rect width="600" height="600" filter="url(#f)"/>' * 5000 + b"</svg>"
)

# Runs a program under a seccomp filter: `allow` or `deny`, the calls with commas, and the command.
FILTER = """
import ctypes, os, sys
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
ALLOW, EPERM = 0x7FFF0000, 0x50001
default, action = (EPERM, ALLOW) if sys.argv[1] == "allow" else (ALLOW, EPERM)
rules = ctypes.c_void_p(library.seccomp_init(default))
for name in sys.argv[2].split(","):
    library.seccomp_rule_add(rules, action, library.seccomp_syscall_resolve_name(name.encode()), 0)
assert library.seccomp_load(rules) == 0
os.execv(sys.argv[3], sys.argv[3:])
"""
WITHOUT_SECCOMP = (sys.executable, "-c", FILTER, "deny", "seccomp")


def saved(kind, **options):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, kind, **options)
    return file.getvalue()


TIFF = saved("tiff", compression="tiff_lzw")


def decode(daemon, file, **options):
    return daemon.post("/v1/process", params={"format": "npy"} | options, data=file)


def assert_decodes_tiff(daemon):
    response = decode(daemon, TIFF)
    assert response.status_code == 200, response.text
    np.testing.assert_array_equal(from_npy(response.content), PIXELS)


def calls(daemon):
    return daemon.metric("rasterd_sandbox_calls_total")


def ended(daemon, reason):
    return daemon.metric("rasterd_sandbox_workers_ended_total", reason=reason)


def workers(daemon):
    lists = Path(f"/proc/{daemon.process.pid}/task").glob("*/children")
    return [int(pid) for children in lists for pid in children.read_text().split()]


def status_of(pid):
    """Empty once the process has gone."""
    with contextlib.suppress(OSError):
        return dict(re.findall(r"(\w+):\s+(\S+)", Path(f"/proc/{pid}/status").read_text()))
    return {}


def has_ended(pid):
    return status_of(pid).get("State", "Z") == "Z"


def drawing_worker(daemon):
    """Waits for the worker that has been given memory to draw in."""

    def find():
        for pid in workers(daemon):
            with contextlib.suppress(OSError):
                if re.search(r"rw-s .*memfd:rasterd", Path(f"/proc/{pid}/maps").read_text()):
                    return pid
        return None

    return wait_until(find, "a worker to draw")


@pytest.fixture(scope="module")
def own():
    with Daemon(
        *CPU, "--threads", "2", env={"RASTERD_LOG_FORMAT": "text", "SECRET": "x"}
    ) as daemon:
        yield daemon


def test_the_daemon_links_none_of_the_workers_libraries():
    assert not re.search(
        "de265|avif|jxl|rsvg|libzip", subprocess.check_output(["ldd", BINARY], text=True)
    )


def test_a_worker_is_confined_and_has_nothing_of_the_daemons(own):
    assert_decodes_tiff(own)
    assert own.metric("rasterd_sandbox_confined") == 1
    assert workers(own)
    for pid in workers(own):
        wait_until(lambda pid=pid: status_of(pid)["Seccomp"] == "2", "a worker to confine itself")
        assert status_of(pid)["NoNewPrivs"] == "1"
        held = [os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()]
        assert [kind[0] for fd in held if (kind := re.match("socket|anon|/memfd", fd))] == [
            "socket"
        ]
        assert not re.search(b"SECRET|RASTERD_", Path(f"/proc/{pid}/environ").read_bytes())
        assert "memfd" not in Path(f"/proc/{pid}/maps").read_text()


def test_only_the_listed_formats_go_to_a_worker(own):
    before = calls(own)
    assert decode(own, saved("png")).status_code == 200
    assert calls(own) == before
    assert_decodes_tiff(own)
    assert calls(own) == before + 2  # The header, and the pixels.


def test_all_gives_the_answers_of_none():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x8298: "Some owner"})
    flipped = [Image.fromarray(PIXELS[::-1])]
    files = [
        TIFF,
        saved("jpeg", exif=exif, dpi=(200, 200)),
        saved("png")[:50_000],
        saved("webp", lossless=True),
        saved("gif", save_all=True, append_images=flipped, duration=[70, 30], loop=3),
        saved("bmp"),
    ]
    queries = [
        {"ops": "info"},
        {"ops": "resize(width=20)", "metadata": "all"},
        {"lenient": "true", "format": "png"},
        {"ops": "resize(width=20)", "frames": "all", "format": "webp"},
        {"page": "1", "format": "npy"},
    ]
    with Daemon(*CPU, "--sandbox", "all") as inside, Daemon(*CPU, "--sandbox", "none") as outside:
        for file in files:
            before = calls(inside)
            for query in queries:
                got, wanted = (
                    d.post("/v1/process", params=query, data=file) for d in (inside, outside)
                )
                assert (got.status_code, got.content) == (wanted.status_code, wanted.content), query
                assert got.headers.get("Rasterd-Warning") == wanted.headers.get("Rasterd-Warning")
            assert calls(inside) > before
        assert calls(outside) == 0
        assert inside.metric("rasterd_sandbox_workers", state="busy") == 0
        assert decode(outside, SVG).status_code == 200


def test_a_sandboxed_jpeg_is_not_decoded_on_a_device(executor):
    with Daemon("--executors", executor, "--sandbox", "jpeg") as daemon:
        assert decode(daemon, saved("jpeg"), executor=executor).status_code == 200
        assert (daemon.metric("rasterd_gpu_jpeg_decodes_total"), calls(daemon)) == (0, 2)


@pytest.mark.tsan
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGQUIT])
def test_a_worker_that_dies_under_load_fails_only_its_own_request(own, how):
    before = ended(own, "crashed")
    with ThreadPoolExecutor(5) as pool:
        doomed = pool.submit(decode, own, ENDLESS)
        pid = drawing_worker(own)
        others = [pool.submit(assert_decodes_tiff, own) for _ in range(24)]
        others[4].result()
        os.kill(pid, how)
        assert_problem(doomed.result(), 422, "damaged_image", "svg", "crashed")
        for other in others:
            other.result()
    assert ended(own, "crashed") == before + 1


def test_idle_workers_that_die_fail_nothing(own):
    wait_until_idle(own)
    pids = workers(own)
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, pids)), "the workers to die")
    assert_decodes_tiff(own)


def test_a_worker_is_killed_when_its_client_leaves(own):
    with socket.create_connection(("127.0.0.1", own.port)) as client:
        head = f"POST /v1/invert HTTP/1.1\r\nHost: a\r\nContent-Length: {len(ENDLESS)}\r\n\r\n"
        client.sendall(head.encode() + ENDLESS)
        pid = drawing_worker(own)
    wait_until(lambda: has_ended(pid), "the worker to be killed")
    wait_until_idle(own)


def test_a_worker_is_killed_at_the_deadline():
    with Daemon(*CPU, "--timeout", "1s") as daemon:
        assert_problem(decode(daemon, ENDLESS), 504, "timeout")
        wait_until_idle(daemon)
        assert daemon.metric("rasterd_sandbox_workers", state="busy") == 0
        assert not any("memfd" in Path(f"/proc/{pid}/maps").read_text() for pid in workers(daemon))


def test_workers_die_with_the_daemon():
    with Daemon(*CPU) as daemon, ThreadPoolExecutor(1) as pool:
        pool.submit(decode, daemon, ENDLESS)
        drawing_worker(daemon)
        pids = workers(daemon)
        daemon.process.kill()
        daemon.process.wait()
        wait_until(lambda: all(map(has_ended, pids)), "the workers to die")


def test_a_worker_cannot_pass_its_memory(own):
    # It takes a surface of 36 MB for each level, 7 GB in all.
    nested = '<g opacity=".9">' * 200 + '<rect width="9" height="9"/>' + "</g>" * 200
    response = decode(own, f'<svg width="3000" height="3000">{nested}</svg>'.encode())
    assert_problem(response, 413, "too_large", "svg", "more memory")
    assert_decodes_tiff(own)


def test_a_large_files_copy_is_closed_whatever_becomes_of_the_job(own):
    def open_files():
        folder = Path(f"/proc/{own.process.pid}/fd")
        return [os.path.realpath(link) for link in folder.iterdir()]

    large = save(noise(2100, 2100), "TIFF", compression="packbits")
    for target, status in (
        ("info", 200),
        ("resize?width=9", 200),
        ("resize?width=9&page=1", 400),
        ("crop?x=5000", 400),
    ):
        assert own.post(f"/v1/{target}", data=large).status_code == status
    # A quiet daemon frees its idle memfds, so only one that was never released would stay.
    wait_until(lambda: not any("memfd:rasterd" in name for name in open_files()), "copies to close")


@pytest.mark.tsan
def test_no_picture_shows_through_in_a_later_one(own):
    def check(seed):
        pixels = noise(500, 600, 3, seed=seed)
        file = save(pixels, "TIFF", compression="tiff_lzw")
        # A strip that the file leaves out is never written, so it shows what the memory held.
        tags = Image.open(io.BytesIO(file)).tag_v2
        rows, strip = tags[278], seed % len(tags[273])
        for table in tags[273], tags[279]:
            layout = f"<{len(table)}I"
            without = (*table[:strip], 0, *table[strip + 1 :])
            file = file.replace(struct.pack(layout, *table), struct.pack(layout, *without))
        pixels[strip * rows :][:rows] = 0
        response = decode(own, file)
        assert response.status_code == 200, response.text
        np.testing.assert_array_equal(from_npy(response.content), pixels)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, range(24)))


def test_a_workers_memory_counts_in_the_budget():
    with Daemon(*CPU, "--memory", "64M") as daemon:
        many = b'<svg width="1" height="1">' + b"<g/>" * 100_000 + b"</svg>"
        assert_problem(daemon.post("/v1/info", data=many), 413, "too_large", "memory")
        assert decode(daemon, SVG).status_code == 200


def test_without_confinement_tiff_is_decoded_in_the_daemon_and_new_formats_are_off():
    with Daemon(*CPU, wrapper=WITHOUT_SECCOMP) as daemon:
        assert_decodes_tiff(daemon)
        assert_problem(decode(daemon, SVG), 415, "unsupported_format", "svg", "seccomp")
        assert_problem(decode(daemon, TIFF, format="avif"), 400, "bad_parameter", "avif is off")
        assert "tiff is decoded in the daemon" in daemon.log()
        assert (daemon.metric("rasterd_sandbox_confined"), workers(daemon)) == (0, [])


def test_without_confinement_a_setting_is_obeyed():
    with Daemon(*CPU, "--sandbox", "tiff", wrapper=WITHOUT_SECCOMP) as daemon:
        assert_problem(decode(daemon, TIFF), 415, "unsupported_format", "tiff", "seccomp")
        assert decode(daemon, SVG).status_code == 200


def test_without_the_worker_program(tmp_path):
    daemon = Daemon(*CPU, env={"LD_LIBRARY_PATH": str(BINARY.parents[1] / "lib")})  # A bundle's.
    daemon.args[0] = shutil.copy(BINARY, tmp_path)
    with daemon:
        assert_decodes_tiff(daemon)
        assert_problem(decode(daemon, SVG), 415, "unsupported_format", "svg", "rasterd-worker")
        assert "tiff is decoded in the daemon" in daemon.log()


def test_workers_are_confined_under_the_units_system_call_filter():
    analyze = shutil.which("systemd-analyze") or pytest.skip("systemd is not installed")
    listing = subprocess.run([analyze, "syscall-filter"], capture_output=True, text=True).stdout
    groups = {
        name: re.findall(r"^ +([@\w-]+)$", members, re.MULTILINE)
        for name, members in re.findall(r"^(@\S+)\n((?: .*\n)+)", listing, re.MULTILINE)
    }

    def expand(names):
        return [
            call for name in names for call in (expand(groups[name]) if name in groups else [name])
        ]

    unit = (ROOT / "systemd/rasterd.service.in").read_text()
    allowed = expand(re.search(r"^SystemCallFilter=(.*)$", unit, re.MULTILINE)[1].split())
    wrapper = (sys.executable, "-c", FILTER, "allow", ",".join(allowed))
    # LeakSanitizer needs ptrace, which the unit forbids.
    options = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}
    with Daemon(*CPU, wrapper=wrapper, env=options) as daemon:
        assert daemon.metric("rasterd_sandbox_confined") == 1
        assert_decodes_tiff(daemon)
        assert decode(daemon, SVG).status_code == 200


def test_ordinary_photos_do_not_use_up_workers():
    file = io.BytesIO()
    Image.fromarray(PIXELS[:6, :8]).resize((4000, 3000)).save(file, "avif", speed=10)
    with Daemon(*CPU, "--threads", 1) as d:
        for _ in range(8):
            assert decode(d, file.getvalue(), ops="crop(width=8,height=8)").status_code == 200
        assert calls(d) == 16
        assert ended(d, "retired") == 0
