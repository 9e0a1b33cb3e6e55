#!/usr/bin/env python3
"""Draws the JSON results of jobs.py as an SVG bar chart, on standard output."""

import argparse
import json
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

WIDTH, LABEL_WIDTH, BAR_WIDTH = 780, 180, 400
ROW_HEIGHT, GAP, HEADING_HEIGHT = 20, 14, 64
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.paper { fill: #fff } .ours { fill: #0969da } .peer { fill: #afb8c1 }
.strong { font-weight: 600 } .faint { fill: #59636e }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .faint { fill: #9198a1 }
  .paper { fill: #0d1117 } .ours { fill: #4493f8 } .peer { fill: #484f58 }
}"""


def text(x: float, y: float, words: str, style: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def job_rows(job: dict[str, Any], top: int, fastest: float) -> Iterator[str]:
    ours = job["rasterd"]["rate"]
    rates = {"rasterd": ours} | {name: peer["rate"] for name, peer in job["peers"].items()}
    best_peer = max(peer["rate"] for peer in job["peers"].values())
    yield text(16, top + 14, f"{job['job']}, {job['megapixels']:.1f} MP", "strong")
    for row, (name, rate) in enumerate(rates.items()):
        y, length = top + row * ROW_HEIGHT, max(1, BAR_WIDTH * rate / fastest)
        yield (
            f'<rect x="{LABEL_WIDTH}" y="{y + 2}" width="{length:.0f}" height="{ROW_HEIGHT - 4}" '
            f'rx="2" class="{"peer" if row else "ours"}"/>'
        )
        label = f"{rate:,.0f}  {name}" + ("" if row else f", {ours / best_peer:.1f} ×")
        yield text(LABEL_WIDTH + length + 8, y + 14, label, "faint" if row else "strong")


def chart(results: dict[str, Any]) -> str:
    machine, jobs = results["machine"], results["jobs"]
    title = (
        "Images a second: rasterd over HTTP, its peers in-process. Each photo has its own scale."
    )
    parts = [
        text(16, 24, title, "strong"),
        text(16, 44, f"{machine['cores']} cores; {'; '.join(machine['devices'])}", "faint"),
    ]
    top = HEADING_HEIGHT
    for job in jobs:
        same_photo = [other for other in jobs if other["photo"] == job["photo"]]
        fastest = max(
            row["rate"] for j in same_photo for row in (j["rasterd"], *j["peers"].values())
        )
        parts += job_rows(job, top, fastest)
        top += (1 + len(job["peers"])) * ROW_HEIGHT + GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}" role="img">',
            f"<title>{title}</title><style>{STYLE}</style>",
            f'<rect width="{WIDTH}" height="{top}" class="paper"/>',
            *parts,
            "</svg>",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what jobs.py --json wrote")
    print(chart(json.loads(parser.parse_args().results.read_text())))


if __name__ == "__main__":
    main()
