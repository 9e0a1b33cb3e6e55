"""`cmake --install`, the .deb and the bundle, each used from outside the checkout."""

import contextlib
import re
import shlex
import struct
import subprocess

import pytest

from daemon import BINARY, ROOT, environment, wait_until
from deployment import answers, assert_serves, background, client, free_port, run, tool

BUILD = BINARY.parent
UNITS = "lib/systemd/system"

LETTER = b'<svg width="20" height="20"><text y="15">A</text></svg>'

pytestmark = pytest.mark.slow


def assert_workers_draw(url):
    """The worker is found, confined, and has fonts."""
    assert "\nrasterd_sandbox_confined 1\n" in client().get(f"{url}/metrics").text
    response = client().post(f"{url}/v1/process?format=raw", data=LETTER)
    assert response.status_code == 200, response.text
    assert any(response.content)


@contextlib.contextmanager
def serving(folder, *command):
    """Checks that the command serves a request and stops cleanly; the block gets its URL."""
    address = f"127.0.0.1:{free_port()}"
    arguments = (*command, "--listen", address, "--executors", "openmp")
    with background(folder / "log", *arguments, cwd=folder, env=environment()) as process:
        wait_until(lambda: answers(process, f"http://{address}/ready"), "/ready")
        assert_serves(f"http://{address}")
        assert_workers_draw(f"http://{address}")
        yield f"http://{address}"
    assert process.returncode == 0


def exec_start(prefix):
    unit = (prefix / UNITS / "rasterd.service").read_text()
    return shlex.split(re.search(r"^ExecStart=(.*)$", unit, re.MULTILINE)[1])


def install(prefix):
    run("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("prefix"))


def test_the_installed_units_command_serves(prefix):
    program, _, config = exec_start(prefix)
    assert (program, config) == (f"{prefix}/bin/rasterd", f"{prefix}/etc/rasterd/rasterd.conf")
    assert str(ROOT) not in run("readelf", "--dynamic", program)
    with serving(prefix, *exec_start(prefix)) as url:
        assert "<html" in client().get(url).text


def test_systemd_accepts_the_units(prefix):
    tool("man")
    units = sorted((prefix / UNITS).iterdir())
    assert [unit.name for unit in units] == ["rasterd.service", "rasterd.socket"]
    # It exits with 0 after an unknown key or a bad value, so its words count too.
    verified = subprocess.run(
        [tool("systemd-analyze"), "verify", *units],
        env=environment({"MANPATH": prefix / "share/man"}),
        capture_output=True,
        text=True,
    )
    assert verified.returncode == 0, verified.stderr
    assert "rasterd" not in verified.stdout + verified.stderr


def test_the_service_is_hardened(prefix):
    unit = prefix / UNITS / "rasterd.service"
    report = run(tool("systemd-analyze"), "security", "--offline=true", unit)
    assert float(re.search(r"exposure level for rasterd.service: ([\d.]+)", report)[1]) <= 2


def test_installing_again_keeps_the_operators_settings(tmp_path):
    config = install(tmp_path) / "etc/rasterd/rasterd.conf"
    config.write_text("queue = 7\n")
    install(tmp_path)
    assert config.read_text() == "queue = 7\n"


def test_the_deb_holds_everything_and_serves(tmp_path):
    tool("dpkg-shlibdeps")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("rasterd_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    for library in ("libc6", "libgomp1", "libmicrohttpd", "libjpeg", "libmypaint", "libopencl1"):
        assert library in depends
    for needed in ("libseccomp", "librsvg", "libzip", "fonts-"):
        assert needed in depends
    assert not re.search("cuda|nvidia|-dev", depends)

    root = tmp_path / "root"
    run("dpkg-deb", "--raw-extract", package, root)
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/rasterd/rasterd.conf\n"
    assert (root / "usr/share/man/man8/rasterd.8").is_file()
    assert (root / "usr" / UNITS / "rasterd.socket").is_file()
    program, flag, config = exec_start(root / "usr")
    assert (program, config) == ("/usr/bin/rasterd", "/etc/rasterd/rasterd.conf")
    with serving(tmp_path, f"{root}{program}", flag, f"{root}{config}") as url:
        assert client().get(f"{url}/v1/brushes").json()["brushes"]


def gpu_code(section):
    """Names each entry of nvcc's containers, whose kinds are 1 for PTX and 2 for machine code."""
    while section:
        magic, _, header, size = struct.unpack_from("<IHHQ", section)
        assert magic == 0xBA55ED50
        entries, section = section[header : header + size], section[header + size :]
        while entries:
            kind, _, header, size, generation = struct.unpack_from("<HHIQ12xI", entries)
            yield {1: "compute", 2: "sm"}[kind] + f"_{generation}"
            entries = entries[header + size :]


def test_it_has_machine_code_from_turing_to_blackwell_and_ptx(prefix, tmp_path):
    cache = (BUILD / "CMakeCache.txt").read_text()
    if (
        "\nRASTERD_CUDA:BOOL=ON\n" not in cache
        or "\nCMAKE_CUDA_ARCHITECTURES:STRING=\n" not in cache
    ):
        pytest.skip("this build has no CUDA, or was told which GPUs to compile for")
    section = tmp_path / "section"
    run("objcopy", "-O", "binary", "-j", ".nv_fatbin", prefix / "bin/rasterd", section)
    known = run(tool("nvcc"), "--list-gpu-code").split()
    wanted = {f"sm_{generation}" for generation in (75, 80, 86, 90, 100, 120)}.intersection(known)
    assert set(gpu_code(section.read_bytes())) >= wanted | {"compute_75"}


def test_a_moved_bundle_serves_with_its_own_libraries(tmp_path):
    tool("patchelf")
    run(ROOT / "scripts/bundle", "--build", BUILD, "--output", tmp_path / "rasterd.tar.gz")
    run("tar", "-xf", "rasterd.tar.gz", cwd=tmp_path)
    bundle = (tmp_path / "rasterd").rename(tmp_path / "moved elsewhere")

    loaded = dict(re.findall(r"(\S+)\.so\S* => (.*) \(", run("ldd", bundle / "bin/rasterd")))
    outside = {name for name, path in loaded.items() if not path.startswith(str(bundle))}
    assert "libc" in outside
    assert outside <= {
        "libc",
        "libm",
        "libdl",
        "librt",
        "libpthread",
        "libgcc_s",
        "libstdc++",
        "libresolv",
    }
    for library in ("librsvg", "libzip"):
        assert f"{bundle}/bin/../lib/{library}" in run("ldd", bundle / "bin/rasterd-worker")
    (bundle / "share/brushes/classic/pen.myb").rename(bundle / "share/brushes/classic/own.myb")
    with serving(tmp_path, bundle / "bin/rasterd") as url:
        assert "classic/own" in client().get(f"{url}/v1/brushes").json()["brushes"]


def test_a_bundle_never_replaces_someones_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    command = [ROOT / "scripts/bundle", "--build", BUILD, "--output", tmp_path]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "no earlier bundle" in refused.stderr
    assert (tmp_path / "notes").read_text() == "mine"
