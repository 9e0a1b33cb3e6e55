"""What was released, and the means to ask a build for the same facts.

A fact is a word in a named entry: `default=1` in `parameter blur.radius`, or `u8x3=DIGEST` in
`pixels blur(radius=4)`. A build passes if it has every word of record.txt. It may have more.
"""

import hashlib
from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_name("record.txt")


def read_record():
    lines = (line.split(": ") for line in RECORD.read_text().splitlines())
    return {name: set(words.split()) for name, words in lines}


def write_record(entries):
    lines = (f"{name}: {' '.join(sorted(words))}\n" for name, words in sorted(entries.items()))
    RECORD.write_text("".join(lines))


def digest(array):
    described = f"{array.dtype} {array.shape}".encode() + np.ascontiguousarray(array).tobytes()
    return hashlib.sha256(described).hexdigest()[:8]


def as_words(facts):
    """An entry is observed as words, or as arrays by their labels."""
    if isinstance(facts, dict):
        return {f"{label}={digest(array)}" for label, array in facts.items()}
    return set(facts)
