"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class Example(NamedTuple):
    """A block of Python, or one `face3d` command of a console block."""

    language: str
    text: str
    line: int

    @property
    def arguments(self):
        return shlex.split(self.text.partition(" > ")[0], comments=True)[1:]


def text_of(page):
    return PAGES[page].read_text("utf-8")


def prose_of(path):
    return _FENCED.sub("", path.read_text("utf-8"))


def blocks_of(page):
    text = text_of(page)
    return [Example(*m.groups(), text.count("\n", 0, m.start(2)) + 1) for m in _FENCED.finditer(text)]


def examples_of(page):
    for block in blocks_of(page):
        if block.language == "python":
            yield block
        elif block.language == "console":
            for number, line in enumerate(block.text.splitlines(), block.line):
                commands = (part for part in line.split(" && ") if part.startswith("face3d "))
                yield from (Example("console", command, number) for command in commands)
