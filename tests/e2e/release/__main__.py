"""Records entries anew from the build in RASTERD_BIN, and prints the words that change.

cd tests/e2e && ../../.venv/bin/python -m release 'pixels resize*' --word 'u8x4=*'
"""

import argparse
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

import daemon as harness
from release import as_words, interface, optional, pixels, program, read_record, urls, write_record


def results():
    with harness.Daemon("--executors=openmp") as daemon:
        yield from pixels.operations(daemon, "openmp")
        yield from pixels.arrays(daemon, "openmp")
        yield from pixels.stored_images(daemon, "openmp")
        yield from pixels.reading(daemon)
        yield from pixels.writing(daemon)
    yield from urls.pictures()


def everything():
    with harness.Daemon("--executors=openmp") as daemon:
        yield from interface.parameters(daemon)
        yield from interface.routes(daemon)
        for feature in optional.FEATURES:
            if why := optional.why_absent(daemon, feature):
                print(f"The entries of {feature} stay as they are: {why}")
                record = read_record().items()
                yield from (entry for entry in record if entry[0].split()[0] == feature)
            else:
                yield from optional.entries(daemon, feature)
    yield from interface.answers()
    yield from urls.answers()
    yield from program.settings()
    yield from program.commands()
    yield from results()


def print_differences(name, old, new):
    for label in old.keys() & new.keys():
        if old[label].shape != new[label].shape:
            print(f"{name}: {label} has another shape")
        elif largest := np.abs(old[label].astype(float) - new[label]).max():
            print(f"{name}: {label} differs by up to {largest:g}")


def main():
    parser = argparse.ArgumentParser("python -m release", description=__doc__)
    parser.add_argument("entries", nargs="+", help="names, in which * stands for anything")
    parser.add_argument("--word", default="*", help="only the words that match")
    parser.add_argument("--against", type=Path, help="an older build, to measure pixels against")
    args = parser.parse_args()

    def matches(text, pattern):
        return fnmatchcase(text, pattern.replace("[", "[[]"))

    record, observed = read_record(), dict(everything())
    names = [
        name
        for name in sorted(record.keys() | observed.keys())
        if any(matches(name, pattern) for pattern in args.entries)
    ]
    if not names:
        parser.error("no entry has such a name")
    for name in names:
        old = record.get(name, set())
        new = {word for word in old if not matches(word, args.word)}
        new |= {word for word in as_words(observed.get(name, [])) if matches(word, args.word)}
        if new != old:
            print(f"{name}:", *(f"-{w}" for w in sorted(old - new)), *sorted(new - old))
        record[name] = new
    write_record({name: words for name, words in record.items() if words})

    if args.against:
        harness.BINARY = args.against.resolve()
        for name, old in results():
            if name in names:
                print_differences(name, old, observed[name])


main()
