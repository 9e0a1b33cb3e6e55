"""docs/operating.md against what the binary says of itself, so that the page cannot go stale."""

import re

import yaml

from daemon import ROOT, Daemon, command
from deployment import assert_serves

PAGE = (ROOT / "docs/operating.md").read_text()


def rows(heading):
    """The cells of each table row under that heading whose first cell is a name."""
    section = PAGE.split(f"# {heading}\n")[1].split("\n#")[0]
    lines = [line for line in section.splitlines() if line.startswith("| `")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def names(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_the_settings_and_their_defaults_are_those_of_the_help():
    listed = dict(re.findall(r"^  --([a-z0-9-]+) +(.*)$", command("--help").stdout, re.MULTILINE))
    documented = {names(name)[0]: names(default) for name, default, _ in rows("Settings")}
    assert list(documented) == list(listed)
    for name, help_text in listed.items():
        # A default that is a value, not a description, stands in brackets without spaces.
        assert documented[name] == re.findall(r"\((\S+)\)$", help_text), name


def leads_somewhere(link):
    name, _, anchor = link.partition("#")
    file = ROOT / "docs" / (name or "operating.md")
    if not anchor or not file.exists():
        return file.exists()
    headings = re.findall(r"^#+ (.*)$", file.read_text(), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_page_links_to_files_and_headings_that_exist():
    links = re.findall(r"\]\(([^)]+)\)", PAGE)
    assert links
    assert [link for link in links if not leads_somewhere(link)] == []


def test_the_metrics_are_those_that_are_served():
    with Daemon("--executors", "openmp", "--sources", f"docs={ROOT}/docs") as daemon:
        assert_serves(daemon.url)
        text = daemon.get("/metrics").text
    served = {}
    for name, kind in re.findall(r"^# TYPE rasterd_(\w+) (\w+)$", text, re.MULTILINE):
        sample = re.search(rf"^rasterd_{name}(?:_count)?(\{{.*\}})? ", text, re.MULTILINE)
        served[name] = (kind, re.findall(r'(\w+)="', sample[1] or ""))
    documented = {
        name: (kind, names(labels))
        for cell, kind, labels, _ in rows("Metrics")
        for name in names(cell)
    }
    assert documented == served


def test_the_alerts_are_those_of_the_rules():
    (group,) = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"]
    assert [names(row[0])[0] for row in rows("Alerts")] == [r["alert"] for r in group["rules"]]
