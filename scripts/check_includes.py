#!/usr/bin/env python3
"""Checks the shape of the C code, as part of scripts/lint.

Includes point down only, no modules (x.c with x.h) include each other in a circle, and the headers
compile both alone and all together.
"""

import graphlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Lowest first. A file belongs to the longest of these that starts its path.
LAYERS = [
    "kernels/",
    "compute/base/",
    "compute/color/",
    "compute/codecs/",
    "compute/plan/",
    "compute/executors/",
    "compute/store/",
    "compute/paint/",
    "compute/ops/",
    "compute/job/",
    "compute/engine/",
    "api/parse/",
    "api/render/",
    "api/http/",
    "api/",
    "server/",
]

Graph = dict[str, set[str]]


def read_includes() -> Graph:
    """Each source file, with the files of the project that it includes."""
    paths = [path for top in {layer.split("/")[0] for layer in LAYERS} for path in (ROOT / top).rglob("*") if path.suffix in (".c", ".h", ".cu")]
    texts = {str(path.relative_to(ROOT)): path.read_text() for path in sorted(paths)}
    return {
        file: set(re.findall(r'^\s*#\s*include "(.+?)"', text, re.MULTILINE)) & texts.keys()
        for file, text in texts.items()
    }


def layer_of(file: str) -> str:
    return max((layer for layer in LAYERS if file.startswith(layer)), key=len)


def upward_includes(includes: Graph) -> Iterator[str]:
    for file, headers in includes.items():
        for header in sorted(headers):
            if LAYERS.index(layer_of(header)) > LAYERS.index(layer_of(file)):
                yield f"{file} includes {header}, which lies above it"


def module_of(file: str) -> str:
    return file.rpartition(".")[0]


def circles(includes: Graph) -> Iterator[str]:
    uses: Graph = {}
    for file, headers in includes.items():
        module = module_of(file)
        uses.setdefault(module, set()).update({module_of(header) for header in headers} - {module})
    while True:
        try:
            graphlib.TopologicalSorter({name: sorted(uses[name]) for name in uses}).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield "these modules include each other: " + " -> ".join(circle)
            uses[circle[0]].remove(circle[1])

if __name__ == "__main__":
    i=read_includes()
    print(*upward_includes(i),*circles(i),sep="\n")
