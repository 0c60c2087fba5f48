"""Damaged files give landmarks or InputError, nothing else. FACE3D_FUZZ_ROUNDS makes the run longer."""

import faulthandler
import os
import random
import re
import sys
import tracemalloc
from pathlib import Path

import pytest

from face3d import InputError, read_specimens
from face3d.study.manifest import read_manifest

from .examples import example_face
from .test_landmark_formats import FOREIGN, SUFFIXES

ROUNDS = int(os.environ.get("FACE3D_FUZZ_ROUNDS", "30"))
MANIFEST = b"file;subject;age;unit;face\na.obj;s1;3,5;mm;0\nv/b;s2;;;\n"
TOKENS = [
    b"",
    b"-1",
    b"9" * 30,
    b"9" * 400,
    b"1e999",
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b'""',
    b'"',
    b"\0",
    b"\n",
    b"=",
    b",",
]


def damaged(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.randrange(40)
        word = re.compile(rb'"[^"]*"|\[[^][]*]|[\w.-]+').search(data, start)
        data = rng.choice(
            [
                data[:start],
                data[:start] + data[end:],
                data[:start] + data[start:end] * rng.choice([2, 2000]) + data[end:],
                data[:start] + rng.randbytes(1) + data[start + 1 :],
                *[data[: word.start()] + rng.choice(TOKENS) + data[word.end() :] if word else data] * 4,
            ]
        )
    return data


@pytest.fixture
def capped():
    """End the run on a hang, and fail on memory out of all proportion to the files."""
    faulthandler.dump_traceback_later(60 + ROUNDS / 10, exit=True, file=sys.__stderr__)
    tracemalloc.start()
    yield
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    faulthandler.cancel_dump_traceback_later()
    assert peak < 100e6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", [*FOREIGN, *(f"ours{suffix}" for suffix in [".json", *SUFFIXES]), "manifest"]
)
def test_damaged_files_raise_only_input_error(tmp_path, name, capped):
    path, rng, refused = tmp_path / name, random.Random(name), 0
    if name.startswith("ours"):
        example_face().save(path, scheme="m7")
    else:
        path.write_bytes(FOREIGN[name][0].encode() if name in FOREIGN else MANIFEST)
    clean = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(damaged(clean, rng))
        try:
            read_manifest(path, [Path("a.obj"), Path("v/b.obj")]) if name == "manifest" else read_specimens(
                path
            )
        except InputError as error:
            assert name in str(error) and "\n" not in str(error)
            refused += 1
    assert refused
