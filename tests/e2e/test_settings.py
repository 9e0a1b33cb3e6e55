"""Settings from flags, variables and files, and the commands that end by themselves."""

import json
import os
import re

import pytest

from daemon import ROOT, Daemon, assert_problem, command
from wire import SMALL

SAVED = "listen = 127.0.0.1:9000\nmax-body = 64M\nexecutors = openmp, cuda:1\nexact = true\n"
READ = {
    "listen": "127.0.0.1:9000",
    "max-body": "64M",
    "executors": "openmp, cuda:1",
    "exact": "true",
}


def settings(*args, env=None):
    result = command("--check-config", *args, env=env)
    assert result.returncode == 0, result.stderr
    return dict(re.findall(r"^([a-z0-9-]+) = ?(.*)$", result.stdout, re.MULTILINE))


def refusal(*args, env=None):
    result = command("--check-config", *args, env=env)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


@pytest.fixture
def save(tmp_path):
    """Writes a settings file, and gives the arguments that name it."""

    def write(content):
        file = tmp_path / "rasterd.conf"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return "--config", file

    return write


def test_a_daemon_that_lacks_what_it_requires_exits_if_it_is_told_to():
    flags = "--listen", "127.0.0.1:0", "--executors", "openmp", "--require", "openmp:9"
    done = command(*flags, "--exit-when-unfit")
    assert done.returncode == 1
    assert "openmp:9" in done.stderr.splitlines()[-1]
    with Daemon("--executors", "openmp", "--require", "openmp", "--exit-when-unfit") as daemon:
        assert daemon.get("/health").status_code == 200


def test_a_long_line_keeps_its_value_and_loses_its_comment(save):
    origins = ",".join(f"https://{n}.example.com" for n in range(99))
    assert settings(*save(f"cors-origins: {origins} # ours"))["cors-origins"].count("https") == 99


def test_a_flag_beats_a_variable_which_beats_the_file(save):
    file = save("queue = 1\nmax-ops = 1\nmax-dabs = 1\n")
    env = {"RASTERD_QUEUE": 2, "RASTERD_MAX_OPS": 2, "RASTERD_MAX_DABS": ""}
    read = settings("--queue=3", *file, env=env)
    assert [read[name] for name in ("queue", "max-ops", "max-dabs", "timeout")] == [*"321", "30s"]
    assert settings(env={"RASTERD_CONFIG": file[1]})["queue"] == "1"


