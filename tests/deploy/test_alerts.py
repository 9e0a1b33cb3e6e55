"""deploy/alerts.yml: promtool accepts it, each rule fires when it should, and its metrics exist."""

import re

import pytest
import yaml

from daemon import ROOT, Daemon
from deployment import assert_serves, run, tool

RULES = ROOT / "deploy/alerts.yml"

# For each alert, its series as (name, values on a well node, values on an ill one), a minute apart.
SERIES = {
    "RasterdDown": [("up{}", "1x30", "0x30")],
    "RasterdNotReady": [("rasterd_ready{}", "1x27 0x3", "0x30")],
    "RasterdDeviceOut": [
        ('rasterd_device_state{state="ready"}', "1x30", "0x30"),
        ('rasterd_device_state{state="lost"}', "0x30", "1x30"),
    ],
    "RasterdFallingBack": [
        ('rasterd_jobs_total{device="cuda:0"}', "0+1000x30", "0x30"),
        ('rasterd_fallbacks_total{device="cuda:0"}', "0+1x30", "0+100x30"),
    ],
    "RasterdWorkersCrashing": [
        ('rasterd_sandbox_workers_ended_total{reason="retired"}', "0+9x30", "0x30"),
        ('rasterd_sandbox_workers_ended_total{reason="crashed"}', "0x25 1x5", "0+1x30"),
    ],
    "RasterdFailingRequests": [
        ('rasterd_requests_total{route="/v1/blur",status="200"}', "0+100x30", "0+100x30"),
        ('rasterd_requests_total{route="/v1/blur",status="415"}', "0+100x30", "0x30"),
        ('rasterd_requests_total{route="/v1/blur",status="503"}', "0+1x30", "0+2x30"),
        ('rasterd_requests_total{route="/img/{source}/{path}",status="502"}', "0x30", "0+2x30"),
        ('rasterd_requests_total{route="/ready",status="503"}', "0+30x30", "0x30"),
    ],
    "RasterdSlowQueue": [
        ('rasterd_queue_wait_seconds_bucket{le="1"}', "0+99x30", "0+50x30"),
        ('rasterd_queue_wait_seconds_bucket{le="5"}', "0+100x30", "0+100x30"),
        ('rasterd_queue_wait_seconds_bucket{le="+Inf"}', "0+100x30", "0+100x30"),
    ],
    "RasterdMemoryNearLimit": [
        ("rasterd_memory_reserved_bytes{}", "80x30", "95x30"),
        ("rasterd_memory_limit_bytes{}", "100x30", "100x30"),
    ],
    "RasterdStoreNearlyFull": [
        ("rasterd_store_bytes{}", "95x30", "95x30"),
        ("rasterd_store_limit_bytes{}", "100x30", "100x30"),
        ("rasterd_store_disk_limit_bytes{}", "100x30", "0x30"),
    ],
    "RasterdStoreDiskNearlyFull": [
        ("rasterd_store_disk_bytes{}", "0x30", "85x30"),
        ("rasterd_store_disk_limit_bytes{}", "0x30", "100x30"),
    ],
    "RasterdStoreFailing": [("rasterd_store_failures_total{}", "3x30", "0x25 1x5")],
}


def test_promtool_accepts_the_rules():
    assert f"SUCCESS: {len(SERIES)} rules" in run(tool("promtool"), "check", "rules", RULES)


@pytest.mark.parametrize("alert", SERIES)
def test_an_alert_fires_for_the_ill_node_alone(alert, tmp_path):
    inputs = [
        {"series": name.replace("{", f'{{job="rasterd",instance="{node}",', 1), "values": values}
        for name, well, ill in SERIES[alert]
        for node, values in (("well", well), ("ill", ill))
    ]
    firing = {
        "expr": 'count by (alertname, instance) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="{alert}",instance="ill"}}', "value": 1}],
    }
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}
    (tmp_path / "test.yml").write_text(yaml.dump({"rule_files": [str(RULES)], "tests": [case]}))
    run(tool("promtool"), "test", "rules", tmp_path / "test.yml")


def test_the_daemon_has_every_metric_that_the_rules_and_the_autoscaler_use():
    text = RULES.read_text() + (ROOT / "deploy/kubernetes/stateless.yaml").read_text()
    with Daemon("--executors", "openmp") as daemon:
        assert_serves(daemon.url)
        served = re.findall(r"^rasterd_\w+", daemon.get("/metrics").text, re.MULTILINE)
    assert set(re.findall(r"rasterd_\w+", text)) <= set(served)
