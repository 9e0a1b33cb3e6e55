"""The last commit, built, installed and booted in a Debian 12 root that starts with nothing.

This shows that the package lists are whole, and it runs the Dockerfiles' steps without a container
engine. It needs root and downloads for minutes, so only `scripts/test --clean` runs it.
"""

import contextlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from daemon import ROOT, from_npy, to_npy, wait_until
from deployment import PICTURE, answers, assert_serves, background, client, free_port, run, tool

pytestmark = pytest.mark.skipif(
    not os.environ.get("CLEAN_ROOT"), reason="only scripts/test --clean runs this"
)

LONG = 3600  # Seconds for a download or a build.
FIRST_RELEASE = "9d1c809"
URL = "http://127.0.0.1:8080"  # Inside the booted root, which has a network of its own.


def nspawn(root, *args):
    alone = () if Path("/run/systemd/system").is_dir() else ("--keep-unit",)
    return [tool("systemd-nspawn"), "--quiet", "--register=no", *alone, "-D", root, *args]


def inside(root, script):
    return run(*nspawn(root, "--pipe", "sh", "-ec", script), timeout=LONG, input="")


@contextlib.contextmanager
def serving(root, *args):
    """As in a container: the command is process 1, and must end cleanly on SIGTERM."""
    port = free_port()
    options = ("--pipe", "--kill-signal=SIGTERM", f"--setenv=RASTERD_LISTEN=127.0.0.1:{port}")
    with background(root.parent / "log", *nspawn(root, *options, *args)) as process:
        wait_until(lambda: answers(process, f"http://127.0.0.1:{port}/ready"), "/ready")
        assert_serves(f"http://127.0.0.1:{port}")
        yield f"http://127.0.0.1:{port}"
    assert process.returncode == 0


@pytest.fixture(scope="module")
def new_root(tmp_path_factory):
    """Makes a copy of a bare system."""
    bare = tmp_path_factory.mktemp("bare") / "bare"
    run(tool("debootstrap"), "--variant=minbase", "bookworm", bare, timeout=LONG)

    def copy(name):
        root = tmp_path_factory.mktemp(name) / name
        run("cp", "-a", bare, root)
        return root

    return copy


@pytest.fixture(scope="module")
def builder(new_root):
    """The Dockerfiles' first stage."""
    root = new_root("builder")
    run("git", "clone", ROOT, root / "src")
    inside(root, "/src/scripts/package")
    return root


def root_with_package(new_root, builder, name):
    root = new_root(name)
    (package,) = builder.glob("src/dist/rasterd_*.deb")
    shutil.copy(package, root / "opt/rasterd.deb")
    return root


def test_scripts_run_serves_and_so_does_an_install_from_the_clone(builder):
    assert "opencl:0" in inside(builder, "/src/scripts/run devices")
    with serving(builder, "/src/scripts/run", "--require", "opencl"):
        pass
    inside(builder, "cmake --install /src/build")
    with serving(builder, "--tmpfs=/src", "rasterd"):
        pass


def test_the_image_serves_read_only_and_without_root(new_root, builder):
    root = root_with_package(new_root, builder, "image")
    shutil.copy(ROOT / "docker/install.sh", root / "opt")
    inside(root, "/opt/install.sh --nvidia /opt/rasterd.deb")
    assert (root / "etc/OpenCL/vendors/nvidia.icd").read_text() == "libnvidia-opencl.so.1\n"
    assert not (root / "usr/bin/gcc").exists()
    with serving(root, "--read-only", "--user=rasterd", "rasterd") as url:
        assert client().get(f"{url}/v1/brushes").json()["brushes"]
        run("chroot", root, "rasterd", "health", "--listen", url.removeprefix("http://"))


class Machine:
    """A root that has booted."""

    def __init__(self, root, process):
        self.root = root
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")

        def booted_init():
            assert process.poll() is None
            for child in children.read_text().split():
                if Path(f"/proc/{child}/root/run/systemd/private").exists():
                    return child
            return None

        self.init = wait_until(booted_init, "systemd")
        self.run("systemctl is-system-running --wait || true")

    def run(self, script):
        enter = (tool("nsenter"), "--all", "--target", self.init)
        path = {"PATH": "/usr/sbin:/usr/bin"}
        return run(*enter, "/bin/sh", "-ec", script, env=path, timeout=LONG).strip()

    def service(self, name):
        return self.run(f"systemctl show --value --property {name} rasterd.service")

    def assert_serves(self, executor, curl_options=""):
        (self.root / "opt/in.npy").write_bytes(to_npy(PICTURE))
        files = "--data-binary @/opt/in.npy --output /opt/out.npy"
        self.run(f"curl -sS --fail {curl_options} {files} {URL}/v1/invert?executor={executor}")
        result = from_npy((self.root / "opt/out.npy").read_bytes())
        np.testing.assert_array_equal(result, 255 - PICTURE)


@pytest.fixture(scope="module")
def booted(new_root, builder):
    """systemd, PoCL and the package's dependencies, but not yet the package."""
    root = root_with_package(new_root, builder, "booted")
    inside(
        root,
        """export DEBIAN_FRONTEND=noninteractive
        apt-get update
        apt-get install -y --no-install-recommends systemd curl pocl-opencl-icd /opt/rasterd.deb
        dpkg --purge rasterd""",
    )
    boot = nspawn(root, "--boot", "--private-network", "--console=read-only")
    with background(root.parent / "log", *boot) as process:
        yield Machine(root, process)


