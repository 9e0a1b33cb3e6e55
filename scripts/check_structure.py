#!/usr/bin/env python3
"""Checks the structure of the C code. scripts/lint runs it.

scripts/check_structure.py BUILD, where BUILD is a folder in which rasterd has been built.

Includes point down only. Neither includes nor calls go round in a circle. Each header compiles
alone, and all compile together, so that no name is defined twice.
"""

import graphlib
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Lowest first. A file belongs to the longest of these that starts its path.
LAYERS = [
    "kernels/",
    "compute/base/",
    "compute/color/",
    "compute/codecs/",
    "compute/sandbox/",
    "worker/",
    "compute/plan/",
    "compute/executors/",
    "compute/store/",
    "compute/paint/",
    "compute/text/",
    "compute/ops/",
    "compute/job/",
    "compute/engine/",
    "api/parse/",
    "api/origin/",
    "api/render/",
    "api/",  # The state that requests share.
    "api/http/",
    "client/",
    "server/",
]

Graph = dict[str, set[str]]


@dataclass
class Compilation:
    source: str
    command: list[str]
    output: Path


def read_compilations(build: Path, includes: Graph) -> list[Compilation]:
    found = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = entry["file"].removeprefix(f"{ROOT}/")
        if source in includes and source.endswith(".c"):
            command = shlex.split(entry["command"])
            output = Path(entry["directory"], command[command.index("-o") + 1])
            # A test may compile the product's files again, and need not have been built.
            if not output.is_relative_to(build.resolve() / "tests"):
                found.append(Compilation(source, command, output))
    return found


def read_includes() -> Graph:
    """Each source file, with the files of the project that it includes."""
    tops = {layer.split("/")[0] for layer in LAYERS}
    paths = [
        path for top in tops for kind in ("*.[ch]", "*.cu") for path in (ROOT / top).rglob(kind)
    ]
    texts = {str(path.relative_to(ROOT)): path.read_text() for path in sorted(paths)}
    return {
        file: set(re.findall(r'^\s*#\s*include "(.+?)"', text, re.MULTILINE)) & texts.keys()
        for file, text in texts.items()
    }


def layer_of(file: str) -> str:
    layers = [layer for layer in LAYERS if file.startswith(layer)]
    if not layers:
        sys.exit(f"{file} is in no layer; add its folder to LAYERS in {__file__}")
    return max(layers, key=len)


def upward_includes(includes: Graph) -> Iterator[str]:
    for file, headers in includes.items():
        for header in sorted(headers):
            if LAYERS.index(layer_of(header)) > LAYERS.index(layer_of(file)):
                yield f"{file} includes {header}, which lies above it"


def module_graph(includes: Graph) -> Graph:
    """x.c and x.h are one module, x."""
    uses: Graph = {}
    for file, headers in includes.items():
        module, *used = (name.rpartition(".")[0] for name in (file, *headers))
        uses.setdefault(module, set()).update(set(used) - {module})
    return uses


def call_graph(compilations: list[Compilation]) -> Graph:
    """From the objects' symbols, which also show what a shared header hides."""
    definers: dict[str, str] = {}
    needs: Graph = {}
    for each in compilations:
        listing = subprocess.check_output(["nm", "--extern-only", "-P", each.output], text=True)
        for symbol, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                needs.setdefault(each.source, set()).add(symbol)
            else:
                definers[symbol] = each.source
    return {file: {definers[name] for name in needs[file] & definers.keys()} for file in needs}


def circles(graph: Graph, verb: str) -> Iterator[str]:
    uses = {name: sorted(used) for name, used in graph.items()}
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield f"these {verb} each other in a circle: {' -> '.join(circle)}"
            uses[circle[0]].remove(circle[1])


def c_headers(includes: Graph, compilations: list[Compilation]) -> list[str]:
    """Not those of the GPU program, which is one unit already, nor lists and templates."""
    reached = {each.source for each in compilations}
    while more := {header for file in reached for header in includes[file]} - reached:
        reached |= more
    return sorted(file for file in reached if "#pragma once" in (ROOT / file).read_text())


def header_errors(headers: list[str], compilations: list[Compilation]) -> Iterator[str]:
    commands = " ".join(" ".join(each.command) for each in compilations)
    folders = sorted(set(re.findall(r" (?:-I|-isystem )(\S+)", commands)) - {str(ROOT)})
    compiler = [compilations[0].command[0], "-std=c11", "-D_GNU_SOURCE", "-I.", "-fsyntax-only"]
    compiler += [f"-isystem{folder}" for folder in folders]
    if " -mavx2 " in commands:
        compiler += ["-mavx2", "-mfma"]  # The vector loops' headers need them.

    def errors(what: str, included: list[str]) -> Iterator[str]:
        text = "".join(f'#include "{header}"\n' for header in included)
        run = subprocess.run(
            [*compiler, "-Werror", "-xc", "-"], input=text, cwd=ROOT, capture_output=True, text=True
        )
        if run.returncode:
            yield "\n".join([f"{what}:", *run.stderr.splitlines()[:20]])

    for header in headers:
        yield from errors(f"{header} does not compile alone", [header])
    # A macro spoils only what comes after it, so the order is tried both ways.
    yield from errors("the headers do not compile together", headers)
    yield from errors("the headers do not compile together in reverse order", headers[::-1])


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        print(__doc__)
        sys.exit(0 if sys.argv[1:] == ["--help"] else 2)
    includes = read_includes()
    compilations = read_compilations(Path(sys.argv[1]), includes)
    problems = [
        *upward_includes(includes),
        *circles(module_graph(includes), "include"),
        *circles(call_graph(compilations), "call"),
        *header_errors(c_headers(includes, compilations), compilations),
    ]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
