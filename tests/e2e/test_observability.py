"""The metrics and the log."""

import json
import re
import shutil
import subprocess

import pytest

from daemon import Daemon
from wire import SMALL, ask, head, post

HOSTILE = "%0A2030-01-01%20error%20forged%1B%5B2J%22%5C%FF%E2%80%A8"


def test_promtool_accepts_the_metrics(daemon):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    daemon.post("/v1/invert", data=SMALL)
    text = daemon.get("/metrics").text
    result = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
    assert all(name.startswith("rasterd_") for name in series)
    assert len(series) == len(set(series))


def test_the_metrics_count_what_happened():
    with Daemon("--executors", "openmp", "--queue", "7") as d:
        for _ in range(3):
            d.post("/v1/invert", data=SMALL)
        d.post("/v1/blur?radius=0", data=SMALL)
        d.put("/v1/images/private-group/a", data=SMALL)
        ask(d, post(f"/v1/{HOSTILE}"))

        assert d.metric("rasterd_requests_total", route="/v1/invert", status=200) == 3
        assert d.metric("rasterd_requests_total", route="/v1/blur", status=400) == 1
        assert d.metric("rasterd_requests_total", route="other", status=400) == 1
        assert d.metric("rasterd_requests_total", route="/v1/images/{group}/{name}") == 1
        assert d.metric("rasterd_errors_total", code="bad_parameter") == 1
        duration = "rasterd_request_duration_seconds"
        assert d.metric(f"{duration}_bucket", route="/v1/invert", le="+Inf") == 3
        assert d.metric(f"{duration}_sum", route="/v1/invert") > 0
        assert d.metric("rasterd_received_bytes_total") == 5 * len(SMALL)
        assert d.metric("rasterd_jobs_total", executor="openmp") == 4
        assert d.metric("rasterd_stage_duration_seconds_count", stage="compute") == 4
        assert d.metric("rasterd_queue_wait_seconds_count") == 4
        assert d.metric("rasterd_device_state", device="openmp:0", state="ready") == 1
        assert (d.metric("rasterd_store_images"), d.metric("rasterd_queue_limit")) == (1, 7)
        assert d.metric("rasterd_resident_memory_bytes") > 1 << 20
        assert not re.search("private|forged", d.get("/metrics").text)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_request_is_one_line_whatever_the_client_writes(log_format):
    with Daemon("--executors", "openmp", "--log-format", log_format) as d:
        before = len(d.log())
        ask(d, post("/v1/invert", SMALL, "X-Request-Id: mine"))
        ask(d, post(f"/v1/blur?radius={HOSTILE}"))
        ask(d, head("G\x1bET", '/\x1b[2J"\xff' + "x" * 20_000))
        lines = d.log()[before:].splitlines()
    assert len(lines) == 3
    assert not re.search(r"[\x00-\x1f\x7f]", "".join(lines))
    if log_format == "json":
        good, bad, _ = map(json.loads, lines)
        expected = {"level": "info", "id": "mine", "path": "/v1/invert", "status": 200}
        assert expected.items() <= good.items()
        assert (good["received"], good["device"]) == (len(SMALL), "openmp:0")
        assert 'error forged\x1b[2J"\\' in bad["detail"]
    else:
        start = r"\S+Z info request id=mine client=127.0.0.1 method=POST path=/v1/invert status=200"
        assert re.match(start, lines[0])
        assert r"error forged\x1b[2J\"\\\xff" in lines[1]


def test_a_higher_level_leaves_only_the_address():
    with Daemon("--executors", "openmp", "--log-level", "error") as d:
        d.post("/v1/invert", data=SMALL)
        assert [line.split(" ", 2)[2] for line in d.log().splitlines()] == [f"listening on {d.url}"]