@pytest.mark.parametrize(
    "text",
    [
        SAVED.replace("\n", "\r\n"),
        SAVED.replace("\n", "\r"),
        "\ufeff" + SAVED,
        SAVED.upper().replace("MAX-", "MAX_"),
        SAVED.replace("= ", '= "').replace("\n", '"\n'),
        SAVED.replace("= ", "= “").replace("\n", "”\n"),
        SAVED.replace("\n", " \t\u00a0\n\n    "),
        SAVED.replace("\n", "  # why\n; more\n"),
        SAVED.replace(" ", "\u00a0"),
        SAVED.replace(" = ", ": ").strip(),
        "[rasterd]\n" + SAVED.replace("64M", "64 MiB").replace("true", "Yes"),
        SAVED + "cors-origins = " + ",".join(f"https://{n}.example.com" for n in range(99)),
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_a_file_is_read_as_people_save_it(save, text):
    assert READ.items() <= settings(*save(text)).items()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("\n\nqueue = many", ["line 3", "queue must be a whole number", '"many"']),
        ("formats =", ["line 1", "formats must be all, or"]),
        ("max-bdy = 1M", ["line 1", 'nearest is "max-body"']),
        ("queue = 1\nqueue = 2", ["line 2", "more than once"]),
        ("queue = 1\njust words\nqueue = x", ["line 2", "name = value"]),
        ("cors-origins = " + "x" * 9000, ["line 1", "longer"]),
        (SAVED.encode("utf-16"), ["UTF-16"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_told_where_and_why(save, content, words):
    message = refusal(*save(content))
    assert all(word in message for word in ["rasterd.conf", *words]), message


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("max-body", "64X", "such as 64M"),
        ("max-body", "1,5G", "such as 64M"),
        ("memory", "512", "from 1M"),
        ("timeout", "0", "such as 500ms"),
        ("threads", "1.5", "whole number"),
        ("queue", "-1", "from 1 to"),
        ("listen", "localhost:99999", "HOST:PORT"),
        ("listen", "http://localhost:80", "HOST:PORT"),
        ("executors", "cuda,gpu", '"gpu"'),
        ("formats", "jpeg,psd", '"psd"'),
        ("isa", "sse", "base, avx2 or avx512"),
        ("cors-origins", "example.com", "https://"),
        ("asset-dir", "/no/such/folder", "folder"),
    ],
)
def test_a_bad_value_is_told_its_place_and_what_would_be_right(name, value, words):
    variable = "RASTERD_" + name.upper().replace("-", "_")
    for place, message in [
        (f"--{name}", refusal(f"--{name}", value)),
        (variable, refusal(env={variable: value})),
    ]:
        assert f"{place}: {name} must be" in message
        assert words in message


def test_slips_on_the_command_line_are_named():
    assert 'nearest is "threads"' in refusal("--thread", "2")
    assert "--queue needs a value" in refusal("--queue", "--exact")
    assert "--help" in refusal("serve")
    assert "/no/file" in refusal("--config", "/no/file")
    assert "/no/file" in refusal("--token-file", "/no/file")
    assert "token must be" in refusal("--token", "")
    assert "not both" in refusal("--token", "a", "--token-file", "b")
    assert "require names cuda" in refusal("--executors", "openmp", "--require", "cuda")


def test_the_token_is_never_printed():
    assert "hidden" not in refusal("--token", "hidden word")
    assert "hidden" not in command("--check-config", "--token", "hidden").stdout


def test_an_unknown_variable_only_warns():
    result = command("--check-config", env={"RASTERD_PORT": "tcp://127.0.0.1:80"})
    assert result.returncode == 0
    assert re.search("warning.*RASTERD_PORT", result.stderr)


def test_units_and_switches():
    read = settings("--memory", "1.5gb", "--exact", "--timeout", "90", "--store-ttl", "120 min")
    assert [read["memory"], read["exact"], read["timeout"]] == ["1536M", "true", "90s"]
    assert read["store-ttl"] == "2h"
    assert settings("--exact", "false", env={"RASTERD_EXACT": "1"})["exact"] == "false"


def test_the_printed_settings_read_back_the_same(save):
    printed = command("--check-config", "--timeout", "1500ms", "--formats", "png npy").stdout
    assert command("--check-config", *save(printed)).stdout == printed


def test_threads_follow_the_cores_that_the_process_may_use():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert settings()["threads"] == "1"
    finally:
        os.sched_setaffinity(0, cores)


def test_the_sample_file_and_the_manuals_have_every_setting(save):
    defaults = settings()
    names = {*defaults, "token", "url-key", "imgproxy-key", "imgproxy-salt"}
    sample = (ROOT / "config" / "rasterd.conf").read_text()
    shown = dict(re.findall(r"^#([a-z0-9-]+) = (.*)$", sample, re.MULTILINE))
    assert set(shown) == names
    assert settings(*save(sample)) == defaults
    usage = command("--help").stdout
    presets = dict(re.findall(r"^  --([a-z0-9-]+) .*\((\S+)\)$", usage, re.MULTILINE))
    assert len(presets) > 10
    assert presets.items() <= shown.items()
    manual = (ROOT / "docs" / "rasterd.8").read_text().replace("\\-", "-")
    assert all(f"--{name}" in usage and f"--{name}" in manual for name in names)


def test_settings_take_effect():
    with Daemon(
        "--executors", "openmp", "--formats", "png", "--max-ops", "1", "--isa", "base"
    ) as d:
        assert_problem(d.post("/v1/invert", data=SMALL), 415, "unsupported_format", "formats")
        assert_problem(d.post("/v1/process?ops=invert,flip", data=SMALL), 413, "too_large")
        assert "(base)" in d.log()


def test_version_and_devices():
    assert re.fullmatch(r"rasterd \d+\.\d+\.\d+\n", command("--version").stdout)
    table = command("devices", "--executors", "openmp")
    assert re.search(r"^openmp:0 +cpu +ready", table.stdout, re.MULTILINE)
    listed = json.loads(command("devices", "--json", "--executors", "openmp").stdout)["devices"]
    assert [device["id"] for device in listed if device["state"] == "ready"] == ["openmp:0"]
