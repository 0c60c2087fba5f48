"""The pages name what the code has, and their links lead somewhere."""

import ast
import inspect
import re

import pytest
import typer

import face3d
from face3d.cli import app
from face3d.methods.store import code_of

from .pages import PAGES, prose_of, text_of


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(PAGES[page])):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"(docs/{page}.md)" not in text_of("README")] == ["README"]


def test_the_python_reference_has_every_public_name_and_member_of_face():
    members = [name for name in dir(face3d.Face) if not name.startswith("_")]
    assert {*face3d.__all__, *members} - set(re.findall(r"`(\w+)[`(]", text_of("python"))) == set()


def test_its_signatures_are_the_real_ones():
    signatures = re.findall(r"^\| `(\w+)\((.*?)\)`", text_of("python"), re.MULTILINE)
    assert len(signatures) > 30
    for name, listed in signatures:
        real = inspect.signature(getattr(face3d, name, None) or getattr(face3d.Face, name)).parameters
        shown = [word.strip("*").partition("=") for word in listed.split(", ") if word not in ("*", "...")]
        names = [parameter for parameter, _, _ in shown]
        assert names == [parameter for parameter in real if parameter in names], name
        assert all(real[key].default == ast.literal_eval(value) for key, _, value in shown if value), name


def test_every_command_is_listed():
    commands = typer.main.get_command(app).commands
    assert [name for name in commands if f"| `face3d {name}" not in text_of("commands")] == []


@pytest.mark.parametrize("method", face3d.METHODS)
def test_each_method_is_listed_with_its_view_and_number_of_points(method):
    page, code = text_of("methods"), code_of(method)
    row = re.search(rf"^\| `{method}` \|.*\| (.*) \|$", page, re.MULTILINE)
    words = {"nose tip": 1, "m7": 7, "m17": 15}
    assert len(code.NAMES) == (words.get(row[1]) or int(re.search(r"\d+", row[1])[0]))
    assert (row.start() > page.index("**aligned**")) == (code.VIEW == "aligned")