@pytest.fixture
def machine(booted):
    booted.run("dpkg --install /opt/rasterd.deb")
    yield booted
    print(booted.run("journalctl --unit rasterd --lines 40"))
    booted.run("dpkg --purge rasterd; rm -rf /etc/systemd/system/rasterd.service.d")
    assert booted.service("ActiveState") == "inactive"
    assert not booted.run("find /etc /var/cache -name 'rasterd*'")


def test_the_package_starts_a_confined_service_that_reaches_pocl(machine):
    assert (machine.service("ActiveState"), machine.service("UnitFileState")) == (
        "active",
        "enabled",
    )
    status = machine.run(f"cat /proc/{machine.service('MainPID')}/status")
    assert "Uid:\t0\t" not in status
    assert "CapBnd:\t0000000000000000" in status
    wait_until(lambda: '"starting"' not in machine.run(f"curl -sS {URL}/v1/devices"), "PoCL")
    machine.assert_serves("openmp")
    machine.assert_serves("opencl")
    assert machine.run("find /var/cache/rasterd/ -name '*.so'")
    machine.run("systemctl stop rasterd")
    assert (machine.service("Result"), machine.service("ExecMainStatus")) == ("success", "0")


def test_the_services_workers_are_confined_and_one_may_be_killed(machine):
    (machine.root / "opt/a.svg").write_text('<svg width="9" height="9"><text y="8">A</text></svg>')
    draw = f"curl -sS --fail --data-binary @/opt/a.svg {URL}/v1/process?format=raw | od -An -tu1"
    assert "rasterd_sandbox_confined 1" in machine.run(f"curl -sS {URL}/metrics")
    drawn = machine.run(draw)
    assert any(map(int, drawn.replace("*", "").split()))
    daemon = machine.service("MainPID")
    machine.run(f"kill -KILL $(cat /proc/{daemon}/task/*/children); sleep 2")
    assert (machine.run(draw), machine.service("MainPID")) == (drawn, daemon)


def test_an_upgrade_from_the_first_release_keeps_its_settings_and_serves(machine, builder):
    run("git", "clone", ROOT, builder / "first")
    run("git", "-C", builder / "first", "checkout", FIRST_RELEASE)
    inside(builder, "/first/scripts/package")
    (package,) = builder.glob("first/dist/rasterd_0.1.0_*.deb")
    shutil.copy(package, machine.root / "opt/first.deb")
    machine.run("dpkg --purge rasterd; dpkg --install /opt/first.deb")
    config = machine.root / "etc/rasterd/rasterd.conf"
    settings = config.read_text().replace("#token = a-long-random-string", "token = secret")
    config.write_text(settings)
    machine.run("systemctl restart rasterd")
    assert 'rasterd_build_info{version="0.1.0"}' in machine.run(f"curl -sS {URL}/metrics")

    # The packaged file has changed too, so dpkg asks, and gets its default answer.
    machine.run("echo | dpkg --install /opt/rasterd.deb")
    assert config.read_text() == settings
    metrics = machine.run(f"curl -sS {URL}/metrics")
    assert 'rasterd_build_info{version="0.1.0"}' not in metrics
    assert "rasterd_sandbox_confined 1" in metrics
    assert machine.run(f"curl -so /dev/null -w '%{{http_code}}' {URL}/v1/ops") == "401"
    machine.assert_serves("openmp", "--oauth2-bearer secret")


def test_stored_images_outlast_the_service(machine):
    machine.run("echo 'store-dir = /var/lib/rasterd' >/etc/rasterd/rasterd.conf")
    machine.run("systemctl restart rasterd")
    machine.assert_serves("openmp")
    stored = machine.run(f"curl -fsS -T /opt/in.npy {URL}/v1/images/g/kept")
    machine.run("systemctl restart rasterd")
    assert json.loads(machine.run(f"curl -fsS {URL}/v1/images/g"))["images"] == [json.loads(stored)]
    assert "kept" in machine.run("rasterd store list g --config /etc/rasterd/rasterd.conf")


def override(machine, *lines):
    folder = machine.root / "etc/systemd/system/rasterd.service.d"
    folder.mkdir()
    (folder / "test.conf").write_text("\n".join(["[Service]", *lines, ""]))
    machine.run("systemctl daemon-reload; systemctl restart rasterd")


def test_the_watchdog_spares_a_live_daemon_and_replaces_a_frozen_one(machine):
    override(machine, "WatchdogSec=4", "WatchdogSignal=SIGKILL")
    first = machine.service("MainPID")
    machine.run("sleep 9")
    assert machine.service("MainPID") == first
    machine.run(f"kill -STOP {first}")
    wait_until(lambda: machine.service("MainPID") not in (first, "0"), "a restart")
    machine.run("systemctl start rasterd")
    machine.assert_serves("openmp")


def test_a_token_that_only_root_reads_reaches_the_service(machine):
    machine.run("umask 077; echo secret >/opt/token")
    override(machine, "LoadCredential=token:/opt/token", "Environment=RASTERD_TOKEN_FILE=%d/token")
    assert machine.run(f"curl -so /dev/null -w '%{{http_code}}' {URL}/v1/ops") == "401"
    machine.assert_serves("openmp", "--oauth2-bearer secret")


def test_the_socket_starts_the_service_and_bridges_restarts(machine):
    machine.run("systemctl stop rasterd; systemctl enable --now rasterd.socket")
    assert machine.service("ActiveState") == "inactive"
    machine.assert_serves("openmp")
    machine.run(
        f"""(systemctl restart rasterd; systemctl restart rasterd; touch /run/restarted) &
        for _ in $(seq 2000); do
            curl -sS --fail-with-body --data-binary @/opt/in.npy {URL}/v1/info
            if [ -e /run/restarted ]; then exit; fi
        done
        exit 1"""
    )
