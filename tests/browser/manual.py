"""The fenced commands of a page of the manual, to run as they are written but for the port."""

import os
import re
import subprocess
import sys
from typing import NamedTuple

from daemon import BINARY, PATIENCE, ROOT, environment

NOT_COMMANDS = {"text", "json"}
FENCE_OR_HEADING = re.compile(r"^```(\w*)\n(.*?)^```$|^#+ ([^\n]*)", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    heading: str
    language: str
    code: str

    def on_port(self, port):
        return self.code.replace("localhost:8080", f"localhost:{port}")


def blocks_of(page):
    blocks, heading = [], ""
    for language, code, title in FENCE_OR_HEADING.findall((ROOT / page).read_text()):
        heading = title or heading
        if code and language not in NOT_COMMANDS:
            blocks.append(Block(heading, language, code))
    return blocks


def run(block, port, folder):
    """Gives its output."""
    runners = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    done = subprocess.run(
        [*runners[block.language], block.on_port(port)],
        cwd=folder,
        env=environment({"no_proxy": "localhost", "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, f"{block.code}\n{done.stderr}"
    return done.stdout
